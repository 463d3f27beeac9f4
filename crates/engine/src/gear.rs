//! How often a worker reads the streams that already have their first token.
//!
//! Waking up costs as much as reading. The kernel stamps each packet, so a read may wait, at no cost
//! in accuracy, until the stream's next token is near.

use ledger::{Nanos, Stamps};

const REVIEW_EVERY: Nanos = Nanos::from_millis(100);
/// Busier than this, a worker leaves too little room for bursts, and for the recorder on its core.
const STRAINED: f64 = 0.75;
const RELAXED: f64 = 0.3;
/// A batch is read within this share of the usual gap between a stream's tokens.
const SHARE_OF_GAP: f64 = 0.4;
const LONGEST_BATCH: Nanos = Nanos::from_millis(4);
/// With fewer streams, a batch would seldom hold two reads.
const FEWEST_STREAMS: usize = 32;
const SHORTEST_SHED: Nanos = Nanos::from_millis(25);
const LONGEST_SHED: Nanos = Nanos::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gear {
    /// Each token is read as it comes.
    Eager,
    /// All streams are read at this interval, well within a gap.
    Batched(Nanos),
    /// All streams are read at this interval, which gives up single gaps.
    Shedding(Nanos),
}

/// What a worker did since the last review.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    pub waited: Nanos,
    pub token_events: u64,
    pub reads: u64,
}

pub(crate) struct Gearbox {
    pub gear: Gear,
    pub effort: Effort,
    stamps: Stamps,
    since: Nanos,
    strained_reviews: u32,
    /// The present gear is given a fair trial until then.
    hold_until: Nanos,
    /// Token events a second when shedding began.
    shed_rate: f64,
}

impl Gearbox {
    pub fn new(stamps: Stamps, now: Nanos) -> Self {
        let effort = Effort::default();
        Self {
            gear: Gear::Eager,
            effort,
            stamps,
            since: now,
            strained_reviews: 0,
            hold_until: now,
            shed_rate: 0.0,
        }
    }

    /// Returns the effort that it looked at, if a review was due.
    pub fn review(&mut self, now: Nanos, streams: usize) -> Option<Effort> {
        let period = now - self.since;
        if period < REVIEW_EVERY {
            return None;
        }
        self.since = now;
        let effort @ Effort { waited, token_events, reads } = std::mem::take(&mut self.effort);
        let busy = 1.0 - waited.secs() / period.secs();
        let rate = token_events as f64 / period.secs();
        self.strained_reviews = if busy > STRAINED { self.strained_reviews + 1 } else { 0 };
        let is_held = now < self.hold_until;
        let can_batch = self.stamps == Stamps::Kernel && streams >= FEWEST_STREAMS && token_events > 0;
        let batched =
            || Gear::Batched(Nanos::from_secs_f64(streams as f64 / rate * SHARE_OF_GAP).min(LONGEST_BATCH));
        let is_coalescing = token_events - reads > token_events / 50;

        self.gear = match self.gear {
            Gear::Shedding(every) if busy > STRAINED => Gear::Shedding((every + every).min(LONGEST_SHED)),
            Gear::Shedding(every) if busy < RELAXED && every > SHORTEST_SHED => {
                Gear::Shedding(every.scaled(0.5))
            }
            Gear::Shedding(every) if is_held && rate > self.shed_rate * 0.7 => Gear::Shedding(every),
            // One strained period may be the scheduler's doing.
            _ if self.strained_reviews >= 3 => {
                (self.shed_rate, self.hold_until) = (rate, now + Nanos::from_secs(10));
                Gear::Shedding(SHORTEST_SHED)
            }
            // Some streams are faster than the mean suggests, and there is time to spare for them.
            Gear::Batched(_) if is_coalescing && busy < RELAXED => {
                self.hold_until = now + Nanos::from_secs(2);
                Gear::Eager
            }
            Gear::Eager if is_held && busy <= STRAINED => Gear::Eager,
            _ if can_batch => batched(),
            _ => Gear::Eager,
        };
        Some(effort)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs periods of 100 ms in which each stream has a token every 10 ms.
    fn drive(gearbox: &mut Gearbox, periods: u32, streams: usize, busy: f64, events_per_read: u64) -> Gear {
        for _ in 0..periods {
            let token_events = streams as u64 * 10;
            let waited = REVIEW_EVERY.scaled(1.0 - busy);
            gearbox.effort = Effort { waited, token_events, reads: token_events / events_per_read };
            gearbox.review(gearbox.since + REVIEW_EVERY, streams);
        }
        gearbox.gear
    }

    #[test]
    fn many_streams_are_batched_only_where_the_kernel_stamps_them() {
        let gear = |stamps, streams| drive(&mut Gearbox::new(stamps, Nanos::ZERO), 5, streams, 0.2, 1);
        assert_eq!(gear(Stamps::Kernel, 256), Gear::Batched(Nanos::from_millis(4)));
        assert_eq!(gear(Stamps::Kernel, 4), Gear::Eager);
        assert_eq!(gear(Stamps::Read, 256), Gear::Eager);
    }

    #[test]
    fn an_idle_worker_stops_batching_when_that_loses_gaps() {
        let mut gearbox = Gearbox::new(Stamps::Kernel, Nanos::ZERO);
        drive(&mut gearbox, 1, 256, 0.1, 1);
        assert_eq!(drive(&mut gearbox, 1, 256, 0.1, 2), Gear::Eager);
        assert_eq!(drive(&mut gearbox, 10, 256, 0.1, 1), Gear::Eager);
    }

    #[test]
    fn gaps_are_given_up_under_lasting_strain_and_taken_back_after_it() {
        let mut gearbox = Gearbox::new(Stamps::Kernel, Nanos::ZERO);
        assert!(matches!(drive(&mut gearbox, 2, 2000, 1.0, 1), Gear::Batched(_)));
        assert_eq!(drive(&mut gearbox, 1, 2000, 1.0, 1), Gear::Shedding(SHORTEST_SHED));
        assert_eq!(drive(&mut gearbox, 9, 2000, 1.0, 4), Gear::Shedding(LONGEST_SHED));
        assert_eq!(drive(&mut gearbox, 9, 2000, 0.2, 4), Gear::Shedding(SHORTEST_SHED));
        assert!(matches!(drive(&mut gearbox, 1, 500, 0.1, 2), Gear::Batched(_)));
    }
}
