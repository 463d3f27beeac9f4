//! The verdicts on an SLO's percentiles, and the percentiles that a reader asked to see.

use std::collections::BTreeMap;

use ledger::{Metric, PercentileLimit, Statistic};
use serde::Serialize;
use words::Text;

use crate::percentiles::PercentileSample;
use crate::{Figure, RequireVerdict};

/// The verdict on the percentiles of an SLO. It says nothing of whether any one request met every threshold.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PercentileSlo {
    /// The worst of its checks' verdicts.
    pub verdict: RequireVerdict,
    pub checks: Vec<PercentileCheck>,
}

/// One threshold on a percentile or a mean, held against all the requests that it applies to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PercentileCheck {
    /// The class whose own SLO it is.
    pub class: Option<String>,
    pub slo: PercentileLimit,
    pub metric: Metric,
    pub stat: Statistic,
    pub threshold_ms: f64,
    /// Unknown if it lands on a request with no such latency, such as one that failed.
    pub value_ms: Figure,
    /// Of the value as observed.
    pub verdict: RequireVerdict,
    /// The verdict also holds at 95% confidence. A maximum has no such bound.
    pub confirmed: Option<bool>,
    pub tasks: u64,
    /// The requests that completed and were over the threshold.
    pub over: u64,
    /// The requests that never had this latency, and so rank as the slowest.
    pub failed: u64,
    /// The requests needed to judge this percentile at all, where there were fewer.
    pub tasks_needed: Option<u64>,
    /// What the verdict rests on, besides the value.
    pub reason: Text,
    #[serde(skip)]
    pub(crate) sample: PercentileSample,
}

/// The statistics that `--percentiles` names, in milliseconds, for each latency by its key.
pub type ChosenPercentiles = BTreeMap<&'static str, ChosenViews>;

/// Some statistics of one latency, over the successful requests and over all of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChosenViews {
    pub completed: BTreeMap<Statistic, Option<f64>>,
    pub entered: BTreeMap<Statistic, Option<f64>>,
}
