//! A rate that changes, and the time by which a number of arrivals is expected under it.

use ledger::{Bursts, Nanos, Step};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Exp1};

/// It walks forward through stretches in which the rate is a straight line. Times are in seconds.
pub(super) struct Intensity {
    steps: std::vec::IntoIter<Step>,
    /// The present step: its start and end, its rate at the start, and its slope.
    step: [f64; 4],
    bursts: Option<(Bursts, ChaCha8Rng)>,
    is_bursting: bool,
    spell_ends: f64,
    /// The start of the present stretch, and the arrivals expected by then.
    now: f64,
    expected: f64,
}

/// The multiples of the mean rate between bursts, and in one.
pub(super) fn levels(Bursts { factor, length_ns, every_ns }: Bursts) -> [f64; 2] {
    let calm = 1.0 / (1.0 + (factor - 1.0) * length_ns.secs() / every_ns.secs());
    [calm, calm * factor]
}

impl Intensity {
    pub fn new(rate: f64, steps: Vec<Step>, bursts: Option<Bursts>, seed: u64) -> Self {
        Self {
            steps: steps.into_iter(),
            step: [0.0, 0.0, rate, 0.0],
            bursts: bursts.map(|bursts| (bursts, crate::seeded(seed, "bursts"))),
            is_bursting: true,
            spell_ends: 0.0,
            now: 0.0,
            expected: 0.0,
        }
    }

    /// `expected` never falls. `None` if the rate stays at zero before it is reached.
    pub fn time_of(&mut self, expected: f64) -> Option<Nanos> {
        loop {
            self.enter_stretch();
            let level = self
                .bursts
                .as_ref()
                .map_or(1.0, |&(bursts, _)| levels(bursts)[usize::from(self.is_bursting)]);
            let [start, step_ends, first_rate, slope] = self.step;
            if step_ends.is_infinite() && first_rate <= 0.0 {
                return None;
            }
            let (rate, slope) = ((first_rate + slope * (self.now - start)) * level, slope * level);
            let (end, wanted) = (step_ends.min(self.spell_ends), expected - self.expected);
            let length = end - self.now;
            let held = if end.is_finite() { (rate + slope * length / 2.0) * length } else { f64::INFINITY };
            if wanted < held {
                let seconds = match slope {
                    0.0 => wanted / rate,
                    _ => ((rate * rate + 2.0 * slope * wanted).max(0.0).sqrt() - rate) / slope,
                };
                return Some(Nanos::from_secs_f64(self.now + seconds));
            }
            (self.now, self.expected) = (end, self.expected + held);
        }
    }

    fn enter_stretch(&mut self) {
        while self.now >= self.step[1] {
            let [start, end, rate, slope] = self.step;
            self.step = match self.steps.next() {
                Some(Step { length_ns: Nanos::ZERO, .. }) => continue,
                Some(Step { from, to, length_ns }) => {
                    [end, end + length_ns.secs(), from, (to - from) / length_ns.secs()]
                }
                None => [end, f64::INFINITY, ((rate + slope * (end - start)) * 1e9).round() / 1e9, 0.0],
            };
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
