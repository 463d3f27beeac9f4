//! Pictures of the server's gauges.

use audit::{Line, ServerReport, Signals, Worksheet};
use ledger::{Kind, Series};
use words::{Text, label, page, server as say};

use super::Context;
use super::chart::Chart;
use super::pictures::over_time;
use super::scale::Scale;
use crate::server::{latency, name};

const MOST_POINTS: usize = 300;

fn scaled(series: Series, value: f64) -> f64 {
    if series.kind() == Kind::Share { value * 100.0 } else { value }
}

/// Each stretch keeps its highest value, or its gap.
fn thinned(series: Series, line: &Line, [from, to]: [f64; 2]) -> Line {
    let points: Vec<_> = line.iter().filter(|(at, _)| (from..=to).contains(at)).collect();
    let highest = |some: &[&(f64, Option<f64>)]| {
        (some[0].0, some.iter().try_fold(0.0, |most: f64, point| Some(most.max(scaled(series, point.1?)))))
    };
    points.chunks(points.len().div_ceil(MOST_POINTS).max(1)).map(highest).collect()
}

pub(super) fn timelines(
    context: Context,
    sheet: &Worksheet,
    report: &ServerReport,
    span: [f64; 2],
) -> [Option<Chart>; 4] {
    let chart = |title: Text, unit: Text, all: &[Series]| {
        let lines = all.iter().zip(["good", "all"]).filter_map(|(series, kind)| {
            Some((*series, kind, thinned(*series, report.lines.get(series)?, span)))
        });
        let lines: Vec<_> = lines.collect();
        let most = lines.iter().flat_map(|(.., line)| line).filter_map(|point| point.1).reduce(f64::max)?;
        let full = if all[0].kind() == Kind::Share { 100.0 } else { 1.0 };
        let mut chart = over_time(context, sheet, title, (Scale::from_zero([most, full]), unit), span);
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
            chart.footnote =
                context.say((!bands.is_empty() || !chart.footnote.is_empty()).then(say::gaps_note));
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

pub(super) fn signals(context: Context, signals: &Signals, axis: &Text) -> Vec<Option<Chart>> {
    let charts = signals.gauges.iter().map(|signal| {
        let points: Vec<_> = signal
            .points
            .iter()
            .map(|&[load, value, millis]| (load, (scaled(signal.series, value), millis)))
            .collect();
        let unit = if signal.series.kind() == Kind::Share { say::percent_used() } else { say::requests() };
        let y = Scale::fitting(points.iter().map(|(_, at)| at.1).chain([signals.limit_ms]), 40.0);
        let x = (Scale::from_zero(points.iter().map(|(_, at)| at.0)), unit);
        let mut chart = Chart::new(context, name(signal.series), x, (y, page::in_ms(latency(signals))));
        chart.level_rule(signals.limit_ms, context.say(label::screen_column()));
        chart.line("good", points.iter().map(|&(_, at)| at));
        for &(load, (value, millis)) in &points {
            let values = words::clauses([
                page::so_many(value, name(signal.series)),
                page::so_many(millis, say::milliseconds()),
            ]);
            let tip = context.say(label::colon(page::so_many(load.to_string(), axis), values));
            chart.dot(if millis > signals.limit_ms { "late" } else { "good" }, (value, millis), tip);
        }
        (!points.is_empty()).then_some(chart)
    });
    charts.collect()
}
