//! Intervals for samples that are not independent. Queues make neighbouring requests alike, so the noise is
//! judged from batches of consecutive requests.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::beta::beta_reg;
use statrs::function::factorial::ln_binomial;

/// The normal distribution's 95th percentile.
pub(crate) const Z: f64 = 1.644_853_626_951_472;

/// Between 2 and 30 runs of consecutive items, of nearly one size.
pub(crate) fn batches<T>(items: &[T]) -> impl ExactSizeIterator<Item = &[T]> {
    let count = items.len().isqrt().clamp(2, 30).min(items.len());
    (0..count).map(move |batch| &items[batch * items.len() / count..(batch + 1) * items.len() / count])
}

/// The variance of Σpart / Σwhole, from each batch's part and whole.
pub(crate) fn ratio_variance(batches: &[(f64, f64)]) -> Option<f64> {
    let (part, whole) = batches.iter().fold((0.0, 0.0), |sum, batch| (sum.0 + batch.0, sum.1 + batch.1));
    let count = batches.len() as f64;
    let squares: f64 = batches.iter().map(|batch| (batch.0 - part / whole * batch.1).powi(2)).sum();
    (count > 1.0 && whole > 0.0).then(|| squares * count / (count - 1.0) / whole.powi(2))
}

/// The share of items that count, and its design effect: how many items say as much as one independent item.
pub(crate) fn share_and_design_effect<T>(items: &[T], counts: impl Fn(&T) -> bool) -> (f64, f64) {
    let count = |batch: &[T]| batch.iter().filter(|item| counts(item)).count() as f64;
    let sums: Vec<_> = batches(items).map(|batch| (count(batch), batch.len() as f64)).collect();
    let share = sums.iter().map(|sum| sum.0).sum::<f64>() / items.len() as f64;
    let if_independent = share * (1.0 - share) / items.len() as f64;
    match ratio_variance(&sums) {
        Some(variance) if if_independent > 0.0 => (share, variance / if_independent),
        _ => (share, 1.0),
    }
}

/// The variance of a percentile of values in their order of arrival, by Woodruff's method: a 95% bound on the share of
/// values below it is read off as a value. A tail is lopsided, so it is for one direction. `None` if there are so few
/// values that the bound passes the last.
pub(crate) fn percentile_variance(values: &[f64], quantile: f64, upward: bool) -> Option<f64> {
    const REACH: f64 = 1.96;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let at = |share: f64| sorted.get((share * count) as usize).copied().filter(|_| share >= 0.0);
    let percentile = at(quantile)?;
    let spread = if upward { REACH } else { -REACH } * (quantile * (1.0 - quantile) / count).sqrt();
    at(quantile + spread)?;
    // Slow requests that come in bursts say less than as many independent ones. Timeouts tie with the percentile.
    let (_, of_slower) = share_and_design_effect(values, |&value| value > percentile);
    let (_, with_ties) = share_and_design_effect(values, |&value| value >= percentile);
    let bound = quantile + spread * of_slower.max(with_ties).max(1.0).sqrt();
    Some(((at(bound.clamp(0.0, 1.0 - 0.5 / count))? - percentile) / REACH).powi(2))
}

/// `None` if there are no values.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut count = 0.0;
    let sum: f64 = values.into_iter().inspect(|_| count += 1.0).sum();
    (count > 0.0).then(|| sum / count)
}

/// How many standard errors a two-sided 95% interval reaches, given this many batches.
pub(crate) fn t_critical(batches: usize) -> f64 {
    StudentsT::new(0.0, 1.0, batches.max(2) as f64 - 1.0).expect("the freedom is positive").inverse_cdf(0.975)
}

/// Clopper and Pearson's one-sided 95% lower bound on a share seen in `trials`, which need not be whole.
pub(crate) fn lower_bound(share: f64, trials: f64) -> f64 {
    let (hits, misses) = (share * trials, (1.0 - share) * trials);
    if hits <= 0.0 {
        return 0.0;
    }
    if hits.min(misses) > 2000.0 {
        // The beta function's series needs too many terms here, and Wilson's bound agrees to six places.
        let share = share - 0.5 / trials;
        let spread = Z * (share * (1.0 - share) / trials + (Z / trials / 2.0).powi(2)).sqrt();
        return (share + Z * Z / trials / 2.0 - spread) / (1.0 + Z * Z / trials);
    }
    let (mut low, mut high) = (0.0, share);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        if beta_reg(hits, misses + 1.0, middle) < 0.05 { low = middle } else { high = middle }
    }
    low
}

pub(crate) fn upper_bound(share: f64, trials: f64) -> f64 {
    1.0 - lower_bound(1.0 - share, trials)
}

/// Fisher's exact test, one-sided, on two samples of hits and trials: the chance that the second has as few of the hits
/// as it does, if both have the same rate.
pub(crate) fn fisher_exact([first, second]: [(u64, u64); 2]) -> f64 {
    let hits = first.0 + second.0;
    let ways = |own| ln_binomial(second.1, own) + ln_binomial(first.1, hits - own);
    let all_ways = ln_binomial(first.1 + second.1, hits);
    (0..=second.0).map(|own| (ways(own) - all_ways).exp()).sum::<f64>().min(1.0)
}

/// The straight line through evenly spaced values.
pub(crate) struct Trend {
    pub first: f64,
    pub last: f64,
    /// The standard error of `last - first`.
    pub error: f64,
}

pub(crate) fn trend(values: &[f64]) -> Trend {
    let count = values.len() as f64;
    let (mean, middle) = (values.iter().sum::<f64>() / count, (count - 1.0) / 2.0);
    let centred = || values.iter().enumerate().map(|(at, value)| (at as f64 - middle, value - mean));
    let width: f64 = centred().map(|(x, _)| x * x).sum();
    let slope = centred().map(|(x, y)| x * y).sum::<f64>() / width;
    let scatter = centred().map(|(x, y)| (y - slope * x).powi(2)).sum::<f64>() / (count - 2.0);
    Trend {
        first: mean - slope * middle,
        last: mean + slope * middle,
        error: (scatter / width).sqrt() * (count - 1.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From SciPy: beta.ppf(0.05, k, n - k + 1) and beta.ppf(0.95, k + 1, n - k).
    #[test]
    fn bounds_are_those_of_scipy() {
        for (good, tasks, lower, upper) in [
            (0, 10, 0.00000000, 0.25886555),
            (299, 299, 0.99003085, 1.00000000),
            (930, 1000, 0.91526115, 0.94281653),
            (17, 20, 0.65633620, 0.95783059),
            (998500, 1000000, 0.99843476, 0.99856309),
            (930000, 1000000, 0.92957890, 0.93041926),
            (9999990, 10000000, 0.99999830, 0.99999946),
        ] {
            let (share, tasks) = (good as f64 / tasks as f64, tasks as f64);
            assert!((lower_bound(share, tasks) - lower).abs() < 2e-6, "{good} of {tasks}");
            assert!((upper_bound(share, tasks) - upper).abs() < 2e-6, "{good} of {tasks}");
        }
    }

    /// The sums of the hypergeometric distribution, in exact integers by Python's `math.comb`.
    #[test]
    fn fishers_test_is_exact() {
        for (samples, chance) in [
            ([(4, 40), (0, 60)], 2.33064922e-02),
            ([(40, 100), (3, 30)], 1.28872080e-03),
            ([(60, 200), (9, 30)], 5.92319659e-01),
            ([(2000, 100000), (1, 300)], 1.67226410e-02),
            ([(50, 50), (30, 30)], 1.00000000e+00),
        ] {
            assert!((fisher_exact(samples) / chance - 1.0).abs() < 1e-6, "{samples:?}");
        }
    }

    /// A percentile of n independent values that are uniform from 0 to 1 has the variance q(1 - q) / n.
    #[test]
    fn a_percentile_of_uniform_values_has_its_known_variance() {
        let values: Vec<_> = (0..10_000).map(|at| f64::from(at * 6181 % 10_000) / 10_000.0).collect();
        for quantile in [0.5, 0.9, 0.99] {
            let known = quantile * (1.0 - quantile) / 10_000.0;
            for upward in [true, false] {
                let variance = percentile_variance(&values, quantile, upward).unwrap();
                assert!((variance / known - 1.0).abs() < 0.1, "{quantile}");
            }
        }
        let in_one_burst: Vec<_> = (0..10_000).map(|at| f64::from(at) / 10_000.0).collect();
        assert!(percentile_variance(&in_one_burst, 0.9, false).unwrap() > 100.0 * 0.09 / 10_000.0);
        assert_eq!(percentile_variance(&values[..300], 0.99, true), None);
        let timeouts: Vec<_> =
            (0..1000).map(|at| if (500..530).contains(&at) { 10.0 } else { 0.3 }).collect();
        assert!(percentile_variance(&timeouts, 0.99, false).unwrap() > 20.0, "one burst may be chance");
        assert_eq!(percentile_variance(&[], 0.5, true), None);
    }

    #[test]
    fn a_line_has_no_error() {
        let Trend { first, last, error } = trend(&[1.0, 3.0, 5.0, 7.0]);
        assert_eq!([first, last, error], [1.0, 7.0, 0.0]);
    }
}
