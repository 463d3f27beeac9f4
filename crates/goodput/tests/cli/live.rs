//! What is shown while a run goes on, and the size of a run that is given no load.

use std::process::Stdio;

use audit::{Evidence, Figure, LatestError, Percentiles, ServerGauges, SoFar};
use console::measure_text_width;
use ledger::{Axis, FaultKind};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use render::{Panel, Remark, View};
use serde_json::Value;
use words::{Language, Text, live as say};

use crate::mock::{Mock, pause};
use crate::{Place, assert_mentions, figure, findings, wait_until};

/// Every third request is turned away with text that would clear a screen.
fn hostile() -> Mock {
    Mock::new(|request, wire| match request.number % 3 {
        2 => wire.refuse("429 Too Many Requests", "slow \u{1b}[2Jdown"),
        _ => {
            pause(20);
            wire.answer(request)
        }
    })
}

fn said(place: &Place, arguments: &str) -> (String, Value) {
    let output = place.output(&format!("{arguments} --json"));
    (String::from_utf8(output.stderr).unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn a_log_gets_plain_lines_and_the_last_agrees_with_the_report() {
    for load in [
        "--requests 9",
        "--rate 50 --duration 500ms --warmup 200ms",
        "--concurrency 1 --duration 500ms --warmup 4",
    ] {
        let (mock, place) = (hostile(), Place::new());
        let (log, report) = said(&place, &Place::run_flags(&mock.url, load));
        let last = log.lines().find(|line| line.starts_with("Reporting")).unwrap();
        let rate = |name| words::decimal(figure(&report, name));
        let figures = [
            format!("throughput {} tok/s", rate("output_tokens_per_s")),
            format!("goodput {} tok/s", rate("goodput_tokens_per_s")),
            format!("attainment {}", words::percent(figure(&report, "attainment"))),
        ];
        assert_mentions(last, &figures.each_ref().map(String::as_str));
        assert_mentions(last, &["0 in flight", "× HTTP 429: slow"]);
        assert!(!log.contains(['\u{1b}', '\r']), "{log}");
    }
}

#[test]
fn a_sweep_and_a_search_give_each_result_as_it_comes() {
    let flags = |command, flags| Place::run_flags(&hostile().url, flags).replacen("run", command, 1);
    let (sweep, _) = said(&Place::new(), &flags("sweep", "--rate 50,100 --requests 6 --arrival constant"));
    assert_mentions(&sweep, &["Load level 2 of 2: rate 100/s", "offered 50.0 req/s", "offered 100.0 req/s"]);
    let (search, _) = said(&Place::new(), &flags("search", "--concurrency 2 --requests 9"));
    assert_mentions(
        &search,
        &["concurrency 2 fails, and nothing has passed yet", "; fails; ", "3 × HTTP 429"],
    );
}

#[test]
fn a_sweeps_rows_have_the_achieved_rates_of_its_report() {
    let flags = Place::run_flags(&hostile().url, "--concurrency 1,2 --duration 300ms --warmup 4");
    let (log, report) = said(&Place::new(), &flags.replacen("run", "sweep", 1));
    let rows: Vec<_> = log.lines().filter(|line| line.starts_with("Result")).collect();
    assert_eq!(rows.len(), 2, "{log}");
    for (row, stage) in rows.iter().zip(report["stages"].as_array().unwrap()) {
        let rate = words::decimal(stage["runs"][0]["achieved_tasks_per_s"].as_f64().unwrap());
        assert_mentions(row, &[&format!("achieved {rate} req/s")]);
    }
}

#[test]
fn progress_follows_the_language() {
    let (log, _) = said(&Place::new(), &Place::run_flags(&Mock::healthy().url, "--requests 2 --lang zh"));
    assert_mentions(&log, &["服务端      ", "默认参数    ", "有效吞吐", "达标率 100.0%"]);
}

fn so_far() -> SoFar {
    let known = |value| Figure::new(Some(value), Evidence::Measured);
    let message = format!("\u{1b}]0;title\u{7}\r\n{}", "过载".repeat(90));
    SoFar {
        completed: 1200,
        failed: 130,
        in_flight: 64,
        oldest_s: Some(75.0),
        ended: 1300,
        attainment: known(0.9),
        output_tokens_per_s: known(2500.0),
        goodput_tokens_per_s: Figure::UNKNOWN,
        others: None,
        throughput: known(2500.0),
        goodput: Figure::UNKNOWN,
        units: Default::default(),
        e2e_ms: None,
        offered_per_s: Some(12.0),
        achieved_per_s: Some(9.5),
        ttft_ms: Percentiles { p50: Some(120.0), p99: Some(2340.0) },
        tpot_ms: Percentiles::default(),
        server: Some(ServerGauges { waiting: Some(0.0), kv_used: None }),
        latest_error: Some(LatestError {
            kind: FaultKind::Http,
            http_status: Some(429),
            message,
            count: 130,
        }),
    }
}

#[test]
fn the_panel_fits_any_width_and_shows_the_unknown_as_a_dash() {
    let panel = Panel::new(say::measuring(), Some(0.5), vec![say::about_left(say::clock(3725.0))])
        .with_figures(&so_far());
    for language in [Language::English, Language::Chinese] {
        for width in 0..120 {
            for line in panel.lines(View { width, ..View::short(language) }) {
                assert!(
                    measure_text_width(&line) <= width && !line.contains(char::is_control),
                    "{width}: {line}"
                );
            }
        }
    }
    let lines = panel.lines(View { width: 79, ..View::short(Language::English) });
    assert_eq!(lines.len(), 8, "a long error takes two lines, and no more");
    assert_mentions(
        &lines.join("\n"),
        &[
            "about 1h02m left",
            "goodput - tok/s",
            "p99 2.34 s",
            "TPOT p50 -",
            "oldest 1m15s",
            "queue 0   KV cache -",
        ],
    );
}

#[test]
fn a_narrow_table_loses_columns_and_keeps_goodput_and_attainment() {
    let row = render::result_row(Axis::Rate, Text::plain("12"), &so_far(), &Remark::default());
    for (width, has_latency) in [(79, true), (39, false)] {
        let view = View { width, ..View::short(Language::English) };
        let lines = [row.header(view), row.lines(view)].concat();
        assert!(lines.iter().all(|line| measure_text_width(line) <= width), "{lines:#?}");
        assert_mentions(&lines[0], &["Achieved", "Goodput", "Attainment"]);
        assert_eq!(lines[0].contains("TPOT"), has_latency);
    }
}

#[test]
fn a_trials_verdict_stays_on_its_row_under_one_header() {
    for language in [Language::English, Language::Chinese] {
        let view = View { width: 79, ..View::short(language) };
        let rows = [say::fails(), say::passes_so_far()].map(|verdict| {
            let remark = Remark { verdict: Some(verdict.clone()), note: say::falls_behind() };
            let row = render::result_row(Axis::Rate, Text::plain("12"), &so_far(), &remark);
            let line = &row.lines(view)[0];
            assert!(line.ends_with(verdict.get(language)), "{line}");
            assert_eq!(measure_text_width(line), measure_text_width(&row.header(view)[0]));
            row
        });
        assert_eq!(rows[0].header(view), rows[1].header(view));
    }
}

#[test]
fn the_panel_has_no_line_for_a_window_that_has_not_begun() {
    let early = SoFar { ended: 0, throughput: Figure::UNKNOWN, ..so_far() };
    let panel = Panel::new(say::warming_up(), None, Vec::new()).with_figures(&early);
    let text = panel.lines(View::short(Language::English)).join("\n");
    assert!(text.contains("64 in flight") && !text.contains("goodput") && !text.contains("TTFT"), "{text}");
}

/// The report of a run that is interrupted as soon as it measures.
pub fn first_run(mock: &Mock, flags: &str) -> Value {
    let place = Place::new();
    let mut command = place.command(&format!("run --url {} --out out --json {flags}", mock.url));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| place.records("due").iter().any(|due| due["kind"] == "load"));
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let report = crate::schema::described(&child.wait_with_output().unwrap());
    assert_eq!(report["run"]["tasks"], place.records("due").len());
    report
}

/// Each token takes 150 ms, so the usual 200 would take 30 s.
pub fn slow() -> Mock {
    Mock::new(|request, wire| {
        wire.open()?;
        for _ in 0..request.limit().min(4) {
            pause(150);
            wire.tokens(1)?;
        }
        wire.finish(Some((request.words(), request.limit().min(4))))
    })
}

#[test]
fn a_fast_server_gets_the_usual_run_with_a_short_timeout() {
    let report = first_run(&Mock::healthy(), "--slo ttft=1s");
    let (load, class) = (&report["manifest"]["load"], &report["manifest"]["workload"]["classes"][0]);
    assert_eq!([&class["input_tokens"], &class["output_tokens"]], ["512", "200"]);
    let numbers = [&load["pattern"]["concurrency"], &load["stop"]["duration_ns"], &load["timeout_ns"]];
    assert_eq!(numbers, [4, 30_000_000_000u64, 20_000_000_000]);
    assert!(!findings(&report).contains(&"sized_down"));
}

#[test]
fn a_run_with_a_load_or_a_requirement_is_not_sized() {
    for flags in ["--concurrency 4", "--require 90%"] {
        let manifest = &first_run(&slow(), flags)["manifest"];
        assert_eq!(manifest["workload"]["classes"][0]["output_tokens"], "200");
        assert_eq!(manifest["load"]["timeout_ns"], 600_000_000_000u64);
    }
}
