//! The token lengths of completed requests, beside what was asked for.

use std::collections::BTreeMap;

use ledger::{Count, CountSource, Ending, Task};
use serde::Serialize;

use crate::histogram::Histogram;
use crate::payload::{Payload, PayloadTally};

/// Input and output lengths of the completed requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LengthReport {
    pub input: Lengths,
    pub output: Lengths,
    /// The share of input tokens that hit the prefix cache, where the server reported that.
    pub cached_share: Option<f64>,
    /// The share of output tokens that were reasoning, where the server listed those apart.
    pub reasoning_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Payload>,
}

/// A distribution of lengths in tokens, and how it compares with the targets.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Lengths {
    /// The mean of what was asked for. Null unless every request had a target.
    pub target: Option<f64>,
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub p10: Option<f64>,
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
    pub below_target: u64,
    pub above_target: u64,
    /// How many counts came from each source.
    pub sources: BTreeMap<CountSource, u64>,
    #[serde(skip)]
    pub histogram: Histogram,
    /// The mean length and the mean target of the requests that have both.
    #[serde(skip)]
    pub(crate) paired: Option<(f64, f64)>,
}

impl Lengths {
    pub(crate) fn of(histogram: Histogram) -> Self {
        let [min, p10, p50, p90, p99, max] =
            [0, 10, 50, 90, 99, 100].map(|percent| histogram.percentile(percent));
        Self { mean: histogram.mean(), min, p10, p50, p90, p99, max, histogram, ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct LengthTally {
    input: OneLength,
    output: OneLength,
    cached: Ratio,
    reasoning: Ratio,
    pub payload: PayloadTally,
}

impl LengthTally {
    pub fn add(&mut self, task: &Task, ending: &Ending) {
        let input = ending.input.map(|Count { tokens, source }| (tokens.0, source));
        let output = ending
            .output
            .filter(|_| task.unit().is_tokens())
            .map(|Count { tokens, source }| (tokens.0, source));
        self.input.add(input, task.target_input.map(|target| target.0));
        self.output.add(output, task.target_output.map(|target| target.0));
        self.cached.add(ending.cached_tokens.map(|tokens| tokens.0), input.map(|(tokens, _)| tokens));
        self.reasoning.add(ending.reasoning_tokens.map(|tokens| tokens.0), output.map(|(tokens, _)| tokens));
    }

    pub fn report(self) -> LengthReport {
        LengthReport {
            input: self.input.report(),
            output: self.output.report(),
            cached_share: self.cached.value(),
            reasoning_share: self.reasoning.value(),
            payload: self.payload.report(),
        }
    }
}

#[derive(Default)]
struct OneLength {
    histogram: Histogram,
    target: Ratio,
    lacks_target: bool,
    /// These two are over the requests that have both a count and a target.
    paired_length: Ratio,
    paired_target: Ratio,
    below_target: u64,
    above_target: u64,
    sources: BTreeMap<CountSource, u64>,
}

impl OneLength {
    fn add(&mut self, count: Option<(u32, CountSource)>, target: Option<u32>) {
        self.target.add(target, Some(1));
        self.lacks_target |= target.is_none();
        let Some((tokens, source)) = count else { return };
        self.paired_length.add(target.and(Some(tokens)), Some(1));
        self.paired_target.add(target, Some(1));
        self.histogram.add(tokens);
        *self.sources.entry(source).or_default() += 1;
        self.below_target += u64::from(target.is_some_and(|target| tokens < target));
        self.above_target += u64::from(target.is_some_and(|target| tokens > target));
    }

    fn report(self) -> Lengths {
        let Self { histogram, below_target, above_target, sources, .. } = self;
        let target = if self.lacks_target { None } else { self.target.value() };
        let paired = self.paired_length.value().zip(self.paired_target.value());
        Lengths { target, paired, below_target, above_target, sources, ..Lengths::of(histogram) }
    }
}

#[derive(Default)]
struct Ratio {
    part: u64,
    whole: u64,
}

impl Ratio {
    fn add(&mut self, part: Option<u32>, whole: Option<u32>) {
        if let Some((part, whole)) = part.zip(whole) {
            self.part += u64::from(part);
            self.whole += u64::from(whole);
        }
    }

    fn value(&self) -> Option<f64> {
        (self.whole > 0).then(|| self.part as f64 / self.whole as f64)
    }
}
