//! Findings about the server's own metrics, beside a run's ledger.

use serde_json::{Value, json};

use super::stored_run::{MS, Run, json_lines};
use super::{assert_no_findings, assert_raised, outcome};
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
