//! A row for each request of the window, with the formulas that judge it.

use audit::{Latency, RequestStatus, RunReport, TaskRow, WindowPlace};
use ledger::Metric;
use rust_xlsxwriter::utility::column_number_to_name;
use rust_xlsxwriter::{Formula, Worksheet as XlsxSheet};
use words::{Language, Text, book, label};

use super::inputs::Inputs;
use super::sheet::{Result, guarded, heading, shown};
use crate::table::quality;
use crate::text::json_name;

/// The first columns, in their order. The latencies come after them, and then the error.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Id,
    Class,
    Due,
    Entered,
    Outcome,
    Attempts,
    Answered,
    Late,
    Quality,
    Good,
    Tokens,
    Generated,
    GoodTokens,
}

/// The sheet with a row for each request.
pub(super) struct Ledger<'a> {
    report: &'a RunReport,
    inputs: &'a Inputs,
    language: Language,
    rows: Vec<&'a TaskRow>,
    /// The latencies that some answered request lacks, and those that one never reached.
    unknown: Vec<Metric>,
    never: Vec<Metric>,
}

impl<'a> Ledger<'a> {
    pub fn new(report: &'a RunReport, inputs: &'a Inputs, language: Language) -> Self {
        let mut rows: Vec<_> = report.in_window().collect();
        rows.sort_by_key(|row| row.due);
        let answered = || rows.iter().filter(|row| row.status != RequestStatus::Incomplete);
        let with = |latency| {
            let has = |&metric: &Metric| answered().any(|row| row.latency(metric) == latency);
            inputs.metrics.iter().copied().filter(has).collect()
        };
        Self { unknown: with(Latency::Unknown), never: with(Latency::Never), report, inputs, language, rows }
    }

    /// A whole column, as another sheet names it.
    pub fn range(&self, column: Column) -> String {
        let letter = column_number_to_name(column as u16);
        format!("'{}'!${letter}$2:${letter}${}", book::ledger().get(self.language), self.rows.len() + 1)
    }

    pub fn write(&self, sheet: &mut XlsxSheet) -> Result<()> {
        let fixed = [
            (book::task(), 16),
            (book::class(), 10),
            (book::due_s(), 10),
            (book::entered(), 9),
            (book::outcome(), 12),
            (label::attempts(), 10),
            (book::answered(), 10),
            (book::late(), 8),
            (book::quality(), 10),
            (book::good(), 9),
            (book::answer_tokens(), 14),
            (book::generated_tokens(), 14),
            (book::good_tokens(), 12),
        ];
        let latencies =
            self.inputs.metrics.iter().map(|metric| (book::in_seconds(label::metric(metric.key())), 13));
        let columns: Vec<(Text, u16)> =
            fixed.into_iter().chain(latencies).chain([(book::error(), 50)]).collect();
        sheet.set_name(book::ledger().get(self.language))?.set_freeze_panes(1, 1)?.set_row_height(0, 48)?;
        sheet.autofilter(0, 0, self.rows.len() as u32, columns.len() as u16 - 1)?;
        for (column, (name, width)) in (0..).zip(columns) {
            sheet.set_column_width(column, width)?;
            sheet.write_with_format(0, column, name.get(self.language), &heading().set_text_wrap())?;
        }
        if self.report.groups.classes.is_empty() {
            sheet.set_column_hidden(Column::Class as u16)?;
        }
        (1..).zip(&self.rows).try_for_each(|(at, row)| self.write_row(sheet, at, row))
    }

    fn write_row(&self, sheet: &mut XlsxSheet, at: u32, row: &TaskRow) -> Result<()> {
        let first_latency = Column::GoodTokens as u16 + 1;
        let cell = |column: u16| format!("{}{}", column_number_to_name(column), at + 1);
        let [answered, late, grade, good, tokens] =
            [Column::Answered, Column::Late, Column::Quality, Column::Good, Column::Tokens]
                .map(|it| cell(it as u16));
        let terms = || {
            (first_latency..).zip(&self.inputs.metrics).map(|(column, &metric)| {
                (metric, cell(column), self.inputs.limit(row.class.as_deref(), metric))
            })
        };
        // A latency that is known only within a range is over a limit below the range, and unjudged by one inside it.
        let over = terms().map(|(metric, cell, limit)| match row.range(metric) {
            Some([least, _]) => format!("AND({limit}>0,{}>{limit})", least.secs()),
            None if self.never.contains(&metric) => {
                format!("AND({limit}>0,OR(N({cell})>{limit},{cell}=\"never\"))")
            }
            None => format!("AND({limit}>0,N({cell})>{limit})"),
        });
        let unsure = terms().filter_map(|(metric, cell, limit)| match row.range(metric) {
            Some([_, most]) => Some(format!(",AND({limit}>0,{}>{limit})", most.secs())),
            None => self.unknown.contains(&metric).then(|| format!(",AND({limit}>0,{cell}=\"unknown\")")),
        });
        let unjudged: String = unsure.chain(row.has_unknown_finish.then(|| ",TRUE()".into())).collect();
        let (is_good, is_late) = (row.status == RequestStatus::Good, row.status == RequestStatus::Late);
        let is_unjudged = row.status == RequestStatus::Unjudged;
        let verdict = if is_unjudged { "unknown".into() } else { u8::from(is_good).to_string() };
        let text = |text: &str| shown(text, self.language);

        let formula = |formula: String, result: String| Formula::new(formula).set_result(result);
        let over = over.collect::<Vec<_>>().join(",");
        let if_late =
            formula(guarded(&format!("IF(AND({answered}=1,OR({over})),1,0)")), u8::from(is_late).to_string());
        let missed = format!("OR({answered}=0,{late}=1,{grade}=\"fail\")");
        let if_good = format!("IF({missed},0,IF(OR({grade}=\"unknown\"{unjudged}),\"unknown\",1))");
        let good_tokens = if is_good { row.tokens_inside } else { 0 };
        let good_tokens = formula(format!("IF({good}=1,N({tokens}),0)"), good_tokens.to_string());
        let due = self.report.source.contents().start_times.then(|| row.due.secs());
        let is_counted = row.tokens.is_some() || row.status == RequestStatus::Incomplete;

        sheet.write(at, Column::Id as u16, text(&row.id))?;
        sheet.write(at, Column::Class as u16, row.class.as_deref().map(text))?;
        sheet.write(at, Column::Due as u16, due)?;
        sheet.write(at, Column::Entered as u16, u8::from(row.place == WindowPlace::Entered))?;
        sheet.write(at, Column::Outcome as u16, json_name(row.outcome))?;
        sheet.write(at, Column::Attempts as u16, row.attempts)?;
        sheet.write(at, Column::Answered as u16, u8::from(row.status != RequestStatus::Incomplete))?;
        sheet.write(at, Column::Late as u16, if_late)?;
        sheet.write(at, Column::Quality as u16, quality(row.quality))?;
        sheet.write(at, Column::Good as u16, formula(if_good, verdict))?;
        sheet.write(at, Column::Tokens as u16, is_counted.then_some(row.tokens_inside))?;
        sheet.write(at, Column::Generated as u16, is_counted.then_some(row.generated_inside))?;
        sheet.write(at, Column::GoodTokens as u16, good_tokens)?;
        for (column, &metric) in (first_latency..).zip(&self.inputs.metrics) {
            match row.latency(metric) {
                Latency::Known(value) => sheet.write(at, column, value.secs()),
                Latency::Undefined => sheet.write(at, column, "undefined"),
                Latency::Never => sheet.write(at, column, "never"),
                Latency::Unknown => sheet.write(at, column, "unknown"),
            }?;
        }
        sheet.write(at, first_latency + self.inputs.metrics.len() as u16, row.error.as_deref().map(text))?;
        Ok(())
    }
}
