//! The requests that a run of the same workload would send, on virtual time.

use fleet::{Profile, Request, Sample, Slos};
use ledger::{Arrival, InputTokens, Nanos, OutputTokens, Slo, StopRule, Warmup};
use workload::{Class, Schedule, Trace};

use crate::plan::{LONGEST, Planner, WorkloadPlan, warmup_time};
use crate::spec::{PatternSpec, Rate, WorkloadSpec};
use crate::{Context, Result};

/// The most requests in one simulation. Each takes about a hundred bytes, on every thread.
const MAX_TASKS: usize = 5_000_000;
const DEFAULT_LENGTH: Nanos = Nanos::from_secs(3600);
/// Load goes on for this long after a window, as it does in a run.
const COOLDOWN: Nanos = Nanos::from_secs(120);

/// A workload under one seed, as a simulated fleet is offered it.
pub struct OfferedLoad {
    pub plan: WorkloadPlan,
    pub seed: u64,
    profile: Profile,
}

impl OfferedLoad {
    /// The workload under each of so many seeds. The user is told what it is.
    pub fn seeded(spec: &WorkloadSpec, profile: Profile, seeds: u64, context: &Context) -> Result<Vec<Self>> {
        let mut planner = Planner::read_to_simulate(spec, context)?;
        planner.fit_to(spec, None)?;
        let has_own_length = match spec.load.pattern {
            PatternSpec::Replay { .. } => spec.load.pattern.concurrency().is_none(),
            ref pattern => matches!(pattern, PatternSpec::Open { rate: Rate::Steps(_) | Rate::Daily(_), .. }),
        };
        let mut all = Vec::new();
        for round in 0..seeds {
            let mut spec = spec.reseeded(round);
            if !has_own_length {
                spec.load.stop.get_or_insert(StopRule::Duration(DEFAULT_LENGTH));
            }
            let mut plan = planner.plan(&spec, 0)?;
            refuse_live(&spec, &plan)?;
            plan.load.warmup = match (spec.load.warmup, plan.load.stop, &plan.load.trace) {
                (None, StopRule::Duration(length), None) => Warmup::Duration(warmup_time(length)),
                (Some(timed @ Warmup::Duration(_)), StopRule::Duration(_), None) => timed,
                // Any other would drain before the window, and leave nothing behind.
                _ => Warmup::NONE,
            };
            plan.defaults.forget("--warmup");
            plan.schedule = Schedule::new(&plan.load, plan.traffic.trace.as_ref(), spec.seed);
            all.push(Self { plan, seed: spec.seed, profile });
        }
        all[0].plan.describe(context);
        if all[0].plan.traffic.plays_scripts() {
            context.note("note: only the first request of each session is simulated, with no prefix cache.");
        }
        Ok(all)
    }

    /// Each class's SLO, where `slo` is the run's.
    pub fn slos(&self, slo: Option<&Slo>) -> Slos {
        let of_classes = self
            .plan
            .traffic
            .classes
            .iter()
            .map(|class| class.slo.as_ref().or(slo).cloned().unwrap_or_default());
        Slos::new(of_classes, self.plan.load.timeout_ns)
            .owned_by(self.plan.traffic.classes.iter().map(|class| class.slo.is_some()))
    }

    /// The window's start and end, and the end of the load. A count of requests sets no end.
    pub fn span(&self) -> [Nanos; 3] {
        let load = &self.plan.load;
        let start = if let Warmup::Duration(length) = load.warmup { length } else { Nanos::ZERO };
        match load.stop {
            StopRule::Duration(length) => [start, start + length, start + length + length.min(COOLDOWN)],
            StopRule::Requests(_) => [start, Nanos::MAX, Nanos::MAX],
        }
    }

    /// The requests of an open loop.
    pub fn sample(&self) -> Result<Sample> {
        let Some(schedule) = &self.plan.schedule else {
            refuse!(
                "an autoscaler must be simulated at a request rate, not at a fixed concurrency. \
                 Give --trace, --rate, --steps or --daily"
            );
        };
        let [start, end, until] = self.span();
        let count =
            if let StopRule::Requests(count) = self.plan.load.stop { count as usize } else { usize::MAX };
        let requests = self.requests(schedule.arrivals().take(count).take_while(|&due| due < until))?;
        let end =
            if end < Nanos::MAX { end } else { requests.last().map_or(start, |last| last.due + Nanos(1)) };
        if end > LONGEST {
            refuse!(
                "the traffic lasts more than 31 days, which is the limit for one simulation. Shorten \
                 --duration, or lower --requests",
            );
        }
        if !requests.iter().any(|request| (start..end).contains(&request.due)) {
            refuse!("no request is scheduled in that time. Raise the rate, or lengthen --duration",);
        }
        Ok(Sample { requests, window: [start, end], seed: self.seed })
    }

    /// The same requests and shape, at `factor` times the rate that `played` had.
    pub fn scaled(&self, played: &Sample, rate: f64, factor: f64) -> Result<Sample> {
        let [start, end] = played.window;
        let schedule = match self.plan.schedule.clone() {
            None => Schedule::steady(rate * factor, Arrival::Poisson, played.seed),
            Some(Schedule::Drawn { rate, arrival, mut steps, bursts, seed }) => {
                steps
                    .iter_mut()
                    .for_each(|step| (step.from, step.to) = (step.from * factor, step.to * factor));
                Schedule::Drawn { rate: rate * factor, arrival, steps, bursts, seed }
            }
            Some(Schedule::Replayed { trace, speed }) => {
                return self.scaled_trace(&trace, speed, played, factor);
            }
        };
        // A steady rate shows its attainment in a shorter time.
        let enough = Nanos::from_secs_f64((200_000.0 / rate / factor).max(300.0));
        let is_steady = self.plan.load.steps.is_empty() && self.plan.load.bursts.is_none();
        let end = if is_steady { end.min(start + enough) } else { end };
        Ok(Sample {
            requests: self.requests(schedule.arrivals().take_while(|&due| due < end))?,
            window: [start, end],
            seed: played.seed,
        })
    }

    /// Each gap of a trace has `factor` arrivals on average, so that its peaks last as long as they did.
    fn scaled_trace(&self, trace: &Trace, speed: f64, played: &Sample, factor: f64) -> Result<Sample> {
        let time = |row: usize| {
            (trace.rows[row.min(trace.rows.len() - 1)].at - trace.rows[0].at).scaled(1.0 / speed)
        };
        let places = Schedule::steady(factor, Arrival::Poisson, played.seed).arrivals().map(Nanos::secs);
        let places = places.take_while(|&place| place < played.requests.len() as f64);
        let at = |place: f64| {
            time(place as usize) + (time(place as usize + 1) - time(place as usize)).scaled(place.fract())
        };
        let numbered = places.map(|place| (place as u64, at(place)));
        Ok(Sample { requests: self.numbered(numbered)?, ..*played })
    }

    /// The workload's requests, one at each of these times.
    pub fn requests(&self, times: impl Iterator<Item = Nanos>) -> Result<Vec<Request>> {
        self.numbered((0..).zip(times))
    }

    fn numbered(&self, times: impl Iterator<Item = (u64, Nanos)>) -> Result<Vec<Request>> {
        let times: Vec<_> = times.take(MAX_TASKS + 1).collect();
        if times.len() > MAX_TASKS {
            refuse!(
                "the traffic has more than 5,000,000 requests, which is the limit for one simulation. \
                 Shorten --duration, or lower the rate",
            );
        }
        let request = |(number, due): (u64, Nanos)| {
            let plan = self.plan.traffic.counted_plan(number);
            let (input, output) =
                (InputTokens(plan.turns[0].input), OutputTokens(plan.turns[0].output.max(1)));
            if let Some(cache) = self.profile.kv_tokens
                && !self.profile.can_hold(input, output)
            {
                let (number, input, output) = (number + 1, input.0, output.0);
                refuse!(
                    "request {number} has {input} input and {output} output tokens, which do not fit a \
                     replica's KV cache of {cache}. Raise --kv-tokens, or shorten the requests"
                );
            }
            Ok(Request { due, input, output, class: plan.class as u16 })
        };
        times.into_iter().map(request).collect()
    }
}

/// Refuses what only a real server can do.
fn refuse_live(spec: &WorkloadSpec, plan: &WorkloadPlan) -> Result<()> {
    let any = |has: fn(&Class) -> bool| plan.traffic.classes.iter().any(has);
    let features = [
        (spec.dry_run, "--dry-run"),
        (spec.load.retries > 0, "--retries"),
        (spec.load.max_in_flight.is_some(), "--max-in-flight"),
        (spec.load.cooldown.is_some(), "--cooldown"),
        (any(|class| class.gate.is_some()), "grading"),
        (any(|class| class.prefix.is_some()), "a shared prefix"),
        (spec.system.is_some(), "a shared system prompt"),
        (any(|class| class.think.is_some()), "--think-time"),
    ];
    if plan.traffic.has_turns() {
        refuse!(
            "a session or a conversation of several turns is not simulated, since the model of a replica has no prefix \
             cache. Add --turns 1 to simulate only the first request of each, or measure them with goodput run"
        );
    }
    match features.into_iter().find(|&(is_used, _)| is_used) {
        Some((_, feature)) => refuse!("{feature} is not simulated. Leave it out"),
        None => Ok(()),
    }
}
