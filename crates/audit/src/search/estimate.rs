//! The estimate of the capacity: the load at which the server would just meet the requirement in the long run.
//!
//! It aims the trials and says when to stop. It proves nothing, so it can keep a load from being confirmed, but never
//! confirms one.

use ledger::{Axis, Counted, PercentileLimit};
use serde::Serialize;

use super::counts::{self, Count};
use super::model::Model;
use super::{Observation, PastTrial, Search};
use crate::Evidence;

/// The capacity is looked for down to this share of the heaviest load that had few enough misses.
const LEAST_SHARE: f64 = 0.3;
/// It is looked for up to this ratio above the lightest hopeless load, where a pause may have been the cause.
const BEYOND: f64 = 1.3;
/// The highest power of the load by which misses are expected to fall below the capacity.
const STEEPEST: f64 = 30.0;

/// The estimated capacity, in the search's unit of load.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// This and `high` are the ends of a range that is meant to hold the capacity 19 times in 20.
    pub low: f64,
    pub high: f64,
    pub evidence: Evidence,
    pub method: EstimateMethod,
}

/// How an estimate was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EstimateMethod {
    /// By a model of the server that was fitted to the trials, and corrected by their misses.
    Model,
    /// By a curve through the trials' counts of misses.
    Counts,
}

/// The load at which a curve of misses crosses the share that is allowed, with its range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Crossing {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// Just below that load, misses grow as this power of it.
    pub power: f64,
    pub allowed: f64,
    pub method: EstimateMethod,
}

/// One share that a load must keep.
#[derive(Clone, Copy)]
enum Condition {
    /// The search's own, of requests or of sessions.
    Attainment,
    /// Of requests, in a search that counts sessions.
    Requests,
    /// With its place among the SLO's percentiles.
    Percentile(usize, PercentileLimit),
}

impl Crossing {
    /// The share that is expected to miss at a lighter load. A few lucky trials look like a cliff, so none is believed.
    pub fn missed_at(self, load: f64) -> f64 {
        self.allowed * (load / self.value).powf(self.power.min(STEEPEST))
    }

    /// How far the ends of the range are from its middle, as a share of it.
    pub fn reach(self) -> f64 {
        (self.high / self.low).sqrt() - 1.0
    }

    fn at_most(self, most: f64) -> Self {
        Self { value: self.value.min(most), low: self.low.min(most), high: self.high.min(most), ..self }
    }
}

impl Search {
    /// `None` until some trial has had too many misses and some has not. A concurrency is in whole numbers.
    pub(super) fn crossing(&self) -> Option<Crossing> {
        *self.crossing.get_or_init(|| self.lowest_crossing())
    }

    /// `None` unless some load fails, since nothing else bounds it. `evidence` is that of the trials.
    pub(super) fn estimate(&self, evidence: Evidence) -> Option<Estimate> {
        let (crossing, _) = self.crossing().zip(self.bracket().1)?;
        let [value, low, high] = [crossing.value, crossing.low, crossing.high].map(|load| self.rounded(load));
        Some(Estimate {
            value,
            low,
            high,
            evidence: evidence.max(Evidence::Estimated),
            method: crossing.method,
        })
    }

    /// Each condition with the share that may miss it. `None` if the SLO has a mean or a maximum, which is no share.
    fn conditions(&self) -> Option<Vec<(Condition, f64)>> {
        let mut required = vec![(Condition::Attainment, self.terms.require)];
        if let Counted::Sessions { requests: Some(share) } = self.terms.counted {
            required.push((Condition::Requests, share));
        }
        let percentiles = self.trials.iter().map(|trial| &trial.seen.percentiles).max_by_key(|all| all.len());
        for (at, sample) in percentiles.into_iter().flatten().enumerate() {
            required.push((Condition::Percentile(at, sample.limit), sample.limit.statistic().share()?));
        }
        let allowed = |(condition, share)| (0.0 < share && share < 1.0).then_some((condition, 1.0 - share));
        required.into_iter().map(allowed).collect()
    }

    pub(super) fn can_estimate(&self) -> bool {
        self.conditions().is_some()
    }

    fn lowest_crossing(&self) -> Option<Crossing> {
        let trials: Vec<_> = self.under_load().filter(|trial| trial.seen.tasks > 0.0).collect();
        let loads = |passing: bool| {
            trials.iter().filter(move |trial| self.is_seen_to_pass(&trial.seen) == passing).map(|it| it.load)
        };
        let highest_pass = loads(true).reduce(f64::max)?;
        let highest_failure = loads(false).reduce(f64::max)?;
        let hopeless =
            trials.iter().filter(|trial| trial.load > highest_pass && self.is_hopeless(&trial.seen));
        let hopeless = hopeless.map(|trial| trial.load).reduce(f64::min);
        let ruled_out =
            trials.iter().filter(|trial| trial.seen.is_ruled_out).map(|it| it.load).reduce(f64::min);
        let most = BEYOND * hopeless.unwrap_or(highest_failure.max(highest_pass));
        let most = ruled_out.map_or(most, |load| load.min(most));
        let ends = [LEAST_SHARE * highest_pass.min(most), most];

        let recordings = trials.iter().filter_map(|trial| Some((trial.load, trial.seen.recording.as_ref()?)));
        let is_modelled =
            self.axis == Axis::Rate && self.terms.counted == Counted::Requests && ruled_out.is_none();
        let model = if is_modelled { Model::fit(recordings.collect()) } else { None };
        let of = |(condition, allowed): (Condition, f64)| {
            let counts: Vec<_> =
                trials.iter().filter_map(|trial| count(trial, condition, highest_pass)).collect();
            let counted = counts::crossing(&counts, allowed, ends);
            let percentile = if let Condition::Percentile(_, limit) = condition { Some(limit) } else { None };
            let modelled = model.as_ref().and_then(|model| {
                model.crossing(percentile, counted, counts::clustering_at_capacity(&counts, allowed))
            });
            modelled.filter(|&modelled| is_borne_out(modelled, counted)).unwrap_or(counted).at_most(most)
        };
        let lowest = self.conditions()?.into_iter().map(of).min_by(|a, b| a.value.total_cmp(&b.value))?;
        // What lies beyond the ceiling can be neither measured nor used.
        let lowest =
            if lowest.value > self.terms.ceiling { lowest.at_most(self.terms.ceiling) } else { lowest };
        if self.axis == Axis::Rate {
            return Some(lowest);
        }
        let [value, low, high] = [lowest.value, lowest.low, lowest.high].map(|load| load.floor().max(1.0));
        Some(Crossing { value, low, high, ..lowest })
    }

    /// One trial met every condition, whatever its sampling error.
    pub(super) fn is_seen_to_pass(&self, seen: &Observation) -> bool {
        let has_enough_requests = match self.terms.counted {
            Counted::Sessions { requests: Some(share) } => {
                seen.requests.missed_share() <= 1.0 - share + 1e-12
            }
            _ => true,
        };
        let meets_shares = self.is_enough(seen.attainment[0]) || seen.tasks == 0.0;
        let meets_percentiles = seen.percentiles.iter().all(|sample| sample.is_met());
        meets_shares && has_enough_requests && meets_percentiles && !seen.falls_behind && !seen.is_ruled_out
    }

    /// One trial did so badly that no burst would explain it.
    pub(super) fn is_hopeless(&self, seen: &Observation) -> bool {
        let is_poor = seen.tasks > 0.0 && seen.attainment[1] < self.terms.require / 2.0;
        is_poor || seen.is_ruled_out || seen.falls_behind && seen.attainment[1] < 0.8 * self.terms.require
    }
}

/// The model agrees with the counts, and is not much vaguer. It is vague where it cannot tell which requests miss.
fn is_borne_out(modelled: Crossing, counted: Crossing) -> bool {
    // The counts' range is doubled, since they are the noisier of the two.
    let slack = 1.0 + counted.reach();
    modelled.low <= counted.high * slack
        && counted.low <= modelled.high * slack
        && modelled.reach() <= 2.0 * counted.reach().max(0.02)
}

fn count(PastTrial { load, seen, .. }: &PastTrial, condition: Condition, highest_pass: f64) -> Option<Count> {
    let (tasks, effective, missed_share) = match condition {
        Condition::Attainment => (seen.tasks, seen.effective_tasks, 1.0 - seen.attainment[0]),
        Condition::Requests => (seen.requests.count, seen.requests.effective, seen.requests.missed_share()),
        Condition::Percentile(at, _) => seen.percentiles.get(at)?.count(),
    };
    let (clustering, burst) = (tasks / effective.max(1.0), seen.near_misses.burst);
    let is_light = 2.0 * load < highest_pass;
    Some(Count {
        is_light,
        load: *load,
        tasks,
        missed_share,
        clustering,
        burst,
        falls_behind: seen.falls_behind,
    })
}
