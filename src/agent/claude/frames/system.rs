//! Claude's `system` frames.

use super::Frames;
use crate::agent::claude::control::Server;
use crate::agent::claude::functions::SERVER;
use crate::events::{FrameKind, Tally};
use crate::json::{Json, fields_of, shape};

shape! {
    struct Init<'a> { session_id: Json<'a>, model: Json<'a>, claude_code_version: Json<'a>, plugin_errors: Json<'a>, cwd: Json<'a>, mcp_servers: Json<'a> }
    struct Retry<'a> { attempt: Json<'a>, max_retries: Json<'a>, error: Json<'a>, error_status: Json<'a> }
    struct State<'a> { state: Json<'a> }
    struct Notice<'a> { level: Json<'a>, content: Json<'a>, message: Json<'a>, prevent_continuation: Json<'a> }
    struct Fallback<'a> { original_model: Json<'a>, fallback_model: Json<'a> }
}

pub fn read(
    subtype: &str,
    line: &str,
    Frames { tasks, omens, has_functions, .. }: &mut Frames,
    tally: &mut Tally,
) -> FrameKind {
    match subtype {
        "init" => {
            tasks.turn_began();
            let init: Init = fields_of(line);
            init.mcp_servers.for_each_element(|server| {
                *has_functions |=
                    server.read::<Option<Server>>().is_some_and(|it| it.name.is(SERVER) && it.source.is("sdk"));
            });
            read_init(&init, tally);
        }
        "api_retry" => tally.retry(&describe_retry(&fields_of(line))),
        "informational" => {
            let notice: Notice = fields_of(line);
            omens.hook_stopped |= notice.prevent_continuation.bool() == Some(true);
            if let Some(content) = notice.content.text().filter(|_| notice.level.is("warning")) {
                tally.warn(&content);
            }
        }
        "model_fallback" | "model_refusal_fallback" => {
            let Fallback { original_model, fallback_model } = fields_of(line);
            let [from, to] =
                [original_model, fallback_model].map(|model| model.text().unwrap_or("another model".into()));
            tally.warn(&format!("{to} answered in place of {from}"));
        }
        "task_started" => tasks.start(&fields_of(line)),
        "task_notification" => tasks.end(&fields_of(line), tally),
        "background_tasks_changed" => tasks.replace_background(&fields_of(line)),
        "session_state_changed" => {
            tasks.set_busy(!fields_of::<State>(line).state.is("idle"));
            return FrameKind::Control;
        }
        // Its request has had no `message_stop`.
        "compact_boundary" => return FrameKind::Control,
        "session_writes_lost" => tally.warn("the disk was full, so the conversation was not saved whole"),
        "status"
        | "thinking_tokens"
        | "permission_denied"
        | "task_progress"
        | "task_updated"
        | "hook_started"
        | "hook_progress"
        | "hook_response"
        | "commands_changed"
        | "notification"
        | "ui_invalidate"
        | "model_refusal_no_fallback" => {}
        _ => return FrameKind::Unknown,
    }
    FrameKind::Ordinary
}

fn read_init(init: &Init, tally: &mut Tally) {
    tally.begin_turn();
    tally.set_folder(init.cwd);
    if let Some(session_id) = init.session_id.text() {
        tally.start(&session_id, init.model.string(), init.claude_code_version.string());
    }
    init.plugin_errors.for_each_element(|error| {
        let message = error.read::<Option<Notice>>().and_then(|notice| notice.message.text());
        tally.warn(&format!("a plugin did not load: {}", message.as_deref().or(error.raw()).unwrap_or_default()));
    });
}

fn describe_retry(retry: &Retry) -> String {
    let number = |value: Json| value.count().map_or_else(|| "?".to_owned(), |count| count.to_string());
    let status = retry.error_status.count().map(|status| format!(" (HTTP {status})")).unwrap_or_default();
    let cause = retry.error.text().unwrap_or("an error".into());
    format!("retry {} of {} after {cause}{status}", number(retry.attempt), number(retry.max_retries))
}
