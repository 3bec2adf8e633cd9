//! Seeded properties of the readers, on recorded output of the CLIs.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::registry::find;
use super::saved::{Known, summarize};
use crate::events::{Circumstances, Ending, EventFilter, Outcome, StreamReader};
use crate::json::tests::Outer;
use crate::json::{Json, parse};

macro_rules! recorded {
    ($name:literal) => {
        include_str!(concat!("../../__test__/fixtures/transcripts/", $name, ".jsonl"))
    };
}

static STREAMS: [(&str, &str); 10] = [
    ("claude", recorded!("claude/subagent-session-state")),
    ("claude", recorded!("claude/json-schema")),
    ("claude", recorded!("claude/api-401")),
    ("codex", recorded!("codex/items")),
    ("codex", recorded!("codex/reconnect-recovers")),
    ("codex", recorded!("codex/http-401")),
    ("gemini", recorded!("gemini/edit")),
    ("opencode", recorded!("opencode/mcp")),
    ("qwen", recorded!("qwen/ask-all")),
    ("copilot", recorded!("copilot/stream-cut")),
];

/// Each is in a folder with its agent's name.
fn recordings() -> Vec<PathBuf> {
    let list = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("__test__/fixtures/transcripts");
    let mut paths: Vec<_> = list(&root).flat_map(|agent| list(&agent)).collect();
    paths.sort();
    paths
}

/// Gives no more than one at each read.
struct Chunks<'a>(VecDeque<&'a [u8]>);

impl Read for Chunks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.front_mut().map_or(Ok(0), |chunk| chunk.read(buffer));
        if self.0.front().is_some_and(|chunk| chunk.is_empty()) {
            self.0.pop_front();
        }
        length
    }
}

/// Everything that the live reader and the reader of saved files make of the chunks.
fn read(agent: &str, max_line_bytes: usize, chunks: &[&[u8]]) -> String {
    let mut live = StreamReader::new(find(agent).unwrap().saved_reader(), max_line_bytes);
    live.reader.set_filter(EventFilter::ALL);
    let saved = Chunks(chunks.iter().copied().filter(|chunk| !chunk.is_empty()).collect());
    for chunk in chunks {
        live.push(chunk, |_, _, _| {});
    }
    live.finish(|_, _, _| {});
    let summary = live.reader.take_summary(&Circumstances::default());
    format!(
        "{summary:?} {:?} {:?}",
        live.reader.take_events(),
        summarize(saved, Known { agent: None, exit_code: Some(0) })
    )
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
        let terminal = ["\"type\":\"result\"", "\"turn.completed\"", "\"turn.failed\"", "\"stopReason\""].iter().find_map(|mark| stream.find(mark)).unwrap();
        let end = terminal + stream[terminal..].find('\n').unwrap();
        for length in [cut.index(end - 1) + 1, end - 1] {
            let saved = summarize(&stream.as_bytes()[..length], Known { agent: find(agent), exit_code: Some(0) });
            prop_assert_eq!(saved.unwrap().outcome, Outcome::Incomplete);
        }
    }

    #[test]
    fn a_stream_and_its_saved_bytes_read_alike(path in select(recordings()), cut: Index, at_a_line: bool, code in 0..2_i64) {
        let (agent, whole) = (path.parent().unwrap().file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        let mut bytes = &whole[..=cut.index(whole.len())];
        if at_a_line {
            bytes = &whole[..bytes.len() + whole[bytes.len() - 1..].iter().position(|byte| *byte == b'\n').unwrap()];
        }
        let mut live = StreamReader::new(find(agent).unwrap().saved_reader(), usize::MAX);
        live.push(bytes, |_, _, _| {});
        live.finish(|_, _, _| {});
        let progress = live.reader.progress();
        let live = live.reader.take_summary(&Circumstances { ending: Ending::Exited(code), ..Circumstances::default() });
        let saved = summarize(bytes, Known { agent: find(agent), exit_code: Some(code) }).unwrap();
        prop_assert_eq!(format!("{saved:?}"), format!("{live:?}"));

        // Without an exit code, it is completed only where a live run would wait for no further result.
        let is_final = progress.turn_ended && progress.background_tasks == 0 && !live.stream.truncated;
        let saved = summarize(bytes, Known { agent: find(agent), exit_code: None });
        prop_assert!(is_final || !saved.is_ok_and(|saved| saved.outcome == Outcome::Completed));
    }

    #[test]
    fn a_document_gives_the_summary_of_its_lines((_, stream) in select(&STREAMS[..]), as_array: bool, cut: Index) {
        let frames: Vec<serde_json::Value> = stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let frames = &frames[..=cut.index(frames.len())];
        let lines: String = frames.iter().map(|frame| frame.to_string() + "\n").collect();
        let pretty = |frame| serde_json::to_string_pretty(frame).unwrap() + "\n";
        let document = if as_array { serde_json::to_string_pretty(frames).unwrap() } else { frames.iter().map(pretty).collect() };
        let summary = |text: &str| format!("{:?}", summarize(text.as_bytes(), Known::default())).replace(r"\n", "").replace([' ', '\n'], "");
        prop_assert_eq!(summary(&document), summary(&lines));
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
        for agent in ["claude", "codex", "acp"] {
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
