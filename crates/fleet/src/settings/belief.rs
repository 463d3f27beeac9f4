//! What is believed of every setting's capacity, given the model's prediction and the capacities that were measured.
//!
//! It is a Gaussian process on the logarithm of capacity, whose mean is the prediction. So a setting that was not
//! measured is expected to be off the prediction by about as much as its measured neighbours were.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::{Dimension, Setting};

/// The standard deviations below are of logarithms, and so are about shares.
///
/// The error of one short search.
const SEARCH_ERROR: f64 = 0.035;
/// The model may be off by any common factor.
const COMMON_ERROR: f64 = 1.0;
/// The effect of a setting that the model does not know.
const UNKNOWN_EFFECT: f64 = 0.25;
/// How wrong the model is about one that it knows: a little, some, or much. The measurements say which.
const MODEL_ERRORS: [f64; 3] = [0.04, 0.1, 0.3];
/// What settings do together, as a share of that, and what one does that none of its neighbours do.
const JOINT_SHARE: f64 = 0.7;
const OWN_SHARE: f64 = 0.3;
/// Ordered values this far apart, as a share of their range, still behave much alike.
const REACH: f64 = 0.4;
/// How far below the best a capacity lies is of no interest past this share, and would only bend the rest.
const FLOOR: f64 = 0.3;

pub(super) struct Belief {
    means: Vec<f64>,
    covariances: Vec<Vec<f64>>,
    log_likelihood: f64,
}

impl Belief {
    /// `measured` holds each search's setting and its score, which is 0 if no load passed.
    pub fn new(
        dimensions: &[Dimension],
        settings: &[Setting],
        predicted: Option<&[f64]>,
        measured: &[(usize, f64)],
    ) -> Self {
        let floored = |scores: &[f64]| {
            let floor = (FLOOR * scores.iter().copied().fold(0.0, f64::max)).max(f64::MIN_POSITIVE);
            Vec::from_iter(scores.iter().map(|score| score.max(floor).ln()))
        };
        let seen = floored(&Vec::from_iter(measured.iter().map(|it| it.1)));
        let flat = vec![0.0; settings.len()];
        let of_model = predicted.filter(|all| all.iter().any(|&score| score > 0.0)).map(floored);
        let with_model = of_model.iter().flat_map(|prior| MODEL_ERRORS.map(|error| (prior, error)));
        let beliefs = with_model.chain([(&flat, MODEL_ERRORS[2])]).map(|(prior, error)| {
            let offset = measured.first().map_or(0.0, |&(setting, _)| seen[0] - prior[setting]);
            let with =
                |a: &Setting| Vec::from_iter(settings.iter().map(|b| covariance(dimensions, a, b, error)));
            let means = prior.iter().map(|mean| mean + offset).collect();
            let mut belief =
                Self { means, covariances: settings.iter().map(with).collect(), log_likelihood: 0.0 };
            measured.iter().zip(&seen).for_each(|(&(setting, _), &value)| belief.observe(setting, value));
            belief
        });
        Self::mixed(&Vec::from_iter(beliefs))
    }

    /// One belief with the mean and the spread of several, each weighed by how well it explains the measurements.
    fn mixed(all: &[Self]) -> Self {
        let most = all.iter().map(|it| it.log_likelihood).fold(f64::MIN, f64::max);
        let weights: Vec<_> = all.iter().map(|it| (it.log_likelihood - most).exp()).collect();
        let mean = |of: &dyn Fn(&Self) -> f64| {
            all.iter().zip(&weights).map(|(it, weight)| of(it) * weight).sum::<f64>()
                / weights.iter().sum::<f64>()
        };
        let places = 0..all[0].means.len();
        let means: Vec<_> = places.clone().map(|at| mean(&|it| it.means[at])).collect();
        let between = |a: usize, b: usize| {
            mean(&|it| it.covariances[a][b] + (it.means[a] - means[a]) * (it.means[b] - means[b]))
        };
        let covariances = places.clone().map(|a| places.clone().map(|b| between(a, b)).collect()).collect();
        Self { means, covariances, log_likelihood: most }
    }

    fn observe(&mut self, setting: usize, value: f64) {
        let with_it = self.covariances[setting].clone();
        let (variance, surprise) = (with_it[setting] + SEARCH_ERROR.powi(2), value - self.means[setting]);
        self.log_likelihood -= (surprise.powi(2) / variance + variance.ln()) / 2.0;
        for ((mean, row), own) in self.means.iter_mut().zip(&mut self.covariances).zip(&with_it) {
            *mean += own / variance * surprise;
            row.iter_mut().zip(&with_it).for_each(|(cell, other)| *cell -= own * other / variance);
        }
    }

    /// The logarithm of a setting's expected score.
    pub fn mean(&self, setting: usize) -> f64 {
        self.means[setting]
    }

    /// The chance that a setting is better than the leader by more than `margin`.
    pub fn chance_to_beat(&self, setting: usize, leader: usize, margin: f64) -> f64 {
        let (lead, spread) = self.lead(setting, leader);
        Normal::standard().cdf((lead - margin) / spread)
    }

    /// By how much a setting is expected to beat the leader, where falling short counts as nothing.
    pub fn expected_gain(&self, setting: usize, leader: usize) -> f64 {
        let ((lead, spread), normal) = (self.lead(setting, leader), Normal::standard());
        lead * normal.cdf(lead / spread) + spread * normal.pdf(lead / spread)
    }

    /// The mean and the standard deviation of one setting's lead over another.
    fn lead(&self, a: usize, b: usize) -> (f64, f64) {
        let variance = self.covariances[a][a] + self.covariances[b][b] - 2.0 * self.covariances[a][b];
        (self.means[a] - self.means[b], variance.max(1e-12).sqrt())
    }
}

/// How alike the model's errors are for two settings, if it is wrong by `error` about those that it knows.
fn covariance(dimensions: &[Dimension], a: &Setting, b: &Setting, error: f64) -> f64 {
    let (mut sum, mut all_alike) = (COMMON_ERROR.powi(2), 1.0);
    for (dimension, (&ours, &theirs)) in dimensions.iter().zip(a.places.iter().zip(&b.places)) {
        let alike = (-(dimension.distance(ours, theirs) / REACH).powi(2) / 2.0).exp();
        sum += alike * if dimension.is_known { error } else { UNKNOWN_EFFECT }.powi(2);
        all_alike *= alike;
    }
    sum + all_alike * (JOINT_SHARE * error).powi(2)
        + f64::from(a.places == b.places) * (OWN_SHARE * error).powi(2)
}
