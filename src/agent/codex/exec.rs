//! `codex exec` takes one prompt, which the end of its input completes, and asks nothing.

use std::path::{Path, PathBuf};
use std::pin::Pin;

use tokio::task::yield_now;

use super::frames::{exec_usage, never_asked};
use super::rollout::{self, Entry, Record, RolloutReader};
use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent};
use crate::events::{FrameKind, Reader, Turn, Usage};
use crate::json::fields_of;
use crate::os::{self, Environment};

/// A record of usage is far shorter.
const MAX_RECORD_BYTES: usize = 64 * 1024;
const MAX_SESSION_ENTRIES: usize = 1_000_000;
const ENTRIES_AT_A_TIME: usize = 256;

#[derive(Debug)]
pub struct Exec {
    /// Where the CLI keeps its rollouts.
    sessions: PathBuf,
}

/// What only the rollout tells.
struct Spending {
    total: Option<Usage>,
    last_turn_asked: bool,
}

impl Exec {
    pub fn new(env: &Environment, workspace: &Path) -> Self {
        let variable = |name| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || variable("HOME").or_else(os::account_home).unwrap_or_default().join(".codex");
        Self { sessions: workspace.join(variable("CODEX_HOME").unwrap_or_else(usual)).join("sessions") }
    }

    /// A rollout can be of any size, and a home hold any number, so this lets other runs have their turn.
    async fn spending(&self, thread_id: &str) -> Option<Spending> {
        let mut entries = rollout::entries(&self.sessions, thread_id).take(MAX_SESSION_ENTRIES).enumerate();
        let mut reader = loop {
            match entries.next()? {
                (_, Entry::Rollout(path)) => break RolloutReader::open(&path, MAX_RECORD_BYTES).ok()?,
                (count, _) if count % ENTRIES_AT_A_TIME == 0 => yield_now().await,
                _ => {}
            }
        };
        let mut spending = Spending { total: None, last_turn_asked: false };
        while reader.read(|line| spending.read(fields_of(line.unwrap_or_default()))).ok()? {
            yield_now().await;
        }
        Some(spending)
    }
}

impl Spending {
    fn read(&mut self, Record { kind, payload, .. }: Record) {
        let Some(payload) = payload else { return };
        if kind.is("token_usage_record") {
            (self.total, self.last_turn_asked) = (exec_usage(payload.thread_token_usage), true);
        } else if payload.kind.is("task_started") || payload.kind.is("token_count") {
            self.last_turn_asked = payload.kind.is("token_count");
        }
    }
}

impl Protocol for Exec {
    fn handshake(&mut self, _: &mut Outgoing) -> bool {
        false
    }

    fn prompt(&mut self, text: &str, _: &Reader, outgoing: &mut Outgoing) {
        outgoing.bytes.extend_from_slice(text.as_bytes());
        outgoing.close();
    }

    fn read(&mut self, kind: FrameKind, _: &str, _: &mut Reader, _: &mut Outgoing) -> Option<ProtocolEvent> {
        (kind == FrameKind::TurnEnd).then_some(ProtocolEvent::Answered)
    }

    /// Only `turn.completed` has the usage. On resume it has the earlier turns', even if a hook blocked this one.
    fn after_exit<'a>(&'a mut self, reader: &'a mut Reader) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>> {
        Box::pin(async {
            let tally = &mut reader.tally;
            let completed = matches!(tally.turn, Turn::Ended(None));
            let did_something = tally.tool_calls.count() > 0 || tally.last_answer().is_some();
            let Some(thread_id) = tally.session_id.clone().filter(|_| !(completed && did_something)) else { return };
            let Some(spending) = self.spending(&thread_id).await else { return };
            tally.usage = tally.usage.or(spending.total);
            if completed && !spending.last_turn_asked && spending.total.is_some() {
                tally.end_turn(Some(never_asked()));
            }
        })
    }
}
