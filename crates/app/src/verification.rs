//! The result of checking a JSON report against its files.

use std::fmt;

use audit::Mismatch;
use render::printable;
use serde::Serialize;
use words::Code;

const MAX_LISTED: usize = 40;

/// Whether a JSON report follows from its files, and whatever differs.
#[derive(Serialize)]
pub struct Verification {
    pub format: u32,
    pub verified: bool,
    /// What is wrong with its files.
    pub files: Vec<String>,
    pub figures: Vec<Mismatch>,
    /// Another version wrote it, so its wording was not compared.
    pub figures_only: bool,
    /// False if it has no digests, so that a changed file shows only where a figure moves.
    pub files_checked: bool,
    /// Findings that this version raises and the report lacks.
    pub unstated_findings: Vec<Code>,
    /// What the report is of, such as "the sweep".
    #[serde(skip)]
    pub subject: String,
    #[serde(skip)]
    pub file_count: usize,
}

impl fmt::Display for Verification {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.verified {
            return self.list_problems(out);
        }
        write!(out, "VERIFIED: every figure of {} follows from its files", printable(&self.subject))?;
        if self.files_checked {
            write!(out, " ({}), which are unchanged", self.file_count)?;
        } else {
            write!(out, " as they are now. It has no digests, so whether they have changed was NOT checked")?;
        }
        if self.figures_only {
            write!(out, ". It says that another version of goodput wrote it, ")?;
            write!(out, "so its row, findings and checklist were NOT checked")?;
            if !self.unstated_findings.is_empty() {
                write!(out, "; it lacks these findings: {}", self.unstated())?;
            }
        }
        writeln!(out, ".")
    }
}

impl Verification {
    fn unstated(&self) -> String {
        self.unstated_findings.iter().map(|code| code.as_str()).collect::<Vec<_>>().join(", ")
    }

    fn list_problems(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "NOT VERIFIED")?;
        let figures = self.figures.iter().take(MAX_LISTED).map(|Mismatch { key, stated, recomputed }| {
            let (stated, recomputed) = (stated.to_string(), recomputed.to_string());
            format!("{key}: the JSON report says {stated:.200}, and the files give {recomputed:.200}")
        });
        for line in self.files.iter().cloned().chain(figures) {
            writeln!(out, "  - {}", printable(&line))?;
        }
        if self.figures.len() > MAX_LISTED {
            writeln!(out, "  - and {} more; --json lists all", self.figures.len() - MAX_LISTED)?;
        }
        if self.figures_only && self.files.is_empty() && !self.unstated_findings.is_empty() {
            writeln!(
                out,
                "Another version of goodput wrote it, and this one finds more in the same files: {}.",
                self.unstated()
            )?;
            writeln!(
                out,
                "That may be why they differ. `goodput report` explains each, and gives the corrected figures."
            )?;
        } else if self.figures_only && self.files.is_empty() {
            writeln!(
                out,
                "Another version of goodput wrote it, so a result that has since been corrected may be why."
            )?;
        }
        Ok(())
    }
}
