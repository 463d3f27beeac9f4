//! Why `compare` refuses two runs, and what it says of a difference between them.

use serde_json::{Value, json};

use super::stored_run::{Run, count};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;

/// What a healthy run leaves unknown, declared for both sides.
const DECLARED: &str = "--set checkpoint=c --set hardware=h --set devices=1 --set topology=t --set server=s";

/// A healthy run is A, and this one B.
#[track_caller]
fn against(other: &Run, flags: &str) -> Value {
    let place = Place::new();
    Run::healthy().write(&place, "a");
    other.write(&place, "b");
    outcome(&place, &format!("compare a b {flags}"))
}

#[test]
fn like_runs_are_flagged_only_for_what_is_unknown_of_them() {
    assert_no_findings(&against(&Run::healthy(), DECLARED));
    assert_raised("unknown_fields", &against(&Run::healthy(), ""), &["hardware"]);
    let uncounted = Run::healthy().every(1, |request| request.end_fields = json!({"input": null}));
    assert_raised("unknown_lengths", &against(&uncounted, ""), &[]);
}

#[test]
fn another_precision_is_refused_until_it_is_varied_and_then_needs_a_quality_check() {
    let quantised = Run::healthy().with("declared/precision", json!("int4"));
    assert_raised("unlike_configuration", &against(&quantised, ""), &["precision", "fp8", "int4"]);
    let varied = against(&quantised, "--vary precision");
    assert_absent("unlike_configuration", &varied);
    assert_raised("unchecked_precision", &varied, &["fp8", "int4"]);
}

#[test]
fn another_slo_or_quality_check_is_refused() {
    let lenient = Run::healthy().with("slo", json!("ttft=5s"));
    assert_raised("unlike_slo", &against(&lenient, ""), &["ttft=1s", "ttft=5s"]);
    assert_absent("unlike_slo", &against(&lenient, "--slo ttft=2s"));
    assert_raised("varied_promise", &against(&lenient, "--vary slo"), &["slo"]);
    assert_raised("unlike_quality_gate", &against(&Run::healthy().graded(), ""), &["none"]);
}

#[test]
fn other_lengths_are_refused_and_a_shorter_answer_is_measured() {
    let longer = Run::healthy().every(1, |request| {
        request.due_fields = json!({"target_input_tokens": 400});
        request.end_fields = json!({"input": count(400)});
    });
    assert_raised("unlike_input", &against(&longer, ""), &["100", "400"]);
    let terse = against(&Run::healthy().every(1, |request| request.tokens = 6), "");
    assert_raised("unlike_output", &terse, &["10", "6"]);
    assert_raised("shorter_output", &terse, &["40%"]);
    assert_raised("side_in_doubt", &terse, &["B", "short_output"]);
}

#[test]
fn a_side_that_failed_more_requests_is_flagged() {
    let failing = Run::healthy().every(4, |request| request.end_fields = json!({"outcome": "failed"}));
    assert_raised("lost_requests", &against(&failing, ""), &["B", "25%"]);
}
