//! The columns of requests that embed, rerank or transcribe, and of uploads.

use ledger::{Api, Ending, Nanos, Task, Units, Upload, WordErrors};
use words::Unit;

use crate::Result;
use crate::rows::Sparse;
use crate::table::{Cells, Column, Header, Row};

const COUNTS: [&str; 5] =
    ["batch_inputs", "vector_dimensions", "word_errors", "reference_words", "upload_bytes"];
const TIMES: [&str; 2] = ["audio_length", "uploaded"];

/// Those columns of a table, and what its rows hold in them.
#[derive(Default)]
pub(crate) struct PayloadRows {
    api: Option<Column>,
    /// In the order of [`COUNTS`] and [`TIMES`].
    counts: [(Option<Column>, Sparse<u32>); 5],
    times: [(Option<Column>, Sparse<Nanos>); 2],
    units: Vec<Unit>,
}

impl PayloadRows {
    /// `None` if the table has none of them.
    pub fn find(header: &Header) -> Option<Self> {
        let counts = COUNTS.map(|field| (header.get(field), Sparse::default()));
        let times = TIMES.map(|field| (header.get(field).filter(|it| it.unit.is_some()), Sparse::default()));
        counts.iter().map(|it| it.0).chain(times.iter().map(|it| it.0)).flatten().next()?;
        Some(Self { api: header.get("request_api"), counts, times, units: Vec::new() })
    }

    /// Reads the row that has the index `at`.
    pub fn read(&mut self, at: usize, row: &Row, cells: &Cells) -> Result<()> {
        for (column, values) in &mut self.counts {
            values.set(at, cells.count(row, *column)?);
        }
        for (column, values) in &mut self.times {
            values.set(at, cells.time(row, *column)?);
        }
        let unit = self.unit(at);
        if !self.units.contains(&unit) {
            self.units.push(unit);
        }
        Ok(())
    }

    fn unit(&self, at: usize) -> Unit {
        let (inputs, audio_ns) = (self.counts[0].1.get(at), self.times[0].1.get(at));
        ledger::Origin { inputs, audio_ns, ..Default::default() }.unit()
    }

    /// The API of a row that has been read, unless it generates text.
    pub fn api(&self, at: usize, row: &Row) -> Option<Api> {
        match self.unit(at) {
            Unit::Inputs if row.text(self.api) == Some(Api::Rerank.key()) => Some(Api::Rerank),
            Unit::Inputs => Some(Api::Embeddings),
            Unit::AudioSeconds => Some(Api::Transcriptions),
            Unit::Tokens | Unit::Requests => None,
        }
    }

    pub fn units(&self) -> Units {
        Units::of(self.units.iter().copied())
    }

    /// Gives a request what its first row says of it.
    pub fn describe(&self, at: usize, task: &mut Task) {
        let [inputs, _, errors, words, _] = self.counts.each_ref().map(|it| it.1.get(at));
        (task.origin.inputs, task.origin.audio_ns) = (inputs, self.times[0].1.get(at));
        task.word_errors = errors.zip(words).map(|(errors, words)| WordErrors { errors, words });
    }

    /// `zero` is the time on the log's clock that the requests' times count from.
    pub fn describe_attempt(&self, at: usize, zero: Nanos, ending: &mut Ending) {
        let [_, dimensions, .., bytes] = self.counts.each_ref().map(|it| it.1.get(at));
        let upload = bytes.zip(self.times[1].1.get(at));
        ending.dimensions = dimensions;
        ending.upload = upload.map(|(bytes, ended)| Upload { bytes: bytes.into(), ended_ns: ended - zero });
    }
}
