//! What opencode's frames really mean, and those that our plugin adds.

use std::collections::VecDeque;

use crate::agent::acp::frames::{Meter, RpcError, Update, inclusive_usage};
use crate::agent::acp::habits::{Habits, Meaning};
use crate::events::{CallDetails, CallEnd, CallKind, Failure, FailureKind, ToolStatus, Usage, short_id};
use crate::json::Json;

/// Of the abandoned responses whose chunks may still come.
const MAX_ABANDONED: usize = 16;
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// What the plugin has found in the user's configuration.
struct Configured {
    model: Option<String>,
    is_logged_in: bool,
}

#[derive(Default)]
pub struct OpencodeHabits {
    /// `None` without the plugin.
    configured: Option<Configured>,
    has_call: bool,
    failure: Option<FailureKind>,
    /// The message that the latest chunk belongs to, and how many it has had.
    message: (String, u64),
    /// The same for what a retry has abandoned.
    abandoned: VecDeque<(String, u64)>,
    is_chunk_abandoned: bool,
}

impl Habits for OpencodeHabits {
    fn refusal(&self, model: &str, is_chosen: bool) -> Option<Failure> {
        let Some(configured) = &self.configured else {
            let message = "opencode has not loaded hostrun's plugin, which holds it to `access`: unset OPENCODE_PURE";
            return Some(Failure::new(FailureKind::Startup, message));
        };
        // Without a login it falls back on a free model of its makers'.
        let is_named = is_chosen || configured.is_logged_in || configured.model.as_deref() == Some(model);
        (model.starts_with("opencode/") && !is_named).then(|| {
            let message = format!("opencode would send the prompt to {model} at opencode.ai");
            Failure::new(FailureKind::Auth, format!("{message}: log in there, or name a model in `model`"))
        })
    }

    fn notice(&mut self, update: &Update, _: &mut Meter) {
        self.has_call |= update.tag.is("tool_call");
        self.is_chunk_abandoned = false;
        // With this the plugin begins a turn.
        self.failure.take_if(|_| update.tag.is("agent_message_chunk") && update.message_id.is_absent());
        let is_text = update.tag.is("agent_message_chunk") && !update.content.at(&["text"]).is("");
        if let Some(id) = short_id(update.message_id).filter(|_| is_text && self.parent_id(update).is_none()) {
            let count = if id == self.message.0 { self.message.1 + 1 } else { 1 };
            self.is_chunk_abandoned = self.abandoned.iter().any(|(it, chunks)| *it == id && count <= *chunks);
            self.message = (id, count);
        }
    }

    fn chunk(&mut self, _: &str, _: bool) -> Meaning {
        if self.is_chunk_abandoned { Meaning::Nothing } else { Meaning::Words }
    }

    fn notification(&mut self, method: &str, params: Json, meter: &mut Meter) -> Option<Meaning> {
        let message = || params.at(&["message"]).string().unwrap_or_default();
        match method.strip_prefix("_hostrun/")? {
            "ready" => {
                let is_logged_in = params.at(&["isLoggedIn"]).bool() == Some(true);
                self.configured = Some(Configured { model: params.at(&["model"]).string(), is_logged_in });
            }
            "history" => {
                meter.resume(Some(Usage::default()));
                params.at(&["requests"]).for_each_element(|request| count_request(request, meter));
                meter.rebase();
            }
            "usage" => count_request(params, meter),
            "error" => {
                let kind = params.at(&["status"]).count().map(FailureKind::of_http_status);
                self.failure = kind.or(params.at(&["isCut"]).bool().map(|_| FailureKind::Api)).or(self.failure);
            }
            "retry" => {
                if self.abandoned.len() == MAX_ABANDONED {
                    self.abandoned.pop_front();
                }
                self.abandoned.extend(short_id(params.at(&["messageId"])).zip(params.at(&["chunks"]).count()));
                return Some(Meaning::Retry(message()));
            }
            "warning" => return Some(Meaning::Warning(message())),
            _ => return None,
        }
        Some(Meaning::Nothing)
    }

    fn parent_id(&self, update: &Update) -> Option<String> {
        short_id(update.meta.at(&["parentToolCallId"]))
    }

    fn is_preview(&self, _: &Update) -> bool {
        true
    }

    fn amend_details(&self, name: &str, update: &Update, details: &mut CallDetails) {
        if name == "task" {
            details.kind = CallKind::Subagent;
        } else if let Some(patch) = update.input.at(&["patchText"]).text().filter(|_| name == "apply_patch") {
            let path_in = |line: &str| Some(PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it))?.trim().into());
            (details.kind, details.paths) = (CallKind::Edit, patch.lines().filter_map(path_in).collect());
        }
    }

    fn amend_end(&self, update: &Update, output: &str, end: &mut CallEnd) {
        let exit = update.output.at(&["metadata", "exit"]);
        end.exit_code = exit.count().and_then(|code| code.try_into().ok());
        if end.status == ToolStatus::Failed && output.starts_with("The user rejected permission") {
            end.status = ToolStatus::Denied;
        } else if exit.raw() == Some("null") || update.title.is("Invalid Tool") {
            end.status = ToolStatus::Failed;
        }
    }

    fn asks_only_to_leave(&self, call: &Update) -> bool {
        let is_named = call.input.at(&["parentDir"]).is_string() || call.input.at(&["directories"]).is_array();
        call.kind.is("other") && is_named
    }

    fn asks_about_every_read(&self) -> bool {
        false
    }

    fn denial_ends_turn(&self) -> bool {
        self.configured.is_none()
    }

    /// Without the plugin, its figures are those of the turn's last request.
    fn count(&mut self, usage: Json, _: Json, meter: &mut Meter) {
        let (has_call, thoughts) = (std::mem::take(&mut self.has_call), usage.at(&["thoughtTokens"]).count());
        match inclusive_usage(usage).filter(|last| !has_call && last.tokens() > 0) {
            _ if self.configured.is_some() => {}
            Some(last) => meter.add(Usage {
                input_tokens: last
                    .input_tokens
                    .saturating_add(last.cached_input_tokens)
                    .saturating_add(last.cache_write_tokens),
                output_tokens: last.output_tokens.saturating_add(thoughts.unwrap_or(0)),
                ..last
            }),
            None => meter.lose("opencode gave the figures of a turn's last request at most"),
        }
    }

    fn failure_kind(&self, error: &RpcError) -> Option<FailureKind> {
        self.failure.or(error.data.at(&["errorName"]).is("APIError").then_some(FailureKind::Api))
    }
}

/// A cost of zero is that of a model whose price it does not know.
fn count_request(request: Json, meter: &mut Meter) {
    match inclusive_usage(request).filter(|used| used.tokens() > 0) {
        Some(used) => meter.add(Usage { cost_usd: request.at(&["cost"]).number().filter(|cost| *cost > 0.0), ..used }),
        None => meter.lose("opencode has no figures for one of its requests"),
    }
}
