//! A table on its side: each name heads a row, and each column beside the names is one record.

use csv::StringRecord;

use super::row::{Row, Source};
use super::{Header, Schema, Table, formats, simplified};
use crate::number::Unit;
use crate::{Input, Result};

/// A larger table is not taken to lie on its side.
const MOST_NAMES: usize = 200;
const MOST_RECORDS: usize = 1000;
/// The names are in one of the first columns, perhaps after a border or a row number.
const NAME_COLUMNS: usize = 3;
/// What the row that names the records is called, once it is a column.
const LABEL: &str = "label";

impl<'a> Table<'a> {
    /// As [`Self::open`], but a table with no header row may have its names down the side.
    pub fn open_either_way(input: &'a Input, schema: &Schema, map: &[(String, String)]) -> Result<Self> {
        Self::open(input, schema, map).or_else(|refusal| {
            let sources = formats::sources(input)?.into_iter();
            let turned: Vec<_> = sources.filter_map(|source| turned(source, schema, map)).collect();
            if turned.is_empty() {
                Err(refusal)
            } else {
                Self::from_sources(input, turned, schema, map, |_| None)
            }
        })
    }
}

/// The source with its rows and columns exchanged, if one of its first columns names enough fields.
fn turned<'a>(mut source: Source<'a>, schema: &Schema, map: &[(String, String)]) -> Option<Source<'a>> {
    let mut lines = lines(&mut source)?;
    let score = |names: &StringRecord| Header::score(names, schema.fields, map);
    let (named, at) =
        (0..NAME_COLUMNS).rev().map(|at| (score(&column(&lines, at)), at)).max_by_key(|it| it.0)?;
    if named < schema.fewest {
        return None;
    }
    let is_field = |line: &Line| score(&StringRecord::from(vec![cell(line, at)])) > 0;
    let is_number =
        |text: &str| text.trim_start_matches(['=', '"', '\'', '-', '+', '.']).starts_with(char::is_numeric);
    let is_unit = |text: &str| Unit::named(&simplified(text)).is_some();
    let fields: Vec<_> = lines.iter().filter(|line| is_field(line)).collect();
    let beside = at + 1..lines.iter().map(|line| line.cells.len()).max()?;
    let has = |index: usize, test: &dyn Fn(&str) -> bool| fields.iter().any(|line| test(cell(line, index)));
    // Any other column holds remarks.
    let records: Vec<_> = beside.clone().filter(|&index| has(index, &is_number)).collect();
    let units = beside.into_iter().find(|&index| has(index, &is_unit) && !records.contains(&index));

    let first_field = lines.iter().position(is_field)?;
    let is_heading =
        |line: &Line| records.iter().all(|&index| cell(line, index).contains(char::is_alphanumeric));
    let heading = lines[..first_field].iter().rposition(is_heading).filter(|_| records.len() > 1);
    if let Some(heading) = heading {
        lines[heading].cells[at] = LABEL.into();
    }
    let kept = (0..).zip(lines).filter(|(index, line)| Some(*index) == heading || is_field(line));
    let lines: Vec<_> = kept.map(|(_, line)| line).collect();
    let order = [at].into_iter().chain(units).chain(records);
    let rows = order.map(|index| {
        let mut row = Row::default();
        (row.number, row.cells) = (lines[0].number, column(&lines, index));
        row
    });
    let mut rows = Vec::from_iter(rows).into_iter();
    Some(Source {
        next: Box::new(move |row| Ok(rows.next().map(|next| *row = next).is_some())),
        rows_of_columns: lines.iter().map(|line| line.number).collect(),
        ..source
    })
}

/// One row of the file.
struct Line {
    number: u64,
    cells: Vec<String>,
}

/// `None` if the source is too large or cannot be read. A lone cell may be `name: value` or `name = value`.
fn lines(source: &mut Source) -> Option<Vec<Line>> {
    let (mut lines, mut row) = (Vec::new(), Row::default());
    while (source.next)(&mut row).ok()? {
        let dense = row.dense();
        if row.is_unclosed || lines.len() == MOST_NAMES || dense.len() > MOST_RECORDS + NAME_COLUMNS {
            return None;
        }
        let cells = match dense.get(0).and_then(|only| only.split_once([':', '：', '='])) {
            Some((name, value)) if dense.len() == 1 => vec![name, value],
            _ => dense.iter().collect(),
        };
        lines.push(Line {
            number: row.number,
            cells: cells.iter().map(|cell| cell.trim().to_owned()).collect(),
        });
    }
    Some(lines)
}

fn cell(line: &Line, index: usize) -> &str {
    line.cells.get(index).map_or("", String::as_str)
}

fn column(lines: &[Line], index: usize) -> StringRecord {
    lines.iter().map(|line| cell(line, index)).collect()
}
