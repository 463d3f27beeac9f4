//! What the server's own metrics say at this moment.

use ledger::{Nanos, Scrape, Series};
use serde::Serialize;

/// A scrape stands for the present until two more are overdue by this much.
const GRACE: Nanos = Nanos::from_secs(2);

/// The server's queue and KV cache, over all replicas. Each is unknown if a source that has it has stopped answering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ServerGauges {
    /// Requests that wait in the server's queue.
    pub waiting: Option<f64>,
    /// The share of the KV cache that is in use.
    pub kv_used: Option<f64>,
}

impl ServerGauges {
    /// `latest` has each source's last scrape that succeeded.
    pub fn at(now: Nanos, latest: &[Scrape], interval: Nanos) -> Self {
        let is_fresh = |scrape: &Scrape| now - scrape.at_ns <= interval + interval + GRACE;
        let sum_and_count = |series: Series| {
            let mut sources: Vec<_> =
                latest.iter().filter(|it| it.reading.values.contains_key(&series)).collect();
            // Dynamo's front end counts the same requests as the engines behind it.
            let is_engine = |scrape: &&Scrape| scrape.reading.software.as_deref() != Some("Dynamo");
            if sources.iter().any(is_engine) {
                sources.retain(is_engine);
            }
            let sum: f64 = sources.iter().map(|scrape| scrape.reading.values[&series]).sum();
            let is_known = !sources.is_empty() && sources.iter().copied().all(is_fresh);
            is_known.then_some((sum, sources.len() as f64))
        };
        Self {
            waiting: sum_and_count(Series::Waiting).map(|(sum, _)| sum),
            kv_used: sum_and_count(Series::KvUsed).map(|(sum, count)| sum / count),
        }
    }
}
