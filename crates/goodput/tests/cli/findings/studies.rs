//! Findings about a stored sweep or search.

mod aimed;
mod answers;
mod headlines;
mod signals;
mod verification;

use serde_json::{Value, json};

use super::stored_run::Run;
use super::{assert_absent, assert_raised, outcome};
use crate::{Place, findings};

/// A run of a sweep or a search: its load, its purpose and its ledger.
type Trial = (i64, &'static str, Run);

/// A place whose folder `study` holds these runs.
fn stored(mut study: Value, axis: &str, trials: &[Trial]) -> Place {
    let place = Place::new();
    let mut runs = Vec::new();
    for (number, (load, purpose, run)) in (1..).zip(trials) {
        run.write(&place, &format!("study/run-{number}"));
        runs.push(json!({"folder": format!("run-{number}"), "load": load, "purpose": purpose}));
    }
    let common = json!({"format": 1, "id": "study", "axis": axis, "settings": {}, "runs": runs});
    study.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    place.write("study/study.json", study.to_string());
    place
}

fn stored_sweep(rates: &[i64], runs: impl IntoIterator<Item = Run>) -> Place {
    let stages: Vec<_> = rates.iter().zip(runs).map(|(&rate, run)| (rate, "stage", run)).collect();
    stored(json!({"kind": "sweep", "loads": rates, "repeats": 1}), "rate", &stages)
}

#[track_caller]
fn report(study: Value, axis: &str, trials: &[Trial]) -> Value {
    outcome(&stored(study, axis, trials), "report study")
}

#[track_caller]
fn sweep(rates: &[i64], runs: impl IntoIterator<Item = Run>) -> Value {
    outcome(&stored_sweep(rates, runs), "report study")
}

/// For 90% attainment, from the first trial's rate up to 100. Each trial lasted a time or a count that the
/// user fixed.
fn search_terms(trials: &[Trial], duration_ns: Option<i64>) -> Value {
    json!({
        "kind": "search", "require": 0.9, "start": trials[0].0, "ceiling": 100,
        "budget_ns": 3_600_000_000_000_i64, "is_fixed": true, "duration_ns": duration_ns,
    })
}

#[track_caller]
fn search(trials: &[Trial]) -> Value {
    report(search_terms(trials, None), "rate", trials)
}

/// Twenty seconds in which every request meets the SLO.
fn passing(rate: i64) -> Run {
    Run::at_rate(rate, 20 * rate)
}

/// The same, but every `nth` request misses the TTFT limit.
fn missing(rate: i64, nth: usize) -> Run {
    passing(rate).every(nth, |request| request.ttft = 1100)
}

#[test]
fn a_sweep_that_passes_its_peak_says_only_that_a_percentile_check_is_not_attainment() {
    let report = sweep(&[10, 20], [passing(10), missing(20, 1)]);
    assert_raised("screen_is_not_attainment", &report, &["10", "100%"]);
    assert_eq!(findings(&report).len(), 1, "{}", report["findings"]);
}

#[test]
fn a_sweep_may_end_before_its_peak_or_peak_where_many_requests_miss() {
    assert_raised("peak_not_reached", &sweep(&[10, 20], [passing(10), passing(20)]), &[]);
    assert_raised("marks_differ", &sweep(&[10, 20], [passing(10), missing(20, 4)]), &["20", "10"]);
}

#[test]
fn stages_that_never_ran_or_never_ended_are_named() {
    let report = sweep(&[10, 20, 40], [passing(10), Run { stop: None, ..passing(20) }]);
    assert_raised("stages_not_run", &report, &["20", "40"]);
    assert_raised("runs_set_aside", &report, &["run-2"]);
}

#[test]
fn stages_that_fall_behind_or_are_too_short_to_tell_are_named() {
    let queueing = passing(20).each(|number, request| request.ttft += number * 50);
    let report = sweep(&[10, 20, 40], [passing(10), queueing, Run::at_rate(40, 8)]);
    assert_raised("stages_fall_behind", &report, &["20"]);
    assert_raised("backlog_unknown", &report, &["40"]);
}

#[test]
fn a_search_is_unfinished_until_its_answer_is_narrow_and_confirmed() {
    let mut trials = vec![(20, "bracket", passing(20)), (21, "narrow", missing(21, 2))];
    assert_raised("search_unfinished", &search(&trials), &[]);
    trials.push((20, "confirm", passing(20)));
    assert_eq!(search(&trials)["findings"], json!([]));
}

#[test]
fn a_search_in_which_nothing_fails_names_its_ceiling() {
    let brief = || Run::at_rate(100, 500);
    assert_raised(
        "ceiling_reached",
        &search(&[(100, "bracket", brief()), (100, "confirm", brief())]),
        &["100"],
    );
}

#[test]
fn a_search_in_which_nothing_passes_says_whether_a_lighter_load_could() {
    // Half of this rate would send too few requests in a trial of two seconds.
    let with_lone_requests = |alone: Run| {
        let trials = [(4, "bracket", missing(4, 1)), (1, "alone", alone)];
        report(search_terms(&trials, Some(2_000_000_000)), "rate", &trials)
    };
    assert_raised("no_load_passes", &with_lone_requests(passing(2)), &["4", "TTFT"]);
    let hopeless = with_lone_requests(missing(2, 1));
    assert_raised("lightest_load_fails", &hopeless, &["TTFT"]);
    assert_absent("no_load_passes", &hopeless);
}

#[test]
fn a_search_whose_budget_ends_on_the_way_down_blames_the_budget() {
    for (alone, stopped) in [(passing(2), "budget"), (missing(2, 1), "nothing_passes")] {
        let trials = [(40, "bracket", missing(40, 1)), (1, "alone", alone)];
        let mut terms = search_terms(&trials, None);
        (terms["is_fixed"], terms["budget_ns"]) = (json!(false), json!(30_000_000_000_i64));
        assert_eq!(report(terms, "rate", &trials)["stopped"], stopped);
    }
}

#[test]
fn a_search_stops_when_no_request_can_be_judged() {
    let ungraded =
        passing(10).graded().every(1, |request| request.grade = Some(json!({"fault": "it crashed"})));
    assert_raised("search_cannot_judge", &search(&[(10, "bracket", ungraded)]), &[]);
}

#[test]
fn a_timed_trial_that_offered_less_than_its_rate_is_flagged() {
    let at_twenty = |run: Run| {
        let trials = [(20, "bracket", run)];
        report(search_terms(&trials, Some(20_000_000_000)), "rate", &trials)
    };
    assert_raised("offered_less", &at_twenty(passing(16)), &["20", "15.9"]);
    assert_absent("offered_less", &at_twenty(passing(20)));
}

#[test]
fn a_narrow_pass_is_flagged_and_fails_if_the_trials_around_it_did() {
    // 363 of 400 requests is above the 90% that is required, but not with 95% confidence.
    let open_ended = |trials: &[Trial]| {
        let mut terms = search_terms(trials, None);
        terms["is_fixed"] = json!(false);
        report(terms, "rate", trials)
    };
    let alone = open_ended(&[(20, "bracket", missing(20, 11))]);
    assert_raised("decided_by_observation", &alone, &["20", "90.7%"]);
    assert_absent("lucky_pass", &alone);
    let beside_a_failure = open_ended(&[
        (19, "bracket", missing(19, 11)),
        (20, "narrow", missing(20, 11)),
        (21, "narrow", missing(21, 4)),
    ]);
    assert_raised("lucky_pass", &beside_a_failure, &["20"]);
}
