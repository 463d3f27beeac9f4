//! The logs of gateways and of Langfuse, with the traps of each.

use serde_json::{Value, json};

use super::records::{EPOCH, lines, litellm, with};
use super::{capture, report, slowest, totals};
use crate::{Place, bridge, figure, findings};

/// The same records as a database would export them, with objects as JSON in a cell.
fn csv(rows: &[Value]) -> String {
    let names: Vec<_> = rows[0].as_object().unwrap().keys().cloned().collect();
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        _ => format!("\"{}\"", value.as_str().map_or(value.to_string(), str::to_owned).replace('"', "\"\"")),
    };
    let row = |row: &Value| names.iter().map(|name| cell(&row[name])).collect::<Vec<_>>().join(",") + "\n";
    names.join(",") + "\n" + &rows.iter().map(row).collect::<String>()
}

/// The report on some rows, which is the same from JSON Lines, from a page of an API and from CSV.
#[track_caller]
fn of_rows(rows: &[Value]) -> Value {
    let plain = report(lines(rows.to_vec()), "");
    for other in [json!({"data": {"items": rows}}).to_string(), csv(rows)] {
        let other = report(other, "");
        for key in ["tasks", "tokens", "latency_ms", "findings"] {
            assert_eq!(plain[key], other[key], "{key}");
        }
    }
    plain
}

#[test]
fn a_real_proxys_log_is_read_as_its_client_saw_it() {
    let place = Place::new();
    place.write("log", capture(".jsonl"));
    let report = place.json("report log --slo e2e=5s");
    // 9 successes, of which the client left one. Of 7 failures, one was retried and served.
    assert_eq!((bridge(&report), totals(&report)[1]), ([15, 8, 6, 0, 1, 0, 8], 16));
    assert_eq!(report["sessions"]["entered"], 14);
    let request = |id: &str| place.json(&format!("inspect log --request {id}"))["request"].take();
    let rounded = |request: Value| ["ttft_ms", "e2e_ms"].map(|key| request[key].as_f64().map(f64::round));
    assert_eq!(rounded(request("not-streamed")), [None, Some(939.0)]);
    assert_eq!(rounded(request("retried")), [Some(946.0), Some(1827.0)]);
    assert_eq!(request("http-429")["http_status"], 429);
}

#[test]
fn random_trace_ids_are_no_sessions_and_an_id_used_again_is_no_retry() {
    let report = report(lines([0, 1, 2].map(|at| litellm(at, json!({"litellm_call_id": "same"})))), "");
    assert_eq!((totals(&report), &report["sessions"]), ([3, 3, 300, 30], &Value::Null));
}

#[test]
fn spend_logs_have_dates_and_words_for_flags() {
    let row = |id: &str, first: &str, more| {
        let usual = json!({
            "request_id": id, "call_type": "acompletion", "spend": 0.1, "startTime": "2026-12-25 14:00:00.000",
            "completionStartTime": format!("2026-12-25 14:00:{first}"), "endTime": "2026-12-25 14:00:02.000",
            "prompt_tokens": 100, "completion_tokens": 10, "cache_hit": "False", "status": "success", "session_id": "s",
            "metadata": {"usage_object": {"prompt_tokens_details": {"cached_tokens": 64}}},
        });
        with(usual, more)
    };
    let served = [row("a", "00.250", json!({})), row("b", "02.000", json!({"cache_hit": "None"}))];
    let report = of_rows(&served);
    assert_eq!((slowest(&report), &report["tasks"]["unjudged"]), ([Some(250.0), Some(2000.0)], &json!(1)));
    assert_eq!((figure(&report, "cache_hit_share"), &report["sessions"]["entered"]), (0.64, &json!(1)));
    assert!(
        findings(&report).contains(&"survivors_only") && !findings(&report).contains(&"proxy_cache_hits")
    );
    let report = of_rows(&[
        row("c", "02.000", json!({"status": "failure"})),
        row("d", "00.1", json!({"cache_hit": "True"})),
    ]);
    assert!(
        !findings(&report).contains(&"survivors_only") && findings(&report).contains(&"proxy_cache_hits")
    );
}

#[test]
fn langfuse_is_timed_by_its_timestamps_and_its_usage_is_added_unless_it_overlaps() {
    let row = |id: &str, more| {
        let usual = json!({
            "id": id, "trace_id": "t", "parent_observation_id": null, "type": "GENERATION", "level": "DEFAULT",
            "start_time": "2026-12-25 14:00:00.000000", "completion_start_time": "2026-12-25 14:00:00.250000",
            "end_time": "2026-12-25 14:00:02.000000", "latency": 2000, "time_to_first_token": 0.25, "status_message": null,
            "usage_details": {"input": 36, "input_cached_tokens": 64, "output": 10, "total": 110},
        });
        with(usual, more)
    };
    let report = of_rows(&[
        row("outer", json!({"usage_details": {"input": 5000}})),
        row("inner", json!({"parent_observation_id": "outer"})),
        row("overlapping", json!({"usage_details": {"input": 100}})),
        row("tool", json!({"type": "SPAN"})),
        row("failed", json!({"level": "ERROR", "status_message": "Error code: 503"})),
        row("open", json!({"end_time": null})),
    ]);
    assert_eq!((bridge(&report), totals(&report)), ([4, 2, 1, 0, 0, 1, 2], [4, 4, 400, 40]));
    assert_eq!(slowest(&report), [Some(250.0), Some(2000.0)]);
    assert!(!findings(&report).contains(&"survivors_only"));
}

fn billed(id: u64, more: Value) -> Value {
    let usual = json!({
        "id": id, "type": 2, "created_at": EPOCH + 100 * id + 2, "model_name": "m", "prompt_tokens": 100,
        "completion_tokens": 10, "is_stream": true, "quota": 5, "request_id": format!("r{id}"),
    });
    with(usual, more)
}

#[test]
fn new_api_logs_ends_in_whole_seconds_and_errors_only_if_told_to() {
    let row =
        |id, other: Value, more| with(billed(id, json!({"use_time": 2, "other": other.to_string()})), more);
    let mut rows = vec![
        row(0, json!({"frt": 250, "cache_tokens": 64}), json!({})),
        row(1, json!({"frt": -1000}), json!({"is_stream": false})),
        row(2, json!({"frt": 250, "stream_status": {"status": "error"}}), json!({})),
        row(3, json!({"frt": 250}), json!({"use_time": 5})),
        row(4, json!({}), json!({"type": 1})),
    ];
    let report = of_rows(&rows);
    // One has no TTFT, and one is within a second of the limit.
    assert_eq!((bridge(&report), &report["tasks"]["unjudged"]), ([4, 3, 1, 0, 0, 0, 1], &json!(2)));
    assert_eq!((slowest(&report)[0], &report["window"]["seconds"]), (Some(250.0), &json!(302.0)));
    assert!(["survivors_only", "coarse_times"].iter().all(|code| findings(&report).contains(code)));
    let error = json!({"type": 5, "request_id": "r0", "created_at": EPOCH, "use_time": 0, "prompt_tokens": 0, "completion_tokens": 0});
    rows.push(row(5, json!({"status_code": 500}), error));
    let report = of_rows(&rows);
    assert_eq!((&totals(&report)[..2], findings(&report).contains(&"survivors_only")), (&[4, 5][..], false));
}

#[test]
fn an_export_that_has_been_through_a_spreadsheet_is_still_of_its_source() {
    let table = format!(
        "Logs of May\nCreated At;Type;Model Name;Prompt Tokens;Completion Tokens;Use Time\n{EPOCH};2.0;m;1.200;10;2\n{EPOCH};?;m;5;5;2\n"
    );
    let report = report(table, "");
    assert_eq!((&report["log"]["format"], totals(&report)), (&json!("new-api"), [1, 1, 1200, 10]));
    assert!(findings(&report).contains(&"malformed_records"));
}

#[test]
fn a_spreadsheet_may_group_the_digits_of_a_duration() {
    for (between, duration) in [(",", "\"6,423\""), (";", "6.423"), (";", "6 423")] {
        let header = ["created_at", "type", "model_name", "elapsed_time"].join(between);
        let table = format!("{header}\n{}\n", [&EPOCH.to_string(), "2", "m", duration].join(between));
        assert_eq!(slowest(&report(table, ""))[1], Some(6423.0), "{duration}");
    }
}

#[test]
fn one_api_has_no_ttft_and_no_failures() {
    let report = of_rows(&[billed(0, json!({"elapsed_time": 1750}))]);
    assert_eq!(
        (slowest(&report), findings(&report).contains(&"survivors_only")),
        ([None, Some(1750.0)], true)
    );
}

#[test]
fn an_access_log_shows_a_broken_stream_only_by_its_flags() {
    let envoy = json!({"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": "100", "gen_ai.usage.output_tokens": 10, "token_latency_ttft": 250});
    let inner =
        json!({"model": "m", "input_token": "100", "output_token": 10, "llm_first_token_duration": 250});
    for usage in [envoy, json!({"ai_log": inner.to_string()})] {
        let none: Value = usage.as_object().unwrap().keys().map(|key| (key.clone(), "-")).collect();
        let row = |id: u64, usage: &Value, code: u16, flags: &str, path: &str| {
            let usual = json!({
                "start_time": "2026-12-25T14:00:00.000Z", "duration": "2000", "response_code": code, "path": path,
                "response_flags": flags, "x-request-id": id, "x-envoy-upstream-service-time": "9",
            });
            with(usual, usage.clone())
        };
        let chat = "/v1/chat/completions";
        let report = of_rows(&[
            row(0, &usage, 200, "-", chat),
            row(1, &usage, 200, "DC", chat),
            row(2, &usage, 200, "UC", chat),
            row(3, &none, 504, "UT", chat),
            row(4, &none, 429, "-", chat),
            row(5, &none, 0, "-", chat),
            row(6, &none, 200, "-", "/healthz"),
        ]);
        assert_eq!((bridge(&report), slowest(&report)), ([6, 1, 3, 1, 1, 0, 1], [Some(250.0), Some(2000.0)]));
    }
}

#[test]
fn a_failure_in_an_access_log_is_known_by_its_path_and_its_method() {
    let row = |id: u64, more| {
        let usual = json!({
            "start_time": "2026-12-25T14:00:00.000Z", "duration": 2000, "response_code": 503, "response_flags": "-",
            "x-request-id": id, "method": "POST", "path": "/v1/chat/completions", "gen_ai.request.model": null,
        });
        with(usual, more)
    };
    let read =
        |more| report(lines([row(0, json!({"response_code": 200, "ttft_ms": 250})), row(1, more)]), "");
    for path in ["/v1beta/models/g:generateContent?alt=sse", "/v1/audio/transcriptions", "/model/m/converse"]
    {
        assert_eq!(bridge(&read(json!({"path": path})))[..3], [2, 1, 1], "{path}");
    }
    for (more, doubt) in [
        (json!({"method": "OPTIONS", "response_code": 200}), None),
        (json!({"method": "GET", "response_code": 405}), None),
        (json!({"path": null}), Some("uncounted_failures")),
        (json!({"response_code": null}), Some("malformed_records")),
    ] {
        let report = read(more);
        let found =
            ["uncounted_failures", "malformed_records"].into_iter().find(|it| findings(&report).contains(it));
        assert_eq!((bridge(&report)[0], found), (1, doubt));
    }
}

#[test]
fn a_row_with_no_end_is_unfinished_and_claudes_cached_input_is_added() {
    assert_eq!(bridge(&report(lines([litellm(0, json!({"endTime": null}))]), "")), [1, 0, 0, 0, 0, 1, 0]);
    let other = json!({"claude": true, "cache_tokens": 50, "cache_creation_tokens": 7});
    assert_eq!(totals(&of_rows(&[billed(0, json!({"use_time": 2, "other": other.to_string()}))]))[2], 157);
}

#[test]
fn requests_are_grouped_and_chosen_by_what_every_source_shows() {
    let row = |at, status: &str, server: &str| {
        litellm(at, json!({"status": status, "api_base": server, "model": "openai/m", "model_group": "m"}))
    };
    let log = lines([row(0, "success", "a"), row(1, "success", "b"), row(2, "failure", "b")]);
    let groups = |flags| {
        let report = report(&log, flags);
        let name =
            |group: &Value| format!("{} {}", group["name"].as_str().unwrap(), group["tasks"]["entered"]);
        Vec::from_iter(report["groups"].as_array().unwrap().iter().map(name))
    };
    assert_eq!(groups("--by replica --where model=m"), ["b 2", "a 1"]);
    assert_eq!(groups("--by outcome --where model=openai/m"), ["completed 2", "failed 1"]);
    assert_eq!(groups("--by model --where outcome!=failed"), ["openai/m 2"]);
    let window = "--window 2026-12-25T22:00:01..2026-12-25T22:00:02 --utc-offset +08:00";
    assert_eq!(groups(&format!("--by replica {window}")), ["b 1", "a 0"]);
}

#[test]
fn a_workbook_of_a_gateways_rows_is_still_of_its_source() {
    let (place, mut book) = (Place::new(), rust_xlsxwriter::Workbook::new());
    let sheet = book.add_worksheet();
    sheet
        .write_row(
            0,
            0,
            ["model_name", "created_at", "type", "use_time", "prompt_tokens", "completion_tokens"],
        )
        .unwrap();
    sheet.write(1, 0, "m").unwrap().write_row(1, 1, [EPOCH as f64, 2.0, 2.0, 100.0, 10.0]).unwrap();
    book.save(place.path("log.xlsx")).unwrap();
    let report = place.json("report log.xlsx");
    assert_eq!((&report["log"]["format"], totals(&report)), (&json!("new-api"), [1, 1, 100, 10]));
}

#[test]
fn an_operators_own_key_is_named_with_map() {
    let row = json!({"start_time": "2026-12-25T14:00:00Z", "duration": 2000, "response_code": 200, "gen_ai.request.model": "m", "mine": 250});
    assert_eq!(slowest(&report(lines([row]), "--map ttft_ms=mine"))[0], Some(250.0));
}

#[test]
fn a_plain_table_is_filtered_by_its_columns() {
    let place = Place::new();
    place.write("log.csv", "submitted_s,latency_s,status,Team\n0,1,ok,a\n1,1,ok,b\n2,1,failed,\n3,1,ok,c\n");
    let entered =
        |filter: &str| place.json(&format!("report log.csv --where {filter}"))["tasks"]["entered"].take();
    assert_eq!(["team=a|B", "tenant!=a", "team=", "outcome=completed"].map(entered), [2, 3, 1, 3]);
    assert!(place.error("report log.csv --where region=eu", 2).contains("no column `region`"));
}

fn access(at: u64, code: u16, more: Value) -> Value {
    let usual = json!({
        "start_time": EPOCH + at, "duration": 500, "response_code": code, "response_flags": "-", "path": "/llm/ask",
        "x-request-id": at, "gen_ai.request.model": "m", "ttft_ms": 250,
    });
    with(usual, more)
}

#[test]
fn failures_do_not_merge_because_they_share_an_id() {
    let same = || json!({"x-request-id": "same"});
    let outage = (0..40).map(|at| access(at, if (5..35).contains(&at) { 503 } else { 200 }, same()));
    assert_eq!(bridge(&report(lines(outage), ""))[..3], [40, 10, 30]);
    let pair = |start| [access(0, 503, same()), access(start, 200, with(same(), json!({"duration": 2000})))];
    assert_eq!([0, 1].map(|start| bridge(&report(lines(pair(start)), ""))[0]), [2, 1]);
    let alike = [0; 3].map(|at| access(at, 429, json!({"x-request-id": null})));
    assert!(findings(&report(lines(alike), "")).contains(&"uncounted_failures"));
}

#[test]
fn a_refusal_with_no_model_is_a_doubt_if_model_calls_have_its_path() {
    for (path, is_doubt) in [("/llm/ask", true), ("/login", false)] {
        let refusal = access(1, 429, json!({"gen_ai.request.model": null, "path": path}));
        let report = report(lines([access(0, 200, json!({})), refusal]), "");
        assert_eq!(findings(&report).contains(&"uncounted_failures"), is_doubt, "{path}");
    }
}

#[test]
fn a_failure_that_is_written_oddly_is_still_a_failure_or_a_doubt() {
    let failure = litellm(1, json!({"status": "failure"}));
    let mut endless = failure.clone();
    endless.as_object_mut().unwrap().remove("endTime");
    let unmarked = litellm(1, json!({"status": null, "error_information": {"error_class": "APIError"}}));
    let prose = litellm(1, json!({"response": {"choices": [{"finish_reason": "upstream error"}]}}));
    for (line, failed, doubt) in [
        (format!("\x1b[31mERROR {failure}\x1b[0m"), 1, None),
        (unmarked.to_string(), 1, None),
        (endless.to_string(), 0, Some("malformed_records")),
        (prose.to_string(), 0, Some("unknown_finish_reason")),
    ] {
        let report = report(format!("{}\n{line}\n", litellm(0, json!({}))), "");
        assert_eq!(bridge(&report)[2], failed, "{line}");
        assert!(doubt.is_none_or(|code| findings(&report).contains(&code)), "{:?}", findings(&report));
    }
    let untyped = [billed(0, json!({"use_time": 2})), billed(1, json!({"use_time": 2, "type": null}))];
    assert!(findings(&report(lines(untyped), "")).contains(&"malformed_records"));
}

#[test]
fn prose_that_quotes_json_is_skipped_and_the_end_of_a_cut_record_is_not() {
    for (line, is_malformed) in [
        (r#"INFO picked {"model":"llama"} from {"weights":[1,2]}"#, false),
        ("INFO settings: {'num_retries': 2}", false),
        (r#"{"model":"m","startTime":1,"endTime":2}"#, false),
        (r#"ens":5,"metadata":{"a":1},"status":"failure"}"#, true),
        (r#"ens":5,"status":"failure"}"#, true),
    ] {
        let report = report(format!("{}\n{line}\n", litellm(0, json!({}))), "");
        assert_eq!(findings(&report).contains(&"malformed_records"), is_malformed, "{line}");
    }
}

#[test]
fn a_record_is_read_after_other_json_on_its_line() {
    let (good, failed) = (litellm(0, json!({})), litellm(1, json!({"status": "failure"})));
    for log in [
        format!("{good}\nERROR ctx={{\"pod\":1}} payload={failed}\n"),
        format!("{good}\nINFO {good}ERROR {failed}\n"),
    ] {
        assert_eq!(bridge(&report(&log, ""))[..3], [2, 1, 1], "{log}");
    }
}

#[test]
fn a_failure_that_was_exported_without_its_nulls_is_a_doubt() {
    for (key, value) in [("status", "failure"), ("litellm_call_id", "a")] {
        let damaged = json!({"call_type": "acompletion", "model": "m", "startTime": EPOCH, key: value});
        assert!(
            findings(&report(lines([litellm(0, json!({})), damaged]), "")).contains(&"malformed_records"),
            "{key}"
        );
    }
}

#[test]
fn a_failed_grade_is_that_of_its_own_request_alone() {
    let place = Place::new();
    place.write("log", lines((0..3).map(|at| litellm(at, json!({})))));
    place.write("grades.csv", "id,passed\ncall-0,false\ncall-1,true\ncall-2,true\n");
    assert_eq!(place.json("report log --slo e2e=5s --quality grades.csv")["tasks"]["good"], 2);
}

#[test]
fn a_filter_on_a_severity_or_a_nested_status_chooses_by_outcome() {
    let log = lines([litellm(0, json!({"level": "gold"}))]);
    for (filter, is_by_outcome) in
        [("level!=ERROR", true), ("metadata.status!=failure", true), ("level=gold", false)]
    {
        let report = report(&log, &format!("--where {filter}"));
        assert_eq!(findings(&report).contains(&"chosen_by_outcome"), is_by_outcome, "{filter}");
    }
}
