//! Decides where a write lands.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;
const WINDOWS_DEVICES: [&str; 6] = ["aux", "con", "conin$", "conout$", "nul", "prn"];

/// As `real_path`, for an absolute path that need not exist. A link to nothing is followed too, as a write would.
///
/// `None` if there are too many links, if `..` follows a name that does not exist, or if programs differ on a name.
pub fn destination(path: &Path) -> Option<PathBuf> {
    let is_unclear = |part| matches!(part, Component::Normal(name) if is_unclear_on_windows(&name.to_string_lossy()));
    if cfg!(windows) && path.components().any(is_unclear) {
        return None;
    }
    let (mut existing, mut missing, mut links) = (path.to_owned(), Vec::new(), 0..MAX_LINKS);
    loop {
        if let Ok(real) = super::real_path(&existing) {
            return Some(missing.iter().rfold(real, |path, name| path.join(name)));
        }
        existing = if let Ok(target) = existing.read_link() {
            links.next()?;
            existing.parent()?.join(target).components().collect()
        } else {
            missing.push(existing.file_name()?.to_owned());
            existing.parent()?.to_owned()
        };
    }
}

/// Some programs drop a name's last dots and spaces, and some open a device by it. A colon leads into a file's streams.
fn is_unclear_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_lowercase();
    let port = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    name.ends_with(['.', ' '])
        || name.contains(':')
        || WINDOWS_DEVICES.contains(&&*stem)
        || port.is_some_and(|number| number.chars().count() == 1 && number.chars().all(char::is_numeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_with_a_second_meaning_are_unclear() {
        for name in [".git.", ".git ", ".git::$INDEX_ALLOCATION", "a:b", "NUL", "con .txt", "Com1", "LPT².log"] {
            assert!(is_unclear_on_windows(name), "{name}");
        }
        for name in [".git", "a.b c", "console.js", "com", "com10", "comb", "null"] {
            assert!(!is_unclear_on_windows(name), "{name}");
        }
    }
}
