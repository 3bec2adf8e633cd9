//! Linux's backends. Each is a `plan` for the keeper, with a seccomp `filter` and a Landlock ruleset.

#[allow(dead_code, reason = "only the keeper reads all of a plan")]
#[path = "../../keeper/plan.rs"]
mod actions;
mod filter;
pub mod landlock;
mod mounts;
mod namespaces;
mod network;
mod plan;

pub use namespaces::{Namespaces, join, unshare};
pub use plan::Plan;
