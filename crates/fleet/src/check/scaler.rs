//! An autoscaler of any kind, as the HPA that it amounts to.

use serde_json::Value;
use words::{Text, fragment, manifests as say};

use super::document::{Document, group, has_entry};
use super::found::Found;
use super::input::Input;
use super::objects::Objects;
use super::{aibrix, hpa, keda, kserve};
use crate::hpa::Spec;

/// The most metrics of one autoscaler, since each is looked up among all the rules.
const MOST_METRICS: usize = 100;

/// Whose object an autoscaler is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Hpa,
    Keda,
    KServe,
    AiBrix,
}

/// What an autoscaler scales.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    /// One role of an AIBrix StormService.
    pub role: Option<String>,
}

/// A metric of CPU or host memory.
pub(super) struct Resource {
    pub name: String,
    /// Whether its target is a share of what the pods request.
    pub is_utilization: bool,
    /// The one container that it reads, where it does not read them all.
    pub container: Option<String>,
}

pub(super) struct Scaler {
    pub kind: Kind,
    pub target: Target,
    /// Its minimum is at least 1.
    pub spec: Spec,
    pub can_be_zero: bool,
    /// One for each of the spec's metrics.
    pub inputs: Vec<Input>,
    pub resources: Vec<Resource>,
    /// Whether it also scales on something that is not read, such as a schedule or a message queue.
    pub has_other_inputs: bool,
    /// Why a cluster would refuse it or could not act on it, though its meaning is clear enough to simulate.
    pub refusal: Option<Text>,
    /// What was found in reading it.
    pub found: Found,
}

impl Scaler {
    pub fn new(kind: Kind, target: Target, spec: Spec) -> Self {
        Self {
            kind,
            target,
            spec,
            can_be_zero: false,
            inputs: Vec::new(),
            resources: Vec::new(),
            has_other_inputs: false,
            refusal: None,
            found: Found::default(),
        }
    }

    /// The autoscalers of a document, or why each cannot be read. What is left unread is named in `found`.
    pub fn all_in(document: &Document, objects: &Objects, found: &mut Found) -> Vec<Result<Self, Text>> {
        let is_long = |key: &str, list: &Value| {
            ["metrics", "triggers", "metricsSources"].contains(&key)
                && list.as_array().is_some_and(|it| it.len() > MOST_METRICS)
        };
        if has_entry(&document.body["spec"], &is_long) {
            found.not_checked(say::too_many_metrics(MOST_METRICS));
            return Vec::new();
        }
        match document.kind() {
            "HorizontalPodAutoscaler" => vec![hpa::read(document, objects)],
            "ScaledObject" => vec![keda::read(document)],
            "PodAutoscaler" if !document.group().contains("knative") => vec![aibrix::read(document, objects)],
            _ if kserve::is_service(document) => kserve::read(document, found),
            other => {
                if may_scale(document) {
                    found.not_checked(say::unread_kind(other));
                }
                Vec::new()
            }
        }
    }

    /// Whether it scales on CPU or host memory alone.
    pub fn has_only_resources(&self) -> bool {
        self.inputs.is_empty() && !self.has_other_inputs
    }
}

/// Whether an object of a kind that is not read seems to scale something.
fn may_scale(document: &Document) -> bool {
    let is_setting = |key: &str, _: &Value| {
        let key = key.to_lowercase();
        ["scaletargetref", "maxreplicas", "maxreplicacount", "autoscaling"].contains(&&*key)
            || key.starts_with("autoscaling.knative.dev/")
    };
    let kind = document.kind().to_lowercase();
    // A kind that is read but misspelt is reported as that.
    !["", "customresourcedefinition", "autoscalingmetric", "horizontalpodautoscaler", "scaledobject"]
        .contains(&&*kind)
        && (kind.contains("scale") || has_entry(&document.body["spec"], &is_setting))
}

impl Target {
    /// Reads a `scaleTargetRef`. Where that names no kind, it is KEDA's default.
    pub fn read(document: &Document) -> Result<Self, Text> {
        let spec = &document.body["spec"];
        let reference = &spec["scaleTargetRef"];
        let name =
            reference["name"].as_str().filter(|it| !it.is_empty()).ok_or_else(fragment::no_scale_target)?;
        Ok(Self {
            kind: reference["kind"].as_str().unwrap_or("Deployment").into(),
            name: name.into(),
            namespace: document.namespace().map(str::to_owned),
            role: spec["subTargetSelector"]["roleName"].as_str().map(str::to_owned),
        })
    }

    /// Refuses an API version in which the controller would not find the target's kind.
    pub fn check_api_version(&self, given: &str) -> Result<(), Text> {
        let wanted = match &*self.kind {
            "Deployment" | "StatefulSet" | "ReplicaSet" => "apps/v1",
            "LeaderWorkerSet" => "leaderworkerset.x-k8s.io/v1",
            "DaemonSet" | "Pod" | "Service" | "Job" => return Err(say::not_scalable(&self.kind)),
            lower @ ("deployment" | "statefulset") => return Err(say::not_scalable(lower)),
            _ => return Ok(()),
        };
        // OpenKruise has a StatefulSet of its own.
        if group(given) == group(wanted) || group(given) == "apps.kruise.io" {
            return Ok(());
        }
        Err(say::target_api_version(&self.kind, wanted))
    }

    pub fn may_be(&self, other: &Self) -> bool {
        let agree =
            |own: &Option<String>, other: &Option<String>| own.is_none() || other.is_none() || own == other;
        (&self.kind, &self.name) == (&other.kind, &other.name)
            && agree(&self.namespace, &other.namespace)
            && agree(&self.role, &other.role)
    }
}
