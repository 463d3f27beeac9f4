//! The report of a sweep: the load that the server holds, and what goes wrong above it.

use audit::{RequireVerdict, Screen, Stage, StageState, Sweep};
use ledger::{Axis, Target};
use words::{
    Code, Text, all_of, answer, clauses, decimal, label, list, percent, requests, sentences, study as say,
};

use super::commands::Commands;
use super::{
    Line, cost, counts_sessions, gives, levels, misses, setting, slos, study_answer, study_warnings,
};
use crate::answer::{Answer, Step};
use crate::command::Command;
use crate::document::{Block, Document};
use crate::figures::figure;
use crate::warnings::Warnings;

/// Findings that the answer and the table have told already.
pub(super) const ANSWERED: [Code; 4] =
    [Code::StagesNotRun, Code::RunsSetAside, Code::Overloaded, Code::StagesFallBehind];
/// A longer run gets this many times the requests that would only just settle a verdict.
const MARGIN: f64 = 1.5;

/// The report of a sweep: its answer, and a row for each load.
pub fn sweep(sweep: &Sweep) -> Document {
    let warnings = sweep_warnings(sweep);
    Document::new([sweep_answer(sweep).blocks(), levels::summary(sweep), warnings.top]).with_detail([
        marks(sweep),
        levels::detail(sweep),
        sweep.signals.iter().flat_map(crate::server::signals).collect(),
        warnings.rest,
        setting(&sweep.common),
    ])
}

pub(crate) fn sweep_warnings(sweep: &Sweep) -> Warnings {
    let peak = sweep.stage(sweep.peak).filter(|_| !sweep.is_judged());
    let deciding = [sweep.best(), sweep.unconfirmed(), sweep.first_failing(), peak];
    let runs = sweep.stages.iter().flat_map(|stage| &stage.runs);
    let runs = runs.partition(|run| deciding.iter().flatten().any(|stage| stage.load == run.load));
    // A verdict has allowed for the size of the sample.
    let answered = Vec::from_iter(
        ANSWERED.into_iter().chain([Code::SummaryOnly]).chain(sweep.is_judged().then_some(Code::FewSamples)),
    );
    study_warnings(&sweep.findings, &sweep.common, &answered, runs)
}

pub(crate) fn sweep_answer(sweep: &Sweep) -> Answer {
    if sweep.is_self_reported() {
        return super::reported::answer(sweep);
    }
    let (best, failing, unsure) = (sweep.best(), sweep.first_failing(), sweep.unconfirmed());
    let explain = |stage: Option<&Stage>| stage.map(|stage| why_not(sweep, stage));
    let mut lines: Vec<Line> = Vec::new();
    if !sweep.is_judged() {
        lines.push((say::within_slo(), measured(sweep).next().map(|_| passing(sweep))));
    } else if let Some(stage) = best {
        lines.push((label::goodput(), Some(sentences([Some(results(sweep, stage)), too_short(stage)]))));
    }
    lines.extend(match (best, unsure) {
        (Some(_), _) => [(say::unconfirmed(), explain(unsure)), (say::too_much(), explain(failing))],
        (None, Some(_)) => [(answer::why(), explain(unsure)), (say::too_much(), explain(failing))],
        (None, None) => [(answer::why(), explain(failing)), Line::default()],
    });
    lines.extend(best.map(|stage| cost(at(sweep, stage), &sweep.common)));
    if let Some(Block::Line(name, text)) = signal(sweep).filter(|_| has_threshold(sweep)) {
        lines.push((name, Some(text)));
    }
    let missing = sweep.unmeasured();
    let stopped = (!missing.is_empty() && measured(sweep).next().is_some())
        .then(|| say::stopped_before(sweep.common.unit.name(missing)));
    let figures = best.or(measured(sweep).next()).map(|stage| &stage.figures);
    let headline = sentences([Some(headline(sweep)), stopped]);
    study_answer(&sweep.common, sweep.verdict().map(Into::into), (headline, figures), lines, next(sweep))
}

fn headline(sweep: &Sweep) -> Text {
    let attainment = |stage: &Stage| figure(stage.figures.attainment, percent);
    if !sweep.is_judged() || measured(sweep).next().is_none() {
        let Some(peak) = sweep.stage(sweep.peak) else { return no_peak(sweep) };
        let goodput = figure(peak.figures.goodput(), decimal);
        return sentences([
            say::peaks(goodput, at(sweep, peak), attainment(peak), sweep.common.work),
            peak_caveats(sweep),
        ]);
    }
    let target = self::target(sweep);
    match sweep.best() {
        Some(stage) => say::highest_keeps(at(sweep, stage), target),
        None if sweep.verdict() == Some(RequireVerdict::Fail) => {
            let share = |stage: &&Stage| stage.figures.attainment.value.unwrap_or(0.0);
            let best = measured(sweep).rev().max_by(|a, b| share(a).total_cmp(&share(b)));
            let best = best.filter(|stage| Some(share(stage)) < sweep.require);
            let best = best.map(|stage| say::best_was(attainment(stage), at(sweep, stage)));
            sentences([Some(say::none_keeps(target)), best])
        }
        None => say::none_confirmed(target),
    }
}

/// Why a sweep has no peak.
fn no_peak(sweep: &Sweep) -> Text {
    if measured(sweep).next().is_some() { say::no_peak() } else { say::no_level_ended() }
}

/// Sentences that keep a reader from taking the peak for more than it is.
fn peak_caveats(sweep: &Sweep) -> Text {
    let Some(peak) = sweep.stage(sweep.peak) else { return Text::default() };
    let faults = clauses([
        list(&peak.ruled_out_by).non_empty().map(say::ruled_out),
        peak.backlog_grows.then(say::fell_behind),
        (peak.require == Some(RequireVerdict::Fail)).then(|| say::requirement_fails(target(sweep))),
    ]);
    let is_open_ended =
        measured(sweep).all(|stage| stage.load <= peak.load) && sweep.axis != Axis::InputTokens;
    sentences([
        faults.non_empty().map(say::peak_is_no_capacity),
        is_open_ended.then(say::peak_may_lie_beyond),
    ])
}

/// The fastest load that passes the percentile check.
fn passing(sweep: &Sweep) -> Text {
    let check = terms(&sweep.screen);
    let Some(stage) = sweep.stage(sweep.fastest_passing) else { return say::none_passes(check) };
    let throughput = figure(stage.figures.throughput(), decimal);
    let fastest = say::fastest_passing(
        at(sweep, stage),
        throughput,
        requests(stage.requests()),
        check,
        sweep.common.work,
    );
    sentences([Some(fastest), too_short(stage)])
}

fn results(sweep: &Sweep, stage: &Stage) -> Text {
    gives(at(sweep, stage), &stage.figures, counts_sessions(&sweep.common, sweep.require_sessions))
}

fn too_short(stage: &Stage) -> Option<Text> {
    stage.is_backlog_unknown.then(say::keeping_up_unknown)
}

/// What keeps a load level from passing.
fn why_not(sweep: &Sweep, stage: &Stage) -> Text {
    let share = figure(stage.figures.attainment, percent);
    let is_only_unsure =
        stage.verdict() == Some(RequireVerdict::Inconclusive) && stage.ruled_out_by.is_empty();
    let is_exact = stage.figures.attainment.at_most.is_none() && stage.figures.attainment.value.is_some();
    let causes = misses(&Vec::from_iter(&stage.runs), &sweep.common);
    // A percentile with a threshold of its own may fail although every request meets the SLO.
    let turns_on_percentile = match sweep.is_judged() {
        true => slos(&sweep.common).any(|slo| !slo.percentiles().is_empty()),
        false => !sweep.screen_is_default || causes.is_none(),
    };
    sentences([
        Some(say::met_at(at(sweep, stage), share, requests(stage.requests()))),
        causes,
        sweep.require_sessions.map(|_| say::sessions_met(figure(stage.figures.session_attainment, percent))),
        over_threshold(sweep, stage).filter(|_| turns_on_percentile),
        stage.backlog_grows.then(say::could_not_keep_up),
        list(&stage.ruled_out_by).non_empty().map(say::cannot_pass),
        (is_only_unsure && is_exact).then(|| say::too_few_to_tell(target(sweep))),
    ])
}

/// The first percentile of the check that a load level exceeds.
pub(super) fn over_threshold(sweep: &Sweep, stage: &Stage) -> Option<Text> {
    sweep.screen.0.iter().find_map(|&(metric, stat, limit)| {
        let found = stage.latency(metric, stat).filter(|&found| found > limit.millis())?;
        Some(say::over_threshold(levels::latency_name(metric, stat), found, limit.to_string()))
    })
}

/// The requests for a longer run, where `needed` would only just settle a verdict.
pub(crate) fn with_margin(needed: u64) -> u64 {
    (needed as f64 * MARGIN / 10.0).ceil() as u64 * 10
}

fn next(sweep: &Sweep) -> Option<Step> {
    let commands = Commands { axis: sweep.axis, required: sweep.required(), common: &sweep.common };
    if sweep.common.manifest.as_ref().is_some_and(|it| it.server.simulated && it.target.model == Target::DEMO)
    {
        return Some(Step::run(say::after_demo(), Command::new("run").flag("url", "http://localhost:8000")));
    } else if sweep.common.mishap.is_some() {
        return Some(Step::run(say::resume_when_healthy(), commands.resume()?));
    } else if !sweep.unmeasured().is_empty() {
        return Some(Step::run(say::resume(), commands.resume()?));
    }
    let inspect =
        |advice: Text, stage: &Stage| Some(Step::run(advice, commands.report(super::worst(&stage.runs)?)?));
    let (best, failing) = (sweep.best(), sweep.first_failing());
    if let Some(stage) = sweep.unconfirmed().filter(|_| best.is_none() || failing.is_none()) {
        let longer = stage.requests_to_settle().and_then(|count| {
            Some(Step::run(
                say::run_longer(at(sweep, stage)),
                commands.run(stage.load)?.flag("requests", with_margin(count)),
            ))
        });
        return longer.or_else(|| inspect(say::inspect(at(sweep, stage)), stage));
    }
    let Some(high) = failing else {
        let top = measured(sweep).next_back()?.load;
        return Some(Step::run(say::try_heavier(), commands.sweep(&[top, 2.0 * top, 4.0 * top])?));
    };
    if let Some(step) = commands.instead_of_less_load(super::worst(&high.runs)).filter(|_| best.is_none()) {
        return Some(step);
    }
    let is_whole = sweep.axis != Axis::Rate;
    let search = match best {
        _ if !high.ruled_out_by.is_empty() => None,
        Some(low) if high.load - low.load <= f64::from(is_whole) => None,
        Some(low) => commands
            .search(low.load, Some(high.load))
            .map(|search| Step::run(say::find_limit(at(sweep, low), at(sweep, high)), search)),
        None if is_whole && high.load <= 1.0 => return inspect(say::load_is_not_the_cause(), high),
        None => commands
            .search(commands.part_of(high.load, 0.5), Some(high.load))
            .map(|search| Step::run(say::find_lower(), search)),
    };
    search.or_else(|| inspect(say::inspect(at(sweep, high)), high))
}

/// What the answer leaves out of the peak, the percentile check, the knee and the gauge to scale on.
pub(crate) fn marks(sweep: &Sweep) -> Vec<Block> {
    let peak = sweep.stage(sweep.peak).map(|stage| {
        let caveats = sweep.is_judged().then(|| peak_caveats(sweep));
        sentences([Some(results(sweep, stage)), caveats])
    });
    let check = [sweep.is_judged().then(|| passing(sweep)), sweep.screen_is_default.then(say::default_check)];
    let check = check.into_iter().filter(|_| !sweep.is_self_reported());
    let knee = sweep.stage(sweep.knee).map(|stage| say::knee_is(at(sweep, stage)));
    let lines =
        [(say::peak(), peak), (say::percentile_check(), sentences(check).non_empty()), (say::knee(), knee)];
    Block::lines(lines).into_iter().chain(signal(sweep).filter(|_| !has_threshold(sweep))).collect()
}

fn signal(sweep: &Sweep) -> Option<Block> {
    sweep.signals.as_ref().map(crate::server::best_signal)
}

/// The best gauge has a value that is safe and one that is too high, which is advice worth the short report.
fn has_threshold(sweep: &Sweep) -> bool {
    sweep.signals.as_ref().is_some_and(|signals| {
        let mut best = signals.gauges.iter().filter(|gauge| Some(gauge.series) == signals.best);
        best.any(|gauge| gauge.passing.is_some() && gauge.passing < gauge.failing)
    })
}

pub(super) fn target(sweep: &Sweep) -> Text {
    let required = super::target(sweep.required(), slos(&sweep.common));
    all_of([Some(required), sweep.in_place_of_share.as_ref().map(terms)])
}

pub(crate) fn terms(check: &Screen) -> Text {
    all_of(
        check.0.iter().map(|&(metric, stat, limit)| {
            label::within(levels::latency_name(metric, stat), limit.to_string())
        }),
    )
}

fn measured(sweep: &Sweep) -> impl DoubleEndedIterator<Item = &Stage> {
    sweep.stages.iter().filter(|stage| stage.state != StageState::NotRun)
}

fn at(sweep: &Sweep, stage: &Stage) -> Text {
    sweep.common.unit.at(stage.load)
}
