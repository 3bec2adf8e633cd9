//! Writes a view as a Seatbelt profile. Each path is a parameter, so no name is ever read as code.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use crate::sandbox::view::{Rule, View};

const BASE: &str = include_str!("base.sb");

/// Without it, Go and the system's own libraries cannot check a certificate.
const TRUST: &str = r#"(allow mach-lookup (global-name "com.apple.trustd.agent"))"#;

/// The options of `sandbox-exec`. `ports` are those of the host's loopback that may be dialled.
///
/// The last rule that matches holds, and a view has each folder before all that is in it.
pub fn arguments(view: &View, ports: &[u16]) -> Vec<OsString> {
    let mut profile = Profile { lines: vec![BASE.to_owned()], definitions: Vec::new() };
    for (path, rule) in &view.rules {
        let beneath = profile.filter("subpath", path);
        let verdict = |is_allowed| if is_allowed { "allow" } else { "deny" };
        let (read, write) = (verdict(*rule != Rule::Hide), verdict(*rule == Rule::Write));
        profile.lines.extend([
            format!("({read} file-read* {beneath})"),
            format!("({write} file-write* {beneath})"),
            format!("({write} network-bind network-inbound (local unix-socket {beneath}))"),
            format!("({write} network-outbound (remote unix-socket {beneath}))"),
        ]);
    }
    let visible = view.rules.iter().filter(|(_, rule)| **rule != Rule::Hide);
    let above_visible: BTreeSet<_> = visible.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for folder in above_visible.into_iter().filter(|folder| view.rule_for(folder) == Rule::Hide) {
        profile.add_for_one("allow file-read-metadata", folder);
    }
    // A rule goes by the path, so it would no longer hold for what has been moved.
    let roots = view.rules.iter().filter(|(_, rule)| **rule == Rule::Write).map(|(path, _)| path);
    for path in view.pins.iter().chain(roots) {
        profile.add_for_one("deny file-write-unlink", path);
    }
    for pipe in &view.pipes {
        profile.add_for_one("allow file-write-data", pipe);
    }
    let Profile { mut lines, definitions } = profile;
    lines.extend(ports.iter().map(|port| format!(r#"(allow network-outbound (remote tcp "localhost:{port}"))"#)));
    lines.extend((!ports.is_empty()).then(|| TRUST.to_owned()));
    ["-p".into(), lines.join("\n").into()].into_iter().chain(definitions).collect()
}

struct Profile {
    lines: Vec<String>,
    definitions: Vec<OsString>,
}

impl Profile {
    fn filter(&mut self, kind: &str, path: &Path) -> String {
        let name = format!("P{}", self.definitions.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        self.definitions.push(definition);
        format!(r#"({kind} (param "{name}"))"#)
    }

    fn add_for_one(&mut self, rule: &str, path: &Path) {
        let filter = self.filter("literal", path);
        self.lines.push(format!("({rule} {filter})"));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn view(home: &str) -> View {
        let path = |rest| Path::new("/Users").join(home).join(rest);
        let rules = [("a", Rule::Hide), ("a/b/w", Rule::Write), ("a/b/w/.git/hooks", Rule::Protect)];
        View {
            cwd: path("a/b/w"),
            rules: rules.map(|(rest, rule)| (path(rest), rule)).into(),
            pins: [path("a/b/w/.git")].into(),
            pipes: vec![path("pipe")],
        }
    }

    /// The lines after the base, with each parameter filled in.
    fn rules(view: &View, ports: &[u16]) -> Vec<String> {
        let arguments: Vec<_> = arguments(view, ports).into_iter().map(|it| it.into_string().unwrap()).collect();
        let mut text = arguments[1].strip_prefix(BASE).unwrap().to_owned();
        for definition in &arguments[2..] {
            let (name, path) = definition.strip_prefix("-D").unwrap().split_once('=').unwrap();
            text = text.replace(&format!(r#"(param "{name}")"#), path.strip_prefix("/Users/u/").unwrap());
        }
        text.trim().lines().map(str::to_owned).collect()
    }

    #[test]
    fn an_inner_rule_follows_the_outer_one_that_it_overrides() {
        let files: Vec<_> = rules(&view("u"), &[]).into_iter().filter(|line| line.contains(" file-")).collect();
        let expected = [
            "(deny file-read* (subpath a))",
            "(deny file-write* (subpath a))",
            "(allow file-read* (subpath a/b/w))",
            "(allow file-write* (subpath a/b/w))",
            "(allow file-read* (subpath a/b/w/.git/hooks))",
            "(deny file-write* (subpath a/b/w/.git/hooks))",
            "(allow file-read-metadata (literal a))",
            "(allow file-read-metadata (literal a/b))",
            "(deny file-write-unlink (literal a/b/w/.git))",
            "(deny file-write-unlink (literal a/b/w))",
            "(allow file-write-data (literal pipe))",
        ];
        assert_eq!(files, expected);
    }

    #[test]
    fn only_the_given_ports_and_the_sockets_in_writable_folders_can_be_dialled() {
        let dialled = |ports| -> Vec<_> {
            rules(&view("u"), ports).into_iter().filter(|line| line.starts_with("(allow network-outbound")).collect()
        };
        let own = "(allow network-outbound (remote unix-socket (subpath a/b/w)))";
        assert_eq!(dialled(&[]), [own]);
        assert_eq!(dialled(&[4873]), [own, r#"(allow network-outbound (remote tcp "localhost:4873"))"#]);
        assert!(BASE.starts_with("(version 1)\n(deny default)\n") && !BASE.contains("network-"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_name_changes_the_profile(name in r#"[a-z"\\()\n;*=# é-]{1,12}"#) {
            let (odd, plain) = (arguments(&view(&name), &[1]), arguments(&view("u"), &[1]));
            prop_assert_eq!(&odd[..2], &plain[..2]);
            prop_assert_eq!(odd[2].to_str().unwrap(), format!("-DP0=/Users/{name}/a"));
        }
    }
}
