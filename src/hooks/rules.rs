//! What a hook may do on each of Claude Code's events.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    // In rising order of strength: the strongest of all hooks' decisions stands.
    Allow,
    Ask,
    Deny,
    Block,
}

/// Where an event's hooks put their verdict on a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// `hookSpecificOutput.permissionDecision`
    BeforeTool,
    /// `hookSpecificOutput.decision.behavior`
    Requested,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// What exit code 2 and `"decision": "block"` amount to.
    pub block: Option<Decision>,
    pub permission: Option<Permission>,
    pub heeds_halt: bool,
    pub heeds_plain_text: bool,
    pub heeds_added_context: bool,
}

impl Rules {
    /// An event that is not listed, such as one of the caller's own, is treated like `PostToolUse` and `Stop`.
    pub fn of(event: &str) -> Self {
        let usual = Self {
            block: Some(Decision::Block),
            permission: None,
            heeds_halt: true,
            heeds_plain_text: false,
            heeds_added_context: true,
        };
        let gate = |permission| Self { block: Some(Decision::Deny), permission: Some(permission), ..usual };
        match event {
            "PreToolUse" => gate(Permission::BeforeTool),
            "PermissionRequest" => gate(Permission::Requested),
            "UserPromptSubmit" => Self { heeds_plain_text: true, ..usual },
            "PostToolUseFailure" | "SubagentStop" => Self { heeds_halt: false, ..usual },
            "PreCompact" => Self { heeds_halt: false, heeds_plain_text: true, heeds_added_context: false, ..usual },
            "SessionStart" => Self { block: None, heeds_plain_text: true, ..usual },
            "SubagentStart" | "SessionEnd" | "Notification" => Self { block: None, heeds_halt: false, ..usual },
            _ => usual,
        }
    }
}
