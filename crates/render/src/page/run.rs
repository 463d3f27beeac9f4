//! The page of one run or log.

use audit::{RequestStatus, RunReport};
use ledger::Metric;
use serde_json::json;
use words::{Text, label, page};

use super::layout::Section;
use super::what_if::WhatIfRow;
use super::{requests, sessions, slices, timeline};
use crate::answer::{Answer, Step};
use crate::figures::evidence;
use crate::run::{self as text, scenario};
use crate::{Context, describe};

/// The HTML page of one run or log. The report must have kept its requests.
pub fn run_page(report: &RunReport, context: Context) -> String {
    let mut cards = context.key_cards(&report.figures);
    cards[0].value = context.say(text::attainment(report));
    if let Some((good, all @ 1..)) = report.counts.tasks.good.zip(report.counts.tasks.entered) {
        cards[0].unit = context.say(page::good_of(good, words::requests(all)));
    }
    let cards = sessions::card(context, report).into_iter().chain(cards);
    let [of_sessions, of_cache] = sessions::sections(context, report);
    let claims = context.headed(text::claims(report)).of_kind("claims");
    let [first, second] = if text::claims::are_all_that_is_asked(report) {
        [claims, context.cards(page::under_default(describe::slo(&report.slo)), cards)]
    } else {
        [context.cards(Text::default(), cards), claims]
    };
    let unit = report.unit;
    let waterfall = |names, amount: fn(&RunReport, RequestStatus) -> u64| {
        requests::waterfall(context, report, names, amount)
    };
    let waterfalls = [
        waterfall([page::requests_by_status(), page::all_requests()], RunReport::requests_by_status),
        waterfall(
            [page::tokens_by_status(unit.title()), page::all_tokens(unit.output())],
            |report, status| {
                (report.tokens_by_status(status) as f64 / audit::steps_in(report.unit)).round() as u64
            },
        )
        .filter(|_| unit != words::Unit::Requests),
    ];
    let latencies = Metric::ALL.map(|metric| requests::latency(context, report, metric));
    let latency_charts =
        context.charts(Text::default(), latencies.into_iter().chain([requests::gaps(context, report)]));
    let lengths = [
        requests::lengths(context, page::input_lengths(), &report.lengths.input),
        requests::lengths(context, page::output_lengths(), &report.lengths.output),
    ];
    let details = text::details(report).into_iter().map(|blocks| context.section(Text::default(), blocks));
    let all_metrics = context.parts(page::all_metrics(evidence(report.latency_ms.evidence)), []);
    let [warnings, notes] = context.warnings(text::warnings(report));
    let [by_group, by_period, all_periods] = slices::sections(context, report);
    let sections = [
        first,
        second,
        warnings,
        notes,
        by_group,
        by_period,
        all_periods,
        context.headed(text::classes(report)),
        of_sessions,
        of_cache,
        context.losses(waterfalls).and(context.charts(Text::default(), [requests::scatter(context, report)])),
        context.what_if(Text::default(), vec![WhatIfRow::of_run(page::this_run(), report)]),
        context.section(page::latency(), text::latency::main(report)).and(latency_charts),
        context.headed(scenario::assumed(report).into_iter().flatten().collect()).of_kind("assumed"),
        context.charts(page::over_time(), timeline::charts(context, report)).folded(),
        context.charts(page::lengths(), lengths).folded(),
        details.fold(all_metrics, Section::and).folded(),
        context.ending(json!(report.source)),
    ];
    context.page(page::about(page::of_run(), subject(report)), &answer(report), sections)
}

/// The run's answer, without the lines that the cards repeat or the command that writes this page.
fn answer(report: &RunReport) -> Answer {
    let mut answer = text::answer(report);
    answer.lines.retain(|(name, _)| ![label::attainment(), label::goodput()].contains(name));
    for step in answer.next.iter_mut().filter(|step| step.advice == words::claims::ask_vendor()) {
        *step = Step::advice(page::send_this_page());
    }
    answer
}

/// What a run or a log is of: its model, or else its file.
pub(crate) fn subject(report: &RunReport) -> Option<&str> {
    let file =
        report.source.provenance.as_ref().and_then(|it| std::path::Path::new(&it.path).file_name()?.to_str());
    report.source.configuration.get("model").or(file)
}
