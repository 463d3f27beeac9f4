//! `manifest.json`: what was measured, and how. It holds no secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Merged, Nanos, Shard, Simulation, Slo, SourceFile, Workload};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub run_id: String,
    /// The wall-clock time of the ledger's origin, in RFC 3339.
    pub started_at: String,
    pub target: Target,
    pub server: Server,
    /// What the user declared. Null is unknown.
    pub declared: BTreeMap<String, Option<String>>,
    pub workload: Workload,
    pub load: Load,
    pub slo: Option<Slo>,
    pub client: Client,
    /// Where the run was played on virtual time, and nothing was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulation: Option<Simulation>,
    /// The part of the load that this ledger holds. All else describes the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<Merged>,
}

impl Manifest {
    /// What a reader needs to know and no server reliably tells.
    pub const DECLARABLE: [&str; 5] = ["checkpoint", "precision", "hardware", "devices", "topology"];

    /// Prompts are meant to share their openings, so a cache that serves them flatters nothing.
    pub fn expects_cache_hits(&self) -> bool {
        self.load.trace.as_ref().is_some_and(|trace| trace.shares_blocks)
            || self.workload.classes.iter().any(|class| class.prefix.is_some() || class.turns.is_some())
    }

    /// The load that this ledger holds.
    pub fn own_pattern(&self) -> Pattern {
        self.shard.unwrap_or(Shard::WHOLE).load(self.load.pattern)
    }

    /// The length of its own window, if that is fixed.
    pub fn window(&self) -> Option<Nanos> {
        let StopRule::Duration(length) = self.load.stop else { return None };
        Some(self.merged.as_ref().and_then(|merged| merged.window_ns).unwrap_or(length))
    }

    /// The ledger's origin, from the Unix epoch.
    pub fn epoch(&self) -> Option<Nanos> {
        i64::try_from(self.started_at.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok().map(Nanos)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Without credentials or query values.
    pub url: String,
    /// Every URL, where the load was spread over several. `url` is the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<String>,
    pub api: Api,
    pub model: String,
    /// Names only.
    pub headers: Vec<String>,
    /// Every field of a request but the model, the prompt, its limit, and any that a dataset's row adds.
    pub body: Map<String, Value>,
    /// The field that holds each request's limit.
    pub limit_field: Option<String>,
}

impl Target {
    /// JetStream does not say which model it serves.
    pub const UNNAMED: &str = "(unnamed)";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[default]
    Chat,
    Completions,
    Responses,
    Anthropic,
    /// Over gRPC.
    Jetstream,
    JetstreamHttp,
}

impl Api {
    pub fn key(self) -> &'static str {
        ["chat", "completions", "responses", "anthropic", "jetstream", "jetstream_http"][self as usize]
    }

    pub fn is_jetstream(self) -> bool {
        matches!(self, Self::Jetstream | Self::JetstreamHttp)
    }
}

/// What the server says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub software: Option<String>,
    pub version: Option<String>,
    pub simulated: bool,
    /// The most tokens that one request may hold, input and output.
    pub context_tokens: Option<u32>,
    pub slots: Option<u32>,
    pub details: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// Under steps or a trace, its rate is the mean.
    pub pattern: Pattern,
    /// How the rate changes from the end of warm-up. The last rate holds afterwards.
    #[serde(default)]
    pub steps: Vec<Step>,
    pub bursts: Option<Bursts>,
    pub trace: Option<Replay>,
    pub stop: StopRule,
    pub warmup: Warmup,
    /// The longest that the window's tasks are followed after it closes. Null is to their end.
    pub cooldown_ns: Option<Nanos>,
    pub retries: u32,
    pub backoff_ns: Nanos,
    pub timeout_ns: Nanos,
}

/// The rate goes evenly from one value to the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub from: f64,
    pub to: f64,
    pub length_ns: Nanos,
}

/// Spells at `factor` times the rate between them. Their lengths and spacing are random, with these means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bursts {
    pub factor: f64,
    pub length_ns: Nanos,
    pub every_ns: Nanos,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub file: SourceFile,
    pub speed: f64,
    /// On the trace's own clock, from its first row.
    pub slice_ns: Option<[Nanos; 2]>,
    /// Its rows name blocks that prompts share.
    pub shares_blocks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "loop", rename_all = "snake_case")]
pub enum Pattern {
    Closed { concurrency: u32 },
    Open { rate: f64, arrival: Arrival, max_in_flight: Option<u32> },
}

impl Pattern {
    /// The most tasks in flight at once.
    pub fn slots(self) -> Option<u32> {
        match self {
            Self::Closed { concurrency } => Some(concurrency),
            Self::Open { max_in_flight, .. } => max_in_flight,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Arrival {
    Poisson,
    Constant,
    /// A shape below 1 is burstier than Poisson, and one above is more even.
    Gamma {
        shape: f64,
    },
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopRule {
    Requests(u64),
    #[serde(rename = "duration_ns")]
    Duration(Nanos),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warmup {
    Requests(u64),
    #[serde(rename = "duration_ns")]
    Duration(Nanos),
}

impl Warmup {
    pub const NONE: Self = Self::Requests(0);

    pub fn is_none(self) -> bool {
        matches!(self, Self::Requests(0) | Self::Duration(Nanos::ZERO))
    }
}

/// The load generator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub tool: String,
    pub version: String,
    pub platform: String,
    pub workers: usize,
    pub timestamps: Stamps,
}

/// Where the times of received bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stamps {
    /// The kernel's note of when each packet arrived.
    Kernel,
    /// The clock, read once the read returns.
    Read,
    /// Those of a simulation.
    Virtual,
}
