//! The caller's functions. The protocol cannot carry them, so the agent is given an MCP server of ours.

mod server;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use server::{ANNOUNCEMENT_WAIT, Arrival, Arrived, Server, TOKEN_HEADER};
use tokio::sync::Notify;

use super::frames::Frames;
use super::profile::Start;
use crate::agent::error::AgentError;
use crate::agent::protocol::ProtocolEvent;
use crate::agent::tools::{FunctionCall, FunctionOutput, McpServer};
use crate::agent::{isolation, mcp};
use crate::events::{Reader, Tally};
use crate::process::StartError;

struct Pending {
    /// Ids may repeat, since an agent can connect more than once.
    key: String,
    call: Arrived,
    /// Since when it has waited for its announcement. `None` once it is with the caller.
    held: Option<Instant>,
}

pub struct Functions {
    server: Server,
    /// One for each connection at most.
    pending: Vec<Pending>,
    arrived: u64,
    /// Commands can read the token, so only a call that the agent has announced is its own.
    is_token_exposed: bool,
}

impl Functions {
    /// Adds the server to those of `start`.
    pub fn serve(start: &mut Start) -> Result<Option<Self>, AgentError> {
        let functions = &start.run.options.functions;
        if start.servers.contains_key(mcp::SERVER) {
            return Err(AgentError::InvalidOption("option `mcpServers` cannot have the name host, which `tools` use"));
        }
        if functions.is_empty() {
            return Ok(None);
        }
        let server =
            Server::start(functions).map_err(|source| StartError::System { action: "serve `tools`", source })?;
        let url = isolation::route_to_host("/tools", &server.url, start.run.settings);
        let headers = [(TOKEN_HEADER.to_owned(), server.token().to_owned())].into();
        start.servers.insert(mcp::SERVER.to_owned(), McpServer::Http { url, headers });
        start.keep_loopback_direct();
        Ok(Some(Self { server, pending: Vec::new(), arrived: 0, is_token_exposed: false }))
    }

    /// A profile that has taken the server out of the handshake has put it into a file, which a sandbox cannot hide.
    pub fn note_declaration(&mut self, start: &Start) {
        self.is_token_exposed = start.gate.is_enclosed && !start.servers.contains_key(mcp::SERVER);
    }

    pub fn bell(&self) -> Arc<Notify> {
        Arc::clone(&self.server.shared.bell)
    }

    pub fn catch_up(&mut self, frames: &Frames, tally: &mut Tally, news: &mut VecDeque<ProtocolEvent>) {
        while let Ok(arrival) = self.server.arrivals.try_recv() {
            match arrival {
                Arrival::Call(call) => {
                    self.arrived += 1;
                    self.pending.push(Pending {
                        key: format!("call-{}", self.arrived),
                        call,
                        held: Some(Instant::now()),
                    });
                }
                Arrival::Cancel(id) => self.withdraw(|call| call.id == id, news),
            }
        }
        self.withdraw(|call| call.result.is_closed(), news);
        for Pending { key, call, held } in &mut self.pending {
            let Some(since) = *held else { continue };
            let announced =
                frames.state().turns.calls.claim(&call.name, call.input.as_deref(), self.is_token_exposed, tally);
            if let Some(tool_call_id) =
                announced.or_else(|| (!self.is_token_exposed && is_overdue(since)).then(|| key.clone()))
            {
                let (key, request_id, name, input) =
                    (key.clone(), call.id.clone(), call.name.clone(), call.input.take());
                news.push_back(ProtocolEvent::Called(FunctionCall { key, request_id, tool_call_id, name, input }));
                *held = None;
            }
        }
        self.pending.retain(|it| !(self.is_token_exposed && it.held.is_some_and(is_overdue)));
    }

    pub fn give_output(&mut self, call: &FunctionCall, output: &FunctionOutput) {
        if let Some(index) = self.pending.iter().position(|pending| pending.key == call.key) {
            drop(self.pending.remove(index).call.result.send(mcp::output(output)));
        }
    }

    pub fn end_turn(&mut self, reader: &mut Reader, news: &mut VecDeque<ProtocolEvent>) {
        self.withdraw(|_| true, news);
        if !self.server.shared.was_listed.load(Relaxed) {
            reader.warn(&format!("{} has not loaded `tools`, so the model was not offered them", reader.agent()));
        }
    }

    fn withdraw(&mut self, is_meant: impl Fn(&Arrived) -> bool, news: &mut VecDeque<ProtocolEvent>) {
        news.extend(self.pending.extract_if(.., |it| is_meant(&it.call)).map(|it| ProtocolEvent::Withdrawn(it.key)));
    }
}

fn is_overdue(since: Instant) -> bool {
    since.elapsed() >= ANNOUNCEMENT_WAIT
}
