//! Requests in flight and tokens delivered, through the window.

use ledger::{Nanos, Outcome, Task, Units};

use serde::Serialize;

use crate::Verdict;
use crate::statistics::trend;
use crate::work;

const TREND_BINS: usize = 10;
const FEWEST_FOR_A_TREND: usize = 20;
const PREFILL_UNIT: f64 = 8.0;

/// Concurrency and backlog through the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Flow {
    /// The mean number of requests in flight, over the window.
    pub in_flight: Option<f64>,
    /// Arrivals a second × the mean time in the system, which Little's law says is the same.
    pub in_flight_by_little: Option<f64>,
    /// The mean from the first arrival to the last, which leaves out the drain.
    pub in_flight_while_loading: Option<f64>,
    /// This and `backlog_to` are the ends of the trend line of requests in flight.
    pub backlog_from: Option<f64>,
    pub backlog_to: Option<f64>,
    pub backlog_grows: Option<bool>,
    /// The most output in a stretch of `peak_seconds`, with each request's tokens spread evenly.
    pub peak_output_tokens_per_s: Option<f64>,
    pub peak_seconds: Option<f64>,
    /// The later a request came, the longer it stayed. This shows an overload that is too short for a trend.
    #[serde(skip)]
    pub(crate) durations_grow: bool,
    /// Requests came ever faster, and each took about as long as before. More in flight is then no overload.
    #[serde(skip)]
    pub(crate) follows_arrivals: bool,
}

/// The few numbers that are kept of each request. Times are in seconds, and `due` is on the ledger's clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RequestPoint {
    pub due: f64,
    /// Negative where it is unknown.
    ttft: f32,
    /// From its scheduled send time to the last that is known of it.
    pub duration: f32,
    /// The output of its completing attempt, or else of its last. In a run of other work, it is the steps of that.
    pub tokens: u32,
    /// The input that no cache served, in units of [`PREFILL_UNIT`] tokens so that it fits beside the next two.
    prefilled: u16,
    pub result: RequestResult,
    pub unsampled: bool,
}

/// How a request ended, and whether it was good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestResult {
    Good,
    Missed,
    /// It missed, perhaps by the client's fault.
    Doubtful,
    Unjudged,
    /// It ended without completing.
    Lost,
    Unfinished,
}

impl RequestResult {
    #[inline]
    pub fn of(task: &Task, verdict: Verdict) -> Self {
        match (task.outcome(), verdict.is_good()) {
            (Outcome::Completed, Some(true)) => Self::Good,
            (Outcome::Completed, None) => Self::Unjudged,
            (Outcome::Completed, _) if verdict.doubtful => Self::Doubtful,
            (Outcome::Completed, _) => Self::Missed,
            (Outcome::Unfinished, _) => Self::Unfinished,
            _ => Self::Lost,
        }
    }

    pub fn is_good(self) -> Option<bool> {
        (self != Self::Unjudged).then_some(self == Self::Good)
    }
}

impl RequestPoint {
    pub fn new(task: &Task, verdict: Verdict, last_seen: Nanos, units: Units) -> Self {
        let attempt =
            task.completing_attempt().or(task.attempts.last()).filter(|_| task.unit() == units.leading());
        let ending = attempt.map(|attempt| &attempt.ending);
        let first_token = ending.and_then(|ending| ending.first_token_ns);
        let input = ending.and_then(|ending| ending.input).map_or(0, |count| count.tokens.0);
        let cached = ending.and_then(|ending| ending.cached_tokens).map_or(0, |tokens| tokens.0);
        Self {
            prefilled: (f64::from(input.saturating_sub(cached)) / PREFILL_UNIT + 0.5) as u16,
            due: task.due.secs(),
            unsampled: task.origin.unsampled,
            ttft: first_token.map_or(-1.0, |time| (time - task.due).secs() as f32),
            duration: (last_seen - task.due).secs() as f32,
            tokens: attempt.and_then(|attempt| work::delivered(task.unit(), task, attempt)).unwrap_or(0),
            result: RequestResult::of(task, verdict),
        }
    }

    pub fn completed(&self) -> bool {
        !matches!(self.result, RequestResult::Lost | RequestResult::Unfinished)
    }

    pub fn prefilled_tokens(&self) -> f64 {
        f64::from(self.prefilled) * PREFILL_UNIT
    }

    pub fn ttft(&self) -> Option<f64> {
        (self.ttft >= 0.0).then_some(self.ttft.into())
    }

    /// When it ended. A request that never did is in flight until `horizon`.
    fn end(&self, horizon: f64) -> f64 {
        let seen = self.due + f64::from(self.duration);
        if self.result == RequestResult::Unfinished { seen.max(horizon) } else { seen }
    }
}

/// The flow of a log that says how long each request took, and not when.
pub(crate) fn without_timeline(entered: &[RequestPoint], seconds: Option<f64>) -> Flow {
    let durations: f64 = entered.iter().map(|point| f64::from(point.duration)).sum();
    let in_flight_by_little =
        seconds.filter(|&seconds| seconds > 0.0 && durations > 0.0).map(|seconds| durations / seconds);
    Flow { in_flight_by_little, ..Flow::default() }
}

/// `entered` is in the order of scheduled send times.
pub(crate) fn describe(entered: &[RequestPoint], carried_in: &[RequestPoint], start: f64, end: f64) -> Flow {
    let (Some(first), Some(last), true) = (entered.first(), entered.last(), end > start) else {
        return Flow::default();
    };
    let all = || entered.iter().chain(carried_in);
    let in_flight = |from: f64, to: f64, bins: usize| {
        bin_means(all().map(|point| (point.due, point.end(end), 1.0)), from, to, bins)
    };
    let durations: f64 = entered.iter().map(|point| point.end(end) - point.due).sum();
    let peak_bins = ((end - start) as usize).clamp(1, 3600);
    let output = all().map(|point| {
        let last = point.due + f64::from(point.duration);
        let first = point.ttft().map_or(point.due, |ttft| point.due + ttft).min(last - 1e-3);
        (first, last, f64::from(point.tokens) / (last - first))
    });
    let mut flow = Flow {
        in_flight: in_flight(start, end, 1).pop(),
        in_flight_by_little: Some(durations / (end - start)),
        peak_output_tokens_per_s: bin_means(output, start, end, peak_bins).into_iter().reduce(f64::max),
        peak_seconds: Some((end - start) / peak_bins as f64),
        ..Flow::default()
    };
    let loading = last.due - first.due;
    flow.durations_grow = durations_grow(entered, loading);
    if loading < (end - start) / 10.0 {
        return flow;
    }
    flow.in_flight_while_loading = in_flight(first.due, last.due, 1).pop();
    if entered.len() >= FEWEST_FOR_A_TREND {
        // An idle server fills for as long as its first requests take, which is no backlog.
        let early = &entered[..(entered.len() / 10).min(100)];
        let filling = early.iter().map(|point| f64::from(point.duration)).sum::<f64>() / early.len() as f64;
        let filling = if carried_in.is_empty() { filling.min(loading / 2.0) } else { 0.0 };
        let line = trend(&in_flight(first.due + filling, last.due, TREND_BINS));
        // Requests in flight wander by about their square root, slowly enough to pass for a trend.
        let wander = (3.0 * ((line.first + line.last) / 2.0).sqrt()).max(2.0);
        flow.backlog_grows = Some(line.last - line.first > wander.max(4.0 * line.error));
        flow.follows_arrivals = follows_arrivals(entered, end);
        (flow.backlog_from, flow.backlog_to) = (Some(line.first.max(0.0)), Some(line.last.max(0.0)));
    }
    flow
}

/// Compares the first third of the requests with the last.
fn follows_arrivals(entered: &[RequestPoint], horizon: f64) -> bool {
    let third = entered.len() / 3;
    let [early, late] = [&entered[..third], &entered[entered.len() - third..]];
    let span = |points: &[RequestPoint]| points[third - 1].due - points[0].due;
    let stay = |points: &[RequestPoint]| points.iter().map(|it| it.end(horizon) - it.due).sum::<f64>();
    span(early) > 1.3 * span(late) && stay(late) < 1.5 * stay(early)
}

fn durations_grow(entered: &[RequestPoint], loading: f64) -> bool {
    let durations: Vec<_> = entered.iter().take(10_000).map(|point| f64::from(point.duration)).collect();
    durations.len() >= 4 && {
        let line = trend(&durations);
        line.last - line.first
            > [loading / 2.0, 3.0 * line.error, line.first / 2.0].into_iter().fold(0.05, f64::max)
    }
}

/// A start, an end, and the height that lasts between them.
type Span = (f64, f64, f64);

/// The mean total height of the spans, in each of `bins` equal parts of `from..to`.
pub(crate) fn bin_means(spans: impl Iterator<Item = Span>, from: f64, to: f64, bins: usize) -> Vec<f64> {
    let per_second = bins as f64 / (to - from);
    // A change of height counts for the rest of its own bin, and in full for every later one.
    let (mut within, mut after) = (vec![0.0; bins + 1], vec![0.0; bins + 1]);
    for (start, end, height) in spans {
        for (time, change) in [(start, height), (end, -height)] {
            let place = ((time - from) * per_second).clamp(0.0, bins as f64);
            let bin = place as usize;
            within[bin] += change * ((bin + 1) as f64 - place);
            after[bin] += change;
        }
    }
    let means = (0..bins).scan(0.0, |height, bin| {
        let mean = *height + within[bin];
        *height += after[bin];
        Some(mean)
    });
    means.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_span_counts_in_each_bin_for_the_time_that_it_covers() {
        let spans = [(-5.0, 1.0, 1.0), (1.0, 5.0, 10.0), (5.5, 99.0, 100.0)];
        assert_eq!(super::bin_means(spans.into_iter(), 0.0, 6.0, 3), [5.5, 10.0, 30.0]);
    }
}
