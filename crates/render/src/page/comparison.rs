//! The page of a comparison. One that was refused shows no figure side by side.

use audit::{Comparison, Worksheet};
use ledger::Metric;
use serde_json::json;
use words::{Text, decimal, label, page, percent};

use super::chart::Chart;
use super::scale::Scale;
use super::{Context, Part, Section, pictures};
use crate::comparison as sections;
use crate::describe;
use crate::figures::evidence;

pub fn comparison_page(comparison: &Comparison, sheets: [&Worksheet; 2], context: Context) -> String {
    let is_made = comparison.refusals.is_empty();
    let sides = || ["A", "B"].into_iter().zip(sheets).filter(|_| is_made);
    let goodputs = sides().map(|(side, sheet)| {
        context.card(
            label::colon(side, label::goodput()),
            sheet.figures.goodput_tokens_per_s,
            decimal,
            page::good_tokens_per_s(),
        )
    });
    let shares = sides().map(|(side, sheet)| {
        context.card(
            label::colon(side, label::attainment()),
            sheet.figures.attainment,
            percent,
            page::of_all_entered(),
        )
    });
    let bridges: Vec<_> = sides()
        .filter_map(|(side, sheet)| {
            pictures::bridge(
                context,
                sheet,
                label::colon(side, page::task_bridge()),
                page::entered(),
                sheet.task_bridge(),
            )
        })
        .collect();
    let losses = Section {
        kind: "",
        heading: context.say(page::where_it_went()),
        parts: (!bridges.is_empty()).then_some(Part::Bridges(bridges)).into_iter().collect(),
    };
    let curves = [Metric::Ttft, Metric::Tpot, Metric::E2e]
        .map(|metric| is_made.then(|| curves(context, sheets, metric)).flatten());
    let judged = sides().filter(|_| {
        (&sheets[0].slo.limits, &sheets[0].slo.classes) == (&sheets[1].slo.limits, &sheets[1].slo.classes)
    });
    let judged = judged.map(|(side, sheet)| {
        (Text::plain(side), [sheet.figures.attainment, sheet.figures.goodput_tokens_per_s], vec![sheet])
    });
    let [a, b] = sheets.map(|sheet| json!({"manifest": sheet.manifest, "configuration": sheet.configuration, "provenance": sheet.provenance}));
    let all = vec![
        context.section(
            "lead",
            None,
            sections::terms(comparison).into_iter().chain(sections::sides(comparison)),
        ),
        context.findings(&comparison.findings),
        context.section("records", Some(page::side_by_side()), sections::changes(comparison)),
        losses,
        context.charts(page::latency(), curves),
        context.what_if(Text::default(), judged.collect()),
        context.ending(json!({"a": a, "b": b})),
    ];
    let basis = sheets.map(|sheet| sheet.figures.output_tokens_per_s.evidence.max(sheet.latency_ms.evidence));
    let conditions = is_made.then(|| {
        page::compared_under(describe::noted_promise(&sheets[0].slo), evidence(basis[0].max(basis[1])))
    });
    let verdict = [sections::verdict(comparison), conditions.unwrap_or_default()];
    context.page(
        page::title(page::of_comparison(), None::<Text>),
        verdict,
        goodputs.chain(shares).collect(),
        all,
    )
}

fn curves(context: Context, sheets: [&Worksheet; 2], metric: Metric) -> Option<Chart> {
    let curves = Some(sheets.map(|sheet| sheet.latency_curve(metric)))
        .filter(|curves| curves.iter().all(|curve| !curve.is_empty()))?;
    let limit = sheets[0].slo.limits.limit(metric).filter(|_| sheets[0].slo.classes.is_empty());
    let x = Scale::fitting(
        curves.iter().flatten().map(|point| point.0).chain(limit.map(|limit| limit.millis())),
        10.0,
    );
    let (x_title, y) =
        (page::in_ms(label::metric(metric.key())), (Scale::from_zero([100.0]), page::percent_within()));
    let mut chart = Chart::new(context, page::metric_title(metric.key()), (x, x_title), y);
    chart.radius = 1.0;
    for ((side, kind), curve) in [("A", "all"), ("B", "good")].into_iter().zip(curves) {
        chart.legend.push((kind, side.into()));
        chart.line(kind, curve.iter().map(|&(millis, share)| (millis, share * 100.0)));
        for (millis, share) in curve {
            chart.dot(
                "unseen",
                (millis, share * 100.0),
                context.say(label::colon(side, page::within(percent(share), millis))),
            );
        }
    }
    limit.inspect(|limit| chart.upright_rule(limit.millis(), format!("{} ≤ {limit}", metric.key())));
    Some(chart)
}
