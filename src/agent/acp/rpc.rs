//! The messages that we write.

use serde_json::{Value, json};

use crate::agent::prompt::{Image, Prompt};
use crate::agent::protocol::Outgoing;

const NO_SUCH_METHOD: i32 = -32601;
/// No agent trims it away, and no model minds it.
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

pub fn call(id: u64, method: &str, params: Value, outgoing: &mut Outgoing) {
    let mut message = json!({ "jsonrpc": "2.0", "id": id, "method": method });
    message["params"] = params;
    outgoing.send(&message);
}

pub fn cancel(session_id: &str, outgoing: &mut Outgoing) {
    outgoing.send(&json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": session_id } }));
}

/// Answers a permission request, as cancelled if there is no `option`. `id` is JSON, here and below.
pub fn choose(id: &str, option: Option<&str>, outgoing: &mut Outgoing) {
    let outcome =
        option.map_or(json!({ "outcome": "cancelled" }), |it| json!({ "outcome": "selected", "optionId": it }));
    outgoing.send_json(&format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"outcome":{outcome}}}}}"#));
}

/// Unanswered, a request would hold up the turn for ever.
pub fn refuse(id: &str, outgoing: &mut Outgoing) {
    let error = json!({ "code": NO_SUCH_METHOD, "message": "Method not found" });
    outgoing.send_json(&format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#));
}

/// Unless it `may_be_command`, a prompt that an agent would run or drop as a command is kept from looking like one.
pub fn blocks(prompt: &Prompt, may_be_command: bool) -> Value {
    let text = |text: &str| {
        let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let guard = if start.starts_with(['/', '$']) && !may_be_command { ZERO_WIDTH_SPACE } else { "" };
        json!({ "type": "text", "text": format!("{guard}{text}") })
    };
    let image = |image: &Image| json!({ "type": "image", "mimeType": image.media_type, "data": image.base64() });
    prompt.map(text, image).into()
}
