//! Findings about the server's own metrics, beside a run's ledger.

use serde_json::{Value, json};

use super::stored_run::{MS, Run, json_lines};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::Place;

const URL: &str = "http://server/metrics";

/// The report of a run that was scraped every second. `values` gives what each scrape read, if it was made.
fn scraped(run: &Run, flags: &str, values: impl Fn(i64) -> Option<Value>) -> Value {
    let source = json!({"url": URL, "interval_ns": 1000 * MS});
    let mut records = vec![json!({"format": 1, "is_wall_clock": false, "sources": [source]})];
    for second in 0..=45 {
        if let Some(values) = values(second) {
            let at = second * 1000 * MS;
            records.push(json!({"source": 0, "at_ns": at, "took_ns": 0, "values": values, "histograms": {}}));
        }
    }
    let place = Place::new();
    run.write(&place, "run");
    place.write("run/metrics.jsonl", json_lines(&records));
    outcome(&place, &format!("report run {flags}"))
}

/// A counter of requests that rises by `rate` a second for the 20 s of a healthy run, which sends ten a
/// second.
fn counter(rate: i64, second: i64) -> Option<Value> {
    Some(json!({"requests": rate * second.min(20)}))
}

#[test]
fn the_servers_count_of_requests_is_held_to_ours() {
    let counted = |rate| scraped(&Run::healthy(), "", |second| counter(rate, second));
    assert_no_findings(&counted(10));
    assert_raised("other_traffic", &counted(15), &["300", "200"]);
    assert_raised("server_counts_less", &counted(5), &["100", "200"]);
}

#[test]
fn a_restart_and_missed_scrapes_are_flagged() {
    let restarted = scraped(&Run::healthy(), "", |second| counter(10, second % 12));
    assert_raised("counter_reset", &restarted, &[URL]);
    let patchy =
        scraped(
            &Run::healthy(),
            "",
            |second| if (6..12).contains(&second) { None } else { counter(10, second) },
        );
    assert_raised("scrape_gaps", &patchy, &[URL, "7"]);
}

#[test]
fn a_ttft_split_of_other_requests_than_the_windows_is_flagged() {
    // Under a growing queue, the requests that end in the window were sent long before it, and waited less.
    let run = Run::healthy().each(|number, request| request.ttft += number * 100);
    let report = scraped(&run, "--window 10s..20s", |_| Some(json!({"waiting": 1})));
    assert_raised("split_of_other_tasks", &report, &["7,550", "15,050"]);
}

#[test]
fn parts_of_ttft_add_up_to_the_window_s_mean_or_are_unknown() {
    let parts = |run: &Run, prefill_seconds: f64| {
        let values = |second| Some(json!({"waiting": 0, "prefill_seconds": prefill_seconds * second as f64}));
        let report = scraped(run, "--window 10s..20s", values);
        assert_absent("littles_law", &report);
        ["prefill", "rest", "total"]
            .map(|part| report["server"]["ttft_ms"][part]["value"].as_f64().map(f64::round))
    };
    // Ten requests a second, each with a TTFT of 100 ms.
    let steady = Run::at_rate(10, 300);
    assert_eq!(parts(&steady, 0.6), [Some(60.0), Some(40.0), Some(100.0)]);
    assert_eq!(parts(&steady, 2.0), [None, None, Some(100.0)]);
    // Those sent before the window waited 6 s, and its own wait 4 s.
    let easing = steady.each(|number, request| request.ttft = if number < 100 { 6000 } else { 4000 });
    assert_eq!(parts(&easing, 0.6), [None; 3]);
}

/// The mean power of a 40 s run, from a card that draws 300 W and whose readings change every `refresh` seconds.
fn metered(refresh: i64, values: impl Fn(i64) -> Value) -> (Value, Value) {
    let read_at = |second: i64| (second + refresh - 1) / refresh * refresh - refresh + 1;
    let report = scraped(&Run::at_rate(10, 400), "--window 0s..40s", |second| Some(values(read_at(second))));
    (report["energy"]["mean_watts"].clone(), report)
}

#[test]
fn a_meter_is_no_finer_than_its_refresh() {
    let counter = |second: i64| json!({"energy_joules": 1_000_000 + 300 * second});
    let (watts, fresh) = metered(1, counter);
    assert_eq!(watts, json!({"value": 300.0, "evidence": "measured"}));
    assert_absent("coarse_meter", &fresh);
    // The counter rises by 60 s of energy within the window, at 1 s and at 31 s.
    let (watts, coarse) = metered(30, counter);
    assert_eq!(watts, json!({"value": 300.0, "evidence": "estimated"}));
    assert_raised("coarse_meter", &coarse, &[URL, "29", "40"]);
    assert_eq!(metered(60, counter).0, Value::Null);

    let wavering = |second: i64| json!({"power_watts": 299.5 + (second % 2) as f64});
    assert_eq!(metered(1, wavering).0, json!({"value": 300.0, "evidence": "estimated"}));
    assert_eq!(metered(1, |_| json!({"power_watts": 300})).0["value"], 300.0);
    // Of the samples of an exporter that refreshes every 12 s, the first was taken before the load.
    let late = |second: i64| json!({"power_watts": if second < 0 { 60 } else { 299 + second / 12 % 2 * 2 }});
    assert_eq!(metered(12, late).0, json!({"value": 300.0, "evidence": "estimated"}));
    // It was last read while the card was idle.
    assert_eq!(metered(1, |_| json!({"power_watts": 61.37})).0, Value::Null);
}

#[test]
fn errors_in_answers_of_a_forced_length_point_at_ignore_eos() {
    let error = json!({"kind": "stream_error", "message": "unexpected token"});
    let broken = |body: Value| {
        let ending = json!({"outcome": "failed", "finish_reason": null, "error": error});
        Run::healthy()
            .with("target/body", body)
            .every(4, |request| request.end_fields = ending.clone())
            .report("")
    };
    assert_raised("forced_length_errors", &broken(json!({"ignore_eos": true})), &["50", "--force-length"]);
    assert_absent("forced_length_errors", &broken(json!({})));

    let ending =
        json!({"outcome": "failed", "finish_reason": null, "error": {"kind": "truncated", "message": "cut"}});
    let cut = |model: &str| {
        let run = Run::healthy()
            .with("target/body", json!({"ignore_eos": true}))
            .with("target/model", json!(model));
        run.every(4, |request| request.end_fields = ending.clone()).report("")
    };
    assert_raised("forced_length_errors", &cut("openai/gpt-oss-20b"), &["50"]);
    assert_absent("forced_length_errors", &cut("llama"));
}
