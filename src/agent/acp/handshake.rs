//! What is said before the first prompt.

use serde_json::{Value, json};

use super::profile::{Start, option_of_server};
use crate::agent::tools::McpServer;
use crate::json::Json;

const VERSION: u64 = 1;

/// What an agent says that it can do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    version: Option<u64>,
    loads: bool,
    resumes: bool,
    forks: bool,
    takes_directories: bool,
    takes_http_servers: bool,
    pub takes_images: bool,
}

impl Capabilities {
    pub fn read(version: Json, all: Json) -> Self {
        let is_true = |keys: &[&str]| all.at(keys).bool() == Some(true);
        let has = |name| all.at(&["sessionCapabilities", name]).is_object();
        Self {
            version: version.count(),
            loads: is_true(&["loadSession"]),
            resumes: has("resume"),
            forks: has("fork"),
            takes_directories: has("additionalDirectories"),
            takes_http_servers: is_true(&["mcpCapabilities", "http"]),
            takes_images: is_true(&["promptCapabilities", "image"]),
        }
    }
}

/// We offer neither files nor terminals: the agent has its own.
pub fn greeting() -> Value {
    let client = json!({ "name": "hostrun", "version": env!("CARGO_PKG_VERSION") });
    json!({ "protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client })
}

/// The call that opens the conversation.
pub struct Opening {
    params: Value,
    pub resume: Option<String>,
    pub forks: bool,
    /// The option that needs an HTTP server.
    needs_http: Option<&'static str>,
}

impl Opening {
    pub fn new(start: &Start) -> Self {
        let options = start.run.options;
        let servers: Value = start.servers.iter().map(|(name, server)| declare(name, server)).collect();
        let mut params = json!({ "cwd": start.run.workspace.to_string_lossy(), "mcpServers": servers });
        if !start.has_directories && !options.directories.is_empty() {
            params["additionalDirectories"] = options.directories.iter().map(|path| path.to_string_lossy()).collect();
        }
        if let Some(id) = &options.resume {
            params["sessionId"] = id.as_str().into();
        }
        let needs_http = start.servers.iter().find(|(_, server)| matches!(server, McpServer::Http { .. }));
        let needs_http = needs_http.map(|(name, _)| option_of_server(name));
        Self { params, resume: options.resume.clone(), forks: options.fork, needs_http }
    }

    /// Gives the method and its parameters, or refuses by name what this agent cannot do.
    pub fn call(&mut self, agent: Capabilities) -> Result<(&'static str, Value), String> {
        let lacking = |option: &str, lack: &str| Err(format!("option `{option}` cannot be used: the agent {lack}"));
        if agent.version != Some(VERSION) {
            return Err(format!("the agent does not speak version {VERSION} of the Agent Client Protocol"));
        }
        if let Some(option) = self.needs_http.filter(|_| !agent.takes_http_servers) {
            return lacking(option, "takes no MCP server over HTTP");
        }
        if self.params.get("additionalDirectories").is_some() && !agent.takes_directories {
            return lacking("directories", "takes no further folders");
        }
        let method = match &self.resume {
            None => "session/new",
            Some(_) if self.forks && agent.forks => "session/fork",
            Some(_) if self.forks => return lacking("fork", "cannot copy a conversation"),
            Some(_) if agent.resumes => "session/resume",
            Some(_) if agent.loads => "session/load",
            Some(_) => return lacking("resume", "cannot load a conversation"),
        };
        Ok((method, self.params.take()))
    }
}

fn declare(name: &str, server: &McpServer) -> Value {
    let (McpServer::Stdio { env: values, .. } | McpServer::Http { headers: values, .. }) = server;
    let values: Value = values.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
    match server {
        McpServer::Stdio { command, args, .. } => {
            json!({ "name": name, "command": command, "args": args, "env": values })
        }
        McpServer::Http { url, .. } => json!({ "name": name, "type": "http", "url": url, "headers": values }),
    }
}
