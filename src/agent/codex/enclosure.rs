//! Codex within hostrun's sandbox.

use std::path::{Path, PathBuf};

use serde_json::json;
use toml::{Table, toml};

use super::conventions::CONVENTIONS;
use super::login;
use super::overrides::merge;
use crate::agent::isolation::{Api, DUMMY_KEY, Inside, IsolationError, Layout, Relatives, write_private_file};
use crate::json::{Json, fields_of, shape};
use crate::process::Environment;

pub const PATHS: [(&str, &str); 2] = [("POST", "/responses"), ("POST", "/responses/compact")];

pub const LAYOUT: Layout = Layout { folder: "sessions", id_of, id_bytes: None, relatives: Some(relatives) };

const ID_BYTES: usize = 36;

shape! {
    struct Record<'a> { payload: Option<Meta<'a>> }
    struct Meta<'a> { id: Json<'a>, parent_thread_id: Json<'a>, history_base: Option<Base<'a>> }
    struct Base<'a> { thread_id: Json<'a> }
}

pub fn move_inside(inside: Inside, env: &mut Environment) -> Result<Api, IsolationError> {
    let (api, mut config) = login::keep_outside(inside, env)?;
    let workspace = inside.search.workspace.to_string_lossy().into_owned();
    let projects = Table::from_iter([(workspace, toml! { trust_level = "untrusted" }.into())]);
    let web_search = if inside.has_open_network { "live" } else { "disabled" };
    merge(
        &mut config,
        toml! {
            cli_auth_credentials_store = "file"
            web_search = web_search
            projects = projects
            // A login shell reads /etc/profile, which replaces PATH.
            allow_login_shell = false
            shell_environment_policy = { inherit = "all", ignore_default_excludes = true }
            check_for_update_on_startup = false
            analytics = { enabled = false }
            feedback = { enabled = false }

            [features]
            apps = false
            enable_request_compression = false
            hooks = false
            image_generation = false
            plugins = false
            shell_snapshot = false
        },
    );
    write_private_file(&inside.home.join("config.toml"), config.to_string().as_bytes())?;
    let dummy = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": DUMMY_KEY }).to_string();
    write_private_file(&inside.home.join(CONVENTIONS.credential_name), dummy.as_bytes())?;
    Ok(api)
}

/// The program has its helpers in the package around it.
pub fn installation(binary: &Path) -> Option<PathBuf> {
    binary.ancestors().skip(1).take(2).find(|folder| folder.join("codex-package.json").is_file()).map(PathBuf::from)
}

/// `<day>/rollout-<time>-<id>.jsonl`.
fn id_of(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    let (time, id) = name.split_at_checked(name.len().checked_sub(ID_BYTES)?)?;
    // A longer start could hold the id of another conversation.
    (time.len() < ID_BYTES && uuid::Uuid::try_parse(id).is_ok()).then_some(id)
}

fn relatives(line: &str) -> Relatives {
    let meta = fields_of::<Record>(line).payload.unwrap_or_default();
    Relatives {
        id: meta.id.string(),
        parent: meta.parent_thread_id.string(),
        base: meta.history_base.and_then(|base| base.thread_id.string()),
    }
}
