//! Simulating, sizing, tuning and fitting, on a replica whose every step takes 10 ms and which serves one request
//! at a time.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use audit::Demand;
use goodput_fleet::{
    ClosedLoop, Costs, Error, Fitted, Fleet, KnownSettings, Observed, Platform, Profile, Recording, Request,
    Router, Sample, Server, Slos, TuneConfig, tune,
};
use ledger::{InputTokens, Nanos, Outcome, OutputTokens};

fn fleet(replicas: u32) -> Fleet {
    let costs_ms = Costs { step: 10.0, ..Costs::default() };
    let profile = Profile { slots: Some(1), costs_ms, ..Profile::default() };
    let platform = Platform { router: Router::RoundRobin, ..Platform::DEFAULT };
    Fleet { profile, platform, replicas, autoscaler: None }
}

fn fitted() -> Fitted {
    serde_json::from_value(serde_json::json!({"format": 1, "replica": fleet(1).profile})).unwrap()
}

/// It takes 100 ms.
fn request(due: Nanos) -> Request {
    Request { due, input: InputTokens(10), output: OutputTokens(10), class: 0 }
}

/// A minute of evenly spaced requests.
fn steady(rate: f64) -> Sample {
    let requests = (0..(60.0 * rate) as u32).map(|at| request(Nanos::from_secs_f64(f64::from(at) / rate)));
    Sample { requests: requests.collect(), window: [Nanos::ZERO, Nanos::from_secs(60)], seed: 0 }
}

fn slos(slo: &str) -> Slos {
    Slos::new([slo.parse().unwrap()], Nanos::from_secs(600))
}

fn config(slo: &str) -> TuneConfig {
    TuneConfig {
        fitted: fitted(),
        server: Server::Vllm,
        platform: fleet(1).platform,
        slos: slos(slo),
        require: 0.99,
        min_replicas: 1,
        max_replicas: None,
        signals: Vec::new(),
        memory_ceiling: 1.0,
        headroom: 0.1,
        keeps_slots: false,
        policies: 1000,
        screening: 1,
        present: None,
        traffic: words::Text::default(),
    }
}

#[test]
fn a_closed_loop_gets_enough_requests_to_fill_its_time() {
    let until = Nanos::from_millis(29_950);
    let load = ClosedLoop { concurrency: 2, requests: None, window: [Nanos::ZERO, until], until, seed: 0 };
    let make = |count| Ok::<_, Error>(vec![request(Nanos::ZERO); count]);
    let simulated = fleet(2).simulate_closed(load, &make).unwrap();
    assert_eq!(simulated.sample.in_window().count(), 600);
    let summary = simulated.summary(&fleet(2), &fitted());
    assert_eq!((summary.mean_replicas, summary.replicas), (2.0, vec![(0.0, 2)]));
}

#[test]
fn a_request_that_times_out_keeps_only_the_tokens_before_its_deadline() {
    let mut simulated = fleet(1).simulate_open(steady(1.0));
    let whole = simulated.take_ending(0, Nanos::from_secs(1));
    assert_eq!((whole.outcome, whole.ended_ns), (Outcome::Completed, Some(Nanos::from_millis(100))));
    let cut = simulated.take_ending(1, Nanos::from_millis(35));
    assert_eq!((cut.outcome, cut.output.unwrap().tokens), (Outcome::TimedOut, OutputTokens(3)));
    assert_eq!(cut.last_token_ns, Some(Nanos::from_millis(1030)));
}

#[test]
fn the_fleet_for_a_demand_is_the_smallest_that_keeps_up() {
    let scale = |rate: f64, factor: f64| Ok::<_, Error>(steady(rate * factor));
    let needed = |demand, is_cancelled: bool| {
        let needed =
            fleet(1).needed(&steady(1.0), demand, &slos("ttft=50ms"), 0.99, &is_cancelled.into(), &scale);
        needed.map(|needed| needed.unwrap().replicas)
    };
    assert_eq!(needed(Demand::GoodTasksPerS(45.0), false), Ok(Some(5)));
    assert_eq!(needed(Demand::GoodTokensPerS(250.0), false), Ok(Some(3)));
    assert_eq!(needed(Demand::GoodTasksPerS(45.0), true), Err(Error::Cancelled));
}

#[test]
fn a_tuning_that_is_cancelled_stops_early_and_is_told_from_one_that_fails() {
    let samples = [steady(25.0)];
    let (cancel, tried) = (AtomicBool::new(false), AtomicUsize::new(0));
    let progress = |_| {
        tried.fetch_add(1, Ordering::Relaxed);
        cancel.store(true, Ordering::Relaxed);
    };
    let failed = tune(&config("ttft=1ms"), &samples, &samples, &progress, &cancel);
    assert!(matches!(failed, Err(Error::Infeasible(_))));
    let cancelled = tune(&config("ttft=50ms"), &samples, &samples, &progress, &cancel);
    assert_eq!(cancelled.err(), Some(Error::Cancelled));
    assert!((1..=rayon::current_num_threads()).contains(&tried.into_inner()));
}

#[test]
fn a_fit_that_is_cancelled_is_told_from_one_with_too_few_requests() {
    let observed = |request: Request| {
        let [first_token, last_token] = [10, 100].map(|ms| request.due + Nanos::from_millis(ms));
        (request, Some(Observed { first_token, last_token }))
    };
    let fit = |rate| {
        let recording =
            Recording::new("run".into(), steady(rate).requests.into_iter().map(observed).collect(), None);
        Fitted::fit(&[recording], KnownSettings::default(), &true.into()).err()
    };
    assert_eq!(fit(1.0), Some(Error::Cancelled));
    assert!(matches!(fit(0.1), Some(Error::Infeasible(_))));
}
