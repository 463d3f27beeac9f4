//! Servers that end their streams in unusual ways, as a run meets them.

use std::io;

use serde_json::json;

use crate::mock::{Mock, Wire, pause};
use crate::{Place, assert_mentions, bridge, findings};

fn end_with(wire: &mut Wire, reason: Option<&str>) -> io::Result<()> {
    wire.open()?;
    wire.tokens(20)?;
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 20});
    wire.event(json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage}))?;
    wire.event("[DONE]")?;
    wire.end()
}

#[test]
fn a_server_with_no_finish_reasons_is_measured_by_following_the_advice() {
    let (place, server) = (Place::new(), Mock::new(|_, wire| end_with(wire, None)));
    let report = place.run(&server.url, "--requests 3");
    assert_eq!(bridge(&report), [3, 0, 3, 0, 0, 0, 0]);
    assert!(findings(&report).contains(&"no_finish_reason"));
    assert_eq!(bridge(&place.json("report out --finish-reason none=good")), [3, 3, 0, 0, 0, 0, 3]);

    let report = place.run(&server.url, "--requests 3 --out told --finish-reason none=good --retries 1");
    assert_eq!((bridge(&report), &report["attempts"]), ([3, 3, 0, 0, 0, 0, 3], &json!(3)));
    assert_eq!(report["lengths"]["output"]["sources"], json!({"usage": 3}));
    assert_eq!(bridge(&place.json("report told")), [3, 3, 0, 0, 0, 0, 3]);
    assert_eq!(place.json("verify told")["verified"], true);
    let compared = place.json("compare out told --vary retries --finish-reason none=good");
    assert_eq!(compared["refusals"], json!([]));
    assert_eq!(compared["a"]["figures"]["attainment"]["value"], 1.0);
    assert_mentions(&place.error("report told --finish-reason none=fine", 2), &["=good or =bad"]);
}

#[test]
fn a_request_is_retried_where_the_server_gave_up_and_not_where_it_filtered_the_answer() {
    let reasons = ["timeout", "stop", "content_filter"];
    let server = Mock::new(move |request, wire| end_with(wire, Some(reasons[request.number])));
    let report = Place::new().run(&server.url, "--requests 2 --concurrency 1 --retries 2 --backoff 1ms");
    assert_eq!((bridge(&report), &report["attempts"]), ([2, 1, 1, 0, 0, 0, 1], &json!(3)));
    assert_eq!((&report["tokens"]["generated"], &report["tokens"]["good"]), (&json!(60), &json!(20)));
}

#[test]
fn a_finish_reason_on_the_first_token_does_not_cut_a_stream_that_pauses() {
    let server = Mock::new(|_, wire| {
        wire.open()?;
        wire.event(json!({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]}))?;
        pause(5200);
        wire.tokens(19)?;
        wire.finish(None)
    });
    let report = Place::new().run(&server.url, "--requests 1 --timeout 60s");
    assert_eq!((bridge(&report)[1], &report["tokens"]["generated"]), (1, &json!(20)));
}

#[test]
fn a_sweep_is_not_resumed_under_other_rules_for_finish_reasons() {
    let (place, server) = (Place::new(), Mock::new(|_, wire| end_with(wire, Some("drained"))));
    let sweep = Place::run_flags(&server.url, "--concurrency 1 --requests 2").replacen("run", "sweep", 1);
    place.json(&sweep);
    assert_mentions(&place.error(&format!("{sweep} --finish-reason drained=good"), 2), &["finish-reason"]);
    let settled = place.json("report out --finish-reason drained=good");
    assert_eq!(settled["stages"][0]["figures"]["attainment"]["value"], 1.0);
}
