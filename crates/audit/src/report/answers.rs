//! The answers to what a reader may ask of a run: a required attainment, a vendor's claims, cost and energy.

use ledger::Quantity;
use serde::Serialize;
use words::{Text, Unit};

use super::scenario::{Cost, Rent, Scenario};
use crate::keys::keyed_by_unit;
use crate::{Bill, Figure, PercentileSlo};

/// The answers to a reader's questions. Each is present only if asked for, though the server's metrics may give
/// energy.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Answers {
    pub require: Option<Requirement>,
    /// Its shares and counts are of sessions.
    pub require_sessions: Option<Requirement>,
    pub percentile_slo: Option<PercentileSlo>,
    pub claims: Vec<ClaimCheck>,
    pub scenario: Option<Scenario>,
    pub cost: Option<Cost>,
    pub energy: Option<Energy>,
}

impl Answers {
    /// The GPU cost that was given.
    pub fn rent(&self) -> Option<&Rent> {
        self.cost.as_ref()?.rent.as_ref()
    }

    /// What the requests cost at the token prices that were given.
    pub fn bill(&self) -> Option<&Bill> {
        self.cost.as_ref()?.bill.as_ref()
    }

    /// The shares of requests and of sessions that are required.
    pub fn required(&self) -> [Option<f64>; 2] {
        [&self.require, &self.require_sessions].map(|it| it.as_ref().map(|required| required.attainment))
    }
}

/// Whether the attainment that `--require` asks for is confirmed at 95% confidence.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Requirement {
    /// The share of requests that must be good.
    pub attainment: f64,
    pub verdict: RequireVerdict,
    /// This and `upper` are one-sided 95% bounds on the true attainment.
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    /// The effective sample size: how many independent requests would say as much.
    pub effective_tasks: Option<f64>,
    /// How many more requests would settle an inconclusive verdict, if the share stayed as it is.
    pub more_tasks: Option<u64>,
    pub reason: Text,
}

/// The verdict on a required attainment, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequireVerdict {
    Pass,
    #[default]
    Inconclusive,
    Fail,
}

/// One figure that a vendor claims, checked against the records.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClaimCheck {
    pub figure: Quantity,
    pub claimed: f64,
    /// What the records give. A percentile is over all requests, and is null if it lands on one that did not
    /// complete.
    pub found: Figure,
    pub verdict: ClaimVerdict,
    /// The likely causes of a contradiction, or why it cannot be checked.
    pub causes: Vec<Cause>,
}

/// Whether the records bear a claim out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimVerdict {
    Supported,
    Contradicted,
    NotCheckable,
}

/// Why someone else's figure differs from ours, or why it cannot be checked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    pub code: CauseCode,
    pub message: Text,
}

/// The energy used in the window, and for each unit of good work.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct Energy {
    #[serde(skip)]
    pub unit: Unit,
    /// What the meter covers.
    pub boundary: Text,
    pub joules: Figure,
    pub mean_watts: Figure,
    #[serde(rename = "joules_per_good_token")]
    pub joules_per_unit: Figure,
    #[serde(rename = "kwh_per_million_good_tokens")]
    pub kwh_per_lot: Figure,
}

/// A figure from another tool's summary, beside ours from its records.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolFigure {
    pub figure: Quantity,
    pub reported: f64,
    pub recomputed: Option<f64>,
    /// Why they differ. Null where they agree, or there is nothing to compare.
    pub difference: Option<Text>,
}

impl ToolFigure {
    pub(crate) fn differs_by(&self, share: f64) -> bool {
        let allowed = |ours: f64| if self.figure.is_count() { 0.5 } else { share * ours };
        self.recomputed.is_some_and(|ours| (self.reported - ours).abs() > allowed(ours))
    }
}

/// The kinds of [`Cause`]: first the mistakes that reproduce a figure, then the reasons why one cannot be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseCode {
    InputAdded,
    MissesCounted,
    FailuresLeftOut,
    SystemRate,
    TimesConcurrency,
    AnotherDuration,
    AnotherPercentile,
    WaitLeftOut,
    DifferentRuns,
    Unknown,
    NoPercentile,
    NotInLog,
    OnlyBounded,
    OnlyReported,
    OnlyAssumed,
    SurvivorsOnly,
}

impl Cause {
    pub(crate) fn failures_left_out() -> Self {
        CauseCode::FailuresLeftOut.with(words::phrase::failures_left_out())
    }
}

impl CauseCode {
    pub(crate) fn with(self, message: Text) -> Cause {
        Cause { code: self, message }
    }
}

keyed_by_unit!(Energy);
