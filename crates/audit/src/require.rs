//! Whether the attainment that `--require` asks for is confirmed at 95% confidence.

use std::borrow::Cow;

use ledger::Metric;
use words::{Code, Effect, Text, percent, phrase, sentences};

use crate::flow::{RequestPoint, RequestResult};
use crate::statistics::{batches, lower_bound, ratio_variance, upper_bound};
use crate::{RequireVerdict, Requirement, RunReport};

/// Past this many requests, "run longer" is no advice.
const MAX_TASKS: f64 = 1e9;

pub(crate) fn judge(report: &RunReport, required: f64) -> Requirement {
    // The requests that were drawn for grading are a fair sample of all, and the only ones that can be judged.
    let all = &report.detail.points;
    let mut points = Cow::from(all);
    if all.iter().any(|point| point.unsampled) {
        points.to_mut().retain(|point| !point.unsampled);
    }
    if points.is_empty() {
        let reason = phrase::attainment_unknown();
        return Requirement { attainment: required, reason, ..Requirement::default() };
    }
    let tasks = points.len() as f64;
    let good = Share::of(&points, |result| result == RequestResult::Good);
    let maybe_good = Share::of(&points, |result| {
        matches!(result, RequestResult::Good | RequestResult::Unjudged | RequestResult::Doubtful)
    });
    let passes = |tasks: f64| lower_bound(good.value, tasks / good.clustering) >= required;
    let fails = |tasks: f64| upper_bound(maybe_good.value, tasks / maybe_good.clustering) < required;
    let lower = lower_bound(good.value, tasks / good.clustering);
    let upper = upper_bound(maybe_good.value, tasks / maybe_good.clustering);
    let between = || phrase::lies_between(percent(lower), percent(upper));

    let mut more_tasks = None;
    let (verdict, reason) = if fails(tasks) {
        (RequireVerdict::Fail, phrase::fails(percent(upper)))
    } else if let Some(reason) = why_no_pass(report) {
        (RequireVerdict::Inconclusive, reason)
    } else if passes(tasks) {
        (RequireVerdict::Pass, phrase::passes(percent(lower)))
    } else if good.value < required && required <= maybe_good.value {
        (RequireVerdict::Inconclusive, sentences([between(), phrase::judge_the_rest()]))
    } else {
        let enough = fewest(tasks, |tasks| passes(tasks) || fails(tasks));
        more_tasks = enough.map(|enough| ((enough - tasks) * all.len() as f64 / tasks) as u64);
        let advice = more_tasks.map(words::tasks).map_or_else(phrase::too_close, phrase::more_would_settle);
        (RequireVerdict::Inconclusive, sentences([between(), advice]))
    };
    let effective = tasks / good.clustering;
    let clusters = (good.clustering >= 1.5)
        .then(|| phrase::misses_cluster(words::tasks(points.len() as u64), effective.round() as u64));
    Requirement {
        attainment: required,
        verdict,
        lower: if report.has_effect(Effect::Survivors) { None } else { Some(lower) },
        upper: Some(upper),
        effective_tasks: Some(effective),
        more_tasks,
        reason: sentences([Some(reason), clusters]),
    }
}

/// The reason to give if a finding forbids a PASS.
fn why_no_pass(report: &RunReport) -> Option<Text> {
    // An exported table has no token times, from which its original worked out how far TPOT flatters.
    let hides_tpot = |code: Code| {
        matches!(code, Code::HiddenReasoning | Code::HiddenTokens | Code::UnknownReplyFields)
            && !report.has_finding(code)
            && report.slo.all().any(|(_, slo)| slo.limit(Metric::Tpot).is_some())
    };
    let codes: Vec<_> =
        report.binding_codes().filter(|&code| code.has(Effect::NoPass) || hides_tpot(code)).collect();
    let any_has = |effect| codes.iter().any(|code| code.has(effect));
    if let Some(mishap) = report.mishaps().next() {
        Some(phrase::ruled_out_by(mishap.code))
    } else if any_has(Effect::Survivors) {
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

/// The share of requests that have some result.
struct Share {
    value: f64,
    /// The design effect: how many requests say as much as one independent request. It is at least one.
    clustering: f64,
}

impl Share {
    fn of(points: &[RequestPoint], counts: fn(RequestResult) -> bool) -> Self {
        let count = |batch: &[RequestPoint]| batch.iter().filter(|point| counts(point.result)).count() as f64;
        let sums: Vec<_> = batches(points).map(|batch| (count(batch), batch.len() as f64)).collect();
        let tasks = points.len() as f64;
        let value = sums.iter().map(|sum| sum.0).sum::<f64>() / tasks;
        let if_independent = value * (1.0 - value) / tasks;
        let clustering = match ratio_variance(&sums) {
            Some(variance) if if_independent > 0.0 => (variance / if_independent).max(1.0),
            _ => 1.0,
        };
        Self { value, clustering }
    }
}

/// The fewest requests that settle it, given that `tasks` do not.
pub(crate) fn fewest(tasks: f64, settles: impl Fn(f64) -> bool) -> Option<f64> {
    if !settles(MAX_TASKS) {
        return None;
    }
    let (mut low, mut high) = (tasks, MAX_TASKS);
    while high - low > 1.0 {
        let middle = ((low + high) / 2.0).floor();
        if settles(middle) { high = middle } else { low = middle }
    }
    Some(high)
}
