//! How far a run took its server, and how fast that was at best. A fit takes every scale from these.

use ledger::{LoadSummary, Metric, Nanos, Offered};
use serde::{Deserialize, Serialize};

use super::quantile;
use crate::{Request, Reuse, Served};

/// The lengths and the load that the fitted runs covered. Beyond them a profile is an extrapolation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasuredRange {
    pub input_tokens: [u32; 2],
    pub output_tokens: [u32; 2],
    /// The largest decode batch.
    pub batch: u32,
    /// The most tokens in the KV cache.
    pub held_tokens: u64,
}

/// One run's range, and its times in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub range: MeasuredRange,
    /// The mean decode batch.
    pub mean_batch: f64,
    /// The most tokens in the KV cache when a request was admitted. No preempted one is waiting then, so unlike
    /// `held_tokens` this cannot be far above the cache's size.
    pub admitted_tokens: f64,
    /// Those of its quickest requests, which met little other load.
    pub least_ttft: f64,
    pub least_ttft_per_token: f64,
    pub least_tpot: f64,
    pub median_tpot: f64,
}

/// The requests that are decoding: those between their first token and their last.
#[derive(Clone, Copy)]
pub(super) struct Occupancy {
    pub at: Nanos,
    pub is_admission: bool,
    pub batch: u32,
    pub tokens: f64,
}

impl Extent {
    /// `served` has no last token for a request that did not complete.
    pub fn of_requests(requests: &[Request], served: &[Served]) -> Self {
        let moments = occupancy(requests, served);
        let millis = |metric| {
            let all = requests
                .iter()
                .zip(served)
                .filter(move |(request, _)| metric == Metric::Ttft || request.output.0 > 1);
            all.filter_map(move |(request, it)| {
                Some((request, it.latency(request, metric)?.millis().max(1e-3)))
            })
        };
        let at = |values: Vec<f64>, share| quantile(values, share).unwrap_or(1.0);
        let ends = |length: fn(&Request) -> u32| {
            [requests.iter().map(length).min().unwrap_or(0), requests.iter().map(length).max().unwrap_or(0)]
        };
        let admissions = || moments.iter().filter(|it| it.is_admission);
        Self {
            range: MeasuredRange {
                input_tokens: ends(|it| it.input.0),
                output_tokens: ends(|it| it.output.0),
                batch: moments.iter().map(|it| it.batch).fold(1, u32::max),
                held_tokens: moments.iter().map(|it| it.tokens as u64).fold(1, u64::max),
            },
            mean_batch: admissions().map(|it| f64::from(it.batch)).sum::<f64>()
                / admissions().count().max(1) as f64,
            admitted_tokens: at(admissions().map(|it| it.tokens).collect(), 0.95).max(1.0),
            least_ttft: at(millis(Metric::Ttft).map(|(_, ttft)| ttft).collect(), 0.05),
            least_ttft_per_token: at(
                millis(Metric::Ttft).map(|(it, ttft)| ttft / f64::from(it.uncached())).collect(),
                0.05,
            ),
            least_tpot: at(millis(Metric::Tpot).map(|(_, tpot)| tpot).collect(), 0.05),
            median_tpot: at(millis(Metric::Tpot).map(|(_, tpot)| tpot).collect(), 0.5),
        }
    }

    /// The batch follows from Little's law. `None` if nothing in the summary gives the time of a token.
    pub fn of_summary(run: &LoadSummary) -> Option<Self> {
        let (input, output, replicas) =
            (f64::from(run.input.0), f64::from(run.output.0), f64::from(run.replicas));
        let ttft = run.typical(Metric::Ttft);
        let most_batch = match run.load {
            Offered::Concurrency(users) => (f64::from(users) / replicas).max(1.0),
            Offered::Rate(_) => f64::INFINITY,
        };
        let most_batch = run.slots.map_or(most_batch, |slots| most_batch.min(slots.into()));
        let from_e2e = || Some((run.typical(Metric::E2e)? - ttft.unwrap_or(0.0)) / (output - 1.0).max(1.0));
        let from_throughput = || Some(most_batch * replicas / run.output_tokens_per_s?);
        let tpot = run
            .typical(Metric::Tpot)
            .or_else(from_e2e)
            .or_else(from_throughput)
            .filter(|it| it.is_normal() && *it > 0.0)?;
        let throughput = run.output_tokens_per_s.unwrap_or(match run.load {
            Offered::Concurrency(users) => f64::from(users) * output / (ttft.unwrap_or(0.0) + tpot * output),
            Offered::Rate(rate) => rate * output,
        });
        let batch = (throughput * tpot / replicas).clamp(1.0, most_batch.min(1e6));
        let cached = if run.prefix_cache == Some(true) { f64::from(run.prefix_tokens) } else { 0.0 };
        let tokens = batch * (input - cached + output / 2.0) + cached;
        // With no TTFT, a prompt's token is taken to cost at most a hundredth of a step.
        let ttft = ttft.unwrap_or(tpot * input / 100.0) * 1e3;
        Some(Self {
            range: MeasuredRange {
                input_tokens: [run.input.0; 2],
                output_tokens: [run.output.0; 2],
                batch: batch.round() as u32,
                held_tokens: tokens as u64,
            },
            mean_batch: batch,
            admitted_tokens: tokens * 1.05,
            least_ttft: ttft,
            least_ttft_per_token: ttft / (input - cached).max(1.0),
            least_tpot: tpot * 1e3,
            median_tpot: tpot * 1e3,
        })
    }

    /// Both together: the wider range, the quicker times, and the busier one's batch.
    pub fn with(self, other: Self) -> Self {
        let wider = |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.min(c), b.max(d)];
        let busier = if other.range.batch > self.range.batch { other } else { self };
        Self {
            range: MeasuredRange {
                input_tokens: wider(self.range.input_tokens, other.range.input_tokens),
                output_tokens: wider(self.range.output_tokens, other.range.output_tokens),
                batch: busier.range.batch,
                held_tokens: self.range.held_tokens.max(other.range.held_tokens),
            },
            admitted_tokens: self.admitted_tokens.max(other.admitted_tokens),
            least_ttft: self.least_ttft.min(other.least_ttft),
            least_ttft_per_token: self.least_ttft_per_token.min(other.least_ttft_per_token),
            least_tpot: self.least_tpot.min(other.least_tpot),
            ..busier
        }
    }
}

/// The decoding requests just after each first token, and just before each last one, in order of time.
pub(super) fn occupancy(requests: &[Request], served: &[Served]) -> Vec<Occupancy> {
    // A client sees the end of one request and the first token of the next in either order.
    const SLACK: Nanos = Nanos::from_millis(2);
    // Each request's context grows along a line, so the total is a line between any two of these changes.
    let mut changes = Vec::new();
    for (request, it) in requests.iter().zip(served) {
        let Some((first, last)) =
            it.first_token.zip(it.last_token).filter(|&(first, last)| last - SLACK > first)
        else {
            continue;
        };
        let own = if let Reuse::Measured { is_shared: true, .. } = request.reuse {
            request.uncached()
        } else {
            request.input.0
        };
        let slope = f64::from(request.output.0) / (last - first).secs();
        let base = f64::from(own) - slope * first.secs();
        changes.extend([(first, true, base, slope), (last - SLACK, false, base, slope)]);
    }
    changes.sort_by_key(|&(at, is_first, ..)| (at, is_first));
    let (mut batch, mut bases, mut slopes) = (0, 0.0, 0.0);
    let moment = |(at, is_admission, base, slope): (Nanos, bool, f64, f64)| {
        if is_admission {
            (batch, bases, slopes) = (batch + 1, bases + base, slopes + slope);
        }
        let moment = Occupancy { at, is_admission, batch, tokens: bases + slopes * at.secs() };
        if !is_admission {
            (batch, bases, slopes) = (batch - 1, bases - base, slopes - slope);
        }
        moment
    };
    changes.into_iter().map(moment).collect()
}
