//! The page of one run or log.

use audit::{AppliedSlo, Evidence, Figures, RunReport, Scope};
use ledger::Metric;
use serde_json::json;
use words::{Text, decimal, label, page, percent, phrase, tasks};

use super::layout::{Card, WhatIfRow};
use super::{requests, timeline};
use crate::Context;
use crate::describe;
use crate::figures::{count, evidence, figure};
use crate::run::{self as sections, scenario};

/// The HTML page of one run or log. The report must have kept its requests.
pub fn run_page(report: &RunReport, context: Context) -> String {
    let figures = &report.figures;
    let verdict = match (figures.goodput_tokens_per_s.value, report.counts.tasks.entered) {
        (_, Some(0)) => page::no_task_entered(),
        (Some(_), _) => {
            page::delivers(figure(figures.goodput_tokens_per_s, decimal), sections::attainment(report))
        }
        (None, _) => page::goodput_unknown(),
    };
    let [input, output] = [&report.lengths.input, &report.lengths.output]
        .map(|lengths| lengths.mean.map(|mean| mean.round() as u64));
    let mut workload = report.counts.tasks.entered.map_or_else(page::some_tasks, tasks);
    if input.is_some() || output.is_some() {
        workload = page::tasks_of(workload, count(input), count(output));
    }
    if let Some(manifest) = &report.source.manifest {
        workload = page::sent_at(workload, describe::pattern(&manifest.load, &manifest.workload));
    }
    let subject =
        report.source.configuration.get("model").or(report.source.provenance.as_ref().map(|it| &*it.path));
    let title = page::title(page::of_run(), subject);

    let waterfall = |names, amount| requests::waterfall(context, report, names, amount);
    let waterfalls = [
        waterfall([page::requests_by_status(), page::entered()], RunReport::requests_by_status),
        waterfall([page::tokens_by_status(), page::generated()], RunReport::tokens_by_status),
    ];
    let latencies = Metric::ALL.map(|metric| requests::latency(context, report, metric));
    let lengths = [
        requests::lengths(context, page::input_lengths(), &report.lengths.input),
        requests::lengths(context, page::output_lengths(), &report.lengths.output),
    ];
    let lead = [
        sections::mishaps(report),
        sections::verdicts(report),
        sections::claims(report),
        sections::classes(report),
    ];
    let details = sections::details(report).into_iter().chain([scenario::energy(report)]);
    let assumed = scenario::assumed(report).into_iter().flatten();
    let records_heading = page::from_records(evidence(report.latency_ms.evidence));
    let all = vec![
        context.section("lead", None, lead.into_iter().flatten()),
        context.findings(&sections::other_findings(report)),
        context.losses(waterfalls, requests::scatter(context, report)),
        context.what_if(Text::default(), vec![WhatIfRow::of_run(page::this_run(), report)]),
        context.charts(page::latency(), latencies.into_iter().chain([requests::gaps(context, report)])),
        context.charts(page::over_time(), timeline::charts(context, report)),
        context.charts(page::lengths(), lengths),
        context.section("records", Some(records_heading), details.flatten()),
        context.section("assumed", Some(page::assumed_block()), assumed),
        context.ending(json!(report.source)),
    ];
    let mut cards = cards(context, figures);
    cards[1].value = context.say(sections::attainment(report));
    let conditions = conditions(workload, &report.slo, figures, sections::caveats(report));
    context.page(title, [verdict, conditions], cards, all)
}

/// The rest of the verdict's sentence.
pub(super) fn conditions(workload: Text, slo: &AppliedSlo, figures: &Figures, caveats: Text) -> Text {
    let known = [figures.goodput_tokens_per_s, figures.output_tokens_per_s, figures.attainment]
        .map(|figure| figure.evidence);
    let basis = known.into_iter().find(|&it| it != Evidence::Unknown).map_or_else(phrase::unknown, evidence);
    let scope = (slo.scope == Scope::Latency).then(label::latency_only);
    let notes = words::list([Some(basis), scope, Some(caveats)]);
    page::conditions(workload, describe::slo_with_source(slo), notes)
}

pub(super) fn cards(context: Context, figures: &Figures) -> Vec<Card> {
    vec![
        context.card(label::goodput(), figures.goodput_tokens_per_s, decimal, page::good_tokens_per_s()),
        context.card(label::attainment(), figures.attainment, percent, page::of_all_entered()),
        context.card(page::throughput(), figures.output_tokens_per_s, decimal, page::all_tokens_per_s()),
        context.card(page::one_user(), figures.user_tokens_per_s, decimal, page::median_tokens_per_s()),
    ]
}
