//! The numbers that a fit tries to reproduce. Each is read the same way from measured requests and from simulated ones.

use std::sync::Arc;

use ledger::{Metric, Statistic};

use crate::{Request, Served};

/// How many stretches of time, and how many bands of prompt length, a run's requests are grouped in. A single request's
/// time swings with the smallest change of a cost, and a group's does not.
const STRETCHES: usize = 8;
const LENGTH_BANDS: usize = 4;

/// One number of one run, and how much it counts.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub measure: Measure,
    /// The indices of the requests that it is of.
    pub requests: Arc<[u32]>,
    pub value: f64,
    pub weight: f64,
}

/// A way to sum up some requests. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Measure {
    /// Output tokens a second, from the first send to the last token.
    Throughput,
    Latency(Metric, Statistic),
    /// The geometric mean, which one stalled request hardly moves.
    Typical(Metric),
    /// The mean time from the first token to the last.
    Decoding,
}

impl Measure {
    /// `None` if there is no request, or one did not complete.
    pub fn of(self, chosen: &[u32], requests: &[Request], served: &[Served]) -> Option<f64> {
        let each = || chosen.iter().map(|&at| (&requests[at as usize], &served[at as usize]));
        let seconds =
            |metric| each().map(move |(request, it)| Some(it.latency(request, metric)?.secs().max(1e-6)));
        let count = Some(chosen.len() as f64).filter(|&count| count > 0.0)?;
        Some(match self {
            Self::Throughput => {
                let start = each().map(|(request, _)| request.due).min()?;
                let end = each().try_fold(start, |end, (_, it)| Some(end.max(it.last_token?)))?;
                each().map(|(request, _)| f64::from(request.output.0)).sum::<f64>()
                    / (end - start).secs().max(1e-6)
            }
            Self::Latency(metric, statistic) => match statistic.share() {
                None => seconds(metric).sum::<Option<f64>>()? / count,
                Some(share) => {
                    let mut values = seconds(metric).collect::<Option<Vec<_>>>()?;
                    *values.select_nth_unstable_by((share * (count - 1.0)).round() as usize, f64::total_cmp).1
                }
            },
            Self::Typical(metric) => {
                (seconds(metric).map(|it| Some(it?.ln())).sum::<Option<f64>>()? / count).exp()
            }
            Self::Decoding => {
                let times = each().map(|(_, it)| Some((it.last_token? - it.first_token?).secs().max(1e-6)));
                times.sum::<Option<f64>>()? / count
            }
        })
    }
}

pub(super) const fn percentile(percent: u32) -> Statistic {
    Statistic::Percentile(percent * (Statistic::WHOLE / 100))
}

/// The targets of a run whose requests were each timed. `prefills` are those whose TTFT counts, and `decodes` those whose
/// time after it does. Decode weighs more, since an error in it moves the knee.
pub(super) fn of_requests(
    prefills: &[u32],
    decodes: &[u32],
    requests: &[Request],
    served: &[Served],
) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut add = |measure: Measure, chosen: &[u32], weight: f64| {
        let value = measure.of(chosen, requests, served);
        targets.extend(value.map(|value| Target { measure, requests: chosen.into(), value, weight }));
    };
    add(Measure::Decoding, decodes, 2.0);
    for (metric, chosen, weight) in [(Metric::Ttft, prefills, 1.0), (Metric::Tpot, decodes, 2.0)] {
        add(Measure::Latency(metric, Statistic::Mean), chosen, 0.6 * weight);
        for percent in [50, 90, 99].into_iter().filter(|percent| chosen.len() as u32 * (100 - percent) >= 300)
        {
            add(Measure::Latency(metric, percentile(percent)), chosen, 0.15 * weight);
        }
        let mut by_length = chosen.to_vec();
        by_length.sort_by_key(|&at| requests[at as usize].uncached());
        for (order, groups, share) in [(chosen, STRETCHES, 0.8), (&by_length, LENGTH_BANDS, 0.4)] {
            for group in order.chunks(order.len().div_ceil(groups).max(1)) {
                add(
                    Measure::Typical(metric),
                    group,
                    share * weight * group.len() as f64 / order.len() as f64,
                );
            }
        }
    }
    targets
}
