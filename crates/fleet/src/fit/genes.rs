//! The profiles that are tried, as points of a unit cube. Every scale comes from the runs themselves.

use super::{Known, Range, Recording, median, seconds};
use crate::{Costs, Profile, Scheduler};

const USUAL_BUDGETS: [u32; 6] = [512, 1024, 2048, 4096, 8192, 16384];
/// Costs that only some servers have must earn their place.
const RELUCTANCE: [f64; 7] = [0.0, 0.004, 0.0, 0.02, 0.0, 0.002, 0.002];

/// One choice of scheduler and budget.
#[derive(Clone)]
pub(super) struct Genes {
    base: Profile,
    /// The most that each cost could be.
    ceilings: [f64; 7],
    range: Range,
    largest_request: u32,
}

impl Genes {
    pub fn all(runs: &[Recording], known: Known, scheduler: Scheduler) -> Vec<Self> {
        let range = Range::of(runs);
        let seen = || runs.iter().flat_map(Recording::seen);
        // A low quantile is of requests that met little else.
        let low = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 20).map_or(1.0, |seconds| seconds * 1e3)
        };
        let tpots: Vec<_> = seen()
            .filter(|(it, _)| it.output.0 > 1)
            .map(|(request, it)| seconds(it.last_token - it.first_token) / f64::from(request.output.0 - 1))
            .collect();
        let (tpot, slow_tpot) = (low(tpots.clone()), median(tpots).map_or(1.0, |seconds| seconds * 1e3));
        let ttft = low(seen().map(|(request, it)| seconds(it.first_token - request.due)).collect());
        let per_token = low(seen()
            .map(|(request, it)| seconds(it.first_token - request.due) / f64::from(request.input.0.max(1)))
            .collect());
        let ceilings = [
            1.2 * tpot,
            ttft.min(3.0 * tpot),
            1.5 * per_token,
            per_token * 1e3 / f64::from(range.input_tokens[1].max(1)),
            (4.0 * slow_tpot / f64::from(range.batch)).min(1.5 * slow_tpot),
            3.0 * slow_tpot * 1e3 / range.held_tokens as f64,
            ttft,
        ];
        let Known { slots, token_budget, kv_tokens, memory, .. } = known;
        let base = Profile { scheduler, slots, token_budget, kv_tokens, memory, ..Profile::default() };
        let largest_request = runs
            .iter()
            .flat_map(|run| &run.requests)
            .map(|it| it.input.0.saturating_add(it.output.0))
            .max()
            .unwrap_or(0);
        let is_possible = |&chunk: &u32| {
            scheduler == Scheduler::Chunked
                && token_budget.is_none_or(|given| chunk < given)
                && u64::from(chunk) < range.held_tokens
        };
        let chunks = [None].into_iter().chain(USUAL_BUDGETS.into_iter().filter(is_possible).map(Some));
        chunks
            .map(|chunk_tokens| Self {
                base: Profile { chunk_tokens, ..base },
                ceilings,
                range,
                largest_request,
            })
            .collect()
    }

    pub fn count(&self) -> usize {
        7 + usize::from(self.base.slots.is_none()) + usize::from(self.base.kv_tokens.is_none())
    }

    pub fn profile(&self, point: &[f64]) -> Profile {
        // Squares give small costs their due of the cube.
        let costs_ms = Costs::from_all(std::array::from_fn(|at| self.ceilings[at] * point[at] * point[at]));
        let (batch, held) = (f64::from(self.range.batch), self.range.held_tokens as f64);
        let slots = self.base.slots.unwrap_or_else(|| {
            ((batch * 0.9).min(batch - 4.0).max(1.0) + point[7] * (batch * 0.4).max(8.0)) as u32
        });
        // The upper half of its range is no limit.
        let share = point[self.count() - 1] * 2.0;
        let kv_tokens = (share < 1.0)
            .then(|| ((held * (0.75 + 0.4 * share)) as u32).max(self.largest_request.saturating_add(16)));
        Profile { costs_ms, slots: Some(slots), kv_tokens: self.base.kv_tokens.or(kv_tokens), ..self.base }
    }

    /// A budget other than the one that is known must be much the better.
    pub fn penalty(&self, point: &[f64]) -> f64 {
        let doubt = if self.base.chunk_tokens.is_none() {
            0.0
        } else if self.base.token_budget.is_some() {
            0.08
        } else {
            0.005
        };
        doubt + RELUCTANCE.iter().zip(point).map(|(weight, gene)| weight * gene * gene).sum::<f64>()
    }
}
