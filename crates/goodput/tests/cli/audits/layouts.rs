//! Each tool's layout, holding one made-up test: three answers of 11 tokens with TTFTs of 0.2, 0.4 and 0.9 s and
//! 0.5 s of decoding each, and one HTTP 503, in 10 s.

use serde_json::{Value, json};

use super::assert_near;
use crate::{Place, assert_mentions, bridge, findings};

const TTFTS: [f64; 3] = [0.2, 0.4, 0.9];
const EPOCH: f64 = 1_780_000_000.0;

/// The answers' send times. The last ends at 10 s.
fn answers() -> impl Iterator<Item = (f64, f64)> {
    [0.0, 3.0, 8.6].into_iter().zip(TTFTS)
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| value.to_string() + "\n").collect()
}

#[track_caller]
fn assert_the_test(report: &Value, format: &str, failed: Option<u64>) {
    assert_eq!(report["log"]["format"], format);
    assert_eq!(report["tasks"]["completed"], 3, "{format}");
    assert_eq!(report["tasks"]["failed"], json!(failed), "{format}");
    assert_near(&report["figures"]["output_tokens_per_s"], 3.3, 1e-4);
    assert_near(&report["latency_ms"]["ttft"]["completed"]["mean"], 500.0, 0.01);
}

pub(super) fn early_guidellm() -> Value {
    let answer = |(sent, ttft): (f64, f64)| {
        json!({"start_time": EPOCH + sent, "first_token_time": EPOCH + sent + ttft, "last_token_time": EPOCH + sent + ttft + 0.5,
               "end_time": EPOCH + sent + ttft + 0.5, "prompt_tokens": 30, "output_tokens": 11,
               "scheduler_info": {"completed": true, "errored": false, "targeted_start_time": EPOCH + sent}})
    };
    let failure = json!({"start_time": EPOCH + 5.0, "end_time": EPOCH + 5.1, "first_token_time": -1.0, "last_token_time": null,
                         "prompt_tokens": 30, "output_tokens": 0, "error": "HTTP 503"});
    json!({"benchmarks": [{
        "args": {"strategy": {"type_": "poisson", "rate": 0.4}}, "worker": {"backend_model": "tiny"},
        "request_totals": {"successful": 3, "errored": 1, "incomplete": 0, "total": 4},
        "requests": {"successful": answers().map(answer).collect::<Vec<_>>(), "errored": [failure], "incomplete": []},
    }]})
}

pub(super) fn early_aiperf() -> Vec<Value> {
    let metadata =
        |sent: f64| json!({"request_start_ns": ((sent + 1.0) * 1e9).round() as u64, "was_cancelled": false});
    let ms = |seconds: f64| json!({"value": seconds * 1e3, "unit": "ms"});
    let answer = |(sent, ttft): (f64, f64)| {
        json!({"metadata": metadata(sent), "error": null,
               "metrics": {"ttft": ms(ttft), "request_latency": ms(ttft + 0.5), "output_token_count": {"value": 11}}})
    };
    let failure =
        json!({"metadata": metadata(5.0), "metrics": {}, "error": {"code": 503, "message": "busy"}});
    answers().map(answer).chain([failure]).collect()
}

pub(super) fn genai_bench(unit: &str, per_second: f64) -> Value {
    let answer = |ttft: f64| json!({"ttft": ttft * per_second, "e2e_latency": (ttft + 0.5) * per_second, "num_output_tokens": 11, "error_code": null});
    let rows: Vec<_> =
        TTFTS.map(answer).into_iter().chain([json!({"error_code": 503, "error_message": "busy"})]).collect();
    json!({"_time_unit": unit, "individual_request_metrics": rows, "aggregated_metrics": {
        "run_duration": 10.0, "num_concurrency": 1, "num_completed_requests": 3, "num_error_requests": 1,
        "stats": {"ttft": {"mean": 0.5 * per_second}}}})
}

#[test]
fn records_in_other_tools_and_versions_give_the_test() {
    for (log, format) in [
        (early_guidellm().to_string(), "guidellm"),
        (lines(early_aiperf()), "aiperf"),
        (genai_bench("s", 1.0).to_string(), "genai-bench"),
        (genai_bench("ms", 1e3).to_string(), "genai-bench"),
    ] {
        let report = Place::new().report(log, "--slo ttft=500ms");
        assert_the_test(&report, format, Some(1));
        assert_eq!(report["tasks"]["good"], 2, "{format}");
        assert!(!findings(&report).contains(&"tool_differs"), "{format}");
    }
}

#[test]
fn summaries_give_the_test_as_reported() {
    let aiperf = json!({"input_config": {}, "error_summary": [{"count": 1}], "records": {
        "request_count": {"avg": 3}, "output_token_throughput": {"avg": 3.3}, "ttft": {"unit": "ms", "avg": 500}}});
    let genai_perf = json!({"input_config": {"subcommand": "profile"}, "request_count": {"avg": 3}, "request_latency": {},
        "request_throughput": {"avg": 0.3}, "output_token_throughput": {"avg": 3.3}, "time_to_first_token": {"unit": "ns", "avg": 5e8}});
    let evalscope = json!({"Time taken for tests (s)": 10, "Succeed requests": 3, "Failed requests": 1, "Request throughput (req/s)": 0.3,
        "Average output tokens per request": 11, "Average time to first token (s)": 0.5});
    let newer_evalscope = json!({"Total Requests": 4, "Success Requests": 3, "Output Throughput (tok/s)": 3.3, "TTFT (ms)": 500, "TPOT (ms)": -1});
    let benchmarker = json!({"config": {}, "start_time": "", "system": {}, "results": [
        {"id": "warmup", "successful_requests": 9},
        {"id": "throughput", "successful_requests": 3, "failed_requests": 1, "total_tokens": 33, "duration_ms": 10_000,
         "time_to_first_token_ms": {"avg": 500}}]});
    let locust = "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s\nPOST,/chat,4,1,8,0.4\n\
                  METRIC,time_to_first_token,3,0,500,0.3\nMETRIC,completion_tokens,3,0,11,0.3\n,Aggregated,10,1,156,1\n";
    for (log, format, failed) in [
        (aiperf.to_string(), "aiperf", Some(1)),
        (genai_perf.to_string(), "genai-perf", None),
        (evalscope.to_string(), "evalscope", Some(1)),
        (newer_evalscope.to_string(), "evalscope", Some(1)),
        (benchmarker.to_string(), "inference-benchmarker", Some(1)),
        (locust.into(), "Locust", Some(1)),
        (locust.replace(',', ";").replace('.', ","), "Locust", Some(1)),
        (format!("```json\n{evalscope:#}\n```\n"), "evalscope", Some(1)),
    ] {
        let report = Place::new().report(log, "");
        assert_the_test(&report, format, failed);
        assert_eq!(findings(&report)[0], "summary_only");
    }
}

#[test]
fn genai_perf_s_pieces_are_decoded() {
    let event = |delta: Value, finish: Value| json!({"response": format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))});
    let pieces = [
        event(json!({"role": "assistant"}), Value::Null),
        event(json!({"content": "a"}), Value::Null),
        event(json!({"content": "b"}), json!("stop")),
    ];
    let times = [2_000_000, 301_000_000, 341_000_000];
    let request = |count: usize| {
        json!({"timestamp": 1_000_000, "response_timestamps": times[..count],
               "response_outputs": pieces[..count]})
    };
    let log = json!({"service_kind": "openai", "endpoint": "v1/chat/completions", "experiments": [{"requests": [request(3), request(2)]}]});
    let report = Place::new().report(log.to_string(), "");
    assert_eq!(bridge(&report)[..3], [2, 1, 1]);
    assert_eq!(["ttft", "tpot"].map(|key| &report["latency_ms"][key]["completed"]["max"]), [300.0, 40.0]);
}

#[test]
fn in_genai_perf_s_pieces_the_answer_begins_after_a_lone_closing_think_tag() {
    let event = |content: &str, finish: Value| json!({"response": format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": content}, "finish_reason": finish}]}))});
    let pieces = [event("Hm.", Value::Null), event("</think>", Value::Null), event("Yes", json!("stop"))];
    let times = [101_000_000, 201_000_000, 901_000_000];
    let request = json!({"timestamp": 1_000_000, "response_timestamps": times, "response_outputs": pieces});
    let log = json!({"service_kind": "openai", "endpoint": "v1/chat/completions", "experiments": [{"requests": [request]}]});
    let report = Place::new().report(log.to_string(), "");
    assert_eq!(["ttft", "answer"].map(|key| &report["latency_ms"][key]["completed"]["max"]), [100.0, 900.0]);
}

#[test]
fn tables_with_bare_times_give_the_test() {
    let table = |header: &str, row: &dyn Fn(f64, f64) -> String| {
        answers().fold(format!("{header}\n"), |all, (sent, ttft)| all + &row(sent, ttft) + ",11\n")
    };
    let day = |seconds: f64| format!("{:.10}", 46_100.25 + seconds / 86_400.0);
    let instants = |sent: f64, ttft: f64| format!("{sent},{:.1},{:.1}", sent + ttft, sent + ttft + 0.5);
    for log in [
        table("ttft,launch_time,finish_time,generation_tokens", &|sent, ttft| {
            format!("{ttft},{},{:.1}", EPOCH + sent, EPOCH + sent + ttft + 0.5)
        }),
        table("ttft,start_s,end_s,output_tokens", &|sent, ttft| {
            format!("{},{sent},{:.1}", ttft * 1e3, sent + ttft + 0.5)
        }),
        table("start_time,first_token_time,end_time,output_tokens", &|sent, ttft| {
            [sent, sent + ttft, sent + ttft + 0.5].map(day).join(",")
        }),
        table("```\nstart,ttft,latency,output_tokens\ns,(ms),s,tokens", &|sent, ttft| {
            format!("{sent},{},{:.1}", ttft * 1e3, ttft + 0.5)
        }) + "```\n",
        table("提交时间,首词元时间,完整响应时间,输出词元数", &instants),
        table(
            "提交时间（秒）,首词元时间（秒）,完整响应时间（秒）,输出词元数",
            &|sent, ttft| format!("{sent},{ttft},{:.1}", ttft + 0.5),
        ),
    ] {
        assert_the_test(&Place::new().report(log, ""), "table", Some(0));
    }
}

#[test]
fn a_summary_that_is_not_known_is_never_read_as_requests() {
    let place = Place::new();
    for log in [
        r#"{"duration": 10, "completed": 3, "output_tokens": 33, "ttft": {"mean": 500, "p99": 900}}"#,
        r#"{"levels": [{"id": "a", "duration_ms": 9, "total_requests": 4}, {"id": "b", "duration_ms": 9, "total_requests": 8}]}"#,
        r#"[{"Percentiles": "50%", "TTFT (s)": 0.4, "Latency (s)": 0.9}, {"Percentiles": "99%", "TTFT (s)": 0.9, "Latency (s)": 1.4}]"#,
        "concurrency,ttft_ms,latency_ms,throughput\n1,200,700,15\n4,400,900,48\n",
        "users,ttft_ms,latency_ms,success_rate\n1,200,700,1\n4,400,900,0.9\n",
        ",ttft_ms,latency_ms\ncount,3,3\nmean,500,1000\nstd,360,360\n50%,400,900\n",
        "Metric,avg,p99\nTime To First Token (ms),500,900\n",
    ] {
        place.write("log", log);
        assert_mentions(&place.error("report log", 2), &["It is a summary", "--claim"]);
    }
    for log in [
        "ttft_ms,latency_ms,p99_itl_ms,avg_token_latency_ms,throughput\n200,700,60,50,15\n400,900,70,50,12\n",
        "id,ttft_ms,num_requests,concurrency\na,200,2,1\nb,400,2,1\n",
    ] {
        assert_eq!(place.report(log, "")["tasks"]["entered"], 2);
    }
}
