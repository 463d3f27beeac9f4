//! `sweep` and `search`.

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::mock::{Mock, pause};
use crate::{Place, assert_mentions, findings, wait_until};

fn command(name: &str, mock: &Mock, flags: &str) -> String {
    Place::run_flags(&mock.url, flags).replacen("run", name, 1)
}

fn of_each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn no_stage_gains_from_another_s_cache_in_either_order() {
    let mock = Mock::caching();
    for loads in ["1,2,4", "4,2,1"] {
        let place = Place::new();
        let sweep = place.json(&command(
            "sweep",
            &mock,
            &format!("--concurrency {loads} --repeats 2 --requests 8 --warmup 5 --input-tokens 40"),
        ));
        assert_eq!(
            (of_each(&sweep["stages"], "/load"), of_each(&sweep["stages"], "/runs/1/tasks/good")),
            (json!([1.0, 2.0, 4.0]), json!([8, 8, 8]))
        );
        for run in
            sweep["stages"].as_array().unwrap().iter().flat_map(|stage| stage["runs"].as_array().unwrap())
        {
            assert_eq!(
                place.json(&format!("report out/{}", run["folder"].as_str().unwrap()))["lengths"]["cached_share"],
                0.0
            );
        }
    }
    assert_eq!(
        mock.seen().iter().map(|request| request.prompt().to_owned()).collect::<HashSet<_>>().len(),
        2 * 6 * 13
    );
}

#[test]
fn each_stage_takes_new_rows_of_a_dataset_and_says_when_there_are_none() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.write("d.txt", (0..10).map(|row| format!("row {row}\n")).collect::<String>());
    let sweep = place.json(&command("sweep", &mock, "--concurrency 1,2,3 --requests 5 --dataset d.txt"));
    assert_eq!(mock.seen()[..10].iter().map(|request| request.prompt()).collect::<HashSet<_>>().len(), 10);
    let finding =
        sweep["findings"].as_array().unwrap().iter().find(|it| it["code"] == "repeated_prompts").unwrap();
    assert_mentions(finding["message"].as_str().unwrap(), &["At concurrency 3:", "5 requests"]);
}

#[test]
fn a_sweep_of_input_lengths_is_judged_anew_from_its_folder() {
    let mock =
        Mock::new(
            |request, wire| {
                if request.words() > 50 { wire.refuse("503 Busy", "no") } else { wire.answer(request) }
            },
        );
    let place = Place::new();
    let sweep = place.json(&command("sweep", &mock, "--input-tokens 10,100 --requests 4"));
    assert_eq!(of_each(&sweep["stages"], "/passes_screen"), json!([true, false]));
    assert_eq!([&sweep["peak"], &sweep["knee"], &sweep["fastest_passing"]], [10.0; 3]);
    assert_eq!(place.json("report out"), sweep);
    assert_eq!(place.json("verify out")["verified"], true);
    let strict = place.json("report out --slo ttft=1ns --screen e2e:p50=1m");
    assert_eq!((&strict["peak"], &strict["fastest_passing"]), (&Value::Null, &json!(10.0)));
    assert_eq!(place.output("report out --require 99%").status.code(), Some(1));
}

#[test]
fn an_interrupted_sweep_resumes_and_keeps_what_it_had() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let hangs = Arc::new(AtomicBool::new(true));
        let stalls = hangs.clone();
        let mock = Mock::new(move |request, wire| {
            if request.number >= 5 && stalls.load(Ordering::Relaxed) {
                wire.hang()
            } else {
                wire.answer(request)
            }
        });
        let (place, flags) = (Place::new(), command("sweep", &mock, "--concurrency 1,2,3 --requests 4"));
        let mut child = place.command(&flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| mock.seen().len() == 7);
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), (signal == Signal::SIGINT).then_some(130));
        assert_eq!(
            of_each(&place.json("report out")["stages"], "/state"),
            json!(["measured", "not_run", "not_run"])
        );

        hangs.store(false, Ordering::Relaxed);
        assert_mentions(
            &place.error(&format!("{flags} --input-tokens 9"), 2),
            &["another input (512, and now 9)"],
        );
        let sweep = place.json(&flags);
        assert_eq!(
            of_each(&sweep["stages"], "/runs/0/folder"),
            json!(["01-concurrency-1", "03-concurrency-2", "04-concurrency-3"])
        );
        assert!(
            findings(&sweep).contains(&"runs_set_aside")
                && place.path("out/02-concurrency-2/ledger.jsonl").exists()
        );
        assert_eq!((place.json(&flags), mock.seen().len()), (sweep, 7 + 8));
        assert_mentions(&place.error(&Place::run_flags(&mock.url, ""), 2), &["never overwritten"]);
    }
}

#[test]
fn a_hopeless_overload_is_stopped_with_its_reason_and_heavier_stages_are_not_run() {
    let (place, mock) = (Place::new(), Mock::new(|_, wire| wire.hang()));
    let sweep = place.json(&command("sweep", &mock, "--rate 20,40 --duration 1h --slo e2e=100ms"));
    assert_eq!(of_each(&sweep["stages"], "/state"), json!(["overloaded", "not_run"]));
    let report = place.json("report out/01-rate-20");
    assert!(
        findings(&report).contains(&"overloaded")
            && report["run"]["stop"]["overloaded"]["missed"].as_u64() >= Some(30)
    );
    assert_eq!(report["tasks"]["entered"], report["tasks"]["cancelled"]);
}

/// The server reads each trial's load from the study's own file, so that nothing here turns on timing.
#[test]
fn a_search_finds_the_load_that_a_server_can_take_and_keeps_every_trial() {
    let place = Place::new();
    let study = place.path("out/study.json");
    let mock = Mock::new(move |request, wire| {
        let study: Value = serde_json::from_slice(&std::fs::read(&study)?)?;
        let trial: usize = request.headers["x-request-id"].split('-').nth(1).unwrap().parse().unwrap();
        if study["runs"][trial - 1]["load"].as_f64() > Some(130.0) {
            wire.refuse("429 Busy", "no")
        } else {
            wire.answer(request)
        }
    });
    let flags = command("search", &mock, "--rate 50 --requests 10 --arrival constant --require 90%");
    let search = place.json(&flags);
    let [passes, fails] = ["passes", "fails"].map(|end| search["rate"][end].as_f64().unwrap());
    assert!(passes <= 130.0 && 130.0 < fails && fails <= passes * 1.05, "{}", search["rate"]);
    assert_eq!(
        (
            &search["rate"]["retested"],
            &search["rate"]["confirmed"],
            &search["rate"]["shown"],
            &search["limits"]
        ),
        (&json!(true), &json!(false), &Value::Null, &json!(["incomplete"]))
    );
    assert!(findings(&search).contains(&"decided_by_observation"));
    assert_eq!(place.json("verify out")["verified"], true);
    let trials = search["trials"].as_array().unwrap();
    assert_eq!((&trials[0]["load"], mock.seen().len()), (&json!(50.0), 10 * trials.len()));
    assert_eq!(
        (place.json("report out"), place.json(&flags), mock.seen().len()),
        (search.clone(), search.clone(), 10 * trials.len())
    );
}

#[test]
fn a_search_whose_lightest_load_fails_says_which_limit() {
    let mock = Mock::new(|request, wire| {
        pause(5);
        wire.answer(request)
    });
    for start in ["--rate 200", "--concurrency 4"] {
        let output = Place::new().output(&command(
            "search",
            &mock,
            &format!("{start} --requests 8 --slo ttft=1ms,tpot=1m --json"),
        ));
        let search: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &search["limits"]), (Some(1), &json!(["ttft"])));
        assert!(
            findings(&search).contains(&"lightest_load_fails")
                && search[search["axis"].as_str().unwrap()]["passes"].is_null()
        );
    }
}

/// The server takes one task at a time, for 50 ms, so it cannot keep up with more than 20 a second.
#[test]
fn trials_too_short_to_show_a_backlog_do_not_pass_for_keeping_up() {
    // In the second stage each request waits its turn. A busy machine reorders arrivals, so its id gives that.
    let mock = Mock::new(move |request, wire| {
        let task = request.headers["x-request-id"].rsplit('-').nth(1).unwrap();
        let turn: u64 = task.trim_start_matches('t').parse().unwrap();
        pause(if request.number < 10 { 0 } else { turn * 200 });
        wire.answer(request)
    });
    let sweep = Place::new().json(&command("sweep", &mock, "--rate 4,1000 --arrival constant --requests 10"));
    assert_eq!(
        (&sweep["fastest_passing"], &sweep["stages"][1]["backlog_grows"]),
        (&json!(4.0), &json!(true))
    );
    assert!(findings(&sweep).contains(&"backlog_unknown"));
}

#[test]
fn a_sweep_that_another_version_began_is_resumed() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.json(&command("sweep", &mock, "--concurrency 1 --requests 2"));
    let plan = std::fs::read_to_string(place.path("out/study.json")).unwrap();
    let earlier = plan.replace(concat!("goodput ", env!("CARGO_PKG_VERSION")), "goodput 0.1.0");
    assert_ne!(earlier, plan);
    place.write("out/study.json", earlier);
    let sweep = place.json(&command("sweep", &mock, "--concurrency 1,2 --requests 2"));
    assert_eq!(
        (of_each(&sweep["stages"], "/state"), mock.seen().len()),
        (json!(["measured", "measured"]), 4)
    );
}

#[test]
fn a_sweep_of_loads_and_lengths_has_a_sweep_for_each_length_and_resumes() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let flags = "--concurrency 1,2 --input-tokens 40 --requests 4 --out out --csv rows.csv --output-tokens";
    let grid = place.json(&command("sweep", &mock, &format!("{flags} 3,9")));
    assert_eq!(of_each(&grid["sweeps"], "/output_tokens"), json!([3, 9]));
    let limits =
        |mock: &Mock| [3, 6, 9].map(|limit| mock.seen().iter().filter(|it| it.limit() == limit).count());
    assert_eq!(limits(&mock), [8, 0, 8]);
    assert_eq!(place.json("verify out")["verified"], true);
    place.json(&command("sweep", &mock, &format!("{flags} 3,6,9")));
    assert_eq!(limits(&mock), [8, 8, 8]);
    assert_eq!(std::fs::read_to_string(place.path("rows.csv")).unwrap().lines().count(), 7);
    assert_eq!(place.json("compare out/output-3 out/output-9 --vary output")["ranking"][1]["kind"], "sweep");
    assert_mentions(&place.error(&command("sweep", &mock, &format!("{flags} 3")), 2), &["several lengths"]);
}
