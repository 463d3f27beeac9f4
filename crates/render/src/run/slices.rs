//! The groups and periods of a report, and its error budget.

use std::cmp::Reverse;

use audit::{FieldGroup, Figure, Period, RequireVerdict, RunReport, Slice, WorstPeriod};
use words::{Effect, Text, decimal, label, list, percent, requests, sentences, slices as say};

use crate::answer::Verdict;
use crate::document::{Block, headed, plain};
use crate::figures::{count, exact_percent, figure, goodput_cell, main_latency, or_dash};

/// The most groups, and the most periods, that the short report lists.
const BRIEF_GROUPS: usize = 20;
const BRIEF_PERIODS: usize = 31;
const MOST_NAMED: usize = 3;

/// The headline, if a group makes the verdict worse than that of all the requests.
pub(super) fn headline(report: &RunReport) -> Option<Text> {
    let (whole, share) = (report.answers.require.as_ref()?, super::attainment(report));
    let (group, own) = deciding_group(report)?;
    let (name, required) = (&group.slice.name, exact_percent(whole.attainment));
    Some(match own.verdict {
        RequireVerdict::Fail => say::group_fails(share, name, attainment(report, &group.slice), required),
        _ => sentences([say::group_unconfirmed(share, name, required), own.reason.clone()]),
    })
}

/// The largest group with the worst verdict, if that is worse than the verdict on all the requests.
pub(super) fn deciding_group(report: &RunReport) -> Option<(&FieldGroup, &audit::Requirement)> {
    let whole = report.answers.require.as_ref()?.verdict;
    let worst = report.slices.requirements().min_by_key(|(_, require)| Reverse(require.verdict));
    worst.filter(|(_, require)| require.verdict > whole && Some(require.verdict) == report.verdict())
}

/// The lines that groups and periods add to the answer.
pub(super) fn lines(report: &RunReport) -> Vec<(Text, Option<Text>)> {
    let Some(budget) = report.slices.error_budget else { return Vec::new() };
    let target = exact_percent(budget.target);
    let allowed = if budget.allowed_misses < 10.0 {
        decimal(budget.allowed_misses)
    } else {
        words::whole(budget.allowed_misses as u64)
    };
    let spent = budget
        .spent
        .value
        .map(|_| say::spent(at_least(report, budget.spent, spent_percent), &target, allowed));
    let worst = report.slices.worst_periods.as_ref().map(|worst| match worst.first() {
        Some(worst) => describe(report, worst),
        None => say::none_below(&target),
    });
    vec![
        (say::groups(), groups_below(report, budget.target)),
        (say::error_budget(), spent),
        (say::worst_period(), worst),
    ]
}

fn groups_below(report: &RunReport, target: f64) -> Option<Text> {
    let groups = report.slices.groups.as_ref().filter(|groups| !groups.is_empty())?;
    let slices = || groups.iter().map(|group| &group.slice).filter(|slice| slice.tasks.entered > Some(0));
    let mut below: Vec<_> = slices().filter(|slice| slice.burn_rate.value > Some(1.0)).collect();
    below.sort_by_key(|slice| Reverse(slice.misses.any));
    let unknown =
        slices().filter(|slice| slice.burn_rate.upper().is_none_or(|most| most > 1.0)).count() - below.len();
    let named =
        below.iter().take(MOST_NAMED).map(|slice| say::with_share(&slice.name, attainment(report, slice)));
    let names =
        list(named.chain((below.len() > MOST_NAMED).then(|| say::and_more(below.len() - MOST_NAMED))));
    let target = exact_percent(target);
    let known = match (below.len(), unknown) {
        // Failures that the records lack could put any group below it.
        (0, 0) => (!report.has_effect(Effect::Survivors)).then(|| say::no_group_below(groups.len(), target)),
        (0, _) => None,
        (count, _) => Some(say::groups_below(count, groups.len(), target, names)),
    };
    sentences([known, (unknown > 0).then(|| say::unjudged_groups(unknown))]).non_empty()
}

fn describe(report: &RunReport, worst: &WorstPeriod) -> Text {
    let Some(Period { slice, label, .. }) = periods(report).get(worst.index) else { return Text::default() };
    let causes = words::clauses(worst.causes.iter().map(|cause| &cause.message)).non_empty();
    sentences([
        say::period_met(label, attainment(report, slice), requests(slice.tasks.entered.unwrap_or(0))),
        causes.map_or_else(say::nothing_apart, say::set_apart),
    ])
}

/// The sections of the short report, and those that the full one adds.
pub(super) fn sections(report: &RunReport) -> [Vec<Vec<Block>>; 2] {
    let (all_groups, all_periods) = (groups(report), periods(report));
    let (mut brief, mut detail) = (Vec::new(), Vec::new());
    if all_groups.len() > BRIEF_GROUPS {
        let mut most_missed = Vec::from_iter(all_groups);
        most_missed.sort_by_key(|group| Reverse(group.slice.misses.any));
        let mut table = groups_table(report, most_missed.into_iter().take(BRIEF_GROUPS));
        table.push(Block::BriefNote(say::more_groups(BRIEF_GROUPS, all_groups.len())));
        brief.push(table);
        detail.push(groups_table(report, all_groups));
    } else {
        brief.push(groups_table(report, all_groups));
    }
    let mut worst = worst_periods(report);
    if all_periods.len() > BRIEF_PERIODS {
        worst.push(Block::BriefNote(say::more_periods(all_periods.len())));
        detail.push(periods_table(report));
    } else {
        brief.push(periods_table(report));
    }
    brief.extend([worst, notes(report)]);
    [brief, detail]
}

pub(crate) fn groups(report: &RunReport) -> &[FieldGroup] {
    report.slices.groups.as_deref().unwrap_or_default()
}

pub(crate) fn periods(report: &RunReport) -> &[Period] {
    report.slices.periods.as_deref().unwrap_or_default()
}

/// Nothing if there is only one, which the answer names.
pub(crate) fn worst_periods(report: &RunReport) -> Vec<Block> {
    let worst = report.slices.worst_periods.iter().filter(|worst| worst.len() > 1).flatten();
    headed(say::worst_periods(), worst.map(|worst| Block::Item(describe(report, worst))))
}

pub(crate) fn notes(report: &RunReport) -> Vec<Block> {
    let (groups, periods) = (groups(report), periods(report));
    let empty = periods.iter().filter(|period| period.slice.tasks.entered == Some(0)).count();
    let lacks =
        |field: &&String| groups.iter().all(|group| group.fields.get(*field).is_none_or(Option::is_none));
    let notes = [
        list(report.slices.by.iter().filter(lacks)).non_empty().map(say::no_values),
        report.slices.error_budget.map(|budget| say::columns_note(exact_percent(budget.target))),
        groups.iter().any(|group| group.fields.is_empty()).then(|| say::other_group(groups.len() - 1)),
        (empty > 0).then(|| say::empty_periods(empty, periods.len())),
    ];
    notes.into_iter().flatten().map(Block::Note).collect()
}

pub(crate) fn groups_table<'a>(
    report: &RunReport,
    groups: impl IntoIterator<Item = &'a FieldGroup>,
) -> Vec<Block> {
    let has_verdicts = report.answers.require.is_some();
    let header =
        header(report, plain(report.slices.by.join(", "))).chain(has_verdicts.then(say::verdict_column));
    let rows = groups.into_iter().map(|group| {
        let verdict = has_verdicts.then(|| verdict(group));
        cells(report, &group.slice.name, &group.slice).chain(verdict).collect()
    });
    Block::table(header, rows)
}

pub(crate) fn periods_table(report: &RunReport) -> Vec<Block> {
    let rows = periods(report).iter().map(|period| cells(report, &period.label, &period.slice).collect());
    Block::table(header(report, period_title(report)), rows)
}

pub(crate) fn period_title(report: &RunReport) -> Text {
    report.slices.zone.as_ref().map_or_else(say::period, say::period_in)
}

pub(crate) fn verdict(group: &FieldGroup) -> Text {
    group.require.as_ref().map_or_else(|| plain("-"), |require| Verdict::from(require.verdict).word())
}

fn header(report: &RunReport, title: Text) -> impl Iterator<Item = Text> + use<> {
    let latency = crate::describe::metric(main_latency(report.figures.units));
    let columns = [label::tasks_column(), label::attainment_column(), label::goodput_column()];
    let rest = [label::percentile_ms(latency, "p95"), say::burn_column(), say::budget_column()];
    [title].into_iter().chain(columns).chain(rest)
}

fn cells(report: &RunReport, name: &str, slice: &Slice) -> impl Iterator<Item = Text> + use<> {
    [
        plain(name),
        count(slice.tasks.entered),
        attainment(report, slice),
        goodput_cell(&slice.figures, report.unit),
        or_dash(slice.latency_ms.of(main_latency(report.figures.units)).entered.p95, decimal),
        at_least(report, slice.burn_rate, decimal),
        at_least(report, slice.budget_share, spent_percent),
    ]
    .into_iter()
}

/// It is an upper bound if failed requests may be missing.
pub(crate) fn attainment(report: &RunReport, slice: &Slice) -> Text {
    let share = slice.figures.attainment;
    match share.upper() {
        Some(most) if report.has_effect(Effect::Survivors) => plain(format!("≤{}", percent(most))),
        _ => figure(share, percent),
    }
}

/// A figure of misses, which is a lower bound if failed requests may be missing.
fn at_least(report: &RunReport, misses: Figure, format: fn(f64) -> String) -> Text {
    match misses.value {
        Some(least) if report.has_effect(Effect::Survivors) => plain(format!("≥{}", format(least))),
        _ => figure(misses, format),
    }
}

/// Rounded up, so that a budget that is overspent never reads as kept.
fn spent_percent(share: f64) -> String {
    format!("{}%", words::whole((share * 100.0 - 1e-6).ceil() as u64))
}
