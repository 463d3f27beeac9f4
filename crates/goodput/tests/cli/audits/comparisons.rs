use serde_json::{Value, json};

use super::{Made, USUAL, assert_near, codes, made_up, with_example};
use crate::{Place, assert_mentions, findings};

fn compare(a: impl Fn(u32) -> Made, b: impl Fn(u32) -> Made, flags: &str) -> (i32, Value) {
    let place = Place::new();
    place.write("a", made_up(400, a));
    place.write("b", made_up(400, b));
    place.verdict(&format!("compare a b {flags}"))
}

fn late_every(nth: u32) -> impl Fn(u32) -> Made {
    move |index| Made { ttft: if index % nth == 0 { 3.0 } else { 0.5 }, ..USUAL }
}

#[test]
fn unlike_workloads_are_refused_with_no_figure_even_where_their_means_agree() {
    let split = |index| Made { input: if index % 2 == 0 { 100 } else { 900 }, ..USUAL };
    let (code, refused) = compare(|_| USUAL, split, "");
    assert_eq!(
        (code, codes(&refused["refusals"]), &refused["changes"]),
        (1, vec!["unlike_input"], &json!([]))
    );
    let (code, varied) = compare(|_| USUAL, split, "--vary workload");
    assert_eq!((code, &varied["equal_capacity"], findings(&varied)[0]), (0, &json!(false), "varied_promise"));
    assert_eq!(compare(|_| USUAL, |_| Made { input: 503, ..USUAL }, "").0, 0);
}

#[test]
fn rows_may_differ_only_in_what_is_varied_and_what_is_unknown_is_a_finding() {
    let with = |flags| compare(|_| USUAL, |_| USUAL, flags);
    let (code, refused) = with(
        "--set-a hardware=A100 --set-b hardware=H100 --set-a devices=1 --set-b devices=2 --vary hardware",
    );
    assert_eq!((code, codes(&refused["refusals"])), (1, vec!["unlike_configuration"]));
    assert_mentions(refused["refusals"][0]["message"].as_str().unwrap(), &["--vary devices"]);
    let (code, allowed) = with("--set-a hardware=A100");
    assert_eq!(
        (code, &allowed["verdict"], findings(&allowed)),
        (0, &json!("within_noise"), vec!["unknown_fields"])
    );
}

#[test]
fn unlike_promises_are_refused_and_a_worksheet_brings_its_own() {
    let place = with_example();
    place.write("plain.csv", super::EXAMPLE.replace(",pass", ",").replace(",fail", ","));
    assert_eq!(codes(&place.verdict("compare log.csv plain.csv").1["refusals"]), ["unlike_quality_gate"]);
    place.write("strict.json", place.output("report log.csv --slo ttft=600ms --json").stdout);
    assert_eq!(codes(&place.verdict("compare log.csv strict.json").1["refusals"]), ["unlike_slo"]);
    assert_eq!(place.verdict("compare log.csv strict.json --slo ttft=1s").0, 0);
    assert_mentions(&place.error("compare log.csv log.csv --vary colour", 2), &["colour", "hardware"]);
}

#[test]
fn a_precision_change_is_equal_capacity_only_under_one_named_gate() {
    let place = with_example();
    let flags = "compare log.csv log.csv --vary precision --set-a precision=bf16 --set-b precision=int4 --max-regression 5%";
    let (code, unchecked) = place.verdict(flags);
    assert_eq!(
        (code, &unchecked["equal_capacity"], findings(&unchecked)[0]),
        (1, &json!(false), "unchecked_precision")
    );
    let (code, checked) = place.verdict(&format!("{flags} --set quality_gate=sums"));
    assert_eq!((code, &checked["equal_capacity"]), (0, &json!(true)));
}

/// A takes 0.5 + 200 × 0.02 = 4.5 s. B takes 0.5 + 100 × 0.01 = 1.5 s, and would take 1 s more at A's length.
#[test]
fn a_gain_from_shorter_output_is_shown() {
    let terse = |_| Made { output: 101, tpot: 0.01, ..USUAL };
    let (code, result) = compare(|_| USUAL, terse, "");
    assert_eq!((code, codes(&result["refusals"])), (1, vec!["unlike_output"]));
    let (_, result) = compare(|_| USUAL, terse, "--vary output");
    assert_near(&result["attribution"]["shorter_output"]["share_of_e2e_gain"], 1.0 / 3.0, 0.001);
}

#[test]
fn a_gain_from_lost_requests_is_shown() {
    let (_, result) =
        compare(late_every(5), |index| Made { ttft: if index % 5 == 0 { -1.0 } else { 0.5 }, ..USUAL }, "");
    let lost = &result["attribution"]["lost_requests"];
    assert_eq!(
        (&lost["side"], &lost["share_of_ttft_gain"], &result["verdict"]),
        (&json!("B"), &json!(1.0), &json!("within_noise"))
    );
}

#[test]
fn a_regression_beyond_the_noise_fails_the_gate() {
    let outcome = |(code, result): (i32, Value)| (code, result["verdict"].as_str().unwrap().to_owned());
    let gate = "--max-regression 5%";
    assert_eq!(outcome(compare(|_| USUAL, late_every(4), gate)), (1, "worse".into()));
    assert_eq!(outcome(compare(|_| USUAL, late_every(4), "")), (0, "worse".into()));
    assert_eq!(outcome(compare(|_| USUAL, late_every(4), "--max-regression 30%")), (0, "worse".into()));
    assert_eq!(outcome(compare(late_every(4), |_| USUAL, gate)), (0, "better".into()));
    let one_stall = |index| Made { ttft: if (100..128).contains(&index) { 3.0 } else { 0.5 }, ..USUAL };
    assert_eq!(outcome(compare(|_| USUAL, one_stall, gate)), (1, "within_noise".into()));
    assert_eq!(outcome(compare(|_| USUAL, one_stall, "--max-regression 10%")), (0, "within_noise".into()));
}

/// Both sides meet the SLO at an open loop's rate, so only latency tells them apart: TPOT rises from 20 to 30 ms.
#[test]
fn a_named_latency_is_gated_and_one_that_is_not_named_is_mentioned() {
    let place = Place::new();
    place.write("a", made_up(400, |_| USUAL));
    place.write("b", made_up(400, |_| Made { tpot: 0.03, ..USUAL }));
    let gate = |limits| place.verdict(&format!("compare a b --slo ttft=1s --max-regression {limits}"));
    let (code, result) = gate("5%,TPOT=49%,ttft:p99=0%");
    let limit =
        |figure, share, regressed| json!({"figure": figure, "max_regression": share, "regressed": regressed});
    let limits = [
        limit("goodput_tokens_per_s", 0.05, false),
        limit("attainment", 0.05, false),
        limit("tpot_mean_ms", 0.49, true),
        limit("ttft_p99_ms", 0.0, false),
    ];
    assert_eq!(
        (code, &result["gate"]),
        (1, &json!({"max_regression": 0.05, "regressed": true, "limits": limits}))
    );
    assert_eq!(["5%", "tpot=51%", "tpot:p99=150%", "e2e:p50=40%"].map(|limits| gate(limits).0), [0, 0, 0, 1]);
    assert_eq!(place.verdict("compare b a --slo ttft=1s --max-regression tpot=0%").0, 0);

    let said = |limits| {
        let printed = place.output(&format!("compare a b --slo ttft=1s --max-regression {limits}")).stdout;
        String::from_utf8(printed).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_mentions(&said("5%"), &["PASS", "significantly worse: mean TPOT (ms) went from 20.0 to 30.0"]);
    assert_mentions(&said("tpot=10%"), &["FAIL", "more than 10% worse", "from 20.0 to 30.0"]);
}

#[test]
fn a_tail_is_gated_apart_from_its_mean_and_needs_enough_requests() {
    let regressed = |requests, limits| {
        let place = Place::new();
        place.write("a", made_up(requests, |_| USUAL));
        place.write("b", made_up(requests, late_every(25)));
        place.verdict(&format!("compare a b --max-regression {limits}")).1["gate"]["regressed"].clone()
    };
    assert_eq!(regressed(1000, "ttft=25%,ttft:p90=0%"), false);
    assert_eq!(regressed(1000, "ttft=25%,ttft:p99=100%"), true);
    assert_eq!(regressed(100, "ttft:p99=100%"), Value::Null);
}

#[test]
fn a_few_very_slow_requests_do_not_hide_that_the_rest_got_slower() {
    let slower = |index| Made { ttft: if index % 130 == 100 { 30.0 } else { 0.9 }, ..USUAL };
    assert_eq!(compare(|_| USUAL, slower, "--max-regression ttft:p99=10%").1["gate"]["regressed"], true);
}

#[test]
fn a_latency_limit_does_not_pass_on_a_server_that_fails_its_slow_requests_or_on_what_is_unknown() {
    let failing = |index| Made { ttft: if index % 5 == 0 { -1.0 } else { 0.5 }, ..USUAL };
    let gate = |(code, result): (i32, Value)| (code, result["gate"]["regressed"].clone());
    assert_eq!(gate(compare(late_every(5), failing, "--max-regression ttft=10%")), (1, Value::Null));
    assert_eq!(gate(compare(late_every(5), failing, "--max-regression success=10%")), (1, json!(true)));
    assert_eq!(gate(compare(late_every(5), failing, "--max-regression speed=10%")), (1, Value::Null));
    assert_eq!(
        gate(compare(late_every(5), failing, "--max-regression ttft=10%,success=25%")),
        (0, json!(false))
    );
    let outage = |index| Made { ttft: if (100..140).contains(&index) { -1.0 } else { 0.5 }, ..USUAL };
    assert_eq!(gate(compare(|_| USUAL, outage, "--max-regression ttft=10%")), (1, Value::Null));
    assert_eq!(gate(compare(|_| USUAL, |_| USUAL, "--max-regression stall=10%")), (1, Value::Null));
}

#[test]
fn limits_that_cannot_be_read_are_refused_with_the_fix() {
    let place = with_example();
    for (limits, advice) in [
        ("itl=5%", "tpot"),
        ("ttft:p42=5%", "p99"),
        ("tpot=10", "tpot=10%"),
        ("goodput=150%", "100%"),
        ("tpot=5%,tpot:mean=9%", "twice"),
        ("0,1", "only one"),
        ("tpot", "tpot=10%"),
    ] {
        assert_mentions(
            &place.error(&format!("compare log.csv log.csv --max-regression {limits}"), 2),
            &[advice],
        );
    }
}

#[test]
fn the_waves_of_a_closed_loop_are_not_taken_for_noise() {
    let place = Place::new();
    for (name, seconds) in [("a", 4), ("b", 5)] {
        let rows = (0..640).map(|task| (task, task / 64 * seconds));
        let rows = rows
            .map(|(task, sent)| format!("t{task},{sent},{sent}.5,{},completed,500,200\n", sent + seconds));
        place.write(name, rows.fold(super::HEADER.to_owned(), |all, row| all + &row));
    }
    let (code, result) = place.verdict("compare a b --max-regression 5%");
    assert_eq!((code, &result["verdict"], &result["gate"]["regressed"]), (1, &json!("worse"), &json!(true)));
}

#[test]
fn the_gate_does_not_pass_on_survivors_or_on_files_that_have_changed() {
    let place = Place::new();
    place.write("a", made_up(400, late_every(2)));
    place.write("b", made_up(400, |_| USUAL).replace("status,", "").replace(",completed,", ","));
    let (code, result) = place.verdict("compare a b --max-regression 5%");
    assert_eq!((code, &result["verdict"]), (1, &json!("unknown")));

    place.write("a.json", place.output("report a --json").stdout);
    place.write("a", made_up(400, |_| USUAL));
    assert_mentions(&place.error("compare a.json a", 2), &["a has changed"]);
}

#[test]
fn tables_whose_rate_ignores_their_latency_are_capped_by_their_load() {
    let (_, result) = compare(|_| USUAL, |_| Made { tpot: 0.0111, ..USUAL }, "");
    assert_eq!(result["capped_by_load"], true);
}
