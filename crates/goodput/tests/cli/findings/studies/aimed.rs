//! The report of an aimed search keeps its estimate and its proof apart.

use serde_json::json;

use super::headlines::{assert_headline, assert_reason};
use super::{Run, Trial, missing, outcome, passing, search_terms, stored};
use crate::{Place, assert_mentions};

/// A search for 99% attainment.
fn search(budget_seconds: i64, trials: &[Trial]) -> Place {
    let mut terms = search_terms(trials, None);
    (terms["require"], terms["is_fixed"], terms["is_aimed"]) = (json!(0.99), json!(false), json!(true));
    terms["budget_ns"] = json!(budget_seconds * 1_000_000_000);
    stored(terms, "rate", trials)
}

/// At 40 a second one request in 100 misses, at 41 one in 50, and at 44 one in 8.
fn around_forty() -> Vec<Trial> {
    vec![
        (44, "bracket", missing(44, 8)),
        (80, "bracket", missing(80, 1)),
        (40, "narrow", missing(40, 100)),
        (41, "narrow", missing(41, 50)),
    ]
}

#[test]
fn the_headline_gives_the_confirmed_load_and_says_why_the_search_stopped() {
    let mut trials = around_forty();
    trials.push((36, "confirm", passing(36)));
    let place = search(600, &trials);
    let report = outcome(&place, "report study");
    assert_eq!(
        report["rate"],
        json!({"passes": 40.0, "fails": 41.0, "shown": 36.0, "confirmed": false, "retested": false})
    );
    assert_eq!([&report["stopped"], &report["estimate"]["evidence"]], ["settled", "estimated"]);
    let [low, value, high] = ["low", "value", "high"].map(|key| report["estimate"][key].as_f64().unwrap());
    assert!(
        36.0 < low && low < 40.0 && (39.0..41.0).contains(&value) && 40.0 < high,
        "{}",
        report["estimate"]
    );

    assert_headline(
        &place,
        "en",
        &["PASS", "Plan on 36 requests/s", "more time would change little"],
        &["40"],
    );
    assert_reason(&place, "en", &["is estimated at", &format!("between {low} and {high}")]);
    assert_headline(&place, "zh", &["36", "已在 95% 置信度下确认"], &["未经证实"]);
    assert_reason(&place, "zh", &["容量估计为"]);
    place.write("study/report.json", report.to_string());
    assert_eq!(place.json("verify study")["verified"], true);
}

#[test]
fn an_estimate_confirms_nothing() {
    let place = search(60, &around_forty());
    let report = outcome(&place, "report study");
    assert_eq!([&report["rate"]["shown"], &report["stopped"]], [&json!(null), &json!("budget")]);
    assert_headline(&place, "en", &["INCONCLUSIVE", "UNPROVEN", "too little of its budget"], &["Plan on"]);
    let text = String::from_utf8(place.output("report study").stdout).unwrap();
    assert_mentions(&text, &["Estimate", "--budget 15m"]);
}

#[test]
fn heavier_loads_that_pass_outweigh_one_burst_at_a_light_one() {
    let burst: Run =
        passing(10).each(|number, request| request.ttft += 2000 * i64::from((50..70).contains(&number)));
    let mut trials = vec![(10, "bracket", burst)];
    trials.extend(around_forty());
    trials.push((36, "confirm", passing(36)));
    let report = outcome(&search(600, &trials), "report study");
    assert_eq!([&report["rate"]["shown"], &report["rate"]["fails"]], [36.0, 41.0]);
    assert_eq!(report["trials"][0]["passes"], false);
}
