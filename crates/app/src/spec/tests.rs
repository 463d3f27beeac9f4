use ledger::{Arrival, Axis, Nanos, StopRule};
use serde_json::{Value, json};

use super::{PatternSpec, PromptSource, Rate, ReplaySpeed, RunSpec};
use crate::{Error, Options};

fn read(mut table: Value) -> Result<RunSpec, Error> {
    table["url"] = json!("http://127.0.0.1:1");
    serde_json::from_value::<Options>(table).unwrap().into_spec()
}

fn pattern(table: Value) -> PatternSpec {
    read(table).unwrap().workload.load.pattern
}

#[test]
fn each_kind_of_load_is_one_variant() {
    let open = |rate, arrival, burstiness| PatternSpec::Open { rate, arrival, burstiness, bursts: None };
    let replay = |speed| PatternSpec::Replay { trace: "t.csv".into(), speed, slice: None };
    for (table, expected) in [
        (json!({}), PatternSpec::Closed { concurrency: None }),
        (json!({"concurrency": 8}), PatternSpec::Closed { concurrency: Some(8) }),
        (json!({"rate": "4/s"}), open(Rate::Steady(4.0), Arrival::Poisson, None)),
        (
            json!({"ramp": "2..20", "arrival": "constant"}),
            open(Rate::Ramp([2.0, 20.0]), Arrival::Constant, None),
        ),
        (
            json!({"daily": "1..3", "burstiness": 2}),
            open(Rate::Daily([1.0, 3.0]), Arrival::Gamma { shape: 2.0 }, Some(2.0)),
        ),
        (json!({"trace": "t.csv"}), replay(ReplaySpeed::Factor(1.0))),
        (json!({"trace": "t.csv", "rate": 3}), replay(ReplaySpeed::MeanRate(3.0))),
    ] {
        assert_eq!(pattern(table), expected);
    }
}

#[test]
fn a_spec_deserializes_from_a_table_of_its_options() {
    let table =
        json!({"url": "http://127.0.0.1:1", "duration": "2m", "slo": {"ttft": "1s"}, "set": {"devices": 2}});
    let spec: RunSpec = serde_json::from_value(table).unwrap();
    assert_eq!(spec.workload.load.stop, Some(StopRule::Duration(Nanos::from_secs(120))));
    assert_eq!(spec.record.slo.unwrap().to_string(), "ttft=1s");
    assert_eq!(
        (&spec.record.declared["devices"], &spec.record.declared["hardware"]),
        (&Some("2".into()), &None)
    );
}

#[test]
fn a_mistake_is_invalid_and_names_the_fix() {
    for (table, advice) in [
        (json!({"rat": 4}), "no option `rat`"),
        (json!({"rate": []}), "invalid value '' for --rate"),
        (json!({"out": ""}), "`out` is empty"),
        (json!({"out": ["a", "b"]}), "`out` takes one path"),
        (json!({"class": "model=a adapter=b"}), "`model` is given twice"),
        (json!({"rate": [1, 2]}), "goodput sweep"),
        (json!({"input_tokens": "normal(x,5)"}), "normal:MEAN:SD"),
        (json!({"ramp": "1..2", "trace": "t.csv"}), "--ramp and --trace both set the rate"),
        (json!({"slice": "0s..1s"}), "--slice goes with --trace"),
        (json!({"rate": 1, "arrival": "constant", "burstiness": 2}), "--arrival gamma"),
        (json!({"shard": "0/2"}), "--run-id"),
        (json!({"shard": "0/8", "run_id": "a"}), "--concurrency 4, the default, is for all 8 shards"),
        (json!({"quality_sample": "10%"}), "nothing to grade"),
        (json!({"class": ["name=a", "name=a"]}), "two classes are named a"),
        (
            json!({"dataset": "d", "class": "input-tokens=5"}),
            "--class number 1: --input-tokens is for synthetic",
        ),
        (json!({"metrics": [false, "auto"]}), "--metrics off"),
    ] {
        let Err(Error::Invalid(message)) = read(table.clone()) else { panic!("{table} is accepted") };
        assert!(message.contains(advice), "{table}: {message}");
    }
}

#[test]
fn a_class_inherits_the_runs_lengths_unless_it_has_its_own_source() {
    let classes = json!(["name=a weight=3", {"dataset": "d.jsonl", "in_order": false, "adapter": "lora"}]);
    let table = json!({"class": classes, "output_tokens": 7, "turns": 2, "in_order": true, "model": "base"});
    let [a, b] = &read(table).unwrap().workload.classes[..] else { panic!() };
    let output = |class: &super::ClassSpec| class.output_tokens.as_ref().map(|length| length.max());
    assert_eq!((a.weight, output(a), &a.source, &a.model), (3.0, Some(7), &PromptSource::Synthetic, &None));
    assert_eq!((b.name.as_deref(), output(b), b.model.as_deref()), (Some("class-2"), None, Some("lora")));
    assert!(b.in_order && b.turns.is_some() && b.source == PromptSource::Dataset("d.jsonl".into()));
}

#[test]
fn a_workload_at_another_load_keeps_its_shape() {
    let at = |table, axis| read(table).unwrap().workload.at(axis, 6.0).load.pattern;
    assert_eq!(
        at(json!({"rate": 1, "arrival": "constant"}), Axis::Rate),
        pattern(json!({"rate": 6, "arrival": "constant"}))
    );
    assert_eq!(at(json!({"trace": "t", "speed": 2}), Axis::Rate), pattern(json!({"trace": "t", "rate": 6})));
    assert_eq!(
        at(json!({"trace": "t"}), Axis::Concurrency),
        pattern(json!({"trace": "t", "concurrency": 6}))
    );
}

#[test]
fn every_secret_in_the_options_is_known_and_masked_in_what_is_declared() {
    let spec = read(json!({
        "header": "X-Api-Key: SECRET-1", "extra_body": {"api_key": "SECRET-2"},
        "grader_command": "judge --api-key SECRET-4", "set": {"hf_token": "SECRET-5", "note": "sent SECRET-1"},
    }))
    .unwrap();
    assert!(!spec.server.secrets.redact("SECRET-1 SECRET-2 SECRET-4 SECRET-5").contains("SECRET"));
    assert!(!format!("{:?}", spec.record.declared).contains("SECRET"));
    assert!(spec.server.has_written_secret && !read(json!({})).unwrap().server.has_written_secret);
}

#[test]
fn a_secret_of_another_endpoint_masks_nothing_that_is_stored() {
    let spec = read(json!({"metrics": "http://admin:llama@m/", "set": {"checkpoint": "llama-3"}})).unwrap();
    assert_eq!(spec.record.declared["checkpoint"].as_deref(), Some("llama-3"));
    assert!(spec.server.has_written_secret);
}
