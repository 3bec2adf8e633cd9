//! What a hook may do on each of Claude Code's events.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    // In rising order of strength: the strongest of all hooks' decisions stands.
    Allow,
    Ask,
    Deny,
    Block,
}

/// What an event's `hookSpecificOutput` can say, besides `additionalContext`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Nothing,
    ToolCall,
    PermissionRequest,
    SkillCommand,
    ModelSwitch,
    Elicitation,
    ToolOutput { of_mcp_tool: bool },
}

/// Which failures of a hook refuse the action, when the caller has not asked that all do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusing {
    /// Even `onFailure` is ignored, since a refusal here means more work, and a broken hook would never let it end.
    Never,
    OnRequest,
    OnRequestOrTimeout,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// What a refusal amounts to, if the event can be refused.
    pub block: Option<Decision>,
    pub answer: Answer,
    pub failures: Refusing,
    /// Exit code 2, and `decision` at the top of the JSON.
    pub heeds_common_verdict: bool,
    pub heeds_halt: bool,
    pub heeds_plain_text: bool,
    pub heeds_added_context: bool,
}

impl Rules {
    /// `subject` is what the event's matchers test. An event of the caller's own is treated like `PostToolBatch`.
    pub fn of(event: &str, subject: Option<&str>) -> Self {
        let notice = Self {
            block: None,
            answer: Answer::Nothing,
            failures: Refusing::OnRequest,
            heeds_common_verdict: true,
            heeds_halt: false,
            heeds_plain_text: false,
            heeds_added_context: false,
        };
        let informing = Self { heeds_added_context: true, ..notice };
        let guard = Self { block: Some(Decision::Block), ..notice };
        let usual = Self { heeds_halt: true, heeds_added_context: true, ..guard };
        let deny = Some(Decision::Deny);
        match event {
            "PreToolUse" => Self { block: deny, answer: Answer::ToolCall, ..usual },
            "PermissionRequest" => {
                Self { block: deny, answer: Answer::PermissionRequest, heeds_common_verdict: false, ..notice }
            }
            "PreSkillShellCommand" => Self { answer: Answer::SkillCommand, heeds_halt: true, ..guard },
            "PreModelSwitch" => Self { answer: Answer::ModelSwitch, failures: Refusing::OnRequestOrTimeout, ..guard },
            "PostToolUse" => {
                let of_mcp_tool = subject.is_some_and(|tool| tool.starts_with("mcp__"));
                Self { answer: Answer::ToolOutput { of_mcp_tool }, ..usual }
            }
            "PostToolUseFailure" => Self { heeds_halt: false, ..usual },
            "UserPromptSubmit" | "UserPromptExpansion" => Self { heeds_plain_text: true, ..usual },
            "Stop" => Self { failures: Refusing::Never, ..usual },
            "SubagentStop" => Self { failures: Refusing::Never, heeds_halt: false, ..usual },
            "TaskCompleted" | "TeammateIdle" => Self { failures: Refusing::Never, heeds_halt: true, ..guard },
            "PreCompact" => Self { heeds_plain_text: true, ..guard },
            "Elicitation" | "ElicitationResult" => Self { answer: Answer::Elicitation, ..guard },
            "WorktreeCreate" => Self { failures: Refusing::Always, ..guard },
            "ConfigChange" if subject == Some("policy_settings") => notice,
            "ConfigChange" | "TaskCreated" => guard,
            "SessionStart" | "PostModelSwitch" => Self { heeds_plain_text: true, ..informing },
            "Setup" | "SubagentStart" | "Notification" => informing,
            "SessionEnd" | "StopFailure" | "Interrupt" | "PostCompact" | "PermissionDenied" | "WorktreeRemove"
            | "InstructionsLoaded" | "CwdChanged" | "FileChanged" | "DirectoryAdded" | "MessageDisplay" => notice,
            _ => usual,
        }
    }
}
