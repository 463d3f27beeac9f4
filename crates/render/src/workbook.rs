//! A workbook whose formulas redo the audit. Each formula is saved with the audit's own result, so that a preview
//! shows it.

mod breakdown;
mod inputs;
mod ledger;
mod levels;
mod scenario;
mod sheet;
mod slices;
mod summary;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use audit::RunReport;
use rust_xlsxwriter::{DocProperties, Workbook};
use words::{Language, Text, book};

use self::breakdown::Breakdown;
use self::inputs::Inputs;
use self::ledger::Ledger;
pub use self::levels::levels_workbook;
use self::sheet::{Result, Sheet, shown};
use self::summary::Summary;
use crate::document::plain;
use crate::warnings::Warnings;
use crate::{Context, run};

/// Excel's rows, less the header.
pub const MAX_WORKBOOK_TASKS: usize = (1 << 20) - 1;

/// The xlsx file of a report, which must have kept its requests.
pub fn workbook(report: &RunReport, context: Context) -> std::result::Result<Vec<u8>, String> {
    // The library keeps the rows in a temporary file, and panics if it cannot write that.
    match catch_unwind(AssertUnwindSafe(|| build(report, context, MAX_WORKBOOK_TASKS))) {
        Ok(built) => built.map_err(|error| error.to_string()),
        Err(panic) if panic.downcast_ref::<String>().is_some_and(|said| said.contains("Os { code")) => {
            Err("its temporary file cannot be written. Set TMPDIR to a folder with free space".into())
        }
        Err(panic) => resume_unwind(panic),
    }
}

fn build(report: &RunReport, context: Context, most_tasks: usize) -> Result<Vec<u8>> {
    let (language, scenario, inputs) = (context.language, report.scenario_or_plain(), Inputs::of(report));
    let ledger = match report.in_window().count() {
        0 => Err(book::no_rows()),
        count if count > most_tasks => Err(book::too_many_rows(count, most_tasks)),
        _ => Ok(Ledger::new(report, &inputs, language)),
    };
    let Breakdown { sheet: breakdown, tables } =
        breakdown::breakdown(report, ledger.as_ref().ok(), language)?;
    let summary = Summary {
        report,
        inputs: &inputs,
        ledger: ledger.as_ref().map_err(Text::clone),
        tables: &tables,
        context,
    };

    let mut workbook = Workbook::new();
    set_title(&mut workbook, context);
    let scenario_sheet = scenario::scenario(report, &scenario, language)?;
    for sheet in [summary.sheet()?, inputs.sheet(report, &scenario, language)?, breakdown, scenario_sheet] {
        sheet.add_to(&mut workbook)?;
    }
    for sheet in slices::sheets(report, language)? {
        workbook.push_worksheet(sheet);
    }
    if report.sessions.is_some() {
        workbook.push_worksheet(sessions(report, language)?.cells);
    }
    if let Ok(ledger) = &ledger {
        ledger.write(workbook.add_worksheet_with_constant_memory()?)?;
    }
    workbook.push_worksheet(checks(report, language)?.cells);
    workbook.push_worksheet(source(report, context)?.cells);
    workbook.save_to_buffer()
}

fn set_title(workbook: &mut Workbook, context: Context) {
    if let Some(title) = context.title {
        workbook.set_properties(&DocProperties::new().set_title(shown(title, context.language)));
    }
}

/// The sessions, their turnarounds and the prefix cache, as text.
fn sessions(report: &RunReport, language: Language) -> Result<Sheet> {
    use run::sessions::{cache, summary, worst};
    let mut sheet = Sheet::titled(words::sessions::heading(), language)?;
    sheet.note(book::as_written())?;
    // The sheet's title takes the place of the first heading.
    sheet.blocks([summary(report), worst(report, false), cache(report)].into_iter().flatten().skip(1))?;
    Ok(sheet)
}

/// The claims, every warning and the checklist, as text.
fn checks(report: &RunReport, language: Language) -> Result<Sheet> {
    let mut sheet = Sheet::titled(book::checks(), language)?;
    sheet.note(book::as_written())?;
    let Warnings { top, rest } = run::warnings(report);
    sheet.blocks([run::claims(report), top, rest, run::checks(report)].into_iter().flatten())?;
    Ok(sheet)
}

/// What was measured, the files that the workbook was written from, and the command that writes it again.
fn source(report: &RunReport, context: Context) -> Result<Sheet> {
    let mut sheet = Sheet::titled(book::source(), context.language)?;
    sheet.blocks(run::setting(report))?;
    sheet.labelled(book::command(), plain(context.command))?;
    if let Some(record) = &report.source.provenance {
        for file in &record.files {
            let label = plain(if file.xxh128.is_some() { "XXH128" } else { "SHA-256" });
            sheet.labelled(label, plain(format!("{}  {}", file.hash(), file.path)))?;
        }
        sheet.labelled(book::written_by(), plain(format!("{} {}", record.tool, record.version)))?;
    }
    Ok(sheet)
}

#[cfg(test)]
mod tests {
    use audit::{AuditOptions, Keep, Subject};
    use calamine::Reader;

    use super::*;

    #[test]
    fn past_the_row_limit_it_says_so_and_writes_the_figures_as_values() {
        let log = ::ledger::Log { holds: ::ledger::LogContents::LEDGER, ..Default::default() };
        let mut audit = audit::Audit::new(
            Subject::Log(Box::new(log)),
            AuditOptions { keep: Keep::Tasks, ..AuditOptions::default() },
        );
        (0..3).for_each(|_| audit.add(&::ledger::Task::default()));
        let bytes = build(
            &audit.finish(&Default::default()),
            Context { language: Language::English, command: "", title: None },
            2,
        )
        .unwrap();
        let mut book = calamine::Xlsx::new(std::io::Cursor::new(bytes)).unwrap();
        let summary = book.worksheet_range("Summary").unwrap();
        assert!(
            summary.cells().any(|(.., cell)| cell.to_string().contains("3 requests, and a sheet holds 2"))
        );
        assert!(
            !book.sheet_names().contains(&"Ledger".into())
                && book.worksheet_formula("Breakdown").unwrap().is_empty()
        );
        assert!(book.worksheet_range("Breakdown").unwrap().cells().any(|(.., cell)| *cell == 3.0));
    }
}
