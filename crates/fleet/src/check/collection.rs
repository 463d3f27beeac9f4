//! How the metrics reach an autoscaler: the Deployment, its scrapes and the adapter's rules.

use ledger::Nanos;
use serde_json::Value;
use words::trap;

use super::Found;
use super::scaler::{AdapterRule, Scaler};
use crate::names::recognise;

pub(super) fn check_target(scaler: &Scaler, body: &Value, deployments: &[&Value], found: &mut Found) {
    let name = &body["spec"]["scaleTargetRef"]["name"];
    let Some(target) = deployments.iter().find(|it| it["metadata"]["name"] == *name) else {
        return found.warn(!deployments.is_empty(), || trap::target_unseen(name.as_str()));
    };
    let reads_jetstream = scaler
        .spec
        .metrics
        .iter()
        .map(|it| &it.name)
        .chain(scaler.queries.iter().flatten())
        .any(|it| it.contains("jetstream_"));
    let pod = &target["spec"]["template"]["spec"];
    found.fault(
        reads_jetstream && !pod.to_string().to_lowercase().contains("prometheus"),
        trap::no_metrics_port,
    );
    found.warn(!target["spec"]["replicas"].is_null(), trap::replicas_pinned);
    found.warn(pod["terminationGracePeriodSeconds"].is_null(), trap::short_grace);
}

pub(super) fn check_monitoring(body: &Value, deployments: &[&Value], found: &mut Found) {
    let Some(labels) =
        body["spec"]["selector"]["matchLabels"].as_object().filter(|_| body["kind"] == "PodMonitoring")
    else {
        return;
    };
    let is_tpu = labels.values().any(|value| value == "tpu-device-plugin");
    let selects = |deployment: &&Value| {
        labels.iter().all(|(key, value)| deployment["spec"]["template"]["metadata"]["labels"][key] == *value)
    };
    found.fault(!is_tpu && !deployments.is_empty() && !deployments.iter().any(selects), trap::selects_no_pod);
    found.fault(
        is_tpu && body["metadata"]["namespace"].as_str().is_some_and(|it| it != "kube-system"),
        trap::selects_no_pod,
    );
    let least = Nanos::from_secs(if is_tpu { 15 } else { 5 });
    for endpoint in body["spec"]["endpoints"].as_array().into_iter().flatten() {
        let interval = endpoint["interval"].as_str().and_then(|text| text.parse::<Nanos>().ok());
        found.warn(interval.is_some_and(|interval| interval < least), || {
            trap::scraped_too_often(least.to_string())
        });
    }
}

pub(super) fn check_rule(rule: &AdapterRule, found: &mut Found) {
    if recognise(&rule.body.to_string()).is_none() {
        return;
    }
    found.warn(!rule.is_external && !rule.is_for_pods(), || trap::summed_by_namespace(rule.exposed.as_ref()));
    let is_filtered = rule.query.contains('=') || rule.query.contains("<<.LabelMatchers>>");
    found.warn(!is_filtered && (rule.is_external || rule.is_for_pods()), || trap::unfiltered(&rule.query));
    found.warn(
        rule.series.is_none()
            && rule.body["seriesQuery"].as_str().is_some_and(|it| it.contains("__name__=~")),
        trap::name_by_pattern,
    );
}
