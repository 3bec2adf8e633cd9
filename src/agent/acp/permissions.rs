//! Translates permission requests into actions for the gate, and its decisions into an agent's own options.

use serde_json::value::RawValue;

use super::frames::Update;
use super::habits::Habits;
use super::profile::Start;
use super::rpc;
use crate::agent::gate::Gate;
use crate::agent::permission::{Action, ActionKind, Concern, Request};
use crate::agent::protocol::{MAX_ID_BYTES, Outgoing};
use crate::agent::{mcp, registry, sensitive};
use crate::events::{CallDetails, CallKind, short_id};
use crate::json::Json;

/// Skills, agents and extensions of a project, which can bring hooks, servers or code.
const ADD_ONS: [&str; 3] = [".agents", ".github/agents", ".github/extensions"];

/// A request as it was read.
pub struct Asked {
    request: Request,
    options: Options,
}

/// The ids that allow and deny once. An option that the agent would remember is never chosen.
struct Options {
    allow: Option<String>,
    deny: Option<String>,
}

impl Asked {
    /// `known` has the name, the input and the details that the call's updates gave.
    pub fn read(
        id: &str,
        call: &Update,
        known: Option<(&str, Option<&RawValue>, &CallDetails)>,
        choices: Json,
        habits: &dyn Habits,
    ) -> Self {
        let own_name = || habits.tool_name(call).or_else(|| short_id(call.title)).unwrap_or_default();
        let tool_name = known.map_or_else(own_name, |(name, ..)| name.to_owned());
        let (mut details, only_leaves) = (call.details(), habits.asks_only_to_leave(call));
        habits.amend_details(&tool_name, call, &mut details);
        if let Some((.., known)) =
            known.filter(|(.., it)| call.kind.is_nullish() || only_leaves || it.kind == details.kind)
        {
            details.kind = known.kind;
            details.command = details.command.or_else(|| known.command.clone());
            details.paths = if details.paths.is_empty() { known.paths.clone() } else { details.paths };
        }
        let (kind, concern) = match details.kind {
            _ if only_leaves => (ActionKind::Read, Concern::OutsideWorkspace),
            CallKind::Read | CallKind::Search if !habits.asks_about_every_read() => (ActionKind::Read, Concern::Other),
            // What a subagent does is asked about in turn.
            CallKind::Read | CallKind::Search | CallKind::Subagent => (ActionKind::Read, Concern::None),
            CallKind::Edit => (ActionKind::Edit, Concern::None),
            CallKind::Execute => (ActionKind::Execute, Concern::None),
            CallKind::Fetch | CallKind::Other => (ActionKind::Other, Concern::None),
        };
        let mut options = Options { allow: None, deny: None };
        choices.for_each_element(|choice| {
            let slot = match &*choice.at(&["kind"]).text().unwrap_or_default() {
                "allow_once" => &mut options.allow,
                "reject_once" => &mut options.deny,
                _ => return,
            };
            *slot = slot.take().or(choice.at(&["optionId"]).string().filter(|id| id.len() <= MAX_ID_BYTES));
        });
        let request = Request {
            id: id.to_owned(),
            tool_call_id: short_id(call.call_id).unwrap_or_default(),
            tool_name,
            input: known.and_then(|(_, input, _)| input.map(ToOwned::to_owned)).or_else(|| call.input.to_raw()),
            action: Action { kind, paths: details.paths.clone(), stays_confined: false },
            details,
            concern,
        };
        Self { request, options }
    }
}

pub struct Permissions {
    gate: Gate,
    /// The names of the caller's functions, as the agent writes them.
    functions: Vec<String>,
    /// What stands before the tools of the caller's servers.
    server_prefixes: Vec<String>,
    /// The gate answers at once, or leaves a bounded number with the caller.
    open: Vec<(String, Options)>,
}

impl Permissions {
    pub fn new(start: &Start) -> Self {
        let (options, prefix) =
            (start.run.options, |server: &str| start.profile.mcp_prefix(server).filter(|_| !start.has_granted_servers));
        Self {
            gate: Gate::new(options, start.run.workspace),
            functions: options.functions.iter().filter_map(|it| Some(prefix(mcp::SERVER)? + &it.name)).collect(),
            server_prefixes: options.mcp_servers.keys().filter_map(|server| prefix(server)).collect(),
            open: Vec::new(),
        }
    }

    pub fn open(&mut self, Asked { mut request, options }: Asked) -> Request {
        let name = &request.tool_name;
        let is_granted = self.functions.contains(name) || self.server_prefixes.iter().any(|it| name.starts_with(it));
        if is_granted && request.details.kind == CallKind::Other {
            request.action.kind = ActionKind::Granted;
        }
        if request.action.kind == ActionKind::Edit && self.is_sensitive(&request.action.paths) {
            request.concern = Concern::Other;
        }
        self.open.push((request.id.clone(), options));
        request
    }

    /// Says whether the call is denied. `None` if the request has been answered already.
    pub fn answer(&mut self, id: &str, allows: bool, outgoing: &mut Outgoing) -> Option<bool> {
        let (_, options) = self.open.remove(self.open.iter().position(|(open, _)| open == id)?);
        let allow = options.allow.filter(|_| allows);
        rpc::choose(id, allow.as_deref().or(options.deny.as_deref()), outgoing);
        Some(allow.is_none())
    }

    /// Gives their ids.
    pub fn cancel_all(&mut self, outgoing: &mut Outgoing) -> Vec<String> {
        self.open.drain(..).map(|(id, _)| id).inspect(|id| rpc::choose(id, None, outgoing)).collect()
    }

    /// An agent's own settings are among them, or an edit could allow a command.
    fn is_sensitive(&self, paths: &[String]) -> bool {
        let settings = registry::ADAPTERS.iter().flat_map(|agent| agent.isolated().conventions().project_paths);
        let settings: Vec<_> = settings.copied().chain(ADD_ONS).collect();
        paths
            .iter()
            .any(|path| sensitive::may_be(&self.gate.workspace.join(path).to_string_lossy(), &self.gate, &settings))
    }
}
