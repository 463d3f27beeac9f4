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
