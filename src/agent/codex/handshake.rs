//! The calls that open a thread on `codex app-server`, one after the other.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::isolation::PROFILE;
use super::logs::Logs;
use super::promise::{ASK_ALWAYS, Promise};
use super::{arguments, functions, hook_files, hooks, rpc};
use crate::agent::adapter::Planning;
use crate::agent::error::AgentError;
use crate::agent::options::{Access, Mode};
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::agent::tools::{Function, McpServer};
use crate::events::{MAIN_AGENT, Reader, content_text};
use crate::json::{Json, shape};

const ADDED: &str = "<added_instructions>";
/// Codex gives a server few variables. Without these it would find neither the network nor a cache to write.
const SANDBOX_VARIABLES: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy NODE_USE_ENV_PROXY \
    XDG_CACHE_HOME npm_config_cache npm_config_registry";
const CONFIG_ID: &str = "private-config";
const HOOKS_ID: &str = "private-hooks";

shape! {
    struct Initialized<'a> { home = "codexHome": Json<'a> }
    struct Opened<'a> { policy = "approvalPolicy": Json<'a> }
    struct Configuration<'a> { config: Option<Config<'a>> }
    struct Config<'a> { developer_instructions: Json<'a>, mcp_servers: Json<'a> }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Initialize,
    LogIn,
    ReadConfig,
    ListHooks,
    OpenThread,
    CheckHooks,
    AddInstructions,
}

pub struct Handshake {
    /// The first has been sent.
    steps: VecDeque<Step>,
    api_key: Option<String>,
    promise: Promise,
    may_have_servers: bool,
    /// How many folders besides the workspace may be writable.
    directories: usize,
    /// The method that opens the thread, and its parameters.
    opening: (&'static str, Value),
    instructions: Option<String>,
    functions: Vec<Function>,
    /// The caller's MCP servers that have neither started nor failed. A turn would go ahead without them.
    starting: Vec<String>,
    is_over: bool,
}

/// `codex exec` reads this variable, and `app-server` has to be told.
pub fn api_key(run: &Planning) -> Option<String> {
    let key = run.settings.env.get("CODEX_API_KEY").filter(|key| !key.is_empty() && run.mode == Mode::SingleRun)?;
    Some(key.to_string_lossy().into_owned())
}

impl Handshake {
    pub fn new(run: &Planning) -> Result<Self, AgentError> {
        let (options, cwd) = (run.options, run.workspace.to_string_lossy());
        let policy = match (options.asks_caller && options.access != Access::Full, options.enclosure()) {
            (false, _) => "never",
            (true, None) => "on-request",
            (true, Some(_)) => ASK_ALWAYS,
        };
        let mut thread = json!({
            "cwd": cwd,
            "model": options.model,
            "sandbox": arguments::sandbox(options),
            "approvalPolicy": policy,
            "approvalsReviewer": "user",
        });
        let declarations = functions::declarations(&options.functions)?;
        if let Some(id) = &options.resume {
            thread["threadId"] = id.as_str().into();
            // Otherwise the reply holds the whole conversation, in one line.
            thread["excludeTurns"] = true.into();
            // Otherwise the folders of an earlier run stay writable.
            thread["runtimeWorkspaceRoots"] = json!([cwd]);
            if options.is_isolated_by_cli() {
                // Otherwise it goes on with the sandbox of its last run, which may have been none.
                thread["permissions"] = PROFILE.into();
            }
        } else if !options.functions.is_empty() {
            thread["dynamicTools"] = declarations;
        }
        for (name, server) in &options.mcp_servers {
            thread["config"][format!("mcp_servers.{name}")] = entry(server, options.enclosure().is_some());
        }
        let method = match (&options.resume, options.fork) {
            (None, _) => "thread/start",
            (Some(_), false) => "thread/resume",
            (Some(_), true) => "thread/fork",
        };
        let (api_key, instructs) = (api_key(run), options.instructions.is_some());
        let promise = Promise::of(options);
        let steps = [
            (Step::Initialize, true),
            (Step::LogIn, api_key.is_some()),
            (Step::ReadConfig, instructs || !options.mcp_servers.is_empty()),
            (Step::ListHooks, promise.has_hooks_to_check()),
            (Step::OpenThread, true),
            (Step::CheckHooks, promise.has_hooks_to_check()),
            // A thread that exists ignores new text, until its history is compacted.
            (Step::AddInstructions, instructs && options.resume.is_some()),
        ];
        Ok(Self {
            steps: steps.into_iter().filter_map(|(step, is_needed)| is_needed.then_some(step)).collect(),
            api_key,
            promise,
            may_have_servers: promise.has_hooks_to_check() && hook_files::may_have_servers(run),
            directories: options.directories.len(),
            opening: (method, thread),
            instructions: options.instructions.clone(),
            functions: options.functions.clone(),
            starting: options.mcp_servers.keys().cloned().collect(),
            is_over: false,
        })
    }

    /// Reads the rollout of the conversation that goes on.
    pub async fn recall(&mut self, logs: &mut Logs, reader: &mut Reader) -> Result<(), AgentError> {
        let Some(thread_id) = self.opening.1["threadId"].as_str() else { return Ok(()) };
        let (mut kept, mut has_instructions) = (None::<Vec<Function>>, false);
        logs.follow(thread_id, None);
        logs.read(&mut reader.tally, &mut |share, record, payload| {
            if record.kind.is("session_meta") && kept.is_none() {
                kept = Some(serde_json::from_str(payload.dynamic_tools.raw().unwrap_or_default()).unwrap_or_default());
            } else if let Some(instructions) = self.instructions.as_ref().filter(|_| share == MAIN_AGENT) {
                has_instructions &= !record.kind.is("compacted");
                let text = if payload.role.is("developer") { content_text(payload.content) } else { String::new() };
                // Only the latest count. The first are among Codex's own words.
                has_instructions = if text.starts_with(ADDED) {
                    text == added(instructions)
                } else {
                    has_instructions || text.contains(instructions)
                };
            }
        })
        .await;
        self.steps.retain(|&step| step != Step::AddInstructions || !has_instructions);
        // Without a rollout, Codex itself refuses.
        kept.map_or(Ok(()), |kept| functions::check_kept(&self.functions, &kept))
    }

    pub fn is_reply(&self, id: &str) -> bool {
        self.steps.front().is_some_and(|&step| id == self.names(step).0)
    }

    pub fn opens_thread(&self, id: &str) -> bool {
        id == self.opening.0
    }

    /// Takes the reply to the call that was sent last.
    pub fn read(&mut self, result: Json, reader: &mut Reader, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        match self.steps.pop_front()? {
            Step::Initialize => {
                outgoing.send(&json!({ "method": "initialized" }));
                // A script that plays the CLI may not know the call. The real one names its home.
                if !result.read::<Option<Initialized>>().is_some_and(|it| it.home.is_string()) {
                    self.steps.retain(|step| !matches!(step, Step::ListHooks | Step::CheckHooks));
                }
            }
            Step::ListHooks => {
                if let Some(state) = hooks::turn_off_approving(result, reader) {
                    self.opening.1["config"]["hooks.state"] = state;
                }
            }
            Step::CheckHooks => {
                if let Some(hook) = hooks::still_approving(result) {
                    return Some(ProtocolEvent::Refused(self.promise.broken_by(&hook)));
                }
            }
            Step::ReadConfig => {
                if let Err(reason) = self.add_to_config(result) {
                    return Some(ProtocolEvent::Refused(reason));
                }
            }
            Step::OpenThread => {
                if let Some(reason) = self.promise.breach_by_thread(result, self.directories) {
                    return Some(ProtocolEvent::Refused(reason));
                }
                // Such a thread makes no request that a hook could answer.
                if !self.may_have_servers && result.read::<Option<Opened>>().is_some_and(|it| it.policy.is("never")) {
                    self.steps.retain(|&step| step != Step::CheckHooks);
                }
            }
            Step::LogIn | Step::AddInstructions => {}
        }
        self.go_on(reader.session_id(), outgoing)
    }

    pub fn server_settled(&mut self, name: Json) -> Option<ProtocolEvent> {
        self.starting.retain(|starting| !name.is(starting));
        self.readiness()
    }

    pub fn go_on(&mut self, thread_id: Option<&str>, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let Some(&step) = self.steps.front() else { return self.readiness() };
        let params = match step {
            // Ending an interrupted turn's commands, and the caller's functions, are part of the experimental API.
            Step::Initialize => json!({
                "clientInfo": { "name": "hostrun", "version": env!("CARGO_PKG_VERSION") },
                "capabilities": { "experimentalApi": true },
            }),
            Step::LogIn => json!({ "type": "apiKey", "apiKey": self.api_key.take() }),
            Step::ReadConfig => json!({ "cwd": self.opening.1["cwd"] }),
            Step::ListHooks => json!({ "cwds": [self.opening.1["cwd"]] }),
            Step::OpenThread => self.opening.1.take(),
            Step::CheckHooks => json!({ "threadId": thread_id }),
            Step::AddInstructions => {
                let content = json!([{ "type": "input_text", "text": self.instructions.as_deref().map(added) }]);
                json!({ "threadId": thread_id, "items": [{ "type": "message", "role": "developer", "content": content }] })
            }
        };
        let (id, method) = self.names(step);
        rpc::call_as(id, method, &params, outgoing);
        None
    }

    fn readiness(&mut self) -> Option<ProtocolEvent> {
        let is_ready = self.steps.is_empty() && self.starting.is_empty();
        (is_ready && !std::mem::replace(&mut self.is_over, true)).then_some(ProtocolEvent::Ready)
    }

    /// The call's id, and its method.
    fn names(&self, step: Step) -> (&'static str, &'static str) {
        let method = match step {
            Step::Initialize => "initialize",
            Step::LogIn => "account/login/start",
            Step::ReadConfig => return (CONFIG_ID, "config/read"),
            Step::ListHooks | Step::CheckHooks => return (HOOKS_ID, "hooks/list"),
            Step::OpenThread => self.opening.0,
            Step::AddInstructions => "thread/inject_items",
        };
        (method, method)
    }

    /// Codex would replace the user's instructions, and mix two servers of one name.
    fn add_to_config(&mut self, result: Json) -> Result<(), String> {
        let config = result.read::<Option<Configuration>>().and_then(|result| result.config).unwrap_or_default();
        if let Some(ours) = &self.instructions {
            let all: Vec<_> = config.developer_instructions.string().into_iter().chain([ours.clone()]).collect();
            self.opening.1["developerInstructions"] = all.join("\n\n").into();
        }
        let mut taken = None;
        config.mcp_servers.for_each_entry(|name, _| taken = taken.or(self.starting.iter().find(|ours| **ours == name)));
        taken.map_or(Ok(()), |name| {
            Err(format!("option `mcpServers` cannot have {name}: codex's configuration has a server by that name"))
        })
    }
}

fn added(instructions: &str) -> String {
    format!("{ADDED}\n{instructions}\n</added_instructions>")
}

fn entry(server: &McpServer, is_enclosed: bool) -> Value {
    let mut entry = match server {
        McpServer::Stdio { command, args, env } => json!({ "command": command, "args": args, "env": env }),
        McpServer::Http { url, headers } => json!({ "url": url, "http_headers": headers }),
    };
    if is_enclosed && matches!(server, McpServer::Stdio { .. }) {
        entry["env_vars"] = SANDBOX_VARIABLES.split_whitespace().collect();
    }
    entry["default_tools_approval_mode"] = "approve".into();
    entry
}
