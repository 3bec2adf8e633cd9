//! One JSON value, kept as its text until somebody asks what it is.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Field, parse};

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The most values that one text may have if JavaScript is to parse it. Each costs that thread time and memory.
pub const MAX_VALUES: usize = 100_000;

/// A valid JSON value of any type, or an absent one. Each accessor gives `None` for a value of another type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(Option<&'a RawValue>);

impl<'a> Json<'a> {
    /// The value's JSON text, as it was written.
    #[inline]
    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// A copy of the JSON text, which serde writes out unchanged.
    pub fn to_raw(self) -> Option<Box<RawValue>> {
        self.0.map(RawValue::to_owned)
    }

    pub fn is_absent(self) -> bool {
        self.0.is_none()
    }

    /// Absent or `null`.
    pub fn is_nullish(self) -> bool {
        self.raw().is_none_or(|raw| raw == "null")
    }

    pub fn is_string(self) -> bool {
        self.starts_with('"')
    }

    pub fn is_object(self) -> bool {
        self.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.starts_with('[')
    }

    /// Whether this is the given string, however it is escaped.
    pub fn is(self, expected: &str) -> bool {
        self.text().is_some_and(|text| text == expected)
    }

    /// A string's contents, borrowed unless it has escapes. A lone surrogate becomes U+FFFD.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, str>> {
        let raw = self.raw()?;
        let contents = raw.strip_prefix('"')?.strip_suffix('"')?;
        if contents.as_bytes().contains(&b'\\') { unescape(raw).map(Cow::Owned) } else { Some(Cow::Borrowed(contents)) }
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    pub fn bool(self) -> Option<bool> {
        self.raw()?.parse().ok()
    }

    /// The number that `JSON.parse` gives, which is infinite for `1e400`.
    pub fn number(self) -> Option<f64> {
        self.raw()?.parse().ok()
    }

    /// A safe integer that is not negative, however it is written (`1.0`, `1e3`).
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the range is checked")]
    pub fn count(self) -> Option<u64> {
        self.number().filter(|n| (0.0..=MAX_SAFE_INTEGER).contains(n) && n.fract() == 0.0).map(|n| n as u64)
    }

    /// As [`Self::count`], but zero for a value that is absent or `null`.
    pub fn count_or_zero(self) -> Option<u64> {
        if self.is_nullish() { Some(0) } else { self.count() }
    }

    /// Whether it holds more than [`MAX_VALUES`] values, at all depths together. An empty list or object counts twice.
    pub fn is_too_wide(self) -> bool {
        let Some(raw) = self.raw().filter(|raw| raw.len() > MAX_VALUES) else { return false };
        let (mut bytes, mut in_string, mut values) = (raw.bytes(), false, 1);
        while let Some(byte) = bytes.next().filter(|_| values <= MAX_VALUES) {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' => drop(bytes.next()),
                b',' | b'[' | b'{' if !in_string => values += 1,
                _ => {}
            }
        }
        values > MAX_VALUES
    }

    /// Reads the value again, as another field type. For parts of a frame that are seldom needed.
    pub fn read<T: Field<'a>>(self) -> T {
        self.raw().and_then(|raw| parse(raw).ok()).unwrap_or_default()
    }

    /// The value under these keys, one within the other. It reads the text again for each key.
    #[must_use]
    pub fn at(self, keys: &[&str]) -> Self {
        keys.iter().fold(self, |object, wanted| {
            let mut found = Self::default();
            object.for_each_entry(|key, value| found = if key == *wanted { value } else { found });
            found
        })
    }

    /// Visits an array's elements in order.
    pub fn for_each_element(self, mut visit: impl FnMut(Json<'a>)) {
        if self.is_array() {
            self.walk(|_, element| visit(element));
        }
    }

    /// Visits an object's keys and values in order. A duplicate key is visited each time.
    pub fn for_each_entry(self, mut visit: impl FnMut(Cow<'a, str>, Json<'a>)) {
        if self.is_object() {
            self.walk(|key, value| visit(key.text().unwrap_or_default(), value));
        }
    }

    fn walk(self, visit: impl FnMut(Json<'a>, Json<'a>)) {
        let walked = serde_json::Deserializer::from_str(self.raw().unwrap_or_default()).deserialize_any(Members(visit));
        debug_assert!(walked.is_ok(), "the text was checked when it was borrowed");
    }

    fn starts_with(self, first: char) -> bool {
        self.raw().is_some_and(|raw| raw.starts_with(first))
    }
}

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Self {
        Self(Some(raw))
    }
}

impl<'a> Deserialize<'a> for Json<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(Some(raw)))
    }
}

/// Writes the value as it was read, and `null` for an absent one.
impl serde::Serialize for Json<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

struct Members<F>(F);

impl<'a, F: FnMut(Json<'a>, Json<'a>)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<(), A::Error> {
        while let Some(element) = array.next_element()? {
            self.0(Json::default(), element);
        }
        Ok(())
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0(key, value);
        }
        Ok(())
    }
}

/// serde_json refuses a lone surrogate in a string, but not in bytes, where it writes one as `ED A0..BF xx`.
fn unescape(quoted: &str) -> Option<String> {
    struct Bytes;

    impl Visitor<'_> for Bytes {
        type Value = Vec<u8>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
            Ok(bytes.to_vec())
        }
    }

    let mut bytes = serde_json::Deserializer::from_str(quoted).deserialize_bytes(Bytes).ok()?;
    let mut from = 0;
    while let Some(offset) = memchr::memchr(0xED, &bytes[from..]) {
        from += offset;
        if let Some(surrogate @ [_, 0xA0..=0xBF, _]) = bytes.get_mut(from..from + 3) {
            surrogate.copy_from_slice("\u{fffd}".as_bytes());
        }
        from += 1;
    }
    String::from_utf8(bytes).ok()
}
