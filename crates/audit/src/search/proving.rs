//! Chooses the load to prove, and runs it until it is confirmed or given up.
//!
//! At the capacity itself no length of run is conclusive. Misses fall steeply below it, so the search takes the highest
//! load at which the estimate expects a proof in a few minutes. The proof rests on that load's own trials.

use ledger::{Axis, Purpose};

use super::evidence::Doubt;
use super::{LoadResult, OVERHEAD, Search, Trial};
use crate::require::fewest;
use crate::statistics::lower_bound;

/// A proof is planned to take this share of the budget, or else this many times as long as one with no miss.
const PLANNED_SHARE: f64 = 1.0 / 20.0;
const PLANNED_TIMES: f64 = 1.5;
/// It takes this share at least, since a pause or a swell of the queue takes time to show however many requests come.
const SHORTEST_SHARE: f64 = 1.0 / 36.0;
/// The most of the budget that is kept for it while the estimate is made.
const MOST_SHARE: f64 = 0.6;
/// Loads are considered this far apart, down to this share of the estimate.
const LOAD_STEP: f64 = 0.99;
const LEAST_SHARE: f64 = 0.8;
/// After a load that could not be proven, the next is at most this share of it.
const RETREAT: f64 = 0.92;
const MOST_LOADS: usize = 4;
/// It is planned for this many times the misses that are expected, since one burst brings many.
const CAUTION: f64 = 2.5;
/// A trial is this much longer than the least that would do, since arrivals and bursts vary.
const MARGIN: f64 = 1.2;

impl Search {
    /// `None` once a load is confirmed, or if none can be in the time that is left.
    pub(super) fn prove(&self) -> Option<Trial> {
        let tried: Vec<_> = self.results().into_iter().filter(|result| result.is_retested).collect();
        if self.has_proof() {
            return None;
        }
        let spare = self.seconds_left() - (self.seconds_left() * OVERHEAD / (1.0 + OVERHEAD)).min(40.0);
        let trial = |load: f64, seconds: f64| {
            let seconds = (seconds * MARGIN).max(self.first_length(load)).min(spare).floor();
            (seconds >= 1.0).then(|| Trial::of(load, Purpose::Confirm, seconds))
        };
        let fresh = self.load_to_prove(tried.first().map(|lightest| lightest.load));
        let fresh =
            fresh.filter(|&(load, _)| !self.has_given_up_proof() && self.quickest_proof(load) <= spare);
        if let Some(&lightest) = tried.first()
            && let Some(more) = self.seconds_lacking(lightest)
            && more <= fresh.map_or(spare, |(_, seconds)| spare.min(1.5 * seconds))
        {
            return trial(lightest.load, more);
        }
        let (load, _) = fresh?;
        let least = if self.is_at_cliff() { 0.0 } else { self.terms.budget_ns.secs() * SHORTEST_SHARE };
        trial(load, self.quickest_proof(load).max(least))
    }

    /// A load that was chosen to be proven has been.
    pub(super) fn has_proof(&self) -> bool {
        self.passing().into_iter().any(|result| result.is_retested && self.doubt(result).is_none())
    }

    /// No lighter load will be tried for a proof.
    pub(super) fn has_given_up_proof(&self) -> bool {
        let tried: Vec<_> = self.results().into_iter().filter(|result| result.is_retested).collect();
        tried.len() >= MOST_LOADS || self.axis != Axis::Rate && tried.iter().any(|result| result.load == 1.0)
    }

    /// Nothing if the proof is done, or would leave too little for the estimate.
    pub(super) fn seconds_kept_for_proof(&self) -> f64 {
        let Some(crossing) = self.crossing().filter(|_| !self.has_proof()) else { return 0.0 };
        let quickest = self.quickest_proof(crossing.value * RETREAT) * MARGIN * (1.0 + OVERHEAD);
        let most = self.terms.budget_ns.secs() * MOST_SHARE;
        if quickest > most { 0.0 } else { (2.0 * quickest).max(most / 2.0).min(most) }
    }

    /// The load, and the seconds that its proof is expected to take. `given_up` is the lightest that was tried.
    fn load_to_prove(&self, given_up: Option<f64>) -> Option<(f64, f64)> {
        let (low, _) = self.bracket();
        let whole =
            |load: f64| if self.axis == Axis::Rate { self.rounded(load) } else { load.floor().max(1.0) };
        let most = given_up.map_or(self.terms.ceiling, |load| whole(load * RETREAT));
        let Some(crossing) = self.crossing().filter(|it| it.value < self.terms.ceiling) else {
            let load = low?.load.min(most);
            return Some((load, self.quickest_proof(load)));
        };
        let pinned = self.pinned().filter(|&load| load <= crossing.value).unwrap_or(0.0);
        let top = crossing.low.max(crossing.value * RETREAT * RETREAT).max(pinned).min(most);
        let planned = |load| {
            (self.quickest_proof(load) * PLANNED_TIMES).max(self.terms.budget_ns.secs() * PLANNED_SHARE)
        };
        let is_provable = |load: f64| {
            let effective =
                planned(load).min(self.seconds_left()) * self.per_second(load) / self.burst_near(load);
            lower_bound(1.0 - self.expected_misses(load), effective) >= 1.0 - crossing.allowed
        };
        let lightest = top.min(crossing.value * LEAST_SHARE);
        let loads = (0..).map(|step| top * LOAD_STEP.powi(step)).take_while(|&load| load >= lightest);
        let load = loads.map(whole).find(|&load| is_provable(load));
        let load = load.unwrap_or_else(|| whole(top.min(crossing.value * RETREAT * RETREAT)));
        Some((load, planned(load)))
    }

    /// The share that a proof is planned for. A concurrency that has run with no miss is likely to have none again.
    fn expected_misses(&self, load: f64) -> f64 {
        let own = self.results().into_iter().find(|result| result.load == load);
        let is_clean = own.is_some_and(|own| own.attainment == 1.0 && self.axis != Axis::Rate);
        self.crossing().filter(|_| !is_clean).map_or(0.0, |crossing| CAUTION * crossing.missed_at(load))
    }

    /// How much longer a load must run, if it goes on as it has. `None` if no run would confirm it.
    fn seconds_lacking(&self, result: LoadResult) -> Option<f64> {
        match self.doubt(result).filter(|_| result.passes)? {
            Doubt::TooFewRequests => {
                Some((self.tasks_to_prove(result)? - result.tasks) / self.per_second(result.load))
            }
            Doubt::Percentile | Doubt::BacklogUnknown | Doubt::OfferedLess => Some(result.seconds),
            Doubt::Neighbours => None,
        }
    }

    /// The seconds that prove a load if no request misses.
    fn quickest_proof(&self, load: f64) -> f64 {
        let required =
            self.crossing().map_or(self.terms.require, |it| self.terms.require.max(1.0 - it.allowed));
        0.05f64.ln() / required.ln() * self.burst_near(load) / self.per_second(load)
    }

    /// The requests, or the sessions, that would confirm a load at the attainment and the bursts that it has had.
    pub(super) fn tasks_to_prove(&self, result: LoadResult) -> Option<f64> {
        let weight = self.proving_tasks(result) / result.tasks;
        fewest(result.tasks, |tasks| lower_bound(result.attainment, tasks * weight) >= self.terms.require)
    }

    /// The mean burst that a proof at this load must allow for, going by the trials around it.
    fn burst_near(&self, load: f64) -> f64 {
        self.burst(load, self.around(load).filter(|seen| !self.is_hopeless(seen)))
    }

    /// The requests, or the sessions, that a second at this load brings.
    fn per_second(&self, load: f64) -> f64 {
        let apart = |other: f64| (other / load).ln().abs();
        let trials = self.under_load().filter(|trial| trial.seen.tasks > 0.0);
        match trials.min_by(|a, b| apart(a.load).total_cmp(&apart(b.load))) {
            Some(near) if self.axis != Axis::Rate || !near.seen.is_paced => {
                let scale =
                    if self.axis == Axis::Rate { load / near.load } else { (load / near.load).min(1.0) };
                near.seen.tasks / near.seen.window_seconds * scale
            }
            _ => load,
        }
    }
}
