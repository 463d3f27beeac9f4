//! The JSON Schema: it describes all that we print, rejects what we never would, and leaves room for later releases.

use std::process::Output;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::Place;
use crate::mock::Mock;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

static PUBLISHED: LazyLock<Value> = LazyLock::new(|| read("../report.schema.json"));
static AS_PUBLISHED: LazyLock<Validator> = LazyLock::new(|| jsonschema::validator_for(&PUBLISHED).unwrap());
static AS_CLOSED: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::validator_for(&closed(&PUBLISHED)).unwrap());

fn read(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("{TESTS}/{path}")).unwrap()).unwrap()
}

/// The schema as it binds this release: an object has only the keys that it lists, and examples are all the choices.
fn closed(node: &Value) -> Value {
    match node {
        Value::Array(items) => items.iter().map(closed).collect(),
        Value::Object(keys) => {
            let name = |key: &str| if key == "examples" { "enum".to_owned() } else { key.to_owned() };
            let mut all: Value = keys.iter().map(|(key, inner)| (name(key), closed(inner))).collect();
            if keys.contains_key("type") && keys.contains_key("properties") {
                all["additionalProperties"] = json!(false);
            }
            all
        }
        _ => node.clone(),
    }
}

/// Fails if the report has a key or a value that the schema does not describe.
#[track_caller]
fn assert_described(report: &Value) {
    if AS_CLOSED.is_valid(report) {
        return;
    }
    let schema = closed(&PUBLISHED);
    let kinds = schema["anyOf"].as_array().unwrap().iter();
    let lacks = |kind: &&Value| {
        let required = &schema.pointer(&kind["$ref"].as_str().unwrap()[1..]).unwrap()["required"];
        let keys = required.as_array().unwrap();
        let lacking = keys.iter().filter(|key| report.get(key.as_str().unwrap()).is_none()).count();
        (lacking, std::cmp::Reverse(keys.len()))
    };
    let nearest = json!({"$ref": kinds.min_by_key(lacks).unwrap()["$ref"], "$defs": schema["$defs"]});
    let validator = jsonschema::validator_for(&nearest).unwrap();
    let errors: Vec<_> =
        validator.iter_errors(report).map(|it| format!("{}: {it}", it.instance_path())).collect();
    panic!("report.schema.json does not describe this as {}: {errors:#?}", nearest["$ref"]);
}

/// The JSON that a command printed. Nearly every test reads its reports through this, so a new key cannot be left out
/// of the schema.
#[track_caller]
pub fn described(output: &Output) -> Value {
    let Ok(report) = serde_json::from_slice(&output.stdout) else {
        panic!("it printed no JSON: {}", String::from_utf8_lossy(&output.stderr))
    };
    assert_described(&report);
    report
}

/// The JSON of a command, whatever its verdict.
#[track_caller]
fn printed(place: &Place, arguments: &str) -> Value {
    described(&place.output(&format!("{arguments} --json")))
}

/// One command for each kind of report that needs no server.
fn commands(place: &Place) -> [String; 13] {
    let sync = json!({"t": 0, "replicas": 2, "pods": ["ready", "ready"], "milli": [[12000, 9000]]});
    let metric = json!({"type": "Pods", "pods": {"metric": {"name": "q"}, "target": {"type": "AverageValue", "averageValue": "4"}}});
    let target = json!({"kind": "Deployment", "name": "server"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 4, "metrics": [metric]});
    let hpa = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "a"}, "spec": spec});
    place.write("hpa.yaml", hpa.to_string());
    place.write("trace.json", json!({"format": "hpa-trace/1", "hpa": spec, "syncs": [sync]}).to_string());
    let stored = format!("{TESTS}/format-1");
    [
        format!("report {stored}/run --require 90%"),
        format!("report {stored}/sweep"),
        format!("report {stored}/search"),
        format!("compare {stored}/run {stored}/run --max-regression 5%"),
        format!("compare {stored}/run {stored}/run --max-regression tpot=10%"),
        format!("report {stored}/run --price input=1,output=3"),
        format!("verify {stored}/worksheet.json"),
        "run --dry-run --requests 4 --class name=a --class name=b".into(),
        "run --dry-run --requests 400 --preset agent".into(),
        "sweep --dry-run --rate 1,2 --requests 4".into(),
        "calc --batch 8 --input-tokens 128 --output-tokens 16 --total 1s".into(),
        "hpa check hpa.yaml".into(),
        "hpa replay trace.json".into(),
    ]
}

#[test]
fn it_describes_the_report_of_any_run_or_log() {
    let (place, mock) = (Place::new(), Mock::healthy());
    assert_eq!(serde_json::from_slice::<Value>(&place.output("schema").stdout).unwrap(), *PUBLISHED);
    place.write("sparse.csv", "latency_s,status\n1,ok\n2,ok\n");
    let planned =
        "--replicas 8 --rent 2/h --require 90% --claim attainment=99% --energy 1kWh --energy-boundary all";
    let mut keys = PUBLISHED["$defs"]["run_report"]["properties"].as_object().unwrap().clone();
    for on_request in
        ["unit", "output_check", "groups", "require_groups", "periods", "worst_periods", "error_budget"]
    {
        keys.remove(on_request).unwrap();
    }
    for command in [
        format!("report {TESTS}/logs/worked-example.csv --slo e2e=1m {planned}"),
        "report sparse.csv".into(),
        format!("report {TESTS}/logs/guidellm-0.8.1"),
        format!("report {TESTS}/logs/aiperf-0.13.0/profile_export_aiperf.json.gz"),
        Place::run_flags(&mock.url, "--requests 8 --turns 2 --class name=a --class name=b"),
        format!("simulate --profile {TESTS}/format-1/profile.json --rate 1 --duration 1m"),
    ] {
        assert!(printed(&place, &command).as_object().unwrap().keys().eq(keys.keys()), "{command}");
    }
}

#[test]
fn each_kind_of_report_needs_its_keys_and_may_gain_others() {
    let place = Place::new();
    let added_later = [
        "sessions",
        "cache",
        "require_sessions",
        "percentile_slo",
        "percentiles_ms",
        "provenance",
        "state",
        "estimate",
        "stopped",
        "proof",
        "failure",
        "capped_by_load",
        "files_checked",
        "ideal_cache_hit_share",
        "session_shape",
    ];
    for command in commands(&place) {
        let report = printed(&place, &command);
        for key in report.as_object().unwrap().keys() {
            let (mut lacking, mut mistyped) = (report.clone(), report.clone());
            lacking.as_object_mut().unwrap().remove(key);
            mistyped[key] = if report[key].is_boolean() { json!("yes") } else { json!(true) };
            assert!(
                added_later.contains(&key.as_str()) || !AS_PUBLISHED.is_valid(&lacking),
                "{command}: {key}"
            );
            assert!(!AS_PUBLISHED.is_valid(&mistyped), "{command}: {key}");
        }
        let mut later = report;
        later["of_a_later_release"] = json!(1);
        assert!(AS_PUBLISHED.is_valid(&later) && !AS_CLOSED.is_valid(&later), "{command}");
    }
}

#[test]
fn a_wrong_value_is_rejected_however_deep_it_lies() {
    let place = Place::new();
    let [run, sweep, search, comparison, ..] = commands(&place).map(|command| printed(&place, &command));
    for (report, pointer, wrong) in [
        (&run, "/format", json!(2)),
        (&run, "/figures/attainment", json!({"value": null, "evidence": "measured"})),
        (&run, "/figures/attainment/value", json!(93)),
        (&run, "/figures/goodput_tokens_per_s/evidence", json!("guessed")),
        (&run, "/tasks/good", json!(-1)),
        (&run, "/tasks/entered", json!(1.5)),
        (&run, "/require/verdict", json!("PASS")),
        (&run, "/server/gauges/waiting", json!({"mean": 1})),
        (&run, "/server/counts/0/agreement", json!("same")),
        (&run, "/manifest/load/pattern", json!({"loop": "closed"})),
        (&run, "/manifest/target/headers", json!([1])),
        (&run, "/provenance/files/0/sha256", json!("abc")),
        (&sweep, "/kind", json!("search")),
        (&sweep, "/stages/0/state", json!("done")),
        (&sweep, "/stages/0/runs/0/tasks", json!({})),
        (&search, "/axis", json!("rate")),
        (&search, "/concurrency/confirmed", json!("yes")),
        (&search, "/trials/0/verdict", json!(null)),
        (&comparison, "/verdict", json!("same")),
        (&comparison, "/changes/0/a", json!(1.0)),
    ] {
        let mut changed = report.clone();
        *changed.pointer_mut(pointer).expect(pointer) = wrong;
        assert!(!AS_PUBLISHED.is_valid(&changed), "{pointer}");
    }
}

#[test]
fn a_reader_s_copy_takes_the_reports_of_earlier_and_later_releases() {
    for earlier in ["worksheet.json", "sweep/report.json", "search/report.json"] {
        assert_described(&read(&format!("format-1/{earlier}")));
    }
    for (parent, key, new) in [
        ("/figures", "good_sessions_per_s", json!({"value": 1, "evidence": "measured"})),
        ("/latency_ms/ttft/entered", "p999", json!(1)),
        ("/server/counters", "evictions", json!(1)),
        ("/manifest/target", "api", json!("speech")),
        ("/run", "stop", json!("out_of_time")),
    ] {
        let mut later = read("format-1/worksheet.json");
        later.pointer_mut(parent).unwrap()[key] = new;
        assert!(AS_PUBLISHED.is_valid(&later) && !AS_CLOSED.is_valid(&later), "{parent}/{key}");
    }
}
