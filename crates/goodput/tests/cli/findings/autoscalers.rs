//! What `hpa check` finds in the ways that vLLM is deployed today, and what it must leave alone.

use serde_json::Value;

use super::manifests::{KEDA, check, check_with, external, hpa, pods};
use super::{all_findings, assert_raised};

const QUERY: &str = r#"sum(vllm:num_requests_waiting{model_name="m"})"#;
const VLLM: &str = "
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: llm, namespace: prod}
spec:
  template:
    metadata: {labels: {app: llm}}
    spec:
      terminationGracePeriodSeconds: 300
      containers:
      - name: server
        image: vllm/vllm-openai:v0.19.0
        args: [--served-model-name, m, --shutdown-timeout=240]
        ports: [{name: http, containerPort: 8000}]
        readinessProbe: {httpGet: {path: /health, port: http}}
        lifecycle: {preStop: {sleep: {seconds: 15}}}
";
const MONITORING: &str = "
---
kind: PodMonitoring
metadata: {name: pods, namespace: prod}
spec: {selector: {matchLabels: {app: 'llm'}}, endpoints: [{port: 'http'}]}
";
const GKE_QUEUE: &str = "prometheus.googleapis.com|vllm:num_requests_waiting|gauge";

/// The report has just these codes, in this order. A fault is marked with `!`.
#[track_caller]
fn assert_only(expected: &str, report: &Value) {
    let code = |it: &&Value| {
        format!("{}{}", it["code"].as_str().unwrap(), if it["severity"] == "fault" { "!" } else { "" })
    };
    assert_eq!(all_findings(report).iter().map(code).collect::<Vec<_>>().join(" "), expected, "{report:#}");
}

/// Sound manifests have no warning, and each change to them, of one text for another, has just the given ones.
#[track_caller]
fn assert_changes(sound: &str, changes: &[(&str, &str, &str)]) {
    assert_only("", &check(sound));
    for (right, wrong, expected) in changes {
        println!("{right} → {wrong}");
        assert_only(expected, &check_with(sound, right, wrong));
    }
}

fn on_queue() -> String {
    hpa(&pods("vllm_num_requests_waiting", "5")) + VLLM
}

fn on_gke() -> String {
    hpa(&pods(GKE_QUEUE, "5")) + VLLM + MONITORING
}

fn keda(query: &str) -> String {
    KEDA.replace(QUERY, query)
}

#[test]
fn series_that_do_not_exist_or_do_not_follow_the_load() {
    let with = |right, wrong| check_with(&(KEDA.to_owned() + VLLM), right, wrong);
    let counter = "vllm:request_success_total";
    assert_raised("counter_without_rate", &with("vllm:num_requests_waiting", counter), &[counter]);
    assert_raised("no_such_series", &with("vllm:num", "vllm_num"), &["vllm:num_requests_waiting"]);
    assert_raised("unknown_label", &with("model_name=", "model="), &["model", "model_name"]);
    assert_raised("other_model", &with(r#"="m""#, r#"="chat""#), &["chat", "m"]);
    assert_raised(
        "rate_of_gauge",
        &with(QUERY, r#"sum(rate(tgi_queue_size{job="a"}[1m]))"#),
        &["tgi_queue_size"],
    );
    for (query, expected) in [
        (r#"sum(rate(vllm:generation_tokens_total{job="a"}[1m]))"#, ""),
        (r#"sum(rate(vllm:generation_tokens{job="a"}[1m]))"#, "no_such_series!"),
        (r#"sum(max_over_time(tgi_request_count{job="a"}[1m]))"#, "counter_without_rate!"),
        (r#"sum(tgi_request_count{job="a"}) - sum(tgi_request_success{job="a"})"#, ""),
        (r#"sum(vllm:num_requests_waitingg{job="a"})"#, "unknown_metric"),
        (r#"sum(jvm_memory_used_bytes{job="a"})"#, "not_checked"),
        (r#"max(redis_key_size{job="a"})"#, "not_checked"),
        (r#"avg(sessions_open{job="a"})"#, "not_checked averaged_twice"),
        (r#"sum(http_requests_total{job="a"})"#, "counter_without_rate!"),
        (r#"sum(tgi_queue_size{job="a"}) default 0"#, "not_checked"),
        (r#"sum(tgi_queue_size{job="a"}) or on() vector(0)"#, "nulls_ignored"),
        (r#"sum(vllm:kv_cache_usage_perc{job="a"}) * 4"#, "never_scales_up!"),
    ] {
        assert_only(expected, &check(&keda(query)));
    }
    let recorded =
        "---\nkind: PrometheusRule\nspec: {groups: [{rules: [{record: vllm_num_requests_waiting}]}]}";
    assert_only("", &check(&(KEDA.replace("vllm:", "vllm_") + recorded)));
    let in_prod = KEDA.replacen("{name: llm}", "{name: llm, namespace: prod}", 1);
    assert_changes(
        &in_prod,
        &[
            ("model_name=\"m", "namespace=\"dev", "other_namespace!"),
            ("model_name=\"m", "namespace=\"${NS}", ""),
        ],
    );
}

#[test]
fn a_value_that_does_not_grow_with_the_fleet_needs_a_value_target() {
    for query in [
        r#"histogram_quantile(0.95, sum by (le) (rate(vllm:time_to_first_token_seconds_bucket{job="a"}[2m])))"#,
        r#"sum(rate(tgi_request_duration_sum{job="a"}[1m])) / sum(rate(tgi_request_duration_count{job="a"}[1m]))"#,
        r#"sum(inference_pool_average_queue_size{name="a"})"#,
        r#"max(llm_d_epp_flow_control_pool_saturation{inference_pool="a"})"#,
    ] {
        assert_only("averaged_twice!", &check(&keda(query)));
        assert_only(
            "",
            &check_with(&keda(query), "type: prometheus", "type: prometheus\n    metricType: Value"),
        );
    }
    for total in
        ["max(llm_d_epp_flow_control_queue_size{job=\"a\"})", "sum(llm_d_epp_request_running{job=\"a\"})"]
    {
        assert_only("", &check(&keda(total)));
    }
    let of_gateway = pods("inference_extension_flow_control_queue_size", "5");
    assert_only("not_for_pods!", &check(&(hpa(&of_gateway) + VLLM)));
}

#[test]
fn only_what_outlives_the_pods_can_wake_them() {
    let gateway = r#"sum(inference_extension_flow_control_queue_size{job="a"})"#;
    let sleeper = keda(&format!("({QUERY} or vector(0)) + {gateway}")).replace("Count: 1", "Count: 0");
    let with_trigger =
        |kind| KEDA.replace("Count: 1", "Count: 0") + &format!("  - {{type: {kind}, metadata: {{}}}}");
    assert_changes(
        &sleeper,
        &[(" or vector(0)", "", "stuck_at_zero!"), ("Count: 0", "Count: 0\n  maxReplicaCount: 1", "")],
    );
    assert_only("stuck_at_zero!", &check(&with_trigger("cpu")));
    assert_only("", &check(&with_trigger("cron")));
    assert_only("not_checked", &check(&with_trigger("kafka")));
    let at_zero = |metric: String| check_with(&hpa(&metric), "minReplicas: 1", "minReplicas: 0");
    assert_raised("zero_needs_gate", &at_zero(external("llm_d_epp_flow_control_queue_size", "5")), &["1.37"]);
    assert_only("rejected!", &at_zero(pods("tgi_queue_size", "5")));
}

#[test]
fn what_a_cluster_would_refuse_or_ignore() {
    let formula = "advanced: {scalingModifiers: {formula: 'max(queue, 1)', target: '5'}, ";
    assert_changes(
        KEDA,
        &[
            ("minReplicaCount", "minReplicas", "rejected!"),
            ("minReplicaCount: 1", "minReplicaCount: '1'", "rejected!"),
            ("minReplicaCount: 1", "minReplicaCount: 1.0", ""),
            ("minReplicaCount: 1", "minReplicaCount: ${LEAST}", "not_checked"),
            ("minReplicaCount: 1", "minReplicaCount: 1\n  idleReplicaCount: 1", "rejected!"),
            ("\"5\"", "5", "rejected!"),
            ("\"5\"", "5000m", "rejected!"),
            ("serverAddress", "server", "rejected!"),
            ("  triggers:", "  fallback: {replicas: 2}\n  triggers:", "rejected!"),
            ("type: prometheus", "type: prometheus\n    authenticationRef: secret", "rejected!"),
            ("type: prometheus", "type: prometheus\n    metricType: Utilization", "rejected!"),
            ("name: llm", &format!("name: {}", "a".repeat(54)), ""),
            ("name: llm", &format!("name: {}", "a".repeat(55)), "rejected!"),
            ("Ref: {", "Ref: {kind: LeaderWorkerSet, ", "rejected!"),
            ("advanced: {", formula, "rejected!"),
        ],
    );
    let named = keda("avg(vllm:kv_cache_usage_perc{job=\"a\"})").replace("- type", "- name: queue\n    type");
    assert_only("not_checked", &check_with(&named, "advanced: {", formula));
    assert_changes(
        &on_gke(),
        &[
            ("kind: Deployment, ", "", "rejected!"),
            ("apiVersion: apps/v1, ", "", "rejected!"),
            ("spec:", "behavior: {}\nspec:", "rejected!"),
            ("kind: PodMonitoring", "kind: podMonitoring", "rejected!"),
            ("{port: 'http'", "{intervall: 5s, port: 'http'", "not_checked"),
        ],
    );
    let misplaced = check_with(KEDA, "threshold:", "metricType: Value\n      threshold:");
    assert_raised("setting_ignored", &misplaced, &["triggers[0].metadata.metricType"]);
    let paused =
        check_with(KEDA, "{name: llm}", "{name: llm, annotations: {autoscaling.keda.sh/paused: 'true'}}");
    assert_raised("paused", &paused, &["autoscaling.keda.sh/paused"]);
    let job = format!("{KEDA}---\nkind: ScaledJob\nmetadata: {{name: batch}}");
    assert_raised("not_checked", &check(&job), &["ScaledJob"]);
}

#[test]
fn a_queue_alone_needs_a_slow_scale_down() {
    let hasty = on_queue().replace("behavior: {}", "behavior: {scaleDown: {stabilizationWindowSeconds: 30}}");
    assert_raised("queue_collapses", &check(&hasty), &["30"]);
    let running = format!("metrics: [{}, ", pods("vllm_num_requests_running", "20"));
    assert_only("", &check_with(&hasty, "metrics: [", &running));
    assert_only("", &check_with(&hasty, "30}", "30, policies: [{type: Pods, value: 1, periodSeconds: 60}]}"));
}

#[test]
fn pods_that_start_or_stop_badly() {
    let with = |right, wrong| check_with(&on_queue(), right, wrong);
    assert_raised("no_readiness_probe", &with("readinessProbe", "livenessProbe"), &["llm"]);
    assert_raised("aborts_on_stop", &with(", --shutdown-timeout=240", ""), &["285"]);
    assert_raised("short_grace", &with("Seconds: 300", "Seconds: 250"), &["250", "255"]);
    let in_shell = "command: [sh, -c, 'vllm serve m --shutdown_timeout 240']\n        x: [";
    assert_changes(
        &on_queue(),
        &[
            ("readinessProbe", "startupProbe", ""),
            ("Seconds: 300", "Seconds: 30", "short_grace"),
            ("timeout=240", "timeout=0", "aborts_on_stop"),
            ("--shutdown-timeout=240", "--config=/etc/vllm.yaml", "not_checked"),
            ("--shutdown-timeout=240", "--shutdown-timeout=240, --disable-log-stats", "no_metrics_port!"),
            ("args: [", in_shell, ""),
        ],
    );
    let undrained = on_queue().replace(", --shutdown-timeout=240", "");
    assert_only("", &check_with(&undrained, "seconds: 15", "seconds: 240"));
    assert_only("", &check_with(&undrained, "v0.19.0", "v0.17.1"));
}

#[test]
fn a_server_publishes_what_its_version_and_flags_allow() {
    let on_kv = |name, tag| check(&(hpa(&pods(name, "700m")) + &VLLM.replace(":v0.19.0", tag)));
    let (old, new) = ("vllm:gpu_cache_usage_perc", "vllm:kv_cache_usage_perc");
    assert_raised("metric_too_new", &on_kv(new, ":v0.8.5"), &["0.9.2", old]);
    assert_only("", &on_kv(old, ":v0.10.2"));
    assert_only("metric_removed!", &on_kv(old, ":v0.11.0"));
    assert_only("metric_removed!", &on_kv(old, ""));
    assert_only("metric_removed", &on_kv(old, ":20250312_RC01"));
    for (image, metric, flag) in [
        ("lmsysorg/sglang", "sglang:num_queue_reqs", "--enable-metrics"),
        ("ghcr.io/ggml-org/llama.cpp", "llamacpp:requests_deferred", "--metrics"),
    ] {
        let server = VLLM.replace("vllm/vllm-openai", image).replace("--shutdown-timeout=240", flag);
        assert_changes(&(hpa(&pods(metric, "5")) + &server), &[(flag, "--verbose", "no_metrics_port!")]);
    }
}

#[test]
fn cpu_suits_only_a_workload_with_no_accelerator() {
    let cpu = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}";
    let router =
        hpa(cpu) + &VLLM.replace("vllm-openai:v0.19.0", "vllm-router\n        resources: {limits: {cpu: 1}}");
    assert_raised("no_resource_request", &check_with(&router, "cpu: 1", "memory: 1Gi"), &["server", "cpu"]);
    assert_changes(
        &router,
        &[
            ("cpu: 1", "cpu: 1, nvidia.com/gpu: 1", "resources_only"),
            ("name: cpu", "name: nvidia.com/gpu", "rejected!"),
        ],
    );
}

#[test]
fn scrapes_that_miss_the_pods_or_lose_the_metric() {
    let with = |right, wrong| check_with(&on_gke(), right, wrong);
    assert_raised(
        "pod_label_dropped",
        &with("endpoints:", "targetLabels: {metadata: [node]}, endpoints:"),
        &["pods"],
    );
    let keep = "'http', metricRelabeling: [{action: keep, sourceLabels: [__name__], regex: 'vllm:kv.*'}]";
    assert_raised("metric_dropped", &with("'http'", keep), &["vllm:num_requests_waiting"]);
    assert_raised("unusual_path", &with("'http'", "'http', path: /stats"), &["/stats"]);
    assert_changes(
        &on_gke(),
        &[
            ("'http'", "metrics", "port_undeclared!"),
            ("'http'", "metrics}, {port: http", "port_undeclared"),
            ("'http'", &keep.replace("kv", "num"), ""),
            (
                "matchLabels: {app: 'llm'}",
                "matchExpressions: [{key: app, operator: In, values: [a]}]",
                "selects_no_pod!",
            ),
            ("pods, namespace: prod", "pods, namespace: dev", "selects_no_pod!"),
        ],
    );
    assert_only("not_checked", &check(&(on_gke() + &MONITORING.replace("'llm'", "gateway"))));
    let by_service = "
---
kind: Service
metadata: {name: llm, labels: {scraped: 'yes'}}
spec: {selector: {app: llm}, ports: [{name: web, port: 80}]}
---
kind: ServiceMonitor
metadata: {name: llm}
spec: {selector: {matchLabels: {scraped: 'yes'}}, endpoints: [{port: web}]}
";
    assert_changes(
        &(on_queue() + by_service),
        &[
            ("labels: {scraped: 'yes'}", "labels: {}", "selects_no_pod!"),
            ("port: web", "port: http", "port_undeclared!"),
        ],
    );
}

#[test]
fn an_adapter_serves_the_last_rule_of_a_name_and_its_defaults() {
    let rule = |filter| {
        format!(
            "\n  - {{seriesQuery: tgi_queue_size, name: {{as: queue}}, metricsQuery: 'sum(<<.Series>>{{job=\"{filter}\"}})'}}"
        )
    };
    let with_rules = |second| {
        check(&format!(
            "{}---\nrules:\n  external:{}{}",
            hpa(&external("queue", "5")),
            rule("a"),
            rule(second)
        ))
    };
    assert_raised("duplicate_rule", &with_rules("b"), &["queue"]);
    assert_only("", &with_rules("a"));
    assert_changes(
        &(hpa(&pods("vllm:num_requests_waiting", "5")) + "---\nrules: {default: true}"),
        &[
            ("num_requests_waiting", "generation_tokens", ""),
            ("vllm:num_requests_waiting", "sessions_open", "not_checked"),
            ("vllm:", "vllm_", "no_such_rule!"),
            ("num_requests_waiting", "generation_tokens_total", "no_such_rule!"),
        ],
    );
}

#[test]
fn live_objects_are_judged_by_what_was_applied() {
    let live = |metadata: &str| {
        let deployment = VLLM.replace("namespace: prod", &format!("namespace: prod, uid: '1', {metadata}"));
        check(&(KEDA.to_owned() + &deployment.replace("  template:", "  replicas: 3\n  template:")))
    };
    let applied = |spec| {
        format!("annotations: {{kubectl.kubernetes.io/last-applied-configuration: '{{\"spec\": {spec}}}'}}")
    };
    let managed = |how| format!("managedFields: [{{{how}, fieldsV1: {{'f:spec': {{'f:replicas': {{}}}}}}}}]");
    assert_only("", &live(&applied("{}")));
    assert_only("replicas_pinned", &live(&applied("{\"replicas\": 2}")));
    assert_only("", &live(&managed("operation: Update, subresource: scale")));
    assert_only("replicas_pinned", &live(&managed("operation: Apply")));
    let made = hpa(&external("s0-prometheus", "5"));
    let made = made.replace("namespace: prod", "ownerReferences: [{kind: ScaledObject, name: llm}]");
    let both = check(&format!("{KEDA}---{made}"));
    assert_only("", &both);
    assert_eq!(both["autoscalers"], 1);
    assert_only("not_checked", &check(&made));
}

#[test]
fn a_leader_worker_set_is_read_by_its_leaders() {
    let (_, leader) = VLLM.split_once("  template:").unwrap();
    let set = format!(
        "---\nkind: LeaderWorkerSet\nmetadata: {{name: llm}}\nspec:\n leaderWorkerTemplate:\n  leaderTemplate:{leader}  \
         workerTemplate: {{metadata: {{labels: {{app: worker}}}}, spec: {{containers: [{{image: vllm}}]}}}}"
    );
    let target = "leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet";
    assert_changes(
        &(hpa(&pods(GKE_QUEUE, "5")).replace("apps/v1, kind: Deployment", target) + &set + MONITORING),
        &[
            ("app: 'llm'", "leaderworkerset.sigs.k8s.io/name: llm", ""),
            ("app: 'llm'", "app: worker", "selects_no_pod!"),
            ("readinessProbe", "livenessProbe", "no_readiness_probe"),
            (target, "apps/v1, kind: StatefulSet", "target_unseen"),
        ],
    );
}

#[test]
fn gkes_autoscaling_metric_gives_a_name_its_meaning() {
    let declared = r#"
---
kind: AutoscalingMetric
metadata: {name: load, namespace: prod}
spec:
  metrics:
  - pod:
      selector: {matchLabels: {app: 'llm'}}
      containers: [{endpoint: {port: 8000}, metrics: [{gauge: {name: kv, prometheusMetricName: 'vllm:kv_cache_usage_perc'}}]}]
  - promql: {name: queue, query: 'sum(vllm:num_requests_waiting{job="a"})'}
"#;
    let metrics = format!(
        "{}, {}",
        pods("autoscaling.gke.io|load|kv", "700m"),
        external("autoscaling.gke.io|load|queue", "5")
    );
    assert_changes(
        &(hpa(&metrics) + VLLM + declared),
        &[
            ("700m", "70", "never_scales_up!"),
            ("load|kv", "load|cache", "no_such_rule!"),
            ("name: queue,", "name: queue, type: Pods,", "no_such_rule!"),
            ("app: 'llm'", "app: other", "selects_no_pod!"),
            ("'sum(", "'(", "several_series!"),
            ("'sum(", "'avg(", "averaged_twice!"),
            (declared, "", "not_checked not_checked"),
        ],
    );
}

/// KServe builds the pods, so each report also says that they were not checked.
#[test]
fn kserve_is_read_as_the_scaled_object_that_it_makes() {
    let service = format!(
        "
kind: InferenceService
metadata: {{name: llm, annotations: {{serving.kserve.io/autoscalerClass: keda}}}}
spec:
  predictor:
    maxReplicas: 4
    autoScaling:
      metrics:
      - type: External
        external:
          metric: {{backend: prometheus, serverAddress: 'http://prometheus:9090', query: '{QUERY}'}}
          target: {{type: Value, value: '5'}}
"
    );
    let slow = "  behavior: {scaleDown: {selectPolicy: Disabled}}\n      metrics:";
    for (right, wrong, expected) in [
        ("", "", "not_checked"),
        ("'sum(", "'(", "several_series! not_checked"),
        ("'sum(", "'avg(", "averaged_twice! not_checked"),
        ("maxReplicas: 4", "minReplicas: 2", "no_room! not_checked"),
        ("maxReplicas: 4", "maxReplicas: 4\n    minReplicas: 0", "stuck_at_zero! not_checked"),
        ("  metrics:", slow, "setting_ignored not_checked"),
        ("Class: keda", "Class: hpa", "rejected!"),
    ] {
        assert_only(expected, &check_with(&service, right, wrong));
    }
    let (_, triggers) = KEDA.split_once("  advanced").unwrap();
    let llm = format!(
        "kind: LLMInferenceService\nspec:\n scaling:\n  maxReplicas: 4\n  keda:\n    advanced{}",
        triggers.replace('\n', "\n  ")
    );
    assert_only("not_checked", &check(&llm));
    assert_only("averaged_twice! not_checked", &check_with(&llm, "'sum(", "'avg("));
}

#[test]
fn aibrix_reads_the_pods_itself() {
    let scaler = "
kind: PodAutoscaler
metadata: {name: llm}
spec:
  scalingStrategy: KPA
  maxReplicas: 4
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: llm}
  metricsSources:
  - {metricSourceType: pod, protocolType: http, port: '8000', path: metrics, targetMetric: kv_cache_usage_perc, targetValue: '0.5'}
";
    assert_changes(
        &(scaler.to_owned() + VLLM),
        &[
            ("'0.5'", "'50'", "never_scales_up!"),
            ("kv_cache", "gpu_cache", "metric_removed!"),
            ("KPA", "HPA", "rejected!"),
            ("maxReplicas: 4", "maxReplicas: 4\n  minReplicas: 0", "stuck_at_zero!"),
            ("Type: pod", "Type: domain", "not_checked"),
            ("'8000'", "'9000'", "port_undeclared"),
        ],
    );
    assert_only("two_autoscalers", &check(&format!("{}---{scaler}", on_queue())));
}
