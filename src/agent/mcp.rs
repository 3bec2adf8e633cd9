//! The caller's functions as an MCP server. The agent's folder carries the messages.

use serde_json::{Value, json};

use super::prompt::Image;
use super::protocol::MAX_ID_BYTES;
use super::tools::{Function, FunctionOutput};
use crate::json::{Json, shape};

pub const SERVER: &str = "host";

shape! {
    struct Envelope<'a> { id: Json<'a>, method: Json<'a>, params: Option<Params<'a>> }
    struct Params<'a> {
        version = "protocolVersion": Json<'a>,
        name: Json<'a>,
        arguments: Json<'a>,
        cancelled = "requestId": Json<'a>,
        meta = "_meta": Json<'a>,
    }
}

pub struct Message<'a> {
    /// As JSON. A notification has none.
    pub id: Option<&'a str>,
    pub method: Method<'a>,
}

pub enum Method<'a> {
    Call {
        name: String,
        input: Json<'a>,
        meta: Json<'a>,
    },
    List,
    /// The call with this id needs no answer any more.
    Cancel(&'a str),
    /// With its result.
    Other(Value),
}

pub fn read(message: Json<'_>) -> Message<'_> {
    let Envelope { id, method, params } = message.read::<Option<Envelope>>().unwrap_or_default();
    let Params { version, name, arguments, cancelled, meta } = params.unwrap_or_default();
    let method = match (&*method.text().unwrap_or_default(), cancelled.raw()) {
        ("tools/call", _) => Method::Call { name: name.string().unwrap_or_default(), input: arguments, meta },
        ("tools/list", _) => Method::List,
        ("notifications/cancelled", Some(id)) => Method::Cancel(id),
        ("initialize", _) => Method::Other(json!({
            "protocolVersion": version.text(),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": SERVER, "version": env!("CARGO_PKG_VERSION") },
        })),
        _ => Method::Other(json!({})),
    };
    Message { id: id.raw().filter(|id| id.len() <= MAX_ID_BYTES), method }
}

/// The result of [`Method::List`], with `meta` on each function.
pub fn list(functions: &[Function], meta: &Value) -> Value {
    let declare = |Function { name, description, input_schema }: &Function| json!({ "name": name, "description": description, "inputSchema": input_schema, "_meta": meta });
    json!({ "tools": functions.iter().map(declare).collect::<Value>() })
}

/// The result of [`Method::Call`].
pub fn output(output: &FunctionOutput) -> Value {
    let image = |image: &Image| json!({ "type": "image", "data": image.base64(), "mimeType": image.media_type });
    let content = output.content.map(|text| json!({ "type": "text", "text": text }), image);
    json!({ "content": content, "isError": output.is_error })
}

pub fn response(id: &str, result: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}
