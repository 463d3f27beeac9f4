//! A workbook whose formulas redo the audit. Each formula is saved with the audit's own result, so that a preview shows it.

mod inputs;
mod ledger;
mod sums;

use audit::Worksheet as Audit;
use rust_xlsxwriter::{Color, Format, FormatAlign, FormatBorder, Formula, Workbook, Worksheet, XlsxError};
use words::{Language, Phrase, Text, book, label};

use self::inputs::Inputs;
use self::ledger::Ledger;
use crate::document::{Block, findings};
use crate::page::Context;
use crate::printable;

/// Excel's rows, less the header.
pub const MOST_WORKBOOK_TASKS: usize = (1 << 20) - 1;
/// The most that a cell holds.
const LONGEST_TEXT: usize = 32_000;

type Result<T> = std::result::Result<T, XlsxError>;

/// A sheet that is written from the top down.
struct Sheet {
    cells: Worksheet,
    row: u32,
    language: Language,
}

/// A formula, with the audit's result. With no formula it is only that result.
struct Live {
    formula: Option<String>,
    value: Option<f64>,
    format: &'static str,
}

const COUNT: &str = "#,##0";
const RATE: &str = "#,##0.0##";
const SHARE: &str = "0.0#%";

/// The worksheet has kept its tasks.
pub fn workbook(audit: &Audit, context: Context) -> std::result::Result<Vec<u8>, String> {
    build(audit, context, MOST_WORKBOOK_TASKS).map_err(|error| error.to_string())
}

fn build(audit: &Audit, context: Context, most_tasks: usize) -> Result<Vec<u8>> {
    let (language, scenario) = (context.language, audit.scenario_or_plain());
    let mut workbook = Workbook::new();
    let (inputs, inputs_sheet) = Inputs::write(audit, &scenario, &mut workbook, language)?;
    let count = audit.in_window().count();
    let ledger = (1..=most_tasks).contains(&count).then(|| Ledger::new(audit, &inputs, language));
    let lack = (ledger.is_none())
        .then(|| if count > most_tasks { book::too_many_rows(count, most_tasks) } else { book::no_rows() });

    for sheet in [
        sums::summary(audit, ledger.as_ref(), lack, language)?,
        inputs_sheet,
        sums::bridge(audit, ledger.as_ref(), language)?,
        sums::scenario(audit, &scenario, language)?,
    ] {
        workbook.push_worksheet(sheet.cells);
    }
    sums::name_goodput(&mut workbook, language)?;
    if let Some(ledger) = &ledger {
        ledger.write(workbook.add_worksheet_with_constant_memory()?)?;
    }
    let mut checklist = Sheet::new(label::checklist(), &[30.0, 110.0], language)?;
    checklist.note(book::as_written())?;
    checklist.blocks(
        crate::worksheet::checks(audit)
            .into_iter()
            .skip(1)
            .chain(findings(&audit.findings))
            .chain(crate::worksheet::claims(audit)),
    )?;
    let mut provenance = Sheet::new(book::provenance(), &[30.0, 110.0], language)?;
    provenance.blocks(
        crate::worksheet::setting(audit)
            .into_iter()
            .chain([Block::Line(book::command(), Text::plain(context.command))]),
    )?;
    if let Some(record) = &audit.provenance {
        let files = record.files.iter().map(|file| {
            Block::Line(Text::plain("SHA-256"), Text::plain(format!("{}  {}", file.sha256, file.path)))
        });
        provenance.blocks(files.chain([Block::Line(
            book::written_by(),
            Text::plain(format!("{} {}", record.tool, record.version)),
        )]))?;
    }
    workbook.push_worksheet(checklist.cells);
    workbook.push_worksheet(provenance.cells);
    workbook.save_to_buffer()
}

fn heading() -> Format {
    Format::new()
        .set_bold()
        .set_background_color(Color::RGB(0xe9_ee_f3))
        .set_border_bottom(FormatBorder::Thin)
}

/// As text, whatever it begins with.
fn shown(text: impl Phrase, language: Language) -> String {
    format!("{:.LONGEST_TEXT$}", printable(&text.say(language)))
}

impl Live {
    fn new(formula: impl Into<Option<String>>, value: Option<f64>, format: &'static str) -> Self {
        Self { formula: formula.into(), value, format }
    }
}

impl Sheet {
    fn new(name: Text, widths: &[f64], language: Language) -> Result<Self> {
        let mut cells = Worksheet::new();
        cells
            .set_name(name.get(language))?
            .set_screen_gridlines(false)
            .set_landscape()
            .set_print_fit_to_pages(1, 0);
        (0..).zip(widths).try_for_each(|(column, &width)| cells.set_column_width(column, width).map(drop))?;
        cells.write_string_with_format(
            0,
            0,
            name.get(language),
            &Format::new().set_bold().set_font_size(15),
        )?;
        Ok(Self { cells, row: 1, language })
    }

    /// The cell of the next row's value, as a formula on this sheet names it.
    fn next_cell(&self) -> String {
        format!("B{}", self.row + 1)
    }

    fn note(&mut self, text: Text) -> Result<()> {
        let text = shown(text, self.language);
        let format =
            Format::new().set_text_wrap().set_align(FormatAlign::Top).set_font_color(Color::RGB(0x56_63_71));
        self.cells
            .merge_range(self.row, 0, self.row, 2, &text, &format)?
            .set_row_height(self.row, lines(&text, 95) * 15.0 + 3.0)?;
        self.row += 1;
        Ok(())
    }

    fn header(&mut self, names: impl IntoIterator<Item = Text>) -> Result<()> {
        for (column, name) in (0..).zip(names) {
            let format = if column == 1 { heading().set_align(FormatAlign::Right) } else { heading() };
            self.cells.write_string_with_format(
                self.row + 1,
                column,
                shown(name, self.language),
                &format.set_indent(u8::from(column > 1)),
            )?;
        }
        self.row += 2;
        Ok(())
    }

    /// Returns the value's cell. An unknown value is the word for that, and never a zero.
    fn figure(&mut self, name: Text, Live { formula, value, format }: Live, beside: Text) -> Result<String> {
        let (cell, format) =
            (self.next_cell(), Format::new().set_num_format(format).set_align(FormatAlign::Right));
        let unknown = shown(words::phrase::unknown(), self.language);
        self.cells.write_string(self.row, 0, shown(name, self.language))?;
        match (formula, value) {
            (Some(formula), _) => {
                let formula = Formula::new(formula.replace("UNKNOWN", &format!("\"{unknown}\"")));
                self.cells.write_formula_with_format(
                    self.row,
                    1,
                    formula.set_result(value.map_or(unknown, |value| value.to_string())),
                    &format,
                )?
            }
            (None, Some(value)) => self.cells.write_number_with_format(self.row, 1, value, &format)?,
            (None, None) => self.cells.write_string_with_format(self.row, 1, unknown, &format)?,
        };
        self.cells.write_string_with_format(
            self.row,
            2,
            shown(beside, self.language),
            &Format::new().set_indent(1),
        )?;
        self.row += 1;
        Ok(cell)
    }

    fn blocks(&mut self, blocks: impl IntoIterator<Item = Block>) -> Result<()> {
        let wrapped = Format::new().set_text_wrap().set_align(FormatAlign::Top);
        for block in blocks {
            let (name, text) = match block {
                Block::Heading(text) => {
                    self.header([text, Text::default()])?;
                    continue;
                }
                Block::Line(name, text) => (name, text),
                Block::Item(text) | Block::SubItem(text) | Block::Note(text) => (Text::default(), text),
                Block::Table { .. } => continue,
            };
            let text = shown(text, self.language);
            self.cells.write_string_with_format(
                self.row,
                0,
                shown(name, self.language),
                &wrapped.clone().set_bold(),
            )?;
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

#[cfg(test)]
mod tests {
    use audit::{Keep, Question, Subject};
    use calamine::Reader;

    use super::*;

    #[test]
    fn past_the_row_limit_it_says_so_and_writes_the_figures_as_values() {
        let log = ::ledger::Log { holds: ::ledger::Holds::LEDGER, ..Default::default() };
        let mut audit = audit::Audit::new(
            Subject::Log(Box::new(log)),
            Question { keep: Keep::Tasks, ..Question::default() },
        );
        (0..3).for_each(|_| audit.add(&::ledger::Task::default()));
        let bytes = build(
            &audit.finish(&Default::default()),
            Context { language: Language::English, command: "" },
            2,
        )
        .unwrap();
        let mut book = calamine::Xlsx::new(std::io::Cursor::new(bytes)).unwrap();
        let summary = book.worksheet_range("Summary").unwrap();
        assert!(summary.cells().any(|(.., cell)| cell.to_string().contains("3 tasks, and a sheet holds 2")));
        assert!(
            !book.sheet_names().contains(&"Ledger".into())
                && book.worksheet_formula("Summary").unwrap().is_empty()
        );
        assert!(book.worksheet_range("Bridge").unwrap().cells().any(|(.., cell)| *cell == 3.0));
    }
}
