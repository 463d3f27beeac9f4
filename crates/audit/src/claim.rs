//! Checks a vendor's claimed figures against the records. The two stand side by side, and are never averaged.

use std::collections::BTreeMap;

use ledger::{Metric, Quantity, Stat};
use words::{Effect, phrase};

use crate::explain::StatedSetup;
use crate::{Cause, CauseCode, ClaimCheck, ClaimVerdict, Evidence, Figure, RunReport, Tasks};

/// A claim may be rounded by this much. A share may not: 99% is not 98.1%.
const ROUNDING: f64 = 0.01;
const SHARE_ROUNDING: f64 = 0.0005;
/// How near a mistake must come to the claim to be its likely cause.
const LIKELY: f64 = 0.03;
const LIKELY_SHARE: f64 = 0.005;

impl RunReport {
    /// Checks each claimed figure. `other_runs` are the vendor's other logs, from which a number may have been taken.
    pub fn check_claims(&mut self, claim: &BTreeMap<Quantity, f64>, other_runs: &[RunReport]) {
        let stated = |quantity| claim.get(&quantity).copied();
        let setup =
            StatedSetup { seconds: stated(Quantity::Seconds), concurrency: stated(Quantity::Concurrency) };
        let mut checks: Vec<_> =
            claim.iter().map(|(&figure, &claimed)| self.check(figure, claimed)).collect();
        let is_result = |check: &ClaimCheck| !check.figure.is_count() && direction(check.figure).is_some();
        let supports_some =
            checks.iter().any(|check| is_result(check) && check.verdict == ClaimVerdict::Supported);
        for check in checks.iter_mut().filter(|check| check.verdict == ClaimVerdict::Contradicted) {
            let (figure, claimed) = (check.figure, check.claimed);
            let supports = |run: &&RunReport| run.check(figure, claimed).verdict == ClaimVerdict::Supported;
            if let Some(other) = other_runs.iter().find(supports) {
                check.causes.push(CauseCode::DifferentRuns.with(phrase::another_run(&other.run.id)));
            } else if check.causes.is_empty() {
                let within = if figure.is_share() { LIKELY_SHARE } else { LIKELY };
                check.causes = self.explain(figure, claimed, setup, within);
            }
            if check.causes.is_empty() {
                let may_be_mixed = supports_some && is_result(check);
                let mixed =
                    may_be_mixed.then(|| CauseCode::DifferentRuns.with(phrase::perhaps_another_run()));
                let cause = self.looser_cause(check).or(mixed);
                check.causes.push(cause.unwrap_or_else(|| CauseCode::Unknown.with(phrase::no_cause_found())));
            }
        }
        self.answers.claims = checks;
    }

    /// Withdraws its support from a rate that is written like 1.400 and is far below ours, since 1,400 may be meant.
    pub fn doubt_separators(&mut self, ambiguous: &[Quantity]) {
        for mut check in std::mem::take(&mut self.answers.claims) {
            let thousands = (check.claimed * 1000.0).round();
            if ambiguous.contains(&check.figure)
                && check.verdict == ClaimVerdict::Supported
                && check.found.value > Some(2.0 * check.claimed)
                && self.check(check.figure, thousands).verdict != ClaimVerdict::Supported
            {
                let message = phrase::may_be_thousands(check.claimed.to_string(), thousands.to_string());
                check.verdict = ClaimVerdict::NotCheckable;
                check.causes = vec![CauseCode::Unknown.with(message)];
            }
            self.answers.claims.push(check);
        }
    }

    /// How many times longer the median latency is once the requests that did not complete count as the slowest.
    /// `None` if the median is then one of them.
    fn median_shift(&self, metric: Metric) -> Option<f64> {
        let views = self.latency_ms.of(metric);
        let (all, completed) = views.entered.p50.zip(views.completed.p50)?;
        Some(if completed > 0.0 { all / completed } else { 1.0 })
    }

    fn check(&self, figure: Quantity, claimed: f64) -> ClaimCheck {
        let of_completed = self.figure(figure);
        let Tasks { entered, completed, .. } = self.counts.tasks;
        let has_lost = self.source.contents().records && completed < entered;
        // A mean has no place for a failure. So it is held to what failures do to the median, and fares as that does.
        let shift = match figure {
            Quantity::Latency(metric, Some(Stat::Mean)) if has_lost => self.median_shift(metric),
            _ => Some(1.0),
        };
        let found = match figure {
            _ if shift.is_none() => Figure::UNKNOWN,
            Quantity::Latency(metric, Some(stat)) if stat != Stat::Mean && self.source.contents().records => {
                Figure::new(self.latency_ms.of(metric).entered.get(stat), of_completed.evidence)
            }
            _ => of_completed,
        };
        let allows = |ours: f64| {
            let slack = match figure {
                _ if figure.is_share() => SHARE_ROUNDING,
                Quantity::Concurrency => 0.2 * claimed,
                Quantity::Seconds => 0.05 * claimed,
                _ => ROUNDING * claimed,
            };
            direction(figure).map_or((ours - claimed).abs(), |sign| (claimed - ours) * sign) <= slack
        };
        let unchecked = |code: CauseCode, message| (ClaimVerdict::NotCheckable, Some(code.with(message)));
        let needs_failures = figure.is_share()
            || matches!(figure, Quantity::Entered | Quantity::Failed)
            || matches!(figure, Quantity::Latency(_, stat) if stat != Some(Stat::Mean));
        let (verdict, cause) = match (found.value.zip(shift).map(|(ours, by)| ours * by), of_completed.value)
        {
            (_, None) => match figure {
                Quantity::Latency(metric, None) if self.latency_ms.of(metric).completed.p50.is_some() => {
                    let view = self.latency_ms.of(metric).completed;
                    unchecked(CauseCode::NoPercentile, phrase::no_percentile(view.p50, view.p99))
                }
                _ => unchecked(CauseCode::NotInLog, phrase::no_such_metric()),
            },
            _ if self.is_within_clock_step(figure, claimed) => {
                unchecked(CauseCode::OnlyBounded, phrase::within_clock_step())
            }
            (_, Some(ours)) if !allows(ours) && !of_completed.at_most.is_some_and(allows) => {
                (ClaimVerdict::Contradicted, None)
            }
            (_, Some(ours)) if !allows(ours) => unchecked(CauseCode::OnlyBounded, phrase::only_bounded()),
            _ if !self.source.contents().records => {
                unchecked(CauseCode::OnlyReported, phrase::only_reported())
            }
            _ if figure == Quantity::Seconds && found.evidence == Evidence::Reported => {
                unchecked(CauseCode::OnlyReported, phrase::only_stated_duration())
            }
            _ if found.evidence == Evidence::Assumed => {
                unchecked(CauseCode::OnlyAssumed, phrase::only_assumed())
            }
            (Some(ours), _) if allows(ours) && needs_failures && self.has_effect(Effect::Survivors) => {
                unchecked(CauseCode::SurvivorsOnly, phrase::only_successes())
            }
            (Some(ours), _) if allows(ours) => match self.forbids_support(figure) {
                Some(code) => unchecked(CauseCode::Unknown, phrase::ruled_out_by(code)),
                None => {
                    let caveat = CauseCode::OnlyReported.with(phrase::only_stated_duration());
                    (ClaimVerdict::Supported, (found.evidence == Evidence::Reported).then_some(caveat))
                }
            },
            _ if has_lost => {
                let [entered, completed] = [entered, completed].map(Option::unwrap_or_default);
                let message = phrase::covers_successes(completed, entered - completed);
                (ClaimVerdict::Contradicted, Some(CauseCode::FailuresLeftOut.with(message)))
            }
            _ => unchecked(CauseCode::OnlyBounded, phrase::only_bounded()),
        };
        ClaimCheck { figure, claimed, found, verdict, causes: cause.into_iter().collect() }
    }

    /// What would account for the claim without reproducing it exactly.
    fn looser_cause(&self, check: &ClaimCheck) -> Option<Cause> {
        let ClaimCheck { figure, claimed, found, .. } = *check;
        if let Quantity::Latency(metric, _) = figure {
            let view = self.latency_ms.of(metric).completed;
            let holds = |stat| Some((stat, view.get(stat).filter(|&ms| ms <= claimed)?));
            let (stat, _) = Stat::ALL.into_iter().filter_map(holds).max_by(|a, b| a.1.total_cmp(&b.1))?;
            return Some(CauseCode::AnotherPercentile.with(phrase::another_percentile(stat.key())));
        }
        if !matches!(figure, Quantity::Goodput | Quantity::OutputRate) {
            return None;
        }
        let ratio = claimed / found.value?;
        if (2.0..=1024.0).contains(&ratio.round()) && (ratio - ratio.round()).abs() < 0.02 {
            return Some(CauseCode::TimesConcurrency.with(phrase::whole_multiple(ratio.round() as u64)));
        }
        let peak = self.flow.peak_output_tokens_per_s.filter(|&peak| claimed <= peak * (1.0 + LIKELY))?;
        Some(CauseCode::AnotherDuration.with(phrase::best_stretch(peak, self.flow.peak_seconds)))
    }
}

/// 1 where more is better, -1 where less is, and `None` for a condition of the test.
fn direction(figure: Quantity) -> Option<f64> {
    match figure {
        Quantity::Latency(..) | Quantity::Failed | Quantity::WordErrorRate => Some(-1.0),
        Quantity::Seconds | Quantity::Concurrency => None,
        _ if figure.is_count() => None,
        _ => Some(1.0),
    }
}
