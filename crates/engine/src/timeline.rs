//! The times of one stream's token events, and which of them are only upper bounds.

use ledger::{Ending, Nanos, UpperBound};
use wire::Read;

use crate::clock::Arrival;

/// A single token counts as exactly timed if it was read this soon after it can have arrived. That holds even
/// if the time is that of the read itself, or of closing events in the same read.
const RESOLUTION: Nanos = Nanos::from_millis(10);

/// The arrival times of one reply's token events.
#[derive(Default)]
pub(crate) struct Timeline {
    times: Vec<Nanos>,
    bounds: Vec<UpperBound>,
    first_answer: Option<Nanos>,
    reads: u32,
    coalesced_reads: u32,
}

impl Timeline {
    pub fn reserve(&mut self, events: usize) {
        self.times.reserve_exact(events);
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn first(&self) -> Option<Nanos> {
        self.times.first().copied()
    }

    /// Notes the token events of one read. Reads must be added in order.
    pub fn add(&mut self, read: Read, arrival: Arrival) {
        if read.token_events == 0 {
            return;
        }
        let last_is_exact =
            arrival.stamped && !read.trailed || arrival.latest - arrival.earliest <= RESOLUTION;
        let count = read.token_events - u32::from(last_is_exact);
        if count > 0 {
            let from = self.times.len() as u32;
            self.bounds.push(UpperBound { from, count, earliest_ns: arrival.earliest });
        }
        self.times.extend(std::iter::repeat_n(arrival.latest, read.token_events as usize));
        if read.ends_false_answer {
            self.first_answer = None;
        }
        if read.answered {
            self.first_answer.get_or_insert(arrival.latest);
        }
        self.reads += 1;
        self.coalesced_reads += u32::from(read.token_events > 1);
    }

    /// An ending that holds the times and nothing else.
    pub fn into_ending(self, was_streamed: bool) -> Ending {
        Ending {
            first_token_ns: self.times.first().copied(),
            first_answer_ns: self.first_answer,
            last_token_ns: self.times.last().copied(),
            reads: self.reads,
            coalesced_reads: self.coalesced_reads,
            token_times_ns: was_streamed.then_some(self.times),
            upper_bounds: self.bounds,
            ..Ending::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: i64) -> Nanos {
        Nanos::from_millis(millis)
    }

    fn add(timeline: &mut Timeline, token_events: u32, trailed: bool, span: (i64, i64), stamped: bool) {
        let read = Read { token_events, answered: span.1 > 100, trailed, ..Read::default() };
        timeline.add(read, Arrival { earliest: ms(span.0), latest: ms(span.1), stamped });
    }

    #[test]
    fn only_the_last_event_of_a_read_has_its_own_time() {
        let mut timeline = Timeline::default();
        add(&mut timeline, 0, true, (4, 5), true);
        add(&mut timeline, 1, false, (5, 100), true);
        add(&mut timeline, 3, false, (110, 160), true);
        add(&mut timeline, 1, true, (160, 210), true);
        let ending = timeline.into_ending(true);
        assert_eq!(ending.token_times_ns, Some([100, 160, 160, 160, 210].map(ms).into()));
        assert_eq!(
            [0, 1, 2, 3, 4].map(|at| ending.earliest(at)),
            [None, Some(ms(110)), Some(ms(110)), None, Some(ms(160))]
        );
        assert_eq!((ending.first_token_ns, ending.first_answer_ns), (Some(ms(100)), Some(ms(160))));
        assert_eq!((ending.reads, ending.coalesced_reads), (3, 1));
    }

    #[test]
    fn without_a_stamp_a_late_read_is_an_upper_bound() {
        let mut timeline = Timeline::default();
        add(&mut timeline, 1, true, (99, 100), false);
        add(&mut timeline, 1, false, (100, 900), false);
        assert_eq!(
            timeline.into_ending(true).upper_bounds,
            [UpperBound { from: 1, count: 1, earliest_ns: ms(100) }]
        );
    }
}
