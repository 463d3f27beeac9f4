//! What an audit is given: the source of the requests, and what the reader asks of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::{FinishRules, Log, Manifest, Metrics, Nanos, Slo, Statistic};

use crate::{Every, Grouping, Interval, Keep};

/// The run or log to audit.
#[derive(Clone, Debug)]
pub enum Subject {
    /// `start` is the end of warm-up, if the run got that far.
    Run { manifest: Box<Manifest>, start: Option<Nanos> },
    /// Its times count from its first measured request.
    Log(Box<Log>),
}

impl Subject {
    /// The kinds of its requests.
    pub fn units(&self) -> ledger::Units {
        match self {
            Self::Run { manifest, .. } => manifest.workload.units(),
            Self::Log(log) => log.units,
        }
    }

    /// What finish reasons mean: as the run was told, and then as the reader says.
    pub fn finish_rules(&self, options: &AuditOptions) -> FinishRules {
        match self {
            Self::Run { manifest, .. } => {
                manifest.target.finish_reasons.overridden_by(&options.finish_reasons)
            }
            Self::Log(_) => options.finish_reasons.clone(),
        }
    }
}

/// How to audit a finished run. Whatever is not given is the run's own.
#[derive(Clone, Debug, Default)]
pub struct AuditOptions {
    /// It replaces the SLO of every class.
    pub slo: Option<Slo>,
    /// Every limit is taken at this multiple.
    pub slo_factor: Option<f64>,
    /// The percentiles to show, in place of the run's own choice.
    pub percentiles: Vec<Statistic>,
    pub window: Option<Interval>,
    /// The attainment to confirm at 95% confidence.
    pub require: Option<f64>,
    /// The same, of sessions.
    pub require_sessions: Option<f64>,
    /// Settings from `--set`, which add to or replace those recorded.
    pub declared: BTreeMap<String, String>,
    /// Verdicts from an outside evaluator are joined to the requests.
    pub is_graded: bool,
    /// The requests were chosen by how they ended.
    pub is_chosen_by_outcome: bool,
    pub finish_reasons: FinishRules,
    pub grouping: Grouping,
    /// The periods to report on.
    pub every: Option<Every>,
    pub keep: Keep,
    /// The server's scraped metrics, on the clock of the records.
    pub metrics: Option<Arc<Metrics>>,
}
