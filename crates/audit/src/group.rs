//! The figures of one class of a mix, one turn of the conversations, or one replica. Rates are over the run's whole window.

use ledger::Slo;
use serde::Serialize;

use crate::{Figures, Latencies, LengthReport, Misses, Tasks, Tokens, Worksheet};

/// Later turns are counted with this one.
pub(crate) const LAST_TURN: u32 = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    #[serde(rename = "name")]
    Class(String),
    Turn(u32),
    #[serde(rename = "url")]
    Replica(String),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub part: Part,
    /// A class's limits.
    pub slo: Option<Slo>,
    pub tasks: Tasks,
    pub misses: Misses,
    pub tokens: Tokens,
    pub figures: Figures,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
}

impl Group {
    pub(crate) fn new(part: Part, sheet: Worksheet) -> Self {
        let Worksheet { tasks, misses, tokens, figures, latency_ms, lengths, slo, .. } = sheet;
        let slo = match &part {
            Part::Class(name) => Some(slo.classes.get(name).unwrap_or(&slo.limits).clone()),
            _ => None,
        };
        Self { part, slo, tasks, misses, tokens, figures, latency_ms, lengths }
    }
}
