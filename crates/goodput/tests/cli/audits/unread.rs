//! Columns and keys that no reader uses: most are harmless, and none may flatter.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::layouts::{early_aiperf, early_guidellm, genai_bench};
use crate::{Place, findings};

/// Ten requests of 50 tokens, with a TTFT of 0.5 s. The fourth has `odd` in the further column, and the rest `usual`.
fn table(column: &str, usual: &str, odd: &str) -> String {
    let row = |at: u32| {
        format!("r{at},1{at},1{at}.501,{}.502,ok,,50,{}\n", at + 11, if at == 3 { odd } else { usual })
    };
    let header =
        format!("request_id,submitted_s,first_token_s,completed_s,status,error,output_tokens,{column}\n");
    (0..10).map(row).fold(header, |all, row| all + &row)
}

#[test]
fn a_value_that_may_flatter_is_named_and_forbids_a_pass() {
    let place = Place::new();
    for (column, usual, odd) in [
        ("error_kind", "", "upstream_reset"),
        ("retry_count", "0", "2"),
        ("num_attempts", "1", "3"),
        ("timedOut", "false", "true"),
        ("upstream_status", "200", "502"),
        ("response_code", "200", "429"),
        ("success", "true", "partly"),
        ("stream_complete", "1", "0"),
        ("choice.finish_reason", "stop", "overheated"),
        ("worker_state", "done", "aborted"),
        ("是否超时", "否", "是"),
        ("queue_ms", "20", "4000"),
        ("enqueued_at", "", "11.5"),
        ("actual_output_tokens", "50", "12"),
    ] {
        place.write("log", table(column, usual, odd));
        let (code, report) = place.verdict("report log --require 50%");
        let named =
            report["findings"].as_array().unwrap().iter().find(|it| it["code"] == "unread_log_columns");
        assert!(
            named.is_some_and(|it| it["message"]
                .as_str()
                .unwrap()
                .contains(&format!("`{column}` is `{odd}` in row 5"))),
            "{column}"
        );
        assert_eq!(
            (code, &report["figures"]["attainment"]["evidence"]),
            (1, &json!("estimated")),
            "{column}"
        );
    }
    assert_eq!(place.verdict("report log --require 50% --map ignore=actual_output_tokens").0, 0);
    let both = place.report(table("error_kind", "", "reset"), "--map error=error,error=error_kind");
    assert_eq!(both["tasks"]["failed"], 1);
}

#[test]
fn ordinary_columns_raise_no_doubt() {
    let columns = [
        ("user_id", "7"),
        ("state", "CA"),
        ("result", "No"),
        ("cache_status", "MISS"),
        ("zip_code", "501"),
        ("max_retries", "3"),
        ("retries", "0"),
        ("timeout", "30"),
        ("timeout_s", "1"),
        ("error_type", "None"),
        ("word_error_rate", "1"),
        ("slo_ok", "false"),
        ("cancelled", "false"),
        ("queue_time_ms", "120"),
        ("queue_depth", "9000"),
        ("reasoning_tokens", "10"),
        ("total_tokens", "80"),
        ("skip_special_tokens", "true"),
        ("upstream_status", "200"),
        ("stream", "false"),
        ("response", "It failed"),
        ("qps", "1"),
    ];
    let (names, cells): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let report = Place::new().report(table(&names.join(","), &cells.join(","), &cells.join(",")), "");
    assert_eq!(findings(&report), ["unused_columns", "few_samples"]);
    assert_eq!(report["figures"]["attainment"], json!({"value": 1.0, "evidence": "measured"}));
}

#[test]
fn a_finish_reason_that_is_not_known_is_no_success() {
    let report = Place::new().report(table("finish_reason", "stop", "overheated"), "");
    assert_eq!(["good", "unjudged"].map(|key| &report["tasks"][key]), [9, 1]);
}

#[test]
fn a_tool_s_records_and_a_document_s_wrapper_are_accounted_for() {
    let mut bench = genai_bench("s", 1.0);
    bench["individual_request_metrics"][1]["retries"] = json!(2);
    let rows =
        json!([{"id": "a", "ttft_ms": 200, "status": "ok"}, {"id": "b", "ttft_ms": 300, "status": "ok"}]);
    let place = Place::new();
    for (log, key) in [(bench, "retries"), (json!({"num_failed": 5, "rows": rows}), "num_failed")] {
        assert!(findings(&place.report(log.to_string(), "")).contains(&"unread_log_columns"), "{key}");
        let settled = place.report(log.to_string(), &format!("--map ignore={key}"));
        assert!(!findings(&settled).contains(&"unread_log_columns"), "{key}");
    }
}

/// Each row has a key of its own, so the table has 3,000 columns and nearly no cells.
#[test]
fn rows_with_thousands_of_different_keys_keep_their_cells() {
    let row = |at: u32| {
        json!({"id": at, "ttft_ms": 100 + at % 2 * 4000, "status": "ok", format!("tag{at}"): 1}).to_string()
            + "\n"
    };
    let log = "# exported on Friday\n".to_owned() + &(0..3000).map(row).collect::<String>();
    let report = Place::new().report(log, "--slo ttft=1s");
    assert_eq!(["entered", "good"].map(|key| &report["tasks"][key]), [3000, 1500]);
    assert!(findings(&report).contains(&"skipped_rows"));
}

/// Gives the key to every object that holds a request's times.
fn add_key(value: &mut Value, key: &str, extra: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| add_key(item, key, extra)),
        Value::Object(fields)
            if ["metrics", "start_time", "ttft", "ttft_ms"].iter().any(|it| fields.contains_key(*it)) =>
        {
            fields.insert(key.into(), extra.clone());
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| add_key(field, key, extra)),
        _ => {}
    }
}

/// The figures for which more is better, the mean TTFT negated, and whether the requirement passes.
fn merits(log: &Value) -> Option<Vec<Option<f64>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log.to_string()).unwrap();
    let options = [("slo", "ttft=500ms"), ("require", "1%")];
    let report = options
        .into_iter()
        .fold(goodput::Audit::of(file.path()), |audit, (name, value)| audit.flag(name, value));
    let report: Value = serde_json::from_str(&report.run().ok()?.to_json()).unwrap();
    let figures = report["figures"].as_object().unwrap().values().map(|figure| figure["value"].as_f64());
    let ttft = report["latency_ms"]["ttft"]["completed"]["mean"].as_f64().map(|mean| -mean);
    Some(figures.chain([ttft, Some(f64::from(report["require"]["verdict"] == "pass"))]).collect())
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_unknown_key_never_raises_a_figure(
        layout in 0..4usize,
        key in "(x|vendor|my)[_. ](error|status|retries|ttft|latency|output_tokens|start|total|p99|finish_reason|[a-z]{1,6})(_ms|_s)?",
        extra in prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            (0..2000u32).prop_map(Value::from),
            (-1.0..10.0f64).prop_map(Value::from),
            "ok|failed|stop|warmup|pass|Total|# note|1,5|[a-z]{0,5}".prop_map(Value::from),
            Just(json!({"status": "ok", "ttft_ms": 1})),
        ],
    ) {
        let row = |at: u32| {
            let status = if at == 2 { "failed" } else { "ok" };
            json!({"submitted_s": at, "ttft_ms": 201 + 200 * at, "latency_ms": 1501, "output_tokens": 20, "status": status})
        };
        let logs = [(0..4).map(row).collect(), early_guidellm(), early_aiperf().into(), genai_bench("s", 1.0)];
        let mut log = logs[layout].clone();
        let before = merits(&log).unwrap();
        add_key(&mut log, &key, &extra);
        prop_assert_ne!(&log, &logs[layout]);
        let after = merits(&log);
        prop_assert!(after.is_some(), "it was refused");
        for (after, before) in after.unwrap().into_iter().zip(before) {
            prop_assert!(after <= before, "{after:?} is above {before:?}");
        }
    }
}
