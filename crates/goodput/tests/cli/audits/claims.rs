//! The worked example has 400 output, 997.6 input and 372 good tokens a second, about 8 at a time.

use super::{LOGS, Made, PROMISE, USUAL, codes, made_up, with_example};
use crate::{Place, assert_mentions};

/// Each claimed figure's verdict and causes.
fn hold(place: &Place, flags: &str) -> Vec<String> {
    let report = place.json(&format!("report log.csv {flags}"));
    let claims = report["claims"].as_array().unwrap().iter();
    claims
        .map(|claim| [vec![claim["verdict"].as_str().unwrap()], codes(&claim["causes"])].concat().join(" "))
        .collect()
}

#[test]
fn each_inflation_is_traced_to_its_cause() {
    let place = with_example();
    for (claim, expected) in [
        ("output_tokens_per_s=400", "supported"),
        ("goodput=350", "supported"),
        ("ttft_p95=1s", "supported"),
        ("output_tokens_per_s=1,400", "contradicted input_added"),
        ("output_tokens_per_s=3200", "contradicted times_concurrency"),
        ("output_tokens_per_s=11200", "contradicted input_added times_concurrency"),
        ("goodput=400", "contradicted misses_counted"),
        ("p99_ttft_ms=540", "contradicted another_percentile"),
        ("output_tokens_per_s=460", "contradicted another_duration"),
        ("attainment=93.5%", "contradicted unknown"),
        ("ttft=600ms", "not_checkable no_percentile"),
        ("stall_p99=1s", "not_checkable not_in_log"),
    ] {
        assert_eq!(hold(&place, &format!("{PROMISE} --claim {claim}")), [expected], "{claim}");
    }
    let stated = hold(&place, &format!("{PROMISE} --claim tokens_per_s=800,duration=250s"));
    assert_eq!(stated[0], "contradicted another_duration");
}

#[test]
fn a_figure_of_the_survivors_is_contradicted() {
    let place = Place::new();
    place.write(
        "log.csv",
        made_up(200, |index| Made { ttft: if index % 5 == 0 { -1.0 } else { 0.5 }, ..USUAL }),
    );
    assert_eq!(hold(&place, "--claim attainment=100%,ttft_p99=600ms"), ["contradicted failures_left_out"; 2]);
}

#[test]
fn best_numbers_from_different_runs_are_named() {
    let place = with_example();
    place.write("light.csv", made_up(200, |_| Made { ttft: 0.1, ..USUAL }));
    place.write("claim.toml", "vendor = \"a brochure\"\nthroughput = 400\n[ttft]\np95 = \"150ms\"\n");
    for other in ["", "--other-run light.csv"] {
        assert_eq!(
            hold(&place, &format!("{PROMISE} --claim claim.toml {other}")),
            ["supported", "contradicted different_runs"]
        );
    }
}

#[test]
fn a_summary_may_be_the_claim_and_is_never_the_proof() {
    let place = Place::new();
    let summary = format!("{LOGS}/aiperf-0.13.0/cutoff/profile_export_aiperf.json.gz");
    let attainment = |log: &str| {
        let output = place.command("report --json --claim").args([&summary, log]).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let claims = report["claims"].as_array().unwrap();
        (
            claims[0]["verdict"].as_str().unwrap().to_owned(),
            claims.iter().any(|claim| claim["verdict"] == "supported"),
        )
    };
    assert_eq!(attainment(&format!("{LOGS}/aiperf-0.13.0/cutoff")), ("contradicted".into(), true));
    assert_eq!(attainment(&summary), ("not_checkable".into(), false));
}

#[test]
fn a_claim_that_cannot_be_read_names_the_fix() {
    let place = with_example();
    for (claim, phrase) in [
        ("speed=9", "output_tokens_per_s"),
        ("ttft_p95=800", "800ms"),
        ("attainment=99", "99%"),
        ("absent.toml", "Check the path"),
    ] {
        assert_mentions(&place.error(&format!("report log.csv --claim {claim}"), 2), &[phrase]);
    }
}

#[test]
fn a_clock_of_whole_seconds_does_not_contradict_a_claim_within_a_second() {
    // Each TTFT is under half a second, and one in five crosses into the next second.
    let rows = (0..100).map(|n| format!("{n},{},{},completed,101\n", n + u32::from(n % 5 == 0), n + 4));
    let place = Place::new();
    place.write(
        "log.csv",
        format!("submitted_s,first_token_s,completed_s,status,output_tokens\n{}", String::from_iter(rows)),
    );
    let verdict =
        |claim| place.json(&format!("report log.csv --claim {claim}"))["claims"][0]["verdict"].clone();
    assert_eq!(["ttft_p95=500ms", "e2e_p95=3s"].map(verdict), ["not_checkable", "contradicted"]);
}

#[test]
fn attempts_that_count_from_zero_show_a_missing_first_attempt() {
    let rows = (0..100).map(|n| format!("{},{n}.013,0.217,completed\n", u32::from(n % 5 == 0)));
    let place = Place::new();
    place.write("log.csv", format!("retry_count,submitted_s,ttft_s,status\n{}", String::from_iter(rows)));
    let report = place.json("report log.csv --map attempt=retry_count --claim ttft_p95=1s");
    assert!(crate::findings(&report).contains(&"missing_attempts"));
    assert_eq!(report["claims"][0]["verdict"], "not_checkable");
}
