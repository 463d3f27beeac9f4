//! Which of the server's gauges follows latency through a sweep, and so could drive an autoscaler.

use ledger::{Metric, Nanos, Series, SeriesKind};
use serde::Serialize;

use super::stage::{Stage, StageState};
use crate::Screen;

const CANDIDATES: [Series; 5] =
    [Series::Waiting, Series::Running, Series::SlotsUsed, Series::KvUsed, Series::MemoryUsed];
const FEWEST_STAGES: usize = 3;
/// The least correlation at which a gauge is recommended.
const WEAKEST: f64 = 0.7;

/// How well each of the server's gauges tracks latency across a sweep's load levels.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Signals {
    /// The screen's latency that comes nearest its limit, or goes furthest past it, at its percentile.
    pub latency: Metric,
    pub stat: &'static str,
    pub best: Option<Series>,
    pub gauges: Vec<Signal>,
    #[serde(skip)]
    pub limit_ms: f64,
}

/// One gauge against latency.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Signal {
    pub series: Series,
    /// Each stage's load, its mean for one replica, and its latency in milliseconds.
    pub points: Vec<[f64; 3]>,
    /// Pearson's, with the latency. Null with too few stages, or if it stood still.
    pub correlation: Option<f64>,
    /// The gauge at the heaviest load before the first that fails. An autoscaler's target belongs at or under it.
    pub passing: Option<f64>,
    /// The gauge at the first load that fails.
    pub failing: Option<f64>,
}

impl Signals {
    /// The stages are in order of load.
    pub(super) fn of(stages: &[Stage], screen: &Screen) -> Option<Self> {
        let run = || stages.iter().filter(|stage| stage.state != StageState::NotRun);
        let strain = |&(metric, stat, limit): &(Metric, _, Nanos)| {
            run().filter_map(|stage| stage.latency_ms[&metric].get(stat)).fold(0.0, f64::max) / limit.millis()
        };
        let &(latency, stat, limit) = screen.0.iter().max_by(|a, b| strain(a).total_cmp(&strain(b)))?;
        let edge = [run().take_while(|stage| stage.passes()).last(), run().find(|stage| !stage.passes())];
        let signal = |series: Series| {
            let value = |stage: &Stage| stage.gauges.get(&series).copied();
            let points: Vec<_> = run()
                .filter_map(|stage| Some([stage.load, value(stage)?, stage.latency_ms[&latency].get(stat)?]))
                .collect();
            let [passing, failing] = edge.map(|stage| value(stage?));
            let noise = if series.kind() == SeriesKind::Share { 0.02 } else { 0.2 };
            let signal =
                Signal { series, correlation: correlation(&points, noise), points, passing, failing };
            run().any(|stage| value(stage).is_some()).then_some(signal)
        };
        let gauges: Vec<_> = CANDIDATES.into_iter().filter_map(signal).collect();
        if gauges.is_empty() {
            return None;
        }
        let scored =
            gauges.iter().rev().filter_map(|it| Some((it.correlation.filter(|&r| r >= WEAKEST)?, it.series)));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, series)| series);
        Some(Self { latency, stat: stat.key(), best, gauges, limit_ms: limit.millis() })
    }
}

/// Pearson's correlation of the gauge with the latency. `None` if the gauge moves by less than `noise`.
fn correlation(points: &[[f64; 3]], noise: f64) -> Option<f64> {
    let values = || points.iter().map(|point| point[1]);
    let range = values().reduce(f64::max)? - values().reduce(f64::min)?;
    let [x, y] = [1, 2].map(|at| points.iter().map(|point| point[at]).sum::<f64>() / points.len() as f64);
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|point| term(point[1] - x, point[2] - y)).sum::<f64>()
    };
    Some(sum(&|x, y| x * y) / (sum(&|x, _| x * x) * sum(&|_, y| y * y)).sqrt())
        .filter(|r| r.is_finite() && points.len() >= FEWEST_STAGES && range >= noise)
}
