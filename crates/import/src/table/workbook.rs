//! The sheets of a workbook, as rows of text.

use std::io::{self, Cursor};

use bytes::Bytes;
use calamine::{Data, DataRef, Reader, Sheets, XlsxError};

use super::row::{Row, Source, float};
use crate::limits::{Capped, MAX_COLUMNS, TOO_PACKED, most_unpacked};
use crate::{Input, Result};

/// Cells, each after its row and column from 0.
type Cells = Vec<((u32, u32), Data)>;

pub(super) fn sheets(input: &Input) -> Result<Vec<Source<'_>>> {
    let refuse = |cause: calamine::Error| {
        input.error(format!("it cannot be read as a workbook ({cause}). Save it again as xlsx or CSV"))
    };
    let bytes = input.bytes()?;
    if unpacks_beyond(bytes.clone(), most_unpacked(input.size())) {
        return Err(input.error(TOO_PACKED));
    }
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(refuse)?;
    let mut names = book.sheet_names();
    if let Some(part) = &input.part {
        let numbered = part.parse::<usize>().ok().and_then(|number| names.get(number.checked_sub(1)?));
        let chosen = names.iter().find(|name| *name == part).or(numbered).cloned();
        let missing = || format!("it has no sheet `{part}`. Its sheets are {}", names.join(", "));
        names = vec![chosen.ok_or_else(|| input.error(missing()))?];
    }
    let mut room = most_unpacked(input.size()).max(512 << 20);
    let sheet = |name: String| Ok(source(cells(&mut book, &name, &mut room).map_err(refuse)?, name));
    names.into_iter().map(sheet).collect()
}

/// Whether an archive unpacks to more than `most` bytes, whatever sizes it states. Any other fault in it is the
/// workbook reader's to report.
fn unpacks_beyond(bytes: Bytes, most: u64) -> bool {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return false };
    let mut left = most;
    (0..archive.len()).any(|at| {
        let Ok(source) = archive.by_index(at) else { return false };
        let mut entry = Capped { source, left, message: TOO_PACKED };
        let copied = io::copy(&mut entry, &mut io::sink());
        left = entry.left;
        copied.is_err_and(|cause| cause.kind() == io::ErrorKind::FileTooLarge)
    })
}

/// A sheet's cells that are in use, since one stray cell in its far corner would make a grid of billions. `room` is
/// how much shared text may still be copied.
fn cells(book: &mut Sheets<Cursor<Bytes>>, name: &str, room: &mut u64) -> Result<Cells, calamine::Error> {
    let Sheets::Xlsx(book) = book else {
        let range = book.worksheet_range(name)?;
        let (top, left) = range.start().unwrap_or_default();
        let place = |row: usize, column: usize| (top + row as u32, left + column as u32);
        return Ok(range.used_cells().map(|(row, column, it)| (place(row, column), it.clone())).collect());
    };
    let mut reader = match book.worksheet_cells_reader(name) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
        reader => reader?,
    };
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell()? {
        if cell.get_position().1 as usize >= MAX_COLUMNS {
            return Err("a cell lies past the last column".into());
        } else if *cell.get_value() != DataRef::Empty {
            // The file holds a shared string once, and each cell here has a copy.
            if let DataRef::SharedString(text) = cell.get_value() {
                let problem = "its cells repeat more than 512 MiB of text";
                *room = room.checked_sub(text.len() as u64).ok_or(problem)?;
            }
            cells.push((cell.get_position(), cell.get_value().clone().into()));
        }
    }
    cells.sort_by_key(|&(place, _)| place);
    Ok(cells)
}

fn source<'a>(cells: Cells, name: String) -> Source<'a> {
    let columns = || cells.iter().map(|&((_, column), _)| column);
    let (left, right) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
    let mut cells = cells.into_iter().peekable();
    let next = move |row: &mut Row| {
        let Some(&((number, _), _)) = cells.peek() else { return Ok(false) };
        let mut filled = Vec::new();
        while let Some(((_, column), cell)) = cells.next_if(|((row, _), _)| *row == number) {
            filled.push(((column - left) as usize, sheet_cell(&cell)));
        }
        *row = Row::of_filled(u64::from(number) + 1, (right - left) as usize + 1, filled);
        Ok(true)
    };
    Source { sheet: Some(name), ..Source::new(Box::new(next)) }
}

fn sheet_cell(cell: &Data) -> String {
    match cell {
        // A spreadsheet's time is exact to about a microsecond, so rounding it to ten recovers what was typed.
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            format!("{:.5}s", time.as_f64() * 86_400.0)
        }
        Data::DateTime(time) => {
            let (year, month, day, ..) = calamine::ExcelDateTime::to_ymd_hms_milli(time);
            let ticks = ((time.as_f64().fract() * 86_400e5).round() as i64).min(8_639_999_999);
            let (seconds, fraction) = (ticks / 100_000, ticks % 100_000);
            let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{fraction:05}")
        }
        Data::Float(number) => float(*number),
        other => other.to_string(),
    }
}
