//! The scheduled send times of an open loop.

mod intensity;

use std::sync::Arc;

use ledger::{Arrival, Bursts, Load, Nanos, Pattern, Step, Warmup};

use rand_distr::{Distribution, Gamma};

use self::intensity::Intensity;
use crate::Trace;

/// Send times, in order, counted from the start. They end only for a trace, or a rate that falls to zero for
/// good.
pub type Arrivals = Box<dyn Iterator<Item = Nanos> + Send>;

/// The source of an open loop's send times: a random process, or a trace.
#[derive(Clone)]
pub enum Schedule {
    Drawn { rate: f64, arrival: Arrival, steps: Vec<Step>, bursts: Option<Bursts>, seed: u64 },
    Replayed { trace: Arc<Trace>, speed: f64 },
}

impl Schedule {
    /// `None` for a closed loop. A timed warm-up runs at the first step's rate, and the steps begin when it
    /// ends.
    pub fn new(load: &Load, trace: Option<&Arc<Trace>>, seed: u64) -> Option<Self> {
        let Pattern::Open { rate, arrival, .. } = load.pattern else { return None };
        if let Some((trace, replay)) = trace.zip(load.trace.as_ref()) {
            return Some(Self::Replayed { trace: trace.clone(), speed: replay.speed });
        }
        let lead = match (load.steps.first(), load.warmup) {
            (Some(&first), Warmup::Duration(length_ns)) => Some(Step { to: first.from, length_ns, ..first }),
            _ => None,
        };
        let steps = lead.into_iter().chain(load.steps.iter().copied()).collect();
        Some(Self::Drawn { rate, arrival, steps, bursts: load.bursts, seed })
    }

    /// A schedule at one rate, which must be positive and finite.
    pub fn steady(rate: f64, arrival: Arrival, seed: u64) -> Self {
        Self::Drawn { rate, arrival, steps: Vec::new(), bursts: None, seed }
    }

    pub fn arrivals(&self) -> Arrivals {
        match self.clone() {
            Self::Drawn { rate, arrival, steps, bursts, seed } => {
                let mut intensity = Intensity::new(rate, steps, bursts, seed);
                Box::new(
                    unit_rate_arrivals(arrival, seed).map_while(move |expected| intensity.time_of(expected)),
                )
            }
            Self::Replayed { trace, speed } => {
                let rows = 0..trace.rows.len();
                Box::new(rows.map(move |row| (trace.rows[row].at - trace.rows[0].at).scaled(1.0 / speed)))
            }
        }
    }

    /// The rate for which the client should keep requests and connections ready.
    pub fn peak_rate(&self) -> f64 {
        match self {
            Self::Drawn { rate, steps, bursts, .. } => {
                let highest = steps.iter().flat_map(|step| [step.from, step.to]).fold(*rate, f64::max);
                highest * bursts.map_or(1.0, |bursts| intensity::calm_level(bursts) * bursts.factor)
            }
            Self::Replayed { trace, speed } => {
                const STRETCH: Nanos = Nanos::from_millis(20);
                // A spare connection for each request of a larger burst would cost the server more than it
                // saves.
                const MAX_BURST: usize = 64;
                let bursts = trace.rows.chunk_by(|a, b| {
                    let stretch = |at: Nanos| (at.secs() / speed / STRETCH.secs()) as u64;
                    stretch(a.at) == stretch(b.at)
                });
                let burst = bursts.map(<[_]>::len).max().unwrap_or(1).min(MAX_BURST);
                (burst as f64 / STRETCH.secs()).max(trace.rate().unwrap_or(0.0) * speed)
            }
        }
    }
}

/// Arrival times at a rate of one, from zero. They are scaled afterwards, so that rounding never makes a rate
/// drift.
fn unit_rate_arrivals(arrival: Arrival, seed: u64) -> impl Iterator<Item = f64> {
    let shape = match arrival {
        Arrival::Constant | Arrival::Trace => None,
        Arrival::Poisson => Some(1.0),
        Arrival::Gamma { shape } => Some(shape),
    };
    let gaps = shape.map(|shape| Gamma::new(shape, 1.0 / shape).expect("the shape is positive"));
    let mut random = crate::seeded(seed, "arrivals");
    std::iter::successors(Some(0.0), move |at| Some(at + gaps.map_or(1.0, |gaps| gaps.sample(&mut random))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_rate_does_not_drift() {
        assert_eq!(
            Schedule::steady(3.0, Arrival::Constant, 0).arrivals().nth(3_000_000),
            Some(Nanos::from_secs(1_000_000))
        );
    }

    /// A gamma distribution's coefficient of variation is 1 / √shape.
    #[test]
    fn gaps_have_the_mean_and_spread_of_their_distribution() {
        let gamma = |shape| Arrival::Gamma { shape };
        for (arrival, spread) in [(Arrival::Poisson, 1.0), (gamma(0.25), 2.0), (gamma(16.0), 0.25)] {
            let times: Vec<_> = Schedule::steady(50.0, arrival, 7).arrivals().take(100_001).collect();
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

    fn counts(schedule: Schedule, seconds: usize, bins: usize) -> Vec<f64> {
        let mut counts = vec![0.0; bins];
        let times = schedule.arrivals().map(|at| (at.secs() / seconds as f64) as usize);
        times.take_while(|&bin| bin < bins).for_each(|bin| counts[bin] += 1.0);
        counts
    }

    /// The ramp's two halves have the mean rates 2.5 and 7.5. Nothing comes in the pause.
    #[test]
    fn steps_and_ramps_send_the_area_under_their_rate() {
        let step = |from, to, seconds| Step { from, to, length_ns: Nanos::from_secs(seconds) };
        let steps = vec![step(0.0, 10.0, 20), step(0.0, 0.0, 10), step(4.0, 4.0, 10)];
        let schedule =
            Schedule::Drawn { rate: 3.5, arrival: Arrival::Constant, steps, bursts: None, seed: 0 };
        assert_eq!(counts(schedule, 10, 5), [25.0, 75.0, 0.0, 40.0, 40.0]);
    }

    /// Poisson counts have a variance equal to their mean, and no correlation.
    #[test]
    fn bursts_keep_the_mean_rate_and_correlate_neighbouring_seconds() {
        let bursts = Bursts { factor: 5.0, length_ns: Nanos::from_secs(4), every_ns: Nanos::from_secs(20) };
        let schedule = Schedule::Drawn {
            rate: 9.0,
            arrival: Arrival::Poisson,
            steps: vec![],
            bursts: Some(bursts),
            seed: 1,
        };
        let counts = counts(schedule, 1, 40_000);
        let mean = counts.iter().sum::<f64>() / 4e4;
        let covariance = |lag: usize| {
            counts.iter().zip(&counts[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>() / 4e4
        };
        assert!((mean - 9.0).abs() < 0.3, "{mean}");
        // The rates are 5 and 25, for 80% and 20% of the time, so theirs is a variance of 64, less within a second.
        assert!((55.0..80.0).contains(&covariance(0)), "{}", covariance(0));
        assert!(covariance(1) / covariance(0) > 0.6);
    }

    /// A change here would stop stored runs from being replayed.
    #[test]
    fn a_seed_pins_the_schedule() {
        let first = |seed| {
            Schedule::steady(10.0, Arrival::Poisson, seed)
                .arrivals()
                .take(3)
                .map(|at| at.0)
                .collect::<Vec<_>>()
        };
        assert_eq!(first(0), [0, 248_058_533, 364_544_667]);
        assert_ne!(first(1), first(0));
    }
}
