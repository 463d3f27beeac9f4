//! `report --by` and `--every`.

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::{Place, assert_mentions, figure, schema};

/// 2026-03-01 00:00 UTC.
const MIDNIGHT: f64 = 1_772_323_200.0;
const HEADER: &str =
    "arrival_s,first_token_s,end_s,status,input_tokens,cached_tokens,output_tokens,model,tenant\n";

/// How one hour goes. Each request takes 2 s and has 50 output tokens.
#[derive(Clone, Copy)]
struct Hour {
    requests: u32,
    /// The first so many have a TTFT of 1.5 s, and the last so many fail.
    slow: u32,
    failed: u32,
    input: u32,
    cached_percent: u32,
}

const CALM: Hour = Hour { requests: 200, slow: 0, failed: 0, input: 1000, cached_percent: 80 };
const SLOW: Hour = Hour { slow: 60, ..CALM };

/// Requests take turns between the models a and b:7b. One in four has no tenant.
fn log(hours: &[Hour]) -> Place {
    let (place, mut text) = (Place::new(), HEADER.to_owned());
    for (hour, plan) in hours.iter().enumerate() {
        for n in 0..plan.requests {
            let sent = MIDNIGHT + 3600.0 * (hour as f64 + f64::from(n) / f64::from(plan.requests)) + 0.013;
            let first = sent + if n < plan.slow { 1.5 } else { 0.2 } + f64::from(n % 7) / 1e3;
            let (model, tenant) = (["a", "b:7b"][n as usize % 2], ["x", "x", "<i>y", ""][n as usize % 4]);
            let (end, input, cached) = (sent + 2.0, plan.input, plan.input * plan.cached_percent / 100);
            text += &if n >= plan.requests - plan.failed {
                format!("{sent:.3},,{end:.3},failed,,,0,{model},{tenant}\n")
            } else {
                format!("{sent:.3},{first:.3},{end:.3},completed,{input},{cached},50,{model},{tenant}\n")
            };
        }
    }
    place.write("log.csv", text);
    place
}

fn report(place: &Place, flags: &str) -> Value {
    schema::described(&place.output(&format!("report log.csv --slo ttft=1s {flags} --json")))
}

fn text(place: &Place, flags: &str) -> String {
    let printed = place.output(&format!("report log.csv --slo ttft=1s {flags}")).stdout;
    Vec::from_iter(String::from_utf8(printed).unwrap().split_whitespace()).join(" ")
}

/// Each one's name, requests and good requests.
fn counts(slices: &Value) -> Value {
    let all = slices.as_array().unwrap().iter();
    all.map(|it| json!([it["name"], it["tasks"]["entered"], it["tasks"]["good"]])).collect()
}

#[test]
fn every_request_is_in_one_group() {
    let place = log(&[CALM, SLOW]);
    let by_tenant = report(&place, "--by tenant");
    assert_eq!(
        counts(&by_tenant["groups"]),
        json!([["x", 200, 170], ["(none)", 100, 85], ["<i>y", 100, 85]])
    );
    assert_eq!(by_tenant["groups"][1]["fields"], json!({"tenant": null}));
    assert_eq!(by_tenant["error_budget"]["allowed_misses"], 4.0);
    assert_eq!(by_tenant["error_budget"]["spent"]["value"], 15.0);
    assert_eq!(by_tenant["groups"][0]["budget_share"]["value"], 7.5);
    let sum: f64 =
        by_tenant["groups"].as_array().unwrap().iter().map(|it| figure(it, "goodput_tokens_per_s")).sum();
    assert!((sum / figure(&by_tenant, "goodput_tokens_per_s") - 1.0).abs() < 1e-12);

    let capped = report(&place, "--by model,tenant --max-groups 2");
    assert_eq!(
        counts(&capped["groups"]),
        json!([["(other)", 200, 170], ["a, x", 100, 85], ["b:7b, x", 100, 85]])
    );
    assert!(report(&place, "").get("groups").is_none());
}

#[test]
fn a_group_is_held_to_its_own_slo_and_require_to_every_group() {
    let place = log(&[CALM, SLOW]);
    let own = report(&place, "--by model --group-slo b:7b:ttft=2s");
    assert_eq!(counts(&own["groups"]), json!([["a", 200, 170], ["b:7b", 200, 200]]));
    assert_eq!((&own["tasks"]["good"], &own["groups"][1]["slo"]), (&json!(370), &json!("ttft=2s")));

    let said = text(&place, "--by model --group-slo b:7b:ttft=2s");
    assert_mentions(
        &said,
        &["other groups", "their group's threshold", "--slo ttft=1s --where model=a --slowest"],
    );

    let strict = "--by tenant --group-slo <i>y:ttft=100ms --require 50%";
    let judged = report(&place, strict);
    assert_eq!(
        (&judged["require"]["verdict"], &judged["groups"][2]["require"]["verdict"]),
        (&json!("pass"), &json!("fail"))
    );
    assert_eq!(place.output(&format!("report log.csv --slo ttft=1s {strict}")).status.code(), Some(1));
    assert_mentions(
        &text(&place, strict),
        &["FAIL", "63.7% of all requests met the SLO, but only 0.0% of <i>y"],
    );
}

#[test]
fn periods_follow_the_clock_and_an_empty_one_is_unknown() {
    let place = log(&[CALM, Hour { requests: 0, ..CALM }, SLOW]);
    let hourly = report(&place, "--every 1h");
    let names = ["00", "01", "02"].map(|hour| format!("2026-03-01T{hour}:00:00+00:00"));
    assert_eq!(
        counts(&hourly["periods"]),
        json!([[names[0], 200, 200], [names[1], 0, 0], [names[2], 200, 140]])
    );
    assert!(hourly["periods"][1]["figures"].as_object().unwrap().values().all(|it| it["value"].is_null()));
    let western = report(&place, "--every day --timezone -02:00");
    assert_eq!(
        counts(&western["periods"]),
        json!([["2026-02-28T00:00:00-02:00", 200, 200], ["2026-03-01T00:00:00-02:00", 200, 140]])
    );
}

#[test]
fn a_period_has_the_figures_of_the_same_window() {
    let place = log(&[Hour { requests: 2500, ..SLOW }]);
    let period = &report(&place, "--every 20s")["periods"][4];
    let window = report(&place, "--window 79.987s..99.987s");
    assert!(window["window"]["carried_in"]["tokens"].as_u64() > Some(0));
    for key in ["tasks", "misses", "tokens", "figures", "latency_ms"] {
        assert_eq!(period[key], window[key], "{key}");
    }
}

#[test]
fn only_what_really_set_a_bad_period_apart_is_named() {
    let busy = Hour { requests: 600, ..CALM };
    for (others, bad, causes) in [
        (CALM, Hour { slow: 200, ..busy }, json!(["load"])),
        (CALM, Hour { input: 6000, ..SLOW }, json!(["long_prompts"])),
        (CALM, Hour { cached_percent: 10, ..SLOW }, json!(["cache_misses"])),
        (CALM, Hour { failed: 50, input: 6000, ..CALM }, json!(["errors"])),
        (CALM, SLOW, json!([])),
        (CALM, Hour { requests: 220, input: 1100, cached_percent: 78, ..SLOW }, json!([])),
        // Another hour was as busy, and went well.
        (busy, Hour { slow: 200, ..busy }, json!([])),
        (CALM, Hour { requests: 5, slow: 5, input: 6000, ..CALM }, json!([])),
    ] {
        let worst = &report(&log(&[CALM, CALM, others, bad, CALM, CALM]), "--every 1h")["worst_periods"];
        let found: Value =
            worst[0]["causes"].as_array().unwrap().iter().map(|it| it["code"].clone()).collect();
        assert_eq!(
            (&worst[0]["name"], worst.get(1), found),
            (&json!("2026-03-01T03:00:00+00:00"), None, causes)
        );
    }
}

#[test]
fn every_form_shows_them_and_the_report_verifies() {
    let place = log(&[CALM, Hour { input: 6000, ..SLOW }, CALM]);
    let flags = "--by tenant --group-slo x:ttft=900ms --every 1h --timezone +08:00";
    let said = text(&place, &format!("{flags} --html a.html --md a.md --xlsx a.xlsx"));
    let worst =
        "2026-03-01 09:00: 70.0% of 200 requests met the SLO. What set it apart: long prompts (6,000 tokens";
    assert_mentions(&said, &[worst, "Misses used 1,000% of it", "3 of 3 below 99%: x (90.0%)"]);
    for file in ["a.html", "a.md"] {
        let page = std::fs::read_to_string(place.path(file)).unwrap();
        assert_mentions(&page, &["long prompts", "2026-03-01 10:00", "(none)"]);
        assert!(!page.replace("\\<", "").contains("<i>y"), "{file}");
    }
    let mut book = zip::ZipArchive::new(std::fs::File::open(place.path("a.xlsx")).unwrap()).unwrap();
    assert_mentions(
        &std::io::read_to_string(book.by_name("xl/workbook.xml").unwrap()).unwrap(),
        &["Groups", "Periods"],
    );

    let mut saved = report(&place, flags);
    place.write("saved.json", saved.to_string());
    assert_eq!(place.json("verify saved.json")["verified"], true);
    saved["periods"][1]["tasks"]["good"] = 200.into();
    place.write("saved.json", saved.to_string());
    assert_eq!(place.output("verify saved.json").status.code(), Some(1));
}

#[test]
fn a_run_is_divided_from_the_start_of_its_window() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.write("mix.toml", "[[class]]\nname = 'a'\nmodel = 'm'\n[[class]]\nname = 'b'\nmodel = 'n'\n");
    place.run(&mock.url, "--rate 20 --arrival constant --duration 1s --config mix.toml --unlisted-model");
    let report = place.json("report out --by model --every 500ms");
    assert_eq!(counts(&report["periods"]), json!([["0s..0.5s", 10, 10], ["0.5s..1s", 10, 10]]));
    let mut of_classes = [("m", 0), ("n", 1)].map(|(model, at)| (model, &report["classes"][at]["tasks"]));
    of_classes.sort_by_key(|(_, tasks)| std::cmp::Reverse(tasks["entered"].as_u64()));
    assert_eq!(
        [0, 1].map(|at| (report["groups"][at]["name"].as_str().unwrap(), &report["groups"][at]["tasks"])),
        of_classes
    );
}

#[test]
fn what_cannot_be_divided_is_refused_with_the_fix() {
    let place = log(&[CALM]);
    for (flags, advice) in [
        ("--every 100ms", "more than 10,000 periods"),
        ("--every 36h", "whole days"),
        ("--every 1h --timezone Mars/Base", "+08:00"),
        ("--by team_name", "no column `team_name`"),
        ("--by model,model", "twice"),
        ("--group-slo a:ttft=1s", "--by"),
        ("--by model --group-slo ttft=1s", "a colon"),
        ("--by model --group-slo c:ttft=1s", "a, b:7b"),
    ] {
        assert_mentions(&place.error(&format!("report log.csv {flags}"), 2), &[advice]);
    }
    place.write("untimed.csv", "ttft_ms,e2e_ms,output_tokens,status\n100,900,20,completed\n");
    assert_mentions(&place.error("report untimed.csv --every 1h", 2), &["which the log lacks"]);
}
