//! Checks that the pods which an autoscaler reads are scraped, with the series and the labels that it needs.

use ledger::Nanos;
use serde_json::Value;
use words::{Severity, manifests as say, trap};

use super::document::{entries, items, text};
use super::found::Found;
use super::input::{Api, Input, Route};
use super::monitor::{Monitor, Reach};
use super::objects::Objects;
use super::scaler::Scaler;
use super::workload::Pod;
use crate::Server;
use crate::series::Origin;

/// The fields of GKE's monitors that are known, in the spec and in an endpoint.
const GKE_FIELDS: [&str; 2] = [
    "selector endpoints targetLabels limits filterRunning",
    "port scheme path params interval timeout metricRelabeling tls authorization basicAuth oauth2 proxyUrl",
];

/// How each of `Objects::workloads` is scraped.
pub(super) struct Scrapes<'a> {
    objects: &'a Objects<'a>,
    workloads: Vec<Scrape>,
}

struct Scrape {
    /// Whether an autoscaler may depend on it. With no autoscaler given, any may.
    is_needed: bool,
    /// How many monitors or annotations may have it scraped.
    scrapers: usize,
}

impl<'a> Scrapes<'a> {
    pub fn new(objects: &'a Objects<'a>, scalers: &[&Scaler]) -> Self {
        let dependent = scalers.iter().filter(|it| it.inputs.iter().any(needs_scrape));
        let needed: Vec<_> = dependent.filter_map(|it| objects.position(&it.target)).collect();
        let scrape = |at: usize| {
            let pod = objects.workloads[at].pod.as_ref();
            let is_annotated =
                pod.is_none_or(|pod| pod.metadata["annotations"]["prometheus.io/scrape"] == "true");
            let monitors = objects.monitors.iter().filter(|it| it.reach[at] != Reach::No).count();
            Scrape {
                is_needed: scalers.is_empty() || needed.contains(&at),
                scrapers: monitors + usize::from(is_annotated),
            }
        };
        Self { objects, workloads: (0..objects.workloads.len()).map(scrape).collect() }
    }

    pub fn check_monitor(&self, monitor: &Monitor, found: &mut Found) {
        if monitor.is_gke() {
            check_gke(monitor, found);
        }
        if monitor.is_for_exporter() {
            return;
        }
        if monitor.is_stray() && self.workloads.iter().any(|it| it.is_needed && it.scrapers == 0) {
            let fix =
                if monitor.is_for_services() { say::label_the_service() } else { say::match_the_labels() };
            found.add(trap::selects_no_pod(monitor.document.kind(), fix));
        } else if monitor.is_stray() && !self.workloads.is_empty() {
            found.not_checked(say::selected_unseen());
        }
        for (at, Scrape { is_needed, scrapers }) in self.workloads.iter().enumerate() {
            if let (Reach::Yes, Some(pod)) = (monitor.reach[at], &self.objects.workloads[at].pod) {
                check_endpoints(monitor, pod, *is_needed && *scrapers == 1, found);
            }
        }
    }

    pub fn check_scaler(&self, scaler: &Scaler, found: &mut Found) {
        let at = self.objects.position(&scaler.target);
        let given: Vec<_> = self.objects.monitors.iter().filter(|it| !it.is_for_exporter()).collect();
        // Without the target, only a monitor that selects nothing else may be its own.
        let is_own = |it: &&Monitor| {
            at.map_or_else(|| !it.reach.contains(&Reach::Yes), |at| it.reach[at] != Reach::No)
        };
        let own: Vec<_> = given.iter().copied().filter(is_own).collect();
        for input in scaler.inputs.iter().filter(|it| needs_scrape(it) && !it.is_unserved) {
            let Some(first) = own.first().map(|it| it.document.name()) else {
                // A monitor that selects nothing has been reported in its own right.
                let is_unexplained = !given.is_empty() && !given.iter().any(|it| it.is_stray());
                if is_unexplained && at.is_some_and(|at| self.workloads[at].scrapers == 0) {
                    found.not_checked(say::monitor_unseen(&scaler.target.name));
                }
                return;
            };
            let lacks_pod = |monitor: &&Monitor| {
                let kept = &monitor.spec()["targetLabels"]["metadata"];
                kept.is_array() && items(kept).all(|it| it != "pod")
            };
            found.add_if(input.api == Api::Pods && own.iter().all(lacks_pod), || {
                trap::pod_label_dropped(first)
            });
            for series in input.series().iter().filter(|it| matches!(Origin::of(it), Some(Origin::Server(_))))
            {
                found.add_if(own.iter().all(|it| it.drops(series)), || trap::metric_dropped(first, series));
            }
        }
    }
}

/// Whether a metric comes from a scrape of the autoscaler's own pods.
fn needs_scrape(input: &Input) -> bool {
    let is_own =
        |origin: &Option<Origin>| matches!(origin, Some(Origin::Server(_))) || input.api == Api::Pods;
    input.route != Route::Direct && input.origins().iter().any(is_own)
}

fn check_gke(monitor: &Monitor, found: &mut Found) {
    let (kind, is_tpu) = (monitor.document.kind(), monitor.is_for_tpus());
    if is_tpu && kind == "PodMonitoring" && !monitor.document.may_be_in(Some("kube-system")) {
        found.add(trap::selects_no_pod(kind, say::move_to_kube_system()));
    }
    found.add_if(monitor.endpoints().next().is_none(), || trap::rejected(say::no_endpoints()));
    let least = Nanos::from_secs(if is_tpu { 15 } else { 5 });
    let mut intervals = monitor.endpoints().filter_map(|it| text(&it["interval"]).parse::<Nanos>().ok());
    found.add_if(intervals.any(|it| it < least), || trap::scraped_too_often(least.to_string()));
    let [of_spec, of_endpoint] = GKE_FIELDS;
    let parts = monitor.endpoints().map(|it| ("spec.endpoints", it, of_endpoint));
    for (place, part, known) in parts.chain([("spec", monitor.spec(), of_spec)]) {
        for (key, _) in entries(part).filter(|(key, _)| !known.split(' ').any(|it| it == *key)) {
            found.not_checked(say::unread_field(format!("{place}.{key}")));
        }
    }
}

/// A missing port is a fault if an autoscaler depends on this monitor alone, and no other endpoint is left.
fn check_endpoints(monitor: &Monitor, pod: &Pod, is_vital: bool, found: &mut Found) {
    let is_missing = |port: &&Value| {
        if !monitor.is_for_services() {
            return !declares(pod, port);
        }
        let mut ports = monitor.services.iter().flat_map(|it| items(&it.body["spec"]["ports"]));
        port.is_string() && ports.all(|it| it["name"] != **port)
    };
    let missing: Vec<_> = monitor.endpoints().map(|it| &it["port"]).filter(is_missing).collect();
    for port in &missing {
        report_port(port, is_vital && missing.len() == monitor.endpoints().count(), found);
    }
    // JetStream answers at any path, and a sidecar may have its own.
    let has_one_path =
        pod.containers().count() == 1 && pod.server.as_ref().is_some_and(|it| it.server != Server::Jetstream);
    let paths: Vec<_> = monitor.endpoints().map(|it| it["path"].as_str().unwrap_or("/metrics")).collect();
    if has_one_path && let Some(first) = paths.first() {
        found.add_if(paths.iter().all(|it| !it.trim_end_matches('/').ends_with("metrics")), || {
            trap::unusual_path(first)
        });
    }
}

/// Checks that a pod has the only port from which an autoscaler reads it.
pub(super) fn check_port(port: &Value, pod: &Pod, found: &mut Found) {
    if !declares(pod, port) {
        report_port(port, true, found);
    }
}

/// Whether a pod has this port. One given by number is scraped even if it is not declared, so that is doubted only
/// where the pod declares others, and its server's flags do not name it.
fn declares(pod: &Pod, port: &Value) -> bool {
    if port.is_string() {
        return pod.ports().any(|it| it["name"] == *port);
    }
    port.is_null()
        || pod.ports().next().is_none()
        || pod.ports().any(|it| it["containerPort"] == *port)
        || pod.server.as_ref().is_some_and(|server| server.has(&port.to_string()))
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
