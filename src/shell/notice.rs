//! What a model has to know about a line, beyond its output.

use std::fmt;
use std::path::PathBuf;

use crate::process::Excess;

const MAX_NAMED_VARIABLES: usize = 8;
const MAX_NAME_CHARS: usize = 80;

#[derive(Debug)]
pub enum Notice {
    DirectoryLost { lost: PathBuf, root: PathBuf },
    StateNotKept,
    VariablesTooLarge { names: Vec<String> },
    OutputCut { stream: &'static str, total_bytes: u64, spill: Option<(PathBuf, u64)> },
    DefinitionsTooLarge { max_bytes: usize },
    OutputUnfinished,
    OutputDiscarded,
    BackgroundStopped { max_lines: usize },
    CleanupUnconfirmed,
    StraysKilled,
    OverQuota(Excess),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DirectoryLost { lost, root } => write!(
                f,
                "The directory {} no longer exists or cannot be entered, so the command was not run. \
                 The shell is back in {}.",
                lost.display(),
                root.display()
            ),
            Self::StateNotKept => f.write_str("Changes to the directory and variables by this command were not kept."),
            Self::VariablesTooLarge { names } => {
                f.write_str("These variables are too large to pass to a program, so their new values were dropped:")?;
                names.iter().take(MAX_NAMED_VARIABLES).try_for_each(|name| write!(f, " {name:.MAX_NAME_CHARS$}"))?;
                match names.len().saturating_sub(MAX_NAMED_VARIABLES) {
                    0 => f.write_str("."),
                    more => write!(f, " and {more} more."),
                }
            }
            Self::OutputCut { stream, total_bytes, spill } => {
                write!(f, "{stream} had {total_bytes} bytes, and only its start and end are shown. ")?;
                match spill {
                    Some((path, bytes)) if bytes == total_bytes => write!(f, "All of it is in {}", path.display()),
                    Some((path, bytes)) => write!(f, "Its first {bytes} bytes are in {}", path.display()),
                    None => f.write_str("The rest could not be saved."),
                }
            }
            Self::DefinitionsTooLarge { max_bytes } => {
                write!(f, "Functions and aliases take more than {max_bytes} bytes, so changes to them were not kept.")
            }
            Self::OutputUnfinished => f.write_str(
                "A background process still holds this command's output. What it writes later is not shown.",
            ),
            Self::OutputDiscarded => f.write_str(
                "A background process of an earlier command has written output since that command returned. \
                 It is not shown.",
            ),
            Self::CleanupUnconfirmed => f.write_str(
                "Processes that this shell started may still be running, and closing it will not stop them: \
                 the process that watched over them was killed, or they could not be ended.",
            ),
            Self::StraysKilled => f.write_str(
                "The process that watched over a command of this shell was killed, so that command's processes are too.",
            ),
            Self::OverQuota(excess) => write!(
                f,
                "This shell's commands and jobs together had {excess}, so the one that had the most was killed."
            ),
            Self::BackgroundStopped { max_lines } => write!(
                f,
                "More than {max_lines} commands have left processes in the background. Those of the oldest were stopped."
            ),
        }
    }
}
