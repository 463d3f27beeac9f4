//! Findings about what was sent and how it was graded: classes, datasets, the prefix cache and the quality
//! check.

use std::sync::Arc;

use serde_json::{Value, json};

use super::stored_run::{Run, gate};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;
use crate::mock::Mock;

/// Every tenth request is of the class `rare`, and the rest of `common`.
fn mix(gate_of_rare: Value) -> Run {
    let classes =
        json!([{"name": "common", "share": 0.9}, {"name": "rare", "share": 0.1, "gate": gate_of_rare}]);
    Run::healthy()
        .with("workload/classes", classes)
        .every(1, |request| request.due_fields = json!({"class": "common"}))
        .every(10, |request| request.due_fields = json!({"class": "rare"}))
}

#[test]
fn an_answer_that_fails_at_its_length_limit_may_have_been_cut_short() {
    let failing = |reason: &str| {
        let run = Run::healthy().graded().every(50, |request| {
            request.grade = Some(json!({"verdict": "fail"}));
            request.end_fields = json!({"finish_reason": reason});
        });
        run.report("")
    };
    assert_raised("cut_answers", &failing("length"), &["4"]);
    assert_absent("cut_answers", &failing("stop"));
}

#[test]
fn answers_with_no_verdict_are_flagged_with_the_reason() {
    assert_no_findings(&Run::healthy().graded().report(""));
    let broken =
        Run::healthy().graded().every(50, |request| request.grade = Some(json!({"fault": "it crashed"})));
    assert_raised("grader_failed", &broken.report(""), &["4", "crashed"]);
    let sampled = Run::healthy().graded().every(4, |request| {
        request.grade = None;
        request.due_fields = json!({"unsampled": true});
    });
    assert_raised("sampled_quality", &sampled.report(""), &["50"]);
}

#[test]
fn a_mix_names_the_class_that_misses_or_is_not_graded() {
    assert_no_findings(&mix(Value::Null).report(""));
    let slow = mix(Value::Null).every(20, |request| request.ttft = 1100);
    assert_raised("class_misses", &slow.report(""), &["rare", "50%"]);
    let partly = mix(gate()).every(10, |request| request.grade = Some(json!({"verdict": "pass"})));
    assert_raised("ungraded_classes", &partly.report(""), &["common"]);
}

#[test]
fn the_replica_that_misses_is_named() {
    let run = Run::healthy()
        .with("target/replicas", json!(["http://a", "http://b"]))
        .each(|number, request| request.due_fields = json!({"replica": number % 2}));
    assert_no_findings(&run.report(""));
    let slow = run.every(4, |request| request.ttft = 1100);
    assert_raised("replica_misses", &slow.report(""), &["http://a", "50%"]);
}

#[test]
fn the_prefix_cache_is_flagged_when_it_does_other_than_the_workload_meant() {
    let cached = |prefix: &Value, tokens: Option<u32>| {
        Run::healthy()
            .with("workload/classes", json!([{"share": 1, "prefix": prefix}]))
            .every(1, |request| request.end_fields = json!({"cached_tokens": tokens}))
            .report("")
    };
    let shared = json!({"ratio": 0.6, "groups": 1});
    assert_no_findings(&cached(&shared, Some(58)));
    assert_raised("cache_missed", &cached(&shared, Some(5)), &["5%", "60%"]);
    assert_raised("cache_unreported", &cached(&shared, None), &[]);
    assert_raised("cache_hits", &cached(&Value::Null, Some(58)), &["58%"]);
}

#[test]
fn a_dataset_with_too_few_rows_repeats() {
    let place = Place::new();
    place.write("prompts.txt", "one\ntwo\nthree\n");
    let planned = |flags| outcome(&place, &format!("run --dry-run --dataset prompts.txt {flags}"));
    assert_raised("repeated_prompts", &planned("--requests 10"), &["7"]);
    assert_no_findings(&planned("--requests 3"));
    assert_no_findings(&planned("--requests 10 --cache-bust"));
}

#[test]
fn requests_that_exceed_the_context_are_flagged_whether_sent_or_skipped() {
    let models = json!({"data": [{"id": "mock", "max_model_len": 1000}]});
    let mock = Mock::start(
        None,
        Arc::new(move |request, wire| {
            if request.line.starts_with("GET /v1/models") {
                wire.status("200 OK", &models)
            } else {
                wire.refuse("404 Not Found", "no such route")
            }
        }),
        Arc::new(|request, wire| wire.answer(request)),
    );
    let place = Place::new();
    let planned = |flags| {
        outcome(
            &place,
            &format!("run --dry-run --url {} --requests 30 --output-tokens 200 {flags}", mock.url),
        )
    };
    assert_no_findings(&planned("--input-tokens 700"));
    assert_raised("overlong_prompts", &planned("--input-tokens 900"), &["30", "1,000", "1,100"]);
    assert_raised("overlong_skipped", &planned("--input-tokens 100..900 --overlong skip"), &["1,000"]);
}

fn planned(name: &str, contents: &str, flags: &str) -> Value {
    let place = Place::new();
    place.write(name, contents);
    outcome(&place, &format!("run --dry-run {flags}"))
}

#[test]
fn a_column_that_may_matter_and_was_not_used_is_named() {
    let table = "id,prompt,licence,scenery\n1,Paint it.,MIT,a quay at dusk\n";
    assert_raised("unread_columns", &planned("d.csv", table, "--dataset d.csv"), &["d.csv", "scenery"]);
    assert_no_findings(&planned("d.csv", table, "--dataset d.csv --map passage=scenery"));
    assert_no_findings(&planned("d.csv", table, "--dataset d.csv --map ignore=scenery"));
}

#[test]
fn blocks_that_fit_no_one_size_are_flagged() {
    let trace = "time_s,input_tokens,output_tokens,hash_ids\n0,9000,5,1 2\n1,2000,5,1 3\n";
    assert_raised("assumed_blocks", &planned("t.csv", trace, "--trace t.csv"), &["512"]);
    assert_no_findings(&planned("t.csv", trace, "--trace t.csv --map block_size=256"));
}

#[test]
fn a_turn_that_is_shorter_than_its_history_is_sent_so_and_an_older_run_keeps_its_warning() {
    let trace = |kept: u32| {
        format!(
            "session_id,time_s,history_tokens,input_tokens,output_tokens\na,0,0,900,100\na,,{kept},50,10\n"
        )
    };
    for (kept, input, resets) in [(200, 900 + 250, 1), (1000, 900 + 1050, 0)] {
        let forecast = planned("t.csv", &trace(kept), "--trace t.csv");
        assert_eq!([&forecast["tokens"]["input"], &forecast["session_shape"]["resets"]], [input, resets]);
        assert_no_findings(&forecast);
    }
    let caveats = json!([{"kind": "longer_turns", "file": "t.csv", "rows": 1}]);
    assert_raised("longer_turns", &Run::healthy().with("workload/caveats", caveats).report(""), &["1"]);
}

#[test]
fn a_missing_parent_is_counted_and_so_are_rare_backward_times_and_misfit_hashes() {
    let trace = |last: &str| {
        let turn = |id: u32| format!("{id},{},{id},32,1,1 2\n", if id == 1 { -1 } else { i64::from(id) - 1 });
        let turns: String = (1..=120).map(turn).collect();
        let header = "chat_id,parent_chat_id,timestamp,input_length,output_length,hash_ids";
        planned("t.csv", &format!("{header}\n{turns}121,{last}\n"), "--trace t.csv")
    };
    let place = ["1", "122"];
    assert_raised("missing_parents", &trace("999,121,32,1,1 2"), &place);
    assert_raised("backward_times", &trace("120,7,32,1,1 2"), &place);
    assert_raised("misfit_hashes", &trace("120,121,32,1,1 2 3"), &place);
    assert_no_findings(&trace("120,121,32,1,1 2"));
}

#[test]
fn numbers_of_options_that_may_count_from_either_end_are_flagged() {
    let row =
        |answer: u32| json!({"question": "Which?", "choices": ["x", "y", "z"], "answer": answer}).to_string();
    assert_raised("assumed_numbering", &planned("q.jsonl", &row(1), "--quality q.jsonl"), &["0"]);
    assert_no_findings(&planned("q.jsonl", &row(1), "--quality q.jsonl --map first_choice=1"));
    assert_no_findings(&planned("q.jsonl", &row(3), "--quality q.jsonl"));
}

#[test]
fn a_few_answers_that_could_never_be_matched_are_flagged() {
    let table = format!("prompt,expected\nOne?,1\nTwo?,2\nWhy?,{}\n", "because of this ".repeat(9));
    assert_raised("unmatchable_answers", &planned("q.csv", &table, "--quality q.csv"), &["1", "4"]);
}

/// By the formula for a truncated normal, 100 + 100 φ(0.995) / Φ(0.995) is 128.9.
#[test]
fn bounds_that_move_a_mean_are_flagged_with_the_true_one() {
    let drawn = |flags: &str| outcome(&Place::new(), &format!("run --dry-run --requests 5 {flags}"));
    assert_raised("shifted_mean", &drawn("--input-tokens normal:100:100"), &["128.9"]);
    assert_no_findings(&drawn("--input-tokens normal:500:100:200..800 --output-tokens lognormal:200:150"));
    assert_no_findings(&drawn("--preset code"));
}

#[test]
fn requests_that_are_skipped_from_sessions_are_counted() {
    let (place, mock) = (crate::agents::growing_sessions(&[2, 5, 4]), crate::agents::small_server());
    let report = place.json(&format!("run --url {} --trace trace.json --warmup 0 --overlong skip", mock.url));
    assert_raised("shortened_sessions", &report, &["2", "3"]);
    let counts = serde_json::json!({"kind": "shortened_sessions", "requests": 3, "sessions": 2, "of": 3});
    assert_eq!(report["manifest"]["workload"]["caveats"][0], counts);
    assert_eq!(mock.seen().len(), 8);
}

#[test]
fn a_first_run_that_is_lightened_for_a_slow_server_says_so() {
    let report = crate::live::first_run(&crate::live::slow(), "");
    let output = report["manifest"]["workload"]["classes"][0]["output_tokens"].as_str().unwrap();
    assert!(output.parse::<u32>().unwrap() <= 32, "at 150 ms a token, 64 would take over 9 s");
    assert_raised("sized_down", &report, &[output]);
}
