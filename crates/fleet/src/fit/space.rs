//! The profiles that a fit tries, as points of a unit cube. Every scale comes from the runs themselves.

use super::recording::{MeasuredRange, Recording, median, seconds};
use crate::{Costs, Memory, Profile, Scheduler};

const COMMON_BUDGETS: [u32; 6] = [512, 1024, 2048, 4096, 8192, 16384];
/// The penalty on each cost, in the order of `Costs::all`, so that one which only some servers have stays near
/// zero unless the runs need it.
const REGULARISATION: [f64; 7] = [0.0, 0.004, 0.0, 0.02, 0.0, 0.002, 0.002];

/// The server's settings that are known beforehand, which a fit takes as given.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownSettings {
    pub scheduler: Option<Scheduler>,
    pub is_jetstream: bool,
    pub slots: Option<u32>,
    pub token_budget: Option<u32>,
    pub kv_tokens: Option<u32>,
    pub memory: Option<Memory>,
}

/// The profiles with one scheduler and one token budget. A point's coordinates are the seven costs, then the slots
/// and the size of the KV cache where those are unknown.
pub(super) struct SearchSpace {
    base: Profile,
    /// The most that each cost could be.
    most: Costs,
    range: MeasuredRange,
    largest_request: u32,
}

impl SearchSpace {
    /// One for each token budget that the scheduler may have.
    pub fn all(runs: &[Recording], known: KnownSettings, scheduler: Scheduler) -> Vec<Self> {
        let range = MeasuredRange::of(runs);
        let (mut ttfts, mut ttfts_per_token, mut tpots) = (Vec::new(), Vec::new(), Vec::new());
        for (request, seen) in runs.iter().flat_map(Recording::completed) {
            let ttft = seconds(seen.first_token - request.due);
            ttfts.push(ttft);
            ttfts_per_token.push(ttft / f64::from(request.input.0.max(1)));
            if request.output.0 > 1 {
                tpots.push(seconds(seen.last_token - seen.first_token) / f64::from(request.output.0 - 1));
            }
        }
        let median_tpot = median(tpots.clone()).map_or(1.0, |seconds| seconds * 1e3);
        // The 5th percentile, in milliseconds, is that of requests which met little other load.
        let [ttft, per_token, tpot] = [ttfts, ttfts_per_token, tpots].map(|mut values| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 20).map_or(1.0, |seconds| seconds * 1e3)
        });
        let most = Costs {
            step: 1.2 * tpot,
            prefill_step: ttft.min(3.0 * tpot),
            prefill_per_token: 1.5 * per_token,
            prefill_per_token_per_1k: per_token * 1e3 / f64::from(range.input_tokens[1].max(1)),
            decode_per_sequence: (4.0 * median_tpot / f64::from(range.batch)).min(1.5 * median_tpot),
            decode_per_1k: 3.0 * median_tpot * 1e3 / range.held_tokens as f64,
            overhead: ttft,
        };
        let KnownSettings { slots, token_budget, kv_tokens, memory, .. } = known;
        let base = Profile { scheduler, slots, token_budget, kv_tokens, memory, ..Profile::default() };
        let requests = runs.iter().flat_map(|run| &run.requests);
        let largest_request = requests.map(|it| it.input.0.saturating_add(it.output.0)).max().unwrap_or(0);
        let is_possible = |&chunk: &u32| {
            scheduler == Scheduler::Chunked
                && token_budget.is_none_or(|given| chunk < given)
                && u64::from(chunk) < range.held_tokens
        };
        let space =
            |chunk_tokens| Self { base: Profile { chunk_tokens, ..base }, most, range, largest_request };
        let chunk_sizes = COMMON_BUDGETS.into_iter().filter(is_possible).map(Some);
        [None].into_iter().chain(chunk_sizes).map(space).collect()
    }

    pub fn dimensions(&self) -> usize {
        7 + usize::from(self.base.slots.is_none()) + usize::from(self.base.kv_tokens.is_none())
    }

    pub fn profile(&self, point: &[f64]) -> Profile {
        // Squaring gives small costs a fair part of the cube.
        let cost = |most: f64, coordinate: f64| most * coordinate * coordinate;
        let costs_ms = Costs {
            step: cost(self.most.step, point[0]),
            prefill_step: cost(self.most.prefill_step, point[1]),
            prefill_per_token: cost(self.most.prefill_per_token, point[2]),
            prefill_per_token_per_1k: cost(self.most.prefill_per_token_per_1k, point[3]),
            decode_per_sequence: cost(self.most.decode_per_sequence, point[4]),
            decode_per_1k: cost(self.most.decode_per_1k, point[5]),
            overhead: cost(self.most.overhead, point[6]),
        };
        let (batch, held) = (f64::from(self.range.batch), self.range.held_tokens as f64);
        let slots = self.base.slots.unwrap_or_else(|| {
            ((batch * 0.9).min(batch - 4.0).max(1.0) + point[7] * (batch * 0.4).max(8.0)) as u32
        });
        // The upper half of the last coordinate stands for a KV cache with no limit.
        let share = point[self.dimensions() - 1] * 2.0;
        let kv_tokens = (share < 1.0)
            .then(|| ((held * (0.75 + 0.4 * share)) as u32).max(self.largest_request.saturating_add(16)));
        Profile { costs_ms, slots: Some(slots), kv_tokens: self.base.kv_tokens.or(kv_tokens), ..self.base }
    }

    /// What is added to a point's loss. A budget other than the configured one must fit much better to be chosen.
    pub fn penalty(&self, point: &[f64]) -> f64 {
        let for_budget = match (self.base.chunk_tokens, self.base.token_budget) {
            (None, _) => 0.0,
            (Some(_), Some(_)) => 0.08,
            (Some(_), None) => 0.005,
        };
        for_budget + REGULARISATION.iter().zip(point).map(|(weight, x)| weight * x * x).sum::<f64>()
    }
}
