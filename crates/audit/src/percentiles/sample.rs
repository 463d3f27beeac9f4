//! What some requests say of one percentile, in a form that adds up over several runs.

use ledger::{Nanos, PercentileLimit, Statistic};

use super::Range;
use crate::RequireVerdict;
use crate::statistics::{Z, batches, lower_bound, ratio_variance, share_and_design_effect, upper_bound};

/// A percentile is within its threshold when that share of the requests is, so a count is enough to judge it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PercentileSample {
    pub(crate) limit: PercentileLimit,
    tasks: f64,
    /// How many independent requests would say as much.
    effective_tasks: f64,
    /// The requests that were surely within the threshold, and those that may have been.
    within: [f64; 2],
    /// The least and the most that the sum of the latencies can be, in milliseconds, and its variance.
    sum: [f64; 2],
    variance: f64,
}

impl PercentileSample {
    /// The requests are in the order of their scheduled send times.
    pub(super) fn of(limit: PercentileLimit, ranges: &[Range]) -> Self {
        let (threshold, tasks) = (limit.threshold.limit, ranges.len() as f64);
        let ends: [fn(&Range) -> Nanos; 2] = [|range| range.most, |range| range.least];
        let millis = |latency: Nanos| if latency == Nanos::MAX { f64::INFINITY } else { latency.millis() };
        let sum =
            |ranges: &[Range], end: fn(&Range) -> Nanos| ranges.iter().map(end).map(millis).sum::<f64>();
        let sums: Vec<_> = batches(ranges).map(|batch| (sum(batch, ends[1]), batch.len() as f64)).collect();
        Self {
            limit,
            tasks,
            effective_tasks: tasks
                / share_and_design_effect(ranges, |range| range.most <= threshold).1.max(1.0),
            within: ends.map(|end| ranges.iter().filter(|range| end(range) <= threshold).count() as f64),
            sum: [sum(ranges, ends[1]), sum(ranges, ends[0])],
            variance: ratio_variance(&sums).map_or(f64::INFINITY, |of_mean| of_mean * tasks * tasks),
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            limit: self.limit,
            tasks: self.tasks + other.tasks,
            effective_tasks: self.effective_tasks + other.effective_tasks,
            within: [0, 1].map(|end| self.within[end] + other.within[end]),
            sum: [0, 1].map(|end| self.sum[end] + other.sum[end]),
            variance: self.variance + other.variance,
        }
    }

    /// The requests, how many independent ones would say as much, and the share that may be over the threshold.
    pub(crate) fn count(self) -> (f64, f64, f64) {
        (self.tasks, self.effective_tasks, (self.tasks - self.within[0]) / self.tasks.max(1.0))
    }

    /// Whether the threshold is met as observed.
    pub(crate) fn is_met(self) -> bool {
        match self.limit.statistic().share() {
            Some(share) => self.within[0] >= share * self.tasks - 1e-9,
            None => self.sum[1] <= self.allowed_sum(),
        }
    }

    /// The verdict at 95% confidence, where at least `clustering` requests say as much as one independent request.
    pub(crate) fn verdict(self, clustering: f64) -> RequireVerdict {
        let (passes, fails) = match self.limit.statistic().share() {
            _ if self.tasks == 0.0 => (false, false),
            Some(_) if self.limit.statistic() == Statistic::MAX => {
                (self.is_met(), self.within[1] < self.tasks)
            }
            Some(share) => {
                let effective = self.effective_tasks.min(self.tasks / clustering);
                let [least, most] = self.within.map(|count| count / self.tasks);
                (lower_bound(least, effective) >= share, upper_bound(most, effective) < share)
            }
            None => {
                let ([least, most], margin) = (self.sum, Z * self.variance.sqrt());
                (
                    most + margin <= self.allowed_sum(),
                    least.is_infinite() || least - margin > self.allowed_sum(),
                )
            }
        };
        match (passes, fails) {
            (_, true) => RequireVerdict::Fail,
            (true, _) => RequireVerdict::Pass,
            _ => RequireVerdict::Inconclusive,
        }
    }

    fn allowed_sum(self) -> f64 {
        self.limit.threshold.limit.millis() * self.tasks
    }
}
