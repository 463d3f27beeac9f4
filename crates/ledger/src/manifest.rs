//! `manifest.json`: what was measured, and how. It holds no secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{InputTokens, Nanos, OutputTokens, Slo};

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
}

impl Manifest {
    /// What a reader needs to know and no server reliably tells.
    pub const DECLARABLE: [&str; 5] = ["checkpoint", "precision", "hardware", "devices", "topology"];

    /// The ledger's origin, from the Unix epoch.
    pub fn epoch(&self) -> Option<Nanos> {
        i64::try_from(self.started_at.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok().map(Nanos)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Without credentials or query values.
    pub url: String,
    pub api: Api,
    pub model: String,
    /// Names only.
    pub headers: Vec<String>,
    /// Every field of a request but the model and the prompt.
    pub body: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[default]
    Chat,
    Completions,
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
pub struct Workload {
    pub input_tokens: InputTokens,
    pub output_tokens: OutputTokens,
    pub tokenizer: Option<String>,
    /// With `seed` and the prompt's length, this fixes every prompt.
    pub salt: String,
    pub seed: u64,
    pub calibration: Option<Calibration>,
}

/// Prompts of `length` words (tokens, with a tokenizer) were found to give the server `server_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calibration {
    pub length: u32,
    /// Null when `length` was inferred from probes of other lengths.
    pub server_tokens: Option<InputTokens>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub pattern: Pattern,
    pub stop: StopRule,
    pub warmup: Warmup,
    /// The longest that the window's tasks are followed after it closes. Null is to their end.
    pub cooldown_ns: Option<Nanos>,
    pub retries: u32,
    pub backoff_ns: Nanos,
    pub timeout_ns: Nanos,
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
}
