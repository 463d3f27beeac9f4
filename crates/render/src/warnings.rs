//! A report's findings, ranked by how much they bear on the result, and merged where they repeat.

use std::cmp::Reverse;

use words::{Effect, Finding, Severity, answer};

use crate::document::{Block, finding, headed};

/// The most warnings in a short report.
const SHOWN: usize = 3;

/// The warnings of one report, as sections.
pub(crate) struct Warnings {
    /// The few that matter most, and a count of the others.
    pub top: Vec<Block>,
    /// The others, for the full report.
    pub rest: Vec<Block>,
}

pub(crate) fn warnings(all: &[Finding]) -> Warnings {
    warnings_where(all, |_| true)
}

/// As [`warnings`], where `matters` leaves out of the short report those that change nothing for this result.
pub(crate) fn warnings_where(all: &[Finding], matters: impl Fn(&Finding) -> bool) -> Warnings {
    let (top, rest) = split(all, matters);
    let more = (!rest.is_empty()).then(|| Block::BriefNote(answer::more_warnings(rest.len())));
    let more = more.filter(|_| !top.is_empty());
    let heading = if top.is_empty() { answer::notes() } else { answer::other_warnings() };
    Warnings {
        top: headed(answer::warnings(), top.iter().map(finding).chain(more)),
        rest: headed(heading, rest.iter().map(finding)),
    }
}

/// The findings for a short report, and the others. Both are ranked.
pub(crate) fn split(all: &[Finding], matters: impl Fn(&Finding) -> bool) -> (Vec<Finding>, Vec<Finding>) {
    let (mut top, mut rest) = (Vec::new(), Vec::new());
    for finding in ranked(all) {
        let severity = finding.code.severity();
        let has_room = top.len() < SHOWN || severity == Severity::Fault && forbids(&finding);
        if has_room && (severity != Severity::Note || forbids(&finding)) && matters(&finding) {
            top.push(finding);
        } else {
            rest.push(finding);
        }
    }
    (top, rest)
}

/// One finding for each code, gravest first.
fn ranked(all: &[Finding]) -> Vec<Finding> {
    let mut merged: Vec<Finding> = Vec::new();
    for (index, next) in all.iter().enumerate() {
        match merged.iter_mut().find(|earlier| earlier.code == next.code) {
            Some(_) if all[..index].contains(next) => {}
            Some(earlier) => earlier.message = words::sentences([&earlier.message, &next.message]),
            None => merged.push(next.clone()),
        }
    }
    merged.sort_by_key(|it| (Reverse(forbids(it)), it.code.severity(), it.code.effects().is_empty()));
    merged
}

/// Whether it rules some verdict out.
fn forbids(finding: &Finding) -> bool {
    finding.code.effects().iter().any(|&effect| effect != Effect::Bound)
}
