//! What happens to bytes between a pipe and their reader: bounding, framing and decoding.

pub mod boundary;
pub mod capture;
pub mod escapes;
pub mod lines;
pub mod live;
pub mod log;
pub mod omit;
pub mod redactor;
pub mod text;
pub mod timestamps;
