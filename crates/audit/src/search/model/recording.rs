//! The requests of one trial, kept so that the model can be fitted to them and can replay them.

use ledger::{Arrival, Manifest, Metric, Pattern, Slo};

use super::queue::{Job, Timing};
use crate::RunReport;
use crate::flow::{RequestPoint, RequestResult};

/// Of a longer trial, only the first so many requests are kept. That bounds the time that a decision takes.
const MOST_REQUESTS: usize = 50_000;

/// A trial's requests in the order of their send times, from those in flight as its window opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// One that did not complete has the lengths of one that did.
    pub(super) jobs: Vec<Job>,
    /// `None` for one that did not complete.
    pub(super) timings: Vec<Option<Timing>>,
    pub(super) is_good: Vec<bool>,
    /// The places of the requests that were due in the window, up to the first that our own stop cut off.
    pub(super) judged: std::ops::Range<usize>,
    pub(super) thresholds: Thresholds,
}

/// Thresholds in seconds. One that is not set is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Thresholds {
    ttft: f64,
    tpot: f64,
    e2e: f64,
}

impl Thresholds {
    /// `None` if the model knows none of these latencies.
    pub fn of(limit: impl Fn(Metric) -> Option<f64>) -> Option<Self> {
        let [ttft, answer, tpot, e2e] = [Metric::Ttft, Metric::Answer, Metric::Tpot, Metric::E2e]
            .map(|metric| limit(metric).unwrap_or(f64::INFINITY));
        let ttft = ttft.min(answer);
        ttft.min(tpot).min(e2e).is_finite().then_some(Self { ttft, tpot, e2e })
    }

    fn of_slo(slo: &Slo) -> Option<Self> {
        Self::of(|metric| slo.limit(metric).map(|limit| limit.secs()))
    }

    /// The largest share of any threshold that a request used.
    #[inline]
    pub fn strain(self, job: Job, Timing { ttft, e2e }: Timing) -> f64 {
        let of_tpot = if job.output > 1.0 { (e2e - ttft) / ((job.output - 1.0) * self.tpot) } else { 0.0 };
        (ttft / self.ttft).max(e2e / self.e2e).max(of_tpot)
    }
}

impl Recording {
    /// `None` unless the requests came independently at a steady rate, and each was judged. The model is of
    /// decoding, so they must all generate text too.
    pub(in crate::search) fn of(report: &RunReport) -> Option<Self> {
        let (before, entered) = (&report.detail.carried_in, &report.detail.points);
        let is_unjudged = |point: &RequestPoint| point.unsampled || point.result == RequestResult::Unjudged;
        if !report.unit.is_tokens()
            || !is_steady(report.source.manifest.as_ref()?)
            || entered.iter().any(is_unjudged)
        {
            return None;
        }
        let points: Vec<_> = before.iter().chain(entered).take(MOST_REQUESTS).collect();
        let timing = |point: &&RequestPoint| {
            let ttft = point.ttft()?;
            point.completed().then_some(Timing { ttft, e2e: f64::from(point.duration).max(ttft) })
        };
        let timings: Vec<_> = points.iter().map(timing).collect();
        let whole = points.iter().zip(&timings).filter(|(_, timing)| timing.is_some());
        let mut stand_ins = whole.map(|(point, _)| point).cycle();
        let job = |(point, timing): (&&RequestPoint, &Option<Timing>)| {
            let sized = if timing.is_some() { point } else { stand_ins.next()? };
            Some(Job { due: point.due, input: sized.prefilled_tokens(), output: sized.tokens.into() })
        };
        let first = before.len().min(points.len());
        let cut_off = report.overload().and_then(|_| timings[first..].iter().position(Option::is_none));
        Some(Self {
            jobs: points.iter().zip(&timings).map(job).collect::<Option<_>>()?,
            is_good: points.iter().map(|point| point.result == RequestResult::Good).collect(),
            judged: first..cut_off.map_or(points.len(), |count| first + count),
            thresholds: Thresholds::of_slo(&report.slo.loosest())?,
            timings,
        })
    }
}

fn is_steady(Manifest { load, workload, .. }: &Manifest) -> bool {
    let is_open = matches!(load.pattern, Pattern::Open { arrival, max_in_flight: None, .. } if arrival != Arrival::Trace);
    let stand_alone =
        !workload.plays_sessions() && workload.classes.iter().all(|class| class.turns.is_none());
    is_open && stand_alone && load.steps.is_empty() && load.bursts.is_none()
}
