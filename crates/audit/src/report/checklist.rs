//! The checklist: six things that a benchmark must show before its figure can be relied on.

use serde::Serialize;
use words::Text;

/// One line of the checklist.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub item: ChecklistItem,
    pub status: CheckStatus,
    /// What it rests on if it is satisfied, and otherwise the evidence to obtain.
    pub evidence: Text,
}

/// What a line of the checklist is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChecklistItem {
    Workload,
    Configuration,
    Timing,
    Quality,
    Output,
    Scaling,
}

/// Whether the run gives the evidence that a line asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Satisfied,
    Doubtful,
    Missing,
}
