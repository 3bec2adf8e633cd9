//! `run` and `spawn`.

pub mod child;
pub mod exit;
pub mod options;
pub mod run;
