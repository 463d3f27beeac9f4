//! A table that grows by a row as each run of a sweep or a search ends. Its columns are set before its figures are known.

use anstyle::Style;
use textwrap::core::display_width;
use words::{Language, Text};

use super::panel::paint;
use crate::{View, printable};

const NARROWEST_COLUMN: usize = 7;
const GAP: &str = "  ";

/// One run's result.
#[derive(Clone, Debug, PartialEq)]
pub struct TableRow {
    pub(super) columns: Vec<Column>,
    /// What became of the run, such as why it fails.
    pub(super) remark: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Column {
    name: Text,
    unit: Text,
    cell: Text,
    least_width: usize,
    /// A narrow terminal loses the highest ranks first, and never rank 0.
    rank: u8,
}

impl Column {
    pub fn new(name: Text, unit: Text, cell: Text, rank: u8) -> Self {
        Self { name, unit, cell, least_width: NARROWEST_COLUMN, rank }
    }

    /// Makes room for the widest cell that any row may have.
    pub fn fitting(self, widest: &Text) -> Self {
        let widths =
            [Language::English, Language::Chinese].map(|language| display_width(widest.get(language)));
        Self { least_width: widths.into_iter().fold(self.least_width, usize::max), ..self }
    }

    fn width(&self, view: View) -> usize {
        [&self.name, &self.unit]
            .map(|it| display_width(it.get(view.language)))
            .into_iter()
            .fold(self.least_width, usize::max)
    }
}

impl TableRow {
    /// The columns' names, and their units.
    pub fn header(&self, view: View) -> Vec<String> {
        vec![
            paint(&self.across(|column| &column.name, view), Style::new().bold(), view),
            paint(&self.across(|column| &column.unit, view), Style::new().dimmed(), view),
        ]
    }

    /// The figures, with the remark beside them or else below.
    pub fn lines(&self, view: View) -> Vec<String> {
        let (cells, remark) =
            (self.across(|column| &column.cell, view), printable(self.remark.get(view.language)));
        let beside = format!("{cells}{GAP}{remark}").trim_end().to_owned();
        if remark.is_empty() || display_width(&beside) <= view.width {
            return vec![beside];
        }
        let options = textwrap::Options::new(view.width).initial_indent("    ").subsequent_indent("    ");
        [cells].into_iter().chain(textwrap::wrap(&remark, options).into_iter().map(String::from)).collect()
    }

    fn across(&self, part: impl Fn(&Column) -> &Text, view: View) -> String {
        let up_to = |rank: u8| self.columns.iter().filter(move |column| column.rank <= rank);
        let fits = |&rank: &u8| {
            up_to(rank).map(|it| it.width(view) + GAP.len()).sum::<usize>() <= view.width + GAP.len()
        };
        let rank = self.columns.iter().map(|column| column.rank).filter(fits).max().unwrap_or(0);
        let aligned = |column: &Column| {
            let text = part(column).get(view.language);
            " ".repeat(column.width(view).saturating_sub(display_width(text))) + text
        };
        up_to(rank).map(aligned).collect::<Vec<_>>().join(GAP)
    }
}
