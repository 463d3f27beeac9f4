//! The measurement window: the part of a run that the figures are about.

use std::str::FromStr;

use ledger::{Attempt, Nanos, Phase, Task, TaskKind};
use serde::Serialize;

/// `[start, end)`, counted from the end of warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub start: Nanos,
    pub end: Nanos,
}

impl FromStr for Interval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (start, end) = text.split_once("..").unwrap_or(("", text));
        let start = if matches!(start.trim(), "" | "0") { Nanos::ZERO } else { start.parse()? };
        if end.trim().is_empty() {
            return Err("a window needs its end, as in 10s..70s".into());
        }
        let end = end.parse()?;
        if start < end { Ok(Self { start, end }) } else { Err("a window must end after it starts".into()) }
    }
}

/// How the window was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WindowDesign {
    /// From the first scheduled send time to the last end.
    Span,
    /// A set length of time, with load before and after it.
    Fixed,
}

/// The measurement window, and what was in flight at its edges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct WindowReport {
    pub design: WindowDesign,
    /// Unknown for a log with no times and no stated duration.
    pub seconds: Option<f64>,
    /// From the end of warm-up.
    pub start_s: f64,
    /// Requests in flight at the start, and their tokens inside the window.
    pub carried_in: Carried,
    /// Requests in flight at the end, and their tokens after the window.
    pub carried_out: Carried,
}

/// Requests that cross one edge of the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Carried {
    pub tasks: u64,
    pub tokens: u64,
}

/// Where a request lies in relation to the window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindowPlace {
    /// It was scheduled in the window.
    Entered,
    /// It was scheduled earlier, and was still in flight at the start.
    CarriedIn,
    Outside,
}

/// The measurement window, on the ledger's own clock.
#[derive(Clone, Copy, Default)]
pub(crate) enum Window {
    #[default]
    Span,
    /// `is_own` if it is the one for which a table's `tokens_in_window` were counted.
    Fixed { start: Nanos, end: Nanos, is_own: bool },
}

impl Window {
    pub fn place(self, task: &Task) -> WindowPlace {
        match self {
            _ if task.kind == TaskKind::Idle => WindowPlace::Outside,
            Self::Span if task.phase == Phase::Measured => WindowPlace::Entered,
            Self::Fixed { start, .. } if task.due < start && task.last_seen() >= start => {
                WindowPlace::CarriedIn
            }
            // A merged run's own window may reach into the cool-down of its earliest shard.
            Self::Fixed { is_own: true, .. } if task.phase == Phase::Cooldown => WindowPlace::Outside,
            Self::Fixed { start, end, .. }
                if task.phase != Phase::Warmup && (start..end).contains(&task.due) =>
            {
                WindowPlace::Entered
            }
            _ => WindowPlace::Outside,
        }
    }

    pub fn contains(self, time: Nanos) -> bool {
        match self {
            Self::Span => true,
            Self::Fixed { start, end, .. } => (start..end).contains(&time),
        }
    }

    pub fn is_over_by(self, time: Nanos) -> bool {
        matches!(self, Self::Fixed { end, .. } if time >= end)
    }

    /// Of an attempt's tokens, those delivered inside the window and those after it.
    pub fn split(self, attempt: &Attempt, tokens: u64) -> (u64, u64) {
        let Self::Fixed { start, end, is_own } = self else { return (tokens, 0) };
        if is_own && let Some(inside) = attempt.tokens_in_window {
            let inside = tokens.min(inside.into());
            return (inside, if attempt.ending.last_token_ns >= Some(end) { tokens - inside } else { 0 });
        }
        let by_end = delivered_before(attempt, tokens, end);
        (by_end - delivered_before(attempt, tokens, start), tokens - by_end)
    }
}

/// Tokens are spread evenly over their events, or where those are unknown, from the first token to the last.
fn delivered_before(attempt: &Attempt, tokens: u64, edge: Nanos) -> u64 {
    let ending = &attempt.ending;
    if let Some(times @ [_, ..]) = ending.token_times_ns.as_deref() {
        let (events, before) = (times.len() as u64, times.partition_point(|&time| time < edge) as u64);
        return (tokens * before + events / 2) / events;
    }
    let last = ending.last_token_ns.or(ending.ended_ns).or(ending.first_token_ns).unwrap_or(attempt.begun);
    let first = ending.first_token_ns.unwrap_or(last);
    if edge > last {
        tokens
    } else if edge <= first || tokens == 0 {
        0
    } else {
        let passed = (edge - first).0 as u128 * u128::from(tokens - 1);
        (passed.div_ceil((last - first).0 as u128) as u64).max(1)
    }
}
