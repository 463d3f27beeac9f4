//! One fleet on one sample, through time.

use ledger::Metric;

use super::Sample;
use crate::{Fleet, Moment, Promises};

const BINS: usize = 120;

#[derive(Clone, Debug, Default)]
pub struct Course {
    pub seconds: f64,
    pub moments: Vec<Moment>,
    /// Each stretch's middle, its tasks a second, and of those tasks the p95 of TTFT and of TPOT in ms, and the share that is good.
    pub stretches: Vec<(f64, f64, [Option<f64>; 3])>,
}

impl Course {
    pub(super) fn new(sample: &Sample, fleet: &Fleet, promises: &Promises) -> Self {
        let ((fates, history, _), [start, end]) = (sample.play(fleet, promises), sample.window);
        let bins = (sample.requests.len() / 40).clamp(4, BINS);
        let edge = |bin: usize| start + (end - start).scaled(bin as f64 / bins as f64);
        let stretch = |bin: usize| {
            let [from, to] =
                [bin, bin + 1].map(|bin| sample.requests.partition_point(|it| it.due < edge(bin)));
            let tasks = || (from..to).map(|at| (&sample.requests[at], &fates.served[at]));
            let p95 = |metric| {
                let mut values: Vec<_> =
                    tasks().map(|(request, served)| served.latency(request, metric)).collect();
                values.sort_by_key(|value| (value.is_none(), *value));
                Some((*values.get(values.len() * 95 / 100)?)?.millis())
            };
            let good = tasks().filter(|(request, served)| promises.missed(request, served).is_none()).count();
            let (length, count) = ((end - start).secs() / bins as f64, (to - from) as f64);
            (
                (bin as f64 + 0.5) * length,
                count / length,
                [p95(Metric::Ttft), p95(Metric::Tpot), (to > from).then(|| good as f64 / count)],
            )
        };
        let seconds = (end - start).secs();
        let moments = history.moments.into_iter().filter(|moment| (0.0..=seconds).contains(&moment.at_s));
        Self { seconds, moments: moments.collect(), stretches: (0..bins).map(stretch).collect() }
    }
}
