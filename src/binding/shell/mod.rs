//! The shell, its jobs, and command hooks.
