//! Runs of embeddings, rerank, transcription and images: their figures, SLOs, costs and findings.
//!
//! Each has 200 requests, sent at ten a second. Unless a test says otherwise each takes 100 ms, so the window is 20 s.

use serde_json::{Value, json};

use super::stored_run::{MS, Request, Run, count};
use super::{assert_absent, assert_no_findings, assert_raised, outcome};
use crate::{Place, assert_mentions, figure};

fn set(fields: &mut Value, more: Value) {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
}

/// A reply that comes whole, with no output tokens.
fn whole(request: &mut Request, due_fields: Value) {
    request.tokens = 0;
    set(&mut request.due_fields, json!({"target_output_tokens": null}));
    set(&mut request.due_fields, due_fields);
    set(&mut request.end_fields, json!({"token_times_ns": null, "output": null, "finish_reason": null}));
}

/// Four inputs, with 100 tokens in all.
fn embed(request: &mut Request) {
    whole(request, json!({"inputs": 4}));
    set(&mut request.end_fields, json!({"dimensions": 384}));
}

/// Six seconds of audio, in 200 kB that take 20 ms to send.
fn transcribe(request: &mut Request) {
    whole(request, json!({"audio_ns": 6_000 * MS, "target_input_tokens": null}));
    let upload = json!({"bytes": 200_000, "ended_ns": (request.due + 20) * MS});
    set(&mut request.end_fields, json!({"input": null, "upload": upload}));
}

fn fail(request: &mut Request, kind: &str, message: &str) {
    set(&mut request.end_fields, json!({"outcome": "failed", "error": {"kind": kind, "message": message}}));
}

fn of_api(api: &str, class: Value) -> Run {
    let run = Run::healthy().with("slo", Value::Null).with("target/body", json!({}));
    run.with("target/api", json!(api)).with("workload/classes", json!([class]))
}

fn embeddings() -> Run {
    of_api("embeddings", json!({"share": 1, "api": "embeddings", "batch": 4, "input_tokens": "25"}))
        .every(1, embed)
}

/// Every tenth takes 600 ms, which is over the default SLO.
fn slow_embeddings() -> Run {
    embeddings().every(10, |request| request.ttft = 600)
}

fn transcriptions() -> Run {
    let class = json!({"share": 1, "api": "transcriptions", "longest_audio_ns": 6_000 * MS});
    of_api("transcriptions", class).every(1, transcribe)
}

/// Chat, embeddings, chat and rerank take turns.
fn mix() -> Run {
    let classes = json!([
        {"name": "chat", "share": 0.5, "input_tokens": "100", "output_tokens": "10"},
        {"name": "embed", "share": 0.25, "api": "embeddings", "batch": 4, "input_tokens": "25"},
        {"name": "rank", "share": 0.25, "api": "rerank", "batch": 4, "input_tokens": "25"},
    ]);
    Run::healthy().with("slo", Value::Null).with("workload/classes", classes).each(|number, request| {
        if number % 2 == 1 {
            embed(request);
        }
        set(
            &mut request.due_fields,
            json!({"class": (["chat", "embed", "chat", "rank"][number as usize % 4])}),
        );
    })
}

fn placed(run: &Run) -> Place {
    let place = Place::new();
    run.write(&place, "run");
    place
}

/// What a command prints for people, on one line.
fn text(place: &Place, arguments: &str) -> String {
    let output = place.output(arguments);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let found = found.get("value").unwrap_or(found);
    assert!(
        found.as_f64().is_some_and(|it| (it - expected).abs() < 1e-6 * expected),
        "{found} is not {expected}"
    );
}

#[test]
fn goodput_counts_the_inputs_of_good_requests_and_nothing_of_output_tokens_applies() {
    assert_no_findings(&embeddings().report(""));
    let mut run = slow_embeddings();
    fail(&mut run.requests[1], "invalid_result", "vector 3 has 383 values, and the others 384");
    let (place, report) = (placed(&run), run.report(""));
    assert_eq!([&report["unit"], &report["slo"]["limits"]], ["inputs", "e2e=500ms"]);
    assert_near(&report["figures"]["good_inputs_per_s"], 179.0 * 4.0 / 20.0);
    assert_near(&report["figures"]["inputs_per_s"], 199.0 * 4.0 / 20.0);
    assert_near(&report["figures"]["input_tokens_per_s"], 199.0 * 100.0 / 20.0);
    for name in
        ["goodput_tokens_per_s", "output_tokens_per_s", "good_output_share", "good_audio_seconds_per_s"]
    {
        assert_eq!(report["figures"][name], json!({"value": null, "evidence": "unknown"}));
    }
    assert_eq!(
        [&report["tokens"]["generated"], &report["latency_ms"]["ttft"]["entered"]["p50"]],
        [&Value::Null; 2]
    );

    let printed = text(&place, "report run --full --html page.html --md page.md");
    assert_mentions(
        &printed,
        &["35.8 inputs/s", "1 got an invalid vector or score", "vector 3 has 383", "384 dimensions"],
    );
    let page = std::fs::read_to_string(place.path("page.html")).unwrap();
    let others = [
        text(&place, "report run --full --lang zh"),
        text(&place, "inspect run"),
        text(&place, "inspect run --request t0"),
    ];
    for said in [printed, page].iter().chain(&others) {
        for word in ["TTFT", "TPOT", "output tokens", "tokens/s", "tok/s", "token/s"] {
            assert!(!said.contains(word), "{word} is in {said}");
        }
    }
}

#[test]
fn a_vector_is_delivered_when_its_reply_ends() {
    // The requests due at 0.9 s to 1.8 s end inside the window, but for the one at 1.0 s, which takes 2 s.
    let mut run = embeddings();
    run.requests[10].ttft = 2_000;
    let report = run.report("--window 950ms..1950ms");
    assert_near(&report["figures"]["inputs_per_s"], 9.0 * 4.0);
    assert_eq!([&report["tasks"]["entered"], &report["tasks"]["good"]], [10, 9]);
    let periods = &embeddings().report("--every 10s")["periods"];
    assert_near(&periods[0]["figures"]["good_inputs_per_s"], 99.0 * 4.0 / 10.0);
}

#[test]
fn transcription_counts_audio_and_all_errors_over_all_words() {
    let gate = json!({"graders": ["wer"], "threshold": 0.8, "sample": 1});
    let mut run = transcriptions().each(|number, request| {
        let (verdict, errors, words) = if number % 4 == 0 { ("fail", 5, 10) } else { ("pass", 1, 30) };
        request.grade = Some(json!({"verdict": verdict, "word_errors": {"errors": errors, "words": words}}));
    });
    run.manifest["workload"]["classes"][0]["gate"] = gate;
    let report = run.report("");
    assert_eq!([&report["unit"], &report["slo"]["limits"]], ["audio_seconds", "e2e=5s"]);
    assert_near(&report["figures"]["good_audio_seconds_per_s"], 45.0);
    assert_near(&report["figures"]["audio_seconds_per_s"], 60.0);
    assert_near(&report["figures"]["word_error_rate"], 0.08);
    assert_near(&report["latency_ms"]["upload"]["completed"]["p50"], 20.0);
    let payload = &report["lengths"]["payload"];
    assert_near(&payload["upload_share"], 0.2);
    assert!((payload["real_time_factor"]["p50"].as_f64().unwrap() - 0.1 / 6.0).abs() < 1e-6);
    assert_mentions(&text(&placed(&run), "report run"), &["45.0 audio seconds/s", "8.0%", "200.0 kB"]);

    // Half are graded, and half of those pass.
    run.manifest["workload"]["classes"][0]["gate"]["sample"] = json!(0.5);
    let sampled = run.each(|number, request| {
        if number % 2 == 1 {
            request.grade = None;
            set(&mut request.due_fields, json!({"unsampled": true}));
        }
    });
    let goodput = &sampled.report("")["figures"]["good_audio_seconds_per_s"];
    assert_near(goodput, 30.0);
    assert_eq!(goodput["evidence"], "estimated");
}

#[test]
fn an_empty_transcript_is_not_good() {
    assert_no_findings(&transcriptions().report(""));
    let report = transcriptions().every(2, |request| request.end_fields["output"] = count(0)).report("");
    assert_near(&report["figures"]["good_audio_seconds_per_s"], 30.0);
    assert_raised("empty_output", &report, &["100"]);
}

#[test]
fn a_mix_counts_requests_and_each_class_its_own_unit() {
    assert_no_findings(&mix().report(""));
    let run = mix().each(|number, request| match number % 20 {
        1 => fail(request, "invalid_result", "a vector is missing"),
        // Within the default for rerank, and over that for embeddings.
        3 | 5 => request.ttft = 700,
        _ => {}
    });
    let report = run.report("");
    assert_eq!(report["unit"], "requests");
    assert_eq!(report["slo"]["classes"], json!({"embed": "e2e=500ms", "rank": "e2e=1s"}));
    assert_near(&report["figures"]["good_tasks_per_s"], 9.0);
    assert_near(&report["figures"]["goodput_tokens_per_s"], 50.0);
    assert_near(&report["figures"]["good_inputs_per_s"], 16.0);
    assert_near(&report["classes"][1]["figures"]["good_inputs_per_s"], 6.0);
    assert_eq!(report["classes"][1]["figures"]["goodput_tokens_per_s"]["value"], Value::Null);
    let ttft = &report["latency_ms"]["ttft"]["entered"];
    assert_eq!([&ttft["count"], &ttft["p99"]], [&json!(100), &json!(100.0)]);
    assert_mentions(&text(&placed(&run), "report run"), &["9.00 requests/s", "50.0 tok/s", "6.00 inputs/s"]);
}

#[test]
fn only_the_end_to_end_part_of_an_slo_reaches_embeddings_and_rerank() {
    let report = mix().report("--slo ttft=50ms");
    assert_raised("slo_narrowed", &report, &["embed", "rank", "ttft=50ms"]);
    assert_eq!(
        [&report["tasks"]["good"], &report["slo"]["classes"]["rank"]],
        [&json!(100), &json!("e2e=1s")]
    );
    let report = mix().report("--slo ttft:p50=1s,e2e:p50=150ms");
    let checks = report["percentile_slo"]["checks"].as_array().unwrap().iter();
    let checks: Vec<_> =
        checks.map(|it| json!([it["class"], it["metric"], it["tasks"], it["verdict"]])).collect();
    let expected = json!([
        [null, "ttft", 100, "pass"],
        [null, "e2e", 100, "fail"],
        ["embed", "e2e", 50, "pass"],
        ["rank", "e2e", 50, "pass"]
    ]);
    assert_eq!(json!(checks), expected);

    assert_eq!(embeddings().report("--slo ttft=1ms,e2e=1s")["tasks"]["good"], 200);
    assert_mentions(&placed(&embeddings()).error("report run --slo ttft=1s", 2), &["e2e=200ms"]);
    assert_mentions(
        &placed(&mix()).error("report run --by class --group-slo rank:tpot=1s", 2),
        &["e2e=200ms"],
    );
}

#[test]
fn costs_and_replicas_are_in_the_unit_of_the_run() {
    // 36 good inputs a second, of the 800 that are billed as 20,000 tokens or 200 requests.
    let report = slow_embeddings()
        .report("--rent 3.6/h --price input=9 --demand 100inputs/s --energy 720J --energy-boundary GPU");
    assert_near(&report["cost"]["rent_per_million_good_inputs"], 1e3 / 36.0);
    assert_near(&report["cost"]["price_per_million_good_inputs"], 250.0);
    assert_near(&report["scenario"]["replicas_needed"], 3.0);
    assert_near(&report["scenario"]["good_inputs_per_s"], 108.0);
    assert_near(&report["energy"]["joules_per_good_input"], 1.0);
    assert_eq!(report["cost"]["rent_per_million_good_tokens"]["value"], Value::Null);
    assert_near(
        &slow_embeddings().report("--price requests=1.8")["cost"]["price_per_million_good_inputs"],
        500.0,
    );

    let report = transcriptions().report("--price minute=0.006 --rent 6/h --demand 7200audio-hours/day");
    assert_near(&report["cost"]["price_per_thousand_good_audio_minutes"], 6.0);
    assert_near(&report["cost"]["rent_per_thousand_good_audio_minutes"], 1e3 / 600.0);
    assert_near(&report["scenario"]["replicas_needed"], 5.0);

    // 15,000 input tokens of chat and embeddings, 1,000 output tokens and 50 searches.
    let report = mix().report("--price input=2,output=10,searches=4");
    assert_near(&report["cost"]["price_per_thousand_good_requests"], (0.03 + 0.01 + 0.2) * 5.0);
    assert_mentions(&placed(&transcriptions()).error("report run --price input=1,output=3", 2), &["minute="]);
    assert_mentions(&placed(&embeddings()).error("report run --demand 500", 2), &["inputs/s"]);
    assert_mentions(&placed(&Run::healthy()).error("report run --price input=1", 2), &["output=3"]);
}

#[test]
fn claims_and_comparisons_are_in_the_unit_of_the_run() {
    let claims = &slow_embeddings()
        .report("--claim good_inputs_per_s=40,inputs_per_s=40,output_tokens_per_s=40")["claims"];
    let verdicts: Vec<_> =
        claims.as_array().unwrap().iter().map(|it| json!([it["verdict"], it["causes"][0]["code"]])).collect();
    assert_eq!(
        json!(verdicts),
        json!([["not_checkable", "not_in_log"], ["contradicted", "misses_counted"], ["supported", null]])
    );

    let place = placed(&embeddings());
    embeddings()
        .each(|number, request| request.ttft += 500 * i64::from(number % 2 == 0 && number < 190))
        .write(&place, "slow");
    let comparison = outcome(&place, "compare run slow --max-regression goodput=5%");
    assert_eq!([&comparison["verdict"], &comparison["changes"][0]["figure"]], ["worse", "good_inputs_per_s"]);
    assert_near(&comparison["changes"][0]["b"], 21.0);
    assert_eq!(comparison["gate"]["regressed"], true);
    assert_near(&outcome(&place, "compare run slow --rent 3.6/h")["ranking"][0]["score"], 25.0);
    assert_mentions(&place.error("compare run slow --max-regression ttft=5%", 2), &["e2e"]);

    Run::healthy().write(&place, "chat");
    assert_raised(
        "unlike_units",
        &outcome(&place, "compare run chat --vary workload,api,slo"),
        &["inputs/s", "tokens/s"],
    );
    assert_raised("unlike_units", &outcome(&place, "compare run slow chat"), &["inputs/s", "tokens/s"]);
    assert_mentions(&place.error("fit run --out profile.json", 2), &["embed"]);
}

#[test]
fn an_export_reads_back_to_the_same_figures_and_a_report_verifies() {
    for run in [slow_embeddings(), transcriptions(), mix()] {
        let place = placed(&run);
        let report =
            outcome(&place, "report run --window 950ms..11s --rent 2/h --csv rows.csv --xlsx book.xlsx");
        let again = outcome(&place, "report rows.csv");
        for key in ["unit", "figures", "tasks"] {
            assert_eq!(report[key], again[key], "{key}");
        }
        assert_eq!(report["lengths"]["payload"], again["lengths"]["payload"]);
        place.write("saved.json", report.to_string());
        assert_eq!(place.json("verify saved.json")["verified"], true);
    }
}

#[test]
fn silent_truncation_forbids_a_pass_unless_it_was_asked_for() {
    let cut = || embeddings().every(4, |request| request.end_fields["quirks"] = json!(["truncated_input"]));
    let report = cut().with("target/body", json!({"truncate": false})).report("--require 90%");
    assert_raised("truncated_input", &report, &["50", "--input-tokens"]);
    assert_eq!(report["require"]["verdict"], "inconclusive");
    let report = cut().with("target/body", json!({"truncate_prompt_tokens": 16})).report("--require 90%");
    assert_raised("requested_truncation", &report, &["50", "truncate_prompt_tokens"]);
    assert_eq!(report["require"]["verdict"], "pass");

    let uncounted = embeddings().every(1, |request| request.end_fields["input"] = Value::Null);
    assert_raised("truncation_unchecked", &uncounted.report(""), &["200"]);
    let zeros = embeddings().every(50, |request| request.end_fields["quirks"] = json!(["zero_vector"]));
    assert_raised("zero_vectors", &zeros.report(""), &["4"]);
    let alike = embeddings().every(50, |request| request.end_fields["quirks"] = json!(["identical_results"]));
    assert_raised("identical_results", &alike.report(""), &["4"]);
}

#[test]
fn vectors_outside_the_sample_are_good_until_one_inside_it_differs() {
    let checked = |similarity: f64| {
        let corruption = (similarity < 0.99).then_some("mismatch");
        Some(json!({"output_check": {"corruption": corruption, "similarity": similarity}}))
    };
    let sampled =
        || embeddings().with("workload/checks_output", json!(true)).every(4, |it| it.grade = checked(0.9999));
    let report = sampled().report("--require 90%");
    assert_no_findings(&report);
    assert_eq!([&report["tasks"]["good"], &report["require"]["verdict"]], [&json!(200), &json!("pass")]);

    let report = sampled().every(100, |request| request.grade = checked(0.8)).report("--require 90%");
    assert_raised("vectors_differ", &report, &["2", "50", "0.8"]);
    assert_raised("uncompared_vectors", &report, &["150"]);
    assert_absent("corruption_unexplained", &report);
    assert_eq!(
        [&report["tasks"]["good"], &report["require"]["verdict"]],
        [&json!(198), &json!("inconclusive")]
    );
    assert_eq!(figure(&report, "good_inputs_per_s"), 39.6);

    let report = embeddings().with("workload/checks_output", json!(true)).report("--require 90%");
    assert_raised("no_vectors_compared", &report, &["--idle-time"]);
    assert_eq!(report["require"]["verdict"], "inconclusive");
}

#[test]
fn images_show_their_tokens_and_their_upload() {
    let with_images = |input: i64| {
        Run::healthy().every(1, |request| {
            request.due_fields = json!({"images": 2, "target_input_tokens": null, "estimated_input_tokens": 100});
            request.end_fields = json!({"input": count(input), "upload": {"bytes": 3_000_000, "ended_ns": (request.due + 25) * MS}});
        })
    };
    let report = with_images(612).report("");
    assert_no_findings(&report);
    assert_near(&report["lengths"]["payload"]["tokens_per_image"], 256.0);
    assert_mentions(
        &text(&placed(&with_images(612)), "report run"),
        &["3.00 MB took 25.0 ms", "25.0% of TTFT"],
    );
    assert_raised("images_ignored", &with_images(100).report(""), &["200"]);
}

#[test]
fn a_dry_run_counts_inputs_and_no_output() {
    let (place, flags) =
        (Place::new(), "run --dry-run --api embeddings --batch 8 --input-tokens 50 --requests 30");
    let forecast = place.json(flags);
    assert_eq!(
        [&forecast["inputs"], &forecast["tokens"]],
        [&json!(240), &json!({"input": 12_000, "output": null})]
    );
    let printed = text(&place, flags);
    assert!(printed.contains("240 inputs") && !printed.contains("output"), "{printed}");
}

#[test]
fn a_service_cannot_pass_while_one_of_its_parts_fails() {
    let run =
        || mix().each(|number, request| request.ttft = if number % 8 == 3 { 1500 } else { request.ttft });
    let report = run().report("--require 75%");
    assert_raised("service_part_fails", &report, &["rank", "50%"]);
    assert_eq!(
        (figure(&report, "attainment"), &report["require"]["verdict"]),
        (0.875, &json!("inconclusive"))
    );
    // 25 of 50 may be chance, where the true share is 55%.
    assert_eq!(run().report("--require 55%")["require"]["verdict"], "pass");
}

#[test]
fn audio_that_goes_ungraded_for_one_missing_reference_says_so() {
    let caveats = json!([{"kind": "missing_references", "rows": 1, "file": "b.wav"}]);
    assert_raised(
        "missing_references",
        &transcriptions().with("workload/caveats", caveats).report(""),
        &["b.wav"],
    );
}
