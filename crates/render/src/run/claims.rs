//! Other people's figures beside ours: a vendor's claims, or a tool's own summary.

use audit::{ClaimVerdict, RunReport, ToolFigure};
use ledger::{Quantity, Stat};
use words::{Text, clauses, label, list, sentences};

use crate::document::{Block, headed, plain};
use crate::figures::{figure, format_of, or_dash};

pub(crate) fn claims(report: &RunReport) -> Vec<Block> {
    let items = report.answers.claims.iter().map(|claim| {
        let (format, causes) =
            (format_of(claim.figure), clauses(claim.causes.iter().map(|cause| &cause.message)));
        let (verdict, why) = match claim.verdict {
            ClaimVerdict::Supported => (label::supported(), causes.non_empty().map(label::but)),
            ClaimVerdict::Contradicted => (label::contradicted(), Some(label::likely_cause(causes))),
            ClaimVerdict::NotCheckable => (label::not_checkable(), Some(label::because(causes))),
        };
        let is_lost = claim.verdict == ClaimVerdict::Contradicted && claim.found.value.is_none();
        let found = if is_lost { label::on_a_lost_task() } else { figure(claim.found, format) };
        let summary = label::claim_is(verdict, claim.figure.to_string(), format(claim.claimed), found);
        Block::Item(sentences([Some(summary), why]))
    });
    headed(label::claims(), items)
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
        vec![plain(it.figure.to_string()), plain(format(it.reported)), or_dash(it.recomputed, format)]
    });
    let header = vec![label::tools_figures(log.format), label::reported(), label::recomputed()];
    let mut reasons: Vec<&Text> = Vec::new();
    for reason in shown.iter().filter_map(|it| it.difference.as_ref()) {
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    let reasons = reasons.into_iter().map(|reason| {
        let names =
            shown.iter().filter(|it| it.difference.as_ref() == Some(reason)).map(|it| it.figure.to_string());
        Block::Item(label::colon(list(names), reason))
    });
    let agreeing = (!hidden.is_empty()).then(|| Block::Item(label::also_agree(hidden.len())));
    [Block::Table { header, rows: rows.collect() }].into_iter().chain(reasons).chain(agreeing).collect()
}
