//! Whole jobs, called as a library calls them.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Context, Error, Event, Options, Outcome, Spec, Status};

fn spec<S: Spec>(table: Value) -> S {
    serde_json::from_value::<Options>(table).unwrap().into_spec().unwrap()
}

fn printed(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.report.json()).unwrap()
}

fn server() -> (simserver::Server, String) {
    let server = crate::serve(&spec(json!({"port": 0, "step": "1ms"}))).unwrap();
    let url = format!("http://{}", server.address);
    (server, url)
}

fn profile(folder: &TempDir) -> std::path::PathBuf {
    let path = folder.path().join("profile.json");
    std::fs::write(&path, r#"{"format": 1, "replica": {"costs_ms": {"step": 1}, "slots": 8}}"#).unwrap();
    path
}

#[test]
fn one_workload_gives_the_same_requests_to_a_dry_run_a_run_and_a_simulation() {
    let ((_server, url), folder) = (server(), TempDir::new().unwrap());
    let with = |more: Value| {
        let mut all = json!({"rate": 200, "requests": 12, "warmup": 0, "input_tokens": 9, "output_tokens": "2..9", "seed": 5});
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        all
    };
    let context = Context::quiet();
    let dry = crate::run(&spec(with(json!({"dry_run": true}))), &context).unwrap();
    let real =
        crate::run(&spec(with(json!({"url": url, "out": folder.path().join("a")}))), &context).unwrap();
    let simulated = with(json!({"profile": profile(&folder), "out": folder.path().join("b")}));
    let simulated = crate::simulate(&spec(simulated), &context).unwrap();
    let planned = (printed(&dry)["lengths"]["output"]["mean"].as_f64().unwrap() * 12.0).round();
    assert_eq!(
        [real, simulated].map(|it| printed(&it)["tokens"]["generated"].as_f64().unwrap()),
        [planned; 2]
    );
    assert_eq!(dry.folder, None);
}

#[test]
fn cancelling_a_load_leaves_a_whole_run_that_verifies() {
    let ((_server, url), folder) = (server(), TempDir::new().unwrap());
    let (quiet, events) = (Context::quiet(), Mutex::new(Vec::new()));
    let progress = |event| {
        quiet
            .cancel
            .fetch_or(matches!(&event, Event::Progress(it) if it.phase == "Measuring"), Ordering::Relaxed);
        events.lock().unwrap().push(event);
    };
    let context = Context { progress: &progress, cancel: quiet.cancel.clone(), ..Context::quiet() };
    let out = folder.path().join("run");
    let outcome =
        crate::run(&spec(json!({"url": url, "duration": "10m", "warmup": 0, "out": out})), &context).unwrap();
    assert_eq!(
        (outcome.status, &printed(&outcome)["run"]["stop"]),
        (Status::Interrupted, &json!("interrupted"))
    );
    assert_eq!(crate::verify(&spec(json!({"path": out})), &Context::quiet()).unwrap().status, Status::Passed);
    let events = events.lock().unwrap();
    assert!(
        matches!(&events[0], Event::Fact { label, .. } if label == "Server")
            && events.contains(&Event::Started)
    );
}

#[test]
fn a_job_that_is_cancelled_before_it_has_a_report_writes_nothing() {
    let ((_server, url), folder, context) = (server(), TempDir::new().unwrap(), Context::quiet());
    context.cancel.store(true, Ordering::Relaxed);
    let out = folder.path().join("out");
    let (live, simulated) = (
        json!({"url": url, "rate": 1, "out": out}),
        json!({"profile": profile(&folder), "rate": 1, "out": out}),
    );
    for outcome in [
        crate::run(&spec(live.clone()), &context),
        crate::sweep(&spec(live.clone()), &context),
        crate::search(&spec(live), &context),
        crate::simulate(&spec(simulated.clone()), &context),
        crate::hpa_tune(&spec(simulated), &context),
    ] {
        assert_eq!((outcome.err(), out.exists()), (Some(Error::Cancelled), false));
    }
}

#[test]
fn a_missed_slo_is_a_report_and_a_missing_server_is_an_error() {
    let (folder, context) = (TempDir::new().unwrap(), Context::quiet());
    let log = folder.path().join("log.csv");
    std::fs::write(&log, format!("latency_s,status\n{}", "1,ok\n3,ok\n".repeat(50))).unwrap();
    let status = |slo| {
        crate::report(&spec(json!({"path": log, "slo": slo, "require": "90%"})), &context).unwrap().status
    };
    assert_eq!((status("e2e=2s"), status("e2e=4s")), (Status::Failed, Status::Passed));

    // The socket keeps its port from other tests, and refuses connections because it never listens.
    let (server, _) = server();
    let holder = std::net::TcpStream::connect(server.address).unwrap();
    let table = json!({"url": holder.local_addr().unwrap().to_string(), "out": folder.path().join("out")});
    assert!(matches!(crate::run(&spec(table), &context), Err(Error::Unmeasured(_))));
}

#[test]
fn a_sweep_takes_its_one_list_and_plans_each_load() {
    let loads = |table: Value| {
        let outcome = crate::sweep(&spec(table), &Context::quiet()).unwrap();
        let stages = printed(&outcome)["stages"].as_array().unwrap().clone();
        stages.iter().map(|it| json!([it["load"], it["lengths"]["input"]["max"]])).collect::<Value>()
    };
    let by_rate = loads(json!({"dry_run": true, "rate": [2, 4.5], "input_tokens": "uniform(7,7)"}));
    assert_eq!(by_rate, json!([[2.0, 7.0], [4.5, 7.0]]));
    let by_length =
        loads(json!({"dry_run": true, "concurrency": 2, "input_tokens": "10, 20", "requests": 3}));
    assert_eq!(by_length, json!([[10.0, 10.0], [20.0, 20.0]]));
}
