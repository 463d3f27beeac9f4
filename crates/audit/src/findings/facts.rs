//! What the findings are raised from.

use ledger::LedgerSummary;
use words::Text;

use crate::anomalies::Anomalies;
use crate::tally::Tally;
use crate::{RunReport, State};

/// A report's figures, and what else the audit saw.
pub(crate) struct Facts<'a> {
    pub report: &'a RunReport,
    pub closing: &'a LedgerSummary,
    pub tally: &'a Tally,
    pub anomalies: &'a Anomalies,
    /// The attainment that `--require` asks for.
    pub required: Option<f64>,
    pub required_sessions: Option<f64>,
    pub is_chosen_by_outcome: bool,
    pub seconds_after_warmup: f64,
}

/// A count with its noun, such as "3 answers". `None` for a count of zero, which raises no finding.
pub(super) fn if_any(count: u64, noun: fn(u64) -> Text) -> Option<Text> {
    (count > 0).then(|| noun(count))
}

impl Facts<'_> {
    /// A run that stopped early breaks many rules, all for the one reason.
    pub(super) fn was_cut_short(&self) -> bool {
        self.report.run.state == State::Interrupted
    }
}
