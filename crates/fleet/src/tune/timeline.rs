//! One fleet on one sample, over time, for charts.

use ledger::Metric;

use crate::{Fleet, HpaSync, Sample, Slos};

const MAX_BINS: usize = 120;

/// How the fleet's size, the traffic and the latencies changed during one simulation.
#[derive(Debug)]
pub struct Timeline {
    /// The length of the window.
    pub seconds: f64,
    /// The HPA's syncs inside the window.
    pub moments: Vec<HpaSync>,
    /// For each bin of time: its middle in seconds, its requests a second, and then their p95 TTFT and p95 TPOT in
    /// milliseconds and their attainment.
    pub stretches: Vec<(f64, f64, [Option<f64>; 3])>,
}

impl Timeline {
    pub(super) fn new(sample: &Sample, fleet: &Fleet, slos: &Slos) -> Self {
        let mut played = fleet.play(sample);
        let ([start, end], seconds) = (played.window, played.seconds());
        played.syncs.retain(|sync| (0.0..=seconds).contains(&sync.at_s));
        let bins = (played.requests.len() / 40).clamp(4, MAX_BINS);
        let length = seconds / bins as f64;
        let edge = |bin: usize| start + (end - start).scaled(bin as f64 / bins as f64);
        let bin = |bin: usize| {
            let [from, to] =
                [bin, bin + 1].map(|bin| played.requests.partition_point(|it| it.due < edge(bin)));
            let requests = || played.requests[from..to].iter().zip(&played.served[from..to]);
            let p95 = |metric| {
                let mut values: Vec<_> =
                    requests().map(|(request, it)| it.latency(request, metric)).collect();
                // A request that did not complete is slower than any that did.
                values.sort_by_key(|value| (value.is_none(), *value));
                Some((*values.get(values.len() * 95 / 100)?)?.millis())
            };
            let good = requests().filter(|(request, served)| slos.is_good(request, served)).count();
            let count = (to - from) as f64;
            let attainment = (to > from).then(|| good as f64 / count);
            ((bin as f64 + 0.5) * length, count / length, [p95(Metric::Ttft), p95(Metric::Tpot), attainment])
        };
        let stretches = (0..bins).map(bin).collect();
        Self { seconds, moments: played.syncs, stretches }
    }
}
