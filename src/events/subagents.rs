//! Which call started each subagent, for a CLI that marks a subagent's work with its id alone.

use super::spending::MAX_SUBAGENTS;
use super::tally::{MAX_NAME_BYTES, clip};

#[derive(Debug, Default)]
pub struct Subagents(Vec<Subagent>);

#[derive(Debug)]
pub struct Subagent {
    pub id: String,
    pub call_id: String,
    pub model: Option<String>,
}

impl Subagents {
    pub fn add(&mut self, id: &str, call_id: &str, model: Option<&str>) {
        let short = |text| clip(text, MAX_NAME_BYTES).to_owned();
        if self.0.len() < MAX_SUBAGENTS && self.find(id).is_none() {
            self.0.push(Subagent { id: short(id), call_id: short(call_id), model: model.map(short) });
        }
    }

    pub fn find(&self, id: &str) -> Option<&Subagent> {
        self.0.iter().rfind(|subagent| subagent.id == id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|subagent| subagent.id.as_str())
    }
}
