//! A table in any format, as rows of text under a header that may lie below a title.

mod cells;
mod delimited;
mod formats;
mod header;
mod workbook;

use std::collections::VecDeque;
use std::fmt::Display;

use csv::StringRecord;
use words::{Finding, finding};

pub(crate) use self::cells::{Cells, is_blank};
use self::formats::Source;
pub(crate) use self::formats::{Object, numbered_objects};
use self::header::Header;
pub(crate) use self::header::{Column, Field, simplified};
use crate::input::Input;
use crate::{Error, Options, Result};

/// How far down the header may be.
const TITLE_ROWS: usize = 50;
/// The rows from which units and spellings are judged.
const SAMPLE_ROWS: usize = 2000;
const TOTALS: [&str; 10] =
    ["total", "totals", "grandtotal", "sum", "average", "mean", "合计", "总计", "平均", "平均值"];

#[derive(Clone, Default)]
pub(crate) struct Row {
    /// As an editor or a spreadsheet numbers it.
    pub number: u64,
    pub cells: StringRecord,
    /// A quoted cell runs over several lines.
    has_lines: bool,
}

/// What a kind of table may hold.
pub(crate) struct Schema {
    pub fields: &'static [Field],
    /// How many of them make a header.
    pub fewest: usize,
    /// What to do if no header is found.
    pub advice: &'static str,
}

pub(crate) struct Table<'a> {
    pub input: &'a Input,
    pub header: Header,
    pub sample: VecDeque<Row>,
    pub uses_semicolons: bool,
    rest: Rest<'a>,
}

/// The rows under the header.
struct Rest<'a> {
    source: Source<'a>,
    names: StringRecord,
    /// Its cells are free text, which may look like a comment or a total.
    is_prose: bool,
    /// The columns that only a row of data fills.
    telltales: Vec<Column>,
    skipped: u64,
    first_skipped: u64,
}

impl Row {
    pub fn raw(&self, column: Column) -> &str {
        self.cells.get(column.index).unwrap_or_default()
    }

    /// Without spaces, or the marks by which a spreadsheet is made to keep it as text.
    pub fn get(&self, column: Column) -> &str {
        let cell = self.raw(column);
        // Most cells need no trimming, and looking at the ends is quicker than trying.
        match (cell.as_bytes().first(), cell.as_bytes().last()) {
            (Some(first), Some(last)) if first.is_ascii_alphanumeric() && last.is_ascii_alphanumeric() => {
                cell
            }
            _ => {
                let cell = cell.trim();
                cell.strip_prefix("=\"").unwrap_or(cell.trim_start_matches('\'')).trim_matches('"')
            }
        }
    }
}

impl<'a> Table<'a> {
    pub fn open(input: &'a Input, schema: &Schema, map: &[(String, String)]) -> Result<Self> {
        let mut readings = Vec::new();
        let mut widest = StringRecord::new();
        for mut source in formats::readings(input)? {
            let (mut row, mut best) = (Row::default(), None::<(usize, usize)>);
            let mut top = Vec::new();
            while top.len() < TITLE_ROWS && (source.next)(&mut row)? {
                let score = Header::score(&row.cells, schema.fields, map);
                if score >= schema.fewest && best.is_none_or(|(most, _)| score > most) {
                    best = Some((score, top.len()));
                }
                if row.cells.len() > widest.len() {
                    widest = row.cells.clone();
                }
                top.push(row.clone());
            }
            readings.extend(best.map(|(score, place)| (score, top.split_off(place), source)));
        }
        readings.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        if let [
            (best, _, Source { sheet: Some(first), .. }),
            (next, _, Source { sheet: Some(second), .. }),
            ..,
        ] = &readings[..]
            && best == next
        {
            let path = input.path.display();
            return Err(input.error(format!(
                "sheets `{first}` and `{second}` both hold such a table. Choose one, as in '{path}#{first}'"
            )));
        }
        let Some((_, top, source)) = readings.into_iter().next() else {
            let names: Vec<_> = widest.iter().take(20).map(|name| format!("{:.40}", name.trim())).collect();
            return Err(input.error(format!(
                "no header was recognised among `{}`. {}",
                names.join("`, `"),
                schema.advice
            )));
        };
        let mut top = VecDeque::from(top);
        let names = top.pop_front().expect("the header is the first");
        let header = Header::new(&names.cells, schema.fields, map).map_err(|problem| {
            Error::new(format!("{}, row {}", input.path.display(), names.number), problem)
        })?;
        let uses_semicolons = source.delimiter == Some(b';');
        let is_prose = header.get("prompt").or(header.get("messages")).is_some();
        let telltales = ["status", "success", "finish_reason", "error", "quality", "task_id"]
            .into_iter()
            .filter_map(|field| header.get(field))
            .collect();
        let mut rest = Rest { source, names: names.cells, is_prose, telltales, skipped: 0, first_skipped: 0 };
        top.retain(|row| rest.is_data(row));
        let mut row = Row::default();
        while top.len() < SAMPLE_ROWS && rest.next(&mut row)? {
            top.push_back(row.clone());
        }
        if top.is_empty() {
            return Err(input.error("it has a header and no rows. Check that it was written in full"));
        }
        Ok(Self { input, header, sample: top, uses_semicolons, rest })
    }

    /// Visits every row that holds data, and returns any doubts about the file.
    pub fn each_row(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<Vec<Finding>> {
        let (mut row, width) = (Row::default(), self.header.width);
        let (mut short_rows, mut last_short) = (0, None);
        loop {
            match self.sample.pop_front() {
                Some(sampled) => row = sampled,
                None if self.rest.next(&mut row)? => {}
                None => break,
            }
            if row.cells.len() > width && row.cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
                let problem = format!(
                    "it has {} cells and the header {width}. Put quotes around any cell that holds the delimiter",
                    row.cells.len()
                );
                return Err(self.row_error(row.number, problem));
            }
            let swallows = |delimiter| {
                if self.rest.is_prose {
                    row.cells.len() < width
                } else {
                    swallows_rows(&row, delimiter, width)
                }
            };
            if row.has_lines && self.rest.source.delimiter.is_some_and(swallows) {
                return Err(self.row_error(
                    row.number,
                    "a quote opens here and takes in the rows below. Close it, or remove it",
                ));
            }
            last_short =
                (row.cells.len() < width && self.rest.source.delimiter.is_some()).then_some(row.number);
            short_rows += u64::from(last_short.is_some());
            visit(&row)?;
        }
        // Some programs leave out the empty cells at the end of a row, but not of the last row alone.
        if let (1, Some(number)) = (short_rows, last_short) {
            return Err(
                self.row_error(number, "the last row breaks off. Copy the file again, or complete the row")
            );
        }
        let Rest { skipped, first_skipped, .. } = self.rest;
        let skipped = (skipped > 0).then(|| finding::skipped_rows(words::rows(skipped), first_skipped));
        Ok(self.input.encoding_doubt().into_iter().chain(skipped).collect())
    }

    pub fn row_error(&self, number: u64, problem: impl Display) -> Error {
        Error::new(format!("{}, row {number}", self.input.path.display()), problem)
    }

    /// Judges how the sample spells its numbers and dates.
    pub fn cells(&self, options: &Options) -> Result<Cells> {
        Cells::new(self, options)
    }
}

impl Rest<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        while (self.source.next)(row)? {
            if self.is_data(row) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_data(&mut self, row: &Row) -> bool {
        if self.is_prose {
            return row.cells != self.names && row.cells.iter().any(|cell| !cell.trim().is_empty());
        }
        let is_prose = self.source.delimiter == Some(b'|') && row.cells.len() == 1;
        // Nearly every row begins with an id or a time, and needs no closer look.
        if !is_prose
            && row
                .cells
                .get(0)
                .is_some_and(|first| first.ends_with(|c: char| c.is_ascii_digit()) && !first.starts_with('#'))
        {
            return true;
        }
        // Empty rows and Markdown's rules hold nothing to lose.
        let mut filled =
            row.cells.iter().map(str::trim).filter(|cell| !cell.trim_matches(['-', ':']).is_empty());
        let Some(first) = filled.next() else { return false };
        let is_comment = is_prose || first.starts_with('#') && filled.next().is_none();
        // A row of totals has no outcome and no id, though a sheet may count those columns.
        let is_task = |&column: &Column| {
            let cell = row.get(column);
            let is_count = column.field != "status" && cell.parse::<f64>().is_ok() || cell.ends_with('%');
            !is_blank(cell) && cell != first && !is_count
        };
        let is_total = TOTALS.contains(&&*simplified(first)) && !self.telltales.iter().any(is_task);
        let is_data = !(is_comment || row.cells == self.names || is_total);
        if !is_data {
            self.first_skipped = if self.skipped == 0 { row.number } else { self.first_skipped };
            self.skipped += 1;
        }
        is_data
    }
}

/// A cell may hold several lines, but not lines that are themselves rows of the table.
fn swallows_rows(row: &Row, delimiter: u8, width: usize) -> bool {
    let is_row =
        |line: &str| width > 2 && line.bytes().filter(|&byte| byte == delimiter).count() == width - 1;
    row.cells.iter().any(|cell| cell.lines().skip(1).any(is_row))
}
