//! The objects that have pods scraped: GKE's PodMonitoring, and the Prometheus Operator's PodMonitor and ServiceMonitor.

use serde_json::{Value, json};

use super::adapter::pattern;
use super::document::{Document, entries, has_entry, has_labels, items, selects, text};
use super::workload::Workload;

pub(super) const KINDS: [&str; 4] = ["PodMonitoring", "ClusterPodMonitoring", "PodMonitor", "ServiceMonitor"];

/// Whether a monitor scrapes a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    No,
    /// The workload's labels, or its Service, were not given.
    Maybe,
    Yes,
}

pub(super) struct Monitor<'a> {
    pub document: &'a Document,
    /// The Services that a ServiceMonitor selects.
    pub services: Vec<&'a Document>,
    /// One for each of `Objects::workloads`.
    pub reach: Vec<Reach>,
}

impl<'a> Monitor<'a> {
    pub fn all_in(documents: &[&'a Document], workloads: &[Workload]) -> Vec<Self> {
        let services: Vec<_> = documents.iter().copied().filter(|it| it.kind() == "Service").collect();
        let in_front =
            |workload| Vec::from_iter(services.iter().copied().filter(|it| leads_to(it, workload)));
        let fronts: Vec<_> = workloads.iter().map(in_front).collect();
        let read = |document: &'a Document| {
            let mut monitor = Self { document, services: Vec::new(), reach: Vec::new() };
            monitor.services = services.iter().copied().filter(|it| monitor.selects_service(it)).collect();
            monitor.reach =
                workloads.iter().zip(&fronts).map(|(it, fronts)| monitor.reach_of(it, fronts)).collect();
            monitor
        };
        documents.iter().copied().filter(|it| KINDS.contains(&it.kind())).map(read).collect()
    }

    /// `fronts` are the Services that lead to the workload.
    fn reach_of(&self, workload: &Workload, fronts: &[&Document]) -> Reach {
        let is_selected = match &workload.pod {
            _ if !self.watches(workload.document) => false,
            None => return Reach::Maybe,
            Some(_) if self.is_for_services() && fronts.is_empty() => return Reach::Maybe,
            Some(_) if self.is_for_services() => fronts.iter().any(|it| self.selects_service(it)),
            Some(pod) => selects(&self.spec()["selector"], &pod.labels),
        };
        if is_selected { Reach::Yes } else { Reach::No }
    }

    /// Whether it looks in an object's namespace.
    fn watches(&self, other: &Document) -> bool {
        let namespaces = &self.spec()["namespaceSelector"];
        if namespaces["matchNames"].is_array() && namespaces["any"] != true {
            return items(&namespaces["matchNames"]).any(|it| other.may_be_in(it.as_str()));
        }
        namespaces["any"] == true
            || self.document.kind() == "ClusterPodMonitoring"
            || other.may_be_in(self.document.namespace())
    }

    fn selects_service(&self, service: &Document) -> bool {
        self.is_for_services()
            && self.watches(service)
            && selects(&self.spec()["selector"], &service.body["metadata"]["labels"])
    }

    pub fn spec(&self) -> &'a Value {
        &self.document.body["spec"]
    }

    pub fn is_gke(&self) -> bool {
        self.document.kind().ends_with("PodMonitoring")
    }

    pub fn is_for_services(&self) -> bool {
        self.document.kind() == "ServiceMonitor"
    }

    pub fn is_for_tpus(&self) -> bool {
        self.has_label_value("tpu-device-plugin")
    }

    /// Whether it is for an exporter that runs apart from the workloads, as those of GPUs and TPUs do.
    pub fn is_for_exporter(&self) -> bool {
        self.is_for_tpus() || self.has_label_value("exporter")
    }

    fn has_label_value(&self, part: &str) -> bool {
        entries(&self.spec()["selector"]["matchLabels"]).any(|(_, value)| text(value).contains(part))
    }

    /// Whether it selects nothing that was given.
    pub fn is_stray(&self) -> bool {
        self.services.is_empty() && self.reach.iter().all(|it| *it == Reach::No)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &'a Value> {
        items(&self.spec()["endpoints"]).chain(items(&self.spec()["podMetricsEndpoints"]))
    }

    /// Whether it may give its series this label, by relabeling or by copying one of the pod's.
    pub fn may_add_label(&self, label: &str) -> bool {
        has_entry(self.spec(), &|key, value| match key {
            "targetLabel" | "to" | "from" => value == label,
            "targetLabels" | "podTargetLabels" => items(value).any(|it| it == label),
            _ => key == "action" && value == "labelmap" && label != "__name__",
        })
    }

    /// Whether its relabeling discards a series, at every endpoint.
    pub fn drops(&self, series: &str) -> bool {
        let discards = |rule: &Value| {
            let regex = pattern(&format!("^(?:{})$", rule["regex"].as_str().unwrap_or(".*")));
            let action = regex.map(|it| if it.is_match(series) { "drop" } else { "keep" });
            rule["sourceLabels"] == json!(["__name__"])
                && Some(&*text(&rule["action"]).to_lowercase()) == action
        };
        let rules = |endpoint: &'a Value| {
            items(&endpoint["metricRelabeling"]).chain(items(&endpoint["metricRelabelings"]))
        };
        self.endpoints().next().is_some()
            && self.endpoints().all(|it| rules(it).any(discards))
            && !self.may_add_label("__name__")
    }
}

/// Whether a Service sends requests to a workload's pods.
fn leads_to(service: &Document, workload: &Workload) -> bool {
    let labels = &service.body["spec"]["selector"];
    labels.is_object()
        && service.may_be_in(workload.document.namespace())
        && workload.pod.as_ref().is_some_and(|pod| has_labels(labels, &pod.labels))
}
