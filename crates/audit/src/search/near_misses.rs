//! How long a run's bursts of slow requests last, even where none of them missed.
//!
//! Near saturation a queue swells and drains over hundreds of requests, so thousands in a row may be good at a load
//! where one in twenty would miss in the long run. A trial with no miss cannot show how misses cluster. The requests
//! that came close to a threshold cluster in the same way, and it does show those.

use ledger::{Metric, Slo};

use crate::RunReport;
use crate::flow::RequestPoint;
use crate::statistics::share_and_design_effect;

/// A request is a near miss if it used more than this share of a threshold. A queue's waits fall off exponentially, so
/// where 1% miss, about a fifth are near misses, and even a short trial sees some.
const NEAR: f64 = 1.0 / 3.0;
/// Where no request uses this share there is room to spare, however latency wanders.
const ROOMY: f64 = 0.5;
/// Bursts are judged from at least so many of the slowest requests, unless that is more than this share of all.
const FEWEST_SLOW: f64 = 20.0;
const MOST_SLOW: f64 = 0.2;
/// A few requests cannot show a burst that is longer than they are many. So this larger share is looked at too, whose
/// bursts are taken to be this many times as long.
const WIDER: f64 = 0.1;
const WIDER_BURSTS: f64 = 2.0;

/// How close a run's requests came to a threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NearMisses {
    /// How many requests say as much of near misses as one independent request.
    pub clustering: f64,
    /// The mean burst of its slowest requests: those that would be the misses, if the load were just too high.
    pub burst: f64,
    /// Some request used most of a threshold.
    pub is_strained: bool,
}

impl NearMisses {
    pub(super) fn of(report: &RunReport) -> Self {
        let slo = report.slo.pooled();
        // A point does not say which kind of a mix it is, so only its verdict shows how it fared against that kind's SLO.
        let is_mix = report.unit == words::Unit::Requests;
        let least = |point: &RequestPoint| f64::from(is_mix && point.result.is_good() == Some(false));
        let strains: Vec<_> =
            report.detail.points.iter().map(|point| strain(point, &slo).max(least(point))).collect();
        let (_, clustering) = share_and_design_effect(&strains, |&strain| strain > NEAR);
        let allowed = report.answers.require.as_ref().map_or(0.0, |required| 1.0 - required.attainment);
        let burst = mean_burst(&strains, allowed).max(mean_burst(&strains, WIDER) / WIDER_BURSTS);
        Self { clustering, burst, is_strained: is_mix || strains.iter().any(|&strain| strain > ROOMY) }
    }
}

/// How many of the slowest `share` of requests come together, by Ferro and Segers's intervals estimator. A run with no
/// miss is as likely as if it had that many times fewer requests, all independent.
fn mean_burst(strains: &[f64], share: f64) -> f64 {
    let all = strains.len() as f64;
    let count = (all * share).max(FEWEST_SLOW).min(all * MOST_SLOW) as usize;
    if count < 2 {
        return 1.0;
    }
    let cut = *strains.to_vec().select_nth_unstable_by(count, |a, b| b.total_cmp(a)).1;
    let slow: Vec<_> = (0..strains.len()).filter(|&at| strains[at] > cut).collect();
    // The last gap goes round to the first, so that a single burst has one long gap.
    let next = slow.iter().skip(1).copied().chain(slow.first().map(|first| first + strains.len()));
    let between = slow.iter().zip(next).map(|(at, next)| (next - at - 1) as f64);
    let (sum, products) = between.fold((0.0, 0.0), |sums, gap| (sums.0 + gap, sums.1 + gap * (gap - 1.0)));
    (slow.len() as f64 * products / (2.0 * sum * sum)).max(1.0)
}

/// The largest share of any threshold that a request used.
fn strain(point: &RequestPoint, slo: &Slo) -> f64 {
    let (ttft, e2e) = (point.ttft(), f64::from(point.duration));
    let tpot =
        if point.tokens > 1 { ttft.map(|ttft| (e2e - ttft) / f64::from(point.tokens - 1)) } else { None };
    let latencies =
        [(Metric::Ttft, ttft), (Metric::Answer, ttft), (Metric::Tpot, tpot), (Metric::E2e, Some(e2e))];
    let shares =
        latencies.into_iter().filter_map(|(metric, seconds)| Some(seconds? / slo.limit(metric)?.secs()));
    shares.fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 10,000 requests, 100 are slow, in evenly spaced runs of one length. Even spacing halves the estimator, which
    /// expects the exponential gaps that chance makes.
    #[test]
    fn the_mean_burst_grows_with_the_runs_of_slow_requests() {
        for (run, expected) in [(1, 1.0), (10, 5.0), (50, 25.0)] {
            let strains: Vec<_> = (0..10_000).map(|at| f64::from(at % (100 * run) < run)).collect();
            assert!((mean_burst(&strains, 0.01) - expected).abs() < 0.1, "{run}");
        }
    }
}
