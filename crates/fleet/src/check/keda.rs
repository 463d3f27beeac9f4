//! Reads a KEDA ScaledObject as the HPA that KEDA makes of it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use words::{Text, fragment, manifests as say, trap};

use super::document::{Document, entries, items, text};
use super::fields::{self, check_top_level, count, one_of, require, threshold};
use super::input::{Api, Input, Route};
use super::scaler::{Kind, Resource, Scaler, Target};
use crate::hpa::Spec;
use crate::names::origin;
use crate::query::{Query, Remainder};

/// The mappings of a ScaledObject, and the fields of each.
const FIELDS: [(&str, &str); 6] = [
    (
        "spec",
        "scaleTargetRef minReplicaCount maxReplicaCount idleReplicaCount pollingInterval:count cooldownPeriod:count
        initialCooldownPeriod:count advanced triggers fallback",
    ),
    ("spec.scaleTargetRef", "name apiVersion:text kind:text envSourceContainerName:text"),
    ("spec.fallback", "failureThreshold:count! replicas:count! behavior:text"),
    ("spec.advanced", "horizontalPodAutoscalerConfig restoreToOriginalReplicaCount:flag scalingModifiers"),
    ("spec.advanced.horizontalPodAutoscalerConfig", "behavior name:text"),
    ("spec.advanced.scalingModifiers", "formula:text target:text activationTarget:text metricType:text"),
];
const TRIGGER_FIELDS: &str =
    "type:text! name metadata:texts! metricType:text authenticationRef useCachedMetrics:flag";
/// What the Prometheus scaler reads from a trigger's metadata, now or in earlier releases.
const PROMETHEUS_KEYS: &str = "serverAddress query queryParameters threshold activationThreshold namespace \
    customHeaders ignoreNullValues unsafeSsl timeout authModes awsRegion identityOwner cloud cortexOrgID \
    azureManagedPrometheusResourceURL credentialsFromEnv credentialsFromEnvFile metricName";
/// KEDA puts the names of a ScaledObject and of its HPA in labels.
const LONGEST_NAME: usize = 63;

pub(super) fn read(document: &Document) -> Result<Scaler, Text> {
    let spec = &document.body["spec"];
    let mut scaler = from_spec(Kind::Keda, Target::read(document)?, spec)?;
    scaler.refusal = validate(document, &scaler.target).err();
    for suffix in ["", "-replicas", "-scale-in", "-scale-out"] {
        let key = format!("autoscaling.keda.sh/paused{suffix}");
        scaler.found.add_if(document.annotation(&key).is_some_and(|it| it != "false"), || trap::paused(&key));
    }
    Ok(scaler)
}

/// Reads a ScaledObject's spec, which KServe also makes.
pub(super) fn from_spec(kind: Kind, target: Target, spec: &Value) -> Result<Scaler, Text> {
    if items(&spec["triggers"]).len() == 0 {
        return Err(fragment::no_triggers());
    }
    let modifiers = &spec["advanced"]["scalingModifiers"];
    let has_formula = !text(&modifiers["formula"]).is_empty();
    let of_prometheus = items(&spec["triggers"]).enumerate().filter(|(_, it)| it["type"] == "prometheus");
    let mut metrics = Vec::new();
    for (at, trigger) in of_prometheus.clone() {
        trigger["metadata"]["query"].as_str().ok_or_else(fragment::no_query)?;
        let place = format!("triggers[{at}].metadata.threshold");
        let value = if has_formula { 1.0 } else { threshold(&trigger["metadata"]["threshold"], &place)? };
        let is_value = trigger["metricType"] == "Value";
        let (kind, field) = if is_value { ("Value", "value") } else { ("AverageValue", "averageValue") };
        let metric = json!({"name": format!("trigger {}", at + 1)});
        metrics.push(json!({"type": "External", "external": {"metric": metric, "target": {"type": kind, field: value}}}));
    }
    let least = count(spec, "spec", "minReplicaCount")?.unwrap_or(0);
    let (hpa, _) = Spec::read(&json!({
        "minReplicas": least.max(1),
        "maxReplicas": count(spec, "spec", "maxReplicaCount")?.unwrap_or(100),
        "metrics": metrics,
        "behavior": spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"],
    }))
    .map_err(fragment::in_keda_hpa)?;
    let mut scaler = Scaler::new(kind, target, hpa);
    scaler.can_be_zero = least == 0 || spec["idleReplicaCount"] == 0;
    for (metric, (at, trigger)) in scaler.spec.metrics.clone().into_iter().zip(of_prometheus) {
        let query = text(&trigger["metadata"]["query"]).trim();
        check_prometheus(&mut scaler, at, &trigger["metadata"]);
        let input = Input::new(metric, Api::External, Route::Query, Some(query.into()));
        scaler.inputs.push(Input { has_target: !has_formula, ..input });
    }
    for trigger in items(&spec["triggers"]) {
        match text(&trigger["type"]) {
            "prometheus" => {}
            name @ ("cpu" | "memory") => scaler.resources.push(Resource {
                name: name.into(),
                is_utilization: trigger["metricType"] == "Utilization"
                    || trigger["metadata"]["type"] == "Utilization",
                container: trigger["metadata"]["containerName"].as_str().map(str::to_owned),
            }),
            "cron" => scaler.has_other_inputs = true,
            other => {
                scaler.has_other_inputs = true;
                scaler.found.not_checked(say::unread_trigger(other));
            }
        }
    }
    if has_formula {
        scaler.found.not_checked(say::unread_formula(text(&modifiers["formula"]).trim()));
    }
    let has_cooldown = !spec["cooldownPeriod"].is_null();
    scaler.found.add_if(!scaler.can_be_zero && has_cooldown, trap::cooldown_unused);
    Ok(scaler)
}

/// Checks the settings of a Prometheus trigger.
fn check_prometheus(scaler: &mut Scaler, at: usize, metadata: &Value) {
    let (source, found) = (text(&metadata["query"]).trim(), &mut scaler.found);
    let query = Query::parse(source);
    for (key, _) in
        entries(metadata).filter(|(key, _)| !PROMETHEUS_KEYS.split(' ').any(|known| known == *key))
    {
        let fix = if key == "metricType" { say::move_beside_type() } else { say::correct_or_remove() };
        found.add(trap::setting_ignored(format!("triggers[{at}].metadata.{key}"), fix));
    }
    found.add_if(!metadata["metricName"].is_null(), trap::metric_name_dropped);
    let mut selectors = query.selectors().peekable();
    let is_unfiltered =
        selectors.peek().is_some() && !source.contains('{') && metadata["namespace"].is_null();
    found.add_if(is_unfiltered, || trap::unfiltered(source));
    // At zero replicas the pods' series are gone, so there an empty result has to count as 0.
    let is_of_pods = |name: &str| origin(name).is_some_and(|it| it.is_per_pod());
    if scaler.can_be_zero && query.remainder(&is_of_pods) < Some(Remainder::Value) {
        return;
    }
    if query.remainder(&|_| true) == Some(Remainder::Zero) && selectors.peek().is_some() {
        found.add(trap::nulls_ignored(say::remove_vector_zero()));
    } else if !["false", "False", "FALSE", "0"].contains(&text(&metadata["ignoreNullValues"])) {
        found.add(trap::nulls_ignored(say::stop_ignoring_nulls()));
    }
}

/// What the API server and KEDA's webhook require, beyond what `from_spec` needs.
fn validate(document: &Document, target: &Target) -> Result<(), Text> {
    let spec = &document.body["spec"];
    check_top_level(document)?;
    target.check_api_version(spec["scaleTargetRef"]["apiVersion"].as_str().unwrap_or("apps/v1"))?;
    let own_name = spec["advanced"]["horizontalPodAutoscalerConfig"]["name"].as_str();
    let hpa_name = own_name.map_or_else(|| format!("keda-hpa-{}", document.name()), str::to_owned);
    if document.name().len().max(hpa_name.len()) > LONGEST_NAME {
        return Err(say::long_keda_name(LONGEST_NAME));
    }
    validate_spec(spec)
}

/// What KEDA requires of a spec, whoever made it.
pub(super) fn validate_spec(spec: &Value) -> Result<(), Text> {
    for (place, known) in FIELDS {
        fields::check(place.split('.').skip(1).fold(spec, |object, key| &object[key]), place, known)?;
    }
    let least = count(spec, "spec", "minReplicaCount")?.unwrap_or(0);
    if count(spec, "spec", "idleReplicaCount")?.is_some_and(|idle| idle >= least) {
        return Err(say::idle_not_below_minimum());
    }
    let mut names = Vec::new();
    for (at, trigger) in items(&spec["triggers"]).enumerate() {
        validate_trigger(trigger, &format!("triggers[{at}]"))?;
        if let Some(name) = trigger["name"].as_str() {
            if names.contains(&name) {
                return Err(say::repeated_trigger(name));
            }
            names.push(name);
        }
    }
    let modifiers = &spec["advanced"]["scalingModifiers"];
    if entries(modifiers).all(|(_, value)| *value == "") {
        return Ok(());
    }
    require(modifiers, "scalingModifiers", &["formula", "target"])?;
    threshold(&modifiers["target"], "scalingModifiers.target")?;
    // YAML reads the names `y` and `n` as booleans, which hides them.
    let is_hidden = items(&spec["triggers"]).any(|it| it["name"].is_boolean());
    match variables(text(&modifiers["formula"])).find(|name| !is_hidden && !names.contains(name)) {
        Some(name) => Err(say::not_a_trigger(name)),
        None => Ok(()),
    }
}

fn validate_trigger(trigger: &Value, place: &str) -> Result<(), Text> {
    fields::check(trigger, place, TRIGGER_FIELDS)?;
    fields::check(
        &trigger["authenticationRef"],
        &format!("{place}.authenticationRef"),
        "name:text! kind:text",
    )?;
    if trigger["type"] != "prometheus" {
        return Ok(());
    }
    if !trigger["metricType"].is_null() {
        one_of(&trigger["metricType"], &format!("{place}.metricType"), "AverageValue Value")?;
    }
    require(&trigger["metadata"], &format!("{place}.metadata"), &["serverAddress", "query"])
}

/// The names that a formula reads. There are none for one that declares its own, or has strings or mappings.
fn variables(formula: &str) -> impl Iterator<Item = &str> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b[A-Za-z_]\w*(\s*\()?").expect("it is valid"));
    const KEYWORDS: [&str; 9] = ["and", "or", "not", "in", "if", "else", "nil", "true", "false"];
    let is_plain = !formula.contains("let ") && !formula.contains(['"', '\'', '{', '#']);
    let words = WORD.find_iter(if is_plain { formula } else { "" }).map(|word| word.as_str());
    words.filter(|word| !word.ends_with('(') && !KEYWORDS.contains(word))
}
