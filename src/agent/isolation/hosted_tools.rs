//! Searches a request to a model for whatever would have the API itself reach the network.
//!
//! A command can write such a request too. So every spelling and every repetition of a field is looked at.

use crate::events::{MAX_NAME_BYTES, clip};
use crate::json::{Json, parse};

const MAX_DEPTH: usize = 12;

pub struct HostedTools {
    /// The fields whose values are searched too. The others hold the user's own data, such as a tool's schema.
    pub containers: &'static [&'static str],
    /// Takes the name of an object's container, which is empty for the request itself, and one of its fields.
    pub is_hosted: fn(container: &str, name: &str, value: Json) -> bool,
}

impl HostedTools {
    pub fn refuse(&self, body: &[u8]) -> Result<(), String> {
        let request = str::from_utf8(body).ok().and_then(|text| parse::<Json>(text).ok()).filter(|it| it.is_object());
        let found = self.find("", request.ok_or("the request is not a JSON object")?, 0);
        found.map_or(Ok(()), |what| {
            Err(format!("the API's own web and MCP tools need `sandbox.network: true`, and the request has {what}"))
        })
    }

    fn find(&self, container: &str, value: Json, depth: usize) -> Option<String> {
        if depth > MAX_DEPTH {
            return Some("too deep a structure".to_owned());
        }
        let mut found = None;
        value.for_each_element(|element| found = found.take().or_else(|| self.find(container, element, depth + 1)));
        value.for_each_entry(|name, value| {
            // Some servers match names without regard to case, and take the long s for an s.
            let name = name.to_uppercase().to_lowercase();
            if found.is_some() || value.is_nullish() {
            } else if (self.is_hosted)(container, &name, value) {
                let kind = value.text().filter(|_| name == "type").unwrap_or(name.into());
                found = Some(format!("{:?}", clip(&kind, MAX_NAME_BYTES)));
            } else if self.containers.contains(&name.as_str()) {
                found = self.find(&name, value, depth + 1);
            }
        });
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const RULES: HostedTools = HostedTools {
        containers: &["tools"],
        is_hosted: |within, name, it| (within, name) == ("tools", "type") && it.is("web"),
    };

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_hosted_tool_is_found_in_any_repetition_and_spelling(
            fields in prop::collection::vec((prop::sample::select(&["tools", "TOOLS", r"\u0074ools", "toolſ", "other"]), any::<bool>()), 0..5)
        ) {
            let field = |(name, is_web): &(&str, bool)| format!(r#""{name}":[{{"type":"own","type":"{}"}}]"#, if *is_web { "web" } else { "own" });
            let body = format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","));
            prop_assert_eq!(RULES.refuse(body.as_bytes()).is_err(), fields.iter().any(|(name, is_web)| *is_web && *name != "other"));
            prop_assert!(RULES.refuse(format!("{body}{{}}").as_bytes()).is_err());
        }
    }
}
