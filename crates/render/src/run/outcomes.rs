//! The counts and rates of one run or log, and its checklist.

use audit::{CheckStatus, ChecklistItem, Counts, Figure, Reason, RunReport, WindowDesign};
use words::{Text, checklist, decimal, label, phrase, requests, run as say};

use super::causes;
use crate::document::{Block, headed, plain};
use crate::figures::{count, evidence, figure};

pub(super) fn outcomes(report: &RunReport) -> Vec<Block> {
    let (window, all) = (report.window, report.counts.tasks);
    let [entered, completed, failed, timed_out, cancelled, unfinished] =
        [all.entered, all.completed, all.failed, all.timed_out, all.cancelled, all.unfinished].map(count);
    let (carried_in, carried_out) = (window.carried_in, window.carried_out);
    let window = match (window.seconds, window.design) {
        (None, _) => phrase::unknown(),
        (Some(seconds), WindowDesign::Fixed) if !report.unit.is_tokens() => words::unit::fixed_window(
            seconds,
            window.start_s,
            requests(carried_in.tasks),
            requests(carried_out.tasks),
        ),
        (Some(seconds), WindowDesign::Fixed) => label::fixed_window(
            seconds,
            window.start_s,
            requests(carried_in.tasks),
            carried_in.tokens,
            requests(carried_out.tasks),
            carried_out.tokens,
        ),
        (Some(seconds), _) if report.source.has_timeline() => label::span_window(seconds),
        (Some(seconds), _) => label::stated_window(seconds),
    };
    let mut lines = Vec::new();
    if report.source.contents().records {
        let outcomes = label::outcomes(entered, completed, failed, timed_out, cancelled, unfinished);
        lines.push(Block::Line(label::requests(), outcomes));
        lines.extend(report.counts.reasons.iter().map(reason).map(Block::SubItem));
        let attempts = label::attempts_are(count(report.counts.attempts), count(report.run.attempts));
        lines.push(Block::Line(label::attempts(), attempts));
    } else {
        lines.push(Block::Line(label::requests(), label::reported_outcomes(entered, completed, failed)));
    }
    lines.push(Block::Line(label::window(), window));
    lines
}

fn reason(reason: &Reason) -> Text {
    let mut text = causes::failure(reason, reason.tasks).text;
    if !reason.example.is_empty() {
        text = say::with_error(text, words::recorded(&reason.example));
    }
    match reason.attempts.saturating_sub(reason.tasks) {
        0 => text,
        retried => say::retried(text, retried),
    }
}

pub(super) fn rates(report: &RunReport) -> Vec<Block> {
    let RunReport { figures, tokens, counts: Counts { tasks, .. }, .. } = report;
    let row = |name, rate: Figure, total| {
        vec![name, figure(rate, decimal), total, plain(rate.value.map(|_| evidence(rate.evidence)))]
    };
    let mut rows = Vec::new();
    for unit in figures.units.each() {
        let [good, all] = [figures.goodput_in(unit), figures.throughput_in(unit)];
        let total = |rate: Figure| {
            count(rate.value.zip(report.window.seconds).map(|(rate, time)| (rate * time).round() as u64))
        };
        if unit.is_tokens() {
            rows.extend([
                row(label::good_tokens(), good, count(tokens.good)),
                row(label::system_tokens(), all, count(tokens.generated)),
                row(label::user_tokens(), figures.user_tokens_per_s, Text::default()),
            ]);
        } else {
            rows.push(row(words::unit::good_work(unit.plural()), good, total(good)));
            rows.push(row(words::unit::all_work(unit.plural()), all, total(all)));
        }
        if unit.is_tokens() || unit == figures.units.leading() && tokens.input.is_some() {
            rows.push(row(label::input_tokens(), figures.input_tokens_per_s, count(tokens.input)));
        }
    }
    rows.push(row(label::good_requests(), figures.good_tasks_per_s, count(tasks.good)));
    rows.push(row(label::all_requests(), figures.entered_tasks_per_s, count(tasks.entered)));
    Block::table([label::rates(), label::per_second(), label::in_window(), label::evidence()], rows)
}

pub(crate) fn checks(report: &RunReport) -> Vec<Block> {
    let lines = report.checklist.iter().map(|check| {
        let item = match check.item {
            ChecklistItem::Workload => checklist::workload(),
            ChecklistItem::Configuration => checklist::configuration(),
            ChecklistItem::Timing => checklist::timing(),
            ChecklistItem::Quality => checklist::quality(),
            ChecklistItem::Output => checklist::output(),
            ChecklistItem::Scaling => checklist::scaling(),
        };
        let status = match check.status {
            CheckStatus::Satisfied => checklist::satisfied(),
            CheckStatus::Doubtful => checklist::doubtful(),
            CheckStatus::Missing => checklist::missing(),
        };
        Block::Line(label::colon(item, status), check.evidence.clone())
    });
    headed(label::checklist(), lines)
}
