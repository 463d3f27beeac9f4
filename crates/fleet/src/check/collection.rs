//! How the metrics reach an autoscaler: the Deployment, its scrapes and the adapter's rules.

use ledger::Nanos;
use regex::Regex;
use serde_json::Value;
use words::trap;

use super::found::Found;
use super::scaler::{AdapterRule, Scaler};
use crate::hpa::{Metric, Settings};
use crate::names::recognise;
use crate::query::Query;
use crate::{Server, Signal};

/// Checks an autoscaler against the Deployment that it scales.
pub(super) fn check_target(scaler: &Scaler, body: &Value, deployments: &[&Value], found: &mut Found) {
    let name = &body["spec"]["scaleTargetRef"]["name"];
    let Some(target) = deployments.iter().find(|it| it["metadata"]["name"] == *name) else {
        return found.add_if(!deployments.is_empty(), || trap::target_unseen(name.as_str()));
    };
    let pod = &target["spec"]["template"]["spec"];
    let text = pod.to_string().to_lowercase();
    let images = pod["containers"].as_array().into_iter().flatten().filter_map(|it| it["image"].as_str());
    let servers: Vec<_> = images.filter_map(|image| Server::named(image.rsplit('/').next()?)).collect();
    let is_absent = |server| !servers.is_empty() && !servers.contains(&server);
    let batch_flag = Regex::new(r"--(?:max-num-seqs|max-running-requests|max-batch-size|parallel)\W+(\d+)");
    let batch_size =
        batch_flag.expect("it is valid").captures(&text).and_then(|it| it[1].parse::<f64>().ok());
    for (metric @ Metric { name, .. }, query, _) in scaler.metrics() {
        let source = query.unwrap_or(name);
        match Server::named(source.split('{').next().unwrap_or(source)) {
            Some(server) if is_absent(server) => found.add(trap::other_server(name)),
            Some(Server::Jetstream) if !text.contains("prometheus") => found.add(trap::no_metrics_port()),
            _ => {}
        }
        if let Some(slots) = batch_size
            && metric.is_average
            && recognise(source).is_some_and(|feed| feed.signal == Signal::Running)
            && !query.is_some_and(|query| Query::parse(query).has_arithmetic())
            && slots / metric.target() <= 1.0 + Settings::DEFAULT.tolerance
        {
            let target = metric.target().to_string();
            found.add(trap::never_scales_up(name, target, slots.to_string(), slots * 0.9));
        }
    }
    found.add_if(!target["spec"]["replicas"].is_null(), trap::replicas_pinned);
    found.add_if(pod["terminationGracePeriodSeconds"].is_null(), trap::short_grace);
}

/// Checks a PodMonitoring of GKE's Managed Prometheus.
pub(super) fn check_monitoring(body: &Value, deployments: &[&Value], found: &mut Found) {
    if body["kind"] != "PodMonitoring" {
        return;
    }
    let Some(labels) = body["spec"]["selector"]["matchLabels"].as_object() else { return };
    let is_tpu = labels.values().any(|value| value == "tpu-device-plugin");
    let is_exporter = is_tpu || labels.values().any(|value| value.to_string().contains("exporter"));
    let selects = |deployment: &&&Value| {
        let namespaces = [body, deployment].map(|it| it["metadata"]["namespace"].as_str());
        let own = &deployment["spec"]["template"]["metadata"]["labels"];
        (namespaces[0] == namespaces[1] || namespaces.contains(&None))
            && labels.iter().all(|(key, value)| own[key] == *value)
    };
    let selected = deployments.iter().find(selects);
    found.add_if(!is_exporter && !deployments.is_empty() && selected.is_none(), trap::selects_no_pod);
    let containers = selected.and_then(|it| it["spec"]["template"]["spec"]["containers"].as_array());
    let ports: Vec<_> =
        containers.into_iter().flatten().filter_map(|it| it["ports"].as_array()).flatten().collect();
    let is_outside_system = body["metadata"]["namespace"].as_str().is_some_and(|it| it != "kube-system");
    found.add_if(is_tpu && is_outside_system, trap::selects_no_pod);
    let least = Nanos::from_secs(if is_tpu { 15 } else { 5 });
    for endpoint in body["spec"]["endpoints"].as_array().into_iter().flatten() {
        let port = &endpoint["port"];
        let is_declared = ports.iter().any(|it| it["containerPort"] == *port || it["name"] == *port);
        found.add_if(!ports.is_empty() && !is_declared, || trap::port_undeclared(port.to_string()));
        let interval = endpoint["interval"].as_str().and_then(|text| text.parse::<Nanos>().ok());
        found.add_if(interval.is_some_and(|it| it < least), || trap::scraped_too_often(least.to_string()));
    }
}

/// Checks an adapter rule, if it reads one of a server's metrics.
pub(super) fn check_rule(rule: &AdapterRule, found: &mut Found) {
    if recognise(&rule.body.to_string()).is_none() {
        return;
    }
    let is_for_namespace = !rule.is_external && !rule.is_for_pods();
    found.add_if(is_for_namespace, || trap::summed_by_namespace(rule.exposed.as_ref()));
    let is_filtered = rule.query.contains('=') || rule.query.contains("<<.LabelMatchers>>");
    found.add_if(!is_filtered && !is_for_namespace, || trap::unfiltered(&rule.query));
    let has_pattern = rule.body["seriesQuery"].as_str().is_some_and(|it| it.contains("__name__=~"));
    found.add_if(rule.series.is_none() && has_pattern, trap::name_by_pattern);
}
