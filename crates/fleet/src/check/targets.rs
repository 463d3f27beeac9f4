//! An autoscaler's metrics, targets and behaviour.

use serde_json::Value;
use words::trap;

use super::Found;
use super::scaler::Scaler;
use crate::hpa::{Metric, Policy, Rules, Select, Settings, Unit};
use crate::names::{MEMORY, recognise};
use crate::query::{has_arithmetic, is_balanced, is_of_one_pod, pattern};
use crate::{Feed, Server, Signal};

const GKE: &str = "prometheus.googleapis.com|";

/// `has_rules` if the manifests hold the adapter's, and it is known what each exposes.
pub(super) fn check(scaler: &Scaler, body: &Value, has_rules: bool, found: &mut Found) {
    let Scaler { spec, queries, .. } = scaler;
    let up = spec.behavior.as_ref().map(|behavior| &behavior.scale_up);
    let feed = |(metric, query): (&Metric, &Option<String>)| {
        query.as_deref().and_then(recognise).or_else(|| recognise(&metric.name))
    };
    let feeds: Vec<_> = spec.metrics.iter().zip(queries).map(feed).collect();
    for ((metric, query), &feed) in spec.metrics.iter().zip(queries).zip(&feeds) {
        check_name(metric, query.as_deref(), found);
        check_source(metric, query.as_deref(), feed, has_rules && !scaler.is_keda, found);
        feed.filter(|_| !query.as_deref().is_some_and(has_arithmetic))
            .inspect(|&feed| check_value(metric, feed, up, found));
        let source = query.as_ref().unwrap_or(&metric.name);
        found.warn(feed.is_none() && Server::named(source).is_some(), || trap::unknown_metric(source));
        found.fault(!is_balanced(source), || trap::broken_query(source));
    }
    scaler.podless.iter().for_each(|name| found.fault(true, || trap::not_for_pods(name)));
    let reads = |signal| feeds.iter().flatten().any(|feed| feed.signal == signal);
    found.warn(reads(Signal::Queue) && reads(Signal::Memory), trap::queue_with_memory);
    found.warn(spec.metrics.is_empty() && !scaler.is_keda, trap::resources_only);
    found.fault(spec.min_replicas == spec.max_replicas, || trap::no_room(spec.max_replicas));
    found.warn(spec.behavior.is_none(), trap::no_behavior);
    found.fault(up.is_some_and(|up| up.select_policy == Select::Disabled), trap::scale_up_disabled);
    found.warn(
        spec.behavior.as_ref().is_some_and(|it| it.scale_down.select_policy == Select::Disabled),
        trap::scale_down_disabled,
    );
    found.warn(
        spec.behavior.as_ref().is_some_and(|it| it.scale_up.tolerance.or(it.scale_down.tolerance).is_some()),
        trap::tolerance_dropped,
    );
    if scaler.is_keda {
        check_keda(scaler, &body["spec"], !feeds.is_empty() && feeds.iter().all(Option::is_some), found);
    }
    let namespace = body["metadata"]["namespace"].as_str();
    for metric in body["spec"]["metrics"].as_array().into_iter().flatten() {
        let labels = &metric["external"]["metric"]["selector"]["matchLabels"];
        let other = labels["metric.labels.exported_namespace"]
            .as_str()
            .filter(|&selected| namespace.is_some_and(|own| own != selected));
        found.fault(other.is_some(), || trap::other_namespace(other, namespace));
        found.warn(labels["metric.labels.container"] == "jetstream-http", trap::sidecar_selected);
        found.warn(
            metric["object"]["describedObject"]["kind"] == "Namespace"
                && metric["object"]["target"]["type"] == "Value",
            trap::total_against_value,
        );
    }
}

fn check_name(Metric { name, .. }: &Metric, query: Option<&str>, found: &mut Found) {
    let reads = |part: &str| query.unwrap_or(name).contains(part);
    found.fault(reads("gpu_cache_usage_perc") && reads("vllm"), trap::metric_removed);
    found.fault(reads("jetstream_transfer_backlog_size") || reads("jetstream_generate_backlog_size"), || {
        trap::metric_stands_still(name)
    });
    found.fault(
        reads("slots_available_percentage") && query.is_none_or(|query| !query.contains('-')),
        trap::metric_inverted,
    );
    found.warn(name.starts_with("kubernetes.io|node|accelerator"), trap::node_metric);
    if let Some(rest) = name.strip_prefix(GKE) {
        let (own, kind) = rest.split_once('|').unwrap_or((rest, ""));
        let is_dcgm = own.to_lowercase().starts_with("dcgm_");
        let wanted = if is_dcgm {
            format!("{GKE}{}|unknown", own.to_lowercase())
        } else {
            format!("{GKE}{}|gauge", own.replacen("vllm_", "vllm:", 1))
        };
        let is_misspelt =
            !is_dcgm && recognise(own).is_some() && (own.starts_with("vllm_") || kind == "counter");
        found.fault(kind.is_empty() || is_misspelt || is_dcgm && own != own.to_lowercase(), || {
            trap::gke_name(name, &wanted)
        });
        found.warn(is_dcgm && own == own.to_lowercase() && !["", "unknown"].contains(&kind), || {
            trap::gke_name(name, &wanted)
        });
    }
}

fn check_source(
    metric: &Metric,
    query: Option<&str>,
    feed: Option<Feed>,
    needs_rule: bool,
    found: &mut Found,
) {
    let (name, is_external) = (&metric.name, !metric.is_per_pod);
    let is_averaged = is_external && query.is_some_and(is_of_one_pod);
    found.fault(is_averaged && metric.is_average, || trap::averaged_twice(name));
    found.warn(is_averaged && !metric.is_average, || trap::average_with_value(name));
    found.warn(
        is_external
            && !metric.is_average
            && !is_averaged
            && feed.is_some()
            && query.is_some_and(|it| it.contains("sum")),
        trap::total_against_value,
    );
    let is_of_recipe = name.starts_with("jetstream_") || name == MEMORY;
    found.warn(is_external && metric.is_average && query.is_none() && is_of_recipe && !needs_rule, || {
        trap::rule_unseen(name)
    });
    found.fault(needs_rule && query.is_none() && feed.is_some() && !name.contains('|'), || {
        trap::no_such_rule(name)
    });
}

fn check_value(metric: &Metric, feed: Feed, up: Option<&Rules>, found: &mut Found) {
    let (name, target) = (&metric.name, metric.target_milli as f64 / 1e3);
    let is_for_one_pod = metric.is_average || feed.is_averaged;
    if let Some(ceiling) = feed.ceiling().filter(|_| is_for_one_pod) {
        let scales_up = |tolerance: f64| ceiling / target > 1.0 + tolerance;
        let is_saved = up.and_then(|up| up.tolerance).is_some_and(scales_up);
        let highest = (ceiling * 0.9).to_string();
        found.fault(!scales_up(Settings::STOCK.tolerance) && !is_saved, || {
            trap::never_scales_up(name, target.to_string(), ceiling.to_string(), highest)
        });
        found.fault(ceiling == 100.0 && target <= 1.0, || trap::always_scales_up(name, target.to_string()));
    }
    if feed.signal == Signal::Memory {
        found.fault(feed.factor.is_nan() && target <= 100.0, || {
            trap::always_scales_up(name, target.to_string())
        });
        found.warn(true, || trap::memory_is_flat(name));
    }
    if feed.signal == Signal::Queue && is_for_one_pod {
        found.fault(target >= 1e5, || trap::queue_out_of_reach(name, target.to_string()));
        found.warn(target < 3.0, || trap::queue_under_three(target.to_string()));
        found.warn(target < 10.0 && up.is_some_and(is_slow), || trap::slow_scale_up(target.to_string()));
    }
}

/// Slower than the usual rules, on a small fleet and on a large one.
fn is_slow(up: &Rules) -> bool {
    let is_quick = |policy: &Policy| {
        policy.value.saturating_mul(15)
            >= policy.period_seconds * if policy.unit == Unit::Pods { 4 } else { 100 }
    };
    let quick = up.policies.iter().filter(|policy| is_quick(policy)).count();
    up.stabilization_window_seconds > Some(0)
        || quick < if up.select_policy == Select::Min { up.policies.len() } else { 1 }
}

fn check_keda(scaler: &Scaler, spec: &Value, reads_the_server: bool, found: &mut Found) {
    let can_be_zero = spec["minReplicaCount"].as_u64().unwrap_or(0) == 0 || spec["idleReplicaCount"] == 0;
    found.fault(can_be_zero && reads_the_server && scaler.of_resources == 0, trap::stuck_at_zero);
    found.warn(!can_be_zero && !spec["cooldownPeriod"].is_null(), trap::cooldown_unused);
    let [joined, grouped] = [
        r"\b(sum|avg|max|min|count|scalar|vector)\b",
        r"^\s*\w+\s*(by|without)\b|\)\s*(by|without)\s*\([^()]*\)\s*$",
    ]
    .map(pattern);
    for metadata in spec["triggers"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| it["type"] == "prometheus")
        .map(|it| &it["metadata"])
    {
        let query = metadata["query"].as_str().unwrap_or_default();
        let is_by_pod = grouped.is_match(query) && pattern(r"by\s*\([^)]*(pod|instance)").is_match(query);
        found.fault(recognise(query).is_some() && !joined.is_match(query) || is_by_pod, || {
            trap::several_series(query)
        });
        found.warn(!query.contains('{'), || trap::unfiltered(query));
        found.warn(!metadata["metricName"].is_null(), trap::metric_name_dropped);
        found.warn(
            metadata["ignoreNullValues"] != "false" && metadata["ignoreNullValues"] != false,
            trap::nulls_ignored,
        );
    }
}
