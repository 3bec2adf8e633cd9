//! All that only a drop-in needs. Nothing outside `binding/compat` imports it.

pub mod h2a;
pub mod pi;
pub mod sevro;
