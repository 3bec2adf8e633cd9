//! The name of every tool that the model called, in the form that both agents share.

use std::collections::HashSet;

use serde_json::json;

use super::frame::{for_each_block, for_each_frame};
use crate::compat::sevro::names::{LABEL, LONG_LABEL};
use crate::compat::sevro::observation::NATIVE_CONTROLS;
use crate::compat::sevro::{Completeness, MAX_CALLS, Observation};

pub fn observe(stream: &[u8], run_is_complete: bool) -> Observation {
    let mut calls = Vec::new();
    let mut ids = HashSet::new();
    let mut understood = true;
    let mut truncated = false;
    for_each_frame(stream, |frame| {
        if !frame.kind.is("assistant") {
            return;
        }
        for_each_block(frame.message.as_ref(), |block| match block.kind.text().as_deref() {
            Some("text" | "thinking" | "redacted_thinking") => {}
            Some("tool_use") => match (LABEL.read(block.id), LONG_LABEL.read(block.name)) {
                (Some(id), Some(name)) if !ids.contains(&id) => {
                    truncated = calls.len() == MAX_CALLS;
                    if !truncated {
                        ids.insert(id);
                        calls.push(json!({ "ordinal": calls.len(), "namespace": "claude", "name": name }));
                    }
                }
                _ => understood = false,
            },
            _ => understood = false,
        });
    });
    Observation {
        id: NATIVE_CONTROLS,
        completeness: Completeness::of(run_is_complete && understood && !truncated),
        data: json!({
            "method": "native_control_calls",
            "calls": calls,
            "acceptedAgentCount": null,
            "submittedExecCalls": null,
            "truncated": truncated,
        }),
    }
}
