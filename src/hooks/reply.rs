//! Reads a hook's stdout: nothing, plain text, or one JSON object in Claude Code's format.

use super::rules::{Decision, Permission};
use crate::json::{Json, parse, shape};

shape! {
    struct Top<'a> {
        proceed = "continue": Json<'a>,
        stop_reason = "stopReason": Json<'a>,
        decision: Json<'a>,
        reason: Json<'a>,
        specific = "hookSpecificOutput": Json<'a>,
    }
    struct Specific<'a> {
        event = "hookEventName": Json<'a>,
        context = "additionalContext": Json<'a>,
        permission = "permissionDecision": Json<'a>,
        permission_reason = "permissionDecisionReason": Json<'a>,
        updated_input = "updatedInput": Json<'a>,
        decision: Option<Requested<'a>>,
    }
    struct Requested<'a> {
        behavior: Json<'a>,
        message: Json<'a>,
        interrupt: Json<'a>,
        updated_input = "updatedInput": Json<'a>,
    }
}

/// What a hook said, before the event's rules are applied to it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub plain_text: Option<String>,
    pub blocks: bool,
    pub permission: Option<Decision>,
    pub reason: Option<String>,
    pub halt: Option<String>,
    /// The JSON text of an object.
    pub updated_input: Option<String>,
    pub added_context: Option<String>,
    /// Why some or all of the output was not understood.
    pub flaw: Option<String>,
}

const DEFAULT_HALT: &str = "Stopped by hook";

impl Reply {
    pub fn read(stdout: &str, event: &str, permission: Option<Permission>) -> Self {
        let text = stdout.trim_start_matches('\u{feff}').trim();
        if let Ok(Some(top)) = parse::<Option<Top>>(text) {
            // One field of the wrong type voids the whole object, as it does in Claude Code.
            return Self::from_object(&top, event, permission)
                .unwrap_or_else(|flaw| Self { flaw: Some(flaw), ..Self::default() });
        }
        let flaw = if text.starts_with('{') {
            Some("its output starts with { but is not one JSON object")
        } else {
            hides_an_answer(text).then_some("its output has other text before the JSON object")
        };
        let plain_text = (!text.is_empty()).then(|| text.to_owned());
        Self { plain_text, flaw: flaw.map(str::to_owned), ..Self::default() }
    }

    fn from_object(top: &Top, event: &str, permission: Option<Permission>) -> Result<Self, String> {
        let stop_reason = string(top.stop_reason, "stopReason")?;
        let halts = field(top.proceed, "continue", "a boolean", Json::bool)? == Some(false);
        let blocks = one_of(top.decision, "decision", &[("approve", false), ("block", true)])?;
        let mut reply = Self {
            blocks: blocks == Some(true),
            permission: (blocks == Some(false) && permission.is_some()).then_some(Decision::Allow),
            reason: string(top.reason, "reason")?,
            halt: halts.then(|| stop_reason.unwrap_or_else(|| DEFAULT_HALT.to_owned())),
            ..Self::default()
        };
        let Some(specific) = field(top.specific, "hookSpecificOutput", "an object", Json::read::<Option<Specific>>)?
        else {
            return Ok(reply);
        };
        if !specific.event.is_string() {
            return Err("hookSpecificOutput has no hookEventName".to_owned());
        }
        if !specific.event.is(event) {
            reply.flaw = Some(format!("hookSpecificOutput.hookEventName must be {event}"));
            return Ok(reply);
        }
        reply.added_context = string(specific.context, "additionalContext")?;
        match (permission, &specific.decision) {
            (Some(Permission::BeforeTool), _) => reply.read_tool_verdict(&specific)?,
            (Some(Permission::Requested), Some(requested)) => reply.read_request_verdict(requested)?,
            _ => {}
        }
        Ok(reply)
    }

    fn read_tool_verdict(&mut self, specific: &Specific) -> Result<(), String> {
        // A deferred call is one that somebody else has to decide.
        let words =
            [("allow", Decision::Allow), ("deny", Decision::Deny), ("ask", Decision::Ask), ("defer", Decision::Ask)];
        self.permission = one_of(specific.permission, "permissionDecision", &words)?.or(self.permission);
        let reason = string(specific.permission_reason, "permissionDecisionReason")?;
        if !self.blocks || self.permission == Some(Decision::Deny) {
            self.reason = reason.or(self.reason.take());
        }
        self.updated_input = object(specific.updated_input, "updatedInput")?;
        Ok(())
    }

    fn read_request_verdict(&mut self, requested: &Requested) -> Result<(), String> {
        let words = [("allow", Decision::Allow), ("deny", Decision::Deny)];
        self.permission = one_of(requested.behavior, "behavior", &words)?;
        self.reason = string(requested.message, "message")?.or(self.reason.take());
        self.updated_input = object(requested.updated_input, "updatedInput")?;
        if self.permission == Some(Decision::Deny) && requested.interrupt.bool() == Some(true) {
            self.halt = Some(self.reason.clone().unwrap_or_else(|| DEFAULT_HALT.to_owned()));
        }
        Ok(())
    }
}

/// Whether a banner stands before what was meant as the answer. Only two places are tried, to stay linear.
fn hides_an_answer(text: &str) -> bool {
    [text.find('{'), text.rfind("\n{")].into_iter().flatten().any(|start| {
        let top = parse::<Option<Top>>(&text[start..]).ok().flatten();
        top.is_some_and(|top| [top.proceed, top.decision, top.specific].iter().any(|value| !value.is_absent()))
    })
}

fn field<'a, T>(
    value: Json<'a>,
    name: &str,
    expected: &str,
    read: impl FnOnce(Json<'a>) -> Option<T>,
) -> Result<Option<T>, String> {
    if value.is_absent() {
        return Ok(None);
    }
    read(value).map(Some).ok_or_else(|| format!("{name} must be {expected}"))
}

/// An empty string counts as none.
fn string(value: Json, name: &str) -> Result<Option<String>, String> {
    Ok(field(value, name, "a string", Json::string)?.filter(|text| !text.is_empty()))
}

fn object(value: Json, name: &str) -> Result<Option<String>, String> {
    field(value, name, "an object", |value| value.raw().filter(|_| value.is_object()).map(str::to_owned))
}

fn one_of<T: Copy>(value: Json, name: &str, words: &[(&str, T)]) -> Result<Option<T>, String> {
    let expected = format!("one of {}", words.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", "));
    field(value, name, &expected, |value| words.iter().find(|(word, _)| value.is(word)).map(|(_, meaning)| *meaning))
}
