//! What a tuning found.

use ledger::{Nanos, Slo};
use serde::Serialize;
use words::{Finding, Text};

use super::batch::BatchAdvice;
use super::evaluate::Setup;
use super::search::Tried;
use super::{FleetCost, Lever, Outcome, Policy, Survival, Timeline, TuningCost};
use crate::{Kustomization, Platform, Profile, Signal};

/// A change to the deployment is pointed out if it saves this share of the replica-hours.
const LARGE_SAVING: f64 = 0.1;

/// Why a candidate is in the comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The best policy that the search found.
    Winner,
    /// The policy that the GKE guide starts from.
    Guide,
    /// The user's own autoscaler.
    Present,
    /// The smallest fleet that is enough with no autoscaler.
    Fixed,
    /// The cheapest way to meet the SLO on an ordinary day, whatever happens on a bad one.
    Unprotected,
}

/// One way to run the fleet, and how it did.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub role: Role,
    /// The user's own HPA and a fixed fleet have none.
    pub policy: Option<Policy>,
    /// The minimum and the maximum.
    pub replicas: [u32; 2],
    /// In split serving, those of the pool that only prefills. `replicas` are then those that decode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefill_replicas: Option<[u32; 2]>,
    pub slots: Option<u32>,
    pub chosen_on: Outcome,
    pub held_out: Outcome,
    /// Whether it meets the requirement on the held-out traffic.
    pub meets: bool,
    /// Whether it survives every bad day that is required.
    pub survives: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<FleetCost>,
    #[serde(skip)]
    pub(super) setup: Setup,
}

/// What it costs to survive the required bad days.
#[derive(Debug, Serialize)]
pub struct Safety {
    pub unprotected: Candidate,
    /// The replica-hours that the advice uses beyond it, as a share of its own.
    pub extra_share: f64,
}

/// The result of `hpa tune`.
#[derive(Debug, Serialize)]
pub struct Tuning {
    pub format: u32,
    pub kind: &'static str,
    pub evidence: &'static str,
    /// One for each class of traffic.
    pub slo: Vec<Slo>,
    pub require: f64,
    /// What the held-out traffic was, in words.
    pub held_out: Text,
    pub profile: Profile,
    /// The winner or the fixed fleet: the cheaper of those that meet the requirement on the held-out traffic.
    pub recommended: Option<Role>,
    pub candidates: Vec<Candidate>,
    /// The share of requests that must be good on a bad day, and for how long from when it goes wrong.
    pub require_on_bad_day: f64,
    pub bad_day_ns: Nanos,
    /// Empty if the traffic is too heavy to try them.
    pub bad_days: Vec<Survival>,
    /// `None` if surviving costs nothing.
    pub safety: Option<Safety>,
    /// The largest saving first.
    pub levers: Vec<Lever>,
    /// Present if a price was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<TuningCost>,
    pub batch: BatchAdvice,
    /// The best policy on each set of metrics, on the traffic that it was chosen on.
    pub by_metric: Vec<Tried>,
    pub policies_tried: usize,
    pub platform: Platform,
    pub findings: Vec<Finding>,
    /// Whether the arrivals are of sessions, and not of single requests.
    #[serde(skip)]
    pub has_sessions: bool,
    /// Whether the slow replicas of a bad day come from the fit, and are not assumed.
    #[serde(skip)]
    pub knows_error: bool,
    /// For charts: every policy's mean replicas and attainment.
    #[serde(skip)]
    pub tried: Vec<(f64, f64)>,
    /// For charts: the winner on one held-out sample.
    #[serde(skip)]
    pub timeline: Timeline,
    /// For charts: what the winner's first metric measures, and its target.
    #[serde(skip)]
    pub timeline_metric: (Signal, f64),
    /// Whoever writes the manifests fills it in.
    #[serde(skip)]
    pub output: TuningOutput,
}

/// What a report needs in order to say how to apply a tuning, or to repeat it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TuningOutput {
    pub folder: String,
    /// Empty where the best policy never scales.
    pub routes: Vec<Kustomization>,
    /// What is scaled, and any prefill pool, as `kubectl` names them.
    pub workloads: [String; 2],
    pub namespace: String,
    /// The flags of the command, with secrets masked.
    pub flags: Vec<String>,
}

impl Tuning {
    /// The share of the fixed fleet's cost that the best policy saves.
    pub fn saving(&self) -> Option<f64> {
        let cost = |role| Some(self.of(role)?.held_out.mean_replicas);
        Some(1.0 - cost(Role::Winner)? / cost(Role::Fixed)?)
    }

    /// Whether its traffic may be only a part of the real load, and so sizes no fleet.
    pub fn is_of_part(&self) -> bool {
        self.findings
            .iter()
            .any(|it| matches!(it.code, words::Code::SampledTrace | words::Code::IncompleteTrace))
    }

    pub fn of(&self, role: Role) -> Option<&Candidate> {
        let unprotected = self.safety.as_ref().map(|it| &it.unprotected);
        self.candidates.iter().chain(unprotected).find(|candidate| candidate.role == role)
    }

    /// The change to the deployment that saves the most, if that is much, or that meets the SLO where nothing else does.
    pub fn best_lever(&self) -> Option<&Lever> {
        self.levers
            .iter()
            .find(|it| it.acceptable && (it.saving >= LARGE_SAVING || self.recommended.is_none()))
    }
}
