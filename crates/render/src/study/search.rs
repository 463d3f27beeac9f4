//! The report of a search: the load to plan on, the estimated capacity, and what goes wrong above it.

use audit::{
    Estimate, EstimateMethod, Figures, RequireVerdict, RunBrief, SearchReport, SearchState, SloSource,
    Stopped,
};
use ledger::{Design, Nanos, Purpose, SearchTerms};
use words::{Code, Text, answer, decimal, label, percent, sentences, study as say};

use super::commands::Commands;
use super::{
    cost, counts_sessions, gives, misses, setting, slos, study_answer, study_warnings, target, worst,
};
use crate::answer::{Answer, Step, Verdict};
use crate::document::{Block, Document, plain};
use crate::figures::{count, figure, or_dash};
use crate::warnings::Warnings;

/// Findings that the answer has told already.
const ANSWERED: [Code; 10] = [
    Code::SearchUnfinished,
    Code::LightestLoadFails,
    Code::NoLoadPasses,
    Code::CeilingReached,
    Code::DecidedByObservation,
    Code::LuckyPass,
    Code::OfferedLess,
    Code::BacklogUnknown,
    Code::FewSamples,
    Code::RunsSetAside,
];
/// The most trials that the short report lists.
const SHORT_TRIALS: usize = 8;
/// Where a load can never be proven, this share of it is suggested.
const SAFER: f64 = 0.8;
/// A run that is to confirm a load has room for this many misses at the required attainment.
const EXPECTED_MISSES: f64 = 10.0;
/// That run is sized for at least this attainment, since percentiles may imply almost none.
const LEAST_SHARE: f64 = 0.9;

/// The report of a search: its answer, and a row for each trial.
pub fn search(search: &SearchReport) -> Document {
    let warnings = search_warnings(search);
    let is_short = search.trials.len() <= SHORT_TRIALS;
    let (short, long) = if is_short { (trials(search), Vec::new()) } else { (Vec::new(), trials(search)) };
    Document::new([search_answer(search).blocks(), short, warnings.top]).with_detail([
        bracket(search),
        long,
        warnings.rest,
        setting(&search.common),
    ])
}

pub(crate) fn search_warnings(search: &SearchReport) -> Warnings {
    let runs = search.trials.iter().map(|trial| &trial.run);
    let ends = [search.bracket().passes, search.bracket().fails, load_to_plan_on(search)];
    let runs = runs.partition(|run| ends.contains(&Some(run.load)));
    study_warnings(&search.findings, &search.common, &ANSWERED, runs)
}

pub(crate) fn search_answer(search: &SearchReport) -> Answer {
    let bracket = search.bracket();
    let has_sessions = counts_sessions(&search.common, search.require_sessions);
    let verdict = match bracket.passes {
        Some(_) if bracket.confirmed || load_to_plan_on(search).is_some() => Verdict::Pass,
        None if search.state == SearchState::Complete => Verdict::Fail,
        _ => Verdict::Inconclusive,
    };
    let proof = search.proof.as_ref().map(|proof| proof.reason.clone());
    let mut lines = if load_to_plan_on(search).is_some() {
        // An aimed search's estimate says more than a pass so near it does.
        let unproven = bracket.passes.filter(|_| !bracket.confirmed && !is_aimed(search));
        let unproven = unproven.map(|load| sentences([Some(say::also_passes(at(search, load))), proof]));
        vec![(say::estimate_label(), estimate(search)), (say::unconfirmed(), unproven)]
    } else {
        let confirmed = bracket.shown.filter(|_| bracket.shown != bracket.passes);
        vec![
            (answer::why(), proof),
            (say::confirmed_label(), confirmed.map(|load| say::confirmed_at(at(search, load)))),
            (say::estimate_label(), if bracket.confirmed { None } else { estimate(search) }),
        ]
    };
    let main = main_load(search);
    lines.extend([
        (label::goodput(), main.map(|(load, figures)| gives(at(search, load), figures, has_sessions))),
        (if bracket.passes.is_some() { say::too_much() } else { answer::why() }, failure(search)),
    ]);
    lines.extend(main.map(|(load, _)| cost(at(search, load), &search.common)));
    let first = search.trials.first().map(|trial| &trial.run.figures);
    let headline = sentences([answer(search), answer_caveats(search)]);
    let figures = main.map(|(_, figures)| figures).or(first);
    study_answer(&search.common, Some(verdict), (headline, figures), lines, next(search))
}

pub(crate) fn required(search: &SearchReport) -> [Option<f64>; 2] {
    super::stated([search.require, search.require_sessions], slos(&search.common))
}

/// The confirmed load of a complete search, where the capacity seems to lie above it.
fn load_to_plan_on(search: &SearchReport) -> Option<f64> {
    let bracket = search.bracket();
    let shown = search.final_load()?;
    let is_under_estimate = is_aimed(search) && search.estimate.is_some_and(|it| it.value > shown);
    (Some(shown) < bracket.passes || bracket.confirmed && is_under_estimate).then_some(shown)
}

/// The load that the headline names, and the figures of its last trial.
pub(crate) fn main_load(search: &SearchReport) -> Option<(f64, &Figures)> {
    let load = load_to_plan_on(search).or(search.bracket().passes)?;
    Some((load, &runs_at(search, load).pop()?.figures))
}

fn estimate(search: &SearchReport) -> Option<Text> {
    let Estimate { value, low, high, method, .. } = search.estimate?;
    let basis = match method {
        EstimateMethod::Model => say::by_model(),
        EstimateMethod::Counts => say::by_counts(),
    };
    let range = (low < high).then(|| say::estimate_range(low.to_string(), high.to_string()));
    Some(sentences([Some(say::estimate_is(at(search, value), basis)), range]))
}

/// The load to plan on, or else the highest that passes and whether that is proven.
fn answer(search: &SearchReport) -> Text {
    let (bracket, target) = (search.bracket(), target(required(search), slos(&search.common)));
    if let Some(load) = load_to_plan_on(search) {
        return say::plan_on_confirmed(at(search, load), target);
    }
    match bracket.passes.map(|load| at(search, load)) {
        Some(load) if bracket.confirmed => say::confirmed(load, target),
        Some(load) => say::unproven(load, target),
        None if search.trials.is_empty() => say::no_trial_ended(),
        None if fails_alone(search) => say::fails_alone(target),
        None => say::none_found(target),
    }
}

/// Sentences on why the search ended, and on an answer that nothing bounds.
fn answer_caveats(search: &SearchReport) -> Text {
    let bracket = search.bracket();
    let passing = main_load(search)
        .filter(|_| search.require_sessions.is_some())
        .map(|(load, _)| runs_at(search, load));
    let cuts_sessions =
        passing.is_some_and(|runs| runs.iter().any(|run| run.findings.contains(&Code::CutSessions)));
    sentences([
        cuts_sessions.then(words::sessions::mostly_cut),
        search.state.cause().map(say::not_final),
        match search.stopped {
            Some(Stopped::Settled) => Some(say::stopped_settled(rough_minutes(search.seconds))),
            Some(Stopped::Budget) => Some(say::stopped_by_budget()),
            Some(Stopped::Trials) => Some(say::stopped_by_trials()),
            // The rest of the headline says as much.
            Some(Stopped::Narrowed | Stopped::Ceiling | Stopped::NothingPasses) | None => None,
        },
        (bracket.passes.is_some() && bracket.fails.is_none()).then(say::nothing_failed),
    ])
}

fn rough_minutes(seconds: f64) -> Text {
    if seconds < 120.0 {
        say::seconds(seconds.round() as u64)
    } else {
        say::minutes((seconds / 60.0).round() as u64)
    }
}

/// Why the lowest load that fails does.
fn failure(search: &SearchReport) -> Option<Text> {
    let (load, failure) = search.bracket().fails.zip(search.failure.as_ref())?;
    let causes = misses(&runs_at(search, load), &search.common);
    Some(sentences([Some(say::at_load(at(search, load), &failure.reason)), causes]))
}

fn next(search: &SearchReport) -> Option<Step> {
    let commands = Commands { axis: search.axis, required: required(search), common: &search.common };
    let bracket = search.bracket();
    let last = || search.trials.last().map(|trial| &trial.run);
    let failing = || commands.report(worst(runs_at(search, bracket.fails?))?);
    let other_cause = commands.instead_of_less_load(last());
    let step = match (search.state, bracket.passes) {
        _ if search.common.mishap.is_some() => Step::run(say::resume_when_healthy(), commands.resume()?),
        (SearchState::CannotJudge, _) => {
            Step::run(say::inspect(at(search, last()?.load)), commands.report(last()?)?)
        }
        (SearchState::Interrupted | SearchState::TrialBroke | SearchState::Unfinished, _)
            if is_judged_as_planned(search) =>
        {
            Step::run(say::resume(), commands.resume()?)
        }
        (_, None) if other_cause.is_some() => other_cause?,
        (_, None) if fails_alone(search) => {
            Step::run(say::load_is_not_the_cause(), commands.report(last()?)?)
        }
        (_, None) => {
            Step::run(say::find_lower(), commands.search(commands.part_of(bracket.fails?, 0.5), None)?)
        }
        (_, Some(_)) if search.stopped == Some(Stopped::Budget) && is_judged_as_planned(search) => {
            let budget = terms(search)?.budget_ns.scaled(2.0).max(Nanos::from_secs(900));
            Step::run(
                say::resume_for_longer(),
                commands.resume()?.without(&["budget"]).flag("budget", budget),
            )
        }
        (_, Some(_))
            if is_aimed(search)
                && let Some((load, above)) = load_to_plan_on(search).zip(bracket.fails) =>
        {
            Step::run(say::plan_on_at_most(at(search, load), at(search, above)), failing()?)
        }
        (_, Some(load)) => match (search.proof.as_ref().map(|proof| proof.seconds), bracket.fails) {
            (Some(Some(seconds)), _) => {
                let run = commands.run(load)?.flag("duration", Nanos::from_secs_f64(seconds));
                Step::run(say::run_longer(at(search, load)), run)
            }
            (Some(None), _) => safer_load(search, &commands, load)?,
            (None, Some(above)) => {
                Step::run(say::plan_on_at_most(at(search, load), at(search, above)), failing()?)
            }
            (None, None) => Step::run(say::try_heavier(), commands.search(load, Some(10.0 * load))?),
        },
    };
    Some(step)
}

/// The step for a load that no run could prove: the one that is confirmed, or a run at a lower one.
fn safer_load(search: &SearchReport, commands: &Commands, load: f64) -> Option<Step> {
    if let Some(shown) = search.bracket().shown {
        return Some(Step::advice(say::plan_on(at(search, shown))));
    }
    let lower = commands.part_of(load, SAFER);
    let mut requests = EXPECTED_MISSES / (1.0 - search.share().max(LEAST_SHARE));
    if search.require_sessions.is_some() {
        let run = *runs_at(search, load).last()?;
        requests *= run.tasks.entered? as f64 / run.sessions?.entered.max(1) as f64;
    }
    let run = commands.run(lower)?.flag("requests", requests.round());
    Some(Step::run(say::confirm_lower(at(search, lower)), run))
}

/// What the answer leaves out of the bracket: that no load is confirmed.
pub(crate) fn bracket(search: &SearchReport) -> Vec<Block> {
    let bracket = search.bracket();
    let is_unconfirmed = bracket.passes.is_some() && bracket.shown.is_none();
    Block::lines([(say::confirmed_label(), is_unconfirmed.then(say::confirmed_nowhere))])
}

pub(crate) fn trials(search: &SearchReport) -> Vec<Block> {
    let has_sessions = counts_sessions(&search.common, search.require_sessions);
    let is_of_tokens = search.common.work.is_tokens();
    let rows = search.trials.iter().map(|trial| {
        let run = &trial.run;
        let falls_behind = run.backlog_grows == Some(true) || run.findings.contains(&Code::Overloaded);
        let verdict = match trial.verdict {
            _ if falls_behind => say::overloaded(),
            RequireVerdict::Pass => answer::pass(),
            RequireVerdict::Fail => answer::fail(),
            RequireVerdict::Inconclusive => say::unsure(),
        };
        let mut cells = vec![
            purpose(run.purpose),
            plain(if run.purpose == Purpose::Alone { "-".into() } else { run.load.to_string() }),
            or_dash(run.seconds, decimal),
            count(run.tasks.entered),
            figure(run.figures.goodput(), decimal),
            figure(run.figures.attainment, percent),
        ];
        cells.extend(is_of_tokens.then(|| figure(run.figures.good_output_share, percent)));
        cells.extend(has_sessions.then(|| figure(run.figures.session_attainment, percent)));
        cells.push(verdict);
        cells
    });
    let header = [
        say::trials(search.seconds.round() as u64),
        search.common.unit.heading(),
        say::seconds_column(),
        label::tasks_column(),
        label::goodput_column(),
        say::met_slo(),
    ];
    let last = is_of_tokens
        .then(say::good_output_column)
        .into_iter()
        .chain(has_sessions.then(say::sessions_column))
        .chain([say::verdict_column()]);
    let is_any_unsure = search.trials.iter().any(|trial| trial.verdict == RequireVerdict::Inconclusive);
    let mut table = Block::table(header.into_iter().chain(last), rows);
    table.extend(is_any_unsure.then(|| Block::Note(say::unsure_means())));
    table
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

/// Whether it is judged by the terms that chose its trials, so that resuming it would bring it to an end.
fn is_judged_as_planned(search: &SearchReport) -> bool {
    terms(search).is_some_and(|terms| terms.required() == [search.require, search.require_sessions])
        && search.common.slo.source != SloSource::Report
}

fn is_aimed(search: &SearchReport) -> bool {
    terms(search).is_some_and(|terms| terms.is_aimed)
}

fn terms(search: &SearchReport) -> Option<SearchTerms> {
    let Design::Search(terms) = search.common.plan.as_ref()?.design else { return None };
    Some(terms)
}

fn fails_alone(search: &SearchReport) -> bool {
    search.findings.iter().any(|finding| finding.code == Code::LightestLoadFails)
}

fn runs_at(search: &SearchReport, load: f64) -> Vec<&RunBrief> {
    let runs = search.trials.iter().map(|trial| &trial.run);
    runs.filter(|run| run.load == load && run.purpose != Purpose::Alone).collect()
}

fn at(search: &SearchReport, load: f64) -> Text {
    search.common.unit.at(load)
}
