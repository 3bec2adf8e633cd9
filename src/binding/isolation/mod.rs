//! Isolation options and private homes.
