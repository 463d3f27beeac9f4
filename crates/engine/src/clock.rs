//! The run's monotonic clock, and the kernel's wall-clock stamps brought onto it.

use std::time::{Instant, SystemTime};

use ledger::Nanos;

#[derive(Clone, Copy)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub fn since(origin: Instant) -> Self {
        Self(origin)
    }

    pub fn now(self) -> Nanos {
        self.0.elapsed().into()
    }

    /// The wall clock less this one, unless the thread was interrupted between the readings.
    pub fn wall_offset(self) -> Option<Nanos> {
        let (before, wall, after) = (self.now(), wall(), self.now());
        (after - before < Nanos::from_micros(20)).then(|| wall - before - (after - before).scaled(0.5))
    }
}

pub(crate) fn wall() -> Nanos {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().into()
}

/// When the bytes of one read arrived.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arrival {
    /// None of them had arrived before this.
    pub earliest: Nanos,
    /// All of them had arrived by this.
    pub latest: Nanos,
    /// `latest` is the kernel's time for the last of them.
    pub stamped: bool,
}

/// NTP slews both clocks alike, so their offset changes only when the wall clock is stepped.
#[derive(Default)]
pub(crate) struct StampConverter {
    offset: Option<Nanos>,
    stepped_at: Option<Nanos>,
}

impl StampConverter {
    const SMALLEST_STEP: Nanos = Nanos::from_micros(50);

    /// Takes a fresh [`Clock::wall_offset`], and returns the size of the step that it reveals.
    pub fn observe(&mut self, offset: Nanos, now: Nanos) -> Option<Nanos> {
        let step = offset - self.offset.replace(offset)?;
        (step.0.unsigned_abs() > Self::SMALLEST_STEP.0.unsigned_abs()).then(|| {
            self.stepped_at = Some(now);
            step
        })
    }

    /// For a read that returned at `now`, from a socket that was empty at `earliest`.
    pub fn arrival(&self, stamp: Option<Nanos>, earliest: Nanos, now: Nanos) -> Arrival {
        // A stamp taken near a step may be on either side of it.
        let trusted = self.offset.filter(|_| self.stepped_at.is_none_or(|step| step < earliest));
        // A stamp a little before `earliest` is a packet that was still on its way up the stack. One
        // far before it waited behind a lost packet, or comes from a step that has not been seen yet.
        let plausible = earliest - Nanos::from_millis(1)..=now;
        match stamp.zip(trusted).map(|(stamp, offset)| stamp - offset).filter(|at| plausible.contains(at)) {
            Some(at) => Arrival { earliest: earliest.min(at), latest: at, stamped: true },
            None => Arrival { earliest, latest: now, stamped: false },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: i64) -> Nanos {
        Nanos::from_millis(millis)
    }

    fn time_of(converter: &StampConverter, stamp: i64, earliest: i64, now: i64) -> (Nanos, bool) {
        let arrival = converter.arrival(Some(ms(stamp)), ms(earliest), ms(now));
        (arrival.latest, arrival.stamped)
    }

    #[test]
    fn a_step_of_the_wall_clock_moves_no_time() {
        for step in [-3000, -2, 2, 3000] {
            let mut converter = StampConverter::default();
            assert_eq!(converter.observe(ms(9000), ms(0)), None);
            assert_eq!(converter.observe(ms(9000), ms(10)), None);
            assert_eq!(time_of(&converter, 9015, 10, 20), (ms(15), true));

            assert_eq!(converter.observe(ms(9000 + step), ms(30)), Some(ms(step)));
            assert_eq!(time_of(&converter, 9025, 20, 31), (ms(31), false), "stamped before the step");
            assert_eq!(time_of(&converter, 9045 + step, 40, 50), (ms(45), true));
        }
    }

    #[test]
    fn an_impossible_stamp_gives_way_to_the_clock() {
        let mut converter = StampConverter::default();
        converter.observe(ms(9000), ms(0));
        assert_eq!(time_of(&converter, 9500, 100, 102), (ms(102), false));
        assert_eq!(time_of(&converter, 9050, 100, 102), (ms(102), false));
    }
}
