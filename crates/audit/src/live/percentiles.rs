//! Percentiles of a latency in bounded memory.

use std::collections::BTreeMap;

use ledger::Nanos;
use serde::Serialize;

use crate::samples::interpolate;

/// A latency over the requests that have completed, in milliseconds. Unknown until one has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p99: Option<f64>,
}

/// How often each duration occurred, to three significant figures. That takes at most 900 entries for each power of ten.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct RoundedSamples {
    counts: BTreeMap<i64, u64>,
    pub total: u64,
}

impl RoundedSamples {
    pub fn push(&mut self, Nanos(value): Nanos) {
        let step = 10i64.pow(value.max(1).ilog10().saturating_sub(2));
        *self.counts.entry(value.max(0).saturating_add(step / 2) / step * step).or_default() += 1;
        self.total += 1;
    }

    /// The duration that has so many below it.
    pub fn ranked(&self, rank: usize) -> Option<Nanos> {
        let mut passed = 0;
        let found = self.counts.iter().find(|&(_, count)| {
            passed += count;
            passed > rank as u64
        });
        found.map(|(&value, _)| Nanos(value))
    }

    pub fn percentiles(&self) -> Percentiles {
        let ranked = |rank| self.ranked(rank).map(Nanos::millis);
        Percentiles { p50: interpolate(self.total, 50, ranked), p99: interpolate(self.total, 99, ranked) }
    }
}
