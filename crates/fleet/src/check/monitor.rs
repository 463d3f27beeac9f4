//! The objects that have pods scraped: GKE's PodMonitoring, and the Prometheus Operator's PodMonitor and ServiceMonitor.

use ledger::Nanos;
use serde_json::{Value, json};
use words::{Severity, manifests as say, trap};

use super::adapter::pattern;
use super::document::{Document, entries, has_entry, items, selects, text};
use super::found::Found;
use super::input::{Api, Input, Route};
use super::objects::Objects;
use super::scaler::Scaler;
use super::workload::{Pod, Workload};
use crate::series::Origin;

/// Whether a monitor scrapes a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    No,
    /// The workload's labels, or its Service, were not given.
    Maybe,
    Yes,
}

pub(super) struct Monitor<'a> {
    pub document: &'a Document,
    /// The Services that a ServiceMonitor selects.
    services: Vec<&'a Document>,
    /// One for each of `Objects::workloads`.
    reach: Vec<Reach>,
}

impl<'a> Monitor<'a> {
    pub fn read(document: &'a Document, services: &[&'a Document], workloads: &[Workload]) -> Option<Self> {
        let (kind, spec) = (document.kind(), &document.body["spec"]);
        if !["PodMonitoring", "ClusterPodMonitoring", "PodMonitor", "ServiceMonitor"].contains(&kind) {
            return None;
        }
        let watches = |other: &Document| match &spec["namespaceSelector"] {
            any if any["any"] == true || kind == "ClusterPodMonitoring" => true,
            listed if listed["matchNames"].is_array() => {
                items(&listed["matchNames"]).any(|it| other.may_be_in(it.as_str()))
            }
            _ => other.may_be_in(document.namespace()),
        };
        let is_selected =
            |it: &&Document| watches(it) && selects(&spec["selector"], &it.body["metadata"]["labels"]);
        let selected: Vec<_> =
            services.iter().copied().filter(|it| kind == "ServiceMonitor" && is_selected(it)).collect();
        let reach = |workload: &Workload| {
            let Some(pod) = &workload.pod else { return Reach::Maybe };
            let fronts = |service: &&Document| {
                let labels = &service.body["spec"]["selector"];
                labels.is_object()
                    && service.may_be_in(workload.document.namespace())
                    && selects(&json!({"matchLabels": labels}), &pod.labels)
            };
            match kind {
                "ServiceMonitor" if selected.iter().any(fronts) => Reach::Yes,
                "ServiceMonitor" if services.iter().any(fronts) => Reach::No,
                "ServiceMonitor" => Reach::Maybe,
                _ if watches(workload.document) && selects(&spec["selector"], &pod.labels) => Reach::Yes,
                _ => Reach::No,
            }
        };
        Some(Self { document, reach: workloads.iter().map(reach).collect(), services: selected })
    }

    fn spec(&self) -> &'a Value {
        &self.document.body["spec"]
    }

    fn is_gke(&self) -> bool {
        self.document.kind().ends_with("PodMonitoring")
    }

    fn endpoints(&self) -> impl Iterator<Item = &'a Value> {
        items(&self.spec()["endpoints"]).chain(items(&self.spec()["podMetricsEndpoints"]))
    }

    fn selects_label(&self, part: &str) -> bool {
        entries(&self.spec()["selector"]["matchLabels"]).any(|(_, value)| text(value).contains(part))
    }

    /// Whether it is for an exporter that runs apart from the workloads, as those of GPUs and TPUs do.
    fn is_for_exporter(&self) -> bool {
        self.selects_label("tpu-device-plugin") || self.selects_label("exporter")
    }

    pub fn may_add_label(&self, label: &str) -> bool {
        has_entry(self.spec(), &|key, value| match key {
            "targetLabel" | "to" | "from" => value == label,
            "targetLabels" | "podTargetLabels" => items(value).any(|it| it == label),
            _ => key == "action" && value == "labelmap" && label != "__name__",
        })
    }

    /// Whether its relabeling discards a series, at every endpoint.
    fn drops(&self, series: &str) -> bool {
        let discards = |rule: &Value| {
            let regex = pattern(&format!("^(?:{})$", rule["regex"].as_str().unwrap_or(".*")));
            let action = regex.map(|it| if it.is_match(series) { "drop" } else { "keep" });
            rule["sourceLabels"] == json!(["__name__"])
                && Some(&*text(&rule["action"]).to_lowercase()) == action
        };
        let rules = |endpoint: &'a Value| {
            items(&endpoint["metricRelabeling"]).chain(items(&endpoint["metricRelabelings"]))
        };
        self.endpoints().next().is_some() && self.endpoints().all(|it| rules(it).any(discards))
    }

    pub fn check(&self, objects: &Objects, scalers: &[&Scaler], found: &mut Found) {
        let (kind, is_tpu) = (self.document.kind(), self.selects_label("tpu-device-plugin"));
        if is_tpu && kind == "PodMonitoring" && !self.document.may_be_in(Some("kube-system")) {
            found.add(trap::selects_no_pod(kind, say::move_to_kube_system()));
        }
        let least = Nanos::from_secs(if is_tpu { 15 } else { 5 });
        let mut intervals = self.endpoints().filter_map(|it| text(&it["interval"]).parse::<Nanos>().ok());
        found.add_if(self.is_gke() && intervals.any(|it| it < least), || {
            trap::scraped_too_often(least.to_string())
        });
        if self.is_for_exporter() {
            return;
        }
        if self.is_stray() && !objects.workloads.is_empty() {
            if (0..self.reach.len()).any(|at| is_unscraped(at, objects) && is_needed(at, objects, scalers)) {
                found.add(trap::selects_no_pod(kind, say::match_the_labels()));
            } else {
                found.not_checked(say::selected_unseen());
            }
        }
        for (at, workload) in
            objects.workloads.iter().enumerate().filter(|(at, _)| self.reach[*at] == Reach::Yes)
        {
            let Some(pod) = &workload.pod else { continue };
            let is_only = |it: &&Monitor| it.reach[at] == Reach::Yes;
            let is_vital =
                objects.monitors.iter().filter(is_only).count() == 1 && is_needed(at, objects, scalers);
            self.check_ports(pod, is_vital, found);
        }
    }

    /// Whether it selects nothing that was given.
    fn is_stray(&self) -> bool {
        self.services.is_empty() && self.reach.iter().all(|it| *it == Reach::No)
    }

    /// A port that is missing is a fault if an autoscaler depends on this monitor, and no other port is left.
    fn check_ports(&self, pod: &Pod, is_vital: bool, found: &mut Found) {
        let service_ports = || self.services.iter().flat_map(|it| items(&it.body["spec"]["ports"]));
        let is_missing = |port: &&Value| match self.document.kind() {
            "ServiceMonitor" => port.is_string() && service_ports().all(|it| it["name"] != **port),
            _ => !port.is_null() && !declares(pod, port),
        };
        let missing: Vec<_> = self.endpoints().map(|it| &it["port"]).filter(is_missing).collect();
        let is_vital = is_vital && missing.len() == self.endpoints().count();
        for port in missing {
            report_port(port, is_vital, found);
        }
    }
}

/// Whether a pod has this port. One given by number is scraped even if it is not declared, so that is doubted only
/// where the pod declares others, and its server's flags do not name it.
fn declares(pod: &Pod, port: &Value) -> bool {
    if port.is_string() {
        return pod.ports().any(|it| it["name"] == *port);
    }
    pod.ports().next().is_none()
        || pod.ports().any(|it| it["containerPort"] == *port)
        || pod.server.as_ref().is_some_and(|server| server.has(&port.to_string()))
}

/// Checks that a pod has the port that is scraped.
pub(super) fn check_port(port: &Value, pod: &Pod, is_vital: bool, found: &mut Found) {
    if !declares(pod, port) {
        report_port(port, is_vital, found);
    }
}

fn report_port(port: &Value, is_vital: bool, found: &mut Found) {
    match port.as_str() {
        Some(name) => {
            let severity = if is_vital { Severity::Fault } else { Severity::Warning };
            found.add_as(severity, trap::port_undeclared(name, say::name_the_port()));
        }
        None => found.add(trap::port_undeclared(port.to_string(), say::confirm_the_port())),
    }
}

/// Whether no monitor or annotation may have a workload scraped.
fn is_unscraped(at: usize, objects: &Objects) -> bool {
    let pod = objects.workloads[at].pod.as_ref();
    objects.monitors.iter().all(|monitor| monitor.reach[at] == Reach::No)
        && pod.is_some_and(|pod| pod.metadata["annotations"]["prometheus.io/scrape"] != "true")
}

/// Whether an autoscaler may depend on a workload's being scraped. With no autoscaler given, any may.
fn is_needed(at: usize, objects: &Objects, scalers: &[&Scaler]) -> bool {
    let needs =
        |scaler: &&Scaler| target_at(scaler, objects) == Some(at) && scaler.inputs.iter().any(needs_scrape);
    scalers.is_empty() || scalers.iter().any(needs)
}

fn needs_scrape(input: &Input) -> bool {
    let is_own = |origin: &Option<Origin>| match origin {
        Some(Origin::Server(_)) => true,
        _ => input.api == Api::Pods,
    };
    input.route != Route::Direct && input.origins().iter().any(is_own)
}

fn target_at(scaler: &Scaler, objects: &Objects) -> Option<usize> {
    let target = objects.workload(&scaler.target)?;
    objects.workloads.iter().position(|it| std::ptr::eq(it, target))
}

/// Checks that the monitors keep the series and the labels that an autoscaler reads.
pub(super) fn check_scraped(scaler: &Scaler, objects: &Objects, found: &mut Found) {
    let at = target_at(scaler, objects);
    let given: Vec<_> = objects.monitors.iter().filter(|it| !it.is_for_exporter()).collect();
    // Without the target, only a monitor that selects nothing else may be its own.
    let is_own = |it: &&&Monitor| at.map_or(!it.reach.contains(&Reach::Yes), |at| it.reach[at] != Reach::No);
    let own: Vec<_> = given.iter().filter(is_own).collect();
    for input in scaler.inputs.iter().filter(|it| needs_scrape(it) && !it.is_unserved) {
        if own.is_empty() {
            let is_told = given.iter().any(|it| it.is_stray());
            if !given.is_empty() && !is_told && at.is_some_and(|at| is_unscraped(at, objects)) {
                found.not_checked(say::monitor_unseen(&scaler.target.name));
            }
            return;
        }
        let lacks_pod = |monitor: &&&Monitor| {
            let kept = &monitor.spec()["targetLabels"]["metadata"];
            kept.is_array() && items(kept).all(|it| it != "pod")
        };
        let is_by_pod = input.api == Api::Pods && input.route != Route::Direct;
        found.add_if(is_by_pod && own.iter().all(lacks_pod), || {
            trap::pod_label_dropped(own[0].document.name())
        });
        for series in input.series().iter().filter(|it| matches!(Origin::of(it), Some(Origin::Server(_)))) {
            let is_dropped =
                own.iter().all(|monitor| monitor.drops(series) && !monitor.may_add_label("__name__"));
            found.add_if(is_dropped, || trap::metric_dropped(own[0].document.name(), series));
        }
    }
}
