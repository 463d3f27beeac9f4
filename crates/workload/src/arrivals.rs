//! When the tasks of an open loop fall due.

use ledger::{Arrival, Nanos};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma};

/// An endless series of offsets from the start. The first is zero.
pub struct Arrivals {
    rate: f64,
    /// Gaps with a mean of one. Constant arrivals have none.
    gaps: Option<Gamma<f64>>,
    random: ChaCha8Rng,
    /// Kept in units of the mean gap, so that rounding never makes the rate drift.
    elapsed: f64,
}

impl Arrivals {
    /// The rate and the shape are positive and finite.
    pub fn new(rate: f64, arrival: Arrival, seed: u64) -> Self {
        let shape = match arrival {
            Arrival::Constant => None,
            Arrival::Poisson => Some(1.0),
            Arrival::Gamma { shape } => Some(shape),
        };
        let gaps = shape.map(|shape| Gamma::new(shape, 1.0 / shape).expect("the shape is positive"));
        Self { rate, gaps, random: crate::seeded(seed, "arrivals"), elapsed: 0.0 }
    }
}

impl Iterator for Arrivals {
    type Item = Nanos;

    fn next(&mut self) -> Option<Nanos> {
        let offset = Nanos::from_secs_f64(self.elapsed / self.rate);
        self.elapsed += self.gaps.map_or(1.0, |gaps| gaps.sample(&mut self.random));
        Some(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_rate_does_not_drift() {
        assert_eq!(
            Arrivals::new(3.0, Arrival::Constant, 0).nth(3_000_000),
            Some(Nanos::from_secs(1_000_000))
        );
    }

    /// A gamma distribution's coefficient of variation is 1 / √shape.
    #[test]
    fn gaps_have_the_mean_and_spread_of_their_distribution() {
        let gamma = |shape| Arrival::Gamma { shape };
        for (arrival, spread) in [(Arrival::Poisson, 1.0), (gamma(0.25), 2.0), (gamma(16.0), 0.25)] {
            let times: Vec<_> = Arrivals::new(50.0, arrival, 7).take(100_001).collect();
            let gaps = || times.windows(2).map(|pair| (pair[1] - pair[0]).secs());
            let mean = gaps().sum::<f64>() / 1e5;
            let deviation = (gaps().map(|gap| (gap - mean).powi(2)).sum::<f64>() / 1e5).sqrt();
            assert!((mean * 50.0 - 1.0).abs() < 0.02, "{arrival:?} has the mean {mean}");
            assert!(
                (deviation / mean / spread - 1.0).abs() < 0.03,
                "{arrival:?} has the deviation {deviation}"
            );
        }
    }

    /// A change here would stop stored runs from being replayed.
    #[test]
    fn a_seed_pins_the_schedule() {
        let first =
            |seed| Arrivals::new(10.0, Arrival::Poisson, seed).take(3).map(|at| at.0).collect::<Vec<_>>();
        assert_eq!(first(0), [0, 248_058_533, 364_544_667]);
        assert_ne!(first(1), first(0));
    }
}
