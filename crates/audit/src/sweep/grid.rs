//! A sweep of two things: the same loads at each of several request lengths.

use ledger::{Axis, Shape};
use serde::Serialize;

use super::Sweep;
use crate::{Provenance, RequireVerdict};

/// The report of a sweep that also varies the input or the output length.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Grid {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    /// There is at least one.
    pub sweeps: Vec<GridSweep>,
    /// The lengths that were asked for, and whose sweep has not begun.
    pub not_run: Vec<Shape>,
    pub provenance: Option<Provenance>,
}

/// The sweep at one request length.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GridSweep {
    #[serde(flatten)]
    pub shape: Shape,
    #[serde(flatten)]
    pub sweep: Sweep,
}

impl Grid {
    pub fn new(sweeps: Vec<GridSweep>, not_run: Vec<Shape>, provenance: Option<Provenance>) -> Self {
        Self { format: 1, kind: "grid", axis: sweeps[0].sweep.axis, sweeps, not_run, provenance }
    }

    /// It passes if every length has a load that does. `None` if nothing was required.
    pub fn verdict(&self) -> Option<RequireVerdict> {
        let worst = self.sweeps.iter().filter_map(|it| it.sweep.verdict()).max()?;
        Some(if self.not_run.is_empty() { worst } else { worst.max(RequireVerdict::Inconclusive) })
    }
}
