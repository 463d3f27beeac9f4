//! What was audited: a run of goodput's own, or an imported log.

use ledger::{Axis, Class, Configuration, Log, LogContents, Manifest, Pattern, StopReason, Units};
use serde::Serialize;

use crate::{Evidence, Provenance};

/// The `quality_gate` setting of a quality check that the user did not name.
pub(crate) const UNNAMED_GATE: &str = "unnamed";

/// Where a report's requests came from, and under what settings. It has a `log` or a `manifest`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RunSource {
    pub configuration: Configuration,
    pub log: Option<Log>,
    pub manifest: Option<Manifest>,
    pub provenance: Option<Provenance>,
}

impl RunSource {
    /// What its records can show.
    pub fn contents(&self) -> LogContents {
        self.log.as_ref().map_or(LogContents::LEDGER, |log| log.holds)
    }

    /// The kinds of its requests.
    pub fn units(&self) -> Units {
        let of_log = self.log.as_ref().map(|log| log.units);
        of_log.or(self.manifest.as_ref().map(|it| it.workload.units())).unwrap_or_default()
    }

    /// Whether it says when each request began and when it ended.
    pub fn has_timeline(&self) -> bool {
        self.contents().start_times && self.contents().end_times
    }

    /// How many replicas the run was measured on: one, unless it is declared.
    pub fn replicas(&self) -> u32 {
        self.configuration.get("replicas").and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// The GPUs of one replica, if they are declared.
    pub fn devices(&self) -> Option<u32> {
        self.configuration.get("devices")?.parse().ok()
    }

    /// The GPUs of all the replicas.
    pub fn gpus(&self) -> Option<u32> {
        Some(self.devices()?.saturating_mul(self.replicas()))
    }

    /// How its requests were sent, if it says.
    pub(crate) fn pattern(&self) -> Option<Pattern> {
        self.manifest.as_ref().map(Manifest::own_pattern).or_else(|| self.log.as_ref()?.pattern)
    }

    /// The concurrency or the rate that it says it was sent at.
    pub fn load(&self) -> Option<(Axis, f64)> {
        match self.pattern() {
            Some(Pattern::Open { rate, .. }) if rate.is_finite() => Some((Axis::Rate, rate)),
            _ => Some((Axis::Concurrency, self.concurrency()?.into())),
        }
    }

    /// The classes of a run's workload. A log has none.
    pub(crate) fn classes(&self) -> &[Class] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.workload.classes)
    }

    /// The number of users, if it was a closed loop.
    pub(crate) fn concurrency(&self) -> Option<u32> {
        match self.pattern() {
            Some(Pattern::Closed { concurrency }) => Some(concurrency),
            _ => self.configuration.get("concurrency")?.parse().ok(),
        }
    }

    /// The strongest evidence that a figure from its records can have.
    pub(crate) fn evidence(&self) -> Evidence {
        let is_simulated = self.manifest.as_ref().is_some_and(|manifest| manifest.server.simulated)
            || self.log.as_ref().is_some_and(|log| log.is_simulated);
        let has_unread = self.log.as_ref().is_some_and(|log| {
            let code = words::Code::UnreadLogColumns;
            log.findings.iter().any(|it| it.code == code)
                || log.inherited.iter().any(|it| it == code.as_str())
        });
        match (is_simulated, has_unread) {
            (true, _) => Evidence::Simulated,
            (false, true) => Evidence::Estimated,
            (false, false) => Evidence::Measured,
        }
    }
}

/// Which run this is, and how it ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    pub id: String,
    /// A digest of the configuration and the SLO. Repeats of one configuration share it.
    pub row: String,
    pub state: State,
    /// Null for a log, or a run that was killed.
    pub stop: Option<StopReason>,
    /// This and `attempts` count the whole ledger, warm-up and cool-down too.
    pub tasks: Option<u64>,
    pub attempts: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<Outage>,
    /// If the ledger could not be written to its end, the requests that were sent and that it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrecorded: Option<u64>,
}

/// A time during which a server was not there, in seconds from the start of the run and its warm-up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outage {
    pub url: String,
    pub from_s: f64,
    /// Null if it never came back.
    pub to_s: Option<f64>,
}

/// Whether a run reached its end, or is an imported log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Complete,
    Interrupted,
    Imported,
}
