//! The latencies of one completed task, and whether they keep the promise.

use ledger::{Attempt, Ending, Grade, Metric, Nanos, Slo, Task};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Latency {
    Known {
        /// Exact, or else an upper bound.
        value: Nanos,
        /// The least that the true value can be.
        least: Nanos,
    },
    /// There is nothing to measure, as with the gaps of one token. It meets any limit.
    Undefined,
    /// What it waits for never came. It meets no limit.
    Never,
    Unknown,
}

/// The attempt that completed a task, timed from when the task was due.
#[derive(Clone, Copy)]
pub(crate) struct Timing<'a> {
    due: Nanos,
    ending: &'a Ending,
    attempt: &'a Attempt,
    knows_answers: bool,
    has_output: bool,
}

impl<'a> Timing<'a> {
    fn of(task: &'a Task, knows_answers: bool) -> Option<Self> {
        let attempt @ Attempt { ending, .. } = task.completing_attempt()?;
        let has_output = ending.output.is_none_or(|count| count.tokens.0 > 0)
            && ending.token_times_ns.as_ref().is_none_or(|times| !times.is_empty());
        Some(Self { due: task.due, ending, attempt, knows_answers, has_output })
    }

    #[inline(always)]
    pub fn latency(self, metric: Metric) -> Latency {
        let Ending { first_token_ns, first_answer_ns, last_token_ns, ended_ns, .. } = *self.ending;
        match metric {
            _ if !self.has_output => Latency::Never,
            Metric::Ttft => self.since(self.due, first_token_ns, 0),
            Metric::Answer if !self.knows_answers => Latency::Unknown,
            Metric::Answer if first_answer_ns.is_none() && !self.times().is_empty() => Latency::Never,
            Metric::Answer => {
                let index = self.times().partition_point(|&time| Some(time) < first_answer_ns);
                self.since(self.due, first_answer_ns, index)
            }
            Metric::E2e => {
                self.since(self.due, last_token_ns.or(ended_ns), self.times().len().saturating_sub(1))
            }
            Metric::Tpot => self.tpot(),
            Metric::Stall => self.stall(),
        }
    }

    pub fn ttft_from_send(self) -> Latency {
        match self.ending.sent_ns {
            _ if !self.has_output => Latency::Never,
            Some(sent) => self.since(sent, self.ending.first_token_ns, 0),
            None => Latency::Unknown,
        }
    }

    /// The most and the least that each gap between token events can be.
    pub fn gaps(self) -> impl Iterator<Item = (Nanos, Nanos)> {
        let times = self.times();
        let earliest = move |index: usize| self.ending.earliest(index).unwrap_or(times[index]);
        (1..times.len())
            .map(move |at| (times[at] - earliest(at - 1), (earliest(at) - times[at - 1]).max(Nanos::ZERO)))
    }

    fn times(self) -> &'a [Nanos] {
        self.ending.token_times_ns.as_deref().unwrap_or_default()
    }

    fn since(self, origin: Nanos, time: Option<Nanos>, index: usize) -> Latency {
        time.map_or(Latency::Unknown, |time| Latency::Known {
            value: time - origin,
            least: self.ending.earliest(index).unwrap_or(time) - origin,
        })
    }

    fn tpot(self) -> Latency {
        let intervals = match self.ending.output {
            Some(count) if count.tokens.0 <= 1 => return Latency::Undefined,
            Some(count) => u64::from(count.tokens.0) - 1,
            None => return Latency::Unknown,
        };
        // Rounding up keeps the comparison with a limit exact.
        self.decode_time().map_or(Latency::Unknown, |spans| {
            let [value, least] = spans.map(|span| Nanos((span.0.max(0) as u64).div_ceil(intervals) as i64));
            Latency::Known { value, least }
        })
    }

    /// The most and the least time from the first token to the last.
    fn decode_time(self) -> Option<[Nanos; 2]> {
        let ending = self.ending;
        let (first, last) = (ending.first_token_ns?, ending.last_token_ns.or(ending.ended_ns)?);
        let earliest_last = ending.earliest(self.times().len().saturating_sub(1)).unwrap_or(last);
        Some([
            last - ending.earliest(0).unwrap_or(first - self.attempt.first_token_doubt.unwrap_or_default()),
            earliest_last - first,
        ])
    }

    fn stall(self) -> Latency {
        match self.gaps().reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) {
            Some((value, least)) => {
                let span = self.decode_time().map_or(0, |[_, least]| least.0);
                Latency::Known { value, least: least.max(Nanos(span / (self.times().len() as i64 - 1))) }
            }
            None if self.times().len() == 1 || self.tpot() == Latency::Undefined => Latency::Undefined,
            None => {
                self.attempt.stall.map_or(Latency::Unknown, |value| Latency::Known { value, least: value })
            }
        }
    }
}

/// What makes a task good.
#[derive(Clone)]
pub(crate) struct Rules {
    pub slo: Slo,
    pub has_quality_gate: bool,
    /// The records tell reasoning from the answer.
    pub knows_answers: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    /// It did not complete, or completed with no output.
    pub incomplete: bool,
    /// These two are in the order of [`Metric::ALL`].
    pub over_limit: [bool; 5],
    pub unknown_limit: [bool; 5],
    pub poor_quality: bool,
    pub ungraded: bool,
    /// It is ungraded because it was not in the sample.
    pub unsampled: bool,
    /// But for the client's own delay and doubt, it might not have missed.
    pub doubtful: bool,
}

impl Verdict {
    pub fn is_late(self) -> bool {
        self.over_limit.contains(&true)
    }

    /// It is known to be good, but perhaps for its quality.
    pub fn is_on_time(self) -> bool {
        !self.incomplete && !self.is_late() && !self.unknown_limit.contains(&true)
    }

    /// Unknown if it missed nothing that can be judged, and something cannot.
    pub fn is_good(self) -> Option<bool> {
        if self.incomplete || self.poor_quality || self.is_late() {
            Some(false)
        } else {
            (!self.ungraded && !self.unknown_limit.contains(&true)).then_some(true)
        }
    }
}

impl Rules {
    pub fn of_classes(manifest: &ledger::Manifest) -> Vec<(Option<String>, Self)> {
        let rules = manifest.workload.classes.iter().map(|class| {
            let slo = class.slo.clone().or(manifest.slo.clone()).unwrap_or_default();
            (class.name.clone(), Self { slo, has_quality_gate: class.gate.is_some(), knows_answers: true })
        });
        rules.collect()
    }

    pub fn timing<'a>(&self, task: &'a Task) -> Option<Timing<'a>> {
        Timing::of(task, self.knows_answers)
    }

    pub fn judge(&self, task: &Task) -> Verdict {
        let Some(timing) = self.timing(task).filter(|timing| timing.has_output) else {
            return Verdict { incomplete: true, ..Verdict::default() };
        };
        let mut verdict = Verdict {
            poor_quality: task.grade == Some(Grade::Fail),
            ungraded: self.has_quality_gate && task.grade.is_none(),
            ..Verdict::default()
        };
        verdict.unsampled = verdict.ungraded && task.origin.unsampled;
        let send_lag =
            || task.attempts.iter().filter_map(|each| each.send_lag()).fold(Nanos::ZERO, |a, b| a + b);
        let mut is_sure = verdict.poor_quality;
        for (metric, limit) in self.slo.limits() {
            match timing.latency(metric) {
                Latency::Known { value, least } if value > limit => {
                    let ours =
                        if matches!(metric, Metric::Tpot | Metric::Stall) { Nanos::ZERO } else { send_lag() };
                    verdict.over_limit[metric as usize] = true;
                    is_sure |= least - ours > limit;
                }
                Latency::Never => (verdict.over_limit[metric as usize], is_sure) = (true, true),
                Latency::Unknown => verdict.unknown_limit[metric as usize] = true,
                Latency::Known { .. } | Latency::Undefined => {}
            }
        }
        verdict.doubtful = verdict.is_late() && !is_sure;
        verdict
    }
}
