//! When requests are sent, and for how long.

use std::path::PathBuf;

use audit::Interval;
use ledger::{Arrival, Bursts, Nanos, Step, StopRule, Warmup};
use workload::Calibrator;

use super::values::{self, single, whole};
use crate::options::rules;
use crate::{Choices, Options, Result};

pub const ARRIVALS: Choices<Arrival> = &[
    ("poisson", Arrival::Poisson),
    ("constant", Arrival::Constant),
    ("gamma", Arrival::Gamma { shape: 0.5 }),
];

/// The load as the user asked for it. What is `None` is chosen when the run is planned.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadSpec {
    pub pattern: PatternSpec,
    /// A cap on an open loop's requests in flight.
    pub max_in_flight: Option<u32>,
    pub stop: Option<StopRule>,
    pub warmup: Option<Warmup>,
    pub cooldown: Option<Nanos>,
    pub timeout: Nanos,
    pub retries: u32,
    pub backoff: Nanos,
}

/// What decides each request's send time.
#[derive(Clone, Debug, PartialEq)]
pub enum PatternSpec {
    /// A closed loop: each request is sent when another ends.
    Closed { concurrency: Option<u32> },
    /// An open loop with generated arrivals. `burstiness` overrides the usual shape of gamma arrivals.
    Open { rate: Rate, arrival: Arrival, burstiness: Option<f64>, bursts: Option<Bursts> },
    /// A trace's arrivals, or its sessions.
    Replay { trace: PathBuf, speed: ReplaySpeed, slice: Option<Interval> },
}

/// An open loop's requests a second, over time.
#[derive(Clone, Debug, PartialEq)]
pub enum Rate {
    Steady(f64),
    /// From the first rate to the second.
    Ramp([f64; 2]),
    Steps(Vec<Step>),
    /// From the low rate to the high one, and back.
    Daily([f64; 2]),
}

/// How fast a trace is replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplaySpeed {
    Factor(f64),
    /// The speed that gives this mean rate.
    MeanRate(f64),
    /// As fast as this many agents play its sessions, in a closed loop.
    Agents(u32),
}

impl LoadSpec {
    pub(crate) fn read(options: &mut Options) -> Result<Self> {
        options.check(rules::LOAD)?;
        let requests = options.get("requests", whole::<1, 1_000_000_000>)?;
        let duration = options.get("duration", values::some_time)?;
        let is_unlimited = options.clone().text("rate").is_some_and(|rate| values::is_unlimited(&rate));
        // A burst of every request needs no warm-up as large as itself.
        let is_burst = is_unlimited && !options.has("max-in-flight");
        Ok(Self {
            pattern: if is_unlimited {
                PatternSpec::unlimited(options, requests)?
            } else {
                PatternSpec::read(options)?
            },
            max_in_flight: options.get("max-in-flight", values::concurrency)?,
            stop: requests.map(|count| StopRule::Requests(count.into())).or(duration.map(StopRule::Duration)),
            warmup: options
                .get("warmup", values::warmup)?
                .or(is_burst.then_some(Warmup::Requests(Calibrator::PROBES))),
            cooldown: options.value("cooldown")?,
            timeout: options.get("timeout", values::some_time)?.unwrap_or(Nanos::from_secs(600)),
            retries: options.get("retries", whole::<0, 100>)?.unwrap_or(0),
            backoff: options.value("backoff")?.unwrap_or(Nanos::from_millis(500)),
        })
    }

    pub(crate) fn requests(&self) -> Option<u64> {
        if let Some(StopRule::Requests(count)) = self.stop { Some(count) } else { None }
    }

    pub(crate) fn duration(&self) -> Option<Nanos> {
        if let Some(StopRule::Duration(length)) = self.stop { Some(length) } else { None }
    }
}

impl PatternSpec {
    /// The concurrency of a closed loop that is given none.
    pub(crate) const DEFAULT_CONCURRENCY: u32 = 4;

    fn read(options: &mut Options) -> Result<Self> {
        let steady = options.get("rate", single(values::rate))?;
        if let Some(trace) = options.path("trace")? {
            let factor = ReplaySpeed::Factor(options.get("speed", values::positive)?.unwrap_or(1.0));
            let agents = options.get("concurrency", single(values::concurrency))?.map(ReplaySpeed::Agents);
            let speed = steady.map(ReplaySpeed::MeanRate).or(agents).unwrap_or(factor);
            return Ok(Self::Replay { trace, speed, slice: options.value("slice")? });
        }
        let rate = (steady.map(Rate::Steady))
            .or(options.get("ramp", values::ramp)?.map(Rate::Ramp))
            .or(options.get("steps", values::steps)?.map(Rate::Steps))
            .or(options.get("daily", values::ramp)?.map(Rate::Daily));
        let Some(rate) = rate else {
            return Ok(Self::Closed {
                concurrency: options.get("concurrency", single(values::concurrency))?,
            });
        };
        let burstiness = options.get("burstiness", values::shape)?;
        let arrival = match (options.choice("arrival", ARRIVALS)?, burstiness) {
            (None | Some(Arrival::Gamma { .. }), Some(shape)) => Arrival::Gamma { shape },
            (_, Some(_)) => refuse!("--burstiness applies only to gamma arrivals. Use --arrival gamma"),
            (arrival, None) => arrival.unwrap_or(Arrival::Poisson),
        };
        Ok(Self::Open { rate, arrival, burstiness, bursts: options.get("bursts", values::bursts)? })
    }

    /// `--rate inf` sends each request as soon as it may. That is a closed loop, as wide as its cap or else as the run.
    fn unlimited(options: &mut Options, requests: Option<u32>) -> Result<Self> {
        options.text("rate");
        if let Some(name) = ["trace", "arrival", "burstiness", "bursts"].iter().find(|name| options.has(name))
        {
            refuse!(
                "--rate inf sends every request at once, and --{name} spaces them out. Give one of the two"
            );
        }
        match options.get("max-in-flight", values::concurrency)?.or(requests) {
            Some(width) if width <= values::MOST_CONCURRENCY => Ok(Self::Closed { concurrency: Some(width) }),
            _ => refuse!(
                "--rate inf needs a bound. Add --requests 200 to send that many at once (at most {}), \
                 or --max-in-flight 64 to keep that many in flight",
                values::MOST_CONCURRENCY
            ),
        }
    }

    /// The concurrency, if the user gave one.
    pub(crate) fn concurrency(&self) -> Option<u32> {
        match *self {
            Self::Closed { concurrency } => concurrency,
            Self::Replay { speed: ReplaySpeed::Agents(agents), .. } => Some(agents),
            _ => None,
        }
    }

    /// The rate, if the user gave a single one.
    pub(crate) fn rate(&self) -> Option<f64> {
        match *self {
            Self::Open { rate: Rate::Steady(rate), .. }
            | Self::Replay { speed: ReplaySpeed::MeanRate(rate), .. } => Some(rate),
            _ => None,
        }
    }
}
