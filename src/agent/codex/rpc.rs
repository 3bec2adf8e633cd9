//! The messages of `codex app-server`'s JSON-RPC.

use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::prompt::{Image, Prompt};
use crate::agent::protocol::Outgoing;
use crate::agent::tools::{FunctionCall, FunctionOutput};

/// We have one call of most methods outstanding at most, so the method serves as its id.
pub fn call(method: &str, params: &impl Serialize, outgoing: &mut Outgoing) {
    call_as(method, method, params, outgoing);
}

pub fn call_as(id: &str, method: &str, params: &impl Serialize, outgoing: &mut Outgoing) {
    #[derive(Serialize)]
    struct Call<'a, P> {
        id: &'a str,
        method: &'a str,
        params: P,
    }
    outgoing.send(&Call { id, method, params });
}

/// `id` is JSON, here and below.
pub fn reply(id: &str, result: &Value, outgoing: &mut Outgoing) {
    outgoing.send_json(&format!(r#"{{"id":{id},"result":{result}}}"#));
}

/// Codex takes an error for a refusal. Unanswered, a request would hold up the turn for ever.
pub fn refuse(id: &str, reason: &str, outgoing: &mut Outgoing) {
    let error = json!({ "code": -32601, "message": reason });
    outgoing.send_json(&format!(r#"{{"id":{id},"error":{error}}}"#));
}

pub fn input(prompt: &Prompt) -> Value {
    prompt
        .map(
            |text| json!({ "type": "text", "text": text }),
            |image| json!({ "type": "image", "url": image.data_url() }),
        )
        .into()
}

/// An error of JSON-RPC would lose its message on the way to the model.
pub fn give_output(call: &FunctionCall, output: &FunctionOutput, outgoing: &mut Outgoing) {
    let image = |image: &Image| json!({ "type": "inputImage", "imageUrl": image.data_url() });
    let content = output.content.map(|text| json!({ "type": "inputText", "text": text }), image);
    reply(&call.request_id, &json!({ "success": !output.is_error, "contentItems": content }), outgoing);
}
