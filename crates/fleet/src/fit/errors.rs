//! How far a profile's predictions are from a run, and how far they may be.

use ledger::{Metric, Statistic};
use serde::{Deserialize, Serialize};

use super::targets::{Measure, percentile};
use super::{Recording, quantile};
use crate::{Played, Profile, Request, Router, Served, Slos};

/// A profile's errors on one run. Each is the prediction over the measurement, less one, and is null if the run does
/// not have that metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub run: String,
    pub requests: usize,
    #[serde(flatten)]
    pub of: Metrics,
}

/// One number for each metric that a fit is judged on. Those of latencies are of the mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metrics {
    pub throughput: Option<f64>,
    pub ttft: Option<f64>,
    pub tpot: Option<f64>,
    pub e2e: Option<f64>,
    /// At p95, or at the highest percentile that a table gives.
    pub ttft_tail: Option<f64>,
    pub tpot_tail: Option<f64>,
    /// The predicted attainment less the measured one.
    pub attainment: Option<f64>,
}

impl Metrics {
    /// The largest median errors of a fit that is kept.
    pub const TOLERATED: [f64; 7] = [0.15, 0.35, 0.2, 0.2, 0.6, 0.4, 0.15];

    pub fn all(self) -> [Option<f64>; 7] {
        [self.throughput, self.ttft, self.tpot, self.e2e, self.ttft_tail, self.tpot_tail, self.attainment]
    }

    pub(super) fn are_tolerated(self) -> bool {
        self.all()
            .into_iter()
            .zip(Self::TOLERATED)
            .all(|(error, most)| error.is_none_or(|it| it.abs() <= most))
    }

    /// A quantile of the sizes of each metric's errors. `None` if there are none.
    pub(crate) fn at_quantile(errors: &[Errors], share: f64) -> Option<Self> {
        let [throughput, ttft, tpot, e2e, ttft_tail, tpot_tail, attainment] = std::array::from_fn(|at| {
            quantile(errors.iter().filter_map(|it| Some(it.of.all()[at]?.abs())).collect(), share)
        });
        (!errors.is_empty()).then_some(Self { throughput, ttft, tpot, e2e, ttft_tail, tpot_tail, attainment })
    }
}

impl Recording {
    /// A profile's errors on the requests that are scored. `None` if it cannot serve them.
    pub fn errors(&self, profile: &Profile, router: Router, slos: &Slos) -> Option<Errors> {
        let Played { requests, served, .. } = self.replay(profile, router);
        Measure::Throughput.of(&self.scored, &requests, &served)?;
        let streams: Vec<_> =
            self.scored.iter().copied().filter(|&at| requests[at as usize].output.0 > 1).collect();
        let error = |measure: Measure| {
            let chosen =
                if let Measure::Latency(Metric::Tpot, _) = measure { &streams[..] } else { &self.scored };
            let measured = match self.is_summary() {
                true => self.targets.iter().find(|target| target.measure == measure)?.value,
                false => measure.of(chosen, &self.sample.requests, &self.observed)?,
            };
            Some(measure.of(chosen, &requests, &served)? / measured - 1.0)
        };
        let mean = |metric| {
            error(Measure::Latency(metric, Statistic::Mean))
                .or_else(|| error(Measure::Latency(metric, percentile(50))))
        };
        let tail = |metric| {
            let percents: &[u32] = if self.is_summary() { &[99, 95, 90] } else { &[95] };
            percents.iter().find_map(|&percent| error(Measure::Latency(metric, percentile(percent))))
        };
        let attainment = |requests: &[Request], served: &[Served]| {
            let good = self.scored.iter().filter(|&&at| {
                // A recording does not have the gaps between tokens.
                slos.is_good(
                    &requests[at as usize],
                    &Served { stall: ledger::Nanos::ZERO, ..served[at as usize] },
                )
            });
            good.count() as f64 / self.scored.len() as f64
        };
        let of = Metrics {
            throughput: error(Measure::Throughput),
            ttft: mean(Metric::Ttft),
            tpot: mean(Metric::Tpot),
            e2e: mean(Metric::E2e),
            ttft_tail: tail(Metric::Ttft),
            tpot_tail: tail(Metric::Tpot),
            attainment: (!self.is_summary())
                .then(|| attainment(&requests, &served) - attainment(&self.sample.requests, &self.observed)),
        };
        Some(Errors { run: self.name.clone(), requests: self.scored.len(), of })
    }
}
