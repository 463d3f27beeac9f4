//! Reading one cell, in the spelling that the rest of its file has.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Display;

use ledger::Nanos;
use words::typed::narrow;

use super::header::{Column, Header, Kind};
use super::{Row, Table};
use crate::dates::{self, DateOrder, DateReader};
use crate::number::{Decimal, DecimalMark, Unit, is_serial_date, plain_nanos};
use crate::requests::epoch_unit;
use crate::{Error, Options, Result};

/// What our own workbook writes for a latency that has no value, in both languages.
const NO_LATENCY: [&str; 6] = ["never", "undefined", "unknown", "未到达", "不适用", "未知"];

/// Reads one table's cells as counts, numbers and times. A blank cell or an absent column gives `None`.
pub(crate) struct Cells {
    pub file: String,
    header: Header,
    mark: DecimalMark,
    dates: DateReader,
    /// Empty unless the table lies on its side.
    rows_of_columns: Vec<u64>,
}

impl Table<'_> {
    /// A reader for this table's cells, which judges from the sample how they spell numbers and dates.
    pub fn cells(&self, options: &Options) -> Result<Cells> {
        let Self { input, header, sample: rows, body } = self;
        let columns = || header.columns.iter().filter(|column| column.kind != Kind::Text);
        let sample = || rows.iter().flat_map(|row| columns().map(move |&column| (row, column)));

        // The order of day and month is the one under which more of the cells that need one are dates.
        let dates_in = |order| {
            let [with, without] = [Some(order), None].map(|order| DateReader::new(order, Nanos::ZERO));
            let cells = sample().map(|(row, column)| row.get(column));
            cells.filter(|cell| with.parse(cell).is_some() && without.parse(cell).is_none()).count()
        };
        let order = options.dates.or_else(|| {
            match dates_in(DateOrder::DayFirst).cmp(&dates_in(DateOrder::MonthFirst)) {
                Ordering::Greater => Some(DateOrder::DayFirst),
                Ordering::Less => Some(DateOrder::MonthFirst),
                Ordering::Equal => None,
            }
        });
        let file = input.path.display().to_string();
        let dates = DateReader::new(order, options.utc_offset);
        let rows_of_columns = body.source.rows_of_columns.clone();
        let mut cells =
            Cells { file, header: header.clone(), mark: DecimalMark::Point, dates, rows_of_columns };

        let fits = |(row, column): (&Row, Column), mark| match column.kind {
            Kind::Count => Decimal::parse(row.get(column), mark).and_then(Decimal::to_count).is_some(),
            Kind::Time => Decimal::parse_time(row.get(column), mark).is_some(),
            _ => Decimal::split(row.get(column), mark).is_some_and(|(_, rest)| !rest.starts_with([',', '.'])),
        };
        let [points, commas] = [DecimalMark::Point, DecimalMark::Comma]
            .map(|mark| sample().filter(|&it| fits(it, mark)).count());
        let is_telling = sample().any(|it| fits(it, DecimalMark::Point) != fits(it, DecimalMark::Comma));
        let with = |sign| sample().find(|&it| it.0.get(it.1).contains(sign) && fits(it, DecimalMark::Point));
        let has_semicolons = body.source.delimiter == Some(b';');
        if let Some(mark) = options.decimal {
            cells.mark = mark;
        } else if commas > points || !is_telling && has_semicolons && with('.').is_none() {
            cells.mark = DecimalMark::Comma;
        } else if !is_telling && let Some((row, column)) = with(',') {
            let problem = "may be a decimal or a thousand. Give --decimal comma or --decimal point";
            return Err(cells.error(row, column, problem));
        }
        log::debug!("{}: decimal mark {:?}, date order {order:?}", cells.file, cells.mark);
        Ok(cells)
    }
}

impl Cells {
    /// What to say of a time that a spreadsheet has shortened.
    pub const CUT: &str = "is a time cut short, as a spreadsheet does when it saves CSV. Give the xlsx file, which \
                           keeps the whole time, or the log from before it was opened";

    pub fn name(&self, column: Column) -> &str {
        self.header.name(column)
    }

    /// An error that quotes the cell. `problem` goes on from its value, as in "is not a number".
    pub fn error(&self, row: &Row, column: Column, problem: impl Display) -> Error {
        match row.get(column) {
            "" => self.error_at(row.number, column, format!("the empty cell {problem}")),
            cell => self.error_at(row.number, column, format!("`{cell:.60}` {problem}")),
        }
    }

    /// An error for a blank cell that the row cannot do without. `what` is what a row stands for.
    pub fn incomplete(&self, row: &Row, column: Column, what: &str) -> Error {
        self.error(row, column, format!("leaves the {what} incomplete. Fill it in, or remove the row"))
    }

    pub fn error_at(&self, number: u64, column: Column, problem: impl Display) -> Error {
        let (file, name) = (&self.file, self.header.name(column));
        match self.rows_of_columns.get(column.index) {
            Some(number) => Error::new(format!("{file}, row {number} (`{name}`)"), problem),
            None => Error::new(format!("{file}, row {number}, column `{name}`"), problem),
        }
    }

    #[inline(always)]
    pub fn count(&self, row: &Row, column: Option<Column>) -> Result<Option<u32>> {
        let Some(column) = column else { return Ok(None) };
        row.raw(column).parse().map_or_else(|_| self.any_count(row, column), |plain| Ok(Some(plain)))
    }

    fn any_count(&self, row: &Row, column: Column) -> Result<Option<u32>> {
        let Some(cell) = row.text(Some(column)) else { return Ok(None) };
        let problem = "is not a count. Write a whole number, or leave it empty if it is unknown";
        let count = Decimal::parse(&narrowed(cell), self.mark).and_then(Decimal::to_count);
        count.map(Some).ok_or_else(|| self.error(row, column, problem))
    }

    /// A cell's number, and any text after it.
    pub fn number<'a>(&self, row: &'a Row, column: Column) -> Result<Option<(f64, &'a str)>> {
        let Some(cell) = row.text(Some(column)) else { return Ok(None) };
        match Decimal::split(cell, self.mark) {
            Some((number, rest)) => Ok(Some((number.to_f64(), rest.trim()))),
            None => Err(self.error(row, column, "is not a number. Correct it")),
        }
    }

    /// A cell's number, if it has no unit and is no date.
    pub fn bare_time(&self, row: &Row, column: Column) -> Option<f64> {
        Decimal::parse(&narrowed(row.get(column)), self.mark).map(Decimal::to_f64)
    }

    /// Whether a cell is a date with a time, or an epoch time.
    pub fn is_dated(&self, row: &Row, column: Column) -> bool {
        matches!(self.dates.parse(row.get(column)), Some((Some(_), _)))
            || self.bare_time(row, column).and_then(epoch_unit).is_some()
    }

    /// Whether a cell is a time of day with no date.
    pub fn lacks_date(&self, row: &Row, column: Column) -> bool {
        matches!(self.dates.parse(row.get(column)), Some((None, _)))
    }

    /// A length of time, an offset, or an instant from the Unix epoch or from midnight.
    #[inline(always)]
    pub fn time(&self, row: &Row, column: Option<Column>) -> Result<Option<Nanos>> {
        let Some(column) = column else { return Ok(None) };
        match column.unit.and_then(|unit| plain_nanos(row.raw(column), self.mark, unit)) {
            None => self.any_time(row, column),
            plain => Ok(plain),
        }
    }

    fn any_time(&self, row: &Row, column: Column) -> Result<Option<Nanos>> {
        let Some(cell) = row.text(Some(column)) else { return Ok(None) };
        let cell = &*narrowed(cell);
        let problem = if let Some((number, own_unit)) = Decimal::parse_time(cell, self.mark) {
            let (field, name, unit) = (column.field, self.name(column), own_unit.or(column.unit));
            let is_instant = !matches!(field, "ttft" | "latency" | "stall" | "total");
            let is_serial = is_instant && is_serial_date(number.to_f64());
            // A spreadsheet shows an epoch time as 1.77E+12, and saves what it shows.
            let is_rounded = cell.split_once("E+").is_some_and(|(digits, _)| digits.len() <= 7);
            match unit.map(|unit| number.to_nanos(unit)) {
                _ if is_instant && is_rounded && epoch_unit(number.to_f64()).is_some() => Self::CUT,
                Some(Some(time)) if is_serial && unit == Some(Unit::DAY) => {
                    return Ok(Some(dates::from_serial(time) - self.dates.utc_offset));
                }
                Some(Some(time)) => return Ok(Some(time)),
                Some(None) => {
                    "is too large for its unit. Check the unit in the header, or name it with --map"
                }
                None if is_serial && number.to_f64().fract() != 0.0 => &format!(
                    "has no unit. If it is a spreadsheet's serial date, give --map '{field}_days={name}'; otherwise \
                     put _s, _ms, _us or _ns in place of _days"
                ),
                None => &format!(
                    "has no unit. Name it in the header, or with --map '{field}_s={name}' (or _ms, _us, _ns; _days \
                     for a spreadsheet's times)"
                ),
            }
        } else if let Some(length) = dates::duration(cell) {
            return Ok(Some(length));
        } else if let Some((midnight, time)) = self.dates.parse(cell) {
            return Ok(Some(midnight.unwrap_or_default() + time));
        } else if matches!(column.field, "ttft" | "latency" | "stall") && NO_LATENCY.contains(&cell) {
            return Ok(None);
        } else if dates::is_cut(cell) {
            Self::CUT
        } else if self.dates.order.is_none()
            && DateReader::new(Some(DateOrder::DayFirst), Nanos::ZERO).parse(cell).is_some()
        {
            "may be day/month or month/day. Give --dates dmy or --dates mdy"
        } else {
            "is not a time. Write a number, or a date-time to the second or finer, such as 2026-01-31T10:00:00.250Z"
        };
        Err(self.error(row, column, problem))
    }
}

/// A cell with any full-width digits and signs as ASCII.
fn narrowed(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() { cell.into() } else { cell.chars().map(narrow).collect() }
}
