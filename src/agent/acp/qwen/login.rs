//! Qwen Code within hostrun's sandbox.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::acp::isolation::{
    Enclosed, NO_CONVENTIONS, Place, Search, Upstream, Wire, refusal, uuid_in, write_json,
};
use crate::agent::isolation::{
    Conventions, DUMMY_KEY, Inside, IsolationError, Layout, Outside, Store, path_in, user_home,
};
use crate::process::Environment;

const HOME: &str = "QWEN_HOME";
const CURE: &str = "give OPENAI_API_KEY and OPENAI_BASE_URL in isolation.env, and `model`";
const LOGIN_FLAGS: [&str; 3] = ["authtype", "openaiapikey", "openaibaseurl"];

pub static ENCLOSED: Enclosed = Enclosed {
    conventions: Conventions {
        home_paths: &[".qwen"],
        project_paths: &[".qwen"],
        key_variables: &["OPENAI_API_KEY", "DASHSCOPE_API_KEY"],
        ..NO_CONVENTIONS
    },
    store: Some(Store::Files(&Layout { folder: "projects", id_of, id_bytes: None, relatives: None })),
    moving_variables: &[HOME, "QWEN_RUNTIME_DIR"],
    place_of_key: Some("OPENAI_API_KEY in isolation.env"),
    move_inside,
};

fn move_inside(inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
    let flags = inside.search.args.iter().filter_map(|arg| arg.split('=').next());
    let is_login =
        |flag: &&str| flag.starts_with("--") && LOGIN_FLAGS.contains(&&*flag.replace('-', "").to_lowercase());
    if let Some(flag) = flags.into_iter().find(is_login) {
        return Err(refusal(format!("{flag} in `args`"), CURE));
    }
    let mut search = Search::new(inside.search);
    let is_given = ["OPENAI_API_KEY", "OPENAI_BASE_URL"].iter().all(|name| search.given.get(name).is_some());
    let settings = if is_given { Value::Null } else { read_files(&mut search, inside.search.env)? };
    let auth = &settings["security"]["auth"];
    let usual =
        if is_given { "openai" } else { auth["selectedType"].as_str().unwrap_or_else(|| implied_kind(&search)) };
    let named: &[&str] = if usual == "anthropic" { &["ANTHROPIC_MODEL"] } else { &["OPENAI_MODEL", "QWEN_MODEL"] };
    let model =
        inside.model.or(settings["model"]["name"].as_str()).or_else(|| named.iter().find_map(|it| search.get(it)));

    let listed = providers(&settings);
    let rank = |(kind, it): &&(&str, &Value)| (*kind != usual, it["baseUrl"] != settings["model"]["baseUrl"]);
    let found = listed.iter().filter(|(_, it)| model.is_some() && it["id"].as_str() == model).min_by_key(rank);
    let (kind, provider) = found.copied().unwrap_or((usual, &Value::Null));
    let (wire, key_name, url_name) = match kind {
        "openai" | "openai-responses" => (Wire::OpenAi, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        "anthropic" => (Wire::Anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        other => return Err(refusal(format!("the auth type {other}"), CURE)),
    };
    // The CLI does not give such a provider the key of another.
    let own_name = provider["envKey"].as_str();
    let last = auth["apiKey"].as_str().filter(|_| own_name.is_none());
    let (key, url) = search.pair(
        Place { first: None, variables: &[own_name.unwrap_or(key_name)], last },
        Place { first: provider["baseUrl"].as_str(), variables: &[url_name], last: auth["baseUrl"].as_str() },
    )?;
    let key = Some(key.ok_or_else(|| refusal(format!("no {}", own_name.unwrap_or(key_name)), CURE))?);
    let url = url.ok_or_else(|| refusal(format!("no {url_name}"), CURE))?;
    let generation = &if found.is_some() { provider } else { &settings["model"] }["generationConfig"];
    let custom = generation["customHeaders"].as_object().into_iter().flatten();
    let mut headers: Vec<_> =
        custom.filter_map(|(name, it)| Some((name.clone(), expand(it.as_str()?, &search)))).collect();
    let (key, url) = (key.map(|key| expand(&key, &search)), expand(&url, &search));
    if wire == Wire::Anthropic && !url.starts_with("https://api.anthropic.com") {
        headers.splice(..0, key.iter().map(|key| ("authorization".to_owned(), format!("Bearer {key}"))));
    }

    env.set(key_name, DUMMY_KEY);
    env.set(url_name, inside.base_url);
    let shares_login =
        |(own, it): &&(&str, &Value)| *own == kind && ["baseUrl", "envKey"].iter().all(|at| it[at] == provider[at]);
    let models = listed.iter().filter(shares_login).map(|(_, it)| {
        let generation = without_headers(&it["generationConfig"]);
        json!({ "id": it["id"], "baseUrl": inside.base_url, "envKey": key_name, "generationConfig": generation })
    });
    let mut own = json!({
        "security": { "auth": { "selectedType": kind } },
        "modelProviders": { kind: models.collect::<Value>() },
        "model": { "generationConfig": without_headers(&settings["model"]["generationConfig"]) },
        "general": { "enableAutoUpdate": false },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
        "memory": { "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false },
        "ui": { "enableFollowupSuggestions": false },
    });
    if let Some(model) = model {
        own["model"]["name"] = model.into();
    }
    // It starts no server in a folder that it does not trust, and reads the project's settings in one that it does.
    if !inside.has_servers {
        own["security"]["folderTrust"]["enabled"] = true.into();
        let folders = json!({ inside.search.workspace.to_string_lossy(): "DO_NOT_TRUST" });
        write_json(&inside.home.join("trustedFolders.json"), &folders)?;
    }
    write_json(&inside.home.join("settings.json"), &own)?;
    Ok(Upstream { wire, url, key, headers }.keep_outside(search.sources))
}

/// Gives the user's settings.
fn read_files(search: &mut Search, env: &Environment) -> Result<Value, IsolationError> {
    let user = user_home(env);
    let home = path_in(env, HOME).unwrap_or_else(|| user.join(".qwen"));
    [home.join(".env"), user.join(".qwen/.env"), user.join(".env")].iter().try_for_each(|it| search.add_dotenv(it))?;
    let file = home.join("settings.json");
    let settings = search.settings(&file, &["auth", "model", "env"])?;
    for (name, value) in settings["env"].as_object().into_iter().flatten() {
        search.add(name, value.as_str().unwrap_or_default(), &file);
    }
    Ok(settings)
}

fn implied_kind(search: &Search) -> &'static str {
    let marks = [
        ("QWEN_OAUTH", "qwen-oauth"),
        ("OPENAI_BASE_URL", "openai"),
        ("GEMINI_MODEL", "gemini"),
        ("GOOGLE_MODEL", "vertex-ai"),
        ("ANTHROPIC_BASE_URL", "anthropic"),
    ];
    marks.into_iter().find(|(name, _)| search.get(name).is_some()).map_or("openai", |(_, kind)| kind)
}

/// Each model of `modelProviders`, with its auth type.
fn providers(settings: &Value) -> Vec<(&str, &Value)> {
    let groups = settings["modelProviders"].as_object().into_iter().flatten();
    let models = groups.flat_map(|(name, group)| {
        let kind = settings["providerProtocol"][name].as_str().unwrap_or(name);
        group.as_array().or(group["models"].as_array()).into_iter().flatten().map(move |model| (kind, model))
    });
    models.collect()
}

fn without_headers(generation: &Value) -> Value {
    let mut kept = generation.as_object().cloned().unwrap_or_default();
    kept.remove("customHeaders");
    kept.into()
}

/// In the settings, `$NAME` and `${NAME}` stand for a variable that is set.
pub fn expand(text: &str, search: &Search) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bare =
            piece.split_at(piece.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(piece.len()));
        let (name, rest) = piece.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(bare);
        expanded.extend(search.get(name).map_or(["$", piece], |value| [value, rest]));
    }
    expanded
}

/// `<project>/chats/<id>.jsonl`, and `<project>/subagents/<id>/`.
fn id_of(path: &Path) -> Option<&str> {
    uuid_in(path.iter().nth(2)?)
}
