//! Traces of agents in each published format: what a dry run makes of them, and which are refused.

use std::io::Write;

use serde_json::{Value, json};

use super::lines;
use crate::{Place, assert_mentions, findings};

fn with_trace(contents: impl AsRef<[u8]>) -> Place {
    let place = Place::new();
    place.write("trace", contents);
    place
}

fn forecast(contents: impl AsRef<[u8]>, flags: &str) -> Value {
    with_trace(contents).json(&format!("run --dry-run --trace trace {flags}"))
}

fn refusal(contents: impl AsRef<[u8]>) -> String {
    with_trace(contents).error("run --dry-run --trace trace", 2)
}

/// The sessions, requests, input tokens and ideal hit tokens.
fn totals(forecast: &Value) -> [u64; 4] {
    let [sessions, requests, input] =
        [&forecast["sessions"], &forecast["tasks"], &forecast["tokens"]["input"]]
            .map(|it| it.as_u64().unwrap());
    let hits = forecast["ideal_cache_hit_share"].as_f64().unwrap() * input as f64;
    [sessions, requests, input, hits.round() as u64]
}

/// The shortest and the longest of `think_ms` or `tool_ms`.
fn pauses(forecast: &Value, kind: &str) -> [f64; 2] {
    ["min", "max"].map(|end| forecast["session_shape"][kind][end].as_f64().unwrap())
}

/// A request of Weka's that takes 2 s, with 3 tokens after its last full block of 10.
fn call(t: f64, ids: &[u32], stop: &str) -> Value {
    json!({"t": t, "type": "n", "in": ids.len() * 10 + 3, "out": 5, "hash_ids": ids, "api_time": 2.0, "stop": stop})
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

fn weka(requests: impl Into<Value>) -> Value {
    json!({"id": "job", "block_size": 10, "hash_id_scope": "local", "requests": requests.into()})
}

fn subagent(t: f64, seconds: u32, requests: [Value; 2]) -> Value {
    json!({"t": t, "type": "subagent", "status": "completed", "duration_ms": seconds * 1000, "requests": requests})
}

/// Two subagents start at 3 s and end at 10 s and 20 s. Their parent goes on at 27 s.
fn forked(is_agentx: bool) -> Value {
    let child = |own: u32, ends: f64| {
        let (stamp, clock) = if is_agentx { (3.0, 3.0) } else { (ends, 0.0) };
        let requests =
            [call(clock, &[7, own], "tool_use"), call(clock + ends - 5.0, &[7, own, own + 1], "end_turn")];
        subagent(stamp, ends as u32 - 3, requests)
    };
    let joined = with(call(27.0, &[1, 2, 3], "end_turn"), "think_time", if is_agentx { 7.0 } else { 25.0 });
    weka([call(0.0, &[1, 2], "tool_use"), child(20, 10.0), child(30, 20.0), joined])
}

#[test]
fn a_parent_waits_only_for_what_is_left_after_its_subagents_on_either_clock() {
    for is_agentx in [false, true] {
        let forecast = forecast(forked(is_agentx).to_string(), "");
        assert_eq!(totals(&forecast), [1, 6, 168, 70]);
        let shape = &forecast["session_shape"];
        assert_eq!([&shape["subagents"], &shape["subagent_requests"], &shape["resets"]], [2, 4, 0]);
        // The subagents' own tools took 3 s and 13 s, and the parent's last 7 s.
        assert_eq!((pauses(&forecast, "tool_ms"), &shape["tool_ms"]["p50"]), ([3e3, 13e3], &json!(7e3)));
        assert!(findings(&forecast).is_empty());
    }
}

#[test]
fn a_parent_does_not_wait_for_a_subagent_in_the_background() {
    let requests = [call(0.0, &[7], "tool_use"), call(3.0, &[7, 8], "end_turn")];
    let marker =
        with(with(subagent(2.0, 0, requests), "status", "async_launched"), "duration_ms", Value::Null);
    let trace = weka([call(0.0, &[1], "tool_use"), marker, call(32.0, &[1, 2], "end_turn")]);
    assert_eq!(pauses(&forecast(trace.to_string(), ""), "tool_ms"), [1e3, 30e3]);
}

#[test]
fn think_time_is_a_persons_only_after_a_final_answer_and_never_exceeds_the_gap() {
    let untimed = with(call(50.0, &[1, 2], ""), "api_time", Value::Null);
    let next =
        with(with(call(56.0, &[1, 2, 3], "end_turn"), "think_time", 54.0), "input_types", json!(["text"]));
    let trace = weka([call(0.0, &[1], "end_turn"), with(untimed, "think_time", 47.5), next]);
    let forecast = forecast(trace.to_string(), "");
    assert_eq!([pauses(&forecast, "think_ms"), pauses(&forecast, "tool_ms")], [[47.5e3; 2], [6e3; 2]]);
}

#[test]
fn a_reset_keeps_only_its_own_blocks_and_an_empty_reply_counts_as_recorded() {
    let ids: [&[u32]; 4] = [&[1, 2, 3, 4], &[1, 2, 3, 5], &[1, 6], &[1, 2, 3, 4, 7]];
    let calls = (0..).zip(ids).map(|(at, ids)| with(call(f64::from(at * 9), ids, "tool_use"), "out", at));
    let forecast = forecast(weka(calls.collect::<Vec<_>>()).to_string(), "");
    assert_eq!(totals(&forecast), [1, 4, 162, 80]);
    assert_eq!([&forecast["session_shape"]["resets"], &forecast["tokens"]["output"]], [1, 6]);
}

#[test]
fn a_folder_an_array_and_lines_hold_the_same_sessions_whose_ids_are_local_unless_global() {
    for (scope, hits) in [("local", 140), ("global", 220)] {
        let session = with(forked(false), "hash_id_scope", scope);
        let place = with_trace(format!("{:#}", json!([session, session])));
        place.write("lines", lines([session.clone(), session.clone()]));
        std::fs::create_dir(place.path("all")).unwrap();
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(session.to_string().as_bytes()).unwrap();
        place.write("all/a.json.gz", packed.finish().unwrap());
        place.write("all/b.json", format!("\u{feff}{session:#}"));
        place.write("all/README.md", "Two sessions.");
        for name in ["trace", "lines", "all"] {
            assert_eq!(
                totals(&place.json(&format!("run --dry-run --trace {name}"))),
                [2, 12, 336, hits],
                "{name}"
            );
        }
        place.write("all/c.json", r#"{"id": "cut", "block_si"#);
        assert_mentions(&place.error("run --dry-run --trace all", 2), &["c.json", "not valid JSON"]);
    }
}

#[test]
fn a_wrong_entry_of_wekas_is_refused_with_its_place() {
    for (key, value, phrase) in [
        ("t", json!(4), "time runs backwards"),
        ("in", json!(95), "it has 2, and 95 tokens in blocks of 10 need 9 or 10"),
        ("hash_ids", json!([1, 2, 3, 4]), "--map block_size"),
        ("out", json!(-1), "`out` is -1"),
        ("in", Value::Null, "no `in`"),
        ("type", json!("x"), "n, s or subagent"),
    ] {
        let marker = subagent(30.0, 20, [call(5.0, &[1], ""), with(call(9.0, &[1, 2], ""), key, value)]);
        let error = refusal(weka([call(0.0, &[1], ""), marker]).to_string());
        assert_mentions(&error, &["trace, session `job`, requests[1].requests[1]:", phrase]);
    }
    let unknown = weka([with(call(0.0, &[1], ""), "image_tokens", 5)]);
    assert_eq!(findings(&forecast(unknown.to_string(), "")), ["unread_columns"]);
}

/// Rows of Bailian's from their id, parent, time and block ids. The last block holds 4 of its 16 tokens.
fn bailian(rows: &[(u32, i32, f64, &[u32])]) -> String {
    lines(rows.iter().map(|&(id, parent, at, ids)| {
        json!({"chat_id": id, "parent_chat_id": parent, "timestamp": at, "input_length": ids.len() * 16 - 12,
               "output_length": 3, "type": "text", "hash_ids": ids})
    }))
}

#[test]
fn bailians_sessions_are_trees_that_share_whole_prefixes_across_the_file() {
    let forecast = forecast(
        bailian(&[
            (3, 1, 9.0, &[1, 2, 5, 6]),
            (1, -1, 0.0, &[1, 2, 3]),
            (2, -1, 4.0, &[8, 2, 3]),
            (4, 1, 20.0, &[1, 2, 5, 7]),
            (5, 77, 30.0, &[1, 9]),
        ]),
        "",
    );
    assert_eq!(totals(&forecast), [3, 5, 196, 96]);
    assert_eq!((pauses(&forecast, "think_ms"), findings(&forecast)), ([9e3, 20e3], vec!["missing_parents"]));
}

#[test]
fn bailians_input_holds_its_history_even_with_no_ids() {
    let rows = bailian(&[(1, -1, 0.0, &[1, 2]), (2, 1, 9.0, &[1, 2, 3])]);
    assert_eq!(totals(&forecast(rows, "--map ignore=hash_ids")), [1, 2, 56, 20]);
}

#[test]
fn a_report_on_wekas_sessions_says_to_replay_them() {
    let session = with(with(forked(false), "tool_tokens", 20), "system_tokens", 10);
    let timed = weka([0.0, 5.0].map(|at| with(with(call(at, &[1], "end_turn"), "ttft", 1.5), "model", "m")));
    let sessions = [session.clone(), session.clone()];
    for contents in [format!("{session:#}"), timed.to_string(), json!(sessions).to_string(), lines(sessions)]
    {
        assert_mentions(&with_trace(contents).error("report trace", 2), &["agents' sessions", "--trace"]);
    }
}

#[test]
fn wekas_own_keys_may_follow_a_long_list_of_requests() {
    let ids = Vec::from_iter(100_000..140_000);
    let requests = json!([call(0.0, &ids, "tool_use"), call(5.0, &ids, "end_turn")]);
    let trace = format!(r#"{{"requests": {requests}, "block_size": 10, "hash_id_scope": "local"}}"#);
    assert_eq!(totals(&forecast(trace, "")), [1, 2, 800_006, 400_000]);
}

#[test]
fn the_ideal_hit_share_is_of_what_would_be_sent() {
    let trace = forked(false).to_string();
    // A second pass is salted, and a system prompt is new only once.
    assert_eq!(totals(&forecast(&trace, "--requests 12 --concurrency 1")), [2, 12, 336, 140]);
    assert_eq!(totals(&forecast(&trace, "--system-tokens 100")), [1, 6, 768, 570]);
    let dry =
        |flags: &str| Place::new().json(&format!("run --dry-run --requests 4 --input-tokens 100 {flags}"));
    assert_eq!(totals(&dry("--turns 2 --output-tokens 10")), [2, 4, 620, 200]);
    assert_eq!(totals(&dry("--prefix-ratio 0.5")), [4, 4, 400, 150]);
    let plain = dry("");
    assert_eq!([&plain["ideal_cache_hit_share"], &plain["session_shape"]], [&Value::Null; 2]);
}

#[test]
fn a_tables_cycle_backward_time_misfit_or_repeated_id_is_refused_with_its_row() {
    let first: (_, _, _, &[u32]) = (1, -1, 5.0, &[1, 2]);
    for (rows, phrases) in [
        ([first, (2, 3, 6.0, &[1]), (3, 2, 7.0, &[1])], ["row 2:", "cycle"]),
        ([first, (2, 1, 9.0, &[1]), (3, 2, 7.0, &[1])], ["row 3:", "before row 2"]),
        ([first, (2, 1, 6.0, &[1]), (2, 1, 7.0, &[1])], ["row 3:", "the same id"]),
    ] {
        assert_mentions(&refusal(bailian(&rows)), &phrases);
    }
    let row = |tokens: u32, ids: &[u32]| json!({"session_id": "a", "input_length": tokens, "output_length": 1, "hash_ids": ids});
    for wrong in [row(600, &[1, 2, 3, 4, 5]), row(4000, &[1, 2])] {
        assert_mentions(&refusal(lines([row(600, &[1, 2]), wrong])), &["row 2:", "blocks of 512"]);
    }
}

#[test]
fn misfit_ids_are_refused_where_no_session_has_a_second_turn() {
    let row = |id: u32, ids: &[u32]| json!({"chat_id": id, "parent_chat_id": -1, "timestamp": id, "input_length": 40, "output_length": 2, "hash_ids": ids});
    let rows = [row(1, &[1, 2, 3]), row(2, &[1, 2, 4, 5, 6, 7])];
    assert_mentions(&refusal(lines(rows)), &["row 2:", "blocks of 16"]);
}

#[test]
fn turns_whose_numbers_repeat_go_in_order_of_time() {
    let rows =
        "session_id,time_s,input_tokens,output_tokens,turn\na,0,9,2,1\na,1,9,2,2\na,3,9,2,1\na,6,9,2,2\n";
    let forecast = forecast(rows, "--max-think 1m");
    assert_eq!((&forecast["tasks"], pauses(&forecast, "think_ms")), (&json!(4), [1e3, 3e3]));
}

#[test]
fn a_turns_length_is_whole_or_new_as_its_ids_or_the_user_say() {
    let trace = |later: [u32; 2]| {
        let row = |ids| json!({"session_id": "a", "delay": 250, "input_length": 1024, "output_length": 10, "hash_ids": ids});
        lines([row([1, 2]), row(later)])
    };
    assert_eq!(totals(&forecast(trace([1, 3]), "")), [1, 2, 2048, 512]);
    assert_eq!(totals(&forecast(trace([3, 4]), "")), [1, 2, 3082, 1024]);
    let reset = forecast(trace([3, 4]), "--map turn_input=whole");
    assert_eq!((totals(&reset), pauses(&reset, "think_ms")), ([1, 2, 2048, 0], [250.0; 2]));
    let flat = trace([1, 3]).replace(r#""session_id":"a""#, r#""time_s":0"#);
    assert_eq!(totals(&forecast(flat, "--map ignore=delay")), [2, 2, 2048, 512]);
}

#[test]
fn a_tables_sessions_may_be_in_any_order_and_in_several_files() {
    let place = Place::new();
    std::fs::create_dir(place.path("all")).unwrap();
    let header = "session_id,time_s,prefix_tokens,input_tokens,output_tokens";
    place.write("all/1.csv", format!("{header}\na,7,30,90,1\na,2,0,40,1\n"));
    place.write("all/2.csv", format!("{header}\nb,3,0,50,1\n"));
    let forecast = place.json("run --dry-run --trace all");
    assert_eq!((totals(&forecast), pauses(&forecast, "think_ms")), ([2, 3, 180, 30], [5e3; 2]));
    assert!(findings(&forecast).is_empty());
    // With no prefixes, each row is sent at its own time, and the ids only group them.
    let grouped = place.json("run --dry-run --trace all/1.csv --map ignore=prefix_tokens");
    assert_eq!([&grouped["sessions"], &grouped["tasks"]], [1, 2]);
}

#[test]
fn tracelabs_rounds_go_in_order_of_time_and_hit_no_more_than_the_replay_has_sent() {
    let round = |session: &str, kind: &str, [start, end]: [u32; 2], input: u32, cached: u32| {
        let event = |kind: &str, second: u32| json!({"event_type": kind, "timestamp": format!("2026-01-05T10:00:{second:02}Z")});
        json!({"session_id": session, "round_index": 0, "input_tokens_total": input, "prefix_tokens": cached, "output_tokens": 4,
               "timing_events": [event(kind, start - 1), event(kind, start), event("text", end), event("usage_report", 59)]})
    };
    let forecast = forecast(
        lines([
            round("a", "user_message", [40, 45], 300, 20),
            round("a", "user_message", [1, 5], 100, 80),
            round("b", "user_message", [2, 3], 50, 50),
            round("a", "tool_result", [8, 10], 200, 130),
        ]),
        "",
    );
    assert_eq!(totals(&forecast), [2, 4, 650, 120]);
    assert_eq!([pauses(&forecast, "think_ms"), pauses(&forecast, "tool_ms")], [[30e3; 2], [3e3; 2]]);
}

/// A conversation of MLPerf's in which every word is estimated as one token.
fn mlperf() -> Vec<Value> {
    let call =
        |id: &str| json!({"id": id, "type": "function", "function": {"name": "ls", "arguments": "{}"}});
    let result = |id: &str| json!({"tool_call_id": id, "content": "a b c"});
    let tools = json!([{"type": "function", "function": {"name": "ls"}}]);
    let rows = [
        json!({"role": "user", "content": "a b c d", "system": "a b", "tools": tools}),
        json!({"role": "assistant", "reasoning_content": "a b c d e", "tool_calls": [call("x"), call("y")]}),
        json!({"role": "tool", "tool_results": [result("x"), result("y")], "delay_seconds": 0.02}),
        json!({"role": "assistant", "content": "a b"}),
        json!({"role": "user", "content": "a", "delay_seconds": 0.05}),
        json!({"role": "assistant", "content": "a"}),
    ];
    let rows = (1..).zip(rows).map(|(turn, row)| with(with(row, "turn", turn), "conversation_id", "c"));
    [json!({"_type": "dataset_metadata", "name": "small"})].into_iter().chain(rows).collect()
}

#[test]
fn each_of_mlperfs_user_and_tool_rows_is_a_request_with_the_recorded_history() {
    let forecast = forecast(lines(mlperf()), "");
    assert_eq!((totals(&forecast), &forecast["tokens"]["output"]), ([1, 3, 6 + 19 + 22, 6 + 19], &json!(10)));
    assert_eq!([pauses(&forecast, "think_ms"), pauses(&forecast, "tool_ms")], [[50.0; 2], [20.0; 2]]);
    assert_eq!((&forecast["exact"], findings(&forecast)), (&json!(false), vec![]));

    let (_, seen) = super::sent(&with_trace(lines(mlperf())), "--trace trace --requests 3");
    let last = &seen[2].body;
    let roles: Vec<_> =
        last["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user"]);
    let (calling, recorded) = (&last["messages"][2], mlperf());
    for key in ["tool_calls", "reasoning_content"] {
        assert_eq!(calling[key], recorded[2][key]);
    }
    assert_eq!((&last["messages"][4]["tool_call_id"], &last["tools"]), (&json!("y"), &recorded[1]["tools"]));
}

#[test]
fn a_missing_row_of_mlperfs_is_refused() {
    let mut rows = mlperf();
    rows.remove(2);
    assert_mentions(&refusal(lines(rows.clone())), &["row 3:", "turn 2 is missing"]);
    let unnumbered = rows.into_iter().map(|row| with(row, "turn", Value::Null));
    assert_mentions(&refusal(lines(unnumbered)), &["row 3:", "no call comes before it"]);
}

#[test]
fn mooncakes_messages_go_as_written_and_its_text_is_a_new_turn() {
    let said =
        |texts: &[&str]| texts.iter().map(|text| json!({"role": "user", "content": text})).collect::<Value>();
    let row = |key: &str, value: Value| json!({"session_id": "a", "output_length": 4, key: value});
    let payload = json!({"model": "other", "messages": said(&["a b c", "d e"]), "max_tokens": 9, "seed": 5});
    let written = [row("messages", said(&["a b c"])), row("payload", payload), row("messages", said(&["f"]))];
    assert_eq!(totals(&forecast(lines(written.clone()), "")), [1, 3, 9, 3]);
    let (_, seen) = super::sent(&with_trace(lines(written.clone())), "--trace trace --requests 3");
    // Each replay begins with its own few words of salt.
    let salt = seen[0].body["messages"][0]["content"].as_str().unwrap().strip_suffix("a b c").unwrap();
    assert_eq!(seen[1].body["messages"], said(&[&format!("{salt}a b c"), "d e"]));
    assert_eq!(seen[2].body["messages"], said(&[&format!("{salt}f")]));
    assert_eq!(
        (seen[1].limit(), &seen[1].body["seed"], &seen[1].body["model"]),
        (9, &json!(5), &json!("mock"))
    );

    let turns = ["a b c", "d e"].map(|text| row("text_input", text.into()));
    assert_eq!(totals(&forecast(lines(turns.clone()), "")), [1, 2, 3 + 9, 3]);
    assert_mentions(&refusal(lines([written[0].clone(), turns[1].clone()])), &["row 2:", "one way"]);
}

#[test]
fn the_text_of_a_dry_run_gives_the_sessions_their_subagents_and_the_ideal_hit_share() {
    let output = with_trace(forked(false).to_string()).output("run --dry-run --trace trace");
    let text = String::from_utf8(output.stdout).unwrap();
    assert_mentions(&text, &["1 session", "Subagents: 2", "resets: 0", "41.6%", "tool time (s)"]);
}

#[test]
fn the_agent_preset_follows_its_seed_and_fits_the_context() {
    let place = Place::new();
    let preset = |flags: &str| place.json(&format!("run --dry-run --preset agent --requests 3000 {flags}"));
    let first = preset("--seed 1");
    assert_eq!(first, preset("--seed 1"));
    assert_ne!(first["tokens"], preset("--seed 2")["tokens"]);
    let server = super::with_context(4096);
    let small = preset(&format!("--url {}", server.url));
    for (forecast, context) in [(first, 200_000.0), (small, 4096.0)] {
        assert!((0.9..0.99).contains(&forecast["ideal_cache_hit_share"].as_f64().unwrap()), "{forecast}");
        assert!((context * 0.8..context).contains(&forecast["lengths"]["input"]["max"].as_f64().unwrap()));
        assert!(findings(&forecast).is_empty());
    }
}
