use std::num::NonZeroU16;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::callbacks::Callbacks;
use super::emulator::Emulator;
use crate::os::TerminalSize;

fn size(columns: u16, rows: u16) -> TerminalSize {
    TerminalSize { columns: NonZeroU16::new(columns).unwrap(), rows: NonZeroU16::new(rows).unwrap() }
}

fn draw(emulator: &mut Emulator) {
    assert!(emulator.draw(emulator.end(), Duration::MAX));
}

/// Lines, mostly in runs that are longer than the screen, and what changes how they scroll.
fn output() -> impl Strategy<Value = String> {
    let lines = "((\x1b\\[3[0-7]m)?[a-cé]{0,9}(\x1b\\[m)?[d-f€]{0,9}\r\n){0,14}";
    let other = prop::sample::select(
        &[
            "\x1b[H",
            "\x1b[2;3r",
            "\x1b[1;2r",
            "\x1b[r",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[2A",
            "\x1b[6n",
            "\x1b[?6h",
            "\x1b]0;",
            "\x07",
            "\r",
            "\n",
            "\t",
            "\x08",
            "half",
            "\x1b7",
            "\x1b8",
            "\x1b[K",
        ][..],
    );
    prop::collection::vec(prop_oneof![lines, other.prop_map(str::to_owned)], 0..12).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn putting_off_and_passing_over_change_nothing(output in output(), rows in 1..6_u16, chunk in 1..400_usize) {
        let size = size(12, rows);
        let mut plainly = vt100::Parser::new_with_callbacks(size.rows, size.columns, 0, Callbacks::default());
        plainly.process(output.as_bytes());

        let (mut emulator, mut answers) = (Emulator::new(size), String::new());
        for chunk in output.as_bytes().chunks(chunk) {
            if emulator.push(chunk) {
                draw(&mut emulator);
                answers += &emulator.take_answers();
            }
        }
        draw(&mut emulator);
        prop_assert_eq!(emulator.screen(), plainly.screen().contents());
        prop_assert_eq!(&answers, &plainly.callbacks().answers);
        let [ours, theirs] = [emulator.scrolled(), &plainly.callbacks().scrolled].map(|log| log.read(0).bytes);
        prop_assert_eq!(String::from_utf8(ours), String::from_utf8(theirs));
    }

    #[test]
    fn any_bytes_are_drawn_at_any_size(
        steps in prop::collection::vec((prop::collection::vec(any::<u8>(), 0..300), 1..9_u16, 1..9_u16), 1..8),
    ) {
        let mut emulator = Emulator::new(size(8, 8));
        for (bytes, columns, rows) in steps {
            emulator.push(&bytes);
            draw(&mut emulator);
            emulator.resize(size(columns, rows));
            prop_assert!(emulator.screen().lines().count() <= rows.into());
        }
    }
}

#[test]
fn a_character_that_comes_in_halves_takes_none_with_it() {
    let mut emulator = Emulator::new(size(9, 2));
    for half in [&b"\xc3"[..], b"\xa9a\xc3\xa9"] {
        emulator.push(half);
        draw(&mut emulator);
    }
    assert_eq!(emulator.screen(), "éaé");
}

#[test]
fn costly_sequences_are_drawn_a_few_at_a_time() {
    let mut emulator = Emulator::new(size(120, 40));
    assert!(emulator.push("x\x1b[65535b".repeat(400).as_bytes()));
    for _ in 0..2 {
        assert!(!emulator.draw(emulator.end(), Duration::ZERO));
    }
    assert!((1..=65_536).contains(&emulator.scrolled().read(0).next));
}
