//! Whether `/skill` in a prompt really loaded the repository's skill. Only the session file shows it.

use serde_json::json;

use super::frame::{Frame, for_each_block};
use super::session::{Entry, Project, for_each_entry, is_result, session_of};
use super::tool_calls::ToolCalls;
use crate::agent::claude::record::content_of;
use crate::compat::sevro::observation::{Skills, only};
use crate::compat::sevro::records::is_blank;
use crate::compat::sevro::{Completeness, Observation};
use crate::stream::text::trim;

/// The skill as it was before the run, and the prompt that invoked it.
pub struct RepositorySkill {
    pub name: String,
    pub folder: String,
    pub text: String,
    pub prompt: String,
}

enum Doubt {
    /// The evidence cannot tell.
    Unknown(&'static str),
    /// The evidence speaks against it.
    Refuted(&'static str),
}
use Doubt::{Refuted, Unknown};

/// An entry from before the model's first reply, or that reply.
struct Opening {
    position: usize,
    text: String,
    is_meta: bool,
    in_main_session: bool,
}

impl RepositorySkill {
    pub(super) fn observe(&self, stream: &[u8], project: Option<&Project>, calls: &ToolCalls) -> Observation {
        let (accepted, reason) = match self.verify(stream, project) {
            Ok(()) => (Some(true), "native command and complete mounted body matched"),
            Err(Refuted(reason)) => (Some(false), reason),
            Err(Unknown(reason)) => (None, reason),
        };
        let invoked = (accepted == Some(true)).then_some(&*self.name);
        let skills: Skills = invoked.into_iter().chain(calls.loaded_skills()).collect();
        Observation {
            id: "sevro.claude.repository-invocation",
            completeness: Completeness::of(invoked.is_some() && calls.is_complete()),
            data: json!({
                "method": "native_repository_command",
                "accepted": accepted,
                "reason": reason,
                "skill": self.name,
                "primarySkill": skills.primary(),
                "observedSkills": skills,
            }),
        }
    }

    fn verify(&self, stream: &[u8], project: Option<&Project>) -> Result<(), Doubt> {
        let messages = opening_messages(stream, project)?;
        let name = &self.name;
        let arguments = self.prompt.strip_prefix(&format!("/{name}"));
        let arguments = trim(arguments.ok_or(Refuted("prompt differs from mounted command"))?);

        let tag = format!("<command-name>/{name}</command-name>");
        let command = only(messages.iter().filter(|message| message.text.contains(&tag)))
            .ok_or(Refuted("missing or duplicate native command"))?;
        let tail =
            if arguments.is_empty() { String::new() } else { format!("\n<command-args>{arguments}</command-args>") };
        if !command.in_main_session
            || command.is_meta
            || command.text != format!("<command-message>{name}</command-message>\n{tag}{tail}")
        {
            return Err(Refuted("command session or arguments differ"));
        }

        let body = trim(without_front_matter(&self.text));
        if body.is_empty() {
            return Err(Unknown("empty mounted body"));
        }
        let expanded = body.replace("$ARGUMENTS", arguments);
        let mounted = only(
            messages
                .iter()
                .filter(|message| self.is_mounted(&message.text, body) || self.is_mounted(&message.text, &expanded)),
        )
        .ok_or(Refuted("missing, partial, or duplicate mounted body"))?;
        if mounted.in_main_session && mounted.is_meta && mounted.position > command.position {
            Ok(())
        } else {
            Err(Refuted("mounted body is uncorrelated"))
        }
    }

    /// The CLI may add lines of its own after the body.
    fn is_mounted(&self, text: &str, body: &str) -> bool {
        text.strip_prefix(&format!("Base directory for this skill: {}\n\n", self.folder))
            .and_then(|text| text.strip_prefix(body))
            .is_some_and(|rest| rest.lines().next().is_none_or(is_blank))
    }
}

/// The user messages that the model's first reply answered.
fn opening_messages(stream: &[u8], project: Option<&Project>) -> Result<Vec<Opening>, Doubt> {
    let names_session = |frame: &Frame| is_result(frame) || (frame.kind.is("system") && frame.subtype.is("init"));
    let (transcript, session_id) = session_of(stream, names_session)
        .and_then(|id| Some((project?.transcript(&id)?, id)))
        .ok_or(Unknown("native session evidence unavailable"))?;

    let mut messages = Vec::new();
    let mut first_reply = None;
    for_each_entry(&transcript, |entry, line| {
        if first_reply.is_none() && entry.kind.is("user") {
            messages.push(Opening::read(&entry, line, &session_id, messages.len()));
        } else if first_reply.is_none() && entry.kind.is("assistant") {
            first_reply = Some(Opening::read(&entry, line, &session_id, messages.len()));
        }
        Some(())
    })
    .ok_or(Unknown("malformed native session"))?;

    let first_reply = first_reply.ok_or(Unknown("missing assistant turn"))?;
    if first_reply.in_main_session { Ok(messages) } else { Err(Refuted("assistant session differs")) }
}

impl Opening {
    fn read(entry: &Entry, line: &str, session_id: &str, position: usize) -> Self {
        let mut texts: Vec<_> = content_of(line).text().into_iter().collect();
        for_each_block(entry.message.as_ref(), |block| {
            texts.extend(block.text.text().filter(|_| block.kind.is("text")));
        });
        Self {
            position,
            text: texts.join("\n"),
            is_meta: entry.is_meta.bool() == Some(true),
            in_main_session: entry.session_id.is(session_id) && entry.is_sidechain.bool() != Some(true),
        }
    }
}

fn without_front_matter(text: &str) -> &str {
    let is_fence = |line: &str| trim(line) == "---";
    let mut lines = text.split_inclusive('\n');
    let Some(mut length) = lines.next().filter(|line| is_fence(line)).map(str::len) else { return text };
    for line in lines {
        length += line.len();
        if is_fence(line) {
            return &text[length..];
        }
    }
    text
}
