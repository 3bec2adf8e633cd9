//! Takes a credential's keys and tokens out of what a CLI prints. An API may quote the key that it refuses.

use std::borrow::Cow;
use std::cmp::Reverse;

use memchr::memmem::Finder;

/// A shorter value is a placeholder, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 12;

/// Needs no escaping, so a JSON line stays one.
const REPLACEMENT: &[u8] = b"[redacted]";

#[derive(Clone, Default)]
pub struct Redactor(Vec<Finder<'static>>);

impl Redactor {
    pub fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        // One secret may contain another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets.iter().map(|secret| Finder::new(secret).into_owned()).collect())
    }

    pub fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secret| replace(&bytes, secret).map_or(bytes, Cow::Owned))
    }
}

fn replace(bytes: &[u8], secret: &Finder) -> Option<Vec<u8>> {
    let mut clean = Vec::new();
    let mut copied = 0;
    for start in secret.find_iter(bytes) {
        clean.extend_from_slice(&bytes[copied..start]);
        clean.extend_from_slice(REPLACEMENT);
        copied = start + secret.needle().len();
    }
    (copied > 0).then(|| {
        clean.extend_from_slice(&bytes[copied..]);
        clean
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_occurrence_goes_and_clean_text_is_not_copied() {
        let redactor = Redactor::new(["sk-0123456789", "sk-0123456789-more", "key"].map(String::from).into());
        assert_eq!(*redactor.redact(b"sk-0123456789 key sk-0123456789-more."), *b"[redacted] key [redacted].");
        assert!(matches!(redactor.redact(b"sk-012345678"), Cow::Borrowed(_)));
    }
}
