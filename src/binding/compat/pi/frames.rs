//! What the `claude-jsonl` transport writes to the CLI.

use napi_derive::napi;
use serde_json::json;

use crate::agent::Prompt;
use crate::agent::claude::control;
use crate::binding::agent::questions::NativeAnswer;
use crate::binding::promise::{Result, guarded};

#[napi(catch_unwind)]
pub fn pi_user_frame(text: String, uuid: Option<String>) -> String {
    control::user_message(&Prompt::of_text(text), uuid.as_deref(), false)
}

#[napi]
pub fn pi_permission_frame(request_id: String, tool_use_id: String, answer: NativeAnswer) -> Result<String> {
    guarded(|| Ok(control::permission_reply(&json!(request_id).to_string(), &tool_use_id, answer.decision()?)))
}
