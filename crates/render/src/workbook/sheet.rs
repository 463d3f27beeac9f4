//! One sheet of the workbook, and the formats that all share.

use rust_xlsxwriter::{Color, Format, FormatAlign, FormatBorder, Formula, Worksheet as XlsxSheet, XlsxError};
use words::{Language, Phrase, Text};

use crate::document::Block;
use crate::printable;

/// The most that a cell holds.
const LONGEST_TEXT: usize = 32_000;

pub(super) type Result<T> = std::result::Result<T, XlsxError>;

pub(super) const COUNT: &str = "#,##0";

pub(super) const RATE: &str = "#,##0.0##";

pub(super) const SHARE: &str = "0.0#%";

/// The name of the cell that counts the inputs that are not valid.
pub(super) const BAD_INPUTS: &str = "bad_inputs";

/// A formula that gives an error while any input is not valid. A spreadsheet takes text to be above every number,
/// so a threshold of `800ms` would otherwise pass every request.
pub(super) fn guarded(formula: &str) -> String {
    format!("IF({BAD_INPUTS}>0,NA(),{formula})")
}

/// A sheet that is written from the top down.
pub(super) struct Sheet {
    pub cells: XlsxSheet,
    pub row: u32,
    language: Language,
}

/// A formula, with the audit's result. With no formula it is only that result.
pub(super) struct Cell {
    formula: Option<String>,
    value: Option<f64>,
    format: &'static str,
}

pub(super) fn heading() -> Format {
    Format::new()
        .set_bold()
        .set_background_color(Color::RGB(0xe9_ee_f3))
        .set_border_bottom(FormatBorder::Thin)
}

/// A cell's text, made safe and cut to what a cell holds.
pub(super) fn shown(text: impl Phrase, language: Language) -> String {
    format!("{:.LONGEST_TEXT$}", printable(&text.say(language)))
}

impl Cell {
    pub fn new(formula: impl Into<Option<String>>, value: Option<f64>, format: &'static str) -> Self {
        Self { formula: formula.into(), value, format }
    }
}

impl Sheet {
    pub fn new(name: Text, widths: &[f64], language: Language) -> Result<Self> {
        let (name, mut cells) = (name.get(language), XlsxSheet::new());
        cells.set_name(name)?.set_screen_gridlines(false).set_landscape().set_print_fit_to_pages(1, 0);
        for (column, &width) in (0..).zip(widths) {
            cells.set_column_width(column, width)?;
        }
        cells.write_with_format(0, 0, name, &Format::new().set_bold().set_font_size(15))?;
        Ok(Self { cells, row: 1, language })
    }

    pub fn note(&mut self, text: Text) -> Result<()> {
        let text = shown(text, self.language);
        let format =
            Format::new().set_text_wrap().set_align(FormatAlign::Top).set_font_color(Color::RGB(0x56_63_71));
        self.cells
            .merge_range(self.row, 0, self.row, 2, &text, &format)?
            .set_row_height(self.row, lines(&text, 95) * 15.0 + 3.0)?;
        self.row += 1;
        Ok(())
    }

    pub fn header(&mut self, names: impl IntoIterator<Item = Text>) -> Result<()> {
        for (column, name) in (0..).zip(names) {
            let format = if column == 1 { heading().set_align(FormatAlign::Right) } else { heading() };
            let format = format.set_indent(u8::from(column > 1));
            self.cells.write_with_format(self.row + 1, column, shown(name, self.language), &format)?;
        }
        self.row += 2;
        Ok(())
    }

    /// Returns the address of the value's cell. An unknown value is the word for that, and never a zero.
    pub fn figure(&mut self, name: Text, cell: Cell, beside: Text) -> Result<String> {
        let Cell { formula, value, format } = cell;
        let address = format!("B{}", self.row + 1);
        let format = Format::new().set_num_format(format).set_align(FormatAlign::Right);
        let unknown = shown(words::phrase::unknown(), self.language);
        self.cells.write_string(self.row, 0, shown(name, self.language))?;
        match (formula, value) {
            (Some(formula), _) => {
                let formula = Formula::new(guarded(&formula).replace("UNKNOWN", &format!("\"{unknown}\"")));
                let formula = formula.set_result(value.map_or(unknown, |value| value.to_string()));
                self.cells.write_formula_with_format(self.row, 1, formula, &format)?
            }
            (None, Some(value)) => self.cells.write_number_with_format(self.row, 1, value, &format)?,
            (None, None) => self.cells.write_string_with_format(self.row, 1, unknown, &format)?,
        };
        let indented = Format::new().set_indent(1);
        self.cells.write_with_format(self.row, 2, shown(beside, self.language), &indented)?;
        self.row += 1;
        Ok(address)
    }

    pub fn blocks(&mut self, blocks: impl IntoIterator<Item = Block>) -> Result<()> {
        let wrapped = Format::new().set_text_wrap().set_align(FormatAlign::Top);
        for block in blocks {
            let (name, text) = match block {
                Block::Heading(text) => {
                    self.header([text, Text::default()])?;
                    continue;
                }
                Block::Line(name, text) => (name, text),
                Block::Item(text) | Block::SubItem(text) | Block::Note(text) => (Text::default(), text),
                Block::Headline(verdict, text) => (Text::plain(verdict.map(|it| it.word())), text),
                Block::Command(command) => (Text::default(), Text::plain(command)),
                Block::Table { .. } | Block::BriefNote(_) => continue,
            };
            let [name, text] = [name, text].map(|text| shown(text, self.language));
            self.cells.write_with_format(self.row, 0, name, &wrapped.clone().set_bold())?;
            self.cells
                .write_string_with_format(self.row, 1, &text, &wrapped)?
                .set_row_height(self.row, lines(&text, 110) * 15.0 + 3.0)?;
            self.row += 1;
        }
        Ok(())
    }
}

/// Excel does not fit a row's height to its text until that is edited.
fn lines(text: &str, width: usize) -> f64 {
    textwrap::core::display_width(text).div_ceil(width).clamp(1, 25) as f64
}
