//! The SLO that a report judges requests by.

use std::collections::BTreeMap;

use ledger::{Metric, Nanos, Slo, Units};
use serde::Serialize;
use words::Unit;

/// The SLO that requests were judged by, with any class's own, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AppliedSlo {
    pub limits: Slo,
    /// The classes that have limits of their own, in place of those.
    pub classes: BTreeMap<String, Slo>,
    pub source: SloSource,
    pub scope: Scope,
    /// Every class has limits of its own, so `limits` applies to no request.
    #[serde(skip)]
    pub is_by_class: bool,
    /// The classes are groups that `--group-slo` named.
    #[serde(skip)]
    pub is_by_group: bool,
    /// A good request's answer must also be free of corruption.
    #[serde(skip)]
    pub checks_output: bool,
    /// The kinds of request that it judges.
    #[serde(skip)]
    pub units: Units,
    /// The classes whose SLO is the default of their kind.
    #[serde(skip)]
    pub defaulted: Vec<String>,
    /// The SLO as it was given, where only a part of it applies to the requests that embed or rerank.
    #[serde(skip)]
    pub(crate) narrowed: Option<Slo>,
}

impl AppliedSlo {
    /// Each SLO that applies to some request, with its class if it is a class's own.
    pub fn all(&self) -> impl Iterator<Item = (Option<&String>, &Slo)> {
        let shared = (!self.is_by_class).then_some((None, &self.limits));
        shared.into_iter().chain(self.classes.iter().map(|(name, slo)| (Some(name), slo)))
    }

    /// The SLO that applies to a request of this class.
    pub fn of_class(&self, class: Option<&str>) -> &Slo {
        class.and_then(|class| self.classes.get(class)).unwrap_or(&self.limits)
    }

    /// The limit on a metric, if every request has the same SLO.
    pub fn shared_limit(&self, metric: Metric) -> Option<Nanos> {
        if self.classes.is_empty() { self.limits.limit(metric) } else { None }
    }

    pub fn has_turnaround(&self) -> bool {
        self.all().any(|(_, slo)| slo.turnaround().is_some())
    }

    /// The thresholds that decide goodput, in one spelling: `speed=20` and `tpot=50ms` are the same.
    pub(crate) fn per_request(&self) -> String {
        let shared = Slo::per_request(self.limits.limits()).to_string();
        // A class's own SLO is among a run's settings, and its default is not.
        let defaults = self.defaulted.iter().map(|name| format!("; {name}: {}", self.of_class(Some(name))));
        shared + &String::from_iter(defaults)
    }

    /// A value of `--slo` that suits its requests, for a suggested command. `of_tokens` is that for text generation.
    pub fn example<'a>(&self, of_tokens: &'a str) -> &'a str {
        match self.units.leading() {
            Unit::Inputs if !self.units.has(Unit::AudioSeconds) => "e2e=200ms",
            Unit::Tokens => of_tokens,
            _ => "e2e=3s",
        }
    }

    /// The value of `--slo` that gives another run this SLO. The defaults of several classes need none.
    pub fn as_flag(&self) -> Option<&Slo> {
        let is_by_default = self.source == SloSource::Default && self.units != Units::default();
        (!is_by_default).then_some(&self.limits)
    }

    /// The limits that mean something for all the requests together. In a mix of kinds, one kind's end-to-end limit says
    /// nothing of another that has none.
    pub(crate) fn pooled(&self) -> Slo {
        let is_partial = self.units.headline() == Unit::Requests
            && self.all().any(|(_, slo)| slo.limit(Metric::E2e).is_none());
        Slo::per_request(self.loosest().limits().filter(|&(metric, _)| metric != Metric::E2e || !is_partial))
    }

    /// Each limit that any request is held to, at its longest.
    pub(crate) fn loosest(&self) -> Slo {
        let longest = |metric| Some((metric, self.all().filter_map(|(_, slo)| slo.limit(metric)).max()?));
        Slo::per_request(Metric::ALL.into_iter().filter_map(longest))
    }
}

/// Whether a good request must also pass a quality check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Scope {
    #[serde(rename = "latency only")]
    Latency,
    #[serde(rename = "latency and quality")]
    LatencyAndQuality,
}

/// Where the SLO came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SloSource {
    /// Given for this report.
    Report,
    Run,
    Default,
}
