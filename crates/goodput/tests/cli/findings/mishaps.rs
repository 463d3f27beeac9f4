//! Findings about a run that lost its server, its key or its disk, and the runs that only look so.

use serde_json::{Value, json};

use super::stored_run::{MS, Request, Run, json_lines};
use super::{assert_absent, assert_raised, outcome};
use crate::{Place, assert_mentions, bridge, findings};

/// Ten requests a second for 20 s, which began at noon.
fn at_noon() -> Run {
    Run::healthy().with("started_at", json!("2026-12-25T12:00:00.000Z"))
}

/// Fails it with no token, `after` so many milliseconds.
fn fail(request: &mut Request, after: i64, kind: &str, status: Option<u16>, message: &str) {
    (request.tokens, request.ttft) = (0, after);
    request.end_fields = json!({
        "outcome": if kind == "timeout" { "timed_out" } else { "failed" },
        "error": {"kind": kind, "message": message}, "http_status": status, "finish_reason": null,
    });
    if kind == "connect" {
        request.end_fields["sent_ns"] = Value::Null;
    }
}

fn failing(which: impl Fn(i64) -> bool, kind: &str, status: Option<u16>, message: &str) -> Run {
    at_noon().each(|number, request| {
        if which(number) {
            fail(request, 100, kind, status, message);
        }
    })
}

fn refusing(which: impl Fn(i64) -> bool) -> Run {
    failing(which, "connect", None, "Connection refused (os error 111)")
}

/// Its tokens come, and then it ends so many milliseconds later without a finish reason.
fn break_off(request: &mut Request, kind: &str, after: i64) {
    request.end_fields = json!({
        "outcome": "failed", "error": {"kind": kind, "message": "it broke off"}, "finish_reason": null,
        "ended_ns": (request.due + 190 + after) * MS,
    });
}

fn outages(report: &Value) -> Vec<(f64, Option<f64>)> {
    let all = report["run"]["outages"].as_array().into_iter().flatten();
    all.map(|outage| (outage["from_s"].as_f64().unwrap(), outage["to_s"].as_f64())).collect()
}

#[test]
fn an_outage_comes_first_with_its_times_and_keeps_every_request() {
    let (place, run) = (Place::new(), refusing(|number| number >= 80));
    run.write(&place, "run");
    let report = outcome(&place, "report run");
    assert_raised("server_gone", &report, &["8.1", "12:00:08", "never"]);
    assert_eq!((findings(&report), bridge(&report)), (vec!["server_gone"], [200, 80, 120, 0, 0, 0, 80]));
    for (language, words) in [("en", "went down 8.1 s"), ("zh", "第 8.1 秒")] {
        let text = String::from_utf8(place.output(&format!("report run --lang {language}")).stdout).unwrap();
        assert_mentions(text.lines().next().unwrap(), &[words]);
    }
    assert_absent("server_gone", &outcome(&place, "report run --window 0s..7s"));
}

#[test]
fn an_outage_that_ends_has_both_times_and_forbids_a_pass() {
    let report = refusing(|number| (50..55).contains(&number) || number >= 198).report("--require 50%");
    assert_raised("server_gone", &report, &["5.1", "5.5", "19.9"]);
    assert_eq!(outages(&report), [(5.1, Some(5.5)), (19.9, None)]);
    assert_eq!(report["require"]["verdict"], "inconclusive");
}

#[test]
fn an_outage_is_seen_through_a_gateway_or_a_forwarded_port() {
    let gone = |number| (80..120).contains(&number);
    for (kind, status, message) in [
        ("http", Some(502), "Bad Gateway"),
        ("http", Some(503), "no healthy upstream"),
        ("no_reply", None, "the connection closed before any reply"),
    ] {
        assert_eq!(
            outages(&failing(gone, kind, status, message).report("")),
            [(8.1, Some(12.0))],
            "{message}"
        );
    }
    // A plain 503 might be the server's own, but a server that sheds load finishes the replies that it has begun.
    let mut run = failing(gone, "http", Some(503), "Service Unavailable");
    assert_eq!(outages(&run.report("")), []);
    break_off(&mut run.requests[79], "truncated", 5);
    assert_eq!(outages(&run.report("")), [(8.095, Some(12.0))]);
}

#[test]
fn a_server_that_is_overloaded_or_flaky_is_not_gone() {
    let late = |number| number >= 80;
    let mut one_long_reply = refusing(late);
    one_long_reply.requests[70].gap = 1500;
    let mut one_held = failing(late, "no_reply", None, "closed");
    fail(&mut one_held.requests[70], 14_000, "timeout", Some(200), "no end");
    let mut long_prefill = failing(late, "timeout", None, "no end");
    break_off(&mut long_prefill.requests[79], "timeout", 9000);
    for (name, run) in [
        ("rate limit", failing(late, "http", Some(429), "slow down")),
        ("shedding", failing(late, "http", Some(503), "overloaded")),
        ("timeouts", failing(late, "timeout", None, "no end")),
        ("a full listen queue", failing(late, "connect", None, "Connection timed out (os error 110)")),
        ("flaky", failing(|number| number % 3 != 0 || number > 192, "http", Some(502), "Bad Gateway")),
        ("a hiccup", failing(|number| (80..86).contains(&number), "http", Some(502), "Bad Gateway")),
        ("one long reply", one_long_reply),
        ("one held", one_held),
        ("a long prefill", long_prefill),
    ] {
        assert_eq!(outages(&run.report("")), [], "{name}");
    }
}

#[test]
fn a_stall_is_an_outage_only_if_the_server_also_fails_a_check() {
    let mut run = failing(|number| number >= 80, "timeout", None, "no end");
    run.records.push(json!({"type": "unreachable", "at_ns": 20_000 * MS, "replica": 0, "silent": true}));
    assert_eq!(outages(&run.report("")), []);
    break_off(&mut run.requests[79], "timeout", 9000);
    assert_eq!(outages(&run.report("")), [(8.09, None)]);
}

#[test]
fn a_graceful_shutdown_is_an_outage_from_the_first_request_that_it_turned_away() {
    let late = |number| number >= 80;
    for mut run in [refusing(late), failing(late, "http", Some(502), "Bad Gateway")] {
        // One 502 long before is no part of it, and one reply outlasts the load.
        fail(&mut run.requests[20], 100, "http", Some(502), "Bad Gateway");
        run.requests[70].gap = 1500;
        assert_eq!(outages(&run.report("")), []);
        run.records.push(json!({"type": "unreachable", "at_ns": 21_000 * MS, "replica": 0, "silent": false}));
        assert_eq!(outages(&run.report("")), [(8.1, None)]);

        // The load outlasts the reply, so no check is needed.
        (run.requests[70].gap, run.records) = (700, Vec::new());
        assert_eq!(outages(&run.report("")), [(8.1, None)]);
    }
}

#[test]
fn a_crash_is_not_dated_from_a_stray_failure_while_requests_queued() {
    let mut run = refusing(|number| number >= 80);
    fail(&mut run.requests[75], 100, "http", Some(502), "Bad Gateway");
    for request in &mut run.requests[76..80] {
        fail(request, 8000 - request.due, "truncated", Some(200), "it broke off");
    }
    run.requests[70].gap = 95;
    assert_eq!(outages(&run.report("")), [(8.0, None)]);
}

#[test]
fn one_replica_can_be_gone_while_the_other_answers() {
    let run = refusing(|number| number >= 80 && number % 2 == 1)
        .with("target/replicas", json!(["http://a", "http://b"]))
        .each(|number, request| request.due_fields = json!({"replica": number % 2}));
    let report = run.report("");
    assert_raised("server_gone", &report, &["http://b", "8.2"]);
    assert_eq!(findings(&report), ["server_gone"]);
}

#[test]
fn a_stop_that_was_stored_as_an_overload_is_reported_as_the_outage_that_it_was() {
    let stop = json!({"overloaded": {"missed": 40, "of": 40, "in_flight": [0, 0]}});
    let report = Run { stop: Some(stop), ..refusing(|number| number >= 80) }.report("");
    assert_eq!(findings(&report), ["server_gone"]);
}

#[test]
fn a_key_has_expired_only_if_nothing_was_accepted_afterwards() {
    let denying = |which: fn(i64) -> bool| failing(which, "http", Some(403), "no").report("");
    assert_raised("key_rejected", &denying(|number| number >= 195), &["19.5", "5", "403"]);
    assert_absent("key_rejected", &denying(|number| (100..150).contains(&number)));
    assert_absent("key_rejected", &denying(|number| number >= 198));
    assert_absent("key_rejected", &denying(|number| number % 2 == 0 || number >= 195));
}

#[test]
fn a_key_may_be_turned_away_with_another_status_or_after_few_answers() {
    let from = |first: i64, status, message| {
        failing(move |number| number >= first, "http", Some(status), message).report("")
    };
    for (status, message) in [(402, "pay up"), (400, "API key expired"), (429, "Budget has been exceeded")] {
        assert_raised("key_rejected", &from(190, status, message), &[&status.to_string()]);
    }
    assert_absent("key_rejected", &from(190, 429, "too many requests for this API key"));
    assert_absent("key_rejected", &from(190, 400, "the prompt is too long"));
    let mut short = failing(|number| number >= 2, "http", Some(401), "no");
    short.requests.truncate(5);
    assert_raised("key_rejected", &short.report(""), &["401"]);
}

#[test]
fn requests_that_a_full_disk_kept_out_of_the_ledger_are_counted_and_forbid_a_pass() {
    let place = Place::new();
    Run { stop: None, ..Run::healthy() }.write(&place, "run");
    let ledger = std::fs::read_to_string(place.path("run/ledger.jsonl")).unwrap();
    let ending_with = |sent: u64| {
        place.write(
            "run/ledger.jsonl",
            ledger.clone() + &json_lines(&[json!({"type": "write_failed", "sent": sent})]),
        );
    };
    ending_with(212);
    let report = outcome(&place, "report run --require 50%");
    assert_raised("unrecorded_requests", &report, &["12"]);
    assert_eq!(
        (&report["run"]["unrecorded"], &report["require"]["verdict"]),
        (&json!(12), &json!("inconclusive"))
    );
    ending_with(199);
    assert_mentions(&place.error("report run", 2), &["more requests than the run sent"]);
}
