//! What a closed connection means, and what happens when there are none to be had.

use std::collections::HashSet;

use serde_json::json;

use crate::mock::{Mock, hang_up, pause};
use crate::{Place, assert_mentions, bridge, findings};

#[test]
fn connections_are_kept_and_every_worker_has_its_own() {
    let mock = Mock::healthy();
    let report = Place::new().run(&mock.url, "--concurrency 4 --workers 3 --requests 200");
    let seen = mock.seen();
    assert_eq!((bridge(&report), &report["tokens"]["good"]), ([200, 200, 0, 0, 0, 0, 200], &json!(4000)));
    assert_eq!(seen.iter().map(|request| request.prompt()).collect::<HashSet<_>>().len(), 200);
    assert!(seen.iter().map(|request| request.connection).collect::<HashSet<_>>().len() < 20);
}

#[test]
fn an_idle_connection_that_the_server_closed_is_no_failure() {
    // After a pause the next request is already on its way, and crosses the close.
    for linger in [0, 30] {
        let mock = Mock::new(move |request, wire| {
            wire.answer(request)?;
            pause(linger);
            hang_up()
        });
        for load in ["--concurrency 1", "--rate 20"] {
            let before = mock.seen().len();
            let report = Place::new().run(&mock.url, &format!("{load} --requests 10"));
            assert_eq!(
                (bridge(&report), &report["attempts"]),
                ([10, 10, 0, 0, 0, 0, 10], &json!(10)),
                "{}",
                report["reasons"]
            );
            assert_eq!(mock.seen().len() - before, 10);
            assert!(report["client"]["resent"].as_u64() < Some(5), "it learns not to reuse them");
            assert_eq!(findings(&report).contains(&"stale_connections"), report["client"]["resent"] != 0);
        }
    }
}

#[test]
fn a_request_that_the_server_read_and_dropped_is_a_failure_and_is_not_sent_again() {
    let mock =
        Mock::new(|request, wire| if request.number % 2 == 1 { hang_up() } else { wire.answer(request) });
    let report = Place::new().run(&mock.url, "--concurrency 1 --requests 6");
    assert_eq!((bridge(&report), mock.seen().len()), ([6, 3, 3, 0, 0, 0, 3], 6));
    assert_eq!(report["reasons"][0]["kind"], "no_reply");
}

#[test]
fn a_body_may_end_with_its_connection_or_be_left_open_after_done() {
    let mock = Mock::new(|request, wire| {
        let token = json!({"choices": [{"text": "a", "finish_reason": "stop"}]});
        wire.raw(&format!("HTTP/1.0 200 OK\r\n\r\ndata:{token}\r\n\r\n: ping\r\n\r\ndata:[DONE]\r\n\r\n"))?;
        if request.number % 2 == 0 { hang_up() } else { wire.hang() }
    });
    assert_eq!(bridge(&Place::new().run(&mock.url, "--concurrency 2 --requests 6")), [6, 6, 0, 0, 0, 0, 6]);
}

#[test]
fn a_prompt_larger_than_the_socket_buffers_arrives_whole() {
    let mock = Mock::healthy();
    let report = Place::new().run(&mock.url, "--requests 1 --input-tokens 1500000");
    assert_eq!(report["tokens"]["input"], 1_500_000);
}

fn run_under_limit(place: &Place, limit: &str, flags: &str) -> std::process::Output {
    let script = format!("ulimit {limit} && exec \"$0\" {flags} --json");
    place.prepare("/bin/sh").args(["-c", &script, env!("CARGO_BIN_EXE_goodput")]).output().unwrap()
}

#[test]
fn a_low_soft_limit_on_descriptors_is_raised() {
    let mock = Mock::healthy();
    let output = run_under_limit(
        &Place::new(),
        "-S -n 40",
        &Place::run_flags(&mock.url, "--concurrency 50 --requests 50"),
    );
    assert_eq!(bridge(&serde_json::from_slice(&output.stdout).unwrap())[1], 50);
}

#[test]
fn running_out_of_descriptors_is_blamed_on_the_client() {
    let (mock, place) = (Mock::new(|_, wire| wire.hang()), Place::new());
    let output = run_under_limit(&place, "-n 40", &Place::run_flags(&mock.url, "--rate 200 --requests 100"));
    assert_eq!(output.status.code(), Some(3));
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["this machine, not the server", "ulimit -n"]);
    let report = place.json("report out");
    assert_eq!(
        (&report["client"]["limited"], &report["run"]["state"]),
        (&json!(true), &json!("interrupted"))
    );
}

#[test]
fn a_proxy_in_the_environment_is_not_used() {
    let (mock, proxy) = (Mock::healthy(), Mock::healthy());
    let place = Place::new()
        .with("http_proxy", &proxy.url)
        .with("HTTP_PROXY", &proxy.url)
        .with("ALL_PROXY", &proxy.url);
    place.run(&mock.url, "--requests 2");
    assert_eq!((mock.seen().len(), proxy.seen().len()), (2, 0));
}
