//! Recorded traffic: when each request came, and how long it was.

use std::ops::Range;

use ledger::{Nanos, SourceFile};

/// A recording of production traffic, to be replayed.
#[derive(Clone)]
pub struct Trace {
    pub file: SourceFile,
    /// In order of time.
    pub rows: Vec<TraceRow>,
    /// The ids of the prefix blocks of all rows, end to end.
    pub blocks: Vec<u64>,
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
    /// The size of a prefix block in Mooncake's traces.
    pub const BLOCK_TOKENS: u32 = 512;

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

    pub(crate) fn blocks_of(&self, row: usize) -> &[u64] {
        let Range { start, end } = self.rows[row].blocks;
        &self.blocks[start as usize..end as usize]
    }
}
