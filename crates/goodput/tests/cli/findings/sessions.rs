//! Findings about sessions and their cache.

use serde_json::Value;

use super::{assert_absent, assert_raised, outcome};
use crate::Place;
use crate::sessions::cached;

#[track_caller]
fn report(log: &str, flags: &str) -> Value {
    let place = Place::new();
    place.write("log", log);
    outcome(&place, &format!("report log {flags}"))
}

#[test]
fn sessions_cannot_be_judged_without_their_ids() {
    let without = report(&cached("0"), "--map ignore=session_id --require-sessions 1%");
    assert_raised("no_sessions", &without, &["session_id"]);
    assert_eq!(without["require_sessions"]["verdict"], "inconclusive");
    assert_absent("no_sessions", &report(&cached("0"), "--map ignore=session_id"));
}

#[test]
fn a_session_that_may_hold_several_turnarounds_is_unjudged() {
    // Four requests of 1 s each.
    assert_raised("unmarked_turnarounds", &report(&cached("0"), "--slo turnaround=3s"), &["1", "trigger"]);
    assert_absent("unmarked_turnarounds", &report(&cached("0"), "--slo turnaround=4s"));
}

#[test]
fn a_window_that_cuts_sessions_flatters() {
    assert_raised("cut_sessions", &report(&cached("0"), "--slo e2e=5s --window 3s"), &["1"]);
    assert_absent("cut_sessions", &report(&cached("0"), "--slo e2e=5s --window 9s"));
}

#[test]
fn a_cache_that_loses_much_of_its_ideal_is_named() {
    // 2,000 of the 6,000 tokens that were prefilled had been sent before.
    assert_raised("cache_loss", &report(&cached("0"), ""), &["40%", "60%", "2000", "33.3%"]);
    for third in ["1900", ""] {
        assert_absent("cache_loss", &report(&cached(third), ""));
    }
    assert_absent("cache_hits", &report(&cached("2000"), ""));
}
