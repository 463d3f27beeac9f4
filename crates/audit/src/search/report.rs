//! What a search found, and how sure that is.

use std::collections::BTreeMap;

use ledger::{Axis, Purpose, SearchTerms};
use serde::Serialize;
use words::{Code, Finding, finding, list, percent};

use super::{Observation, Search, Standing};
use crate::study::{self, Audited, Common, RunBrief};
use crate::{Figures, RequireVerdict, Worksheet};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SearchReport {
    pub format: u32,
    pub kind: &'static str,
    pub axis: Axis,
    pub require: f64,
    /// One of these two, by the axis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Bracket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<Bracket>,
    /// Why the lowest failing load fails, the commonest first: limits of the SLO, `quality`, `incomplete` or `backlog`.
    pub limits: Vec<&'static str>,
    /// Of the last trial at the load that passes.
    pub figures: Figures,
    pub seconds: f64,
    pub trials: Vec<TrialBrief>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bracket {
    pub passes: Option<f64>,
    pub fails: Option<f64>,
    /// The highest load that passes with 95% confidence, and not only as observed.
    pub shown: Option<f64>,
    /// A fresh trial was made at `passes`.
    pub confirmed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrialBrief {
    #[serde(flatten)]
    pub run: RunBrief,
    /// These two are of all the trials so far at its load.
    pub verdict: RequireVerdict,
    pub passes: bool,
}

impl SearchReport {
    /// There is at least one run, and each was audited for the requirement.
    pub fn new(axis: Axis, terms: SearchTerms, runs: &[Audited]) -> Self {
        let (mut search, mut trials) = (Search::new(axis, terms), Vec::new());
        let settled = || runs.iter().filter(|(_, sheet)| sheet.is_settled());
        for audited @ (run, sheet) in settled() {
            search.record(run.load, run.purpose, Observation::of(sheet));
            let is_alike = |trial: &&(f64, Purpose, Observation)| {
                trial.0 == run.load && (trial.1 == Purpose::Alone) == (run.purpose == Purpose::Alone)
            };
            let Standing { verdict, passes, .. } =
                search.pool(&search.trials.iter().filter(is_alike).collect::<Vec<_>>());
            trials.push(TrialBrief { run: RunBrief::of(audited), verdict, passes });
        }
        let (low, high) = search.bracket();
        let low = low.filter(|low| low.tasks > 0.0);
        let at = |load: Option<f64>| -> Vec<_> {
            settled()
                .filter(|(run, _)| Some(run.load) == load && run.purpose != Purpose::Alone)
                .map(|(_, sheet)| sheet)
                .collect()
        };
        let is_backlog_unknown = |load: f64| at(Some(load)).iter().all(|sheet| sheet.is_backlog_unknown());
        let shown = search.standings().into_iter().take_while(|standing| standing.passes);
        let bracket = Bracket {
            passes: low.map(|low| low.load),
            fails: high.map(|high| high.load),
            shown: shown
                .filter(|standing| {
                    standing.verdict == RequireVerdict::Pass && !is_backlog_unknown(standing.load)
                })
                .last()
                .map(|standing| standing.load),
            confirmed: low.is_some_and(|low| low.is_confirmed),
        };
        let alone: Vec<_> =
            settled().filter(|(run, _)| run.purpose == Purpose::Alone).map(|(_, sheet)| sheet).collect();
        let limits = causes(&if search.fails_alone() { alone } else { at(bracket.fails) });

        let observed =
            [low, high].into_iter().flatten().filter(|end| end.verdict == RequireVerdict::Inconclusive);
        let observed = list(observed.map(|end| {
            words::phrase::observed_at(
                end.load.to_string(),
                percent(end.attainment),
                words::tasks(end.tasks as u64),
            )
        }));
        let is_lightest = search.fails_alone() || axis == Axis::Concurrency && bracket.fails == Some(1.0);
        let is_over = search.next().is_none();
        let is_outvoted = |high: &Standing| {
            high.verdict == RequireVerdict::Inconclusive && high.attainment >= terms.require
        };
        let common = Common::of(&runs[0].1);
        let offered = |low: &Standing| low.tasks / low.seconds;
        let is_short = |low: &Standing| {
            axis == Axis::Rate
                && !common.has_turns()
                && low.tasks >= 20.0
                && terms.duration_ns.is_some() == terms.is_fixed
                && offered(low) < 0.9 * low.load
        };
        let doubts = [
            search.cannot_judge().then(finding::search_cannot_judge),
            low.filter(|low| is_backlog_unknown(low.load))
                .map(|low| finding::backlog_unknown(low.load.to_string())),
            low.filter(is_short).map(|low| finding::offered_less(low.load.to_string(), offered(&low))),
            high.filter(is_outvoted).map(|high| finding::lucky_pass(high.load.to_string())),
            (!is_over || low.zip(high).is_some_and(|(low, high)| !search.is_narrow(low.load, high.load)))
                .then(finding::search_unfinished),
            (low.is_none() && is_lightest).then(|| finding::lightest_load_fails(list(&limits))),
            high.filter(|_| low.is_none() && !is_lightest && is_over && !search.cannot_judge())
                .map(|high| finding::no_load_passes(high.load.to_string(), list(&limits))),
            low.filter(|_| high.is_none() && is_over)
                .map(|low| finding::ceiling_reached(low.load.to_string())),
            (!observed.is_empty()).then(|| {
                finding::decided_by_observation(
                    observed,
                    if terms.is_fixed {
                        words::phrase::length_is_fixed()
                    } else {
                        words::phrase::budget_ran_out()
                    },
                )
            }),
        ];
        // Doubts about the trials that were passed on the way have no bearing on the answer.
        let is_decisive = |(run, sheet): &&Audited| {
            !sheet.is_settled() || [bracket.passes, bracket.fails].contains(&Some(run.load))
        };
        let (simulated, rest): (Vec<_>, Vec<_>) =
            study::gathered(&runs.iter().filter(is_decisive).cloned().collect::<Vec<_>>())
                .into_iter()
                .partition(|it| it.code == Code::Simulated);
        Self {
            format: 1,
            kind: "search",
            axis,
            require: terms.require,
            rate: (axis == Axis::Rate).then_some(bracket),
            concurrency: (axis != Axis::Rate).then_some(bracket),
            limits,
            figures: study::mean_figures(at(bracket.passes).last().copied().as_slice()),
            seconds: runs.iter().map(|(_, sheet)| sheet.detail.run_seconds).sum(),
            trials,
            findings: simulated.into_iter().chain(doubts.into_iter().flatten()).chain(rest).collect(),
            common,
        }
    }

    pub fn bracket(&self) -> Bracket {
        self.rate.or(self.concurrency).expect("a search has one axis")
    }
}

fn causes(sheets: &[&Worksheet]) -> Vec<&'static str> {
    let mut counts: BTreeMap<_, u64> = BTreeMap::new();
    for sheet in sheets {
        let misses = &sheet.misses;
        // The tasks that our own stop cut off are no failures of the server's.
        let incomplete =
            misses.incomplete.map(|count| count - sheet.overload().and(sheet.tasks.cancelled).unwrap_or(0));
        let others = [
            ("quality", misses.quality),
            ("incomplete", incomplete),
            ("unjudged", sheet.tasks.unjudged.filter(|_| sheet.has_finding(Code::UnjudgedTasks))),
            ("backlog", Some(sheet.falls_behind().into())),
        ];
        for (cause, count) in
            misses.by_limit.iter().map(|(metric, &count)| (metric.key(), count)).chain(others)
        {
            *counts.entry(cause).or_default() += count.unwrap_or(0);
        }
    }
    let mut causes: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    causes.into_iter().map(|(cause, _)| cause).collect()
}
