//! What the server's own metrics say of a run.

use std::collections::BTreeMap;

use ledger::Series;
use serde::Serialize;
use words::Text;

use crate::{Evidence, Figure};

/// The server's scraped metrics over the window, all sources together. Times are seconds from the end of warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ServerReport {
    pub evidence: Evidence,
    pub sources: Vec<SourceReport>,
    pub gauges: BTreeMap<Series, Option<Gauge>>,
    /// Each counter's increase, from the last scrape before the window to the first after it.
    pub counters: BTreeMap<Series, Option<f64>>,
    pub histograms: BTreeMap<Series, Option<ServerHistogram>>,
    /// These cover the whole ledger, warm-up too.
    pub counts: Vec<CountCheck>,
    /// A part is unknown unless the parts add up to the mean TTFT of the window's requests.
    pub ttft_ms: TtftSplit,
    /// The split of the requests that ended in the window, where `ttft_ms` leaves any of it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_ttft_ms: Option<TtftSplit>,
    pub limit: Bottleneck,
    /// Where the names of this server's metrics mislead.
    pub notes: Vec<Text>,
    #[serde(skip)]
    pub lines: BTreeMap<Series, GaugeLine>,
}

/// How the scraping of one metrics URL went.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceReport {
    pub url: String,
    pub software: Option<String>,
    pub scrapes: usize,
    pub failed: usize,
    pub slowest_ms: Option<f64>,
    /// Stretches of the window with no timely scrape.
    pub gaps_s: Vec<[f64; 2]>,
}

/// A gauge's mean and maximum over the window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gauge {
    pub mean: f64,
    pub max: f64,
    pub samples: usize,
    /// How many sources report it.
    pub sources: usize,
}

/// One of the server's latency histograms. A percentile is the bounds of its bucket, and the last bucket has no upper
/// one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ServerHistogram {
    pub count: f64,
    pub mean_ms: f64,
    pub p50_ms: Option<(f64, Option<f64>)>,
    pub p90_ms: Option<(f64, Option<f64>)>,
    pub p95_ms: Option<(f64, Option<f64>)>,
    pub p99_ms: Option<(f64, Option<f64>)>,
}

/// A gauge through time. A point with no value marks a gap.
pub type GaugeLine = Vec<(f64, Option<f64>)>;

/// The client's count of requests or tokens, against the server's counter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CountCheck {
    pub series: Series,
    /// The client's count, over the attempts that completed.
    pub ours: u64,
    /// The same, plus the most that the other attempts can have added. Null if that has no bound.
    pub ours_at_most: Option<u64>,
    pub server: Option<u64>,
    pub agreement: Agreement,
}

/// How the server's counter compares with the client's count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Equal,
    /// Between our bounds, or within a hundredth of them.
    Close,
    ServerMore,
    ServerLess,
    Unknown,
}

/// Mean TTFT split into its parts, since only means add up. It covers the attempts that completed between the scrapes
/// around the window, which are those that the server counted there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TtftSplit {
    pub attempts: usize,
    pub total: Figure,
    /// The wait for a slot under `--max-in-flight`, for an earlier attempt, and the client's own lag.
    pub client_wait: Figure,
    pub connecting: Figure,
    pub queue: Figure,
    pub prefill: Figure,
    /// The network, any gateway, the server's front end, and any wait that the server does not report.
    pub rest: Figure,
    /// The server's own TTFT.
    pub server: Figure,
}

/// What most likely held the run back, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bottleneck {
    /// Null if none is in sight.
    pub name: Option<BottleneckKind>,
    pub evidence: Text,
}

/// The resource that ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BottleneckKind {
    Client,
    KvCache,
    Slots,
    Prefill,
    /// Requests wait, and nothing shows for what.
    Queue,
}
