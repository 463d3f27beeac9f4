//! Reads a HorizontalPodAutoscaler.

use serde_json::Value;
use words::{Text, fragment, manifests as say, trap};

use super::document::{Document, items, text};
use super::fields::{self, check_top_level, one_of};
use super::gke;
use super::input::{Api, Input, Route};
use super::objects::Objects;
use super::scaler::{Kind, Resource, Scaler, Target};
use crate::hpa::{Spec, quantity};

const REFERENCE: &str = "apiVersion:text kind:text! name:text!";

pub(super) fn read(document: &Document, objects: &Objects) -> Result<Scaler, Text> {
    let (version, target) = (&document.body["apiVersion"], Target::read(document)?);
    let mut spec = document.body["spec"].clone();
    if version == "autoscaling/v1" && spec["metrics"].is_null() {
        spec.as_object_mut().map(|spec| spec.remove("targetCPUUtilizationPercentage"));
    } else if version != "autoscaling/v2" {
        return Err(fragment::old_api(version.to_string()));
    }
    // Even with its feature gate, an HPA may reach zero only on a metric that is not the pods' own.
    let can_be_zero = spec["minReplicas"] == 0
        && items(&spec["metrics"]).any(|it| it["type"] == "External" || it["type"] == "Object");
    if can_be_zero {
        spec["minReplicas"] = 1.into();
    }
    let mut scaler = Scaler::new(Kind::Hpa, target, Spec::read(&spec)?.0);
    scaler.can_be_zero = can_be_zero;
    scaler.refusal = validate(document, &scaler.target).err();
    let (resources, listed): (Vec<_>, Vec<_>) =
        items(&spec["metrics"]).partition(|it| resource(it).is_some());
    scaler.resources = resources.into_iter().filter_map(resource).map(Resource::read).collect();
    if items(&spec["metrics"]).len() == 0 {
        scaler.resources.push(Resource { name: "cpu".into(), is_utilization: true, container: None });
    }
    if let Some((kind, name)) = document.owners().find(|(kind, _)| *kind == "ScaledObject") {
        scaler.has_other_inputs = true;
        scaler.found.not_checked(say::owner_unseen(kind, name));
        return Ok(scaler);
    }
    for (metric, body) in scaler.spec.metrics.clone().into_iter().zip(listed) {
        let api = match text(&body["type"]) {
            "Pods" => Api::Pods,
            "Object" => Api::Object,
            _ => Api::External,
        };
        let mut input = Input::new(metric, api, Route::Adapter, None);
        if input.metric.name.contains('|') {
            gke::resolve(&mut input, body, &scaler.target, objects, &mut scaler.found);
        } else {
            objects.adapter.resolve(&mut input, &mut scaler.found);
        }
        let is_of_namespace = body["object"]["describedObject"]["kind"] == "Namespace";
        let is_total = is_of_namespace && input.query.is_none() && !input.is_unserved;
        scaler.found.add_if(is_total && !input.metric.is_average, trap::total_against_value);
        scaler.inputs.push(input);
    }
    Ok(scaler)
}

/// The source of a metric of CPU or host memory.
pub(super) fn resource(metric: &Value) -> Option<&Value> {
    match text(&metric["type"]) {
        "Resource" => Some(&metric["resource"]),
        "ContainerResource" => Some(&metric["containerResource"]),
        _ => None,
    }
}

impl Resource {
    pub fn read(source: &Value) -> Self {
        Self {
            name: text(&source["name"]).into(),
            is_utilization: source["target"]["type"] == "Utilization",
            container: source["container"].as_str().map(str::to_owned),
        }
    }
}

/// What the API server or the controller requires, beyond what `Spec::read` needs.
fn validate(document: &Document, target: &Target) -> Result<(), Text> {
    let spec = &document.body["spec"];
    let reference = &spec["scaleTargetRef"];
    check_top_level(document)?;
    fields::check(reference, "spec.scaleTargetRef", REFERENCE)?;
    target.check_api_version(text(&reference["apiVersion"]))?;
    if document.body["apiVersion"] == "autoscaling/v1" && !spec["behavior"].is_null() {
        return Err(fragment::old_api(document.body["apiVersion"].to_string()));
    }
    for (at, metric) in items(&spec["metrics"]).enumerate() {
        let place = format!("spec.metrics[{at}]");
        if metric["type"] == "Object" {
            let (described, place) =
                (&metric["object"]["describedObject"], format!("{place}.object.describedObject"));
            fields::require(described, &place, &["kind"])?;
            fields::check(described, &place, REFERENCE)?;
        }
        for key in ["pods", "object", "external"] {
            let selector = &metric[key]["metric"]["selector"];
            fields::check(
                selector,
                &format!("{place}.{key}.metric.selector"),
                "matchLabels:texts matchExpressions",
            )?;
        }
        let Some(source) = resource(metric) else { continue };
        fields::check(source, &place, "name target container")?;
        let target = &source["target"];
        fields::check(
            target,
            &format!("{place}.target"),
            "type averageUtilization:count averageValue value",
        )?;
        one_of(&target["type"], &format!("{place}.target.type"), "Utilization AverageValue Value")?;
        let given = ["averageUtilization", "averageValue"].map(|key| quantity(&target[key]));
        if !matches!(given, [Some(value), None] | [None, Some(value)] if value > 0.0) {
            return Err(say::bad_resource_target(place));
        }
        if !["cpu", "memory"].contains(&text(&source["name"])) {
            return Err(say::not_a_resource(place, source["name"].to_string()));
        }
    }
    Ok(())
}
