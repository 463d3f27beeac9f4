//! The reports of a sweep and a search.

use audit::{Figures, RequireVerdict, RunReport, SearchReport, Stage, StageState, StudySettings, Sweep};
use ledger::{Axis, Purpose};
use words::{Code, Finding, Text, clauses, decimal, label, list, percent, requests, sentences, study as say};

use crate::describe;
use crate::document::{Block, Document, findings, plain};
use crate::figures::{count, evidence, exact_percent, figure, or_dash};

/// The report of a sweep: its peak, and a row for each load.
pub fn sweep(sweep: &Sweep) -> Document {
    let measured = sweep.stages.iter().find(|stage| stage.state != StageState::NotRun);
    let peak = sweep.stage(sweep.peak).map_or_else(
        || no_peak(sweep),
        |stage| gives(LoadAxis::of(sweep.axis, &sweep.common).at(stage.load), &stage.figures),
    );
    let peak = with_caveats(peak, peak_caveats(sweep));
    let peak =
        labelled(peak, sweep.stage(sweep.peak).or(measured).map(|stage| &stage.figures), &sweep.common);
    let lead = [Block::Line(say::peak(), peak)].into_iter().chain(marks(sweep)).chain([slo(&sweep.common)]);
    Document::new([
        mishap(&sweep.common),
        lead.collect(),
        stages(sweep),
        sweep.signals.iter().flat_map(crate::server::signals).collect(),
        findings(&other_findings(&sweep.findings, &sweep.common)),
        setting(sweep.axis, &sweep.common),
    ])
}

/// Why a sweep has no peak.
pub(crate) fn no_peak(sweep: &Sweep) -> Text {
    let has_run = sweep.stages.iter().any(|stage| stage.state != StageState::NotRun);
    if has_run { say::no_peak() } else { say::no_stage_ended() }
}

/// Sentences that keep a reader from taking the peak for more than it is.
pub(crate) fn peak_caveats(sweep: &Sweep) -> Text {
    let Some(peak) = sweep.stage(sweep.peak) else { return Text::default() };
    let fails_required = sweep.require.filter(|_| peak.require == Some(RequireVerdict::Fail));
    let faults = clauses([
        list(&peak.ruled_out_by).non_empty().map(say::ruled_out),
        peak.backlog_grows.then(say::fell_behind),
        fails_required.map(exact_percent).map(say::requirement_fails),
    ]);
    let has_heavier =
        sweep.stages.iter().any(|stage| stage.load > peak.load && stage.state != StageState::NotRun);
    let is_open_ended = !has_heavier && sweep.axis != Axis::InputTokens;
    sentences([
        faults.non_empty().map(say::peak_is_no_capacity),
        is_open_ended.then(say::peak_may_lie_beyond),
    ])
}

/// What stopped the study, which comes before any figure.
fn mishap(common: &StudySettings) -> Vec<Block> {
    common.mishap.iter().map(crate::run::mishap_line).collect()
}

fn other_findings(all: &[Finding], common: &StudySettings) -> Vec<Finding> {
    all.iter().filter(|&finding| Some(finding) != common.mishap.as_ref()).cloned().collect()
}

fn with_caveats(answer: Text, caveats: Text) -> Text {
    if caveats.is_empty() { answer } else { sentences([say::full_stop(answer), caveats]) }
}

fn slo(common: &StudySettings) -> Block {
    Block::Line(label::promise(), describe::slo_with_source(&common.slo))
}

/// The lines on the fastest passing load, the required attainment, the knee and the best gauge to scale on.
pub(crate) fn marks(sweep: &Sweep) -> Vec<Block> {
    let at = |load: f64| LoadAxis::of(sweep.axis, &sweep.common).at(load);
    let screen = plain(sweep.screen.to_string());
    let screen = if sweep.screen_is_default { label::noted(screen, say::default_screen()) } else { screen };
    let is_too_short = |stage: &Stage| stage.is_backlog_unknown.then(say::keeping_up_unknown);
    let passing = match sweep.stage(sweep.fastest_passing) {
        Some(stage) => {
            let rate = figure(stage.figures.output_tokens_per_s, decimal);
            let observed = say::observed_in(requests(stage.requests()));
            clauses([
                Some(say::fastest_passing(at(stage.load), rate, screen)),
                Some(observed),
                is_too_short(stage),
            ])
        }
        None => say::none_passes(screen),
    };
    let required = sweep.require.map(exact_percent).map(|share| match sweep.stage(sweep.highest_required) {
        Some(stage) => clauses([Some(say::highest_required(at(stage.load), share)), is_too_short(stage)]),
        None => say::none_required(share),
    });
    let knee = sweep.knee.map(|load| say::knee_is(at(load)));
    let lines = [(say::passing(), Some(passing)), (label::required(), required), (say::knee(), knee)];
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
            (sweep.knee, say::knee_mark()),
            (sweep.fastest_passing, say::fastest_mark()),
        ];
        let marks = marks.into_iter().filter(|(load, _)| *load == Some(stage.load)).map(|(_, mark)| mark);
        let state = match stage.state {
            StageState::Measured => stage.backlog_grows.then(say::falls_behind),
            StageState::Overloaded => Some(label::stopped_early()),
            StageState::NotRun => Some(say::not_run()),
        };
        let figures = &stage.figures;
        let known = |text: Text| if stage.state == StageState::NotRun { plain("-") } else { text };
        let range = stage.goodput_range.map_or(plain("-"), |[least, most]| label::range(least, most));
        let [good, all] = rates(figures);
        let rates = [Some(all), Some(good), (repeats > 1).then_some(range)];
        let shares = [figure(figures.attainment, percent), figure(figures.user_tokens_per_s, decimal)];
        let percentiles =
            limits.iter().map(|(metric, stat, _)| or_dash(stage.latency(*metric, *stat), decimal));
        let screen = match stage.passes_screen {
            Some(true) => say::passes(),
            Some(false) => say::fails(),
            None => plain("-"),
        };
        let cells = rates.into_iter().flatten().chain(shares).map(known).chain(percentiles);
        let verdicts = [screen, list(marks.chain(state).chain([list(&stage.ruled_out_by)]))];
        [plain(stage.load.to_string())].into_iter().chain(cells).chain(verdicts).collect()
    };
    let percentiles = limits.iter().map(|(metric, stat, _)| label::percentile_ms(metric.key(), stat.key()));
    let load = LoadAxis::of(sweep.axis, &sweep.common).name();
    let header = [load, label::throughput_column(), label::goodput_column()]
        .into_iter()
        .chain((repeats > 1).then(say::range_column))
        .chain([label::attainment_column(), label::user_rate_column()])
        .chain(percentiles)
        .chain([label::screen_column(), say::marks_column()]);
    let table = Block::Table { header: header.collect(), rows: sweep.stages.iter().map(row).collect() };
    [table].into_iter().chain((repeats > 1).then(|| Block::Note(say::of_repeats(repeats)))).collect()
}

/// The report of a search: the highest load that passes, and a row for each trial.
pub fn search(search: &SearchReport) -> Document {
    let bracket = search.bracket();
    let at = |load: f64| LoadAxis::of(search.axis, &search.common).at(load);
    let capacity = with_caveats(answer(search), answer_caveats(search));
    let figures =
        bracket.passes.and(Some(&search.figures)).or(search.trials.first().map(|trial| &trial.run.figures));
    let lead = Block::lines([
        (label::capacity(), Some(labelled(capacity, figures, &search.common))),
        (label::goodput(), bracket.passes.map(|load| gives(at(load), &search.figures))),
    ]);
    let lead = lead.into_iter().chain(self::bracket(search)).chain([slo(&search.common)]).collect();
    let findings = findings(&other_findings(&search.findings, &search.common));
    Document::new([
        mishap(&search.common),
        lead,
        findings,
        trials(search),
        setting(search.axis, &search.common),
    ])
}

/// The highest load that passes, and whether that is proven.
pub(crate) fn answer(search: &SearchReport) -> Text {
    let (bracket, share) = (search.bracket(), exact_percent(search.share()));
    match bracket.passes.map(|load| LoadAxis::of(search.axis, &search.common).at(load)) {
        Some(load) if bracket.confirmed => say::confirmed(load, share),
        Some(load) => say::unproven(load, share),
        None if search.trials.is_empty() => say::no_trial_ended(),
        None => say::none_found(share),
    }
}

/// Sentences on why the search ended early, and what its answer lacks.
pub(crate) fn answer_caveats(search: &SearchReport) -> Text {
    let bracket = search.bracket();
    sentences([
        search.state.cause().map(say::not_final),
        search.proof.as_ref().map(|proof| proof.reason.clone()),
        (bracket.passes.is_some() && bracket.fails.is_none()).then(say::nothing_failed),
    ])
}

/// The load that fails, and the highest that is confirmed at 95% confidence.
pub(crate) fn bracket(search: &SearchReport) -> Vec<Block> {
    let (bracket, at) = (search.bracket(), |load: f64| LoadAxis::of(search.axis, &search.common).at(load));
    let shown = bracket.shown.map_or_else(say::shown_nowhere, |load| say::shown_at(at(load)));
    let failure = bracket.fails.zip(search.failure.as_ref());
    Block::lines([
        (say::beyond(), failure.map(|(load, failure)| say::does_not_pass(at(load), &failure.reason))),
        (say::shown(), (bracket.shown != bracket.passes).then_some(shown)),
    ])
}

pub(crate) fn trials(search: &SearchReport) -> Vec<Block> {
    let rows = search.trials.iter().map(|trial| {
        let run = &trial.run;
        let verdict = match trial.verdict {
            RequireVerdict::Pass => say::passes(),
            RequireVerdict::Fail => say::fails(),
            RequireVerdict::Inconclusive => say::unsure(),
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
            plain(falls_behind.then(say::falls_behind)),
        ]
    });
    let header = vec![
        say::trials(search.seconds),
        LoadAxis::of(search.axis, &search.common).name(),
        say::seconds_column(),
        label::tasks_column(),
        label::attainment_column(),
        label::goodput_column(),
        say::verdict_column(),
        say::marks_column(),
    ];
    vec![Block::Table { header, rows: rows.collect() }]
}

/// One run's goodput and attainment in a line, for the progress of a sweep or a search.
pub fn in_brief(report: &RunReport) -> Text {
    let figures = &report.figures;
    let [good, all] = rates(figures);
    let attainment = label::colon(label::attainment_column(), figure(figures.attainment, percent));
    let stopped = report.overload().map(|_| label::stopped_early());
    clauses([Some(words::run::throughput_only(good, all)), Some(attainment), stopped])
}

/// Why a search makes a trial.
pub fn purpose(purpose: Purpose) -> Text {
    match purpose {
        Purpose::Stage | Purpose::Bracket => say::to_bracket(),
        Purpose::Narrow => say::to_narrow(),
        Purpose::Lengthen => say::to_lengthen(),
        Purpose::Confirm => say::to_confirm(),
        Purpose::Alone => say::one_at_a_time(),
    }
}

/// Goodput and output throughput, in tokens a second.
fn rates(figures: &Figures) -> [Text; 2] {
    [figures.goodput_tokens_per_s, figures.output_tokens_per_s].map(|rate| figure(rate, decimal))
}

/// The goodput, throughput and attainment at one load.
pub(crate) fn gives(load: Text, figures: &Figures) -> Text {
    let [good, all] = rates(figures);
    say::stage_gives(load, good, all, figure(figures.attainment, percent))
}

/// The evidence comes first, so that no wrapped line hides it.
fn labelled(text: Text, figures: Option<&Figures>, common: &StudySettings) -> Text {
    let basis = figures.map(|all| {
        let goodput = all.goodput_tokens_per_s;
        evidence(if goodput.value.is_some() { goodput.evidence } else { all.output_tokens_per_s.evidence })
    });
    say::noted_first(list([basis, Some(describe::scope(&common.slo))]), text)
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
        (say::first_run(), Some(describe::load(&manifest.load, &manifest.workload))),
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
            Axis::Concurrency => say::concurrency(),
            Axis::Rate if self.has_turns => say::conversation_rate(),
            Axis::Rate => say::rate(),
            Axis::InputTokens => say::input_length(),
        }
    }

    pub fn at(self, load: f64) -> Text {
        match self.axis {
            Axis::Concurrency => say::at_concurrency(load.to_string()),
            Axis::Rate if self.has_turns => say::at_conversation_rate(load.to_string()),
            Axis::Rate => say::at_rate(load.to_string()),
            Axis::InputTokens => say::at_input(load.to_string()),
        }
    }
}
