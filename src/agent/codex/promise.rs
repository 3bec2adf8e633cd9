//! What `access` and `isolation` promise of Codex, and whether a thread that has opened keeps to it.

use super::isolation::PROFILE;
use crate::agent::options::{Access, AgentOptions};
use crate::json::{Json, shape};

shape! {
    struct Opened<'a> {
        sandbox: Option<Sandbox<'a>>,
        profile = "activePermissionProfile": Option<Profile<'a>>,
        reviewer = "approvalsReviewer": Json<'a>,
        policy = "approvalPolicy": Json<'a>,
    }
    struct Sandbox<'a> {
        kind = "type": Json<'a>,
        network = "networkAccess": Json<'a>,
        roots = "writableRoots": Json<'a>,
        excludes_tmp = "excludeSlashTmp": Json<'a>,
    }
    struct Profile<'a> { id: Json<'a> }
}

#[derive(Clone, Copy, Debug)]
pub struct Promise {
    pub access: Access,
    /// By its own sandbox.
    pub isolated: bool,
    pub enclosed: Option<Enclosed>,
}

/// Nothing can open hostrun's sandbox. What is left to promise is that commands run, and that the caller is asked.
#[derive(Clone, Copy, Debug)]
pub struct Enclosed {
    pub asks: bool,
    pub has_open_network: bool,
}

/// The approval policy that asks about every command and patch.
pub const ASK_ALWAYS: &str = "untrusted";

impl Promise {
    pub fn of(options: &AgentOptions) -> Self {
        let asks = options.asks_within_enclosure();
        let enclosed = options.enclosure().map(|it| Enclosed { asks, has_open_network: it.has_open_network });
        Self { access: options.access, isolated: options.is_isolated_by_cli(), enclosed }
    }

    pub fn is_void(self) -> bool {
        self.access == Access::Full && !self.isolated && self.enclosed.is_none()
    }

    /// Isolation turns all hooks off.
    pub fn has_hooks_to_check(self) -> bool {
        self.enclosed.map_or(self.access != Access::Full && !self.isolated, |enclosed| enclosed.asks)
    }

    pub fn broken_by(self, what: &str) -> String {
        let option = if self.isolated { "isolation" } else { self.enclosed.map_or("access", |_| "sandbox") };
        format!("`{option}` cannot hold with Codex's {what}")
    }

    /// The reply that opens a thread says what it got, also from a policy that is in no file.
    pub fn breach_by_thread(self, result: Json, directories: usize) -> Option<String> {
        let name = self.breach(result.read::<Option<Opened>>().filter(|_| !self.is_void())?, directories)?;
        Some(self.broken_by(&format!("configuration, which changed the thread's {name}")))
    }

    fn breach(self, Opened { sandbox, profile, reviewer, policy }: Opened, directories: usize) -> Option<&'static str> {
        // The real CLI always names it.
        let sandbox = sandbox?;
        if let Some(Enclosed { asks, .. }) = self.enclosed {
            let changes = [
                ("sandbox", !sandbox.kind.is("dangerFullAccess")),
                ("approval_policy", asks && !policy.is(ASK_ALWAYS)),
                ("approvals_reviewer", asks && reviewer.is_string() && !reviewer.is("user")),
            ];
            return changes.into_iter().find_map(|(name, is_changed)| is_changed.then_some(name));
        }
        let mut roots = 0;
        sandbox.roots.for_each_element(|_| roots += 1);
        let writes_workspace_alone =
            sandbox.kind.is("workspaceWrite") && roots <= directories && sandbox.excludes_tmp.bool() != Some(false);
        let fits = sandbox.kind.is("readOnly") || self.access == Access::Edit && writes_workspace_alone;
        if self.isolated && !profile.is_some_and(|profile| profile.id.is(PROFILE)) {
            Some("permission profile")
        } else if sandbox.network.bool() == Some(true) || !(self.isolated || fits) {
            Some("sandbox")
        } else {
            (reviewer.is_string() && !reviewer.is("user")).then_some("approvals_reviewer")
        }
    }
}
