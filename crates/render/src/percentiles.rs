//! An SLO's thresholds in words, and the verdicts on its percentiles.

use audit::{PercentileCheck, RequireVerdict, RunReport, Side};
use ledger::{Metric, PercentileLimit, Slo, Statistic, Threshold};
use words::{Text, all_of, decimal, label, list, percentile as say, requests, sentences};

use crate::answer::Verdict;
use crate::describe;
use crate::figures::or_dash;
use crate::study::latency_name;

/// Every part of an SLO, as it was written.
pub(crate) fn terms(slo: &Slo) -> Text {
    let own = slo.written_thresholds().map(|threshold| bound(name(threshold), threshold));
    let turnaround = slo.turnaround().map(|limit| label::within(say::turnaround(), limit.to_string()));
    let all = all_of(own.chain(slo.percentiles().iter().map(|&limit| term(limit))).chain(turnaround));
    if slo.implied_attainment().is_none() {
        let is_apart = slo.percentiles().iter().any(|it| slo.limit(it.threshold.metric).is_none());
        let own = all_of(slo.written_thresholds().map(|threshold| bound(name(threshold), threshold)));
        return match own.non_empty().filter(|_| is_apart) {
            Some(own) => label::noted(all, say::only_these(own)),
            None => all,
        };
    }
    label::noted(
        all,
        say::borrowed(all_of(slo.thresholds().map(|threshold| bound(name(threshold), threshold)))),
    )
}

/// The sentence to open a report with, if the percentiles decide its verdict.
pub(crate) fn headline(report: &RunReport) -> Option<Text> {
    let slo = report.answers.percentile_slo.as_ref().filter(|slo| Some(slo.verdict) == report.verdict())?;
    let shares = [&report.answers.require, &report.answers.require_sessions];
    if shares.into_iter().flatten().any(|required| required.verdict >= slo.verdict) {
        return None;
    }
    if slo.verdict == RequireVerdict::Pass && slo.checks.len() > 1 {
        let values =
            slo.checks.iter().map(|check| say::is(check_name(check), value(check).unwrap_or_default()));
        return Some(say::all_met(list(values)));
    }
    slo.checks.iter().find(|check| check.verdict == slo.verdict).map(sentence)
}

/// A line for each percentile of the SLO, with its verdict, its value and what those rest on.
pub(crate) fn lines(report: &RunReport) -> Vec<(Text, Text)> {
    let checks = report.answers.percentile_slo.as_ref().map_or(&[][..], |slo| &slo.checks);
    if let ([only], Some(_)) = (checks, headline(report)) {
        return Vec::from_iter(only.reason.clone().non_empty().map(|reason| (say::percentiles(), reason)));
    }
    headed(checks.iter().map(|check| judged(check, sentences([sentence(check), check.reason.clone()]))))
}

/// The same for the two sides of a comparison, each with its name.
pub(crate) fn lines_of_sides(sides: [(Text, &Side); 2]) -> Vec<(Text, Text)> {
    headed(sides.iter().flat_map(|(name, side)| {
        side.percentile_slo.iter().flat_map(|slo| &slo.checks).map(move |check| {
            let doubt = (check.verdict == RequireVerdict::Inconclusive).then(|| check.reason.clone());
            judged(check, say::of_side(name, sentences([Some(sentence(check)), doubt])))
        })
    }))
}

/// The name and both values of each percentile that both sides were asked for, over their successful requests.
pub(crate) fn chosen_of_sides(a: &Side, b: &Side) -> Vec<(Text, [Text; 2])> {
    let mut rows = Vec::new();
    for metric in [Metric::Ttft, Metric::Tpot, Metric::E2e] {
        let (Some(a), Some(b)) = (a.percentiles_ms.get(metric.key()), b.percentiles_ms.get(metric.key()))
        else {
            continue;
        };
        rows.extend(a.completed.iter().filter_map(|(&statistic, &first)| {
            let values = [first, *b.completed.get(&statistic)?].map(|millis| or_dash(millis, decimal));
            Some((latency_name(metric, statistic), values))
        }));
    }
    rows
}

fn judged(check: &PercentileCheck, text: Text) -> Text {
    label::colon(Verdict::from(check.verdict).word(), text)
}

fn headed(texts: impl Iterator<Item = Text>) -> Vec<(Text, Text)> {
    [say::percentiles()].into_iter().chain(std::iter::repeat_with(Text::default)).zip(texts).collect()
}

/// How many more requests would let every percentile be judged, if too few is what keeps one from it.
pub(crate) fn more_requests(report: &RunReport) -> Option<u64> {
    let checks = report.answers.percentile_slo.iter().flat_map(|slo| &slo.checks);
    let open = checks.filter(|check| check.verdict == RequireVerdict::Inconclusive && check.tasks > 0);
    let all = report.counts.tasks.entered?;
    open.filter_map(|check| Some((check.tasks_needed? - check.tasks) * all / check.tasks)).max()
}

fn sentence(check: &PercentileCheck) -> Text {
    let (name, threshold) = (check_name(check), check.slo.threshold);
    let allowed = match threshold.speed() {
        Some(speed) => say::at_least_speed(speed.to_string()),
        None => Text::plain(threshold.limit.to_string()),
    };
    match value(check) {
        Some(value) => say::was(name, value, allowed),
        None if check.verdict == RequireVerdict::Fail && check.over > check.failed => say::slow_and_failed(
            name,
            allowed,
            words::whole(check.over),
            requests(check.tasks),
            words::whole(check.failed),
        ),
        None if check.verdict == RequireVerdict::Fail && check.failed > 0 => {
            say::lands_on_failure(name, requests(check.failed), allowed)
        }
        None => say::is_unknown(name, allowed),
    }
}

fn value(check: &PercentileCheck) -> Option<Text> {
    let (millis, threshold) = (check.value_ms.value?, check.slo.threshold);
    Some(if threshold.speed().is_some() {
        say::tokens_per_s(decimal(1e3 / millis.max(1e-6)))
    } else if millis < 1e3 {
        Text::plain(format!("{}ms", decimal(millis)))
    } else {
        Text::plain(format!("{}s", decimal(millis / 1e3)))
    })
}

fn check_name(check: &PercentileCheck) -> Text {
    let name = percentile_name(check.slo);
    match &check.class {
        Some(class) => say::in_class(name, class),
        None => name,
    }
}

pub(crate) fn term(limit: PercentileLimit) -> Text {
    bound(percentile_name(limit), limit.threshold)
}

fn percentile_name(PercentileLimit { threshold, written }: PercentileLimit) -> Text {
    match written {
        Statistic::Mean => say::mean_of(name(threshold)),
        Statistic::MAX if threshold.speed().is_some() => say::slowest_speed(),
        Statistic::MAX => say::max_of(name(threshold)),
        _ => say::percentile_of(name(threshold), written.to_string()),
    }
}

fn name(threshold: Threshold) -> Text {
    if threshold.speed().is_some() { say::speed() } else { describe::metric(threshold.metric) }
}

fn bound(name: Text, threshold: Threshold) -> Text {
    match threshold.speed() {
        Some(speed) => say::as_fast_as(name, speed.to_string()),
        None => label::within(name, threshold.limit.to_string()),
    }
}
