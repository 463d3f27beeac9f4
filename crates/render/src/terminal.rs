//! A document as text for a terminal.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};
use textwrap::core::display_width;
use textwrap::{WordSeparator, WordSplitter};
use words::{Language, Text};

use crate::answer::Verdict;
use crate::document::{Block, Document, is_numeric};
use crate::printable;

const LABEL_WIDTH: usize = 12;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const COMMAND: Style = AnsiColor::Cyan.on_default();

/// How much of a report a terminal shows, and how.
#[derive(Clone, Copy)]
pub struct View {
    pub language: Language,
    /// The detail is shown too.
    pub is_full: bool,
    pub has_colour: bool,
    /// The column at which sentences wrap. Tables and commands never do.
    pub width: usize,
}

impl View {
    pub const WIDTH: usize = 100;

    /// The short report, with no colour.
    pub fn short(language: Language) -> Self {
        Self { language, is_full: false, has_colour: false, width: Self::WIDTH }
    }

    /// The whole report, with no colour.
    pub fn full(language: Language) -> Self {
        Self { is_full: true, ..Self::short(language) }
    }
}

impl Document {
    pub fn terminal(&self, view: View) -> String {
        let mut sections: Vec<_> = self.sections(view.is_full).map(|blocks| view.section(&blocks)).collect();
        if !view.is_full && !self.detail.is_empty() {
            sections.push(paint_lines(view.style(DIM), &view.wrap("", &words::answer::see_full())));
        }
        sections.join("\n")
    }
}

impl View {
    fn section(self, blocks: &[&Block]) -> String {
        let indent = if matches!(blocks[0], Block::Heading(_)) { "  " } else { "" };
        let labels = blocks.iter().filter_map(|block| match block {
            Block::Line(label, _) => Some(display_width(label.get(self.language)) + 2),
            _ => None,
        });
        let label_width = labels.max().map_or(0, |widest| widest.max(LABEL_WIDTH));
        let mut lines: Vec<_> = blocks.iter().map(|block| self.block(block, indent, label_width)).collect();
        if matches!(blocks, [Block::Headline(..), _, ..]) {
            lines[0].push('\n');
        }
        lines.concat()
    }

    fn block(self, block: &Block, indent: &str, label_width: usize) -> String {
        let bold = self.style(BOLD);
        match block {
            Block::Headline(None, text) | Block::Heading(text) => paint_lines(bold, &self.wrap("", text)),
            Block::Headline(Some(verdict), text) => {
                let (word, style) = (self.say(&verdict.word()), self.style(colour(*verdict)));
                let lines = self.wrap(&format!("{word}  "), text);
                format!("{style}{word}{style:#}{}", paint_lines(bold, &lines[word.len()..]))
            }
            Block::Line(label, text) => {
                let label = self.say(label);
                let padding = " ".repeat(label_width.saturating_sub(display_width(&label)));
                self.wrap(&format!("{indent}{bold}{label}{bold:#}{padding}"), text)
            }
            Block::Command(command) => {
                let margin = " ".repeat(label_width + 2);
                let style = self.style(COMMAND);
                format!("{margin}{style}{}{style:#}\n", self.say(command))
            }
            Block::Item(text) => self.wrap("  - ", text),
            Block::SubItem(text) => self.wrap(&(" ".repeat(label_width.max(LABEL_WIDTH)) + "- "), text),
            Block::Note(text) | Block::BriefNote(text) => self.wrap("  ", text),
            Block::Table { header, rows } => self.table(header, rows),
        }
    }

    fn table(self, header: &[Text], rows: &[Vec<Text>]) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(header.iter().map(|cell| self.say(cell)));
        for row in rows {
            let mut cells: Vec<_> = row.iter().map(|cell| self.say(cell)).collect();
            cells[0].insert_str(0, "  ");
            table.add_row(cells);
        }
        let widths = table.column_max_content_widths();
        let roomy = widths.iter().map(|&width| usize::from(width) + 3).sum::<usize>() - 3;
        let gap = if roomy > self.width { 2 } else { 3 };
        for (index, column) in table.column_iter_mut().enumerate() {
            let alignment = if is_numeric(rows, index) { CellAlignment::Right } else { CellAlignment::Left };
            column.set_padding((if index == 0 { 0 } else { gap }, 0)).set_cell_alignment(alignment);
        }
        let text = table.trim_fmt();
        let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
        let mut body = body.to_owned();
        for verdict in [Verdict::Pass, Verdict::Inconclusive, Verdict::Fail] {
            // Colour is added after the layout, which would count it as text.
            let (word, style) = (self.say(&verdict.word()), self.style(colour(verdict)));
            body = body.replace(&format!("  {word}"), &format!("  {style}{word}{style:#}"));
        }
        paint_lines(self.style(BOLD), header) + &body + "\n"
    }

    /// Wraps a text between words, with its later lines indented past `lead`.
    pub fn wrap(self, lead: &str, text: &Text) -> String {
        // Chinese has no spaces to break at, and English must not break inside --flags and paths.
        let separator = match self.language {
            Language::English => WordSeparator::AsciiSpace,
            Language::Chinese => WordSeparator::UnicodeBreakProperties,
        };
        let indent = " ".repeat(display_width(lead));
        let options = textwrap::Options::new(self.width)
            .word_separator(separator)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        textwrap::fill(&self.say(text), options.initial_indent(lead).subsequent_indent(&indent)) + "\n"
    }

    fn say(self, text: &Text) -> String {
        printable(text.get(self.language))
    }

    fn style(self, style: Style) -> Style {
        if self.has_colour { style } else { Style::new() }
    }
}

fn colour(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass | Verdict::CheckPassed => AnsiColor::Green,
        Verdict::Inconclusive => AnsiColor::Yellow,
        Verdict::Fail | Verdict::CheckFailed => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// Styles each line by itself, since a pager resets the style at the end of a line.
fn paint_lines(style: Style, text: &str) -> String {
    text.lines().map(|line| format!("{style}{line}{style:#}\n")).collect()
}
