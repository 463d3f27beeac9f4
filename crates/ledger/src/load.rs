//! The load of a run, as its manifest records it: how requests arrive, and for how long.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Nanos, SourceFile};

/// When requests are sent, for how long, and how they are retried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// With steps or a trace, its rate is the mean rate.
    pub pattern: Pattern,
    /// How the rate changes from the end of warm-up. The last rate holds afterwards.
    #[serde(default)]
    pub steps: Vec<Step>,
    pub bursts: Option<Bursts>,
    pub trace: Option<Replay>,
    pub stop: StopRule,
    pub warmup: Warmup,
    /// How long the window's requests are waited for after it closes. Null is until they end.
    pub cooldown_ns: Option<Nanos>,
    pub retries: u32,
    pub backoff_ns: Nanos,
    pub timeout_ns: Nanos,
}

/// A stretch of time in which the rate changes linearly from one value to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub from: f64,
    pub to: f64,
    pub length_ns: Nanos,
}

/// Bursts at `factor` times the rate between them. Their lengths and spacing are random, with these means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bursts {
    pub factor: f64,
    pub length_ns: Nanos,
    pub every_ns: Nanos,
}

/// A trace whose arrival times are replayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub file: SourceFile,
    /// How many times faster than it was recorded.
    pub speed: f64,
    /// The part that is replayed, on the trace's own clock, counted from its first row.
    pub slice_ns: Option<[Nanos; 2]>,
    /// The trace names the prefix blocks that its prompts share.
    pub shares_blocks: bool,
}

/// A closed loop, which keeps a number of requests in flight, or an open loop, which sends at a rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "loop", rename_all = "snake_case")]
pub enum Pattern {
    Closed { concurrency: u32 },
    Open { rate: f64, arrival: Arrival, max_in_flight: Option<u32> },
}

impl Pattern {
    /// The most requests in flight at once, if there is a limit.
    pub fn slots(self) -> Option<u32> {
        match self {
            Self::Closed { concurrency } => Some(concurrency),
            Self::Open { max_in_flight, .. } => max_in_flight,
        }
    }
}

/// The arrival process of an open loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Arrival {
    Poisson,
    Constant,
    /// A shape below 1 is burstier than Poisson, and one above is more even.
    #[strum(to_string = "gamma({shape})")]
    Gamma {
        shape: f64,
    },
    Trace,
}

/// How much is measured: a number of requests, or a length of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopRule {
    Requests(u64),
    #[serde(rename = "duration_ns")]
    Duration(Nanos),
}

/// How much load comes before the measured window: a number of requests, or a length of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warmup {
    Requests(u64),
    #[serde(rename = "duration_ns")]
    Duration(Nanos),
}

impl Warmup {
    pub const NONE: Self = Self::Requests(0);

    pub fn is_none(self) -> bool {
        matches!(self, Self::Requests(0) | Self::Duration(Nanos::ZERO))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { from, to, length_ns } = self;
        if from == to { write!(out, "{from}:{length_ns}") } else { write!(out, "{from}..{to}:{length_ns}") }
    }
}

impl fmt::Display for Bursts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x:{}:{}", self.factor, self.length_ns, self.every_ns)
    }
}

/// The spelling by which loads are compared, whichever tool sent them.
impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Closed { concurrency } => write!(out, "concurrency {concurrency}"),
            Self::Open { rate, arrival, max_in_flight: None } => write!(out, "{arrival} {rate}/s"),
            Self::Open { rate, arrival, max_in_flight: Some(cap) } => {
                write!(out, "{arrival} {rate}/s, at most {cap} in flight")
            }
        }
    }
}
