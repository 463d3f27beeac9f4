//! Charts with a line for each of several configurations.

use audit::{Holds, Level};
use ledger::Metric;
use words::{Text, decimal, label, page, ranking as say, sentences};

use super::chart::{Axis, Chart};
use super::scale::Scale;
use crate::figures::exact_percent;
use crate::{Context, Curve, study};

/// The classes of each curve's line and filled points, and of its rings.
const KINDS: [[&str; 2]; 8] = [
    ["s1", "s1 ring"],
    ["s2", "s2 ring"],
    ["s3", "s3 ring"],
    ["s4", "s4 ring"],
    ["s5", "s5 ring"],
    ["s6", "s6 ring"],
    ["s7", "s7 ring"],
    ["s8", "s8 ring"],
];

/// Goodput and attainment against load, and throughput against the speed that each user sees.
pub(super) fn charts(context: Context, all: &[Curve]) -> Vec<Option<Chart>> {
    let Some(report) = all.iter().find_map(|curve| Some(&curve.levels.first()?.report)) else {
        return Vec::new();
    };
    let overlay =
        Overlay { context, curves: &all[..all.len().min(KINDS.len())], has_more: all.len() > KINDS.len() };
    let levels = || overlay.curves.iter().flat_map(|curve| curve.levels);
    // One axis cannot hold rates and concurrencies, so it is that of the longest curve.
    let unit =
        overlay.curves.iter().rev().max_by_key(|curve| curve.levels.len()).and_then(|curve| curve.unit);
    let by_load = |title, y, value: fn(&Level) -> Option<f64>| {
        let drawn = overlay.curves.iter().filter(|curve| curve.unit == unit).flat_map(|curve| curve.levels);
        let x = (Scale::fitting(drawn.filter_map(|level| level.load), 7.0), unit?.heading());
        overlay
            .chart(title, [x, y], |curve, level| level.load.filter(|_| curve.unit == unit).zip(value(level)))
    };
    let from_zero = |value: &dyn Fn(&Level) -> Option<f64>| {
        Scale::from_zero(levels().filter_map(value).map(|it| it * 1.05))
    };

    let goodput = |level: &Level| level.figures.goodput().value;
    let mut rates =
        by_load(say::goodput_by_load(), (from_zero(&goodput), report.unit.output_rate()), goodput);
    if let Some(chart) = &mut rates {
        (chart.is_wide, chart.height) = (true, 260);
    }

    let shares = (Scale::from_zero([100.0]), page::percent_of_requests());
    let mut attainment =
        by_load(say::attainment_by_load(), shares, |level| Some(level.figures.attainment.value? * 100.0));
    if let (Some(chart), [Some(share), _]) = (&mut attainment, report.answers.required()) {
        chart.horizontal_rule(share * 100.0, context.say(page::required(exact_percent(share))));
    }

    let is_per_gpu = levels().all(|level| level.report.source.gpus().is_some());
    let throughput = |level: &Level| {
        let gpus = level.report.source.gpus().filter(|_| is_per_gpu).unwrap_or(1);
        Some(level.figures.throughput().value? / f64::from(gpus))
    };
    let least_speed = report.slo.shared_limit(Metric::Tpot).map(|limit| 1.0 / limit.secs());
    let speed = |level: &Level| level.figures.user_tokens_per_s.value;
    let x = (from_zero(&|level| Some(speed(level)?.max(least_speed.unwrap_or(0.0)))), page::user_rate_axis());
    let y = (
        from_zero(&throughput),
        if is_per_gpu {
            say::throughput_per_gpu(report.unit.output_rate())
        } else {
            report.unit.output_rate()
        },
    );
    let mut trade_off =
        overlay.chart(say::throughput_by_speed(), [x, y], |_, level| speed(level).zip(throughput(level)));
    if let (Some(chart), Some(least)) = (&mut trade_off, least_speed) {
        chart.vertical_rule(least, context.say(say::slo_speed(decimal(least))));
    }
    vec![rates, attainment, trade_off]
}

struct Overlay<'a> {
    context: Context<'a>,
    curves: &'a [Curve<'a>],
    /// There are more curves than colours.
    has_more: bool,
}

impl Overlay<'_> {
    /// `None` if no level has a place in it.
    fn chart(
        &self,
        title: Text,
        [x, y]: [Axis; 2],
        place: impl Fn(&Curve, &Level) -> Option<(f64, f64)>,
    ) -> Option<Chart> {
        let (context, mut chart) = (self.context, Chart::new(self.context, title, x, y));
        for (curve, [filled, ring]) in self.curves.iter().zip(KINDS) {
            let place = |level| place(curve, level);
            if curve.levels.iter().all(|level| place(level).is_none()) {
                continue;
            }
            chart.legend.push((filled, context.say(&curve.name)));
            chart.line(filled, curve.levels.iter().filter_map(place));
            for (level, point) in curve.levels.iter().filter_map(|level| Some((level, place(level)?))) {
                let load =
                    curve.unit.zip(level.load).map_or_else(say::its_load, |(unit, load)| unit.at(load));
                let tip = label::colon(&curve.name, study::gives(load, &level.figures, false));
                chart.dot(if level.holds == Holds::Yes { filled } else { ring }, point, context.say(tip));
            }
        }
        let has_rings = chart.dots.iter().any(|dot| dot.kind.ends_with("ring"));
        let notes = [has_rings.then(say::rings_mean), self.has_more.then(|| say::first_drawn(KINDS.len()))];
        chart.footnote = context.say(sentences(notes));
        (!chart.dots.is_empty()).then_some(chart)
    }
}
