//! The latencies of one completed task, and whether they keep the promise.

use ledger::{Ending, Metric, Nanos, Slo, Task};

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
}

impl<'a> Timing<'a> {
    pub fn of(task: &'a Task) -> Option<Self> {
        task.completing_attempt().map(|attempt| Self { due: task.due, ending: &attempt.ending })
    }

    pub fn has_output(self) -> bool {
        self.ending.output.is_none_or(|count| count.tokens.0 > 0)
            && self.ending.token_times_ns.as_deref() != Some(&[])
    }

    pub fn latency(self, metric: Metric) -> Latency {
        let Ending { first_token_ns, first_answer_ns, last_token_ns, ended_ns, .. } = *self.ending;
        match metric {
            _ if !self.has_output() => Latency::Never,
            Metric::Ttft => self.since(self.due, first_token_ns, 0),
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
            _ if !self.has_output() => Latency::Never,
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
        Some([last - ending.earliest(0).unwrap_or(first), earliest_last - first])
    }

    fn stall(self) -> Latency {
        match self.gaps().reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) {
            Some((value, least)) => {
                let span = self.decode_time().map_or(0, |[_, least]| least.0);
                Latency::Known { value, least: least.max(Nanos(span / (self.times().len() as i64 - 1))) }
            }
            None if self.times().len() == 1 || self.tpot() == Latency::Undefined => Latency::Undefined,
            None => Latency::Unknown,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Good,
    /// It did not complete, or completed with no output.
    Incomplete,
    Late {
        limits: Vec<Metric>,
        /// But for the client's own delay and doubt, it might have met them all.
        doubtful: bool,
    },
    /// It missed no limit that can be judged, and some cannot.
    Unknown,
}

pub(crate) fn judge(task: &Task, slo: &Slo) -> Verdict {
    let Some(timing) = Timing::of(task).filter(|timing| timing.has_output()) else {
        return Verdict::Incomplete;
    };
    let send_lag =
        task.attempts.iter().filter_map(|attempt| attempt.send_lag()).fold(Nanos::ZERO, |a, b| a + b);
    let (mut limits, mut doubtful, mut unknown) = (Vec::new(), true, false);
    for (metric, limit) in slo.limits() {
        match timing.latency(metric) {
            Latency::Known { value, least } if value > limit => {
                let ours =
                    if matches!(metric, Metric::Tpot | Metric::Stall) { Nanos::ZERO } else { send_lag };
                limits.push(metric);
                doubtful &= least - ours <= limit;
            }
            Latency::Never => {
                limits.push(metric);
                doubtful = false;
            }
            Latency::Unknown => unknown = true,
            Latency::Known { .. } | Latency::Undefined => {}
        }
    }
    match (limits.is_empty(), unknown) {
        (false, _) => Verdict::Late { limits, doubtful },
        (true, true) => Verdict::Unknown,
        (true, false) => Verdict::Good,
    }
}
