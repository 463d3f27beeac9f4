//! Running totals of a run in progress, warm-up too, for `--export-metrics`. No report uses them.

use std::collections::BTreeMap;

use ledger::{Buckets, Manifest, Metric, Outcome, Pattern, Record, Task};

use super::open::OpenTasks;
use crate::criteria::ClassCriteria;

/// The latency histograms' bucket bounds, in seconds.
const BOUNDS: [f64; 18] =
    [0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.2, 0.35, 0.5, 1.0, 2.0, 3.5, 5.0, 10.0, 30.0, 60.0, 300.0];

/// Follows a run's records as they are written, and judges each request as it ends.
#[derive(Default)]
pub struct LiveTally {
    pub figures: LiveFigures,
    /// `None` until a run begins.
    criteria: Option<ClassCriteria>,
    open: OpenTasks,
}

/// The totals so far.
#[derive(Default)]
pub struct LiveFigures {
    pub pattern: Option<Pattern>,
    pub due: u64,
    pub ended: BTreeMap<Outcome, u64>,
    pub good: u64,
    pub missed: u64,
    pub generated_tokens: u64,
    pub good_tokens: u64,
    /// Histograms of the completed requests' latencies, in seconds.
    pub latencies: BTreeMap<Metric, Buckets>,
}

impl LiveTally {
    /// Starts on another run. The totals carry on, as counters must.
    pub fn begin(&mut self, manifest: &Manifest) {
        self.figures.pattern = Some(manifest.load.pattern);
        self.open = OpenTasks::default();
        self.criteria = Some(ClassCriteria::of_run(manifest));
        for metric in [Metric::Ttft, Metric::Tpot, Metric::E2e] {
            self.figures.latencies.entry(metric).or_insert(Buckets::new(&BOUNDS));
        }
    }

    pub fn see(&mut self, record: &Record) {
        let figures = &mut self.figures;
        match record {
            Record::Due { .. } => figures.due += 1,
            Record::End { retry, ending, .. } => {
                figures.generated_tokens += ending.output.map_or(0, |count| u64::from(count.tokens.0));
                *figures.ended.entry(ending.outcome).or_default() += u64::from(!retry);
            }
            Record::Cancel { .. } => *figures.ended.entry(Outcome::Cancelled).or_default() += 1,
            _ => {}
        }
        if let Some(task) = self.open.see(record) {
            self.settle(&task);
        }
    }

    fn settle(&mut self, task: &Task) {
        let Some(criteria) = self.criteria.as_ref().map(|all| all.of(task)) else { return };
        let is_good = criteria.judge(task).is_good();
        let figures = &mut self.figures;
        figures.missed += u64::from(is_good == Some(false));
        if is_good == Some(true) {
            figures.good += 1;
            let output = task.completing_attempt().and_then(|attempt| attempt.ending.output);
            figures.good_tokens += output.map_or(0, |count| u64::from(count.tokens.0));
        }
        for (&metric, histogram) in &mut figures.latencies {
            if let Some(value) = criteria.timing(task).and_then(|timing| timing.read(metric).latency.known())
            {
                histogram.observe(value.secs());
            }
        }
    }
}
