//! The fields that we read of an agent's frames.

use crate::events::{CallDetails, CallKind, FailureKind};
use crate::json::{Json, shape};

const LOGIN_NEEDED: f64 = -32000.0;
const CANCELLED: f64 = -32800.0;

shape! {
    pub struct Frame<'a> {
        version = "jsonrpc": Json<'a>,
        id: Json<'a>,
        method: Json<'a>,
        params: Option<Params<'a>>,
        result: Json<'a>,
        error: Option<RpcError<'a>>,
    }
    pub struct Params<'a> {
        session_id = "sessionId": Json<'a>,
        update: Option<Update<'a>>,
        call = "toolCall": Option<Update<'a>>,
        options: Json<'a>,
    }
    pub struct Update<'a> {
        tag = "sessionUpdate": Json<'a>,
        message_id = "messageId": Json<'a>,
        content: Json<'a>,
        call_id = "toolCallId": Json<'a>,
        name: Json<'a>,
        title: Json<'a>,
        kind: Json<'a>,
        status: Json<'a>,
        locations: Json<'a>,
        input = "rawInput": Json<'a>,
        output = "rawOutput": Json<'a>,
        entries: Json<'a>,
        settings = "configOptions": Json<'a>,
        meta = "_meta": Json<'a>,
    }
    pub struct Reply<'a> {
        protocol = "protocolVersion": Json<'a>,
        agent = "agentInfo": Json<'a>,
        capabilities = "agentCapabilities": Json<'a>,
        session_id = "sessionId": Json<'a>,
        models: Json<'a>,
        settings = "configOptions": Json<'a>,
        stop_reason = "stopReason": Json<'a>,
        usage: Json<'a>,
        meta = "_meta": Json<'a>,
    }
    pub struct RpcError<'a> { code: Json<'a>, message: Json<'a>, data: Json<'a> }
}

impl Update<'_> {
    /// Of a call, as far as the protocol tells.
    pub fn details(&self) -> CallDetails {
        let kind = match &*self.kind.text().unwrap_or_default() {
            "read" => CallKind::Read,
            "edit" | "delete" | "move" => CallKind::Edit,
            "search" => CallKind::Search,
            "execute" => CallKind::Execute,
            "fetch" => CallKind::Fetch,
            _ => CallKind::Other,
        };
        if kind == CallKind::Execute {
            return CallDetails { kind, command: self.input.at(&["command"]).string(), paths: Vec::new() };
        }
        let mut paths = Vec::new();
        for list in [self.locations, self.content] {
            list.for_each_element(|it| paths.extend(it.at(&["path"]).string()));
        }
        paths.sort_unstable();
        paths.dedup();
        CallDetails { kind, command: None, paths }
    }

    /// Of a call's output.
    pub fn text(&self) -> String {
        let mut parts = Vec::new();
        self.content.for_each_element(|it| parts.extend(it.at(&["content", "text"]).string()));
        if parts.is_empty() {
            parts.extend(
                [self.output, self.output.at(&["content"]), self.output.at(&["message"])]
                    .iter()
                    .find_map(|it| it.string()),
            );
        }
        parts.join("\n")
    }
}

impl RpcError<'_> {
    pub fn kind(&self) -> Option<FailureKind> {
        match self.code.number()? {
            LOGIN_NEEDED => Some(FailureKind::Auth),
            CANCELLED => Some(FailureKind::Interrupted),
            _ => None,
        }
    }

    /// The protocol's libraries put the cause of an internal error into `data`.
    pub fn text(&self) -> String {
        let parts = [self.message, self.data, self.data.at(&["details"])];
        let text = parts.iter().filter_map(|it| it.string()).collect::<Vec<_>>().join(": ");
        if text.is_empty() { "the agent answered with an error that has no message".to_owned() } else { text }
    }
}

/// The id of the setting that chooses the model, and its value.
pub fn model_setting(settings: Json) -> Option<(String, String)> {
    let mut found = None;
    settings.for_each_element(|setting| {
        if found.is_none() && setting.at(&["category"]).is("model") {
            found = setting.at(&["id"]).string().zip(setting.at(&["currentValue"]).string());
        }
    });
    found
}
