//! The highest load that keeps the promise. This is a state machine: it sends nothing and reads no clock.
//!
//! The next trial follows from the trials so far, so a search that was interrupted goes on from its stored runs.

mod curve;
mod report;

use ledger::{Axis, Nanos, Purpose, SearchTerms};

pub use self::report::{Bracket, SearchReport, TrialBrief};
use crate::statistics::{lower_bound, upper_bound};
use crate::{RequireVerdict, Worksheet};

/// The bracket is narrow enough when its ends are within this ratio.
const NARROW: f64 = 1.05;
/// While there is time it goes further, so that its width and the noise together stay within 5%.
const NARROWER: f64 = 1.025;
const MOST_TRIALS: usize = 80;
/// A load that fails is halved no more often than this.
const MOST_DESCENTS: usize = 10;
const SHORTEST_SECONDS: f64 = 10.0;
/// A trial of fewer tasks says nothing.
const FEWEST_TASKS: f64 = 5.0;
/// Shares of the budget: the longest first trial of a load, and the longest later one.
const FIRST_SHARE: f64 = 1.0 / 30.0;
const STRIDE: f64 = 0.08;
/// The most for one load while the bracket is wide, and once it is narrow.
const PASSING_SHARE: f64 = 0.03;
const FINAL_SHARE: f64 = 0.5;
/// The least for the load that bounds the answer from above.
const SECOND_LOOK: f64 = 0.05;
/// What is kept for the confirmation.
const RESERVE: f64 = 0.05;
/// Warm-up and cool-down add about this share to a trial.
const OVERHEAD: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    pub load: f64,
    pub purpose: Purpose,
    pub length: Nanos,
}

/// What a search needs to know of one trial.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Observation {
    pub tasks: f64,
    /// How many independent tasks would say as much.
    pub effective_tasks: f64,
    /// Its bounds, which are the same where every task can be judged.
    pub attainment: [f64; 2],
    pub falls_behind: bool,
    pub window_seconds: f64,
    /// With warm-up and cool-down.
    pub spent_seconds: f64,
    pub mean_e2e_seconds: Option<f64>,
}

/// All the trials of one load, together.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Standing {
    load: f64,
    verdict: RequireVerdict,
    /// By the verdict, or where that is inconclusive, by the attainment that was observed.
    passes: bool,
    attainment: f64,
    tasks: f64,
    seconds: f64,
    is_confirmed: bool,
}

pub struct Search {
    axis: Axis,
    terms: SearchTerms,
    trials: Vec<(f64, Purpose, Observation)>,
}

impl Observation {
    /// The worksheet has a requirement.
    pub fn of(sheet: &Worksheet) -> Self {
        let attainment = sheet.figures.attainment;
        Self {
            tasks: sheet.tasks.entered.unwrap_or(0) as f64,
            effective_tasks: sheet
                .require
                .as_ref()
                .and_then(|require| require.effective_tasks)
                .unwrap_or(0.0),
            attainment: [
                attainment.value.unwrap_or(0.0),
                attainment.at_most.or(attainment.value).unwrap_or(1.0),
            ],
            falls_behind: !sheet.is_sustained(),
            window_seconds: sheet.window.seconds.unwrap_or(0.0),
            spent_seconds: sheet.detail.run_seconds,
            mean_e2e_seconds: sheet.latency_ms.e2e.completed.mean.map(|millis| millis / 1e3),
        }
    }
}

impl Search {
    pub fn new(axis: Axis, terms: SearchTerms) -> Self {
        Self { axis, terms, trials: Vec::new() }
    }

    pub fn record(&mut self, load: f64, purpose: Purpose, observation: Observation) {
        self.trials.push((load, purpose, observation));
    }

    /// `None` when the search is over.
    pub fn next(&self) -> Option<Trial> {
        let first_trial = |load: f64, purpose| {
            Some(Trial { load, purpose, length: Nanos::from_secs_f64(self.first_length(load)) })
        };
        if self.trials.len() >= MOST_TRIALS || self.fails_alone() || self.cannot_judge() {
            return None;
        }
        let (low, high) = self.bracket();
        let ends = [high, low]
            .into_iter()
            .flatten()
            .filter_map(|end| Some((end.seconds, self.lengthen(end, low, high)?)));
        if let Some((_, longer)) = ends.min_by(|a, b| a.0.total_cmp(&b.0)) {
            return Some(longer);
        }
        match (low, high) {
            (None, None) => first_trial(self.terms.start, Purpose::Bracket),
            (Some(low), None) if low.load < self.terms.ceiling => {
                first_trial((low.load * 2.0).min(self.terms.ceiling), Purpose::Bracket)
            }
            (None, Some(high)) => {
                let (lower, failures) = (self.rounded(high.load / 2.0), self.standings().len());
                let has_time = self.terms.is_fixed || self.seconds_left() > 0.0;
                let can_descend = lower < high.load
                    && failures <= MOST_DESCENTS
                    && has_time
                    && self.has_enough_tasks(lower);
                let has_been_alone =
                    self.axis != Axis::Rate || self.trials.iter().any(|trial| trial.1 == Purpose::Alone);
                if !has_been_alone && (failures >= 2 || !can_descend) {
                    return Some(Trial {
                        load: 1.0,
                        purpose: Purpose::Alone,
                        length: first_trial(high.load, Purpose::Alone)?.length,
                    });
                }
                first_trial(lower, Purpose::Bracket).filter(|_| can_descend)
            }
            (Some(low), Some(high)) if !self.is_narrow(low.load, high.load) => {
                first_trial(self.rounded((low.load * high.load).sqrt()), Purpose::Narrow)
            }
            (Some(low), _) => {
                let seconds = if self.terms.is_fixed {
                    0.0
                } else {
                    low.seconds.min(self.seconds_left() / (1.0 + OVERHEAD))
                };
                let length = Nanos::from_secs_f64(seconds.max(self.first_length(low.load)).round().max(1.0));
                (!low.is_confirmed).then_some(Trial { load: low.load, purpose: Purpose::Confirm, length })
            }
        }
    }

    /// The lowest load that fails, and the highest below it that passes.
    fn bracket(&self) -> (Option<Standing>, Option<Standing>) {
        let standings = self.standings();
        let passing = standings.iter().take_while(|standing| standing.passes).count();
        (standings[..passing].last().copied(), standings.get(passing).copied())
    }

    /// From the lightest load.
    fn standings(&self) -> Vec<Standing> {
        let mut trials: Vec<_> = self.trials.iter().filter(|trial| trial.1 != Purpose::Alone).collect();
        trials.sort_by(|a, b| a.0.total_cmp(&b.0));
        trials.chunk_by(|a, b| a.0 == b.0).map(|trials| self.pool(trials)).collect()
    }

    fn pool(&self, trials: &[&(f64, Purpose, Observation)]) -> Standing {
        let sum = |part: &dyn Fn(&Observation) -> f64| trials.iter().map(|trial| part(&trial.2)).sum::<f64>();
        let tasks = sum(&|seen| seen.tasks);
        let [least, most] = [0, 1].map(|end| sum(&|seen| seen.attainment[end] * seen.tasks) / tasks.max(1.0));
        let effective = sum(&|seen| seen.effective_tasks).min(tasks / self.clustering());
        let seconds = sum(&|seen| seen.window_seconds);
        // A short trial may take one burst for a trend, and longer ones outweigh it.
        let falls_behind =
            2.0 * sum(&|seen| f64::from(seen.falls_behind) * seen.window_seconds) >= seconds.max(1e-9);
        let required = self.terms.require;
        // Earlier passes do not outvote the trial that was to confirm them.
        let is_refuted = trials.iter().any(|(_, purpose, seen)| {
            let effective = seen.effective_tasks.min(seen.tasks / self.clustering());
            *purpose == Purpose::Confirm
                && seen.tasks > 0.0
                && upper_bound(seen.attainment[1], effective) < required
        });
        let verdict = if falls_behind || is_refuted || tasks > 0.0 && upper_bound(most, effective) < required
        {
            RequireVerdict::Fail
        } else if lower_bound(least, effective) >= required {
            RequireVerdict::Pass
        } else {
            RequireVerdict::Inconclusive
        };
        Standing {
            load: trials[0].0,
            verdict,
            // A load so light that nothing came is no reason to go lower.
            passes: verdict == RequireVerdict::Pass
                || verdict != RequireVerdict::Fail
                    && (least >= required - 1e-12 && !self.was_lucky(trials[0].0) || tasks == 0.0),
            attainment: least,
            tasks,
            seconds,
            is_confirmed: trials.iter().any(|trial| trial.1 == Purpose::Confirm),
        }
    }

    /// How many tasks say as much as one independent task. Near the answer, misses come in rare long runs, and a
    /// short trial that meets none would seem conclusive. So the trials that did meet some speak for all.
    fn clustering(&self) -> f64 {
        let mixed =
            self.trials.iter().map(|trial| trial.2).filter(|seen| (0.5..1.0).contains(&seen.attainment[0]));
        mixed.map(|seen| seen.tasks / seen.effective_tasks.max(1.0)).fold(1.0, f64::max)
    }

    /// A pass that is not conclusive gives way to the trials around it. They never turn a failure into a pass.
    fn was_lucky(&self, load: f64) -> bool {
        let around =
            self.trials.iter().filter(|trial| trial.1 != Purpose::Alone).map(|trial| (trial.0, &trial.2));
        !self.terms.is_fixed
            && curve::missed_at(load, around, self.clustering()) > 1.0 - self.terms.require + 1e-9
    }

    /// No lighter load will mend a grader that gives no verdict.
    fn cannot_judge(&self) -> bool {
        self.trials.last().is_some_and(|(.., seen)| {
            seen.tasks > 0.0
                && !seen.falls_behind
                && seen.attainment[0] == 0.0
                && seen.attainment[1] >= self.terms.require
        })
    }

    fn fails_alone(&self) -> bool {
        self.trials
            .iter()
            .any(|trial| trial.1 == Purpose::Alone && self.pool(&[trial]).verdict == RequireVerdict::Fail)
    }

    /// Doubles the evidence on an inconclusive end of the bracket, if that leaves time for the trials to come.
    fn lengthen(&self, end: Standing, low: Option<Standing>, high: Option<Standing>) -> Option<Trial> {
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
        if self.terms.is_fixed || can_wait || end.verdict != RequireVerdict::Inconclusive && !is_hasty {
            return None;
        }
        let allowed = budget * if is_narrow && low.is_some() { FINAL_SHARE } else { PASSING_SHARE };
        let spare = (self.seconds_left() - budget * RESERVE) / (1.0 + OVERHEAD);
        let seconds = end.seconds.min(budget * STRIDE).min(allowed - end.seconds).min(spare).floor();
        (seconds >= self.first_length(end.load).min(budget * STRIDE / 2.0).max(1.0)).then(|| Trial {
            load: end.load,
            purpose: Purpose::Lengthen,
            length: Nanos::from_secs_f64(seconds),
        })
    }

    /// Long enough for a queue to form and, if that comes cheaply, for a pass with no miss to be conclusive.
    fn first_length(&self, load: f64) -> f64 {
        let e2e = self.trials.iter().filter_map(|trial| trial.2.mean_e2e_seconds).reduce(f64::min);
        let rate = if self.axis == Axis::Rate { Some(load) } else { e2e.map(|e2e| load / e2e) };
        let needed = 0.05f64.ln() / self.terms.require.ln();
        let wanted = rate
            .map_or(0.0, |rate| {
                (1.2 * needed / rate).min(self.longest_first() / 4.0).max(4.0 * FEWEST_TASKS / rate)
            })
            .max(10.0 * e2e.unwrap_or(0.0))
            .max(SHORTEST_SECONDS);
        self.terms.duration_ns.map_or(wanted.min(self.longest_first()).ceil(), Nanos::secs)
    }

    fn longest_first(&self) -> f64 {
        self.terms
            .duration_ns
            .map_or((self.terms.budget_ns.secs() * FIRST_SHARE).max(SHORTEST_SECONDS / 2.0), Nanos::secs)
    }

    fn has_enough_tasks(&self, load: f64) -> bool {
        let is_counted = self.terms.is_fixed && self.terms.duration_ns.is_none();
        self.axis != Axis::Rate || is_counted || load * self.longest_first() >= FEWEST_TASKS
    }

    fn seconds_left(&self) -> f64 {
        self.terms.budget_ns.secs() - self.trials.iter().map(|trial| trial.2.spent_seconds).sum::<f64>()
    }

    fn is_narrow(&self, low: f64, high: f64) -> bool {
        let has_time =
            !self.terms.is_fixed && self.seconds_left() > self.terms.budget_ns.secs() * (RESERVE + STRIDE);
        let ratio = if has_time { NARROWER } else { NARROW };
        high <= low * ratio || self.axis == Axis::Concurrency && high - low <= 1.0
    }

    /// A rate has three figures, and a concurrency is whole.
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
