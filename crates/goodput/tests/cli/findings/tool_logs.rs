//! Findings about a log that disagrees with itself, or holds more than was read.

use serde_json::{Value, json};

use super::{assert_absent, assert_raised, outcome};
use crate::Place;

#[track_caller]
fn report(contents: impl ToString, flags: &str) -> Value {
    let place = Place::new();
    place.write("log", contents.to_string());
    outcome(&place, &format!("report log {flags}"))
}

/// SGLang's result for two answers of 1 s, each of 5 events and said to have 20 tokens, in 4 s.
fn sglang(fields: Value) -> Value {
    let gaps = [0.125; 4];
    let mut result = json!({
        "duration": 4.0, "completed": 2, "output_throughput": 10.0, "max_concurrency": 1, "total_output_tokens": 40,
        "total_output_tokens_retokenized": 40, "output_lens": [20, 20], "ttfts": [0.5, 0.5], "itls": [gaps, gaps],
    });
    result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    result
}

fn rate(report: &Value) -> Option<f64> {
    report["figures"]["output_tokens_per_s"]["value"].as_f64()
}

#[test]
fn a_length_that_was_only_asked_for_is_not_counted() {
    let short = report(sglang(json!({"total_output_tokens_retokenized": 10})), "");
    assert_raised("asked_lengths", &short, &["40", "10"]);
    let summary = report(sglang(json!({"total_output_tokens_retokenized": 10, "ttfts": null})), "");
    let several_an_event = report(sglang(json!({})), "");
    assert_absent("asked_lengths", &several_an_event);
    assert_eq!([&short, &summary, &several_an_event].map(rate), [Some(2.5), None, Some(10.0)]);
}

#[test]
fn a_stated_duration_is_a_caveat_on_a_claim_and_must_hold_its_requests() {
    let stated = report(sglang(json!({})), "--claim throughput=10");
    assert_eq!(stated["claims"][0]["verdict"], "supported");
    assert_eq!(stated["claims"][0]["causes"][0]["code"], "only_reported");
    assert_absent("impossible_duration", &stated);
    // One at a time, they need 2 s.
    let impossible = report(sglang(json!({"duration": 1.5})), "");
    assert_raised("impossible_duration", &impossible, &["1.5", "2"]);
    assert_eq!(rate(&impossible), None);
}

#[test]
fn a_summary_may_count_requests_that_have_no_record() {
    assert_raised("fewer_records", &report(sglang(json!({"failed": 5})), ""), &["2", "7"]);
}

#[test]
fn a_list_that_was_not_read_may_tell_of_a_failure() {
    assert_raised(
        "unread_log_columns",
        &report(sglang(json!({"successes": [true, false]})), ""),
        &["successes"],
    );
    assert_absent("unread_log_columns", &report(sglang(json!({"successes": [true, true]})), ""));
}

#[test]
fn seconds_under_a_heading_of_milliseconds_are_flagged() {
    let table = |ttft| format!("ttft_ms,latency_s,output_tokens\n{ttft},3,100\n");
    assert_raised("implausible_ttft", &report(table("1.5"), ""), &["ttft_ms", "1.5"]);
    assert_absent("implausible_ttft", &report(table("15"), ""));
}
