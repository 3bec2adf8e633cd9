//! One line of a session log.

use super::super::Message;
use super::super::calls::CallOutcome;
use crate::events::content_text;
use crate::json::{Json, fields_of, parse, shape};

/// The records that a log can begin with, besides those of the conversation itself.
const OPENINGS: [&str; 6] =
    ["api-request-route", "call-started", "last-prompt", "mode", "permission-mode", "queue-operation"];

shape! {
    /// The fields of the frequent records. The rare ones are read again, with shapes of their own.
    pub struct Record<'a> {
        kind = "type": Json<'a>,
        subtype: Json<'a>,
        uuid: Json<'a>,
        parent_uuid = "parentUuid": Json<'a>,
        leaf_uuid = "leafUuid": Json<'a>,
        timestamp: Json<'a>,
        session_id = "sessionId": Json<'a>,
        agent_id = "agentId": Json<'a>,
        is_sidechain = "isSidechain": Json<'a>,
        is_meta = "isMeta": Json<'a>,
        version: Json<'a>,
        cwd: Json<'a>,
        message: Option<Message<'a>>,
        attachment: Option<Attachment<'a>>,
        error: Json<'a>,
        /// In a fork, the conversation that the record was copied from.
        copied_from = "requestSessionId": Json<'a>,
        outcome = "toolUseResult": Option<CallOutcome<'a>>,
        denial = "toolDenialKind": Json<'a>,
        call_ended = "toolCallEnded": Json<'a>,
        ends_turn = "toolEndsTurn": Json<'a>,
        is_api_error = "isApiErrorMessage": Json<'a>,
        is_aborted = "isAbortedMidStream": Json<'a>,
    }
    pub struct Attachment<'a> { kind = "type": Json<'a>, prompt: Json<'a>, data: Json<'a>, message: Json<'a> }
    struct Said<'a> { message: Option<Content<'a>> }
    struct Content<'a> { content: Json<'a> }
}

/// A record's text, whether its content is a string or a list of blocks.
pub fn text_of(line: &str) -> String {
    content_text(content_of(line))
}

/// A [`Record`] holds it only if it is a list.
pub fn content_of(line: &str) -> Json<'_> {
    fields_of::<Said>(line).message.unwrap_or_default().content
}

/// Other agents' logs have a `parentUuid` too, so a record needs a second mark to tell.
pub fn is_record(line: &str) -> bool {
    let Ok(Some(record)) = parse::<Option<Record>>(line) else { return false };
    if record.parent_uuid.is_absent() {
        let names_no_session =
            record.kind.is("file-history-snapshot") || record.kind.is("summary") && record.leaf_uuid.is_string();
        return names_no_session || record.session_id.is_string() && OPENINGS.iter().any(|kind| record.kind.is(kind));
    }
    record.attachment.is_some() || record.subtype.is("compact_boundary") || !content_of(line).is_absent()
}
