//! `--check-output`, against servers that corrupt their answers under load, always, or never.

use std::collections::HashSet;
use std::io;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::mock::{Mock, Wire};
use crate::simulator::Served;
use crate::{Place, assert_mentions, bridge, figure, findings};

const HEALTHY: &str = "Paris is the capital of France.";

fn say(wire: &mut Wire, text: &str) -> io::Result<()> {
    wire.open()?;
    wire.delta(json!({"content": text}))?;
    wire.finish(Some((1, 10)))
}

/// Of its first so many requests, every fourth loops.
fn looping(requests: usize) -> Mock {
    Mock::new(move |request, wire| {
        let loops = request.number < requests && request.number % 4 == 0;
        say(wire, &if loops { "I am sorry. ".repeat(20) } else { HEALTHY.into() })
    })
}

fn counts(report: &Value) -> Value {
    let check = &report["output_check"];
    let pair = |name: &str| [&check[name]["corrupted"], &check[name]["checked"]];
    json!([pair("load"), pair("idle"), check["worse_under_load"]])
}

fn printed(place: &Place, arguments: &str) -> String {
    let text = String::from_utf8(place.output(arguments).stdout).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn corrupted_answers_are_misses_and_the_idle_sample_shows_that_load_made_them() {
    let (place, mock) = (Place::new(), looping(40));
    let report = place.run(&mock.url, "--check-output --requests 40 --concurrency 4");
    assert_eq!(counts(&report), json!([[10, 40], [0, 30], true]));
    assert_eq!(bridge(&report), [40, 40, 0, 0, 0, 0, 30]);
    assert_eq!(report["tokens"], json!({"input": 40, "generated": 400, "good": 300}));
    assert_eq!([&report["misses"]["corrupted"], &report["misses"]["quality"]], [10, 0]);

    let seen = mock.seen();
    let [load, idle] =
        [&seen[..40], &seen[40..]].map(|all| HashSet::<_>::from_iter(all.iter().map(|it| it.prompt())));
    assert!(idle.len() == 30 && idle.is_subset(&load));
    assert!(seen.iter().all(|request| request.body.get("ignore_eos").is_none()));

    assert_mentions(
        &printed(&place, "report out"),
        &[
            "10 had corrupted output (loop 10)",
            "Load made corruption worse",
            "0 of 30 answers",
            "inspect out --wrong",
        ],
    );
    assert_mentions(&printed(&place, "report out --lang zh"), &["负载加重了输出损坏", "循环重复"]);
    assert!(place.output("verify out/report.json").status.success());
    assert_eq!(place.json("report out --window 0s..1h")["tasks"]["entered"], 40);
    let wrong = &place.json("inspect out --wrong")["wrong"];
    assert_eq!((&wrong["count"], &wrong["requests"][0]["reasons"]), (&json!(10), &json!(["loop"])));
    assert_mentions(&printed(&place, "inspect out --wrong"), &["loop (rule repetition)"]);

    place.json("report out --csv table.csv");
    assert_eq!(std::fs::read_to_string(place.path("table.csv")).unwrap().matches(",false,loop").count(), 10);
    assert_eq!(figure(&place.json("report table.csv"), "attainment"), 0.75);
    assert!(!std::fs::read_to_string(place.path("out/ledger.jsonl")).unwrap().contains("sorry"));
}

#[test]
fn a_server_that_corrupts_as_often_when_idle_is_not_blamed_on_load() {
    let report = Place::new().run(&looping(usize::MAX).url, "--check-output --requests 40");
    assert_eq!((counts(&report), figure(&report, "attainment")), (json!([[10, 40], [8, 30], false]), 0.75));
}

#[test]
fn nothing_is_checked_without_the_flag() {
    let (place, mock) = (Place::new(), looping(40));
    let report = place.run(&mock.url, "--requests 8");
    assert_eq!((bridge(&report)[6], mock.seen().len()), (8, 8));
    assert_eq!((report.get("output_check"), report["misses"].get("corrupted")), (None, None));
    assert_mentions(&place.error(&format!("run --url {} --idle-time 5s", mock.url), 2), &["--check-output"]);
}

#[test]
fn an_idle_server_that_hangs_costs_only_the_idle_time() {
    let mock =
        Mock::new(|request, wire| if request.number < 4 { say(wire, &"!".repeat(40)) } else { wire.hang() });
    let report = Place::new().run(&mock.url, "--check-output --idle-time 300ms --requests 4");
    assert_eq!(
        (counts(&report), &report["run"]["state"]),
        (json!([[4, 4], [0, 0], null]), &json!("complete"))
    );
}

#[test]
fn a_leak_names_its_source_and_an_echo_of_the_own_prompt_is_none() {
    let (place, first) = (Place::new(), Mutex::new(None));
    let mock = Mock::new(move |request, wire| {
        let first = first.lock().unwrap().get_or_insert(request.prompt().to_owned()).clone();
        say(wire, if request.number == 5 { &first } else { request.prompt() })
    });
    let flags =
        "--check-output --idle-time 0s --concurrency 1 --requests 8 --input-tokens 40 --prefix-ratio 0.5";
    assert!(findings(&place.run(&mock.url, flags)).contains(&"leaked_text"));
    let wrong = &place.json("inspect out --wrong")["wrong"];
    assert_eq!((&wrong["count"], &wrong["requests"][0]["id"]), (&json!(1), &json!("t5")));
    assert_eq!(wrong["requests"][0]["output_check"]["source"], "t0");
}

#[test]
fn the_idle_sample_has_later_turns_as_they_were_sent() {
    let (place, mock) = (Place::new(), looping(6));
    let report = place.run(&mock.url, "--check-output --turns 3 --requests 6 --concurrency 1");
    assert_eq!(
        (counts(&report), &report["sessions"]["entered"]),
        (json!([[2, 6], [0, 30], true]), &json!(2))
    );
    let bodies: Vec<_> = mock.seen().iter().map(|request| request.body.to_string()).collect();
    assert_eq!(HashSet::<_>::from_iter(&bodies[..6]), HashSet::from_iter(&bodies[6..]));
}

#[test]
fn a_right_answer_that_then_loops_is_not_good() {
    let place = Place::new();
    place.write("tasks.csv", "prompt,expected\na,sorry\nb,Paris\nc,Rome\nd,Paris\ne,Rome\n");
    let flags =
        "--check-output --idle-time 0s --quality tasks.csv --grader contains --in-order --concurrency 1";
    let report = place.run(&looping(5).url, flags);
    assert_eq!(
        [&report["tasks"]["good"], &report["misses"]["quality"], &report["misses"]["corrupted"]],
        [2, 2, 2]
    );
    let wrong = place.json("inspect out --wrong")["wrong"]["requests"].clone();
    let reasons: Value = wrong.as_array().unwrap().iter().map(|it| it["reasons"].clone()).collect();
    assert_eq!(reasons, json!([["loop"], ["quality"], ["quality", "loop"]]));
}

#[test]
fn a_merge_keeps_every_shards_checks_and_the_first_shards_idle_sample() {
    let (place, mock) = (Place::new(), looping(40));
    for shard in [1, 0] {
        place.run(
            &mock.url,
            &format!("--check-output --requests 40 --run-id r --shard {shard}/2 --out all/{shard}"),
        );
    }
    let report = place.json("merge all --out whole");
    assert_eq!((counts(&report), bridge(&report)[6]), (json!([[10, 40], [0, 30], true]), 30));
}

#[test]
fn each_corruption_that_serve_injects_is_caught_as_what_it_is() {
    for (fault, kind, flags) in [
        ("loop", "loop", "--api completions"),
        ("gibberish", "gibberish", ""),
        ("broken-tool-call", "broken_tool_call", ""),
        ("broken-tool-call", "broken_tool_call", "--no-stream --slo e2e=1m"),
        ("leak", "leak", "--warmup 1"),
    ] {
        let place = Place::new();
        let served = Served::start(&place, &format!("--faults {fault}=100%"));
        let load = "--check-output --idle-time 0s --requests 6 --input-tokens 30 --output-tokens 32";
        let report = place.run(&served.1, &format!("{load} {flags}"));
        assert_eq!(report["output_check"]["load"]["by_kind"], json!({kind: 6}), "{fault} {flags}");
    }
}

#[test]
fn a_sweep_finds_the_load_at_which_corruption_begins() {
    let place = Place::new();
    let served = Served::start(&place, "--faults loop=100% --faults-above 1");
    let flags =
        "--concurrency 1,4 --requests 8 --warmup 0 --input-tokens 30 --output-tokens 32 --slo ttft=1m";
    let report = place.json(&format!("sweep --url {} --check-output {flags} --out out", served.1));
    let [alone, loaded] = [0, 1].map(|stage| &report["stages"][stage]["runs"][0]);
    assert_eq!(counts(alone), json!([[0, 8], [0, 5], false]));
    assert_eq!(loaded["output_check"]["worse_under_load"], true);
    assert!(findings(&report).contains(&"corrupted_under_load"));
}
