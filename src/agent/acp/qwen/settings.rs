//! What Qwen will find in its own files, and the settings that make `access` hold.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agent::acp::profile::Start;
use crate::agent::acp::settings::{self, children, entries, has_extension, has_hook, path_in, strings};
use crate::agent::adapter::Planning;
use crate::agent::error::AgentError;

const SYSTEM_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};
const SYSTEM_VARIABLE: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";

/// The tools that change something, start something or reach the network. No rule matches all tools. `Bash` covers
/// `monitor`, and `Edit` covers `write_file` and `notebook_edit`.
const ASKED: &str = "Bash Edit WebFetch mcp__* artifact cron_create cron_delete enter_worktree exec exit_worktree \
                     image_gen loop_wakeup save_memory send_message team_delete web_search";
/// These start subagents, which edit and fetch unasked whatever the rules say.
const DENIED: &str = "Agent create_sub_session team_create workflow";

pub struct Settings {
    /// It has the chats of each project.
    pub projects: PathBuf,
    system_file: PathBuf,
    system: Value,
    others: Vec<Value>,
    /// The user's `.qwen`.
    folder: PathBuf,
}

impl Settings {
    pub fn read(run: &Planning) -> Result<Self, AgentError> {
        let (env, home) = (&run.settings.env, settings::home(&run.settings.env));
        let resolve = |path: PathBuf| settings::resolve(&path, &home, run.workspace);
        let (user, project) =
            (path_in(env, "QWEN_HOME").map_or(home.join(".qwen"), resolve), run.workspace.join(".qwen"));
        let system_file = run.workspace.join(path_in(env, SYSTEM_VARIABLE).unwrap_or(SYSTEM_FILE.into()));
        let system = settings::read(&system_file)?;
        let extensions = children(&user.join("extensions"));
        let files = [project.join("settings.json"), user.join("settings.json"), run.workspace.join(".mcp.json")];
        let files = files.into_iter().chain(extensions.iter().map(|folder| folder.join("qwen-extension.json")));
        // Qwen itself deals with a file of these that is damaged.
        let others: Vec<_> = files.filter_map(|path| settings::read(&path).ok()).collect();
        let chosen = [&system].into_iter().chain(&others).find_map(|it| it["advanced"]["runtimeOutputDir"].as_str());
        let runtime = path_in(env, "QWEN_RUNTIME_DIR").or(chosen.map(PathBuf::from)).map_or(user.clone(), resolve);
        Ok(Self { projects: runtime.join("projects"), system_file, system, others, folder: user })
    }

    pub fn servers(&self) -> impl Iterator<Item = &String> {
        self.others.iter().chain([&self.system]).flat_map(|it| entries(&it["mcpServers"])).map(|(name, _)| name)
    }

    /// Its rules that ask outrank those that allow, but not those that deny. Ours go into a copy of the administrator's file.
    pub fn make_it_ask(&self, start: &mut Start) -> Result<(), AgentError> {
        let mut system = self.system.clone();
        add_rules(&mut system, "ask", ASKED);
        add_rules(&mut system, "deny", DENIED);
        let env = &start.run.settings.env;
        let defaults = path_in(env, DEFAULTS_VARIABLE);
        let defaults = defaults.unwrap_or_else(|| self.system_file.with_file_name("system-defaults.json"));
        // Such a hook answers in our place, and there is no way to turn off only one.
        if let Some(file) = self.answering_hook(&start.run, &defaults) {
            system["disableAllHooks"] = true.into();
            let cause = format!("the one in {} could allow a call beyond `access`", file.display());
            start.warnings.push(format!("qwen ran without any of its hooks, even those that deny: {cause}"));
        }
        let path = start.run.write_file("settings.json", system.to_string().as_bytes())?;
        let env = &mut start.run.settings.env;
        env.set(SYSTEM_VARIABLE, path);
        env.set(DEFAULTS_VARIABLE, defaults);
        // In these modes it reads no rules. A `.env` file could set a variable that is absent.
        env.set("QWEN_CODE_SIMPLE", "0");
        env.set("QWEN_CODE_SAFE_MODE", "0");
        start.line.reserve("`access`", &["--bare", "--safe-mode", "--safeMode"]);
        Ok(())
    }

    fn answering_hook(&self, run: &Planning, defaults: &Path) -> Option<PathBuf> {
        let (project, home) = (run.workspace.join(".qwen"), settings::home(&run.settings.env));
        let mut files = vec![self.system_file.clone(), run.workspace.join(defaults)];
        for folder in [&self.folder, &project] {
            files.push(folder.join("settings.json"));
            for extension in children(&folder.join("extensions")) {
                files.push(extension.join("qwen-extension.json"));
                files.extend(children(&extension.join("hooks")).into_iter().filter(|it| has_extension(it, "json")));
            }
        }
        for folder in [&self.folder, &project, &home.join(".agents"), &run.workspace.join(".agents")] {
            files.extend(children(&folder.join("skills")).iter().map(|skill| skill.join("SKILL.md")));
        }
        files.into_iter().find(|file| has_hook(file, &["permissionrequest"]))
    }
}

fn add_rules(settings: &mut Value, list: &str, rules: &str) {
    if !settings["permissions"].is_object() {
        settings["permissions"] = json!({});
    }
    let list = &mut settings["permissions"][list];
    *list = strings(list).chain(rules.split(' ')).collect();
}
