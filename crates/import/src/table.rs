//! A table in any format, as rows of text under a header that may lie below a title.

mod cells;
mod delimited;
mod formats;
mod header;
mod row;
mod workbook;

use std::collections::VecDeque;

use csv::StringRecord;
use words::{Finding, finding};

pub(crate) use self::cells::Cells;
pub(crate) use self::formats::{Object, numbered_objects};
pub(crate) use self::header::{Column, Field, Header, look_up, simplified};
use self::row::Source;
pub(crate) use self::row::{Row, is_blank};
use crate::{Input, Result};

/// How many rows from the top the header is looked for in.
const TITLE_ROWS: usize = 50;
/// How many rows the units and the spelling of numbers and dates are judged from.
const SAMPLE_ROWS: usize = 2000;
const TOTALS: [&str; 10] =
    ["total", "totals", "grandtotal", "sum", "average", "mean", "合计", "总计", "平均", "平均值"];

/// The fields that one kind of table may hold.
pub(crate) struct Schema {
    pub fields: &'static [Field],
    /// How many of them a row must name to be the header.
    pub fewest: usize,
    /// What to tell the user if no header is found.
    pub advice: &'static str,
}

/// A table whose header has been found, ready to have its rows visited once.
pub(crate) struct Table<'a> {
    pub input: &'a Input,
    pub header: Header,
    /// The first rows of data. There is at least one.
    pub sample: VecDeque<Row>,
    body: Body<'a>,
}

/// The rows under the header.
struct Body<'a> {
    source: Source<'a>,
    names: StringRecord,
    /// Whether its cells are free text, such as prompts, which may look like a comment or a total.
    is_prose: bool,
    /// The columns that a request fills and a row of totals does not.
    id_and_outcomes: Vec<Column>,
    /// How many comments, totals and repeated headers were left out.
    skipped: u64,
    first_skipped: u64,
}

impl<'a> Table<'a> {
    /// Tries each delimiter or sheet, and keeps the one whose header names the most fields.
    pub fn open(input: &'a Input, schema: &Schema, map: &[(String, String)]) -> Result<Self> {
        let mut candidates = Vec::new();
        let mut widest = StringRecord::new();
        for mut source in formats::sources(input)? {
            let mut row = Row::default();
            let mut best = None::<(usize, usize)>;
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
            candidates.extend(best.map(|(score, place)| (score, top.split_off(place), source)));
        }
        candidates.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        if let [(best, _, first), (next, _, second), ..] = &candidates[..]
            && best == next
            && let (Some(first), Some(second)) = (&first.sheet, &second.sheet)
        {
            let path = input.path.display();
            return Err(input.error(format!(
                "sheets `{first}` and `{second}` both hold such a table. Choose one, as in '{path}#{first}'"
            )));
        }
        let Some((_, top, source)) = candidates.into_iter().next() else {
            let names: Vec<_> = widest.iter().take(20).map(|name| format!("{:.40}", name.trim())).collect();
            let names = names.join("`, `");
            return Err(input.error(format!("no header was recognised among `{names}`. {}", schema.advice)));
        };
        let mut top = VecDeque::from(top);
        let names = top.pop_front().expect("the header is the first");
        let header = Header::new(&names.cells, schema.fields, map)
            .map_err(|problem| input.row_error(names.number, problem))?;
        let (path, number) = (input.path.display(), names.number);
        let delimiter = source.delimiter.map(char::from);
        log::debug!("{path}: header in row {number}, delimiter {delimiter:?}, sheet {:?}", source.sheet);
        for &column in &header.columns {
            log::debug!("{path}: column `{}` gives {}", header.name(column), column.field);
        }
        let is_prose = header.get("prompt").or(header.get("messages")).is_some();
        let fields = ["status", "success", "finish_reason", "error", "quality", "task_id"];
        let id_and_outcomes = fields.into_iter().filter_map(|field| header.get(field)).collect();
        let mut body =
            Body { source, names: names.cells, is_prose, id_and_outcomes, skipped: 0, first_skipped: 0 };
        top.retain(|row| body.is_data(row));
        let mut row = Row::default();
        while top.len() < SAMPLE_ROWS && body.next(&mut row)? {
            top.push_back(row.clone());
        }
        if top.is_empty() {
            return Err(input.error("it has a header and no rows. Check that it was written in full"));
        }
        Ok(Self { input, header, sample: top, body })
    }

    /// Visits every row that holds data, and returns any doubts about the file.
    pub fn each_row(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<Vec<Finding>> {
        let mut row = Row::default();
        let width = self.header.width;
        let delimiter = self.body.source.delimiter;
        let (mut short_rows, mut last_short) = (0, None);
        loop {
            match self.sample.pop_front() {
                Some(sampled) => row = sampled,
                None if self.body.next(&mut row)? => {}
                None => break,
            }
            if row.cells.len() > width && row.cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
                let fix = "Put quotes around any cell that holds the delimiter";
                let problem = format!("it has {} cells and the header {width}. {fix}", row.cells.len());
                return Err(self.input.row_error(row.number, problem));
            }
            let is_short = row.cells.len() < width;
            if row.is_multiline
                && let Some(delimiter) = delimiter
                && (if self.body.is_prose { is_short } else { swallows_rows(&row, delimiter, width) })
            {
                let problem = "a quote opens here and takes in the rows below. Close it, or remove it";
                return Err(self.input.row_error(row.number, problem));
            }
            last_short = (is_short && delimiter.is_some()).then_some(row.number);
            short_rows += u64::from(last_short.is_some());
            visit(&row)?;
        }
        // Some programs leave out the empty cells at the end of a row, but not of the last row alone.
        if let (1, Some(number)) = (short_rows, last_short) {
            let problem = "the last row breaks off. Copy the file again, or complete the row";
            return Err(self.input.row_error(number, problem));
        }
        let Body { skipped, first_skipped, .. } = self.body;
        let skipped = (skipped > 0).then(|| finding::skipped_rows(words::rows(skipped), first_skipped));
        Ok(self.input.encoding_doubt().into_iter().chain(skipped).collect())
    }
}

impl Body<'_> {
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
        let is_beside_table = self.source.delimiter == Some(b'|') && row.cells.len() == 1;
        // Nearly every row begins with an id or a time, and needs no closer look.
        let first = row.cells.get(0).unwrap_or_default();
        if !is_beside_table && first.ends_with(|c: char| c.is_ascii_digit()) && !first.starts_with('#') {
            return true;
        }
        // Empty rows and Markdown's rules hold nothing to lose.
        let mut filled =
            row.cells.iter().map(str::trim).filter(|cell| !cell.trim_matches(['-', ':']).is_empty());
        let Some(first) = filled.next() else { return false };
        let is_comment = is_beside_table || first.starts_with('#') && filled.next().is_none();
        // A row of totals has no outcome and no id, though a sheet may count those columns.
        let is_of_request = |&column: &Column| {
            let cell = row.get(column);
            let is_count = column.field != "status" && cell.parse::<f64>().is_ok() || cell.ends_with('%');
            !is_blank(cell) && cell != first && !is_count
        };
        let is_total =
            TOTALS.contains(&&*simplified(first)) && !self.id_and_outcomes.iter().any(is_of_request);
        let is_data = !(is_comment || row.cells == self.names || is_total);
        if !is_data {
            self.first_skipped = if self.skipped == 0 { row.number } else { self.first_skipped };
            self.skipped += 1;
        }
        is_data
    }
}

/// Whether a quoted cell holds lines that look like rows of the table, as it does after a stray quote.
fn swallows_rows(row: &Row, delimiter: u8, width: usize) -> bool {
    let is_row =
        |line: &str| width > 2 && line.bytes().filter(|&byte| byte == delimiter).count() == width - 1;
    row.cells.iter().any(|cell| cell.lines().skip(1).any(is_row))
}
