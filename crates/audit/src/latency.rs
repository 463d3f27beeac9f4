//! The latencies of one recorded request, and the SLO and quality check that it is judged by.

use ledger::{Attempt, ClockSteps, Ending, FinishRules, Grade, Metric, Nanos, Quirk, Slo, Task};

use words::Unit;

use crate::{Latency, Quality, Verdict, margins};

/// A latency and how exact it is. Where token events were read together, it is only an upper bound.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub latency: Latency,
    /// The least that the true value can be, if the latency is known.
    pub least: Nanos,
}

impl Reading {
    pub const NEVER: Self = Self { latency: Latency::Never, least: Nanos::ZERO };
    const UNKNOWN: Self = Self { latency: Latency::Unknown, least: Nanos::ZERO };
    const UNDEFINED: Self = Self { latency: Latency::Undefined, least: Nanos::ZERO };

    pub fn between(least: Nanos, most: Nanos) -> Self {
        Self { latency: Latency::Known(most), least }
    }
}

/// The attempt that completed a request, timed from the request's scheduled send time.
#[derive(Clone, Copy)]
pub(crate) struct Timing<'a> {
    due: Nanos,
    ending: &'a Ending,
    attempt: &'a Attempt,
    has_answer_times: bool,
    has_output: bool,
    /// It gives vectors or scores, all at once.
    is_pooling: bool,
}

impl<'a> Timing<'a> {
    #[inline(always)]
    pub fn read(self, metric: Metric) -> Reading {
        let Ending { first_token_ns, first_answer_ns, last_token_ns, ended_ns, .. } = *self.ending;
        match metric {
            _ if self.is_pooling && metric != Metric::E2e => Reading::UNDEFINED,
            _ if !self.has_output => Reading::NEVER,
            Metric::Ttft => self.since(self.due, first_token_ns, 0),
            Metric::Answer if !self.has_answer_times => Reading::UNKNOWN,
            Metric::Answer if first_answer_ns.is_none() && !self.times().is_empty() => Reading::NEVER,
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

    pub fn ttft_from_send(self) -> Reading {
        match self.ending.sent_ns {
            _ if !self.has_output => Reading::NEVER,
            Some(sent) => self.since(sent, self.ending.first_token_ns, 0),
            None => Reading::UNKNOWN,
        }
    }

    /// The least and the most that each gap between token events can be.
    pub fn gaps(self) -> impl Iterator<Item = (Nanos, Nanos)> {
        let times = self.times();
        let earliest = move |index: usize| self.ending.earliest(index).unwrap_or(times[index]);
        (1..times.len())
            .map(move |at| ((earliest(at) - times[at - 1]).max(Nanos::ZERO), times[at] - earliest(at - 1)))
    }

    fn times(self) -> &'a [Nanos] {
        self.ending.token_times_ns.as_deref().unwrap_or_default()
    }

    /// From `origin` to `time`, which is that of the token event at `index`.
    fn since(self, origin: Nanos, time: Option<Nanos>, index: usize) -> Reading {
        let Some(time) = time else { return Reading::UNKNOWN };
        Reading::between(self.ending.earliest(index).unwrap_or(time) - origin, time - origin)
    }

    fn tpot(self) -> Reading {
        let Some(tokens) = self.ending.output.map(|count| count.tokens.0) else { return Reading::UNKNOWN };
        match self.decode_time() {
            Some((least, most)) => Reading {
                latency: Latency::tpot(most, tokens),
                least: Latency::tpot(least, tokens).known().unwrap_or_default(),
            },
            None if tokens <= 1 => Reading::UNDEFINED,
            None => Reading::UNKNOWN,
        }
    }

    /// The least and the most time from the first token to the last.
    fn decode_time(self) -> Option<(Nanos, Nanos)> {
        let ending = self.ending;
        let (first, last) = (ending.first_token_ns?, ending.last_token_ns.or(ending.ended_ns)?);
        let earliest_first =
            ending.earliest(0).unwrap_or(first - self.attempt.first_token_doubt.unwrap_or_default());
        let earliest_last = ending.earliest(self.times().len().saturating_sub(1)).unwrap_or(last);
        Some((earliest_last - first, last - earliest_first))
    }

    /// The longest gap between token events, which is at least the mean gap.
    fn stall(self) -> Reading {
        match self.gaps().reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) {
            Some((least, most)) => {
                let decode_time = self.decode_time().map_or(0, |(least, _)| least.0);
                Reading::between(least.max(Nanos(decode_time / (self.times().len() as i64 - 1))), most)
            }
            None if self.times().len() == 1 || self.tpot().latency == Latency::Undefined => {
                Reading::UNDEFINED
            }
            None => self.attempt.stall.map_or(Reading::UNKNOWN, |stall| Reading::between(stall, stall)),
        }
    }
}

/// What the requests of one class must meet to be good.
#[derive(Clone)]
pub(crate) struct Criteria {
    pub slo: Slo,
    pub has_quality_gate: bool,
    pub checks_output: bool,
    pub is_rerank: bool,
    /// The records say when reasoning ended and the answer began.
    pub has_answer_times: bool,
    pub clock_steps: ClockSteps,
    pub finish_reasons: FinishRules,
}

impl Criteria {
    /// `None` if the request did not complete.
    pub fn timing<'a>(&self, task: &'a Task) -> Option<Timing<'a>> {
        let attempt @ Attempt { ending, .. } = task.completing_attempt()?;
        let has_output = (ending.output.is_none_or(|count| count.tokens.0 > 0)
            || ending.quirks.contains(&Quirk::Tokenless))
            && ending.token_times_ns.as_ref().is_none_or(|times| !times.is_empty());
        Some(Timing {
            due: task.due,
            ending,
            attempt,
            has_answer_times: self.has_answer_times,
            has_output,
            is_pooling: task.unit() == Unit::Inputs,
        })
    }

    pub fn judge(&self, task: &Task) -> Verdict {
        let Some(timing) = self.timing(task).filter(|timing| timing.has_output) else {
            return Verdict { incomplete: true, ..Verdict::default() };
        };
        let quality = match task.grade {
            Some(Grade::Fail) => Quality::Fail,
            _ if task.corruption().is_some() => Quality::Fail,
            // Every answer in text is checked, and only a sample of the others.
            _ if self.checks_output && task.output_check.is_none() && task.unit().is_tokens() => {
                Quality::Unknown
            }
            Some(Grade::Pass) => Quality::Pass,
            None if !self.has_quality_gate && self.checks_output => Quality::Pass,
            None if !self.has_quality_gate => Quality::NoGate,
            None if task.origin.unsampled => Quality::Unsampled,
            None => Quality::Unknown,
        };
        let mut verdict = Verdict::new(self.slo.limits(), |metric| timing.read(metric).latency, quality);
        if self.clock_steps != ClockSteps::default() || timing.ending.token_times_ns.is_some() {
            self.allow_for_ranges(timing, &mut verdict);
        }
        let reason = timing.ending.finish_reason.as_deref();
        verdict.unknown_finish = reason.is_some_and(|reason| self.finish_reasons.of(reason).is_none());
        verdict.doubtful =
            verdict.is_late() && quality != Quality::Fail && !self.is_surely_late(task, timing);
        verdict
    }

    /// The least and the most that a latency can be, if its recorded value may be off either way or may flatter.
    pub fn range(&self, timing: Timing, metric: Metric) -> Option<[Nanos; 2]> {
        if metric != Metric::Tpot && self.clock_steps == ClockSteps::default() {
            return None;
        }
        let value = timing.read(metric).latency.known()?;
        margins::range(metric, value, timing.ending, self.clock_steps, &self.slo)
    }

    /// A latency whose range holds its limit has neither met nor missed it.
    fn allow_for_ranges(&self, timing: Timing, verdict: &mut Verdict) {
        for (metric, limit) in self.slo.limits() {
            if self.range(timing, metric).is_some_and(|[least, most]| (least..most).contains(&limit)) {
                verdict.over_limit[metric] = false;
                (verdict.unknown_limit[metric], verdict.too_near[metric]) = (true, true);
            }
        }
    }

    /// It is over some limit even at the least that its latency can be, and without the client's send lag.
    fn is_surely_late(&self, task: &Task, timing: Timing) -> bool {
        let send_lag = task.attempts.iter().filter_map(Attempt::send_lag).fold(Nanos::ZERO, |a, b| a + b);
        self.slo.limits().any(|(metric, limit)| {
            let Reading { latency, least } = timing.read(metric);
            let own_delay =
                if matches!(metric, Metric::Tpot | Metric::Stall) { Nanos::ZERO } else { send_lag };
            match latency {
                Latency::Known(value) => value > limit && least - own_delay > limit,
                other => other == Latency::Never,
            }
        })
    }
}
