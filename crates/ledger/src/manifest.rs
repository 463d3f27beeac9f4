//! `manifest.json`: what was measured, and how. It holds no secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Api, FinishRules, Load, Merged, Nanos, Pattern, Shard, Simulation, Slo, Statistic, StopRule, Workload,
};

/// The description of a run: its server, workload, load, SLO and load generator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub run_id: String,
    /// The wall-clock time of the ledger's origin, in RFC 3339.
    pub started_at: String,
    pub target: Target,
    pub server: Server,
    /// The settings that the user declared, such as the hardware. Null is unknown.
    pub declared: BTreeMap<String, Option<String>>,
    pub workload: Workload,
    pub load: Load,
    pub slo: Option<Slo>,
    /// The percentiles that its reports show, in place of the usual ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub percentiles: Vec<Statistic>,
    pub client: Client,
    /// The flags that say what was sent and where, with secrets masked, so that a report can suggest the next run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// Present if the run was simulated on virtual time, and nothing was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulation: Option<Simulation>,
    /// The part of the load that this ledger holds. Every other field describes the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<Merged>,
}

impl Manifest {
    /// The settings that a reader needs to know and that no server reliably reports.
    pub const DECLARABLE: [&str; 5] = ["checkpoint", "precision", "hardware", "devices", "topology"];

    /// Whether prompts are meant to share prefixes, so that prefix cache hits do not flatter the result.
    pub fn expects_cache_hits(&self) -> bool {
        self.load.trace.as_ref().is_some_and(|trace| trace.shares_blocks)
            || self.workload.system.is_some()
            || self.workload.classes.iter().any(|class| class.prefix.is_some() || class.turns.is_some())
    }

    /// The load that this ledger holds.
    pub fn own_pattern(&self) -> Pattern {
        self.shard.unwrap_or(Shard::WHOLE).load(self.load.pattern)
    }

    /// The length of the measured window, if the run has a fixed duration.
    pub fn window(&self) -> Option<Nanos> {
        let StopRule::Duration(length) = self.load.stop else { return None };
        Some(self.merged.as_ref().and_then(|merged| merged.window_ns).unwrap_or(length))
    }

    /// The ledger's origin, from the Unix epoch.
    pub fn epoch(&self) -> Option<Nanos> {
        i64::try_from(self.started_at.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok().map(Nanos)
    }
}

/// Where the requests were sent, and what each held besides its prompt.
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
    /// The names of the extra headers, without their values.
    pub headers: Vec<String>,
    /// Every field of a request except the model, the prompt, the output limit, and any that a dataset's row
    /// adds.
    pub body: Map<String, Value>,
    /// The field that holds each request's output limit, such as `max_tokens`.
    pub limit_field: Option<String>,
    /// What the user said that this server's finish reasons mean.
    #[serde(default, skip_serializing_if = "FinishRules::is_empty")]
    pub finish_reasons: FinishRules,
}

impl Target {
    /// The model's name for JetStream, which does not say which model it serves.
    pub const UNNAMED: &str = "(unnamed)";
    /// The model of the simulated server that `goodput demo` starts, and that ends with it.
    pub const DEMO: &str = "demo";
}

/// What the server reports about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub software: Option<String>,
    pub version: Option<String>,
    pub simulated: bool,
    /// The most tokens that one request may hold, input and output.
    pub context_tokens: Option<u32>,
    /// The most requests that it runs at once.
    pub slots: Option<u32>,
    pub details: Map<String, Value>,
}

/// The load generator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub tool: String,
    pub version: String,
    pub platform: String,
    pub workers: usize,
    pub timestamps: TimestampSource,
}

/// Where the times of received bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimestampSource {
    /// The kernel's timestamp of each packet.
    Kernel,
    /// The clock, when the read returns.
    Read,
    /// A simulation's virtual clock.
    Virtual,
}
