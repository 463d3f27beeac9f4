//! Differential evolution on unit cubes. A queue's times jump as costs change, so gradients would mislead.

use std::sync::atomic::AtomicBool;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{Result, check_cancelled};

const POPULATION: usize = 36;
/// How many of the cubes go on to each round, and for how many generations.
const ROUNDS: [(usize, usize); 3] = [(usize::MAX, 30), (3, 50), (2, 120)];

/// The loss of a point in the cube with this index.
type Loss<'a> = &'a (dyn Fn(usize, &[f64]) -> f64 + Sync);

/// The population of one cube.
struct Island {
    cube: usize,
    /// Points, each after its loss, the best first.
    members: Vec<(f64, Vec<f64>)>,
    random: ChaCha8Rng,
}

/// The index of the cube that holds the best point, and that point. `dimensions` has each cube's. The result is the
/// same on any number of threads.
pub(super) fn minimise(dimensions: &[usize], loss: Loss, cancel: &AtomicBool) -> Result<(usize, Vec<f64>)> {
    let seed = |(cube, &size): (usize, &usize)| {
        let mut random = ChaCha8Rng::seed_from_u64(cube as u64);
        let points = (0..POPULATION).map(|_| (0..size).map(|_| random.random()).collect::<Vec<_>>());
        Island { cube, members: points.map(|point| (loss(cube, &point), point)).collect(), random }
    };
    let mut islands: Vec<_> = dimensions.par_iter().enumerate().map(seed).collect();
    for (survivors, generations) in ROUNDS {
        islands.truncate(survivors);
        let evolve = |island: &mut Island| (0..generations).try_for_each(|_| island.breed(loss, cancel));
        islands.par_iter_mut().try_for_each(evolve)?;
        islands.sort_by(|a, b| a.members[0].0.total_cmp(&b.members[0].0));
    }
    Ok((islands[0].cube, islands[0].members[0].1.clone()))
}

impl Island {
    /// One generation: each member moves toward one of the best, and by the difference of two others, if that
    /// lowers its loss.
    fn breed(&mut self, loss: Loss, cancel: &AtomicBool) -> Result<()> {
        check_cancelled(cancel)?;
        for at in 0..POPULATION {
            let [leader, a, b] = [POPULATION / 5, POPULATION, POPULATION]
                .map(|among| &self.members[self.random.random_range(0..among)].1);
            let stride = self.random.random_range(0.4..1.0);
            let coordinate = |(place, &own): (usize, &f64)| {
                let moved = own + stride * (leader[place] - own + a[place] - b[place]);
                match moved {
                    _ if self.random.random::<f64>() < 0.1 => own,
                    0.0..=1.0 => moved,
                    _ => (own + moved.clamp(0.0, 1.0)) / 2.0,
                }
            };
            let child: Vec<_> = self.members[at].1.iter().enumerate().map(coordinate).collect();
            let score = loss(self.cube, &child);
            if score <= self.members[at].0 {
                self.members[at] = (score, child);
            }
        }
        self.members.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(())
    }
}
