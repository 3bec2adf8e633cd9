//! Shell state, background jobs and command hooks.
