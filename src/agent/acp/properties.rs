//! Seeded properties of the readers of the agents' own files.

use std::fs;
use std::io::Write;
use std::path::Path;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::isolation::Search;
use super::journal::Journal;
use super::ledger::{Ledger, Moment};
use super::{copilot, gemini, opencode, qwen, settings};
use crate::agent::isolation::Variables;

const ID: &str = "01234567-89ab";

fn append(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().create(true).append(true).open(path).unwrap().write_all(bytes).unwrap();
}

/// A line that is no record.
fn noise() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..20).prop_map(|bytes| [b"?", &*bytes, b"?\n"].concat())
}

/// What each agent writes for a request. Gemini writes a message again when it changes.
fn records(index: usize, input: u32, output: u32) -> [String; 3] {
    let message =
        json!({ "id": format!("m{index}"), "type": "gemini", "tokens": { "input": input, "output": output } });
    let event =
        json!({ "event.name": "qwen-code.api_response", "input_token_count": input, "output_token_count": output });
    let usage = json!({ "inputTokens": input, "outputTokens": output });
    [
        format!("{message}\n{message}\n"),
        format!("{}\n", json!({ "type": "system", "systemPayload": { "uiEvent": event } })),
        format!("{}\n", json!({ "type": "session.usage_record", "data": { "usage": usage } })),
    ]
}

fn search_with(value: &str) -> Search {
    let mut search = Search { given: Variables::default(), own: Variables::default(), sources: Vec::new() };
    search.own.set("KEY", value, None);
    search
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_journal_gives_each_record_once_however_it_is_written(texts in vec(".*", 1..8), junk in noise(), cuts: [Index; 3], crlf: bool) {
        let folder = tempfile::tempdir().unwrap();
        let (path, ending) = (folder.path().join("log"), if crlf { "\r\n" } else { "\n" });
        let line = |text: &String| [junk.clone(), format!("{}{ending}", json!({ "text": text })).into_bytes()].concat();
        let whole: Vec<u8> = texts.iter().flat_map(line).collect();
        let mut ends = cuts.map(|cut| cut.index(whole.len()));
        ends.sort_unstable();
        let (mut journal, mut seen, mut start) = (Journal::default(), Vec::new(), 0);
        for end in ends.into_iter().chain([whole.len()]) {
            append(&path, &whole[start..end]);
            journal.read(&path, |record| seen.extend(record.at(&["text"]).string())).unwrap();
            start = end;
        }
        prop_assert_eq!(seen, texts);
        fs::write(&path, "").unwrap();
        prop_assert!(journal.read(&path, |_| ()).is_err());
    }

    #[test]
    fn a_ledger_adds_up_the_whole_records_among_noise(requests in vec((1..u32::MAX, any::<u32>(), noise()), 1..8), cut: Index) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let ledgers: [(Box<dyn Ledger>, String); 3] = [
            (Box::new(gemini::ledger::Chats::new(root.into())), "p/chats/session-01234567.jsonl".into()),
            (Box::new(qwen::ledger::Chat::new(root.into())), format!("p/chats/{ID}.jsonl")),
            (Box::new(copilot::ledger::Events::new(root)), format!("session-state/{ID}/events.jsonl")),
        ];
        let total = requests.iter().fold((0, 0), |all, it| (all.0 + u64::from(it.0), all.1 + u64::from(it.1)));
        for (agent, (mut ledger, name)) in ledgers.into_iter().enumerate() {
            prop_assert_eq!(ledger.read(ID, Moment::Resuming).usage, None);
            let path = root.join(name);
            for (index, (input, output, junk)) in requests.iter().enumerate() {
                append(&path, &[junk, records(index, *input, *output)[agent].as_bytes()].concat());
            }
            let unfinished = &records(requests.len(), 1, 1)[agent];
            append(&path, &unfinished.as_bytes()[..cut.index(unfinished.find('\n').unwrap())]);
            let usage = ledger.read(ID, Moment::Resuming).usage;
            prop_assert_eq!(usage.map(|it| (it.input_tokens, it.output_tokens)), Some(total));
        }
    }

    #[test]
    fn settings_read_the_same_as_people_save_them(values in btree_map(".*", ".*", 1..5), comment in "[ -)+-~]*", bom: bool, crlf: bool) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        let members: Vec<_> = values.iter().map(|(key, value)| format!("/*{comment}*/ {}: {}, //{comment}\n", json!(key), json!(value))).collect();
        let text = format!("{}//{comment}\n{{\n{}}}\n", if bom { "\u{feff}" } else { "" }, members.concat());
        fs::write(&path, if crlf { text.replace('\n', "\r\n") } else { text }).unwrap();
        prop_assert_eq!(settings::read(&path).unwrap(), json!(values));
    }

    #[test]
    fn any_settings_are_an_object_or_refused_by_name(piece in r#"[\[\]{}":,/*a1\\\n ]{0,12}"#, times in prop_oneof![Just(1), Just(50_000)]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, format!("{{\"a\":{}}}", piece.repeat(times))).unwrap();
        match settings::read(&path) {
            Ok(value) => prop_assert!(value.is_object()),
            Err(error) => prop_assert!(error.to_string().contains("settings.json")),
        }
    }

    #[test]
    fn a_hook_is_found_unless_it_is_empty_or_a_comment(event in "(?i-u)pretooluse", count in 0..3_usize, is_comment: bool) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        let text = json!({ "hooks": { event: vec![Value::Null; count] } });
        fs::write(&path, if is_comment { format!("// {text}\n{{}}") } else { format!("\u{feff}{text}") }).unwrap();
        prop_assert_eq!(settings::has_hook(&path, &["pretooluse"]), count > 0 && !is_comment);
    }

    #[test]
    fn a_variable_is_expanded_once_and_other_text_stays(before in "[a-z${}: é]{0,12}", value in r"(\$KEY|\{env:KEY\}|.)+", after in "[a-z${}: é]{0,12}") {
        let (mut search, expected) = (search_with(&value), format!("{before}{value} {after}"));
        for name in ["$KEY", "${KEY}"] {
            prop_assert_eq!(&qwen::login::expand(&format!("{before}{name} {after}"), &search), &expected);
        }
        let text = format!("{before}{{env:KEY}} {after}");
        prop_assert_eq!(opencode::login::expand(&text, Path::new("."), &mut search).unwrap(), expected);
    }
}
