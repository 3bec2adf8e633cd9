//! `codex exec` takes one prompt, which the end of its input completes, and asks nothing.

use std::time::SystemTime;

use super::frames::{LoggedCall, never_asked};
use super::logs::Logs;
use super::rollout::{Payload, Record};
use crate::agent::prompt::TurnRequest;
use crate::agent::protocol::{Outgoing, Protocol, ProtocolEvent, Work};
use crate::events::{FrameKind, MAIN_AGENT, Reader, Tally, Turn, short_id};

/// As many as a summary lists.
const MAX_LOGGED: usize = 10_000;
const MAX_LOGGED_BYTES: usize = 32 * 1024 * 1024;

pub struct Exec {
    /// `None` if Codex keeps none.
    logs: Option<Logs>,
    /// Written as a rollout's timestamps are, so that the two compare as text.
    began: String,
}

/// What only the rollouts tell of this run.
#[derive(Default)]
struct Findings {
    has_usage: bool,
    last_turn_asked: bool,
    models: Vec<String>,
    /// Each with its thread's share.
    calls: Vec<(String, LoggedCall)>,
    bytes: usize,
}

impl Exec {
    pub fn new(logs: Option<Logs>) -> Self {
        Self { logs, began: humantime::format_rfc3339_millis(SystemTime::now()).to_string() }
    }
}

impl Findings {
    fn read(&mut self, share: &str, record: &Record, payload: &Payload, began: &str) {
        self.has_usage |= record.kind.is("token_usage_record");
        if record.timestamp.text().is_some_and(|time| *time < *began) {
            return;
        }
        self.last_turn_asked |= record.kind.is("token_usage_record") || payload.kind.is("token_count");
        if record.kind.is("turn_context") && self.models.len() < MAX_LOGGED {
            self.models.extend(short_id(payload.model));
        }
        if self.calls.len() < MAX_LOGGED
            && self.bytes < MAX_LOGGED_BYTES
            && let Some(call) = payload.item.as_ref().and_then(LoggedCall::read)
        {
            self.bytes += call.details.size();
            self.calls.push((share.to_owned(), call));
        }
    }

    fn add_to(self, tally: &mut Tally) {
        self.models.iter().filter(|_| self.last_turn_asked).for_each(|model| tally.note_model(model));
        let mut untimed = 0;
        for (share, LoggedCall { id, name, details, end }) in self.calls {
            // The output says nothing of a call of a function that an earlier run gave the conversation.
            if share == MAIN_AGENT && name != "dynamic_tool_call" {
                // The output has ids of its own, so a call is known by what it did.
                let listed = &mut tally.tool_calls.listed_mut()[untimed..];
                untimed += listed.iter().take_while(|call| call.end.duration_ms.is_some()).count();
                let same = listed
                    .iter_mut()
                    .find(|call| call.end.duration_ms.is_none() && call.details == details && call.name == name);
                if let Some(call) = same {
                    call.end.duration_ms = end.duration_ms;
                }
            } else {
                let parent_id = tally.subagents.find(&share).map_or(share, |subagent| subagent.call_id.clone());
                tally.tool_calls.open(&id, name, Some(parent_id.as_str()).filter(|id| *id != MAIN_AGENT), details);
                tally.tool_calls.close(&id, end);
            }
        }
    }
}

impl Protocol for Exec {
    fn handshake(&mut self, _: &mut Outgoing) -> bool {
        false
    }

    /// Its images are arguments.
    fn prompt(&mut self, turn: TurnRequest, _: &mut Reader, outgoing: &mut Outgoing) {
        let texts: Vec<_> = turn.prompt.map(|text| Some(text.to_owned()), |_| None).into_iter().flatten().collect();
        outgoing.bytes.extend_from_slice(texts.join("\n\n").as_bytes());
        outgoing.close();
    }

    fn read(&mut self, kind: FrameKind, _: &str, _: &mut Reader, _: &mut Outgoing) -> Option<ProtocolEvent> {
        (kind == FrameKind::TurnEnd).then_some(ProtocolEvent::Answered)
    }

    /// `turn.completed` has only the main agent's usage. On resume it has the earlier turns', even if a hook blocked this one.
    fn after_exit<'a>(&'a mut self, reader: &'a mut Reader) -> Work<'a, ()> {
        Box::pin(async {
            let tally = &mut reader.tally;
            let (Some(logs), Some(thread_id)) = (&mut self.logs, &tally.session_id) else { return };
            let mut findings = Findings::default();
            logs.follow(thread_id, None);
            tally.report_share(MAIN_AGENT, tally.usage.unwrap_or_default());
            logs.read(tally, &mut |share, record, payload| findings.read(share, record, payload, &self.began)).await;
            let did_something = tally.tool_calls.count() > 0 || tally.last_answer().is_some();
            if matches!(tally.turn, Turn::Ended(None))
                && !did_something
                && findings.has_usage
                && !findings.last_turn_asked
            {
                tally.end_turn(Some(never_asked()));
            }
            findings.add_to(tally);
        })
    }
}
