//! The one setting that an evaluation takes over from a project's `.codex/config.toml`.

use toml::de::DeTable;

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_LIMIT: u64 = (1 << 53) - 1;

/// Codex takes the second, older name as an alias. The first wins if a file has both.
const KEYS: [&str; 2] = ["max_concurrent_threads_per_session", "max_threads"];

#[derive(Debug, PartialEq, Eq)]
pub enum ConcurrencyError {
    /// The line is counted from 1. The parser's own message is left out: it quotes the file, which may hold a key.
    NotToml {
        line: usize,
    },
    AgentsIsNoTable,
    /// With the key that the file uses.
    LimitIsNoPositiveInteger(&'static str),
}

/// `agents.max_concurrent_threads_per_session` or its alias, if it is set.
pub fn agent_concurrency(source: &str) -> Result<Option<u64>, ConcurrencyError> {
    // This form of the tree keeps numbers as text, so that one past 64 bits is a bad limit rather than bad TOML.
    let document = DeTable::parse(source).map_err(|error| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        ConcurrencyError::NotToml { line: before.split('\n').count() }
    })?;
    let Some(agents) = document.get_ref().get("agents") else { return Ok(None) };
    let agents = agents.get_ref().as_table().ok_or(ConcurrencyError::AgentsIsNoTable)?;
    let Some((key, limit)) = KEYS.into_iter().find_map(|key| Some((key, agents.get(key)?))) else { return Ok(None) };
    let limit =
        limit.get_ref().as_integer().and_then(|digits| u64::from_str_radix(digits.as_str(), digits.radix()).ok());
    limit
        .filter(|limit| (1..=MAX_LIMIT).contains(limit))
        .map(Some)
        .ok_or(ConcurrencyError::LimitIsNoPositiveInteger(key))
}
