//! Files through which an edit could make a program run commands later. These are the ones that Claude asks about.

use std::path::{MAIN_SEPARATOR, Path};

use super::gate::Gate;
use crate::os;

const FOLDERS: &str = ".cargo .claude .config/git .devcontainer .git .husky .idea .mvn .vscode .yarn";
const FILES: &str = ".bash_aliases .bash_login .bash_logout .bash_profile .bashrc .bazeliskrc .bazelrc .bazelversion \
    .bunfig.toml .claude.json .devcontainer.json .envrc .gitconfig .gitmodules .lefthook.yaml .lefthook.yml .mcp.json \
    .npmrc .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs .pnpmfile.mjs .pre-commit-config.yaml .pre-commit-config.yml .profile \
    .ripgreprc .yarnrc .yarnrc.yml .zlogin .zlogout .zprofile .zshenv .zshrc bunfig.toml gradle-wrapper.properties \
    lefthook-local.yml lefthook.json lefthook.toml lefthook.yaml lefthook.yml maven-wrapper.properties \
    pyrightconfig.json";

/// True too for a path that the CLI may resolve otherwise than we would. `more` are further files or folders.
pub fn may_be(path: &str, gate: &Gate, more: &[&str]) -> bool {
    let is_named = |path: &Path| {
        let roots = gate.directories.iter().chain([&gate.workspace]);
        let inner = roots.filter_map(|root| path.strip_prefix(root).ok()).max_by_key(|it| it.as_os_str().len());
        let text = format!("/{}/", inner.unwrap_or(path).to_string_lossy().to_lowercase().replace(MAIN_SEPARATOR, "/"));
        FOLDERS.split(' ').chain(more.iter().copied()).any(|folder| text.contains(&format!("/{folder}/")))
            || FILES.split(' ').any(|file| text.ends_with(&format!("/{file}/")))
    };
    let path = Path::new(path);
    !path.is_absolute()
        || gate.is_on_another_share(path)
        || is_named(path)
        || os::destination(path).is_none_or(|real| is_named(&real))
}
