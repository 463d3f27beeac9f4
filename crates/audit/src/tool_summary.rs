//! A tool's own summary: beside our figures where there are records, and in their place where there are none.

use std::collections::BTreeMap;

use ledger::{Metric, Quantity, Reported, Stat};
use words::{Text, phrase, sentences};

use crate::explain::StatedSetup;
use crate::{CauseCode, Counts, Evidence, Figure, Figures, RunReport, Tasks, Tokens, ToolFigure};

/// Closer than this, two figures differ only by rounding.
const AGREES: f64 = 0.001;

pub(crate) fn apply(report: &mut RunReport) {
    let Some(reported) = report.source.log.as_ref().map(|log| log.reported.clone()) else { return };
    if report.source.contents().records {
        report.tool_figures = compared_with_records(report, &reported);
    } else {
        stand_in(report, &reported);
    }
}

fn compared_with_records(report: &RunReport, reported: &BTreeMap<Quantity, Reported>) -> Vec<ToolFigure> {
    let seconds = reported.get(&Quantity::Seconds).map(|seconds| seconds.value);
    let setup = StatedSetup { seconds, concurrency: None };
    let compared = reported.iter().map(|(&figure, Reported { value, definition })| {
        let ours = report.figure(figure);
        // The duration cannot be checked against itself.
        let is_theirs = figure == Quantity::Seconds && ours.evidence == Evidence::Reported;
        let recomputed = if is_theirs { None } else { ours.value };
        let mut row = ToolFigure { figure, reported: *value, recomputed, difference: None };
        row.difference = row.differs_by(AGREES).then(|| {
            let mut causes = report.explain(figure, *value, setup, AGREES);
            // A tool does not mislabel its percentiles, so such a match is chance.
            if causes.iter().any(|cause| cause.code == CauseCode::AnotherPercentile) {
                causes.clear();
            }
            let causes = sentences(causes.into_iter().map(|cause| cause.message)).non_empty();
            causes.or(definition.clone()).unwrap_or_else(phrase::no_cause_found)
        });
        row
    });
    compared.collect()
}

/// Fills the report from the summary alone. What the tool calls good is left out, since its limits and its
/// denominator cannot be checked.
fn stand_in(report: &mut RunReport, reported: &BTreeMap<Quantity, Reported>) {
    use Quantity::{Attainment, GoodTaskRate, Goodput, TaskRate, TotalRate};
    // Such a figure is not what its name says.
    let misnamed = [phrase::includes_ttft(), phrase::asked_length()];
    let is_misnamed = |definition: &Option<Text>| {
        definition.as_ref().is_some_and(|definition| misnamed.contains(definition))
    };
    let value =
        |quantity| reported.get(&quantity).filter(|it| !is_misnamed(&it.definition)).map(|it| it.value);
    let count = |quantity| value(quantity).map(|count| count.round() as u64);
    let seconds = report.window.seconds;
    let rate = |rate, total| match value(rate) {
        Some(rate) => Figure::new(Some(rate), Evidence::Reported),
        None => Figure::ratio(value(total), seconds, Evidence::Reported),
    };
    report.detail.bounds = report.figures;
    let (completed, failed) = (count(Quantity::Completed), count(Quantity::Failed));
    let entered = count(Quantity::Entered).or(completed.zip(failed).map(|(a, b)| a.saturating_add(b)));
    let failed = failed.or(entered.zip(completed).map(|(entered, done)| entered.saturating_sub(done)));

    (report.run.tasks, report.run.attempts) = (entered, None);
    report.counts =
        Counts { tasks: Tasks { entered, completed, failed, ..Tasks::default() }, ..Counts::default() };
    report.tokens = Tokens {
        input: count(Quantity::InputTokens),
        generated: count(Quantity::OutputTokens),
        good: None,
        work: [count(Quantity::OutputTokens).map(|tokens| tokens as f64), None],
        billed: Default::default(),
    };
    report.latency_ms.evidence = Evidence::Reported;
    for (&quantity, Reported { value, definition }) in reported {
        match quantity {
            _ if is_misnamed(definition) => {}
            Quantity::Latency(metric, Some(stat)) => {
                let view = &mut report.latency_ms.slot(metric).completed;
                *view.slot(stat) = Some(*value);
                continue;
            }
            Goodput | Attainment | GoodTaskRate | TaskRate | TotalRate => {}
            _ => continue,
        }
        let row = ToolFigure {
            figure: quantity,
            reported: *value,
            recomputed: None,
            difference: definition.clone(),
        };
        report.tool_figures.push(row);
    }
    let per_task = |total| Figure::ratio(value(total), value(Quantity::Completed), Evidence::Reported).value;
    (report.lengths.input.mean, report.lengths.output.mean) =
        (per_task(Quantity::InputTokens), per_task(Quantity::OutputTokens));
    let median_tpot = report.latency_ms.of(Metric::Tpot).completed.get(Stat::P50);
    report.figures = Figures {
        output_tokens_per_s: rate(Quantity::OutputRate, Quantity::OutputTokens),
        input_tokens_per_s: rate(Quantity::InputRate, Quantity::InputTokens),
        user_tokens_per_s: Figure::ratio(Some(1000.0), median_tpot, Evidence::Reported),
        entered_tasks_per_s: Figure::ratio(entered.map(|count| count as f64), seconds, Evidence::Reported),
        ..Figures::unknown()
    };
}
