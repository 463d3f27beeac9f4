//! A report's layout, before it is put in a format or a language.

use words::{Code, Finding, Phrase, Text, label};

/// A report as sections of blocks, in every language.
pub struct Document(pub(crate) Vec<Vec<Block>>);

/// One piece of a section.
pub(crate) enum Block {
    Heading(Text),
    /// A label, and what it says.
    Line(Text, Text),
    Item(Text),
    /// It belongs to the line above.
    SubItem(Text),
    Note(Text),
    /// The first heading is its title. The first column holds names, and the others numbers.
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
        Self(sections.into_iter().filter(|section| !section.is_empty()).collect())
    }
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

pub(crate) fn findings(all: &[Finding]) -> Vec<Block> {
    headed(label::findings(), all.iter().map(finding))
}
