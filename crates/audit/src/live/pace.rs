//! How far a run has got, and how long it has to go at the pace that the server has shown.

use ledger::{
    Ending, Load, Manifest, Nanos, Pattern, Phase, Record, Shard, StopRule, Task, TaskKind, Warmup,
};

/// The weight of each new request in the usual duration, and what each leaves of the slowest.
const WEIGHT: f64 = 0.1;
const DECAY: f64 = 0.99;
/// A server that ends less than this share of an open loop's requests is falling behind.
const KEEPS_UP: f64 = 0.85;

/// What one machine has to send in a run.
#[derive(Clone, Debug)]
pub struct Outlook {
    load: Load,
    /// For an open loop of a set number of requests, the seconds from its first request to its last.
    schedule_seconds: Option<f64>,
    mean_output_tokens: f64,
}

/// The part of a run that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunPhase {
    Probing,
    WarmingUp,
    Measuring,
    /// The window has closed, and its last requests are in flight.
    CoolingDown,
}

/// Seconds until a run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeLeft {
    About(f64),
    /// The requests in flight are overdue, so only their timeout is known.
    AtMost(f64),
    /// It depends on the server's speed, and no request has ended yet.
    Unknown,
}

/// Where a run is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub phase: RunPhase,
    /// How much of the measurement is done.
    pub fraction: Option<f64>,
    pub left: TimeLeft,
}

/// A number of events, with the times of the first and the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Events {
    pub count: u64,
    pub first: Nanos,
    pub last: Nanos,
}

/// When requests have been scheduled and have ended, and how long they take.
#[derive(Default)]
pub(super) struct Pace {
    start: Option<Nanos>,
    probes: u64,
    /// The seconds to the last probe's first token, and for each token after it.
    probed: Option<(f64, f64)>,
    /// These two leave out the probes.
    due: Events,
    ends: Events,
    pub measured: Events,
    /// The seconds that the latest requests took: on average, and the slowest.
    durations: Option<(f64, f64)>,
}

/// The requests in flight that the run waits for, and the ages of the oldest and the youngest in seconds.
#[derive(Default)]
struct Awaited {
    count: f64,
    measured: u64,
    oldest: f64,
    youngest: f64,
}

impl Outlook {
    pub fn new(manifest: &Manifest, schedule_seconds: Option<f64>, mean_output_tokens: f64) -> Self {
        let (mut load, shard) = (manifest.load.clone(), manifest.shard.unwrap_or(Shard::WHOLE));
        if let StopRule::Requests(count) = &mut load.stop {
            *count = shard.split(load.pattern).count_among(*count);
        }
        load.pattern = shard.load(load.pattern);
        Self { load, schedule_seconds, mean_output_tokens }
    }
}

impl TimeLeft {
    pub fn seconds(self) -> Option<f64> {
        if let Self::About(seconds) | Self::AtMost(seconds) = self { Some(seconds) } else { None }
    }
}

impl Events {
    fn add(&mut self, at: Nanos) {
        let first = if self.count == 0 { at } else { self.first.min(at) };
        *self = Self { count: self.count + 1, first, last: self.last.max(at) };
    }

    pub fn rate(self) -> Option<f64> {
        (self.last > self.first).then(|| (self.count - 1) as f64 / (self.last - self.first).secs())
    }
}

impl Pace {
    pub fn see(&mut self, record: &Record) {
        match *record {
            Record::Start { at_ns } => self.start = Some(at_ns),
            Record::Due { kind: Some(TaskKind::Probe), .. } => self.probes += 1,
            Record::Due { phase, due_ns, .. } => {
                self.due.add(due_ns);
                if phase == Phase::Measured {
                    self.measured.add(due_ns);
                }
            }
            _ => {}
        }
    }

    pub fn settle(&mut self, task: &Task) {
        if task.kind == TaskKind::Probe {
            let attempt = task.completing_attempt();
            self.probed = attempt.and_then(|attempt| speeds(task.due, &attempt.ending)).or(self.probed);
            return;
        }
        self.ends.add(task.last_seen());
        let took = (task.last_seen() - task.due).secs();
        let (usual, slowest) = self.durations.unwrap_or((took, took));
        let weight = WEIGHT.max(1.0 / self.ends.count as f64);
        self.durations = Some((usual + (took - usual) * weight, took.max(slowest * DECAY)));
    }

    pub fn standing<'a>(
        &self,
        now: Nanos,
        outlook: &Outlook,
        in_flight: impl Iterator<Item = &'a Task>,
    ) -> Standing {
        let mut awaited = Awaited::default();
        for task in in_flight.filter(|task| task.kind != TaskKind::Probe && task.phase != Phase::Cooldown) {
            let age = (now - task.due).secs();
            awaited.youngest = if awaited.count == 0.0 { age } else { age.min(awaited.youngest) };
            awaited.oldest = age.max(awaited.oldest);
            awaited.count += 1.0;
            awaited.measured += u64::from(task.phase == Phase::Measured);
        }
        let since = self.start.map(|start| (now - start).secs().max(0.0));
        let (phase, fraction) = match (since, outlook.load.stop) {
            (None, _) if self.due.count == 0 && !outlook.load.warmup.is_none() => (RunPhase::Probing, None),
            (None, _) => (RunPhase::WarmingUp, None),
            (Some(since), StopRule::Duration(length)) if since >= length.secs() => {
                (RunPhase::CoolingDown, None)
            }
            (Some(since), StopRule::Duration(length)) => (RunPhase::Measuring, Some(since / length.secs())),
            (Some(_), StopRule::Requests(count)) => {
                let ended = self.measured.count - awaited.measured;
                (RunPhase::Measuring, Some((ended as f64 / count.max(1) as f64).min(1.0)))
            }
        };
        Standing { phase, fraction, left: self.time_left(now, outlook, &awaited) }
    }

    /// The rest of warm-up, the time until the last measured request is sent, and the wait for it.
    fn time_left(&self, now: Nanos, outlook: &Outlook, awaited: &Awaited) -> TimeLeft {
        let Outlook { load, schedule_seconds, mean_output_tokens } = outlook;
        let alone = self.probed.map(|(first, each)| first + each * mean_output_tokens);
        // Until a request has ended, those in flight show how long one takes at the least.
        let known = self.durations.or(alone.map(|alone| alone.max(awaited.oldest)).map(|took| (took, took)));
        let (usual, slowest) = known.unwrap_or((awaited.oldest, awaited.oldest));
        let since = self.start.map_or(0.0, |start| (now - start).secs());
        let sending = match (load.stop, load.pattern) {
            (StopRule::Duration(length), _) => length.secs() - since,
            (StopRule::Requests(count), _) if self.measured.count >= count => 0.0,
            (StopRule::Requests(count), Pattern::Open { rate, .. }) => {
                (schedule_seconds.unwrap_or(count as f64 / rate) - since).max(f64::MIN_POSITIVE)
            }
            (StopRule::Requests(_), Pattern::Closed { .. }) if known.is_none() => return TimeLeft::Unknown,
            (StopRule::Requests(count), Pattern::Closed { concurrency }) => {
                let slots = u64::from(concurrency);
                // The average over the whole load includes think times, and the mean duration does not.
                let each = if self.ends.count >= 3 * slots {
                    (self.ends.last - self.due.first).secs() / self.ends.count as f64
                } else {
                    usual / slots as f64
                };
                let unsent = count.saturating_sub(self.measured.count.max(slots));
                let waited = if self.start.is_some() { (now - self.due.last).secs() } else { 0.0 };
                (unsent as f64 * each - waited).max(f64::MIN_POSITIVE)
            }
        };

        let timeout = load.timeout_ns.secs() * f64::from(load.retries + 1);
        let cooldown = load.cooldown_ns.map_or(f64::INFINITY, |limit| limit.secs() + sending.min(0.0));
        let backlog = self.backlog_seconds(load.pattern, awaited.count, sending.max(0.0)).unwrap_or(0.0);
        if sending > 0.0 {
            let last = slowest.max(awaited.oldest).min(timeout).max(backlog).min(cooldown);
            return TimeLeft::About(self.warmup_left(now, load, usual) + sending + last);
        }
        let is_overdue = known.is_none() || awaited.youngest > 2.0 * slowest + 2.0;
        match (timeout - awaited.youngest).min(cooldown) {
            _ if !is_overdue || backlog > 0.0 => {
                TimeLeft::About((slowest - awaited.youngest).max(backlog).min(cooldown).max(0.0))
            }
            most if most > 0.0 => TimeLeft::AtMost(most),
            _ => TimeLeft::Unknown,
        }
    }

    fn warmup_left(&self, now: Nanos, load: &Load, usual: f64) -> f64 {
        if self.start.is_some() || load.warmup.is_none() {
            return 0.0;
        }
        // Before a count of requests, warm-up's own requests must end.
        let wait = if matches!(load.stop, StopRule::Requests(_)) { usual } else { 0.0 };
        let whole = match (load.warmup, load.pattern) {
            (Warmup::Duration(length), _) => length.secs() + wait,
            (Warmup::Requests(count), Pattern::Open { rate, .. }) => {
                count.saturating_sub(self.probes) as f64 / rate + wait
            }
            (Warmup::Requests(count), Pattern::Closed { concurrency }) => {
                (count.saturating_sub(self.probes) as f64 / f64::from(concurrency)).round() * usual
            }
        };
        let spent = if self.due.count > 0 { (now - self.due.first).secs() } else { 0.0 };
        (whole - spent).max(0.0)
    }

    /// If the server is falling behind an open loop, how long it will need for the queue that is left when sending stops.
    fn backlog_seconds(&self, pattern: Pattern, in_flight: f64, sending: f64) -> Option<f64> {
        let (offered, served) = (self.due.rate()?, self.ends.rate()?);
        let is_clear = self.ends.count >= 10 && self.ends.last - self.ends.first >= Nanos::from_secs(3);
        let is_behind = matches!(pattern, Pattern::Open { .. }) && is_clear && served < KEEPS_UP * offered;
        is_behind.then(|| (in_flight + (offered - served) * sending) / served)
    }
}

/// The seconds to a reply's first token, and for each token after it.
fn speeds(due: Nanos, ending: &Ending) -> Option<(f64, f64)> {
    let (first, last) = (ending.first_token_ns?, ending.last_token_ns?);
    let later_tokens = ending.output?.tokens.0.saturating_sub(1).max(1);
    Some(((first - due).secs(), (last - first).secs() / f64::from(later_tokens)))
}
