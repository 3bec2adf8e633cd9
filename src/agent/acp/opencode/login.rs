//! opencode within hostrun's sandbox. It gets one provider, the one of the run's model.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::agent::acp::isolation::{Enclosed, NO_CONVENTIONS, Place, Search, Upstream, Wire, refusal, write_json};
use crate::agent::acp::settings;
use crate::agent::isolation::{
    Conventions, Credential, DUMMY_KEY, Inside, IsolationError, Outside, Store, create_private_folder, path_in,
    read_settings, user_home,
};
use crate::process::Environment;

const DATABASE: &str = "opencode.db";
const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
const AUTH_CONTENT: &str = "OPENCODE_AUTH_CONTENT";
const WORDS: [&str; 2] = ["provider", "model"];

pub static ENCLOSED: Enclosed = Enclosed {
    conventions: Conventions {
        home_paths: &[".local/share/opencode", ".config/opencode"],
        project_paths: &[".opencode", "opencode.json", "opencode.jsonc"],
        key_variables: &["OPENAI_API_KEY", "OPENCODE_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY"],
        ..NO_CONVENTIONS
    },
    store: Some(Store::Database(&[DATABASE, "opencode.db-wal"])),
    moving_variables: &[
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_DB",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
    ],
    place_of_key: None,
    move_inside,
};

/// The providers of its catalogue that need no `baseURL`, with their keys' variables.
const KNOWN: [(&str, Wire, &str, &[&str]); 8] = [
    ("anthropic", Wire::Anthropic, "https://api.anthropic.com/v1", &["ANTHROPIC_API_KEY"]),
    ("deepseek", Wire::OpenAi, "https://api.deepseek.com", &["DEEPSEEK_API_KEY"]),
    ("google", Wire::Google, "https://generativelanguage.googleapis.com/v1beta", &GOOGLE_KEYS),
    ("groq", Wire::OpenAi, "https://api.groq.com/openai/v1", &["GROQ_API_KEY"]),
    ("mistral", Wire::OpenAi, "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"]),
    ("openai", Wire::OpenAi, "https://api.openai.com/v1", &["OPENAI_API_KEY"]),
    ("openrouter", Wire::OpenAi, "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"]),
    ("xai", Wire::OpenAi, "https://api.x.ai/v1", &["XAI_API_KEY"]),
];
const GOOGLE_KEYS: [&str; 3] = ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"];

const SWITCHES: [&str; 5] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
];

fn move_inside(inside: Inside, env: &mut Environment) -> Result<Outside, IsolationError> {
    let mut search = Search::new(inside.search);
    let config = read_config(&mut search, inside.search.env)?;
    let model = inside.model.or(config["model"].as_str()).unwrap_or_default();
    let no_model = || refusal("no model, which would name its provider", "give `model`, as provider/model");
    let (id, name) = model.split_once('/').ok_or_else(no_model)?;
    let provider = &config["provider"][id];
    let is_apart = |model: &Value| model.get("headers").or(model.get("provider")).is_some();
    if is_apart(&provider["models"][name]) {
        return Err(refusal(
            format!("the model {model}, which has headers or a provider of its own"),
            "move them to its provider",
        ));
    }
    let upstream = find_upstream(id, provider, inside, &mut search)?;

    let fields = |value: &Value| value.as_object().cloned().unwrap_or_default().into_iter();
    // Any text among the options may be a key.
    let mut options: Map<_, _> =
        fields(&provider["options"]).filter(|(_, it)| it.is_number() || it.is_boolean()).collect();
    options.extend([("baseURL".to_owned(), inside.base_url.into()), ("apiKey".to_owned(), DUMMY_KEY.into())]);
    let mut own = json!({ "options": options, "models": fields(&provider["models"]).filter(|(_, it)| !is_apart(it)).collect::<Map<_, _>>() });
    if let Some(package) = provider.get("npm") {
        own["npm"] = package.clone();
    }
    let folder = inside.user_home.join(".config/opencode");
    let own = json!({ "model": model, "share": "disabled", "enabled_providers": [id], "provider": { id: own } });
    write_json(&folder.join("opencode.json"), &own)?;
    // Otherwise it asks npm for this package at each start, which only plugins need.
    create_private_folder(&folder.join("node_modules"))?;
    let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
    write_json(&folder.join("package-lock.json"), &lock)?;

    if let Some(Value::Object(mut content)) = env.get(CONTENT).and_then(|text| settings::parse(&text.to_string_lossy()))
    {
        content.remove("provider");
        env.set(CONTENT, Value::from(content).to_string());
    }
    env.remove(AUTH_CONTENT);
    env.set("OPENCODE_DB", inside.home.join(DATABASE));
    for name in SWITCHES {
        env.set(name, "1");
    }
    Ok(upstream.keep_outside(search.sources))
}

fn find_upstream(id: &str, provider: &Value, inside: Inside, search: &mut Search) -> Result<Upstream, IsolationError> {
    let known = KNOWN.iter().find(|(own, ..)| *own == id);
    let wire = match (provider["npm"].as_str(), known) {
        (None, Some((_, wire, ..))) => *wire,
        (None | Some("@ai-sdk/openai-compatible" | "@ai-sdk/openai" | "@openrouter/ai-sdk-provider"), _) => {
            Wire::OpenAi
        }
        (Some("@ai-sdk/anthropic"), _) => Wire::Anthropic,
        (Some("@ai-sdk/google"), _) => Wire::Google,
        (Some(other), _) => return Err(refusal(format!("the package {other}"), "use @ai-sdk/openai-compatible")),
    };
    let (options, stored) = (&provider["options"], read_auth(inside, search)?[id].take());
    let listed = provider["env"].as_array().map(|names| names.iter().filter_map(Value::as_str).collect::<Vec<_>>());
    let variables = listed.as_deref().or(known.map(|(.., names)| *names)).unwrap_or_default();
    let is_replaced = options["apiKey"].is_string() || search.given.among(variables).next().is_some();
    if stored["type"].as_str().is_some_and(|kind| kind != "api") && !is_replaced {
        let place =
            variables.first().map_or("options.apiKey of its provider".to_owned(), |it| format!("isolation.env.{it}"));
        return Err(refusal(format!("the OAuth login of {id}"), format!("give an API key in {place}")));
    }
    let keys = [options["apiKey"].as_str(), stored["key"].as_str()];
    let first = if inside.search.options.credential_file.is_some() { keys[1].or(keys[0]) } else { keys[0].or(keys[1]) };
    let base = options["baseURL"].as_str().or(provider["api"].as_str());
    let (key, url) = search.pair(Place { first, variables, last: None }, Place { first: base, ..Place::default() })?;
    let custom = options["headers"].as_object().into_iter().flatten();
    let headers = custom.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect();
    match (url, known) {
        (Some(url), _) => Ok(Upstream { wire, url, key, headers }),
        (None, Some((_, _, url, _))) if key.is_some() => Ok(Upstream { wire, url: (*url).to_owned(), key, headers }),
        (None, Some((.., keys))) => Err(refusal(format!("no key for {id}"), format!("give {} in env", keys[0]))),
        (None, None) => {
            let cure = "give it options.baseURL and options.apiKey in your opencode.json";
            Err(refusal(format!("the provider {id}, whose endpoint hostrun does not know"), cure))
        }
    }
}

/// The user's configuration, without the project's.
fn read_config(search: &mut Search, env: &Environment) -> Result<Value, IsolationError> {
    let home = user_home(env);
    let global = folder(env, "XDG_CONFIG_HOME", ".config");
    let in_folder = |folder: PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let files =
        [global.join("config.json")].into_iter().chain(in_folder(global)).chain(path_in(env, "OPENCODE_CONFIG"));
    let further = [home.join(".opencode")].into_iter().chain(path_in(env, "OPENCODE_CONFIG_DIR")).flat_map(in_folder);
    let mut config = json!({});
    for file in files.chain(further) {
        let layer = search.settings(&file, &WORDS)?;
        add_layer(&mut config, layer, file.parent().unwrap_or(&home), search)?;
    }
    if let Some(text) = search.get(CONTENT) {
        let layer = settings::parse(text)
            .ok_or_else(|| IsolationError::settings(Path::new(CONTENT), "is not a JSON object".into()))?;
        add_layer(&mut config, layer, &home, search)?;
    }
    Ok(config)
}

fn add_layer(config: &mut Value, mut layer: Value, folder: &Path, search: &mut Search) -> Result<(), IsolationError> {
    WORDS.iter().try_for_each(|name| merge(&mut config[name], layer[name].take(), folder, search))
}

fn merge(into: &mut Value, value: Value, folder: &Path, search: &mut Search) -> Result<(), IsolationError> {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            if !into.is_object() {
                *into = json!({});
            }
            for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
                // A model's settings go inside, where a key must not be filled in.
                if name == "models" {
                    let layers = [into["models"].take(), value];
                    into["models"] =
                        Value::Object(layers.iter().filter_map(Value::as_object).flat_map(Map::clone).collect());
                } else {
                    merge(&mut into[name], value, folder, search)?;
                }
            }
        }
        Value::String(text) => *into = expand(&text, folder, search)?.into(),
        other => *into = other,
    }
    Ok(())
}

/// Fills in `{env:NAME}` and `{file:path}`.
pub fn expand(text: &str, folder: &Path, search: &mut Search) -> Result<String, IsolationError> {
    let mut pieces = text.split('{');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(inner, rest)| Some((inner.split_once(':')?, rest))) {
            Some((("env", name), rest)) => expanded.extend([search.get(name).unwrap_or_default(), rest]),
            Some((("file", path), rest)) => {
                let in_home = path.strip_prefix("~/").zip(search.own.get("HOME"));
                let file = in_home.map_or_else(|| folder.join(path), |(path, home)| Path::new(&home.value).join(path));
                let missing = || IsolationError::settings(&file, "is missing".to_owned());
                expanded.extend([read_settings(&file, &[""])?.ok_or_else(missing)?.trim(), rest]);
                search.sources.push(file);
            }
            _ => expanded.extend(["{", piece]),
        }
    }
    Ok(expanded)
}

fn read_auth(inside: Inside, search: &mut Search) -> Result<Value, IsolationError> {
    if let Some(file) = &inside.search.options.credential_file {
        Credential::read(file)?.secrets()?;
        return search.settings(file, &[""]);
    }
    match search.get(AUTH_CONTENT).and_then(settings::parse) {
        Some(content) => Ok(content),
        None => {
            search.settings(&folder(inside.search.env, "XDG_DATA_HOME", ".local/share").join("auth.json"), &["type"])
        }
    }
}

fn folder(env: &Environment, variable: &str, usual: &str) -> PathBuf {
    path_in(env, variable).unwrap_or_else(|| user_home(env).join(usual)).join("opencode")
}
