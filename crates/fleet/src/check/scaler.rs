//! An HPA or a KEDA ScaledObject, with the query behind each of its metrics.

use regex::Regex;
use serde_json::{Value, json};

use crate::hpa::Spec;

pub(super) struct Scaler {
    pub spec: Spec,
    /// One for each metric, where a rule or a trigger gives it.
    pub queries: Vec<Option<String>>,
    /// Metrics of CPU or memory, and KEDA's triggers that are not Prometheus.
    pub of_resources: usize,
    /// Its Pods metrics whose rules give no value for each pod.
    pub podless: Vec<String>,
    pub is_keda: bool,
}

/// One of prometheus-adapter's.
pub(super) struct AdapterRule {
    pub body: Value,
    pub is_external: bool,
    /// What it reads, where it names one metric.
    pub series: Option<String>,
    /// The name that an HPA must use. Unknown if it picks metrics by a pattern.
    pub exposed: Option<String>,
    pub query: String,
}

impl AdapterRule {
    /// In the adapter's own configuration, or in its Helm chart's values.
    pub fn all_in(body: &Value) -> Vec<Self> {
        let lists = [
            ("/rules", false),
            ("/externalRules", true),
            ("/rules/custom", false),
            ("/rules/external", true),
        ];
        let rules = lists.into_iter().flat_map(|(path, is_external)| {
            body.pointer(path)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .map(move |rule| (rule, is_external))
        });
        rules.filter_map(|(rule, is_external)| Self::read(rule, is_external)).collect()
    }

    pub fn is_for_pods(&self) -> bool {
        let (resources, query) = (&self.body["resources"], &self.query);
        let mut overrides = resources["overrides"].as_object().into_iter().flatten();
        let maps_pods = resources["template"].is_string()
            || overrides.any(|(_, it)| it["resource"] == "pod" || it["resource"] == "pods");
        let keeps_pods = query.contains("<<.GroupBy>>") || query.contains("pod") || !query.contains('(');
        !self.is_external && maps_pods && keeps_pods
    }

    fn read(rule: &Value, is_external: bool) -> Option<Self> {
        let named = Regex::new(r#"^\s*([\w:]+)|__name__=~?"\^?([\w:]+)\$?""#).expect("the pattern is valid");
        let series = named
            .captures(rule["seriesQuery"].as_str()?)
            .and_then(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()));
        let (matches, name) = (
            rule["name"]["matches"].as_str().filter(|it| !it.is_empty()),
            rule["name"]["as"].as_str().filter(|it| !it.is_empty()),
        );
        let renamed = || {
            let (found, mut exposed) =
                (Regex::new(matches.unwrap_or(".*")).ok()?.captures(series.as_deref()?)?, String::new());
            found.expand(name.unwrap_or(if found.len() > 1 { "$1" } else { "$0" }), &mut exposed);
            Some(exposed)
        };
        let exposed = name.filter(|name| !name.contains('$')).map(str::to_owned).or_else(renamed);
        let query = rule["metricsQuery"]
            .as_str()
            .unwrap_or_default()
            .replace("<<.Series>>", series.as_deref().unwrap_or_default());
        Some(Self { body: rule.clone(), is_external, series, exposed, query })
    }
}

impl Scaler {
    pub fn read(body: &Value, rules: &[AdapterRule]) -> Result<Self, String> {
        if body["spec"]["scaleTargetRef"]["name"].as_str().is_none() {
            return Err("spec.scaleTargetRef has no name. Name the Deployment".into());
        }
        if body["kind"] == "ScaledObject" {
            return Self::of_keda(&body["spec"]);
        }
        if body["apiVersion"] == "autoscaling/v1" && body["spec"]["metrics"].is_null() {
            let mut newer = json!({"apiVersion": "autoscaling/v2", "spec": body["spec"]});
            newer["spec"].as_object_mut().map(|spec| spec.remove("targetCPUUtilizationPercentage"));
            return Self::read(&newer, rules);
        }
        if body["apiVersion"] != "autoscaling/v2" {
            return Err(format!(
                "apiVersion is {}. Only autoscaling/v2 has custom metrics and `behavior`",
                body["apiVersion"]
            ));
        }
        let (spec, of_resources) = Spec::read(&body["spec"])?;
        // The adapter serves external rules and custom ones through different APIs.
        let rule = |name: &str| {
            let mut metrics = body["spec"]["metrics"].as_array().into_iter().flatten();
            let is_external = metrics.any(|metric| metric["external"]["metric"]["name"] == name);
            let named = || rules.iter().filter(|rule| rule.exposed.as_deref() == Some(name));
            named().find(|rule| rule.is_external == is_external).or(named().next().filter(|_| !is_external))
        };
        let query = |name: &str| rule(name).map(|rule| rule.query.clone());
        let is_podless = |name: &&String| rule(name).is_some_and(|rule| !rule.is_for_pods());
        let podless = spec
            .metrics
            .iter()
            .filter(|it| it.is_per_pod)
            .map(|it| &it.name)
            .filter(is_podless)
            .cloned()
            .collect();
        Ok(Self {
            podless,
            queries: spec.metrics.iter().map(|metric| query(&metric.name)).collect(),
            spec,
            of_resources,
            is_keda: false,
        })
    }

    /// As the HPA that KEDA makes of it.
    fn of_keda(spec: &Value) -> Result<Self, String> {
        let triggers = spec["triggers"]
            .as_array()
            .filter(|all| !all.is_empty())
            .ok_or("spec.triggers is empty. Add a prometheus trigger")?;
        let ours: Vec<_> = triggers.iter().filter(|trigger| trigger["type"] == "prometheus").collect();
        let metrics = (1..).zip(&ours).map(|(number, trigger)| {
            let (kind, field) = if trigger["metricType"] == "Value" { ("Value", "value") } else { ("AverageValue", "averageValue") };
            json!({"type": "External", "external": {"metric": {"name": format!("trigger {number}")}, "target": {"type": kind, field: trigger["metadata"]["threshold"]}}})
        });
        let (hpa, _) = Spec::read(&json!({
            "minReplicas": spec["minReplicaCount"].as_u64().unwrap_or(0).max(1),
            "maxReplicas": spec.get("maxReplicaCount").unwrap_or(&json!(100)),
            "metrics": metrics.collect::<Vec<_>>(),
            "behavior": spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"],
        }))
        .map_err(|problem| format!("in the HPA that KEDA would make, {problem}"))?;
        let queries = ours
            .iter()
            .map(|trigger| trigger["metadata"]["query"].as_str().map(|query| Some(query.to_owned())));
        let queries = queries
            .collect::<Option<_>>()
            .ok_or("a prometheus trigger has no metadata.query. Give it one")?;
        Ok(Self {
            podless: Vec::new(),
            spec: hpa,
            queries,
            of_resources: triggers.len() - ours.len(),
            is_keda: true,
        })
    }
}
