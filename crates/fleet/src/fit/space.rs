//! The profiles that a fit may choose: a few discrete choices, and a point in the unit cube for the rest.

use ledger::Doubt;

use super::extent::Extent;
use super::solve::Problem;
use super::{FitRequest, Recording};
use crate::{Costs, Profile, Router, Scheduler, Transfer};

const COMMON_BUDGETS: [u32; 6] = [512, 1024, 2048, 4096, 8192, 16384];

/// A point's coordinates are the costs in the order of [`Costs::all`], and then these.
const TRANSFER_PER_1K: usize = Costs::COUNT;
const TRANSFER_LATENCY: usize = Costs::COUNT + 1;
pub(super) const KV_TOKENS: usize = Costs::COUNT + 2;
const OVERHEAD: usize = 6;
/// The costs that a profile has only if they improve its predictions of runs that it has not seen.
pub(super) const OPTIONAL: [usize; 3] = [7, 8, 9];

/// One coordinate of a point.
struct Coordinate {
    start: f64,
    /// Where it rests, and how hard it is pulled there, when the runs do not need it elsewhere.
    rest: f64,
    pull: f64,
    doubt: Doubt,
}

const fn coordinate(start: f64, rest: f64, pull: f64, doubt: Doubt) -> Coordinate {
    Coordinate { start, rest, pull, doubt }
}

const COORDINATES: [Coordinate; KV_TOKENS + 1] = [
    coordinate(0.6, 0.7, 0.002, Doubt::LightLoad),
    coordinate(0.02, 0.0, 0.01, Doubt::Prefill),
    coordinate(0.3, 0.4, 0.002, Doubt::Prefill),
    coordinate(0.02, 0.0, 0.03, Doubt::Prefill),
    coordinate(0.05, 0.0, 0.002, Doubt::Decode),
    coordinate(0.05, 0.0, 0.002, Doubt::Decode),
    coordinate(0.05, 0.0, 0.01, Doubt::LightLoad),
    coordinate(0.0, 0.0, 0.002, Doubt::Decode),
    coordinate(0.0, 0.0, 0.002, Doubt::Decode),
    coordinate(0.0, 0.0, 0.002, Doubt::Prefill),
    coordinate(0.2, 0.3, 0.002, Doubt::Transfer),
    coordinate(0.1, 0.0, 0.002, Doubt::Transfer),
    coordinate(0.5, 0.5, 0.0, Doubt::KvTokens),
];
/// The KV cache is looked for from this many times less than the runs suggest, to as many times more.
const KV_SPAN: f64 = 1.6;

/// The discrete choices of a profile, and the router of the runs that had several replicas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub scheduler: Scheduler,
    pub chunk_tokens: Option<u32>,
    pub slots: Option<u32>,
    pub has_kv_limit: bool,
    pub router: Router,
    /// Which of [`OPTIONAL`] it has.
    pub terms: [bool; 3],
}

/// What some runs leave to be learnt, and the scale of each part.
pub(super) struct Space<'a> {
    pub runs: &'a [Recording],
    request: &'a FitRequest<'a>,
    pub extent: Extent,
    /// The most that each cost could be.
    most: [f64; KV_TOKENS],
    /// The likeliest size of the KV cache, if some run does not state it.
    kv_tokens: Option<f64>,
    is_kv_gauged: bool,
    weights: Vec<f64>,
}

impl<'a> Space<'a> {
    pub fn new(runs: &'a [Recording], request: &'a FitRequest<'a>) -> Self {
        let extent = combined(runs.iter()).expect("there is a run");
        let Extent { range, least_ttft, least_ttft_per_token, least_tpot, median_tpot, .. } = extent;
        let (batch, held_1k) = (f64::from(range.batch), range.held_tokens.max(1) as f64 / 1e3);
        let costs = Costs {
            step: 1.2 * least_tpot,
            prefill_step: least_ttft.min(3.0 * least_tpot),
            prefill_per_token: 1.5 * least_ttft_per_token,
            prefill_per_token_per_1k: least_ttft_per_token * 1e3 / f64::from(range.input_tokens[1].max(1)),
            decode_per_sequence: (4.0 * median_tpot / batch).min(1.5 * median_tpot),
            decode_per_1k: 3.0 * median_tpot / held_1k,
            overhead: least_ttft,
            decode_per_sqrt_batch: (2.0 * median_tpot / batch.sqrt()).min(1.2 * least_tpot),
            mixed_per_1k: 3.0 * median_tpot / held_1k,
            prefill_overlap: 1.2 * least_tpot,
        };
        let split = combined(runs.iter().filter(|run| run.prefill_replicas > 0));
        let transfer = split.map_or([0.0; 2], |it| [it.least_ttft_per_token * 1e3, it.least_ttft]);
        let most = std::array::from_fn(|at| {
            costs.all().get(at).copied().unwrap_or_else(|| transfer[at - Costs::COUNT])
        });

        let unsized_runs =
            || runs.iter().filter(|run| run.settings.kv_tokens.is_none() && run.shows_queueing());
        let gauged = super::quantile(unsized_runs().filter_map(|run| run.gauged_kv_tokens).collect(), 0.5);
        let kv_tokens = combined(unsized_runs()).map(|it| gauged.unwrap_or(it.admitted_tokens));
        let of_runs =
            runs.iter().flat_map(|run| &run.targets).map(|target| target.weight / runs.len() as f64);
        let pull =
            |(at, it): (usize, &Coordinate)| if at == KV_TOKENS && gauged.is_some() { 0.2 } else { it.pull };
        let weights = of_runs.chain(COORDINATES.iter().enumerate().map(pull)).collect();
        Self { runs, request, extent, most, kv_tokens, is_kv_gauged: gauged.is_some(), weights }
    }

    /// Where the search begins: each scheduler, with and without each limit that is unknown.
    pub fn starts(&self) -> Vec<(Shape, Vec<f64>)> {
        let mut starts = Vec::new();
        for scheduler in self.schedulers() {
            let chunk_tokens = self
                .chunk_sizes(scheduler)
                .into_iter()
                .find(|&it| it == Some(2048) && !self.is_budget_known());
            let chunk_tokens = chunk_tokens.flatten();
            for slots in self.slot_counts().into_iter().take(2) {
                for has_kv_limit in self.kv_choices() {
                    let shape = Shape {
                        scheduler,
                        chunk_tokens,
                        slots,
                        has_kv_limit,
                        router: self.routers()[0],
                        terms: [false; 3],
                    };
                    starts.push((shape, COORDINATES.iter().map(|it| it.start).collect()));
                }
            }
        }
        starts
    }

    /// The starts that differ from this one in one choice, or that trade one limit for the other.
    pub fn neighbours(&self, shape: Shape, point: &[f64]) -> Vec<(Shape, Vec<f64>)> {
        let mut shapes = Vec::new();
        for scheduler in self.schedulers() {
            shapes.extend(self.chunk_sizes(scheduler).into_iter().map(|chunk_tokens| Shape {
                scheduler,
                chunk_tokens,
                ..shape
            }));
        }
        for has_kv_limit in self.kv_choices() {
            shapes.extend(self.slot_counts().into_iter().map(|slots| Shape { slots, has_kv_limit, ..shape }));
        }
        shapes.extend(self.routers().into_iter().map(|router| Shape { router, ..shape }));
        let mut all: Vec<_> =
            shapes.into_iter().filter(|&other| other != shape).map(|it| (it, point.to_vec())).collect();
        // A limit that the runs do not reach has no slope to follow, so several sizes are tried.
        for size in [0.3, 0.45, 0.6].into_iter().filter(|_| self.kv_tokens.is_some()) {
            all.push((Shape { has_kv_limit: true, ..shape }, [&point[..KV_TOKENS], &[size]].concat()));
        }
        // In a closed loop, the overhead decides which step a request is in time for, and that too is a jump.
        for overhead in [0.0, 0.02, 0.1, 0.3] {
            all.push((shape, [&point[..OVERHEAD], &[overhead], &point[OVERHEAD + 1..]].concat()));
        }
        all
    }

    pub fn profile(&self, shape: Shape, point: &[f64]) -> Profile {
        let cost = |at: usize| self.most[at] * point[at];
        let range = self.extent.range;
        let largest_request = range.input_tokens[1].saturating_add(range.output_tokens[1]).saturating_add(16);
        let kv_tokens = self.kv_tokens.filter(|_| shape.has_kv_limit).map(|likely| {
            ((likely * KV_SPAN.powf(2.0 * point[KV_TOKENS] - 1.0)) as u32).max(largest_request)
        });
        let transfer = Transfer { per_1k: cost(TRANSFER_PER_1K), latency: cost(TRANSFER_LATENCY) };
        let costs_ms = Costs::from_fn(cost);
        Profile {
            scheduler: shape.scheduler,
            slots: shape.slots,
            chunk_tokens: shape.chunk_tokens,
            kv_tokens,
            // A step that takes no time would be refused when the profile is read.
            costs_ms: Costs { step: costs_ms.step.max(1e-6), ..costs_ms },
            transfer_ms: self.learns_transfer().then_some(transfer),
            ..Profile::default()
        }
    }

    /// Lends the problem of fitting one shape to `solve`.
    pub fn with_problem<T>(&self, shape: Shape, solve: impl FnOnce(&Problem) -> T) -> T {
        let residuals = |point: &[f64]| {
            let profile = self.profile(shape, point);
            let of_runs = self.runs.iter().flat_map(|run| run.residuals(&profile, shape.router));
            of_runs.chain(point.iter().zip(&COORDINATES).map(|(at, it)| at - it.rest)).collect()
        };
        let is_free = |&at: &usize| match at {
            KV_TOKENS => shape.has_kv_limit,
            TRANSFER_PER_1K | TRANSFER_LATENCY => self.learns_transfer(),
            _ => OPTIONAL.iter().zip(shape.terms).all(|(&term, has)| term != at || has),
        };
        let free = (0..COORDINATES.len()).filter(is_free).collect();
        solve(&Problem { residuals: &residuals, weights: &self.weights, free, cancel: self.request.cancel })
    }

    /// What a shape's loss is multiplied by. A limit that was not given is kept only if the runs are clearly better
    /// explained with it, and a budget other than the configured one must fit much better still.
    pub fn penalty(&self, shape: Shape) -> f64 {
        let slots = match shape.slots {
            None => 0.0,
            // With one length of request, a summary cannot tell slots from the KV cache, and servers have round slots.
            Some(slots) if self.runs.iter().all(Recording::is_summary) && !slots.is_power_of_two() => 0.3,
            Some(_) => 0.08,
        };
        let kv = if shape.has_kv_limit && !self.is_kv_gauged { 0.25 } else { 0.0 };
        let budget = match shape.chunk_tokens {
            Some(_) if self.is_budget_known() => 0.4,
            Some(_) => 0.02,
            None => 0.0,
        };
        1.0 + slots + kv + budget
    }

    pub fn doubt_of(coordinate: usize) -> Doubt {
        COORDINATES[coordinate].doubt
    }

    fn learns_transfer(&self) -> bool {
        self.runs.iter().any(|run| run.prefill_replicas > 0 && run.settings.transfer_ms.is_none())
    }

    fn is_budget_known(&self) -> bool {
        self.runs.iter().all(|run| run.settings.token_budget.is_some())
    }

    fn schedulers(&self) -> Vec<Scheduler> {
        match self.request.stated.scheduler {
            Some(given) => vec![given],
            None if self.request.is_jetstream => vec![Scheduler::Jetstream, Scheduler::JetstreamOld],
            // Only a server that chunks its prefill has a budget.
            None if self.runs.iter().any(|run| run.settings.token_budget.is_some()) => {
                vec![Scheduler::Chunked]
            }
            None => vec![Scheduler::Chunked, Scheduler::Interrupting],
        }
    }

    /// Summaries are too coarse to overrule a budget that they state.
    fn chunk_sizes(&self, scheduler: Scheduler) -> Vec<Option<u32>> {
        let is_possible = |&chunk: &u32| {
            let allows = |run: &Recording| {
                run.settings.token_budget.is_none_or(|given| chunk < given && !run.is_summary())
            };
            scheduler == Scheduler::Chunked
                && self.runs.iter().all(allows)
                && u64::from(chunk) < self.extent.range.held_tokens
        };
        [None].into_iter().chain(COMMON_BUDGETS.into_iter().filter(is_possible).map(Some)).collect()
    }

    /// No limit, and then the counts near the largest batch, the likeliest first.
    fn slot_counts(&self) -> Vec<Option<u32>> {
        let Some(extent) =
            combined(self.runs.iter().filter(|run| run.settings.slots.is_none() && run.shows_queueing()))
        else {
            return vec![None];
        };
        let batch = extent.range.batch;
        let round = [batch.next_power_of_two(), batch.next_multiple_of(8)]
            .into_iter()
            .filter(|&it| it <= batch + batch / 8);
        // JetStream sends first tokens to a few requests that have no slot yet.
        let ahead = (1..=4)
            .filter(|_| self.schedulers()[0].is_jetstream())
            .map(|ahead| batch.saturating_sub(ahead).max(1));
        let mut counts = vec![None];
        for count in round.chain([batch, batch + 1, (batch - 1).max(1)]).chain(ahead).map(Some) {
            if !counts.contains(&count) {
                counts.push(count);
            }
        }
        counts
    }

    fn kv_choices(&self) -> Vec<bool> {
        match self.kv_tokens {
            None => vec![false],
            Some(_) if self.is_kv_gauged => vec![true],
            Some(_) => vec![false, true],
        }
    }

    fn routers(&self) -> Vec<Router> {
        match self.request.router {
            Some(given) => vec![given],
            None if self.runs.iter().any(|run| run.replicas.max(run.prefill_replicas) > 1) => {
                vec![Router::RoundRobin, Router::Random, Router::LeastOutstanding]
            }
            None => vec![Router::RoundRobin],
        }
    }
}

fn combined<'a>(runs: impl Iterator<Item = &'a Recording>) -> Option<Extent> {
    runs.map(|run| run.extent).reduce(Extent::with)
}
