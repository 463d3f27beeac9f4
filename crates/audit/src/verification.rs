//! The result of checking a JSON report against its files.

use serde::Serialize;
use words::{Code, Text};

use crate::{Mismatch, Provenance};

/// Whether a JSON report follows from its files, and whatever differs.
#[derive(Serialize)]
pub struct Verification {
    pub format: u32,
    pub verified: bool,
    /// What is wrong with its files.
    pub files: Vec<Text>,
    pub figures: Vec<Mismatch>,
    /// Another version wrote it, so its wording was not compared.
    pub figures_only: bool,
    /// False if it has no digests, so that a changed file shows only where a figure moves.
    pub files_checked: bool,
    /// Findings that this version raises and the report lacks.
    pub unstated_findings: Vec<Code>,
    /// What the report is of, such as "the sweep".
    #[serde(skip)]
    pub subject: Text,
    #[serde(skip)]
    pub file_count: usize,
    /// The run or log where it is now, and the report's options.
    #[serde(skip)]
    pub recomputed_from: Option<Provenance>,
}
