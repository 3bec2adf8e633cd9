//! The paths of a rule, which are written as in `.gitignore`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::iter::once;
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

const OPTIONS: MatchOptions =
    MatchOptions { case_sensitive: false, require_literal_separator: true, require_literal_leading_dot: false };

/// What `x`, `/x` and `~/x` are relative to.
#[derive(Debug)]
pub struct Folders {
    pub cwd: PathBuf,
    pub project: PathBuf,
    pub home: PathBuf,
}

impl Folders {
    /// By its text alone: the file need not exist.
    pub(super) fn resolve(&self, path: &str) -> PathBuf {
        let path = path.strip_prefix("~/").map_or_else(|| self.cwd.join(path), |rest| self.home.join(rest));
        path.components().fold(PathBuf::new(), |mut resolved, part| {
            if part == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
            resolved
        })
    }

    pub(super) fn covers(&self, pattern: &str, path: &Path) -> bool {
        let only_folders = pattern.ends_with('/');
        let roots = [("//", Path::new("/")), ("~/", &self.home), ("/", &self.project)];
        let rooted = roots.into_iter().find_map(|(mark, root)| Some((root, pattern.strip_prefix(mark)?)));
        let (root, pattern) = rooted.unwrap_or((&self.cwd, pattern.strip_prefix("./").unwrap_or(pattern)));
        let pattern = pattern.trim_end_matches('/');
        let any_depth = (rooted.is_none() && !pattern.contains('/')).then_some("**");

        let Ok(inside) = path.strip_prefix(root) else { return false };
        let names: Vec<_> = inside.iter().map(OsStr::to_string_lossy).collect();
        let parts = any_depth.into_iter().chain(pattern.split('/').filter(|part| !part.is_empty()));
        let Some(depths) = matched_depths(parts, &names) else { return true };
        depths.into_iter().rev().skip(only_folders.into()).any(|matched| matched)
    }
}

/// For each number of leading names, from none to all, whether the pattern matches them. `None` for a bad pattern.
///
/// Given a whole path, `glob` backtracks at each star, and the model chooses the path. So it gets one name at a time.
fn matched_depths<'a>(parts: impl Iterator<Item = &'a str>, names: &[Cow<str>]) -> Option<Vec<bool>> {
    let mut depths = vec![false; names.len() + 1];
    depths[0] = true;
    let mut parts = parts.peekable();
    while let Some(part) = parts.next() {
        if part == "**" && parts.peek().is_some() {
            let first = depths.iter().position(|matched| *matched).unwrap_or(depths.len());
            depths[first..].fill(true);
        } else {
            let part = Pattern::new(&bracket_escapes(part)).ok()?;
            let deeper = names.iter().zip(&depths).map(|(name, matched)| *matched && part.matches_with(name, OPTIONS));
            depths = once(false).chain(deeper).collect();
        }
    }
    Some(depths)
}

/// `glob` has no backslash, and takes `[[]` for `\[`.
fn bracket_escapes(pattern: &str) -> String {
    let (mut characters, mut written) = (pattern.chars(), String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => written.push_str(&Pattern::escape(&characters.next().map(String::from).unwrap_or_default())),
            _ => written.push(character),
        }
    }
    written
}
