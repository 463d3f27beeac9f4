//! Counts and latencies over the tasks that entered.

use std::collections::BTreeMap;

use ledger::{Ending, FaultKind, Metric, Outcome, Slo, Task};

use crate::good::{Latency, PerMetric, Quality, Verdict};
use crate::latency::{Reading, Timing};
use crate::samples::Samples;
use crate::{Bins, Evidence, Latencies, Misses, Reason, Tasks};

#[derive(Default)]
pub(crate) struct Bridge {
    pub entered: u64,
    /// In the order of [`Outcome`].
    outcomes: [u64; 5],
    pub good: u64,
    pub unjudged: u64,
    /// Of the unjudged, those with no quality verdict, and those that lack what each limit needs.
    pub ungraded: u64,
    pub unknown_limit: PerMetric<u64>,
    /// Of the unjudged, those that lack only a grade, and were not in the sample.
    pub unsampled: u64,
    pub attempts: u64,
    late: u64,
    poor_quality: u64,
    pub incomplete: u64,
    pub over_limit: PerMetric<u64>,
    reasons: BTreeMap<(Outcome, Option<FaultKind>, Option<u16>), Reason>,
}

impl Bridge {
    pub fn add(&mut self, task: &Task, verdict: Verdict) {
        let outcome = task.outcome();
        let count_each = |counts: &mut PerMetric<u64>, flags: PerMetric<bool>| {
            for metric in Metric::ALL {
                counts[metric] += u64::from(flags[metric]);
            }
        };
        self.entered += 1;
        self.outcomes[outcome as usize] += 1;
        match verdict.is_good() {
            Some(true) => self.good += 1,
            Some(false) => {
                self.incomplete += u64::from(verdict.incomplete);
                self.late += u64::from(verdict.is_late());
                self.poor_quality += u64::from(verdict.quality == Quality::Fail);
                count_each(&mut self.over_limit, verdict.over_limit);
            }
            None => {
                self.unjudged += 1;
                self.unsampled += u64::from(verdict.quality == Quality::Unsampled && verdict.is_on_time());
                self.ungraded += u64::from(verdict.is_ungraded());
                count_each(&mut self.unknown_limit, verdict.unknown_limit);
            }
        }

        self.attempts += task.attempts.len() as u64;
        for attempt in task.attempts.iter().filter(|attempt| attempt.ending.outcome != Outcome::Completed) {
            self.reason(&attempt.ending).attempts += 1;
        }
        match task.attempts.last() {
            _ if outcome == Outcome::Completed => {}
            Some(last) => self.reason(&last.ending).tasks += 1,
            None => self.reason(&Ending { outcome, ..Ending::default() }).tasks += 1,
        }
    }

    fn reason(&mut self, ending: &Ending) -> &mut Reason {
        let (outcome, kind) = (ending.outcome, ending.error.as_ref().map(|fault| fault.kind));
        let http_status = ending.http_status.filter(|_| kind == Some(FaultKind::Http));
        self.reasons.entry((outcome, kind, http_status)).or_insert_with(|| {
            let example = ending.error.as_ref().map(|fault| fault.message.clone()).unwrap_or_default();
            Reason { outcome, kind, http_status, tasks: 0, attempts: 0, example }
        })
    }

    pub fn ended(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    /// Unknown if no task is known to be good, some may be, and no sample speaks for them.
    pub fn known_good(&self) -> Option<u64> {
        (self.good > 0 || self.unjudged == 0 || self.unsampled > 0 && self.poor_quality > 0)
            .then_some(self.good)
    }

    pub fn tasks(&self) -> Tasks {
        let [completed, failed, timed_out, cancelled, unfinished] = self.outcomes.map(Some);
        let (entered, good, unjudged) = (Some(self.entered), self.known_good(), Some(self.unjudged));
        Tasks { entered, completed, failed, timed_out, cancelled, unfinished, good, unjudged }
    }

    pub fn misses(&self, slo: &Slo) -> Misses {
        // None was seen to miss, and none could have been.
        let known = |count: u64, unknown: u64| (count > 0 || unknown == 0).then_some(count);
        let by_limit = slo
            .limits()
            .map(|(metric, _)| (metric, known(self.over_limit[metric], self.unknown_limit[metric])));
        Misses {
            latency: known(self.late, self.unknown_limit.0.iter().sum()),
            quality: known(self.poor_quality, self.ungraded),
            incomplete: Some(self.incomplete),
            any: known(self.entered - self.good - self.unjudged, self.unjudged),
            by_limit: by_limit.collect(),
        }
    }

    pub fn reasons(&self) -> Vec<Reason> {
        self.reasons.values().cloned().collect()
    }
}

#[derive(Default)]
pub(super) struct LatencyTally {
    /// In the order of [`Metric::ALL`].
    metrics: [Samples; 5],
    ttft_from_send: Samples,
    gaps: Samples,
}

impl LatencyTally {
    /// `None` is a task that did not complete.
    pub fn add(&mut self, timing: Option<Timing>) {
        for (samples, metric) in self.metrics.iter_mut().zip(Metric::ALL) {
            push(samples, timing.map_or(Reading::NEVER, |timing| timing.read(metric)));
        }
        push(&mut self.ttft_from_send, timing.map_or(Reading::NEVER, Timing::ttft_from_send));
        match timing {
            Some(timing) => {
                timing.gaps().for_each(|(least, most)| push(&mut self.gaps, Reading::between(least, most)))
            }
            None => push(&mut self.gaps, Reading::NEVER),
        }
    }

    pub fn gap_bins(&self) -> Option<Bins> {
        Bins::of(self.gaps.millis().map(|gap| (gap, 1)), None, 0.0)
    }

    pub fn report(self, evidence: Evidence) -> Latencies {
        // Sorting is most of the work, and each metric's is its own.
        let Self { metrics: [ttft, answer, tpot, stall, e2e], ttft_from_send, gaps } = self;
        let ([ttft, answer, stall, itl, ttft_from_send], [tpot, e2e]) = std::thread::scope(|scope| {
            let half = scope.spawn(|| [ttft, answer, stall, gaps, ttft_from_send].map(Samples::views));
            let rest = [tpot, e2e].map(Samples::views);
            (half.join().expect("sorting does not panic"), rest)
        });
        Latencies { evidence, ttft, ttft_from_send, answer, tpot, itl, stall, e2e }
    }
}

fn push(samples: &mut Samples, Reading { latency, least }: Reading) {
    match latency {
        Latency::Known(value) => {
            samples.push(value);
            samples.upper_bounds += u64::from(least < value);
        }
        Latency::Never | Latency::Unknown => samples.missing += 1,
        Latency::Undefined => {}
    }
}
