//! Other tools' real results. The right figures are from the log of the server that they loaded.

use std::io::Read;

use serde_json::{Value, json};

use super::{LOGS, assert_near};
use crate::{Place, assert_mentions, bridge, figure, findings};

const SLO: &str = "--slo ttft=1s,e2e=12s";

fn report(path: &str) -> Value {
    let output =
        Place::new().command(&format!("report --json {SLO}")).arg(format!("{LOGS}/{path}")).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

fn unpacked(path: &str) -> Value {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(format!("{LOGS}/{path}.gz")).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text.parse().unwrap()
}

fn difference<'a>(report: &'a Value, name: &str) -> &'a str {
    let row = report["tool_figures"].as_array().unwrap().iter().find(|row| row["figure"] == name).unwrap();
    row["difference"].as_str().unwrap_or("none")
}

#[test]
fn each_tool_s_rows_give_the_server_s_truth() {
    for (folder, [generated, good, input], [p50, p95, seconds, goodput]) in [
        ("aiperf-0.13.0", [1534, 1343, 1152], [257.028, 1317.933, 4.9733, 270.04]),
        ("guidellm-0.8.1", [1704, 1526, 1088], [261.727, 1302.684, 5.4696, 279.00]),
        ("inference-perf-0.7.0", [1401, 1225, 1002], [264.238, 1310.691, 5.3171, 230.39]),
        ("vllm-bench-0.1.0", [1395, 1194, 1176], [257.558, 1301.075, 5.7576, 207.38]),
    ] {
        let report = report(folder);
        assert_eq!(bridge(&report), [40, 36, 4, 0, 0, 0, 32], "{folder}");
        assert_eq!(report["tokens"], json!({"generated": generated, "good": good, "input": input}));
        let ttft = &report["latency_ms"]["ttft_from_send"]["completed"];
        assert_near(&ttft["p50"], p50, 0.002);
        assert_near(&ttft["p95"], p95, 0.002);
        assert_near(&report["window"]["seconds"], seconds, 0.0001);
        assert_near(&report["figures"]["goodput_tokens_per_s"], goodput, 0.005);
        let statuses: Vec<_> = report["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| [&it["http_status"], &it["tasks"]])
            .collect();
        assert_eq!(statuses, [[429, 2], [500, 2]]);
        assert_eq!(findings(&report).contains(&"unverified_completion"), !folder.starts_with("inference"));
    }
}

#[test]
fn a_tool_s_own_figure_is_explained_where_it_differs() {
    let (perf, aiperf) = (report("inference-perf-0.7.0"), report("aiperf-0.13.0"));
    assert_mentions(difference(&perf, "attainment"), &["leaves out the requests that failed"]);
    assert_mentions(difference(&perf, "goodput_tokens_per_s"), &["counts input tokens as output"]);
    assert_mentions(difference(&aiperf, "good_tasks_per_s"), &["by 5.18 s, but the requests took 4.97 s"]);
    assert_mentions(difference(&report("guidellm-0.8.1"), "ttft_p50_ms"), &["nearest rank"]);
    assert_eq!(difference(&aiperf, "attainment"), "none");
}

/// Both tools say 100%. The server received 19 requests from one and 21 from the other.
#[test]
fn requests_that_a_deadline_cut_off_stay_in_the_denominator() {
    assert_eq!(bridge(&report("aiperf-0.13.0/cutoff")), [19, 15, 0, 0, 0, 4, 15]);
    assert_eq!(bridge(&report("guidellm-0.8.1/cutoff")), [21, 15, 0, 0, 6, 0, 15]);
}

#[test]
fn a_raw_stream_is_judged_again() {
    let mut records = unpacked("inference-perf-0.7.0/per_request_lifecycle_metrics.json");
    let mut successes = records.as_array_mut().unwrap().iter_mut().filter(|record| record["error"].is_null());
    for ending in ["", "data: {\"error\": {\"message\": \"out of memory\"}}\n\ndata: [DONE]\n\n"] {
        let response = &mut successes.next().unwrap()["response"];
        *response =
            json!(response.as_str().unwrap().split_inclusive("\n\n").take(5).collect::<String>() + ending);
    }
    let report = Place::new().report(records.to_string(), SLO);
    assert_eq!(bridge(&report)[..3], [40, 34, 6]);
    assert!(findings(&report).contains(&"rejudged"));
}

#[test]
fn a_summary_gives_reported_figures_and_no_attainment() {
    let mut vllm = unpacked("vllm-bench-0.1.0/result.json");
    vllm.as_object_mut().unwrap().retain(|_, value| !value.is_array());
    let mut guidellm = unpacked("guidellm-0.8.1/benchmarks.json");
    guidellm["benchmarks"][0]["requests"]["successful"].as_array_mut().unwrap().truncate(20);
    let mlperf = "====\nMLPerf Results Summary\n====\nScenario : Server\nCompleted samples per second    : 12.5\n\
                  Completed tokens per second: 3200.50\nResult is : INVALID\n50.00 percentile latency (ns)   : 9000000000\n\
                  50.00 percentile first token latency (ns)   : 187000000\ntarget_qps : 13\nttft_latency (ns): 2000000000\n";
    let printed = "INFO starting\n=== Serving Benchmark Result ===\nSuccessful requests:  200\nBenchmark duration (s):  10.00\n\
                   Total generated tokens:  20000\nMedian TTFT (ms):   36.79\n";
    let place = Place::new();
    for (report, rate, ttft) in [
        (report("aiperf-0.13.0/profile_export_aiperf.json.gz"), 295.889, 257.028),
        (report("inference-perf-0.7.0/summary_lifecycle_metrics.json.gz"), 263.489, 264.238),
        (place.report(vllm.to_string(), SLO), 236.247, 257.558),
        (place.report(guidellm.to_string(), SLO), 311.54, 260.899),
        (place.report(mlperf, SLO), 3200.5, 187.0),
        (place.report(printed, SLO), 2000.0, 36.79),
    ] {
        assert_near(&report["figures"]["output_tokens_per_s"], rate, 0.001);
        assert_near(&report["latency_ms"]["ttft"]["completed"]["p50"], ttft, 0.001);
        assert_eq!(
            [&report["figures"]["output_tokens_per_s"]["evidence"], &report["latency_ms"]["evidence"]],
            ["reported"; 2]
        );
        assert_eq!(report["figures"]["attainment"], json!({"value": null, "evidence": "unknown"}));
        assert_eq!(
            [&report["tasks"]["good"], &report["misses"]["any"], &report["attempts"]],
            [&Value::Null; 3]
        );
        assert_eq!(findings(&report)[0], "summary_only");
    }
}

/// SGLang appends a line for each run, writes Infinity, and gives a failure no message of its own.
#[test]
fn one_of_sglang_s_runs_is_chosen_by_number() {
    let run = |duration: f64| {
        format!(
            r#"{{"backend": "sglang", "request_rate": Infinity, "max_concurrency": 2, "server_info": null, "duration": {duration}, "completed": 2,
                "output_throughput": 1.0, "input_lens": [9, 9, 9], "output_lens": [3, 0, 2], "ttfts": [0.5, 0.0, 1.5],
                "itls": [[0.1, 0.3], [], [0.2]], "errors": ["", "", ""]}}"#
        )
        .replace('\n', "")
    };
    let place = Place::new();
    place.write("out.jsonl", format!("{}\n{}\n", run(2.0), run(4.0)));
    assert_mentions(&place.error("report out.jsonl", 2), &["#2 concurrency 2", "out.jsonl#1"]);
    let report = place.json(&format!("report out.jsonl#2 {SLO}"));
    assert_eq!(bridge(&report), [3, 2, 1, 0, 0, 0, 1]);
    assert_eq!(report["figures"]["goodput_tokens_per_s"], json!({"value": 0.75, "evidence": "reported"}));
    assert_eq!(report["latency_ms"]["stall"]["completed"]["max"], 300.0);
}

#[test]
fn a_role_chunk_is_not_the_first_token() {
    let run = json!({"duration": 1.0, "completed": 1, "output_throughput": 4.0, "start_times": [7.0], "input_lens": [9],
                     "output_lens": [4], "ttfts": [0.005], "itls": [[0.209, 0.01, 0.01, 0.01]], "errors": [""]});
    let report = Place::new().report(run.to_string(), SLO);
    assert_eq!(["ttft", "tpot"].map(|key| &report["latency_ms"][key]["completed"]["max"]), [214.0, 10.0]);
    assert!(findings(&report).contains(&"role_chunk"));
}

/// Eleven tokens from 1 s to 1.2 s. llmperf would say 109 ms a token.
#[test]
fn llmperf_s_tpot_is_recomputed_and_its_window_comes_from_its_summary() {
    let row = |code: Value, ttft: f64, e2e: f64, tokens: u32| {
        json!({"error_code": code, "error_msg": "", "inter_token_latency_s": e2e / 11.0, "ttft_s": ttft,
               "end_to_end_latency_s": e2e, "number_output_tokens": tokens, "number_input_tokens": 550})
    };
    let place = Place::new();
    place.write(
        "m_individual_responses.json",
        json!([row(Value::Null, 1.0, 1.2, 11), row(json!(429), 0.0, 0.0, 1)]).to_string(),
    );
    place.write(
        "m_summary.json",
        json!({"results_num_completed_requests": 1, "results_num_completed_requests_per_min": 30})
            .to_string(),
    );
    let report = place.json(&format!("report m_individual_responses.json {SLO}"));
    assert_eq!(report["latency_ms"]["tpot"]["completed"]["mean"], 20.0);
    assert_eq!((figure(&report, "attainment"), figure(&report, "output_tokens_per_s")), (0.5, 5.5));
}

#[test]
fn a_server_s_log_counts_from_its_queue_and_not_from_its_other_clock() {
    let line = json!({"request_id": "r", "input_toks": 9, "output_toks": 11, "arrival_time": 1777142838.3,
                      "queued_ts": 500.0, "scheduled_ts": 500.1, "first_token_ts": 500.25, "last_token_ts": 501.25});
    let place = Place::new();
    place.write("requests.jsonl", format!("{line}\n"));
    assert!(findings(&place.json("report requests.jsonl")).contains(&"survivors_only"));
    place.write("meta.json", json!({"model": "m", "num_requests": 1}).to_string());
    let report = place.json("report .");
    assert_eq!(["ttft", "tpot"].map(|key| &report["latency_ms"][key]["completed"]["max"]), [250.0, 100.0]);
    assert_eq!(
        (findings(&report), &report["configuration"]["model"]),
        (vec!["server_side_times", "few_samples"], &json!("m"))
    );
}
