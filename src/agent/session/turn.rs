//! One turn of a session, from its prompt to its result.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::Done;
use crate::agent::feed::Producer;
use crate::agent::limits::{Cut, Limits, TurnClock};
use crate::agent::prompt::TurnRequest;
use crate::events::{Circumstances, Ending, EventFilter, FailureKind, Reader, Summary, Usage};

/// How long the CLI gets to end a turn that was interrupted.
const INTERRUPT_GRACE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct TurnResult {
    pub summary: Summary,
    pub turn_usage: Option<Usage>,
}

pub struct QueuedTurn {
    /// By which the caller can abort it.
    pub number: u32,
    pub request: TurnRequest,
    /// In place of the session's. `Duration::MAX` lifts that.
    pub timeout: Option<Duration>,
    pub producer: Producer<TurnResult>,
    /// Its prompt's and its steering messages'.
    pub slots: OwnedSemaphorePermit,
}

/// The turn at the head of the queue.
pub struct Turn {
    pub queued: QueuedTurn,
    pub filter: EventFilter,
    /// The CLI is still in a turn of its own, whose events are not this one's.
    pub waiting: bool,
    pub clock: TurnClock,
    pub cut: Option<Cut>,
    interrupted_at: Option<Instant>,
    /// Calls to `interrupt` that wait for the end of this turn.
    pub interrupters: Vec<Done>,
}

impl Turn {
    pub fn new(queued: QueuedTurn, limits: Limits) -> Self {
        Self {
            filter: queued.request.events,
            clock: TurnClock::start(Limits { timeout: queued.timeout.or(limits.timeout), ..limits }),
            queued,
            waiting: false,
            cut: None,
            interrupted_at: None,
            interrupters: Vec::new(),
        }
    }

    /// Says whether this is the first interruption, whose cause stands. `None` is the caller's own `interrupt`.
    pub fn interrupt(&mut self, cut: Option<Cut>) -> bool {
        let is_first = self.interrupted_at.is_none();
        if is_first {
            (self.cut, self.interrupted_at) = (cut, Some(Instant::now()));
        }
        is_first
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted_at.is_some()
    }

    pub fn grace_ends(&self) -> Option<Instant> {
        self.interrupted_at.map(|at| at + INTERRUPT_GRACE)
    }

    /// For a turn whose prompt was never sent.
    pub fn settle_unsent(mut self, cut: Cut, reader: &Reader) {
        self.interrupt(Some(cut));
        self.settle(&mut reader.blank(), Circumstances::default());
    }

    /// Takes the summary out of the reader, and delivers it after the last events.
    pub fn settle(self, reader: &mut Reader, mut circumstances: Circumstances) {
        if let Some(cut) = self.cut {
            circumstances.ending = Ending::Cut(cut.failure());
        }
        let turn_usage = reader.turn_usage();
        let mut summary = reader.take_summary(&circumstances);
        // The CLI was up when the session opened, even if it never began this turn.
        if let Some(failure) = summary.failure.as_mut().filter(|failure| failure.kind == FailureKind::Startup) {
            failure.kind = FailureKind::Exit;
        }
        self.queued.producer.push(reader.take_events());
        reader.set_filter(EventFilter::NONE);
        self.queued.producer.finish(TurnResult { summary, turn_usage });
    }
}
