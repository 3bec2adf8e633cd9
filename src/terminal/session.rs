//! A running terminal, and the task that reads it.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::emulator::Emulator;
use super::raw::Raw;
use crate::os::{Pty, TerminalSize};
use crate::process::{Command, Control, Environment, Exit, Output, Process, Reason, StartError, start};
use crate::stream::log::Excerpt;

const NAME: &str = "xterm-256color";

/// These describe the terminal that the host runs in.
const HOSTS_VARIABLES: [&str; 7] = ["COLUMNS", "LINES", "TERMCAP", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY"];

/// Drawing gives way to other tasks this often.
const TURN: Duration = Duration::from_millis(1);

/// Only output that was made to be costly takes so many. The first is for one view, and the second for all that is left
/// when the tree is gone.
const MAX_VIEW_TURNS: u32 = 100;
const MAX_LAST_TURNS: u32 = 500;

/// How long a caller that cannot wait draws for itself. After that it has a screen that is a little behind.
const BLOCKING_LIMIT: Duration = Duration::from_millis(50);

/// Makes the variables tell of this terminal. Those that the caller has `chosen` stay as they are.
pub fn introduce(env: &mut Environment, chosen: &[String]) {
    let is_free = |name: &&str| !chosen.iter().any(|it| it == name);
    HOSTS_VARIABLES.into_iter().filter(is_free).for_each(|name| env.remove(name));
    if is_free(&"TERM") {
        env.set("TERM", NAME);
    }
}

#[derive(Clone)]
pub struct Terminal(Arc<Shared>);

struct Shared {
    control: Control,
    /// Closed at the end.
    pty: Mutex<Option<Arc<Pty>>>,
    emulator: Mutex<Emulator>,
    state: watch::Sender<State>,
}

struct State {
    raw: Raw,
    /// Grows whenever the screen may have changed.
    version: u64,
    /// The tree is gone, and all its output is drawn.
    ended: bool,
}

/// What a terminal shows at one moment. The screen's text continues the text that has scrolled off it.
pub struct View {
    pub scrolled: Excerpt,
    pub screen: String,
    pub version: u64,
    pub ended: bool,
}

impl Terminal {
    pub async fn open(mut command: Command, size: TerminalSize) -> Result<Self, StartError> {
        let pty = command.settings.open_terminal(size)?;
        let Process { control, stdout, .. } = start(command).await?;
        let terminal = Self::new(pty, size, control);
        tokio::spawn(terminal.clone().follow(stdout, |_| {}));
        Ok(terminal)
    }

    /// For a command that was started on `pty`. Call `follow` next.
    pub fn new(pty: Arc<Pty>, size: TerminalSize, control: Control) -> Self {
        let state = watch::Sender::new(State { raw: Raw::new(), version: 1, ended: false });
        Self(Arc::new(Shared { control, pty: Some(pty).into(), emulator: Emulator::new(size).into(), state }))
    }

    /// Reads the output until the tree is gone. `observe` sees all of it too.
    pub async fn follow(self, output: Option<Output>, mut observe: impl FnMut(&[u8])) {
        let _ending = Ending(self.clone());
        let Shared { control, emulator, state, .. } = &*self.0;
        let Some(mut output) = output else { return };
        let mut last_turns = MAX_LAST_TURNS;
        loop {
            // What a tree leaves behind is little, and is taken whether or not there is room.
            if !state.borrow().raw.has_room() {
                tokio::select! {
                    () = self.until(|state| state.raw.has_room()) => {}
                    _ = control.finished() => {}
                }
            }
            let reading = output.read_with(|bytes| {
                observe(bytes);
                let is_urgent = emulator.lock().push(bytes);
                state.send_modify(|state| {
                    state.raw.push(bytes);
                    state.version += 1;
                });
                is_urgent
            });
            let Some(is_urgent) = reading.await else { break };
            if is_urgent {
                self.draw_all(&mut last_turns).await;
                let answers = emulator.lock().take_answers();
                // A program whose input is full is not waiting for them.
                self.write_now(answers.as_bytes());
            }
        }
        self.draw_all(&mut last_turns).await;
        control.finished().await;
    }

    pub fn control(&self) -> &Control {
        &self.0.control
    }

    pub async fn finished(&self) -> Exit {
        self.until(|state| state.ended).await;
        self.0.control.finished().await
    }

    /// Types what fits, and gives its length. After the end, all is discarded.
    pub fn write_now(&self, bytes: &[u8]) -> usize {
        // Under the lock, since the system refuses the second of two writers.
        self.0.pty.lock().as_ref().filter(|_| !bytes.is_empty()).map_or(bytes.len(), |pty| pty.write_now(bytes))
    }

    /// Waits while the terminal's input is full, but not beyond the tree's end.
    pub async fn write(&self, mut bytes: &[u8]) -> Result<(), StartError> {
        let failed = |source| StartError::System { action: "write to the terminal", source };
        let Some(writer) = self.0.pty.lock().as_ref().map(|pty| pty.writer()) else { return Ok(()) };
        let writer = writer.map_err(failed)?;
        while !bytes.is_empty() {
            tokio::task::consume_budget().await;
            tokio::select! {
                biased;
                _ = self.0.control.finished() => break,
                written = writer.write(bytes) => match written.map_err(|error| error.kind()) {
                    Ok(written) => bytes = &bytes[written..],
                    Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                    Err(_) => break,
                },
            }
        }
        Ok(())
    }

    /// After the end, the last screen stays as it is.
    pub fn resize(&self, size: TerminalSize) {
        let Some(pty) = self.0.pty.lock().clone() else { return };
        // First, since the program draws for the new size as soon as it hears of it.
        self.drawn_now().resize(size);
        let _ = pty.resize(size);
        self.0.state.send_modify(|state| state.version += 1);
    }

    pub fn screen(&self) -> String {
        self.drawn_now().screen()
    }

    /// Waits until there is more to see than in the `View` that had this version, or nothing more can come.
    pub async fn changed(&self, version: u64) {
        self.until(|state| state.version != version || state.ended).await;
    }

    /// With what has scrolled off from the offset `since`.
    pub async fn view(&self, since: u64) -> View {
        let State { version, ended, .. } = *self.0.state.borrow();
        // No version is 0, so the next view does not wait.
        let version = if self.draw(MAX_VIEW_TURNS).await { version } else { 0 };
        let emulator = self.0.emulator.lock();
        View { scrolled: emulator.scrolled().read(since), screen: emulator.screen(), version, ended }
    }

    /// While there is a reader, the command waits for it.
    pub fn set_has_reader(&self, has_reader: bool) {
        self.0.state.send_modify(|state| state.raw.has_reader = has_reader);
    }

    /// All raw output that is waiting. It is empty only at the end.
    pub async fn read(&self) -> Vec<u8> {
        self.until(|state| !state.raw.is_empty() || state.ended).await;
        let mut bytes = Vec::new();
        self.0.state.send_if_modified(|state| {
            let was_full = !state.raw.has_room();
            bytes = state.raw.take();
            was_full
        });
        bytes
    }

    pub fn size_in_bytes(&self) -> usize {
        let raw_bytes = self.0.state.borrow().raw.size_in_bytes();
        raw_bytes + self.0.emulator.lock().size_in_bytes()
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        let _ = self.0.state.subscribe().wait_for(condition).await;
    }

    /// Returns false if so many turns were not enough.
    async fn draw(&self, turns: u32) -> bool {
        let end = self.0.emulator.lock().end();
        for _ in 0..turns {
            if self.0.emulator.lock().draw(end, TURN) {
                return true;
            }
            tokio::task::yield_now().await;
        }
        false
    }

    /// Once the tree is gone, it uses up `last_turns`, and then discards what it cannot draw in one.
    async fn draw_all(&self, last_turns: &mut u32) {
        while !self.draw(1).await {
            match last_turns.checked_sub(self.0.control.exit().is_some().into()) {
                Some(left) => *last_turns = left,
                None => self.0.emulator.lock().discard(),
            }
        }
    }

    fn drawn_now(&self) -> parking_lot::MutexGuard<'_, Emulator> {
        let mut emulator = self.0.emulator.lock();
        let end = emulator.end();
        emulator.draw(end, BLOCKING_LIMIT);
        emulator
    }
}

/// After a panic too, the tree must end and those who wait must be answered.
struct Ending(Terminal);

impl Drop for Ending {
    fn drop(&mut self) {
        let Shared { control, pty, state, .. } = &*self.0.0;
        control.stop(Reason::Stopped);
        pty.lock().take();
        state.send_modify(|state| state.ended = true);
    }
}
