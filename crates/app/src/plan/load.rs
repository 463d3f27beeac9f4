//! From the load that was asked for to the one that is sent, with every default chosen.

use std::fmt::Display;

use ledger::{Arrival, Load, Nanos, Pattern, Replay, Step, StopRule, Warmup};
use workload::{Calibrator, Trace, Traffic};

use super::replay::last_due;
use crate::Result;
use crate::spec::{LoadSpec, PatternSpec, Rate, ReplaySpeed};

/// A dataset of no more rows than this is sent once, unless the user says when to stop.
const SMALL_DATASET: u64 = 1000;

/// The options that the user left out, with the values chosen for them, to be shown before a run.
#[derive(Clone, Default)]
pub struct Defaults(pub Vec<String>);

impl Defaults {
    /// Records the value chosen for a flag, and returns it.
    pub fn choose<T: Display>(&mut self, flag: &str, value: T) -> T {
        let choice = format!("{flag} {value}");
        if !self.0.contains(&choice) {
            self.0.push(choice);
        }
        value
    }

    pub fn forget(&mut self, flag: &str) {
        self.0.retain(|choice| !choice.starts_with(flag));
    }
}

pub fn plan(spec: &LoadSpec, traffic: &Traffic, defaults: &mut Defaults) -> Result<Load> {
    let max_in_flight = spec.max_in_flight;
    let (mut steps, mut bursts, mut replay) = (Vec::new(), None, None);
    let closed = |defaults: &mut Defaults| {
        let usual = || defaults.choose("--concurrency", PatternSpec::DEFAULT_CONCURRENCY);
        Pattern::Closed { concurrency: spec.pattern.concurrency().unwrap_or_else(usual) }
    };
    let all = || traffic.tasks_in(traffic.trace.as_ref().map_or(0, |trace| trace.rows.len() as u64));
    let each_once = |defaults: &mut Defaults| {
        spec.stop.unwrap_or_else(|| StopRule::Requests(defaults.choose("--requests", all())))
    };
    let sessions = traffic.trace.as_deref().filter(|trace| trace.scripts.is_some());
    let (stop, pattern) = match &spec.pattern {
        PatternSpec::Closed { .. } | PatternSpec::Replay { speed: ReplaySpeed::Agents(_), .. } => {
            (spec.stop.unwrap_or_else(|| default_stop(spec, traffic, defaults)), closed(defaults))
        }
        PatternSpec::Replay { speed: ReplaySpeed::Factor(_), .. }
            if sessions.is_some_and(|it| !it.is_timed) =>
        {
            (each_once(defaults), closed(defaults))
        }
        // Sessions with no recorded starts, or all with the same, have no rate to scale.
        &PatternSpec::Replay { speed: ReplaySpeed::MeanRate(rate), .. }
            if sessions.is_some_and(|it| it.rate().is_none()) =>
        {
            (each_once(defaults), Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight })
        }
        PatternSpec::Open { rate, arrival, burstiness, bursts: own } => {
            let stop = spec.stop.unwrap_or_else(|| default_stop(spec, traffic, defaults));
            if let StopRule::Duration(length) = stop {
                steps = steps_of(rate, length);
            }
            let Some(rate) = spec.pattern.rate().or(mean_rate(&steps)).filter(|&rate| rate > 0.0) else {
                refuse!("--duration ends before --steps sends anything. Lengthen it");
            };
            if let (Arrival::Gamma { shape }, None) = (arrival, burstiness) {
                defaults.choose("--burstiness", shape);
            }
            bursts = *own;
            (stop, Pattern::Open { rate, arrival: *arrival, max_in_flight })
        }
        PatternSpec::Replay { speed, slice, .. } => {
            let trace = traffic.trace.as_deref().expect("a replay's trace has been read");
            let (speed, rate) = speed_and_rate(*speed, trace)?;
            replay = Some(Replay {
                file: trace.file.clone(),
                speed,
                slice_ns: slice.map(|slice| [slice.start, slice.end]),
                shares_blocks: !trace.blocks.is_empty(),
            });
            let starts = trace.rows.iter().map(|row| (row.at - trace.rows[0].at).scaled(1.0 / speed));
            let stop = match spec.stop {
                Some(StopRule::Requests(count)) => StopRule::Requests(count.min(all())),
                // A window that outlasted the trace would count idle time.
                Some(stop @ StopRule::Duration(length))
                    if Some(length) <= last_due(traffic, starts.clone()) =>
                {
                    stop
                }
                _ => StopRule::Requests(all()),
            };
            (stop, Pattern::Open { rate, arrival: Arrival::Trace, max_in_flight })
        }
    };
    if let (Pattern::Closed { .. }, Some(_)) =
        (pattern, max_in_flight.filter(|_| spec.pattern.concurrency().is_none()))
    {
        refuse!(
            "--max-in-flight caps an open loop, and the trace does not say when its sessions begin. Add --rate"
        );
    }
    Ok(Load {
        pattern,
        steps,
        bursts,
        trace: replay,
        stop,
        warmup: spec.warmup.unwrap_or_else(|| default_warmup(pattern, stop, traffic, defaults)),
        cooldown_ns: spec.cooldown,
        retries: spec.retries,
        backoff_ns: spec.backoff,
        timeout_ns: spec.timeout,
    })
}

/// The default warm-up before a window of this length.
pub fn warmup_time(window: Nanos) -> Nanos {
    window.scaled(0.2).min(Nanos::from_secs(30))
}

/// Whether warm-up must end before the measured load begins. It cannot flow into a count of requests or a trace,
/// nor into steps whose start it would leave to chance. Nor can it be a count of sessions, which may last for hours.
pub fn drains_warmup(load: &Load, plays_sessions: bool) -> bool {
    matches!(load.stop, StopRule::Requests(_))
        || load.trace.is_some()
        || (plays_sessions || !load.steps.is_empty()) && matches!(load.warmup, Warmup::Requests(_))
}

/// The calibration probes, and then enough to bring the server up to the load.
fn default_warmup(pattern: Pattern, stop: StopRule, traffic: &Traffic, defaults: &mut Defaults) -> Warmup {
    let requests = match (pattern, stop) {
        (Pattern::Open { arrival: Arrival::Trace, .. }, _) => 0,
        (_, StopRule::Requests(_)) if traffic.plays_scripts() => 0,
        (_, StopRule::Duration(length)) if traffic.plays_scripts() => {
            return Warmup::Duration(defaults.choose("--warmup", warmup_time(length)));
        }
        (Pattern::Closed { concurrency }, StopRule::Requests(count)) => count.min(concurrency.into()),
        (Pattern::Closed { concurrency }, StopRule::Duration(_)) => concurrency.into(),
        (Pattern::Open { rate, .. }, StopRule::Requests(count)) => (rate as u64).min(count / 10),
        (Pattern::Open { .. }, StopRule::Duration(length)) => {
            return Warmup::Duration(defaults.choose("--warmup", warmup_time(length)));
        }
    };
    Warmup::Requests(defaults.choose("--warmup", Calibrator::PROBES + requests))
}

fn default_stop(spec: &LoadSpec, traffic: &Traffic, defaults: &mut Defaults) -> StopRule {
    let rate = if let PatternSpec::Open { rate, .. } = &spec.pattern { Some(rate) } else { None };
    let rows = if let [only] = &traffic.classes[..] { only.rows().map(|rows| rows.count()) } else { None };
    match (rate, rows) {
        (Some(Rate::Steps(steps)), _) => {
            StopRule::Duration(steps.iter().fold(Nanos::ZERO, |all, step| all + step.length_ns))
        }
        (Some(Rate::Daily(_)), _) => {
            StopRule::Duration(defaults.choose("--duration", Nanos::from_secs(86_400)))
        }
        (None | Some(Rate::Steady(_)), Some(rows @ ..=SMALL_DATASET)) if spec.cooldown.is_none() => {
            StopRule::Requests(defaults.choose("--requests", traffic.tasks_in(rows)))
        }
        _ => StopRule::Duration(defaults.choose("--duration", Nanos::from_secs(30))),
    }
}

/// The replay's speed, and the mean rate that it gives.
fn speed_and_rate(speed: ReplaySpeed, trace: &Trace) -> Result<(f64, f64)> {
    match (speed, trace.rate()) {
        (ReplaySpeed::MeanRate(rate), _) if !trace.is_timed => Ok((rate, rate)),
        _ if !trace.is_timed => refuse!(
            "{}: it has sessions, and does not say when they begin. Give --rate, in sessions a second",
            trace.file.path
        ),
        (ReplaySpeed::Factor(speed), own) => {
            let four_digits = format!("{:.3e}", own.unwrap_or(0.0) * speed);
            Ok((speed, four_digits.parse().expect("it is a number")))
        }
        (ReplaySpeed::MeanRate(rate), Some(own)) => Ok((rate / own, rate)),
        _ => refuse!(
            "every request in the trace has the same time, so it has no rate to scale. Leave out --rate"
        ),
    }
}

/// A changing rate as straight pieces. A steady one has none.
fn steps_of(rate: &Rate, length: Nanos) -> Vec<Step> {
    match *rate {
        Rate::Steady(_) => Vec::new(),
        Rate::Ramp([from, to]) => vec![Step { from, to, length_ns: length }],
        Rate::Steps(ref steps) => within(steps, length),
        Rate::Daily(rates) => cycle(rates, length),
    }
}

/// The steps that the window reaches, so that the stated mean is of what was sent.
fn within(steps: &[Step], window: Nanos) -> Vec<Step> {
    let cut = steps.iter().scan(window, |left, step| {
        let length_ns = step.length_ns.min(*left);
        let reached = step.from + (step.to - step.from) * length_ns.secs() / step.length_ns.secs();
        *left = *left - length_ns;
        let to = if length_ns < step.length_ns { reached } else { step.to };
        (length_ns > Nanos::ZERO).then_some(Step { from: step.from, to, length_ns })
    });
    cut.collect()
}

/// A cosine from its trough, in straight pieces.
fn cycle([low, high]: [f64; 2], length: Nanos) -> Vec<Step> {
    const PIECES: u32 = 12;
    let share = |piece: u32| f64::from(piece) / f64::from(PIECES);
    let rate = |piece: u32| {
        ((low + (high - low) * (1.0 - (share(piece) * std::f64::consts::TAU).cos()) / 2.0) * 1e4).round()
            / 1e4
    };
    let step = |piece| Step { from: rate(piece), to: rate(piece + 1), length_ns: length.scaled(share(1)) };
    (0..PIECES).map(step).collect()
}

fn mean_rate(steps: &[Step]) -> Option<f64> {
    let seconds: f64 = steps.iter().map(|step| step.length_ns.secs()).sum();
    let tasks: f64 = steps.iter().map(|step| (step.from + step.to) / 2.0 * step.length_ns.secs()).sum();
    (seconds > 0.0).then(|| (tasks / seconds * 1e4).round() / 1e4)
}
