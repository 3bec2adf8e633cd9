//! Serves the caller's functions as an MCP server inside the control protocol.

use serde_json::{Value, json};

use super::control;
use crate::agent::prompt::Image;
use crate::agent::protocol::{MAX_ID_BYTES, Outgoing, ProtocolEvent};
use crate::agent::tools::{Function, FunctionCall, FunctionOutput};
use crate::json::{Json, shape};

pub const SERVER: &str = "host";
/// The CLI puts this before each function's name.
pub const PREFIX: &str = "mcp__host__";

shape! {
    struct Message<'a> { id: Json<'a>, method: Json<'a>, params: Option<Params<'a>> }
    struct Params<'a> {
        version = "protocolVersion": Json<'a>,
        name: Json<'a>,
        arguments: Json<'a>,
        cancelled = "requestId": Json<'a>,
        meta = "_meta": Option<Meta<'a>>,
    }
    struct Meta<'a> { tool_use_id = "claudecode/toolUseId": Json<'a> }
}

/// Answers an `mcp_message`, unless it is a call.
pub fn read(request_id: &str, message: Json, functions: &[Function], outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
    let Message { id, method, params } = message.read::<Option<Message>>().unwrap_or_default();
    let (id, params) = (id.raw().filter(|id| id.len() <= MAX_ID_BYTES).unwrap_or("0"), params.unwrap_or_default());
    let result = match &*method.text().unwrap_or_default() {
        "tools/call" => {
            return Some(ProtocolEvent::Called(FunctionCall {
                key: id.to_owned(),
                request_id: request_id.to_owned(),
                tool_call_id: params.meta.and_then(|meta| meta.tool_use_id.string()).unwrap_or_default(),
                name: params.name.string().unwrap_or_default(),
                input: params.arguments.to_raw(),
            }));
        }
        "initialize" => json!({
            "protocolVersion": params.version.text(),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
        }),
        "tools/list" => json!({ "tools": functions.iter().map(declaration).collect::<Value>() }),
        _ => json!({}),
    };
    reply(request_id, id, &result, outgoing);
    params
        .cancelled
        .raw()
        .filter(|_| method.is("notifications/cancelled"))
        .map(|id| ProtocolEvent::Withdrawn(id.into()))
}

pub fn give_output(call: &FunctionCall, output: &FunctionOutput, outgoing: &mut Outgoing) {
    let image = |image: &Image| json!({ "type": "image", "data": image.base64(), "mimeType": image.media_type });
    let content = output.content.map(|text| json!({ "type": "text", "text": text }), image);
    reply(&call.request_id, &call.key, &json!({ "content": content, "isError": output.is_error }), outgoing);
}

/// Without the mark, the model would first have to search for it.
fn declaration(Function { name, description, input_schema }: &Function) -> Value {
    json!({ "name": name, "description": description, "inputSchema": input_schema, "_meta": { "anthropic/alwaysLoad": true } })
}

fn reply(request_id: &str, mcp_id: &str, result: &Value, outgoing: &mut Outgoing) {
    let response = format!(r#"{{"mcp_response":{{"jsonrpc":"2.0","id":{mcp_id},"result":{result}}}}}"#);
    outgoing.send_json(&control::success_reply(request_id, &response));
}
