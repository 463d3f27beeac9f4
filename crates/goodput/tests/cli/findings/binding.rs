//! What findings forbid: a run or a log that would pass, and one change that rules the verdict out.

use serde_json::{Value, json};

use super::stored_run::{Run, count};
use super::{assert_absent, assert_raised, outcome};
use crate::Place;

fn verdict(report: &Value) -> &str {
    report["require"]["verdict"].as_str().unwrap()
}

fn of_table(header: &str, row: impl Fn(u32) -> String, flags: &str) -> Value {
    let place = Place::new();
    place.write("log.csv", (0..400).fold(format!("{header}\n"), |all, n| all + &row(n) + "\n"));
    outcome(&place, &format!("report log.csv {flags}"))
}

#[test]
fn a_run_that_is_not_whole_or_not_sustained_cannot_pass() {
    assert_eq!(verdict(&Run::healthy().report("--require 90%")), "pass");
    let interrupted = || Run { stop: Some(json!("interrupted")), ..Run::healthy() };
    let killed = Run { stop: None, ..Run::healthy() };
    let falling_behind = Run::healthy().each(|number, request| request.ttft += number * 40);
    let counts_input = Run::healthy().every(1, |request| request.end_fields = json!({"output": count(110)}));
    for run in [interrupted(), killed, falling_behind, counts_input] {
        let report = run.report("--slo ttft=1m --require 90%");
        assert_eq!((verdict(&report), &report["tasks"]["good"]), ("inconclusive", &json!(200)));
        assert_raised("scenario_unsound", &run.report("--slo ttft=1m --replicas 2"), &[]);
    }

    let place = Place::new();
    interrupted().write(&place, "run");
    outcome(&place, "report run --csv table.csv");
    assert_eq!(verdict(&outcome(&place, "report table.csv --require 90%")), "inconclusive");
}

#[test]
fn more_requests_in_flight_are_no_backlog_where_they_only_came_faster() {
    let ramp = Run::at_rate(10, 400)
        .each(|number, request| (request.due, request.gap) = (((number as f64).sqrt() * 1000.0) as i64, 100));
    let report = ramp.report("--require 90%");
    assert_raised("rising_load", &report, &[]);
    assert_absent("growing_backlog", &report);
    assert_eq!(verdict(&report), "pass");
}

#[test]
fn a_log_that_leaves_out_earlier_attempts_supports_no_latency() {
    let report = |attempt: u32| {
        let row = |n| format!("t{n},{attempt},{n}.013,{n}.264,{n}.777,completed,11");
        let header = "task_id,attempt,submitted_s,first_token_s,completed_s,status,output_tokens";
        of_table(header, row, "--require 99% --claim ttft_p50=300ms,output_tokens_per_s=11")
    };
    let verdicts = |report: Value| {
        json!([verdict(&report), report["claims"][0]["verdict"], report["claims"][1]["verdict"]])
    };
    assert_eq!(verdicts(report(1)), json!(["pass", "supported", "supported"]));
    assert_eq!(verdicts(report(2)), json!(["inconclusive", "supported", "not_checkable"]));
}

#[test]
fn a_latency_within_the_clocks_step_of_its_threshold_is_unjudged() {
    const INSTANTS: &str = "submitted_s,first_token_s,completed_s,status,output_tokens";
    const DURATIONS: &str = "submitted_s,ttft_s,latency_s,status,output_tokens";
    let seconds = |n| format!("{n},{},{},completed,201", n + 1, n + 5);
    let tenths = |n| format!("{n}.2,{}.2,{}.7,completed,201", n + 1, n + 5);
    let durations = |n| format!("{n}.123,1,5,completed,201");
    let coarse_ends = |n| format!("{n}.123,{n}.456,{},completed,201", n + 5);
    let one_fine_row = |n| if n == 7 { "7.001,7.502,12.003,completed,201".into() } else { seconds(n) };
    let coarse_ttfts = |n: u32| format!("{n}.123,{},5.{:03},completed,201", 1 + n % 2, n % 997);
    let quarters =
        |n: u32| format!("{n}.25,{}.25,{},completed,201", n + 1, f64::from(n + 5) + f64::from(n % 7) / 4.0);
    let exact = |n| format!("{n}.123,{}.123,{}.456,completed,201", n + 1, n + 5);
    let cases: [(_, &dyn Fn(u32) -> String, _, _); 16] = [
        (INSTANTS, &seconds, "ttft=1s", "inconclusive"),
        (INSTANTS, &seconds, "ttft=500ms", "inconclusive"),
        (INSTANTS, &seconds, "ttft=2s,e2e=6s,tpot=25ms", "pass"),
        (INSTANTS, &seconds, "tpot=24ms", "inconclusive"),
        (INSTANTS, &seconds, "e2e=4s", "fail"),
        (INSTANTS, &tenths, "ttft=1s", "inconclusive"),
        (INSTANTS, &tenths, "ttft=1.1s", "pass"),
        (DURATIONS, &durations, "ttft=1.5s", "inconclusive"),
        (INSTANTS, &coarse_ends, "e2e=5s", "inconclusive"),
        (INSTANTS, &coarse_ends, "ttft=400ms", "pass"),
        (INSTANTS, &one_fine_row, "ttft=1s", "inconclusive"),
        (DURATIONS, &coarse_ttfts, "ttft=2s", "inconclusive"),
        (DURATIONS, &coarse_ttfts, "ttft=3s", "pass"),
        (INSTANTS, &quarters, "ttft=1.2s", "inconclusive"),
        (INSTANTS, &quarters, "ttft=1.25s", "pass"),
        (INSTANTS, &exact, "ttft=1s", "pass"),
    ];
    for (header, row, slo, expected) in cases {
        assert_eq!(
            verdict(&of_table(header, row, &format!("--slo {slo} --require 99%"))),
            expected,
            "{} {slo}",
            row(0)
        );
    }
    assert_absent("coarse_times", &of_table(INSTANTS, tenths, "--slo ttft=2s"));
    let claims = |claim| of_table(INSTANTS, seconds, claim)["claims"][0]["verdict"].clone();
    assert_eq!(
        [claims("--claim ttft_p50=1s"), claims("--claim ttft_p50=2s")],
        ["not_checkable", "supported"]
    );
}

#[test]
fn a_fleet_that_is_sized_from_a_light_load_is_an_upper_bound() {
    // Ten requests a second of 190 ms each keep 1.9 slots busy.
    let with_slots =
        |slots: u32, flags: &str| Run::healthy().with("server/slots", json!(slots)).report(flags);
    assert_raised("far_below_capacity", &with_slots(64, "--demand 5000"), &["64"]);
    assert_raised("far_below_capacity", &Run::healthy().report("--rent 3/h"), &["10%"]);
    assert_absent("far_below_capacity", &with_slots(4, "--demand 5000"));
    assert_absent("far_below_capacity", &with_slots(64, "--demand 5000 --slo ttft=105ms"));
    assert_absent("far_below_capacity", &with_slots(64, "--replicas 2"));
}
