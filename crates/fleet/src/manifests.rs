//! A policy as Kubernetes objects, for each of the three usual ways to bring it a metric.

use serde_json::{Value, json};

use crate::hpa::{Metric, Spec};
use crate::names::MEMORY;
use crate::{Platform, Policy, Server};

/// Every file that `manifests` may give.
pub const MANIFEST_FILES: [&str; 4] = ["hpa.yaml", "adapter-values.yaml", "gke.yaml", "keda.yaml"];

/// The Deployment to scale. Its names must be valid in Kubernetes, so they need no escaping in a query.
pub struct Deployment {
    pub name: String,
    pub namespace: String,
    /// The label that picks its pods.
    pub label: (String, String),
    pub server: Server,
    pub metrics_port: u16,
    /// The URL of the Prometheus that KEDA asks.
    pub prometheus: String,
    /// It wants a user name and a password, which KEDA reads from a Secret.
    pub prometheus_needs_password: bool,
    /// The memory of one replica's accelerators together.
    pub memory_bytes: Option<f64>,
}

/// The files for a policy: each one's name, a sentence on what it is for, and its documents. `gke.yaml` is left out
/// if it needs the size of the memory and that is unknown.
pub fn manifests(
    policy: &Policy,
    deployment: &Deployment,
    platform: &Platform,
) -> Vec<(&'static str, &'static str, Vec<Value>)> {
    let spec = &policy.autoscaler(deployment.server).spec;
    let plain = spec.metrics.iter().map(|it| source(it, json!({"name": adapter_name(it)}), quantity(it)));
    let rules = |is_per_pod: bool| -> Vec<_> {
        spec.metrics.iter().filter(|it| it.is_per_pod == is_per_pod).map(|it| deployment.rule(it)).collect()
    };
    let [hpa, adapter, gke, keda] = MANIFEST_FILES;
    let mut files = Vec::new();
    let purpose = "With prometheus-adapter, once that has the rules of adapter-values.yaml.";
    files.push((hpa, purpose, vec![deployment.hpa(spec, plain.collect())]));
    let purpose = "Values for prometheus-adapter's Helm chart. Add the rules to any that it has.";
    files.push((adapter, purpose, vec![json!({"rules": {"custom": rules(true), "external": rules(false)}})]));
    let purpose = "On GKE, with Managed Prometheus and the Stackdriver adapter v0.13.1 or later.";
    files.extend(deployment.gke(spec, platform).map(|documents| (gke, purpose, documents)));
    let mut documents = vec![deployment.scaled_object(spec)];
    let mut purpose = "With KEDA, which makes the HPA itself.";
    if deployment.prometheus_needs_password {
        documents.push(deployment.trigger_authentication());
        purpose =
            "With KEDA. First create the Secret that is named below, with Prometheus' username and password.";
    }
    files.push((keda, purpose, documents));
    files
}

impl Deployment {
    fn object(&self, api_version: &str, kind: &str, spec: Value) -> Value {
        let metadata = json!({"name": self.name, "namespace": self.namespace});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    }

    fn hpa(&self, spec: &Spec, metrics: Vec<Value>) -> Value {
        let spec = json!({
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": self.name},
            "minReplicas": spec.min_replicas, "maxReplicas": spec.max_replicas,
            "metrics": metrics, "behavior": spec.behavior,
        });
        self.object("autoscaling/v2", "HorizontalPodAutoscaler", spec)
    }

    /// The query for a metric's sum over the pods. It is no mean, since `AverageValue` divides by the replicas.
    fn total(&self, metric: &Metric) -> String {
        let Self { name, namespace, .. } = self;
        // A Deployment's pods are named for it, a hash and five characters.
        let pods = format!("{name}-[a-z0-9]+-[a-z0-9]{{5}}");
        if metric.is_per_pod {
            return format!(r#"sum({}{{namespace="{namespace}",pod=~"{pods}"}})"#, metric.name);
        }
        let chips = format!(r#"{{exported_namespace="{namespace}",exported_pod=~"{pods}"}}"#);
        format!(
            "sum(sum by (exported_pod) (memory_used{chips}) / sum by (exported_pod) (memory_total{chips}))"
        )
    }

    /// The rule by which prometheus-adapter serves a metric.
    fn rule(&self, metric: &Metric) -> Value {
        if !metric.is_per_pod {
            return json!({
                "seriesQuery": "memory_used", "resources": {"namespaced": false},
                "name": {"as": MEMORY}, "metricsQuery": self.total(metric),
            });
        }
        let join = if metric.name.contains("perc") || metric.name.contains("usage") { "avg" } else { "sum" };
        json!({
            "seriesQuery": format!(r#"{}{{namespace="{}",pod!=""}}"#, metric.name, self.namespace),
            "resources": {"overrides": {"namespace": {"resource": "namespace"}, "pod": {"resource": "pod"}}},
            "name": {"as": adapter_name(metric)},
            "metricsQuery": format!("{join}(<<.Series>>{{<<.LabelMatchers>>}}) by (<<.GroupBy>>)"),
        })
    }

    fn scaled_object(&self, spec: &Spec) -> Value {
        let trigger = |metric: &Metric| {
            let mut trigger = json!({"type": "prometheus", "metricType": "AverageValue", "metadata": {
                "serverAddress": self.prometheus, "query": self.total(metric),
                "threshold": metric.target().to_string(), "ignoreNullValues": "false",
            }});
            if self.prometheus_needs_password {
                trigger["metadata"]["authModes"] = "basic".into();
                trigger["authenticationRef"] = json!({"name": self.name});
            }
            trigger
        };
        let spec = json!({
            "scaleTargetRef": {"name": self.name},
            "minReplicaCount": spec.min_replicas, "maxReplicaCount": spec.max_replicas,
            "advanced": {"horizontalPodAutoscalerConfig": {"behavior": spec.behavior}},
            "triggers": spec.metrics.iter().map(trigger).collect::<Vec<_>>(),
        });
        self.object("keda.sh/v1alpha1", "ScaledObject", spec)
    }

    fn trigger_authentication(&self) -> Value {
        let secret = format!("{}-prometheus", self.name);
        let keys = ["username", "password"].map(|key| json!({"parameter": key, "name": secret, "key": key}));
        self.object("keda.sh/v1alpha1", "TriggerAuthentication", json!({"secretTargetRef": keys}))
    }

    /// The PodMonitorings of Managed Prometheus, and an HPA that reads their metrics.
    fn gke(&self, spec: &Spec, platform: &Platform) -> Option<Vec<Value>> {
        let monitoring = |labels: Value, endpoint: Value| {
            let kept = json!({"metadata": ["pod", "container", "node"]});
            let spec =
                json!({"selector": {"matchLabels": labels}, "endpoints": [endpoint], "targetLabels": kept});
            self.object("monitoring.googleapis.com/v1", "PodMonitoring", spec)
        };
        let every = |time: ledger::Nanos, least: f64| format!("{}s", time.secs().ceil().max(least));
        let path = if self.server == Server::Jetstream { "/" } else { "/metrics" };
        let interval = every(platform.scrape_interval_ns, 5.0);
        let endpoint = json!({"port": self.metrics_port, "path": path, "interval": interval});
        let mut documents = vec![monitoring(json!({&self.label.0: self.label.1}), endpoint)];
        let mut metrics = Vec::new();
        for metric in &spec.metrics {
            if metric.is_per_pod {
                let name = format!("prometheus.googleapis.com|{}|gauge", metric.name);
                metrics.push(source(metric, json!({"name": name}), quantity(metric)));
                continue;
            }
            let endpoint = json!({"port": 2112, "interval": every(platform.memory_interval_ns, 15.0)});
            let mut exporter = monitoring(json!({"k8s-app": "tpu-device-plugin"}), endpoint);
            exporter["metadata"] = json!({"name": "tpu-metrics-exporter", "namespace": "kube-system"});
            documents.push(exporter);
            let selector = json!({"matchLabels": {"metric.labels.exported_namespace": self.namespace}});
            let identity =
                json!({"name": "prometheus.googleapis.com|memory_used|gauge", "selector": selector});
            let bytes = self.memory_bytes? * metric.target_milli as f64 / 1e3;
            metrics.push(source(metric, identity, format!("{bytes:.0}")));
        }
        documents.push(self.hpa(spec, metrics));
        Some(documents)
    }
}

/// One entry of an HPA's `metrics`.
fn source(metric: &Metric, identity: Value, target: String) -> Value {
    let (kind, key) = if metric.is_per_pod { ("Pods", "pods") } else { ("External", "external") };
    json!({"type": kind, key: {"metric": identity, "target": {"type": "AverageValue", "averageValue": target}}})
}

/// The name under which the adapter serves a metric.
fn adapter_name(metric: &Metric) -> String {
    metric.name.replace(':', "_")
}

/// A metric's target as a Kubernetes quantity.
fn quantity(&Metric { target_milli: milli, .. }: &Metric) -> String {
    if milli % 1000 == 0 { (milli / 1000).to_string() } else { format!("{milli}m") }
}
