//! What would keep a user's autoscaler from working, found in its manifests.

mod collection;
mod scaler;
mod targets;

use serde::Serialize;
use serde_json::Value;
pub use words::Severity;
use words::{Code, Finding, Text, trap};

use self::scaler::{AdapterRule, Scaler};
use crate::names::recognise;
use crate::{Autoscaler, LARGEST_FLEET};

/// One object of a manifest. YAML that a ConfigMap holds is a document too.
pub struct Document {
    pub file: String,
    pub body: Value,
}

#[derive(Debug, Serialize)]
pub struct Checked {
    pub format: u32,
    pub autoscalers: usize,
    /// The faults first.
    pub findings: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// The file and the object.
    pub place: String,
    pub code: Code,
    pub message: Text,
}

/// Of one object.
#[derive(Default)]
struct Found(Vec<(Severity, Finding)>);

impl Found {
    fn fault(&mut self, is_so: bool, finding: impl FnOnce() -> Finding) {
        self.0.extend(is_so.then(|| (Severity::Fault, finding())));
    }

    fn warn(&mut self, is_so: bool, finding: impl FnOnce() -> Finding) {
        self.0.extend(is_so.then(|| (Severity::Warning, finding())));
    }
}

impl Document {
    fn place(&self) -> String {
        let object =
            [&self.body["kind"], &self.body["metadata"]["name"]].into_iter().filter_map(Value::as_str);
        [self.file.as_str()].into_iter().chain(object).collect::<Vec<_>>().join(" ")
    }

    /// It is another autoscaler of the same workload.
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

/// `None` if they hold nothing that bears on autoscaling.
pub fn check(documents: &[Document]) -> Option<Checked> {
    let (rules, mut findings): (Vec<_>, _) =
        (documents.iter().flat_map(|it| AdapterRule::all_in(&it.body)).collect(), Vec::new());
    let deployments: Vec<_> = documents
        .iter()
        .map(|it| &it.body)
        .filter(|body| body["kind"] == "Deployment" || body["kind"] == "StatefulSet")
        .collect();
    for document in documents {
        let (mut found, body) = (Found::default(), &document.body);
        if document.is_scaler() {
            found.warn(documents.iter().any(|other| other.rivals(document)), trap::two_autoscalers);
            match Scaler::read(body, &rules) {
                Ok(scaler) => {
                    targets::check(
                        &scaler,
                        body,
                        !rules.is_empty() && rules.iter().all(|rule| rule.exposed.is_some()),
                        &mut found,
                    );
                    collection::check_target(&scaler, body, &deployments, &mut found);
                }
                Err(problem) => found.fault(true, || trap::rejected(problem)),
            }
        }
        collection::check_monitoring(body, &deployments, &mut found);
        AdapterRule::all_in(body).iter().for_each(|rule| collection::check_rule(rule, &mut found));
        findings.extend(found.0.into_iter().map(|(severity, Finding { code, message })| Problem {
            severity,
            place: document.place(),
            code,
            message,
        }));
    }
    findings.sort_by_key(|problem| problem.severity);
    let autoscalers = documents.iter().filter(|it| it.is_scaler()).count();
    let is_relevant =
        autoscalers + rules.len() > 0 || documents.iter().any(|it| it.body["kind"] == "PodMonitoring");
    is_relevant.then_some(Checked { format: 1, autoscalers, findings })
}

/// The one autoscaler among them, to be simulated. `memory_bytes` is a replica's.
pub fn autoscaler_in(documents: &[Document], memory_bytes: Option<f64>) -> Result<Autoscaler, String> {
    let rules: Vec<_> = documents.iter().flat_map(|it| AdapterRule::all_in(&it.body)).collect();
    let [only] = documents.iter().filter(|it| it.is_scaler()).collect::<Vec<_>>()[..] else {
        return Err("give exactly one HorizontalPodAutoscaler or ScaledObject, with any adapter rules".into());
    };
    let Scaler { mut spec, queries, of_resources, .. } = Scaler::read(&only.body, &rules)?;
    if of_resources > 0 || spec.metrics.is_empty() {
        return Err("it scales on CPU, memory or another trigger, which is not simulated. Keep only the server's own metrics".into());
    }
    if let Some(query) = queries.iter().flatten().find(|query| crate::query::has_arithmetic(query)) {
        return Err(format!(
            "{query} does arithmetic, which is not simulated. Give a plain sum or mean of one metric"
        ));
    } else if spec.min_replicas > LARGEST_FLEET {
        return Err(format!(
            "its minimum is above {LARGEST_FLEET}, the most replicas that are simulated. Lower it"
        ));
    }
    spec.max_replicas = spec.max_replicas.min(LARGEST_FLEET);
    // The API server drops these unless a feature gate is on.
    spec.behavior.iter_mut().for_each(|it| (it.scale_up.tolerance, it.scale_down.tolerance) = (None, None));
    let feeds = spec.metrics.iter().zip(&queries).map(|(metric, query)| {
        let feed = query.as_deref().and_then(recognise).or_else(|| recognise(&metric.name));
        let mut feed = feed.ok_or_else(|| {
            format!(
                "{} is no metric of the queue, the slots, the KV cache or memory, so it is not simulated",
                metric.name
            )
        })?;
        // DCGM counts in MiB.
        let is_dcgm = query.as_ref().unwrap_or(&metric.name).to_lowercase().contains("fb_used");
        feed.factor = Some(feed.factor)
            .filter(|it| it.is_finite())
            .or(memory_bytes.map(|bytes| if is_dcgm { bytes / f64::from(1 << 20) } else { bytes }))
            .ok_or("its memory is in bytes. Give a replica's as --memory-bytes")?;
        Ok(feed)
    });
    Ok(Autoscaler { feeds: feeds.collect::<Result<_, String>>()?, spec })
}
