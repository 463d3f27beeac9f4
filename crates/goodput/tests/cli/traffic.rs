//! Traces, shapes, conversations, shared prefixes and mixes.

use serde_json::{Value, json};

use crate::mock::{Mock, Request, pause};
use crate::{Place, assert_mentions, bridge, findings};

/// Of the measured tasks, in milliseconds from the first.
fn dues(place: &Place) -> Vec<i64> {
    let measured = place.records("due").into_iter().filter(|due| due["phase"] == "measured");
    let dues: Vec<_> = measured.map(|due| due["due_ns"].as_i64().unwrap()).collect();
    dues.iter().map(|due| (due - dues[0] + 500_000) / 1_000_000).collect()
}

fn replay(place: &Place, flags: &str) -> (Vec<i64>, Vec<Request>) {
    let mock = Mock::healthy();
    let _ = std::fs::remove_dir_all(place.path("out"));
    place.json(&format!("run --url {} --warmup 0 --out out --trace {flags}", mock.url));
    let mut seen = mock.seen();
    seen.sort_by_key(|request| request.headers["x-request-id"].clone());
    (dues(place), seen)
}

fn lengths(seen: &[Request]) -> Vec<(u64, u64)> {
    seen.iter().map(|request| (request.words(), request.limit())).collect()
}

#[test]
fn each_published_format_and_any_ledger_replay_the_same_requests() {
    let place = Place::new();
    let azure = "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 23:59:59.5000000,30,3\r\n2023-11-17 00:00:00.5000000,10,1\r\n2023-11-17 00:00:03.5000000,20,2\r\n";
    let mooncake = [(4000, 20, 2), (0, 30, 3), (1000, 10, 1)].map(|(at, input, output)| {
        json!({"timestamp": at, "input_length": input, "output_length": output, "hash_ids": [at]}).to_string()
    });
    let burst = "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,ChatGPT,30,3,33,API log\n6,GPT-4,10,1,11,API log\n9,GPT-4,20,2,22,API log\n";
    let retried = "task_id,attempt,submitted_s,status,input_tokens,output_tokens\na,1,7,failed,30,0\na,2,7.5,ok,30,3\nb,1,8,ok,10,1\nc,1,11,ok,20,2\n";
    let expected = (vec![0, 50, 200], vec![(30, 3), (10, 1), (20, 2)]);
    for trace in [azure, &mooncake.join("\n"), burst, retried] {
        place.write("trace", trace);
        let (dues, seen) = replay(&place, "trace --speed 20");
        assert_eq!((dues, lengths(&seen)), expected, "{trace}");
    }
    std::fs::rename(place.path("out"), place.path("earlier")).unwrap();
    let (dues, seen) = replay(&place, "earlier");
    assert_eq!((dues, lengths(&seen)), expected);

    let (dues, seen) = replay(&place, "trace --slice 1s..5s --rate 10");
    assert_eq!((dues, lengths(&seen)), (vec![0, 100], vec![(10, 1), (20, 2)]));
}

#[test]
fn prompts_share_just_the_blocks_that_their_trace_names() {
    let place = Place::new();
    let rows = [[1, 2, 3], [1, 2, 4], [1, 5, 6], [7, 8, 9]].map(|ids| {
        json!({"timestamp": 0, "input_length": 1100, "output_length": 1, "hash_ids": ids}).to_string()
    });
    place.write("trace", rows.join("\n"));
    let (_, seen) = replay(&place, "trace");
    // Two blocks may open with the same word by chance.
    let shared = seen.iter().map(|request| request.shares_with(&seen[0]) / 4 * 4);
    assert_eq!(shared.collect::<Vec<_>>(), [1100, 1024, 512, 0]);
}

#[test]
fn steps_begin_where_warm_up_ends() {
    let (place, mock) = (Place::new(), Mock::healthy());
    for warmup in ["200ms", "5"] {
        let _ = std::fs::remove_dir_all(place.path("out"));
        place.run(
            &mock.url,
            &format!("--steps 10:200ms,0:100ms,50:100ms --arrival constant --warmup {warmup}"),
        );
        assert_eq!(dues(&place), [0, 100, 300, 320, 340, 360, 380], "{warmup}");
    }
}

#[test]
fn a_conversation_carries_the_real_answers_and_waits_to_think() {
    let mock = Mock::new(|request, wire| {
        if request.number == 4 {
            return wire.refuse("500 Internal Server Error", "no");
        }
        wire.open()?;
        wire.delta(json!({"reasoning_content": "hidden"}))?;
        wire.delta(json!({"content": format!("answer \"{}\"", request.number)}))?;
        wire.finish(Some((request.body["messages"].as_array().unwrap().len() as u64, 2)))
    });
    let place = Place::new();
    let report =
        place.run(&mock.url, "--turns 3 --think-time 40ms --concurrency 1 --requests 7 --input-tokens 5");
    let answers = |request: &Request| -> Vec<Value> {
        let messages = request.body["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == "assistant")
            .map(|message| message["content"].clone())
            .collect()
    };
    let said = |number: u32| json!(format!("answer \"{number}\""));
    let expected =
        [vec![], vec![said(0)], vec![said(0), said(1)], vec![], vec![said(3)], vec![said(3)], vec![]];
    assert_eq!(mock.seen().iter().map(answers).collect::<Vec<_>>(), expected);

    for (end, due) in place.records("end").iter().zip(&place.records("due")[1..]) {
        assert_eq!(due["due_ns"].as_i64().unwrap() - end["ended_ns"].as_i64().unwrap(), 40_000_000);
    }
    let turns = report["turns"].as_array().unwrap().iter();
    let turns = turns.map(|turn| {
        json!([
            turn["turn"],
            turn["tasks"]["entered"],
            turn["tasks"]["good"],
            turn["lengths"]["input"]["max"]
        ])
    });
    assert_eq!(turns.collect::<Value>(), json!([[1, 3, 3, 1.0], [2, 2, 1, 3.0], [3, 2, 2, 5.0]]));
}

#[test]
fn a_dialogue_s_recorded_answers_are_replaced_by_the_server_s() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let turns = [("gpt", "Welcome"), ("human", "one"), ("gpt", "recorded"), ("human", "two")];
    let dialogue = json!({"conversations": turns.map(|(from, value)| json!({"from": from, "value": value}))});
    place.write("d.json", json!([dialogue, {"conversations": []}]).to_string());
    place.run(&mock.url, "--dataset d.json --rate 100 --output-tokens 2");
    let said = |role, content| json!({"role": role, "content": content});
    assert_eq!(
        mock.seen()[1].body["messages"],
        json!([said("user", "one"), said("assistant", " a a"), said("user", "two")])
    );
    assert_eq!(mock.seen().len(), 2);
}

#[test]
fn the_chosen_share_of_each_prompt_is_cached_and_reported() {
    let (place, mock) = (Place::new(), Mock::caching());
    let report = place
        .run(&mock.url, "--input-tokens 100 --prefix-ratio 60% --concurrency 1 --requests 20 --warmup 4");
    assert_eq!(report["lengths"]["cached_share"], 0.6);
    assert!(!findings(&report).iter().any(|code| code.starts_with("cache")));
    let report = Place::new().run(&Mock::healthy().url, "--prefix-ratio 0.5 --requests 2");
    assert!(findings(&report).contains(&"cache_unreported"));
}

#[test]
fn each_class_has_its_share_its_model_and_its_own_promise() {
    let mock = Mock::new(|request, wire| {
        pause(2);
        wire.answer(request)
    });
    let place = Place::new();
    let classes = r#"
        [[run.class]]
        name = "chat"
        weight = 3
        input-tokens = 10
        slo = { ttft = "1m" }
        [[run.class]]
        name = "batch"
        model = "lora-b"
        output_tokens = 5
        slo = "e2e=1ms"
    "#;
    place.write("mix.toml", classes);
    assert_mentions(&place.error(&Place::run_flags(&mock.url, "--config mix.toml"), 3), &["lora-b"]);
    let report = place.run(&mock.url, "--config mix.toml --unlisted-model --requests 100 --input-tokens 30");
    let count = |model: &str, words, limit| {
        mock.seen()
            .iter()
            .filter(|it| it.body["model"] == model && (it.words(), it.limit()) == (words, limit))
            .count()
    };
    assert_eq!((count("mock", 10, 20), count("lora-b", 30, 5)), (75, 25));
    assert_eq!((bridge(&report)[6], &report["tokens"]["good"]), (75, &json!(1500)));
    let classes = report["classes"].as_array().unwrap().iter();
    let classes = classes.map(|class| {
        json!([class["name"], class["slo"], class["tasks"]["good"], class["tokens"]["generated"]])
    });
    assert_eq!(
        classes.collect::<Value>(),
        json!([["batch", "e2e=1ms", 0, 125], ["chat", "ttft=60s", 75, 1500]])
    );
    assert!(findings(&report).contains(&"class_misses"));
    assert_eq!(bridge(&place.json("report out --slo e2e=1m"))[6], 100);
}

#[test]
fn flags_that_contradict_each_other_name_the_fix() {
    for (flags, phrase) in [
        ("--trace t.csv --concurrency 2", "two ways to set the load"),
        ("--ramp 1..5 --rate 2", "both set the rate"),
        ("--steps 1:1s --requests 5", "--duration"),
        ("--speed 2", "--trace"),
        ("--concurrency 1,2", "goodput sweep"),
        ("--dataset d.txt --input-tokens 5", "sent unchanged"),
        ("--preset chat --quality builtin", "--class"),
        ("--grader regex", "nothing to grade"),
        ("--class colour=red", "weight"),
        ("--class weight=0", "above 0"),
        ("--class weight=5000 --class weight=1", "thousandth"),
    ] {
        let place = Place::new();
        place.write("t.csv", "time_s,input_tokens,output_tokens\n0,10,2\n1,20,3\n");
        assert_mentions(&place.error(&format!("run --dry-run {flags}"), 2), &[phrase]);
    }
}

#[test]
fn a_pause_that_opens_the_steps_is_inside_the_window() {
    let report = Place::new().run(&Mock::healthy().url, "--steps 0:500ms,20:500ms --arrival constant");
    assert!(matches!(report["tasks"]["entered"].as_u64(), Some(9..=11)), "{}", report["tasks"]);
}
