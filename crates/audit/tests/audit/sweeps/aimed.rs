//! Aimed searches against the benchmark's servers. Each true capacity is from the benchmark's dense runs.

#[path = "../../../benches/search/cases.rs"]
mod cases;
#[path = "../../../benches/search/server.rs"]
mod server;
#[path = "../../../benches/search/trials.rs"]
mod trials;

use goodput_audit::{EstimateMethod, Evidence, SearchReport, SearchState, Stopped};
use ledger::{Nanos, SearchTerms};

fn search(name: &str, start: f64, budget_seconds: i64, seed: u64) -> SearchReport {
    let case = cases::cases().into_iter().find(|case| case.name.contains(name)).unwrap();
    let terms = SearchTerms { start, budget_ns: Nanos::from_secs(budget_seconds), ..trials::terms(&case) };
    trials::search(&case, terms, seed, |_, _| ())
}

/// The estimate is within `error` of the truth, and a load not far below the truth is confirmed.
#[track_caller]
fn assert_found(report: &SearchReport, truth: f64, error: f64) {
    let (estimate, shown) = (report.estimate.unwrap(), report.bracket().shown.unwrap());
    assert!((estimate.value / truth - 1.0).abs() <= error, "{estimate:?}");
    assert!((0.7 * truth..=truth).contains(&shown), "{shown}");
    assert_eq!((report.state, estimate.evidence), (SearchState::Complete, Evidence::Estimated));
}

#[test]
fn a_server_like_the_model_is_found_in_a_third_of_the_budget() {
    for (name, truth) in [("bound by slots", 10.09), ("bound by TPOT", 10.58), ("Varied", 6.32)] {
        let report = search(name, 1.0, 3600, 1);
        assert_found(&report, truth, 0.05);
        assert_eq!(
            (report.stopped, report.estimate.unwrap().method),
            (Some(Stopped::Settled), EstimateMethod::Model)
        );
        assert!(report.seconds < 1200.0, "{name}: {}", report.seconds);
    }
}

#[test]
fn a_server_that_pauses_drifts_or_schedules_otherwise_is_found_too() {
    for (name, truth) in [("Pauses", 9.5), ("drifts", 9.93), ("JetStream", 10.33), ("errors", 9.12)] {
        assert_found(&search(name, 1.0, 3600, 1), truth, 0.08);
    }
}

#[test]
fn the_counts_decide_where_no_model_can_be_fitted() {
    for (name, start, truth) in
        [("not streamed", 1.0, 10.64), ("Concurrency", 8.0, 37.0), ("Sessions", 8.0, 38.0)]
    {
        let report = search(name, start, 3600, 1);
        assert_found(&report, truth, 0.08);
        assert_eq!(report.estimate.unwrap().method, EstimateMethod::Counts);
    }
}

#[test]
fn two_minutes_from_a_good_start_give_an_estimate() {
    for (seed, start) in [(1, 9.0), (2, 11.5)] {
        let report = search("bound by slots", start, 120, seed);
        assert!((report.estimate.unwrap().value / 10.09 - 1.0).abs() < 0.08, "{:?}", report.estimate);
        assert!(report.seconds <= 125.0 && report.bracket().shown <= Some(10.09), "{}", report.seconds);
    }
}
