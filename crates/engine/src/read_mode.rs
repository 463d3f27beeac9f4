//! How often a worker reads the streams that already have their first token.
//!
//! Waking up costs as much as reading. The kernel timestamps each packet, so a read may wait until the
//! stream's next token is near, at no cost in accuracy.

use ledger::{Nanos, TimestampSource};

const REVIEW_EVERY: Nanos = Nanos::from_millis(100);
/// Busier than this, a worker leaves too little room for bursts, and for the recorder on its core.
const STRAINED: f64 = 0.75;
const RELAXED: f64 = 0.3;
/// A batch is read within this share of the usual gap between a stream's tokens.
const SHARE_OF_GAP: f64 = 0.4;
const MAX_BATCH: Nanos = Nanos::from_millis(4);
/// With fewer streams, a batch would seldom hold two reads.
const MIN_STREAMS: usize = 32;
const MIN_SHED: Nanos = Nanos::from_millis(25);
const MAX_SHED: Nanos = Nanos::from_millis(200);

/// When a worker reads the streams that already have their first token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ReadMode {
    /// Each token is read as it comes.
    #[default]
    Eager,
    /// All streams are read at this interval, which is well within the gap between two tokens.
    Batched(Nanos),
    /// All streams are read at this interval. The worker is overloaded, and gives up timing single tokens.
    Shedding(Nanos),
}

/// What a worker did since the last review.
#[derive(Clone, Copy, Default)]
pub(crate) struct Activity {
    pub waited: Nanos,
    pub token_events: u64,
    pub reads: u64,
}

/// Chooses a worker's read mode from how busy the worker is.
#[derive(Default)]
pub(crate) struct ReadTuner {
    pub mode: ReadMode,
    pub activity: Activity,
    has_kernel_stamps: bool,
    since: Nanos,
    strained_reviews: u32,
    /// The current mode is kept until then, so that it gets a fair trial.
    hold_until: Nanos,
    /// Token events a second when shedding began.
    shed_rate: f64,
}

impl ReadTuner {
    pub fn new(stamps: TimestampSource, now: Nanos) -> Self {
        Self {
            has_kernel_stamps: stamps == TimestampSource::Kernel,
            since: now,
            hold_until: now,
            ..Self::default()
        }
    }

    /// Chooses the mode again if a review is due, and then returns the activity since the last review.
    pub fn review(&mut self, now: Nanos, streams: usize) -> Option<Activity> {
        let period = now - self.since;
        if period < REVIEW_EVERY {
            return None;
        }
        self.since = now;
        let activity @ Activity { waited, token_events, reads } = std::mem::take(&mut self.activity);
        let busy = 1.0 - waited.secs() / period.secs();
        let rate = token_events as f64 / period.secs();
        self.strained_reviews = if busy > STRAINED { self.strained_reviews + 1 } else { 0 };
        let is_held = now < self.hold_until;
        let can_batch = self.has_kernel_stamps && streams >= MIN_STREAMS && token_events > 0;
        let batched =
            || ReadMode::Batched(Nanos::from_secs_f64(streams as f64 / rate * SHARE_OF_GAP).min(MAX_BATCH));
        let is_coalescing = token_events - reads > token_events / 50;

        self.mode = match self.mode {
            ReadMode::Shedding(every) if busy > STRAINED => ReadMode::Shedding((every + every).min(MAX_SHED)),
            ReadMode::Shedding(every) if busy < RELAXED && every > MIN_SHED => {
                ReadMode::Shedding(every.scaled(0.5))
            }
            ReadMode::Shedding(every) if is_held && rate > self.shed_rate * 0.7 => ReadMode::Shedding(every),
            // One strained period may be the scheduler's doing.
            _ if self.strained_reviews >= 3 => {
                self.shed_rate = rate;
                self.hold_until = now + Nanos::from_secs(10);
                ReadMode::Shedding(MIN_SHED)
            }
            // Some streams are faster than the mean suggests, and there is time to spare for them.
            ReadMode::Batched(_) if is_coalescing && busy < RELAXED => {
                self.hold_until = now + Nanos::from_secs(2);
                ReadMode::Eager
            }
            ReadMode::Eager if is_held && busy <= STRAINED => ReadMode::Eager,
            _ if can_batch => batched(),
            _ => ReadMode::Eager,
        };
        Some(activity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs periods of 100 ms in which each stream has a token every 10 ms.
    fn drive(
        tuner: &mut ReadTuner,
        periods: u32,
        streams: usize,
        busy: f64,
        events_per_read: u64,
    ) -> ReadMode {
        for _ in 0..periods {
            let token_events = streams as u64 * 10;
            let waited = REVIEW_EVERY.scaled(1.0 - busy);
            tuner.activity = Activity { waited, token_events, reads: token_events / events_per_read };
            tuner.review(tuner.since + REVIEW_EVERY, streams);
        }
        tuner.mode
    }

    #[test]
    fn many_streams_are_batched_only_where_the_kernel_stamps_them() {
        let mode = |stamps, streams| drive(&mut ReadTuner::new(stamps, Nanos::ZERO), 5, streams, 0.2, 1);
        assert_eq!(mode(TimestampSource::Kernel, 256), ReadMode::Batched(Nanos::from_millis(4)));
        assert_eq!(mode(TimestampSource::Kernel, 4), ReadMode::Eager);
        assert_eq!(mode(TimestampSource::Read, 256), ReadMode::Eager);
    }

    #[test]
    fn an_idle_worker_stops_batching_when_that_loses_gaps() {
        let mut tuner = ReadTuner::new(TimestampSource::Kernel, Nanos::ZERO);
        drive(&mut tuner, 1, 256, 0.1, 1);
        assert_eq!(drive(&mut tuner, 1, 256, 0.1, 2), ReadMode::Eager);
        assert_eq!(drive(&mut tuner, 10, 256, 0.1, 1), ReadMode::Eager);
    }

    #[test]
    fn gaps_are_given_up_under_lasting_strain_and_taken_back_after_it() {
        let mut tuner = ReadTuner::new(TimestampSource::Kernel, Nanos::ZERO);
        assert!(matches!(drive(&mut tuner, 2, 2000, 1.0, 1), ReadMode::Batched(_)));
        assert_eq!(drive(&mut tuner, 1, 2000, 1.0, 1), ReadMode::Shedding(MIN_SHED));
        assert_eq!(drive(&mut tuner, 9, 2000, 1.0, 4), ReadMode::Shedding(MAX_SHED));
        assert_eq!(drive(&mut tuner, 9, 2000, 0.2, 4), ReadMode::Shedding(MIN_SHED));
        assert!(matches!(drive(&mut tuner, 1, 500, 0.1, 2), ReadMode::Batched(_)));
    }
}
