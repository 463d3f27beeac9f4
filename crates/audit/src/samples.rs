//! Exact percentiles of durations, interpolated linearly as numpy does.

use ledger::{Nanos, Stat, Statistic};
use serde::Serialize;

use crate::latency::Reading;
use crate::live::percentiles::RoundedSamples;
use crate::{ChosenViews, Latency};

/// A latency's mean and percentiles, in milliseconds. One that lands on a request with no value is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Distribution {
    pub count: u64,
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
}

impl Distribution {
    pub fn get(mut self, stat: Stat) -> Option<f64> {
        *self.slot(stat)
    }

    /// `None` also for a percentile that it does not keep.
    pub fn at(self, statistic: Statistic) -> Option<f64> {
        self.get(Stat::ALL.into_iter().find(|&stat| statistic == stat.into())?)
    }

    pub(crate) fn slot(&mut self, stat: Stat) -> &mut Option<f64> {
        match stat {
            Stat::Mean => &mut self.mean,
            Stat::P50 => &mut self.p50,
            Stat::P90 => &mut self.p90,
            Stat::P95 => &mut self.p95,
            Stat::P99 => &mut self.p99,
            Stat::Max => &mut self.max,
        }
    }
}

/// A latency's distribution over the successful requests, and over all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct LatencyViews {
    /// The requests that completed.
    pub completed: Distribution,
    /// Every request, with those that have no value ranked last.
    pub entered: Distribution,
    /// How many of the values are only upper bounds.
    pub upper_bounds: u64,
}

/// Durations, kept exactly until they are rounded.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Samples {
    /// There is a gap for each token, and nearly all are under the 4.3 s that 32 bits hold.
    short: Vec<u32>,
    long: Vec<i64>,
    sum: i128,
    /// Once present it has every value.
    rounded: Option<RoundedSamples>,
    /// Requests that did not complete, or whose value is unknown.
    pub missing: u64,
    pub upper_bounds: u64,
}

impl Samples {
    pub fn push(&mut self, value: Nanos) {
        let value = value.0.max(0);
        self.sum += i128::from(value);
        match (&mut self.rounded, u32::try_from(value)) {
            (Some(counts), _) => counts.push(Nanos(value)),
            (None, Ok(short)) => self.short.push(short),
            (None, Err(_)) => self.long.push(value),
        }
    }

    /// From now on its memory does not grow. The count and the mean stay exact.
    pub fn round(&mut self) {
        let (short, long) = (std::mem::take(&mut self.short), std::mem::take(&mut self.long));
        let counts = self.rounded.get_or_insert_default();
        short.into_iter().map(i64::from).chain(long).for_each(|value| counts.push(Nanos(value)));
    }

    pub fn is_rounded(&self) -> bool {
        self.rounded.is_some()
    }

    pub fn add(&mut self, Reading { latency, least }: Reading) {
        match latency {
            Latency::Known(value) => {
                self.push(value);
                self.upper_bounds += u64::from(least < value);
            }
            Latency::Never | Latency::Unknown => self.missing += 1,
            Latency::Undefined => {}
        }
    }

    pub fn millis(&self) -> impl Iterator<Item = f64> + Clone {
        let short = self.short.iter().map(|&nanos| i64::from(nanos));
        short.chain(self.long.iter().copied()).map(|nanos| nanos as f64 / 1e6)
    }

    pub fn sort(&mut self) {
        self.short.sort_unstable();
        self.long.sort_unstable();
    }

    /// It leaves the samples sorted.
    pub fn views(&mut self) -> LatencyViews {
        self.sort();
        LatencyViews {
            completed: self.describe(0),
            entered: self.describe(self.missing),
            upper_bounds: self.upper_bounds,
        }
    }

    pub fn distribution(mut self) -> Distribution {
        self.views().completed
    }

    /// A statistic of the sorted samples, with the requests that have no value ranked last.
    pub fn of_all(&self, statistic: Statistic) -> Option<f64> {
        self.statistic(statistic, self.missing)
    }

    /// Some statistics of the sorted samples.
    pub fn chosen(&self, statistics: &[Statistic]) -> ChosenViews {
        let view = |missing| statistics.iter().map(|&it| (it, self.statistic(it, missing))).collect();
        ChosenViews { completed: view(0), entered: view(self.missing) }
    }

    fn describe(&self, missing: u64) -> Distribution {
        let [mean, p50, p90, p95, p99, max] = Stat::ALL.map(|stat| self.statistic(stat.into(), missing));
        Distribution { count: self.count() + missing, mean, p50, p90, p95, p99, max }
    }

    pub fn count(&self) -> u64 {
        (self.short.len() + self.long.len()) as u64 + self.rounded.as_ref().map_or(0, |it| it.total)
    }

    fn statistic(&self, statistic: Statistic, missing: u64) -> Option<f64> {
        let count = self.count() + missing;
        let nanos = match statistic {
            Statistic::Mean => (count > 0 && missing == 0).then(|| self.sum as f64 / count as f64),
            Statistic::Percentile(millionths) => {
                interpolate_finely(count, [millionths, Statistic::WHOLE].map(u64::from), |rank| {
                    self.ranked(rank)
                })
            }
        };
        nanos.map(|nanos| nanos / 1e6)
    }

    fn ranked(&self, rank: usize) -> Option<f64> {
        if let Some(counts) = &self.rounded {
            return counts.ranked(rank).map(|value| value.0 as f64);
        }
        match rank.checked_sub(self.short.len()) {
            None => Some(f64::from(self.short[rank])),
            Some(rank) => self.long.get(rank).map(|&value| value as f64),
        }
    }
}

pub(crate) fn interpolate(count: u64, percent: u64, ranked: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    interpolate_finely(count, [percent, 100], ranked)
}

/// The position is worked out in integers, so that rounding never reaches for the next rank.
fn interpolate_finely(
    count: u64,
    [part, whole]: [u64; 2],
    ranked: impl Fn(usize) -> Option<f64>,
) -> Option<f64> {
    let position = count.checked_sub(1)? * part;
    let (rank, hundredths) = ((position / whole) as usize, (position % whole * 100) as f64 / whole as f64);
    let low = ranked(rank)?;
    Some(if hundredths == 0.0 { low } else { low + (ranked(rank + 1)? - low) * hundredths / 100.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn views(millis: &[i64], missing: u64) -> LatencyViews {
        let mut samples = Samples { missing, ..Samples::default() };
        millis.iter().for_each(|&value| samples.push(Nanos::from_millis(value)));
        samples.views()
    }

    /// The positions are 2, 3.6, 3.8 and 3.96 in 10, 20, 40, 1000, 9000.
    #[test]
    fn percentiles_interpolate_between_ranks() {
        let Distribution { count, mean, p50, p90, p95, p99, max } =
            views(&[9000, 20, 10, 1000, 40], 0).completed;
        assert_eq!(
            (count, [mean, p50, p90, p95, p99, max]),
            (5, [2014.0, 40.0, 5800.0, 7400.0, 8680.0, 9000.0].map(Some))
        );
    }

    #[test]
    fn a_percentile_that_touches_a_lost_task_is_null() {
        let LatencyViews { completed, entered, .. } = views(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], 1);
        assert_eq!((completed.count, completed.max), (10, Some(10.0)));
        assert_eq!((entered.count, entered.p50, entered.p90), (11, Some(6.0), Some(10.0)));
        assert_eq!([entered.p95, entered.max, entered.mean], [None; 3]);
    }

    /// Of 0, 1, … 10,000 ms, each percentile is a hundred times its number.
    #[test]
    fn rounding_moves_a_percentile_by_a_two_hundredth_at_most() {
        let mut samples = Samples::default();
        (0..=5000).for_each(|millis| samples.push(Nanos::from_millis(millis)));
        samples.round();
        (5001..=10_000).for_each(|millis| samples.push(Nanos::from_millis(millis)));
        let Distribution { count, mean, p50, p90, p99, max, .. } = samples.distribution();
        assert_eq!((count, mean), (10_001, Some(5000.0)));
        for (found, exact) in [p50, p90, p99, max].into_iter().zip([5000.0, 9000.0, 9900.0, 10_000.0]) {
            assert!((found.unwrap() / exact - 1.0).abs() <= 0.005, "{found:?}");
        }
    }

    #[test]
    fn no_samples_give_no_figures() {
        assert_eq!(views(&[], 0).completed, Distribution::default());
    }
}
