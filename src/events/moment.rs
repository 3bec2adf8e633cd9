//! What a log's record tells besides its events.

use std::time::UNIX_EPOCH;

use super::summary::Usage;
use super::tally::Tally;
use crate::json::Json;

/// No timestamp can be written from then on.
const YEAR_10000_MS: u64 = 253_402_300_800_000;

#[derive(Debug, Default)]
pub struct Moment {
    /// When it was written, in milliseconds since 1970.
    pub at_ms: Option<u64>,
    pub request: Option<Request>,
}

/// What one model request used.
#[derive(Debug)]
pub struct Request {
    pub parent_id: Option<String>,
    pub model: Option<String>,
    pub usage: Usage,
    /// An earlier record has told of this request, and `usage` is what it left out.
    pub is_more: bool,
}

impl Tally {
    /// Begins a record of a log.
    pub fn set_moment(&mut self, timestamp: Json) {
        let at_ms = timestamp.text().and_then(|text| since_1970(&text));
        if at_ms.is_none() && !timestamp.is_nullish() {
            self.warn_once("a timestamp is not in the form of RFC 3339, so times and durations may be missing");
        }
        self.moment = Moment { at_ms, request: None };
    }
}

/// The CLIs write UTC, but a tool that saves a log again may write the local time and its offset.
fn since_1970(text: &str) -> Option<u64> {
    let in_utc = |text: &str| {
        i64::try_from(humantime::parse_rfc3339(text).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
    };
    let with_offset = || {
        let (local, offset) = text.split_at_checked(text.rfind(['+', '-'])?)?;
        let offset_ms = in_utc(&format!("1970-01-01T{}:00Z", &offset[1..]))?;
        Some(in_utc(&format!("{local}Z"))? + if offset.starts_with('-') { offset_ms } else { -offset_ms })
    };
    u64::try_from(in_utc(text).or_else(with_offset)?).ok().filter(|ms| *ms < YEAR_10000_MS)
}
