//! Each request as the audit judged it, for the reports that show every one.

use ledger::{Attempt, Ending, Grade, Metric, Nanos, Outcome, OutputCheck, SessionLink, Task};

use words::Unit;

use crate::good::PerMetric;
use crate::latency::Criteria;
use crate::window::Window;
use crate::work;
use crate::{Latency, Quality, Verdict, WindowPlace};

/// How much of each request a report keeps, for the formats that show every one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    #[default]
    Nothing,
    Tasks,
    Attempts,
}

/// One request, with its latencies and its status.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskRow {
    pub id: Box<str>,
    pub class: Option<Box<str>>,
    pub session: Option<Box<SessionLink>>,
    pub place: WindowPlace,
    /// Its scheduled send time. This and `end` count from the end of warm-up.
    pub due: Nanos,
    pub end: Nanos,
    /// The TTFT of its completing attempt, or else of its last.
    pub first_token: Option<Nanos>,
    pub outcome: Outcome,
    pub attempts: u32,
    pub error: Option<Box<str>>,
    latencies: PerMetric<Latency>,
    over_limit: PerMetric<bool>,
    /// Few requests have any, so it is boxed.
    ranges: Option<Box<PerMetric<Option<[Nanos; 2]>>>>,
    /// Its finish reason is not known to be good or bad, so it is unjudged unless it missed.
    pub has_unknown_finish: bool,
    pub quality: Quality,
    /// The grader failed it. Its quality fails too if it is only corrupted.
    pub(crate) is_wrong: bool,
    /// Present only if it is corrupted.
    pub corruption: Option<Box<OutputCheck>>,
    pub status: RequestStatus,
    /// The output of its completing attempt. `tokens_inside` of them came inside the window. In a run whose unit is
    /// not tokens, these and the next two are in steps of that unit.
    pub tokens: Option<u32>,
    pub tokens_inside: u32,
    /// The same two counts, over all its attempts.
    pub generated: u32,
    pub generated_inside: u32,
    /// With [`Keep::Attempts`]: the request, with each attempt's token times summed up.
    pub whole: Option<Box<Task>>,
}

/// Whether a request was good, or else the first reason why not, so that each request has one status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RequestStatus {
    Incomplete,
    Late,
    PoorQuality,
    Unjudged,
    Good,
}

impl RequestStatus {
    pub const ALL: [Self; 5] = [Self::Incomplete, Self::Late, Self::PoorQuality, Self::Unjudged, Self::Good];

    /// `None` if it cannot be judged.
    pub fn is_good(self) -> Option<bool> {
        (self != Self::Unjudged).then_some(self == Self::Good)
    }

    fn of(verdict: Verdict) -> Self {
        match verdict.is_good() {
            Some(true) => Self::Good,
            None => Self::Unjudged,
            Some(false) if verdict.incomplete => Self::Incomplete,
            Some(false) if verdict.is_late() => Self::Late,
            Some(false) => Self::PoorQuality,
        }
    }
}

impl TaskRow {
    pub(crate) fn new(
        task: &Task,
        criteria: &Criteria,
        unit: Unit,
        window: Window,
        origin: Nanos,
        keep: Keep,
    ) -> Self {
        let verdict = criteria.judge(task);
        let timing = criteria.timing(task);
        let count = |attempt: &Attempt| work::delivered(unit, task, attempt);
        let tokens_inside =
            |attempt: &Attempt| Some(window.split(attempt, attempt.ending.output?.tokens.0.into()).0 as u32);
        let inside = |attempt: &Attempt| match unit {
            Unit::Tokens => tokens_inside(attempt).unwrap_or(0),
            Unit::Requests => {
                count(attempt).filter(|_| window.place(task) == WindowPlace::Entered).unwrap_or(0)
            }
            _ => count(attempt).filter(|_| window.holds_end(attempt)).unwrap_or(0),
        };
        let last = task.completing_attempt().or(task.attempts.last()).map(|attempt| &attempt.ending);
        let latency = |metric| timing.map_or(Latency::Never, |timing| timing.read(metric).latency);
        let latencies = PerMetric(Metric::ALL.map(latency));
        let ranges = PerMetric(Metric::ALL.map(|metric| criteria.range(timing?, metric)));
        let stall = latencies[Metric::Stall].known();
        let summed_up = |attempt: &Attempt| Attempt {
            ending: Ending { token_times_ns: None, prompt: None, text: None, ..attempt.ending.clone() },
            tokens_in_window: tokens_inside(attempt),
            stall: if attempt.ending.outcome == Outcome::Completed { stall } else { None },
            first_token_doubt: match (attempt.ending.first_token_ns, attempt.ending.earliest(0)) {
                (Some(latest), Some(earliest)) => Some(latest - earliest),
                _ => attempt.first_token_doubt,
            },
            ..*attempt
        };
        Self {
            id: task.id.as_str().into(),
            class: task.origin.class.as_deref().map(Into::into),
            session: task.origin.session.clone(),
            place: window.place(task),
            due: task.due - origin,
            end: task.last_seen() - origin,
            first_token: last.and_then(|ending| ending.first_token_ns).map(|at| at - task.due),
            outcome: task.outcome(),
            attempts: task.attempts.len() as u32,
            error: last.and_then(|ending| ending.error.as_ref()).map(|fault| fault.message.as_str().into()),
            latencies,
            over_limit: verdict.over_limit,
            ranges: (ranges != PerMetric::default()).then(|| Box::new(ranges)),
            has_unknown_finish: verdict.unknown_finish,
            quality: match task.grade {
                Some(Grade::Pass) if task.corruption().is_none() => Quality::Pass,
                Some(Grade::Fail) => Quality::Fail,
                _ => verdict.quality,
            },
            is_wrong: task.grade == Some(Grade::Fail),
            corruption: task.corruption().and_then(|_| task.output_check.clone()),
            status: RequestStatus::of(verdict),
            tokens: task.completing_attempt().and_then(count),
            tokens_inside: task.completing_attempt().map_or(0, inside),
            generated: task.attempts.iter().filter_map(count).fold(0, u32::saturating_add),
            generated_inside: task.attempts.iter().map(inside).fold(0, u32::saturating_add),
            whole: (keep == Keep::Attempts).then(|| {
                Box::new(Task { attempts: task.attempts.iter().map(summed_up).collect(), ..task.clone() })
            }),
        }
    }

    pub fn latency(&self, metric: Metric) -> Latency {
        self.latencies[metric]
    }

    pub(crate) fn is_over(&self, metric: Metric) -> bool {
        self.over_limit[metric]
    }

    /// The ending of the attempt that completed, or else of the last one. It needs [`Keep::Attempts`].
    pub fn reply(&self) -> Option<&Ending> {
        let task = self.whole.as_ref()?;
        task.completing_attempt().or(task.attempts.last()).map(|attempt| &attempt.ending)
    }

    /// The time that its images or audio took to send. It needs [`Keep::Attempts`].
    pub fn upload(&self) -> Option<Nanos> {
        crate::payload::upload_time(self.reply()?)
    }

    /// The least and the most that a latency can be, if it is not sure. A limit between them cannot be judged.
    pub fn range(&self, metric: Metric) -> Option<[Nanos; 2]> {
        self.ranges.as_ref()?[metric]
    }
}
