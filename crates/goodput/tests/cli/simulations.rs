//! Caches, routers, sessions and split serving in `simulate`, and the ranking of `whatif`.
//!
//! A step costs 10 ms and a prefilled token 1 ms, so the expected times can be followed by hand.

mod fits;

use serde_json::{Value, json};

use crate::{Place, bridge, figure, findings};

fn replica(settings: Value) -> Place {
    let mut replica =
        json!({"scheduler": "chunked", "slots": 4, "costs_ms": {"step": 10, "prefill_per_token": 1}});
    replica.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let place = Place::new();
    place.write("p.json", json!({"format": 1, "replica": replica}).to_string());
    place
}

/// Each attempt's record, in the order that their requests were due.
fn ends(place: &Place, flags: &str) -> Vec<Value> {
    let _ = std::fs::remove_dir_all(place.path("out"));
    place.output(&format!("simulate --profile p.json {flags} --out out"));
    let ledger = std::fs::read_to_string(place.path("out/ledger.jsonl")).unwrap();
    ledger
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|it| it["type"] == "end")
        .collect()
}

fn each(ends: &[Value], key: &str) -> Vec<i64> {
    let unit = if key.ends_with("_ns") { 1_000_000 } else { 1 };
    ends.iter().map(|end| end[key].as_i64().map_or(-1, |value| value / unit)).collect()
}

/// A request is its time in milliseconds, its input, and the ids of its blocks of 512 tokens. Each has two tokens out.
fn write_trace(place: &Place, requests: &[(u32, u32, &[u32])]) {
    let line = |(at, input, ids): &(u32, u32, &[u32])| {
        json!({"timestamp": at, "input_length": input, "output_length": 2, "hash_ids": ids}).to_string()
            + "\n"
    };
    place.write("t.jsonl", requests.iter().map(line).collect::<String>());
}

#[test]
fn a_hit_is_whole_blocks_and_never_the_last_token() {
    let place = replica(json!({"kv_tokens": 100_000}));
    write_trace(
        &place,
        &[(0, 1024, &[1, 2]), (5000, 1024, &[1, 2]), (10_000, 1000, &[1, 3]), (15_000, 600, &[4, 2])],
    );
    let on = ends(&place, "--trace t.jsonl --prefix-cache on");
    assert_eq!(each(&on, "cached_tokens"), [0, 1008, 512, 0]);
    assert_eq!(each(&on, "first_token_ns"), [1034, 5026, 10_498, 15_610]);
    assert_eq!(figure(&place.json("report out"), "cache_hit_share"), 1520.0 / 3648.0);
    assert_eq!(each(&ends(&place, "--trace t.jsonl"), "first_token_ns"), [1034, 6034, 11_010, 15_610]);
}

#[test]
fn running_requests_evict_the_tail_of_the_longest_unused_prompt() {
    // The third request holds 513 tokens and wastes 8. That leaves 111 blocks for the 128 that the first two cached.
    let place = replica(json!({"kv_tokens": 2304, "prefix_cache": true}));
    write_trace(
        &place,
        &[(0, 1024, &[1, 2]), (5000, 1024, &[3, 4]), (10_000, 512, &[5]), (15_000, 1024, &[1, 2])],
    );
    assert_eq!(each(&ends(&place, "--trace t.jsonl"), "cached_tokens"), [0, 0, 0, (64 - 17) * 16]);
}

#[test]
fn a_shared_prefix_is_held_once_and_hit_in_the_step_that_computes_it() {
    let place = replica(json!({"kv_tokens": 1200}));
    write_trace(&place, &[(0, 600, &[1, 2]), (0, 600, &[1, 3]), (0, 600, &[1, 4])]);
    assert_eq!(each(&ends(&place, "--trace t.jsonl --prefix-cache on"), "first_token_ns"), [786; 3]);
    assert_eq!(
        each(&ends(&place, "--trace t.jsonl --prefix-cache off"), "first_token_ns"),
        [610, 1230, 1850]
    );
}

#[test]
fn a_conversation_waits_for_each_reply_and_hits_its_generated_tokens() {
    let place = replica(json!({"prefix_cache": true}));
    let turns = ends(
        &place,
        "--concurrency 1 --requests 3 --turns 3 --think-time 1s --input-tokens 100 --output-tokens 30",
    );
    // The histories are 130 and 260 tokens, whose last was never computed.
    assert_eq!(each(&turns, "cached_tokens"), [0, 128, 256]);
    assert_eq!(each(&turns, "sent_ns"), [0, 400 + 1000, 1400 + 402 + 1000]);
    let report = place.json("report out");
    assert!(report["sessions"]["entered"] == 1 && findings(&report).contains(&"endless_cache"));
}

#[test]
fn a_request_that_times_out_frees_its_slot_and_is_retried() {
    let place = replica(json!({"slots": 1}));
    place.write("t.csv", "submitted_s,input_tokens,output_tokens\n0,10,1000\n0.5,10,2\n");
    let attempts = ends(&place, "--trace t.csv --timeout 995ms --retries 1 --backoff 1s");
    // The second is prefilled after the step in which the first was dropped.
    assert_eq!((each(&attempts, "attempt"), each(&attempts, "ended_ns")[2]), (vec![1, 2, 1], 1030));
    assert!((1995..=2245).contains(&each(&attempts, "sent_ns")[1]));
    assert_eq!(bridge(&place.json("report out"))[..4], [2, 1, 0, 1]);
}

#[test]
fn a_cap_on_requests_in_flight_holds_the_rest_back() {
    let flags =
        "--rate 100 --arrival constant --requests 3 --max-in-flight 1 --input-tokens 80 --output-tokens 2";
    let sent = each(&ends(&replica(json!({})), flags), "sent_ns");
    assert_eq!([sent[1] - sent[0], sent[2] - sent[1]], [100, 100]);
}

#[test]
fn routers_that_follow_sessions_or_prefixes_keep_the_ideal_hits() {
    let place =
        replica(json!({"slots": 64, "kv_tokens": 500_000, "prefix_cache": true, "costs_ms": {"step": 10}}));
    let hits = |router: &str| {
        let load = "--rate 4 --requests 600 --turns 6 --think-time 1s --input-tokens 640 --output-tokens 16";
        figure(
            &place.json(&format!("simulate --profile p.json --replicas 4 --router {router} {load}")),
            "cache_hit_share",
        )
    };
    // Turn n has 656n - 16 tokens, of which all but the last block of its history can hit.
    let ideal = f64::from((1..6).map(|n| 656 * n - 16).sum::<u32>())
        / f64::from((1..=6).map(|n| 656 * n - 16).sum::<u32>());
    for router in ["session", "cache-aware", "llm-d", "llm-d-precise"] {
        assert!((hits(router) - ideal).abs() < 0.01, "{router}: {} for {ideal}", hits(router));
    }
    for router in ["random", "llm-d --router-weights queue=1,kv=1"] {
        assert!(hits(router) < ideal - 0.2, "{router}");
    }
}

#[test]
fn the_cache_aware_router_spills_only_when_loads_are_far_apart() {
    let place = replica(json!({"slots": 100, "prefix_cache": true}));
    write_trace(&place, &[(0, 512, &[1][..]); 67]);
    let cached = each(&ends(&place, "--trace t.jsonl --replicas 2 --router cache-aware"), "cached_tokens");
    let misses: Vec<_> = (0..67).filter(|&at| cached[at] == 0).collect();
    assert_eq!(misses, [0, 65]);
}

#[test]
fn a_gateway_gives_a_waiting_request_to_the_first_replica_that_is_free() {
    let place = replica(json!({"slots": 1}));
    place.write("t.csv", "submitted_s,input_tokens,output_tokens\n0,10,100\n0,10,10\n0,10,1\n");
    let third = |router: &str| {
        each(&ends(&place, &format!("--trace t.csv --replicas 2 --router {router}")), "first_token_ns")[2]
    };
    assert_eq!(
        [third("least-outstanding"), third("gateway"), third("random --gateway-limit 1")],
        [1030, 130, 130]
    );
}

#[test]
fn kv_transfers_queue_on_their_prefill_replica() {
    let place = replica(json!({}));
    place.write("t.csv", "submitted_s,input_tokens,output_tokens\n0,100,3\n0,100,3\n");
    let split = |prefill: u32| {
        let pools = format!("--prefill-replicas {prefill} --decode-replicas 1 --router round-robin");
        ends(&place, &format!("--trace t.csv {pools} --kv-transfer 2s --kv-transfer-latency 5ms"))
    };
    // Each transfer takes 200 ms, and the first token is a decode step later.
    assert_eq!(each(&split(1), "first_token_ns"), [210 + 215, 210 + 415]);
    assert_eq!(each(&split(2), "ended_ns"), [110 + 235; 2]);
    assert_eq!(place.json("report out")["simulation"]["mean_replicas"], 3.0);
    let assumed =
        place.json("simulate --profile p.json --trace t.csv --prefill-replicas 1 --decode-replicas 1");
    assert!(findings(&assumed).contains(&"assumed_transfer"));
}

#[test]
fn agents_that_start_part_way_find_their_context_cached() {
    let place =
        replica(json!({"slots": 64, "kv_tokens": 4_000_000, "prefix_cache": true, "costs_ms": {"step": 10}}));
    let flags = "--preset agent --concurrency 20 --max-think 2s --duration 20s --replicas 2 --router session";
    let report = place.json(&format!("simulate --profile p.json {flags}"));
    let (hits, ideal) = (figure(&report, "cache_hit_share"), figure(&report, "ideal_cache_hit_share"));
    assert!(
        ideal > 0.8 && (hits - ideal).abs() < 0.01 && report["sessions"]["entered"].as_u64() >= Some(15),
        "{hits} {ideal}"
    );
}

#[test]
fn configurations_are_ranked_by_goodput_for_each_gpu_at_their_own_capacity() {
    // A request holds a slot for 100 ms, so each slot serves ten a second.
    let place = replica(json!({"costs_ms": {"step": 10}}));
    let flags =
        "--rate 5 --arrival constant --duration 20s --output-tokens 10 --slo ttft=30ms --router round-robin";
    let report = place.json(&format!("whatif --profile p.json {flags} --try slots=1,3 --try replicas=1,2"));
    assert!(report["winner"].as_str().unwrap().starts_with("slots=3"));
    for entry in report["ranking"].as_array().unwrap() {
        let slots = if entry["name"].as_str().unwrap().starts_with("slots=3") { 3.0 } else { 1.0 };
        let [load, gpus, goodput] =
            ["load", "gpus", "goodput_per_gpu"].map(|key| entry[key].as_f64().unwrap());
        assert!(
            (load / gpus / slots / 10.0 - 1.0).abs() < 0.03 && (goodput / slots / 100.0 - 1.0).abs() < 0.03,
            "{entry}"
        );
    }
    let output = place
        .output(&format!("whatif --profile p.json {} --try split=off,1:1", flags.replace("30ms", "1ms")));
    assert!(output.status.code() == Some(1) && output.stdout.starts_with(b"FAIL"));
}

#[test]
fn serve_reports_the_same_hits_and_its_memory() {
    let place = Place::new();
    let server =
        crate::simulator::Served::start(&place, "--prefix-cache on --prefill-per-token 1us --memory 50%:1%");
    let load = "--concurrency 1 --requests 3 --turns 3 --warmup 0 --input-tokens 100 --output-tokens 30";
    let report = place.json(&format!("run --url {} {load} --scrape-interval 100ms --out out", server.1));
    let ledger = std::fs::read_to_string(place.path("out/ledger.jsonl")).unwrap();
    let records = ledger.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let turns: Vec<_> = records.filter(|it| it["type"] == "end").collect();
    let history = |turn: &Value| (turn["input"]["tokens"].as_i64().unwrap() + 29) / 16 * 16;
    assert_eq!(each(&turns, "cached_tokens"), [0, history(&turns[0]), history(&turns[1])]);
    assert_eq!(
        report["server"]["counters"]["cached_tokens"],
        (history(&turns[0]) + history(&turns[1])) as f64
    );
    assert!((0.5..0.51).contains(&report["server"]["gauges"]["memory_used"]["mean"].as_f64().unwrap()));
}

#[test]
fn a_trace_is_scaled_by_copies_that_keep_its_length_and_share_no_blocks() {
    // A request holds the one slot for 532 ms, and for 36 ms if it hit another's blocks.
    let place = replica(json!({"slots": 1, "kv_tokens": 100_000, "prefix_cache": true}));
    let ids: Vec<_> = (0..100).map(|id| [id]).collect();
    write_trace(&place, &Vec::from_iter(ids.iter().map(|id| (1000 * id[0], 512, &id[..]))));
    let flags = "--profile p.json --trace t.jsonl --router least-outstanding --slo ttft=3s";
    let needed =
        place.json(&format!("simulate {flags} --demand 20requests/s"))["simulation"]["needed"]["replicas"]
            .as_u64();
    assert!((Some(11)..=Some(13)).contains(&needed), "{needed:?}");
    let report = place.json(&format!("whatif {flags} --try replicas=16 --try replicas=16,32 --md w.md"));
    let loads = [0, 1].map(|at| {
        report["ranking"][at]["load"].as_f64().unwrap() / report["ranking"][at]["gpus"].as_f64().unwrap()
    });
    assert!(
        report["ranking"][2].is_null() && loads.iter().all(|load| (1.5..2.0).contains(load)),
        "{loads:?}"
    );
}
