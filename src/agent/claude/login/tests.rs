//! The keychain is asked through a stand-in for macOS's `security`, whose items are files.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::settings::LoginSettings;
use crate::agent::isolation::{IsolationOptions, Keychain, LoginSearch};
use crate::process::{Environment, Settings, runtime};

/// The shell runs it as its first argument, so that no file has to be made executable.
const SECURITY: (&str, &str) = ("find-generic-password", r#"[ -e locked ] && exit 36; cat "$2 of $5" || exit 44"#);

const STALE: (&str, &str) = (".claude/.credentials.json", r#"{"accessToken":"of the file"}"#);
const ITEM: &str = r#"{"accessToken":"of the keychain"}"#;

/// The keys that are found, or the refusal.
fn keys(variables: &[(&str, &str)], files: &[(&str, &str)]) -> String {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join(".claude")).unwrap();
    for (name, content) in files.iter().chain([&SECURITY]) {
        fs::write(home.path().join(name), content).unwrap();
    }
    let usual = [("HOME", home.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin"), ("USER", "me")];
    let env: Environment = usual.iter().chain(variables).copied().collect();
    let settings = Settings { env: env.clone(), cwd: Some(home.path().into()), ..Settings::default() };
    let search = LoginSearch {
        options: &IsolationOptions::default(),
        env: &env,
        args: &[],
        workspace: home.path(),
        is_session: false,
        keychain: Some(&Keychain::new("/bin/sh".into(), &settings)),
    };
    let found = runtime().unwrap().handle().block_on(super::find(search));
    found.map_or_else(|error| error.to_string(), |login| login.secret.values.join(", "))
}

#[test]
fn the_keychain_comes_before_the_file() {
    assert_eq!(keys(&[], &[STALE, ("Claude Code-credentials of me", ITEM)]), "of the keychain");
    assert_eq!(keys(&[], &[STALE]), "of the file");
    assert_eq!(keys(&[], &[("Claude Code of me", "a Console key\n")]), "a Console key");
    assert_eq!(keys(&[("USER", "a b")], &[("Claude Code-credentials of claude-code-user", ITEM)]), "of the keychain");
}

#[test]
fn a_locked_keychain_is_named_unless_there_is_a_file() {
    assert_eq!(keys(&[], &[STALE, ("locked", "")]), "of the file");
    assert!(keys(&[], &[("locked", "")]).ends_with("the keychain is locked, or access to it was refused"));
}

#[test]
fn each_folder_has_an_item_of_its_own_however_its_name_is_composed() {
    let items = [
        ("Claude Code-credentials of me", r#"{"accessToken":"usual"}"#),
        ("Claude Code-credentials-36c637b4 of me", ITEM),
    ];
    for folder in ["/nowhere/caf\u{e9}", "/nowhere/cafe\u{301}"] {
        assert_eq!(keys(&[("CLAUDE_CONFIG_DIR", folder)], &items), "of the keychain");
        assert_eq!(keys(&[("CLAUDE_SECURESTORAGE_CONFIG_DIR", folder)], &items), "of the keychain");
        assert_eq!(keys(&[("CLAUDE_CONFIG_DIR", folder), ("CLAUDE_SECURESTORAGE_CONFIG_DIR", "")], &items), "usual");
    }
    assert!(keys(&[("CLAUDE_CONFIG_DIR", "/nowhere/else")], &items).starts_with("there is no login"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_key_is_read_whole_or_refused_unquoted(key in "sk-\\PC+", cut in any::<prop::sample::Index>()) {
        let text = json!({ "env": { "ANTHROPIC_API_KEY": key } }).to_string();
        let mut settings = LoginSettings::default();
        let head = String::from_utf8_lossy(&text.as_bytes()[..cut.index(text.len())]);
        prop_assert!(!settings.add_text(&head, Path::new("file")).unwrap_err().to_string().contains("sk-"));
        settings.add_text(&text, Path::new("file")).unwrap();
        prop_assert_eq!(&settings.variables.get("ANTHROPIC_API_KEY").unwrap().value, &key);
    }
}
