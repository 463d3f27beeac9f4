//! What the reports of a sweep and a search share: the unit of their loads, and their settings.

mod commands;
mod levels;
mod search;
mod sweep;

use audit::{Evidence, Figures, RunBrief, RunReport, Scope, StudySettings};
use ledger::{Axis, Slo};
use words::{Code, Finding, Text, answer, clauses, decimal, fragment, label, list, percent, study as say};

use crate::describe;
use crate::document::{Block, with_code};
use crate::figures::{evidence, exact_percent, figure};
use crate::run::causes;
use crate::run::scenario::money;
use crate::warnings::{Warnings, warnings_where};

pub(crate) use self::levels::{latency_name, stages};
pub(crate) use self::search::{bracket, search_answer, trials};
pub use self::search::{purpose, search};
pub use self::sweep::sweep;
pub(crate) use self::sweep::{marks, sweep_answer};

/// A label, and what it says if there is anything to say.
type Line = (Text, Option<Text>);

/// One run's attainment and goodput in a line, for the progress of a sweep or a search.
pub fn in_brief(report: &RunReport) -> Text {
    let ([good, all], share) = (rates(&report.figures), figure(report.figures.attainment, percent));
    clauses([Some(say::in_brief(share, good, all)), report.overload().map(|_| say::overloaded())])
}

/// What a load must keep in order to pass: a share of its requests or its sessions, and any percentiles of its SLOs.
pub(crate) fn target<'a>(
    [requests, sessions]: [Option<f64>; 2],
    slos: impl IntoIterator<Item = &'a Slo>,
) -> Text {
    let shares = [
        requests.map(exact_percent).map(say::share_within_slo),
        sessions.map(exact_percent).map(say::sessions_within_slo),
    ];
    let percentiles =
        slos.into_iter().flat_map(Slo::percentiles).map(|&limit| crate::percentiles::term(limit));
    words::all_of(shares.into_iter().flatten().chain(percentiles))
}

fn slos(common: &StudySettings) -> impl Iterator<Item = &Slo> {
    common.slo.all().map(|(_, slo)| slo)
}

/// Goodput and output throughput, in tokens a second.
fn rates(figures: &Figures) -> [Text; 2] {
    [figures.goodput_tokens_per_s, figures.output_tokens_per_s].map(|rate| figure(rate, decimal))
}

/// The goodput, throughput and attainment at one load.
pub(crate) fn gives(load: Text, figures: &Figures) -> Text {
    let [good, all] = rates(figures);
    say::gives(load, good, all, figure(figures.attainment, percent))
}

/// A headline that was not measured says so.
fn with_source(headline: Text, figures: Option<&Figures>) -> Text {
    let rates = figures.into_iter().flat_map(|all| [all.goodput_tokens_per_s, all.output_tokens_per_s]);
    match rates.filter(|rate| rate.value.is_some()).map(|rate| rate.evidence).next() {
        None | Some(Evidence::Measured) => headline,
        Some(source) => words::run::qualified(headline, evidence(source)),
    }
}

/// The lines of an answer: what stopped the study, if anything did, then `own`, and then the SLO.
fn answer_lines(common: &StudySettings, own: impl IntoIterator<Item = Line>) -> Vec<(Text, Text)> {
    let mishap = common.mishap.as_ref().map(|it| with_code(&it.message, it.code));
    let scope = (common.slo.scope == Scope::Latency).then(|| describe::scope(&common.slo));
    let slo = clauses([Some(describe::slo_with_source(&common.slo)), scope]);
    let all = [(words::mishap::heading(), mishap)].into_iter().chain(own).chain([(answer::slo(), Some(slo))]);
    all.filter_map(|(label, text)| Some((label, text?.non_empty()?))).collect()
}

/// Of the runs at one load, the one in which the most requests missed.
fn worst<'a>(runs: impl IntoIterator<Item = &'a RunBrief>) -> Option<&'a RunBrief> {
    runs.into_iter().max_by_key(|run| run.misses.any)
}

/// Why requests missed at one load, if any did.
fn misses(runs: &[&RunBrief], common: &StudySettings) -> Option<Text> {
    let causes = causes::causes(&worst(runs.iter().copied())?.counts(), &common.slo).non_empty()?;
    Some(if runs.len() > 1 { say::in_worst_run(causes) } else { say::of_the_misses(causes) })
}

/// What a million good tokens cost at one load, if a price was given.
fn cost(load: Text, runs: &[&RunBrief]) -> Line {
    let text = RunBrief::mean_cost(runs).map(|(rent, cost)| {
        let money = |amount| money(rent, amount);
        say::cost_at(load, figure(cost, money), money(rent.per_hour))
    });
    (answer::cost(), text)
}

/// A study's warnings. Those in `answered` say what its answer has said, so only the full report has them.
fn study_warnings(all: &[Finding], common: &StudySettings, answered: &[Code]) -> Warnings {
    let others = all.iter().filter(|&finding| Some(finding) != common.mishap.as_ref()).cloned();
    warnings_where(&Vec::from_iter(others), |finding| !answered.contains(&finding.code))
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
        self.at_each([load])
    }

    fn at_each(self, loads: impl IntoIterator<Item = f64>) -> Text {
        let loads = list(loads.into_iter().map(|load| load.to_string()));
        match self.axis {
            Axis::Concurrency => fragment::concurrency(loads),
            Axis::Rate if self.has_turns => fragment::conversation_rate(loads),
            Axis::Rate => fragment::request_rate(loads),
            Axis::InputTokens => fragment::input_length(loads),
        }
    }
}
