//! A rate that changes over time, and the time by which a given number of arrivals is expected under it.

use ledger::{Bursts, Nanos, Step};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Exp1};

/// Walks forward through stretches in which the rate is linear. Times are in seconds.
pub(super) struct Intensity {
    steps: std::vec::IntoIter<Step>,
    step: Ramp,
    bursts: Option<(Bursts, ChaCha8Rng)>,
    is_bursting: bool,
    /// When the current burst, or the calm between two, ends.
    spell_ends: f64,
    /// The start of the present stretch, and the arrivals expected by then.
    now: f64,
    expected: f64,
}

/// The current step: the rate is `rate` at `start`, and changes by `slope` each second until `end`.
#[derive(Clone, Copy)]
struct Ramp {
    start: f64,
    end: f64,
    rate: f64,
    slope: f64,
}

/// The rate between bursts, as a multiple of the mean rate.
pub(super) fn calm_level(Bursts { factor, length_ns, every_ns }: Bursts) -> f64 {
    1.0 / (1.0 + (factor - 1.0) * length_ns.secs() / every_ns.secs())
}

impl Intensity {
    pub fn new(rate: f64, steps: Vec<Step>, bursts: Option<Bursts>, seed: u64) -> Self {
        Self {
            steps: steps.into_iter(),
            step: Ramp { start: 0.0, end: 0.0, rate, slope: 0.0 },
            bursts: bursts.map(|bursts| (bursts, crate::seeded(seed, "bursts"))),
            is_bursting: true,
            spell_ends: 0.0,
            now: 0.0,
            expected: 0.0,
        }
    }

    /// When `expected` arrivals are expected. It must not fall between calls. `None` if the rate stays at
    /// zero before then.
    pub fn time_of(&mut self, expected: f64) -> Option<Nanos> {
        loop {
            self.enter_stretch();
            let level = match self.bursts {
                Some((bursts, _)) if self.is_bursting => calm_level(bursts) * bursts.factor,
                Some((bursts, _)) => calm_level(bursts),
                None => 1.0,
            };
            let step = self.step;
            if step.end.is_infinite() && step.rate <= 0.0 {
                return None;
            }
            let rate = (step.rate + step.slope * (self.now - step.start)) * level;
            let slope = step.slope * level;
            let end = step.end.min(self.spell_ends);
            let wanted = expected - self.expected;
            let length = end - self.now;
            let held = if end.is_finite() { (rate + slope * length / 2.0) * length } else { f64::INFINITY };
            if wanted < held {
                let seconds = match slope {
                    0.0 => wanted / rate,
                    _ => ((rate * rate + 2.0 * slope * wanted).max(0.0).sqrt() - rate) / slope,
                };
                return Some(Nanos::from_secs_f64(self.now + seconds));
            }
            self.now = end;
            self.expected += held;
        }
    }

    fn enter_stretch(&mut self) {
        while self.now >= self.step.end {
            let Ramp { start, end, rate, slope } = self.step;
            let last_rate = ((rate + slope * (end - start)) * 1e9).round() / 1e9;
            let (from, to, seconds) = match self.steps.next() {
                Some(Step { length_ns: Nanos::ZERO, .. }) => continue,
                Some(Step { from, to, length_ns }) => (from, to, length_ns.secs()),
                None => (last_rate, last_rate, f64::INFINITY),
            };
            self.step = Ramp { start: end, end: end + seconds, rate: from, slope: (to - from) / seconds };
        }
        while self.now >= self.spell_ends {
            self.is_bursting = !self.is_bursting;
            self.spell_ends += self.bursts.as_mut().map_or(f64::INFINITY, |(bursts, random)| {
                let mean =
                    if self.is_bursting { bursts.length_ns } else { bursts.every_ns - bursts.length_ns };
                let draw: f64 = Exp1.sample(random);
                draw * mean.secs()
            });
        }
    }
}
