//! Reading one cell, in the spelling that the rest of its file has.

use std::fmt::Display;

use ledger::Nanos;

use super::header::{Column, Header, Kind};
use super::{Row, Table};
use crate::dates::{self, DateOrder, Moment};
use crate::number::{Decimal, DecimalMark, Unit, plain_nanos};
use crate::{Error, Options, Result};

pub(crate) struct Cells {
    file: String,
    header: Header,
    mark: DecimalMark,
    order: Option<DateOrder>,
    utc_offset: Nanos,
}

/// How people and programs write that there is no value.
pub(crate) fn is_blank(cell: &str) -> bool {
    const WORDS: [&str; 10] = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "nil", "<na>", "\\n"];
    cell.len() <= 4
        && (matches!(cell, "" | "-" | "--" | "–" | "—" | "无")
            || cell.starts_with(['n', 'N', '#', '<', '\\'])
                && WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word)))
}

impl Cells {
    pub(super) fn new(table: &Table, options: &Options) -> Result<Self> {
        let file = table.input.path.display().to_string();
        let mut cells = Self {
            file,
            header: table.header.clone(),
            mark: DecimalMark::Point,
            order: options.dates,
            utc_offset: options.utc_offset,
        };
        let columns = || table.header.columns.iter().filter(|column| column.kind != Kind::Text);
        let sample = || table.sample.iter().flat_map(|row| columns().map(move |&column| (row, column)));

        let fits = |(row, column): (&Row, Column), mark| match column.kind {
            Kind::Count => Decimal::parse(row.get(column), mark).and_then(Decimal::to_count).is_some(),
            Kind::Time => Decimal::parse_time(row.get(column), mark).is_some(),
            _ => Decimal::split(row.get(column), mark).is_some_and(|(_, rest)| !rest.starts_with([',', '.'])),
        };
        let only = |mark, other| sample().filter(|&cell| fits(cell, mark) && !fits(cell, other)).count();
        let (points, commas) =
            (only(DecimalMark::Point, DecimalMark::Comma), only(DecimalMark::Comma, DecimalMark::Point));
        let with = |sign| {
            sample().find(|&(row, column)| {
                row.get(column).contains(sign) && fits((row, column), DecimalMark::Point)
            })
        };
        cells.mark = match (options.decimal, with(',')) {
            (Some(mark), _) => mark,
            _ if points + commas > 0 => {
                if commas > points {
                    DecimalMark::Comma
                } else {
                    DecimalMark::Point
                }
            }
            _ if table.uses_semicolons && with('.').is_none() => DecimalMark::Comma,
            (None, Some((row, column))) => {
                return Err(cells.error(
                    row,
                    column,
                    "may be a decimal or a thousand. Give --decimal comma or --decimal point",
                ));
            }
            (None, None) => DecimalMark::Point,
        };

        let read = |(row, column): (&Row, Column), order| {
            dates::parse(row.get(column), order, Nanos::ZERO).is_some()
        };
        let [days, months] = [DateOrder::DayFirst, DateOrder::MonthFirst]
            .map(|order| sample().filter(|&cell| read(cell, Some(order)) && !read(cell, None)).count());
        cells.order = cells.order.or((days != months).then_some(if days > months {
            DateOrder::DayFirst
        } else {
            DateOrder::MonthFirst
        }));
        Ok(cells)
    }

    /// The problem follows the cell's value.
    pub fn error(&self, row: &Row, column: Column, problem: impl Display) -> Error {
        let value = if row.get(column).is_empty() {
            "the empty cell".into()
        } else {
            format!("`{:.60}`", row.get(column))
        };
        self.error_at(row.number, column, format!("{value} {problem}"))
    }

    pub fn error_at(&self, number: u64, column: Column, problem: impl Display) -> Error {
        Error::new(format!("{}, row {number}, column `{}`", self.file, self.header.name(column)), problem)
    }

    #[inline(always)]
    pub fn count(&self, row: &Row, column: Option<Column>) -> Result<Option<u32>> {
        let Some(column) = column else { return Ok(None) };
        row.raw(column).parse().map_or_else(|_| self.any_count(row, column), |plain| Ok(Some(plain)))
    }

    fn any_count(&self, row: &Row, column: Column) -> Result<Option<u32>> {
        self.read(row, Some(column), |cell, column| {
            let count = Decimal::parse(cell, self.mark).and_then(Decimal::to_count);
            count.ok_or_else(|| {
                self.error(
                    row,
                    column,
                    "is not a count. Write a whole number, or leave it empty if it is unknown",
                )
            })
        })
    }

    /// The number, and any text after it.
    pub fn number<'a>(&self, row: &'a Row, column: Option<Column>) -> Result<Option<(f64, &'a str)>> {
        self.read(row, column, |cell, column| {
            let (number, rest) = Decimal::split(cell, self.mark)
                .ok_or_else(|| self.error(row, column, "is not a number. Correct it"))?;
            Ok((number.to_f64(), rest.trim()))
        })
    }

    /// A time that has no unit of its own, and is no date.
    pub fn bare_time(&self, row: &Row, column: Column) -> Option<f64> {
        Decimal::parse(row.get(column), self.mark).map(Decimal::to_f64)
    }

    pub fn moment(&self, row: &Row, column: Column) -> Option<Moment> {
        dates::parse(row.get(column), self.order, self.utc_offset)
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
        self.read(row, Some(column), |cell, column| {
            let refuse = |problem: &str| self.error(row, column, problem);
            let Some((number, own_unit)) = Decimal::parse_time(cell, self.mark) else {
                return match dates::duration(cell).map(Moment::TimeOfDay).or_else(|| self.moment(row, column)) {
                    Some(Moment::Dated(time) | Moment::TimeOfDay(time)) => Ok(time),
                    None if dates::parse(cell, Some(DateOrder::DayFirst), Nanos::ZERO).is_some() && self.order.is_none() => {
                        Err(refuse("may be day/month or month/day. Give --dates dmy or --dates mdy"))
                    }
                    None => Err(refuse(
                        "is not a time. Write a number, or a date-time to the second or finer, such as 2026-01-31T10:00:00.250Z",
                    )),
                };
            };
            let unit: Unit = own_unit.or(column.unit).ok_or_else(|| {
                let (field, name) = (column.field, self.header.name(column));
                refuse(&format!("has no unit. Name it in the header, or with --map '{field}_s={name}' (or _ms, _us, _ns; _days for a spreadsheet's durations)"))
            })?;
            number.to_nanos(unit).ok_or_else(|| refuse("is too large for its unit. Check the unit in the header, or name it with --map"))
        })
    }

    fn read<'a, T>(
        &self,
        row: &'a Row,
        column: Option<Column>,
        parse: impl FnOnce(&'a str, Column) -> Result<T>,
    ) -> Result<Option<T>> {
        match column.map(|column| (row.get(column), column)) {
            Some((cell, column)) if !is_blank(cell) => parse(cell, column).map(Some),
            _ => Ok(None),
        }
    }
}
