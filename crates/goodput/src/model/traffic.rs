//! The requests that `run` would send under the same flags, on virtual time.

use clap::Arg;
use fleet::{Profile, Request, Sample, Slos};
use ledger::{Arrival, InputTokens, Nanos, OutputTokens, Slo, StopRule, Warmup};
use workload::{Schedule, Trace};

use crate::exit::Failure;
use crate::run::{self, Sending, Variation, Work, WorkArgs, load};

/// Each takes about a hundred bytes, on every thread.
const MOST_TASKS: usize = 5_000_000;
const LONGEST: Nanos = Nanos::from_secs(31 * 86_400 + 3600);
const USUAL_LENGTH: Nanos = Nanos::from_secs(3600);
/// Load goes on for this long after a window, as it does in a run.
const COOLDOWN: Nanos = Nanos::from_secs(120);
/// They need a real server, and are refused.
const LIVE_FLAGS: [&str; 19] = [
    "max_in_flight",
    "cooldown",
    "retries",
    "backoff",
    "quality",
    "grader",
    "cache_bust",
    "prefix_ratio",
    "prefix_groups",
    "turns",
    "think_time",
    "overlong",
    "dry_run",
    "force_length",
    "grader_command",
    "threshold",
    "grader_timeout",
    "grader_jobs",
    "quality_sample",
];

pub fn hide_live_flags(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        id if LIVE_FLAGS.contains(&id) => arg.hide(true),
        "duration" => arg.help(
            "Judge the tasks that fall due in this time [default: 1h, or all of a trace or of --steps]",
        ),
        "warmup" => {
            arg.value_name("TIME").help("Load before that [default: a fifth of --duration, up to 30s]")
        }
        _ => arg,
    }
}

/// The traffic under one seed.
pub struct Offered {
    pub sending: Sending,
    pub variation: Variation,
    profile: Profile,
}

impl Offered {
    /// One for each of so many seeds. It says what they are.
    pub fn all(args: &WorkArgs, profile: Profile, seeds: u64) -> Result<Vec<Self>, Failure> {
        let mut first = Variation::of(args);
        load::check(&args.load, &first).map_err(Failure::usage)?;
        let mut work = Work::read(args)?;
        work.fit(args, None)?;
        let flags = &args.load;
        if flags.requests.is_none()
            && flags.duration.is_none()
            && flags.steps.is_none()
            && flags.trace.is_none()
            && flags.daily.is_none()
        {
            first.stop = Some(StopRule::Duration(USUAL_LENGTH));
        }
        let one = |seed: u64| {
            let variation = Variation { seed: first.seed.wrapping_add(seed), ..first.clone() };
            let mut sending = work.plan(args, &variation)?;
            refuse_live(args, &sending)?;
            sending.load.warmup = match (flags.warmup, sending.load.stop) {
                (None, StopRule::Duration(length)) if flags.trace.is_none() => {
                    Warmup::Duration(load::usual_warmup(length))
                }
                (Some(timed @ Warmup::Duration(_)), StopRule::Duration(_)) if flags.trace.is_none() => timed,
                // Any other would drain before the window, and leave nothing behind.
                _ => Warmup::NONE,
            };
            sending.defaults.0.retain(|said| !said.starts_with("--warmup"));
            sending.schedule = Schedule::new(&sending.load, sending.traffic.trace.as_ref(), variation.seed);
            Ok(Self { sending, variation, profile })
        };
        let all = (0..seeds).map(one).collect::<Result<Vec<_>, Failure>>()?;
        run::describe(&all[0].sending, &all[0].sending.traffic.record(None), None);
        Ok(all)
    }

    pub fn slos(&self, slo: Option<&Slo>) -> Slos {
        let of_classes = self
            .sending
            .traffic
            .classes
            .iter()
            .map(|class| class.slo.as_ref().or(slo).cloned().unwrap_or_default());
        Slos::new(of_classes, self.sending.load.timeout_ns)
    }

    /// Its start, its end, and the end of the load. A number of tasks sets no end.
    pub fn span(&self) -> [Nanos; 3] {
        let load = &self.sending.load;
        let start = if let Warmup::Duration(length) = load.warmup { length } else { Nanos::ZERO };
        match load.stop {
            StopRule::Duration(length) => [start, start + length, start + length + length.min(COOLDOWN)],
            StopRule::Requests(_) => [start, Nanos::MAX, Nanos::MAX],
        }
    }

    /// Of an open loop.
    pub fn sample(&self) -> Result<Sample, Failure> {
        let schedule = self.sending.schedule.as_ref();
        let schedule = schedule.ok_or_else(|| Failure::usage("an autoscaler needs traffic that comes however the fleet keeps up. Give --trace, --rate, --steps or --daily"))?;
        let [start, end, until] = self.span();
        let count =
            if let StopRule::Requests(count) = self.sending.load.stop { count as usize } else { usize::MAX };
        let requests = self.requests(schedule.arrivals().take(count).take_while(|&due| due < until))?;
        let end =
            if end < Nanos::MAX { end } else { requests.last().map_or(start, |last| last.due + Nanos(1)) };
        if end > LONGEST {
            return Err(Failure::usage(
                "the traffic lasts more than 31 days, which is the most that one simulation takes. Check a trace for a stray time, or give --slice",
            ));
        }
        if !requests.iter().any(|request| (start..end).contains(&request.due)) {
            return Err(Failure::usage(
                "no task falls due in that time. Raise the rate, or lengthen --duration",
            ));
        }
        Ok(Sample { requests, window: [start, end], seed: self.variation.seed })
    }

    /// The same tasks and shape, at `factor` times the rate that `played` had.
    pub fn scaled(&self, played: &Sample, rate: f64, factor: f64) -> Result<Sample, Failure> {
        let [start, end] = played.window;
        let schedule = match self.sending.schedule.clone() {
            None => Schedule::steady(rate * factor, Arrival::Poisson, played.seed),
            Some(Schedule::Drawn { rate, arrival, mut steps, bursts, seed }) => {
                steps
                    .iter_mut()
                    .for_each(|step| (step.from, step.to) = (step.from * factor, step.to * factor));
                Schedule::Drawn { rate: rate * factor, arrival, steps, bursts, seed }
            }
            Some(Schedule::Replayed { trace, speed }) => {
                return self.thickened(&trace, speed, played, factor);
            }
        };
        // A steady rate shows all it has in a shorter time.
        let enough = Nanos::from_secs_f64((200_000.0 / rate / factor).max(300.0));
        let is_steady = self.sending.load.steps.is_empty() && self.sending.load.bursts.is_none();
        let end = if is_steady { end.min(start + enough) } else { end };
        Ok(Sample {
            requests: self.requests(schedule.arrivals().take_while(|&due| due < end))?,
            window: [start, end],
            seed: played.seed,
        })
    }

    /// Each gap of a trace has `factor` arrivals on average, so that its peaks last as long as they did.
    fn thickened(&self, trace: &Trace, speed: f64, played: &Sample, factor: f64) -> Result<Sample, Failure> {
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

    pub fn requests(&self, times: impl Iterator<Item = Nanos>) -> Result<Vec<Request>, Failure> {
        self.numbered((0..).zip(times))
    }

    fn numbered(&self, times: impl Iterator<Item = (u64, Nanos)>) -> Result<Vec<Request>, Failure> {
        let times: Vec<_> = times.take(MOST_TASKS + 1).collect();
        if times.len() > MOST_TASKS {
            return Err(Failure::usage(
                "that is more than 5,000,000 tasks, which is the most that one simulation takes. Shorten --duration, or lower the rate",
            ));
        }
        let request = |(number, due): (u64, Nanos)| {
            let plan = self.sending.traffic.counted_plan(number);
            let (input, output) =
                (InputTokens(plan.turns[0].input), OutputTokens(plan.turns[0].output.max(1)));
            match self.profile.kv_tokens.filter(|_| !self.profile.can_hold(input, output)) {
                None => Ok(Request { due, input, output, class: plan.class as u16 }),
                Some(cache) => Err(Failure::usage(format!(
                    "task {} has {} tokens in and {} out, which is more than a replica's KV cache of {cache} holds. Raise --kv-tokens, or shorten the tasks",
                    number + 1,
                    input.0,
                    output.0
                ))),
            }
        };
        times.into_iter().map(request).collect()
    }
}

fn refuse_live(args: &WorkArgs, sending: &Sending) -> Result<(), Failure> {
    let any = |has: fn(&workload::Class) -> bool| sending.traffic.classes.iter().any(has);
    let given = [
        (!args.listed().is_empty(), "a list of loads"),
        (args.workload.dry_run, "--dry-run"),
        (args.load.retries > 0, "--retries"),
        (args.load.max_in_flight.is_some(), "--max-in-flight"),
        (args.load.cooldown.is_some(), "--cooldown"),
        (any(|class| class.gate.is_some()), "grading"),
        (any(|class| class.prefix.is_some()), "a shared prefix"),
        (any(|class| class.think.is_some()), "--think-time"),
        (sending.traffic.has_turns(), "a conversation of several turns (--turns 1 takes the first)"),
    ];
    let found = given.into_iter().find(|&(is_given, _)| is_given);
    found.map_or(Ok(()), |(_, what)| Err(Failure::usage(format!("{what} is not simulated. Leave it out"))))
}
