//! One prompt, one process.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::cli::RunningCli;
use super::dialogue::Dialogue;
use super::error::AgentError;
use super::feed::{Consumer, Producer, feed};
use super::launch::{Launch, launch};
use super::limits::{Alarms, Cut, MAX_HANDSHAKE, TurnClock};
use super::options::AgentOptions;
use super::prompt::TurnRequest;
use super::protocol::ProtocolEvent;
use super::questions::{Answer, Asker};
use crate::events::{Failure, FailureKind, FrameKind, Reader, Summary};
use crate::process::{Control, Exit, Reason, Settings};

/// How long the CLI gets to begin a turn about a task that has ended, and then to exit after its last result.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct AgentResult {
    pub summary: Summary,
    pub exit: Exit,
    pub stderr: String,
}

/// Starts the CLI. The run goes on by itself until its result, or until the consumer leaves.
pub async fn start(
    options: AgentOptions,
    settings: Settings,
    turn: TurnRequest,
    asker: Asker,
) -> Result<Consumer<AgentResult>, AgentError> {
    let background_wait = options.background_wait;
    let Launch { mut cli, mut dialogue, answers, limits, .. } = launch(options, settings, Some(&turn), asker).await?;
    cli.reader().set_filter(turn.events);
    dialogue.prompt(turn, cli.reader());
    let phase = if dialogue.is_in_handshake() { Phase::Starting } else { Phase::Working };
    let run = Run {
        control: cli.control().clone(),
        dialogue,
        clock: TurnClock::start(limits),
        background_wait,
        wind_down: limits.wind_down,
        answered: false,
        phase: (phase, Instant::now()),
        cut: None,
        stop_reason: Reason::Stopped,
    };
    let (producer, consumer) = feed();
    tokio::spawn(run.drive(cli, answers, producer));
    Ok(consumer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The prompt waits for the handshake.
    Starting,
    Working,
    /// The result was an interim one: a background task is outstanding.
    AwaitingTasks,
    /// No task is left, but the CLI may still tell the model how one ended.
    AwaitingTurn,
    /// The last result has come, and the CLI's input is closed.
    AwaitingExit,
    /// The run has been cut short, and the CLI is asked what it has spent.
    WindingDown,
    Stopping,
}

struct Run {
    control: Control,
    dialogue: Dialogue,
    clock: TurnClock,
    background_wait: Duration,
    wind_down: Duration,
    answered: bool,
    /// With the time at which it began.
    phase: (Phase, Instant),
    cut: Option<Cut>,
    stop_reason: Reason,
}

impl Run {
    async fn drive(
        mut self,
        mut cli: RunningCli,
        mut answers: UnboundedReceiver<Answer>,
        producer: Producer<AgentResult>,
    ) {
        let (abort, mut limit_alarms, mut patience_alarms) = (cli.abort_token(), Alarms::default(), Alarms::default());
        while !cli.is_over() {
            if producer.is_abandoned() && self.is_stoppable() {
                self.stop(Cut::Stopped, cli.reader());
            }
            let event = self.dialogue.catch_up(cli.reader()).await;
            self.act_on(event, cli.reader());
            self.follow(cli.reader());
            cli.flush(&mut self.dialogue.outgoing);
            producer.push(cli.reader().take_events());
            self.clock.restart_idle();

            let has_room = producer.has_room();
            let stoppable = self.is_stoppable();
            let excused = !has_room
                || cli.is_held_back()
                || self.dialogue.questions.hold_up_the_cli()
                || !matches!(self.phase.0, Phase::Starting | Phase::Working)
                || cli.reader().progress().in_tool_call;
            let (limit, patience) =
                (self.clock.alarm(excused), self.patience().filter(|_| has_room && !cli.is_held_back() || !stoppable));
            tokio::select! {
                biased;
                () = abort.cancelled(), if stoppable => self.stop(Cut::Aborted, cli.reader()),
                () = producer.consumer_moved(), if stoppable => self.phase.1 = Instant::now(),
                cut = limit_alarms.when_due(limit), if stoppable => self.stop(cut, cli.reader()),
                () = producer.consumer_moved(), if !stoppable => {}
                phase = patience_alarms.when_due(patience) => self.lose_patience(phase, &mut cli),
                Some(answer) = answers.recv() => self.dialogue.pass_on(answer, cli.reader()),
                () = self.dialogue.bell() => {}
                () = cli.listen(has_room, |reader, kind, line| self.read_frame(reader, kind, line)) => {}
            }
        }
        cli.finish_transcript().await;
        self.dialogue.after_exit(cli.reader()).await;
        self.cut = self.cut.or_else(|| self.clock.excess(cli.reader().progress()));
        let stderr = cli.take_stderr();
        let summary = cli.summarize(self.cut, &stderr);
        producer.push(cli.reader().take_events());
        producer.finish(AgentResult { summary, stderr, exit: cli.close().await });
    }

    fn read_frame(&mut self, reader: &mut Reader, kind: FrameKind, line: &str) {
        self.stop_at_excess(reader);
        let event = self.dialogue.read_frame(reader, kind, line);
        self.act_on(event, reader);
    }

    fn stop_at_excess(&mut self, reader: &Reader) {
        if self.is_stoppable()
            && let Some(cut) = self.clock.excess(reader.progress())
        {
            self.stop(cut, reader);
            self.cut = Some(cut);
        }
    }

    fn act_on(&mut self, event: Option<ProtocolEvent>, reader: &mut Reader) {
        self.stop_at_excess(reader);
        match event {
            Some(ProtocolEvent::Answered) => self.answered = true,
            Some(ProtocolEvent::Refused(reason)) => {
                // The refusing frame may have told a better cause.
                if !reader.progress().turn_ended {
                    reader.fail_turn(Failure::new(FailureKind::Startup, reason));
                }
                self.answered = true;
            }
            _ => {}
        }
    }

    fn follow(&mut self, reader: &Reader) {
        let progress = reader.progress();
        self.enter(match self.phase.0 {
            Phase::Starting if self.dialogue.is_in_handshake() && !(progress.turn_running || progress.turn_ended) => {
                Phase::Starting
            }
            Phase::WindingDown if progress.turn_ended => Phase::Stopping,
            phase @ (Phase::WindingDown | Phase::Stopping) => phase,
            _ if !(self.answered && progress.turn_ended) => Phase::Working,
            _ if progress.background_tasks > 0 => Phase::AwaitingTasks,
            _ if progress.turn_may_follow && !self.dialogue.outgoing.closed => Phase::AwaitingTurn,
            _ => Phase::AwaitingExit,
        });
    }

    fn enter(&mut self, phase: Phase) {
        if phase == self.phase.0 {
            return;
        }
        self.phase = (phase, Instant::now());
        match phase {
            Phase::AwaitingExit => self.dialogue.outgoing.close(),
            Phase::Stopping => self.control.stop(self.stop_reason),
            _ => {}
        }
    }

    fn patience(&self) -> Option<(Instant, Phase)> {
        let (phase, since) = self.phase;
        let wait = match phase {
            Phase::Working | Phase::Stopping => return None,
            Phase::Starting => MAX_HANDSHAKE,
            Phase::AwaitingTasks => self.background_wait,
            Phase::WindingDown => self.wind_down,
            Phase::AwaitingTurn => PATIENCE,
            Phase::AwaitingExit => self.dialogue.exit_wait().unwrap_or(PATIENCE),
        };
        Some((since.checked_add(wait)?, phase))
    }

    fn lose_patience(&mut self, phase: Phase, cli: &mut RunningCli) {
        let warning = match phase {
            Phase::Starting => {
                let message = format!("the CLI did not answer the handshake within {} s", MAX_HANDSHAKE.as_secs());
                cli.reader().fail_turn(Failure::new(FailureKind::Startup, message));
                return self.enter(Phase::Stopping);
            }
            Phase::WindingDown => return self.enter(Phase::Stopping),
            Phase::AwaitingTurn => return self.enter(Phase::AwaitingExit),
            Phase::AwaitingExit if self.dialogue.exit_wait().is_some() => {
                cli.stop_reading();
                return self.enter(Phase::Stopping);
            }
            Phase::AwaitingTasks => {
                format!(
                    "background work outlasted backgroundWaitMs ({}) and was stopped",
                    self.background_wait.as_millis()
                )
            }
            _ => "the CLI lingered after its last result and was stopped".to_owned(),
        };
        cli.reader().warn(&warning);
        // What the CLI makes of being stopped must not replace the result that it gave.
        cli.stop_reading();
        self.enter(Phase::Stopping);
    }

    fn is_stoppable(&self) -> bool {
        !matches!(self.phase.0, Phase::WindingDown | Phase::Stopping)
    }

    fn stop(&mut self, cut: Cut, reader: &Reader) {
        (self.cut, self.stop_reason) = (Some(cut).filter(|_| self.phase.0 != Phase::AwaitingExit), cut.reason());
        let winds_down = self.dialogue.wind_down(reader) && !self.wind_down.is_zero();
        self.enter(if winds_down { Phase::WindingDown } else { Phase::Stopping });
    }
}
