//! A search that counts sessions may require a share of the requests too. A load must then meet both.

use ledger::Counted;

use super::{PastTrial, Search};
use crate::statistics::{lower_bound, upper_bound};
use crate::{RequireVerdict, RunReport};

/// The requests of one trial.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RequestSample {
    pub(super) count: f64,
    /// How many independent requests would say as much.
    pub(super) effective: f64,
    /// The least and the most that are good.
    good: [f64; 2],
}

impl RequestSample {
    pub(super) fn missed_share(self) -> f64 {
        (self.count - self.good[0]) / self.count.max(1.0)
    }

    pub(super) fn of(report: &RunReport) -> Self {
        let (count, attainment) =
            (report.counts.tasks.entered.unwrap_or(0) as f64, report.figures.attainment);
        Self {
            count,
            effective: report.answers.require.as_ref().and_then(|it| it.effective_tasks).unwrap_or(0.0),
            good: [attainment.value.unwrap_or(0.0) * count, attainment.upper().unwrap_or(1.0) * count],
        }
    }
}

impl Search {
    /// The verdict on the requests of one load's trials, and whether they reach their share as observed.
    pub(super) fn judge_requests(&self, trials: &[&PastTrial]) -> (RequireVerdict, bool) {
        let sum =
            |part: fn(RequestSample) -> f64| trials.iter().map(|it| part(it.seen.requests)).sum::<f64>();
        let (count, effective) = (sum(|it| it.count), sum(|it| it.effective));
        let (Counted::Sessions { requests: Some(required) }, true) = (self.terms.counted, count > 0.0) else {
            return (RequireVerdict::Pass, true);
        };
        let (least, most) = (sum(|it| it.good[0]) / count, sum(|it| it.good[1]) / count);
        let verdict = if upper_bound(most, effective) < required {
            RequireVerdict::Fail
        } else if lower_bound(least, effective) >= required {
            RequireVerdict::Pass
        } else {
            RequireVerdict::Inconclusive
        };
        (verdict, least >= required - 1e-12)
    }
}
