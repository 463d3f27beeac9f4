//! Which of the server's gauges follows latency through a sweep, and so could drive an autoscaler.

use ledger::{Metric, Nanos, Series, SeriesKind, Slo, Stat, Statistic};
use serde::Serialize;

use super::stage::{Stage, StageState};
use crate::{RequireVerdict, Screen};

const CANDIDATES: [Series; 5] =
    [Series::Waiting, Series::Running, Series::SlotsUsed, Series::KvUsed, Series::MemoryUsed];
const FEWEST_STAGES: usize = 3;
/// The least correlation at which a gauge is recommended.
const WEAKEST: f64 = 0.7;

/// A threshold on one percentile of one latency.
type Limit = (Metric, Statistic, Nanos);

/// How well each of the server's gauges tracks latency across a sweep's load levels.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Signals {
    /// The latency that fails at the lightest load. If none fails, the one that comes nearest its threshold.
    pub latency: Metric,
    pub stat: String,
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
    pub(super) fn of(stages: &[Stage], screen: &Screen, slo: &Slo) -> Option<Self> {
        let run = || stages.iter().filter(|stage| stage.state != StageState::NotRun);
        let first_to_fail = run().find_map(|stage| failing_limit(stage, screen, slo));
        let (latency, stat, limit) = first_to_fail.or_else(|| {
            let highest = |limit| run().filter_map(|stage| strain(stage, limit)).fold(0.0, f64::max);
            screen.0.iter().copied().max_by(|&a, &b| highest(a).total_cmp(&highest(b)))
        })?;
        let passes = |stage: &&Stage| stage.passes() && stage.require != Some(RequireVerdict::Fail);
        let edge = [run().take_while(passes).last(), run().find(|stage| !passes(stage))];
        let signal = |series: Series| {
            let value = |stage: &Stage| stage.gauges.get(&series).copied();
            let points: Vec<_> = run()
                .filter_map(|stage| Some([stage.load, value(stage)?, stage.latency(latency, stat)?]))
                .collect();
            let [passing, failing] = edge.map(|stage| value(stage?));
            let signal =
                Signal { series, correlation: correlation(&points, noise(series)), points, passing, failing };
            run().any(|stage| value(stage).is_some()).then_some(signal)
        };
        let gauges: Vec<_> = CANDIDATES.into_iter().filter_map(signal).collect();
        if gauges.is_empty() {
            return None;
        }
        let usable = gauges.iter().rev().filter(|it| it.marks_the_edge());
        let scored = usable.filter_map(|it| Some((it.correlation.filter(|&r| r >= WEAKEST)?, it.series)));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, series)| series);
        Some(Self { latency, stat: stat.key(), best, gauges, limit_ms: limit.millis() })
    }
}

impl Signal {
    /// It rises between the last load that passes and the first that fails, if there are both. A gauge that stirs only
    /// at heavier loads may follow the latency closely, and would still scale too late.
    fn marks_the_edge(&self) -> bool {
        self.passing
            .zip(self.failing)
            .is_none_or(|(passing, failing)| failing - passing >= noise(self.series))
    }
}

/// The least change of a gauge's mean that says anything.
fn noise(series: Series) -> f64 {
    if series.kind() == SeriesKind::Share { 0.02 } else { 0.2 }
}

/// A stage's latency over its threshold.
fn strain(stage: &Stage, (metric, stat, limit): Limit) -> Option<f64> {
    Some(stage.latency(metric, stat)? / limit.millis())
}

/// The limit that a stage exceeds by most. A stage may fail `--require` with misses too rare for the percentile check
/// to see, and the SLO's own thresholds are then tried at ever higher percentiles.
fn failing_limit(stage: &Stage, screen: &Screen, slo: &Slo) -> Option<Limit> {
    let worst = |limits: &[Limit]| {
        let strains = limits.iter().filter_map(|&limit| Some((strain(stage, limit)?, limit)));
        strains.filter(|&(strain, _)| strain > 1.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, limit)| limit)
    };
    let of_slo = |stat| worst(&Vec::from_iter(slo.limits().map(|(metric, limit)| (metric, stat, limit))));
    match worst(&screen.0) {
        None if stage.require == Some(RequireVerdict::Fail) => {
            [Stat::P95, Stat::P99, Stat::Max].map(Statistic::from).into_iter().find_map(of_slo)
        }
        found => found,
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
