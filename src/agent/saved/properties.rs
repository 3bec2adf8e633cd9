//! Seeded properties of the readers of logs, on recorded ones.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::readers::Listener;
use super::{Known, read, trajectory};
use crate::events::{Event, EventFilter, Outcome, Summary, Tally, Usage};

fn recordings() -> Vec<PathBuf> {
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/__test__/fixtures/logs/*/*.jsonl");
    glob::glob(pattern).unwrap().map(Result::unwrap).collect()
}

impl Listener for Vec<Event> {
    fn filter(&self) -> EventFilter {
        EventFilter::ALL
    }

    fn hear(&mut self, tally: &mut Tally) {
        self.append(&mut tally.events);
    }
}

/// Reads `bytes` as if they were the file at `path`, so that the files beside it are found.
fn summary_of(path: &Path, mut bytes: &[u8], listener: &mut dyn Listener) -> Option<Summary> {
    read(Some(path), &mut bytes, Known::default(), listener).ok()
}

fn tokens(summary: Option<Summary>) -> u64 {
    summary.and_then(|summary| summary.usage).map_or(0, Usage::tokens)
}

fn has_id(line: &str) -> bool {
    line.contains("\"uuid\":") || line.contains("\"ordinal\":")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_log_that_grows_never_loses_tokens_and_is_completed_only_at_an_answer(path in select(recordings()), cuts: [Index; 2]) {
        let whole = std::fs::read(&path).unwrap();
        let mut lengths = cuts.map(|cut| cut.index(whole.len()) + 1);
        lengths.sort_unstable();
        let [shorter, longer] = lengths.map(|length| summary_of(&path, &whole[..length], &mut ()));
        if let Some(completed) = shorter.as_ref().filter(|summary| summary.outcome == Outcome::Completed) {
            let is_whole = lengths[0] >= whole.trim_ascii_end().len();
            prop_assert!((completed.final_message.is_some() || is_whole) && !completed.stream.truncated);
        }
        let counts = [shorter, longer, summary_of(&path, &whole, &mut ())].map(tokens);
        prop_assert!(counts.is_sorted(), "{counts:?}");
    }

    #[test]
    fn a_record_that_comes_again_changes_nothing(path in select(recordings()), repeated: Index, gap: Index) {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        let place = repeated.index(lines.len());
        if has_id(lines[place]) {
            lines.insert(place + 1 + gap.index(lines.len() - place), lines[place]);
        }
        let [once, again] = [text.clone(), lines.concat()].map(|text| summary_of(&path, text.as_bytes(), &mut ()).unwrap());
        prop_assert_eq!(format!("{:?}", Summary { stream: once.stream, ..again }), format!("{once:?}"));
    }

    #[test]
    fn no_damage_panics_and_the_events_agree_with_the_summary(
        path in select(recordings()),
        edits in prop::collection::vec((any::<Index>(), 0..60usize, select(&["", "\n", "\"", "}", "9e99", "\":null,\"", "\0"][..])), 0..12),
    ) {
        let mut bytes = std::fs::read(&path).unwrap();
        for (at, removed, inserted) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..(bytes.len() - 1).min(at + removed), inserted.bytes());
        }
        let mut events = Vec::new();
        let (heard, unheard) = (summary_of(&path, &bytes, &mut events), summary_of(&path, &bytes, &mut ()));
        prop_assert_eq!(format!("{heard:?}"), format!("{unheard:?}"));
        if let Some(summary) = heard.filter(|summary| !summary.warnings.iter().any(|it| it.contains("conversations"))) {
            let calls = events.iter().filter(|event| matches!(event, Event::ToolCall { .. }));
            prop_assert_eq!(calls.count(), summary.tool_calls.len());
        }
        let damaged = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&damaged, bytes).unwrap();
        prop_assert_eq!(trajectory::read(damaged.path()).is_ok(), unheard.is_some());
    }
}
