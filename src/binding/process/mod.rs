//! `run` and `spawn`.

pub mod child;
pub mod exit;
pub mod folder;
pub mod live;
pub mod options;
pub mod run;
pub mod sandbox;
