//! What a tool call does and how it ended, in terms that fit every agent.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::summary::ToolStatus;
use crate::json::MAX_VALUES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Read,
    Edit,
    Execute,
    Search,
    Fetch,
    Subagent,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CallDetails {
    pub kind: CallKind,
    /// As the model wrote it.
    pub command: Option<String>,
    pub paths: Vec<String>,
}

impl CallDetails {
    pub fn of_kind(kind: CallKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Makes the paths absolute and takes out their `..`, which would pass a caller's test of how a path begins.
    #[must_use]
    pub fn resolved(mut self, folder: &Path) -> Self {
        if self.paths.len() > MAX_VALUES {
            self.paths.clear();
        }
        // Only the CLI knows which home a tilde stands for.
        for text in self.paths.iter_mut().filter(|text| !text.starts_with('~')) {
            let mut path = PathBuf::new();
            for part in folder.join(&*text).components() {
                match part {
                    Component::ParentDir if path.has_root() => drop(path.pop()),
                    part => path.push(part),
                }
            }
            *text = path.to_string_lossy().into_owned();
        }
        self
    }

    pub fn size(&self) -> usize {
        self.command.as_ref().map_or(0, String::len)
            + self.paths.iter().map(|path| size_of::<String>() + path.len()).sum::<usize>()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallEnd {
    pub status: ToolStatus,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
}

impl From<ToolStatus> for CallEnd {
    fn from(status: ToolStatus) -> Self {
        Self { status, exit_code: None, duration_ms: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_absolute_where_the_folder_is_known() {
        let resolved = |folder: &str| {
            let paths = ["a/./b", "../c", "/work/../../etc", "~/d"].map(String::from).into();
            CallDetails { paths, ..CallDetails::default() }.resolved(Path::new(folder)).paths
        };
        assert_eq!(resolved("/work/here"), ["/work/here/a/b", "/work/c", "/etc", "~/d"]);
        assert_eq!(resolved(""), ["a/b", "../c", "/etc", "~/d"]);
    }
}
