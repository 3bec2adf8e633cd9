//! Finds the pieces of a UTF-8 character that a cut has left at either end of some bytes.

pub const MAX_TORN_BYTES: usize = 3;

/// How many of the first bytes continue a character that began before them.
pub fn torn_start(bytes: &[u8]) -> usize {
    bytes.iter().take(MAX_TORN_BYTES).take_while(|byte| matches!(byte, 0x80..=0xBF)).count()
}

/// How many of the last bytes begin a character without finishing it.
pub fn torn_end(bytes: &[u8]) -> usize {
    let is_torn = |count: &usize| {
        str::from_utf8(&bytes[bytes.len() - count..]).is_err_and(|e| e.valid_up_to() == 0 && e.error_len().is_none())
    };
    (1..=bytes.len().min(MAX_TORN_BYTES)).find(is_torn).unwrap_or(0)
}
