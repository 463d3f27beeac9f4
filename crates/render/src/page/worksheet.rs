//! The page of one run or log.

use audit::{Evidence, Figures, Promise, Scope, Worksheet};
use ledger::Metric;
use serde_json::json;
use words::{Text, decimal, label, page, percent, phrase, tasks};

use super::{Card, Context, Part, Section, pictures};
use crate::describe;
use crate::figures::{count, evidence, figure};
use crate::worksheet::{self as sections, scenario};

pub fn worksheet_page(sheet: &Worksheet, context: Context) -> String {
    let figures = &sheet.figures;
    let verdict = match (figures.goodput_tokens_per_s.value, sheet.tasks.entered) {
        (_, Some(0)) => page::no_task_entered(),
        (Some(_), _) => {
            page::delivers(figure(figures.goodput_tokens_per_s, decimal), sections::attainment(sheet))
        }
        (None, _) => page::goodput_unknown(),
    };
    let [input, output] = [&sheet.lengths.input, &sheet.lengths.output]
        .map(|lengths| lengths.mean.map(|mean| mean.round() as u64));
    let entered = sheet.tasks.entered.map_or_else(page::some_tasks, tasks);
    let workload =
        input.or(output).map_or(entered.clone(), |_| page::tasks_of(&entered, count(input), count(output)));
    let workload = sheet.manifest.as_ref().map_or(workload.clone(), |manifest| {
        page::sent_at(workload, describe::pattern(&manifest.load, &manifest.workload))
    });
    let subject = sheet.configuration.get("model").or(sheet.provenance.as_ref().map(|it| &*it.path));
    let title = page::title(page::of_run(), subject);

    let bridges = [
        pictures::bridge(context, sheet, page::task_bridge(), page::entered(), sheet.task_bridge()),
        pictures::bridge(context, sheet, page::token_bridge(), page::generated(), sheet.token_bridge()),
    ];
    let mut losses = context.charts(page::where_it_went(), [pictures::scatter(context, sheet)]);
    let bridges =
        Some(bridges.into_iter().flatten().collect::<Vec<_>>()).filter(|bridges| !bridges.is_empty());
    losses.parts.splice(..0, bridges.map(Part::Bridges));
    let latencies = Metric::ALL
        .map(|metric| pictures::latency(context, sheet, metric))
        .into_iter()
        .chain([pictures::gaps(context, sheet)]);
    let lengths =
        [(page::input_lengths(), &sheet.lengths.input), (page::output_lengths(), &sheet.lengths.output)];
    let judged = (page::this_run(), [figures.attainment, figures.goodput_tokens_per_s], vec![sheet]);
    let details = sections::details(sheet).into_iter().chain(scenario::energy(sheet));
    let all: Vec<Section> = vec![
        context.section("lead", None, sections::verdicts(sheet).into_iter().chain(sections::claims(sheet)).chain(sections::classes(sheet))),
        context.findings(&sheet.findings),
        losses,
        context.what_if(Text::default(), vec![judged]),
        context.charts(page::latency(), latencies),
        context.charts(page::over_time(), pictures::timelines(context, sheet)),
        context.charts(page::lengths(), lengths.map(|(title, lengths)| pictures::lengths(context, title, lengths))),
        context.section("records", Some(page::from_records(evidence(sheet.latency_ms.evidence))), details.flatten()),
        context.section("assumed", Some(page::assumed_block()), scenario::assumed(sheet).into_iter().flatten()),
        context.ending(json!({"manifest": sheet.manifest, "log": sheet.log, "configuration": sheet.configuration, "provenance": sheet.provenance})),
    ];
    let (notes, mut cards) = (sections::caveats(sheet), cards(context, figures));
    cards[1].value = context.say(sections::attainment(sheet));
    context.page(title, [verdict, conditions(workload, &sheet.slo, figures, notes)], cards, all)
}

/// The rest of the verdict's sentence.
pub(super) fn conditions(workload: Text, promise: &Promise, figures: &Figures, caveats: Text) -> Text {
    let known = [figures.goodput_tokens_per_s, figures.output_tokens_per_s, figures.attainment]
        .map(|figure| figure.evidence);
    let basis = known.into_iter().find(|&it| it != Evidence::Unknown).map_or_else(phrase::unknown, evidence);
    let scope = (promise.scope == Scope::Latency).then(label::latency_only);
    page::conditions(
        workload,
        describe::noted_promise(promise),
        words::list([Some(basis), scope, Some(caveats)]),
    )
}

pub(super) fn cards(context: Context, figures: &Figures) -> Vec<Card> {
    vec![
        context.card(label::goodput(), figures.goodput_tokens_per_s, decimal, page::good_tokens_per_s()),
        context.card(label::attainment(), figures.attainment, percent, page::of_all_entered()),
        context.card(page::throughput(), figures.output_tokens_per_s, decimal, page::all_tokens_per_s()),
        context.card(page::one_user(), figures.user_tokens_per_s, decimal, page::median_tokens_per_s()),
    ]
}
