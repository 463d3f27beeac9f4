//! The gauge that a sweep says to autoscale on.

use serde_json::{Value, json};

use super::super::stored_run::{MS, json_lines};
use super::{Run, outcome, passing, stored_sweep};

const RATES: [i64; 4] = [5, 10, 20, 40];
/// The batch fills first, and only then does a queue form.
const RUNNING: [f64; 4] = [2.0, 6.0, 14.0, 16.0];
const WAITING: [f64; 4] = [0.0, 0.1, 0.2, 30.0];

/// Every request of a stage has this TTFT and TPOT, in milliseconds.
fn stage(rate: i64, ttft: i64, tpot: i64) -> Run {
    let run = passing(rate).with("slo", json!("ttft=1s,tpot=50ms"));
    run.every(1, |request| (request.ttft, request.gap) = (ttft, tpot))
}

fn signals(runs: [Run; 4], flags: &str) -> Value {
    let place = stored_sweep(&RATES, runs);
    for at in 0..RATES.len() {
        let source = json!({"url": "http://server/metrics", "interval_ns": 1000 * MS});
        let mut records = vec![json!({"format": 1, "is_wall_clock": false, "sources": [source]})];
        records.extend((0..=30).map(|second| {
            let values = json!({"running": RUNNING[at], "waiting": WAITING[at]});
            json!({"source": 0, "at_ns": second * 1000 * MS, "took_ns": 0, "values": values})
        }));
        place.write(&format!("study/run-{}/metrics.jsonl", at + 1), json_lines(&records));
    }
    outcome(&place, &format!("report study {flags}"))["signals"].take()
}

/// The latency, its percentile, the best gauge, and that gauge at the last pass and the first failure.
fn advice(signals: &Value) -> Value {
    let mut gauges = signals["gauges"].as_array().unwrap().iter();
    let best = gauges.find(|gauge| gauge["series"] == signals["best"]).unwrap_or_default();
    json!([signals["latency"], signals["stat"], signals["best"], best["passing"], best["failing"]])
}

#[test]
fn the_signal_tracks_the_latency_that_fails_first_and_not_the_one_that_fails_worst() {
    let runs = [stage(5, 100, 15), stage(10, 110, 30), stage(20, 150, 60), stage(40, 5000, 70)];
    assert_eq!(advice(&signals(runs, "")), json!(["tpot", "p95", "running", 6.0, 14.0]));
}

#[test]
fn where_ttft_fails_first_the_signal_is_the_queue() {
    let runs = [stage(5, 100, 15), stage(10, 110, 30), stage(20, 150, 45), stage(40, 5000, 55)];
    let found = advice(&signals(runs, ""));
    assert_eq!([&found[0], &found[2], &found[4]], [&json!("ttft"), &json!("waiting"), &json!(30.0)]);
}

#[test]
fn a_gauge_that_has_not_stirred_by_the_first_failure_is_not_advised() {
    let runs = [stage(5, 100, 15), stage(10, 110, 15), stage(20, 1100, 15), stage(40, 5000, 15)];
    assert_eq!(advice(&signals(runs, "")), json!(["ttft", "p95", "running", 6.0, 14.0]));
}

#[test]
fn misses_too_rare_for_the_percentile_check_count_where_they_fail_the_requirement() {
    let rare = stage(20, 150, 45).every(25, |request| request.gap = 60);
    let runs = [stage(5, 100, 15), stage(10, 110, 30), rare, stage(40, 5000, 70)];
    assert_eq!(advice(&signals(runs, "--require 99%")), json!(["tpot", "p99", "running", 6.0, 14.0]));
}
