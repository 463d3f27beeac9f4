//! The sheets of a report's groups and periods. Their cells are numbers, so that they can be sorted and charted.

use audit::{RunReport, Slice};
use ledger::Metric;
use rust_xlsxwriter::Worksheet;
use words::{Language, Text, Unit, answer, book, label, slices as say};

use super::sheet::{COUNT, Cell, RATE, Result, SHARE, Sheet, body, heading};
use crate::describe;
use crate::document::plain;
use crate::run::slices::{self as text, groups, periods};

pub(super) fn sheets(report: &RunReport, language: Language) -> Result<Vec<Worksheet>> {
    let of_groups = groups(report).iter().map(|group| {
        let slo = plain(group.slo.as_ref().map(ToString::to_string));
        (&group.slice.name, &group.slice, vec![text::verdict(group), slo])
    });
    let of_periods = periods(report).iter().map(|period| (&period.label, &period.slice, Vec::new()));
    let tables = [
        (
            say::groups(),
            plain(report.slices.by.join(", ")),
            vec![say::verdict_column(), answer::slo()],
            Vec::from_iter(of_groups),
        ),
        (say::periods(), text::period_title(report), Vec::new(), of_periods.collect()),
    ];
    let mut sheets = Vec::new();
    for (name, title, more_titles, rows) in tables.into_iter().filter(|(.., rows)| !rows.is_empty()) {
        let mut sheet = Sheet::titled(name, language)?;
        sheet.note(book::as_written())?;
        sheet.blocks(text::notes(report))?;
        let titles =
            [title].into_iter().chain(numbers(rows[0].1, report).map(|(title, ..)| title)).chain(more_titles);
        sheet.line(11, titles.map(|title| (title.into(), heading())))?;
        for (name, slice, more) in rows {
            let numbers = numbers(slice, report).map(|(_, value, format)| Cell::number(None, value, format));
            let cells =
                [plain(name).into()].into_iter().chain(numbers).chain(more.into_iter().map(Cell::from));
            sheet.line(11, cells.map(|cell| (cell, body())))?;
        }
        sheet.cells.set_column_range_width(1, 14, 16)?;
        sheets.push(sheet.cells);
    }
    Ok(sheets)
}

/// Each column's title, value and format. A figure that is a range has the end that the requests prove.
fn numbers(
    slice: &Slice,
    report: &RunReport,
) -> impl Iterator<Item = (Text, Option<f64>, &'static str)> + use<> {
    let Slice { tasks, misses, figures, latency_ms, lengths, burn_rate, budget_share, .. } = slice;
    let count = |count: Option<u64>| count.map(|count| count as f64);
    let (unit, generates) = (report.unit, report.figures.units.generates());
    let p95 = |metric| {
        (label::percentile_ms(describe::metric(metric), "p95"), latency_ms.of(metric).entered.p95, RATE)
    };
    [
        (label::tasks_column(), count(tasks.entered), COUNT),
        (say::misses_column(), count(misses.any), COUNT),
        (say::unjudged_column(), count(tasks.unjudged), COUNT),
        (label::attainment_column(), figures.attainment.value, SHARE),
        (label::goodput_column(), figures.goodput_in(unit).value, RATE),
        (say::burn_column(), burn_rate.value, RATE),
        (say::budget_column(), budget_share.value, SHARE),
        (say::rate_column(), figures.entered_tasks_per_s.value, RATE),
    ]
    .into_iter()
    .chain((unit != Unit::AudioSeconds).then(|| (label::mean_input(), lengths.input.mean, RATE)))
    .chain(generates.then(|| [Metric::Ttft, Metric::Tpot].map(p95)).into_iter().flatten())
    .chain((!unit.is_tokens()).then(|| p95(Metric::E2e)))
}
