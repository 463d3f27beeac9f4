//! What the trials say of the model: of the requests that it gives some strain, how many really missed.
//!
//! A request's strain is the largest share of a threshold that it uses. A perfect model's requests miss from a strain
//! of 1. Where the server pauses or fails, some miss at any strain, and where it is slower they miss sooner.

use super::draws::Draws;

/// Strains from a quarter to four are told apart, in sixteen bins for each doubling.
pub(super) const BINS: usize = 66;
/// A bin with no requests follows the model, with the weight of this many.
const MODEL_WEIGHT: f64 = 0.01;

/// A number for each bin of strain.
pub(super) type ByStrain = [f64; BINS];

#[inline]
pub(super) fn bin(strain: f64) -> usize {
    let rank = |strain: f32| (strain.to_bits() >> 19) as usize;
    (rank(strain.max(0.0) as f32) + 1).saturating_sub(rank(0.25)).min(BINS - 1)
}

/// A stretch of one trial. It is long enough that the next stretch's luck is mostly its own.
#[derive(Clone)]
pub(super) struct Stretch {
    pub load: f64,
    pub requests: ByStrain,
    pub missed: ByStrain,
}

/// The share that misses in each bin, by these stretches and their weights. It never falls as strain rises.
pub(super) fn miss_shares<'a>(stretches: impl Iterator<Item = (&'a Stretch, f64)>) -> ByStrain {
    let late = bin(1.0);
    let mut sums: [(f64, f64); BINS] =
        std::array::from_fn(|at| (if at >= late { MODEL_WEIGHT } else { 0.0 }, MODEL_WEIGHT));
    for (stretch, weight) in stretches {
        for (at, (missed, requests)) in sums.iter_mut().enumerate() {
            *missed += weight * stretch.missed[at];
            *requests += weight * stretch.requests[at];
        }
    }
    // Neighbouring bins that are out of order are pooled. Each pool is its misses, its requests and its bins.
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (missed, requests) in sums {
        let mut pool = (missed, requests, 1);
        while let Some(lower) = pools.pop_if(|lower| lower.0 * pool.1 > pool.0 * lower.1) {
            pool = (pool.0 + lower.0, pool.1 + lower.1, pool.2 + lower.2);
        }
        pools.push(pool);
    }
    let mut shares =
        pools.iter().flat_map(|&(missed, requests, bins)| std::iter::repeat_n(missed / requests, bins));
    std::array::from_fn(|_| shares.next().expect("each bin is in a pool"))
}

/// The same shares as other luck might have given them, by Rubin's Bayesian bootstrap.
pub(super) fn resampled(stretches: &[(&Stretch, f64)], count: usize) -> Vec<ByStrain> {
    let mut draws = Draws::default();
    let mut once =
        || miss_shares(stretches.iter().map(|&(stretch, weight)| (stretch, weight * draws.exponential())));
    (0..count).map(|_| once()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_that_are_out_of_order_are_pooled_and_empty_ones_follow_the_model() {
        let mut stretch = Stretch { load: 1.0, requests: [0.0; BINS], missed: [0.0; BINS] };
        for (strain, requests, missed) in [(0.3, 1000.0, 30.0), (0.5, 3000.0, 10.0), (0.9, 100.0, 50.0)] {
            (stretch.requests[bin(strain)], stretch.missed[bin(strain)]) = (requests, missed);
        }
        let shares = miss_shares([(&stretch, 1.0)].into_iter());
        for (strain, share) in [(0.0, 0.0), (0.3, 0.01), (0.5, 0.01), (0.9, 0.5), (1.0, 1.0), (99.0, 1.0)] {
            assert!((shares[bin(strain)] - share).abs() < 1e-3, "{strain}");
        }
    }
}
