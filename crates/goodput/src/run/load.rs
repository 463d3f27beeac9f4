//! The flags that say when tasks fall due, as one load.

use ledger::{Arrival, Load, Nanos, Pattern, Replay, Step, StopRule, Warmup};
use workload::{Calibrator, Trace, Traffic};

use super::args::{self, LoadArgs};
use super::setup::{Defaults, Variation};

/// A dataset of no more rows than this is sent once, unless the flags say when to stop.
const SMALL_DATASET: u64 = 1000;
pub const USUAL_CONCURRENCY: u32 = 4;

/// Refuses flags that contradict each other.
pub fn check(args: &LoadArgs, variation: &Variation) -> Result<(), String> {
    let first =
        |flags: &[(&'static str, bool)]| flags.iter().find(|(_, is_given)| *is_given).map(|(flag, _)| *flag);
    let rate = ("--rate", variation.rate.is_some());
    let (ramp, steps, trace) = (
        ("--ramp", args.ramp.is_some()),
        ("--steps", args.steps.is_some()),
        ("--trace", args.trace.is_some()),
    );
    let daily = ("--daily", args.daily.is_some());
    let drawn = [
        ("--arrival", args.arrival.is_some()),
        ("--burstiness", args.burstiness.is_some()),
        ("--bursts", args.bursts.is_some()),
    ];
    let (open, shaped) = (first(&[rate, ramp, steps, daily, trace]), first(&[ramp, steps, daily]));
    let problems = [
        open.filter(|_| variation.concurrency.is_some()).map(|flag| {
            format!(
                "--concurrency is a closed loop and {flag} an open one. Give one; --max-in-flight caps a rate"
            )
        }),
        first(&drawn)
            .or(first(&[("--max-in-flight", args.max_in_flight.is_some())]))
            .filter(|_| open.is_none())
            .map(|flag| format!("{flag} shapes an open loop. Add --rate, or leave it out")),
        shaped
            .zip(first(&[
                rate,
                trace,
                ("--steps", ramp.1 && steps.1),
                ("--daily", daily.1 && (ramp.1 || steps.1)),
            ]))
            .map(|(flag, other)| format!("{flag} and {other} both set the rate. Give one")),
        shaped
            .filter(|_| args.requests.is_some())
            .map(|flag| format!("{flag} runs for a time. Give --duration in place of --requests")),
        first(&drawn)
            .filter(|_| trace.1)
            .map(|flag| format!("a trace has its own arrivals. Leave out {flag}")),
        (args.speed.is_some() && rate.1)
            .then(|| "--speed and --rate both say how fast to replay. Give one".into()),
        first(&[("--speed", args.speed.is_some()), ("--slice", args.slice.is_some())])
            .filter(|_| !trace.1)
            .map(|flag| format!("{flag} goes with --trace. Add it, or leave {flag} out")),
        (args.burstiness.is_some() && args.arrival.is_some_and(|arrival| arrival != args::Arrival::Gamma))
            .then(|| "--burstiness is the shape of gamma arrivals. Use --arrival gamma".into()),
        (args.requests.is_some() && args.duration.is_some())
            .then(|| "--requests and --duration both say when to stop. Give one".into()),
        (args.requests.is_some() && args.cooldown.is_some()).then(|| {
            "--cooldown goes with --duration; --requests follows every task to its end. Leave it out".into()
        }),
    ];
    problems.into_iter().flatten().next().map_or(Ok(()), Err)
}

pub fn plan(
    args: &LoadArgs,
    variation: &Variation,
    traffic: &Traffic,
    defaults: &mut Defaults,
) -> Result<Load, String> {
    let trace = traffic.trace.as_deref().filter(|_| !variation.is_alone);
    let replay = trace.map(|trace| replay(args, variation, trace)).transpose()?;
    let stop = stop(args, variation, traffic, trace.zip(replay.as_ref()), defaults);
    let steps = match (args.ramp, stop) {
        (Some([from, to]), StopRule::Duration(length_ns)) => vec![Step { from, to, length_ns }],
        (None, StopRule::Duration(length)) if let Some(rates) = args.daily => cycle(rates, length),
        (None, StopRule::Duration(length)) => {
            args.steps.as_ref().map(|steps| within(&steps.0, length)).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    if mean_rate(&steps) == Some(0.0) {
        return Err("--duration ends before --steps sends anything. Lengthen it".into());
    }
    let max_in_flight = args.max_in_flight;
    let pattern = match (trace.zip(replay.as_ref()), variation.rate.or(mean_rate(&steps))) {
        _ if variation.is_alone => Pattern::Closed { concurrency: 1 },
        (Some((trace, replay)), rate) => {
            let own = format!("{:.3e}", trace.rate().unwrap_or(0.0) * replay.speed)
                .parse()
                .expect("it is a number");
            Pattern::Open { rate: rate.unwrap_or(own), arrival: Arrival::Trace, max_in_flight }
        }
        (None, Some(rate)) => Pattern::Open { rate, arrival: arrival(args, defaults), max_in_flight },
        (None, None) => Pattern::Closed {
            concurrency: defaults.or("--concurrency", variation.concurrency, USUAL_CONCURRENCY),
        },
    };
    let warmup = args.warmup.unwrap_or_else(|| {
        // The probes that calibrate, then enough to bring the server to the load.
        let mut after_probes =
            |tasks: u64| Warmup::Requests(defaults.or("--warmup", None, Calibrator::PROBES + tasks));
        match (pattern, stop) {
            _ if trace.is_some() => after_probes(0),
            (Pattern::Closed { concurrency }, StopRule::Requests(tasks)) => {
                after_probes(tasks.min(concurrency.into()))
            }
            (Pattern::Closed { concurrency }, StopRule::Duration(_)) => after_probes(concurrency.into()),
            (Pattern::Open { rate, .. }, StopRule::Requests(tasks)) => {
                after_probes((rate as u64).min(tasks / 10))
            }
            (Pattern::Open { .. }, StopRule::Duration(length)) => {
                Warmup::Duration(defaults.or("--warmup", None, usual_warmup(length)))
            }
        }
    });
    let LoadArgs { cooldown: cooldown_ns, retries, backoff: backoff_ns, timeout: timeout_ns, .. } = *args;
    let bursts = args.bursts.filter(|_| !variation.is_alone);
    Ok(Load {
        pattern,
        steps,
        bursts,
        trace: replay,
        stop,
        warmup,
        cooldown_ns,
        retries,
        backoff_ns,
        timeout_ns,
    })
}

pub fn usual_warmup(window: Nanos) -> Nanos {
    window.scaled(0.2).min(Nanos::from_secs(30))
}

/// Warm-up cannot flow into a count of tasks, a trace, or steps whose start it would leave to chance.
pub fn drains_warmup(load: &Load) -> bool {
    matches!(load.stop, StopRule::Requests(_))
        || load.trace.is_some()
        || !load.steps.is_empty() && matches!(load.warmup, Warmup::Requests(_))
}

fn replay(args: &LoadArgs, variation: &Variation, trace: &Trace) -> Result<Replay, String> {
    let to_rate = variation.rate.map(|rate| {
        Ok::<_, String>(
            rate / trace
                .rate()
                .ok_or("all of the trace is at one instant, so it has no rate to scale. Leave out --rate")?,
        )
    });
    Ok(Replay {
        file: trace.file.clone(),
        speed: to_rate.transpose()?.or(args.speed).unwrap_or(1.0),
        slice_ns: args.slice.map(|slice| [slice.start, slice.end]),
        shares_blocks: !trace.blocks.is_empty(),
    })
}

fn stop(
    args: &LoadArgs,
    variation: &Variation,
    traffic: &Traffic,
    trace: Option<(&Trace, &Replay)>,
    defaults: &mut Defaults,
) -> StopRule {
    let given = variation
        .stop
        .or(args.requests.map(|tasks| StopRule::Requests(tasks.into())))
        .or(args.duration.map(StopRule::Duration));
    if let Some((trace, replay)) = trace {
        let all = || traffic.tasks_in(trace.rows.len() as u64);
        return match given {
            Some(StopRule::Requests(tasks)) => StopRule::Requests(tasks.min(all())),
            // A window that outlasted the trace would count idle time.
            Some(StopRule::Duration(length)) if length <= trace.length().scaled(1.0 / replay.speed) => {
                StopRule::Duration(length)
            }
            _ => StopRule::Requests(all()),
        };
    }
    let rows = match &traffic.classes[..] {
        [only] if args.ramp.is_none() && args.cooldown.is_none() => {
            only.rows().map(|rows| rows.count()).filter(|&rows| rows <= SMALL_DATASET)
        }
        _ => None,
    };
    given.unwrap_or_else(|| match (&args.steps, rows) {
        (Some(steps), _) => {
            StopRule::Duration(steps.0.iter().fold(Nanos::ZERO, |all, step| all + step.length_ns))
        }
        _ if args.daily.is_some() => {
            StopRule::Duration(defaults.or("--duration", None, Nanos::from_secs(24 * 3600)))
        }
        (None, Some(rows)) => StopRule::Requests(defaults.or("--requests", None, traffic.tasks_in(rows))),
        (None, None) => StopRule::Duration(defaults.or("--duration", None, Nanos::from_secs(30))),
    })
}

/// Those that the window reaches, so that the stated mean is of what was sent.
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

fn arrival(args: &LoadArgs, defaults: &mut Defaults) -> Arrival {
    match (args.arrival, args.burstiness) {
        (Some(args::Arrival::Gamma), shape) | (_, shape @ Some(_)) => {
            Arrival::Gamma { shape: defaults.or("--burstiness", shape, 0.5) }
        }
        (Some(args::Arrival::Constant), _) => Arrival::Constant,
        _ => Arrival::Poisson,
    }
}
