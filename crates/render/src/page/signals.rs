//! Charts of each of the server's gauges against latency, across a sweep.

use audit::Signals;
use ledger::SeriesKind;
use words::{Text, label, page, server as say};

use super::chart::Chart;
use super::scale::Scale;
use super::timeline::scaled;
use crate::Context;
use crate::server::{latency, name};

pub(super) fn charts(context: Context, signals: &Signals, axis: &Text) -> Vec<Option<Chart>> {
    let charts = signals.gauges.iter().map(|signal| {
        let place = |&[load, value, millis]: &[f64; 3]| (load, (scaled(signal.series, value), millis));
        let points: Vec<_> = signal.points.iter().map(place).collect();
        let unit =
            if signal.series.kind() == SeriesKind::Share { say::percent_used() } else { say::requests() };
        let y = Scale::fitting(points.iter().map(|(_, at)| at.1).chain([signals.limit_ms]), 40.0);
        let x = (Scale::from_zero(points.iter().map(|(_, at)| at.0)), unit);
        let mut chart = Chart::new(context, name(signal.series), x, (y, page::in_ms(latency(signals))));
        chart.horizontal_rule(
            signals.limit_ms,
            context.say(page::threshold(format!("{} ms", signals.limit_ms))),
        );
        chart.line("good", points.iter().map(|&(_, at)| at));
        for &(load, (value, millis)) in &points {
            let gauge = page::so_many(value, name(signal.series));
            let values = words::clauses([gauge, page::so_many(millis, say::milliseconds())]);
            let tip = context.say(label::colon(page::so_many(load.to_string(), axis), values));
            chart.dot(if millis > signals.limit_ms { "late" } else { "good" }, (value, millis), tip);
        }
        (!points.is_empty()).then_some(chart)
    });
    charts.collect()
}
