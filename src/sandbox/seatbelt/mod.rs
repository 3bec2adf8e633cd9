//! The `seatbelt` backend, for macOS: a `launcher` starts the command through `sandbox-exec`, with a `profile`.
//!
//! It uses nothing that only macOS has, so that it is compiled and tested on Linux too.

mod launcher;
mod profile;

pub use launcher::{check_program, confine, join, refusal, wrap};
