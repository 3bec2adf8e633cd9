//! What `hostrun/h2a` needs of the core.

pub mod reader;
pub mod tree;
