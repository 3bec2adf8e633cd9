//! Writes the actions that the keeper follows, and says which of them has failed.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::actions::{self, Action, Kind};
use crate::sandbox::error::SandboxError;

#[derive(Debug, Default)]
pub struct Plan {
    pub bytes: Vec<u8>,
    /// In the keeper's request they follow the command's own.
    pub descriptors: Vec<OwnedFd>,
    first_descriptor: usize,
}

impl Plan {
    pub(super) fn new(command_descriptors: usize) -> Self {
        Self { first_descriptor: command_descriptors, ..Self::default() }
    }

    pub fn has_namespaces(&self) -> bool {
        actions::actions(&self.bytes).next().is_some_and(|first| matches!(first.kind, Kind::Unshare | Kind::Join))
    }

    /// Its tree cannot outlive its keeper.
    pub fn has_process_one(&self) -> bool {
        actions::actions(&self.bytes).next().is_some_and(|first| first.kind == Kind::Unshare)
    }

    pub fn explain(&self, index: u16, source: io::Error) -> SandboxError {
        let describe = |action: Action| {
            let path = Path::new(crate::os::os_str(action.string(0).to_bytes())).display();
            match action.kind {
                Kind::Unshare => "make its namespaces".to_owned(),
                Kind::Join => "be joined, and may have ended".to_owned(),
                Kind::Loopback | Kind::Channel | Kind::Share => "set up its network".to_owned(),
                Kind::Listen => format!("listen on its port {}", action.number),
                Kind::Restrict | Kind::AllowWrite => "apply its Landlock rules".to_owned(),
                Kind::Filter => "install its seccomp filter".to_owned(),
                Kind::SealAll => "make the files read-only".to_owned(),
                _ => format!("mount {path}"),
            }
        };
        SandboxError::System {
            action: actions::actions(&self.bytes).nth(index.into()).map(describe).unwrap_or_default(),
            source,
        }
    }

    /// The keeper has its own copies by now.
    pub(in crate::sandbox) fn release_descriptors(&mut self) {
        self.descriptors.clear();
    }

    /// Gives the number by which actions name it.
    pub(super) fn pass(&mut self, descriptor: OwnedFd) -> u16 {
        self.descriptors.push(descriptor);
        u16::try_from(self.first_descriptor + self.descriptors.len() - 1).unwrap_or(u16::MAX)
    }

    pub(super) fn add(&mut self, kind: Kind, flags: u8, number: u16, strings: &[&dyn AsRef<OsStr>]) {
        let terminated =
            strings.iter().flat_map(|string| string.as_ref().as_encoded_bytes().iter().copied().chain([0]));
        self.add_bytes(kind, flags, number, &terminated.collect::<Vec<_>>());
    }

    pub(super) fn add_bytes(&mut self, kind: Kind, flags: u8, number: u16, payload: &[u8]) {
        self.bytes.extend(Action { kind, flags, number, payload }.header());
        self.bytes.extend(payload);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_keeper_reads_what_was_written_or_a_whole_start_of_it(
            written in prop::collection::vec((any::<u8>(), any::<u16>(), "[^\\x00]{0,9}", "[^\\x00]{0,9}"), 0..6),
            cut in any::<prop::sample::Index>(),
        ) {
            let mut plan = Plan::default();
            for (flags, number, path, target) in &written {
                plan.add(Kind::Link, *flags, *number, &[path, target]);
            }
            let text = |action: Action, index| action.string(index).to_str().unwrap().to_owned();
            let read = |bytes| actions::actions(bytes).map(|it| (it.flags, it.number, text(it, 0), text(it, 1))).collect::<Vec<_>>();
            prop_assert_eq!(&read(&plan.bytes), &written);
            prop_assert!(written.starts_with(&read(&plan.bytes[..cut.index(plan.bytes.len() + 1)])));
        }
    }

    #[test]
    fn each_kind_is_read_as_itself() {
        for number in 0..=Kind::Filter as u8 {
            assert_eq!(actions::actions(&[number, 0, 0, 0, 0, 0, 0, 0]).next().unwrap().kind as u8, number);
        }
    }
}
