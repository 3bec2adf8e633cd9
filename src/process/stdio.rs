//! A command's descriptors, and the host's ends of those that are pipes.

use std::io;

use super::Stdio;
use crate::os::{self, Descriptor, PipeReader, PipeWriter};

#[derive(Default)]
pub(super) struct HostEnds {
    pub stdin: Option<PipeWriter>,
    pub outputs: [Option<PipeReader>; 2],
    /// Each with its descriptor's number.
    pub further: Vec<(usize, PipeWriter, PipeReader)>,
}

/// Also gives the command's ends, from descriptor 0.
pub(super) fn open(stdio: Vec<Stdio>, merge_output: bool) -> io::Result<(HostEnds, Vec<Descriptor>)> {
    let mut ours = HostEnds::default();
    let open_one = |(fd, stdio)| match (stdio, fd) {
        (_, 2) if merge_output => os::open_null(),
        (Stdio::Given(given), _) => Ok(given),
        (Stdio::Null, _) => os::open_null(),
        (Stdio::Pipe, 0) => PipeWriter::new().map(|(pipe, theirs)| {
            ours.stdin = Some(pipe);
            theirs
        }),
        (Stdio::Pipe, 1 | 2) => PipeReader::new().map(|(pipe, theirs)| {
            ours.outputs[fd - 1] = Some(pipe);
            theirs
        }),
        (Stdio::Pipe, _) => os::two_way_pipe().map(|(writer, reader, theirs)| {
            ours.further.push((fd, writer, reader));
            theirs
        }),
    };
    let mut theirs = stdio.into_iter().enumerate().map(open_one).collect::<io::Result<Vec<_>>>()?;
    if merge_output && let [_, stdout, stderr, ..] = &mut theirs[..] {
        *stderr = stdout.try_clone()?;
    }
    Ok((ours, theirs))
}
