//! What the drop-ins need of the core.

pub mod files;
pub mod h2a;
pub mod pi;
pub mod qvac;
pub mod sevro;
