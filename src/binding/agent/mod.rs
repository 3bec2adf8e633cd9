//! `summarize`, `runAgent`, `streamAgent` and `openAgent`.

pub mod event;
pub mod exchange;
mod feed;
mod isolation;
pub mod options;
pub mod prompt;
pub mod questions;
pub mod run;
pub mod saved;
pub mod session;
mod summary;
