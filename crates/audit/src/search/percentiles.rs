//! What the percentiles of an SLO say of one load, over all its trials.

use ledger::{PercentileLimit, Purpose};

use super::PastTrial;
use crate::RequireVerdict;
use crate::percentiles::PercentileSample;

/// The verdict of an SLO's percentiles on one load. An SLO with none passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PercentileResult {
    /// At 95% confidence.
    pub verdict: RequireVerdict,
    /// A threshold that is missed, as observed or by the trial that was to confirm the load.
    pub missed: Option<PercentileLimit>,
}

impl PercentileResult {
    pub fn of(trials: &[&PastTrial], clustering: f64) -> Self {
        let pooled = |at: usize| {
            trials
                .iter()
                .filter_map(|trial| trial.seen.percentiles.get(at).copied())
                .reduce(PercentileSample::plus)
        };
        let pooled: Vec<_> = (0..).map_while(pooled).collect();
        // Earlier passes do not outvote the trial that was to confirm them.
        let confirming = trials.iter().filter(|trial| trial.purpose == Purpose::Confirm);
        let mut confirming = confirming.flat_map(|trial| &trial.seen.percentiles);
        if let Some(refuting) = confirming.find(|sample| sample.verdict(clustering) == RequireVerdict::Fail) {
            return Self { verdict: RequireVerdict::Fail, missed: Some(refuting.limit) };
        }
        Self {
            verdict: pooled
                .iter()
                .map(|sample| sample.verdict(clustering))
                .max()
                .unwrap_or(RequireVerdict::Pass),
            missed: pooled.iter().find(|sample| !sample.is_met()).map(|sample| sample.limit),
        }
    }
}
