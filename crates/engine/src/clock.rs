//! The run's monotonic clock, and the conversion of the kernel's wall-clock timestamps to it.

use std::time::{Instant, SystemTime};

use ledger::Nanos;

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub origin: Instant,
}

impl Clock {
    pub fn now(self) -> Nanos {
        self.origin.elapsed().into()
    }

    /// The wall clock minus this one. `None` if the thread was interrupted between the readings.
    pub fn wall_offset(self) -> Option<Nanos> {
        let (before, wall, after) = (self.now(), wall(), self.now());
        (after - before < Nanos::from_micros(20)).then(|| wall - before - (after - before).scaled(0.5))
    }
}

/// The time since the Unix epoch.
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

/// Converts kernel timestamps to the run's clock. NTP slews both clocks alike, so their offset changes only
/// when the wall clock is stepped.
#[derive(Default)]
pub(crate) struct StampConverter {
    offset: Option<Nanos>,
    stepped_at: Option<Nanos>,
}

impl StampConverter {
    const MIN_STEP: Nanos = Nanos::from_micros(50);

    /// Takes a fresh [`Clock::wall_offset`], and returns the size of the step that it reveals, if any.
    pub fn observe(&mut self, offset: Nanos, now: Nanos) -> Option<Nanos> {
        let step = offset - self.offset.replace(offset)?;
        if step.0.unsigned_abs() <= Self::MIN_STEP.0.unsigned_abs() {
            return None;
        }
        self.stepped_at = Some(now);
        Some(step)
    }

    /// When the bytes arrived, for a read that returned at `now` from a socket that was empty at `earliest`.
    pub fn arrival(&self, stamp: Option<Nanos>, earliest: Nanos, now: Nanos) -> Arrival {
        // A timestamp taken near a step of the wall clock may be on either side of it.
        let is_trusted = self.stepped_at.is_none_or(|step| step < earliest);
        // A timestamp a little before `earliest` is from a packet that was still on its way up the stack. One
        // far before it waited behind a lost packet, or comes from a step that has not been seen yet.
        let plausible = earliest - Nanos::from_millis(1)..=now;
        match stamp.zip(self.offset).map(|(stamp, offset)| stamp - offset) {
            Some(at) if is_trusted && plausible.contains(&at) => {
                Arrival { earliest: earliest.min(at), latest: at, stamped: true }
            }
            _ => Arrival { earliest, latest: now, stamped: false },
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
