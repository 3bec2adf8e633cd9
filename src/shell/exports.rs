//! Reads what `export -p` prints, as data. Nothing here is ever given back to a shell as text.
//!
//! | Shell | One variable |
//! | --- | --- |
//! | dash | `export A='it'"'"'s'` |
//! | bash | `declare -x A="\$5"`, or `declare -x A=$'two\nlines'` |
//! | bash as `sh` | the same, with `export` |
//! | zsh, through our own loop | `export A='it'\''s'` |

use super::flavor::Flavor;

/// A name and a value, neither of which need be UTF-8.
pub type Variable = (Vec<u8>, Vec<u8>);

/// The variables that a child of the shell would inherit, or `None` if this is not such a listing.
pub fn parse(listing: &[u8], flavor: Flavor) -> Option<Vec<Variable>> {
    let mut rest = Cursor(listing);
    let mut variables = Vec::new();
    while !rest.0.is_empty() {
        if !rest.skip(b"export ") && !rest.skip(b"declare ") {
            return None;
        }
        let mut is_array = false;
        while rest.skip(b"-") {
            is_array |= rest.take_until(b" ").iter().any(|flag| b"aA".contains(flag));
            rest.skip(b" ");
        }
        let name = rest.take_until(b"=\n");
        // Neither a name without a value nor an array reaches a child.
        if rest.skip(b"=") {
            let value = rest.value()?;
            let value = if flavor == Flavor::OldBash { without_markers(&value) } else { value };
            if !is_array {
                variables.push((name.to_vec(), value));
            }
        }
        rest.skip(b"\n");
    }
    Some(variables)
}

/// Old bash prints the 0x01 that it keeps in front of each 0x01 and 0x7f.
fn without_markers(mut value: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(value.len());
    while let [0x01, byte @ (0x01 | 0x7f), rest @ ..] | [byte, rest @ ..] = value {
        plain.push(*byte);
        value = rest;
    }
    plain
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn skip(&mut self, prefix: &[u8]) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn take_until(&mut self, stops: &[u8]) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| !stops.contains(byte)).count());
        self.0 = rest;
        taken
    }

    /// Unquotes everything up to the first line feed outside quotes.
    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        loop {
            match self.next() {
                None | Some(b'\n') => return Some(value),
                Some(b'\'') => {
                    value.extend(self.take_until(b"'"));
                    self.next()?;
                }
                Some(b'"') => self.quoted(b'"', &mut value, Self::next)?,
                Some(b'$') if self.skip(b"'") => self.quoted(b'\'', &mut value, Self::c_escape)?,
                Some(b'\\') => value.push(self.next()?),
                Some(byte) => value.push(byte),
            }
        }
    }

    fn quoted(&mut self, quote: u8, value: &mut Vec<u8>, escape: fn(&mut Self) -> Option<u8>) -> Option<()> {
        loop {
            value.extend(self.take_until(&[quote, b'\\']));
            if self.next()? == quote {
                return Some(());
            }
            value.push(escape(self)?);
        }
    }

    fn c_escape(&mut self) -> Option<u8> {
        Some(match self.next()? {
            b'a' => 0x07,
            b'b' => 0x08,
            b'e' | b'E' => 0x1b,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            // Bash always prints three octal digits. NUL cannot be in a variable.
            first @ b'0'..=b'3' => {
                let digits = [first, self.next()?, self.next()?];
                u8::from_str_radix(str::from_utf8(&digits).ok()?, 8).ok().filter(|byte| *byte != 0)?
            }
            other => other,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn variables(pairs: &[(&str, &[u8])]) -> Vec<Variable> {
        pairs.iter().map(|(name, value)| (name.as_bytes().to_vec(), value.to_vec())).collect()
    }

    #[test]
    fn a_value_that_looks_like_a_listing_stays_a_value() {
        let listing = b"export A='it'\"'\"'s\nexport B='\"'\"'$(id)'\nexport UNSET\nexport EMPTY=''\n";
        assert_eq!(parse(listing, Flavor::Bash), Some(variables(&[("A", b"it's\nexport B='$(id)"), ("EMPTY", b"")])));
    }

    #[test]
    fn both_quotings_of_bash_are_read_and_its_arrays_are_left_out() {
        let listing = br#"declare -rx A="\$\`\"\\ '"
declare -ax LIST=([0]="x
y" [1]=$'\'')
declare -x B=$'a\n\E\'\377\0011'
"#;
        assert_eq!(parse(listing, Flavor::Bash), Some(variables(&[("A", b"$`\"\\ '"), ("B", b"a\n\x1b'\xff\x011")])));
    }

    #[test]
    fn anything_else_is_refused_whole() {
        for listing in ["A=1\n", "export A='open", "export A=\"open\\", "export A=$'\\000'", "export A=$'\\1'\n"] {
            assert_eq!(parse(listing.as_bytes(), Flavor::Bash), None, "{listing}");
        }
    }

    fn values() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop_oneof![1..=255_u8, prop::sample::select(&b"\x01\x7f'\"\\$`\n"[..])], 0..24)
    }

    fn escaped(value: &[u8], escape: impl Fn(u8) -> &'static [u8]) -> Vec<u8> {
        value.iter().flat_map(|byte| [escape(*byte), &[*byte]].concat()).collect()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_value_comes_back_from_old_bash_and_from_zsh(value in values()) {
            let old_bash = escaped(&value, |byte| match byte {
                0x01 | 0x7f => b"\x01",
                b'"' | b'\\' | b'$' | b'`' => b"\\",
                _ => b"",
            });
            let zsh = escaped(&value, |byte| if byte == b'\'' { br"'\'" } else { b"" });
            for (flavor, quote, text) in [(Flavor::OldBash, b"\"", old_bash), (Flavor::Zsh, b"'", zsh)] {
                let listing = [&b"export A="[..], quote, &text, quote, b"\n"].concat();
                prop_assert_eq!(parse(&listing, flavor), Some(variables(&[("A", &value)])));
            }
        }
    }
}
