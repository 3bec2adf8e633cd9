//! Every bound of the proxy. Each count is for one sandbox, so that none can starve another.

use std::time::Duration;

/// Of all listeners together. Further ones wait.
pub const CONNECTIONS: usize = 512;
/// For each direction of a tunnel.
pub const TUNNEL_BUFFER_BYTES: usize = 64 * 1024;
/// For each direction of an HTTP connection, and so also for a message's head.
pub const HTTP_BUFFER_BYTES: usize = 256 * 1024;
pub const HEADERS: usize = 256;

/// Each takes a thread.
pub const LOOKUPS: usize = 8;
pub const ADDRESSES_PER_FAMILY: usize = 4;
pub const DENIED_HOSTS: usize = 256;

/// A body that a route judges is held whole.
pub const CHECKED_BODY_BYTES: u32 = 64 * 1024 * 1024;
pub const ALL_CHECKED_BODIES_BYTES: usize = 128 * 1024 * 1024;
pub const CERTIFICATE_FILE_BYTES: u64 = 16 * 1024 * 1024;
pub const CERTIFICATE_FOLDER_ENTRIES: usize = 4096;

/// For a request's head, and again for a body that is judged. Longer than clients keep an unused connection.
pub const REQUEST_WAIT: Duration = Duration::from_secs(120);
/// For the name, the connection, the parent proxy and TLS together.
pub const CONNECT_WAIT: Duration = Duration::from_secs(30);
/// Before the next address is tried alongside.
pub const ADDRESS_HEAD_START: Duration = Duration::from_millis(250);
/// A machine behind a proxy often has no name server that answers.
pub const LOOKUP_WAIT_BEHIND_PARENT: Duration = Duration::from_secs(2);
/// Without a byte in either direction.
pub const IDLE_WAIT: Duration = Duration::from_secs(60 * 60);
