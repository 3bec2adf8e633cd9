//! One digest for a workspace, to tell whether a turn changed it.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::os::{self, Links};

const MAX_ENTRIES: usize = 10_000;
const MAX_CONTENT_BYTES: u64 = 128 * 1024 * 1024;

/// Hex SHA-256 of the names, kinds, execute bits and contents under `root`, without its `.git`.
///
/// `None` if the tree is over a limit, cannot be read, or holds something other than folders, files and links.
pub fn fingerprint(root: &Path) -> Option<String> {
    let mut digest = Sha256::new();
    let mut feed = |fields: &[&[u8]]| {
        for field in fields {
            digest.update(field);
            digest.update([0]);
        }
    };
    let mut entries_left = MAX_ENTRIES;
    let mut bytes_left = MAX_CONTENT_BYTES;
    let mut pending = children(root, Path::new(""), &mut entries_left)?;
    while let Some(relative) = pending.pop() {
        let (path, name) = (root.join(&relative), relative.as_os_str().as_encoded_bytes());
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_dir() {
            feed(&[b"dir", name]);
            pending.extend(children(root, &relative, &mut entries_left)?);
        } else if metadata.is_symlink() {
            feed(&[b"link", name, path.read_link().ok()?.as_os_str().as_encoded_bytes()]);
        } else {
            bytes_left = bytes_left.checked_sub(metadata.len())?;
            let mut content = Sha256::new();
            io::copy(&mut os::open_regular(&path, Links::Refuse).ok()?.take(metadata.len()), &mut content).ok()?;
            let mode = if os::has_execute_bit(&metadata) { b"x" } else { b"-" };
            feed(&[b"file", name, mode, format!("{:x}", content.finalize()).as_bytes()]);
        }
    }
    Some(format!("{:x}", digest.finalize()))
}

/// A folder's entries, last first, in the order of JavaScript's `sort`: by UTF-16 unit.
fn children(root: &Path, folder: &Path, entries_left: &mut usize) -> Option<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(root.join(folder)).ok()? {
        let path = folder.join(entry.ok()?.file_name());
        if path != Path::new(".git") {
            *entries_left = entries_left.checked_sub(1)?;
            paths.push(path);
        }
    }
    paths.sort_by_cached_key(|path| (path.to_string_lossy().encode_utf16().collect::<Vec<_>>(), path.clone()));
    paths.reverse();
    Some(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_of_each_entry_in_javascript_order() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        fs::create_dir_all(at("a/.git")).unwrap();
        fs::create_dir(at(".git")).unwrap();
        fs::write(at("\u{ff5e}"), "").unwrap();
        fs::set_permissions(at("\u{ff5e}"), at("a").metadata().unwrap().permissions()).unwrap();
        os::symlink("/nowhere", at("\u{1f600}")).unwrap();

        let empty = format!("{:x}", Sha256::digest(""));
        let fields = format!("dir\0a\0dir\0a/.git\0link\0\u{1f600}\0/nowhere\0file\0\u{ff5e}\0x\0{empty}\0");
        assert_eq!(fingerprint(root.path()), Some(format!("{:x}", Sha256::digest(fields))));
    }

    #[test]
    fn a_fifo_or_too_much_content_gives_no_digest() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("entry");
        os::NamedPipe::create(&path).unwrap();
        assert_eq!(fingerprint(root.path()), None);

        fs::remove_file(&path).unwrap();
        fs::File::create(&path).unwrap().set_len(MAX_CONTENT_BYTES + 1).unwrap();
        assert_eq!(fingerprint(root.path()), None);
    }
}
