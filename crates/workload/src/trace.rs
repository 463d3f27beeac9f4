//! Recorded traffic: when each request came, and how long it was.

use std::ops::Range;

use ledger::{Nanos, SourceFile};

#[derive(Clone)]
pub struct Trace {
    pub file: SourceFile,
    /// In order of time.
    pub rows: Vec<TraceRow>,
    /// The names of the blocks that the rows' prompts are made of.
    pub blocks: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceRow {
    pub number: u32,
    pub at: Nanos,
    pub input: Option<u32>,
    pub output: Option<u32>,
    pub blocks: Range<u32>,
}

impl Trace {
    /// As Mooncake publishes them.
    pub const BLOCK_TOKENS: u32 = 512;

    pub fn length(&self) -> Nanos {
        self.rows.last().zip(self.rows.first()).map_or(Nanos::ZERO, |(last, first)| last.at - first.at)
    }

    /// Unknown if all its rows are at one instant.
    pub fn rate(&self) -> Option<f64> {
        (self.length() > Nanos::ZERO).then(|| (self.rows.len() - 1) as f64 / self.length().secs())
    }

    pub fn retain(&mut self, keep: impl FnMut(&TraceRow) -> bool) {
        self.rows.retain(keep);
        self.file.rows = self.rows.len() as u64;
    }

    pub(crate) fn blocks_of(&self, row: &TraceRow) -> &[u64] {
        &self.blocks[row.blocks.start as usize..row.blocks.end as usize]
    }
}
