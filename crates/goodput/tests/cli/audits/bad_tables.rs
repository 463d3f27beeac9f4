//! A table that is wrong is refused with its place, and one that lacks something leaves it unknown.

use serde_json::{Value, json};

use super::{EXAMPLE, HEADER, PROMISE, USUAL, made_up};
use crate::{Place, assert_mentions, bridge, figure, findings};

const GOOD: &str = "a,0.5,1.0,3.0,completed,10,100\n";

fn without(columns: &[usize]) -> String {
    let line = |line: &str| {
        line.split(',')
            .enumerate()
            .filter(|(at, _)| !columns.contains(at))
            .map(|(_, cell)| cell)
            .collect::<Vec<_>>()
            .join(",")
    };
    EXAMPLE.lines().map(|each| line(each) + "\n").collect()
}

#[test]
fn a_bad_row_is_named_with_its_column_and_the_fix() {
    let place = Place::new();
    for (row, phrases) in [
        (
            "b,2.0,1.5,3.0,completed,10,100",
            &["column `first_token_s`", "`1.5`", "before the request was sent"][..],
        ),
        ("b,2.0,2.5,2.2,completed,10,100", &["column `completed_s`", "before the first token"]),
        ("a,0.5,1.0,3.0,completed,10,100", &["column `task_id`", "also in row 2", "Remove the copy"]),
        ("b,2.0,soon,3.0,completed,10,100", &["column `first_token_s`", "`soon` is not a time"]),
        ("b,2.0,2.5,3.0,completed,10,-5", &["column `output_tokens`", "whole number"]),
        ("b,2.0,2.5,3.0,completed,10,1.5", &["column `output_tokens`", "whole number"]),
        ("b,2.0,2.5,3.0,meh,10,100", &["column `status`", "--map 'status.meh=failed'"]),
        ("b,2.0,2.5,3.0,,10,100", &["column `status`", "outcome unknown"]),
        ("b,,2.5,3.0,completed,10,100", &["column `submitted_s`", "no start"]),
        (",2.0,2.5,3.0,completed,10,100", &["column `task_id`", "no ID"]),
        ("b,1e300,2.5,3.0,completed,10,100", &["column `submitted_s`", "too large"]),
        ("b,2,0,2,5,3,0,completed,10,100", &["10 cells", "quotes"]),
        ("b,2.0,2.5,3.0,comp", &["`comp`"]),
        ("b,2.0,2.5,3.0,completed,1", &["is incomplete"]),
        ("b,2.0,2.5,3.0,completed,10,\"100\nc,2.0,2.5,3.0,completed,10,100\n", &["a quote opens"]),
    ] {
        for line_end in ["\n", "\r\n"] {
            place.write("log.csv", format!("{HEADER}{GOOD}\n{row}").replace('\n', line_end));
            let error = place.error("report log.csv", 2);
            assert_mentions(&error, &["log.csv, row 4"]);
            assert_mentions(&error, phrases);
        }
    }
}

#[test]
fn what_is_ambiguous_is_asked_and_not_guessed() {
    let place = Place::new();
    for (table, phrase, flag, ttft_ms) in [
        ("id,ttft,latency\na,800,2000\n", "has no unit", "--map ttft_ms=ttft,latency_ms=latency", 800.0),
        ("id,start,ttft_ms,output_tokens\na,5,800,100\n", "column `start`", "--map submitted_s=start", 800.0),
        (
            "id,start,first_token\na,01/02/2026 23:59:59,02/02/2026 00:00:00\n",
            "--dates dmy",
            "--dates dmy",
            1000.0,
        ),
        ("id\tttft_ms\na\t1,234\n", "--decimal comma", "--decimal comma", 1.234),
        ("id,ttft_ms,TTFT (s)\na,800,0.9\n", "both look like ttft", "--map ttft=ttft_ms", 800.0),
    ] {
        place.write("log", table);
        assert_mentions(&place.error("report log", 2), &["log, row", phrase]);
        assert_eq!(place.report(table, flag)["latency_ms"]["ttft"]["completed"]["max"], ttft_ms);
    }
}

#[test]
fn what_is_no_log_says_so() {
    let place = Place::new();
    for (contents, flags, phrase) in [
        (&b""[..], "", "empty"),
        (HEADER.as_bytes(), "", "no rows"),
        (b"a,b\n1,2\n", "", "--map"),
        (b"\x7fELF\x02\x01\x00\x00\x00\x00\x00", "", "not text"),
        (b"\x1f\x8b\x08\x00broken", "", "cannot be read"),
        (b"PK\x03\x04broken", "", "workbook"),
        (b"PAR1broken", "", "Parquet"),
        (b"{\"id\": 1, \"ttft_ms\": 5}\n{\"id\": 2, \"ttft_ms\": 5}\n{\"id\": 3, \"ttf", "", "line 3"),
        (EXAMPLE.as_bytes(), "--map ttft_ms=nothing", "no column `nothing`"),
        (EXAMPLE.as_bytes(), "--map speed=status2", "`speed` is not a known field"),
    ] {
        place.write("log", contents);
        assert_mentions(&place.error(&format!("report log {flags}"), 2), &["log", phrase]);
    }
    assert_mentions(&place.error("report absent.csv", 2), &["absent.csv", "Check the path"]);
}

#[test]
fn without_first_token_times_a_ttft_promise_is_unknown_and_the_rest_stands() {
    let (place, unknown) = (Place::new(), json!({"value": null, "evidence": "unknown"}));
    let report = place.report(without(&[2]), PROMISE);
    assert_eq!([&report["figures"]["attainment"], &report["figures"]["goodput_tokens_per_s"]], [&unknown; 2]);
    assert_eq!(
        [
            &report["tasks"]["good"],
            &report["tokens"]["good"],
            &report["latency_ms"]["ttft"]["completed"]["p50"]
        ],
        [&Value::Null; 3]
    );
    assert_eq!(figure(&report, "output_tokens_per_s"), 400.0);
    assert!(findings(&report).contains(&"unjudged_tasks"));
    assert_eq!(place.report(without(&[2, 7]), "--slo e2e=12s")["tasks"]["good"], 985);
}

#[test]
fn without_counts_or_times_the_rates_are_unknown() {
    let place = Place::new();
    let report = place.report(without(&[5, 6]), PROMISE);
    assert_eq!(
        (figure(&report, "attainment"), &report["tokens"]),
        (0.93, &json!({"input": null, "generated": null, "good": null}))
    );

    let durations = "ttft_ms,latency_s,output_tokens,status\n500,3,100,ok\n1500,4,300,ok\n";
    let report = place.report(durations, "--slo ttft=1s");
    assert_eq!(
        (figure(&report, "attainment"), &report["figures"]["goodput_tokens_per_s"]["value"]),
        (0.5, &Value::Null)
    );
    let report = place.report(durations, "--slo ttft=1s --window 0s..10s");
    assert_eq!(report["figures"]["goodput_tokens_per_s"], json!({"value": 10.0, "evidence": "assumed"}));
}

#[test]
fn a_log_of_survivors_says_so_and_cannot_pass() {
    let place = Place::new();
    assert!(findings(&place.report(without(&[4]), PROMISE)).contains(&"survivors_only"));
    assert_mentions(&place.text(&format!("report log {PROMISE}")), &["at most 93.0%"]);
    let (code, report) = place.verdict(&format!("report log {PROMISE} --require 50%"));
    assert_eq!((code, &report["require"]["verdict"]), (1, &json!("inconclusive")));

    let thinned: String = made_up(100, |_| USUAL)
        .lines()
        .filter(|line| !line.contains("7,"))
        .map(|line| format!("{line}\n"))
        .collect();
    assert!(findings(&place.report(thinned, "")).contains(&"missing_ids"));
}

/// Task a fails once and completes 2.5 s after it was first sent. Task b completes twice.
#[test]
fn a_retry_is_another_attempt_and_is_never_counted_twice() {
    let table = "task_id,attempt,submitted_s,first_token_s,completed_s,status,error,output_tokens,target_tokens\n\
                 a,2,2,2.5,4,completed,,100,200\nb,1,0,0.5,2,completed,,100,200\na,1,0,0.5,1,failed,reset,30,200\n\
                 b,2,3,3.5,5,completed,,100,200\nc,1,1,0,0,failed,HTTP 429,,200\nd,1,1,,,unfinished,,,200\n\
                 e,1,1,1.5,2,completed,boom,20,200\n";
    let report = Place::new().report(table, "--slo ttft=1s");
    assert_eq!(bridge(&report), [5, 2, 2, 0, 0, 1, 1]);
    assert_eq!(
        [&report["attempts"], &report["tokens"]["generated"], &report["tokens"]["good"]],
        [7, 350, 100]
    );
    assert_eq!(report["latency_ms"]["ttft"]["completed"]["max"], 2500.0);
    for code in ["rejudged", "repeated_success", "short_output", "uncounted_tokens"] {
        assert!(findings(&report).contains(&code), "{code}");
    }
}

#[test]
fn text_from_a_log_stays_text() {
    let place = Place::new();
    place.write("log", "id,ttft_ms,error,model\na,,\x1b[2Jboom,\x1b]0;x\x07\n");
    assert_mentions(&place.text("report log --full"), &["\\u{1b}[2Jboom", "model=\\u{1b}]0;x"]);
}
