//! The task that owns a session's CLI: it runs the turns in order and carries out the caller's orders.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Order;
use super::turn::{QueuedTurn, Turn, TurnResult};
use crate::agent::cli::RunningCli;
use crate::agent::dialogue::Dialogue;
use crate::agent::error::AgentError;
use crate::agent::launch::Launch;
use crate::agent::limits::{Alarms, Cut, Limits};
use crate::agent::protocol::ProtocolEvent;
use crate::agent::questions::Answer;
use crate::events::{Circumstances, Ending, EventFilter, Failure, FailureKind, FrameKind, Reader};
use crate::process::{Control, Exit};

/// How long the CLI gets to exit by itself when the session is closed between turns.
const EXIT_GRACE: Duration = Duration::from_secs(5);

pub async fn drive(launch: Launch, orders: mpsc::UnboundedReceiver<Order>, reports_background_turns: bool) -> Exit {
    let Launch { mut cli, dialogue, answers, limits, .. } = launch;
    let mut driver = Driver {
        control: cli.control().clone(),
        expects_json: cli.expects_json(),
        dialogue,
        limits,
        reports_background_turns,
        queue: VecDeque::new(),
        turn: None,
        is_over_budget: false,
        paused: false,
        life: Life::Open,
    };
    let mut inputs = Inputs { orders, answers, alarms: Alarms::default() };
    while !cli.is_over() {
        driver.step(&mut cli, &mut inputs).await;
    }
    cli.finish_transcript().await;
    driver.dialogue.after_exit(cli.reader()).await;
    inputs.orders.close();
    while let Ok(order) = inputs.orders.try_recv() {
        if let Order::Queue(turn) = order {
            driver.queue.push_back(turn);
        }
    }
    let (stderr, mut blank) = (cli.take_stderr(), cli.reader().blank());
    let circumstances = cli.circumstances(driver.life.cut(), &stderr);
    let mut reader = std::mem::replace(cli.reader(), blank.blank());
    let exit = cli.close().await;
    if let Some(turn) = driver.turn {
        turn.settle(&mut reader, circumstances.clone());
    }
    for queued in driver.queue {
        Turn::new(queued, limits).settle(&mut blank, circumstances.clone());
    }
    exit
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Open,
    /// The CLI's input is closed, and it has until this time to exit.
    Leaving(Instant),
    /// The CLI has until this time to end its turn, and so to say what that has spent.
    WindingDown(Cut, Instant),
    Stopping(Cut),
}

impl Life {
    fn cut(self) -> Option<Cut> {
        match self {
            Self::Open => None,
            Self::Leaving(_) => Some(Cut::Stopped),
            Self::WindingDown(cut, _) | Self::Stopping(cut) => Some(cut),
        }
    }
}

enum Alarm {
    Limit(Cut),
    InterruptIgnored,
    ExitOverdue,
}

/// What the driver waits for, besides the CLI.
struct Inputs {
    orders: mpsc::UnboundedReceiver<Order>,
    answers: mpsc::UnboundedReceiver<Answer>,
    alarms: Alarms,
}

struct Driver {
    control: Control,
    dialogue: Dialogue,
    limits: Limits,
    expects_json: bool,
    reports_background_turns: bool,
    queue: VecDeque<QueuedTurn>,
    turn: Option<Turn>,
    /// Since the latest prompt.
    is_over_budget: bool,
    paused: bool,
    life: Life,
}

impl Driver {
    async fn step(&mut self, cli: &mut RunningCli, Inputs { orders, answers, alarms }: &mut Inputs) {
        let event = self.dialogue.catch_up(cli.reader()).await;
        self.follow(event, cli.reader());
        self.begin_next_turn(cli.reader());
        if self.turn.as_ref().is_some_and(|turn| turn.queued.producer.is_abandoned()) {
            self.interrupt(Some(Cut::Stopped), cli.reader());
        }
        cli.flush(&mut self.dialogue.outgoing);
        let has_room = self.deliver_events(cli.reader());
        let winding_down = self.turn.as_ref().is_some_and(Turn::is_interrupted);
        if self.paused && (winding_down || self.life != Life::Open) {
            self.set_paused(false).await;
        }

        let alarm = self.alarm(!has_room || cli.is_held_back() || cli.reader().progress().in_tool_call);
        let consumer_moved = self.turn.as_ref().map(|turn| turn.queued.producer.consumer_moved());
        let abort = cli.abort_token();
        let takes_orders = self.life == Life::Open;
        tokio::select! {
            biased;
            () = abort.cancelled(), if matches!(self.life, Life::Open | Life::Leaving(_)) => self.wind_down(Cut::Aborted, cli.reader()),
            order = orders.recv(), if takes_orders => self.obey(order.unwrap_or(Order::Close), cli.reader()).await,
            Some(()) = async { consumer_moved?.await; Some(()) } => self.restart_idle(),
            alarm = alarms.when_due(alarm) => self.act_on(alarm, cli),
            Some(answer) = answers.recv() => {
                self.dialogue.pass_on(answer, cli.reader());
                self.restart_idle();
            }
            () = self.dialogue.bell() => {}
            () = cli.listen(has_room, |reader, kind, line| self.read_frame(reader, kind, line)) => self.restart_idle(),
        }
    }

    fn begin_next_turn(&mut self, reader: &mut Reader) {
        while self.turn.is_none()
            && self.life == Life::Open
            && let Some(queued) = self.queue.pop_front()
        {
            let mut turn = Turn::new(queued, self.limits);
            if turn.queued.producer.is_abandoned() {
                turn.settle_unsent(Cut::Stopped, reader);
                continue;
            }
            turn.waiting = reader.progress().turn_running;
            if !turn.waiting {
                reader.discard_turn();
                reader.set_filter(turn.filter);
            }
            self.dialogue.prompt(std::mem::take(&mut turn.queued.request), reader);
            (self.turn, self.is_over_budget) = (Some(turn), false);
        }
    }

    /// Says whether to read on. A turn that has to end cannot wait for its consumer, who may be waiting for that end.
    fn deliver_events(&mut self, reader: &mut Reader) -> bool {
        let Some(turn) = &mut self.turn else { return true };
        turn.queued.producer.push(reader.take_events());
        let has_room = turn.queued.producer.has_room();
        if !has_room && turn.is_interrupted() && std::mem::take(&mut turn.filter) != EventFilter::NONE {
            reader.warn("the consumer was behind when the turn was interrupted, so later events were dropped");
            reader.set_filter(EventFilter::NONE);
        }
        has_room || turn.is_interrupted()
    }

    fn alarm(&self, excused: bool) -> Option<(Instant, Alarm)> {
        match (self.life, &self.turn) {
            (Life::Leaving(deadline) | Life::WindingDown(_, deadline), _) => Some((deadline, Alarm::ExitOverdue)),
            (Life::Stopping(_), _) | (Life::Open, None) => None,
            (Life::Open, Some(turn)) => turn.grace_ends().map(|at| (at, Alarm::InterruptIgnored)).or_else(|| {
                let excused = excused || self.paused || self.dialogue.questions.hold_up_the_cli();
                turn.clock.alarm(excused).map(|(at, cut)| (at, Alarm::Limit(cut)))
            }),
        }
    }

    fn act_on(&mut self, alarm: Alarm, cli: &mut RunningCli) {
        let reader = cli.reader();
        match alarm {
            Alarm::Limit(cut) => self.interrupt(Some(cut), reader),
            Alarm::InterruptIgnored if reader.progress().turn_ended => {
                reader.warn("a command of the interrupted turn may still be running");
                self.end_turn(reader);
            }
            Alarm::InterruptIgnored => {
                reader.warn("the CLI did not obey the interrupt, so it was stopped");
                self.stop(self.turn.as_ref().and_then(|turn| turn.cut).unwrap_or(Cut::Stopped));
            }
            Alarm::ExitOverdue => self.stop(self.life.cut().unwrap_or(Cut::Stopped)),
        }
    }

    async fn obey(&mut self, order: Order, reader: &mut Reader) {
        match order {
            Order::Queue(turn) => self.queue.push_back(turn),
            Order::Abort(number) if self.turn.as_ref().is_some_and(|turn| turn.queued.number == number) => {
                self.interrupt(Some(Cut::Aborted), reader);
            }
            Order::Abort(number) => {
                if let Some(queued) =
                    self.queue.iter().position(|it| it.number == number).and_then(|at| self.queue.remove(at))
                {
                    Turn::new(queued, self.limits).settle_unsent(Cut::Aborted, reader);
                }
            }
            Order::Steer(message, slots, reply) => drop(reply.send(match &mut self.turn {
                Some(turn) if !turn.is_interrupted() => {
                    turn.queued.slots.merge(slots);
                    self.dialogue.steer(&message, reader)
                }
                _ => Err(AgentError::NoTurn),
            })),
            Order::Interrupt(done) => {
                self.interrupt(None, reader);
                if let Some(turn) = &mut self.turn {
                    turn.interrupters.push(done);
                } else if reader.progress().turn_running {
                    self.dialogue.interrupt(reader);
                }
            }
            Order::Pause(_done) => self.set_paused(true).await,
            Order::Resume(_done) => self.set_paused(false).await,
            Order::Close if self.turn.is_some() => self.wind_down(Cut::Stopped, reader),
            Order::Close => {
                self.dialogue.close();
                self.life = Life::Leaving(Instant::now() + self.dialogue.exit_wait().unwrap_or(EXIT_GRACE));
            }
        }
    }

    fn read_frame(&mut self, reader: &mut Reader, kind: FrameKind, line: &str) {
        self.interrupt_at_excess(reader);
        if let (Life::WindingDown(cut, _), FrameKind::TurnEnd) = (self.life, kind) {
            self.stop(cut);
        }
        let event = self.dialogue.read_frame(reader, kind, line);
        self.follow(event, reader);
    }

    fn follow(&mut self, event: Option<ProtocolEvent>, reader: &mut Reader) {
        self.interrupt_at_excess(reader);
        match event {
            Some(ProtocolEvent::Answered) => return self.end_turn(reader),
            Some(ProtocolEvent::Unprompted) => self.end_background_turn(Ending::Irrelevant, reader),
            Some(ProtocolEvent::Begun) if self.turn.as_ref().is_some_and(|turn| turn.waiting) => {
                let joined =
                    Failure::new(FailureKind::Interrupted, "a prompt joined this turn, and its result has the rest");
                self.end_background_turn(Ending::Cut(joined), reader);
            }
            _ => return,
        }
        // What the CLI did by itself is behind us.
        if let Some(turn) = &mut self.turn {
            turn.waiting = false;
            reader.set_filter(turn.filter);
        } else {
            self.dialogue.rest();
        }
    }

    fn end_background_turn(&mut self, ending: Ending, reader: &mut Reader) {
        if matches!(ending, Ending::Irrelevant) && self.turn.is_some() {
            reader.tally.start_counting();
        }
        if !self.reports_background_turns {
            return reader.discard_turn();
        }
        let (turn_usage, circumstances) = (reader.turn_usage(), Circumstances { ending, ..Circumstances::default() });
        let result = TurnResult { turn_usage, summary: reader.take_summary(&circumstances) };
        self.dialogue.report_background_turn(result, reader);
    }

    fn interrupt_at_excess(&mut self, reader: &mut Reader) {
        let progress = reader.progress();
        let cut = match &self.turn {
            Some(turn) => turn.clock.excess(progress).filter(|_| !turn.waiting),
            // What a turn has left running goes on spending its budget.
            None => progress.spent.and_then(|spent| self.limits.budget.excess(spent)).filter(|_| !self.is_over_budget),
        };
        let Some(cut) = cut else { return };
        self.is_over_budget |= cut.failure().kind == FailureKind::Budget;
        if self.turn.is_some() {
            return self.interrupt(Some(cut), reader);
        }
        reader.warn(&format!("work in the background was stopped: {}", cut.failure().message));
        self.dialogue.interrupt(reader);
    }

    fn interrupt(&mut self, cut: Option<Cut>, reader: &Reader) {
        if self.turn.as_mut().is_some_and(|turn| turn.interrupt(cut)) {
            self.dialogue.interrupt(reader);
        }
    }

    fn end_turn(&mut self, reader: &mut Reader) {
        // A result that our own signal brought about is no answer. The turn settles once the tree is gone.
        if let Some(turn) = self.turn.take_if(|_| self.life == Life::Open) {
            turn.settle(reader, Circumstances { expects_json: self.expects_json, ..Circumstances::default() });
            self.dialogue.rest();
        }
    }

    fn wind_down(&mut self, cut: Cut, reader: &Reader) {
        if self.life == Life::Open && !self.limits.wind_down.is_zero() && self.dialogue.wind_down(reader) {
            self.life = Life::WindingDown(cut, Instant::now() + self.limits.wind_down);
        } else {
            self.stop(cut);
        }
    }

    fn stop(&mut self, cut: Cut) {
        self.dialogue.halt();
        self.control.stop(cut.reason());
        self.life = Life::Stopping(cut);
    }

    async fn set_paused(&mut self, paused: bool) {
        if paused {
            self.control.pause().await;
        } else {
            self.control.resume().await;
        }
        self.paused = paused;
        self.restart_idle();
    }

    fn restart_idle(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.clock.restart_idle();
        }
    }
}
