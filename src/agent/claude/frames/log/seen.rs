//! Which ids have come lately, in memory that does not grow with the log.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// At least this many ids are remembered, and at most twice as many.
const GENERATION: usize = 100_000;

#[derive(Default)]
pub struct Seen([HashSet<u64>; 2]);

impl Seen {
    pub fn contains(&self, id: &str) -> bool {
        let hash = hash(id);
        self.0.iter().any(|generation| generation.contains(&hash))
    }

    /// Says whether it is new.
    pub fn insert(&mut self, id: &str) -> bool {
        if self.0[0].len() == GENERATION {
            self.0.swap(0, 1);
            self.0[0].clear();
        }
        let hash = hash(id);
        !self.0[1].contains(&hash) && self.0[0].insert(hash)
    }
}

pub fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}
