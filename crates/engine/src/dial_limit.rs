//! How long a worker may go on opening connections while sockets wait to be read.
//!
//! Sends come before reads, and a send that finds no spare connection opens one, which with TLS costs as much as a
//! whole reply. But it is reading that frees connections. So a worker that is behind would open ever more, read ever
//! less, and never recover: past half of its ephemeral ports, Linux takes a millisecond to find each new one.
//!
//! Once a pass over the ready sockets has run long, a request therefore waits for a connection to come free or for
//! the pass to end, which is recorded as send lag. Handshakes that have begun wait for the next pass.

use ledger::Nanos;

use crate::poller::Lane;

/// A first token that is read late loses its own timestamp to the next token's.
const IN_URGENT_PASS: Nanos = Nanos::from_millis(10);
/// A stream that is read late loses only single gaps, so a send is worth more.
const IN_STREAMING_PASS: Nanos = Nanos::from_millis(500);

/// The time until which a worker may spend itself on new connections.
#[derive(Clone, Copy)]
pub(crate) struct DialLimit(Nanos);

impl DialLimit {
    /// Between passes, nothing waits to be read.
    pub const NONE: Self = Self(Nanos::MAX);

    /// The limit in a pass over a lane. A pass inside another gets no more time than that one has left.
    pub fn in_pass(self, lane: Lane, began: Nanos) -> Self {
        Self(self.0.min(began + if lane == Lane::Urgent { IN_URGENT_PASS } else { IN_STREAMING_PASS }))
    }

    pub fn allows(self, now: Nanos) -> bool {
        now < self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: i64) -> Nanos {
        Nanos::from_millis(millis)
    }

    /// The longest of six passes by a worker whose connections take longer to open than the gap between two sends.
    /// As a worker does, it sends up to 16 overdue requests before each read, and each is a socket of the next pass.
    fn longest_pass(limit_from: impl Fn(Nanos) -> DialLimit) -> Nanos {
        let [gap, dial, read] = [500, 600, 20].map(Nanos::from_micros);
        let (mut now, mut due, mut ready, mut longest) = (ms(10), Nanos::ZERO, 1, Nanos::ZERO);
        for _ in 0..6 {
            let (began, limit) = (now, limit_from(now));
            for _ in 0..std::mem::take(&mut ready) {
                for _ in 0..16 {
                    if due <= now && limit.allows(now) {
                        (now, due, ready) = (now + dial, due + gap, ready + 1);
                    }
                }
                now += read;
            }
            longest = longest.max(now - began);
        }
        longest
    }

    #[test]
    fn slow_connections_cannot_keep_first_tokens_waiting() {
        assert!(longest_pass(|_| DialLimit::NONE) > Nanos::from_secs(60));
        assert!(longest_pass(|now| DialLimit::NONE.in_pass(Lane::Urgent, now)) < ms(12));
    }

    #[test]
    fn urgent_passes_do_not_extend_the_streaming_pass_that_they_interrupt() {
        let streaming = DialLimit::NONE.in_pass(Lane::Streaming, ms(1000));
        assert!(streaming.in_pass(Lane::Urgent, ms(1400)).allows(ms(1405)));
        assert!(!streaming.in_pass(Lane::Urgent, ms(1400)).allows(ms(1411)));
        assert!(!streaming.in_pass(Lane::Urgent, ms(1600)).allows(ms(1600)));
    }
}
