//! The limits on one turn. The engine's own clocks know nothing of tool calls, results or turns, so they stay off.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::events::{Failure, FailureKind, Progress, Usage};
use crate::process::Reason;

pub const MAX_HANDSHAKE: Duration = Duration::from_secs(60);
pub const MAX_WIND_DOWN: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub max_tool_calls: Option<u64>,
    pub budget: Budget,
    /// How long a CLI that is about to be stopped gets to say what it has spent.
    pub wind_down: Duration,
}

/// What one turn may spend.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
}

impl Budget {
    pub fn is_set(self) -> bool {
        self.max_tokens.is_some() || self.max_cost_usd.is_some()
    }

    pub fn excess(self, spent: Usage) -> Option<Cut> {
        let cost = self.max_cost_usd.and_then(|limit| match spent.cost_usd {
            Some(cost) => (cost > limit).then_some(Cut::Cost(limit)),
            None => (spent.tokens() > 0).then_some(Cut::UnknownCost),
        });
        self.max_tokens.filter(|&limit| spent.tokens() > limit).map(Cut::Tokens).or(cost)
    }
}

/// Why we cut a turn short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Timeout(Duration),
    Idle(Duration),
    ToolCalls(u64),
    Tokens(u64),
    Cost(f64),
    UnknownCost,
    Aborted,
    /// The consumer of the events has left, or the session was closed.
    Stopped,
}

impl Cut {
    pub fn failure(self) -> Failure {
        let (kind, message) = match self {
            Self::Timeout(limit) => {
                (FailureKind::Timeout, format!("no result within timeoutMs ({})", limit.as_millis()))
            }
            Self::Idle(limit) => (FailureKind::Idle, format!("no output for idleTimeoutMs ({})", limit.as_millis())),
            Self::ToolCalls(limit) => {
                (FailureKind::MaxToolCalls, format!("more tool calls than maxToolCalls ({limit})"))
            }
            Self::Tokens(limit) => (FailureKind::Budget, format!("more tokens than maxTokens ({limit})")),
            Self::Cost(limit) => (FailureKind::Budget, format!("a cost above maxCostUsd ({limit})")),
            Self::UnknownCost => {
                (FailureKind::Budget, "the CLI has no price for the model, so maxCostUsd cannot be kept".to_owned())
            }
            Self::Aborted => (FailureKind::Aborted, "aborted before the result".to_owned()),
            Self::Stopped => (FailureKind::Aborted, "stopped before the result".to_owned()),
        };
        Failure { kind, message }
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Timeout(_) => Reason::Timeout,
            Self::Idle(_) => Reason::Idle,
            Self::Aborted => Reason::Aborted,
            Self::ToolCalls(_) | Self::Tokens(_) | Self::Cost(_) | Self::UnknownCost | Self::Stopped => Reason::Stopped,
        }
    }

    /// Too much is too much, even if the CLI was done before we had read of it.
    pub fn is_excess(self) -> bool {
        matches!(self, Self::ToolCalls(_) | Self::Tokens(_) | Self::Cost(_) | Self::UnknownCost)
    }
}

/// The clocks of a turn that has begun.
#[derive(Debug)]
pub struct TurnClock {
    limits: Limits,
    began: Instant,
    quiet_since: Instant,
}

impl TurnClock {
    pub fn start(limits: Limits) -> Self {
        let now = Instant::now();
        Self { limits, began: now, quiet_since: now }
    }

    /// The CLI has said something, or an excuse for its silence has ended.
    pub fn restart_idle(&mut self) {
        self.quiet_since = Instant::now();
    }

    /// The limit that runs out first. Silence is `excused` while the CLI waits for a tool or for us.
    pub fn alarm(&self, excused: bool) -> Option<(Instant, Cut)> {
        let timeout = self.limits.timeout.and_then(|limit| Some((self.began.checked_add(limit)?, Cut::Timeout(limit))));
        let idle = self.limits.idle_timeout.filter(|_| !excused);
        let idle = idle.and_then(|limit| Some((self.quiet_since.checked_add(limit)?, Cut::Idle(limit))));
        timeout.into_iter().chain(idle).min_by_key(|&(at, _)| at)
    }

    pub fn excess(&self, progress: Progress) -> Option<Cut> {
        let calls = self.limits.max_tool_calls.filter(|&limit| progress.tool_calls > limit).map(Cut::ToolCalls);
        calls.or_else(|| self.limits.budget.excess(progress.spent?))
    }
}

/// The most that an alarm waits for what happened while the host could not run.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// Sounds alarms. One that is late, as after Ctrl-Z, first waits as long again: what it is about may long have happened.
#[derive(Debug, Default)]
pub struct Alarms {
    /// The alarm that was found to be due, and when it sounds. The wait is often cancelled, and must not start anew.
    late: Option<(Instant, Instant)>,
}

impl Alarms {
    /// Gives the alarm's value at its time. Without an alarm, never returns. Cancel-safe.
    pub async fn when_due<T>(&mut self, alarm: Option<(Instant, T)>) -> T {
        let Some((at, value)) = alarm else { return std::future::pending().await };
        sleep_until(at).await;
        self.late.take_if(|(found, _)| *found != at);
        sleep_until(self.late.get_or_insert_with(|| (at, Instant::now() + at.elapsed().min(MAX_CATCH_UP))).1).await;
        value
    }
}
