//! The metrics that GKE serves to an HPA: through the Stackdriver adapter, or from an AutoscalingMetric.

use serde_json::Value;
use words::{Severity, manifests as say, trap};

use super::document::{Document, is_literal_name, items, selects, text};
use super::found::Found;
use super::input::{Api, Input, Route};
use super::objects::Objects;
use super::scaler::Target;
use super::scrapes::check_port;
use crate::query::Query;
use crate::series::{Origin, Series};

const MANAGED_PROMETHEUS: &str = "prometheus.googleapis.com|";
const AUTOSCALING_METRIC: &str = "autoscaling.gke.io|";

/// Finds what lies behind a name with `|` in it. `body` is the metric's entry in the HPA.
pub(super) fn resolve(
    input: &mut Input,
    body: &Value,
    target: &Target,
    objects: &Objects,
    found: &mut Found,
) {
    let name = input.metric.name.clone();
    if let Some(rest) = name.strip_prefix(AUTOSCALING_METRIC) {
        return resolve_declared(input, rest, target, objects, found);
    }
    input.route = Route::Stackdriver;
    found.add_if(name.starts_with("kubernetes.io|node|accelerator"), trap::node_metric);
    if let Some(rest) = name.strip_prefix(MANAGED_PROMETHEUS) {
        let (series, suffix) = rest.split_once('|').unwrap_or((rest, ""));
        input.query = Some(check_spelling(&name, series, suffix, objects, found));
    }
    let selector = &body["external"]["metric"]["selector"];
    let is_known = input.series().iter().any(|it| Series::named(it).is_some());
    found.add_if(input.api == Api::External && is_known && selector.is_null(), || trap::unfiltered(&name));
    let labels = &selector["matchLabels"];
    // An exporter's series have its own namespace, and that of the pod they describe as `exported_namespace`.
    let is_of_exporter = input.origins() == [Some(Origin::Pod)];
    let own =
        labels["resource.labels.namespace"].as_str().filter(|_| !is_of_exporter && input.measure().is_some());
    if let Some(selected) = labels["metric.labels.exported_namespace"].as_str().or(own)
        && let Some(namespace) = &target.namespace
    {
        found.add_if(is_literal_name(selected) && selected != namespace, || {
            trap::other_namespace(selected, namespace)
        });
    }
    found.add_if(labels["metric.labels.container"] == "jetstream-http", trap::sidecar_selected);
}

/// Checks the name of one of Managed Prometheus' metrics, and returns the series that was meant.
fn check_spelling(name: &str, series: &str, suffix: &str, objects: &Objects, found: &mut Found) -> String {
    let wanted =
        |series: &str, suffix: &str| trap::gke_name(name, format!("{MANAGED_PROMETHEUS}{series}|{suffix}"));
    let lower = series.to_lowercase();
    if lower.starts_with("dcgm_") {
        if suffix.is_empty() || series != lower {
            found.add(wanted(&lower, "unknown"));
        } else if suffix != "unknown" {
            // GKE documents the suffix `unknown`, but another is not known to fail.
            found.add_as(Severity::Warning, wanted(&lower, "unknown"));
        }
        return lower;
    }
    let restored = Series::with_colon(series).filter(|_| !objects.may_make_series(series));
    let meant = restored.as_deref().unwrap_or(series);
    let (right, wrong) = match Series::named(meant) {
        Some(known) if known.is_counter => ("counter", "gauge"),
        Some(_) => ("gauge", "counter"),
        None if series.ends_with("_total") => ("counter", ""),
        None => ("gauge", ""),
    };
    found.add_if(restored.is_some() || suffix.is_empty() || suffix == wrong, || wanted(meant, right));
    // A histogram goes by its base name here, and the adapter reduces it to a percentile.
    if suffix == "histogram" { format!("histogram_quantile(0.5, sum({meant}_bucket))") } else { meant.into() }
}

/// One metric that an AutoscalingMetric declares.
struct Declared<'a> {
    name: &'a str,
    api: Api,
    route: Route,
    query: &'a str,
    /// The pods that it is read from, and their port. Null for a query.
    selector: &'a Value,
    port: &'a Value,
}

fn declared(document: &Document) -> Vec<Declared<'_>> {
    let spec = &document.body["spec"];
    let mut all = Vec::new();
    let gauge = |name, series, selector, port| Declared {
        name,
        api: Api::Pods,
        route: Route::Direct,
        query: series,
        selector,
        port,
    };
    for source in items(&spec["metrics"]) {
        let (promql, pod) = (&source["promql"], &source["pod"]);
        if let Some(name) = promql["name"].as_str() {
            let api = if promql["type"] == "Pods" { Api::Pods } else { Api::External };
            let query = text(&promql["query"]).trim();
            all.push(Declared {
                name,
                api,
                route: Route::Query,
                query,
                selector: &Value::Null,
                port: &Value::Null,
            });
        }
        for container in items(&pod["containers"]) {
            for metric in items(&container["metrics"]).map(|it| &it["gauge"]) {
                let name = text(&metric["name"]);
                let series = metric["prometheusMetricName"].as_str().unwrap_or(name);
                all.push(gauge(name, series, &pod["selector"], &container["endpoint"]["port"]));
            }
        }
    }
    // The earlier layout of the same kind.
    for endpoint in items(&spec["endpoints"]) {
        for metric in items(&endpoint["metrics"]) {
            let series = text(&metric["name"]);
            all.push(gauge(
                metric["exportName"].as_str().unwrap_or(series),
                series,
                &spec["selector"],
                &endpoint["port"],
            ));
        }
    }
    all
}

/// Resolves `OBJECT|METRIC`, which names an AutoscalingMetric in the HPA's namespace and one of its metrics.
fn resolve_declared(input: &mut Input, path: &str, target: &Target, objects: &Objects, found: &mut Found) {
    let (name, (object, metric)) = (input.metric.name.clone(), path.split_once('|').unwrap_or((path, "")));
    let given: Vec<_> = objects.documents.iter().filter(|it| it.kind() == "AutoscalingMetric").collect();
    let own = given.iter().filter(|it| it.name() == object && it.may_be_in(target.namespace.as_deref()));
    let own: Vec<_> = own.map(|it| declared(it)).collect();
    let Some(declared) = own.iter().flatten().find(|it| it.name == metric) else {
        input.is_unserved = true;
        let is_near =
            |it: &&&Document| it.name() == object || declared(it).iter().any(|it| it.name == metric);
        let mut sources = given.iter().flat_map(|it| items(&it.body["spec"]["metrics"]));
        let has_unread_source = sources.any(|it| !it["pod"].is_object() && !it["promql"].is_object());
        if given.iter().any(is_near) && !has_unread_source {
            return found.add(trap::no_such_rule(name, say::declare_the_metric()));
        }
        return found.not_checked(say::declaration_unseen(name));
    };
    if declared.api != input.api {
        input.is_unserved = true;
        return found.add(trap::no_such_rule(name, say::use_metric_type(format!("{:?}", declared.api))));
    }
    input.route = declared.route;
    input.query = Some(declared.query.into());
    if declared.route == Route::Query {
        let lacks_pods = declared.api == Api::Pods && Query::parse(declared.query).is_joined_across_pods();
        found.add_if(lacks_pods, || trap::not_for_pods(&name, say::group_by_pod()));
    } else if let Some(pod) = objects.workload(target).and_then(|it| it.pod.as_ref()) {
        if selects(declared.selector, &pod.labels) {
            check_port(declared.port, pod, found);
        } else {
            found.add(trap::selects_no_pod(format!("AutoscalingMetric {object}"), say::match_the_labels()));
        }
    }
}
