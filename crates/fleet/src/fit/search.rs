//! The search for the shape and the costs that best explain some runs.

use rayon::prelude::*;

use super::solve::Trial;
use super::space::{Shape, Space};
use crate::Profile;

/// Added to each loss, so that two fits which are both nearly perfect are told apart by their penalties.
pub(super) const LOSS_FLOOR: f64 = 0.02;

/// One shape with the best costs that were found for it.
#[derive(Clone)]
pub(super) struct Candidate {
    pub shape: Shape,
    pub trial: Trial,
}

impl Space<'_> {
    /// The best candidate, and the others of the last round, the best first.
    pub fn search(&self) -> (Candidate, Vec<Candidate>) {
        let mut best = self.race(self.starts(), 1.0, &[(usize::MAX, 3), (3, 5)]).remove(0);
        let mut rivals = Vec::new();
        for _ in 0..3 {
            rivals = self.race(
                self.neighbours(best.shape, &best.trial.point),
                0.5,
                &[(usize::MAX, 0), (10, 1), (4, 3)],
            );
            let Some(rival) = rivals.first().filter(|it| self.score(it) < 0.98 * self.score(&best)) else {
                break;
            };
            best = self.improve(rival.shape, rival.trial.point.clone(), 0.3, 4);
        }
        (self.improve(best.shape, best.trial.point, 0.3, 8), rivals)
    }

    pub fn improve(&self, shape: Shape, point: Vec<f64>, radius: f64, steps: usize) -> Candidate {
        Candidate { shape, trial: self.with_problem(shape, |problem| problem.descend(point, radius, steps)) }
    }

    pub fn profile_of(&self, candidate: &Candidate) -> Profile {
        self.profile(candidate.shape, &candidate.trial.point)
    }

    fn score(&self, candidate: &Candidate) -> f64 {
        (candidate.trial.loss + LOSS_FLOOR) * self.penalty(candidate.shape)
    }

    /// Each round is how many of the best go on, and for how many steps. The result is the same on any number of threads.
    fn race(
        &self,
        mut field: Vec<(Shape, Vec<f64>)>,
        radius: f64,
        rounds: &[(usize, usize)],
    ) -> Vec<Candidate> {
        let mut ranked = Vec::new();
        for &(survivors, steps) in rounds {
            field.truncate(survivors);
            ranked = field
                .into_par_iter()
                .map(|(shape, point)| self.improve(shape, point, radius, steps))
                .collect();
            ranked.sort_by(|a, b| self.score(a).total_cmp(&self.score(b)));
            field = ranked.iter().map(|it| (it.shape, it.trial.point.clone())).collect();
        }
        ranked
    }
}
