//! How the metrics reach an autoscaler: the Deployment, its scrapes and the adapter's rules.

use ledger::Nanos;
use serde_json::Value;
use words::trap;

use super::Found;
use super::scaler::{AdapterRule, Scaler};
use crate::hpa::Settings;
use crate::names::recognise;
use crate::query::{has_arithmetic, pattern};
use crate::{Server, Signal};

pub(super) fn check_target(scaler: &Scaler, body: &Value, deployments: &[&Value], found: &mut Found) {
    let name = &body["spec"]["scaleTargetRef"]["name"];
    let Some(target) = deployments.iter().find(|it| it["metadata"]["name"] == *name) else {
        return found.warn(!deployments.is_empty(), || trap::target_unseen(name.as_str()));
    };
    let pod = &target["spec"]["template"]["spec"];
    let (text, images) = (pod.to_string().to_lowercase(), pod["containers"].as_array().into_iter().flatten());
    let runs: Vec<_> =
        images.filter_map(|it| Server::named(it["image"].as_str()?.rsplit('/').next()?)).collect();
    let batch =
        pattern(r"--(?:max-num-seqs|max-running-requests|max-batch-size|parallel)\W+(\d+)").captures(&text);
    let batch = batch.and_then(|found| found[1].parse::<f64>().ok());
    for (metric, query) in scaler.spec.metrics.iter().zip(&scaler.queries) {
        let source = query.as_ref().unwrap_or(&metric.name);
        let of = Server::named(source.split('{').next().unwrap_or(source));
        let is_foreign = of.is_some_and(|server| !runs.is_empty() && !runs.contains(&server));
        found.warn(is_foreign, || trap::other_server(&metric.name));
        found.fault(
            of == Some(Server::Jetstream) && !is_foreign && !text.contains("prometheus"),
            trap::no_metrics_port,
        );
        let counts_slots = recognise(source).is_some_and(|feed| feed.signal == Signal::Running);
        let target = metric.target_milli as f64 / 1e3;
        if let Some(slots) = batch.filter(|_| counts_slots && metric.is_average && !has_arithmetic(source)) {
            found.fault(slots / target <= 1.0 + Settings::STOCK.tolerance, || {
                trap::never_scales_up(&metric.name, target.to_string(), slots.to_string(), slots * 0.9)
            });
        }
    }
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
    let is_exporter = is_tpu || labels.values().any(|value| value.to_string().contains("exporter"));
    let selects = |deployment: &&&Value| {
        let namespaces = [body, deployment].map(|it| it["metadata"]["namespace"].as_str());
        (namespaces[0] == namespaces[1] || namespaces.contains(&None))
            && labels
                .iter()
                .all(|(key, value)| deployment["spec"]["template"]["metadata"]["labels"][key] == *value)
    };
    let selected = deployments.iter().find(selects);
    found.fault(!is_exporter && !deployments.is_empty() && selected.is_none(), trap::selects_no_pod);
    let containers = selected.and_then(|it| it["spec"]["template"]["spec"]["containers"].as_array());
    let ports: Vec<_> =
        containers.into_iter().flatten().filter_map(|it| it["ports"].as_array()).flatten().collect();
    found.fault(
        is_tpu && body["metadata"]["namespace"].as_str().is_some_and(|it| it != "kube-system"),
        trap::selects_no_pod,
    );
    let least = Nanos::from_secs(if is_tpu { 15 } else { 5 });
    for endpoint in body["spec"]["endpoints"].as_array().into_iter().flatten() {
        let is_declared =
            ports.iter().any(|it| [&it["containerPort"], &it["name"]].contains(&&endpoint["port"]));
        found.warn(!ports.is_empty() && !is_declared, || trap::port_undeclared(endpoint["port"].to_string()));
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
