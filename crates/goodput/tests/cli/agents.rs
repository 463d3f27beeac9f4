//! Recorded sessions as a server sees them: their order, their prompts and their headers.

mod loads;
mod texts;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::mock::{Mock, Request};
use crate::{Place, assert_mentions, bridge, figure};

/// A request of Weka's format, with blocks of 8 tokens and 3 tokens more. Its output length names it in the tests.
fn request(at: f64, think: f64, ids: &[u32], output: u32) -> Value {
    json!({
        "t": at, "type": "n", "in": ids.len() * 8 + 3, "out": output, "hash_ids": ids, "api_time": 1.0,
        "think_time": think, "stop": "tool_use",
    })
}

fn session(id: &str, requests: Vec<Value>) -> Value {
    json!({"id": id, "block_size": 8, "hash_id_scope": "local", "requests": requests})
}

/// Request 1 starts two subagents, which send 2 and 3, and 4. Request 5 joins them, and 6 follows a context reset.
fn with_subagents() -> Value {
    let subagent = |id: &str, seconds: u32, requests: Vec<Value>| {
        json!({
            "t": 1 + seconds, "type": "subagent", "agent_id": id, "status": "completed",
            "duration_ms": seconds * 1000, "requests": requests,
        })
    };
    session(
        "job",
        vec![
            request(0.0, 0.0, &[1, 2, 3], 1),
            subagent("a", 2, vec![request(0.0, 0.0, &[1, 10], 2), request(1.0, 0.0, &[1, 10, 11], 3)]),
            subagent("b", 2, vec![request(0.0, 0.0, &[20, 21], 4)]),
            request(3.0, 2.0, &[1, 2, 3, 4, 5], 5),
            request(4.0, 0.0, &[1, 30], 6),
        ],
    )
}

/// One agent whose prompt grows by a block at each of so many requests, which are this many seconds apart.
fn growing(id: &str, requests: u32, think: f64) -> Value {
    let ids: Vec<_> = (1..=requests).collect();
    let step = |n: u32| {
        request(f64::from(n) * (think + 1.0), if n > 0 { think } else { 0.0 }, &ids[..=n as usize], 2)
    };
    session(id, (0..requests).map(step).collect())
}

pub fn place_with(sessions: &[Value]) -> Place {
    let place = Place::new();
    place.write("trace.json", json!(sessions).to_string());
    place
}

pub fn growing_sessions(requests: &[u32]) -> Place {
    place_with(
        &requests.iter().map(|&count| growing(&format!("job-{count}"), count, 0.0)).collect::<Vec<_>>(),
    )
}

fn replay(place: &Place, url: &str, flags: &str) -> Value {
    let warmup = if flags.contains("--warmup") { "" } else { "--warmup 0" };
    place.json(&format!("run --url {url} --trace trace.json --slo ttft=1m --out out {warmup} {flags}"))
}

fn by_limit(mock: &Mock) -> Vec<Request> {
    let mut seen = mock.seen();
    seen.sort_by_key(Request::limit);
    seen
}

fn by_session(requests: Vec<Request>) -> BTreeMap<String, Vec<Request>> {
    let mut sessions = BTreeMap::<_, Vec<_>>::new();
    for request in requests.into_iter().filter(|it| it.headers.contains_key("x-session-id")) {
        sessions.entry(request.headers["x-session-id"].clone()).or_default().push(request);
    }
    sessions
}

#[test]
fn subagents_run_side_by_side_and_their_parent_waits_for_both() {
    // Neither subagent is answered until both have asked.
    let both = Barrier::new(2);
    let mock = Mock::new(move |request, wire| {
        if [2, 4].contains(&request.limit()) {
            both.wait();
        }
        wire.answer(request)
    });
    let place = place_with(&[with_subagents()]);
    let report = replay(&place, &mock.url, "--timeout 20s --max-think 0s");
    assert_eq!((bridge(&report), &report["sessions"]["good"]), ([6, 6, 0, 0, 0, 0, 6], &json!(1)));

    let (dues, ends) = (place.records("due"), place.records("end"));
    let due = |limit: u32| dues.iter().find(|due| due["target_output_tokens"] == limit).unwrap();
    let ended =
        |limit| ends.iter().find(|end| end["task"] == due(limit)["task"]).unwrap()["ended_ns"].as_i64();
    for (limit, after) in [(2, &[1][..]), (3, &[2]), (4, &[1]), (5, &[3, 4]), (6, &[5])] {
        let last_end = after.iter().map(|&other| ended(other)).max().unwrap();
        assert_eq!(due(limit)["due_ns"].as_i64(), last_end, "request {limit}");
    }
    let agents: Vec<_> = (1..=6).map(|limit| due(limit)["session"]["agent"].as_u64().unwrap_or(0)).collect();
    assert_eq!((agents, &due(3)["session"]["parent"]), (vec![0, 1, 1, 2, 0, 0], &json!(1)));
}

#[test]
fn prompts_have_the_recorded_lengths_and_share_just_the_recorded_blocks() {
    for api in ["chat", "completions"] {
        let (place, mock) = (place_with(&[with_subagents()]), Mock::caching());
        let report = replay(&place, &mock.url, &format!("--api {api} --max-think 0s --run-id a"));
        let seen = by_limit(&mock);
        assert_eq!(seen.iter().map(Request::words).collect::<Vec<_>>(), [27, 19, 27, 19, 43, 19]);
        let shared = [(1, 0), (2, 1), (3, 0), (4, 0), (5, 4)].map(|(a, b)| seen[a].shares_with(&seen[b]));
        assert_eq!(shared, [8, 16, 0, 24, 8]);
        let shares = ["cache_hit_share", "ideal_cache_hit_share"].map(|name| figure(&report, name));
        assert!(shares.iter().all(|share| (share - 56.0 / 154.0).abs() < 1e-9), "{shares:?}");
    }
}

#[test]
fn every_api_is_sent_the_same_text_after_the_system_prompt() {
    let sent = |api: &str| {
        let (place, mock) = (place_with(&[growing("job", 3, 0.0)]), Mock::healthy());
        place.write("system.txt", "Say \"你好\".\nBe brief.\n");
        let flags = "--trace trace.json --system system.txt --run-id a --warmup 0 --out out";
        place.output(&format!("run --url {} --api {api} {flags}", mock.url));
        mock.seen().remove(0).body
    };
    let (chat, system) = (sent("chat")["messages"].clone(), "Say \"你好\".\nBe brief.");
    let text = chat[1]["content"].as_str().unwrap();
    assert_eq!((&chat[0], text.split(' ').count()), (&json!({"role": "system", "content": system}), 11));
    assert_eq!(sent("responses")["input"], chat);
    assert_eq!(sent("completions")["prompt"], format!("{system}\n\n{text}"));
    let anthropic = sent("anthropic");
    assert_eq!(
        (&anthropic["system"][0]["text"], &anthropic["messages"]),
        (&json!(system), &json!([chat[1]]))
    );
}

#[test]
fn a_prompt_longer_than_a_socket_takes_at_once_arrives_whole() {
    let step = |at: u32, blocks: u32| json!({"t": at, "in": blocks * 1000, "out": 1, "api_time": 1, "hash_ids": (0..blocks).collect::<Vec<_>>()});
    let requests = [step(0, 900), step(1, 1500)];
    let place = place_with(&[
        json!({"id": "long", "block_size": 1000, "hash_id_scope": "local", "requests": requests}),
    ]);
    let mock = Mock::healthy();
    replay(&place, &mock.url, "--run-id a");
    let seen = mock.seen();
    assert_eq!(
        (seen[0].words(), seen[1].words(), seen[1].shares_with(&seen[0])),
        (900_000, 1_500_000, 900_000)
    );
}

#[test]
fn lengths_are_in_the_servers_tokens() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        wire.tokens(request.limit())?;
        wire.finish(Some((request.words() * 2 + 5, request.limit())))
    });
    let report = replay(&place_with(&[growing("job", 40, 0.0)]), &mock.url, "--warmup 3");
    // The prompts have 11, 19, … 323 tokens.
    assert_eq!(report["tokens"]["input"], 40 * (11 + 323) / 2);
}

#[test]
fn each_replay_has_its_own_text_and_its_own_id() {
    let (place, mock) = (place_with(&[growing("job", 3, 0.0)]), Mock::healthy());
    replay(&place, &mock.url, "--concurrency 2 --requests 12 --run-id a");
    let sessions: Vec<_> = by_session(mock.seen()).into_iter().collect();
    assert_eq!(
        sessions.iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>(),
        ["a-t0", "a-t1", "a-t2", "a-t3"]
    );
    for (at, (_, own)) in sessions.iter().enumerate() {
        assert_eq!(own[2].shares_with(&own[1]), 16);
        assert!(sessions[..at].iter().all(|(_, other)| own[2].shares_with(&other[2]) == 0));
    }
}

#[test]
fn the_session_header_can_be_renamed_or_left_out() {
    let headers = |flags: &str| {
        let (place, mock) = (Place::new(), Mock::healthy());
        place.run(&mock.url, &format!("--requests 2 --concurrency 1 --run-id a {flags}"));
        let all = mock.seen().remove(1).headers.into_iter();
        let own = all.filter(|(name, _)| name.starts_with("x-") && name != "x-request-id");
        own.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(headers(""), "");
    assert_eq!(headers("--turns 2"), "x-session-id: a-t0");
    assert_eq!(headers("--turns 2 --session-header none"), "");
    assert_eq!(headers("--session-header X-Route"), "x-route: a-t1");
    assert_eq!(headers("--turns 2 --header X-Session-ID:mine"), "x-session-id: mine");
    for name in ["Content-Length", "a:b", "Host"] {
        let error = Place::new().error(&format!("run --dry-run --session-header {name}"), 2);
        assert_mentions(&error, &["--session-header", "X-Session-ID"]);
    }
}

#[test]
fn think_time_is_kept_or_capped() {
    for (think, flags, wait_ms) in
        [(0.2, "", 200), (3000.0, "--max-think 50ms", 50), (3.0, "--speed 100", 30)]
    {
        let (place, mock) = (place_with(&[growing("job", 2, think)]), Mock::healthy());
        replay(&place, &mock.url, flags);
        let (due, ended) = (&place.records("due")[1]["due_ns"], &place.records("end")[0]["ended_ns"]);
        assert_eq!(due.as_i64().unwrap() - ended.as_i64().unwrap(), wait_ms * 1_000_000, "{flags}");
    }
}

#[test]
fn a_failed_request_cancels_no_later_one() {
    let mock = Mock::new(|request, wire| match request.limit() {
        2 => wire.refuse("500 Internal Server Error", "out of memory"),
        _ => wire.answer(request),
    });
    let report = replay(&place_with(&[with_subagents()]), &mock.url, "--max-think 0s");
    assert_eq!((bridge(&report), &report["sessions"]["good"]), ([6, 5, 1, 0, 0, 0, 5], &json!(0)));
    assert_eq!(by_limit(&mock)[2].words(), 27);
}

#[test]
fn agents_start_part_way_with_a_warm_cache() {
    let (place, mock) = (place_with(&[growing("job", 200, 0.05)]), Mock::caching());
    let report = replay(&place, &mock.url, "--concurrency 4 --duration 300ms --warmup 1ms");
    assert_eq!(report["manifest"]["workload"]["starts_midway"], true);
    let sessions = by_session(mock.seen());
    let quarters: BTreeSet<_> =
        sessions.values().take(4).map(|sent| (sent[0].words() - 11) / 8 * 4 / 199).collect();
    assert!(quarters.len() >= 3, "{quarters:?}");
    for sent in sessions.values().take(4).filter(|sent| sent.len() > 1) {
        assert_eq!((sent[0].limit(), sent[1].words()), (1, sent[0].words() + 8));
        assert!(sent[1].shares_with(&sent[0]) >= sent[0].words() - 3);
    }
    assert!(figure(&report, "ideal_cache_hit_share") > 0.9, "{}", report["figures"]);
}

#[test]
fn with_no_warm_up_an_agents_first_request_is_cold_even_for_an_ideal_cache() {
    let (place, mock) = (place_with(&[growing("job", 200, 0.0)]), Mock::caching());
    replay(&place, &mock.url, "--concurrency 1 --duration 200ms --seed 1");
    let dues = place.records("due");
    let input = dues[0]["target_input_tokens"].as_u64().unwrap();
    assert!(dues[0]["session"]["step"].as_u64() > Some(1));
    assert_eq!(
        (&dues[0]["ideal_cached_tokens"], &dues[1]["ideal_cached_tokens"]),
        (&json!(0), &json!(input - 3))
    );
}

#[test]
fn shards_keep_each_session_together() {
    let (place, mocks) = (growing_sessions(&[2, 3, 4, 5]), [Mock::healthy(), Mock::healthy()]);
    for (shard, mock) in mocks.iter().enumerate() {
        let flags = format!("--trace trace.json --warmup 0 --run-id a --shard {shard}/2 --out {shard}");
        place.json(&format!("run --url {} {flags}", mock.url));
    }
    let sizes = mocks.map(|mock| by_session(mock.seen()).values().map(Vec::len).collect::<Vec<_>>());
    assert_eq!(sizes, [[2, 4], [3, 5]]);
}

/// A server whose context holds a growing session's first three requests.
pub fn small_server() -> Mock {
    let models = json!({"data": [{"id": "mock", "max_model_len": 32}]});
    Mock::start(
        None,
        Arc::new(move |request, wire| match request.line.starts_with("GET /v1/models") {
            true => wire.status("200 OK", &models),
            false => wire.refuse("404 Not Found", "no such route"),
        }),
        Arc::new(|request, wire| wire.answer(request)),
    )
}

#[test]
fn a_session_that_outgrows_the_context_is_refused_by_name() {
    let (place, mock) = (growing_sessions(&[2, 5]), small_server());
    let error = place.error(&format!("run --url {} --trace trace.json", mock.url), 2);
    assert_mentions(
        &error,
        &["trace.json, session job-5, entry 4", "2 requests of 1 session", "context of 45 tokens"],
    );
    assert!(mock.seen().is_empty());
}

#[test]
fn a_sweep_counts_agents_and_a_rate_counts_sessions() {
    let (place, mock) = (growing_sessions(&[3]), Mock::healthy());
    let flags = "--trace trace.json --warmup 0 --requests 9";
    let sweep = place.json(&format!("sweep --url {} {flags} --concurrency 1,3 --out sweep", mock.url));
    assert_eq!((sweep["stages"].as_array().unwrap().len(), by_session(mock.seen()).len()), (2, 6));
    assert_mentions(
        &String::from_utf8(place.output("report sweep").stdout).unwrap(),
        &["\nAgents ", "3 agents"],
    );
    let report = replay(&place, &mock.url, "--rate 100 --requests 9");
    assert_eq!((&report["sessions"]["entered"], &report["tasks"]["entered"]), (&json!(3), &json!(9)));
}

#[test]
fn a_simulation_plays_each_session_of_a_trace_once() {
    let place = growing_sessions(&[3, 4]);
    place
        .write("p.json", json!({"format": 1, "replica": {"slots": 4, "costs_ms": {"step": 10}}}).to_string());
    let report = place
        .json("simulate --profile p.json --trace trace.json --prefix-cache on --block-tokens 1 --out out");
    assert_eq!((place.records("due").len(), &report["sessions"]["entered"]), (7, &json!(2)));
    assert_eq!(figure(&report, "cache_hit_share"), figure(&report, "ideal_cache_hit_share"));
}

#[test]
fn a_system_prompt_is_shared_by_every_request_on_top_of_its_own_tokens() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.run(&mock.url, "--system-tokens 300 --input-tokens 10 --turns 2 --requests 4 --concurrency 1");
    let systems: BTreeSet<_> = mock.seen().iter().map(|it| it.body["messages"][0].to_string()).collect();
    assert_eq!((systems.len(), mock.seen()[3].words()), (1, 300));
    let firsts = place.records("due").into_iter().filter(|due| due["turn"] == 1);
    let lengths: Vec<_> =
        firsts.map(|due| json!([due["target_input_tokens"], due["ideal_cached_tokens"]])).collect();
    assert_eq!(lengths, [json!([310, 0]), json!([310, 300])]);
}

#[test]
fn a_system_prompt_joins_a_datasets_own_and_is_saved_with_the_text() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.write("system.txt", "Ours.\n");
    place.write("rows.jsonl", json!({"system": "Theirs.", "prompt": "Hello"}).to_string());
    place.run(&mock.url, "--dataset rows.jsonl --system system.txt --save-text");
    assert_eq!(mock.seen()[0].body["messages"][0], json!({"role": "system", "content": "Ours.\n\nTheirs."}));
    assert_eq!(place.records("end")[0]["prompt"], "Ours.\n\nTheirs.\n\nHello");
    place.write("system.txt", "\n");
    assert_mentions(&place.error("run --dry-run --system system.txt", 2), &["system.txt", "empty"]);
}
