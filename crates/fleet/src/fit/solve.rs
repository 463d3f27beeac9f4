//! Minimising a robust sum of residuals in the unit cube, by Gauss-Newton steps within a trust region.
//!
//! A queue's times jump as costs change, so slopes are taken over wide steps, and a move is kept only if it helps.

use std::sync::atomic::{AtomicBool, Ordering};

/// An error counts by its square below this size, and by its size above it, so that one odd run cannot rule the rest.
const SMALL_ERROR: f64 = 0.005;
/// A coordinate that is nearer to zero still moves by steps fit for this one.
const LEAST_SCALE: f64 = 0.1;

/// A function to minimise.
pub(super) struct Problem<'a> {
    pub residuals: &'a (dyn Fn(&[f64]) -> Vec<f64> + Sync),
    /// One for each residual.
    pub weights: &'a [f64],
    /// The coordinates that may move.
    pub free: Vec<usize>,
    pub cancel: &'a AtomicBool,
}

/// A point that has been evaluated.
#[derive(Clone)]
pub(super) struct Trial {
    pub point: Vec<f64>,
    pub loss: f64,
    residuals: Vec<f64>,
}

/// A problem as straight lines around one point.
pub(super) struct Linear<'a> {
    problem: &'a Problem<'a>,
    centre: Trial,
    /// For each free coordinate, the slope of each residual.
    slopes: Vec<Vec<f64>>,
}

pub(super) fn loss(residuals: impl IntoIterator<Item = f64>, weights: impl IntoIterator<Item = f64>) -> f64 {
    residuals
        .into_iter()
        .zip(weights)
        .map(|(residual, weight)| weight * (residual.hypot(SMALL_ERROR) - SMALL_ERROR))
        .sum()
}

impl Problem<'_> {
    pub fn evaluate(&self, point: Vec<f64>) -> Trial {
        let residuals = (self.residuals)(&point);
        Trial { loss: loss(residuals.iter().copied(), self.weights.iter().copied()), point, residuals }
    }

    /// Takes up to so many steps downhill. `radius` is the first one's longest, as a share of each coordinate.
    pub fn descend(&self, start: Vec<f64>, mut radius: f64, steps: usize) -> Trial {
        let (mut best, mut stalls) = (self.evaluate(start), 0);
        for step in 0..steps {
            if stalls == 2 || self.cancel.load(Ordering::Relaxed) {
                break;
            }
            let width = (0.2 * radius).clamp(0.04, 0.12) * if step % 2 == 0 { 1.0 } else { -1.0 };
            let (linear, best_probe) = self.linearise(&best, width);
            let tried = [1.0, 0.3, 0.1].map(|share| {
                let reach = |at: usize| radius * share * best.point[at].max(LEAST_SCALE);
                (
                    share,
                    self.evaluate(
                        linear.best_within(|at| [best.point[at] - reach(at), best.point[at] + reach(at)]).0,
                    ),
                )
            });
            let (share, next) = tried
                .into_iter()
                .chain([(0.1, best_probe)])
                .min_by(|a, b| a.1.loss.total_cmp(&b.1.loss))
                .expect("some were tried");
            stalls = if next.loss < 0.99 * best.loss - 1e-5 { 0 } else { stalls + 1 };
            radius = (2.5 * share * radius).clamp(0.05, 1.5);
            if next.loss < best.loss {
                best = next;
            }
        }
        best
    }

    /// Also returns the best of the points that were evaluated for it.
    pub fn linearise(&self, centre: &Trial, width: f64) -> (Linear<'_>, Trial) {
        let mut best = centre.clone();
        let slope = |&at: &usize| {
            let (mut point, step) = (centre.point.clone(), width * centre.point[at].max(LEAST_SCALE));
            let step = if (0.0..=1.0).contains(&(point[at] + step)) { step } else { -step };
            point[at] += step;
            let probe = self.evaluate(point);
            let slopes = probe
                .residuals
                .iter()
                .zip(&centre.residuals)
                .map(|(there, here)| (there - here) / step)
                .collect();
            if probe.loss < best.loss {
                best = probe;
            }
            slopes
        };
        let slopes = self.free.iter().map(slope).collect();
        (Linear { problem: self, centre: centre.clone(), slopes }, best)
    }
}

impl Linear<'_> {
    /// The point with the least loss whose every free coordinate is within its `bounds`, and that loss.
    pub fn best_within(&self, bounds: impl Fn(usize) -> [f64; 2]) -> (Vec<f64>, f64) {
        let Problem { free, weights, .. } = self.problem;
        let limits = |&at: &usize| bounds(at).map(|bound| bound.clamp(0.0, 1.0) - self.centre.point[at]);
        let limits: Vec<_> = free.iter().map(limits).collect();
        let (mut moves, mut residuals) = (vec![0.0; free.len()], self.centre.residuals.clone());
        // Least squares, with each residual weighted again by how large it has turned out.
        for _ in 0..4 {
            let scaled: Vec<_> =
                residuals.iter().zip(*weights).map(|(it, weight)| weight / it.hypot(SMALL_ERROR)).collect();
            let dot = |a: &[f64], b: &[f64]| {
                a.iter().zip(b).zip(&scaled).map(|((a, b), weight)| a * b * weight).sum::<f64>()
            };
            let rows: Vec<Vec<_>> =
                self.slopes.iter().map(|a| self.slopes.iter().map(|b| dot(a, b)).collect()).collect();
            let pulls: Vec<_> =
                self.slopes.iter().map(|slopes| dot(slopes, &self.centre.residuals)).collect();
            for at in (0..free.len()).cycle().take(150 * free.len()) {
                let gradient = pulls[at] + rows[at].iter().zip(&moves).map(|(a, b)| a * b).sum::<f64>();
                moves[at] =
                    (moves[at] - gradient / (rows[at][at] + 1e-9)).clamp(limits[at][0], limits[at][1]);
            }
            for (at, residual) in residuals.iter_mut().enumerate() {
                let change = self.slopes.iter().zip(&moves).map(|(slopes, moved)| slopes[at] * moved);
                *residual = self.centre.residuals[at] + change.sum::<f64>();
            }
        }
        let mut point = self.centre.point.clone();
        free.iter().zip(moves).for_each(|(&at, moved)| point[at] = (point[at] + moved).clamp(0.0, 1.0));
        (point, loss(residuals, weights.iter().copied()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four of five points lie on 0.2 + 0.5x, and least squares would follow the fifth.
    #[test]
    fn a_line_is_found_despite_an_outlier_and_stays_within_the_cube() {
        let points = [(0.0, 0.2), (1.0, 0.7), (2.0, 3.0), (3.0, 1.7), (4.0, 2.2)];
        for (shift, line) in [(0.0, [0.2, 0.5]), (-0.6, [0.0, 0.4])] {
            let residuals = |at: &[f64]| points.iter().map(|(x, y)| at[0] + at[1] * x - y - shift).collect();
            let problem = Problem {
                residuals: &residuals,
                weights: &[1.0; 5],
                free: vec![0, 1],
                cancel: &false.into(),
            };
            let found = problem.descend(vec![0.9, 0.05], 1.0, 30).point;
            assert!((found[0] - line[0]).abs() < 0.03 && (found[1] - line[1]).abs() < 0.03, "{found:?}");
        }
    }
}
