//! Follows files of JSON lines that an agent appends to.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::json::{Json, parse};
use crate::os::{self, Links};
use crate::stream::lines::{self, Line, LineFramer};

const MAX_RECORD_BYTES: usize = 64 * 1024 * 1024;
/// Of one file, at one reading.
const MAX_NEW_BYTES: u64 = 4 * 1024 * 1024 * 1024;

#[derive(Default)]
pub struct Journal {
    /// How far each file has been read, and the start of a record that is still being written.
    files: HashMap<PathBuf, (u64, LineFramer)>,
}

impl Journal {
    /// Visits the records that have come since the last reading.
    pub fn read(&mut self, path: &Path, mut visit: impl FnMut(Json)) -> io::Result<()> {
        let mut file = os::open_regular(path, Links::Refuse)?;
        let (offset, framer) =
            self.files.entry(path.to_owned()).or_insert_with(|| (0, LineFramer::new(MAX_RECORD_BYTES)));
        let added = file.metadata()?.len().checked_sub(*offset).filter(|added| *added <= MAX_NEW_BYTES);
        file.seek(SeekFrom::Start(*offset))?;
        let mut reader = BufReader::new(file.take(added.ok_or(io::ErrorKind::InvalidData)?));
        loop {
            let mut chunk = reader.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                return Ok(());
            }
            while let Some(line) = framer.next_line(&mut chunk) {
                if let Line::Whole(bytes) = line {
                    parse::<Json>(&lines::decode(bytes)).into_iter().for_each(&mut visit);
                }
            }
            reader.consume(length);
            *offset += length as u64;
        }
    }
}
