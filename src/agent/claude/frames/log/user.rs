//! What a log's `user` record is, when it holds no tool's result.

use super::record::text_of;
use crate::events::ToolStatus;
use crate::json::{Json, fields_of, shape};

/// How the CLI's own notes begin, which it stores as if the user had written them.
const NOTES: [&str; 4] = ["<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>"];

shape! {
    struct Marks<'a> {
        origin = "turnOrigin": Json<'a>,
        is_interrupt = "interruptedByCancel": Json<'a>,
        is_summary = "isCompactSummary": Json<'a>,
    }
}

pub enum Said {
    Prompt(String),
    /// A slash command, which the model may never see.
    Command {
        text: String,
        begins_turn: bool,
    },
    /// A background task has ended.
    Notification {
        call_id: String,
        status: ToolStatus,
    },
    Interrupt,
    Note,
}

impl Said {
    pub fn of_record(line: &str) -> Self {
        let (marks, text) = (fields_of::<Marks>(line), text_of(line));
        // Only a newer CLI tells where a turn comes from.
        let is_marked = marks.origin.is_string();
        if marks.is_interrupt.bool() == Some(true) || !is_marked && text.starts_with("[Request interrupted by user") {
            Self::Interrupt
        } else if marks.is_summary.bool() == Some(true) || !is_marked && NOTES.iter().any(|it| text.starts_with(it)) {
            Self::Note
        } else if let Some(name) = between("command-name", &text).filter(|_| text.starts_with("<command-")) {
            let text = format!("{name} {}", between("command-args", &text).unwrap_or_default());
            Self::Command { text: text.trim_end().to_owned(), begins_turn: is_marked }
        } else {
            Self::of_text(text)
        }
    }

    pub fn of_text(text: String) -> Self {
        if !text.starts_with("<task-notification>") {
            return Self::Prompt(text);
        }
        let status = match between("status", &text) {
            Some("failed") => ToolStatus::Failed,
            Some("stopped" | "killed") => ToolStatus::Unfinished,
            _ => ToolStatus::Completed,
        };
        Self::Notification { call_id: between("tool-use-id", &text).unwrap_or_default().to_owned(), status }
    }
}

fn between<'a>(tag: &str, text: &'a str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}
