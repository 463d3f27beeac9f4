//! Everything that is wrong with one table, gathered so that the user can mend it in one go.

use crate::{Error, Input, Result};

/// How many different problems a message spells out, and how many further rows it names for each.
const MOST_KINDS: usize = 12;
const MOST_ROWS: usize = 5;
/// Reading stops after this many. A file with more has one cause, which the first of them show.
const MOST_IN_ALL: usize = 10_000;

/// The problems found so far. Those that differ only in their row and their value are told once.
#[derive(Default)]
pub(crate) struct Problems {
    kinds: Vec<Kind>,
    count: usize,
}

struct Kind {
    key: String,
    first: Error,
    rows: Vec<u64>,
}

impl Problems {
    pub fn add(&mut self, row: u64, error: Error) {
        // Of the parts in backquotes, the first is the column and the others are values.
        let parts = error.0.split('`').enumerate().filter(|&(at, _)| at % 2 == 0 || at == 1);
        let key: String =
            parts.flat_map(|(at, it)| it.chars().filter(move |c| at == 1 || !c.is_numeric())).collect();
        self.count += 1;
        match self.kinds.iter_mut().find(|kind| kind.key == key) {
            Some(kind) if kind.rows.last() == Some(&row) => {}
            Some(kind) => kind.rows.push(row),
            None => self.kinds.push(Kind { key, first: error, rows: vec![row] }),
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= MOST_IN_ALL || self.kinds.len() > MOST_KINDS
    }

    /// One error that tells of them all, if there are any.
    pub fn into_result(self, input: &Input) -> Result<()> {
        let file = format!("{}, ", input.path.display());
        let told = self.kinds.iter().take(MOST_KINDS).enumerate().map(|(at, kind)| {
            let message = &*kind.first.0;
            let message = if at == 0 { message } else { message.strip_prefix(&file).unwrap_or(message) };
            format!("{message}{}", other_rows(&kind.rows[1..]))
        });
        let told = told.collect::<Vec<_>>().join(". Also, ");
        match told {
            _ if self.kinds.is_empty() => Ok(()),
            told if self.is_full() => Err(Error(told + ". Later rows were not checked")),
            told => Err(Error(told)),
        }
    }
}

fn other_rows(rows: &[u64]) -> String {
    let named = rows.iter().take(MOST_ROWS).map(u64::to_string).collect::<Vec<_>>().join(", ");
    match rows.len() {
        0 => String::new(),
        1 => format!(" (the same in row {named})"),
        2..=MOST_ROWS => format!(" (the same in rows {named})"),
        all => format!(" (the same in rows {named} and {} more)", all - MOST_ROWS),
    }
}
