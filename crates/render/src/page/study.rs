//! The pages of a sweep and a search.

use audit::{
    AuditedRun, Figures, Grid, Level, LoadUnit, Pricing, SearchReport, StageState, StudySettings, Sweep,
};
use ledger::Purpose;
use serde_json::json;
use words::{Code, Text, clauses, decimal, label, page};

use super::chart::{Axis as ChartAxis, Chart};
use super::layout::Section;
use super::scale::{Percent, Scale};
use super::what_if::WhatIfRow;
use crate::answer::Answer;
use crate::figures::{exact_percent, figure};
use crate::study;
use crate::{Context, Curve};

/// A load level or a trial. A stopped one is drawn apart, since its figures are of a part of it.
struct Point<'a> {
    load: f64,
    figures: &'a Figures,
    was_stopped: bool,
}

/// The HTML page of a sweep.
pub fn sweep_page(sweep: &Sweep, runs: &[AuditedRun], context: Context) -> String {
    let by = sweep.common.unit;
    let stages = || sweep.stages.iter().filter(|stage| stage.state != StageState::NotRun);
    let points = stages().map(|stage| Point {
        load: stage.load,
        figures: &stage.figures,
        was_stopped: stage.state == StageState::Overloaded,
    });
    // The cards are of the load that the headline names.
    let best = sweep.best().filter(|_| sweep.is_judged());
    let stated = sweep.stage(sweep.fastest_passing).filter(|_| sweep.is_self_reported());
    let first = stages().next().unwrap_or(&sweep.stages[0]);
    let (caption, shown) = match (best, sweep.stage(sweep.peak)) {
        (Some(best), _) => (page::at_capacity(by.at(best.load)), best),
        (None, Some(peak)) => (page::at_peak(by.at(peak.load)), peak),
        (None, None) => (page::at_load(by.at(stated.unwrap_or(first).load)), stated.unwrap_or(first)),
    };
    let cards = context.cards(caption, context.key_cards(&shown.figures));
    let passing = match sweep.is_judged() {
        true => (sweep.highest_required, page::capacity()),
        false => (sweep.fastest_passing, page::fastest_passing()),
    };
    let marks = [(sweep.peak, page::peak_goodput()), passing];
    let mut charts = curves(context, by, &points.collect::<Vec<_>>(), &marks, sweep.required(), true);
    charts.extend(sweep.screen.0.iter().map(|&(metric, stat, limit)| {
        let values: Vec<_> =
            stages().filter_map(|stage| Some((stage.load, stage.latency(metric, stat)?))).collect();
        let (name, x) = (
            label::percentile_ms(label::metric(metric.key()), stat.key()),
            loads(stages().map(|stage| stage.load)),
        );
        let y = Scale::fitting(values.iter().map(|point| point.1).chain([limit.millis()]), 40.0);
        let title = label::colon(page::metric_title(metric.key()), stat.key());
        let mut chart = Chart::new(context, title, (x, by.heading()), (y, name.clone()));
        mark_loads(&mut chart, stages().map(|stage| stage.load));
        chart.horizontal_rule(limit.millis(), context.say(page::threshold(limit.to_string())));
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
    let signals = sweep.signals.iter().flat_map(|it| super::signals::charts(context, it, &by.heading()));
    let signal_tables = sweep.signals.iter().flat_map(crate::server::signals);
    let details = study::marks(sweep).into_iter().chain(study::setting(&sweep.common));
    let [warnings, notes] = context.warnings(study::sweep_warnings(sweep));
    let sections = [
        cards,
        warnings,
        notes,
        context.charts(page::by_load(), charts),
        context.section(page::load_levels(), study::stages(sweep)),
        context.what_if(by.heading(), what_if.collect()),
        context
            .charts(words::server::against_latency(), signals)
            .and(context.section(Text::default(), signal_tables))
            .folded(),
        context.section(page::details(), details).folded(),
        ending(context, &sweep.common, runs),
    ];
    let about = page::about(page::of_sweep(), sweep.common.configuration.get("model"));
    context.page(about, &above_cards(study::sweep_answer(sweep)), sections)
}

/// The HTML page of a sweep of several request lengths. `runs` are those of each length.
pub fn grid_page(grid: &Grid, runs: &[Vec<AuditedRun>], context: Context) -> String {
    let levels: Vec<_> =
        grid.sweeps.iter().zip(runs).map(|(it, runs)| Level::of_sweep(&it.sweep, runs)).collect();
    let (unpriced, common) = (Pricing::default(), &grid.sweeps[0].sweep.common);
    let [warnings, notes] = context.warnings(study::grid::warnings(grid));
    let sections = [
        context.section(Text::default(), study::grid::table(grid)),
        warnings,
        notes,
        context.charts(
            page::by_load(),
            super::overlay::charts(context, &Curve::of_grid(grid, &levels, &unpriced)),
        ),
        context.section(page::load_levels(), study::grid::sweeps(grid).flatten()),
        context.ending(json!({"manifest": common.manifest, "provenance": grid.provenance})),
    ];
    let about = page::about(page::of_sweep(), common.configuration.get("model"));
    context.page(about, &study::grid::answer(grid), sections)
}

/// The HTML page of a search.
pub fn search_page(search: &SearchReport, runs: &[AuditedRun], context: Context) -> String {
    let by = search.common.unit;
    let bracket = search.bracket();
    let trials = search.trials.iter().map(|trial| &trial.run).filter(|run| run.purpose != Purpose::Alone);
    let points = trials.map(|run| {
        let was_stopped = run.findings.contains(&Code::Overloaded);
        Point { load: run.load, figures: &run.figures, was_stopped }
    });
    let points: Vec<_> = points.collect();
    let cards = match (study::main_load(search), points.last()) {
        (Some((load, figures)), _) => {
            let title = if Some(load) == bracket.passes { page::at_capacity } else { page::at_load };
            context.cards(title(by.at(load)), context.key_cards(figures))
        }
        (None, Some(last)) => context.cards(page::at_load(by.at(last.load)), context.key_cards(last.figures)),
        (None, None) => context.cards(Text::default(), []),
    };
    let last_at = |load: Option<f64>| {
        runs.iter().rfind(|(run, report)| {
            Some(run.load) == load && run.purpose != Purpose::Alone && report.is_settled()
        })
    };
    let ends = [bracket.passes, bracket.fails].into_iter().filter_map(last_at);
    let what_if = ends.map(|(run, report)| WhatIfRow::of_run(run.load.to_string(), report));
    let required = study::required(search);
    let charts = curves(context, by, &points, &[(bracket.passes, page::capacity())], required, false);
    let details = study::bracket(search).into_iter().chain(study::setting(&search.common));
    let [warnings, notes] = context.warnings(study::search_warnings(search));
    let sections = [
        cards,
        warnings,
        notes,
        context.charts(page::by_load(), charts),
        context.section(page::trials(), study::trials(search)),
        context.what_if(by.heading(), what_if.collect()),
        context.section(page::details(), details).folded(),
        ending(context, &search.common, runs),
    ];
    let about = page::about(page::of_search(), search.common.configuration.get("model"));
    context.page(about, &above_cards(study::search_answer(search)), sections)
}

/// An answer without the line that the cards repeat.
fn above_cards(mut answer: Answer) -> Answer {
    answer.lines.retain(|(name, _)| *name != label::goodput());
    answer
}

fn ending(context: Context, common: &StudySettings, runs: &[AuditedRun]) -> Section {
    let folders = runs.iter().map(|(run, report)| {
        let files = report.source.provenance.as_ref().map(|it| &it.files);
        json!({"folder": run.folder, "files": files})
    });
    context.ending(json!({"manifest": common.manifest, "runs": Vec::from_iter(folders)}))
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
    by: LoadUnit,
    points: &[Point],
    marks: &[(Option<f64>, Text)],
    [require, require_sessions]: [Option<f64>; 2],
    are_joined: bool,
) -> Vec<Option<Chart>> {
    let unit = points.first().map(|point| point.figures.unit()).unwrap_or_default();
    type Pick = fn(&Point) -> Option<(f64, f64)>;
    let known = |pick: Pick| points.iter().filter_map(move |point| Some((point, pick(point)?)));
    let plot = |chart: &mut Chart, kind, pick: Pick| {
        chart.line(kind, known(pick).filter(|(point, _)| are_joined && !point.was_stopped).map(|(_, at)| at));
        for (point, place) in known(pick) {
            let user =
                page::so_many(figure(point.figures.user_tokens_per_s, decimal), page::user_rate_axis());
            let tip = clauses([
                Some(study::gives(by.at(point.load), point.figures, require_sessions.is_some())),
                point.figures.units.generates().then_some(user),
                point.was_stopped.then(page::overloaded),
            ]);
            chart.dot(if point.was_stopped { "lost" } else { kind }, place, context.say(tip));
        }
    };
    let against_load = |title: Text, y: ChartAxis| {
        let mut chart =
            Chart::new(context, title, (loads(points.iter().map(|point| point.load)), by.heading()), y);
        mark_loads(&mut chart, points.iter().map(|point| point.load));
        chart
    };
    let all: Pick = |point| Some((point.load, point.figures.throughput().value?));
    let good: Pick = |point| Some((point.load, point.figures.goodput().value?));
    let share: Pick = |point| Some((point.load, point.figures.attainment.value? * 100.0));
    let by_user: Pick = |point| point.figures.user_tokens_per_s.value.zip(point.figures.throughput().value);
    let rates_scale = || (Scale::from_zero(known(all).map(|(_, (_, rate))| rate * 1.05)), unit.output_rate());

    let mut rates = against_load(page::throughput_and_goodput(), rates_scale());
    (rates.is_wide, rates.height, rates.footnote) = (true, 260, context.say(page::goodput_note()));
    rates.legend.push(("all", context.say(page::throughput())));
    rates.legend.push(("good", context.say(page::goodput())));
    if points.iter().any(|point| point.was_stopped) {
        rates.legend.push(("lost", context.say(page::overloaded())));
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

    let shares_scale = (Scale::from_zero([100.0]), page::percent_of_requests());
    let mut attainment = against_load(page::attainment_title(), shares_scale);
    if let Some(share) = require {
        attainment.horizontal_rule(share * 100.0, context.say(page::required(exact_percent(share))));
    }
    plot(&mut attainment, "good", share);
    let sessions = require_sessions.map(|required| {
        let scale = (Scale::from_zero([100.0]), page::percent_of_sessions());
        let mut chart = against_load(page::sessions_title(), scale);
        chart.horizontal_rule(required * 100.0, context.say(page::required(exact_percent(required))));
        plot(&mut chart, "good", |point| Some((point.load, point.figures.session_attainment.value? * 100.0)));
        chart
    });

    let user_scale =
        (Scale::from_zero(known(by_user).map(|(_, (rate, _))| rate * 1.05)), page::user_rate_axis());
    let mut trade_off = Chart::new(context, page::system_and_user(), user_scale, rates_scale());
    plot(&mut trade_off, "good", by_user);
    if are_joined {
        known(by_user).for_each(|(point, place)| trade_off.label(place, point.load.to_string()));
        trade_off.footnote = context.say(page::labelled_by(by.heading()));
    }
    let all = [rates, attainment].into_iter().chain(sessions).chain([trade_off]);
    all.map(|chart| (!chart.dots.is_empty()).then_some(chart)).collect()
}
