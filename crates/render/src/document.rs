//! A report's layout, before it is put in a format or a language.

use words::{Code, Finding, Phrase, Text};

use crate::answer::Verdict;

/// A report as sections of blocks, in every language.
pub struct Document {
    /// The short report, of about thirty lines.
    pub(crate) brief: Vec<Vec<Block>>,
    /// What the full report adds after it.
    pub(crate) detail: Vec<Vec<Block>>,
}

/// One piece of a section.
#[derive(Clone)]
pub(crate) enum Block {
    /// The first sentence of a report.
    Headline(Option<Verdict>, Text),
    Heading(Text),
    /// A label, and what it says.
    Line(Text, Text),
    Item(Text),
    /// It belongs to the line above.
    SubItem(Text),
    Note(Text),
    /// A note that points to the full report, and so is left out of it.
    BriefNote(Text),
    /// A shell command, which belongs to the line above.
    Command(Text),
    /// The first heading is its title, and the first column holds names.
    Table {
        header: Vec<Text>,
        rows: Vec<Vec<Text>>,
    },
}

impl Block {
    /// A table, or nothing if it has no rows.
    pub fn table(
        header: impl IntoIterator<Item = Text>,
        rows: impl IntoIterator<Item = Vec<Text>>,
    ) -> Vec<Self> {
        let (header, rows) = (Vec::from_iter(header), Vec::from_iter(rows));
        if rows.is_empty() { Vec::new() } else { vec![Self::Table { header, rows }] }
    }

    /// A line for each label that has a text.
    pub fn lines(lines: impl IntoIterator<Item = (Text, Option<Text>)>) -> Vec<Self> {
        lines.into_iter().filter_map(|(label, text)| Some(Self::Line(label, text?))).collect()
    }
}

impl Document {
    pub(crate) fn new(sections: impl IntoIterator<Item = Vec<Block>>) -> Self {
        Self {
            brief: sections.into_iter().filter(|section| !section.is_empty()).collect(),
            detail: Vec::new(),
        }
    }

    /// Adds sections that only the full report has.
    pub(crate) fn with_detail(mut self, sections: impl IntoIterator<Item = Vec<Block>>) -> Self {
        self.detail.extend(sections.into_iter().filter(|section| !section.is_empty()));
        self
    }

    /// The sections of the short report, or of the full one.
    pub(crate) fn sections(&self, is_full: bool) -> impl Iterator<Item = Vec<&Block>> {
        let detail = if is_full { &self.detail[..] } else { &[] };
        let is_shown = move |block: &&Block| !(is_full && matches!(block, Block::BriefNote(_)));
        let sections = self.brief.iter().chain(detail);
        sections.map(move |blocks| Vec::from_iter(blocks.iter().filter(is_shown))).filter(|it| !it.is_empty())
    }
}

/// Whether a table's column holds numbers, which are aligned to the right.
pub(crate) fn is_numeric(rows: &[Vec<Text>], column: usize) -> bool {
    let is_number =
        |cell: &Text| cell.to_string().starts_with(|c: char| c.is_ascii_digit() || "+-±".contains(c));
    column > 0 && rows.iter().filter_map(|row| row.get(column)).any(is_number)
}

pub(crate) fn plain(text: impl Phrase) -> Text {
    Text::plain(text)
}

/// A heading over its blocks, or nothing if there are none.
pub(crate) fn headed(heading: Text, blocks: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let all: Vec<_> = [Block::Heading(heading)].into_iter().chain(blocks).collect();
    if all.len() > 1 { all } else { Vec::new() }
}

/// A finding's message, and then its code.
pub(crate) fn with_code(message: &Text, code: Code) -> Text {
    words::sentences([message, &plain(format!("[{code}]"))])
}

pub(crate) fn finding(finding: &Finding) -> Block {
    Block::Item(with_code(&finding.message, finding.code))
}
