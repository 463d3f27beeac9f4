//! A tool's own summary: beside our figures where there are records, and in their place where there are none.

use std::collections::BTreeMap;

use ledger::{Metric, Quantity, Reported, Stat};
use serde::Serialize;
use words::{Text, clauses, phrase};

use crate::explain::Context;
use crate::{Evidence, Figure, Figures, Misses, Tasks, Tokens, Worksheet};

/// Closer than this, two figures differ only by rounding.
const AGREES: f64 = 0.001;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolFigure {
    pub figure: Quantity,
    pub reported: f64,
    pub recomputed: Option<f64>,
    /// Why they differ. Null where they agree, or there is nothing to compare.
    pub difference: Option<Text>,
}

impl ToolFigure {
    pub(crate) fn differs_by(&self, share: f64) -> bool {
        let allowed = |ours: f64| if self.figure.is_count() { 0.5 } else { share * ours };
        self.recomputed.is_some_and(|ours| (self.reported - ours).abs() > allowed(ours))
    }
}

pub(crate) fn apply(sheet: &mut Worksheet) {
    let Some(reported) = sheet.log.as_ref().map(|log| log.reported.clone()) else { return };
    if sheet.holds().records {
        sheet.tool_figures = beside(sheet, &reported);
    } else {
        stand_in(sheet, &reported);
    }
}

fn beside(sheet: &Worksheet, reported: &BTreeMap<Quantity, Reported>) -> Vec<ToolFigure> {
    let context =
        Context { seconds: reported.get(&Quantity::Seconds).map(|seconds| seconds.value), concurrency: None };
    let compared = reported.iter().map(|(&figure, Reported { value, habit })| {
        let ours = sheet.figure(figure);
        // The duration cannot be checked against itself.
        let is_theirs = figure == Quantity::Seconds && ours.evidence == Evidence::Reported;
        let recomputed = ours.value.filter(|_| !is_theirs);
        let mut row = ToolFigure { figure, reported: *value, recomputed, difference: None };
        row.difference = row.differs_by(AGREES).then(|| {
            let mut causes = sheet.explain(figure, *value, context, AGREES);
            // A tool does not mislabel its percentiles, so such a match is chance.
            if causes.iter().any(|cause| cause.code == "another_percentile") {
                causes.clear();
            }
            let causes =
                Some(clauses(causes.into_iter().map(|cause| cause.message))).filter(|text| !text.is_empty());
            causes.or(habit.clone()).unwrap_or_else(phrase::no_cause_found)
        });
        row
    });
    compared.collect()
}

/// What the tool calls good is left out: it rests on limits, and on a denominator, that cannot be checked.
fn stand_in(sheet: &mut Worksheet, reported: &BTreeMap<Quantity, Reported>) {
    let value = |quantity| reported.get(&quantity).map(|reported| reported.value);
    let count = |quantity| value(quantity).map(|count| count.round() as u64);
    let seconds = sheet.window.seconds;
    let rate = |rate, total| match value(rate) {
        Some(rate) => Figure::new(Some(rate), Evidence::Reported),
        None => Figure::ratio(value(total), seconds, Evidence::Reported),
    };
    let (completed, failed) = (count(Quantity::Completed), count(Quantity::Failed));
    let entered = count(Quantity::Entered).or(completed.zip(failed).map(|(a, b)| a.saturating_add(b)));
    let failed = failed.or(entered.zip(completed).map(|(entered, done)| entered.saturating_sub(done)));

    (sheet.run.tasks, sheet.run.attempts, sheet.attempts) = (entered, None, None);
    sheet.tasks = Tasks { entered, completed, failed, ..Tasks::default() };
    sheet.misses = Misses::default();
    sheet.tokens =
        Tokens { input: count(Quantity::InputTokens), generated: count(Quantity::OutputTokens), good: None };
    sheet.latency_ms.evidence = Evidence::Reported;
    for (&quantity, Reported { value, habit }) in reported {
        match quantity {
            // Such a figure is not the latency that its name says.
            Quantity::Latency(..) if *habit == Some(phrase::includes_ttft()) => {}
            Quantity::Latency(metric, Some(stat)) => {
                let view = &mut sheet.latency_ms.slot(metric).completed;
                *view.slot(stat) = Some(*value);
                continue;
            }
            Quantity::Goodput
            | Quantity::Attainment
            | Quantity::GoodTaskRate
            | Quantity::TaskRate
            | Quantity::TotalRate => {}
            _ => continue,
        }
        let row =
            ToolFigure { figure: quantity, reported: *value, recomputed: None, difference: habit.clone() };
        sheet.tool_figures.push(row);
    }
    let per_task = |total| Figure::ratio(value(total), value(Quantity::Completed), Evidence::Reported).value;
    (sheet.lengths.input.mean, sheet.lengths.output.mean) =
        (per_task(Quantity::InputTokens), per_task(Quantity::OutputTokens));
    let median_tpot = sheet.latency_ms.of(Metric::Tpot).completed.get(Stat::P50);
    sheet.figures = Figures {
        attainment: Figure::UNKNOWN,
        good_output_share: Figure::UNKNOWN,
        goodput_tokens_per_s: Figure::UNKNOWN,
        good_tasks_per_s: Figure::UNKNOWN,
        output_tokens_per_s: rate(Quantity::OutputRate, Quantity::OutputTokens),
        input_tokens_per_s: rate(Quantity::InputRate, Quantity::InputTokens),
        user_tokens_per_s: Figure::ratio(Some(1000.0), median_tpot, Evidence::Reported),
        entered_tasks_per_s: Figure::ratio(entered.map(|count| count as f64), seconds, Evidence::Reported),
    };
}
