//! Drives the agent CLIs: command lines, isolation, single runs and live sessions.

pub mod isolation;
