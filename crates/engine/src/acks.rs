//! Whether streams may delay their TCP acknowledgements.
//!
//! Acknowledging each token is a third of the cost of reading it. But a server that uses Nagle's algorithm
//! sends nothing more until it hears back, and delaying would put 40 ms stalls into its streams. So one
//! stream tries it first, and the rest follow only if that stream's tokens keep coming.

use ledger::Nanos;

/// Just under the 40 ms for which Linux holds an acknowledgement.
const STALL: Nanos = Nanos::from_millis(35);
const READS_TO_PROVE: u32 = 10;

/// What a worker has learnt about delaying acknowledgements to this server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum AckMode {
    #[default]
    Untried,
    Trying {
        connection: usize,
        reads: u32,
    },
    Delayed,
    Immediate,
}

impl AckMode {
    /// Called when a stream has its first token. True if it should delay its acknowledgements from now on.
    pub fn admit(&mut self, connection: usize) -> bool {
        let is_trial = *self == Self::Untried;
        if is_trial {
            *self = Self::Trying { connection, reads: 0 };
        }
        is_trial || *self == Self::Delayed
    }

    /// Called when a stream is read, with the time since its previous bytes.
    pub fn observe(&mut self, key: usize, gap: Nanos) {
        if let Self::Trying { connection, reads } = *self
            && connection == key
        {
            *self = match reads + 1 {
                _ if gap >= STALL => Self::Immediate,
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

    fn after_trial(gaps_ms: &[i64]) -> AckMode {
        let mut acks = AckMode::default();
        assert!(acks.admit(1) && !acks.admit(2));
        for &gap in gaps_ms {
            acks.observe(2, Nanos::from_secs(1));
            acks.observe(1, Nanos::from_millis(gap));
        }
        acks.stream_ended(1);
        acks
    }

    #[test]
    fn other_streams_delay_only_if_the_trial_stream_did_not_stall() {
        assert!(after_trial(&[10; 10]).admit(3));
        assert!(!after_trial(&[10, 41, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10]).admit(3));
        assert_eq!(after_trial(&[10; 3]), AckMode::Untried);
    }
}
