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

/// How close a run's requests came to a threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NearMisses {
    /// How many requests say as much of near misses as one independent request.
    pub clustering: f64,
    /// Some request used most of a threshold.
    pub is_strained: bool,
}

impl NearMisses {
    pub(super) fn of(report: &RunReport) -> Self {
        let slo = report.slo.loosest();
        let strains: Vec<_> = report.detail.points.iter().map(|point| strain(point, &slo)).collect();
        let (_, clustering) = share_and_design_effect(&strains, |&strain| strain > NEAR);
        Self { clustering, is_strained: strains.iter().any(|&strain| strain > ROOMY) }
    }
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
