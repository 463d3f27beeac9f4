//! Running totals of a run in progress, warm-up too, for `--export-metrics`. No report uses them.

use std::collections::{BTreeMap, HashMap};

use ledger::{Attempt, Buckets, Manifest, Metric, Outcome, Pattern, Record, Task};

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
    /// Requests that have not ended, or wait for a grade.
    open: HashMap<String, Task>,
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
        self.open.clear();
        self.criteria = Some(ClassCriteria::of_run(manifest));
        for metric in [Metric::Ttft, Metric::Tpot, Metric::E2e] {
            self.figures.latencies.entry(metric).or_insert(Buckets::new(&BOUNDS));
        }
    }

    pub fn see(&mut self, record: &Record) {
        let (id, outcome, is_settled) = match record {
            Record::Due { task, due_ns, origin, .. } => {
                self.figures.due += 1;
                self.open
                    .insert(task.clone(), Task { due: *due_ns, origin: origin.clone(), ..Task::default() });
                return;
            }
            Record::End { task, retry, grading, ending, .. } => {
                self.figures.generated_tokens += ending.output.map_or(0, |count| u64::from(count.tokens.0));
                let attempt = Attempt { ending: (**ending).clone(), ..Attempt::default() };
                self.open.entry(task.clone()).and_modify(|task| task.attempts = vec![attempt]);
                (task, (!retry).then_some(ending.outcome), !retry && !grading)
            }
            Record::Grade { task, verdict, .. } => {
                self.open.entry(task.clone()).and_modify(|task| task.grade = *verdict);
                (task, None, true)
            }
            Record::Cancel { task, .. } => (task, Some(Outcome::Cancelled), true),
            _ => return,
        };
        if let Some(outcome) = outcome {
            *self.figures.ended.entry(outcome).or_default() += 1;
        }
        if is_settled && let Some(task) = self.open.remove(id) {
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
            figures.good_tokens +=
                task.attempts[0].ending.output.map_or(0, |count| u64::from(count.tokens.0));
        }
        for (&metric, histogram) in &mut figures.latencies {
            if let Some(value) = criteria.timing(task).and_then(|timing| timing.read(metric).latency.known())
            {
                histogram.observe(value.secs());
            }
        }
    }
}
