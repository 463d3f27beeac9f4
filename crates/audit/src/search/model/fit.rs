//! Fits the model to a search's trials.
//!
//! How long a request took to decode says what a step and a prefill cost, given what else the server was doing
//! meanwhile. The slots and the delays are then set so that a replay of the trials gives the latencies that they had.

use super::queue::{Job, Queue};
use super::recording::Recording;

/// The costs of [`Queue`] that decoding shows: `step`, `per_sequence`, `per_context`, `prefill` and `per_input`.
const COSTS: usize = 5;
const FEWEST_REQUESTS: usize = 20;
/// About so many requests are replayed for each setting that is tried.
const REPLAYED: usize = 5000;

/// `None` if too few replies were streamed. The latest trials come last.
pub(super) fn fit(trials: &[&Recording]) -> Option<Queue> {
    let mut squares = LeastSquares::default();
    let largest_batch = trials.iter().map(|trial| squares.add_trial(trial)).max()?;
    let [step, per_sequence, per_context, prefill, per_input] = squares.solve()?;
    let unlimited =
        Queue { step, per_sequence, per_context, prefill, per_input, slots: usize::MAX, ..Queue::default() };
    let error = |queue: &Queue| replay_error(queue, trials);
    let mut best = (error(&unlimited), unlimited);
    let mut try_each = |changes: &[f64], change: &dyn Fn(Queue, f64) -> Queue| {
        let from = best.1;
        for queue in changes.iter().map(|&by| change(from, by)) {
            let error = error(&queue);
            if error < best.0 {
                best = (error, queue);
            }
        }
    };
    // A limit on memory acts as somewhat fewer slots than the largest batch.
    let with_slots =
        |queue, share: f64| Queue { slots: (largest_batch as f64 * share).round().max(1.0) as usize, ..queue };
    let (ttft, input) = quickest_ttft_and_mean_input(trials);
    try_each(&[1.0, 0.85, 0.7, 0.55], &with_slots);
    try_each(&[0.3, 1.0], &|queue, share| Queue { delay: share * ttft, ..queue });
    try_each(&[0.5, 1.5], &|queue, share| Queue { delay_per_input: share * ttft / input, ..queue });
    for reach in [0.03, 0.012, 0.005] {
        try_each(&[1.0 - reach, 1.0 + reach], &Queue::slowed);
    }
    try_each(&[0.93, 1.07], &|queue, by| Queue { slots: (queue.slots as f64 * by).round() as usize, ..queue });
    Some(best.1)
}

/// How far a replay's latencies are from the measured ones. No request counts for more than a bounded share, so a
/// pause cannot bend the fit.
fn replay_error(queue: &Queue, trials: &[&Recording]) -> f64 {
    let apart = |ours: f64, theirs: f64| (ours - theirs).abs() / (ours + theirs + 1e-9);
    let (mut error, mut left) = (0.0, REPLAYED);
    for trial in trials.iter().rev() {
        // Even the earliest trials get a part, since the only overload may be among them.
        let count = trial.jobs.len().min(trial.judged.start + (left / 2).max(REPLAYED / 20));
        left = left.saturating_sub(count);
        let both = queue.play(&trial.jobs[..count]).into_iter().zip(&trial.timings);
        for (ours, theirs) in both.skip(trial.judged.start).filter_map(|(ours, &theirs)| Some((ours, theirs?))) {
            error += apart(ours.e2e, theirs.e2e) + apart(ours.ttft, theirs.ttft) / 2.0;
        }
    }
    error
}

/// The scales of the two delays.
fn quickest_ttft_and_mean_input(trials: &[&Recording]) -> (f64, f64) {
    let ttfts = trials.iter().flat_map(|trial| trial.timings.iter().flatten()).map(|timing| timing.ttft);
    let inputs = trials.iter().flat_map(|trial| &trial.jobs).map(|job| job.input);
    (ttfts.fold(f64::INFINITY, f64::min), crate::statistics::mean(inputs).unwrap_or(0.0).max(1.0))
}

/// What the server has done since a trial began.
#[derive(Clone, Copy, Default)]
struct Work {
    /// The batch and its context, summed over time.
    sequence_seconds: f64,
    context_seconds: f64,
    prefills: f64,
    prefilled: f64,
}

/// The normal equations of a request's TPOT on the five costs.
#[derive(Default)]
struct LeastSquares {
    products: [[f64; COSTS]; COSTS],
    with_tpot: [f64; COSTS],
    rows: usize,
}

impl LeastSquares {
    /// Adds each request that was decoded wholly among recorded ones. Returns the trial's largest batch.
    fn add_trial(&mut self, trial: &Recording) -> usize {
        let mut events = Vec::new();
        for (place, (job, timing)) in trial.jobs.iter().zip(&trial.timings).enumerate() {
            if let Some(timing) = timing.filter(|timing| timing.e2e > timing.ttft && job.output > 1.0) {
                events.extend([(job.due + timing.ttft, true, place), (job.due + timing.e2e, false, place)]);
            }
        }
        events.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let Some(last) = trial.judged.clone().last() else { return 0 };
        let known_until = trial.jobs[last].due + trial.timings[last].map_or(0.0, |timing| timing.ttft);
        let (mut work, mut at_first_token) = (Work::default(), vec![(0.0, Work::default()); trial.jobs.len()]);
        let (mut before, mut batch, mut context, mut largest) = (0.0, 0, 0.0, 0);
        for (now, is_first_token, place) in events {
            let job = trial.jobs[place];
            work.sequence_seconds += (now - before) * batch as f64;
            work.context_seconds += (now - before) * context;
            // A batch that lasts an instant is one request's end, seen just after the next one's first token.
            if now - before > 1e-3 {
                largest = largest.max(batch);
            }
            before = now;
            if is_first_token {
                (batch, context) = (batch + 1, context + job.context());
                (work.prefills, work.prefilled) = (work.prefills + 1.0, work.prefilled + job.input);
                at_first_token[place] = (now, work);
            } else {
                (batch, context) = (batch - 1, context - job.context());
                if trial.judged.contains(&place) && now <= known_until {
                    let (began, then) = at_first_token[place];
                    self.add_request(job, now - began, [then, work]);
                }
            }
        }
        largest
    }

    fn add_request(&mut self, job: Job, seconds: f64, [from, to]: [Work; 2]) {
        let steps = job.output - 1.0;
        let row = [
            1.0,
            (to.sequence_seconds - from.sequence_seconds) / seconds,
            (to.context_seconds - from.context_seconds) / seconds,
            (to.prefills - from.prefills) / steps,
            (to.prefilled - from.prefilled) / steps,
        ];
        // Errors are relative, and a request of few steps has larger ones.
        let tpot = seconds / steps;
        let weight = steps.min(50.0) / tpot.max(1e-3);
        for (at, term) in row.iter().enumerate() {
            self.with_tpot[at] += weight * term * tpot;
            for (product, other) in self.products[at].iter_mut().zip(row) {
                *product += weight * term * other;
            }
        }
        self.rows += 1;
    }

    /// The best costs that are not negative, by improving each in turn.
    fn solve(&self) -> Option<[f64; COSTS]> {
        let mut costs = [0.0; COSTS];
        for at in (0..COSTS).cycle().take(COSTS * 3000).filter(|&at| self.products[at][at] > 0.0) {
            let fitted: f64 = self.products[at].iter().zip(costs).map(|(product, cost)| product * cost).sum();
            costs[at] = (costs[at] + (self.with_tpot[at] - fitted) / self.products[at][at]).max(0.0);
        }
        (self.rows >= FEWEST_REQUESTS && costs[0] + costs[1] + costs[2] > 0.0).then_some(costs)
    }
}
