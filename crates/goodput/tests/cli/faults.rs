//! Servers that fail, cheat or count in their own way.

use std::time::Duration;

use serde_json::json;

use crate::mock::{Mock, hang_up, pause};
use crate::{Place, assert_mentions, bridge, figure, findings};

#[test]
fn a_stream_that_breaks_off_fails_alone_and_keeps_its_tokens() {
    let mock = Mock::new(|request, wire| {
        if request.number % 4 == 3 {
            return wire.answer(request);
        }
        wire.open()?;
        wire.tokens(10)?;
        match request.number % 4 {
            0 => wire.end(),
            1 => hang_up(),
            _ => {
                wire.event(json!({"error": {"message": "out of \u{1b}[2J memory"}}))?;
                wire.event("[DONE]")?;
                wire.end()
            }
        }
    });
    let place = Place::new();
    let report = place.run(&mock.url, "--concurrency 2 --requests 8");
    assert_eq!(bridge(&report), [8, 2, 6, 0, 0, 0, 2]);
    assert_eq!(
        (&report["tokens"]["generated"], &report["tokens"]["good"]),
        (&json!(6 * 10 + 2 * 20), &json!(2 * 20))
    );
    assert_eq!(report["figures"]["goodput_tokens_per_s"]["evidence"], "measured");
    assert_eq!(report["figures"]["output_tokens_per_s"]["evidence"], "estimated");
    let text = String::from_utf8(place.output("report out").stdout).unwrap();
    assert_mentions(
        &text,
        &[
            "2 of 8 requests met the SLO (25.0%)",
            "4 broke off",
            r#"2 got an error mid-stream ("out of \u{1b}[2J"#,
        ],
    );
}

#[test]
fn refused_requests_stay_in_the_denominator() {
    let mock = Mock::new(|request, wire| match request.number % 4 {
        0 => wire.refuse("429 Too Many Requests", "slow down"),
        1 => wire.refuse("500 Internal Server Error", "oops"),
        _ => wire.answer(request),
    });
    let report = Place::new().run(&mock.url, "--rate 200 --requests 20");
    assert_eq!((bridge(&report), figure(&report, "attainment")), ([20, 10, 10, 0, 0, 0, 10], 0.5));
    let reasons = report["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|reason| json!([reason["http_status"], reason["tasks"]]));
    assert_eq!(reasons.collect::<Vec<_>>(), [json!([429, 5]), json!([500, 5])]);
    assert!(
        report["latency_ms"]["e2e"]["completed"]["p99"].is_number()
            && report["latency_ms"]["e2e"]["entered"]["p90"].is_null()
    );
}

#[test]
fn a_run_in_which_every_task_fails_is_a_result() {
    let mock = Mock::new(|_, wire| wire.refuse("503 Service Unavailable", "overloaded"));
    let report = Place::new().run(&mock.url, "--requests 6 --warmup 3");
    assert_eq!((bridge(&report), figure(&report, "goodput_tokens_per_s")), ([6, 0, 6, 0, 0, 0, 0], 0.0));
}

#[test]
fn a_retry_is_a_new_attempt_that_waits_as_told_and_gives_no_token_twice() {
    let mock = Mock::new(|request, wire| match request.number {
        0 => wire.refuse("429 Too Many Requests\r\nretry-after: 1", "later"),
        1 => wire.open().and_then(|()| wire.tokens(7)).and_then(|()| wire.end()),
        _ => wire.answer(request),
    });
    let report = Place::new().run(&mock.url, "--requests 1 --retries 5 --backoff 1ms --run-id r");
    let seen = mock.seen();
    assert_eq!(
        seen.iter().map(|request| &request.headers["x-request-id"]).collect::<Vec<_>>(),
        ["r-t0-1", "r-t0-2", "r-t0-3"]
    );
    assert!(seen[1].at - seen[0].at >= Duration::from_secs(1));
    assert_eq!((bridge(&report), &report["attempts"]), ([1, 1, 0, 0, 0, 0, 1], &json!(3)));
    assert_eq!((&report["tokens"]["generated"], &report["tokens"]["good"]), (&json!(27), &json!(20)));
    assert!(report["latency_ms"]["ttft"]["completed"]["p50"].as_f64().unwrap() >= 1000.0);
}

#[test]
fn a_timeout_is_a_miss_that_keeps_its_tokens_and_is_on_record() {
    let mock = Mock::new(|_, wire| wire.open().and_then(|()| wire.tokens(3)).and_then(|()| wire.hang()));
    let report = Place::new().run(&mock.url, "--requests 2 --timeout 2s");
    assert_eq!((bridge(&report), &report["tokens"]["generated"]), ([2, 0, 0, 2, 0, 0, 0], &json!(6)));
    assert_eq!(report["manifest"]["load"]["timeout_ns"], 2_000_000_000);
}

#[test]
fn tasks_that_outlast_a_timed_run_are_followed_to_their_end() {
    let mock = Mock::new(|request, wire| {
        let id = &request.headers["x-request-id"];
        if id.split('-').nth(1).unwrap()[1..].parse::<u32>().unwrap() % 4 == 0 {
            pause(3000);
        }
        wire.answer(request)
    });
    let report = Place::new().run(&mock.url, "--rate 20 --arrival constant --duration 1s --slo e2e=2900ms");
    assert_eq!((bridge(&report), figure(&report, "attainment")), ([20, 20, 0, 0, 0, 0, 15], 0.75));
    assert_eq!((&report["window"]["design"], &report["window"]["seconds"]), (&json!("fixed"), &json!(1.0)));
    assert!(mock.seen().len() > 40, "load goes on during the cool-down");
}

#[test]
fn the_wait_for_a_slot_counts_and_a_new_promise_needs_no_new_run() {
    let mock = Mock::new(|request, wire| {
        pause(300);
        wire.answer(request)
    });
    let place = Place::new();
    let report = place.run(&mock.url, "--rate 1000 --arrival constant --max-in-flight 1 --requests 5");
    let longest = |metric: &str| report["latency_ms"][metric]["completed"]["max"].as_f64().unwrap();
    assert!(
        longest("ttft") >= 5.0 * 300.0 - 4.0
            && longest("ttft") >= longest("ttft_from_send") + 4.0 * 300.0 - 4.0
    );
    assert!(findings(&report).contains(&"slot_wait"));

    let tighter = place.json("report out --slo ttft=299ms");
    assert_eq!(
        (figure(&report, "attainment"), figure(&tighter, "attainment"), mock.seen().len()),
        (1.0, 0.0, 5)
    );
    assert_ne!(tighter["run"]["row"], report["run"]["row"]);
    assert_eq!(place.json("report out"), report);
}

#[test]
fn the_clock_stops_at_reasoning_and_never_at_a_role() {
    let mock = Mock::new(|_, wire| {
        wire.open()?;
        wire.delta(json!({"role": "assistant", "content": ""}))?;
        pause(200);
        wire.delta(json!({"reasoning": "hm"}))?;
        pause(200);
        wire.tokens(1)?;
        wire.finish(Some((5, 2)))
    });
    for stamps in ["auto", "read"] {
        let report = Place::new().run(&mock.url, &format!("--requests 1 --timestamps {stamps}"));
        let latency = |metric: &str| report["latency_ms"][metric]["completed"]["p50"].as_f64().unwrap();
        assert!(latency("ttft") >= 200.0 && latency("answer") >= 400.0, "{}", report["latency_ms"]);
        let has_kernel_stamps = stamps == "auto" && cfg!(target_os = "linux");
        assert_eq!(
            report["manifest"]["client"]["timestamps"],
            if has_kernel_stamps { "kernel" } else { "read" }
        );
        assert_eq!(findings(&report).contains(&"read_timestamps"), !has_kernel_stamps);
    }
}

#[test]
fn tokens_are_counted_by_the_server_and_short_answers_are_flagged() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        wire.tokens(3)?;
        wire.finish(Some((request.words() * 6 / 10, 12)))
    });
    let report = Place::new().run(&mock.url, "--requests 4 --input-tokens 100");
    assert_eq!(report["tokens"], json!({"input": 240, "generated": 48, "good": 48}));
    assert_mentions(
        &findings(&report).join(" "),
        &["short_output", "input_off_target", "uncalibrated_lengths"],
    );
}

#[test]
fn a_reply_that_is_not_streamed_has_no_first_token_time() {
    let mock = Mock::new(|_, wire| {
        let choice = json!({"message": {"content": "all at once"}, "finish_reason": "stop"});
        wire.status(
            "200 OK",
            &json!({"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 20}}),
        )
    });
    let place = Place::new();
    let report = place.run(&mock.url, "--requests 3");
    assert_eq!(report["figures"]["attainment"], json!({"value": null, "evidence": "unknown"}));
    assert!(
        report["latency_ms"]["ttft"]["completed"]["p50"].is_null()
            && findings(&report).contains(&"not_streamed")
    );
    assert_eq!(place.json("report out --slo e2e=1m")["tokens"]["good"], 60);
}
