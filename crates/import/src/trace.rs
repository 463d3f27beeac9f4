//! Recorded traffic: the published traces, any table like them, and any ledger or log.

mod agents;
mod blocks;
mod corpus;
mod messages;
mod production;
mod scripts;
mod sessions;
mod table;
mod tracelab;
mod units;
mod weka;

use std::path::Path;
use std::sync::Arc;

use ledger::{Nanos, Outcome, Phase, StoredRun, Task};
use workload::{Scripts, Trace, TraceRow};

pub use self::agents::is_agent_trace;
pub(crate) use self::agents::is_weka;
pub(crate) use self::table::is_trace_field;
use crate::dataset::is_dataset_field;
use crate::{Error, Input, Reader, Result, recognise};

const MAX_TOKENS: u32 = 10_000_000;
const LONGEST_DELAY: Nanos = Nanos::from_secs(31 * 86_400);

/// A [`Trace`] without its file.
struct Contents {
    rows: Vec<TraceRow>,
    blocks: Vec<u64>,
    block_tokens: u32,
    is_timed: bool,
    scripts: Option<Arc<Scripts>>,
}

impl From<Vec<TraceRow>> for Contents {
    fn from(rows: Vec<TraceRow>) -> Self {
        Self { rows, blocks: Vec::new(), block_tokens: blocks::USUAL, is_timed: true, scripts: None }
    }
}

impl Reader {
    /// Reads arrivals to replay, in order of time and counted from the first.
    pub fn trace(&mut self, path: &Path) -> Result<Trace> {
        let mut trace = self.read_trace(path, true)?;
        trace.rows.sort_by_key(|row| row.at);
        let first = trace.rows[0].at;
        trace.rows.iter_mut().for_each(|row| row.at = row.at - first);
        let empty = trace.rows.iter().filter(|row| row.input == Some(0) || row.output == Some(0)).count();
        if empty > 0 {
            let rows = words::rows(empty as u64);
            self.note(path, format!("a length of 0, as failed requests have, is sent as 1 token ({rows})"));
        }
        Ok(trace)
    }

    /// Reads pairs of input and output lengths to draw from. Their times do not matter.
    pub fn lengths(&mut self, path: &Path) -> Result<Trace> {
        let mut pairs = self.read_trace(path, false)?;
        let all = pairs.rows.len();
        pairs.retain(|row| row.input.zip(row.output).is_some_and(|(input, output)| input > 0 && output > 0));
        if pairs.rows.is_empty() {
            let problem = "no row has both lengths. Give the columns input_tokens and output_tokens";
            return Err(Error::new(path.display(), problem));
        } else if pairs.rows.len() < all {
            let rows = words::rows((all - pairs.rows.len()) as u64);
            self.note(path, format!("a row that lacks a length is skipped ({rows})"));
        }
        Ok(pairs)
    }

    fn read_trace(&mut self, path: &Path, needs_times: bool) -> Result<Trace> {
        let earlier = self.digests.len();
        let of_file = |reader: &mut Self, input: &Input| match reader.sessions_of_file(input, needs_times)? {
            None if recognise::tool(input)?.is_none() => reader.trace_of_table(input, needs_times),
            sessions => Ok(sessions),
        };
        let Contents { rows, blocks, block_tokens, is_timed, scripts } = if StoredRun::is_run(path) {
            let refuse = |error: ledger::Error| Error(error.to_string());
            let mut run = StoredRun::open(path).map_err(refuse)?;
            let mut rows = Vec::new();
            self.digest(&run.files()[1])?;
            while let Some(task) = run.next_task().map_err(refuse)? {
                add_task(&mut rows, &task);
            }
            rows.into()
        } else if self.with_trace_map(|reader| reader.holds_records(path)) {
            let imported = self.with_trace_map(|reader| reader.log(path))?;
            if path.is_dir() {
                // A trace is known by one digest.
                let all = self.digest_since(earlier);
                self.digests.insert(earlier, (path.into(), all));
            }
            self.trace_of_records(path, imported, needs_times)
        } else if let Some(contents) = if path.is_dir() {
            self.sessions_of_folder(path, needs_times)?
        } else {
            self.read(path, of_file)?
        } {
            if !self.options.filters.is_empty() {
                let problem =
                    "--where chooses among the requests of a log, and this is a trace. Remove its other rows";
                return Err(Error::new(path.display(), problem));
            }
            contents
        } else {
            self.trace_of_log(path, needs_times)?.into()
        };
        if rows.is_empty() {
            let problem = "it holds no measured request. Give a file with one row for each";
            return Err(Error::new(path.display(), problem));
        }
        let requests = scripts.as_ref().map_or(rows.len(), |scripts| scripts.steps().count());
        let file = self.source(earlier, requests);
        Ok(Trace { file, rows, is_timed, blocks, block_tokens, scripts, session_of_row: Vec::new() })
    }

    fn trace_of_log(&mut self, path: &Path, needs_times: bool) -> Result<Vec<TraceRow>> {
        let imported = self.with_trace_map(|reader| reader.log(path))?;
        if needs_times && !imported.log.holds.start_times {
            let problem = "it does not say when each request came. Give it as --lengths, with a --rate";
            return Err(Error::new(path.display(), problem));
        }
        let mut rows = Vec::new();
        imported.each_task(|task| add_task(&mut rows, task));
        Ok(rows)
    }

    fn with_trace_map<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let own = self.trace_map();
        let all = std::mem::replace(&mut self.options.map, own);
        let result = read(self);
        self.options.map = all;
        result
    }

    /// The pairs of `--map` that are not meant for a dataset.
    fn trace_map(&self) -> Vec<(String, String)> {
        self.options.columns(is_dataset_field)
    }
}

/// Adds a measured request as an arrival. One that did not complete asks for its whole target length again.
fn add_task(rows: &mut Vec<TraceRow>, task: &Task) {
    if task.phase != Phase::Measured {
        return;
    }
    let counted = task.attempts.iter().rev().find_map(|attempt| attempt.ending.input);
    // A trace has the length of each text of a batch.
    let batch = task.origin.inputs.unwrap_or(1).max(1);
    let input = counted.map(|count| count.tokens).or(task.target_input).map(|tokens| tokens.0 / batch);
    let written =
        task.completing_attempt().or(task.attempts.last()).and_then(|attempt| attempt.ending.output);
    let written = written.map(|count| count.tokens).filter(|tokens| tokens.0 > 0);
    let is_complete = task.outcome() == Outcome::Completed;
    let output = if is_complete { written.or(task.target_output) } else { task.target_output.or(written) };
    rows.push(TraceRow {
        number: rows.len() as u32 + 1,
        at: task.due,
        input: input.map(|tokens| tokens.min(MAX_TOKENS)).filter(|&tokens| tokens > 0),
        output: output.map(|tokens| tokens.0.min(MAX_TOKENS)),
        ..TraceRow::default()
    });
}
