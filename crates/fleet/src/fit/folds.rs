//! Cross-validation: fits that each leave out some of the data, which they then predict.

use rayon::prelude::*;

use super::search::Candidate;
use super::solve::loss;
use super::space::{OPTIONAL, Shape, Space};
use super::{Errors, Recording};
use crate::Slos;

const MAX_FOLDS: usize = 4;
/// With too few runs to leave one out, each is cut into so many parts, and every second part is held out.
const PARTS: u32 = 5;
/// An optional cost is added only if it leaves no more than this share of the error on held-out runs.
const WORTHWHILE: f64 = 0.93;

/// The runs to fit on, and the runs to predict.
pub(super) struct Fold {
    pub train: Vec<Recording>,
    test: Vec<Recording>,
}

impl Fold {
    /// The folds of the cross-validation, and last one that trains on everything. `runs` are the `whole` ones, cut short.
    pub fn all(runs: &[Recording], whole: &[Recording]) -> Vec<Self> {
        let mut folds = Vec::new();
        if runs.len() < 3 && !runs.iter().any(Recording::is_summary) {
            let part = |share: f64| (share * f64::from(PARTS)) as u32;
            let held_out = |run: &Recording, own: u32| {
                let mut test = run.clone().scored_on(|share| part(share) == own);
                test.name += &format!(" ({}/{PARTS})", own + 1);
                test
            };
            let train = runs.iter().map(|run| run.clone().scored_on(|share| part(share) % 2 == 0)).collect();
            let test = runs
                .iter()
                .flat_map(|run| (1..PARTS).step_by(2).map(move |own| held_out(run, own)))
                .collect();
            folds.push(Self { train, test });
        } else if runs.len() > 1 {
            let count = runs.len().min(MAX_FOLDS);
            folds.extend((0..count).map(|fold| {
                let train: Vec<_> =
                    (0..runs.len()).filter(|at| at % count != fold).map(|at| runs[at].clone()).collect();
                // Only a split deployment shows the time of a transfer.
                let knows_transfer = train.iter().any(|run| run.prefill_replicas > 0);
                let test = whole
                    .iter()
                    .skip(fold)
                    .step_by(count)
                    .filter(|run| knows_transfer || run.prefill_replicas == 0);
                Self { test: test.cloned().collect(), train }
            }));
        }
        folds.push(Self { train: runs.into(), test: Vec::new() });
        folds
    }

    pub fn errors(&self, space: &Space, fit: &Candidate, slos: &Slos) -> Vec<Errors> {
        self.test
            .iter()
            .filter_map(|run| run.errors(&space.profile_of(fit), fit.shape.router, slos))
            .collect()
    }

    /// The square root keeps a run that no fit can predict from deciding alone.
    fn held_out_loss(&self, space: &Space, fit: &Candidate) -> f64 {
        let of_run = |run: &Recording| {
            loss(
                run.residuals(&space.profile_of(fit), fit.shape.router),
                run.targets.iter().map(|it| it.weight),
            )
            .sqrt()
        };
        self.test.iter().map(of_run).sum()
    }
}

/// Adds each optional cost that improves the predictions of held-out runs, the most helpful first. A term that suits one
/// GPU can ruin another, and a lower error on the runs that were fitted would not show that.
pub(super) fn choose_terms(folds: &[Fold], spaces: &[Space], mut fits: Vec<Candidate>) -> Vec<Candidate> {
    let held_out = |fits: &[Candidate]| {
        (0..folds.len()).map(|at| folds[at].held_out_loss(&spaces[at], &fits[at])).sum::<f64>()
    };
    while folds.len() > 3 {
        let with_term = |term: usize| {
            let refit = |(space, fit): (&Space, &Candidate)| {
                let mut terms = fit.shape.terms;
                terms[term] = true;
                space.improve(Shape { terms, ..fit.shape }, fit.trial.point.clone(), 1.0, 6)
            };
            let fits: Vec<_> = spaces.par_iter().zip(&fits).map(refit).collect();
            (held_out(&fits), fits)
        };
        let lacking = (0..OPTIONAL.len()).into_par_iter().filter(|&term| !fits[0].shape.terms[term]);
        let tried: Vec<_> = lacking.map(with_term).collect();
        match tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((loss, better)) if loss < WORTHWHILE * held_out(&fits) - 0.01 => fits = better,
            _ => break,
        }
    }
    fits
}
