//! Findings about someone else's log: a plain table, or another tool's result.

use serde_json::{Value, json};

use super::stored_run::{Run, json_lines};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::{Place, findings};

const HEADER: &str = "task_id,submitted_s,first_token_s,completed_s,status,output_tokens";

/// One request a second, each with its first token after 0.25 s and its last after 2.25 s.
fn row(number: u32) -> String {
    format!("t{number},{number},{number}.25,{}.25,completed,101", number + 2)
}

fn table(header: &str, row: impl Fn(u32) -> String) -> String {
    (0..120).fold(format!("{header}\n"), |text, number| text + &row(number) + "\n")
}

fn healthy() -> String {
    table(HEADER, row)
}

fn with_column(name: &str, cell: impl Fn(u32) -> &'static str) -> String {
    table(&format!("{HEADER},{name}"), |number| format!("{},{}", row(number), cell(number)))
}

#[track_caller]
fn report(contents: impl AsRef<[u8]>, flags: &str) -> Value {
    let place = Place::new();
    place.write("log", contents);
    outcome(&place, &format!("report log {flags}"))
}

/// What `vllm bench serve --save-detailed` writes of two requests, with some fields replaced.
#[track_caller]
fn vllm_report(fields: Value, flags: &str) -> Value {
    let mut result = json!({
        "duration": 2.0, "completed": 2, "output_throughput": 3.0, "request_rate": 1.0,
        "start_times": [7.0, 8.0], "input_lens": [9, 9], "output_lens": [3, 3], "errors": ["", ""],
        "ttfts": [0.5, 0.5], "itls": [[0.25, 0.25], [0.25, 0.25]],
    });
    result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    report(result.to_string(), flags)
}

/// aiperf's records of these sessions. It counted 100 input tokens in each, and the server `server_input`.
fn aiperf_report(sessions: &[u64], server_input: u32) -> Value {
    let record = |&session: &u64| {
        json!({
            "metadata": {"session_num": session, "request_start_ns": (session + 1) * 1_000_000_000},
            "metrics": {
                "time_to_first_token": {"value": 100, "unit": "ms"},
                "request_latency": {"value": 900, "unit": "ms"},
                "input_sequence_length": {"value": 100}, "usage_prompt_tokens": {"value": server_input},
                "usage_completion_tokens": {"value": 40},
            },
        })
    };
    report(json_lines(&sessions.iter().map(record).collect::<Vec<_>>()), "")
}

#[test]
fn a_healthy_table_has_no_findings() {
    assert_no_findings(&report(healthy(), ""));
}

#[test]
fn a_table_that_may_have_lost_its_failures_is_flagged() {
    let statusless = healthy().replace(",status", "").replace(",completed,", ",");
    assert_raised("survivors_only", &report(statusless, ""), &[]);
    let thinned = table(HEADER, |number| if number % 20 == 7 { String::new() } else { row(number) });
    assert_raised("missing_ids", &report(thinned, ""), &["6", "t7"]);
    let late_attempts = with_column("attempt", |number| if number % 40 == 0 { "2" } else { "1" });
    assert_raised("missing_attempts", &report(late_attempts, ""), &["3"]);
}

#[test]
fn a_success_with_an_error_is_judged_again() {
    let log = with_column("error", |number| if number % 40 == 0 { "out of memory" } else { "" });
    assert_raised("rejudged", &report(log, ""), &["3"]);
}

#[test]
fn rows_that_share_an_id_are_taken_as_retries() {
    let log = healthy() + "t3,50,50.25,52.25,completed,101\nt4,60,60.25,62.25,completed,101\n";
    assert_raised("repeated_tasks", &report(&log, ""), &["2"]);
    assert_raised("repeated_success", &report(&log, ""), &["2"]);
    let numbered = with_column("attempt", |_| "1") + "t3,50,50.25,52.25,completed,101,2\n";
    assert_absent("repeated_tasks", &report(numbered, ""));
}

#[test]
fn warm_up_rows_are_flagged_only_among_the_measured_ones() {
    let marked = |rows: std::ops::Range<u32>| {
        report(with_column("phase", |number| if rows.contains(&number) { "warmup" } else { "measured" }), "")
    };
    assert_raised("warmup_inside", &marked(50..55), &["5"]);
    assert_no_findings(&marked(0..5));
}

#[test]
fn a_table_of_two_configurations_is_flagged() {
    let log = with_column("hardware", |number| if number < 60 { "A100" } else { "H100" });
    assert_raised("mixed_rows", &report(log, ""), &["hardware", "A100", "H100"]);
    assert_no_findings(&report(with_column("hardware", |_| "H100"), ""));
}

#[test]
fn a_column_that_may_hold_what_the_table_lacks_is_named() {
    let log = healthy().replace("output_tokens", "n_out");
    assert_raised("unused_columns", &report(&log, ""), &["n_out", "output_tokens"]);
    assert_no_findings(&report(&log, "--map output_tokens=n_out"));
}

#[test]
fn doubtful_units_and_precision_are_flagged() {
    let bare = healthy().replace("_s,", ",");
    assert_raised("inferred_units", &report(bare, ""), &["s"]);
    // Milliseconds under a header that says seconds: a token would take 20 s.
    let mislabelled = table(HEADER, |n| format!("t{n},{n}000,{n}250,{}250,completed,11", n + 2));
    assert_raised("implausible_times", &report(mislabelled, ""), &["200,000"]);
    assert_raised("coarse_times", &report(healthy().replace(".25", ""), ""), &["1s"]);
}

#[test]
fn each_guess_about_a_tables_text_is_disclosed() {
    let chinese = healthy().replace(",completed,", ",成功,");
    let gbk = encoding_rs::GBK.encode(&chinese).0;
    assert_raised("guessed_encoding", &report(&gbk, ""), &["GBK"]);
    assert_no_findings(&report(&gbk, "--encoding gbk"));
    assert_raised("skipped_rows", &report(healthy() + "Total,,,,,12120\n", ""), &["1", "122"]);
}

#[test]
fn verdicts_for_requests_that_the_log_lacks_are_flagged() {
    let place = Place::new();
    place.write("log.csv", healthy());
    place.write("verdicts.csv", table("task_id,quality", |number| format!("t{},pass", number + 2)));
    assert_raised(
        "unmatched_verdicts",
        &outcome(&place, "report log.csv --quality verdicts.csv"),
        &["2", "t120"],
    );
}

#[test]
fn our_own_table_keeps_the_findings_that_its_rows_cannot_show() {
    let place = Place::new();
    Run::healthy().every(10, |request| request.send_lag = 950).write(&place, "run");
    outcome(&place, "report run --csv run.csv");
    assert_raised("inherited_doubts", &outcome(&place, "report run.csv"), &["client_limited"]);
}

#[test]
fn a_tables_inherited_findings_keep_their_effects() {
    let place = Place::new();
    for (code, verdict) in [("one_shard", "inconclusive"), ("no_tasks", "inconclusive"), ("cut_off", "pass")]
    {
        place.write(
            "run.csv",
            format!("latency_s,status,doubts\n3,failed,{code}\n{}", format!("1,ok,{code}\n").repeat(99)),
        );
        assert_eq!(
            outcome(&place, "report run.csv --slo e2e=2s --require 90%")["require"]["verdict"],
            verdict
        );
    }
}

#[test]
fn a_tools_word_for_a_success_is_not_proof_and_its_figures_are_checked() {
    let sound = vllm_report(json!({}), "");
    assert_raised("unverified_completion", &sound, &[]);
    assert_eq!(findings(&sound), ["unverified_completion", "few_samples"]);
    assert_raised(
        "tool_differs",
        &vllm_report(json!({"output_throughput": 12.0}), ""),
        &["Throughput", "tok/s"],
    );
}

#[test]
fn a_tools_clock_may_start_late_or_stop_early() {
    assert_raised("hidden_queue", &vllm_report(json!({"max_concurrency": 8}), ""), &["8"]);
    assert_absent("hidden_queue", &vllm_report(json!({"max_concurrency": 8, "request_rate": "inf"}), ""));
    let early = json!({"ttfts": [0.005, 0.005], "itls": [[0.495, 0.01, 0.01], [0.495, 0.01, 0.01]]});
    assert_raised("role_chunk", &vllm_report(early, ""), &["5", "500"]);
    let line =
        json!({"request_id": "r", "output_toks": 9, "queued_ts": 5, "first_token_ts": 6, "last_token_ts": 7});
    assert_raised("server_side_times", &report(line.to_string(), ""), &[]);
}

#[test]
fn a_log_with_no_start_times_has_no_window() {
    let untimed = vllm_report(json!({"start_times": null}), "--window 0s..1s");
    assert_raised("no_timeline", &untimed, &[]);
    assert_raised("window_ignored", &untimed, &[]);
    assert_absent("window_ignored", &vllm_report(json!({}), "--window 0s..1s"));
}

#[test]
fn aiperfs_lost_records_and_its_own_token_counts_are_flagged() {
    assert_eq!(findings(&aiperf_report(&[0, 1, 2], 100)), ["unverified_completion", "few_samples"]);
    assert_raised("missing_records", &aiperf_report(&[0, 1, 4], 100), &["2"]);
    assert_raised("input_counts_differ", &aiperf_report(&[0, 1, 2], 130), &["300", "390"]);
}

#[test]
fn a_summary_has_no_attainment_and_may_disown_itself() {
    let mlperf = |result: &str| {
        let lines = ["MLPerf Results Summary", "Scenario : Server", "Completed tokens per second: 3200.50"];
        report(format!("{}\nResult is : {result}\n", lines.join("\n")), "")
    };
    assert_raised("summary_only", &mlperf("VALID"), &[]);
    assert_absent("invalid_result", &mlperf("VALID"));
    assert_raised("invalid_result", &mlperf("INVALID"), &[]);
}

#[test]
fn a_batchs_times_must_add_up_to_its_total() {
    let calc = |per_token| {
        let batch = "calc --input-tokens 128 --output-tokens 91 --total 1s --first 100ms";
        outcome(&Place::new(), &format!("{batch} --per-token {per_token}"))
    };
    assert_no_findings(&calc("10ms"));
    assert_raised("unexplained_time", &calc("5ms"), &["1"]);
}
