//! Recorded traffic: Azure's, Mooncake's and BurstGPT's traces, any table like them, and any ledger or log.

use std::path::Path;

use ledger::{Nanos, Outcome, Phase, StoredRun, Task};
use workload::{Trace, TraceRow};

use crate::input::Input;
use crate::number::Unit;
use crate::requests::epoch_unit;
use crate::table::{Column, Field, Schema, Table, is_blank, simplified};
use crate::{Error, Reader, Result, recognise};

const LONGEST: u32 = 10_000_000;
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

type Rows = (Vec<TraceRow>, Vec<u64>);

impl Reader {
    /// Its times count from its first row.
    pub fn trace(&mut self, path: &Path) -> Result<Trace> {
        let mut trace = self.recorded(path, true)?;
        trace.rows.sort_by_key(|row| row.at);
        let first = trace.rows[0].at;
        trace.rows.iter_mut().for_each(|row| row.at = row.at - first);
        let empty = trace.rows.iter().filter(|row| row.input == Some(0) || row.output == Some(0)).count();
        self.notes.extend((empty > 0).then(|| {
            format!(
                "{}: a length of 0, as failed requests have, is sent as 1 token ({})",
                path.display(),
                words::rows(empty as u64)
            )
        }));
        Ok(trace)
    }

    /// Pairs of lengths, whose times do not matter.
    pub fn lengths(&mut self, path: &Path) -> Result<Trace> {
        let mut pairs = self.recorded(path, false)?;
        let all = pairs.rows.len();
        pairs.retain(|row| row.input.zip(row.output).is_some_and(|(input, output)| input > 0 && output > 0));
        match all - pairs.rows.len() {
            0 => {}
            left_out if left_out == all => {
                return Err(Error::new(
                    path.display(),
                    "no row has both lengths. Give the columns input_tokens and output_tokens",
                ));
            }
            left_out => self.notes.push(format!(
                "{}: a row that lacks a length is never drawn ({})",
                path.display(),
                words::rows(left_out as u64)
            )),
        }
        Ok(pairs)
    }

    fn recorded(&mut self, path: &Path, needs_times: bool) -> Result<Trace> {
        let earlier = self.digests.len();
        let (rows, blocks) = if StoredRun::is_run(path) {
            let refuse = |error: ledger::Error| Error(error.to_string());
            let (mut run, mut rows) = (StoredRun::open(path).map_err(refuse)?, Vec::new());
            self.digest(&run.files()[1])?;
            while let Some(task) = run.next_task().map_err(refuse)? {
                add_task(&mut rows, &task);
            }
            (rows, Vec::new())
        } else {
            let table = if path.is_dir() {
                None
            } else {
                self.read(path, |reader, input| reader.table(input, needs_times))?
            };
            table.map_or_else(|| self.logged(path, needs_times), Ok)?
        };
        if rows.is_empty() {
            return Err(Error::new(
                path.display(),
                "it holds no measured request. Give a file with one row for each",
            ));
        }
        Ok(Trace { file: self.source(earlier, rows.len()), rows, blocks })
    }

    fn logged(&mut self, path: &Path, needs_times: bool) -> Result<Rows> {
        let (imported, mut rows) = (self.log(path)?, Vec::new());
        if needs_times && !imported.log.holds.start_times {
            return Err(Error::new(
                path.display(),
                "it does not say when each request came. Give it as --lengths, with a --rate",
            ));
        }
        imported.each_task(|task| add_task(&mut rows, task));
        Ok((rows, Vec::new()))
    }

    /// `None` for a log of attempts, whose retries are no new arrivals.
    fn table(&mut self, input: &Input, needs_times: bool) -> Result<Option<Rows>> {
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
        let time = match time.filter(|_| needs_times) {
            Some(time) => {
                let as_epoch = cells.bare_time(&table.sample[0], time).and_then(epoch_unit);
                Some(Column { unit: time.unit.or(as_epoch).or(published_unit(&table)), ..time })
            }
            None if needs_times => {
                return Err(input.error(format!(
                    "it has no column of times. {}, or give it as --lengths",
                    SCHEMA.advice
                )));
            }
            None => None,
        };
        let lacking = [("input", prompt), ("output", answer)]
            .into_iter()
            .filter(|(_, column)| needs_times && column.is_none());
        self.notes.extend(lacking.map(|(side, _)| {
            format!(
                "{}: no column holds {side}_tokens, so the flags give them. --map names one",
                input.path.display()
            )
        }));

        let (mut rows, mut blocks) = (Vec::new(), Vec::new());
        let doubts = table.each_row(|row| {
            let blank = |column| {
                cells.error(row, column, "leaves the request incomplete. Fill it in, or remove the row")
            };
            let length = |column: Column| match cells.count(row, Some(column))? {
                Some(length) if length > LONGEST => {
                    Err(cells.error(row, column, "is more than ten million tokens. Correct it"))
                }
                length => length.ok_or_else(|| blank(column)),
            };
            let first_block = blocks.len() as u32;
            if let Some(column) = hashes.filter(|&column| !is_blank(row.get(column))) {
                let ids = row.get(column).split(['[', ']', ',', ' ', ';', '\n']).filter(|id| !id.is_empty());
                for id in ids {
                    let id = id.parse::<i128>().map_err(|_| {
                        cells.error(row, column, "is not a list of whole numbers. Correct it")
                    })?;
                    blocks.push(id as u64);
                }
            }
            rows.push(TraceRow {
                number: row.number as u32,
                at: time.map_or(Ok(Nanos::ZERO), |time| {
                    cells.time(row, Some(time))?.ok_or_else(|| blank(time))
                })?,
                input: prompt.map(length).transpose()?,
                output: answer.map(length).transpose()?,
                blocks: first_block..blocks.len() as u32,
            });
            Ok(())
        })?;
        self.notes.extend(doubts.iter().map(|doubt| format!("{}: {}", input.path.display(), doubt.message)));
        Ok(Some((rows, blocks)))
    }
}

/// Mooncake, BurstGPT and Vidur leave it out of the header, and are known by their other columns.
fn published_unit(table: &Table) -> Option<Unit> {
    let name = |field| table.header.get(field).map(|column| simplified(table.header.name(column)));
    match (&*name("time")?, &*name("input_tokens")?) {
        ("timestamp", "inputlength") => Some(Unit::MILLISECOND),
        ("timestamp", "requesttokens") | ("arrivedat", "numprefilltokens") => Some(Unit::SECOND),
        _ => None,
    }
}

/// A task that did not complete is asked for again in full.
fn add_task(rows: &mut Vec<TraceRow>, task: &Task) {
    let counted =
        task.attempts.iter().rev().find_map(|attempt| attempt.ending.input).map(|count| count.tokens);
    let written =
        task.completing_attempt().or(task.attempts.last()).and_then(|attempt| attempt.ending.output);
    let written = written.map(|count| count.tokens).filter(|tokens| tokens.0 > 0);
    let output = if task.outcome() == Outcome::Completed {
        written.or(task.target_output)
    } else {
        task.target_output.or(written)
    };
    rows.extend((task.phase == Phase::Measured).then(|| TraceRow {
        number: rows.len() as u32 + 1,
        at: task.due,
        input: counted.or(task.target_input).map(|tokens| tokens.0.min(LONGEST)).filter(|&tokens| tokens > 0),
        output: output.map(|tokens| tokens.0.min(LONGEST)),
        blocks: 0..0,
    }));
}
