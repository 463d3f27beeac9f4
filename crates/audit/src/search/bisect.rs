//! Chooses trials by halving the bracket. It needs no estimate, and suits trials whose length the user has fixed.

use ledger::{Nanos, Purpose};

use super::{LoadResult, MAX_DESCENTS, OVERHEAD, Search, Trial};
use crate::RequireVerdict;

/// While there is time the bracket is narrowed to this, so that its width and the noise together stay within 5%.
pub(super) const NARROWER: f64 = 1.025;
/// The longest later trial of a load, as a share of the budget.
const STRIDE: f64 = 0.08;
/// The most for one load while the bracket is wide, and once it is narrow.
const PASSING_SHARE: f64 = 0.03;
const FINAL_SHARE: f64 = 0.5;
/// The least share of the budget for the failing load that bounds the answer.
const SECOND_LOOK: f64 = 0.05;
/// The share of the budget that is kept for the confirming trial.
const RESERVE: f64 = 0.05;

impl Search {
    /// `None` when the search is over.
    pub(super) fn bisect(&self) -> Option<Trial> {
        let first_trial = |load: f64, purpose| Some(Trial::of(load, purpose, self.first_length(load)));
        let (low, high) = self.bracket();
        let longer = |end: LoadResult| Some((end.seconds, self.lengthen(end, low, high)?));
        let ends = [high, low].into_iter().flatten().filter_map(longer);
        if let Some((_, longer)) = ends.min_by(|a, b| a.0.total_cmp(&b.0)) {
            return Some(longer);
        }
        match (low, high) {
            (None, None) => first_trial(self.terms.start, Purpose::Bracket),
            (Some(low), None) if low.load < self.terms.ceiling => {
                first_trial((low.load * 2.0).min(self.terms.ceiling), Purpose::Bracket)
            }
            (None, Some(high)) => {
                let (lower, failures) = (self.rounded(high.load / 2.0), self.results().len());
                let can_descend = lower < high.load
                    && failures <= MAX_DESCENTS
                    && self.has_time()
                    && self.has_enough_tasks(lower);
                if !self.has_been_alone() && (failures >= 2 || !can_descend) {
                    return Some(Trial { load: 1.0, ..first_trial(high.load, Purpose::Alone)? });
                }
                if can_descend { first_trial(lower, Purpose::Bracket) } else { None }
            }
            (Some(low), Some(high)) if !self.is_narrow(low.load, high.load) => {
                first_trial(self.rounded((low.load * high.load).sqrt()), Purpose::Narrow)
            }
            (Some(low), _) => {
                let spare = self.seconds_left() / (1.0 + OVERHEAD);
                let seconds = if self.terms.is_fixed { 0.0 } else { low.seconds.min(spare) };
                let length = Nanos::from_secs_f64(seconds.max(self.first_length(low.load)).round().max(1.0));
                (!low.is_retested).then_some(Trial { load: low.load, purpose: Purpose::Confirm, length })
            }
        }
    }

    /// Doubles the evidence on an inconclusive end of the bracket, if that leaves time for the trials to come.
    fn lengthen(&self, end: LoadResult, low: Option<LoadResult>, high: Option<LoadResult>) -> Option<Trial> {
        let width = low.zip(high).map_or(2.0, |(low, high)| high.load / low.load);
        // A pass far below the answer will soon be overtaken by a higher one.
        let can_wait = end.passes && width > 1.2 && end.load < self.terms.ceiling;
        let is_narrow = low.zip(high).is_none_or(|(low, high)| self.is_narrow(low.load, high.load));
        let budget = self.terms.budget_ns.secs();
        // One run of misses can fail a short trial outright, and the answer would then stay below it.
        let is_hasty = !end.passes
            && is_narrow
            && low.is_some()
            && end.attainment >= 0.5
            && end.seconds < budget * SECOND_LOOK;
        let is_settled = end.is_ruled_out || end.verdict != RequireVerdict::Inconclusive && !is_hasty;
        if self.terms.is_fixed || can_wait || is_settled {
            return None;
        }
        let allowed = budget * if is_narrow && low.is_some() { FINAL_SHARE } else { PASSING_SHARE };
        let spare = (self.seconds_left() - budget * RESERVE) / (1.0 + OVERHEAD);
        let seconds = end.seconds.min(budget * STRIDE).min(allowed - end.seconds).min(spare).floor();
        let shortest = self.first_length(end.load).min(budget * STRIDE / 2.0).max(1.0);
        let length = Nanos::from_secs_f64(seconds);
        (seconds >= shortest).then_some(Trial { load: end.load, purpose: Purpose::Lengthen, length })
    }

    pub(super) fn has_time_to_narrow(&self) -> bool {
        !self.terms.is_fixed && self.seconds_left() > self.terms.budget_ns.secs() * (RESERVE + STRIDE)
    }
}
