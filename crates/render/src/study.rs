//! The reports of a sweep and a search.

use audit::{Figures, RequireVerdict, RunReport, SearchReport, Stage, StageState, StudySettings, Sweep};
use ledger::{Axis, Purpose};
use words::{Code, Text, clauses, decimal, label, list, percent};

use crate::describe;
use crate::document::{Block, Document, findings, plain};
use crate::figures::{count, evidence, exact_percent, figure, or_dash};

/// The report of a sweep: its peak, and a row for each load.
pub fn sweep(sweep: &Sweep) -> Document {
    let measured = sweep.stages.iter().find(|stage| stage.state != StageState::NotRun);
    let peak = sweep.stage(sweep.peak).map_or_else(label::no_goodput, |stage| {
        gives(LoadAxis::of(sweep.axis, &sweep.common).at(stage.load), &stage.figures)
    });
    let peak =
        labelled(peak, sweep.stage(sweep.peak).or(measured).map(|stage| &stage.figures), &sweep.common);
    let lead = [Block::Line(label::peak(), peak)].into_iter().chain(marks(sweep)).chain([slo(&sweep.common)]);
    Document::new([
        lead.collect(),
        stages(sweep),
        sweep.signals.iter().flat_map(crate::server::signals).collect(),
        findings(&sweep.findings),
        setting(sweep.axis, &sweep.common),
    ])
}

fn slo(common: &StudySettings) -> Block {
    Block::Line(label::promise(), describe::slo_with_source(&common.slo))
}

/// The lines on the fastest passing load, the required attainment, the knee and the best gauge to scale on.
pub(crate) fn marks(sweep: &Sweep) -> Vec<Block> {
    let at = |load: f64| LoadAxis::of(sweep.axis, &sweep.common).at(load);
    let screen = plain(sweep.screen.to_string());
    let screen = if sweep.screen_is_default { label::noted(screen, label::default_screen()) } else { screen };
    let passing = match sweep.stage(sweep.fastest_passing) {
        Some(stage) => {
            label::fastest_passing(at(stage.load), figure(stage.figures.output_tokens_per_s, decimal), screen)
        }
        None => label::none_passes(screen),
    };
    let required = sweep.require.map(exact_percent).map(|share| match sweep.highest_required {
        Some(load) => label::highest_required(at(load), share),
        None => label::none_required(share),
    });
    let knee = sweep.knee.map(|load| label::knee_is(at(load)));
    let lines = [(label::passing(), Some(passing)), (label::required(), required), (label::knee(), knee)];
    let mut lines = Block::lines(lines);
    lines.extend(sweep.signals.as_ref().map(crate::server::best_signal));
    lines
}

pub(crate) fn stages(sweep: &Sweep) -> Vec<Block> {
    let repeats = sweep.stages.iter().map(|stage| stage.runs.len()).max().unwrap_or(0);
    let limits = &sweep.screen.0;
    let row = |stage: &Stage| {
        let marks = [
            (sweep.peak, label::peak_mark()),
            (sweep.knee, label::knee_mark()),
            (sweep.fastest_passing, label::fastest_mark()),
        ];
        let marks = marks.into_iter().filter(|(load, _)| *load == Some(stage.load)).map(|(_, mark)| mark);
        let state = match stage.state {
            StageState::Measured => stage.backlog_grows.then(label::falls_behind),
            StageState::Overloaded => Some(label::stopped_early()),
            StageState::NotRun => Some(label::not_run()),
        };
        let figures = &stage.figures;
        let known = |text: Text| if stage.state == StageState::NotRun { plain("-") } else { text };
        let range = stage.goodput_range.map_or(plain("-"), |[least, most]| label::range(least, most));
        let [good, all] = rates(figures);
        let rates = [Some(all), Some(good), (repeats > 1).then_some(range)];
        let shares = [figure(figures.attainment, percent), figure(figures.user_tokens_per_s, decimal)];
        let percentiles =
            limits.iter().map(|(metric, stat, _)| or_dash(stage.latency_ms[metric].get(*stat), decimal));
        let screen = match stage.passes_screen {
            Some(true) => label::passes(),
            Some(false) => label::fails(),
            None => plain("-"),
        };
        let cells = rates.into_iter().flatten().chain(shares).map(known).chain(percentiles);
        let verdicts = [screen, list(marks.chain(state))];
        [plain(stage.load.to_string())].into_iter().chain(cells).chain(verdicts).collect()
    };
    let percentiles = limits.iter().map(|(metric, stat, _)| label::percentile_ms(metric.key(), stat.key()));
    let load = LoadAxis::of(sweep.axis, &sweep.common).name();
    let header = [load, label::throughput_column(), label::goodput_column()]
        .into_iter()
        .chain((repeats > 1).then(label::range_column))
        .chain([label::attainment_column(), label::user_rate_column()])
        .chain(percentiles)
        .chain([label::screen_column(), label::marks_column()]);
    let table = Block::Table { header: header.collect(), rows: sweep.stages.iter().map(row).collect() };
    [table].into_iter().chain((repeats > 1).then(|| Block::Note(label::of_repeats(repeats)))).collect()
}

/// The report of a search: the highest load that passes, and a row for each trial.
pub fn search(search: &SearchReport) -> Document {
    let (bracket, share) = (search.bracket(), exact_percent(search.require));
    let at = |load: f64| LoadAxis::of(search.axis, &search.common).at(load);
    let capacity = match bracket.passes {
        Some(load) => {
            let confirmed = bracket.confirmed.then(label::is_confirmed);
            let observed = (bracket.shown != Some(load)).then(label::as_observed);
            clauses([label::keeps(at(load), share), list([confirmed, observed])])
        }
        None if search.trials.is_empty() => label::no_trial_ended(),
        None => label::keeps_none(share),
    };
    let figures =
        bracket.passes.and(Some(&search.figures)).or(search.trials.first().map(|trial| &trial.run.figures));
    let lead = Block::lines([
        (label::capacity(), Some(labelled(capacity, figures, &search.common))),
        (label::goodput(), bracket.passes.map(|load| gives(at(load), &search.figures))),
    ]);
    let lead = lead.into_iter().chain(self::bracket(search)).chain([slo(&search.common)]).collect();
    Document::new([lead, findings(&search.findings), trials(search), setting(search.axis, &search.common)])
}

/// The load that fails, and the highest that is confirmed at 95% confidence.
pub(crate) fn bracket(search: &SearchReport) -> Vec<Block> {
    let (bracket, at) = (search.bracket(), |load: f64| LoadAxis::of(search.axis, &search.common).at(load));
    let shown = bracket.shown.map_or_else(label::shown_nowhere, |load| label::shown_at(at(load)));
    Block::lines([
        (label::beyond(), bracket.fails.map(|load| label::fails_on(at(load), list(&search.limits)))),
        (label::shown(), (bracket.shown != bracket.passes).then_some(shown)),
    ])
}

pub(crate) fn trials(search: &SearchReport) -> Vec<Block> {
    let rows = search.trials.iter().map(|trial| {
        let run = &trial.run;
        let verdict = match trial.verdict {
            RequireVerdict::Pass => label::passes(),
            RequireVerdict::Fail => label::fails(),
            RequireVerdict::Inconclusive => label::unsure(),
        };
        let falls_behind = run.backlog_grows == Some(true) || run.findings.contains(&Code::Overloaded);
        vec![
            purpose(run.purpose),
            plain(if run.purpose == Purpose::Alone { "-".into() } else { run.load.to_string() }),
            or_dash(run.seconds, decimal),
            count(run.tasks.entered),
            figure(run.figures.attainment, percent),
            figure(run.figures.goodput_tokens_per_s, decimal),
            verdict,
            plain(falls_behind.then(label::falls_behind)),
        ]
    });
    let header = vec![
        label::trials(search.seconds),
        LoadAxis::of(search.axis, &search.common).name(),
        label::seconds_column(),
        label::tasks_column(),
        label::attainment_column(),
        label::goodput_column(),
        label::verdict_column(),
        label::marks_column(),
    ];
    vec![Block::Table { header, rows: rows.collect() }]
}

/// One run's goodput and attainment in a line, for the progress of a sweep or a search.
pub fn in_brief(report: &RunReport) -> Text {
    let figures = &report.figures;
    let [good, all] = rates(figures);
    let attainment = label::colon(label::attainment_column(), figure(figures.attainment, percent));
    let stopped = report.overload().map(|_| label::stopped_early());
    clauses([Some(label::goodput_is(good, all)), Some(attainment), stopped])
}

/// Why a search makes a trial.
pub fn purpose(purpose: Purpose) -> Text {
    match purpose {
        Purpose::Stage | Purpose::Bracket => label::to_bracket(),
        Purpose::Narrow => label::to_narrow(),
        Purpose::Lengthen => label::to_lengthen(),
        Purpose::Confirm => label::to_confirm(),
        Purpose::Alone => label::one_at_a_time(),
    }
}

/// Goodput and output throughput, in tokens a second.
fn rates(figures: &Figures) -> [Text; 2] {
    [figures.goodput_tokens_per_s, figures.output_tokens_per_s].map(|rate| figure(rate, decimal))
}

/// The goodput, throughput and attainment at one load.
pub(crate) fn gives(load: Text, figures: &Figures) -> Text {
    let [good, all] = rates(figures);
    label::stage_gives(load, good, all, figure(figures.attainment, percent))
}

/// The evidence comes first, so that no wrapped line hides it.
fn labelled(text: Text, figures: Option<&Figures>, common: &StudySettings) -> Text {
    let basis = figures.map(|all| {
        let goodput = all.goodput_tokens_per_s;
        evidence(if goodput.value.is_some() { goodput.evidence } else { all.output_tokens_per_s.evidence })
    });
    label::noted_first(list([basis, Some(describe::scope(&common.slo))]), text)
}

pub(crate) fn workload(axis: Axis, common: &StudySettings) -> Text {
    clauses(common.manifest.iter().flat_map(|manifest| &manifest.workload.classes).map(|class| {
        let input_tokens =
            if axis == Axis::InputTokens { Some("…".into()) } else { class.input_tokens.clone() };
        describe::class(&ledger::Class { input_tokens, ..class.clone() })
    }))
}

pub(crate) fn setting(axis: Axis, common: &StudySettings) -> Vec<Block> {
    let Some(manifest) = &common.manifest else { return Vec::new() };
    Block::lines([
        (label::workload(), Some(workload(axis, common))),
        (label::first_run(), Some(describe::load(&manifest.load, &manifest.workload))),
        (label::server(), Some(describe::server(manifest))),
        (label::settings(), Some(describe::settings(&common.configuration, Some(manifest)))),
    ])
}

/// The unit that a sweep's or a search's load is counted in.
#[derive(Clone, Copy)]
pub(crate) struct LoadAxis {
    axis: Axis,
    has_turns: bool,
}

impl LoadAxis {
    pub fn of(axis: Axis, common: &StudySettings) -> Self {
        Self { axis, has_turns: common.has_turns() }
    }

    pub fn name(self) -> Text {
        match self.axis {
            Axis::Concurrency => label::concurrency(),
            Axis::Rate if self.has_turns => label::conversation_rate(),
            Axis::Rate => label::rate(),
            Axis::InputTokens => label::input_length(),
        }
    }

    pub fn at(self, load: f64) -> Text {
        match self.axis {
            Axis::Concurrency => label::at_concurrency(load.to_string()),
            Axis::Rate if self.has_turns => label::at_conversation_rate(load.to_string()),
            Axis::Rate => label::at_rate(load.to_string()),
            Axis::InputTokens => label::at_input(load.to_string()),
        }
    }
}
