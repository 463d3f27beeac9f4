//! A coarse grid over each set of metrics, and then steps from the best policies so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::policy::targets;
use super::{Bench, Outcome, Policy, Terms, WORTHWHILE};
use crate::Signal;

type Tried = (Policy, Outcome);

/// The most that each set of metrics adds to a round, so that each is followed from its own best.
const EACH_ROUND: usize = 16;

fn family(policy: &Policy) -> Vec<Signal> {
    policy.targets.iter().map(|target| target.0).collect()
}

/// Its cost, and more by how far it is from passing, so that a near miss is still worth a look.
fn promise_of(terms: &Terms, outcome: &Outcome) -> f64 {
    let excess = (1.0 - outcome.attainment) / (1.0 - terms.strict()).max(1e-4);
    outcome.mean_replicas * (1.0 + 0.12 * excess.max(1.0).ln())
}

/// `sizes` are the least minimum, the fixed fleet and the maximum.
pub(super) fn search(
    bench: &Bench,
    signals: &[Signal],
    batches: &[Option<u32>],
    sizes: [u32; 3],
    progress: &(dyn Fn(usize) + Sync),
) -> Vec<Tried> {
    let (terms, done) = (bench.terms, AtomicUsize::new(0));
    let (mut round, mut tried) = (grid(terms, signals, batches, sizes), Vec::<Tried>::new());
    let mut seen: BTreeSet<_> = round.iter().cloned().collect();
    while !round.is_empty() {
        tried.par_extend(round.into_par_iter().map(|policy| {
            let outcome = bench.outcome(&policy.setup(terms));
            progress(done.fetch_add(1, Ordering::Relaxed) + 1);
            (policy, outcome)
        }));
        tried.sort_by(|a, b| promise_of(terms, &a.1).total_cmp(&promise_of(terms, &b.1)));
        let mut added = BTreeMap::<_, usize>::new();
        round = Vec::new();
        for (policy, _) in &tried {
            let count = added.entry(family(policy)).or_default();
            if *count < EACH_ROUND {
                let fresh =
                    policy.neighbours(terms, sizes[1]).into_iter().filter(|other| seen.insert(other.clone()));
                round.extend(fresh.inspect(|_| *count += 1));
            }
        }
        round.truncate(terms.policies.saturating_sub(tried.len()));
    }
    tried
}

/// The queue goes with slots, and never with memory, which would always scale first.
fn grid(
    terms: &Terms,
    signals: &[Signal],
    batches: &[Option<u32>],
    [least, fixed, most]: [u32; 3],
) -> Vec<Policy> {
    let coarse = |signal: Signal, count: usize| {
        let ladder = targets(signal, terms);
        ladder
            .iter()
            .step_by(ladder.len().div_ceil(count))
            .map(|&target| (signal, target))
            .collect::<Vec<_>>()
    };
    let mut sets: Vec<_> =
        signals.iter().flat_map(|&signal| coarse(signal, 6)).map(|target| vec![target]).collect();
    if signals.starts_with(&[Signal::Queue, Signal::Slots]) {
        sets.extend(coarse(Signal::Slots, 5).into_iter().map(|slots| vec![(Signal::Queue, 5000), slots]));
    }
    let minimums: BTreeSet<_> = (0..=3).map(|third| least + (fixed - least) * third / 3).collect();
    let each = |slots: Option<u32>, minimum: u32| {
        let usable = sets
            .iter()
            .filter(move |set| slots.is_some() || set.iter().all(|target| target.0 != Signal::Slots));
        usable.map(move |set| Policy::plain(set.clone(), slots, [minimum, most]))
    };
    batches.iter().flat_map(|&slots| minimums.iter().flat_map(move |&minimum| each(slots, minimum))).collect()
}

pub(super) fn passes(terms: &Terms, outcome: &Outcome) -> bool {
    outcome.attainment >= terms.strict() && outcome.out_of_memory_risk.is_none_or(|risk| risk == 0.0)
}

/// For each set of metrics, the surest policy within each of several costs above its best, on more traffic.
pub(super) fn shortlist(bench: &Bench, tried: &[Tried]) -> Vec<Tried> {
    const DEARER: [f64; 9] = [1.0, 1.02, 1.04, 1.07, 1.1, 1.15, 1.22, 1.35, 1.6];
    let mut chosen = BTreeSet::new();
    for (best, outcome) in best_of_each(bench.terms, tried) {
        let rank = |(_, it): &&Tried| (passes(bench.terms, it), it.attainment, it.mean_replicas);
        let surest = |factor: f64| {
            let is_within = |(policy, it): &&Tried| {
                family(policy) == family(&best) && it.mean_replicas <= outcome.mean_replicas * factor
            };
            tried
                .iter()
                .filter(is_within)
                .max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("they are numbers"))
        };
        chosen.extend(DEARER.into_iter().filter_map(surest).map(|(policy, _)| policy));
    }
    chosen.into_par_iter().map(|policy| (policy.clone(), bench.outcome(&policy.setup(bench.terms)))).collect()
}

/// The cheapest that passes, or else the one that comes nearest. They are in the order of preference.
pub(super) fn best_of_each(terms: &Terms, tried: &[Tried]) -> Vec<Tried> {
    let rank = |(_, it): &Tried| {
        if passes(terms, it) {
            (false, it.mean_replicas, -it.attainment)
        } else {
            (true, -it.attainment, it.mean_replicas)
        }
    };
    let families: BTreeSet<_> =
        tried.iter().map(|(policy, _)| family(policy)).map(|it| (it[it.len() - 1], it.len(), it)).collect();
    let best = |(.., signals): (_, _, Vec<Signal>)| {
        tried
            .iter()
            .filter(|(policy, _)| family(policy) == signals)
            .min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("they are numbers"))
            .cloned()
    };
    families.into_iter().filter_map(best).collect()
}

/// The queue is the simplest to run, so a later metric must be clearly cheaper.
pub(super) fn preferred(terms: &Terms, bests: &[Tried]) -> Tried {
    let beats =
        |(_, later): &Tried, (_, earlier): &Tried| match (passes(terms, later), passes(terms, earlier)) {
            (true, true) => later.mean_replicas < earlier.mean_replicas * (1.0 - WORTHWHILE),
            (false, false) => later.attainment > earlier.attainment,
            (later, _) => later,
        };
    bests
        .iter()
        .reduce(|best, next| if beats(next, best) { next } else { best })
        .expect("some policy was tried")
        .clone()
}

/// A spread of the policies that were tried, on another bench.
pub(super) fn again(bench: &Bench, tried: &[Tried]) -> Vec<Outcome> {
    tried
        .par_iter()
        .step_by(tried.len().div_ceil(80))
        .map(|(policy, _)| bench.outcome(&policy.setup(bench.terms)))
        .collect()
}
