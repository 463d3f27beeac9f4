//! Runs, sweeps and searches that lose their server or their key while they go on.

use std::process::{Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire, list_one_model, pause};
use crate::simulator::Served;
use crate::{Place, assert_mentions, bridge, findings, wait_until};

#[track_caller]
fn report_of(output: &Output, code: i32) -> Value {
    assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// It answers its first requests, and then gives this status on every route until it is mended.
fn failing_after(answered: usize, status: &'static str) -> (Mock, Arc<AtomicBool>) {
    let (mended, has_failed) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (is_mended, fails) = (mended.clone(), has_failed.clone());
    let post = move |request: &Request, wire: &mut Wire| {
        if request.number < answered || is_mended.load(SeqCst) {
            return wire.answer(request);
        }
        fails.store(true, SeqCst);
        wire.refuse(status, "no")
    };
    let is_mended = mended.clone();
    let get =
        move |request: &Request, wire: &mut Wire| match has_failed.load(SeqCst) && !is_mended.load(SeqCst) {
            true => wire.refuse(status, "no"),
            false => list_one_model(request, wire),
        };
    (Mock::start(None, Arc::new(get), Arc::new(post)), mended)
}

#[test]
fn a_killed_server_is_an_outage_even_with_no_request_left_to_send() {
    for requests in [2, 6] {
        let place = Place::new();
        let served = Served::start(&place, "");
        let flags = format!("--concurrency 2 --requests {requests} --output-tokens 60000 --out out --json");
        let run = place
            .command(&Place::run_flags(&served.1, &flags))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        wait_until(|| place.records("begin").len() == 2);
        pause(500);
        drop(served);

        let report = report_of(&run.unwrap().wait_with_output().unwrap(), 3);
        assert_eq!(bridge(&report)[..3], [requests, 0, requests]);
        assert_eq!((findings(&report)[0], &report["server"]["limit"]["name"]), ("server_gone", &Value::Null));
        assert_eq!(place.json("report out"), report);
        let text = String::from_utf8(place.output("report out").stdout).unwrap();
        assert_mentions(text.lines().next().unwrap(), &["went down", "never came back"]);
        assert!(["Limit", "overload", "scrape_gaps"].iter().all(|word| !text.contains(word)), "{text}");
    }
}

#[test]
fn a_server_that_finishes_a_reply_and_turns_the_rest_away_is_gone_only_if_it_fails_every_check() {
    for (failed_checks, is_gone) in [(usize::MAX, true), (2, false), (0, false)] {
        let turned_away = Arc::new(AtomicUsize::new(0));
        let so_far = turned_away.clone();
        let post = move |request: &Request, wire: &mut Wire| {
            if request.number >= 5 {
                so_far.fetch_add(1, SeqCst);
                return wire.refuse("502 Bad Gateway", "no");
            }
            if request.number == 4 {
                wait_until(|| so_far.load(SeqCst) == 15);
                pause(200);
            }
            wire.answer(request)
        };
        let checks = AtomicUsize::new(0);
        let get = move |request: &Request, wire: &mut Wire| match turned_away.load(SeqCst) > 0
            && checks.fetch_add(1, SeqCst) < failed_checks
        {
            true => wire.refuse("502 Bad Gateway", "no"),
            false => list_one_model(request, wire),
        };
        let (place, mock) = (Place::new(), Mock::start(None, Arc::new(get), Arc::new(post)));
        let output = place.output(&Place::run_flags(&mock.url, "--concurrency 2 --requests 20 --json"));
        let report = report_of(&output, if is_gone { 3 } else { 0 });
        assert_eq!(bridge(&report)[..3], [20, 5, 15]);
        assert_eq!(findings(&report).contains(&"server_gone"), is_gone);
    }
}

#[test]
fn a_server_that_comes_back_leaves_the_exit_code_alone() {
    let mock = Mock::new(|request, wire| match request.number {
        10..25 => {
            pause(100);
            wire.refuse("502 Bad Gateway", "no")
        }
        _ => wire.answer(request),
    });
    let report = Place::new().run(&mock.url, "--concurrency 1 --requests 30");
    assert_eq!((bridge(&report)[..3].to_vec(), findings(&report)[0]), (vec![30, 15, 15], "server_gone"));
    assert!(report["run"]["outages"][0]["to_s"].is_number());
}

#[test]
fn a_key_that_stops_working_stops_the_run_and_an_occasional_denial_does_not() {
    let (place, (mock, _)) = (Place::new(), failing_after(5, "401 Unauthorized"));
    let report = report_of(&place.output(&Place::run_flags(&mock.url, "--rate 100 --duration 1h --json")), 3);
    assert_eq!((&report["run"]["stop"], findings(&report)[0]), (&json!("unauthorized"), "key_rejected"));
    assert_eq!((bridge(&report)[1], place.json("report out")), (5, report));

    // Denials come back at once and answers slowly, so most of those that have ended are denials.
    let mock = Mock::new(|request, wire| {
        if request.number % 3 == 1 {
            return wire.refuse("403 Forbidden", "flagged");
        }
        pause(500);
        wire.answer(request)
    });
    let report = Place::new().run(&mock.url, "--rate 200 --requests 150");
    assert_eq!(bridge(&report)[..3], [150, 100, 50]);
    assert!(!findings(&report).contains(&"key_rejected"));
}

#[test]
fn a_study_that_loses_its_server_or_key_says_so_first_and_makes_that_run_again() {
    let (gone, expired) = (("502 Bad Gateway", "went down"), ("401 Unauthorized", "API key"));
    for (job, load, answered, (status, words)) in [
        ("sweep", "--concurrency 1,2,3", 25, gone),
        // Between two stages, so that the second has no answer at all.
        ("sweep", "--rate 200,300,400", 20, gone),
        ("sweep", "--concurrency 1,2,3", 20, expired),
        ("search", "--concurrency 1 --up-to 2 --require 50%", 25, gone),
        ("search", "--concurrency 1 --up-to 2 --require 50%", 25, expired),
    ] {
        let (place, (mock, mended)) = (Place::new(), failing_after(answered, status));
        let command = Place::run_flags(&mock.url, &format!("{load} --requests 20")).replacen("run", job, 1);
        let output = place.output(&command);
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(3), "{command}: {text}");
        assert_mentions(text.lines().next().unwrap(), &[words]);
        assert!(!text.contains("overload"), "{text}");
        assert_eq!(place.output("report out").stdout, text.as_bytes());

        mended.store(true, SeqCst);
        let resumed = place.json(&command);
        assert!(!findings(&resumed).iter().any(|code| ["server_gone", "key_rejected"].contains(code)));
        let study: Value =
            serde_json::from_slice(&std::fs::read(place.path("out/study.json")).unwrap()).unwrap();
        assert_eq!(study["runs"][2]["load"], study["runs"][1]["load"], "{command}");
    }
}

#[test]
fn a_lasting_outage_ends_a_long_stage_early() {
    let (place, (mock, _)) = (Place::new(), failing_after(10, "502 Bad Gateway"));
    let command = Place::run_flags(&mock.url, "--rate 50,60 --duration 1h").replacen("run", "sweep", 1);
    assert_eq!(place.output(&command).status.code(), Some(3));
    let report = place.json("report out/01-rate-50");
    assert_eq!((&report["run"]["stop"], findings(&report)[0]), (&json!("server_gone"), "server_gone"));
    assert!(!place.path("out/02-rate-60").exists());
}
