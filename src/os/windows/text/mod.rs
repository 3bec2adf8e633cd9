//! Windows' formats. Nothing here makes a system call, so it is tested on every platform.

pub mod command_line;
pub mod shim;
#[cfg(test)]
mod tests;
