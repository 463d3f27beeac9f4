//! Reads the scaling parts of KServe's InferenceService and LLMInferenceService, as the objects that KServe makes.

use serde_json::{Value, json};
use words::{Text, manifests as say, trap};

use super::document::{Document, entries, items, text};
use super::fields::{self, count, one_of, require, threshold};
use super::found::Found;
use super::scaler::{Kind, Resource, Scaler, Target};
use super::{hpa, keda};
use crate::hpa::Spec;
use crate::series::Origin;

const CLASS: &str = "serving.kserve.io/autoscalerClass";

pub(super) fn is_service(document: &Document) -> bool {
    ["InferenceService", "LLMInferenceService"].contains(&document.kind())
}

/// Each part of a service that has pods of its own, with the name of its Deployment.
pub(super) fn components(document: &Document) -> impl Iterator<Item = (String, &Value)> {
    let spec = &document.body["spec"];
    let parts = match document.kind() {
        "InferenceService" => ["predictor", "transformer", "explainer"].map(|key| (key, &spec[key])).to_vec(),
        _ => vec![("kserve", spec), ("kserve-prefill", &spec["prefill"])],
    };
    let given = parts.into_iter().filter(|(_, part)| part.is_object());
    given.map(|(suffix, part)| (format!("{}-{suffix}", document.name()), part))
}

pub(super) fn read(document: &Document, found: &mut Found) -> Vec<Result<Scaler, Text>> {
    let read = |(name, part): (String, &Value)| {
        let namespace = document.namespace().map(str::to_owned);
        let target = Target { kind: "Deployment".into(), name, namespace, role: None };
        match document.kind() {
            "InferenceService" => component(document, part, target, found).transpose(),
            _ => part["scaling"].is_object().then(|| llm_scaling(&part["scaling"], target)),
        }
    };
    components(document).filter_map(read).collect()
}

/// `None` if KServe gives the component no autoscaler, or leaves it to Knative.
fn component(
    document: &Document,
    part: &Value,
    target: Target,
    found: &mut Found,
) -> Result<Option<Scaler>, Text> {
    let annotation = |key| part["annotations"][key].as_str().or(document.annotation(key));
    let (class, mode) = (annotation(CLASS), annotation("serving.kserve.io/deploymentMode"));
    let scaling = &part["autoScaling"];
    let least = count(part, "spec", "minReplicas")?.unwrap_or(1);
    let most = count(part, "spec", "maxReplicas")?.filter(|most| *most > 0);
    let has_metric = !scaling.is_null() || !part["scaleMetric"].is_null() || !part["scaleTarget"].is_null();
    if matches!(class, Some("external" | "none")) {
        found.add_if(!scaling.is_null(), || trap::setting_ignored("autoScaling", say::set_keda_class(CLASS)));
        return Ok(None);
    }
    let is_standard = matches!(mode, Some("Standard" | "RawDeployment"))
        || mode.is_none() && (matches!(class, Some("hpa" | "keda")) || !scaling.is_null());
    if !is_standard {
        let mut annotations = entries(&document.body["metadata"]["annotations"]);
        let is_tuned = annotations.any(|(key, _)| key.starts_with("autoscaling.knative.dev/"));
        if has_metric || is_tuned || most.is_some_and(|most| most != least) || least == 0 {
            found.not_checked(say::left_to_knative(target.name));
        }
        return Ok(None);
    }
    if !has_metric && most.unwrap_or(least) == least {
        return Ok(None);
    }
    fields::check(scaling, "autoScaling", "metrics behavior")?;
    let most = most.unwrap_or(least.max(1));
    if class == Some("keda") {
        return with_keda(part, target, [least, most]).map(Some);
    }
    if items(&scaling["metrics"]).any(|metric| metric["type"] != "Resource") {
        return Err(say::needs_keda_class(CLASS));
    }
    if !part["scaleMetric"].is_null() {
        one_of(&part["scaleMetric"], "scaleMetric", "cpu memory")?;
    }
    let (spec, _) = Spec::read(&json!({"minReplicas": least.max(1), "maxReplicas": most, "behavior": {}}))?;
    let mut scaler = Scaler::new(Kind::KServe, target, spec);
    scaler.resources = items(&scaling["metrics"]).filter_map(hpa::resource).map(Resource::read).collect();
    let has_behavior = !scaling["behavior"].is_null();
    scaler
        .found
        .add_if(has_behavior, || trap::setting_ignored("autoScaling.behavior", say::set_keda_class(CLASS)));
    Ok(Some(scaler))
}

/// Of `behavior`, KServe passes only the stabilization windows to KEDA.
fn with_keda(part: &Value, target: Target, [least, most]: [u64; 2]) -> Result<Scaler, Text> {
    if !part["scaleMetric"].is_null() {
        return Err(say::scale_metric_with_keda());
    }
    let (scaling, window) = (&part["autoScaling"], "stabilizationWindowSeconds");
    let metrics = items(&scaling["metrics"]).enumerate();
    let triggers = metrics.map(|(at, metric)| trigger(metric, &format!("autoScaling.metrics[{at}]")));
    let rules = |direction: &str| json!({window: scaling["behavior"][direction][window]});
    let behavior = json!({"scaleUp": rules("scaleUp"), "scaleDown": rules("scaleDown")});
    let spec = json!({
        "minReplicaCount": least, "maxReplicaCount": most, "triggers": triggers.collect::<Result<Vec<_>, _>>()?,
        "advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}},
    });
    let mut scaler = keda::from_spec(Kind::KServe, target, &spec)?;
    for (direction, rules) in entries(&scaling["behavior"]) {
        for (key, _) in entries(rules).filter(|(key, _)| *key != window) {
            let place = format!("autoScaling.behavior.{direction}.{key}");
            scaler.found.add(trap::setting_ignored(place, say::own_scaled_object(CLASS)));
        }
    }
    Ok(scaler)
}

/// The trigger for one of `autoScaling.metrics`. KServe gives it no `metricType`, so its target is an `AverageValue`
/// whatever its type says.
fn trigger(metric: &Value, place: &str) -> Result<Value, Text> {
    let key =
        one_of(&metric["type"], &format!("{place}.type"), "Resource External PodMetric")?.to_lowercase();
    if key == "resource" {
        return Ok(json!({"type": metric["resource"]["name"]}));
    }
    let (source, place) = (&metric[&key], format!("{place}.{key}"));
    fields::check(source, &place, "metric target authenticationRef")?;
    let (identity, metric_place) = (&source["metric"], format!("{place}.metric"));
    fields::check(
        identity,
        &metric_place,
        "backend:text! serverAddress query:text! namespace metricNames operationOverTime",
    )?;

    let value = threshold(&source["target"]["value"], &format!("{place}.target.value"))?;
    let mut query = text(&identity["query"]).to_owned();
    if identity["backend"] == "opentelemetry" && Origin::of(&query).is_some() {
        query = format!(r#"sum({query}{{deployment="this"}})"#);
    } else if identity["backend"] == "prometheus" {
        require(identity, &metric_place, &["serverAddress"])?;
    } else {
        return Ok(json!({"type": identity["backend"]}));
    }
    // KServe has no field for `ignoreNullValues`, so there is nothing to advise about it.
    let metadata = json!({"query": query, "threshold": value, "namespace": identity["namespace"], "ignoreNullValues": "false"});
    Ok(json!({"type": "prometheus", "metadata": metadata}))
}

/// An LLMInferenceService's `scaling`: KEDA's own triggers, or llm-d's Workload Variant Autoscaler.
fn llm_scaling(scaling: &Value, target: Target) -> Result<Scaler, Text> {
    fields::check(scaling, "scaling", "minReplicas maxReplicas wva keda")?;
    let least = count(scaling, "scaling", "minReplicas")?.unwrap_or(1);
    let bounds = json!({"minReplicas": least.max(1), "maxReplicas": scaling["maxReplicas"], "behavior": {}});
    let (bounds, _) = Spec::read(&bounds)?;
    match (&scaling["keda"], &scaling["wva"]) {
        (given @ Value::Object(_), Value::Null) => {
            let mut spec = given.clone();
            spec["minReplicaCount"] = least.into();
            spec["maxReplicaCount"] = bounds.max_replicas.into();
            keda::validate_spec(&spec)?;
            keda::from_spec(Kind::Keda, target, &spec)
        }
        (Value::Null, Value::Object(_)) => {
            let mut scaler = Scaler::new(Kind::KServe, target, bounds);
            scaler.has_other_inputs = true;
            scaler.found.not_checked(say::decided_elsewhere("scaling.wva"));
            Ok(scaler)
        }
        _ => Err(say::keda_or_wva()),
    }
}
