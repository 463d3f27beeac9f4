//! An HPA or a KEDA ScaledObject, with the query behind each of its metrics.

use regex::Regex;
use serde_json::{Value, json};
use words::{Text, fragment as say};

use crate::hpa::{Metric, Spec};
use crate::names::{MetricSource, recognise};
use crate::query::metric_name;

/// An HPA, or the one that KEDA makes of a ScaledObject.
pub(super) struct Scaler {
    pub spec: Spec,
    /// One for each metric, where a rule or a trigger gives it.
    pub queries: Vec<Option<String>>,
    /// How many metrics are of CPU or memory, or are KEDA triggers other than Prometheus.
    pub other_metrics: usize,
    /// The names of its Pods metrics whose rules give no value for each pod.
    pub not_per_pod: Vec<String>,
    pub is_keda: bool,
}

/// A rule of prometheus-adapter, which serves a Prometheus query as a Kubernetes metric.
pub(super) struct AdapterRule {
    pub body: Value,
    pub is_external: bool,
    /// The Prometheus metric that it reads, where it names just one.
    pub series: Option<String>,
    /// The name that an HPA must use. Unknown if it picks metrics by a pattern.
    pub exposed: Option<String>,
    /// Its `metricsQuery`, with the series filled in.
    pub query: String,
}

impl AdapterRule {
    /// The rules in the adapter's own configuration, or in its Helm chart's values.
    pub fn all_in(body: &Value) -> Vec<Self> {
        let mut rules = Vec::new();
        for path in ["/rules", "/externalRules", "/rules/custom", "/rules/external"] {
            let listed = body.pointer(path).and_then(Value::as_array).into_iter().flatten();
            rules.extend(listed.filter_map(|rule| Self::read(rule, path.contains("external"))));
        }
        rules
    }

    /// Whether it gives a value for each pod, as a Pods metric needs.
    pub fn is_for_pods(&self) -> bool {
        let (resources, query) = (&self.body["resources"], &self.query);
        let mut overrides = resources["overrides"].as_object().into_iter().flatten();
        let maps_pods = resources["template"].is_string()
            || overrides.any(|(_, it)| it["resource"] == "pod" || it["resource"] == "pods");
        let keeps_pods = query.contains("<<.GroupBy>>") || query.contains("pod") || !query.contains('(');
        !self.is_external && maps_pods && keeps_pods
    }

    fn read(rule: &Value, is_external: bool) -> Option<Self> {
        let series = metric_name(rule["seriesQuery"].as_str()?);
        let [matches, name] =
            ["matches", "as"].map(|key| rule["name"][key].as_str().filter(|it| !it.is_empty()));
        let renamed = || {
            let found = Regex::new(matches.unwrap_or(".*")).ok()?.captures(series.as_deref()?)?;
            let mut exposed = String::new();
            found.expand(name.unwrap_or(if found.len() > 1 { "$1" } else { "$0" }), &mut exposed);
            Some(exposed)
        };
        let exposed = name.filter(|name| !name.contains('$')).map(str::to_owned).or_else(renamed);
        let template = rule["metricsQuery"].as_str().unwrap_or_default();
        let query = template.replace("<<.Series>>", series.as_deref().unwrap_or_default());
        Some(Self { body: rule.clone(), is_external, series, exposed, query })
    }
}

impl Scaler {
    /// Each metric with its query, and what it measures where the query or else its name is recognised.
    pub fn metrics(&self) -> impl Iterator<Item = (&Metric, Option<&str>, Option<MetricSource>)> {
        self.spec.metrics.iter().zip(&self.queries).map(|(metric, query)| {
            let query = query.as_deref();
            (metric, query, query.and_then(recognise).or_else(|| recognise(&metric.name)))
        })
    }

    pub fn read(body: &Value, rules: &[AdapterRule]) -> Result<Self, Text> {
        if body["spec"]["scaleTargetRef"]["name"].as_str().is_none() {
            return Err(say::no_scale_target());
        }
        if body["kind"] == "ScaledObject" {
            return Self::from_keda(&body["spec"]);
        }
        if body["apiVersion"] == "autoscaling/v1" && body["spec"]["metrics"].is_null() {
            let mut newer = json!({"apiVersion": "autoscaling/v2", "spec": body["spec"]});
            newer["spec"].as_object_mut().map(|spec| spec.remove("targetCPUUtilizationPercentage"));
            return Self::read(&newer, rules);
        }
        if body["apiVersion"] != "autoscaling/v2" {
            return Err(say::old_api(body["apiVersion"].to_string()));
        }
        let (spec, other_metrics) = Spec::read(&body["spec"])?;
        let (mut queries, mut not_per_pod) = (Vec::new(), Vec::new());
        for Metric { name, is_per_pod, .. } in &spec.metrics {
            // The adapter serves external rules and custom ones through different APIs.
            let mut listed = body["spec"]["metrics"].as_array().into_iter().flatten();
            let is_external = listed.any(|metric| metric["external"]["metric"]["name"] == *name);
            let mut named = rules.iter().filter(|rule| rule.exposed.as_ref() == Some(name));
            let mut rule = named.clone().find(|rule| rule.is_external == is_external);
            if !is_external {
                rule = rule.or(named.next());
            }
            if *is_per_pod && rule.is_some_and(|rule| !rule.is_for_pods()) {
                not_per_pod.push(name.clone());
            }
            queries.push(rule.map(|rule| rule.query.clone()));
        }
        Ok(Self { spec, queries, other_metrics, not_per_pod, is_keda: false })
    }

    /// Reads a ScaledObject's spec as the HPA that KEDA makes of it.
    fn from_keda(spec: &Value) -> Result<Self, Text> {
        let Some(triggers @ [_, ..]) = spec["triggers"].as_array().map(Vec::as_slice) else {
            return Err(say::no_triggers());
        };
        let (mut metrics, mut queries) = (Vec::new(), Vec::new());
        let of_prometheus = triggers.iter().filter(|trigger| trigger["type"] == "prometheus");
        for (number, trigger) in (1..).zip(of_prometheus) {
            let is_value = trigger["metricType"] == "Value";
            let (kind, field) = if is_value { ("Value", "value") } else { ("AverageValue", "averageValue") };
            let target = json!({"type": kind, field: trigger["metadata"]["threshold"]});
            let external = json!({"metric": {"name": format!("trigger {number}")}, "target": target});
            metrics.push(json!({"type": "External", "external": external}));
            queries.push(trigger["metadata"]["query"].as_str().map(str::to_owned));
        }
        let (spec, _) = Spec::read(&json!({
            "minReplicas": spec["minReplicaCount"].as_u64().unwrap_or(0).max(1),
            "maxReplicas": spec.get("maxReplicaCount").unwrap_or(&json!(100)),
            "metrics": metrics,
            "behavior": spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"],
        }))
        .map_err(say::in_keda_hpa)?;
        if queries.contains(&None) {
            return Err(say::no_query());
        }
        let other_metrics = triggers.len() - queries.len();
        Ok(Self { spec, queries, other_metrics, not_per_pod: Vec::new(), is_keda: true })
    }
}
