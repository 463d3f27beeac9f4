//! Searches for the highest load that meets the SLO. This is a state machine: it sends nothing and reads no clock.
//!
//! The next trial follows from the trials so far, so a search that was interrupted goes on from its stored runs.

mod curve;
mod evidence;
mod near_misses;
mod observation;
mod percentiles;
pub(crate) mod report;
mod requests;

use ledger::{Axis, Nanos, Purpose, SearchTerms};

pub use self::observation::Observation;
use self::percentiles::PercentileResult;
use crate::RequireVerdict;
use crate::statistics::{lower_bound, upper_bound};

/// The bracket is narrow enough when its ends are within this ratio.
const NARROW: f64 = 1.05;
/// While there is time it goes further, so that its width and the noise together stay within 5%.
const NARROWER: f64 = 1.025;
const MAX_TRIALS: usize = 80;
/// A load that fails is halved no more often than this.
const MAX_DESCENTS: usize = 10;
const SHORTEST_SECONDS: f64 = 10.0;
/// A trial of fewer requests says nothing.
const FEWEST_TASKS: f64 = 5.0;
/// Shares of the budget: the longest first trial of a load, and the longest later one.
const FIRST_SHARE: f64 = 1.0 / 30.0;
const STRIDE: f64 = 0.08;
/// The most for one load while the bracket is wide, and once it is narrow.
const PASSING_SHARE: f64 = 0.03;
const FINAL_SHARE: f64 = 0.5;
/// The least share of the budget for the failing load that bounds the answer.
const SECOND_LOOK: f64 = 0.05;
/// The share of the budget that is kept for the confirming trial.
const RESERVE: f64 = 0.05;
/// Warm-up and cool-down add about this share to a trial.
const OVERHEAD: f64 = 0.25;

/// The next run to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub load: f64,
    pub purpose: Purpose,
    pub length: Nanos,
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
}

struct PastTrial {
    load: f64,
    purpose: Purpose,
    seen: Observation,
}

impl Search {
    pub fn new(axis: Axis, terms: SearchTerms) -> Self {
        Self { axis, terms, trials: Vec::new() }
    }

    pub fn record(&mut self, load: f64, purpose: Purpose, seen: Observation) {
        self.trials.push(PastTrial { load, purpose, seen });
    }

    /// `None` when the search is over.
    pub fn next(&self) -> Option<Trial> {
        let first_trial = |load: f64, purpose| {
            Some(Trial { load, purpose, length: Nanos::from_secs_f64(self.first_length(load)) })
        };
        if self.trials.len() >= MAX_TRIALS || self.fails_alone() || self.cannot_judge() {
            return None;
        }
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
                let has_time = self.terms.is_fixed || self.seconds_left() > 0.0;
                let can_descend =
                    lower < high.load && failures <= MAX_DESCENTS && has_time && self.has_enough_tasks(lower);
                let has_been_alone = self.axis != Axis::Rate
                    || self.trials.iter().any(|trial| trial.purpose == Purpose::Alone);
                if !has_been_alone && (failures >= 2 || !can_descend) {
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

    /// The highest load that passes below the lowest that fails, and that lowest.
    fn bracket(&self) -> (Option<LoadResult>, Option<LoadResult>) {
        let results = self.results();
        let passing = results.iter().take_while(|result| result.passes).count();
        (results[..passing].last().copied(), results.get(passing).copied())
    }

    /// The result of each load, from the lightest.
    fn results(&self) -> Vec<LoadResult> {
        let mut trials: Vec<_> = self.under_load().collect();
        trials.sort_by(|a, b| a.load.total_cmp(&b.load));
        trials.chunk_by(|a, b| a.load == b.load).map(|trials| self.pool(trials)).collect()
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
        } else if !is_ruled_out && lower_bound(least, effective) >= required {
            RequireVerdict::Pass
        } else {
            RequireVerdict::Inconclusive
        };
        let (of_requests, has_enough_requests) = self.judge_requests(trials);
        let percentiles = PercentileResult::of(trials, self.clustering());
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
            effective_tasks: effective,
            seconds,
            falls_behind,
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

    /// How many independent requests a load's trials are worth as proof. Unless it has room to spare, the bursts of near
    /// misses at the loads around it count too, which choosing the next trial can afford to ignore.
    fn proving_tasks(&self, result: LoadResult) -> f64 {
        let around = || {
            let is_near = |trial: &&PastTrial| (trial.load / result.load).ln().abs() <= curve::REACH.ln();
            self.under_load().filter(is_near).map(|trial| &trial.seen)
        };
        if !around().any(|seen| seen.near_misses.is_strained) {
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
        !self.terms.is_fixed && self.neighbours_miss(load)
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

    fn fails_alone(&self) -> bool {
        let alone = self.trials.iter().filter(|trial| trial.purpose == Purpose::Alone);
        alone.map(|trial| self.pool(&[trial])).any(|it| it.verdict == RequireVerdict::Fail || it.is_ruled_out)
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

    /// Long enough for a queue to form and, if that comes cheaply, for a pass with no miss to be conclusive.
    fn first_length(&self, load: f64) -> f64 {
        let e2e = self.trials.iter().filter_map(|trial| trial.seen.mean_e2e_seconds).reduce(f64::min);
        let rate = if self.axis == Axis::Rate { Some(load) } else { e2e.map(|e2e| load / e2e) };
        let needed = 0.05f64.ln() / self.terms.require.ln();
        let for_requests =
            |rate: f64| (1.2 * needed / rate).min(self.longest_first() / 4.0).max(4.0 * FEWEST_TASKS / rate);
        let wanted = rate.map_or(0.0, for_requests).max(10.0 * e2e.unwrap_or(0.0)).max(SHORTEST_SECONDS);
        self.terms.duration_ns.map_or(wanted.min(self.longest_first()).ceil(), Nanos::secs)
    }

    fn longest_first(&self) -> f64 {
        let by_budget = (self.terms.budget_ns.secs() * FIRST_SHARE).max(SHORTEST_SECONDS / 2.0);
        self.terms.duration_ns.map_or(by_budget, Nanos::secs)
    }

    fn has_enough_tasks(&self, load: f64) -> bool {
        let is_counted = self.terms.is_fixed && self.terms.duration_ns.is_none();
        self.axis != Axis::Rate || is_counted || load * self.longest_first() >= FEWEST_TASKS
    }

    fn seconds_left(&self) -> f64 {
        self.terms.budget_ns.secs() - self.trials.iter().map(|trial| trial.seen.spent_seconds).sum::<f64>()
    }

    fn is_narrow(&self, low: f64, high: f64) -> bool {
        let has_time =
            !self.terms.is_fixed && self.seconds_left() > self.terms.budget_ns.secs() * (RESERVE + STRIDE);
        let ratio = if has_time { NARROWER } else { NARROW };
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
