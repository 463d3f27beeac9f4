//! An autoscaler's metrics, targets and behaviour.

use serde_json::Value;
use words::{Severity, trap};

use super::found::Found;
use super::scaler::Scaler;
use crate::hpa::{Behavior, Metric, Policy, Rules, Select, Settings, Unit};
use crate::names::{MEMORY, MetricSource, recognise};
use crate::query::Query;
use crate::{Server, Signal};

const GKE: &str = "prometheus.googleapis.com|";

/// `has_rules` says that the manifests hold the adapter's rules, and that the name which each exposes is known.
pub(super) fn check(scaler: &Scaler, body: &Value, has_rules: bool, found: &mut Found) {
    let spec = &scaler.spec;
    let up = spec.behavior.as_ref().map(|behavior| &behavior.scale_up);
    for (metric, query, feed) in scaler.metrics() {
        check_name(metric, query, found);
        check_source(metric, query, feed.is_some(), has_rules && !scaler.is_keda, found);
        let source = query.unwrap_or(&metric.name);
        let parsed = Query::parse(source);
        match feed {
            Some(_) if query.is_some() && parsed.has_arithmetic() => {}
            Some(feed) => check_value(metric, feed, up, found),
            None => found.add_if(Server::named(source).is_some(), || trap::unknown_metric(source)),
        }
        found.add_if(parsed.is_broken(), || trap::broken_query(source));
    }
    for name in &scaler.not_per_pod {
        found.add(trap::not_for_pods(name));
    }
    let reads = |signal| scaler.metrics().any(|(.., feed)| feed.is_some_and(|feed| feed.signal == signal));
    found.add_if(reads(Signal::Queue) && reads(Signal::Memory), trap::queue_with_memory);
    found.add_if(spec.metrics.is_empty() && !scaler.is_keda, trap::resources_only);
    found.add_if(spec.min_replicas == spec.max_replicas, || trap::no_room(spec.max_replicas));
    if let Some(Behavior { scale_up, scale_down }) = &spec.behavior {
        found.add_if(scale_up.select_policy == Select::Disabled, trap::scale_up_disabled);
        found.add_if(scale_down.select_policy == Select::Disabled, trap::scale_down_disabled);
        found.add_if(scale_up.tolerance.or(scale_down.tolerance).is_some(), trap::tolerance_dropped);
    } else {
        found.add(trap::no_behavior());
    }
    if scaler.is_keda {
        check_keda(scaler, &body["spec"], found);
    }
    let namespace = body["metadata"]["namespace"].as_str();
    for metric in body["spec"]["metrics"].as_array().into_iter().flatten() {
        let labels = &metric["external"]["metric"]["selector"]["matchLabels"];
        let selected = labels["metric.labels.exported_namespace"].as_str();
        let is_other = selected.zip(namespace).is_some_and(|(selected, own)| selected != own);
        found.add_if(is_other, || trap::other_namespace(selected, namespace));
        found.add_if(labels["metric.labels.container"] == "jetstream-http", trap::sidecar_selected);
        let object = &metric["object"];
        let is_total = object["describedObject"]["kind"] == "Namespace";
        found.add_if(is_total && object["target"]["type"] == "Value", trap::total_against_value);
    }
}

/// Checks for a metric that does not exist, or does not mean what its name suggests.
fn check_name(Metric { name, .. }: &Metric, query: Option<&str>, found: &mut Found) {
    let reads = |part: &str| query.unwrap_or(name).contains(part);
    found.add_if(reads("gpu_cache_usage_perc") && reads("vllm"), trap::metric_removed);
    let stands_still = reads("jetstream_transfer_backlog_size") || reads("jetstream_generate_backlog_size");
    found.add_if(stands_still, || trap::metric_stands_still(name));
    let is_subtracted = query.is_some_and(|query| query.contains('-'));
    found.add_if(reads("slots_available_percentage") && !is_subtracted, trap::metric_inverted);
    found.add_if(name.starts_with("kubernetes.io|node|accelerator"), trap::node_metric);
    if let Some(rest) = name.strip_prefix(GKE) {
        let (own, kind) = rest.split_once('|').unwrap_or((rest, ""));
        let lower = own.to_lowercase();
        if !lower.starts_with("dcgm_") {
            let is_misspelt = recognise(own).is_some() && (own.starts_with("vllm_") || kind == "counter");
            let wanted = format!("{GKE}{}|gauge", own.replacen("vllm_", "vllm:", 1));
            return found.add_if(kind.is_empty() || is_misspelt, || trap::gke_name(name, wanted));
        }
        let finding = trap::gke_name(name, format!("{GKE}{lower}|unknown"));
        if kind.is_empty() || own != lower {
            found.add(finding);
        } else if kind != "unknown" {
            // GKE documents the suffix `unknown`, but another is not known to fail.
            found.0.push((Severity::Warning, finding));
        }
    }
}

/// Checks that the type of a metric's target suits its query, and that a rule serves it.
/// `is_known` says that the metric is a recognised one of a server.
fn check_source(metric: &Metric, query: Option<&str>, is_known: bool, needs_rule: bool, found: &mut Found) {
    let Metric { name, is_average, .. } = metric;
    let is_external = !metric.is_per_pod;
    if is_external && let Some(query) = query {
        if Query::parse(query).is_per_pod_value() {
            found.add(if *is_average { trap::averaged_twice(name) } else { trap::average_with_value(name) });
        } else {
            found.add_if(!is_average && is_known && query.contains("sum"), trap::total_against_value);
        }
    }
    if query.is_none() {
        // The GKE guide serves these through adapter rules of its own.
        let is_in_guide = name.starts_with("jetstream_") || name == MEMORY;
        found.add_if(!needs_rule && is_external && *is_average && is_in_guide, || trap::rule_unseen(name));
        found.add_if(needs_rule && is_known && !name.contains('|'), || trap::no_such_rule(name));
    }
}

/// Checks a target against the values that its metric can take.
fn check_value(metric: &Metric, feed: MetricSource, up: Option<&Rules>, found: &mut Found) {
    let (name, target) = (&metric.name, metric.target());
    let is_for_one_pod = metric.is_average || feed.is_averaged;
    if is_for_one_pod && let Some(ceiling) = feed.ceiling() {
        let scales_up = |tolerance: f64| ceiling / target > 1.0 + tolerance;
        if !scales_up(Settings::DEFAULT.tolerance) && !up.and_then(|up| up.tolerance).is_some_and(scales_up) {
            let highest = (ceiling * 0.9).to_string();
            found.add(trap::never_scales_up(name, target.to_string(), ceiling.to_string(), highest));
        }
        found.add_if(ceiling == 100.0 && target <= 1.0, || trap::always_scales_up(name, target.to_string()));
    }
    if feed.signal == Signal::Memory {
        let is_in_bytes = feed.factor.is_nan();
        found.add_if(is_in_bytes && target <= 100.0, || trap::always_scales_up(name, target.to_string()));
        found.add(trap::memory_is_flat(name));
    }
    if feed.signal == Signal::Queue && is_for_one_pod {
        found.add_if(target >= 1e5, || trap::queue_out_of_reach(name, target.to_string()));
        found.add_if(target < 3.0, || trap::queue_under_three(target.to_string()));
        found.add_if(target < 10.0 && up.is_some_and(is_slow), || trap::slow_scale_up(target.to_string()));
    }
}

/// Whether these rules scale up more slowly than Kubernetes' default, on a small fleet and on a large one.
fn is_slow(up: &Rules) -> bool {
    let is_quick = |policy: &Policy| {
        policy.value.saturating_mul(15)
            >= policy.period_seconds * if policy.unit == Unit::Pods { 4 } else { 100 }
    };
    let quick = up.policies.iter().filter(|policy| is_quick(policy)).count();
    up.stabilization_window_seconds > Some(0)
        || quick < if up.select_policy == Select::Min { up.policies.len() } else { 1 }
}

fn check_keda(scaler: &Scaler, spec: &Value, found: &mut Found) {
    let reads_the_server = !scaler.queries.is_empty() && scaler.metrics().all(|(.., feed)| feed.is_some());
    let can_be_zero = spec["minReplicaCount"].as_u64().unwrap_or(0) == 0 || spec["idleReplicaCount"] == 0;
    found.add_if(can_be_zero && reads_the_server && scaler.other_metrics == 0, trap::stuck_at_zero);
    found.add_if(!can_be_zero && !spec["cooldownPeriod"].is_null(), trap::cooldown_unused);
    for trigger in spec["triggers"].as_array().into_iter().flatten().filter(|it| it["type"] == "prometheus") {
        let metadata = &trigger["metadata"];
        let query = metadata["query"].as_str().unwrap_or_default();
        let parsed = Query::parse(query);
        let is_unjoined = recognise(query).is_some() && parsed.lacks_aggregation();
        found.add_if(is_unjoined || parsed.is_grouped_by_pod(), || trap::several_series(query));
        found.add_if(!query.contains('{'), || trap::unfiltered(query));
        found.add_if(!metadata["metricName"].is_null(), trap::metric_name_dropped);
        let ignores_nulls = &metadata["ignoreNullValues"];
        found.add_if(*ignores_nulls != "false" && *ignores_nulls != false, trap::nulls_ignored);
    }
}
