//! Logs whose plain reading would look better than the service was.

use serde_json::{Value, json};

use super::{EXAMPLE, PROMISE, assert_near, with_example};
use crate::{Place, assert_mentions, findings};

/// A hundred tasks, a second apart. `cells` gives the further columns of each.
fn table(columns: &str, cells: impl Fn(u32) -> String) -> String {
    let rows = (0..100).map(|at| format!("{},r{at},{at},{at}.5,{}.5,50\n", cells(at), at + 1));
    rows.fold(
        format!("{columns},request_id,submitted_s,first_token_s,completed_s,output_tokens\n"),
        |all, row| all + &row,
    )
}

fn every_other(even: &'static str, odd: &'static str) -> impl Fn(u32) -> String {
    move |at| if at % 2 == 0 { even } else { odd }.into()
}

#[test]
fn a_failure_counts_whichever_column_tells_of_it() {
    let nested = (0..100).map(|at| {
        let error = (at % 2 == 1).then(|| json!({"detail": "engine died"}));
        json!({"submitted_s": at, "ttft_ms": 500, "latency_ms": 1500, "output_tokens": 50, "error": error})
            .to_string()
            + "\n"
    });
    for log in [
        table("status_code,success", every_other("200,true", "200,false")),
        table("http_status,finish_reason", every_other("200,stop", "200,")),
        table("status,finish_reason", every_other("completed,stop", "completed,error")),
        table("status,finish_reason", every_other("completed,length", "completed,content_filter")),
        table("status,http_status", every_other("completed,200", "completed,500")),
        table("category,status", every_other("chat,completed", "sum,failed")),
        table("task,status", every_other("chat,completed", "chat,failed")),
        nested.collect(),
    ] {
        let tasks = &Place::new().report(&log, "")["tasks"];
        assert_eq!([&tasks["entered"], &tasks["failed"], &tasks["good"]], [100, 50, 50], "{log:.150}");
    }
}

#[test]
fn a_log_with_its_misses_taken_out_shows_nothing() {
    let place = Place::new();
    let kept: Vec<_> = table("status", |_| "ok".into())
        .lines()
        .filter(|row| !row.contains("7,"))
        .map(str::to_owned)
        .collect();
    place.write("log", kept.join("\n"));
    let (code, report) = place.verdict("report log --require 90% --claim attainment=90%,ttft_p95=1s");
    let verdicts: Vec<&Value> =
        report["claims"].as_array().unwrap().iter().map(|claim| &claim["verdict"]).collect();
    assert_eq!(
        (code, &report["require"]["verdict"], verdicts),
        (1, &json!("inconclusive"), vec![&json!("not_checkable"); 2])
    );
}

#[test]
fn the_log_s_own_verdicts_do_not_stand_in_for_those_that_an_evaluator_left_out() {
    let place = with_example();
    place.write("mine.csv", "task_id,quality\nt0000,pass\n");
    let report = place.json(&format!("report log.csv {PROMISE} --quality mine.csv"));
    assert_eq!(
        report["figures"]["attainment"],
        json!({"value": 0.001, "at_most": 0.93, "evidence": "measured"})
    );
}

#[test]
fn a_window_is_never_made_of_a_few_ends_or_a_stray_time() {
    let place = Place::new();
    let rows = (0..100).map(|at| format!("0,0.5,{},completed,50\n", if at == 0 { "2" } else { "" }));
    let report = place.report(
        rows.fold("submitted_s,first_token_s,completed_s,status,output_tokens\n".to_owned(), |all, row| {
            all + &row
        }),
        "",
    );
    assert_eq!(report["figures"]["output_tokens_per_s"]["evidence"], "unknown");

    let times = (50..60)
        .map(|second| format!("23:59:{second}"))
        .chain((0..9).map(|second| format!("00:00:0{second}")));
    place.write(
        "log",
        times.fold("submitted,ttft_ms,latency_ms\n".to_owned(), |all, time| all + &time + ",500,900\n"),
    );
    assert_mentions(&place.error("report log", 2), &["row 12", "midnight"]);
}

#[test]
fn input_counted_as_output_and_attempts_left_out_are_named() {
    let report =
        Place::new().report(table("input_tokens,target_tokens,attempt,status", |_| "30,20,2,ok".into()), "");
    assert!(["input_in_output", "missing_attempts"].iter().all(|code| findings(&report).contains(code)));
    assert_eq!(report["checklist"][4]["status"], "doubtful");
}

#[test]
fn pandas_durations_are_read_as_what_they_are() {
    for (heading, cell) in
        [("ttft", "0 days 00:00:00.947000"), ("ttft", "P0DT0H0M0.947S"), ("ttft_days", "0.00001096065")]
    {
        let report = Place::new().report(format!("submitted_s,{heading}\n0,{cell}\n"), "");
        assert_near(&report["latency_ms"]["ttft"]["completed"]["max"], 947.0, 0.001);
    }
}

#[test]
fn two_readings_are_no_log_of_power() {
    let place = Place::new();
    place.write("log.csv", EXAMPLE);
    place.write("power.csv", "time_s,watts\n0,700\n600,700\n");
    assert_mentions(
        &place.error("report log.csv --power-log power.csv --energy-boundary wall", 2),
        &["more often"],
    );
}
