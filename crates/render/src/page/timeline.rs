//! Charts of one run through time: its output, its load and the server's gauges.

use audit::{GaugeLine, RunReport, ServerReport, Timeline, WindowDesign};
use ledger::{Series, SeriesKind};
use words::{Text, clauses, label, page, server as say};

use super::chart::{Axis, Chart};
use super::scale::Scale;
use crate::Context;
use crate::server::name;

const MAX_POINTS: usize = 300;

/// The window's start and end, in seconds from the end of warm-up.
fn edges(report: &RunReport) -> [f64; 2] {
    [report.window.start_s, report.window.start_s + report.window.seconds.unwrap_or(0.0)]
}

/// An empty chart, shaded outside the window.
fn over_time(context: Context, report: &RunReport, title: Text, y: Axis, [from, to]: [f64; 2]) -> Chart {
    let [start, end] = edges(report);
    let x = (Scale::between(from, to, false), page::seconds_since_warmup());
    let mut chart = Chart::new(context, title, x, y);
    for outside in [[from, start], [end, to]] {
        chart.bands.push(chart.area("outside", outside, f64::MAX, String::new()));
    }
    if report.window.design == WindowDesign::Fixed {
        chart.vertical_rule(start, String::new());
        chart.vertical_rule(end, String::new());
    }
    chart
}

pub(super) fn charts(context: Context, report: &RunReport) -> Vec<Option<Chart>> {
    let Some(Timeline { start_s, step_s, arrivals_per_s, in_flight, throughput, goodput: good }) =
        report.timeline()
    else {
        return Vec::new();
    };
    let time = |bin: f64| start_s + bin * step_s;
    let edges = edges(report);
    let span = [start_s.min(edges[0]), time(in_flight.len() as f64).max(edges[1])];
    let chart = |title: Text, unit: Text, series: &[(&'static str, Text, &[f64])]| {
        let y = Scale::from_zero(series.iter().flat_map(|(.., values)| values.iter().copied()));
        let mut chart = over_time(context, report, title, (y, unit), span);
        for (kind, name, values) in series {
            chart.line(kind, values.iter().enumerate().map(|(bin, &value)| (time(bin as f64 + 0.5), value)));
            chart.legend.extend((series.len() > 1).then(|| (*kind, context.say(name))));
        }
        for bin in 0..in_flight.len() {
            let values = clauses(series.iter().map(|(_, name, values)| page::so_many(values[bin], name)));
            let stretch = [time(bin as f64), time(bin as f64 + 1.0)];
            let tip = context.say(label::colon(page::seconds(label::range(stretch[0], stretch[1])), values));
            chart.columns.push(chart.area("", stretch, f64::MAX, tip));
        }
        chart
    };
    let mut goodput = page::goodput();
    if report.counts.tasks.unjudged > Some(0) {
        goodput = page::at_least(goodput);
    }
    let rates = [("line all", page::throughput(), &throughput[..]), ("line good", goodput, &good)];
    let known = if report.figures.goodput().value.is_some() { &rates[..] } else { &rates[..1] };
    let output = report.tokens.work[0].map(|_| {
        let mut output = chart(page::throughput_and_goodput(), report.unit.output_rate(), known);
        (output.is_wide, output.footnote) = (
            true,
            context.say(if report.unit.is_tokens() {
                page::timeline_note()
            } else {
                words::unit::timeline_note()
            }),
        );
        output
    });
    let single = |title, unit: Text, values| Some(chart(title, unit.clone(), &[("good", unit, values)]));
    let mut charts = vec![
        output,
        single(page::load_over_time(), page::requests_per_s(), &arrivals_per_s),
        single(page::in_flight(), page::requests(), &in_flight),
    ];
    charts.extend(report.server.iter().flat_map(|server| gauges(context, report, server, span)));
    charts
}

fn gauges(context: Context, report: &RunReport, server: &ServerReport, span: [f64; 2]) -> [Option<Chart>; 4] {
    let chart = |title: Text, unit: Text, all: &[Series]| {
        let lines = all.iter().zip(["line good", "line all"]).filter_map(|(series, kind)| {
            Some((*series, kind, thinned(*series, server.lines.get(series)?, span)))
        });
        let lines: Vec<_> = lines.collect();
        let most = lines.iter().flat_map(|(.., line)| line).filter_map(|point| point.1).reduce(f64::max)?;
        let full = if all[0].kind() == SeriesKind::Share { 100.0 } else { 1.0 };
        let mut chart = over_time(context, report, title, (Scale::from_zero([most, full]), unit), span);
        for (series, kind, line) in &lines {
            chart.legend.push((kind, context.say(name(*series))));
            for unbroken in line.split(|point| point.1.is_none()) {
                let points = unbroken.iter().filter_map(|&(at, value)| Some((at, value?)));
                chart.line(kind, points.clone());
                for (at, value) in points {
                    let tip =
                        context.say(label::colon(page::seconds(at), page::so_many(value, name(*series))));
                    chart.dot(if unbroken.len() == 1 { kind } else { "unseen" }, (at, value), tip);
                }
            }
            let breaks =
                line.windows(3).filter(|three| three[1].1.is_none()).map(|three| [three[0].0, three[2].0]);
            let bands: Vec<_> = breaks.map(|gap| chart.area("gap", gap, f64::MAX, String::new())).collect();
            if !bands.is_empty() {
                chart.footnote = context.say(say::gaps_note());
            }
            chart.bands.extend(bands);
        }
        chart.radius = 2.0;
        Some(chart)
    };
    [
        chart(say::queue_depth(), say::requests(), &[Series::Waiting, Series::Running]),
        chart(say::slots_title(), say::percent_used(), &[Series::SlotsUsed]),
        chart(say::memory(), say::percent_used(), &[Series::KvUsed, Series::MemoryUsed]),
        chart(say::power_title(), say::power_watts(), &[Series::PowerWatts]),
    ]
}

/// Reduces a long line to few points. Each keeps the highest value of its stretch, or its gap.
fn thinned(series: Series, line: &GaugeLine, [from, to]: [f64; 2]) -> GaugeLine {
    let points: Vec<_> = line.iter().filter(|(at, _)| (from..=to).contains(at)).collect();
    let highest = |some: &[&(f64, Option<f64>)]| {
        (some[0].0, some.iter().try_fold(0.0, |most: f64, point| Some(most.max(scaled(series, point.1?)))))
    };
    points.chunks(points.len().div_ceil(MAX_POINTS).max(1)).map(highest).collect()
}

/// A gauge's value as it is drawn: a share in percent.
pub(super) fn scaled(series: Series, value: f64) -> f64 {
    if series.kind() == SeriesKind::Share { value * 100.0 } else { value }
}
