//! The host's ends of a command's pipes. None of them waits for end-of-file, which a stray process can withhold.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::control::Shared;
use crate::os::{PipeReader, PipeWriter, Unread};

const DEFAULT_PIPE_BYTES: usize = 64 * 1024;

/// A pipe that has been seen full is grown to this. More gives no more speed.
const BUSY_PIPE_BYTES: usize = 256 * 1024;

/// Once reading a pipe and using its bytes have taken this long, other tasks and the timers get their turn.
const TURN: Duration = Duration::from_millis(1);

thread_local! {
    /// One for each thread, so that an idle pipe costs no buffer.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; BUSY_PIPE_BYTES]);
}

/// A command's stdin. Dropping it closes the pipe.
#[derive(Debug)]
pub struct Input {
    pipe: PipeWriter,
    shared: Arc<Shared>,
}

impl Input {
    pub(super) fn new(pipe: PipeWriter, shared: &Arc<Shared>) -> Self {
        Self { pipe, shared: Arc::clone(shared) }
    }

    /// Waits while the pipe is full. Returns false if the command has closed it, or the tree is gone.
    pub async fn write_all(&mut self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            tokio::task::consume_budget().await;
            tokio::select! {
                biased;
                _ = self.shared.exit.wait() => return false,
                written = self.pipe.write(bytes) => match written {
                    Ok(written) => bytes = &bytes[written..],
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                    Err(_) => return false,
                },
            }
        }
        true
    }

    /// For half of a `Duplex`, which the command would not see end until both halves are dropped.
    pub fn shut_down(&self) {
        self.pipe.shut_down();
    }
}

/// A pipe beyond stderr, which goes both ways.
#[derive(Debug)]
pub struct Duplex {
    pub fd: usize,
    pub input: Input,
    pub output: Output,
}

impl Duplex {
    pub(super) fn new((fd, writer, reader): (usize, PipeWriter, PipeReader), shared: &Arc<Shared>) -> Self {
        Self { fd, input: Input::new(writer, shared), output: Output::new(reader, shared) }
    }
}

/// A command's stdout or stderr. Not reading it holds the command back; dropping it closes the pipe.
#[derive(Debug)]
pub struct Output {
    pipe: Arc<PipeReader>,
    shared: Arc<Shared>,
    grown: bool,
    /// Since it last gave way.
    worked: Duration,
    /// Once the tree is gone: what was in the pipe then.
    rest: Option<Unread>,
}

impl Output {
    pub(super) fn new(pipe: PipeReader, shared: &Arc<Shared>) -> Self {
        Self { pipe: Arc::new(pipe), shared: Arc::clone(shared), grown: false, worked: Duration::ZERO, rest: None }
    }

    /// Waits for the next bytes and lends them to `consume`. `None` is the end. Cancel-safe.
    pub async fn read_with<R>(&mut self, consume: impl FnOnce(&[u8]) -> R) -> Option<R> {
        if self.worked >= TURN {
            self.worked = Duration::ZERO;
            tokio::task::yield_now().await;
        }
        tokio::task::consume_budget().await;
        let mut consume = Some(consume);
        while self.rest.is_none() {
            tokio::select! {
                biased;
                _ = self.shared.exit.wait() => self.rest = Some(self.pipe.unread()),
                ready = self.pipe.readable() => {
                    ready.ok()?;
                    match self.read_once(PipeReader::try_read, |bytes| consume.take().map(|consume| consume(bytes))) {
                        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                        result => return result.ok()??,
                    }
                }
            }
        }
        let mut rest = self.rest.take()?;
        let read = self.read_once(|pipe, buffer| pipe.read_unread(&mut rest, buffer), consume?);
        self.rest = Some(rest);
        read.ok()?
    }

    /// Lends `consume` what is in the pipe now, without waiting for more.
    pub fn read_buffered(&mut self, mut consume: impl FnMut(&[u8])) {
        let mut unread = self.pipe.unread();
        while let Ok(Some(())) = self.read_once(|pipe, buffer| pipe.read_unread(&mut unread, buffer), &mut consume) {}
    }

    pub(super) fn watch(&self) -> OutputWatch {
        OutputWatch(Arc::downgrade(&self.pipe))
    }

    /// `Ok(None)` is end-of-file.
    fn read_once<R>(
        &mut self,
        read: impl FnOnce(&PipeReader, &mut [u8]) -> io::Result<usize>,
        consume: impl FnOnce(&[u8]) -> R,
    ) -> io::Result<Option<R>> {
        SCRATCH.with_borrow_mut(|scratch| {
            // From before the read, or the idle check could meet an empty pipe and an old time.
            let _reading = self.shared.suspend_idle();
            let began = Instant::now();
            let length = read(&self.pipe, scratch)?;
            if length >= DEFAULT_PIPE_BYTES && !std::mem::replace(&mut self.grown, true) {
                self.pipe.grow(BUSY_PIPE_BYTES);
            }
            let consumed = (length > 0).then(|| consume(&scratch[..length]));
            self.worked += began.elapsed();
            Ok(consumed)
        })
    }
}

/// The supervisor's view of an `Output`, which does not keep the pipe open.
pub(super) struct OutputWatch(Weak<PipeReader>);

impl OutputWatch {
    pub fn has_unread_bytes(&self) -> bool {
        self.0.upgrade().is_some_and(|pipe| pipe.has_unread_bytes())
    }

    pub fn is_held(&self) -> bool {
        self.0.upgrade().is_some_and(|pipe| pipe.is_held())
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::pin::pin;
    use std::task::Poll;

    use super::*;
    use crate::process::{Command, Process, Settings, runtime, start};

    async fn gives_way(work: impl Future) -> bool {
        let mut work = pin!(work);
        poll_fn(|context| Poll::Ready(work.as_mut().poll(context).is_pending())).await
    }

    #[test]
    fn one_costly_read_is_enough_to_give_way() {
        runtime().unwrap().block_on(async {
            let command = Command::new("echo", ["a"], Settings::default());
            let Process { control, stdout, .. } = start(command).await.unwrap();
            // With the tree gone, no read has anything to wait for.
            assert!(control.finished().await.cleanup.emptied);
            tokio::task::yield_now().await;
            let mut stdout = stdout.unwrap();
            assert!(!gives_way(stdout.read_with(|_| std::thread::sleep(TURN))).await);
            assert!(gives_way(stdout.read_with(|_| ())).await);
        });
    }
}
