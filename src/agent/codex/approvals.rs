//! Codex's requests for approval, and the unfinished items that they refer to.

use std::collections::{BTreeMap, VecDeque};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::frames::details;
use crate::agent::permission::{Action, ActionKind, Concern, Request};
use crate::events::{CallDetails, MAX_NAME_BYTES, clip};
use crate::json::{Json, shape};

/// Beyond this many items without an end, the oldest is forgotten.
const MAX_OPEN_ITEMS: usize = 256;

/// The same, for the bytes of their patches.
const MAX_OPEN_BYTES: usize = 64 * 1024 * 1024;

const COMMAND: &str = "command_execution";
const PATCH: &str = "file_change";
const MCP_CALL: &str = "mcp_tool_call";

shape! {
    pub struct Item<'a> { id: Json<'a>, kind = "type": Json<'a>, changes: Json<'a>, server: Json<'a>, tool: Json<'a>, client_id = "clientId": Json<'a> }
    struct Params<'a> {
        item_id = "itemId": Json<'a>,
        command: Json<'a>,
        cwd: Json<'a>,
        reason: Json<'a>,
        grant_root = "grantRoot": Json<'a>,
        network = "networkApprovalContext": Json<'a>,
        permissions = "additionalPermissions": Json<'a>,
        server = "serverName": Json<'a>,
        meta = "_meta": Option<Meta<'a>>,
    }
    struct Meta<'a> { codex_approval_kind: Json<'a>, tool_name: Json<'a>, tool_params: Json<'a> }
}

#[derive(Debug, Default)]
pub struct Approvals {
    open_items: VecDeque<OpenItem>,
}

#[derive(Debug)]
struct OpenItem {
    id: String,
    /// A request to apply a patch does not repeat the patch.
    changes: Option<Box<RawValue>>,
    /// A request to call an MCP tool names the server and the tool, but not the item.
    mcp_tool: Option<(String, String)>,
    /// A command that was not left waiting for permission, and will report its end.
    running: bool,
}

impl Approvals {
    pub fn item_started(&mut self, item: &Item) {
        let size = |item: &OpenItem| item.changes.as_ref().map_or(0, |changes| changes.get().len());
        while self.open_items.len() == MAX_OPEN_ITEMS
            || self.open_items.iter().map(size).sum::<usize>() > MAX_OPEN_BYTES
        {
            self.open_items.pop_front();
        }
        let short = |text: Json| text.text().map(|text| clip(&text, MAX_NAME_BYTES).to_owned());
        self.open_items.push_back(OpenItem {
            id: short(item.id).unwrap_or_default(),
            changes: item.changes.to_raw(),
            mcp_tool: short(item.server).zip(short(item.tool)),
            running: item.kind.is("commandExecution"),
        });
    }

    pub fn item_completed(&mut self, item: &Item) {
        self.open_items.retain(|open| !item.id.is(&open.id));
    }

    pub fn any_command_running(&self) -> bool {
        self.open_items.iter().any(|item| item.running)
    }

    /// `None` if the server asks for something other than permission to call a tool.
    pub fn read(&mut self, id: &str, method: &str, params: Json) -> Option<Request> {
        let params = params.read::<Option<Params>>()?;
        let meta = params.meta.unwrap_or_default();
        let tool_name = match method {
            "item/commandExecution/requestApproval" => COMMAND,
            "item/fileChange/requestApproval" => PATCH,
            "mcpServer/elicitation/request" if meta.codex_approval_kind.is(MCP_CALL) => MCP_CALL,
            _ => return None,
        };
        let mcp_tool = params.server.string().zip(meta.tool_name.string());
        let is_meant =
            |item: &&mut OpenItem| params.item_id.is(&item.id) || (mcp_tool.is_some() && item.mcp_tool == mcp_tool);
        let (mut tool_call_id, mut changes) = (params.item_id.string().unwrap_or_default(), None);
        if let Some(item) = self.open_items.iter_mut().find(is_meant) {
            (item.running, item.mcp_tool) = (false, None);
            (tool_call_id, changes) = (item.id.clone(), item.changes.take());
        }
        let action = match tool_name {
            // Only a patch is known by its paths. What else is approved runs without the sandbox.
            PATCH => {
                let paths = changes.as_deref().filter(|_| params.grant_root.is_nullish()).and_then(changed_paths);
                Action { kind: ActionKind::Edit, paths: paths.unwrap_or_default(), stays_confined: true }
            }
            COMMAND => Action { kind: ActionKind::Execute, ..Action::default() },
            _ => Action::default(),
        };
        let details = CallDetails {
            kind: details::kind_of(tool_name),
            command: params.command.text().map(|line| details::without_shell(&line)),
            paths: action.paths.clone(),
        };
        let fields = [
            ("command", params.command),
            ("cwd", params.cwd),
            ("reason", params.reason),
            ("grantRoot", params.grant_root),
            ("networkApprovalContext", params.network),
            ("additionalPermissions", params.permissions),
            ("server", params.server),
            ("tool", meta.tool_name),
            ("arguments", meta.tool_params),
        ];
        let given =
            fields.into_iter().filter(|(_, value)| !value.is_nullish()).map(|(name, value)| (name, value.to_raw()));
        let input: BTreeMap<_, _> = given.chain(changes.map(|changes| ("changes", Some(changes)))).collect();
        let (id, tool_name, input) = (id.to_owned(), tool_name.to_owned(), to_raw_value(&input).ok());
        Some(Request { id, tool_call_id, tool_name, input, details, action, concern: Concern::Other })
    }

    /// The `result` of our reply.
    pub fn decide(&mut self, request: &Request, allowed: bool) -> Value {
        if let Some(item) = self.open_items.iter_mut().find(|item| item.id == request.tool_call_id) {
            item.running = allowed && request.tool_name == COMMAND;
        }
        let verdict = if allowed { "accept" } else { "decline" };
        if request.tool_name == MCP_CALL { json!({ "action": verdict }) } else { json!({ "decision": verdict }) }
    }
}

/// `None` unless every one is known.
fn changed_paths(changes: &RawValue) -> Option<Vec<String>> {
    details::changed_paths(changes.into()).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_all_of_its_paths_or_none() {
        let paths = |changes: Value| changed_paths(&to_raw_value(&changes).unwrap());
        assert_eq!(
            paths(json!([{ "path": "/a", "kind": { "move_path": "/b" } }, { "path": "/c" }])).unwrap(),
            ["/a", "/b", "/c"]
        );
        assert_eq!(paths(json!([{ "path": "/a" }, {}])), None);
    }
}
