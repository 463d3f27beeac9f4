//! A row for each request of the window, with the formulas that judge it.
//!
//! Its headings and words are among those that `import` knows, so that `report` reads the sheet as a log.

use audit::{Latency, Quality, RequestStatus, RunReport, TaskRow, WindowPlace};
use ledger::{Metric, Outcome};
use rust_xlsxwriter::utility::column_number_to_name;
use rust_xlsxwriter::{Formula, Worksheet as XlsxSheet};
use words::{Language, Text, book, label, phrase};

use super::inputs::Inputs;
use super::sheet::{Result, guarded, heading, quoted, shown};
use crate::text::capitalised;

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
    /// This and the next count all of a request's tokens: its answer's, and those of all its attempts.
    Output,
    AllOutput,
    /// These count only the tokens inside the window.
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
    /// The words that its formulas compare with, in quotes: for unknown, for never, and for a failed check.
    quoted: [String; 3],
}

/// A column, and what a formula requires of it.
type Condition<'a> = (Column, &'a str);

pub(super) fn outcome_name(outcome: Outcome) -> Text {
    match outcome {
        Outcome::Completed => book::completed(),
        Outcome::Failed => book::failed(),
        Outcome::TimedOut => book::timed_out(),
        Outcome::Cancelled => book::cancelled(),
        Outcome::Unfinished => book::unfinished(),
    }
}

fn grade_name(quality: Quality) -> Option<Text> {
    match quality {
        Quality::NoGate => None,
        Quality::Pass => Some(book::check_passed()),
        Quality::Fail => Some(book::check_failed()),
        Quality::Unknown | Quality::Unsampled => Some(phrase::unknown()),
    }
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
        let (unknown, never) = (with(Latency::Unknown), with(Latency::Never));
        let quoted =
            [phrase::unknown(), book::never(), book::check_failed()].map(|word| quoted(word, language));
        Self { unknown, never, quoted, report, inputs, language, rows }
    }

    /// A formula that counts the requests scheduled in the window that meet every condition.
    pub fn count(&self, conditions: &[Condition]) -> String {
        format!("COUNTIFS({},1{})", self.range(Column::Entered), self.criteria(conditions))
    }

    /// A formula that adds up a column over the rows that meet every condition.
    pub fn sum(&self, column: Column, conditions: &[Condition]) -> String {
        let function = if conditions.is_empty() { "SUM" } else { "SUMIFS" };
        format!("{function}({}{})", self.range(column), self.criteria(conditions))
    }

    fn criteria(&self, conditions: &[Condition]) -> String {
        conditions.iter().map(|&(column, value)| format!(",{},{value}", self.range(column))).collect()
    }

    /// A whole column, as another sheet names it.
    fn range(&self, column: Column) -> String {
        let letter = column_number_to_name(column as u16);
        format!("'{}'!${letter}$2:${letter}${}", book::ledger().get(self.language), self.rows.len() + 1)
    }

    pub fn write(&self, sheet: &mut XlsxSheet) -> Result<()> {
        let unit = self.report.unit;
        let fixed = [
            (book::request_id(), 16),
            (book::class(), 10),
            (book::in_seconds(book::scheduled()), 12),
            (book::sent_in_window(), 12),
            (book::outcome(), 12),
            (book::attempts(), 10),
            (book::answered(), 12),
            (book::late(), 8),
            (book::quality(), 10),
            (book::good(), 9),
            (
                if unit.is_tokens() { book::output_tokens() } else { words::unit::completed(unit.plural()) },
                10,
            ),
            (book::with_retries(unit.plural()), 12),
            (
                if unit.is_tokens() {
                    book::answer_in_window()
                } else {
                    words::unit::in_answer(unit.plural())
                },
                14,
            ),
            (book::all_in_window(unit.plural()), 14),
            (book::good_in_window(unit.plural()), 14),
        ];
        let latencies =
            self.inputs.metrics.iter().map(|metric| (book::in_seconds(label::metric(metric.key())), 13));
        let columns: Vec<(Text, u16)> =
            fixed.into_iter().chain(latencies).chain([(book::error(), 50)]).collect();
        sheet.set_name(book::ledger().get(self.language))?.set_freeze_panes(1, 1)?.set_row_height(0, 48)?;
        sheet.autofilter(0, 0, self.rows.len() as u32, columns.len() as u16 - 1)?;
        for (column, (name, width)) in (0..).zip(columns) {
            sheet.set_column_width(column, width)?;
            sheet.write_with_format(0, column, capitalised(name.get(self.language)), &heading())?;
        }
        if self.report.groups.classes.is_empty() {
            sheet.set_column_hidden(Column::Class as u16)?;
        }
        (1..).zip(&self.rows).try_for_each(|(at, row)| self.write_row(sheet, at, row))
    }

    fn write_row(&self, sheet: &mut XlsxSheet, at: u32, row: &TaskRow) -> Result<()> {
        let (first_latency, [unknown, never, failed]) = (Column::GoodTokens as u16 + 1, &self.quoted);
        let cell = |column: u16| format!("{}{}", column_number_to_name(column), at + 1);
        let [answered, late, grade, good, tokens] =
            [Column::Answered, Column::Late, Column::Quality, Column::Good, Column::Tokens]
                .map(|it| cell(it as u16));
        let terms = || {
            (first_latency..).zip(&self.inputs.metrics).map(|(column, &metric)| {
                (metric, cell(column), self.inputs.limit(row.class.as_deref(), metric))
            })
        };
        // A latency that is known only within a range is over a threshold below the range, and unjudged by one inside it.
        let over = terms().map(|(metric, cell, limit)| match row.range(metric) {
            Some([least, _]) => format!("AND({limit}>0,{}>{limit})", least.secs()),
            None if self.never.contains(&metric) => {
                format!("AND({limit}>0,OR(N({cell})>{limit},{cell}={never}))")
            }
            None => format!("AND({limit}>0,N({cell})>{limit})"),
        });
        let unsure = terms().filter_map(|(metric, cell, limit)| match row.range(metric) {
            Some([_, most]) => Some(format!(",AND({limit}>0,{}>{limit})", most.secs())),
            None => self.unknown.contains(&metric).then(|| format!(",AND({limit}>0,{cell}={unknown})")),
        });
        let unjudged: String = unsure.chain(row.has_unknown_finish.then(|| ",TRUE()".into())).collect();
        let (is_good, is_late) = (row.status == RequestStatus::Good, row.status == RequestStatus::Late);
        let is_unjudged = row.status == RequestStatus::Unjudged;
        let text = |text: &str| shown(text, self.language);
        let word = |word: Text| word.get(self.language).to_owned();
        let verdict = if is_unjudged { word(phrase::unknown()) } else { u8::from(is_good).to_string() };

        let formula = |formula: String, result: String| Formula::new(formula).set_result(result);
        let over = over.collect::<Vec<_>>().join(",");
        let if_late =
            formula(guarded(&format!("IF(AND({answered}=1,OR({over})),1,0)")), u8::from(is_late).to_string());
        let missed = format!("OR({answered}=0,{late}=1,{grade}={failed})");
        let if_good = format!("IF({missed},0,IF(OR({grade}={unknown}{unjudged}),{unknown},1))");
        let work = |steps: u32| f64::from(steps) / audit::steps_in(self.report.unit);
        let good_tokens = work(if is_good { row.tokens_inside } else { 0 });
        let good_tokens = formula(format!("IF({good}=1,N({tokens}),0)"), good_tokens.to_string());
        let due = self.report.source.contents().start_times.then(|| row.due.secs());
        let is_counted = row.tokens.is_some() || row.status == RequestStatus::Incomplete;

        sheet.write(at, Column::Id as u16, text(&row.id))?;
        sheet.write(at, Column::Class as u16, row.class.as_deref().map(text))?;
        sheet.write(at, Column::Due as u16, due)?;
        sheet.write(at, Column::Entered as u16, u8::from(row.place == WindowPlace::Entered))?;
        sheet.write(at, Column::Outcome as u16, word(outcome_name(row.outcome)))?;
        sheet.write(at, Column::Attempts as u16, row.attempts)?;
        sheet.write(at, Column::Answered as u16, u8::from(row.status != RequestStatus::Incomplete))?;
        sheet.write(at, Column::Late as u16, if_late)?;
        sheet.write(at, Column::Quality as u16, grade_name(row.quality).map(word))?;
        sheet.write(at, Column::Good as u16, formula(if_good, verdict))?;
        sheet.write(
            at,
            Column::Output as u16,
            is_counted.then_some(work(row.tokens.unwrap_or(row.generated))),
        )?;
        sheet.write(at, Column::AllOutput as u16, is_counted.then_some(work(row.generated)))?;
        sheet.write(at, Column::Tokens as u16, is_counted.then_some(work(row.tokens_inside)))?;
        sheet.write(at, Column::Generated as u16, is_counted.then_some(work(row.generated_inside)))?;
        sheet.write(at, Column::GoodTokens as u16, good_tokens)?;
        for (column, &metric) in (first_latency..).zip(&self.inputs.metrics) {
            match row.latency(metric) {
                Latency::Known(value) => sheet.write(at, column, value.secs()),
                Latency::Undefined => sheet.write(at, column, word(book::undefined())),
                Latency::Never => sheet.write(at, column, word(book::never())),
                Latency::Unknown => sheet.write(at, column, word(phrase::unknown())),
            }?;
        }
        sheet.write(at, first_latency + self.inputs.metrics.len() as u16, row.error.as_deref().map(text))?;
        Ok(())
    }
}
