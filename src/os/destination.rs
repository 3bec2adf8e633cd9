//! Decides where a write lands.

use std::path::{Path, PathBuf};

const MAX_LINKS: usize = 40;

/// As `real_path`, for an absolute path that need not exist. A link to nothing is followed too, as a write would.
///
/// `None` if there are too many links, or if `..` follows a name that does not exist.
pub fn destination(path: &Path) -> Option<PathBuf> {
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
