//! The prefix cache's hit share beside the ideal one, and what the difference cost.

use std::collections::{BTreeMap, HashMap};

use ledger::{Ending, Metric, Nanos, Task};

use super::Request;
use crate::latency::Criteria;
use crate::samples::{Samples, interpolate};
use crate::{CacheReport, ContextGroup, Evidence, Figure, RunReport, TtftByHit};

/// The first group of context lengths ends here, and each later one at twice its start.
const SHORTEST_CONTEXT: u64 = 1000;
/// Prompts whose uncached lengths are closer than this ratio show noise, and not the pace of prefill.
const LEAST_SPREAD: f64 = 1.5;

/// Sums the input and the cached tokens of completed requests.
#[derive(Default)]
pub(crate) struct HitTally {
    input: u64,
    /// `None` until some reply gives a count.
    cached: Option<u64>,
    /// The input of the replies that give none.
    unreported: u64,
}

impl HitTally {
    #[inline]
    pub fn add(&mut self, ending: &Ending) {
        let Some(input) = ending.input.map(|count| count.tokens.0) else { return };
        self.input += u64::from(input);
        match cached_tokens(ending, input) {
            Some(cached) => *self.cached.get_or_insert(0) += u64::from(cached),
            None => self.unreported += u64::from(input),
        }
    }

    /// A range, where only some replies give a count.
    pub fn share(&self, evidence: Evidence) -> Figure {
        let share = |more: u64| {
            Figure::ratio(self.cached.map(|cached| (cached + more) as f64), Some(self.input as f64), evidence)
        };
        share(0).up_to(share(self.unreported))
    }
}

/// More than the whole prompt is no count of a part of it.
pub(crate) fn cached_tokens(ending: &Ending, input: u32) -> Option<u32> {
    ending.cached_tokens.map(|tokens| tokens.0).filter(|&cached| cached <= input)
}

/// The prompt of a completed request.
#[derive(Clone, Copy)]
pub(super) struct Prompt {
    pub input: u32,
    pub cached: Option<u32>,
    ideal: Option<u32>,
    is_estimated: bool,
    pub ttft: Option<Nanos>,
}

impl Prompt {
    /// `None` if the request did not complete, or its length is unknown.
    pub fn of(task: &Task, criteria: &Criteria) -> Option<Self> {
        let ending = &task.completing_attempt()?.ending;
        let input = ending.input.map(|count| count.tokens).or(task.target_input)?.0;
        Some(Self {
            input,
            cached: ending.input.and(cached_tokens(ending, input)),
            ideal: task.ideal_cached().map(|tokens| tokens.0),
            is_estimated: task.origin.estimated_input_tokens.is_some(),
            ttft: criteria.timing(task)?.read(Metric::Ttft).latency.known(),
        })
    }
}

/// The prompts of a session's requests in the window. One that records no ideal hits is taken to begin with its
/// agent's previous prompt, if it is longer. An ideal cache also serves whatever the real one did.
pub(super) fn prompts_in_window(session: &[Request]) -> impl Iterator<Item = Prompt> {
    let mut previous = HashMap::new();
    session.iter().filter_map(move |request| {
        let mut prompt = request.prompt?;
        let history = previous.insert(request.agent, prompt.input).filter(|&before| before < prompt.input);
        if prompt.ideal.is_none() {
            (prompt.ideal, prompt.is_estimated) = (Some(history.max(prompt.cached).unwrap_or(0)), true);
        }
        request.result.and(Some(prompt))
    })
}

/// Adds the ideal hit share and the report of the cache, if there is any prompt.
pub(super) fn describe(prompts: &[Prompt], report: &mut RunReport) {
    if prompts.is_empty() {
        return;
    }
    let sum = |part: fn(&Prompt) -> Option<u32>| prompts.iter().filter_map(part).map(f64::from).sum::<f64>();
    let ideal_is_estimated = prompts.iter().any(|prompt| prompt.is_estimated);
    let estimated = report.source.evidence().max(Evidence::Estimated);
    let evidence = if ideal_is_estimated { estimated } else { report.source.evidence() };
    let input = sum(|prompt| Some(prompt.input));
    report.figures.ideal_cache_hit_share =
        Figure::ratio(Some(sum(|prompt| prompt.ideal)), Some(input), evidence);

    // A reply with no count of cached tokens may have lost none of its ideal hits, or all.
    let cached = sum(|prompt| prompt.cached);
    let is_reported = prompts.iter().any(|prompt| prompt.cached.is_some());
    let lost = |ideal: f64| Figure::new(is_reported.then(|| (ideal - cached).max(0.0)), evidence);
    let lost_tokens =
        lost(sum(|prompt| prompt.cached.and(prompt.ideal))).up_to(lost(sum(|prompt| prompt.ideal)));
    let per =
        |factor: Option<f64>, evidence| factor.map_or(Figure::UNKNOWN, |it| lost_tokens.times(it, evidence));

    let mut groups = BTreeMap::<u64, Vec<Prompt>>::new();
    for prompt in prompts {
        let end = (u64::from(prompt.input) / SHORTEST_CONTEXT + 1).next_power_of_two() * SHORTEST_CONTEXT;
        groups.entry(end).or_default().push(*prompt);
    }
    let by_context = groups.into_iter().map(|(to_tokens, prompts)| ContextGroup {
        from_tokens: if to_tokens == SHORTEST_CONTEXT { 0 } else { to_tokens / 2 },
        to_tokens,
        ttft_ms: ttft_by_hit(&prompts),
    });
    report.cache = Some(CacheReport {
        lost_tokens,
        lost_prefill_seconds: per(seconds_per_token(prompts), estimated),
        lost_prefill_share: per((input > cached).then(|| 1.0 / (input - cached)), evidence),
        ideal_is_estimated,
        ttft_ms: ttft_by_hit(prompts),
        by_context: by_context.collect(),
    });
}

fn ttft_by_hit(prompts: &[Prompt]) -> TtftByHit {
    let [mut all, mut hit, mut miss] = [(); 3].map(|()| Samples::default());
    for prompt in prompts {
        let Some(ttft) = prompt.ttft else { continue };
        all.push(ttft);
        match prompt.cached {
            Some(cached) if cached >= prompt.input.div_ceil(2) => hit.push(ttft),
            Some(_) => miss.push(ttft),
            None => {}
        }
    }
    TtftByHit { all: all.distribution(), hit: hit.distribution(), miss: miss.distribution() }
}

/// How much each uncached token adds to TTFT: the slope between the medians of the prompts with fewer of them than the
/// mean, and of those with more. Medians leave out the requests that waited in a queue, unless most did.
fn seconds_per_token(prompts: &[Prompt]) -> Option<f64> {
    let point = |prompt: &Prompt| Some([f64::from(prompt.input - prompt.cached?), prompt.ttft?.secs()]);
    let points: Vec<_> = prompts.iter().filter_map(point).collect();
    let mean = crate::statistics::mean(points.iter().map(|&[tokens, _]| tokens))?;
    let (short, long): (Vec<_>, Vec<_>) = points.into_iter().partition(|&[tokens, _]| tokens <= mean);
    let median = |points: &[[f64; 2]], axis: usize| {
        let mut values: Vec<_> = points.iter().map(|point| point[axis]).collect();
        values.sort_unstable_by(f64::total_cmp);
        interpolate(values.len() as u64, 50, |rank| values.get(rank).copied())
    };
    let (few, many) = (median(&short, 0)?, median(&long, 0)?);
    let slope = (median(&long, 1)? - median(&short, 1)?) / (many - few);
    (many >= LEAST_SPREAD * few && slope > 0.0).then_some(slope)
}
