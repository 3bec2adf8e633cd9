//! Copilot CLI within hostrun's sandbox.

use std::path::{Path, PathBuf};

use crate::agent::acp::isolation::{Enclosed, NO_CONVENTIONS, Place, Search, Upstream, Wire, refusal, uuid_in};
use crate::agent::isolation::{
    Conventions, DUMMY_KEY, Inside, IsolationError, Layout, Outside, Store, create_private_folder, link, path_in,
    user_home,
};
use crate::process::Environment;

const URL: &str = "COPILOT_PROVIDER_BASE_URL";
const KEY: &str = "COPILOT_PROVIDER_API_KEY";
const TOKEN: &str = "COPILOT_PROVIDER_BEARER_TOKEN";
const COMMAND: &str = "COPILOT_PROVIDER_API_KEY_COMMAND";
const HEADERS: &str = "COPILOT_PROVIDER_HEADERS";
const TYPE: &str = "COPILOT_PROVIDER_TYPE";
const CACHE: &str = "COPILOT_PKG_CACHE_HOME";
/// They belong to the endpoint, and are no secrets.
const DESCRIPTION: [&str; 7] = [
    TYPE,
    "COPILOT_MODEL",
    "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS",
    "COPILOT_PROVIDER_MAX_PROMPT_TOKENS",
    "COPILOT_PROVIDER_MODEL_ID",
    "COPILOT_PROVIDER_WIRE_API",
    "COPILOT_PROVIDER_WIRE_MODEL",
];
const MAX_CACHED_ENTRIES: usize = 64;

pub static ENCLOSED: Enclosed = Enclosed {
    conventions: Conventions {
        home_paths: &[".copilot"],
        project_paths: &[".github/copilot", ".github/hooks", ".github/lsp.json", ".github/mcp.json"],
        key_variables: &[KEY, TOKEN, "COPILOT_GITHUB_TOKEN"],
        ..NO_CONVENTIONS
    },
    store: Some(Store::Files(&Layout { folder: "session-state", id_of, id_bytes: None, relatives: None })),
    moving_variables: &["COPILOT_HOME"],
    place_of_key: Some("COPILOT_PROVIDER_API_KEY in isolation.env"),
    move_inside,
};

fn move_inside(inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
    let search = Search::new(inside.search);
    let (key, url) = search.pair(Place::variables(&[TOKEN, KEY]), Place::variables(&[URL]))?;
    let url =
        url.ok_or_else(|| refusal("a GitHub login", format!("name a provider of your own in {URL} and {KEY}")))?;
    if search.get(COMMAND).is_some() && search.given.among(&[TOKEN, KEY]).next().is_none() {
        return Err(refusal(COMMAND, format!("run that command, and give what it prints as {KEY} in isolation.env")));
    }
    let wire = match search.get(TYPE).unwrap_or("openai") {
        "openai" => Wire::OpenAi,
        "anthropic" => Wire::Anthropic,
        other => return Err(refusal(format!("{TYPE}={other}"), "use the type openai or anthropic")),
    };
    let token = key.as_ref().filter(|key| search.get(TOKEN) == Some(key));
    let mut headers = Vec::from_iter(token.map(|token| ("authorization".to_owned(), format!("Bearer {token}"))));
    let key = key.filter(|_| headers.is_empty());
    let custom = search.get(HEADERS).unwrap_or_default().replace("\\n", "\n");
    headers.extend(
        custom.lines().filter_map(|line| line.split_once(':')).map(|(name, it)| (name.trim().into(), it.into())),
    );

    // The proxy serves no WebSocket.
    for name in [TOKEN, COMMAND, HEADERS, "COPILOT_PROVIDER_TRANSPORT"] {
        env.remove(name);
    }
    DESCRIPTION
        .iter()
        .filter_map(|name| Some((name, search.get(name)?)))
        .for_each(|(name, value)| env.set(name, value));
    for (name, value) in
        [(URL, inside.base_url), (KEY, DUMMY_KEY), ("COPILOT_OFFLINE", "true"), ("COPILOT_AUTO_UPDATE", "false")]
    {
        env.set(name, value);
    }
    let cache = inside.user_home.join(".cache/copilot");
    env.set(CACHE, &cache);
    let programs = link_unpacked(inside.search.env, &cache.join("pkg"))?;
    Ok(Outside { programs, ..Upstream { wire, url, key, headers }.keep_outside(search.sources) })
}

/// The CLI unpacks 235 MB into a new cache. So each version that the user's has is linked, and stays read-only.
fn link_unpacked(env: &Environment, private: &Path) -> Result<Vec<PathBuf>, IsolationError> {
    let usual = || path_in(env, "XDG_CACHE_HOME").unwrap_or_else(|| user_home(env).join(".cache")).join("copilot");
    let cache = path_in(env, CACHE).or_else(|| path_in(env, "COPILOT_CACHE_HOME")).unwrap_or_else(usual);
    // A link in it could lead to any folder, which would then be shown.
    let folders = |path: PathBuf| {
        let entries = path.read_dir().into_iter().flatten().flatten().take(MAX_CACHED_ENTRIES);
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
    };
    let mut linked = Vec::new();
    for platform in folders(cache.join("pkg")) {
        let folder = private.join(platform.file_name());
        for version in folders(platform.path()).filter(|it| it.path().join(".extraction-complete").is_file()) {
            let Ok(real) = version.path().canonicalize() else { continue };
            create_private_folder(&folder)?;
            link(&folder.join(version.file_name()), &real)?;
            linked.push(version.path());
        }
    }
    Ok(linked)
}

/// `<id>/`, without the lock of a process that is gone.
fn id_of(path: &Path) -> Option<&str> {
    uuid_in(path.iter().next()?).filter(|_| path.extension().is_none_or(|end| end != "lock"))
}
