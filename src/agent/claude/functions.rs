//! Serves the caller's functions as an MCP server inside the control protocol.

use serde_json::{Value, json};

use super::control;
pub use crate::agent::mcp::SERVER;
use crate::agent::mcp::{self, Message, Method};
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::agent::tools::{Function, FunctionCall, FunctionOutput};
use crate::json::{Json, shape};

/// The CLI puts this before each function's name.
pub const PREFIX: &str = "mcp__host__";

shape! {
    struct Meta<'a> { tool_use_id = "claudecode/toolUseId": Json<'a> }
}

/// Answers an `mcp_message`, unless it is a call.
pub fn read(request_id: &str, message: Json, functions: &[Function], outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
    let Message { id, method } = mcp::read(message);
    let id = id.unwrap_or("0");
    let (result, event) = match method {
        Method::Call { name, input, meta } => {
            return Some(ProtocolEvent::Called(FunctionCall {
                key: id.to_owned(),
                request_id: request_id.to_owned(),
                tool_call_id: meta.read::<Option<Meta>>().and_then(|it| it.tool_use_id.string()).unwrap_or_default(),
                name,
                input: input.to_raw(),
            }));
        }
        // Without the mark, the model would first have to search for a function.
        Method::List => (mcp::list(functions, &json!({ "anthropic/alwaysLoad": true })), None),
        Method::Cancel(id) => (json!({}), Some(ProtocolEvent::Withdrawn(id.into()))),
        Method::Other(result) => (result, None),
    };
    reply(request_id, id, &result, outgoing);
    event
}

pub fn give_output(call: &FunctionCall, output: &FunctionOutput, outgoing: &mut Outgoing) {
    reply(&call.request_id, &call.key, &mcp::output(output), outgoing);
}

fn reply(request_id: &str, mcp_id: &str, result: &Value, outgoing: &mut Outgoing) {
    let response = format!(r#"{{"mcp_response":{}}}"#, mcp::response(mcp_id, result));
    outgoing.send_json(&control::success_reply(request_id, &response));
}
