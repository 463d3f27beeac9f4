//! Whether the evidence shows that a required share of tasks is good.

use serde::Serialize;
use words::{Code, Effect, Text, clauses, percent, phrase};

use crate::Worksheet;
use crate::flow::{Fate, Point};
use crate::statistics::{batches, lower_bound, ratio_variance, upper_bound};

/// Past this many tasks, "run longer" is no advice.
const MOST_TASKS: f64 = 1e9;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Requirement {
    pub attainment: f64,
    pub verdict: RequireVerdict,
    /// One-sided 95% bounds.
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    /// How many independent tasks would say as much.
    pub effective_tasks: Option<f64>,
    /// How many more would settle an inconclusive verdict, if the share stayed as it is.
    pub more_tasks: Option<u64>,
    pub reason: Text,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequireVerdict {
    Pass,
    Inconclusive,
    Fail,
}

pub(crate) fn judge(sheet: &Worksheet, required: f64) -> Requirement {
    // The tasks that were drawn for grading are a fair sample of all, and the only ones that can be judged.
    let all = &sheet.detail.points;
    let sample = all
        .iter()
        .any(|point| point.unsampled)
        .then(|| all.iter().filter(|point| !point.unsampled).copied().collect());
    let points: &Vec<_> = sample.as_ref().unwrap_or(all);
    let mut requirement = Requirement {
        attainment: required,
        verdict: RequireVerdict::Inconclusive,
        lower: None,
        upper: None,
        effective_tasks: None,
        more_tasks: None,
        reason: phrase::attainment_unknown(),
    };
    if points.is_empty() {
        return requirement;
    }
    let tasks = points.len() as f64;
    let good = Share::of(points, |fate| fate == Fate::Good);
    let maybe_good = Share::of(points, |fate| matches!(fate, Fate::Good | Fate::Unjudged | Fate::Doubtful));
    let passes = |tasks: f64| lower_bound(good.value, tasks / good.clustering) >= required;
    let fails = |tasks: f64| upper_bound(maybe_good.value, tasks / maybe_good.clustering) < required;
    let lower = lower_bound(good.value, tasks / good.clustering);
    let upper = upper_bound(maybe_good.value, tasks / maybe_good.clustering);
    let has_failures = !sheet.has_effect(Effect::Survivors);
    let between = || phrase::lies_between(percent(lower), percent(upper));

    let reason = if fails(tasks) {
        requirement.verdict = RequireVerdict::Fail;
        vec![phrase::fails(percent(upper))]
    } else if let Some(reason) = why_no_pass(sheet) {
        vec![reason]
    } else if passes(tasks) {
        requirement.verdict = RequireVerdict::Pass;
        vec![phrase::passes(percent(lower))]
    } else if good.value < required && required <= maybe_good.value {
        vec![between(), phrase::judge_the_rest()]
    } else {
        let enough = fewest(tasks, |tasks| passes(tasks) || fails(tasks));
        requirement.more_tasks = enough.map(|enough| ((enough - tasks) * all.len() as f64 / tasks) as u64);
        let advice = requirement.more_tasks.map(|more| phrase::more_would_settle(words::tasks(more)));
        vec![between(), advice.unwrap_or_else(phrase::too_close)]
    };
    let effective = tasks / good.clustering;
    let clusters = (good.clustering >= 1.5)
        .then(|| phrase::misses_cluster(words::tasks(points.len() as u64), effective.round() as u64));
    Requirement {
        lower: has_failures.then_some(lower),
        upper: Some(upper),
        effective_tasks: Some(effective),
        reason: clauses(reason.into_iter().chain(clusters)),
        ..requirement
    }
}

/// The reason to give if a finding forbids a PASS.
fn why_no_pass(sheet: &Worksheet) -> Option<Text> {
    let codes: Vec<_> = sheet.binding_codes().filter(|code| code.has(Effect::NoPass)).collect();
    let any_has = |effect| codes.iter().any(|code| code.has(effect));
    if any_has(Effect::Survivors) {
        Some(phrase::survivors_cannot_pass())
    } else if codes.contains(&Code::ImplausibleTimes) {
        Some(phrase::units_in_doubt())
    } else if codes.contains(&Code::OutOfMemory) {
        Some(phrase::memory_cannot_pass())
    } else if any_has(Effect::PartialLoad) {
        Some(phrase::part_cannot_pass())
    } else {
        codes.first().map(phrase::ruled_out_by)
    }
}

struct Share {
    value: f64,
    /// How many tasks say as much as one independent task. It is never taken to be under one.
    clustering: f64,
}

impl Share {
    fn of(points: &[Point], counts: fn(Fate) -> bool) -> Self {
        let count = |batch: &[Point]| batch.iter().filter(|point| counts(point.fate)).count() as f64;
        let sums: Vec<_> = batches(points).map(|batch| (count(batch), batch.len() as f64)).collect();
        let tasks = points.len() as f64;
        let value = sums.iter().map(|sum| sum.0).sum::<f64>() / tasks;
        let if_independent = value * (1.0 - value) / tasks;
        let variance = ratio_variance(&sums).filter(|_| if_independent > 0.0);
        Self { value, clustering: variance.map_or(1.0, |variance| (variance / if_independent).max(1.0)) }
    }
}

/// The fewest tasks that settle it, given that `tasks` do not.
fn fewest(tasks: f64, settles: impl Fn(f64) -> bool) -> Option<f64> {
    let (mut low, mut high) = (tasks, Some(MOST_TASKS).filter(|&most| settles(most))?);
    while high - low > 1.0 {
        let middle = ((low + high) / 2.0).floor();
        *(if settles(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}
