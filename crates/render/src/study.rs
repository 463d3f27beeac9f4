//! What the reports of a sweep and a search share: the frame of their answer, their warnings and their settings.

mod commands;
pub(crate) mod grid;
mod levels;
mod reported;
mod search;
mod sweep;

use audit::{Answers, Evidence, Figure, Figures, LoadUnit, RunBrief, Scope, StudySettings};
use ledger::Slo;
use words::{Code, Finding, Text, answer, clauses, decimal, label, percent, sentences, study as say};

use crate::answer::{Answer, Step, Verdict};
use crate::describe;
use crate::document::Block;
use crate::figures::{evidence, exact_percent, figure};
use crate::run::{causes, scenario, sessions};
use crate::warnings::{Warnings, warnings_where};

pub use self::grid::{grid, shape};
pub(crate) use self::levels::{latency_name, stages};
pub(crate) use self::search::{bracket, main_load, required, search_answer, search_warnings, trials};
pub use self::search::{purpose, search};
pub use self::sweep::sweep;
pub(crate) use self::sweep::{marks, sweep_answer, sweep_warnings, terms, with_margin};

/// Findings that change no study's answer. The headline says if it is simulated, and the others are about the
/// server's own counters.
const NO_NEWS: [Code; 4] = [Code::Simulated, Code::ScrapeGaps, Code::CounterReset, Code::ServerCountsLess];

/// A label, and what it says if there is anything to say.
type Line = (Text, Option<Text>);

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

/// The required shares, without one that only follows from an SLO of percentiles, and that the user never gave.
pub(crate) fn stated<'a>(
    [requests, sessions]: [Option<f64>; 2],
    slos: impl IntoIterator<Item = &'a Slo>,
) -> [Option<f64>; 2] {
    let implied = slos.into_iter().map(Slo::implied_attainment).reduce(|a, b| Some(a?.min(b?))).flatten();
    [requests.filter(|&share| Some(share) != implied), sessions]
}

fn slos(common: &StudySettings) -> impl Iterator<Item = &Slo> {
    common.slo.all().map(|(_, slo)| slo)
}

/// Whether a study shows its session attainment: a share of sessions is required, or its load is of agents.
pub(crate) fn counts_sessions(common: &StudySettings, required: Option<f64>) -> bool {
    required.is_some() || matches!(common.unit, LoadUnit::Agents | LoadUnit::SessionRate)
}

/// The goodput, throughput and attainment at one load.
pub(crate) fn gives(load: Text, figures: &Figures, counts_sessions: bool) -> Text {
    let [good, all] = [figures.goodput(), figures.throughput()].map(|it| figure(it, decimal));
    let shares = [figures.attainment, figures.good_output_share].map(|it| figure(it, percent));
    sentences([
        Some(match figures.unit() {
            words::Unit::Tokens => say::gives(load, good, all, &shares[0], &shares[1]),
            unit => words::unit::gives(load, good, all, unit, &shares[0]),
        }),
        counts_sessions.then(|| say::sessions_met(figure(figures.session_attainment, percent))),
    ])
}

/// A headline that was not measured says so.
pub(crate) fn with_source(headline: Text, rates: impl IntoIterator<Item = Figure>) -> Text {
    match rates.into_iter().filter(|rate| rate.value.is_some()).map(|rate| rate.evidence).max() {
        None | Some(Evidence::Measured) => headline,
        Some(source) => words::run::qualified(headline, evidence(source)),
    }
}

/// A study's answer, which ends with its SLO. `figures` are of the load that `headline` is about. If an outage or the
/// like stopped the study, that comes first, and nothing is settled.
fn study_answer(
    common: &StudySettings,
    verdict: Option<Verdict>,
    (headline, figures): (Text, Option<&Figures>),
    own: Vec<Line>,
    next: Option<Step>,
) -> Answer {
    let headline = with_source(headline, figures.map(|it| it.throughput()));
    let (verdict, headline, so_far) = match &common.mishap {
        Some(mishap) => (verdict.and(Some(Verdict::Inconclusive)), mishap.message.clone(), Some(headline)),
        None => (verdict, headline, None),
    };
    let scope = (common.slo.scope == Scope::Latency).then(|| describe::scope(&common.slo));
    let slo = clauses([Some(describe::slo_with_source(&common.slo)), scope]);
    let all = [(say::so_far(), so_far)].into_iter().chain(own).chain([(answer::slo(), Some(slo))]);
    let lines = all.filter_map(|(label, text)| Some((label, text?.non_empty()?))).collect();
    Answer { verdict, headline, lines, next: next.into_iter().collect() }
}

/// Of the runs at one load, the one in which the most requests missed, or else the most sessions.
fn worst<'a>(runs: impl IntoIterator<Item = &'a RunBrief>) -> Option<&'a RunBrief> {
    runs.into_iter().max_by_key(|run| (run.misses.any, run.sessions.map(|it| it.missed)))
}

/// Why requests missed at one load, if any did, and why sessions did where they are judged.
fn misses(runs: &[&RunBrief], common: &StudySettings) -> Option<Text> {
    let run = worst(runs.iter().copied())?;
    let causes = causes::causes(&run.counts(), &common.slo).non_empty();
    let of_requests =
        if runs.len() > 1 { causes.map(say::in_worst_run) } else { causes.map(say::of_the_misses) };
    let of_sessions = run.sessions.filter(|_| run.require_sessions.is_some());
    sentences([of_requests, of_sessions.and_then(|counts| sessions::why(&counts, &common.slo))]).non_empty()
}

/// What good tokens cost at the load to plan on, and the replicas that a demand needs, if those were asked for.
fn cost(load: Text, common: &StudySettings) -> Line {
    let answers =
        Answers { cost: common.cost.clone(), scenario: common.scenario.clone(), ..Answers::default() };
    let all = sentences([
        scenario::rented(&answers, false),
        scenario::bill(&answers),
        common.scenario.as_ref().and_then(scenario::demand),
    ]);
    (answer::cost(), all.non_empty().map(|all| sentences([all, say::costs_at(load)])))
}

/// A study's warnings. Only the full report has those in `answered`, which say what its answer has said, and those
/// that arose only in `others`, the runs that its answer does not rest on.
fn study_warnings(
    all: &[Finding],
    common: &StudySettings,
    answered: &[Code],
    (deciding, others): (Vec<&RunBrief>, Vec<&RunBrief>),
) -> Warnings {
    let matters = |&Finding { code, .. }: &Finding| {
        let mut affected = deciding.iter().filter(|run| run.findings.contains(&code)).peekable();
        match code {
            _ if answered.contains(&code) || NO_NEWS.contains(&code) => false,
            // It can only count against the server.
            Code::SendLag => affected.any(|run| run.misses.latency != Some(0)),
            _ => affected.peek().is_some() || others.iter().all(|run| !run.findings.contains(&code)),
        }
    };
    let unstated = all.iter().filter(|&finding| Some(finding) != common.mishap.as_ref()).cloned();
    warnings_where(&Vec::from_iter(unstated), matters)
}

fn workload(common: &StudySettings) -> Text {
    clauses(common.manifest.iter().flat_map(|manifest| &manifest.workload.classes).map(|class| {
        let is_swept = common.unit == LoadUnit::InputTokens;
        let input_tokens = if is_swept { Some("…".into()) } else { class.input_tokens.clone() };
        describe::class(&ledger::Class { input_tokens, ..class.clone() })
    }))
}

pub(crate) fn setting(common: &StudySettings) -> Vec<Block> {
    let Some(manifest) = &common.manifest else { return Vec::new() };
    Block::lines([
        (label::workload(), Some(workload(common))),
        (say::first_run(), Some(describe::load(&manifest.load, &manifest.workload))),
        (label::server(), Some(describe::server(manifest))),
        (label::settings(), Some(describe::settings(&common.configuration, Some(manifest)))),
    ])
}
