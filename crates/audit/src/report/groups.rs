//! The figures of each class of a mix, turn of the conversations, and replica. Rates are over the whole window.

use ledger::Slo;
use serde::Serialize;
use words::Unit;

use super::counts::{Misses, Tasks, Tokens};
use super::figures::{Figures, Latencies};
use crate::LengthReport;

/// What the requests of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKey {
    #[serde(rename = "name")]
    Class(String),
    Turn(u32),
    #[serde(rename = "url")]
    Replica(String),
}

/// The figures of one class, turn or replica.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub key: GroupKey,
    /// A class's limits.
    pub slo: Option<Slo>,
    #[serde(skip_serializing_if = "Unit::is_tokens")]
    pub unit: Unit,
    pub tasks: Tasks,
    pub misses: Misses,
    pub tokens: Tokens,
    pub figures: Figures,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
}

/// The requests, grouped in each way that applies to the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Groups {
    pub classes: Vec<Group>,
    pub turns: Vec<Group>,
    pub replicas: Vec<Group>,
}
