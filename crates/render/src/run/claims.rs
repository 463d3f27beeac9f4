//! Other people's figures beside ours: a vendor's claims, or a tool's own summary.

use audit::{CauseCode, ClaimCheck, ClaimVerdict, RunReport, SloSource, ToolFigure};
use ledger::{Quantity, Stat};
use words::{Text, claims as say, label, list, sentences};

use super::causes;
use crate::document::{Block, plain};
use crate::figures::{figure, format_of, or_dash};

/// The most claims in a short report.
const SHOWN: usize = 10;

/// Whether the user gave claims, and no SLO of their own.
pub(crate) fn are_all_that_is_asked(report: &RunReport) -> bool {
    let answers = &report.answers;
    !answers.claims.is_empty() && answers.require.is_none() && report.slo.source == SloSource::Default
}

pub(super) fn headline(report: &RunReport) -> Option<Text> {
    let all = &report.answers.claims;
    let (worst, total) = (ranked(report).first()?.0.verdict, say::count(all.len()));
    let count = all.iter().filter(|claim| claim.verdict == worst).count();
    let omits_failures = |claim: &ClaimCheck| {
        claim.verdict != worst || claim.causes.iter().any(|cause| cause.code == CauseCode::FailuresLeftOut)
    };
    let failed = report.counts.misses.incomplete.zip(report.counts.tasks.entered);
    Some(match worst {
        // One omission that spoils many claims is one fault, and should not read as many.
        ClaimVerdict::Contradicted
            if let Some((failed, entered)) = failed
                && count > 1
                && all.iter().all(omits_failures) =>
        {
            say::leave_out_failures(failed, words::requests(entered), count, total)
        }
        ClaimVerdict::Contradicted => say::some_contradicted(count, total),
        ClaimVerdict::NotCheckable => say::some_unchecked(count, total),
        ClaimVerdict::Supported => say::all_supported(total),
    })
}

/// The first claim that does not hold, with its cause.
pub(super) fn why(report: &RunReport) -> Option<Text> {
    let (claim, cause) = ranked(report).into_iter().find(|(it, _)| it.verdict != ClaimVerdict::Supported)?;
    let (name, format) = (claim.figure.name(), format_of(claim.figure));
    let claimed = match claim.found.value {
        Some(_) => say::for_instance(name, format(claim.claimed), figure(claim.found, format)),
        None => say::is_claimed(name, format(claim.claimed)),
    };
    Some(sentences([claimed, cause]))
}

/// Every claim in one table.
pub(crate) fn claims(report: &RunReport) -> Vec<Block> {
    table(say::heading(), &ranked(report))
}

/// The claims of a short report, and the others. `None` if there is no claim.
pub(super) fn split(report: &RunReport) -> Option<(Vec<Block>, Vec<Block>)> {
    let all = Some(ranked(report)).filter(|all| !all.is_empty())?;
    let (first, rest) = all.split_at(SHOWN.min(all.len()));
    let mut blocks = table(say::heading(), first);
    blocks.extend((!rest.is_empty()).then(|| Block::BriefNote(say::more_claims(rest.len()))));
    Some((blocks, table(say::other_claims(), rest)))
}

/// Each claim with its cause: the contradicted first, and those with one cause together.
fn ranked(report: &RunReport) -> Vec<(&ClaimCheck, Text)> {
    let all: Vec<_> = report.answers.claims.iter().map(|claim| (claim, cause(report, claim))).collect();
    let mut ranked = all.clone();
    ranked.sort_by_key(|(claim, cause)| {
        let verdict = match claim.verdict {
            ClaimVerdict::Contradicted => 0,
            ClaimVerdict::NotCheckable => 1,
            ClaimVerdict::Supported => 2,
        };
        (verdict, all.iter().position(|(_, other)| other == cause))
    });
    ranked
}

fn cause(report: &RunReport, claim: &ClaimCheck) -> Text {
    let omits_failures = claim.causes.iter().any(|cause| cause.code == CauseCode::FailuresLeftOut);
    let mut failures = causes::ranked(&report.counts, &report.slo);
    failures.retain(|it| omits_failures && matches!(it.kind, causes::Kind::Overload | causes::Kind::Failure));
    let failures = causes::listed(&failures).non_empty().map(say::the_others);
    sentences(claim.causes.iter().map(|cause| cause.message.clone()).chain(failures))
}

/// A row for each claim, and below them each cause once, under the number that its rows give.
fn table(title: Text, claims: &[(&ClaimCheck, Text)]) -> Vec<Block> {
    let mut causes: Vec<&Text> = claims.iter().map(|(_, cause)| cause).filter(|it| !it.is_empty()).collect();
    causes.dedup();
    let mark = |index: usize| plain(format!("({})", index + 1));
    let rows = claims.iter().map(|(claim, cause)| {
        let format = format_of(claim.figure);
        let (verdict, found) = match claim.verdict {
            ClaimVerdict::Contradicted if claim.found.value.is_none() => {
                (say::contradicted(), say::too_many_failed())
            }
            ClaimVerdict::Contradicted => (say::contradicted(), figure(claim.found, format)),
            ClaimVerdict::NotCheckable => (say::not_checkable(), figure(claim.found, format)),
            ClaimVerdict::Supported => (say::supported(), figure(claim.found, format)),
        };
        let why = plain(causes.iter().position(|&other| other == cause).map(mark));
        vec![claim.figure.name(), plain(format(claim.claimed)), found, verdict, why]
    });
    let why = if causes.is_empty() { Text::default() } else { say::reason() };
    let mut blocks = Block::table([title, say::claimed(), say::found(), say::verdict(), why], rows);
    let notes = causes.iter().enumerate().map(|(index, &cause)| sentences([&mark(index), cause]));
    blocks.extend(notes.map(Block::Note));
    blocks
}

pub(super) fn tool_figures(report: &RunReport) -> Vec<Block> {
    let Some(log) = &report.source.log else { return Vec::new() };
    if report.tool_figures.is_empty() {
        return Vec::new();
    }
    let agrees = |it: &&ToolFigure| it.difference.is_none() && it.recomputed.is_some();
    let is_shown = |it: &&ToolFigure| match it.figure {
        Quantity::Latency(_, Some(Stat::Mean)) => true,
        Quantity::Latency(_, stat) => !agrees(it) && matches!(stat, Some(Stat::P50 | Stat::P99)),
        other => !agrees(it) || !other.is_count(),
    };
    let (shown, mut hidden): (Vec<_>, Vec<_>) = report.tool_figures.iter().partition(is_shown);
    hidden.retain(agrees);
    let rows = shown.iter().map(|it| {
        let format = format_of(it.figure);
        vec![it.figure.name(), plain(format(it.reported)), or_dash(it.recomputed, format)]
    });
    let header = vec![label::tool_summary(log.format), label::reported(), label::recomputed()];
    let mut reasons: Vec<&Text> = Vec::new();
    for reason in shown.iter().filter_map(|it| it.difference.as_ref()) {
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let reasons = reasons.into_iter().map(|reason| {
        let names =
            shown.iter().filter(|it| it.difference.as_ref() == Some(reason)).map(|it| it.figure.name());
        Block::Item(label::colon(list(names), reason))
    });
    let agreeing = (!hidden.is_empty()).then(|| Block::Item(label::also_agree(hidden.len())));
    [Block::Table { header, rows: rows.collect() }].into_iter().chain(reasons).chain(agreeing).collect()
}
