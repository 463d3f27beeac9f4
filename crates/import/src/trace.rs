//! Recorded traffic: Azure's, Mooncake's and BurstGPT's traces, any table like them, and any ledger or log.

use std::path::Path;

use ledger::{Outcome, Phase, StoredRun, Task};
use workload::{Trace, TraceRow};

use crate::number::Unit;
use crate::requests::epoch_unit;
use crate::table::{Column, Field, Schema, Table, simplified};
use crate::{Error, Input, Reader, Result, recognise};

const MAX_TOKENS: u32 = 10_000_000;
const SCHEMA: Schema = Schema {
    fields: &[
        Field::time(
            "time",
            "timestamp due* submitted* arrival* arrived* time ts t start* sent* created* offset 时间 时间戳 到达时间 提交时间",
        ),
        Field::count(
            "input_tokens",
            "inputtokens contexttokens requesttokens inputlength prompttokens numprefilltokens inputtoks inputlen promptlen \
             promptlength isl input 输入词元数 输入长度",
        ),
        Field::count(
            "output_tokens",
            "outputtokens generatedtokens responsetokens outputlength completiontokens numdecodetokens outputtoks outputlen \
             osl output maxtokens 输出词元数 输出长度",
        ),
        Field::text("hash_ids", "hashids"),
        Field::text("attempts", "attempt status firsttoken* completed* ttft 状态 首字时间 完成时间"),
    ],
    fewest: 1,
    advice: "A trace has the columns time_s or timestamp, input_tokens and output_tokens. Name others with --map",
};

/// A trace's rows, and the hashes of the prefix blocks that they refer to.
type RowsAndBlocks = (Vec<TraceRow>, Vec<u64>);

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
            self.note(path, format!("a row that lacks a length is never drawn ({rows})"));
        }
        Ok(pairs)
    }

    fn read_trace(&mut self, path: &Path, needs_times: bool) -> Result<Trace> {
        let earlier = self.digests.len();
        let (rows, blocks) = if StoredRun::is_run(path) {
            let refuse = |error: ledger::Error| Error(error.to_string());
            let mut run = StoredRun::open(path).map_err(refuse)?;
            let mut rows = Vec::new();
            self.digest(&run.files()[1])?;
            while let Some(task) = run.next_task().map_err(refuse)? {
                add_task(&mut rows, &task);
            }
            (rows, Vec::new())
        } else if !path.is_dir()
            && let Some(table) = self.read(path, |reader, input| reader.trace_of_table(input, needs_times))?
        {
            table
        } else {
            (self.trace_of_log(path, needs_times)?, Vec::new())
        };
        if rows.is_empty() {
            let problem = "it holds no measured request. Give a file with one row for each";
            return Err(Error::new(path.display(), problem));
        }
        Ok(Trace { file: self.source(earlier, rows.len()), rows, blocks })
    }

    fn trace_of_log(&mut self, path: &Path, needs_times: bool) -> Result<Vec<TraceRow>> {
        let imported = self.log(path)?;
        if needs_times && !imported.log.holds.start_times {
            let problem = "it does not say when each request came. Give it as --lengths, with a --rate";
            return Err(Error::new(path.display(), problem));
        }
        let mut rows = Vec::new();
        imported.each_task(|task| add_task(&mut rows, task));
        Ok(rows)
    }

    /// `None` for a tool's result or a log of attempts, whose retries are no new arrivals.
    fn trace_of_table(&mut self, input: &Input, needs_times: bool) -> Result<Option<RowsAndBlocks>> {
        if recognise::tool(input)?.is_some() {
            return Ok(None);
        }
        let mut table = Table::open(input, &SCHEMA, &self.options.map)?;
        if table.header.get("attempts").is_some() {
            return Ok(None);
        }
        let cells = table.cells(&self.options)?;
        let [time, prompt, answer, hashes] =
            ["time", "input_tokens", "output_tokens", "hash_ids"].map(|field| table.header.get(field));
        let time = match time {
            _ if !needs_times => None,
            Some(time) => {
                let as_epoch = cells.bare_time(&table.sample[0], time).and_then(epoch_unit);
                Some(Column { unit: time.unit.or(as_epoch).or(published_unit(&table)), ..time })
            }
            None => {
                let problem =
                    format!("it has no column of times. {}, or give it as --lengths", SCHEMA.advice);
                return Err(input.error(problem));
            }
        };
        for (field, column) in [("input_tokens", prompt), ("output_tokens", answer)] {
            if needs_times && column.is_none() {
                let note = format!("no column holds {field}, so the flags give them. --map names one");
                self.note(&input.path, note);
            }
        }

        let (mut rows, mut blocks) = (Vec::new(), Vec::new());
        let doubts = table.each_row(|row| {
            let blank = |column| cells.incomplete(row, column, "request");
            let length = |column: Column| match cells.count(row, Some(column))? {
                Some(length) if length > MAX_TOKENS => {
                    Err(cells.error(row, column, "is more than ten million tokens. Correct it"))
                }
                length => length.ok_or_else(|| blank(column)),
            };
            let first_block = blocks.len() as u32;
            if let Some((column, ids)) = hashes.zip(row.text(hashes)) {
                let refuse = |_| cells.error(row, column, "is not a list of whole numbers. Correct it");
                for id in ids.split(['[', ']', ',', ' ', ';', '\n']).filter(|id| !id.is_empty()) {
                    blocks.push(id.parse::<i128>().map_err(refuse)? as u64);
                }
            }
            let at = time.map(|time| cells.time(row, Some(time))?.ok_or_else(|| blank(time))).transpose()?;
            rows.push(TraceRow {
                number: row.number as u32,
                at: at.unwrap_or_default(),
                input: prompt.map(length).transpose()?,
                output: answer.map(length).transpose()?,
                blocks: first_block..blocks.len() as u32,
            });
            Ok(())
        })?;
        doubts.iter().for_each(|doubt| self.note(&input.path, &doubt.message));
        Ok(Some((rows, blocks)))
    }
}

/// The unit of time of Mooncake's, BurstGPT's or Vidur's traces, which leave it out of the header and are known by
/// their other columns.
fn published_unit(table: &Table) -> Option<Unit> {
    let name = |field| table.header.get(field).map(|column| simplified(table.header.name(column)));
    match (&*name("time")?, &*name("input_tokens")?) {
        ("timestamp", "inputlength") => Some(Unit::MILLISECOND),
        ("timestamp", "requesttokens") | ("arrivedat", "numprefilltokens") => Some(Unit::SECOND),
        _ => None,
    }
}

/// Adds a measured request as an arrival. One that did not complete asks for its whole target length again.
fn add_task(rows: &mut Vec<TraceRow>, task: &Task) {
    if task.phase != Phase::Measured {
        return;
    }
    let counted = task.attempts.iter().rev().find_map(|attempt| attempt.ending.input);
    let input = counted.map(|count| count.tokens).or(task.target_input);
    let written =
        task.completing_attempt().or(task.attempts.last()).and_then(|attempt| attempt.ending.output);
    let written = written.map(|count| count.tokens).filter(|tokens| tokens.0 > 0);
    let is_complete = task.outcome() == Outcome::Completed;
    let output = if is_complete { written.or(task.target_output) } else { task.target_output.or(written) };
    rows.push(TraceRow {
        number: rows.len() as u32 + 1,
        at: task.due,
        input: input.map(|tokens| tokens.0.min(MAX_TOKENS)).filter(|&tokens| tokens > 0),
        output: output.map(|tokens| tokens.0.min(MAX_TOKENS)),
        blocks: 0..0,
    });
}
