//! Recorded traffic: when each request came, and how long it was.

use std::ops::Range;
use std::sync::Arc;

use ledger::{Nanos, SourceFile};

use crate::Scripts;

/// A recording of production traffic, to be replayed.
#[derive(Clone)]
pub struct Trace {
    pub file: SourceFile,
    /// The requests that arrive by themselves, in order of time. In a session, that is only the first turn.
    pub rows: Vec<TraceRow>,
    /// False if the file has sessions and does not say when they begin. Their times are then drawn, at a rate of one.
    pub is_timed: bool,
    /// The ids of the prefix blocks of all rows, end to end.
    pub blocks: Vec<u64>,
    pub block_tokens: u32,
    /// Its sessions, if any has more than one request.
    pub scripts: Option<Arc<Scripts>>,
    /// The session of each row, by the row's number, where the rows are sent at their own times. Otherwise empty.
    pub session_of_row: Vec<u32>,
}

/// One request of a trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceRow {
    pub number: u32,
    pub at: Nanos,
    pub input: Option<u32>,
    pub output: Option<u32>,
    /// Its part of [`Trace::blocks`].
    pub blocks: Range<u32>,
}

impl Trace {
    pub fn length(&self) -> Nanos {
        self.rows.last().zip(self.rows.first()).map_or(Nanos::ZERO, |(last, first)| last.at - first.at)
    }

    /// The mean requests a second. `None` if all rows are at one instant.
    pub fn rate(&self) -> Option<f64> {
        (self.length() > Nanos::ZERO).then(|| (self.rows.len() - 1) as f64 / self.length().secs())
    }

    pub fn retain(&mut self, keep: impl FnMut(&TraceRow) -> bool) {
        self.rows.retain(keep);
        self.file.rows = self.rows.len() as u64;
    }

    /// A row whose time cannot belong with the rest, as an unset date of 1970 does not, and its distance from them.
    /// That is a year anywhere, or at either end a day that is also a hundred times what the rest lasts.
    pub fn stray(&self) -> Option<(&TraceRow, Nanos)> {
        const DAY: Nanos = Nanos::from_secs(86_400);
        let rows = &self.rows;
        let gap = |after: usize| rows[after].at - rows[after - 1].at;
        let widest = (1..rows.len()).max_by_key(|&after| gap(after)).filter(|&after| gap(after) > DAY)?;
        let (before, after) = rows.split_at(widest);
        let (few, rest, row) = if before.len() < after.len() {
            (before, after, &before[widest - 1])
        } else {
            (after, before, &after[0])
        };
        let rest_lasts = rest[rest.len() - 1].at - rest[0].at;
        let is_outlier =
            rest.len() > 1 && few.len() <= rows.len().div_ceil(100) && gap(widest) > rest_lasts.scaled(100.0);
        (is_outlier || gap(widest) > DAY.scaled(366.0)).then_some((row, gap(widest)))
    }

    /// Notes which session each row is of, so that the report can judge sessions that are not played as such.
    pub fn label_rows(&mut self, scripts: &Scripts) {
        let last = scripts.steps().map(|step| step.row).max().unwrap_or(0);
        self.session_of_row = vec![0; last as usize + 1];
        for (session, script) in (0..).zip(&scripts.sessions) {
            script.steps.iter().for_each(|step| self.session_of_row[step.row as usize] = session);
        }
    }

    pub(crate) fn blocks_of(&self, row: usize) -> &[u64] {
        let Range { start, end } = self.rows[row].blocks;
        &self.blocks[start as usize..end as usize]
    }
}
