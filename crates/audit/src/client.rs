//! How well the load generator did its own job, over the attempts of the requests in the window.

use ledger::{FaultKind, Nanos, Task};
use serde::Serialize;

use crate::samples::Samples;
use crate::{Distribution, Verdict};

/// The load generator's own delays and failures.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ClientReport {
    /// The client's own delays or failures may have changed the verdict.
    pub limited: bool,
    /// Requests that missed, and might not have but for send lag or a time that is only an upper bound.
    pub doubtful_misses: u64,
    /// Attempts that failed for want of descriptors, ports or memory.
    pub own_failures: u64,
    /// From when a request was free to go until it was written, the wait for a connection apart.
    pub send_lag_ms: Distribution,
    /// The time to connect, over the attempts that had to.
    pub connect_ms: Distribution,
    /// The wait for a slot under `--max-in-flight`, over the requests that had to wait.
    pub slot_wait_ms: Distribution,
    /// Reads that brought a token event.
    pub reads: u64,
    /// The share of them that brought more than one.
    pub coalesced_share: Option<f64>,
    /// Attempts whose single gaps were given up.
    pub gaps_given_up: u64,
    /// Requests written again because the server had closed the idle connection.
    pub resent: u64,
    /// The share of the requests' time that was send lag, if that held a closed loop back.
    #[serde(skip)]
    pub(crate) idle_share: Option<f64>,
}

#[derive(Default)]
pub(crate) struct ClientTally {
    /// Its counts are kept as the requests come, and the rest is filled in at the end.
    counts: ClientReport,
    send_lag: Samples,
    connect: Samples,
    slot_wait: Samples,
    total_lag: Nanos,
    total_time: Nanos,
    coalesced_reads: u64,
    /// Where every request is refused at once, the pauses between them cost no throughput.
    has_completed: bool,
}

impl ClientTally {
    /// A slot that stands empty for more than this share of the time lowers throughput noticeably.
    const MAX_LAG: f64 = 0.05;

    pub fn add(&mut self, task: &Task, verdict: Verdict) {
        let counts = &mut self.counts;
        counts.doubtful_misses += u64::from(verdict.doubtful);
        self.has_completed |= task.completing_attempt().is_some();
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
            let fault = ending.error.as_ref().map(|fault| fault.kind);
            counts.own_failures += u64::from(fault == Some(FaultKind::Client));
            counts.reads += u64::from(ending.reads);
            self.coalesced_reads += u64::from(ending.coalesced_reads);
            counts.gaps_given_up += u64::from(ending.gaps_given_up);
            counts.resent += u64::from(ending.resent);
        }
    }

    pub fn report(self, is_closed_loop: bool) -> ClientReport {
        let lag_share = self.total_lag.secs() / self.total_time.secs();
        let idle_share =
            (is_closed_loop && self.has_completed && lag_share > Self::MAX_LAG).then_some(lag_share);
        let ClientReport { doubtful_misses, own_failures, reads, .. } = self.counts;
        ClientReport {
            limited: doubtful_misses + own_failures > 0 || idle_share.is_some(),
            idle_share,
            send_lag_ms: self.send_lag.distribution(),
            connect_ms: self.connect.distribution(),
            slot_wait_ms: self.slot_wait.distribution(),
            coalesced_share: (reads > 0).then(|| self.coalesced_reads as f64 / reads as f64),
            ..self.counts
        }
    }
}
