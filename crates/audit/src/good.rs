//! The one rule for whether a request is good. The audit, the live totals, the simulator and the tuner all call it.
//!
//! A request is good if it completed with output, met every limit of its SLO, and passed its quality check if it has
//! one. The tuner judges millions of requests, so nothing here allocates, and all of it can be inlined.

use std::ops::{Index, IndexMut};

use ledger::{Metric, Nanos};

/// One latency of one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Latency {
    Known(Nanos),
    /// There is nothing to measure, as with the TPOT of a single token. It meets any limit.
    Undefined,
    /// The token that it waits for never came. It meets no limit.
    Never,
    /// The records do not say.
    Unknown,
}

impl Latency {
    /// Time per output token after the first. Rounding up keeps the comparison with a limit exact.
    #[inline]
    pub fn tpot(decode_time: Nanos, output_tokens: u32) -> Self {
        if output_tokens <= 1 {
            return Self::Undefined;
        }
        Self::Known(Nanos((decode_time.0.max(0) as u64).div_ceil(u64::from(output_tokens - 1)) as i64))
    }

    #[inline]
    pub fn known(self) -> Option<Nanos> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

/// The result of a request's quality check and of `--check-output` together. The HTML page's script knows these by their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    /// It has no quality check.
    #[default]
    NoGate,
    Pass,
    Fail,
    /// It was to be graded, and has no grade.
    Unknown,
    /// It has no grade because it was not in the graded sample.
    Unsampled,
}

/// One value for each latency that an SLO can limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PerMetric<T>(pub [T; Metric::ALL.len()]);

impl<T> Index<Metric> for PerMetric<T> {
    type Output = T;

    #[inline]
    fn index(&self, metric: Metric) -> &T {
        &self.0[metric as usize]
    }
}

impl<T> IndexMut<Metric> for PerMetric<T> {
    #[inline]
    fn index_mut(&mut self, metric: Metric) -> &mut T {
        &mut self.0[metric as usize]
    }
}

/// How one request fared against its SLO and its quality check.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Verdict {
    /// It did not complete, or completed with no output.
    pub(crate) incomplete: bool,
    pub(crate) over_limit: PerMetric<bool>,
    /// The limits that cannot be judged, for want of a time.
    pub(crate) unknown_limit: PerMetric<bool>,
    /// Those of them whose time is known only to lie in a range around the limit.
    pub(crate) too_near: PerMetric<bool>,
    /// Its finish reason is not known to be good or bad, so it may have been cut short.
    pub(crate) unknown_finish: bool,
    pub(crate) quality: Quality,
    /// It is late, and might not have been but for the client's own delay or an inexact timestamp.
    pub(crate) doubtful: bool,
}

impl Verdict {
    /// Judges a request. `latency` is asked only for the metrics that have a limit.
    #[inline]
    pub fn new(
        limits: impl IntoIterator<Item = (Metric, Nanos)>,
        latency: impl Fn(Metric) -> Latency,
        quality: Quality,
    ) -> Self {
        let mut verdict = Self { quality, ..Self::default() };
        for (metric, limit) in limits {
            match latency(metric) {
                Latency::Known(value) => verdict.over_limit[metric] |= value > limit,
                Latency::Undefined => {}
                Latency::Never => verdict.over_limit[metric] = true,
                Latency::Unknown => verdict.unknown_limit[metric] = true,
            }
        }
        verdict
    }

    /// `None` if it missed nothing that can be judged, and something cannot be.
    #[inline]
    pub fn is_good(self) -> Option<bool> {
        if self.incomplete || self.quality == Quality::Fail || self.is_late() {
            Some(false)
        } else if self.is_ungraded() || !self.is_on_time() {
            None
        } else {
            Some(true)
        }
    }

    /// The first limit that it missed, in the order of [`Metric::ALL`].
    #[inline]
    pub fn first_missed(self) -> Option<Metric> {
        Metric::ALL.into_iter().find(|&metric| self.over_limit[metric])
    }

    #[inline]
    pub(crate) fn is_late(self) -> bool {
        self.over_limit != PerMetric([false; 5])
    }

    /// It is known to be whole and to have met every limit, whatever its quality.
    #[inline]
    pub(crate) fn is_on_time(self) -> bool {
        !self.incomplete
            && !self.unknown_finish
            && !self.is_late()
            && self.unknown_limit == PerMetric([false; 5])
    }

    #[inline]
    pub(crate) fn is_ungraded(self) -> bool {
        matches!(self.quality, Quality::Unknown | Quality::Unsampled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: [(Metric, Nanos); 2] = [(Metric::Ttft, Nanos(100)), (Metric::Tpot, Nanos(10))];

    fn judge(ttft: Latency, tpot: Latency, quality: Quality) -> Verdict {
        Verdict::new(LIMITS, |metric| if metric == Metric::Ttft { ttft } else { tpot }, quality)
    }

    #[test]
    fn a_latency_at_its_limit_is_good_and_one_nanosecond_more_is_not() {
        let at = |decode| judge(Latency::Known(Nanos(100)), Latency::tpot(Nanos(decode), 4), Quality::NoGate);
        assert_eq!((at(30).is_good(), at(30).first_missed()), (Some(true), None));
        assert_eq!((at(31).is_good(), at(31).first_missed()), (Some(false), Some(Metric::Tpot)));
    }

    #[test]
    fn what_is_unknown_is_never_good_and_hides_no_miss() {
        let fast = Latency::Known(Nanos(1));
        assert_eq!(judge(fast, Latency::tpot(Nanos(99), 1), Quality::Pass).is_good(), Some(true));
        assert_eq!(judge(fast, Latency::Unknown, Quality::Pass).is_good(), None);
        assert_eq!(judge(fast, fast, Quality::Unsampled).is_good(), None);
        assert_eq!(judge(Latency::Never, Latency::Unknown, Quality::Unknown).is_good(), Some(false));
        assert_eq!(judge(fast, Latency::Unknown, Quality::Fail).is_good(), Some(false));
    }

    #[test]
    fn of_two_limits_on_one_metric_the_tighter_decides() {
        let limits = [(Metric::E2e, Nanos(5)), (Metric::E2e, Nanos(50))];
        assert_eq!(
            Verdict::new(limits, |_| Latency::Known(Nanos(9)), Quality::NoGate).is_good(),
            Some(false)
        );
    }
}
