//! Fits the model to a search's trials. Decoding gives its costs, and its limits and delays are then set so that a replay
//! of the trials gives the latencies that they had.

use super::decoding::{Decoding, costs};
use super::queue::Queue;
use super::recording::Recording;

/// About so many requests are replayed for each setting that is tried.
const REPLAYED: usize = 4000;

/// `None` if too few replies were streamed. The latest trials come last.
pub(super) fn fit(trials: &[Recording]) -> Option<Queue> {
    let decodings: Vec<_> = trials.iter().map(Decoding::of).collect();
    let [step, per_sequence, per_context, prefill, per_input] = costs(&decodings)?;
    let unlimited = Queue { step, per_sequence, per_context, prefill, per_input, ..Queue::UNLIMITED };
    let error = |queue: &Queue| replay_error(queue, trials);
    let mut best = (error(&unlimited), unlimited);
    let mut try_each = |changes: &[f64], change: &dyn Fn(Queue, f64) -> Queue| {
        let from = best.1;
        for queue in changes.iter().map(|&by| change(from, by)).filter(|&queue| queue != from) {
            let error = error(&queue);
            if error < best.0 {
                best = (error, queue);
            }
        }
    };
    let batch = decodings.iter().map(|it| it.largest_batch).max()? as f64;
    let context = decodings.iter().map(|it| it.largest_context).fold(0.0, f64::max);
    let (ttft, input) = quickest_ttft_and_mean_input(trials);
    // A limit and the chunks can each stand in for the other, so each is chosen again once the other has been.
    for _ in 0..2 {
        let (slots, memory) = (f64::INFINITY, f64::INFINITY);
        try_each(&[1.0, 0.85, 0.7], &|queue, share| Queue {
            slots: (batch * share).round().max(1.0),
            memory,
            ..queue
        });
        try_each(&[1.0, 0.95, 0.9, 0.8], &|queue, share| Queue { memory: context * share, slots, ..queue });
        try_each(&[f64::INFINITY, 2048.0, 512.0, 256.0, 128.0], &|queue, chunk| Queue { chunk, ..queue });
    }
    try_each(&[0.8, 1.4], &|queue, by| Queue { chunk: queue.chunk * by, ..queue });
    try_each(&[0.3, 1.0], &|queue, share| Queue { delay: share * ttft, ..queue });
    try_each(&[0.5, 1.5], &|queue, share| Queue { delay_per_input: share * ttft / input, ..queue });
    for reach in [0.03, 0.012, 0.005] {
        try_each(&[1.0 - reach, 1.0 + reach], &Queue::slowed);
    }
    try_each(&[0.93, 1.07], &|queue, by| Queue { slots: (queue.slots * by).round(), ..queue });
    try_each(&[0.98, 1.02], &|queue, by| Queue { memory: queue.memory * by, ..queue });
    Some(best.1)
}

/// How far a replay's latencies are from the measured ones. No request counts for more than a bounded share, so a
/// pause cannot bend the fit.
fn replay_error(queue: &Queue, trials: &[Recording]) -> f64 {
    let apart = |ours: f64, theirs: f64| (ours - theirs).abs() / (ours + theirs + 1e-9);
    let (mut error, mut left) = (0.0, REPLAYED);
    for trial in trials.iter().rev() {
        // Even the earliest trials get a part, since the only overload may be among them.
        let count = trial.jobs.len().min(trial.judged.start + (left / 2).max(REPLAYED / 20));
        left = left.saturating_sub(count);
        let both = queue.play(&trial.jobs[..count]).into_iter().zip(&trial.timings);
        for (ours, theirs) in
            both.skip(trial.judged.start).filter_map(|(ours, &theirs)| Some((ours, theirs?)))
        {
            error += apart(ours.e2e, theirs.e2e) + apart(ours.ttft, theirs.ttft) / 2.0;
        }
    }
    error
}

/// The scales of the two delays.
fn quickest_ttft_and_mean_input(trials: &[Recording]) -> (f64, f64) {
    let ttfts = trials.iter().flat_map(|trial| trial.timings.iter().flatten()).map(|timing| timing.ttft);
    let inputs = trials.iter().flat_map(|trial| &trial.jobs).map(|job| job.input);
    (ttfts.fold(f64::INFINITY, f64::min), crate::statistics::mean(inputs).unwrap_or(0.0).max(1.0))
}
