mod aimed;
mod searches;

use goodput_audit::{AuditedRun, OverloadDetector, Sweep};
use ledger::{Axis, Nanos, Origin, Phase, Purpose, Record, StudyRun};
use words::Code;

use super::{audit_of, changed, completed, manifest, ms, usage};

/// A hundred seconds in which each request writes 200 tokens. Every 25th takes 13 s, and one in five waits `ttft` ms.
fn stage(load: f64, tokens_per_s: i64, ttft: i64) -> AuditedRun {
    let count = tokens_per_s / 2;
    let tasks: Vec<_> = (0..count)
        .map(|at| {
            let (due, wait) = (at * 80_000 / count, if at % 5 == 0 { ttft } else { 100 });
            let took = if at % 25 == 1 { 13_000 } else { wait + 2000 + 200 * load as i64 };
            changed(completed(due, &[due + wait, due + took]), |ending| ending.output = usage(200))
        })
        .collect();
    (
        StudyRun { folder: String::new(), load, purpose: Purpose::Stage },
        audit_of(manifest(), &tasks, "ttft=1s,e2e=12s", "0s..100s"),
    )
}

#[test]
fn a_screen_picks_the_fastest_stage_that_passes_and_is_not_joint_attainment() {
    let runs = [stage(1.0, 80, 200), stage(8.0, 480, 800), stage(32.0, 900, 3000)];
    let sweep = Sweep::new(Axis::Concurrency, &[1.0, 8.0, 32.0], "ttft:p95=1s".parse().ok(), &runs);
    let table = sweep.stages.iter().map(|stage| {
        (
            stage.figures.output_tokens_per_s.value.unwrap(),
            stage.latency_ms[&ledger::Metric::Ttft].p95.unwrap(),
            stage.passes_screen.unwrap(),
        )
    });
    assert_eq!(
        table.collect::<Vec<_>>(),
        [(80.0, 200.0, true), (480.0, 800.0, true), (900.0, 3000.0, false)]
    );
    // At 32, the 76% that are good are still 684 tokens a second. At 8, 230 of 240 are good.
    assert_eq!((sweep.fastest_passing, sweep.peak, sweep.knee), (Some(8.0), Some(32.0), Some(8.0)));
    let message =
        |code| sweep.findings.iter().find(|finding| finding.code == code).unwrap().message.to_string();
    assert!(
        message(Code::ScreenIsNotAttainment).contains("quote attainment")
            && message(Code::ScreenIsNotAttainment).contains("95.8%")
    );
    assert!(message(Code::MarksDiffer).contains("most goodput (concurrency 32)"));
}

#[test]
fn repeats_give_the_mean_rate_and_must_all_pass() {
    let sweep = Sweep::new(
        Axis::Concurrency,
        &[1.0],
        "ttft:p95=1s".parse().ok(),
        &[stage(1.0, 100, 200), stage(1.0, 200, 1500)],
    );
    let only = &sweep.stages[0];
    assert_eq!(
        (only.figures.output_tokens_per_s.value, only.goodput_range),
        (Some(150.0), Some([96.0, 152.0]))
    );
    assert_eq!((only.passes_screen, sweep.fastest_passing), (Some(false), None));
}

/// Ten requests fall due each second, and the server ends request n at `ends(n)` ms. When is the run stopped?
fn stopped_at(ends: fn(i64) -> i64) -> Option<Nanos> {
    let mut watch = OverloadDetector::new(&ledger::Manifest { slo: "ttft=1s".parse().ok(), ..manifest() });
    watch.see(&Record::Start { at_ns: Nanos::ZERO });
    (0..1200).find_map(|tick| {
        let (task, now) = (tick.to_string(), tick * 100);
        watch.see(&Record::Due {
            task,
            kind: None,
            phase: Phase::Measured,
            due_ns: ms(now),
            target_input_tokens: None,
            target_output_tokens: None,
            origin: Origin::default(),
        });
        for at in (0..=tick).filter(|&at| (now - 99..=now).contains(&ends(at))) {
            let ending = Box::new(completed(at * 100, &[ends(at)]).attempts.remove(0).ending);
            watch.see(&Record::End {
                task: at.to_string(),
                attempt: 1,
                retry: false,
                grading: false,
                ending,
            });
        }
        watch.overload(ms(now)).map(|_| ms(now))
    })
}

#[test]
fn only_a_server_that_both_misses_and_falls_behind_is_hopeless() {
    assert!(stopped_at(|at| at * 200 + 100).is_some_and(|at| at < ms(15_000)));
    assert_eq!(stopped_at(|at| at * 100 + 500), None);
    assert_eq!(stopped_at(|at| at * 100 + 2000), None, "it is slow, and keeps up");
    assert_eq!(
        stopped_at(|at| (at * 100 + 100).max(if at > 300 { 36_000 + at } else { 0 })),
        None,
        "it stalls once"
    );
}
