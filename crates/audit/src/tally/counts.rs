//! Counts of the requests in the window, by outcome and by what they missed.

use std::collections::BTreeMap;

use ledger::{Ending, FaultKind, Grade, Metric, Outcome, Slo, Task};

use crate::good::PerMetric;
use crate::{CheckedAnswers, Counts, Misses, Quality, Reason, Tasks, Verdict};

/// Running counts of requests. `entered` is all of them.
#[derive(Default)]
pub(crate) struct RequestTally {
    pub entered: u64,
    /// In the order of [`Outcome`]'s variants.
    outcomes: [u64; 5],
    pub good: u64,
    pub unjudged: u64,
    /// Of the unjudged, those with no quality grade.
    pub ungraded: u64,
    /// Of the unjudged, those that lack the time that each limit needs.
    pub unknown_limit: PerMetric<u64>,
    /// Of those, the ones whose time is known only to lie in a range around the limit.
    pub too_near: PerMetric<u64>,
    /// Of the unjudged, those whose finish reason is unknown.
    pub unknown_finish: u64,
    /// Of the unjudged, those that lack only a grade, and were not in the sample.
    pub unsampled: u64,
    attempts: u64,
    late: u64,
    poor_quality: u64,
    output: CheckedAnswers,
    pub incomplete: u64,
    pub over_limit: PerMetric<u64>,
    reasons: BTreeMap<(Outcome, Option<FaultKind>, Option<u16>), Reason>,
}

impl RequestTally {
    pub fn add(&mut self, task: &Task, verdict: Verdict) {
        let outcome = task.outcome();
        let count_each = |counts: &mut PerMetric<u64>, flags: PerMetric<bool>| {
            for metric in Metric::ALL {
                counts[metric] += u64::from(flags[metric]);
            }
        };
        self.entered += 1;
        self.output.add(task);
        self.outcomes[outcome as usize] += 1;
        match verdict.is_good() {
            Some(true) => self.good += 1,
            Some(false) => {
                self.incomplete += u64::from(verdict.incomplete);
                self.late += u64::from(verdict.is_late());
                self.poor_quality +=
                    u64::from(verdict.quality == Quality::Fail && task.grade == Some(Grade::Fail));
                count_each(&mut self.over_limit, verdict.over_limit);
            }
            None => {
                self.unjudged += 1;
                self.unsampled += u64::from(verdict.quality == Quality::Unsampled && verdict.is_on_time());
                self.ungraded += u64::from(verdict.is_ungraded());
                count_each(&mut self.unknown_limit, verdict.unknown_limit);
                count_each(&mut self.too_near, verdict.too_near);
                self.unknown_finish += u64::from(verdict.unknown_finish);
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
        let http_status = if kind == Some(FaultKind::Http) { ending.http_status } else { None };
        self.reasons.entry((outcome, kind, http_status)).or_insert_with(|| {
            let example = ending.error.as_ref().map(|fault| fault.message.clone()).unwrap_or_default();
            Reason { outcome, kind, http_status, tasks: 0, attempts: 0, example }
        })
    }

    pub fn ended(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    /// Unknown if no request is known to be good, some may be, and no sample speaks for them.
    pub fn known_good(&self) -> Option<u64> {
        (self.good > 0 || self.unjudged == 0 || self.unsampled > 0 && self.poor_quality > 0)
            .then_some(self.good)
    }

    pub fn report(&self, slo: &Slo) -> Counts {
        let [completed, failed, timed_out, cancelled, unfinished] = self.outcomes.map(Some);
        let (entered, good, unjudged) = (Some(self.entered), self.known_good(), Some(self.unjudged));
        Counts {
            tasks: Tasks { entered, completed, failed, timed_out, cancelled, unfinished, good, unjudged },
            attempts: Some(self.attempts),
            misses: self.misses(slo),
            reasons: self.reasons.values().cloned().collect(),
        }
    }

    fn misses(&self, slo: &Slo) -> Misses {
        // A count of zero is unknown if some requests could not be judged.
        let known = |count: u64, unknown: u64| (count > 0 || unknown == 0).then_some(count);
        let by_limit = slo
            .limits()
            .map(|(metric, _)| (metric, known(self.over_limit[metric], self.unknown_limit[metric])));
        Misses {
            latency: known(self.late, self.unknown_limit.0.iter().sum()),
            quality: known(self.poor_quality, self.ungraded),
            corrupted: (self.output.checked > 0).then_some(self.output.corrupted),
            by_corruption: self.output.by_kind.clone(),
            incomplete: Some(self.incomplete),
            any: known(self.entered - self.good - self.unjudged, self.unjudged),
            by_limit: by_limit.collect(),
        }
    }
}
