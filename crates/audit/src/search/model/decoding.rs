//! What a step and a prefill cost, from how long each request took to decode and what the server did meanwhile.

use super::queue::Job;
use super::recording::Recording;

/// The costs that decoding shows: [`Queue`](super::queue::Queue)'s `step`, `per_sequence`, `per_context`, `prefill` and
/// `per_input`.
pub(super) type Costs = [f64; 5];

const FEWEST_REQUESTS: usize = 20;

/// What the first and last tokens of one trial's requests show.
#[derive(Default)]
pub(super) struct Decoding {
    /// Of the requests that were decoded wholly among recorded ones.
    pub spans: Vec<Span>,
    /// The start and the end of each stretch in which several requests were decoded, and none began or ended.
    pub quiet: Vec<[f64; 2]>,
    /// The most requests that were decoded together, and the most context.
    pub largest_batch: usize,
    pub largest_context: f64,
}

/// One request, from its first token to its last.
pub(super) struct Span {
    pub from: f64,
    pub seconds: f64,
    /// How many times it paid each cost.
    pub paid: Costs,
}

/// What the server has done since a trial began.
#[derive(Clone, Copy, Default)]
struct Work {
    at: f64,
    /// The batch and its context, summed over time.
    sequence_seconds: f64,
    context_seconds: f64,
    prefills: f64,
    prefilled: f64,
}

impl Decoding {
    pub fn of(trial: &Recording) -> Self {
        let mut events = Vec::new();
        for (place, (job, timing)) in trial.jobs.iter().zip(&trial.timings).enumerate() {
            if let Some(timing) = timing.filter(|timing| timing.e2e > timing.ttft && job.output > 1.0) {
                events.extend([(job.due + timing.ttft, true, place), (job.due + timing.e2e, false, place)]);
            }
        }
        events.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut found = Self::default();
        let Some(last) = trial.judged.clone().last() else { return found };
        let known_until = trial.jobs[last].due + trial.timings[last].map_or(0.0, |timing| timing.ttft);
        let (mut work, mut at_first_token) = (Work::default(), vec![Work::default(); trial.jobs.len()]);
        let (mut batch, mut context) = (0, 0.0);
        for (now, is_first_token, place) in events {
            let (job, elapsed) = (trial.jobs[place], now - work.at);
            // A batch that lasts an instant is one request's end, seen just after the next one's first token.
            if elapsed > 1e-3 {
                found.largest_batch = found.largest_batch.max(batch);
                found.largest_context = found.largest_context.max(context);
                found.quiet.extend((batch > 1).then_some([work.at, now]));
            }
            work.at = now;
            work.sequence_seconds += elapsed * batch as f64;
            work.context_seconds += elapsed * context;
            if is_first_token {
                (batch, context) = (batch + 1, context + job.context());
                (work.prefills, work.prefilled) = (work.prefills + 1.0, work.prefilled + job.input);
                at_first_token[place] = work;
            } else {
                (batch, context) = (batch - 1, context - job.context());
                if trial.judged.contains(&place) && now <= known_until {
                    found.spans.push(Span::of(job, at_first_token[place], work));
                }
            }
        }
        found
    }
}

impl Span {
    fn of(job: Job, from: Work, to: Work) -> Self {
        let (steps, seconds) = (job.output - 1.0, to.at - from.at);
        let paid = [
            steps,
            steps * (to.sequence_seconds - from.sequence_seconds) / seconds,
            steps * (to.context_seconds - from.context_seconds) / seconds,
            to.prefills - from.prefills,
            to.prefilled - from.prefilled,
        ];
        Self { from: from.at, seconds, paid }
    }

    /// The seconds that it should have taken.
    pub fn expected(&self, costs: Costs) -> f64 {
        dot(self.paid, costs)
    }
}

/// The costs that best explain the spans by least squares, none of them negative. `None` if there are too few.
pub(super) fn costs(trials: &[Decoding]) -> Option<Costs> {
    let (mut products, mut with_seconds, mut count) = ([[0.0; 5]; 5], [0.0; 5], 0);
    for Span { seconds, paid, .. } in trials.iter().flat_map(|trial| &trial.spans) {
        // A longer request has a larger error, and neither the longest nor the shortest should rule the fit.
        let weight = (50.0 / paid[0]).min(1.0) / seconds.max(1e-3);
        for (at, term) in paid.iter().enumerate() {
            with_seconds[at] += weight * term * seconds;
            for (product, other) in products[at].iter_mut().zip(paid) {
                *product += weight * term * other;
            }
        }
        count += 1;
    }
    let mut costs = [0.0; 5];
    // Each cost in turn is set to its best, given the others.
    for at in (0..costs.len()).cycle().take(15_000).filter(|&at| products[at][at] > 0.0) {
        costs[at] = (costs[at] + (with_seconds[at] - dot(products[at], costs)) / products[at][at]).max(0.0);
    }
    (count >= FEWEST_REQUESTS && costs[0] + costs[1] + costs[2] > 0.0).then_some(costs)
}

fn dot(a: Costs, b: Costs) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
