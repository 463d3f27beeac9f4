//! A case's true capacity, from long runs that are judged here and not by the audit.

use ledger::{Axis, Metric, Nanos, Slo};

use super::cases::Case;
use super::server::{Request, Watcher, play};

/// Ends a load once it has sent so many requests, or has a backlog that it will never clear.
struct Counter {
    left: i64,
    in_flight: i64,
}

impl Watcher for Counter {
    fn sent(&mut self, _: usize, _: &Request) {
        (self.left, self.in_flight) = (self.left - 1, self.in_flight + 1);
    }

    fn ended(&mut self, _: usize, _: &Request) {
        self.in_flight -= 1;
    }

    fn is_done(&mut self, _: Nanos) -> bool {
        self.left <= 0 || self.in_flight > 5000
    }
}

/// The highest load at which no more miss than is allowed. Loads 1% apart are each run for `requests`, from where a
/// short run first has most of those misses.
pub fn capacity(case: &Case, requests: i64) -> f64 {
    let allowed = 1.0 - case.require;
    let next = |load: f64, ratio: f64| if case.axis == Axis::Rate { load * ratio } else { load + 1.0 };
    let mut load = 2.0;
    while missed(case, next(load, 1.03), requests / 50) < allowed * 0.6 {
        load = next(load, 1.03);
    }
    let mut below = missed(case, load, requests);
    assert!(below < allowed, "the dense runs begin below the capacity");
    loop {
        let above = missed(case, next(load, 1.01), requests);
        if above > allowed {
            let part = if case.axis == Axis::Rate { (allowed - below) / (above - below) } else { 0.0 };
            return load * 1.01f64.powf(part);
        }
        (load, below) = (next(load, 1.01), above);
    }
}

/// The share of sessions that have a request which misses. Most cases have one request in each.
pub fn missed(case: &Case, load: f64, requests: i64) -> f64 {
    let slo: Slo = case.slo.parse().unwrap();
    let limit = |metric| slo.limit(metric).map_or(f64::MAX, Nanos::secs);
    let [ttft, tpot, e2e] = [Metric::Ttft, Metric::Tpot, Metric::E2e].map(limit);
    let (all, _) = play(case, (case.axis, load), 0.0, 1, &mut Counter { left: requests, in_flight: 0 });
    let mut has_missed = vec![None; all.len()];
    for request in &all {
        let Some(end) = request.end else { continue };
        let is_good = request.first_token.is_some_and(|first| {
            (first - request.due).secs() <= ttft
                && (end - first).secs() <= tpot * f64::from(request.output - 1)
                && (end - request.due).secs() <= e2e
        });
        *has_missed[request.session].get_or_insert(false) |= !is_good;
    }
    let sessions = has_missed.iter().flatten();
    sessions.clone().filter(|&&missed| missed).count() as f64 / sessions.count() as f64
}
