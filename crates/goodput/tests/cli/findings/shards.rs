//! Findings about a run that was sent from several machines.

use serde_json::{Value, json};

use super::stored_run::{MS, Run};
use super::{assert_raised, outcome};
use crate::{Place, findings};

/// One of two shards, whose process began so many seconds after a minute and took up the schedule at once.
fn shard(index: u32, began: u32) -> Run {
    let run = Run::healthy()
        .with("shard", json!({"index": index, "count": 2}))
        .with("started_at", json!(format!("2026-12-25T17:35:{began:02}.000Z")));
    Run { records: vec![json!({"type": "join", "zero_ns": 0, "at_ns": 0})], ..run }
}

/// Killed after its first `requests`.
fn killed(mut run: Run, requests: usize) -> Run {
    run.requests.truncate(requests);
    Run { stop: None, ..run }
}

/// Each execution is in the folder `all/NUMBER`.
fn merged(executions: &[Run]) -> Value {
    let place = Place::new();
    for (number, run) in executions.iter().enumerate() {
        run.write(&place, &format!("all/{number}"));
    }
    outcome(&place, "merge all --out merged")
}

#[test]
fn a_whole_merge_is_flagged_only_for_its_clocks() {
    let report = merged(&[shard(0, 10), shard(1, 10)]);
    assert_raised("shard_clocks", &report, &["2"]);
    assert_eq!(findings(&report).len(), 1);
}

#[test]
fn one_shard_is_not_the_run() {
    assert_raised("one_shard", &shard(1, 10).report(""), &["1/2"]);
    let place = Place::new();
    shard(1, 10).write(&place, "part");
    Run::healthy().write(&place, "whole");
    assert_raised("partial_load", &outcome(&place, "compare whole part"), &["B"]);
}

#[test]
fn a_shard_that_is_missing_unfinished_or_given_twice_is_named() {
    assert_raised("missing_shard", &merged(&[shard(0, 10)]), &["1/2"]);
    assert_raised("unfinished_shard", &merged(&[shard(0, 10), killed(shard(1, 10), 50)]), &["1/2", "all/1"]);
    assert_raised("repeated_shard", &merged(&[shard(0, 10), shard(1, 10), shard(1, 10)]), &["1/2", "all/2"]);
}

#[test]
fn a_late_start_is_measured() {
    assert_raised("late_shard", &merged(&[shard(0, 10), shard(1, 13)]), &["1/2", "3"]);
    let join = json!({"type": "join", "zero_ns": 0, "at_ns": 2000 * MS});
    assert_raised("late_start", &Run { records: vec![join], ..Run::healthy() }.report(""), &["2"]);
}

#[test]
fn a_restart_matters_only_once_the_load_has_begun() {
    let during = merged(&[shard(0, 10), killed(shard(1, 10), 50), shard(1, 20)]);
    assert_raised("restarted_shard", &during, &["1/2", "all/2"]);
    let never_joined = Run { records: Vec::new(), ..killed(shard(1, 5), 0) };
    let before = merged(&[shard(0, 10), never_joined, shard(1, 10)]);
    assert_raised("restarted_before_start", &before, &["1/2", "all/1"]);
    assert!(!findings(&before).contains(&"restarted_shard"));
}

/// Each reply has the date of a server whose clock is `behind` the shard's by so many milliseconds. The server reads
/// its clock 5 ms after a request is sent, and the header arrives 5 ms later. `stale` ages the date of some replies.
fn dated(run: Run, behind: i64, stale: fn(i64) -> i64) -> Run {
    const BEGAN: i64 = 1_798_220_110_000;
    run.each(|number, request| {
        let unix_s = (BEGAN + request.due + 5 - behind - stale(number)) / 1000;
        request.end_fields = json!({"server_date": {"unix_s": unix_s, "heard_ns": (request.due + 10) * MS}});
    })
}

#[test]
fn skew_is_bounded_by_the_servers_dates_and_binds_the_verdict() {
    let with_skew = |skew, stale| merged(&[dated(shard(0, 10), 0, stale), dated(shard(1, 10), skew, stale)]);
    // Requests are 100 ms apart and a header takes 10 ms, so each bound is within 110 ms of the truth.
    assert_raised("shard_clocks", &with_skew(0, |_| 0), &["110"]);
    assert_raised("clock_skew", &with_skew(700, |_| 0), &["1/2", "0.59", "0.81", "0/2"]);
    // A server that caches its date, as uvicorn does, turns the second late for every shard alike.
    assert_raised("clock_skew", &with_skew(700, |_| 900), &["0.59", "0.81"]);

    // These two never saw the same second.
    let far = with_skew(-60_000, |_| 0);
    assert_raised("clock_skew", &far, &["0/2", "1/2"]);
    let ahead = &far["manifest"]["merged"]["parts"][0]["clock_ahead_ns"];
    assert!(ahead[0].as_i64() < Some(60_000 * MS) && ahead[1].as_i64() > Some(60_000 * MS), "{ahead}");

    // Several server processes, each with its own cache, must not pass for skew.
    let mixed =
        merged(&[dated(shard(0, 10), 0, |_| 0), dated(shard(1, 10), 0, |number| 500 + number % 2 * 400)]);
    assert_eq!(findings(&mixed), ["shard_clocks"]);
    assert_raised(
        "shard_clocks",
        &merged(&[shard(0, 10), dated(shard(1, 10), 0, |_| 0)]),
        &["0/2", "checked"],
    );
}
