//! Gemini CLI within hostrun's sandbox.

use std::path::Path;

use serde_json::json;

use crate::agent::acp::isolation::{
    Enclosed, NO_CONVENTIONS, Place, Search, Upstream, Wire, refusal, uuid_in, write_json,
};
use crate::agent::isolation::{
    Conventions, DUMMY_KEY, Inside, IsolationError, Layout, Outside, Store, path_in, user_home,
};
use crate::process::Environment;

const KEY: &str = "GEMINI_API_KEY";
const URL: &str = "GOOGLE_GEMINI_BASE_URL";
const HEADERS: &str = "GEMINI_CLI_CUSTOM_HEADERS";
const VERSION: &str = "GOOGLE_GENAI_API_VERSION";
const HOME: &str = "GEMINI_CLI_HOME";
const API_URL: &str = "https://generativelanguage.googleapis.com";
/// A file's name has only this much of its conversation's id.
const ID_BYTES: usize = 8;

pub static ENCLOSED: Enclosed = Enclosed {
    conventions: Conventions {
        home_paths: &[".gemini"],
        project_paths: &[".gemini"],
        key_variables: &[KEY, "GOOGLE_API_KEY"],
        ..NO_CONVENTIONS
    },
    store: Some(Store::Files(&Layout { folder: "tmp", id_of, id_bytes: Some(ID_BYTES), relatives: None })),
    moving_variables: &[HOME],
    place_of_key: Some("GEMINI_API_KEY in isolation.env"),
    move_inside,
};

fn move_inside(inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
    let mut search = Search::new(inside.search);
    let home = path_in(inside.search.env, HOME).unwrap_or_else(|| user_home(inside.search.env));
    let file = home.join(".gemini/settings.json");
    let settings = search.settings(&file, &["selectedType"])?;
    // The CLI reads only the first that it finds.
    if let Some(dotenv) = [".gemini/.env", ".env"].map(|name| home.join(name)).iter().find(|file| file.exists()) {
        search.add_dotenv(dotenv)?;
    }
    let chosen = settings["security"]["auth"]["selectedType"].as_str();
    let other = chosen.filter(|kind| !matches!(*kind, "gemini-api-key" | "gateway" | ""));
    if let Some(kind) = other.filter(|_| search.given.get(KEY).is_none()) {
        let name = if kind == "oauth-personal" { "a Google account" } else { "Vertex AI or Google Cloud" };
        return Err(refusal(format!("{name} ({kind} in {})", file.display()), format!("give {KEY} in isolation.env")));
    }
    let (key, url) = search.pair(Place::variables(&[KEY]), Place::variables(&[URL]))?;
    if key.is_none() && (url.is_none() || chosen == Some("gemini-api-key")) {
        return Err(refusal(
            format!("no {KEY}"),
            "give it in env, since hostrun reads no keychain and no project's .env",
        ));
    }
    let mut headers = search.get(HEADERS).map(headers).unwrap_or_default();
    if search.get("GEMINI_API_KEY_AUTH_MECHANISM") == Some("bearer") {
        headers.extend(key.iter().map(|key| ("authorization".to_owned(), format!("Bearer {key}"))));
    }

    env.remove(HEADERS);
    env.set(KEY, DUMMY_KEY);
    env.set(URL, inside.base_url);
    if let Some(version) = search.get(VERSION) {
        env.set(VERSION, version);
    }
    // It starts no server in a folder that it does not trust, and reads the project's settings in one that it does.
    if inside.has_servers {
        env.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    }
    let hosted: &[&str] = if inside.has_open_network { &[] } else { &["google_web_search", "web_fetch"] };
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "advanced": { "ignoreLocalEnv": true },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
        "tools": { "exclude": hosted },
    });
    write_json(&inside.home.join("settings.json"), &settings)?;
    let url = url.unwrap_or_else(|| API_URL.to_owned());
    Ok(Upstream { wire: Wire::Google, url, key, headers }.keep_outside(search.sources))
}

/// `Name: value, Name: value`. A comma that no name follows is part of a value.
fn headers(list: &str) -> Vec<(String, String)> {
    let mut found: Vec<(String, String)> = Vec::new();
    for piece in list.split(',') {
        match (piece.split_once(':'), found.last_mut()) {
            (Some((name, value)), _) => found.push((name.trim().to_owned(), value.to_owned())),
            (None, Some((_, value))) => value.extend([",", piece]),
            (None, None) => {}
        }
    }
    found
}

/// `<project>/chats/session-<time>-<start of id>.jsonl`, and its subagents in `<project>/chats/<id>/`.
fn id_of(path: &Path) -> Option<&str> {
    let mut parts = path.iter().skip(1);
    let name = parts.next().filter(|folder| *folder == "chats").and(parts.next())?;
    let id = uuid_in(name).and_then(|id| id.get(..ID_BYTES));
    let own = || name.to_str()?.strip_prefix("session-")?.strip_suffix(".jsonl")?.rsplit('-').next();
    id.or_else(own).filter(|id| id.len() == ID_BYTES)
}
