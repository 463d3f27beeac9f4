//! Reads AIBrix's PodAutoscaler.

use serde_json::{Value, json};
use words::{Text, manifests as say};

use super::document::{Document, entries, items, text};
use super::fields::{self, check_top_level, count, one_of, require, threshold};
use super::input::{Api, Input, Route};
use super::objects::Objects;
use super::scaler::{Kind, Resource, Scaler, Target};
use super::scrapes::check_port;
use crate::Server;
use crate::hpa::{Metric, Spec};
use crate::series::Series;

const SPEC_FIELDS: &str = "scaleTargetRef subTargetSelector minReplicas maxReplicas schedules metricsSources
    observeWindowSeconds panicWindowSeconds scalingStrategy";
const TARGET_FIELDS: &str = "apiVersion:text kind:text! name namespace uid resourceVersion fieldPath";
const SOURCE_FIELDS: &str = "metricSourceType protocolType:text endpoint:text path:text port:text targetMetric:text! targetValue:text!";

pub(super) fn read(document: &Document, objects: &Objects) -> Result<Scaler, Text> {
    let (spec, target) = (&document.body["spec"], Target::read(document)?);
    check_top_level(document)?;
    fields::check(spec, "spec", SPEC_FIELDS)?;
    fields::check(&spec["scaleTargetRef"], "spec.scaleTargetRef", TARGET_FIELDS)?;
    let strategy = one_of(&spec["scalingStrategy"], "spec.scalingStrategy", "HPA KPA APA")?;
    if items(&spec["metricsSources"]).len() == 0 {
        return Err(say::no_metric_sources());
    }
    let least = count(spec, "spec", "minReplicas")?.unwrap_or(1);
    // Only the strategy HPA has Kubernetes' tolerance. The others have their own, which annotations set.
    let behavior = if strategy == "HPA" { json!({}) } else { json!({"scaleUp": {"tolerance": 0}}) };
    let bounds =
        json!({"minReplicas": least.max(1), "maxReplicas": spec["maxReplicas"], "behavior": behavior});
    let pod = objects.workload(&target).and_then(|it| it.pod.as_ref());
    let server = pod.and_then(|it| it.server.as_ref()).map(|it| it.server);
    let mut scaler = Scaler::new(Kind::AiBrix, target, Spec::read(&bounds)?.0);
    scaler.can_be_zero = least == 0 && strategy != "HPA";
    for (at, source) in items(&spec["metricsSources"]).enumerate() {
        let place = format!("spec.metricsSources[{at}]");
        let (name, value) = (text(&source["targetMetric"]), validate(source, &place)?);
        if ["cpu", "memory"].contains(&&*name.to_lowercase()) {
            scaler.resources.push(Resource {
                name: name.to_lowercase(),
                is_utilization: false,
                container: None,
            });
            continue;
        }
        let metric = |value: f64| Metric {
            name: name.into(),
            is_per_pod: true,
            is_average: true,
            target_milli: (value * 1e3).ceil() as i64,
        };
        if strategy == "HPA" {
            // AIBrix makes it a Pods metric of that name, and drops the target's fraction.
            if value < 1.0 {
                return Err(say::fraction_dropped(place, value.to_string()));
            }
            let mut input = Input::new(metric(value.floor()), Api::Pods, Route::Adapter, None);
            objects.adapter.resolve(&mut input, &mut scaler.found);
            scaler.inputs.push(input);
        } else if source["metricSourceType"] == "pod" {
            // AIBrix has one name for a metric of any server, which is most often vLLM's without the prefix.
            let series = Some(format!("vllm:{name}")).filter(|it| Series::named(it).is_some());
            let series = series.filter(|_| server == Some(Server::Vllm));
            scaler.inputs.push(Input::new(metric(value), Api::Pods, Route::Direct, series));
            if let Some((pod, port)) = pod.zip(text(&source["port"]).parse::<u16>().ok()) {
                check_port(&port.into(), pod, &mut scaler.found);
            }
        } else {
            scaler.has_other_inputs = true;
            scaler.found.not_checked(say::decided_elsewhere(place));
        }
    }
    let annotations = entries(&document.body["metadata"]["annotations"]).map(|(key, _)| key.as_str());
    let schedules = (!spec["schedules"].is_null()).then_some("spec.schedules");
    let unread = annotations.filter(|key| key.contains("autoscaling.aibrix.ai/")).chain(schedules);
    if let Some(unread) = words::list(unread).non_empty() {
        scaler.found.not_checked(say::unread_field(unread));
    }
    Ok(scaler)
}

/// Checks a source as AIBrix's webhook does, and returns its target.
fn validate(source: &Value, place: &str) -> Result<f64, Text> {
    fields::check(source, place, SOURCE_FIELDS)?;
    let kinds = "pod resource custom external domain";
    if one_of(&source["metricSourceType"], &format!("{place}.metricSourceType"), kinds)? == "pod" {
        require(source, place, &["protocolType", "port", "path"])?;
    }
    threshold(&source["targetValue"], &format!("{place}.targetValue"))
}
