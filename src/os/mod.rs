//! All that differs between platforms, but for the `Tree`s. It knows nothing of the rest of hostrun.
//!
//! Each platform's folder exports the same names. What is not exported here, only that platform's trees may use.

mod destination;
mod environment;
mod reading;
mod runtime;
#[cfg(unix)]
pub(crate) mod unix;
mod values;
#[cfg(windows)]
pub(crate) mod windows;
#[cfg(all(test, not(windows)))]
#[path = "windows/text/mod.rs"]
mod windows_text;

pub use destination::destination;
pub use reading::{Links, read_regular};
pub use runtime::{clean_up, on_new_thread, on_own_thread, runtime};
#[cfg(unix)]
pub use unix::common::*;
pub use values::{HeldMemory, Resources, Status, TerminalSize};
#[cfg(windows)]
pub use windows::common::*;
