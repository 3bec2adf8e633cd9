//! Seeded properties of the readers, on recorded output of both CLIs.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::json::Outer;
use crate::events::json::{Json, parse};
use crate::events::{Agent, Circumstances, EventFilter, Outcome, Reader, SavedTranscript, StreamReader};

macro_rules! recorded {
    ($name:literal) => {
        include_str!(concat!("../../../__test__/fixtures/transcripts/", $name, ".jsonl"))
    };
}

static STREAMS: [(Agent, &str); 6] = [
    (Agent::Claude, recorded!("claude/subagent-session-state")),
    (Agent::Claude, recorded!("claude/json-schema")),
    (Agent::Claude, recorded!("claude/api-401")),
    (Agent::Codex, recorded!("codex/items")),
    (Agent::Codex, recorded!("codex/reconnect-recovers")),
    (Agent::Codex, recorded!("codex/http-401")),
];

/// Everything that the live reader and the reader of saved files make of the chunks.
fn read(agent: Agent, max_line_bytes: usize, chunks: &[&[u8]]) -> String {
    let mut live = StreamReader::new(Reader::new(agent, EventFilter::ALL), max_line_bytes);
    let mut saved = SavedTranscript::new(None);
    for chunk in chunks {
        live.push(chunk, |_, _, _| {});
        saved.push(chunk);
    }
    live.finish(|_, _, _| {});
    let summary = live.reader.take_summary(&Circumstances::default());
    format!("{summary:?} {:?} {:?}", live.reader.take_events(), saved.finish(Some(0)))
}

/// Pieces that steer random bytes into the corners of JSON, of the encodings and of the escapes.
fn fragment() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[&str] = &[
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        ",",
        ":",
        "\n",
        "\n{\n",
        "\n[\n",
        " ",
        "null",
        "1e400",
        "-",
        "0",
        "\\ud83d",
        "é",
        "\x1b[",
        "\x1b]",
        "\u{feff}",
        "\"inner\":",
        "\"list\":",
        "\"type\":",
        "{\"value\":1}",
        "\"a\"",
        "status",
    ];
    prop_oneof![8 => select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()), 1 => any::<[u8; 2]>().prop_map(Vec::from)]
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0x686f_7374),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn any_split_gives_the_same_events_and_summary(
        (agent, stream) in select(&STREAMS[..]),
        cuts in prop::collection::vec(any::<Index>(), 0..200),
        max_line_bytes in select(&[150, 1000, usize::MAX][..]),
    ) {
        let bytes = stream.as_bytes();
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([0, bytes.len()]).collect();
        cuts.sort_unstable();
        let chunks: Vec<&[u8]> = cuts.windows(2).map(|pair| &bytes[pair[0]..pair[1]]).collect();
        prop_assert_eq!(read(agent, max_line_bytes, &chunks), read(agent, max_line_bytes, &[bytes]));
    }

    #[test]
    fn no_prefix_without_a_terminal_frame_is_completed((agent, stream) in select(&STREAMS[..]), cut: Index) {
        let terminal = ["\"type\":\"result\"", "\"turn.completed\"", "\"turn.failed\""].iter().find_map(|mark| stream.find(mark)).unwrap();
        let end = terminal + stream[terminal..].find('\n').unwrap();
        for length in [cut.index(end - 1) + 1, end - 1] {
            let mut saved = SavedTranscript::new(Some(agent));
            saved.push(&stream.as_bytes()[..length]);
            prop_assert_eq!(saved.finish(Some(0)).unwrap().outcome, Outcome::Incomplete);
        }
    }

    #[test]
    fn no_damage_panics_a_reader_or_makes_it_depend_on_the_split(
        (agent, stream) in select(&STREAMS[..]),
        edits in prop::collection::vec((any::<Index>(), 0..40usize, fragment()), 1..30),
        size in 1..500usize,
    ) {
        let mut bytes = stream.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + removed), inserted);
        }
        prop_assert_eq!(read(agent, 4096, &bytes.chunks(size).collect::<Vec<_>>()), read(agent, 4096, &[&bytes]));
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn arbitrary_bytes_are_never_a_success(fragments in prop::collection::vec(fragment(), 0..24)) {
        for agent in [Agent::Claude, Agent::Codex] {
            prop_assert!(!read(agent, 32, &[&fragments.concat()]).contains("Completed"));
        }
    }

    #[test]
    fn a_shape_never_changes_what_counts_as_json(fragments in prop::collection::vec(fragment(), 0..5)) {
        let middle = String::from_utf8_lossy(&fragments.concat()).into_owned();
        for text in [format!("{{{middle}}}"), format!("{{\"inner\":{middle}}}"), format!("{{\"list\":[{middle}]}}")] {
            prop_assert_eq!(parse::<Option<Outer>>(&text).is_ok(), parse::<Json>(&text).is_ok(), "{}", text);
        }
    }
}
