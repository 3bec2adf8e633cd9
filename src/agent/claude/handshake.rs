//! What Claude is told before its first prompt. It travels on stdin, which has no limit and shows in no process list.

use serde_json::{Map, Value, json};

use super::control::{self, Response, Server};
use super::settings_check::SettingsCheck;
use super::{functions, screening};
use crate::agent::error::AgentError;
use crate::agent::options::AgentOptions;
use crate::agent::protocol::{Outgoing, ProtocolEvent};
use crate::agent::tools::McpServer;
use crate::events::Reader;
use crate::json::{Json, shape};

const INITIALIZE_ID: &str = "initialize";
const SERVERS_ID: &str = "private-servers";

pub const CALL_ENDED: &str = "call-ended";
/// The callback that comes before each further model request.
pub const CHECKPOINT: &str = "checkpoint";

shape! {
    struct Connected<'a> { errors: Json<'a> }
}

pub struct Handshake {
    initialize: Value,
    check: SettingsCheck,
    servers: Map<String, Value>,
    server_names: Vec<String>,
}

impl Handshake {
    pub fn new(options: &AgentOptions) -> Result<Self, AgentError> {
        let callback = |id| json!([{ "hookCallbackIds": [id] }]);
        // Only these hooks are told how long a call took.
        let hooks = json!({ "PostToolUse": callback(CALL_ENDED), "PostToolUseFailure": callback(CALL_ENDED) });
        let mut initialize = json!({ "subtype": "initialize", "hooks": hooks, "forwardSubagentText": true });
        if options.budget.is_set() {
            initialize["hooks"]["PostToolBatch"] = callback(CHECKPOINT);
        }
        if screening::is_needed(options) {
            initialize["hooks"]["PreToolUse"] = screening::hook();
        }
        if let Some(instructions) = &options.instructions {
            // This field replaces the argument.
            let own = appended_by_args(&options.args)?;
            initialize["appendSystemPrompt"] =
                own.into_iter().chain([instructions.as_str()]).collect::<Vec<_>>().join("\n\n").into();
        }
        if options.instructions.is_some() || (options.resume.is_some() && !options.functions.is_empty()) {
            // The conversation would keep its earlier instructions, and its functions their earlier descriptions.
            initialize["systemPromptSnapshot"] = false.into();
        }
        let mut servers: Map<_, _> =
            options.mcp_servers.iter().map(|(name, server)| (name.clone(), entry(server))).collect();
        if !options.functions.is_empty() {
            initialize["sdkMcpServers"] = json!([functions::SERVER]);
            // After two minutes the model would go on without the function's output.
            initialize["sdkMcpServerConfigs"] = json!({ functions::SERVER: { "disableAutoBackground": true } });
            let is_taken = servers.contains_key(functions::SERVER);
            if is_taken {
                return Err(AgentError::InvalidOption(
                    "option `mcpServers` cannot have the name host beside `tools`, which claude knows by it",
                ));
            }
            if !servers.is_empty() {
                servers.insert(functions::SERVER.into(), json!({ "type": "sdk", "name": functions::SERVER }));
            }
        }
        Ok(Self {
            initialize,
            check: SettingsCheck::new(options),
            servers,
            server_names: options.mcp_servers.keys().cloned().collect(),
        })
    }

    pub fn begin(&mut self, outgoing: &mut Outgoing) {
        outgoing.send_json(&control::request(INITIALIZE_ID, self.initialize.take()));
    }

    pub fn read(
        &mut self,
        reply: &Response,
        line: &str,
        reader: &mut Reader,
        outgoing: &mut Outgoing,
    ) -> Option<ProtocolEvent> {
        let event = match (&*reply.request_id.text()?, reply.error.string()) {
            (INITIALIZE_ID | SERVERS_ID, Some(error)) => ProtocolEvent::Refused(error),
            (INITIALIZE_ID, None) => self.check.begin(Some(line), outgoing)?,
            (SERVERS_ID, None) => {
                reply.response.read::<Option<Connected>>().unwrap_or_default().errors.for_each_entry(|name, cause| {
                    reader.warn(&format!("the MCP server {name} did not start: {}", cause.text().unwrap_or_default()));
                });
                ProtocolEvent::Ready
            }
            _ => self.check.read(reply, line, reader)?,
        };
        self.add_servers(event, outgoing)
    }

    /// Takes the start of a reply that was too long to read. That to `initialize` lists every command and skill.
    pub fn miss(&mut self, head: &str, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        let is_first = head.contains(&format!(r#""request_id":"{INITIALIZE_ID}""#));
        let event = if is_first { self.check.begin(None, outgoing) } else { self.check.miss(head) }?;
        self.add_servers(event, outgoing)
    }

    /// Given with `initialize`, a server's `${NAME}` would be expanded, and the cause of its failure not told.
    fn add_servers(&mut self, event: ProtocolEvent, outgoing: &mut Outgoing) -> Option<ProtocolEvent> {
        if self.servers.is_empty() || !matches!(event, ProtocolEvent::Ready) {
            return Some(event);
        }
        let request = json!({ "subtype": "mcp_set_servers", "servers": std::mem::take(&mut self.servers) });
        outgoing.send_json(&control::request(SERVERS_ID, request));
        None
    }

    /// By its source too, since one of the user's own servers may have the same name.
    pub fn is_the_callers(&self, server: Option<&Server>) -> bool {
        server.is_some_and(|Server { name, source }| {
            source.is("sdk") || (source.is("dynamic") && self.server_names.iter().any(|ours| name.is(ours)))
        })
    }
}

fn entry(server: &McpServer) -> Value {
    match server {
        McpServer::Stdio { command, args, env } => json!({ "command": command, "args": args, "env": env }),
        McpServer::Http { url, headers } => json!({ "type": "http", "url": url, "headers": headers }),
    }
}

fn appended_by_args(args: &[String]) -> Result<Option<&str>, AgentError> {
    const FLAG: &str = "--append-system-prompt";
    if args.iter().any(|arg| arg.starts_with("--append-system-prompt-file")) {
        return Err(AgentError::RepeatedArgument {
            name: "--append-system-prompt-file".into(),
            purpose: "`instructions`",
        });
    }
    let value = |(index, arg): (usize, &String)| {
        let joined = arg.strip_prefix(FLAG)?.starts_with('=');
        if joined { args[index].get(FLAG.len() + 1..) } else { args.get(index + 1).map(String::as_str) }
    };
    Ok(args.iter().enumerate().rev().find_map(value))
}
