//! Whole searches on virtual time, against a queue whose true attainment is known in closed form.

use goodput_audit::{Audit, AuditOptions, Observation, RunReport, Search, SearchReport, Subject};
use ledger::{
    Arrival, Axis, LedgerSummary, Nanos, Pattern, Phase, SearchTerms, Stop, StopReason, StopRule, StudyRun,
    Task,
};
use workload::Schedule;

use crate::{completed, manifest};

const REQUIRED: f64 = 0.99;

/// One server with exponential service times, first come first served, under Poisson arrivals: M/M/1.
#[derive(Clone, Copy)]
struct Queue {
    served_per_second: f64,
    slo: &'static str,
    /// How it is searched.
    is_aimed: bool,
}

impl Queue {
    /// A request's time in the system is exponential, at the service rate less the arrival rate. The SLO is 1 s.
    fn true_attainment(self, rate: f64) -> f64 {
        1.0 - (rate - self.served_per_second).exp()
    }

    fn run(self, rate: f64, length: Nanos, seed: u64) -> RunReport {
        let mut manifest = manifest();
        manifest.load.pattern = Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None };
        (manifest.load.stop, manifest.slo) = (StopRule::Duration(length), self.slo.parse().ok());
        let start = length.scaled(0.2);
        let subject = Subject::Run { manifest: Box::new(manifest), start: Some(start) };
        let mut audit =
            Audit::new(subject, AuditOptions { require: Some(REQUIRED), ..AuditOptions::default() });
        let poisson = |rate, seed| Schedule::steady(rate, Arrival::Poisson, seed).arrivals();
        let mut worked = poisson(self.served_per_second, !seed).map(Nanos::millis);
        let (mut worked_before, mut free_at) = (worked.next().unwrap(), 0.0);
        for due in poisson(rate, seed).take_while(|&due| due < start + length) {
            let worked_after = worked.next().unwrap();
            free_at = due.millis().max(free_at) + worked_after
                - std::mem::replace(&mut worked_before, worked_after);
            let phase = if due < start { Phase::Warmup } else { Phase::Measured };
            audit.add(&Task { phase, ..completed(due.millis().ceil() as i64, &[free_at.ceil() as i64]) });
        }
        let stop = Stop { at_ns: start + length, reason: StopReason::Complete, tasks: 0, attempts: 0 };
        audit.finish(&LedgerSummary { stop: Some(stop), ..LedgerSummary::default() })
    }

    fn search(self, ceiling: f64, budget_seconds: i64, seed: u64) -> SearchReport {
        let terms = SearchTerms {
            counted: ledger::Counted::Requests,
            require: REQUIRED,
            start: 1.0 + (seed % 10) as f64 / 10.0,
            ceiling,
            budget_ns: Nanos::from_secs(budget_seconds),
            is_fixed: false,
            duration_ns: None,
            is_aimed: self.is_aimed,
        };
        let (mut search, mut runs) = (Search::new(Axis::Rate, terms), Vec::new());
        while let Some(trial) = search.next() {
            let report = self.run(trial.load, trial.length, seed * 1000 + runs.len() as u64);
            search.record(trial.load, trial.purpose, Observation::of(&report));
            runs.push((StudyRun { folder: String::new(), load: trial.load, purpose: trial.purpose }, report));
        }
        SearchReport::new(Axis::Rate, terms, &runs)
    }
}

/// Of so many five-minute searches, how many give a load that misses in the long run: as their answer, as `shown`, and
/// as a confirmed answer.
fn wrong_answers(served_per_second: f64, is_aimed: bool, seeds: u64) -> [u64; 3] {
    let (queue, mut counts) = (Queue { served_per_second, slo: "ttft=1s", is_aimed }, [0; 3]);
    let is_wrong = |load: Option<f64>| load.is_some_and(|load| queue.true_attainment(load) < REQUIRED);
    for report in (0..seeds).map(|seed| queue.search(1e4, 300, seed)) {
        let bracket = report.bracket();
        assert_eq!(report.proof.is_some(), bracket.passes.is_some() && !bracket.confirmed);
        assert_eq!(report.failure.map(|it| it.reason.is_empty()), bracket.fails.map(|_| false));
        counts[0] += u64::from(is_wrong(bracket.passes));
        counts[1] += u64::from(is_wrong(bracket.shown));
        counts[2] += u64::from(is_wrong(bracket.passes) && bracket.confirmed);
    }
    counts
}

/// At its capacity this queue is 91% busy, and thousands of requests in a row are often good at a load beyond that.
#[test]
fn a_short_search_often_answers_too_high_and_one_time_in_twenty_at_most_with_confidence() {
    let [observed, shown, confirmed] = wrong_answers(50.0, false, 40);
    assert!(observed >= 10 && shown <= 2 && confirmed <= 2, "{observed}, {shown}, {confirmed}");
    let [_, shown, confirmed] = wrong_answers(50.0, true, 40);
    assert!(shown <= 2 && confirmed <= 2, "{shown}, {confirmed}");
}

#[test]
#[ignore = "it takes a minute or two, and gives the table in docs/sweep.md"]
fn so_it_is_on_slower_and_faster_queues() {
    let counts =
        [8.0, 20.0, 50.0, 120.0].map(|served_per_second| wrong_answers(served_per_second, true, 100));
    println!("{counts:?}");
    assert!(counts.iter().all(|&[_, shown, confirmed]| shown <= 5 && confirmed <= 5));
}

#[test]
fn a_load_with_room_to_spare_is_confirmed() {
    for (seed, is_aimed) in (0..5).flat_map(|seed| [(seed, false), (seed, true)]) {
        let report = Queue { served_per_second: 50.0, slo: "ttft=1s", is_aimed }.search(20.0, 600, seed);
        let bracket = report.bracket();
        assert_eq!((bracket.shown, bracket.confirmed, report.proof), (Some(20.0), true, None), "seed {seed}");
    }
}

/// At 20 a second, the median is ln 2 / (20 - rate) and the mean 1 / (20 - rate). Attainment alone would allow 15.4.
#[test]
fn a_search_is_held_to_the_percentiles_of_its_slo() {
    let slos = [("ttft=1s,ttft:p50=70ms", 10.1), ("ttft=1s,ttft:mean=125ms", 12.0)];
    for ((slo, truth), is_aimed) in slos.into_iter().flat_map(|slo| [(slo, false), (slo, true)]) {
        let report = Queue { served_per_second: 20.0, slo, is_aimed }.search(1e4, 3600, 1);
        let passes = report.bracket().passes.unwrap();
        assert!((passes / truth - 1.0).abs() < 0.07, "{slo}: {passes}");
        assert_eq!(report.limits, ["ttft"]);
    }
}
