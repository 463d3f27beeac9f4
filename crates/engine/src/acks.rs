//! Whether streams may leave their acknowledgements for later.
//!
//! Acknowledging each token is a third of the cost of reading it. But a server that uses Nagle's algorithm
//! sends nothing more until it hears back, and delaying would put 40 ms stalls into its streams. So one
//! stream tries it first, and the rest follow only if that stream's tokens keep coming.

use ledger::Nanos;

/// Just under the 40 ms for which Linux holds an acknowledgement.
const HELD_UP: Nanos = Nanos::from_millis(35);
const READS_TO_PROVE: u32 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Acks {
    #[default]
    Untried,
    Trying {
        connection: usize,
        reads: u32,
    },
    Delayed,
    Prompt,
}

impl Acks {
    /// A stream has its first token. True if it should delay from now on.
    pub fn admit(&mut self, connection: usize) -> bool {
        let is_scout = *self == Self::Untried;
        if is_scout {
            *self = Self::Trying { connection, reads: 0 };
        }
        is_scout || *self == Self::Delayed
    }

    /// A stream was read, this long after its bytes last came.
    pub fn observe(&mut self, key: usize, gap: Nanos) {
        if let Self::Trying { connection, reads } = *self
            && connection == key
        {
            *self = match reads + 1 {
                _ if gap >= HELD_UP => Self::Prompt,
                READS_TO_PROVE => Self::Delayed,
                reads => Self::Trying { connection, reads },
            };
        }
    }

    pub fn stream_ended(&mut self, key: usize) {
        if matches!(*self, Self::Trying { connection, .. } if connection == key) {
            *self = Self::Untried;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_scouting(gaps_ms: &[i64]) -> Acks {
        let mut acks = Acks::default();
        assert!(acks.admit(1) && !acks.admit(2));
        for &gap in gaps_ms {
            acks.observe(2, Nanos::from_secs(1));
            acks.observe(1, Nanos::from_millis(gap));
        }
        acks.stream_ended(1);
        acks
    }

    #[test]
    fn the_other_streams_follow_only_a_scout_that_was_not_held_up() {
        assert!(after_scouting(&[10; 10]).admit(3));
        assert!(!after_scouting(&[10, 41, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10]).admit(3));
        assert_eq!(after_scouting(&[10; 3]), Acks::Untried);
    }
}
