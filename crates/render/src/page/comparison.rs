//! The page of a comparison. One that was refused shows no figure side by side.

use audit::{Comparison, Figure, Figures, RunReport, RunSource};
use ledger::Metric;
use serde_json::json;
use words::{Text, decimal, label, page, percent};

use super::chart::Chart;
use super::requests;
use super::scale::Scale;
use super::what_if::WhatIfRow;
use crate::Context;
use crate::comparison as sections;

/// The HTML page of a comparison. `reports` are A's and B's, with their requests kept.
pub fn comparison_page(comparison: &Comparison, reports: [&RunReport; 2], context: Context) -> String {
    let is_made = comparison.refusals.is_empty();
    let sides = if is_made { vec![("A", reports[0]), ("B", reports[1])] } else { Vec::new() };
    let of_sides = |name: Text, pick: fn(&Figures) -> Figure, format: fn(f64) -> String, unit: Text| {
        let card = |(side, report): &(&str, &RunReport)| {
            context.card(label::colon(side, &name), pick(&report.figures), format, unit.clone())
        };
        Vec::from_iter(sides.iter().map(card))
    };
    let cards = [
        of_sides(page::goodput(), Figures::goodput, decimal, page::good_tokens_per_s(comparison.unit)),
        of_sides(page::attainment(), |it| it.attainment, percent, page::of_all_requests()),
        of_sides(page::good_output(), |it| it.good_output_share, percent, page::of_all_output()),
    ];
    let waterfalls = sides.iter().map(|(side, report)| {
        let names = [label::colon(side, page::requests_by_status()), page::all_requests()];
        requests::waterfall(context, report, names, RunReport::requests_by_status)
    });
    let metrics: &[_] = if is_made { &[Metric::Ttft, Metric::Tpot, Metric::E2e] } else { &[] };
    let curves = metrics.iter().map(|&metric| curves(context, reports, metric));
    let [slo_a, slo_b] = reports.map(|report| (&report.slo.limits, &report.slo.classes));
    let mut what_if = Vec::new();
    if slo_a == slo_b {
        what_if.extend(sides.iter().map(|(side, report)| WhatIfRow::of_run(side, report)));
    }
    let [a, b] = reports.map(|report| {
        let RunSource { manifest, configuration, provenance, .. } = &report.source;
        json!({"manifest": manifest, "configuration": configuration, "provenance": provenance})
    });
    let [warnings, notes] = context.warnings(sections::warnings(comparison));
    let all = [
        context.cards(
            Text::default(),
            cards.into_iter().take(if comparison.unit.is_tokens() { 3 } else { 2 }).flatten(),
        ),
        warnings,
        notes,
        context.section(page::side_by_side(), sections::changes(comparison)),
        context.losses(waterfalls),
        context.charts(page::latency(), curves),
        context.what_if(Text::default(), what_if),
        context.section(page::details(), sections::sides(comparison)).folded(),
        context.ending(json!({"a": a, "b": b})),
    ];
    context.page(page::of_comparison(), &sections::answer(comparison), all)
}

/// Both sides' cumulative distributions of one latency.
fn curves(context: Context, reports: [&RunReport; 2], metric: Metric) -> Option<Chart> {
    let curves = Some(reports.map(|report| report.latency_curve(metric)))
        .filter(|curves| curves.iter().all(|curve| !curve.is_empty()))?;
    let limit = reports[0].slo.shared_limit(metric);
    let values = curves.iter().flatten().map(|point| point.0);
    let x = Scale::fitting(values.chain(limit.map(|limit| limit.millis())), 10.0);
    let (x_title, y) =
        (page::in_ms(label::metric(metric.key())), (Scale::from_zero([100.0]), page::percent_within()));
    let mut chart = Chart::new(context, page::metric_title(metric.key()), (x, x_title), y);
    (chart.radius, chart.footnote) = (1.0, context.say(page::curves_note()));
    for ((side, kind), curve) in [("A", "line all"), ("B", "line good")].into_iter().zip(curves) {
        chart.legend.push((kind, side.into()));
        chart.line(kind, curve.iter().map(|&(millis, share)| (millis, share * 100.0)));
        for (millis, share) in curve {
            let tip = context.say(label::colon(side, page::within(percent(share), millis)));
            chart.dot("unseen", (millis, share * 100.0), tip);
        }
    }
    if let Some(limit) = limit {
        chart.vertical_rule(limit.millis(), requests::limit_note(context, metric, limit));
    }
    Some(chart)
}
