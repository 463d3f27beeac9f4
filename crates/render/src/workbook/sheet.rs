//! One sheet of the workbook, on the grid and in the formats that all share.

use rust_xlsxwriter::{
    Color, Format, FormatAlign, FormatBorder, Formula, Workbook, Worksheet as XlsxSheet, XlsxError,
};
use words::{Language, Phrase, Text, phrase};

use crate::document::{Block, is_numeric, plain};
use crate::printable;

pub(super) type Result<T> = std::result::Result<T, XlsxError>;

pub(super) const COUNT: &str = "#,##0";
pub(super) const RATE: &str = "[<10]0.0##;#,##0.0";
pub(super) const SHARE: &str = "0.0#%";
pub(super) const MONEY: &str = "#,##0.00##";

/// The name of the cell that counts the inputs that are not valid.
pub(super) const BAD_INPUTS: &str = "bad_inputs";
/// The name of the cell that counts the thresholds that differ from those of the audit.
pub(super) const EDITED: &str = "edited_thresholds";

/// The columns' widths, in characters. Together they fill a page of A4.
const WIDTHS: [u16; 7] = [32, 13, 12, 12, 12, 12, 12];
pub(super) const LAST_COLUMN: u16 = WIDTHS.len() as u16 - 1;
/// The most that a cell holds.
const LONGEST_TEXT: usize = 32_000;
/// Excel takes 255 UTF-16 units in one string of a formula, and 8,192 in the formula.
const LONGEST_STRING: usize = 120;
const LONGEST_IN_FORMULA: usize = 2_000;
const A4: u8 = 9;

/// A sheet that is written from the top down.
pub(super) struct Sheet {
    pub cells: XlsxSheet,
    pub row: u32,
    pub language: Language,
    /// The names by which formulas know its cells, and their addresses.
    pub names: Vec<(String, String)>,
    /// The most lines that a row shows. The cell keeps the rest.
    pub most_lines: usize,
}

/// A value, and any formula that gives it. The value is the audit's, and is saved as the formula's result.
pub(super) struct Cell {
    formula: Option<String>,
    value: Value,
    name: Option<&'static str>,
}

enum Value {
    /// With its number format. An unknown one is written as the word for that, and never as a zero.
    Number(Option<f64>, &'static str),
    Text(Text),
}

impl Cell {
    /// `UNKNOWN` in the formula stands for the word "unknown" in the report's language.
    pub fn number(formula: impl Into<Option<String>>, value: Option<f64>, format: &'static str) -> Self {
        Self { formula: formula.into(), value: Value::Number(value, format), name: None }
    }

    pub fn text(formula: impl Into<Option<String>>, value: Text) -> Self {
        Self { formula: formula.into(), value: Value::Text(value), name: None }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }
}

impl From<Text> for Cell {
    fn from(text: Text) -> Self {
        Self::text(None, text)
    }
}

/// A formula that gives an error while any input is not valid. A spreadsheet takes text to be above every number,
/// so a threshold of `800ms` would otherwise pass every request.
pub(super) fn guarded(formula: &str) -> String {
    format!("IF({BAD_INPUTS}>0,NA(),{formula})")
}

/// A cell's text, made safe and cut to what a cell holds.
pub(super) fn shown(text: impl Phrase, language: Language) -> String {
    format!("{:.LONGEST_TEXT$}", printable(&text.say(language)))
}

/// A text as a part of a formula.
pub(super) fn quoted(text: impl Phrase, language: Language) -> String {
    let chars: Vec<_> = shown(text, language).chars().take(LONGEST_IN_FORMULA).collect();
    let strings = chars.chunks(LONGEST_STRING).map(|chunk| String::from_iter(chunk).replace('"', "\"\""));
    format!("\"{}\"", strings.collect::<Vec<_>>().join("\"&\""))
}

pub(super) fn body() -> Format {
    Format::new().set_text_wrap().set_align(FormatAlign::VerticalCenter)
}

fn faint() -> Format {
    body().set_font_color(Color::RGB(0x56_63_71))
}

/// The format of a note that follows a number.
pub(super) fn beside() -> Format {
    faint().set_align(FormatAlign::Left).set_indent(1)
}

pub(super) fn heading() -> Format {
    body().set_bold().set_background_color(Color::RGB(0xe9_ee_f3)).set_border_bottom(FormatBorder::Thin)
}

impl Sheet {
    pub fn new(name: Text, language: Language) -> Result<Self> {
        let mut cells = XlsxSheet::new();
        cells.set_name(name.get(language))?.set_screen_gridlines(false);
        cells.set_paper_size(A4).set_print_fit_to_pages(1, 0).set_margins(0.5, 0.5, 0.5, 0.5, 0.3, 0.3);
        for (column, width) in (0..).zip(WIDTHS) {
            cells.set_column_width(column, width)?;
        }
        Ok(Self { cells, row: 0, language, names: Vec::new(), most_lines: 25 })
    }

    /// A sheet with its name at its top.
    pub fn titled(name: Text, language: Language) -> Result<Self> {
        let mut sheet = Self::new(name.clone(), language)?;
        sheet.title(name)?;
        Ok(sheet)
    }

    pub fn add_to(self, workbook: &mut Workbook) -> Result<()> {
        for (name, address) in &self.names {
            workbook.define_name(name, address)?;
        }
        workbook.push_worksheet(self.cells);
        Ok(())
    }

    /// The width of the grid.
    pub fn pixels() -> u32 {
        WIDTHS.iter().map(|&width| u32::from(width) * 7 + 5).sum()
    }

    /// Writes a row whose last cell runs to the edge of the grid, and returns its number from 0.
    pub fn line(&mut self, points: u8, cells: impl IntoIterator<Item = (Cell, Format)>) -> Result<u32> {
        let (mut cells, mut lines) = ((0..).zip(cells).peekable(), 1);
        while let Some((column, (cell, format))) = cells.next() {
            let last = if cells.peek().is_none() { LAST_COLUMN.max(column) } else { column };
            if let Value::Text(text) = &cell.value {
                lines = lines.max(count_lines(&shown(text, self.language), column..=last, points));
            }
            self.write(column, last, cell, format.set_font_size(points))?;
        }
        // Excel does not fit a row's height to merged cells.
        let height = lines.min(self.most_lines) as f64 * f64::from(points) * 1.4 + 2.0;
        self.cells.set_row_height(self.row, height.min(409.0))?;
        self.row += 1;
        Ok(self.row - 1)
    }

    fn write(&mut self, column: u16, last: u16, cell: Cell, format: Format) -> Result<()> {
        let (row, language) = (self.row, self.language);
        if last > column {
            self.cells.merge_range(row, column, row, last, "", &format)?;
        }
        if let Some(name) = cell.name {
            self.name(name, row, column);
        }
        let (formula, number, text, format) = match cell.value {
            Value::Text(text) => (cell.formula, None, text, format),
            Value::Number(number, digits) => {
                let unknown = quoted(phrase::unknown(), language);
                let format = format.set_num_format(digits).set_align(FormatAlign::Right);
                (cell.formula.map(|it| it.replace("UNKNOWN", &unknown)), number, phrase::unknown(), format)
            }
        };
        let text = shown(text, language);
        match (formula, number) {
            (Some(formula), _) => {
                let result = number.map_or(text, |number| number.to_string());
                let formula = Formula::new(guarded(&formula)).set_result(result);
                self.cells.write_formula_with_format(row, column, formula, &format)
            }
            (None, Some(number)) => self.cells.write_number_with_format(row, column, number, &format),
            (None, None) => self.cells.write_string_with_format(row, column, text, &format),
        }?;
        Ok(())
    }

    /// Gives a cell a name that every sheet's formulas can use.
    pub fn name(&mut self, name: &str, row: u32, column: u16) {
        let cell = rust_xlsxwriter::utility::row_col_to_cell_absolute(row, column);
        self.names.push((name.into(), format!("='{}'!{cell}", self.cells.name())));
    }

    pub fn title(&mut self, text: Text) -> Result<()> {
        self.line(16, [(text.into(), body().set_bold())]).map(drop)
    }

    pub fn note(&mut self, text: impl Into<Cell>) -> Result<()> {
        self.line(10, [(text.into(), faint())]).map(drop)
    }

    pub fn gap(&mut self) -> Result<()> {
        self.cells.set_row_height(self.row, 9)?;
        self.row += 1;
        Ok(())
    }

    pub fn header(&mut self, name: impl Into<Cell>) -> Result<()> {
        self.gap()?;
        self.line(11, [(name.into(), heading())]).map(drop)
    }

    /// A label and what it says.
    pub fn labelled(&mut self, label: Text, text: impl Into<Cell>) -> Result<()> {
        self.line(11, [(label.into(), body().set_bold()), (text.into(), body())]).map(drop)
    }

    /// A number with its name and a note. Returns its row.
    pub fn figure(&mut self, name: Text, number: Cell, note: impl Into<Cell>) -> Result<u32> {
        self.line(11, [(name.into(), body()), (number, body().set_bold()), (note.into(), beside())])
    }

    pub fn blocks(&mut self, blocks: impl IntoIterator<Item = Block>) -> Result<()> {
        blocks.into_iter().try_for_each(|block| match block {
            Block::Heading(text) => self.header(text),
            Block::Headline(verdict, text) => self.labelled(plain(verdict.map(|it| it.word())), text),
            Block::Line(label, text) => self.labelled(label, text),
            Block::SubItem(text) => self.labelled(Text::default(), text),
            Block::Command(command) => self.labelled(Text::default(), command),
            Block::Item(text) => self.line(11, [(text.into(), body())]).map(drop),
            Block::Note(text) => self.note(text),
            Block::BriefNote(_) => Ok(()),
            Block::Table { header, rows } => self.table(&header, &rows),
        })
    }

    fn table(&mut self, header: &[Text], rows: &[Vec<Text>]) -> Result<()> {
        let aligned = |cells: &[Text], format: Format| -> Vec<_> {
            let align =
                |column| if is_numeric(rows, column) { FormatAlign::Right } else { FormatAlign::Left };
            let cells = cells.iter().cloned().chain([Text::default()]).take(cells.len().max(WIDTHS.len()));
            cells.enumerate().map(|(at, cell)| (cell.into(), format.clone().set_align(align(at)))).collect()
        };
        self.gap()?;
        self.line(11, aligned(header, heading()))?;
        rows.iter().try_for_each(|row| self.line(11, aligned(row, body())).map(drop))
    }
}

/// How many lines a text of this size takes across these columns.
fn count_lines(text: &str, columns: std::ops::RangeInclusive<u16>, points: u8) -> usize {
    let width: u16 = columns.map(|column| WIDTHS[usize::from(column.min(LAST_COLUMN))]).sum();
    // A Chinese character is a little wider than two digits, and an English letter is narrower than one.
    let fits = f64::from(width) * 11.0 / f64::from(points) * if text.is_ascii() { 1.08 } else { 0.97 };
    let lines = textwrap::core::display_width(text).div_ceil(fits as usize);
    // LibreOffice moves a Chinese list of Latin names to the next line whole.
    lines + usize::from(lines > 1 && text.contains('、'))
}
