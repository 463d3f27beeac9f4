//! What a search found, and how sure that is.

use std::collections::BTreeMap;

use ledger::{Axis, Purpose, SearchTerms, StopReason};
use serde::Serialize;
use words::{Code, Finding, Text, finding, fragment, list, percent, phrase, study as say};

use super::estimate::Estimate;
use super::evidence::{Failure, Proof};
use super::observation::Observation;
use super::{LoadResult, PastTrial};
use crate::study::RunBrief;
use crate::{AuditedRun, Counts, Figures, LoadUnit, RequireVerdict, RunReport, Search, StudySettings, study};

/// The report of a search.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SearchReport {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    /// The share of requests that must be good. It is null only where `require_sessions` is not.
    pub require: Option<f64>,
    pub require_sessions: Option<f64>,
    /// The answer is in this or in `concurrency`, by the axis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Bracket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<Bracket>,
    /// Present where some trial met the requirement and some load fails. It is no proof of any load.
    pub estimate: Option<Estimate>,
    pub state: SearchState,
    /// Present where the search is complete.
    pub stopped: Option<Stopped>,
    /// Present where a load passes and is not confirmed.
    pub proof: Option<Proof>,
    /// Present where a load fails.
    pub failure: Option<Failure>,
    /// Why the lowest failing load fails, the commonest first: limits of the SLO, `quality`, `incomplete` or `backlog`.
    pub limits: Vec<&'static str>,
    /// The figures of the last trial at the load that passes.
    pub figures: Figures,
    pub seconds: f64,
    pub trials: Vec<TrialBrief>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub common: StudySettings,
}

/// The highest load that passes, and the lowest that fails.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bracket {
    pub passes: Option<f64>,
    pub fails: Option<f64>,
    /// The highest load that passes with 95% confidence, and not only as observed.
    pub shown: Option<f64>,
    /// `passes` passes with 95% confidence, and a fresh trial has checked it.
    pub confirmed: bool,
    /// A fresh trial was made at `passes`.
    pub retested: bool,
}

/// Whether a search reached its end, as far as its stored trials show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchState {
    Complete,
    /// A signal stopped its last trial.
    Interrupted,
    /// Its last trial ended early for another reason, or was killed.
    TrialBroke,
    /// Its trials all ended, and call for more: it was interrupted between two, or is judged by other terms now.
    Unfinished,
    /// No request of its last trial could be judged.
    CannotJudge,
}

impl SearchState {
    fn of(search: &Search, last: &RunReport) -> Self {
        match search.next() {
            None if search.cannot_judge() => Self::CannotJudge,
            None => Self::Complete,
            Some(_) if last.is_settled() => Self::Unfinished,
            Some(_) if last.run.stop == Some(StopReason::Interrupted) => Self::Interrupted,
            Some(_) => Self::TrialBroke,
        }
    }

    /// Why the search ended early, if it did.
    pub fn cause(self) -> Option<Text> {
        match self {
            Self::Complete => None,
            Self::Interrupted => Some(say::was_interrupted()),
            Self::TrialBroke => Some(say::last_trial_broke()),
            Self::Unfinished => Some(say::stopped_between_trials()),
            Self::CannotJudge => Some(say::could_not_judge()),
        }
    }
}

/// Why a complete search made no more trials.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stopped {
    /// The estimate is precise and a load is confirmed, so more time would change little.
    Settled,
    /// The loads that pass and fail are close, in a search that was not aimed.
    Narrowed,
    /// Too little of the budget is left for a trial that would help.
    Budget,
    /// It has made as many trials, or tried to prove as many loads, as it may.
    Trials,
    /// The highest load that it may try passes.
    Ceiling,
    NothingPasses,
}

impl Stopped {
    fn of(search: &Search) -> Self {
        match search.bracket() {
            (None, Some(high)) if search.could_descend_with_time(high.load) => Self::Budget,
            (None, _) => Self::NothingPasses,
            _ if search.trials.len() >= super::MAX_TRIALS => Self::Trials,
            (_, None) => Self::Ceiling,
            _ if !search.is_aimed() => Self::Narrowed,
            _ if search.is_precise() && search.has_proof() => Self::Settled,
            _ if search.has_given_up_proof() => Self::Trials,
            _ => Self::Budget,
        }
    }
}

/// One trial of a search.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrialBrief {
    #[serde(flatten)]
    pub run: RunBrief,
    /// This and `passes` are of all the trials so far at its load.
    pub verdict: RequireVerdict,
    pub passes: bool,
}

impl SearchReport {
    /// There is at least one run, and each was audited for the requirement, which replaces that of the terms.
    pub fn new(axis: Axis, terms: SearchTerms, runs: &[AuditedRun]) -> Self {
        let terms = terms.requiring(runs[0].1.answers.required());
        let [require, require_sessions] = terms.required();
        let (mut search, mut trials) = (Search::new(axis, terms), Vec::new());
        let settled = || runs.iter().filter(|(_, report)| report.is_settled());
        for audited @ (run, report) in settled() {
            search.record(run.load, run.purpose, Observation::of(report));
            let is_alike = |trial: &&PastTrial| {
                trial.load == run.load && (trial.purpose == Purpose::Alone) == (run.purpose == Purpose::Alone)
            };
            let LoadResult { verdict, passes, .. } =
                search.pool(&search.trials.iter().filter(is_alike).collect::<Vec<_>>());
            trials.push(TrialBrief { run: RunBrief::of(audited), verdict, passes });
        }
        let (low, high) = search.bracket();
        let low = low.filter(|low| low.tasks > 0.0);
        let at = |load: Option<f64>| -> Vec<_> {
            let own = settled().filter(|(run, _)| Some(run.load) == load && run.purpose != Purpose::Alone);
            own.map(|(_, report)| report).collect()
        };
        let common = StudySettings::of(axis, runs);
        let unit = common.unit;
        let is_paced = unit == LoadUnit::RequestRate;
        let bracket = Bracket {
            passes: low.map(|low| low.load),
            fails: high.map(|high| high.load),
            shown: search
                .passing()
                .into_iter()
                .rfind(|&result| search.doubt(result).is_none())
                .map(|result| result.load),
            confirmed: low.is_some_and(|low| low.is_retested && search.doubt(low).is_none()),
            retested: low.is_some_and(|low| low.is_retested),
        };
        let alone: Vec<_> =
            settled().filter(|(run, _)| run.purpose == Purpose::Alone).map(|(_, report)| report).collect();
        let failing = at(bracket.fails);
        let lightest = if search.fails_alone() { &alone } else { &failing };
        let limits = causes(lightest);
        let state = SearchState::of(&search, &runs[runs.len() - 1].1);

        let mut own = Vec::from_iter(common.mishap.clone());
        own.extend((state == SearchState::CannotJudge).then(finding::search_cannot_judge));
        if let Some(low) = low {
            let load = unit.name([low.load]);
            own.extend(search.is_backlog_unknown(low.load).then(|| finding::backlog_unknown(&load)));
            own.extend(
                search.offered_less(low).then(|| finding::offered_less(&load, low.tasks / low.seconds)),
            );
        }
        let why =
            list([list(limits.iter().copied().map(fragment::cause)), list(study::ruling_codes(lightest))])
                .non_empty();
        own.extend(bracket_findings(
            &search,
            unit,
            state,
            [low, high],
            why.unwrap_or_else(say::misses_nearby),
        ));
        // Findings about the trials that were passed on the way have no bearing on the answer.
        let is_decisive = |(run, report): &&AuditedRun| {
            !report.is_settled() || [bracket.passes, bracket.fails, bracket.shown].contains(&Some(run.load))
        };
        let decisive: Vec<_> = runs.iter().filter(is_decisive).collect();
        let rates = settled().map(|(_, report)| report.figures.entered_tasks_per_s);
        let evidence = rates.filter(|rate| rate.value.is_some()).map(|rate| rate.evidence).max();
        Self {
            format: 1,
            kind: "search",
            axis,
            require,
            require_sessions,
            rate: (axis == Axis::Rate).then_some(bracket),
            concurrency: (axis != Axis::Rate).then_some(bracket),
            estimate: search.estimate(evidence.unwrap_or_default()),
            state,
            stopped: (state == SearchState::Complete).then(|| Stopped::of(&search)),
            proof: low
                .filter(|_| !bracket.confirmed)
                .map(|low| Proof::of(&search, low, search.doubt(low), is_paced)),
            failure: high
                .map(|high| Failure::of(&search, high, &causes(&failing), &study::ruling_codes(&failing))),
            limits,
            figures: study::mean_figures(at(bracket.passes).last().copied().as_slice(), &runs[0].1),
            seconds: runs.iter().map(|(_, report)| report.detail.run_seconds).sum(),
            trials,
            findings: study::findings(own, unit, &decisive),
            common,
        }
    }

    /// The share that it searched for: of sessions if any is required, and otherwise of requests.
    pub fn share(&self) -> f64 {
        self.require_sessions.or(self.require).expect("a search requires a share")
    }

    pub fn bracket(&self) -> Bracket {
        self.rate.or(self.concurrency).expect("a search has one axis")
    }

    /// The highest load that is confirmed, once the search is complete.
    pub fn final_load(&self) -> Option<f64> {
        self.bracket().shown.filter(|_| self.state == SearchState::Complete)
    }
}

/// Why requests missed in these runs, the commonest first.
fn causes(reports: &[&RunReport]) -> Vec<&'static str> {
    let mut counts: BTreeMap<_, u64> = BTreeMap::new();
    for report in reports {
        let Counts { misses, tasks, .. } = &report.counts;
        // The requests that our own stop cut off are no failures of the server's.
        let cut_off = report.overload().and(tasks.cancelled).unwrap_or(0);
        let others = [
            ("quality", misses.quality),
            ("corrupted", misses.corrupted),
            ("incomplete", misses.incomplete.map(|count| count - cut_off)),
            ("unjudged", if report.has_finding(Code::UnjudgedTasks) { tasks.unjudged } else { None }),
            ("turnaround", report.sessions.as_ref().and_then(|it| it.turnarounds.over_limit)),
            ("backlog", Some(report.falls_behind().into())),
        ];
        let limits = misses.by_limit.iter().map(|(metric, &count)| (metric.key(), count));
        let checks = report.answers.percentile_slo.iter().flat_map(|slo| &slo.checks);
        let missed = checks.filter(|check| check.verdict == RequireVerdict::Fail);
        let percentiles = missed.map(|check| (check.metric.key(), Some(check.over)));
        for (cause, count) in limits.chain(percentiles).chain(others) {
            *counts.entry(cause).or_default() += count.unwrap_or(0);
        }
    }
    let mut causes: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    causes.into_iter().map(|(cause, _)| cause).collect()
}

/// What leaves the bracket open, or short of 95% confidence. `why` names what the lightest failing load fails on.
fn bracket_findings(
    search: &Search,
    unit: LoadUnit,
    state: SearchState,
    [low, high]: [Option<LoadResult>; 2],
    why: Text,
) -> Vec<Finding> {
    let lucky = high.filter(|&high| search.is_lucky_pass(high));
    let mut found = Vec::from_iter(lucky.map(|high| finding::lucky_pass(unit.name([high.load]))));
    let is_over = search.next().is_none();
    if !is_over || low.zip(high).is_some_and(|(low, high)| !search.is_narrow(low.load, high.load)) {
        found.push(finding::search_unfinished());
    }
    let one_user_fails = search.axis == Axis::Concurrency && high.is_some_and(|high| high.load == 1.0);
    match (low, high) {
        (None, _) if search.fails_alone() || one_user_fails => found.push(finding::lightest_load_fails(why)),
        (None, Some(high)) if state == SearchState::Complete => {
            found.push(finding::no_load_passes(unit.name([high.load]), why))
        }
        (Some(low), None) if state == SearchState::Complete => {
            found.push(finding::ceiling_reached(unit.name([low.load])))
        }
        _ => {}
    }
    let unsure = [low, high]
        .into_iter()
        .flatten()
        .filter(|end| end.verdict == RequireVerdict::Inconclusive && !end.is_ruled_out);
    let observed = list(unsure.map(|end| {
        phrase::observed_at(unit.name([end.load]), percent(end.attainment), search.counted(end.tasks as u64))
    }));
    if !observed.is_empty() {
        let cause = if search.terms.is_fixed {
            phrase::length_is_fixed()
        } else if state == SearchState::Complete && search.is_aimed() {
            say::too_near_capacity()
        } else {
            state.cause().unwrap_or_else(phrase::budget_ran_out)
        };
        found.push(finding::decided_by_observation(observed, cause));
    }
    found
}
