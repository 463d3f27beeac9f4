//! A document as plain text.

use comfy_table::{CellAlignment, Table, presets};
use textwrap::core::display_width;
use textwrap::{WordSeparator, WordSplitter};
use words::{Language, Text};

use crate::document::{Block, Document};
use crate::printable;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;

impl Document {
    pub fn terminal(&self, language: Language) -> String {
        let sections = self.0.iter().map(|blocks| {
            let indent = if matches!(blocks[0], Block::Heading(_)) { "  " } else { "" };
            let labels = blocks.iter().filter_map(|block| match block {
                Block::Line(label, _) => Some(display_width(label.get(language)) + 2),
                _ => None,
            });
            let label_width = labels.fold(LABEL_WIDTH, usize::max);
            blocks.iter().map(|each| block(each, indent, label_width, language)).collect::<String>()
        });
        sections.collect::<Vec<_>>().join("\n")
    }
}

fn block(block: &Block, indent: &str, label_width: usize, language: Language) -> String {
    let say = |text: &Text| printable(text.get(language));
    let wrapped = |lead: &str, text: &Text| {
        // Chinese has no spaces to break at, and English must not break inside --flags and paths.
        let separator = match language {
            Language::English => WordSeparator::AsciiSpace,
            Language::Chinese => WordSeparator::UnicodeBreakProperties,
        };
        let indent = " ".repeat(display_width(lead));
        let options = textwrap::Options::new(WIDTH)
            .word_separator(separator)
            .word_splitter(WordSplitter::NoHyphenation);
        textwrap::fill(&say(text), options.break_words(false).initial_indent(lead).subsequent_indent(&indent))
            + "\n"
    };
    match block {
        Block::Heading(text) => wrapped("", text),
        Block::Line(label, text) => {
            let label = say(label);
            let padding = " ".repeat(label_width.saturating_sub(display_width(&label)));
            wrapped(&format!("{indent}{label}{padding}"), text)
        }
        Block::Item(text) => wrapped("  - ", text),
        Block::SubItem(text) => wrapped(&(" ".repeat(label_width) + "- "), text),
        Block::Note(text) => wrapped("  ", text),
        Block::Table { header, rows } => {
            let mut table = Table::new();
            table.load_style(presets::NOTHING).set_header(header.iter().map(say));
            for row in rows {
                let mut cells: Vec<_> = row.iter().map(say).collect();
                cells[0].insert_str(0, "  ");
                table.add_row(cells);
            }
            for (index, column) in table.column_iter_mut().enumerate() {
                let (indent, alignment) =
                    if index == 0 { (0, CellAlignment::Left) } else { (3, CellAlignment::Right) };
                column.set_padding((indent, 0)).set_cell_alignment(alignment);
            }
            table.trim_fmt() + "\n"
        }
    }
}
