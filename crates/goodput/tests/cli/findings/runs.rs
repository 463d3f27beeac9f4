//! Findings about a run of our own: how it ended, the load generator, the window and the replies.

use serde_json::{Value, json};

use super::stored_run::{MS, Request, Run, count};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;

/// The report of a healthy run in which every tenth request, 20 in all, ends with these fields.
fn with_endings(fields: Value) -> Value {
    Run::healthy().every(10, |request| request.end_fields = fields.clone()).report("")
}

/// Each user sends a request every `period` milliseconds, and each request takes 190.
fn closed_loop(users: i64, requests: i64, period: i64) -> Run {
    Run::at_rate(10, requests)
        .with("load/pattern", json!({"loop": "closed", "concurrency": users}))
        .each(|number, request| request.due = number / users * period)
}

#[test]
fn a_healthy_run_has_no_findings() {
    assert_no_findings(&Run::healthy().report(""));
    assert_no_findings(&closed_loop(4, 200, 190).report(""));
}

#[test]
fn a_simulated_server_and_a_proxy_are_disclosed() {
    assert_raised("simulated", &Run::healthy().with("server/simulated", json!(true)).report(""), &[]);
    let proxied = Run::healthy().with("target/proxy", json!("http://gateway:3128"));
    assert_raised("through_proxy", &proxied.report(""), &["http://gateway:3128"]);
}

#[test]
fn cancelled_requests_are_put_down_to_what_stopped_the_run() {
    let stopped = |reason: Value| {
        let run = Run::healthy().every(50, |request| request.end_fields = json!({"outcome": "cancelled"}));
        Run { stop: Some(reason), ..run }.report("")
    };
    assert_raised("cut_off", &stopped(json!("complete")), &["4"]);
    let interrupted = stopped(json!("interrupted"));
    assert_raised("interrupted", &interrupted, &["4"]);
    assert_absent("cut_off", &interrupted);
    let overload = json!({"overloaded": {"missed": 47, "of": 50, "in_flight": [12, 90]}});
    assert_raised("overloaded", &stopped(overload), &["47", "50", "12", "90"]);
}

#[test]
fn a_ledger_that_breaks_off_names_the_line() {
    let place = Place::new();
    Run { stop: None, ..Run::healthy() }.write(&place, "run");
    let ledger = std::fs::read(place.path("run/ledger.jsonl")).unwrap();
    place.write("run/ledger.jsonl", &ledger[..ledger.len() - 30]);
    // A header, a start, and three lines for each request.
    assert_raised("torn_ledger", &outcome(&place, "report run"), &["602"]);
}

#[test]
fn a_declared_setting_may_repeat_the_record_but_not_contradict_it() {
    assert_raised(
        "redeclared",
        &Run::healthy().report("--set precision=int4"),
        &["precision", "fp8", "int4"],
    );
    assert_no_findings(&Run::healthy().report("--set precision=FP8"));
}

#[test]
fn a_slow_load_generator_is_blamed_only_where_it_may_have_changed_a_verdict() {
    let lagging = |lag| Run::healthy().every(10, |request| request.send_lag = lag).report("");
    assert_raised("send_lag", &lagging(50), &["50"]);
    assert_absent("client_limited", &lagging(50));
    assert_raised("client_limited", &lagging(950), &["20"]);
}

#[test]
fn each_limit_of_the_load_generators_timing_is_disclosed() {
    assert_raised("gaps_given_up", &with_endings(json!({"gaps_given_up": true})), &["20"]);
    let coalesced = Run::healthy().every(1, |request| request.end_fields = json!({"coalesced_reads": 2}));
    assert_raised("coalesced_reads", &coalesced.report(""), &["20%"]);
    assert_raised("stale_connections", &with_endings(json!({"resent": true})), &["20"]);
    assert_raised(
        "read_timestamps",
        &Run::healthy().with("client/timestamps", json!("read")).report(""),
        &[],
    );
    let jump = json!({"type": "clock_step", "at_ns": 5000 * MS, "by_ns": -700 * MS});
    assert_raised("clock_step", &Run { records: vec![jump], ..Run::healthy() }.report(""), &["1"]);
}

#[test]
fn a_wait_for_a_slot_is_disclosed() {
    let run = Run::healthy().every(40, |request| request.slot_wait = 300);
    assert_raised("slot_wait", &run.report(""), &["5", "300"]);
}

#[test]
fn a_window_may_miss_the_run_or_hold_too_little_of_it() {
    assert_no_findings(&Run::healthy().report("--window 2s..18s"));
    assert_raised("window_beyond_run", &Run::healthy().report("--window 0s..60s"), &["20.1"]);
    assert_raised("no_tasks", &Run::healthy().report("--window 30s..60s"), &[]);
    assert_raised("few_samples", &Run::healthy().report("--window 2s..5s"), &["30"]);
}

#[test]
fn a_queue_that_grows_makes_the_window_unsteady() {
    // The server takes 200 ms for each request, and one arrives every 100 ms.
    let run = Run::healthy().each(|number, request| request.ttft += number * 100);
    assert_raised("growing_backlog", &run.report(""), &[]);
    assert_raised("unsteady_window", &run.report("--window 0s..20s"), &["0", "1,000"]);
    // The window delivers the earlier requests, which were on time, while its own were not.
    assert_raised("carried_in_differ", &run.report("--window 10s..20s --slo ttft=10s"), &["100%", "0%"]);
}

#[test]
fn a_closed_loop_may_be_too_short_or_not_hold_its_concurrency() {
    assert_raised("opening_wave", &closed_loop(100, 150, 190).report(""), &["100", "150"]);
    assert_raised("littles_law", &closed_loop(4, 200, 380).report(""), &["2", "4"]);
}

#[test]
fn percentiles_can_each_pass_while_attainment_does_not() {
    let run = Run::healthy().each(|number, request| match number % 25 {
        0 => request.ttft = 1100,
        1 => request.gap = 60,
        _ => {}
    });
    assert_raised("percentiles_pass", &run.report("--slo ttft=1s,tpot=50ms"), &["p95", "92%"]);
}

#[test]
fn a_reply_that_was_not_streamed_cannot_be_judged_on_ttft() {
    let report = with_endings(json!({
        "token_times_ns": null, "first_token_ns": null, "first_answer_ns": null, "last_token_ns": null,
    }));
    assert_raised("not_streamed", &report, &["20"]);
    assert_raised("unjudged_tasks", &report, &["20", "TTFT"]);
}

#[test]
fn tokens_that_come_in_a_burst_or_never_show_are_flagged() {
    assert_raised("burst_replies", &Run::healthy().every(10, |request| request.gap = 0).report(""), &["20"]);
    assert_raised("empty_output", &Run::healthy().every(50, |request| request.tokens = 0).report(""), &["4"]);
    let silent_tail = |request: &mut Request| {
        request.tokens = 5;
        request.end_fields = json!({"output": count(10), "ended_ns": (request.due + 190 + 60) * MS});
    };
    assert_raised("hidden_tokens", &Run::healthy().every(10, silent_tail).report(""), &["20"]);
    let reasoned = with_endings(json!({"output": count(60), "reasoning_tokens": 50}));
    assert_raised("hidden_reasoning", &reasoned, &["20"]);
}

#[test]
fn an_early_first_token_is_flagged_for_jetstream_alone() {
    let run = Run::healthy().every(10, |request| {
        let times = [10, 500, 510, 520].map(|after| (request.due + after) * MS);
        request.end_fields = json!({
            "token_times_ns": times, "first_token_ns": times[0], "first_answer_ns": times[0],
            "last_token_ns": times[3], "ended_ns": times[3],
        });
    });
    assert_no_findings(&run.report(""));
    assert_raised("early_first_token", &run.with("target/api", json!("jetstream")).report(""), &["20"]);
}

#[test]
fn token_counts_that_the_server_did_not_give_are_flagged() {
    let estimated = with_endings(json!({"output": {"tokens": 10, "source": "events"}}));
    assert_raised("estimated_tokens", &estimated, &["20"]);
    assert_no_findings(&with_endings(json!({"output": {"tokens": 10, "source": "tokenizer"}})));
    assert_raised("uncounted_tokens", &with_endings(json!({"output": null})), &["20"]);
}

#[test]
fn lengths_that_miss_their_targets_are_flagged() {
    let with_output = |tokens| Run::healthy().every(2, |request| request.tokens = tokens).report("");
    assert_raised("short_output", &with_output(6), &["8", "10", "100"]);
    assert_raised("long_output", &with_output(14), &["12", "10", "100"]);
    // The 100 tokens of input, and the 10 that were asked for.
    assert_raised("input_in_output", &with_endings(json!({"output": count(110)})), &["20"]);
    assert_raised("input_off_target", &with_endings(json!({"input": count(200)})), &["110", "100"]);
    let uncalibrated = Run::healthy().with("workload/calibration", Value::Null);
    assert_raised("uncalibrated_lengths", &uncalibrated.report(""), &[]);
}

#[test]
fn a_scenario_is_flagged_if_one_replica_misses_or_the_fleet_scaled_worse_than_planned() {
    assert_no_findings(&Run::healthy().report("--replicas 8"));
    let missing = Run::healthy().every(2, |request| request.ttft = 1100);
    assert_raised("scenario_unsound", &missing.report("--replicas 8"), &["50%"]);

    // Four replicas serve twice what one does.
    let place = Place::new();
    Run::healthy().write(&place, "one");
    Run::at_rate(20, 400).with("run_id", json!("four")).write(&place, "four");
    let planned =
        |derate| outcome(&place, &format!("report one --replicas 4 --fleet four --derate {derate}"));
    assert_raised("derating_too_kind", &planned("90%"), &["90%", "49.8%"]);
    assert_no_findings(&planned("45%"));
}

#[test]
fn a_run_that_got_far_more_than_its_rate_by_chance_sizes_no_fleet() {
    let at_rate = |rate: u32| Run::healthy().with("load/pattern/rate", json!(rate)).report("--replicas 2");
    assert_raised("scenario_unsound", &at_rate(7), &["7"]);
    assert_absent("scenario_unsound", &at_rate(9));
}
