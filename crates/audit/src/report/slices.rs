//! The figures of each group and period that `--by` and `--every` ask for, and the error budget.

use std::collections::BTreeMap;

use ledger::Slo;
use serde::Serialize;
use words::{Text, Unit};

use super::answers::Requirement;
use super::counts::{Misses, Tasks, Tokens};
use super::figures::{Figures, Latencies};
use crate::{Figure, LengthReport};

/// The requests, divided as the reader asked. What was not asked for is left out of the JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Slices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_budget: Option<ErrorBudget>,
    /// The fields that the groups are by.
    #[serde(skip)]
    pub by: Vec<String>,
    /// From the most requests to the fewest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<FieldGroup>>,
    /// The verdict on the group that did worst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_groups: Option<Requirement>,
    /// In the order of time, with none left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub periods: Option<Vec<Period>>,
    /// The worst first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_periods: Option<Vec<WorstPeriod>>,
    /// The time zone of the periods, if they follow the clock.
    #[serde(skip)]
    pub zone: Option<String>,
    /// There would be more periods than a report holds, so it has none.
    #[serde(skip)]
    pub has_too_many_periods: bool,
}

/// The misses that a target allows, and how much of that allowance the requests used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ErrorBudget {
    /// The share of requests that should be good.
    pub target: f64,
    pub allowed_misses: f64,
    /// Misses over allowed misses. Above 1, the target is missed.
    pub spent: Figure,
}

/// The figures of some of the requests.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Slice {
    pub name: String,
    #[serde(skip_serializing_if = "Unit::is_tokens")]
    pub unit: Unit,
    pub tasks: Tasks,
    pub misses: Misses,
    pub tokens: Tokens,
    pub figures: Figures,
    /// Its share of misses over the share that the target allows.
    pub burn_rate: Figure,
    /// Its misses over those that the target allows all the requests.
    pub budget_share: Figure,
    pub latency_ms: Latencies,
    pub lengths: LengthReport,
}

/// The requests that have the same value of each field. Rates are over the whole window.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldGroup {
    #[serde(flatten)]
    pub slice: Slice,
    /// A missing value is null. The group of those beyond the limit on groups has no fields.
    pub fields: BTreeMap<String, Option<String>>,
    /// Null for that group, whose requests may have different ones.
    pub slo: Option<Slo>,
    pub require: Option<Requirement>,
}

/// The requests that were scheduled in one stretch of time, and the tokens that were delivered in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Period {
    #[serde(flatten)]
    pub slice: Slice,
    /// The part of it that the window covers, counted as the window's own start is.
    pub start_s: f64,
    pub seconds: f64,
    /// Its name for people.
    #[serde(skip)]
    pub label: String,
}

/// A period that missed the target, and how it differed from those that went well.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WorstPeriod {
    pub name: String,
    /// Its place in `periods`.
    pub index: usize,
    pub causes: Vec<Difference>,
}

/// One way in which a period stands out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub code: DifferenceCode,
    pub value: f64,
    /// The median of the periods that went well.
    pub usual: f64,
    pub message: Text,
}

/// What a [`Difference`] is in, and so the unit of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceCode {
    /// The share of requests that did not complete.
    Errors,
    /// Requests a second.
    Load,
    /// The mean input tokens.
    LongPrompts,
    /// The mean output tokens.
    LongAnswers,
    /// The share of input tokens that the prefix cache served.
    CacheMisses,
}

impl Slices {
    /// The verdict on each group, if an attainment was required.
    pub fn requirements(&self) -> impl Iterator<Item = (&FieldGroup, &Requirement)> {
        self.groups.iter().flatten().filter_map(|group| Some((group, group.require.as_ref()?)))
    }
}
