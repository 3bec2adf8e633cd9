//! Every agent that hostrun knows.

use super::adapter::Adapter;
use super::{acp, claude, codex};

pub static ADAPTERS: &[&dyn Adapter] =
    &[&claude::Claude, &codex::Codex, &acp::GEMINI, &acp::OPENCODE, &acp::QWEN, &acp::COPILOT, &acp::GENERIC];

pub fn find(name: &str) -> Option<&'static dyn Adapter> {
    ADAPTERS.iter().copied().find(|adapter| adapter.name() == name)
}
