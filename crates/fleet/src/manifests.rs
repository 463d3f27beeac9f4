//! A policy as Kubernetes objects, for each of the three usual ways to bring it a metric.

use serde_json::{Value, json};

use crate::hpa::Metric;
use crate::names::MEMORY;
use crate::{Platform, Policy, Server};

pub const MANIFEST_FILES: [&str; 4] = ["hpa.yaml", "adapter-values.yaml", "gke.yaml", "keda.yaml"];

/// Its names are valid in Kubernetes, so they need no escaping in a query.
pub struct Deployment {
    pub name: String,
    pub namespace: String,
    /// The label that picks its pods.
    pub label: (String, String),
    pub server: Server,
    pub metrics_port: u16,
    pub prometheus: String,
    /// Of one replica's accelerators together.
    pub memory_bytes: Option<f64>,
}

/// Each file's name, what it is for, and its documents.
pub fn manifests(
    policy: &Policy,
    deployment: &Deployment,
    platform: &Platform,
) -> Vec<(&'static str, &'static str, Vec<Value>)> {
    let Deployment { name, namespace, label: (key, value), .. } = deployment;
    let metrics = policy.autoscaler(deployment.server).spec.metrics;
    let metadata = json!({"name": name, "namespace": namespace});
    let hpa = |metrics: Vec<Value>| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
        let spec = json!({"scaleTargetRef": target, "minReplicas": policy.replicas[0], "maxReplicas": policy.replicas[1], "metrics": metrics, "behavior": policy.behavior()});
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
    };
    let renamed = |metric: &Metric| metric.name.replace(':', "_");
    let plain = metrics
        .iter()
        .map(|metric| source(metric, json!({"name": renamed(metric)}), milli(metric.target_milli)));

    // A Deployment's pods are named for it, a hash and five characters.
    let of_pods = |label: &str| format!(r#"{label}pod=~"{name}-[a-z0-9]+-[a-z0-9]{{5}}""#);
    let ours = format!(r#"namespace="{namespace}",{}"#, of_pods(""));
    // Summed, since `AverageValue` divides by the replicas itself.
    let total = |metric: &Metric| match metric.is_per_pod {
        true => format!("sum({}{{{ours}}})", metric.name),
        false => {
            let chips = format!(r#"exported_namespace="{namespace}",{}"#, of_pods("exported_"));
            format!(
                "sum(sum by (exported_pod) (memory_used{{{chips}}}) / sum by (exported_pod) (memory_total{{{chips}}}))"
            )
        }
    };
    let rules = |is_per_pod: bool| {
        let rule = |metric: &Metric| match is_per_pod {
            true => json!({
                "seriesQuery": format!(r#"{}{{namespace="{namespace}",pod!=""}}"#, metric.name),
                "resources": {"overrides": {"namespace": {"resource": "namespace"}, "pod": {"resource": "pod"}}},
                "name": {"as": renamed(metric)},
                "metricsQuery": format!("{}(<<.Series>>{{<<.LabelMatchers>>}}) by (<<.GroupBy>>)", if metric.name.contains("perc") || metric.name.contains("usage") { "avg" } else { "sum" }),
            }),
            false => {
                json!({"seriesQuery": "memory_used", "resources": {"namespaced": false}, "name": {"as": MEMORY}, "metricsQuery": total(metric)})
            }
        };
        metrics.iter().filter(|metric| metric.is_per_pod == is_per_pod).map(rule).collect::<Vec<_>>()
    };

    let trigger = |metric: &Metric| {
        let threshold = (metric.target_milli as f64 / 1e3).to_string();
        json!({"type": "prometheus", "metricType": "AverageValue", "metadata": {"serverAddress": deployment.prometheus, "query": total(metric), "threshold": threshold, "ignoreNullValues": "false"}})
    };
    let keda = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": {
        "scaleTargetRef": {"name": name}, "minReplicaCount": policy.replicas[0], "maxReplicaCount": policy.replicas[1],
        "advanced": {"horizontalPodAutoscalerConfig": {"behavior": policy.behavior()}},
        "triggers": metrics.iter().map(trigger).collect::<Vec<_>>(),
    }});

    let monitoring = |metadata: Value, labels: Value, endpoint: Value| {
        let spec = json!({"selector": {"matchLabels": labels}, "endpoints": [endpoint], "targetLabels": {"metadata": ["pod", "container", "node"]}});
        json!({"apiVersion": "monitoring.googleapis.com/v1", "kind": "PodMonitoring", "metadata": metadata, "spec": spec})
    };
    let every = |time: ledger::Nanos, least: f64| format!("{}s", time.secs().ceil().max(least));
    let path = if deployment.server == Server::Jetstream { "/" } else { "/metrics" };
    let mut gke = vec![monitoring(
        metadata.clone(),
        json!({key: value}),
        json!({"port": deployment.metrics_port, "path": path, "interval": every(platform.scrape_interval_ns, 5.0)}),
    )];
    gke.extend(metrics.iter().any(|metric| !metric.is_per_pod).then(|| {
        let own = json!({"name": "tpu-metrics-exporter", "namespace": "kube-system"});
        monitoring(
            own,
            json!({"k8s-app": "tpu-device-plugin"}),
            json!({"port": 2112, "interval": every(platform.memory_interval_ns, 15.0)}),
        )
    }));
    let on_gke = metrics.iter().map(|metric| match metric.is_per_pod {
        true => Some(source(metric, json!({"name": format!("prometheus.googleapis.com|{}|gauge", metric.name)}), milli(metric.target_milli))),
        false => {
            let chips = json!({"name": "prometheus.googleapis.com|memory_used|gauge", "selector": {"matchLabels": {"metric.labels.exported_namespace": namespace}}});
            Some(source(metric, chips, format!("{:.0}", deployment.memory_bytes? * metric.target_milli as f64 / 1e3)))
        }
    });
    let gke =
        on_gke.collect::<Option<Vec<_>>>().map(|metrics| gke.into_iter().chain([hpa(metrics)]).collect());
    let files = [
        (
            "With prometheus-adapter, once that has the rules of adapter-values.yaml.",
            Some(vec![hpa(plain.collect())]),
        ),
        (
            "Values for prometheus-adapter's Helm chart. Add the rules to any that it has.",
            Some(vec![json!({"rules": {"custom": rules(true), "external": rules(false)}})]),
        ),
        ("On GKE, with Managed Prometheus and the Stackdriver adapter v0.13.1 or later.", gke),
        ("With KEDA, which makes the HPA itself.", Some(vec![keda])),
    ];
    MANIFEST_FILES
        .into_iter()
        .zip(files)
        .filter_map(|(file, (purpose, documents))| Some((file, purpose, documents?)))
        .collect()
}

fn source(metric: &Metric, identity: Value, target: String) -> Value {
    let (kind, key) = if metric.is_per_pod { ("Pods", "pods") } else { ("External", "external") };
    json!({"type": kind, key: {"metric": identity, "target": {"type": "AverageValue", "averageValue": target}}})
}

fn milli(target: i64) -> String {
    if target % 1000 == 0 { (target / 1000).to_string() } else { format!("{target}m") }
}
