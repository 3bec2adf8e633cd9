//! A permission request and its answer, in terms that fit every agent.

use serde_json::value::RawValue;

use crate::events::CallDetails;

#[derive(Debug)]
pub struct Request {
    /// The CLI's own id for the request, as JSON.
    pub id: String,
    pub tool_call_id: String,
    pub tool_name: String,
    pub input: Option<Box<RawValue>>,
    pub details: CallDetails,
    pub action: Action,
    pub concern: Concern,
}

/// What a call would do.
#[derive(Debug, Default)]
pub struct Action {
    pub kind: ActionKind,
    /// What it reads or changes, as the CLI wrote them. None, if they are not all known.
    pub paths: Vec<String>,
    /// The CLI's sandbox or its deny rules would still hold for it, if it were allowed.
    pub stays_confined: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ActionKind {
    /// It changes nothing outside the conversation.
    Read,
    Edit,
    Execute,
    /// It asks the user something. Allowing that does not answer it.
    Question,
    /// It calls one of the caller's own `tools` or `mcpServers`.
    Granted,
    #[default]
    Other,
}

/// Why the CLI asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Only because we told it to ask about everything.
    None,
    OutsideWorkspace,
    /// A sensitive file, one of the user's ask rules, a way out of the sandbox, or a reason that we do not know.
    Other,
}

#[derive(Debug)]
pub enum Decision {
    Allow { updated_input: Option<Box<RawValue>> },
    Deny { message: String },
}
