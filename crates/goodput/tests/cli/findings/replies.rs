//! Findings about how replies ended and streamed, and the requests that they leave unjudged.

use serde_json::{Value, json};

use super::stored_run::{MS, Run, count};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;

/// A healthy run in which every `nth` request of the 200 ends with these fields.
fn ending(nth: usize, fields: Value) -> Run {
    Run::healthy().every(nth, |request| request.end_fields = fields.clone())
}

/// Good, unjudged and failed.
fn tasks(report: &Value) -> Value {
    json!(["good", "unjudged", "failed"].map(|key| &report["tasks"][key]))
}

#[test]
fn an_unknown_finish_reason_is_named_and_unjudged_until_a_flag_settles_it() {
    let run = ending(10, json!({"finish_reason": "drained"}));
    let report = run.report("--require 95%");
    assert_raised("unknown_finish_reason", &report, &["20", "drained", "--finish-reason"]);
    assert_eq!(tasks(&report), json!([180, 20, 0]));
    assert_eq!(
        report["figures"]["attainment"],
        json!({"value": 0.9, "at_most": 1.0, "evidence": "measured"})
    );
    assert_eq!(report["require"]["verdict"], "inconclusive");

    let accepted = run.report("--require 95% --finish-reason drained=good");
    assert_raised("assumed_finish", &accepted, &["20", "drained"]);
    assert_eq!((tasks(&accepted), &accepted["require"]["verdict"]), (json!([200, 0, 0]), &json!("pass")));
    assert_eq!(tasks(&run.report("--finish-reason DRAINED=bad")), json!([180, 0, 20]));
    assert_eq!(tasks(&run.report("--slo ttft=50ms")), json!([0, 0, 0]));
}

#[test]
fn an_unknown_finish_reason_stays_unjudged_in_an_exported_table() {
    let place = Place::new();
    ending(10, json!({"finish_reason": "drained"})).write(&place, "run");
    outcome(&place, "report run --csv table.csv");
    assert_eq!(tasks(&outcome(&place, "report table.csv")), json!([180, 20, 0]));
}

#[test]
fn a_stored_answer_with_a_bad_finish_reason_is_not_good() {
    let run = ending(10, json!({"finish_reason": "content_filter"}));
    let report = run.report("");
    assert_eq!((tasks(&report), &report["tokens"]["good"]), (json!([180, 0, 20]), &json!(1800)));
    assert_eq!(tasks(&run.report("--finish-reason content_filter=good")), json!([200, 0, 0]));
}

#[test]
fn the_flag_for_no_finish_reason_is_offered_only_where_no_reply_has_one() {
    let error = json!({"kind": "truncated", "message": "the stream ended with no finish reason"});
    let none =
        json!({"outcome": "failed", "error": error, "finish_reason": null, "quirks": ["no_finish_reason"]});
    let never = ending(1, none.clone());
    assert_raised("no_finish_reason", &never.report(""), &["200", "--finish-reason", "none=good"]);
    assert_eq!(tasks(&never.report("--finish-reason none=good")), json!([200, 0, 0]));
    assert_absent("no_finish_reason", &ending(10, none).report(""));
    let broken = ending(1, json!({"outcome": "failed", "error": error, "finish_reason": null}));
    assert_eq!(tasks(&broken.report("--finish-reason none=good")), json!([0, 0, 200]));
}

#[test]
fn fields_and_counts_that_were_left_out_are_named() {
    let unknown = ending(10, json!({"quirks": [{"unknown_field": "delta.audio"}]})).report("");
    assert_raised("unknown_reply_fields", &unknown, &["20", "delta.audio"]);
    assert_eq!(unknown["figures"]["output_tokens_per_s"]["evidence"], "estimated");
    let impossible = ending(10, json!({"quirks": [{"impossible_count": "cached"}]})).report("");
    assert_raised("impossible_usage", &impossible, &["20", "cached"]);
}

#[test]
fn tpot_that_hidden_reasoning_flatters_meets_a_threshold_only_if_the_visible_tokens_do() {
    // Ten tokens come 10 ms apart. With 81 unseen ones, TPOT is 90 ms over 90 gaps.
    for hidden in [json!({"reasoning_tokens": 81}), json!({"quirks": ["withheld_reasoning"]})] {
        let run = Run::healthy().every(2, |request| {
            request.end_fields = hidden.clone();
            request.end_fields["output"] = count(91);
        });
        let with = |slo: &str| run.report(&format!("--slo {slo}"));
        assert_eq!(tasks(&with("tpot=10ms")), json!([200, 0, 0]));
        assert_eq!(tasks(&with("tpot=5ms")), json!([null, 100, 0]));
        assert_eq!(tasks(&with("tpot=900us")), json!([0, 0, 0]));
    }
}

#[test]
fn a_burst_does_not_meet_an_slo_that_cannot_see_the_wait_before_it() {
    // Ten tokens at once, after 900 ms: 100 ms for each after the first.
    let run = Run::healthy().every(2, |request| (request.ttft, request.gap) = (900, 0));
    assert_eq!(tasks(&run.report("--slo tpot=50ms")), json!([100, 100, 0]));
    assert_eq!(tasks(&run.report("--slo tpot=100ms")), json!([200, 0, 0]));
    assert_eq!(tasks(&run.report("--slo ttft=1s,tpot=50ms")), json!([200, 0, 0]));
}

#[test]
fn tokens_in_regular_clumps_are_told_from_pauses_at_random() {
    let paced = |times: [i64; 10]| {
        let run = Run::healthy().each(|_, request| {
            let times = times.map(|time| (request.due + 100 + time) * MS);
            request.end_fields = json!({"token_times_ns": times});
        });
        run.report("")
    };
    assert_raised("clumped_tokens", &paced([0, 1, 2, 3, 44, 45, 46, 88, 89, 90]), &["200"]);
    assert_raised("clumped_tokens", &paced([0, 2, 4, 6, 8, 82, 84, 86, 88, 90]), &["200"]);
    assert_no_findings(&paced([0, 15, 17, 19, 21, 23, 25, 86, 88, 90]));
    assert_no_findings(&paced([0, 2, 4, 6, 8, 10, 84, 86, 88, 90]));
}
