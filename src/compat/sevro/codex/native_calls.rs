//! The tools that the main thread called, by its rollout: the event stream leaves most of them out.

use serde::Serialize;
use serde_json::{Value, json};

use super::Run;
use super::children::{self, MAX_CHILDREN};
use super::rollout::{History, Missing, Payload, Record, Rollout};
use super::skill_files::SkillFolders;
use super::skill_reads::diagnostics;
use super::spawns::{SPAWN_TOOL, Spawn, spawns};
use crate::compat::sevro::names::{is_agent, is_task_name, is_tool_name};
use crate::compat::sevro::observation::{NATIVE_CONTROLS, only};
use crate::compat::sevro::{Completeness, Observation};
use crate::json::{Json, fields_of, shape};

const NAMESPACES: [&str; 3] = ["functions", "collaboration", "clock"];
const GOAL_TOOLS: [&str; 3] = ["create_goal", "get_goal", "update_goal"];
const AGENT_TOOLS: [&str; 3] = [SPAWN_TOOL, "list_agents", "wait_agent"];
const FEEDBACK_TOOLS: [&str; 3] = ["followup_task", "send_message", "interrupt_agent"];

shape! {
    struct Feedback<'a> { target: Json<'a>, message: Json<'a> }
}

pub struct NativeCalls {
    completeness: Completeness,
    data: Data,
}

#[derive(Default, Serialize)]
#[serde(tag = "method", rename = "native_session", rename_all = "camelCase")]
struct Data {
    calls: Vec<Value>,
    tool_calls: Vec<ToolCall>,
    submitted_exec_calls: usize,
    accepted_spawns: Vec<Spawn>,
    feedback_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_read_diagnostics: Option<Value>,
    child_sessions: Vec<Value>,
    children_truncated: bool,
}

#[derive(Serialize)]
struct ToolCall {
    ordinal: u64,
    namespace: &'static str,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
}

impl NativeCalls {
    pub fn read(rollout: &Result<Rollout, Missing>, run: &Run, folders: &SkillFolders) -> Self {
        let history = match rollout {
            Ok(rollout) => rollout.history(),
            Err(Missing::Unavailable) => {
                return Self { completeness: Completeness::Unavailable, data: Data::default() };
            }
            Err(Missing::Ambiguous | Missing::Partial) => History::default(),
        };
        let mut data = Data {
            calls: history.of_kind("function_call").filter_map(control_call).collect(),
            tool_calls: history.records.iter().filter(|record| record.payload.is_call()).map(ToolCall::read).collect(),
            submitted_exec_calls: history
                .of_kind("custom_tool_call")
                .filter(|call| call.payload.name.is("exec"))
                .count(),
            ..Data::default()
        };
        if history.is_sound {
            data.correlate(&history, run, folders);
        }
        // Older models spawn through other tools, whose records differ. No accepted spawn then does not mean no subagent.
        let spawned_otherwise = data.tool_calls.iter().any(|call| call.name == SPAWN_TOOL && call.namespace == "other");
        Self { completeness: Completeness::of(history.is_sound && !spawned_otherwise), data }
    }

    pub fn observations(&self) -> [Observation; 2] {
        let Self { completeness, data } = self;
        let known = (*completeness == Completeness::Complete).then_some(data);
        let untargeted =
            |call: &ToolCall| json!({ "ordinal": call.ordinal, "namespace": call.namespace, "name": call.name });
        let controls = json!({
            "method": "native_control_calls",
            "calls": data.tool_calls.iter().map(untargeted).collect::<Vec<_>>(),
            "acceptedAgentCount": known.map(|data| data.accepted_spawns.len()),
            "submittedExecCalls": known.map(|data| data.submitted_exec_calls),
            "truncated": known.map(|_| false),
        });
        [
            Observation { id: "sevro.codex.native-calls", completeness: *completeness, data: json!(data) },
            Observation { id: NATIVE_CONTROLS, completeness: *completeness, data: controls },
        ]
    }
}

impl Data {
    /// Adds what rests on several records, and so needs all of them.
    fn correlate(&mut self, history: &History, run: &Run, folders: &SkillFolders) {
        self.accepted_spawns = spawns(history).into_iter().filter(|spawn| spawn.acceptance.is_some()).collect();
        let mut threads = Vec::new();
        for accepted in self.accepted_spawns.iter().filter_map(|spawn| spawn.acceptance.as_ref()) {
            if !threads.contains(&&accepted.thread_id) {
                threads.push(&accepted.thread_id);
            }
        }
        self.children_truncated = threads.len() > MAX_CHILDREN;
        self.child_sessions =
            threads.iter().take(MAX_CHILDREN).map(|id| children::describe(id, run, folders)).collect();

        let follow_up_prompt = run.follow_up.as_ref().map(|turn| turn.prompt);
        let feedback = history.records.iter().filter(|record| record.payload.collaborates(&FEEDBACK_TOOLS));
        self.feedback_calls = feedback.map(|call| feedback_call(call, history, follow_up_prompt)).collect();
        self.parent_read_diagnostics = Some(diagnostics(history, folders));
    }
}

impl ToolCall {
    fn read(Record { ordinal, payload }: &Record) -> Self {
        Self {
            ordinal: *ordinal,
            namespace: NAMESPACES.into_iter().find(|known| payload.namespace.is(known)).unwrap_or("other"),
            name: payload.name.string().filter(|name| is_tool_name(name)).unwrap_or_else(|| "other".to_owned()),
            target: payload.collaborates(&FEEDBACK_TOOLS).then(|| target(payload)).flatten(),
        }
    }
}

fn control_call(Record { ordinal, payload }: &Record) -> Option<Value> {
    let name = payload.name.text()?;
    let namespace = if payload.collaborates(&AGENT_TOOLS) || payload.collaborates(&FEEDBACK_TOOLS) {
        "collaboration"
    } else if GOAL_TOOLS.contains(&&*name) && (payload.namespace.is_nullish() || payload.namespace.is("functions")) {
        "functions"
    } else {
        return None;
    };
    Some(json!({ "ordinal": ordinal, "namespace": namespace, "name": name, "evidence": "invocation_attempt" }))
}

fn target(call: &Payload) -> Option<String> {
    fields_of::<Feedback>(&call.arguments.text()?).target.string().filter(|name| is_agent(name) || is_task_name(name))
}

/// The message itself stays out of the observation.
fn feedback_call(Record { ordinal, payload }: &Record, history: &History, follow_up_prompt: Option<&str>) -> Value {
    let response = payload.call_id.text().and_then(|id| only(history.outputs_of(&id)));
    let message = payload.arguments.text().and_then(|text| fields_of::<Feedback>(&text).message.string());
    let (representation, plaintext) = match &message {
        None => ("unavailable", None),
        Some(text) if is_fernet_token(text) => ("encrypted", None),
        Some(text) => ("plaintext", Some(text)),
    };
    json!({
        "ordinal": ordinal,
        "tool": payload.name.text(),
        "target": target(payload),
        "responseObserved": response.is_some_and(|record| record.ordinal > *ordinal && record.payload.output.is_string()),
        "messageRepresentation": representation,
        "messageMatchesFollowUpPrompt": plaintext.zip(follow_up_prompt).map(|(text, prompt)| text == prompt),
    })
}

fn is_fernet_token(text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    text.trim_end_matches('=')
        .strip_prefix("gAAAAA")
        .is_some_and(|rest| !rest.is_empty() && rest.bytes().all(is_base64))
}
