//! A command on a terminal: its keyboard, its screen and its raw output.
//!
//! One task reads all that the command writes. It queues the bytes as they are (`raw`), and gives them to the
//! `emulator`, which also keeps the text that scrolls off the screen.

mod callbacks;
mod emulator;
mod plain;
mod raw;
mod session;
mod synonyms;
#[cfg(test)]
mod tests;

pub use session::{Terminal, View, introduce};
