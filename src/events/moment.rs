//! What a log's record tells besides its events.

use super::summary::Usage;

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

impl Moment {
    pub fn at(timestamp: Option<&str>) -> Self {
        let since_1970 = |text| humantime::parse_rfc3339(text).ok()?.duration_since(std::time::UNIX_EPOCH).ok();
        Self { at_ms: timestamp.and_then(since_1970).and_then(|time| time.as_millis().try_into().ok()), request: None }
    }
}
