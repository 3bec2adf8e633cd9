//! The usual homes of secrets, which every sandbox hides.

use std::path::{Path, PathBuf};

use crate::os::{self, Environment};

/// Folders are named wherever they can be: a hidden file that the host replaces by renaming becomes visible.
const IN_HOME: &str = "\
    .aws .azure .bash_history .cargo/credentials .cargo/credentials.toml .claude .claude.json .codex .config/anthropic \
    .config/chromium .config/gcloud .config/gh .config/git/credentials .config/github-copilot .config/glab-cli \
    .config/google-chrome .config/op .config/opencode .config/rclone .config/sops .copilot .docker .gem/credentials \
    .gemini .git-credentials .gnupg .gradle/gradle.properties .kube .local/share/keyrings .local/share/opencode \
    .m2/settings.xml .mozilla .my.cnf .netrc .npmrc .password-store .pgpass .pypirc .qwen .ssh .terraform.d \
    .vault-token .zsh_history .cache/huggingface/token Library/Cookies Library/Keychains";

/// Root can read these even without its capabilities.
const IN_SYSTEM: [&str; 9] = [
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/run/credentials",
    "/run/secrets",
    "/var/run/secrets",
];

/// Each names another place for one of those.
const VARIABLES: [&str; 13] = [
    "AWS_SHARED_CREDENTIALS_FILE",
    "CLAUDE_CONFIG_DIR",
    "CLOUDSDK_CONFIG",
    "CODEX_HOME",
    "COPILOT_HOME",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "QWEN_HOME",
    "XDG_RUNTIME_DIR",
];

/// Each names another place for a folder of the home, of which only parts are secret.
const MOVED: [(&str, &str); 3] =
    [("CARGO_HOME", ".cargo/"), ("XDG_CONFIG_HOME", ".config/"), ("XDG_DATA_HOME", ".local/share/")];

/// For the host's variables and for the command's own. Most of the paths do not exist.
pub fn usual_places(environments: [&Environment; 2]) -> Vec<PathBuf> {
    let values = move |name| environments.into_iter().filter_map(move |env| env.get(name)).map(PathBuf::from);
    let mut homes: Vec<_> = values("HOME").chain(os::account_home()).collect();
    homes.sort();
    homes.dedup();
    // Isolated agents' logins are staged there.
    let staging = format!("hostrun-{}", os::user_id());
    let temporary = values("TMPDIR").chain(["/tmp", "/var/tmp"].map(PathBuf::from)).map(|folder| folder.join(&staging));
    let in_homes = homes.iter().flat_map(|home| IN_HOME.split_whitespace().map(|name| home.join(name)));
    let moved = MOVED.into_iter().flat_map(|(variable, usual)| {
        let names = IN_HOME.split_whitespace().filter_map(move |name| name.strip_prefix(usual));
        names.flat_map(move |name| values(variable).map(move |folder| folder.join(name)))
    });
    let lists = values("KUBECONFIG").flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
    let gemini = values("GEMINI_CLI_HOME").map(|home| home.join(".gemini"));
    let named = VARIABLES.into_iter().flat_map(values).chain(moved).chain(lists).chain(gemini);
    in_homes
        .chain(named)
        .chain(temporary)
        .chain(IN_SYSTEM.map(PathBuf::from))
        .filter(|path| Path::is_absolute(path))
        .collect()
}
