//! How long records take to come, which decides where they fall in the windows.

use ledger::Nanos;

/// A source counts as having become slower once all its records have been late for this long.
const PATIENCE: Nanos = Nanos::from_secs(60);

/// The least delays of records.
#[derive(Clone, Copy)]
pub(super) struct Lag {
    /// The least of all. The windows run this far behind the wall clock, so they also serve for an old file.
    pub least: Nanos,
    /// The least of late. A record that is no later than this is news, however old it is.
    pub usual: Nanos,
    stretch: Stretch,
}

/// The records since some time: the first one's delay, and the least.
#[derive(Clone, Copy)]
struct Stretch {
    since: Nanos,
    first: Nanos,
    least: Nanos,
}

impl Lag {
    pub fn new(delay: Nanos, wall: Nanos) -> Self {
        Self { least: delay, usual: delay, stretch: Stretch { since: wall, first: delay, least: delay } }
    }

    pub fn add(&mut self, delay: Nanos, wall: Nanos) {
        let Stretch { since, first, least } = self.stretch;
        if wall - since >= PATIENCE {
            // A delay that is falling is that of a backlog, which is being caught up with.
            let is_steady = first - least.min(delay) < PATIENCE;
            self.usual = if is_steady && least - self.least > PATIENCE { least } else { self.least };
            self.stretch = Stretch { since: wall, first: delay, least: delay };
        }
        for least in [&mut self.least, &mut self.usual, &mut self.stretch.least] {
            *least = delay.min(*least);
        }
    }
}
