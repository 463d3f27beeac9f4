//! Counts and latencies over the tasks that entered.

use std::collections::BTreeMap;

use ledger::{Ending, FaultKind, Metric, Outcome, Slo, Task};

use crate::latency::{Latency, Timing, Verdict};
use crate::samples::Samples;
use crate::{Latencies, Misses, Reason, Tasks};

pub(super) struct Bridge {
    tasks: Tasks,
    good: u64,
    pub attempts: u64,
    pub misses: Misses,
    reasons: BTreeMap<(Outcome, Option<FaultKind>, Option<u16>), Reason>,
}

impl Bridge {
    pub fn new(slo: &Slo) -> Self {
        let misses =
            Misses { by_limit: slo.limits().map(|(metric, _)| (metric, 0)).collect(), ..Misses::default() };
        Self { tasks: Tasks::default(), good: 0, attempts: 0, misses, reasons: BTreeMap::new() }
    }

    pub fn add(&mut self, task: &Task, verdict: &Verdict) {
        let (tasks, outcome) = (&mut self.tasks, task.outcome());
        tasks.entered += 1;
        *match outcome {
            Outcome::Completed => &mut tasks.completed,
            Outcome::Failed => &mut tasks.failed,
            Outcome::TimedOut => &mut tasks.timed_out,
            Outcome::Cancelled => &mut tasks.cancelled,
            Outcome::Unfinished => &mut tasks.unfinished,
        } += 1;
        match verdict {
            Verdict::Good => self.good += 1,
            Verdict::Unknown => tasks.unjudged += 1,
            Verdict::Incomplete => self.misses.incomplete += 1,
            Verdict::Late { limits, .. } => {
                self.misses.latency += 1;
                limits.iter().for_each(|&metric| *self.misses.by_limit.entry(metric).or_default() += 1);
            }
        }
        self.misses.any += u64::from(!matches!(verdict, Verdict::Good | Verdict::Unknown));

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

    pub fn tasks(&self) -> Tasks {
        let is_unknown = self.good == 0 && self.tasks.unjudged > 0;
        Tasks { good: (!is_unknown).then_some(self.good), ..self.tasks }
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
            push(samples, timing.map_or(Latency::Never, |timing| timing.latency(metric)));
        }
        push(&mut self.ttft_from_send, timing.map_or(Latency::Never, Timing::ttft_from_send));
        match timing {
            Some(timing) => {
                timing.gaps().for_each(|(value, least)| push(&mut self.gaps, Latency::Known { value, least }))
            }
            None => push(&mut self.gaps, Latency::Never),
        }
    }

    pub fn report(self) -> Latencies {
        let [ttft, answer, tpot, stall, e2e] = self.metrics.map(Samples::views);
        Latencies {
            ttft,
            ttft_from_send: self.ttft_from_send.views(),
            answer,
            tpot,
            itl: self.gaps.views(),
            stall,
            e2e,
        }
    }
}

fn push(samples: &mut Samples, latency: Latency) {
    match latency {
        Latency::Known { value, least } => {
            samples.push(value);
            samples.upper_bounds += u64::from(least < value);
        }
        Latency::Never | Latency::Unknown => samples.missing += 1,
        Latency::Undefined => {}
    }
}
