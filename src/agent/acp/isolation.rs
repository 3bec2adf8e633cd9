//! What the agents have in common under isolation.

use std::path::{Path, PathBuf};

use crate::agent::isolation::{
    Api, Conventions, FoundLogin, Inside, IsolatedCli, Isolation, IsolationError, Layout, LoginSearch, SetUp,
};
use crate::process::{Environment, Settings};

pub struct NotIsolated;

fn refusal() -> IsolationError {
    IsolationError::SandboxMissing("this agent cannot be isolated".to_owned())
}

impl IsolatedCli for NotIsolated {
    fn conventions(&self) -> &'static Conventions {
        &Conventions {
            home_variable: "HOSTRUN_AGENT_HOME",
            home_paths: &[".gemini"],
            project_paths: &[".gemini", ".qwen", ".opencode", "opencode.json", "opencode.jsonc", ".github/hooks"],
            credential_name: "",
            key_variables: &[],
            temp_variables: &[],
        }
    }

    fn find_login<'a>(&self, _: LoginSearch<'a>) -> FoundLogin<'a> {
        Box::pin(async { Err(refusal()) })
    }

    fn set_up(&self, _: &mut Isolation, _: SetUp) -> Result<Environment, IsolationError> {
        Err(refusal())
    }

    fn move_inside(&self, _: Inside, _: &mut Environment) -> Result<Api, IsolationError> {
        Err(refusal())
    }

    fn conversation_layout(&self) -> &'static Layout {
        &Layout { folder: "", id_of: |_| None, relatives: None }
    }

    fn sandbox_probe(&self, _: &Path, _: &Settings) -> Result<(PathBuf, Vec<&'static str>), IsolationError> {
        Err(refusal())
    }
}
