//! The short report of a sweep: its verdict, cause, cost, table, warnings and next command.

use serde_json::json;

use super::super::assert_raised;
use super::{Run, missing, outcome, passing, search_terms, stored, stored_sweep};
use crate::{Place, assert_mentions};

/// The short report, with single spaces.
fn printed(place: &Place, flags: &str) -> String {
    let text = String::from_utf8(place.output(&format!("report study {flags}")).stdout).unwrap();
    assert!(flags.contains("--full") || text.lines().count() <= 32, "{text}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_sweep_opens_with_its_verdict_and_names_the_servers_error_the_cost_and_the_next_command() {
    let refused =
        json!({"outcome": "failed", "error": {"kind": "http", "message": "busy"}, "http_status": 429});
    let shedding = passing(20).every(4, |request| request.end_fields = refused.clone());
    let place = stored_sweep(&[10, 20], [passing(10), shedding]);
    let text = printed(&place, "--require 90% --rent 3.6/h");
    assert!(text.starts_with(
        "PASS The highest load tested that keeps 90% of requests within the SLO is 10 requests/s."
    ));
    // 3.6 an hour is 0.001 a second, for about 100 good tokens.
    assert_mentions(
        &text,
        &["100 got HTTP 429 (\"busy\")", "cost 10.0", "with 100.0% of the output", "--rate 10 --up-to 20"],
    );

    for (runs, verdict) in
        [([missing(10, 2), missing(20, 2)], "FAIL "), ([missing(10, 11), missing(20, 2)], "INCONCLUSIVE ")]
    {
        assert!(printed(&stored_sweep(&[10, 20], runs), "--require 90%").starts_with(verdict), "{verdict}");
    }
}

#[test]
fn a_sweep_of_rates_shows_what_was_set_what_was_offered_and_what_was_achieved() {
    // The run for 20 a second sent 16, and a quarter of those failed.
    let short = passing(16).every(4, |request| request.end_fields = json!({"outcome": "failed"}));
    let text = printed(&stored_sweep(&[10, 20], [passing(10), short]), "");
    assert_mentions(&text, &["Rate offered achieved throughput", " 20 15.9 11.9 "]);
}

#[test]
fn a_server_that_is_behind_achieves_the_rate_at_which_it_completes_requests() {
    // Requests come every 50 ms, and each waits 50 ms longer than the last, so one ends every 100 ms.
    let behind = passing(20).each(|number, request| request.ttft += number * 50);
    let report = outcome(&stored_sweep(&[10, 20], [passing(10), behind]), "report study");
    let achieved = report["stages"][1]["runs"][0]["achieved_tasks_per_s"].as_f64().unwrap();
    assert!((achieved - 10.0).abs() < 0.1, "{achieved}");
}

#[test]
fn short_runs_share_one_warning_which_says_how_long_to_run() {
    // At 2 a second, 300 requests take 150 s.
    let place = stored_sweep(&[2, 4], [passing(2), passing(4)]);
    assert_raised("few_samples", &outcome(&place, "report study"), &["2", "4", "p99", "3", "minutes"]);
    assert_mentions(
        &printed(&place, ""),
        &["Too few requests for a p99 at 2, 4 requests/s. Run each for about 3 minutes."],
    );
}

#[test]
fn a_warning_about_a_load_that_the_answer_does_not_rest_on_waits_for_the_full_report() {
    let place = stored_sweep(&[2, 10, 20], [Run::at_rate(2, 40), passing(10), missing(20, 1)]);
    assert!(!printed(&place, "").contains("few_samples"));
    assert_mentions(&printed(&place, "--full"), &["few_samples"]);
}

#[test]
fn the_demo_does_not_send_the_reader_back_to_a_server_that_has_ended() {
    let of_demo = |run: Run| run.with("target/model", json!("demo")).with("server/simulated", json!(true));
    let text = printed(&stored_sweep(&[10, 20], [passing(10), missing(20, 1)].map(of_demo)), "");
    assert!(
        text.contains("goodput run --url http://localhost:8000") && !text.contains("goodput search"),
        "{text}"
    );
}

#[test]
fn a_share_that_percentiles_only_imply_is_in_no_headline_or_command() {
    let trials = [(20, "bracket", passing(20)), (21, "narrow", missing(21, 1)), (20, "confirm", passing(20))];
    let place = stored(search_terms(&trials, None), "rate", &trials);
    let text = printed(&place, "--slo ttft:p50=1s,tpot:p50=100ms");
    assert_mentions(
        &text,
        &["20 requests/s: it keeps TTFT p50 ≤ 1s and TPOT p50 ≤ 100ms", "goodput report study/run-2"],
    );
    assert!(!text.contains("of requests within") && !text.contains("--require"), "{text}");
    let text = printed(&place, "--slo ttft:p50=1s,tpot:p50=100ms --require 80%");
    assert_mentions(&text, &["80% of requests within the SLO and TTFT p50", "--require 80%"]);
}

#[test]
fn a_lower_load_is_advised_only_for_errors_that_load_causes() {
    for (status, next) in [(500, "goodput inspect study/run-1 --failed"), (429, "Look for a lower load")] {
        let end =
            json!({"outcome": "failed", "error": {"kind": "http", "message": "no"}, "http_status": status});
        let failing = |rate| passing(rate).every(3, |request| request.end_fields = end.clone());
        let trials = [(10, "bracket", failing(10))];
        for place in [
            stored_sweep(&[10, 20], [failing(10), failing(20)]),
            stored(search_terms(&trials, None), "rate", &trials),
        ] {
            let text = printed(&place, "--require 90% --slo ttft=1s");
            assert_mentions(&text.replace(" --slo ttft=1s", ""), &[next]);
        }
    }
}

#[test]
fn a_percentile_does_not_pass_a_load_at_which_requests_miss_another_threshold() {
    let place = stored_sweep(&[10, 20], [passing(10), passing(20)]);
    for (threshold, start, highest) in
        [("e2e=1ms", "FAIL", json!(null)), ("ttft=1ms", "FAIL", json!(null)), ("e2e=9s", "PASS", json!(20.0))]
    {
        let flags = format!("--slo ttft:p50=1s,{threshold}");
        let text = printed(&place, &flags);
        assert!(text.starts_with(start) && text.contains("keeps TTFT p50 ≤ 1s and "), "{text}");
        assert_eq!(outcome(&place, &format!("report study {flags}"))["highest_required"], highest);
    }
}
