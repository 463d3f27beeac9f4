//! Aimed searches against servers that are plain functions. They record no requests, so the counts give the estimate.

use super::*;

const AIMED: SearchTerms = SearchTerms { is_aimed: true, ..TERMS };

fn confirmed(search: &Search) -> Option<f64> {
    search.passing().into_iter().rfind(|&result| search.doubt(result).is_none()).map(|result| result.load)
}

fn seconds(trials: &[Trial]) -> f64 {
    trials.iter().map(|trial| trial.length.secs()).sum()
}

/// One in a hundred misses at `capacity`, and misses grow as the twentieth power of the load.
fn steep(capacity: f64) -> impl Fn(Trial) -> f64 {
    move |trial| 1.0 - (0.01 * (trial.load / capacity).powi(20)).min(1.0)
}

#[test]
fn from_any_start_it_estimates_the_capacity_confirms_a_load_near_it_and_stops() {
    for (start, truth) in [(1.0, 37.3), (500.0, 37.3), (37.3, 37.3), (0.1, 5.0), (8.0, 800.0)] {
        let (search, trials) = play(Axis::Rate, SearchTerms { start, ..AIMED }, steep(truth));
        let crossing = search.crossing().unwrap();
        assert!((crossing.value / truth - 1.0).abs() < 0.025, "{crossing:?} for {truth}");
        assert!((crossing.low..=crossing.high).contains(&truth), "{crossing:?} for {truth}");
        assert!((0.8 * truth..truth).contains(&confirmed(&search).unwrap()), "{trials:?}");
        let [passes, fails] = ends(&search).map(Option::unwrap);
        assert!(passes <= truth && truth < fails && fails <= passes * 1.05, "{trials:?}");
        assert!(seconds(&trials) < 900.0, "{trials:?}");
    }
}

#[test]
fn one_burst_in_a_short_trial_does_not_cap_the_search() {
    for attainment in [0.7, 0.3, -1.0] {
        let burst = |trial: Trial| if trial.load == 4.0 { attainment } else { steep(20.0)(trial) };
        let (search, trials) = play(Axis::Rate, AIMED, burst);
        assert!(trials.iter().any(|trial| trial.load == 4.0));
        assert!(matches!(ends(&search), [Some(19.0..=20.0), Some(20.0..=21.0)]), "{attainment}: {trials:?}");
        assert!(confirmed(&search) > Some(16.0), "{attainment}: {trials:?}");
    }
}

#[test]
fn a_concurrency_at_a_cliff_is_confirmed_at_the_cliff() {
    let (search, trials) = play(Axis::Concurrency, AIMED, cliff(11.0));
    assert_eq!((ends(&search), confirmed(&search)), ([Some(11.0), Some(12.0)], Some(11.0)), "{trials:?}");
    assert!(seconds(&trials) < 400.0, "{trials:?}");
    let (search, _) = play(Axis::Concurrency, SearchTerms { start: 6.0, ..AIMED }, cliff(0.0));
    assert_eq!(ends(&search), [None, Some(1.0)]);
}

#[test]
fn a_small_concurrency_is_confirmed_as_soon_as_the_next_is_shown_to_fail() {
    for (slots, require) in [(2.0, 0.8), (4.0, 0.8), (4.0, 0.9), (7.0, 0.9), (3.0, 0.99)] {
        // Each user beyond the slots makes one in so many requests wait.
        let server = |trial: Trial| (1.0 - (trial.load - slots) / slots).clamp(0.0, 1.0);
        let (search, trials) =
            play(Axis::Concurrency, SearchTerms { start: slots, require, ..AIMED }, server);
        assert_eq!(confirmed(&search), Some(slots), "{trials:?}");
        assert!(seconds(&trials) < 600.0, "{trials:?}");
    }
}

#[test]
fn a_backlog_alone_bounds_the_estimate() {
    let (search, trials) = play(Axis::Rate, AIMED, |trial| if trial.load <= 10.0 { 1.0 } else { -1.0 });
    assert!(matches!(ends(&search), [Some(9.5..=10.0), Some(10.0..=10.6)]), "{trials:?}");
    assert!((9.5..=10.5).contains(&search.crossing().unwrap().value), "{:?}", search.crossing());
}

#[test]
fn a_ceiling_that_passes_is_confirmed_and_has_no_estimate() {
    let (search, trials) = play(Axis::Rate, SearchTerms { ceiling: 50.0, ..AIMED }, |_| 1.0);
    assert_eq!((confirmed(&search), search.crossing()), (Some(50.0), None));
    assert!(trials.iter().all(|trial| trial.load <= 50.0));
}

#[test]
fn a_burst_on_the_way_to_a_ceiling_that_passes_does_not_use_up_the_budget() {
    let burst = |trial: Trial| if trial.load == 4.0 { 0.7 } else { 1.0 };
    let (search, trials) = play(Axis::Rate, SearchTerms { ceiling: 50.0, ..AIMED }, burst);
    assert_eq!((ends(&search), confirmed(&search)), ([Some(50.0), None], Some(50.0)), "{trials:?}");
    assert!(search.estimate(crate::Evidence::Measured).is_none() && seconds(&trials) < 600.0, "{trials:?}");
}

#[test]
fn an_slo_that_one_request_alone_misses_ends_it_early() {
    let (search, trials) = play(Axis::Rate, SearchTerms { start: 64.0, ..AIMED }, |_| 0.0);
    assert!(trials.len() == 3 && search.fails_alone(), "{trials:?}");
}

#[test]
fn it_keeps_to_a_short_budget_and_confirms_nothing_that_misses() {
    for (budget, missing) in [(120, 0.0), (300, 0.0), (300, 0.009), (1800, 0.02)] {
        let terms = SearchTerms { start: 18.0, budget_ns: Nanos::from_secs(budget), ..AIMED };
        let server = |trial: Trial| (steep(20.0)(trial) - missing).max(0.0);
        let (search, trials) = play(Axis::Rate, terms, server);
        assert!(seconds(&trials) <= budget as f64, "{trials:?}");
        let load = confirmed(&search);
        assert_eq!(load.is_some(), missing == 0.0, "{trials:?}");
        assert!(load.is_none_or(|load| load <= 20.0));
    }
}
