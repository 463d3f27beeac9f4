//! Counts of the requests and tokens in the window.

use std::collections::BTreeMap;

use ledger::{Corruption, FaultKind, Metric, Outcome};
use serde::Serialize;

/// How many requests were scheduled in the window, and what became of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub tasks: Tasks,
    /// Their attempts, retries included.
    pub attempts: Option<u64>,
    pub misses: Misses,
    /// Why attempts did not complete.
    pub reasons: Vec<Reason>,
}

/// Requests by outcome. `entered` is all those scheduled in the window, and is the sum of the five outcomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tasks {
    pub entered: Option<u64>,
    pub completed: Option<u64>,
    pub failed: Option<u64>,
    pub timed_out: Option<u64>,
    pub cancelled: Option<u64>,
    pub unfinished: Option<u64>,
    /// Unknown if no completed request can be judged.
    pub good: Option<u64>,
    /// Completed, and neither good nor a miss on this evidence.
    pub unjudged: Option<u64>,
}

/// The requests that were not good, by cause. One request may have several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Misses {
    /// Completed, and over a limit.
    pub latency: Option<u64>,
    /// Failed a quality check. With no check, none does.
    pub quality: Option<u64>,
    /// Had corrupted output. Absent unless answers were checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corrupted: Option<u64>,
    #[serde(skip)]
    pub by_corruption: BTreeMap<Corruption, u64>,
    /// Not completed, or completed with no output.
    pub incomplete: Option<u64>,
    pub any: Option<u64>,
    /// A request that misses two limits is under both.
    pub by_limit: BTreeMap<Metric, Option<u64>>,
}

/// One way in which attempts ended without completing, and how often.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub outcome: Outcome,
    /// Null where the ledger has no end, or the request was never sent.
    pub kind: Option<FaultKind>,
    pub http_status: Option<u16>,
    /// Requests that ended this way.
    pub tasks: u64,
    /// Attempts that did, retried ones too.
    pub attempts: u64,
    /// One of the messages.
    pub example: String,
}

/// The tokens delivered inside the window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tokens {
    pub input: Option<u64>,
    pub generated: Option<u64>,
    pub good: Option<u64>,
    /// What was delivered and what of that is good, in the unit of its goodput.
    #[serde(skip)]
    pub work: [Option<f64>; 2],
    #[serde(skip)]
    pub billed: crate::BilledTokens,
}
