//! A conversation in ATIF, the Agent Trajectory Interchange Format. It is made from events, so it fits every agent.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::read_file;
use super::readers::{Known, Listener};
use crate::agent::error::AgentError;
use crate::events::{Event, EventFilter, EventKind, MAIN_AGENT, Request, Summary, Tally, Usage};

const SCHEMA_VERSION: &str = "ATIF-v1.7";
/// Of the events as JSON. A trajectory is one value, which JavaScript has to parse in one go.
const MAX_BYTES: usize = 128 * 1024 * 1024;
/// What a step takes in memory besides its text, roughly.
const STEP_BYTES: usize = 512;

#[derive(Serialize)]
pub struct Trajectory {
    schema_version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    #[serde(rename = "trajectory_id", skip_serializing_if = "String::is_empty")]
    id: String,
    agent: Value,
    steps: Vec<Step>,
    #[serde(flatten)]
    totals: Option<Value>,
    #[serde(rename = "subagent_trajectories", skip_serializing_if = "Vec::is_empty")]
    subagents: Vec<Trajectory>,
}

#[derive(Default, Serialize)]
struct Step {
    #[serde(rename = "step_id")]
    number: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<String>,
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
}

#[derive(Serialize)]
struct Call {
    tool_call_id: String,
    function_name: String,
    arguments: Box<RawValue>,
    extra: Value,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

#[derive(Default, Serialize)]
#[allow(clippy::struct_field_names, reason = "the format names them")]
struct Metrics {
    prompt_tokens: u64,
    completion_tokens: u64,
    cached_tokens: u64,
}

/// Blocks until the file has been read.
pub fn read(path: &Path) -> Result<Trajectory, AgentError> {
    let mut builder = Builder::default();
    let summary = read_file(path, Known::default(), &mut builder)?;
    if !builder.wants_more() {
        return Err(AgentError::Unsupported(format!(
            "the trajectory of {} would pass {MAX_BYTES} bytes: read it with readTranscript",
            path.display()
        )));
    }
    Ok(builder.finish(summary))
}

#[derive(Default)]
struct Builder {
    session_id: Option<String>,
    cli_version: Option<String>,
    /// The steps of each agent, by the id of the call that started it.
    agents: HashMap<String, Steps>,
    /// Where each call is: its agent, and the place of its step.
    calls: HashMap<String, (String, usize)>,
    now_ms: Option<u64>,
    bytes: usize,
}

#[derive(Default)]
struct Steps {
    list: Vec<Step>,
    /// The last step is one of the model's, and has not been answered.
    is_open: bool,
    /// How many agents came before this one.
    rank: usize,
}

impl Listener for Builder {
    fn filter(&self) -> EventFilter {
        use EventKind::{Prompt, Reasoning, Started, Text, ToolCall, ToolResult};
        [Started, Prompt, Text, Reasoning, ToolCall, ToolResult].into_iter().collect()
    }

    fn hear(&mut self, tally: &mut Tally) {
        self.now_ms = tally.moment.at_ms;
        // A record's request begins the step that its words belong to, but only once its conversation has begun.
        for event in tally.events.extract_if(.., |event| matches!(event, Event::Started { .. })) {
            self.add(event);
        }
        if let Some(request) = tally.moment.request.take() {
            self.count(request);
        }
        for event in tally.events.drain(..) {
            self.add(event);
        }
        if tally.turn_has_ended() {
            self.steps_of(MAIN_AGENT).is_open = false;
        }
    }

    fn wants_more(&self) -> bool {
        self.bytes <= MAX_BYTES
    }
}

impl Builder {
    fn add(&mut self, event: Event) {
        self.bytes += serde_json::to_vec(&event).map_or(0, |json| json.len());
        let join = |whole: &mut String, part: &str| whole.extend([if whole.is_empty() { "" } else { "\n\n" }, part]);
        match event {
            Event::Started { session_id, cli_version, .. } => {
                // As in a summary, only the last conversation counts.
                if self.session_id.as_ref().is_some_and(|earlier| *earlier != session_id) {
                    *self = Self { now_ms: self.now_ms, ..Self::default() };
                }
                (self.session_id, self.cli_version) = (Some(session_id), cli_version);
            }
            Event::Prompt { text } => self.begin_step(MAIN_AGENT, "user").message = text,
            Event::Text { text, parent_id, .. } => join(&mut self.open_step(parent_id.as_deref()).message, &text),
            Event::Reasoning { text, parent_id, .. } => {
                join(&mut self.open_step(parent_id.as_deref()).reasoning_content, &text);
            }
            Event::ToolCall { id, name, input, parent_id, kind, command, paths } => {
                let step = self.open_step(parent_id.as_deref());
                let (place, extra) = (step.number - 1, json!({ "kind": kind, "command": command, "paths": paths }));
                step.tool_calls.push(Call {
                    tool_call_id: id.clone(),
                    function_name: name,
                    arguments: as_object(input),
                    extra,
                });
                self.calls.insert(id, (parent_id.unwrap_or_default(), place));
            }
            Event::ToolResult { id, status, output, exit_code, duration_ms } => {
                // The format has no place for a result without its call.
                let Some((agent, place)) = self.calls.get(&id).cloned() else { return };
                let steps = self.steps_of(&agent);
                steps.is_open &= place + 1 < steps.list.len();
                let extra = json!({ "status": status, "exit_code": exit_code, "duration_ms": duration_ms });
                let result = json!({ "source_call_id": id, "content": output, "extra": extra });
                steps.list[place].observation.get_or_insert_default().results.push(result);
            }
            _ => {}
        }
    }

    fn count(&mut self, Request { parent_id, model, usage, is_more }: Request) {
        let steps = self.steps_of(parent_id.as_deref().unwrap_or_default());
        let counted = steps.list.last_mut().filter(|step| step.metrics.is_some());
        steps.is_open &= is_more || counted.is_none();
        let step = match counted {
            Some(step) if is_more => step,
            _ => self.open_step(parent_id.as_deref()),
        };
        step.model_name = model;
        let metrics = step.metrics.get_or_insert_default();
        metrics.prompt_tokens = metrics.prompt_tokens.saturating_add(usage.input_tokens);
        metrics.completion_tokens = metrics.completion_tokens.saturating_add(usage.output_tokens);
        metrics.cached_tokens = metrics.cached_tokens.saturating_add(usage.cached_input_tokens);
    }

    fn steps_of(&mut self, agent: &str) -> &mut Steps {
        let rank = self.agents.len();
        self.agents.entry(agent.to_owned()).or_insert_with(|| Steps { rank, ..Steps::default() })
    }

    fn open_step(&mut self, parent_id: Option<&str>) -> &mut Step {
        let agent = parent_id.unwrap_or(MAIN_AGENT);
        if !self.steps_of(agent).is_open {
            return self.begin_step(agent, "agent");
        }
        self.steps_of(agent).list.last_mut().expect("an open step is listed")
    }

    fn begin_step(&mut self, agent: &str, source: &'static str) -> &mut Step {
        let time = self.now_ms.map(|now| UNIX_EPOCH + Duration::from_millis(now));
        let timestamp = time.map(|time| humantime::format_rfc3339_millis(time).to_string());
        self.bytes += STEP_BYTES;
        let steps = self.steps_of(agent);
        let number = steps.list.len() + 1;
        steps.is_open = source == "agent";
        steps.list.push(Step { number, timestamp, source, ..Step::default() });
        &mut steps.list[number - 1]
    }

    /// A call that started a subagent points to its trajectory, from its result if it has one.
    fn link_subagents(&mut self) {
        let mut ids: Vec<_> = self.agents.keys().filter(|id| *id != MAIN_AGENT).cloned().collect();
        ids.sort();
        for id in ids {
            let Some((agent, place)) = self.calls.remove(&id) else { continue };
            let results = &mut self.steps_of(&agent).list[place].observation.get_or_insert_default().results;
            let place = results.iter().position(|result| result["source_call_id"] == id).unwrap_or_else(|| {
                results.push(json!({ "source_call_id": id }));
                results.len() - 1
            });
            results[place]["subagent_trajectory_ref"] = json!([{ "trajectory_id": id }]);
        }
    }

    fn finish(mut self, summary: Summary) -> Trajectory {
        // The format asks for at least one step.
        if self.steps_of(MAIN_AGENT).list.is_empty() {
            let (source, message) = match &summary.failure {
                Some(failure) => ("system", failure.message.clone()),
                None => ("agent", summary.final_message.clone().unwrap_or_default()),
            };
            self.begin_step(MAIN_AGENT, source).message = message;
        }
        self.link_subagents();
        let version = self.cli_version.as_deref().unwrap_or("unknown");
        let trajectory = |id, steps: Vec<Step>, model: Option<&String>| {
            let mut agent = json!({ "name": summary.agent, "version": version });
            if let Some(model) = steps.iter().find_map(|step| step.model_name.as_ref()).or(model) {
                agent["model_name"] = json!(model);
            }
            let session_id = summary.session_id.clone();
            Trajectory {
                schema_version: SCHEMA_VERSION,
                session_id,
                id,
                agent,
                steps,
                totals: None,
                subagents: Vec::new(),
            }
        };
        let steps = self.agents.remove(MAIN_AGENT).unwrap_or_default().list;
        let mut subagents: Vec<_> = self.agents.into_iter().collect();
        subagents.sort_by_key(|(_, steps)| steps.rank);
        Trajectory {
            totals: Some(totals(&summary, steps.len())),
            subagents: subagents.into_iter().map(|(id, steps)| trajectory(id, steps.list, None)).collect(),
            ..trajectory(String::new(), steps, summary.models.first())
        }
    }
}

fn totals(summary: &Summary, steps: usize) -> Value {
    let tokens = |count: fn(Usage) -> u64| summary.usage.map(count);
    let failure = summary.failure.as_ref().map(|it| json!({ "kind": it.kind, "message": it.message }));
    json!({
        "final_metrics": {
            "total_prompt_tokens": tokens(|usage| usage.input_tokens),
            "total_completion_tokens": tokens(|usage| usage.output_tokens),
            "total_cached_tokens": tokens(|usage| usage.cached_input_tokens),
            "total_cost_usd": summary.usage.and_then(|usage| usage.cost_usd),
            "total_steps": steps,
        },
        "extra": { "outcome": summary.outcome, "failure": failure, "warnings": summary.warnings },
    })
}

/// The format takes only an object for a call's arguments.
fn as_object(input: Option<Box<RawValue>>) -> Box<RawValue> {
    match input {
        Some(input) if input.get().starts_with('{') => input,
        other => {
            let fields: HashMap<_, _> = other.map(|input| ("input", input)).into_iter().collect();
            to_raw_value(&fields).expect("its keys are strings")
        }
    }
}
