//! Every agent that hostrun knows.

use super::adapter::Adapter;
use super::{claude, codex};

pub static ADAPTERS: &[&dyn Adapter] = &[&claude::Claude, &codex::Codex];

pub fn find(name: &str) -> Option<&'static dyn Adapter> {
    ADAPTERS.iter().copied().find(|adapter| adapter.name() == name)
}
