//! The verdict of `--max-regression`: whether B is worse than A by more than is allowed.

use ledger::{Metric, Quantity, Units};
use serde::Serialize;
use words::Unit;

use super::Change;

/// How far B's share of successful requests may fall before its latency is in doubt, unless `success=` says.
const TOLERATED_FAILURES: f64 = 0.01;

/// How much worse B may be, as shares of A's figures.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MaxRegression {
    /// A share with no name. It holds for goodput and attainment, unless they have their own.
    pub bare: Option<f64>,
    pub named: Vec<(Quantity, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegressionGate {
    /// The share that was given with no name.
    pub max_regression: Option<f64>,
    /// Unknown where the evidence cannot tell, which does not pass.
    pub regressed: Option<bool>,
    pub limits: Vec<RegressionLimit>,
}

/// The gate's verdict on one figure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RegressionLimit {
    pub figure: Quantity,
    pub max_regression: f64,
    pub regressed: Option<bool>,
    /// It is within its threshold, but B failed so many more requests that this may be why.
    #[serde(skip)]
    pub is_of_survivors: bool,
}

impl MaxRegression {
    pub(super) fn check_for(&self, units: Units) -> Result<(), String> {
        let is_of_tokens = |&(figure, _): &(Quantity, f64)| match figure {
            Quantity::UserRate => !units.generates(),
            Quantity::Latency(metric, _) => metric != Metric::E2e && units.headline() == Unit::Inputs,
            _ => false,
        };
        if self.named.iter().any(is_of_tokens) {
            return Err("--max-regression names a metric of output tokens, which these runs do not have. Gate goodput, throughput, attainment, success or e2e".into());
        }
        Ok(())
    }

    pub(super) fn limits(&self, unit: Unit) -> Vec<(Quantity, f64)> {
        let unnamed = [Quantity::Goodput, Quantity::Attainment]
            .into_iter()
            .filter(|figure| self.named.iter().all(|(named, _)| named != figure));
        let all = unnamed.filter_map(|figure| Some((figure, self.bare?))).chain(self.named.iter().copied());
        all.map(|(figure, share)| (figure.in_unit(unit), share)).collect()
    }

    pub(super) fn judge(&self, changes: &[Change], unit: Unit, can_pass: bool) -> RegressionGate {
        let change = |figure| changes.iter().find(|change| change.figure == figure);
        let tolerated = self.named.iter().find(|(figure, _)| *figure == Quantity::SuccessShare);
        let tolerated = tolerated.map_or(TOLERATED_FAILURES, |&(_, share)| share);
        let fails_more =
            change(Quantity::SuccessShare).and_then(|it| it.change).is_some_and(|it| it < -tolerated);
        let limit = |(figure, max_regression)| {
            let is_latency = matches!(figure, Quantity::Latency(..));
            let judge = if is_latency { rose } else { fell };
            let regressed = change(figure).and_then(|change| judge(change, max_regression));
            // These are of the requests that succeeded, so a server could improve them by failing the slow ones.
            let is_of_survivors =
                fails_more && (is_latency || figure == Quantity::UserRate) && regressed == Some(false);
            let regressed = regressed.filter(|_| !is_of_survivors);
            RegressionLimit { figure, max_regression, regressed, is_of_survivors }
        };
        let limits: Vec<_> = self.limits(unit).into_iter().map(limit).collect();
        let any_is = |regressed| limits.iter().any(|limit| limit.regressed == regressed);
        let regressed =
            if any_is(Some(true)) { Some(true) } else { (can_pass && !any_is(None)).then_some(false) };
        RegressionGate { max_regression: self.bare, regressed, limits }
    }
}

/// Whether a figure fell by more than a share. A fall that might be chance is neither confirmed nor ruled out.
fn fell(Change { a, b, beyond_noise, .. }: &Change, share: f64) -> Option<bool> {
    let (lowest_floor, highest_floor) = (a.value? * (1.0 - share), a.upper()? * (1.0 - share));
    if b.value? >= highest_floor {
        Some(false)
    } else {
        (b.upper()? < lowest_floor && (*beyond_noise)?).then_some(true)
    }
}

/// As [`fell`], for a latency, which is never only a bound.
fn rose(Change { a, b, beyond_noise, .. }: &Change, share: f64) -> Option<bool> {
    if b.value? <= a.value? * (1.0 + share) { Some(false) } else { (*beyond_noise)?.then_some(true) }
}
