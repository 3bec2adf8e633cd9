//! Movements of the cursor that the emulator's crate does not know, said in sequences that it does.

use std::borrow::Cow;

const TAB_COLUMNS: u16 = 8;

/// Rewrites the sequence with which `piece` begins. `column` is the cursor's, from 0.
pub fn rewrite(piece: &[u8], column: u16) -> Cow<'_, [u8]> {
    let (known, rest): (Cow<str>, _) = match piece {
        [0x1b, b'[', b's', rest @ ..] => ("\x1b7".into(), rest),
        [0x1b, b'[', b'u', rest @ ..] => ("\x1b8".into(), rest),
        // The terminator stands for the ESC, which ends any sequence that is still open.
        [0x1b, b'D', rest @ ..] => ("\x1b\\\n".into(), rest),
        [0x1b, b'E', rest @ ..] => ("\x1b\\\r\n".into(), rest),
        // Back to the last tab stop, which curses uses wherever it is the shortest way.
        [0x1b, b'[', b'Z', rest @ ..] => {
            (format!("\x1b[{}G", column.saturating_sub(1) / TAB_COLUMNS * TAB_COLUMNS + 1).into(), rest)
        }
        _ => return piece.into(),
    };
    [known.as_bytes(), rest].concat().into()
}
