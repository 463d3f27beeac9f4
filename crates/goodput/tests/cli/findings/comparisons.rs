//! Why `compare` refuses two runs, and what it says of a difference between them.

use serde_json::{Value, json};

use super::stored_run::{Run, count};
use super::{assert_absent, assert_raised, outcome};
use crate::{Place, assert_mentions, findings};

/// What a healthy run leaves unknown, declared for both sides.
const DECLARED: &str = "--set checkpoint=c --set hardware=h --set devices=1 --set topology=t --set server=s";

fn sides(a: &Run, b: &Run) -> Place {
    let place = Place::new();
    a.write(&place, "a");
    b.write(&place, "b");
    place
}

/// A healthy run is A, and this one B.
#[track_caller]
fn against(other: &Run, flags: &str) -> Value {
    outcome(&sides(&Run::healthy(), other), &format!("compare a b {flags}"))
}

/// What a comparison prints, its page, and its Markdown, each on one line.
fn documents(place: &Place, flags: &str) -> [String; 3] {
    let printed = place.output(&format!("compare a b --html c.html --md c.md {flags}")).stdout;
    let [page, markdown] = ["c.html", "c.md"].map(|name| std::fs::read(place.path(name)).unwrap());
    [printed, page, markdown]
        .map(|bytes| Vec::from_iter(String::from_utf8(bytes).unwrap().split_whitespace()).join(" "))
}

#[test]
fn like_runs_are_flagged_only_for_what_is_unknown_of_them() {
    assert_eq!(findings(&against(&Run::healthy(), DECLARED)), ["load_caps_both"]);
    assert_raised("unknown_fields", &against(&Run::healthy(), ""), &["hardware"]);
    let uncounted = Run::healthy().every(1, |request| request.end_fields = json!({"input": null}));
    assert_raised("unknown_lengths", &against(&uncounted, ""), &[]);
}

#[test]
fn another_precision_is_refused_until_it_is_varied_and_then_needs_a_quality_check() {
    let quantised = Run::healthy().with("declared/precision", json!("int4"));
    assert_raised("unlike_configuration", &against(&quantised, ""), &["precision", "fp8", "int4"]);
    let varied = against(&quantised, "--vary precision");
    assert_absent("unlike_configuration", &varied);
    assert_raised("unchecked_precision", &varied, &["fp8", "int4"]);
}

#[test]
fn a_servers_details_show_only_what_differs_and_need_no_vary_for_a_setting_that_they_repeat() {
    let with = |slots: u32, step: u32| {
        let details = json!({"profile": {"slots": slots, "step": step, "scheduler": "chunked"}});
        Run::healthy().with("server/slots", json!(slots)).with("server/details", details)
    };
    let compared = |other: Run| outcome(&sides(&with(8, 10), &other), "compare a b --vary slots");
    assert_eq!(compared(with(16, 10))["refusals"], json!([]));
    let slower = compared(with(16, 20));
    assert_raised("unlike_configuration", &slower, &["profile.step=10", "profile.step=20"]);
    assert!(!slower["differences"].to_string().contains("scheduler"));
}

#[test]
fn a_sides_own_doubt_is_told_in_words() {
    let interrupted = Run { stop: Some(json!("interrupted")), ..Run::healthy() };
    let [printed, ..] = documents(&sides(&Run::healthy(), &interrupted), "");
    assert_mentions(&printed, &["- B: ", "was interrupted", "[interrupted]"]);
    assert!(!printed.contains("side_in_doubt"), "{printed}");
}

#[test]
fn another_slo_or_quality_check_is_refused() {
    let lenient = Run::healthy().with("slo", json!("ttft=5s"));
    assert_raised("unlike_slo", &against(&lenient, ""), &["ttft=1s", "ttft=5s"]);
    assert_absent("unlike_slo", &against(&lenient, "--slo ttft=2s"));
    assert_raised("varied_promise", &against(&lenient, "--vary slo"), &["slo"]);
    assert_raised("unlike_quality_gate", &against(&Run::healthy().graded(), ""), &["none"]);
}

#[test]
fn other_lengths_are_refused_and_a_shorter_answer_is_measured() {
    let longer = Run::healthy().every(1, |request| {
        request.due_fields = json!({"target_input_tokens": 400});
        request.end_fields = json!({"input": count(400)});
    });
    assert_raised("unlike_input", &against(&longer, ""), &["100", "400"]);
    let terse = Run::healthy().every(1, |request| request.tokens = 6);
    assert_raised("unlike_output", &against(&terse, ""), &["10", "6"]);
    let terse = against(&terse, "--vary output");
    assert_raised("shorter_output", &terse, &["40%"]);
    assert_raised("side_in_doubt", &terse, &["B", "short_output"]);
}

#[test]
fn a_side_that_failed_more_requests_is_flagged() {
    let failing = Run::healthy().every(4, |request| request.end_fields = json!({"outcome": "failed"}));
    assert_raised("lost_requests", &against(&failing, ""), &["B", "25%"]);
}

#[test]
fn a_refused_comparison_attributes_no_gain() {
    let terse = Run::healthy().every(1, |request| request.tokens = 6);
    let place =
        sides(&Run::healthy(), &terse.every(4, |request| request.end_fields = json!({"outcome": "failed"})));
    let refused = outcome(&place, "compare a b");
    assert_eq!(refused["attribution"], json!({"shorter_output": null, "lost_requests": null}));
    for text in documents(&place, "").into_iter().chain([refused.to_string()]) {
        assert!(!text.contains("That explains") && !text.contains("are 40.0% shorter"), "{text}");
    }
    for text in documents(&place, "--vary output") {
        assert_mentions(&text, &["That explains", "are 40.0% shorter"]);
    }
}

#[test]
fn at_a_rate_that_both_keep_up_with_the_load_caps_goodput_and_latency_tells_them_apart() {
    let place = sides(&Run::healthy(), &Run::healthy().every(1, |request| request.ttft = 60));
    let report = outcome(&place, "compare a b");
    assert_raised("load_caps_both", &report, &["100%"]);
    assert_eq!(report["capped_by_load"], true);
    for text in documents(&place, "") {
        let ttft = "mean TTFT is 40.0% lower (60.0 ms against 100.0 ms)";
        assert_mentions(
            &text,
            &["both A and B kept up with it, so it caps their goodput", ttft, "TPOT does not differ"],
        );
    }
    assert_mentions(&documents(&place, "--lang zh")[1], &["有效吞吐受限于发送速率", "TTFT 均值：B 低 40.0%"]);
}

#[test]
fn the_load_is_not_said_to_cap_a_closed_loop_or_a_side_under_strain() {
    let closed = Run::healthy().with("load/pattern", json!({"loop": "closed", "concurrency": 2}));
    let missing = Run::healthy().every(4, |request| request.ttft = 1100);
    let lenient = || Run::healthy().with("slo", json!("ttft=1m"));
    let queueing = lenient().each(|number, request| request.ttft += number * 100);
    for (a, b) in
        [(&closed, &closed), (&Run::healthy(), &missing), (&missing, &missing), (&lenient(), &queueing)]
    {
        let report = outcome(&sides(a, b), "compare a b");
        assert_eq!((&report["refusals"], &report["capped_by_load"]), (&json!([]), &json!(false)));
    }
}

#[test]
fn a_baseline_from_another_version_of_goodput_still_gates_a_run() {
    let upgraded = Run::healthy().with("client/version", json!("9.9.9"));
    assert_eq!(against(&upgraded, "--max-regression 5%")["gate"]["regressed"], false);
    assert_raised("unlike_configuration", &against(&upgraded, "--set-b load_generator=other"), &["other"]);
}
