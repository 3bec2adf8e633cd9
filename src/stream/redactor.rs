//! Takes keys and tokens out of what a CLI prints or a server replies. An API may quote the key that it refuses.

use std::borrow::Cow;
use std::cmp::Reverse;

use memchr::memmem::Finder;

/// A shorter value is a placeholder, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 12;

/// Needs no escaping, so a JSON line stays one.
const REPLACEMENT: &[u8] = b"[redacted]";

/// Serves one stream. The default has no secrets, and passes every chunk on as it is.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<Finder<'static>>,
    /// The end of the stream so far, if it could be the start of a secret.
    withheld: Vec<u8>,
}

impl Redactor {
    pub fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        // One with a line feed is no key, and could hold back the end of a frame.
        let fit = secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES && !secret.contains('\n'));
        self.secrets.extend(fit.map(|secret| Finder::new(&secret).into_owned()));
        // One secret may contain another.
        self.secrets.sort_by_key(|secret| Reverse(secret.needle().len()));
    }

    pub fn push<'a>(&mut self, chunk: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes =
            if self.withheld.is_empty() { Cow::Borrowed(chunk) } else { [&self.finish(), chunk].concat().into() };
        for secret in &self.secrets {
            bytes = replace(&bytes, secret).map_or(bytes, Cow::Owned);
        }
        if let Some(start) = self.secrets.iter().filter_map(|secret| unfinished(&bytes, secret.needle())).min() {
            self.withheld = bytes.to_mut().split_off(start);
        }
        bytes
    }

    /// Ends the stream, and gives what was withheld.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.withheld)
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

/// Where `secret` begins, if the next chunk may complete it.
fn unfinished(bytes: &[u8], secret: &[u8]) -> Option<usize> {
    (bytes.len().saturating_sub(secret.len())..bytes.len()).find(|start| secret.starts_with(&bytes[*start..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_goes_wherever_the_stream_is_cut() {
        let stream = b"sk-0123456789 key ssk-0123456789rt-abcdefghis sk-01";
        for size in 1..=stream.len() {
            let mut redactor = Redactor::default();
            redactor.add(["sk-0123456789", "rt-abcdefghis", "key"].map(String::from));
            let mut clean: Vec<u8> = stream.chunks(size).flat_map(|chunk| redactor.push(chunk).into_owned()).collect();
            clean.extend(redactor.finish());
            assert_eq!(clean, b"[redacted] key s[redacted][redacted] sk-01", "chunks of {size}");
        }
    }

    #[test]
    fn a_clean_line_is_neither_copied_nor_withheld() {
        let mut redactor = Redactor::default();
        redactor.add(["sk-0123456789".into()]);
        assert!(matches!(redactor.push(b"sk-012345678\n"), Cow::Borrowed(b"sk-012345678\n")));
    }
}
