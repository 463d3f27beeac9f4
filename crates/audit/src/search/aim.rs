//! Chooses trials by the estimate: find a range, measure at the estimate until it is precise, and prove a load below it.

use ledger::{Axis, Purpose};

use super::estimate::Crossing;
use super::{FEWEST_TASKS, MAX_DESCENTS, NARROW, OVERHEAD, SHORTEST_SECONDS, Search, Trial};

/// The estimate is precise when its range reaches no further than this share of it. Once the proof has begun, it is
/// broken off only for a range beyond the second.
const PRECISE: [f64; 2] = [0.05, 0.065];
/// Loads go up or down by the first ratio, or by the second from a trial that was near the requirement.
const STEPS: [f64; 2] = [2.0, 1.5];
/// Trials are aimed this far to either side of the estimate, so that they also give a load that passes and one that fails.
const ASIDE: f64 = 1.02;
/// Trials within this ratio of the estimate are near it.
const NEAR: f64 = 1.15;
/// Shares of the budget: the least that is measured near the estimate, since a pause or a drift takes time to show
/// however many requests come, and the longest trial.
const LEAST_SHARE: f64 = 1.0 / 10.0;
const LONGEST_SHARE: f64 = 1.0 / 15.0;
/// A small budget has this much measured near the estimate all the same, if that is under a third of it.
const LEAST_SECONDS: f64 = 120.0;
/// A trial this long is worth its warm-up, whatever the budget.
const WORTHWHILE_SECONDS: f64 = 40.0;

impl Search {
    /// `None` when the search is over.
    pub(super) fn aim(&self) -> Option<Trial> {
        if let Some(trial) = self.find_range() {
            return Some(trial);
        }
        let Some(crossing) = self.crossing() else { return self.prove() };
        let spare = self.seconds_left() - self.seconds_kept_for_proof();
        let refine =
            |spare| if self.is_precise() { self.close_in(spare) } else { self.sharpen(crossing, spare) };
        refine(spare).or_else(|| self.prove()).or_else(|| refine(self.seconds_left()))
    }

    /// More trials near the estimate would hardly change it.
    pub(super) fn is_precise(&self) -> bool {
        let Some(crossing) = self.crossing() else { return false };
        let is_proving = self.trials.iter().any(|trial| trial.purpose == Purpose::Confirm);
        let is_narrow = crossing.reach() <= PRECISE[usize::from(is_proving)] || self.pinned().is_some();
        let has_lasted = self.seconds_near(crossing) >= self.least_seconds_near();
        is_narrow && (has_lasted || is_proving || self.is_at_cliff())
    }

    /// A whole load that is shown to pass, where the next is shown to fail. No trial can come between them, however wide
    /// the estimate's range is.
    pub(super) fn pinned(&self) -> Option<f64> {
        let (Some(low), Some(high)) = self.bracket() else { return None };
        let are_neighbours = self.axis != Axis::Rate && high.load == self.next_up(low.load);
        (are_neighbours && high.verdict == crate::RequireVerdict::Fail && self.is_proven(low))
            .then_some(low.load)
    }

    /// A load with no miss lies just below one that is shown to fail.
    pub(super) fn is_at_cliff(&self) -> bool {
        let (Some(low), Some(high)) = self.bracket() else { return false };
        let is_sharp = low.attainment == 1.0 && high.verdict == crate::RequireVerdict::Fail;
        is_sharp && self.is_narrow(low.load, high.load) && self.is_proven(low)
    }

    /// Goes up until a load surely fails, and then down until one passes. One trial's failure may be a single burst, so
    /// unless it is hopeless it takes two.
    fn find_range(&self) -> Option<Trial> {
        let mut trials: Vec<_> = self.under_load().collect();
        trials.sort_by(|a, b| a.load.total_cmp(&b.load));
        let at = |load: f64| Some(Trial::of(load, Purpose::Bracket, self.range_length(load)));
        let (Some(lightest), Some(heaviest)) = (trials.first(), trials.last()) else {
            return at(self.terms.start);
        };
        let failures = trials.iter().rev().take_while(|trial| !self.is_seen_to_pass(&trial.seen)).count();
        let is_bounded = failures >= 2 || trials.iter().any(|trial| trial.seen.is_ruled_out);
        let has_ended = trials.len() > 1 && self.trials.iter().any(|trial| trial.purpose != Purpose::Bracket);
        let goes_up = !is_bounded && !self.is_hopeless(&heaviest.seen) && (failures == 0 || !has_ended);
        if goes_up && heaviest.load < self.terms.ceiling {
            let higher = self.rounded((heaviest.load * STEPS[failures]).max(self.next_up(heaviest.load)));
            return at(higher.min(self.terms.ceiling));
        }
        if failures < trials.len() {
            return None;
        }
        let descents = trials.iter().filter(|trial| trial.load <= self.terms.start).count();
        let is_near = descents <= 1 && !self.is_hopeless(&lightest.seen);
        let lower = self.rounded(lightest.load / STEPS[usize::from(is_near)]);
        let can_descend = lower < lightest.load
            && descents <= MAX_DESCENTS
            && self.seconds_left() > 0.0
            && self.has_enough_tasks(lower);
        if !self.has_been_alone() && (descents >= 2 || !can_descend) {
            return Some(Trial::of(1.0, Purpose::Alone, self.first_length(lightest.load)));
        }
        if can_descend { at(lower) } else { None }
    }

    /// A trial at the estimate, as long as all those near it so far, or as is likely to make it precise.
    fn sharpen(&self, crossing: Crossing, spare: f64) -> Option<Trial> {
        let (low, high) = self.bracket();
        let [below, above] =
            [low, high].map(|end| end.map_or(f64::MAX, |end| (end.load / crossing.value).ln().abs()));
        let load = match self.axis {
            Axis::Rate if above > below => crossing.value * ASIDE,
            Axis::Rate => crossing.value / ASIDE,
            _ => {
                let sides =
                    [crossing.value, self.rounded(self.next_up(crossing.value).max(crossing.value * ASIDE))];
                sides[usize::from(self.seconds_at(sides[1]) < self.seconds_at(sides[0]))]
            }
        };
        let load = self.rounded(load).min(self.terms.ceiling);
        let longest = (self.terms.budget_ns.secs() * LONGEST_SHARE).max(WORTHWHILE_SECONDS);
        let shortest = self.first_length(load).max(SHORTEST_SECONDS);
        let near = self.seconds_near(crossing);
        // The next trial may move the estimate far, so it is no longer than those that the estimate rests on.
        let longest = longest.min(if self.axis == Axis::Rate { near } else { near / 2.0 });
        let for_range = near * ((crossing.reach() / PRECISE[0]).powi(2) - 1.0);
        let lacking = (self.least_seconds_near() - near + 1.0).max(for_range.max(0.25 * near));
        let seconds = lacking.min(longest).max(shortest).min(spare / (1.0 + OVERHEAD)).floor();
        (seconds >= shortest.floor() && self.has_enough_tasks(load))
            .then(|| Trial::of(load, Purpose::Narrow, seconds))
    }

    /// A short trial between the load that passes and the one that fails, while those are far apart.
    fn close_in(&self, spare: f64) -> Option<Trial> {
        let results = self.results();
        let high = results.iter().find(|result| !result.passes && !result.is_outweighed)?.load;
        let low = results.iter().rfind(|result| result.load < high)?.load;
        let crossing = self.crossing()?;
        let middle = (low * high).sqrt().clamp(crossing.low / ASIDE, crossing.high * ASIDE);
        let beside = if middle < crossing.value { high / NARROW * 1.005 } else { low * NARROW / 1.005 };
        // One trial is enough if it lands within 5% of the end that is already close.
        let load =
            self.rounded(if (crossing.low..=crossing.high).contains(&beside) { beside } else { middle });
        let load = if low < load && load < high { load } else { self.rounded((low * high).sqrt()) };
        let seconds = self.first_length(load);
        let has_time = seconds * (1.0 + OVERHEAD) <= spare;
        (has_time && !self.is_narrow(low, high)).then(|| Trial::of(load, Purpose::Narrow, seconds))
    }

    /// Just long enough to show an overload, and what the server's work costs.
    fn range_length(&self, load: f64) -> f64 {
        if self.axis != Axis::Rate {
            return self.first_length(load);
        }
        let for_requests = 2.0 * FEWEST_TASKS / load;
        let for_queue = 10.0 * self.quickest_e2e().unwrap_or(0.0);
        for_requests.max(for_queue).min(self.longest_first()).max(SHORTEST_SECONDS).ceil()
    }

    /// The least load above this one.
    fn next_up(&self, load: f64) -> f64 {
        if self.axis == Axis::Rate { load } else { load + 1.0 }
    }

    fn least_seconds_near(&self) -> f64 {
        let budget = self.terms.budget_ns.secs();
        (budget * LEAST_SHARE).max(LEAST_SECONDS.min(budget / 3.0))
    }

    fn seconds_at(&self, load: f64) -> f64 {
        self.under_load().filter(|trial| trial.load == load).map(|trial| trial.seen.window_seconds).sum()
    }

    fn seconds_near(&self, crossing: Crossing) -> f64 {
        let near = crossing.value / NEAR..=self.next_up(crossing.value) * NEAR;
        self.under_load().filter(|trial| near.contains(&trial.load)).map(|it| it.seen.window_seconds).sum()
    }
}
