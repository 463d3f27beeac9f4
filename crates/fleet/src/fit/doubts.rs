//! The other profiles that explain the runs nearly as well as the best one. They are what a prediction's range is made of.

use ledger::Doubt;
use rayon::prelude::*;

use super::search::{Candidate, LOSS_FLOOR};
use super::space::{Shape, Space};
use crate::{Alternative, Profile};

/// A profile is plausible if its loss is no more than this many times the best.
const PLAUSIBLE: f64 = 1.25;

impl Space<'_> {
    /// The plausible profiles at each end of each coordinate, those of other shapes, and those whose limits lie just
    /// beyond what the runs reached.
    pub fn alternatives(&self, best: &Candidate, rivals: &[Candidate]) -> Vec<Alternative> {
        let (profile, most) =
            (self.profile_of(best), (best.trial.loss + LOSS_FLOOR) * PLAUSIBLE - LOSS_FLOOR);
        let mut all = Vec::new();
        // The size is taken from the replay, which does not count preempted requests.
        let reached = |lacks: fn(&crate::Settings) -> bool| {
            let runs = self.runs.iter().filter(|run| lacks(&run.settings));
            runs.map(|run| run.replay(&profile, best.shape.router).peaks).reduce(crate::Peaks::max)
        };
        if let (None, Some(peaks)) = (profile.kv_tokens, reached(|it| it.kv_tokens.is_none())) {
            let [input, output] =
                [self.extent.range.input_tokens[1], self.extent.range.output_tokens[1]].map(u64::from);
            let kv_tokens =
                u32::try_from((peaks.tokens + 16 * u64::from(peaks.batch)).max(input + output + 16)).ok();
            all.push(Alternative::new(Doubt::KvTokens, &Profile { kv_tokens, ..profile }, &profile));
        }
        if let (None, Some(peaks)) = (profile.slots, reached(|it| it.slots.is_none())) {
            let slots = Some(peaks.batch.max(1).next_power_of_two());
            all.push(Alternative::new(Doubt::Slots, &Profile { slots, ..profile }, &profile));
        }
        for rival in rivals.iter().filter(|it| it.trial.loss <= most && it.shape.router == best.shape.router)
        {
            let doubt = match rival.shape {
                Shape { has_kv_limit, .. } if has_kv_limit != best.shape.has_kv_limit => Doubt::KvTokens,
                Shape { slots, .. } if slots != best.shape.slots => Doubt::Slots,
                _ => Doubt::Prefill,
            };
            all.push(Alternative::new(doubt, &self.profile_of(rival), &profile));
        }
        // Costs that the held-out runs did not ask for may still be real.
        let shape = Shape { terms: [true; 3], ..best.shape };
        self.with_problem(shape, |problem| {
            let (linear, _) = problem.linearise(&best.trial, 0.12);
            let furthest = |(at, end): (usize, f64)| {
                let from = best.trial.point[at];
                let held_at = |share: f64| {
                    linear.best_within(|other| {
                        if other == at { [from + share * (end - from); 2] } else { [0.0, 1.0] }
                    })
                };
                let shares = (0..14).map(|halvings| 0.7f64.powi(halvings));
                let likely = shares.map(held_at).filter(|&(_, loss)| loss <= most).map(|(point, _)| point);
                // The straight lines may mislead, so each point is played before it is believed.
                let found = likely
                    .step_by(2)
                    .take(3)
                    .map(|point| problem.evaluate(point))
                    .find(|it| it.loss <= most)?;
                Some(Alternative::new(Self::doubt_of(at), &self.profile(shape, &found.point), &profile))
            };
            let ends: Vec<_> = problem.free.iter().flat_map(|&at| [(at, 0.0), (at, 1.0)]).collect();
            let ends = ends.into_par_iter().filter(|&(at, end)| (best.trial.point[at] - end).abs() > 1e-3);
            all.par_extend(ends.filter_map(furthest));
        });
        all
    }
}
