//! Running totals of a run in progress, warm-up too, for `--export-metrics`. No report uses them.

use std::collections::BTreeMap;

use ledger::{Buckets, Manifest, Metric, Outcome, Pattern, Record, Task, Units};
use words::Unit;

use super::open::OpenTasks;
use crate::criteria::ClassCriteria;
use crate::latency::Criteria;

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
    /// The kinds of request that have been planned.
    pub units: Units,
    /// These two are what completed requests delivered, and then what good ones did.
    pub inputs: [u64; 2],
    pub audio_seconds: [f64; 2],
    /// Histograms of the completed requests' latencies, in seconds.
    pub latencies: BTreeMap<Metric, Buckets>,
}

impl LiveTally {
    /// Starts on another run. The totals carry on, as counters must.
    pub fn begin(&mut self, manifest: &Manifest) {
        self.figures.pattern = Some(manifest.load.pattern);
        self.open = OpenTasks::default();
        self.criteria = Some(ClassCriteria::of_run(manifest));
        if self.figures.latencies.is_empty() {
            self.figures.latencies = LiveFigures::with_histograms().latencies;
        }
        let units = manifest.workload.units();
        self.figures.units = units;
        self.figures.latencies.retain(|&metric, _| metric == Metric::E2e || units.headline() != Unit::Inputs);
    }

    pub fn see(&mut self, record: &Record) {
        let figures = &mut self.figures;
        match record {
            Record::Due { .. } => figures.due += 1,
            Record::End { task, retry, ending, .. } => {
                let generates = self.open.get(task).is_none_or(|task| task.unit().is_tokens());
                figures.generated_tokens +=
                    ending.output.filter(|_| generates).map_or(0, |count| u64::from(count.tokens.0));
                *figures.ended.entry(ending.outcome).or_default() += u64::from(!retry);
            }
            Record::Cancel { .. } => *figures.ended.entry(Outcome::Cancelled).or_default() += 1,
            _ => {}
        }
        if let Some(task) = self.open.see(record)
            && let Some(criteria) = self.criteria.as_ref().map(|all| all.of(&task))
        {
            figures.settle(&task, criteria, criteria.judge(&task).is_good());
        }
    }
}

impl LiveFigures {
    pub(super) fn with_histograms() -> Self {
        let latencies =
            [Metric::Ttft, Metric::Tpot, Metric::E2e].map(|metric| (metric, Buckets::new(&BOUNDS)));
        Self { latencies: latencies.into(), ..Self::default() }
    }

    /// Adds a request that is first seen when it is over.
    pub(super) fn add_whole(&mut self, task: &Task, criteria: &Criteria, is_good: Option<bool>) {
        self.due += 1;
        *self.ended.entry(task.outcome()).or_default() += 1;
        let outputs = task.attempts.iter().filter_map(|attempt| attempt.ending.output);
        self.generated_tokens += outputs.map(|count| u64::from(count.tokens.0)).sum::<u64>();
        self.settle(task, criteria, is_good);
    }

    fn settle(&mut self, task: &Task, criteria: &Criteria, is_good: Option<bool>) {
        self.missed += u64::from(is_good == Some(false));
        let sums = usize::from(task.completing_attempt().is_some()) + usize::from(is_good == Some(true));
        for at in 0..sums {
            self.inputs[at] += task.origin.inputs.map_or(0, u64::from);
            self.audio_seconds[at] += task.origin.audio_ns.unwrap_or_default().secs();
        }
        if is_good == Some(true) {
            self.good += 1;
            let output = task
                .completing_attempt()
                .filter(|_| task.unit().is_tokens())
                .and_then(|attempt| attempt.ending.output);
            self.good_tokens += output.map_or(0, |count| u64::from(count.tokens.0));
        }
        for (&metric, histogram) in &mut self.latencies {
            if (metric == Metric::E2e || task.unit() == self.units.leading())
                && let Some(value) =
                    criteria.timing(task).and_then(|timing| timing.read(metric).latency.known())
            {
                histogram.observe(value.secs());
            }
        }
    }
}
