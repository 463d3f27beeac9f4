//! What each load flag means where a trace has sessions.

use std::sync::Barrier;

use serde_json::{Value, json};

use super::{by_session, growing, growing_sessions, place_with, replay};
use crate::mock::Mock;
use crate::{Place, assert_mentions, figure};

/// Sessions a and b, of which each has a request every 10 s.
const TABLE: &str =
    "session_id,time_s,input_tokens,output_tokens\na,0,20,1\nb,5,9,2\na,10,50,3\nb,15,30,4\na,20,70,5\n";

/// The requests of a dry run, and the seconds that they span.
fn extent(place: &Place, flags: &str) -> Value {
    let forecast = place.json(&format!("run --dry-run {flags}"));
    json!([forecast["tasks"], forecast["seconds"]])
}

#[test]
fn a_table_of_arrivals_keeps_its_own_times_whatever_its_session_column_says() {
    let place = Place::new();
    place.write("t.csv", TABLE);
    assert_eq!(extent(&place, "--trace t.csv"), json!([5, 20.0]));
    assert_eq!(extent(&place, "--trace t.csv --rate 2"), json!([5, 2.0]));
    assert_eq!(extent(&place, "--trace t.csv --slice 4s..12s"), json!([2, 5.0]));
    assert_eq!(extent(&place, "--trace t.csv --max-think 1s"), json!([5, 6.0]));

    // No request is answered until all have come, so none may wait for another.
    let all = Barrier::new(5);
    let mock = Mock::new(move |request, wire| {
        all.wait();
        wire.answer(request)
    });
    let report = place.run(&mock.url, "--trace t.csv --speed 1000 --timeout 20s");
    assert_eq!([&report["tasks"]["good"], &report["sessions"]["entered"]], [5, 2]);
    let ids: Vec<_> = place.records("due").iter().map(|due| due["session"]["id"].clone()).collect();
    assert_eq!(ids, ["s0", "s1", "s0", "s1", "s0"]);
    assert_eq!(figure(&report, "ideal_cache_hit_share"), 0.0);
}

#[test]
fn a_replay_lasts_until_its_sessions_last_requests_and_a_duration_may_end_it_sooner() {
    let place = Place::new();
    let row =
        |at: u32| json!({"session_id": "a", "timestamp": at * 1000, "input_length": 9, "output_length": 1});
    place.write("t.jsonl", [0, 50, 100].map(|at| row(at).to_string()).join("\n"));
    assert_eq!(extent(&place, "--trace t.jsonl")[1], 100.0);
    assert_eq!(extent(&place, "--trace t.jsonl --speed 4")[1], 25.0);
    let mock = Mock::healthy();
    let report = place.run(&mock.url, "--trace t.jsonl --duration 200ms");
    assert_eq!((&report["tasks"]["entered"], mock.seen().len()), (&json!(1), 1));
}

#[test]
fn a_warm_up_of_so_many_requests_does_not_wait_for_as_many_sessions() {
    // A session takes over half an hour.
    let place = place_with(&[growing("job", 200, 10.0)]);
    for (at, load) in ["--concurrency 2", "--rate 20"].into_iter().enumerate() {
        let flags = format!("{load} --warmup 9 --duration 200ms --out {at}");
        let output = place.output(&format!("run --url {} --trace trace.json {flags}", Mock::healthy().url));
        let ledger = std::fs::read_to_string(place.path(&format!("{at}/ledger.jsonl"))).unwrap();
        assert!(ledger.contains(r#""type":"start""#), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn no_more_sessions_are_under_way_than_there_are_agents() {
    let (place, mock) = (growing_sessions(&[3, 4, 5]), Mock::healthy());
    replay(&place, &mock.url, "--concurrency 2 --requests 24");
    let spans: Vec<_> =
        by_session(mock.seen()).into_values().map(|sent| sent[0].at..=sent[sent.len() - 1].at).collect();
    let under_way = |at| spans.iter().filter(|span| span.contains(at)).count();
    assert_eq!((spans.len(), spans.iter().all(|span| under_way(span.start()) <= 2)), (6, true));
    let dues = place.records("due");
    assert_eq!(dues[0]["due_ns"], dues[1]["due_ns"]);
}

#[test]
fn shards_of_agents_that_start_part_way_merge_into_whole_sessions() {
    let (place, mocks) = (place_with(&[growing("job", 50, 0.02)]), [Mock::caching(), Mock::caching()]);
    for (shard, mock) in mocks.iter().enumerate() {
        let flags = "--trace trace.json --concurrency 5 --duration 300ms --warmup 1ms --run-id a";
        place.json(&format!("run --url {} {flags} --shard {shard}/2 --out {shard}", mock.url));
    }
    let [first, second] = mocks.map(|mock| by_session(mock.seen()));
    assert!(["a-t0", "a-t2", "a-t4"].iter().all(|id| first.contains_key(*id)), "{:?}", first.keys());
    assert!(["a-t1", "a-t3"].iter().all(|id| second.contains_key(*id)), "{:?}", second.keys());
    assert!(first.keys().all(|id| !second.contains_key(id)));
    let sessions =
        |path: &str| place.json(&format!("report {path}"))["sessions"]["entered"].as_u64().unwrap();
    place.output("merge 0 1 --out out");
    assert_eq!(sessions("out"), sessions("0") + sessions("1"));
}

#[test]
fn a_search_varies_the_agents_unless_it_is_given_a_rate() {
    let place = growing_sessions(&[3]);
    for workload in ["--trace trace.json", "--trace .", "--preset agent"] {
        let said = |flags: &str| {
            String::from_utf8(place.output(&format!("search --dry-run {workload} {flags}")).stderr).unwrap()
        };
        assert_mentions(&said(""), &["4 concurrent agents"]);
        assert_mentions(&said("--rate 2"), &["2 sessions/s"]);
    }
}

#[test]
fn a_config_files_trace_of_agents_takes_a_concurrency_and_one_of_arrivals_gives_way_to_it() {
    let place = growing_sessions(&[3]);
    place.write("t.csv", TABLE);
    let said = |file: &str, flags: &str| {
        place.write("goodput.toml", file);
        String::from_utf8(place.output(&format!("run --dry-run --config goodput.toml {flags}")).stderr)
            .unwrap()
    };
    assert_mentions(&said("trace = 'trace.json'", "--concurrency 7"), &["7 concurrent agents"]);
    assert_mentions(&said("concurrency = 7", "--trace trace.json"), &["7 concurrent agents"]);
    assert_mentions(&said("trace = 't.csv'", "--concurrency 7"), &["goodput.toml: trace"]);
    assert_mentions(&said("concurrency = 7", "--trace t.csv"), &["goodput.toml: concurrency"]);
}

#[test]
fn long_waits_and_a_long_warm_up_are_announced() {
    let step = |at: u32| json!({"t": at * 3601, "in": 600_000, "out": 1, "api_time": 1, "think_time": 3600});
    let requests: Vec<_> = (0..3).map(step).collect();
    let place = place_with(&[json!({"id": "long", "hash_id_scope": "local", "requests": requests})]);
    let said = |flags: &str| {
        String::from_utf8(place.output(&format!("run --dry-run --trace trace.json {flags}")).stderr).unwrap()
    };
    assert_mentions(&said("--concurrency 3"), &["--max-think 10s", "1,800,000 tokens"]);
    assert_mentions(&said("--rate 1 --duration 1m"), &["still growing"]);
    assert!(!said("--concurrency 3 --max-think 1s --warmup 0").contains("note:"));
}
