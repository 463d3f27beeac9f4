//! What the ends of a search's bracket rest on: what the answer lacks for proof, and why the next load fails.

use ledger::{Axis, Counted};
use serde::Serialize;
use words::{Code, Text, clauses, list, percent, percentile, study as say};

use super::{LoadResult, NARROW, Search};
use crate::RequireVerdict;
use crate::study::rough_time;

/// What it would take to confirm an answer that is so far unproven.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Proof {
    /// The requests that a run at this load would need, if its attainment stayed as it is. Null if no run would do.
    pub tasks: Option<u64>,
    /// The length of that run.
    pub seconds: Option<f64>,
    pub reason: Text,
}

/// Why the lowest load that does not pass does not.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    /// `inconclusive` where it is not shown to fail with 95% confidence.
    pub verdict: RequireVerdict,
    pub reason: Text,
}

/// Why a load that passes as observed does not pass with 95% confidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    TooFewRequests,
    /// A percentile of the SLO is met only as observed.
    Percentile,
    /// Its trials are too short to show that the server keeps up.
    BacklogUnknown,
    /// Random arrivals sent well under its rate.
    OfferedLess,
    /// Its trials met no burst of misses, and those of the loads around it did.
    Neighbours,
}

impl Search {
    /// What keeps a load that passes from being confirmed, but for a fresh trial.
    pub(super) fn doubt(&self, result: LoadResult) -> Option<Doubt> {
        if result.percentiles.verdict != RequireVerdict::Pass && self.proves_attainment(result) {
            Some(Doubt::Percentile)
        } else if !self.is_proven(result) {
            Some(Doubt::TooFewRequests)
        } else if self.is_backlog_unknown(result.load) {
            Some(Doubt::BacklogUnknown)
        } else if self.offered_less(result) {
            Some(Doubt::OfferedLess)
        } else {
            self.is_doubted_by_others(result).then_some(Doubt::Neighbours)
        }
    }

    /// Of many loads near the capacity, one may pass by luck. So a load that was not chosen for proof beforehand must
    /// lie well below the estimate's whole range.
    fn is_doubted_by_others(&self, result: LoadResult) -> bool {
        if !self.is_aimed() {
            return self.neighbours_miss(result.load);
        }
        self.crossing()
            .is_some_and(|it| result.load > if result.is_retested { it.value } else { it.low / NARROW })
    }

    pub(super) fn is_backlog_unknown(&self, load: f64) -> bool {
        self.under_load().filter(|trial| trial.load == load).all(|trial| trial.seen.is_backlog_unknown)
    }

    pub(super) fn offered_less(&self, result: LoadResult) -> bool {
        let is_timed = self.terms.duration_ns.is_some() == self.terms.is_fixed;
        let is_paced = self.axis == Axis::Rate && self.under_load().all(|trial| trial.seen.is_paced);
        is_paced && is_timed && result.tasks >= 20.0 && result.tasks / result.seconds < 0.9 * result.load
    }

    /// A number of requests, or of sessions where the search counts those.
    pub(super) fn counted(&self, count: u64) -> Text {
        match self.terms.counted {
            Counted::Requests => words::requests(count),
            Counted::Sessions { .. } => words::sessions(count),
        }
    }
}

impl Proof {
    /// With no `doubt`, the load lacks only the fresh trial that checks the search's choice. `is_paced` if the load is
    /// itself requests a second, which a longer run will come nearer to than its trials did.
    pub(super) fn of(search: &Search, result: LoadResult, doubt: Option<Doubt>, is_paced: bool) -> Self {
        let (good, tried) = (percent(result.attainment), search.counted(result.tasks as u64));
        let offered = result.tasks / result.seconds;
        let per_second = if is_paced { result.load } else { offered };
        let run_of = |seconds: f64, reason: &dyn Fn(u64, Text) -> Text| {
            let (tasks, seconds) = ((seconds * per_second).round() as u64, seconds.ceil());
            let reason = reason(tasks, rough_time(seconds));
            Self { tasks: Some(tasks), seconds: Some(seconds), reason }
        };
        let impossible = |reason| Self { tasks: None, seconds: None, reason };
        let longer = search.first_length(result.load).max(2.0 * result.seconds);
        match doubt {
            Some(Doubt::TooFewRequests) => match search.tasks_to_prove(result) {
                Some(needed) if per_second.is_finite() => run_of(needed / per_second, &|tasks, time| {
                    say::too_few(&good, &tried, search.counted(tasks), time)
                }),
                _ => impossible(say::too_close(good, tried)),
            },
            Some(Doubt::Percentile) => run_of(longer, &|_, time| percentile::load_unconfirmed(time)),
            Some(Doubt::BacklogUnknown) => run_of(longer, &|_, time| say::backlog_unseen(&tried, time)),
            Some(Doubt::OfferedLess) => run_of(longer, &|_, time| say::offered_less(offered, time)),
            Some(Doubt::Neighbours) => impossible(say::neighbours_doubt()),
            None => run_of(result.seconds, &|_, time| say::not_retested(time)),
        }
    }
}

impl Failure {
    /// `limits` are what its requests missed on, and `ruling` the findings that forbid it to pass.
    pub(super) fn of(search: &Search, result: LoadResult, limits: &[&str], ruling: &[Code]) -> Self {
        let (good, tried) = (percent(result.attainment), search.counted(result.tasks as u64));
        let limits =
            list(limits.iter().copied().filter(|&limit| limit != "backlog").map(words::fragment::cause));
        let limits = limits.non_empty().unwrap_or_else(say::other_causes);
        let misses = if result.tasks > 0.0 && !search.is_enough(result.attainment) {
            Some(say::too_many_missed(good, tried, limits))
        } else if result.is_refuted {
            Some(say::refuted(limits))
        } else {
            search.is_lucky_pass(result).then(|| say::was_lucky(good, tried))
        };
        let is_unsure = result.verdict == RequireVerdict::Inconclusive && !result.is_ruled_out;
        let reason = clauses([
            list(ruling).non_empty().map(say::ruled_out),
            result.falls_behind.then(say::fell_behind),
            result.percentiles.missed.map(|limit| percentile::load_misses(limit.to_string())),
            misses,
            result.misses_requests.then(words::sessions::too_many_requests_missed),
            is_unsure.then(say::failure_is_unproven),
        ]);
        Self { verdict: result.verdict, reason }
    }
}
