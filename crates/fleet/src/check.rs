//! What would keep a user's autoscaler from working, found in its manifests.

mod collection;
mod found;
mod scaler;
mod targets;

use serde::Serialize;
use serde_json::Value;
pub use words::Severity;
use words::{Code, Finding, Text, trap};

use self::found::Found;
use self::scaler::{AdapterRule, Scaler};
use crate::hpa::Metric;
use crate::query::Query;
use crate::{Autoscaler, LARGEST_FLEET};

/// One object of a manifest. YAML that a ConfigMap holds is a document too.
pub struct Document {
    pub file: String,
    pub body: Value,
}

/// The result of `hpa check`.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub format: u32,
    /// How many HPAs and ScaledObjects there were.
    pub autoscalers: usize,
    /// The faults first.
    pub findings: Vec<Problem>,
    /// The files and folders, as the user named them. Whoever read them fills them in.
    #[serde(skip)]
    pub paths: Vec<String>,
}

/// A warning about one object of a manifest.
#[derive(Debug, Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// The file and the object.
    pub place: String,
    pub code: Code,
    pub message: Text,
}

impl Document {
    fn place(&self) -> String {
        let parts = [Some(&*self.file), self.body["kind"].as_str(), self.body["metadata"]["name"].as_str()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// Whether this is another autoscaler of the same workload.
    fn rivals(&self, other: &Self) -> bool {
        let agree = |path| self.body.pointer(path) == other.body.pointer(path);
        self.is_scaler()
            && ["/spec/scaleTargetRef/name", "/metadata/namespace"].into_iter().all(agree)
            && !["/kind", "/metadata/name"].into_iter().all(agree)
    }

    fn is_scaler(&self) -> bool {
        self.body["kind"] == "HorizontalPodAutoscaler" || self.body["kind"] == "ScaledObject"
    }
}

/// Checks the documents together. `None` if they hold nothing that bears on autoscaling.
pub fn check(documents: &[Document]) -> Option<Checked> {
    let rules: Vec<_> = documents.iter().flat_map(|it| AdapterRule::all_in(&it.body)).collect();
    let knows_rules = !rules.is_empty() && rules.iter().all(|rule| rule.exposed.is_some());
    let is_deployment = |body: &&Value| body["kind"] == "Deployment" || body["kind"] == "StatefulSet";
    let deployments: Vec<_> = documents.iter().map(|it| &it.body).filter(is_deployment).collect();
    let mut findings = Vec::new();
    for document in documents {
        let body = &document.body;
        let mut found = Found::default();
        if document.is_scaler() {
            found.add_if(documents.iter().any(|other| other.rivals(document)), trap::two_autoscalers);
            match Scaler::read(body, &rules) {
                Ok(scaler) => {
                    targets::check(&scaler, body, knows_rules, &mut found);
                    collection::check_target(&scaler, body, &deployments, &mut found);
                }
                Err(problem) => found.add(trap::rejected(problem)),
            }
        }
        collection::check_monitoring(body, &deployments, &mut found);
        for rule in AdapterRule::all_in(body) {
            collection::check_rule(&rule, &mut found);
        }
        for (severity, Finding { code, message }) in found.0 {
            findings.push(Problem { severity, place: document.place(), code, message });
        }
    }
    findings.sort_by_key(|problem| problem.severity);
    let autoscalers = documents.iter().filter(|it| it.is_scaler()).count();
    let is_relevant =
        autoscalers + rules.len() > 0 || documents.iter().any(|it| it.body["kind"] == "PodMonitoring");
    is_relevant.then_some(Checked { format: 1, autoscalers, findings, paths: Vec::new() })
}

/// The one autoscaler among the documents, in the form that is simulated. `memory_bytes` is one replica's.
pub fn autoscaler_in(documents: &[Document], memory_bytes: Option<f64>) -> Result<Autoscaler, String> {
    let rules: Vec<_> = documents.iter().flat_map(|it| AdapterRule::all_in(&it.body)).collect();
    let [only] = documents.iter().filter(|it| it.is_scaler()).collect::<Vec<_>>()[..] else {
        return Err("give exactly one HorizontalPodAutoscaler or ScaledObject, with any adapter rules".into());
    };
    let scaler = Scaler::read(&only.body, &rules).map_err(|problem| problem.to_string())?;
    if scaler.other_metrics > 0 || scaler.spec.metrics.is_empty() {
        let problem = "it scales on CPU, memory or another trigger, which is not simulated";
        return Err(format!("{problem}. Keep only the server's own metrics"));
    }
    if let Some(query) = scaler.queries.iter().flatten().find(|it| Query::parse(it).has_arithmetic()) {
        return Err(format!(
            "{query} does arithmetic, which is not simulated. Give a plain sum or mean of one metric"
        ));
    }
    if scaler.spec.min_replicas > LARGEST_FLEET {
        return Err(format!(
            "its minimum is above {LARGEST_FLEET}, the most replicas that are simulated. Lower it"
        ));
    }
    let mut feeds = Vec::new();
    for (Metric { name, .. }, query, feed) in scaler.metrics() {
        let problem = "is not a queue, slot, KV cache or memory metric, so it cannot be simulated";
        let mut feed = feed.ok_or_else(|| format!("{name} {problem}"))?;
        if feed.factor.is_nan() {
            let bytes = memory_bytes
                .ok_or("its memory target is in bytes. Give the memory of one replica with --memory-bytes")?;
            // DCGM counts in MiB.
            let is_dcgm = query.unwrap_or(name).to_lowercase().contains("fb_used");
            feed.factor = if is_dcgm { bytes / f64::from(1 << 20) } else { bytes };
        }
        feeds.push(feed);
    }
    let mut spec = scaler.spec;
    spec.max_replicas = spec.max_replicas.min(LARGEST_FLEET);
    if let Some(behavior) = &mut spec.behavior {
        // The API server drops these unless a feature gate is on.
        (behavior.scale_up.tolerance, behavior.scale_down.tolerance) = (None, None);
    }
    Ok(Autoscaler { spec, feeds })
}
