//! What a run with `--check-output` says of its corrupted answers.

use serde_json::{Value, json};

use super::stored_run::{Request, Run};
use super::{assert_absent, assert_no_findings, assert_raised};

fn checked(corruption: Value) -> Option<Value> {
    Some(json!({"output_check": {"corruption": corruption}}))
}

/// 200 answers of which every tenth loops, and then an idle sample of which the first so many do.
fn run(idle: i64, idle_loops: i64) -> Run {
    let mut run = Run::healthy()
        .with("workload/checks_output", json!(true))
        .with("target/body", json!({}))
        .each(|number, request| request.grade = checked(json!((number % 10 == 0).then_some("loop"))));
    run.requests.extend((0..idle).map(|number| Request {
        due_fields: json!({"kind": "idle", "phase": "cooldown"}),
        grade: checked(json!((number < idle_loops).then_some("loop"))),
        ..Request::due_at(21_000 + 200 * number)
    }));
    run
}

#[test]
fn load_is_blamed_only_if_the_idle_server_corrupts_significantly_less() {
    assert_no_findings(&run(5, 0).every(1, |request| request.grade = checked(Value::Null)).report(""));
    // 20 of 200 against none of 30 has a chance of 0.054, and against none of 31, 0.049.
    assert_raised("corruption_unexplained", &run(30, 0).report(""), &["20", "200", "30"]);
    assert_raised("corrupted_under_load", &run(31, 0).report(""), &["20", "200", "31", "0.049"]);
    assert_raised("corruption_unexplained", &run(15, 1).report(""), &["15"]);
    assert_raised("corrupted_when_idle", &run(60, 5).report(""), &["20", "5", "60"]);
}

#[test]
fn a_leak_and_a_forced_length_are_named() {
    let leak = json!({"output_check": {"corruption": "leak", "source": "t7"}});
    let leaky = run(0, 0).every(100, |request| request.grade = Some(leak.clone())).report("");
    assert_raised("leaked_text", &leaky, &["2", "t0", "t7"]);
    assert_absent("checked_forced_length", &leaky);
    let forced = run(0, 0).with("target/body", json!({"ignore_eos": true}));
    assert_raised("checked_forced_length", &forced.report(""), &["ignore_eos"]);
}

#[test]
fn an_answer_that_was_never_checked_is_not_good() {
    let mut run = run(0, 0);
    run.requests[1].grade = None;
    let tasks = &run.report("")["tasks"];
    assert_eq!([&tasks["good"], &tasks["unjudged"]], [179, 1]);
}
