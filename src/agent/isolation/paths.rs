//! Paths as the sandboxes need them: real, literal and not nested.

use std::path::{Path, PathBuf};

use super::IsolationError;

/// The path with its links resolved. A rule for a link would leave its target open.
pub fn resolve(role: &'static str, path: &Path) -> Result<PathBuf, IsolationError> {
    path.canonicalize().map_err(|cause| IsolationError::Unresolved { role, path: path.into(), cause })
}

/// The path as text that both sandboxes take to mean that path and no other.
///
/// They read the refused characters as patterns, with no way to escape them: a rule for `a[b]` leaves `a[b]` open.
pub fn literal(path: &Path) -> Result<&str, IsolationError> {
    let flaw = match path.to_str() {
        None => "is not UTF-8",
        Some(_) if !path.is_absolute() => "is not absolute",
        Some(text) if text.contains(['*', '?', '[', ']', '\\']) => r"contains one of * ? [ ] \",
        Some(text) if text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) => {
            "contains a line break or a control character"
        }
        Some(text) if text.ends_with(|c: char| c.is_whitespace() || c == '\u{feff}') => "ends with white space",
        Some(text) => return Ok(text),
    };
    Err(IsolationError::NotLiteral { path: path.into(), flaw })
}

/// The paths that lie in none of the others, each once. A deny inside a deny stops Codex's sandbox from starting.
pub fn outermost(paths: &[PathBuf]) -> Vec<&Path> {
    let mut paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    // Paths sort by component, so whatever lies in a folder follows it directly.
    paths.sort_unstable();
    paths.dedup_by(|path, kept| path.starts_with(kept));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_literal_or_refused() {
        for path in ["/a b", "/it's \"so\"", "/a(b))", "/{a,b}", "/#!", "/ünï", "/$HOME"] {
            assert_eq!(literal(Path::new(path)).unwrap(), path);
        }
        for path in ["a", "/a*", "/a?", "/[a]", r"/a\b", "/a\nb", "/a\u{2028}b", "/a ", "/a\u{a0}"] {
            assert!(matches!(literal(Path::new(path)), Err(IsolationError::NotLiteral { .. })), "{path:?}");
        }
    }

    #[test]
    fn nested_paths_go_and_neighbours_stay() {
        let paths = ["/a/b/c", "/a/b c", "/a/b", "/a/bc", "/a/b", "/a/b/d"].map(PathBuf::from);
        assert_eq!(outermost(&paths), ["/a/b", "/a/b c", "/a/bc"].map(Path::new));
    }
}
