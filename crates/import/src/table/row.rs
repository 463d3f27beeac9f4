//! One row of a table as text, and a source of rows in any format.

use csv::StringRecord;

use super::header::Column;
use crate::Result;

/// The cells of one row.
#[derive(Clone, Default)]
pub(crate) struct Row {
    /// As an editor or a spreadsheet numbers it.
    pub number: u64,
    pub cells: StringRecord,
    /// Whether a quoted cell runs over several lines.
    pub(super) is_multiline: bool,
}

/// Fills in the next row, and returns false at the end.
pub(super) type Next<'a> = Box<dyn FnMut(&mut Row) -> Result<bool> + 'a>;

/// One way to read a file as rows: with one delimiter, or from one sheet.
pub(super) struct Source<'a> {
    pub next: Next<'a>,
    pub delimiter: Option<u8>,
    pub sheet: Option<String>,
}

impl Row {
    pub fn raw(&self, column: Column) -> &str {
        self.cells.get(column.index).unwrap_or_default()
    }

    /// A cell without surrounding spaces, or the marks that make a spreadsheet keep it as text.
    pub fn get(&self, column: Column) -> &str {
        let cell = self.raw(column);
        // Most cells need no trimming, and looking at the ends is quicker than trying.
        let is_plain = |end: Option<&u8>| end.is_some_and(u8::is_ascii_alphanumeric);
        if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
            return cell;
        }
        let cell = cell.trim();
        cell.strip_prefix("=\"").unwrap_or(cell.trim_start_matches('\'')).trim_matches('"')
    }

    /// A cell, unless the table lacks the column or the cell says that there is no value.
    pub fn text(&self, column: Option<Column>) -> Option<&str> {
        Some(self.get(column?)).filter(|cell| !is_blank(cell))
    }
}

/// Whether a cell is one of the ways in which people and programs write that there is no value.
pub(crate) fn is_blank(cell: &str) -> bool {
    const WORDS: [&str; 10] = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "nil", "<na>", "\\n"];
    cell.len() <= 4
        && (matches!(cell, "" | "-" | "--" | "–" | "—" | "无")
            || cell.starts_with(['n', 'N', '#', '<', '\\'])
                && WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word)))
}

/// A cell for a number that the file stores as a number. It never has three decimals, as 1.234 may be a thousand.
pub(super) fn float(number: f64) -> String {
    let text = number.to_string();
    if text.rsplit_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) { text + "0" } else { text }
}
