//! The windows and a restart, on virtual time.

use super::*;
use crate::Options;

const START: i64 = 1_772_323_200;

fn at(second: i64) -> Nanos {
    Nanos::from_secs(START + second)
}

fn open(more: &[(&str, &str)], second: i64) -> Pipeline {
    let usual = [("otlp", "0"), ("slo", "e2e=5s"), ("windows", "1m,1h")];
    let pairs = std::collections::BTreeMap::from_iter(usual.iter().chain(more).copied());
    let options: Options = pairs.into_iter().map(|(name, text)| (name, text.into())).collect();
    Pipeline::new(&options.into_spec().unwrap(), at(second)).unwrap()
}

/// A request with 10 output tokens, whose record comes at `now`.
fn send(pipeline: &mut Pipeline, [ended, took, now]: [i64; 3]) {
    let [start, end] = [START + ended - took, START + ended];
    let line = format!(
        r#"{{"call_type":"completion","startTime":{start}.25,"endTime":{end}.25,"completion_tokens":10}}"#
    );
    let mut batch = pipeline.decode_lines(&Chunk { text: line.into(), overlong: 0 });
    pipeline.accept(&mut batch, at(now)).unwrap();
}

/// A window's requests, its attainment and its goodput.
fn window(pipeline: &mut Pipeline, name: &str, second: i64) -> [Option<f64>; 3] {
    pipeline.settle(at(second));
    let page = pipeline.metrics(at(second));
    ["window_tasks", "attainment", "good_tokens_per_second"].map(|metric| {
        let series = format!("goodput_{metric}{{window=\"{name}\"}} ");
        page.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok())
    })
}

#[test]
fn a_window_slides_and_is_unknown_when_it_is_empty() {
    // The source's records come at once, or all a day late.
    for delay in [0, 86_400] {
        let mut pipeline = open(&[("join-wait", "0s")], 0);
        for second in 0..600 {
            // From the ninth minute, every second request takes longer than the window is.
            let took = if second >= 480 && second % 2 == 0 { 90 } else { 1 };
            send(&mut pipeline, [second, took, second + 1 + delay]);
        }
        // The last 60 s and the part of a second before them: requests 539 to 599.
        let now = 600 + delay;
        assert_eq!(window(&mut pipeline, "1m", now), [Some(61.0), Some(31.0 / 61.0), Some(310.0 / 60.25)]);
        assert_eq!(window(&mut pipeline, "1h", now), [Some(600.0), Some(0.9), Some(9.0)]);
        assert_eq!(window(&mut pipeline, "1m", now + 70), [Some(0.0), None, None]);
        assert_eq!(window(&mut pipeline, "1h", now + 7200), [Some(0.0), None, None]);
        assert_eq!(window(&mut pipeline, "all", now + 7200), [Some(600.0), Some(0.9), Some(9.0)]);
    }
}

#[test]
fn a_body_of_very_many_tiny_spans_is_too_large() {
    // Each span has only an id. 2,400,012 and 2,400,017 bytes follow the two heads.
    let spans = (1..=200_001u64).flat_map(|id| [&b"\x12\x0a\x12\x08"[..], &id.to_be_bytes()].concat());
    let body: Vec<_> = b"\x0a\x91\xbe\x92\x01\x12\x8c\xbe\x92\x01".iter().copied().chain(spans).collect();
    assert!(matches!(open(&[], 0).receive(&body, OtlpEncoding::Protobuf, at(0)), Receipt::TooLarge(_)));
}

#[test]
fn a_restart_restores_the_windows_as_time_has_left_them() {
    let folder = tempfile::tempdir().unwrap();
    let out = [("out", folder.path().to_str().unwrap())];
    let mut first = open(&out, 0);
    (0..10).for_each(|second| send(&mut first, [second, 1, second + 1]));
    assert_eq!(window(&mut first, "1m", 10)[0], Some(4.0), "the others still wait for more of their spans");
    drop(first);

    let mut soon = open(&out, 11);
    assert_eq!(window(&mut soon, "1m", 20)[0], Some(10.0));
    assert!(soon.metrics(at(20)).contains("goodput_good_tasks_total 5\n"), "a counter starts again");
    drop(soon);
    let mut later = open(&out, 1800);
    assert_eq!(["1m", "1h"].map(|name| window(&mut later, name, 1800)[0]), [Some(0.0), Some(10.0)]);
}

/// An attempt of the request `id`, from `start` until its record comes.
fn attempt(pipeline: &mut Pipeline, id: &str, status: &str, [start, now]: [i64; 2]) {
    let line = serde_json::json!({
        "litellm_call_id": id, "model": id, "status": status, "startTime": START + start, "endTime": START + now,
        "completion_tokens": 10,
    });
    let mut batch = pipeline.decode_lines(&Chunk { text: line.to_string().into(), overlong: 0 });
    pipeline.accept(&mut batch, at(now)).unwrap();
}

#[test]
fn a_retry_that_ends_minutes_later_takes_the_place_of_its_failure() {
    let mut pipeline = open(&[("slo", "e2e=10m"), ("by", "model")], 0);
    ["retried", "lost"].into_iter().for_each(|id| attempt(&mut pipeline, id, "failure", [0, 1]));
    assert_eq!(window(&mut pipeline, "1h", 30)[..2], [Some(2.0), Some(0.0)]);
    attempt(&mut pipeline, "retried", "success", [0, 300]);
    for name in ["1h", "all"] {
        assert_eq!(window(&mut pipeline, name, 310)[..2], [Some(2.0), Some(0.5)]);
    }
    let page = pipeline.metrics(at(310));
    assert!(
        page.contains("goodput_window_tasks{group=\"retried\",model=\"retried\",window=\"1h\"} 1\n"),
        "{page}"
    );
    let tasks = pipeline.finish(at(310)).0.counts.tasks;
    assert_eq!([tasks.entered, tasks.good], [Some(2), Some(1)]);
}

#[test]
fn a_source_that_falls_behind_is_in_the_shortest_window_again_after_a_minute() {
    let mut pipeline = open(&[("join-wait", "0s")], 0);
    send(&mut pipeline, [1000, 1, 1001]);
    (1100..1130).for_each(|now| send(&mut pipeline, [now - 400, 9, now]));
    assert_eq!(window(&mut pipeline, "1m", 1130)[0], Some(0.0), "so far they are only late");
    (1130..1300).for_each(|now| send(&mut pipeline, [now - 400, 9, now]));
    assert_eq!(window(&mut pipeline, "1m", 1300)[..2], [Some(60.0), Some(0.0)]);
}

#[test]
fn a_backlog_that_is_caught_up_with_stays_where_it_happened() {
    let mut pipeline = open(&[("join-wait", "0s")], 0);
    send(&mut pipeline, [0, 1, 1]);
    (0..200).for_each(|step| send(&mut pipeline, [10 * step, 9, 10_000 + step]));
    assert_eq!(window(&mut pipeline, "1m", 10_200)[0], Some(0.0));
}

#[test]
fn names_that_only_fail_leave_room_for_real_groups() {
    let mut pipeline = open(&[("join-wait", "0s"), ("by", "model"), ("max-groups", "4")], 0);
    (0..9).for_each(|number| attempt(&mut pipeline, &format!("typo{number}"), "failure", [0, 1]));
    attempt(&mut pipeline, "real", "success", [0, 1]);
    assert!(pipeline.metrics(at(2)).contains("model=\"real\""));
}

#[test]
fn a_body_that_will_not_be_sent_again_is_a_loss() {
    let mut pipeline = open(&[], 0);
    [429, 503, 404, 413].into_iter().for_each(|status| pipeline.refused(status, at(0)));
    assert_eq!(pipeline.counts.malformed, 1);
}

#[test]
fn a_label_that_comes_too_late_is_noticed() {
    let mut pipeline = open(&[("by", "tenant")], 0);
    for (id, parent, key, second) in [(2, 1, "gen_ai.usage.input_tokens", 1), (1, 0, "tenant.id", 20)] {
        assert!(!pipeline.has_late_labels());
        let span = serde_json::json!({
            "traceId": "a", "spanId": id, "parentSpanId": parent, "attributes": [{"key": key, "value": {"intValue": 5}}],
            "startTimeUnixNano": at(0).0, "endTimeUnixNano": at(second).0,
        });
        let body = serde_json::json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]});
        pipeline.receive(body.to_string().as_bytes(), OtlpEncoding::Json, at(second));
        pipeline.settle(at(second + 10));
    }
    assert!(pipeline.has_late_labels());
}
