//! Searches for the highest load that meets the SLO. This is a state machine: it sends nothing and reads no clock.
//!
//! The next trial follows from the trials so far, so a search that was interrupted goes on from its stored runs.

mod aim;
mod bisect;
mod counts;
mod curve;
pub(crate) mod estimate;
mod evidence;
mod model;
mod near_misses;
mod observation;
mod percentiles;
mod proving;
pub(crate) mod report;
mod requests;

use std::cell::OnceCell;

use ledger::{Axis, Nanos, Purpose, SearchTerms};

use self::estimate::Crossing;
pub use self::observation::Observation;
use self::percentiles::PercentileResult;
use crate::RequireVerdict;
use crate::statistics::{lower_bound, upper_bound};

/// The bracket is narrow enough when its ends are within this ratio.
const NARROW: f64 = 1.05;
const MAX_TRIALS: usize = 80;
/// A load that fails is halved no more often than this.
const MAX_DESCENTS: usize = 10;
const SHORTEST_SECONDS: f64 = 10.0;
/// A trial of fewer requests says nothing.
const FEWEST_TASKS: f64 = 5.0;
/// The longest first trial of a load, as a share of the budget.
const FIRST_SHARE: f64 = 1.0 / 30.0;
/// An aimed trial may be this long under a small budget too, since a server that is still filling seems to fall behind.
const STEADY_SECONDS: f64 = 30.0;
/// Warm-up and cool-down add about this share to a trial.
const OVERHEAD: f64 = 0.25;

/// The next run to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub load: f64,
    pub purpose: Purpose,
    pub length: Nanos,
}

impl Trial {
    fn of(load: f64, purpose: Purpose, seconds: f64) -> Self {
        Self { load, purpose, length: Nanos::from_secs_f64(seconds) }
    }
}

/// The verdict on one load, from all its trials together.
#[derive(Clone, Copy, Debug, PartialEq)]
struct LoadResult {
    load: f64,
    verdict: RequireVerdict,
    /// By the verdict, or where that is inconclusive, by the attainment that was observed.
    passes: bool,
    attainment: f64,
    tasks: f64,
    /// How many independent requests would say as much.
    effective_tasks: f64,
    seconds: f64,
    falls_behind: bool,
    /// It does not pass, but the estimate puts the capacity above it, so a burst is the likely cause.
    is_outweighed: bool,
    /// A finding of one of its trials forbids it to pass.
    is_ruled_out: bool,
    /// It has had the fresh trial that checks the answer.
    is_retested: bool,
    /// That trial failed.
    is_refuted: bool,
    /// Sessions are counted, and its requests fall short of the share that is required of them too.
    misses_requests: bool,
    percentiles: PercentileResult,
}

/// A search in progress.
pub struct Search {
    axis: Axis,
    terms: SearchTerms,
    trials: Vec<PastTrial>,
    /// The estimate by those trials, once it has been asked for.
    crossing: OnceCell<Option<Crossing>>,
}

struct PastTrial {
    load: f64,
    purpose: Purpose,
    seen: Observation,
}

impl Search {
    pub fn new(axis: Axis, terms: SearchTerms) -> Self {
        Self { axis, terms, trials: Vec::new(), crossing: OnceCell::new() }
    }

    pub fn record(&mut self, load: f64, purpose: Purpose, mut seen: Observation) {
        // It is then weighed against longer trials as any backlog is, and does not cap the search for good.
        seen.is_ruled_out &= !(self.terms.is_aimed && seen.is_only_rising);
        self.trials.push(PastTrial { load, purpose, seen });
        self.crossing.take();
    }

    /// `None` when the search is over.
    pub fn next(&self) -> Option<Trial> {
        if self.trials.len() >= MAX_TRIALS || self.fails_alone() || self.cannot_judge() {
            return None;
        }
        if self.is_aimed() { self.aim() } else { self.bisect() }
    }

    /// An SLO with a mean or a maximum gives no estimate to aim by.
    fn is_aimed(&self) -> bool {
        self.terms.is_aimed && !self.terms.is_fixed && self.can_estimate()
    }

    /// The highest load that passes below the lowest that fails, and that lowest.
    fn bracket(&self) -> (Option<LoadResult>, Option<LoadResult>) {
        let low = self.passing().pop();
        (low, self.results().into_iter().find(|result| low.is_none_or(|low| result.load > low.load)))
    }

    /// The loads that pass, up to the first whose failure is not outweighed.
    fn passing(&self) -> Vec<LoadResult> {
        let results = self.results().into_iter().take_while(|result| result.passes || result.is_outweighed);
        results.filter(|result| result.passes).collect()
    }

    /// The result of each load, from the lightest.
    fn results(&self) -> Vec<LoadResult> {
        let mut trials: Vec<_> = self.under_load().collect();
        trials.sort_by(|a, b| a.load.total_cmp(&b.load));
        trials.chunk_by(|a, b| a.load == b.load).map(|trials| self.weigh(self.pool(trials))).collect()
    }

    /// Sets one load's result against the estimate, which all the trials have made.
    fn weigh(&self, result: LoadResult) -> LoadResult {
        let crossing = if self.is_aimed() { self.crossing() } else { None };
        let Some(crossing) = crossing else { return result };
        let is_unsure = result.verdict == RequireVerdict::Inconclusive;
        let is_lucky = is_unsure && result.load > crossing.high;
        let is_outweighed = !result.passes
            && !result.is_ruled_out
            && (result.load <= crossing.low || is_unsure && result.load < crossing.value);
        LoadResult { passes: result.passes && !is_lucky, is_outweighed, ..result }
    }

    /// The trials, but for one that sent a single request at a time.
    fn under_load(&self) -> impl Iterator<Item = &PastTrial> {
        self.trials.iter().filter(|trial| trial.purpose != Purpose::Alone)
    }

    fn pool(&self, trials: &[&PastTrial]) -> LoadResult {
        let sum =
            |part: &dyn Fn(&Observation) -> f64| trials.iter().map(|trial| part(&trial.seen)).sum::<f64>();
        let tasks = sum(&|seen| seen.tasks);
        let [least, most] = [0, 1].map(|end| sum(&|seen| seen.attainment[end] * seen.tasks) / tasks.max(1.0));
        let effective = sum(&|seen| seen.effective_tasks).min(tasks / self.clustering());
        let clustering_of_pass =
            if self.is_aimed() { self.own_clustering(trials) } else { self.clustering() };
        let effective_of_pass = sum(&|seen| seen.effective_tasks).min(tasks / clustering_of_pass);
        let seconds = sum(&|seen| seen.window_seconds);
        // A short trial may take one burst for a trend, and longer ones outweigh it.
        let falls_behind =
            2.0 * sum(&|seen| f64::from(seen.falls_behind) * seen.window_seconds) >= seconds.max(1e-9);
        let required = self.terms.require;
        // Earlier passes do not outvote the trial that was to confirm them.
        let is_refuted = trials.iter().any(|PastTrial { purpose, seen, .. }| {
            let effective = seen.effective_tasks.min(seen.tasks / self.clustering());
            *purpose == Purpose::Confirm
                && seen.tasks > 0.0
                && upper_bound(seen.attainment[1], effective) < required
        });
        let is_ruled_out = trials.iter().any(|trial| trial.seen.is_ruled_out);
        let verdict = if falls_behind || is_refuted || tasks > 0.0 && upper_bound(most, effective) < required
        {
            RequireVerdict::Fail
        } else if !is_ruled_out && lower_bound(least, effective_of_pass) >= required {
            RequireVerdict::Pass
        } else {
            RequireVerdict::Inconclusive
        };
        let (of_requests, has_enough_requests) = self.judge_requests(trials);
        let percentiles = PercentileResult::of(trials, clustering_of_pass);
        let verdict = verdict.max(of_requests).max(percentiles.verdict);
        LoadResult {
            load: trials[0].load,
            verdict,
            // A load so light that nothing came is no reason to go lower.
            passes: verdict == RequireVerdict::Pass
                || verdict != RequireVerdict::Fail
                    && !is_ruled_out
                    && has_enough_requests
                    && percentiles.missed.is_none()
                    && (self.is_enough(least) && !self.was_lucky(trials[0].load) || tasks == 0.0),
            attainment: least,
            tasks,
            effective_tasks: effective_of_pass,
            seconds,
            falls_behind,
            is_outweighed: false,
            is_ruled_out,
            is_retested: trials.iter().any(|trial| trial.purpose == Purpose::Confirm),
            is_refuted,
            misses_requests: !has_enough_requests,
            percentiles,
        }
    }

    fn is_enough(&self, attainment: f64) -> bool {
        attainment >= self.terms.require - 1e-12
    }

    /// How many requests say as much as one independent request. Near the answer, misses come in rare long runs, and a
    /// short trial that meets none would seem conclusive. So the trials that did meet some speak for all.
    fn clustering(&self) -> f64 {
        let seen = self.trials.iter().map(|trial| &trial.seen);
        let mixed = seen.filter(|seen| (0.5..1.0).contains(&seen.attainment[0]));
        mixed.map(|seen| seen.tasks / seen.effective_tasks.max(1.0)).fold(1.0, f64::max)
    }

    /// The same for one load of an aimed search, whose heavier trials meet far longer bursts than this load has.
    fn own_clustering(&self, trials: &[&PastTrial]) -> f64 {
        let seen = || trials.iter().map(|trial| &trial.seen);
        let missed = |seen: &Observation| seen.tasks * (1.0 - seen.attainment[0]);
        let clustered: f64 = seen().map(|it| missed(it) * it.tasks / it.effective_tasks.max(1.0)).sum();
        let of_misses = clustered / seen().map(missed).sum::<f64>().max(1e-9);
        // A lucky trial has short bursts too, so those at nearly the same load also count.
        let load = trials[0].load;
        let beside =
            self.under_load().filter(|it| (it.load / load).ln().abs() <= NARROW.ln()).map(|it| &it.seen);
        let beside = self.burst(load, beside.filter(|seen| !self.is_hopeless(seen)));
        of_misses.max(self.burst(load, seen())).max(beside)
    }

    /// The mean burst of the slowest requests in some trials. It is 1 if the loads around have room to spare.
    fn burst<'a>(&self, load: f64, trials: impl Iterator<Item = &'a Observation>) -> f64 {
        if !self.around(load).any(|seen| seen.near_misses.is_strained) {
            return 1.0;
        }
        let sums = |(bursts, tasks), seen: &Observation| {
            (bursts + seen.tasks * seen.near_misses.burst, tasks + seen.tasks)
        };
        let (bursts, tasks): (f64, f64) = trials.fold((0.0, 0.0), sums);
        (bursts / tasks.max(1.0)).max(1.0)
    }

    /// The trials at this load, and within a fifth of it.
    fn around(&self, load: f64) -> impl Iterator<Item = &Observation> {
        let is_near = move |trial: &&PastTrial| (trial.load / load).ln().abs() <= curve::REACH.ln();
        self.under_load().filter(is_near).map(|trial| &trial.seen)
    }

    /// How many independent requests a load's trials are worth as proof. Unless it has room to spare, the bursts of near
    /// misses at the loads around it count too, which choosing the next trial can afford to ignore.
    fn proving_tasks(&self, result: LoadResult) -> f64 {
        let around = || self.around(result.load);
        if self.is_aimed() || !around().any(|seen| seen.near_misses.is_strained) {
            return result.effective_tasks;
        }
        let steady = around().filter(|seen| !seen.falls_behind && seen.attainment[0] >= 0.5);
        let clustering = steady.map(|seen| seen.near_misses.clustering).fold(1.0, f64::max);
        result.effective_tasks.min(result.tasks / clustering)
    }

    fn is_proven(&self, result: LoadResult) -> bool {
        result.verdict == RequireVerdict::Pass && self.proves_attainment(result)
    }

    fn proves_attainment(&self, result: LoadResult) -> bool {
        lower_bound(result.attainment, self.proving_tasks(result)) >= self.terms.require
    }

    /// A pass that is not conclusive gives way to the trials around it. They never turn a failure into a pass.
    fn was_lucky(&self, load: f64) -> bool {
        !self.terms.is_fixed && !self.is_aimed() && self.neighbours_miss(load)
    }

    /// The trials at and around this load, taken together, put its misses above what is allowed.
    fn neighbours_miss(&self, load: f64) -> bool {
        let around = self.under_load().map(|trial| (trial.load, &trial.seen));
        curve::missed_at(load, around, self.clustering()) > 1.0 - self.terms.require + 1e-9
    }

    /// It reached the requirement as observed, and only its neighbours keep it from passing.
    fn is_lucky_pass(&self, result: LoadResult) -> bool {
        let is_open = result.verdict == RequireVerdict::Inconclusive && !result.is_ruled_out;
        let misses_other = result.misses_requests || result.percentiles.missed.is_some();
        is_open && !result.passes && !misses_other && self.is_enough(result.attainment)
    }

    /// No lighter load will mend a grader that gives no verdict.
    fn cannot_judge(&self) -> bool {
        self.trials.last().is_some_and(|PastTrial { seen, .. }| {
            let [least, most] = seen.attainment;
            seen.tasks > 0.0 && !seen.falls_behind && least == 0.0 && most >= self.terms.require
        })
    }

    /// A concurrency needs no such trial, since it comes down to 1 by itself.
    fn has_been_alone(&self) -> bool {
        self.axis != Axis::Rate || self.trials.iter().any(|trial| trial.purpose == Purpose::Alone)
    }

    fn fails_alone(&self) -> bool {
        let alone = self.trials.iter().filter(|trial| trial.purpose == Purpose::Alone);
        alone.map(|trial| self.pool(&[trial])).any(|it| it.verdict == RequireVerdict::Fail || it.is_ruled_out)
    }

    /// Long enough for a queue to form and, if that comes cheaply, for a pass with no miss to be conclusive.
    fn first_length(&self, load: f64) -> f64 {
        let e2e = self.quickest_e2e();
        let rate = if self.axis == Axis::Rate { Some(load) } else { e2e.map(|e2e| load / e2e) };
        let needed = 0.05f64.ln() / self.terms.require.ln();
        let for_requests =
            |rate: f64| (1.2 * needed / rate).min(self.longest_first() / 4.0).max(4.0 * FEWEST_TASKS / rate);
        let wanted = rate.map_or(0.0, for_requests).max(10.0 * e2e.unwrap_or(0.0)).max(SHORTEST_SECONDS);
        self.terms.duration_ns.map_or(wanted.min(self.longest_first()).ceil(), Nanos::secs)
    }

    fn quickest_e2e(&self) -> Option<f64> {
        self.trials.iter().filter_map(|trial| trial.seen.mean_e2e_seconds).reduce(f64::min)
    }

    fn longest_first(&self) -> f64 {
        let budget = self.terms.budget_ns.secs();
        let least = if self.is_aimed() { STEADY_SECONDS.min(budget / 6.0) } else { 0.0 };
        let by_budget = (budget * FIRST_SHARE).max(least).max(SHORTEST_SECONDS / 2.0);
        self.terms.duration_ns.map_or(by_budget, Nanos::secs)
    }

    fn has_enough_tasks(&self, load: f64) -> bool {
        let is_counted = self.terms.is_fixed && self.terms.duration_ns.is_none();
        self.axis != Axis::Rate || is_counted || load * self.longest_first() >= FEWEST_TASKS
    }

    /// Only the budget keeps it from trying half of this load, which might pass.
    fn could_descend_with_time(&self, lightest: f64) -> bool {
        !self.has_time() && self.rounded(lightest / 2.0) < lightest && !self.fails_alone()
    }

    fn has_time(&self) -> bool {
        self.terms.is_fixed || self.seconds_left() > 0.0
    }

    fn seconds_left(&self) -> f64 {
        self.terms.budget_ns.secs() - self.trials.iter().map(|trial| trial.seen.spent_seconds).sum::<f64>()
    }

    fn is_narrow(&self, low: f64, high: f64) -> bool {
        let ratio = if !self.is_aimed() && self.has_time_to_narrow() { bisect::NARROWER } else { NARROW };
        high <= low * ratio || self.axis == Axis::Concurrency && high - low <= 1.0
    }

    /// A rate to three significant figures, or a whole concurrency.
    fn rounded(&self, load: f64) -> f64 {
        if self.axis == Axis::Rate {
            format!("{load:.2e}").parse().expect("it is a number")
        } else {
            load.round().max(1.0)
        }
    }
}

#[cfg(test)]
mod tests;
