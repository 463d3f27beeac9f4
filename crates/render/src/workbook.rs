//! A workbook whose formulas redo the audit. Each formula is saved with the audit's own result, so that a preview
//! shows it.

mod inputs;
mod ledger;
mod sheet;
mod sums;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use audit::RunReport;
use rust_xlsxwriter::Workbook;
use words::{book, label};

use self::inputs::Inputs;
use self::ledger::Ledger;
use self::sheet::{Result, Sheet};
use crate::document::{Block, findings, plain};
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
    let (language, scenario) = (context.language, report.scenario_or_plain());
    let mut workbook = Workbook::new();
    let (inputs, inputs_sheet) = Inputs::write(report, &scenario, &mut workbook, language)?;
    let count = report.in_window().count();
    let ledger = (1..=most_tasks).contains(&count).then(|| Ledger::new(report, &inputs, language));
    let lack = (ledger.is_none())
        .then(|| if count > most_tasks { book::too_many_rows(count, most_tasks) } else { book::no_rows() });

    for sheet in [
        sums::summary(report, ledger.as_ref(), lack, language)?,
        inputs_sheet,
        sums::bridge(report, ledger.as_ref(), language)?,
        sums::scenario(report, &scenario, count <= most_tasks, language)?,
    ] {
        workbook.push_worksheet(sheet.cells);
    }
    sums::name_goodput(&mut workbook, language)?;
    if let Some(ledger) = &ledger {
        ledger.write(workbook.add_worksheet_with_constant_memory()?)?;
    }
    let mut checklist = Sheet::new(label::checklist(), &[30.0, 110.0], language)?;
    checklist.note(book::as_written())?;
    checklist.blocks(run::checks(report).into_iter().skip(1))?;
    checklist.blocks(findings(&report.findings))?;
    checklist.blocks(run::claims(report))?;
    let mut provenance = Sheet::new(book::provenance(), &[30.0, 110.0], language)?;
    provenance.blocks(run::setting(report))?;
    provenance.blocks([Block::Line(book::command(), plain(context.command))])?;
    if let Some(record) = &report.source.provenance {
        let files = record.files.iter().map(|file| format!("{}  {}", file.sha256, file.path));
        provenance.blocks(files.map(|file| Block::Line(plain("SHA-256"), plain(file))))?;
        let version = format!("{} {}", record.tool, record.version);
        provenance.blocks([Block::Line(book::written_by(), plain(version))])?;
    }
    workbook.push_worksheet(checklist.cells);
    workbook.push_worksheet(provenance.cells);
    workbook.save_to_buffer()
}

#[cfg(test)]
mod tests {
    use audit::{AuditOptions, Keep, Subject};
    use calamine::Reader;
    use words::Language;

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
