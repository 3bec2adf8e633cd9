//! A sandbox, as the list of actions that set it up. The host works it out, and the keeper follows it blindly.
//!
//! Both compile this file.

use core::ffi::CStr;

const HEADER_BYTES: usize = 8;

/// How many mounts can have been taken and not yet placed.
pub const MAX_SLOTS: usize = 640;

/// The namespaces that a sandbox shares, in the order in which they are joined.
pub const NAMESPACES: [&CStr; 5] = [c"user", c"mnt", c"pid", c"ipc", c"net"];

/// In the flags of [`Kind::Take`].
pub const WRITABLE: u8 = 1;
pub const DEVICES: u8 = 2;
/// In the flags of any action: it is skipped if its path has gone.
pub const OPTIONAL: u8 = 4;

/// The `number` of a [`Kind::Filter`] that passes signals on, for the keeper to judge.
pub const SIGNALS: u16 = 2;

/// A descriptor is named by its `number` among those of the request. A payload's strings each end with a NUL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Goes on as process 1 of new namespaces. This or `Join` comes first, if at all.
    Unshare,
    /// Goes on in the [`NAMESPACES`], whose descriptors begin at `number`.
    Join,
    /// Copies the mounts at a path into the slot `number`. No link is followed, here or in `Place`.
    Take,
    /// Mounts what the slot `number` holds on a path.
    Place,
    /// Makes every mount read-only.
    SealAll,
    /// Makes the one mount at a path read-only.
    Seal,
    /// Mounts a new file system: its path, its type and its options.
    Mount,
    /// Makes a folder of the mode `number`, unless it exists.
    Folder,
    /// The same for an empty file.
    File,
    /// Makes a symbolic link: its path and its target.
    Link,
    /// Adds a path to the Landlock ruleset `number`, for writing.
    AllowWrite,
    Loopback,
    /// Names the socket over which the host is sent descriptors, and asks for unconnected sockets.
    Channel,
    /// Sends the host a listener on the port `number`. The payload is its address's 4 or 16 bytes.
    Listen,
    /// Sends the host the [`NAMESPACES`].
    Share,
    /// The command's working directory.
    Directory,
    /// The command gets the Landlock ruleset `number`.
    Restrict,
    /// The command gets this seccomp filter. With a `number` of 1, the keeper makes the calls that it passes on.
    Filter,
}

const KINDS: [Kind; 18] = {
    #[allow(clippy::enum_glob_use, reason = "all are listed")]
    use Kind::*;
    [
        Unshare, Join, Take, Place, SealAll, Seal, Mount, Folder, File, Link, AllowWrite, Loopback, Channel, Listen,
        Share, Directory, Restrict, Filter,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action<'a> {
    pub kind: Kind,
    pub flags: u8,
    pub number: u16,
    pub payload: &'a [u8],
}

impl<'a> Action<'a> {
    /// The payload follows it.
    #[expect(clippy::cast_possible_truncation, reason = "a payload is a few paths, or a filter")]
    pub fn header(self) -> [u8; HEADER_BYTES] {
        let (number, length) = (self.number.to_ne_bytes(), (self.payload.len() as u32).to_ne_bytes());
        [self.kind as u8, self.flags, number[0], number[1], length[0], length[1], length[2], length[3]]
    }

    pub fn string(self, index: usize) -> &'a CStr {
        let string = self.payload.split_inclusive(|byte| *byte == 0).nth(index);
        string.and_then(|string| CStr::from_bytes_until_nul(string).ok()).unwrap_or_default()
    }
}

pub fn actions(mut plan: &[u8]) -> impl Iterator<Item = Action<'_>> + Clone {
    core::iter::from_fn(move || {
        let (&[kind, flags, a, b, length @ ..], rest) = plan.split_first_chunk::<HEADER_BYTES>()?;
        let payload;
        (payload, plan) = rest.split_at_checked(u32::from_ne_bytes(length) as usize)?;
        Some(Action { kind: *KINDS.get(usize::from(kind))?, flags, number: u16::from_ne_bytes([a, b]), payload })
    })
}
