//! Gemini CLI.

mod habits;
pub(super) mod ledger;
mod login;
mod policy;
mod settings;

use super::habits::Habits;
use super::profile::{Profile, Start, lacking, option_of_server};
use crate::agent::error::AgentError;
use crate::agent::isolation::IsolatedCli;
use crate::agent::tools::McpServer;
use settings::Settings;

/// It starts an MCP server without these variables.
const DROPPED_VARIABLES: &str = "BASH_ENV CLASSPATH CORECLR_ENABLE_PROFILING CORECLR_PROFILER_PATH DOTNET_STARTUP_HOOKS \
    DYLD_FALLBACK_FRAMEWORK_PATH DYLD_FALLBACK_LIBRARY_PATH DYLD_FORCE_FLAT_NAMESPACE DYLD_FRAMEWORK_PATH \
    DYLD_INSERT_LIBRARIES DYLD_LIBRARY_PATH ELECTRON_RUN_AS_NODE ENV JAVA_TOOL_OPTIONS LD_AUDIT LD_DEBUG \
    LD_LIBRARY_PATH LD_PRELOAD LD_PROFILE NODE_CLI_FLAGS NODE_OPTIONS NODE_PATH PERL5DB PERL5LIB PERL5OPT PYTHONPATH \
    PYTHONSTARTUP RUBYLIB RUBYOPT _FORCE_NODE_OPTIONS _JAVA_OPTIONS";

pub struct Gemini;

impl Profile for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn introduces_itself_as(&self) -> Option<&'static str> {
        Some("gemini-cli")
    }

    fn honours(&self) -> &'static [&'static str] {
        &["maxTokens"]
    }

    fn start(&self, start: &mut Start) -> Result<(), AgentError> {
        start.line.switch("the protocol", "--acp");
        start.line.flag("`access`", "--approval-mode", "default");
        start.line.reserve("`access`", &["--approvalMode", "--yolo", "-y", "--policy"]);
        start.line.reserve("`access`", &["--admin-policy", "--adminPolicy", "--allowed-tools", "--allowedTools"]);
        start.line.reserve("`model`", if start.model.is_some() { &["-m"] } else { &[] });
        start.line.reserve("`resume`", &["--resume", "-r"]);
        start.pass_as_list_flags("--model", "--include-directories")?;
        let settings = Settings::read(&start.run)?;
        check_servers(start, &settings)?;
        policy::impose(start, &settings)?;
        start.ledger = Some(Box::new(ledger::Chats::new(settings.folder.join("tmp"))));
        // It would put a variable's value in place of each `$NAME`.
        for McpServer::Stdio { env: values, .. } | McpServer::Http { headers: values, .. } in start.servers.values_mut()
        {
            for value in values.values_mut() {
                *value = value.replace('$', r"\$");
            }
        }
        Ok(())
    }

    fn habits(&self) -> Box<dyn Habits> {
        Box::new(habits::GeminiHabits::default())
    }

    fn mcp_prefix(&self, server: &str) -> Option<String> {
        Some(format!("mcp_{server}_"))
    }

    fn isolated(&self) -> &'static dyn IsolatedCli {
        &login::ENCLOSED
    }
}

/// Refuses the servers that it would leave out without a word.
fn check_servers(start: &Start, settings: &Settings) -> Result<(), AgentError> {
    for (name, server) in &start.servers {
        let lack = if !settings.is_trusted {
            "starts no MCP server in a folder that it does not trust. Trust the folder in gemini, or set \
             GEMINI_CLI_TRUST_WORKSPACE=true in `env`. Either lets the project's own hooks and servers run"
                .to_owned()
        } else if settings.blocks_server(name) {
            format!("is kept from starting the server {name} by its settings mcp.allowed or mcp.excluded")
        } else if let Some(variable) = dropped_variable(server) {
            format!("does not pass {variable} to the server {name}. Set it in a script that starts the server")
        } else {
            continue;
        };
        return Err(lacking("gemini", option_of_server(name), &lack));
    }
    start.check_namesakes(settings.servers().map(|(name, _)| name))
}

fn dropped_variable(server: &McpServer) -> Option<&String> {
    let McpServer::Stdio { env, .. } = server else { return None };
    env.keys().find(|name| DROPPED_VARIABLES.split(' ').any(|it| it.eq_ignore_ascii_case(name)))
}
