//! `--shard` and `merge`.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::mock::{Mock, pause};
use crate::{Place, assert_mentions, bridge, findings, wait_until};

fn start(place: &Place, mock: &Mock, flags: &str, shard: &str, out: &str) -> Child {
    let flags = Place::run_flags(&mock.url, &format!("{flags} --run-id r --shard {shard} --out {out}"));
    place.command(&flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn finish(children: impl IntoIterator<Item = Child>) {
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
}

fn run_three(place: &Place, mock: &Mock, flags: &str) {
    finish([0, 1, 2].map(|index| start(place, mock, flags, &format!("{index}/3"), &format!("all/{index}"))));
}

/// `--start-at`, so many seconds from now.
fn start_in(seconds: f64) -> String {
    format!("--start-at {}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() + seconds)
}

/// Calibration apart, which each shard does for itself.
fn sent(mock: &Mock) -> Vec<(String, String)> {
    let all = mock.seen().into_iter().map(|it| (it.headers["x-request-id"].clone(), it.body.to_string()));
    let mut sent: Vec<_> = all.filter(|(id, _)| !id.starts_with("r-c")).collect();
    sent.sort();
    sent
}

fn message<'a>(report: &'a Value, code: &str) -> &'a str {
    let found = report["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {:?}", findings(report)))["message"].as_str().unwrap()
}

#[test]
fn the_shards_together_send_what_one_run_would() {
    for flags in [
        "--rate 200 --requests 31 --input-tokens 20..90 --warmup 8",
        "--concurrency 4 --requests 20 --turns 2 --input-tokens 30",
        "--concurrency 3 --requests 10 --quality builtin",
    ] {
        let (place, alone, shared) = (Place::new(), Mock::healthy(), Mock::healthy());
        let whole = place.run(&alone.url, &format!("{flags} --run-id r --out whole"));
        run_three(&place, &shared, flags);
        assert_eq!(sent(&shared), sent(&alone), "{flags}");
        let merged = place.json("merge all --out out");
        for key in ["tasks", "tokens", "misses", "configuration"] {
            assert_eq!(merged[key], whole[key], "{key} of {flags}");
        }
        assert_eq!(merged["run"]["attempts"], shared.seen().len());
    }
}

#[test]
fn a_set_time_puts_every_shard_on_one_schedule_and_one_window() {
    let (place, mock, flags) = (Place::new(), Mock::healthy(), "--rate 50 --duration 1s --warmup 200ms");
    let offsets = |place: &Place| {
        let start = place.records("start")[0]["at_ns"].as_i64().unwrap();
        let measured = place.records("due").into_iter().filter(|due| due["phase"] == "measured");
        let mut all: Vec<_> =
            measured.map(|due| (due["due_ns"].as_i64().unwrap() - start, due["task"].to_string())).collect();
        all.sort();
        all
    };
    let alone = Place::new();
    alone.run(&mock.url, flags);
    run_three(&place, &mock, &format!("{flags} {}", start_in(5.0)));
    let merged = place.json("merge all/2 all/0 all/1 --out out");
    assert_eq!(offsets(&place), offsets(&alone));
    assert_eq!((&merged["window"]["seconds"], &merged["run"]["state"]), (&json!(1.0), &json!("complete")));
    assert_mentions(message(&merged, "shard_clocks"), &["3 shards"]);
    assert!(findings(&place.json("report all/1")).contains(&"one_shard"));
}

#[test]
fn percentiles_come_from_the_records_and_a_missing_or_repeated_shard_is_named() {
    // Shard 0 has every slow task, and so the only high percentile.
    let mock = Mock::new(|request, wire| {
        pause(if ["r-t0-1", "r-t3-1"].contains(&&*request.headers["x-request-id"]) { 2000 } else { 0 });
        wire.answer(request)
    });
    let (place, flags) = (Place::new(), "--concurrency 6 --requests 60");
    run_three(&place, &mock, flags);
    finish([start(&place, &mock, flags, "1/3", "again")]);
    let merged = place.json("merge all again all/2 --out out");
    let ttft = &merged["latency_ms"]["ttft"]["entered"];
    assert!(
        bridge(&merged)[0] == 60
            && ttft["p99"].as_f64() >= Some(2000.0)
            && ttft["p95"].as_f64() < Some(2000.0)
    );
    assert_mentions(message(&merged, "repeated_shard"), &["1/3 (in again)", "2/3 (in all/2)"]);

    let output = place.output("merge all/0 all/2 --out part --require 50% --json");
    let part: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), bridge(&part)[6], &part["run"]["state"]),
        (Some(1), 40, &json!("interrupted"))
    );
    assert_mentions(message(&part, "missing_shard"), &["1/3"]);
    assert!(place.output("report part --csv part.csv").status.success());
    for against in ["report part.csv --slo ttft=1m --require 50%", "compare part out"] {
        assert_eq!(place.output(against).status.code(), Some(1), "{against}");
    }
}

#[test]
fn a_restarted_shard_counts_each_task_once_and_every_attempt() {
    static HANGS: AtomicBool = AtomicBool::new(true);
    let mock = Mock::new(|request, wire| match &*request.headers["x-request-id"] {
        "r-t5-1" if HANGS.swap(false, Ordering::SeqCst) => wire.hang(),
        _ => wire.answer(request),
    });
    let (place, flags) = (Place::new(), "--concurrency 2 --requests 12");
    let mut killed = start(&place, &mock, flags, "1/2", "out");
    wait_until(|| place.records("begin").len() == 3 && mock.seen().len() == 3);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    finish([start(&place, &mock, flags, "0/2", "first")]);
    let cut = place.json("merge out first --out cut");
    assert_eq!(bridge(&cut), [9, 8, 0, 0, 0, 1, 8]);
    assert_mentions(message(&cut, "unfinished_shard"), &["1/2 (in out)"]);

    finish([start(&place, &mock, flags, "1/2", "second")]);
    let merged = place.json("merge second out first --out merged");
    assert_eq!((bridge(&merged), &merged["attempts"]), ([12, 12, 0, 0, 0, 0, 12], &json!(mock.seen().len())));
    assert_eq!(
        (&merged["tokens"]["good"], &merged["tokens"]["generated"]),
        (&json!(12 * 20), &json!(14 * 20))
    );
    assert_mentions(message(&merged, "restarted_shard"), &["1/2 (in second)"]);
}

fn slow() -> Mock {
    Mock::new(|request, wire| {
        pause(20);
        wire.answer(request)
    })
}

/// Shard 0 of 1, killed once it has begun so many attempts, and then run again to its end.
fn restart(place: &Place, mock: &Mock, flags: [&str; 2], attempts: usize) -> Value {
    let mut killed = start(place, mock, flags[0], "0/1", "out");
    wait_until(|| place.records("begin").len() >= attempts);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    finish([start(place, mock, flags[1], "0/1", "second")]);
    place.json("merge out second --out merged")
}

#[test]
fn a_restart_neither_hides_tasks_nor_makes_them_due_later() {
    let (place, mock) = (Place::new(), slow());
    let merged = restart(&place, &mock, ["--concurrency 2 --duration 2s --warmup 1s"; 2], 20);
    let entered = |run: &str| bridge(&place.json(&format!("report {run}")))[0];
    assert_eq!(bridge(&merged)[0], entered("out") + entered("second"));

    // The first execution lasts a second, so whatever the second sends is at least that late.
    let merged =
        restart(&Place::new(), &mock, ["--rate 4 --arrival constant --requests 20 --slo ttft=900ms"; 2], 5);
    let [entered, completed, .., good] = bridge(&merged);
    assert!(entered == 20 && completed == 20 && good < 10, "{good}");
}

#[test]
fn a_restart_before_the_start_spoils_nothing_and_a_late_start_does() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let flags = "--requests 20 --warmup 3";
    restart(&place, &mock, [&format!("{flags} {}", start_in(100.0)), flags], 3);
    assert!(findings(&place.json("report merged --require 50%")).contains(&"restarted_before_start"));

    let late = format!("--duration 10s --require 50% --out late {}", start_in(-5.0));
    let output = place.output(&Place::run_flags(&slow().url, &late));
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("[late_start]")
    );
}

#[test]
fn a_late_shard_joins_the_schedule_and_what_it_missed_stays_in_the_count() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let flags = format!("--rate 2 --arrival constant --requests 16 {}", start_in(1.0));
    let punctual = start(&place, &mock, &flags, "0/2", "all/0");
    std::thread::sleep(Duration::from_secs(4));
    finish([punctual, start(&place, &mock, &flags, "1/2", "all/1")]);
    let merged = place.json("merge all --out out");
    let [entered, completed, _, _, cancelled, ..] = bridge(&merged);
    assert!(
        entered == 16
            && completed == mock.seen().len() as u64
            && cancelled >= 2
            && completed + cancelled == 16
    );
    assert_mentions(message(&merged, "late_shard"), &["1/2 (by"]);
}

#[test]
fn windows_that_do_not_coincide_are_covered_by_one() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let flags = "--rate 40 --arrival constant --duration 1s";
    [0, 1].into_iter().for_each(|index| {
        finish([start(&place, &mock, flags, &format!("{index}/2"), &format!("all/{index}"))])
    });
    let merged = place.json("merge all --out out");
    assert!(bridge(&merged)[0] == 40 && merged["window"]["seconds"].as_f64() > Some(2.0));
    assert_mentions(message(&merged, "late_shard"), &["1/2"]);
}

#[test]
fn what_is_not_one_run_is_refused_and_nothing_is_written() {
    let (place, mock) = (Place::new(), Mock::healthy());
    place.run(&mock.url, "--requests 4 --run-id r --shard 0/2 --out a");
    for (flags, phrase) in [
        ("--run-id other --shard 1/2", "run id"),
        ("--run-id r --shard 1/3", "number of shards"),
        ("--run-id r --shard 1/2 --seed 1", "seed"),
        ("--run-id r --shard 1/2 --input-tokens 9", "input"),
        ("--run-id r", "not a shard"),
    ] {
        place.run(&mock.url, &format!("--requests 4 {flags}"));
        assert_mentions(&place.error("merge a out --out merged", 2), &[phrase]);
        std::fs::remove_dir_all(place.path("out")).unwrap();
    }
    assert!(!place.path("merged").exists());
    for (flags, phrase) in [
        ("--shard 0/2", "--run-id"),
        ("--run-id r --shard 2/2", "from 0"),
        ("--run-id r --shard 0/4 --concurrency 3", "--concurrency 3"),
        ("--start-at 09:00", "zone"),
    ] {
        assert_mentions(&place.error(&Place::run_flags(&mock.url, flags), 2), &[phrase]);
    }
}

#[test]
fn a_clock_that_is_off_shows_against_the_servers_dates() {
    let mock = Mock::new(|request, wire| {
        // The second shard's clock seems a minute behind if the server's seems a minute ahead to it.
        let id = &request.headers["x-request-id"];
        let is_second = id.split('-').nth(1).unwrap()[1..].parse::<u32>().unwrap() % 2 == 1;
        let now = jiff::Timestamp::now() + Duration::from_secs(if is_second { 60 } else { 0 });
        let date = now.strftime("%a, %d %b %Y %H:%M:%S GMT");
        wire.raw(&format!("HTTP/1.1 200 OK\r\ndate: {date}\r\ntransfer-encoding: chunked\r\n\r\n"))?;
        wire.tokens(1).and_then(|()| wire.finish(None))
    });
    let place = Place::new();
    finish(
        [0, 1].map(|at| {
            start(&place, &mock, "--rate 100 --requests 8", &format!("{at}/2"), &format!("all/{at}"))
        }),
    );
    assert_mentions(
        message(&place.json("merge all --out whole"), "clock_skew"),
        &["shard 0/2 is 5", "of shard 1/2"],
    );
}
