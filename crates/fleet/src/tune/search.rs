//! The search for a policy: a coarse grid over each set of metrics, and then steps from the best policies so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::Serialize;

use super::evaluate::{Evaluator, Outcome};
use super::policy::{Policy, targets};
use crate::{Result, Signal, TuneConfig};

/// The share of the cost that an autoscaler must save over a fixed fleet, or one metric over a simpler one.
pub(super) const WORTHWHILE: f64 = 0.03;
/// The most policies that each set of metrics adds to a round, so that each set is followed from its own best.
const EACH_ROUND: usize = 16;

/// A policy, and how it did on the traffic that policies are chosen on.
#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    pub policy: Policy,
    pub chosen_on: Outcome,
}

impl Tried {
    fn passes(&self, config: &TuneConfig) -> bool {
        self.chosen_on.meets(config.goal_with_margin())
    }

    /// Its cost, raised by how far it is from passing, so that a near miss is still worth searching around.
    fn penalised_cost(&self, config: &TuneConfig) -> f64 {
        let goal = config.goal_with_margin();
        let excess = (1.0 - self.chosen_on.attainment) / (1.0 - goal.attainment).max(1e-4);
        let excess = excess.max(self.chosen_on.percentile_strain.unwrap_or(0.0) / goal.strain);
        self.chosen_on.mean_replicas * (1.0 + 0.12 * excess.max(1.0).ln())
    }
}

/// Tries the policies in parallel, and calls `done` after each.
fn try_all(evaluator: &Evaluator, policies: Vec<Policy>, done: &(dyn Fn() + Sync)) -> Result<Vec<Tried>> {
    let try_one = |policy: Policy| {
        let chosen_on = evaluator.outcome(&policy.setup(evaluator.config))?;
        done();
        Ok(Tried { policy, chosen_on })
    };
    policies.into_par_iter().map(try_one).collect()
}

/// Searches from the policies of a first round, and returns all that were tried, the most promising first. `fixed`
/// is the size of a fixed fleet that is enough.
pub(super) fn search(
    evaluator: &Evaluator,
    mut round: Vec<Policy>,
    fixed: u32,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Vec<Tried>> {
    let config = evaluator.config;
    let done = AtomicUsize::new(0);
    let mut tried = Vec::new();
    let mut seen: BTreeSet<_> = round.iter().cloned().collect();
    while !round.is_empty() {
        tried.extend(try_all(evaluator, round, &|| progress(done.fetch_add(1, Ordering::Relaxed) + 1))?);
        tried.sort_by(|a, b| a.penalised_cost(config).total_cmp(&b.penalised_cost(config)));
        let mut added = BTreeMap::<_, usize>::new();
        round = Vec::new();
        for Tried { policy, .. } in &tried {
            let count = added.entry(policy.signals()).or_default();
            if *count < EACH_ROUND {
                let fresh = policy.neighbours(config, fixed).into_iter().filter(|it| seen.insert(it.clone()));
                round.extend(fresh.inspect(|_| *count += 1));
            }
        }
        round.truncate(config.policies.saturating_sub(tried.len()));
    }
    Ok(tried)
}

/// The first round, with minimums up to `fixed` and a maximum of `most`. The queue is paired with slots, and never
/// with memory, which would always scale first.
pub(super) fn grid(
    config: &TuneConfig,
    signals: &[Signal],
    batch_sizes: &[Option<u32>],
    fixed: u32,
    most: u32,
) -> Vec<Policy> {
    let coarse = |signal: Signal, count: usize| {
        let all = targets(signal, config);
        let step = all.len().div_ceil(count);
        all.into_iter().step_by(step).map(move |target| (signal, target))
    };
    let mut sets: Vec<_> = signals.iter().flat_map(|&it| coarse(it, 6)).map(|target| vec![target]).collect();
    if signals.starts_with(&[Signal::Queue, Signal::Slots]) {
        sets.extend(coarse(Signal::Slots, 5).map(|slots| vec![(Signal::Queue, 5000), slots]));
    }
    let least = config.min_replicas;
    let minimums: BTreeSet<_> = (0..=3).map(|third| least + (fixed - least) * third / 3).collect();
    let mut policies = Vec::new();
    for &slots in batch_sizes {
        let usable = sets.iter().filter(|set| slots.is_some() || set.iter().all(|it| it.0 != Signal::Slots));
        for &minimum in &minimums {
            for set in usable.clone() {
                policies.push(Policy::with_default_rates(set.clone(), slots, [minimum, most]));
            }
        }
    }
    policies
}

/// Tries a few policies again on more traffic: for each set of metrics, the one with the highest attainment within
/// each of several budgets above the cost of its best.
pub(super) fn shortlist(evaluator: &Evaluator, tried: &[Tried]) -> Result<Vec<Tried>> {
    let rank =
        |it: &Tried| (it.passes(evaluator.config), it.chosen_on.attainment, it.chosen_on.mean_replicas);
    let mut chosen = BTreeSet::new();
    for best in best_of_each(evaluator.config, tried) {
        for factor in [1.0, 1.02, 1.04, 1.07, 1.1, 1.15, 1.22, 1.35, 1.6] {
            let alike = tried.iter().filter(|it| it.policy.signals() == best.policy.signals());
            let within =
                alike.filter(|it| it.chosen_on.mean_replicas <= best.chosen_on.mean_replicas * factor);
            let surest = within.max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("they are numbers"));
            chosen.extend(surest.map(|it| it.policy.clone()));
        }
    }
    try_all(evaluator, chosen.into_iter().collect(), &|| ())
}

/// For each set of metrics, the simplest first: the cheapest policy that passes, or else the one that comes nearest.
pub(super) fn best_of_each(config: &TuneConfig, tried: &[Tried]) -> Vec<Tried> {
    let rank = |it: &Tried| {
        let Outcome { mean_replicas, attainment, .. } = it.chosen_on;
        if it.passes(config) {
            (false, mean_replicas, -attainment)
        } else {
            (true, -attainment, mean_replicas)
        }
    };
    let mut bests = BTreeMap::new();
    for it in tried {
        let signals = it.policy.signals();
        let best = bests.entry((signals.last().copied(), signals.len(), signals)).or_insert(it);
        if rank(it) < rank(best) {
            *best = it;
        }
    }
    bests.into_values().cloned().collect()
}

/// The winner among the best policies of each set of metrics.
/// The queue is the simplest metric to run, so a later one must be clearly cheaper.
pub(super) fn preferred<'a>(config: &TuneConfig, bests: &'a [Tried]) -> &'a Tried {
    let beats = |later: &Tried, earlier: &Tried| match (later.passes(config), earlier.passes(config)) {
        (true, true) => later.chosen_on.saves(&earlier.chosen_on, WORTHWHILE),
        (false, false) => later.chosen_on.attainment > earlier.chosen_on.attainment,
        (later_passes, _) => later_passes,
    };
    bests.iter().reduce(|best, next| if beats(next, best) { next } else { best }).expect("a policy was tried")
}

/// Whether any of a spread of the tried policies would, with this evaluator, pass and cost a tenth less than `fixed`.
pub(super) fn any_saves(evaluator: &Evaluator, tried: &[Tried], fixed: &Outcome) -> Result<bool> {
    let spread = tried.iter().step_by(tried.len().div_ceil(80)).map(|it| it.policy.clone());
    let again = try_all(evaluator, spread.collect(), &|| ())?;
    Ok(again.iter().any(|it| it.passes(evaluator.config) && it.chosen_on.saves(fixed, 0.1)))
}
