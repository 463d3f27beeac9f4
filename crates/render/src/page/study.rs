//! The pages of a sweep and a search.

use audit::{AuditedRun, Figures, SearchReport, StageState, StudySettings, Sweep};
use ledger::{Axis, Purpose};
use serde_json::json;
use words::{Code, Text, clauses, decimal, label, page, percent, sentences};

use super::chart::{Axis as ChartAxis, Chart};
use super::layout::{Section, WhatIfRow};
use super::run::{cards, conditions};
use super::scale::{Percent, Scale};
use crate::Context;
use crate::figures::figure;
use crate::study::{self, LoadAxis};

/// A stage or a trial. A stopped one is drawn apart, since its figures are of a part of it.
struct Point<'a> {
    load: f64,
    figures: &'a Figures,
    was_stopped: bool,
}

/// The HTML page of a sweep.
pub fn sweep_page(sweep: &Sweep, runs: &[AuditedRun], context: Context) -> String {
    let by = LoadAxis::of(sweep.axis, &sweep.common);
    let stages = || sweep.stages.iter().filter(|stage| stage.state != StageState::NotRun);
    let points = stages().map(|stage| Point {
        load: stage.load,
        figures: &stage.figures,
        was_stopped: stage.state == StageState::Overloaded,
    });
    let peak = sweep.stage(sweep.peak);
    let verdict = match peak {
        Some(stage) => page::peaks(figure(stage.figures.goodput_tokens_per_s, decimal), by.at(stage.load)),
        None => study::no_peak(sweep),
    };
    let verdict = [verdict, study::peak_caveats(sweep)];
    let figures = &peak.or(stages().next()).unwrap_or(&sweep.stages[0]).figures;
    let marks = [(sweep.peak, label::peak_mark()), (sweep.fastest_passing, page::fastest_passing())];
    let mut charts = curves(context, by, &points.collect::<Vec<_>>(), &marks, sweep.require, true);
    charts.extend(sweep.screen.0.iter().map(|&(metric, stat, limit)| {
        let values: Vec<_> =
            stages().filter_map(|stage| Some((stage.load, stage.latency(metric, stat)?))).collect();
        let (name, x) =
            (label::percentile_ms(metric.key(), stat.key()), loads(stages().map(|stage| stage.load)));
        let y = Scale::fitting(values.iter().map(|point| point.1).chain([limit.millis()]), 40.0);
        let title = page::against_load(page::metric_title(metric.key()));
        let mut chart = Chart::new(context, title, (x, by.name()), (y, name.clone()));
        mark_loads(&mut chart, stages().map(|stage| stage.load));
        let note = label::colon(label::screen_column(), limit.to_string());
        chart.horizontal_rule(limit.millis(), context.say(note));
        chart.line("good", values.iter().copied());
        for &(load, value) in &values {
            let kind = if value > limit.millis() { "late" } else { "good" };
            let tip = context.say(label::colon(by.at(load), page::so_many(value, &name)));
            chart.dot(kind, (load, value), tip);
        }
        chart.footnote = context.say((values.len() < stages().count()).then(page::percentile_is_lost));
        (!values.is_empty()).then_some(chart)
    }));
    let what_if = stages().map(|stage| WhatIfRow {
        name: Text::plain(stage.load.to_string()),
        figures: &stage.figures,
        runs: audit::counted(runs, stage.load).map(|(_, report)| report).collect(),
    });
    let signals = sweep.signals.iter().flat_map(|it| super::signals::charts(context, it, &by.name()));
    let tables =
        study::stages(sweep).into_iter().chain(sweep.signals.iter().flat_map(crate::server::signals));
    let sections = vec![
        context.section("lead", None, study::marks(sweep)),
        context.findings(&sweep.findings),
        context.charts(page::against_load(label::goodput()), charts),
        context.charts(words::server::against_latency(), signals),
        context.section("records", Some(page::stages()), tables),
        context.what_if(by.name(), what_if.collect()),
    ];
    finish_page(context, page::of_sweep(), verdict, figures, (sweep.axis, &sweep.common), runs, sections)
}

/// The HTML page of a search.
pub fn search_page(search: &SearchReport, runs: &[AuditedRun], context: Context) -> String {
    let by = LoadAxis::of(search.axis, &search.common);
    let bracket = search.bracket();
    let verdict = [study::answer(search), study::answer_caveats(search)];
    let trials = search.trials.iter().map(|trial| &trial.run).filter(|run| run.purpose != Purpose::Alone);
    let points = trials.map(|run| {
        let was_stopped = run.findings.contains(&Code::Overloaded);
        Point { load: run.load, figures: &run.figures, was_stopped }
    });
    let points: Vec<_> = points.collect();
    let last = points.last().map_or(&search.figures, |last| last.figures);
    let figures = if bracket.passes.is_some() { &search.figures } else { last };
    let last_at = |load: Option<f64>| {
        runs.iter().rfind(|(run, report)| {
            Some(run.load) == load && run.purpose != Purpose::Alone && report.is_settled()
        })
    };
    let ends = [bracket.passes, bracket.fails].into_iter().filter_map(last_at);
    let what_if = ends.map(|(run, report)| WhatIfRow::of_run(run.load.to_string(), report));
    let charts = curves(context, by, &points, &[(bracket.passes, label::capacity())], search.require, false);
    let sections = vec![
        context.section("lead", None, study::bracket(search)),
        context.findings(&search.findings),
        context.charts(page::against_load(label::goodput()), charts),
        context.section("records", Some(page::trials()), study::trials(search)),
        context.what_if(by.name(), what_if.collect()),
    ];
    finish_page(context, page::of_search(), verdict, figures, (search.axis, &search.common), runs, sections)
}

/// Adds what the pages of a sweep and a search share, and writes the page.
fn finish_page(
    context: Context,
    kind: Text,
    [verdict, caveats]: [Text; 2],
    figures: &Figures,
    (axis, common): (Axis, &StudySettings),
    runs: &[AuditedRun],
    mut sections: Vec<Section>,
) -> String {
    sections.push(context.section("records", Some(page::setting()), study::setting(axis, common)));
    let folders = runs.iter().map(|(run, report)| {
        let files = report.source.provenance.as_ref().map(|it| &it.files);
        json!({"folder": run.folder, "files": files})
    });
    let folders: Vec<_> = folders.collect();
    sections.push(context.ending(json!({"manifest": common.manifest, "runs": folders})));
    let conditions = conditions(study::workload(axis, common), &common.slo, figures, Text::default());
    let title = page::title(kind, common.configuration.get("model"));
    let verdict = sentences([common.mishap.as_ref().map(|it| &it.message), Some(&verdict)]);
    context.page(title, [verdict, sentences([conditions, caveats])], cards(context, figures), sections)
}

fn loads(all: impl Iterator<Item = f64> + Clone) -> Scale {
    Scale::fitting(all, 7.0)
}

/// The axis is marked at the loads themselves, where those are far enough apart.
fn mark_loads(chart: &mut Chart, loads: impl Iterator<Item = f64>) {
    let ticks: Vec<(Percent, _)> = loads.map(|load| (chart.at((load, 0.0)).0, load.to_string())).collect();
    if ticks.windows(2).all(|pair| pair[1].0.0 - pair[0].0.0 > 9.0) {
        chart.x_ticks = ticks;
    }
}

/// `are_joined` if each load has one point, in order.
fn curves(
    context: Context,
    by: LoadAxis,
    points: &[Point],
    marks: &[(Option<f64>, Text)],
    require: Option<f64>,
    are_joined: bool,
) -> Vec<Option<Chart>> {
    type Pick = fn(&Point) -> Option<(f64, f64)>;
    let known = |pick: Pick| points.iter().filter_map(move |point| Some((point, pick(point)?)));
    let plot = |chart: &mut Chart, kind, pick: Pick| {
        chart.line(kind, known(pick).filter(|(point, _)| are_joined && !point.was_stopped).map(|(_, at)| at));
        for (point, place) in known(pick) {
            let user =
                page::so_many(figure(point.figures.user_tokens_per_s, decimal), label::user_rate_column());
            let tip = clauses([
                Some(study::gives(by.at(point.load), point.figures)),
                Some(user),
                point.was_stopped.then(label::stopped_early),
            ]);
            chart.dot(if point.was_stopped { "lost" } else { kind }, place, context.say(tip));
        }
    };
    let against_load = |title: Text, y: ChartAxis| {
        let mut chart =
            Chart::new(context, title, (loads(points.iter().map(|point| point.load)), by.name()), y);
        mark_loads(&mut chart, points.iter().map(|point| point.load));
        chart
    };
    let all: Pick = |point| Some((point.load, point.figures.output_tokens_per_s.value?));
    let good: Pick = |point| Some((point.load, point.figures.goodput_tokens_per_s.value?));
    let share: Pick = |point| Some((point.load, point.figures.attainment.value? * 100.0));
    let by_user: Pick =
        |point| point.figures.user_tokens_per_s.value.zip(point.figures.output_tokens_per_s.value);
    let rates_scale =
        || (Scale::from_zero(known(all).map(|(_, (_, rate))| rate * 1.05)), page::tokens_per_s());

    let mut rates = against_load(page::throughput_and_goodput(), rates_scale());
    (rates.is_wide, rates.height) = (true, 260);
    rates.legend.push(("all", context.say(label::throughput_column())));
    rates.legend.push(("good", context.say(label::goodput_column())));
    if points.iter().any(|point| point.was_stopped) {
        rates.legend.push(("lost", context.say(label::stopped_early())));
    }
    plot(&mut rates, "all", all);
    plot(&mut rates, "good", good);
    for (place, (load, _)) in marks.iter().enumerate() {
        if marks[..place].iter().any(|earlier| earlier.0 == *load) {
            continue;
        }
        let names = words::list(marks[place..].iter().filter(|mark| mark.0 == *load).map(|mark| &mark.1));
        if let Some((_, point)) = known(good).rfind(|(point, _)| Some(point.load) == *load) {
            rates.callout(point, context.say(names));
        }
    }

    let shares_scale = (Scale::from_zero([100.0]), page::percent_of_tasks());
    let mut attainment = against_load(page::against_load(label::attainment()), shares_scale);
    if let Some(share) = require {
        attainment
            .horizontal_rule(share * 100.0, context.say(label::colon(label::required(), percent(share))));
    }
    plot(&mut attainment, "good", share);

    let user_scale =
        (Scale::from_zero(known(by_user).map(|(_, (rate, _))| rate * 1.05)), page::user_rate_axis());
    let mut trade_off = Chart::new(context, page::system_and_user(), user_scale, rates_scale());
    plot(&mut trade_off, "good", by_user);
    if are_joined {
        known(by_user).for_each(|(point, place)| trade_off.note(place, point.load.to_string()));
        trade_off.footnote = context.say(page::labelled_by(by.name()));
    }
    [rates, attainment, trade_off].map(|chart| (!chart.dots.is_empty()).then_some(chart)).into()
}
