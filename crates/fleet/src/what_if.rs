//! Configurations that were never measured, ranked by the goodput that each GPU would give within the SLO.

use audit::Figures;
use ledger::{Axis, Slo};
use serde::Serialize;
use words::Finding;

/// A capacity is found to within this share.
const PRECISION: f64 = 0.02;
/// The search gives up so many doublings or halvings from where it began.
const MOST_DOUBLINGS: usize = 14;

/// The result of `whatif`.
#[derive(Debug, Serialize)]
pub struct WhatIf {
    pub format: u32,
    pub kind: &'static str,
    pub evidence: &'static str,
    /// What a load counts: requests or sessions a second, or those in flight.
    pub axis: Axis,
    /// One for each class of traffic.
    pub slo: Vec<Slo>,
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// The best first.
    pub ranking: Vec<Configuration>,
    /// Null if no configuration meets the requirement at any load.
    pub winner: Option<String>,
    pub findings: Vec<Finding>,
    /// A load counts sessions, and not requests.
    #[serde(skip)]
    pub counts_sessions: bool,
    /// The profile does not say how many GPUs a replica has.
    #[serde(skip)]
    pub are_gpus_assumed: bool,
}

/// One configuration at the highest load at which it meets the requirement.
#[derive(Debug, Serialize)]
pub struct Configuration {
    /// The settings that were tried, as in `slots=32 router=session`.
    pub name: String,
    pub gpus: u32,
    /// `pass`, or `fail` if it meets the requirement at no load.
    pub verdict: audit::RequireVerdict,
    #[serde(flatten)]
    pub capacity: Capacity,
    /// The least and the most that `goodput_per_gpu` may be. Null if the profile does not say how uncertain it is.
    pub goodput_per_gpu_range: Option<[f64; 2]>,
    /// The flags of `simulate` for it, without the load.
    #[serde(skip)]
    pub flags: Vec<String>,
}

/// A capacity. Each part is null if no load meets the requirement.
#[derive(Debug, Default, Serialize)]
pub struct Capacity {
    pub load: Option<f64>,
    /// No load that was tried was too much, so this is only a lower bound.
    pub is_lower_bound: bool,
    pub goodput_per_gpu: Option<f64>,
    pub figures: Option<Figures>,
}

impl WhatIf {
    /// Whether the runner-up could be the best, for all that the fit can tell.
    pub fn is_close(&self) -> bool {
        let [first, second, ..] = &self.ranking[..] else { return false };
        let (Some(best), Some(next)) = (first.capacity.goodput_per_gpu, second.capacity.goodput_per_gpu)
        else {
            return false;
        };
        // The doubts are the same for both, so only the part of the range that the other does not share counts.
        let shares = |it: &Configuration, own: f64| {
            it.goodput_per_gpu_range.map_or([1.0; 2], |range| range.map(|end| end / own))
        };
        let (of_best, of_next) = (shares(first, best), shares(second, next));
        (0..2).any(|end| best * of_best[end] <= next * of_next[end] * (1.0 + 2.0 * PRECISION))
    }
}

/// A rate to three significant figures, or a whole concurrency.
pub fn rounded_load(axis: Axis, load: f64) -> f64 {
    match axis {
        Axis::Rate => format!("{load:.2e}").parse().expect("it is a number"),
        _ => load.round().max(1.0),
    }
}

/// The highest load at which `trial` gives a result, that result, and whether any load was found to be too much.
pub fn highest_load<T, E>(
    axis: Axis,
    start: f64,
    mut trial: impl FnMut(f64) -> Result<Option<T>, E>,
) -> Result<Option<(f64, T, bool)>, E> {
    let rounded = |load: f64| rounded_load(axis, load);
    let (mut passes, mut fails, mut load) = (None::<(f64, T)>, None::<f64>, rounded(start));
    for tried in 0.. {
        match trial(load)? {
            Some(result) => passes = Some((load, result)),
            None => fails = Some(load),
        }
        let low = passes.as_ref().map(|it| it.0);
        load = rounded(match (low, fails) {
            (Some(low), Some(high)) if high > low * (1.0 + PRECISION) => (low * high).sqrt(),
            (Some(low), None) if tried < MOST_DOUBLINGS => 2.0 * low,
            (None, Some(high)) if tried < MOST_DOUBLINGS => high / 2.0,
            _ => break,
        });
        if [low, fails].contains(&Some(load)) {
            break;
        }
    }
    Ok(passes.map(|(load, result)| (load, result, fails.is_some())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_load_is_found_from_above_and_from_below() {
        let found = |axis, start, limit: f64| {
            highest_load(axis, start, |load| Ok::<_, ()>((load <= limit).then_some(())))
                .unwrap()
                .map(|it| (it.0, it.2))
        };
        for start in [1.0, 700.0] {
            assert_eq!(found(Axis::Concurrency, start, 37.5), Some((37.0, true)));
            assert!(found(Axis::Rate, start, 3.3).is_some_and(|(rate, _)| (3.23..=3.3).contains(&rate)));
            assert_eq!(found(Axis::Concurrency, start, 0.5), None);
        }
        assert_eq!(found(Axis::Concurrency, 1.0, 1e9), Some((16384.0, false)));
    }
}
