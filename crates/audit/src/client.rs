//! How well the load generator did its own job, over the attempts of the tasks that entered.

use ledger::{FaultKind, Nanos, Task};
use serde::Serialize;

use crate::Distribution;
use crate::samples::Samples;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClientReport {
    /// The client's own delays or failures may have changed the verdict.
    pub limited: bool,
    /// Tasks that missed, and might not have but for send lag or a time that is only an upper bound.
    pub doubtful_misses: u64,
    /// Attempts that failed for want of descriptors, ports or memory.
    pub own_failures: u64,
    /// From when a request was free to go until it was written, the wait for a connection apart.
    pub send_lag_ms: Distribution,
    /// Of the attempts that waited for a connection.
    pub connect_ms: Distribution,
    /// Of the tasks that waited for a slot under `--max-in-flight`.
    pub slot_wait_ms: Distribution,
    /// Reads that brought a token event.
    pub reads: u64,
    /// The share of them that brought more than one.
    pub coalesced_share: Option<f64>,
    /// Attempts whose single gaps were given up.
    pub gaps_given_up: u64,
    /// Requests written again because the server had closed the idle connection.
    pub resent: u64,
}

#[derive(Default)]
pub(crate) struct ClientTally {
    pub doubtful_misses: u64,
    own_failures: u64,
    send_lag: Samples,
    connect: Samples,
    slot_wait: Samples,
    total_lag: Nanos,
    total_time: Nanos,
    reads: u64,
    coalesced_reads: u64,
    gaps_given_up: u64,
    resent: u64,
}

impl ClientTally {
    /// A slot that stands empty for more than this share of the time lowers throughput noticeably.
    const MOST_LAG: f64 = 0.05;

    pub fn add(&mut self, task: &Task) {
        self.total_time += task.last_seen() - task.due;
        if let Some(first) = task.attempts.first().filter(|first| first.ready > task.due) {
            self.slot_wait.push(first.ready - task.due);
        }
        for attempt in &task.attempts {
            let ending = &attempt.ending;
            if let Some(lag) = attempt.send_lag() {
                self.send_lag.push(lag);
                self.total_lag += lag;
            }
            if ending.connect_ns > Nanos::ZERO {
                self.connect.push(ending.connect_ns);
            }
            self.own_failures +=
                u64::from(ending.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::Client));
            self.reads += u64::from(ending.reads);
            self.coalesced_reads += u64::from(ending.coalesced_reads);
            self.gaps_given_up += u64::from(ending.gaps_given_up);
            self.resent += u64::from(ending.resent);
        }
    }

    /// The share of the tasks' time that was send lag, if that held a closed loop back.
    pub fn idle_share(&self, is_closed_loop: bool) -> Option<f64> {
        let share = self.total_lag.secs() / self.total_time.secs();
        (is_closed_loop && share > Self::MOST_LAG).then_some(share)
    }

    pub fn report(self, is_closed_loop: bool) -> ClientReport {
        ClientReport {
            limited: self.doubtful_misses + self.own_failures > 0
                || self.idle_share(is_closed_loop).is_some(),
            doubtful_misses: self.doubtful_misses,
            own_failures: self.own_failures,
            send_lag_ms: self.send_lag.distribution(),
            connect_ms: self.connect.distribution(),
            slot_wait_ms: self.slot_wait.distribution(),
            reads: self.reads,
            coalesced_share: (self.reads > 0).then(|| self.coalesced_reads as f64 / self.reads as f64),
            gaps_given_up: self.gaps_given_up,
            resent: self.resent,
        }
    }
}
