//! What a sweep or a search says of each run as it ends, and of the runs so far.

use audit::{AuditedRun, RequireVerdict, SearchReport};
use ledger::{Axis, Design, Study};
use render::Remark;
use words::{Text, live as say};

use crate::run::Rest;

pub fn at_load(axis: Axis, load: f64) -> Text {
    match axis {
        Axis::Concurrency => say::at_concurrency(load.to_string()),
        Axis::Rate => say::at_rate(load.to_string()),
        Axis::InputTokens => say::at_input(load.to_string()),
    }
}

/// A search's bracket so far, and what is left of its budget. `None` for a sweep.
pub fn search_rest(study: &Study, runs: &[AuditedRun]) -> Option<Rest> {
    let Design::Search(terms) = study.design else { return None };
    let search = search_so_far(study, runs);
    let bracket = search.as_ref().map(SearchReport::bracket).and_then(|bracket| {
        match [bracket.passes, bracket.fails].map(|end| end.map(|load| at_load(study.axis, load))) {
            [Some(passes), Some(fails)] => Some(say::between(passes, fails)),
            [Some(passes), None] => Some(say::above(passes)),
            [None, fails] => fails.map(say::below),
        }
    });
    let spent = search.map_or(0.0, |search| search.seconds);
    Some(Rest::Search { bracket, budget: (!terms.is_fixed).then(|| terms.budget_ns.secs() - spent) })
}

/// What became of the last run: in a search its load's verdict, and in a sweep whatever its figures do not show.
pub fn remark(study: &Study, runs: &[AuditedRun]) -> Remark {
    let (run, report) = &runs[runs.len() - 1];
    if !report.is_settled() {
        let note = if report.mishaps().next().is_some() { say::broke_off() } else { say::interrupted() };
        return Remark { verdict: matches!(study.design, Design::Search(_)).then(|| Text::plain("-")), note };
    }
    let Some(search) = search_so_far(study, runs) else {
        let note = report.overload().map(|_| say::overloaded());
        return Remark {
            verdict: None,
            note: Text::plain(note.or(report.falls_behind().then(say::falls_behind))),
        };
    };
    let trial = search.trials.last().expect("the last run is settled");
    let verdict = match (trial.passes, trial.verdict) {
        (true, RequireVerdict::Pass) => say::passes(),
        (true, _) => say::passes_so_far(),
        (false, _) => say::fails(),
    };
    let is_explained = !trial.passes && search.bracket().fails == Some(run.load);
    let note = match &search.failure {
        Some(failure) if is_explained => failure.reason.clone(),
        _ => Text::default(),
    };
    Remark { verdict: Some(verdict), note }
}

fn search_so_far(study: &Study, runs: &[AuditedRun]) -> Option<SearchReport> {
    match study.design {
        Design::Search(terms) if !runs.is_empty() => Some(SearchReport::new(study.axis, terms, runs)),
        _ => None,
    }
}
