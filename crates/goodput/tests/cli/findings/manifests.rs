//! What `hpa check` finds in manifests, each of which has one mistake.

use serde_json::Value;

use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;

const SLOTS: &str = "jetstream_slots_used_percentage";
const QUEUE: &str = "jetstream_prefill_backlog_size";
const RULE: &str = "
---
rules:
  default: false
  custom:
  - seriesQuery: jetstream_slots_used_percentage
    resources: {overrides: {pod: {resource: pod}}}
    name: {as: jetstream_slots_used_percentage}
    metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
";
pub(super) const KEDA: &str = r#"
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: llm}
spec:
  scaleTargetRef: {name: llm}
  minReplicaCount: 1
  advanced: {horizontalPodAutoscalerConfig: {behavior: {}}}
  triggers:
  - type: prometheus
    metadata:
      serverAddress: http://prometheus:9090
      query: 'sum(vllm:num_requests_waiting{model_name="m"})'
      threshold: "5"
      ignoreNullValues: "false"
"#;
const PODS: &str = "
---
kind: Deployment
metadata: {name: llm}
spec:
  template:
    metadata: {labels: {app: llm}}
    spec:
      terminationGracePeriodSeconds: 300
      containers:
      - {image: jetstream, args: [prometheus_port=9090], ports: [{containerPort: 9090}], readinessProbe: {grpc: {port: 9000}}}
---
kind: PodMonitoring
metadata: {name: pods}
spec: {selector: {matchLabels: {app: 'llm'}}, endpoints: [{port: 9090, interval: 15s}]}
";

pub(super) fn hpa(metrics: &str) -> String {
    format!(
        "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{name: llm, namespace: prod}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: llm}}
  minReplicas: 1
  maxReplicas: 8
  behavior: {{}}
  metrics: [{metrics}]
"
    )
}

/// A metric of each pod, with its target.
pub(super) fn pods(name: &str, target: &str) -> String {
    let target = format!("{{type: AverageValue, averageValue: {target}}}");
    format!("{{type: Pods, pods: {{metric: {{name: '{name}'}}, target: {target}}}}}")
}

pub(super) fn external(name: &str, target: &str) -> String {
    pods(name, target).replace("Pods, pods", "External, external")
}

/// An HPA on the share of slots in use, with its adapter rule, Deployment and PodMonitoring.
fn sound() -> String {
    hpa(&pods(SLOTS, "700m")) + RULE + PODS
}

/// The same metric, as the fleet's total under an external rule.
fn sound_external() -> String {
    hpa(&external(SLOTS, "700m")) + &RULE.replace("custom", "external").replace(" by (<<.GroupBy>>)", "")
}

#[track_caller]
pub(super) fn check(manifests: &str) -> Value {
    let place = Place::new();
    place.write("all.yaml", manifests);
    outcome(&place, "hpa check all.yaml")
}

#[track_caller]
pub(super) fn check_with(manifests: &str, right: &str, wrong: &str) -> Value {
    assert!(manifests.contains(right), "{right}");
    check(&manifests.replacen(right, wrong, 1))
}

fn check_metric(name: &str, target: &str) -> Value {
    check(&hpa(&pods(name, target)))
}

#[test]
fn sound_manifests_have_no_findings() {
    for manifests in [sound(), sound_external(), KEDA.into(), hpa(&pods(QUEUE, "5"))] {
        assert_no_findings(&check(&manifests));
    }
}

#[test]
fn bounds_and_behavior_that_stop_scaling() {
    let with = |right, wrong| check_with(&sound(), right, wrong);
    assert_raised("rejected", &with("minReplicas: 1", "minReplicas: 9"), &[]);
    assert_raised("no_room", &with("minReplicas: 1", "minReplicas: 8"), &["8"]);
    assert_raised("no_behavior", &with("behavior: {}", ""), &[]);
    assert_raised("scale_up_disabled", &with("{}", "{scaleUp: {selectPolicy: Disabled}}"), &[]);
    assert_raised("scale_down_disabled", &with("{}", "{scaleDown: {selectPolicy: Disabled}}"), &[]);
    assert_raised("tolerance_dropped", &with("{}", "{scaleUp: {tolerance: 0.01}}"), &[]);
    let rival = KEDA.replacen("{name: llm}", "{name: llm, namespace: prod}", 1);
    assert_raised("two_autoscalers", &check(&format!("{}---{rival}", sound())), &[]);
}

#[test]
fn a_slow_scale_up_matters_only_under_a_short_queue() {
    let slowed =
        |target| check_with(&hpa(&pods(QUEUE, target)), "{}", "{scaleUp: {stabilizationWindowSeconds: 120}}");
    assert_raised("slow_scale_up", &slowed("5"), &["5"]);
    assert_no_findings(&slowed("50"));
}

#[test]
fn targets_out_of_a_metrics_range() {
    assert_raised("never_scales_up", &check_metric(SLOTS, "950m"), &["0.95", "0.9"]);
    assert_raised("always_scales_up", &check_metric("kv_cache_utilization_perc", "700m"), &["0.7"]);
    assert_no_findings(&check_metric("kv_cache_utilization_perc", "70"));
    assert_raised("queue_out_of_reach", &check_metric(QUEUE, "5M"), &["5000000"]);
    assert_raised("queue_under_three", &check_metric(QUEUE, "1"), &["1"]);
}

#[test]
fn metrics_that_do_not_follow_the_load() {
    let frozen = "jetstream_generate_backlog_size";
    assert_raised("metric_stands_still", &check_metric(frozen, "5"), &[frozen]);
    assert_raised("metric_inverted", &check_metric("jetstream_slots_available_percentage", "300m"), &[]);
    assert_raised("metric_removed", &check_metric("vllm_gpu_cache_usage_perc", "700m"), &[]);
    assert_raised("unknown_metric", &check_metric("vllm_requests_wating", "5"), &["vllm_requests_wating"]);
    let cpu = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}";
    assert_raised("resources_only", &check(&hpa(cpu)), &[]);
    assert_no_findings(&check(&hpa(&format!("{cpu}, {}", pods(QUEUE, "5")))));
}

#[test]
fn memory_is_a_poor_signal_and_hides_the_queue() {
    let memory = pods("memory_used_percentage", "700m");
    let alone = check(&hpa(&memory));
    assert_raised("memory_is_flat", &alone, &["memory_used_percentage"]);
    assert_absent("queue_with_memory", &alone);
    let of_chips = |part| format!("avg(kubernetes_io:node_accelerator_memory_{part}{{cluster_name=\"a\"}})");
    let share = check_with(
        KEDA,
        r#"sum(vllm:num_requests_waiting{model_name="m"})"#,
        &format!("{} / {}", of_chips("used"), of_chips("total")),
    );
    assert_raised("averaged_twice", &share, &["sum"]);
    assert_raised("never_scales_up", &share, &["5", "0.9"]);
    assert_raised("queue_with_memory", &check(&hpa(&format!("{memory}, {}", pods(QUEUE, "5")))), &[]);
}

#[test]
fn an_external_metrics_query_must_match_its_kind_of_target() {
    let (total, mean) = (sound_external(), sound_external().replace("sum(", "avg("));
    let as_value = |manifests| check_with(manifests, "AverageValue, averageValue", "Value, value");
    assert_raised("averaged_twice", &check(&mean), &[SLOTS]);
    assert_raised("average_with_value", &as_value(&mean), &[SLOTS]);
    assert_raised("total_against_value", &as_value(&total), &[]);
    assert_raised("rule_unseen", &check(&hpa(&external(SLOTS, "700m"))), &[SLOTS]);
}

#[test]
fn adapter_rules_that_do_not_give_the_metric() {
    let with = |right, wrong| check_with(&sound(), right, wrong);
    assert_raised("no_such_rule", &with("as: jetstream_slots", "as: slots"), &[SLOTS]);
    let by_namespace = with("pod: {resource: pod}", "namespace: {resource: namespace}");
    assert_raised("not_for_pods", &by_namespace, &[SLOTS]);
    assert_absent("summed_by_namespace", &by_namespace);
    let rule_alone = check_with(RULE, "pod: {resource: pod}", "namespace: {resource: namespace}");
    assert_raised("summed_by_namespace", &rule_alone, &[SLOTS]);
    assert_no_findings(&check_with(RULE, "pod: {resource: pod}", "service: {resource: service}"));
    let pattern = r#"seriesQuery: '{__name__=~"jetstream_.*"}'"#;
    assert_raised("name_by_pattern", &with("seriesQuery: jetstream_slots_used_percentage", pattern), &[]);
}

#[test]
fn names_and_selectors_that_gke_does_not_serve() {
    let (bare, wanted) =
        (format!("prometheus.googleapis.com|{QUEUE}"), format!("prometheus.googleapis.com|{QUEUE}|gauge"));
    assert_raised("gke_name", &check_metric(&bare, "5"), &[&wanted]);
    assert_raised(
        "node_metric",
        &check(&hpa(&external("kubernetes.io|node|accelerator|memory_used", "10G"))),
        &[],
    );
    let selecting = |label: &str| {
        let selector = format!("gauge', selector: {{matchLabels: {{metric.labels.{label}}}}}");
        check_with(&hpa(&external(&wanted, "5")), "gauge'", &selector)
    };
    assert_no_findings(&selecting("exported_namespace: prod"));
    assert_raised("other_namespace", &selecting("exported_namespace: default"), &["default", "prod"]);
    assert_raised("sidecar_selected", &selecting("container: jetstream-http"), &[]);
}

#[test]
fn deployments_that_an_autoscaler_cannot_read_or_keep() {
    let with = |right, wrong| check_with(&sound(), right, wrong);
    assert_raised("target_unseen", &with("Deployment, name: llm", "Deployment, name: chat"), &["chat"]);
    assert_raised("other_server", &with("image: jetstream", "image: vllm"), &[SLOTS]);
    assert_raised("no_metrics_port", &with("prometheus_port=9090", "port=9000"), &[]);
    assert_raised("replicas_pinned", &with("  template:", "  replicas: 2\n  template:"), &[]);
    assert_raised("short_grace", &with("terminationGracePeriodSeconds: 300", ""), &[]);
    assert_raised("selects_no_pod", &with("app: 'llm'", "app: other"), &[]);
    assert_raised("port_undeclared", &with("{port: 9090", "{port: 8000"), &["8000"]);
    assert_raised("scraped_too_often", &with("interval: 15s", "interval: 1s"), &["5s"]);
}

#[test]
fn mistakes_in_a_scaled_object() {
    let with = |right, wrong| check_with(KEDA, right, wrong);
    assert_raised("stuck_at_zero", &with("minReplicaCount: 1", "minReplicaCount: 0"), &[]);
    assert_raised("cooldown_unused", &with("  triggers:", "  cooldownPeriod: 600\n  triggers:"), &[]);
    assert_raised("broken_query", &with("sum(", "sum(("), &[]);
    assert_raised("several_series", &with("sum(", "("), &[]);
    assert_raised("unfiltered", &with(r#"{model_name="m"}"#, ""), &[]);
    assert_raised("nulls_ignored", &with(r#"ignoreNullValues: "false""#, ""), &[]);
    assert_raised("metric_name_dropped", &with("threshold:", "metricName: queue\n      threshold:"), &[]);
}
