//! The figures and the time left of a run in progress, on virtual time.

use goodput_audit::{Outlook, RunMeter, RunPhase, ServerGauges, TimeLeft};
use ledger::{
    Arrival, Fault, FaultKind, Manifest, Nanos, Origin, Outcome, Pattern, Phase, Reading, Record, Scrape,
    Series, StopRule, Task, TaskKind, Warmup,
};

use crate::{attempt, changed, completed, manifest, ms, task};

const TEN_SECONDS: StopRule = StopRule::Duration(ms(10_000));

fn run_of(pattern: Pattern, stop: StopRule) -> Manifest {
    let mut manifest = manifest();
    manifest.slo = Some("ttft=500ms".parse().unwrap());
    let load = &mut manifest.load;
    (load.pattern, load.stop, load.warmup, load.cooldown_ns) = (pattern, stop, Warmup::NONE, None);
    (load.timeout_ns, load.retries) = (ms(600_000), 0);
    manifest
}

fn closed(concurrency: u32) -> Pattern {
    Pattern::Closed { concurrency }
}

/// A meter that has seen what had happened by `now`, in a window that opens at 0.
fn meter_at(now: i64, manifest: &Manifest, tasks: &[Task]) -> RunMeter {
    let mut records = vec![(Nanos::ZERO, Record::Start { at_ns: Nanos::ZERO })];
    for (number, it) in tasks.iter().enumerate() {
        let (task, due_ns) = (number.to_string(), it.due);
        let due = Record::Due {
            task: task.clone(),
            kind: Some(TaskKind::Load),
            phase: it.phase,
            due_ns,
            target_input_tokens: None,
            target_output_tokens: None,
            origin: Origin::default(),
        };
        records.push((due_ns, due));
        for (attempt, tried) in (1..).zip(&it.attempts) {
            let (request_id, ready_ns, begun_ns) = (String::new(), tried.ready, tried.begun);
            records.push((
                begun_ns,
                Record::Begin { task: task.clone(), attempt, request_id, ready_ns, begun_ns },
            ));
            let (retry, ending) = ((attempt as usize) < it.attempts.len(), Box::new(tried.ending.clone()));
            let end = Record::End { task: task.clone(), attempt, retry, grading: false, ending };
            records.push((tried.ending.ended_ns.unwrap(), end));
        }
    }
    records.sort_by_key(|(at, _)| *at);
    let mut meter = RunMeter::new(manifest);
    records.iter().filter(|(at, _)| *at <= ms(now)).for_each(|(_, record)| meter.see(record));
    meter
}

fn left_at(now: i64, manifest: &Manifest, tasks: &[Task]) -> TimeLeft {
    meter_at(now, manifest, tasks).standing(ms(now), &Outlook::new(manifest, None, 2.0)).left
}

#[track_caller]
fn assert_about(left: TimeLeft, expected: f64, within: f64) {
    assert!(matches!(left, TimeLeft::About(seconds) if (seconds - expected).abs() <= within), "{left:?}");
}

fn rejected(due: i64) -> Task {
    changed(task(due, vec![attempt(due, Outcome::Failed, &[])]), |ending| {
        (ending.http_status, ending.error) = (Some(429), Some(Fault::new(FaultKind::Http, "x".repeat(5000))));
    })
}

/// Inside the window are 2 good tokens of the warm-up's request, 3 good ones, 2 late ones, and 1 good one of the last
/// request. Of the window's 5 requests 2 are good. The TTFTs are 100, 200 and 900 ms.
#[test]
fn the_last_figures_count_the_window_as_a_report_does() {
    let tasks = [
        Task { phase: Phase::Warmup, ..completed(-300, &[-200, 100, 200]) },
        completed(1000, &[1100, 1200, 1300]),
        completed(2000, &[2900, 3000]),
        rejected(3000),
        rejected(4000),
        completed(9700, &[9900, 10_100, 10_300]),
    ];
    let so_far = meter_at(11_000, &run_of(closed(1), TEN_SECONDS), &tasks).so_far(ms(11_000), 0, None);
    let figures = [so_far.attainment, so_far.output_tokens_per_s, so_far.goodput_tokens_per_s];
    assert_eq!(figures.map(|it| it.value), [0.4, 0.8, 0.6].map(Some));
    assert_eq!([so_far.ended, so_far.completed, so_far.failed, so_far.in_flight], [5, 4, 2, 0]);
    assert_eq!([so_far.offered_per_s, so_far.achieved_per_s], [Some(0.5), Some(0.3)]);
    assert_eq!([so_far.ttft_ms.p50, so_far.ttft_ms.p99], [Some(200.0), Some(886.0)]);
    let error = so_far.latest_error.unwrap();
    assert_eq!((error.http_status, error.count, error.message.len()), (Some(429), 2, 200));
}

#[test]
fn before_a_request_ends_its_tokens_give_a_throughput_and_nothing_else_is_known() {
    let mut meter = meter_at(0, &run_of(closed(1), TEN_SECONDS), &[completed(0, &[100, 9000])]);
    assert_eq!(meter.so_far(ms(0), 7, None).output_tokens_per_s.value, None);
    let so_far = meter.so_far(ms(4000), 87, None);
    assert_eq!((so_far.output_tokens_per_s.value, so_far.oldest_s), (Some(20.0), Some(4.0)));
    assert_eq!([so_far.goodput_tokens_per_s.value, so_far.attainment.value, so_far.ttft_ms.p50], [None; 3]);
}

#[test]
fn a_request_that_the_run_cancels_is_not_shown_as_the_servers_failure() {
    let cut =
        Task { phase: Phase::Cooldown, ..task(10_100, vec![attempt(10_100, Outcome::Cancelled, &[10_200])]) };
    let tasks = [completed(1000, &[1100, 1200]), rejected(2000), cut];
    let so_far = meter_at(12_000, &run_of(closed(1), TEN_SECONDS), &tasks).so_far(ms(12_000), 0, None);
    assert_eq!([so_far.completed, so_far.failed, so_far.in_flight], [1, 1, 0]);
}

#[test]
fn a_retried_request_is_one_request_and_is_timed_from_when_it_was_first_due() {
    let retried =
        task(0, vec![rejected(0).attempts.remove(0), attempt(600, Outcome::Completed, &[700, 800])]);
    let so_far =
        meter_at(900, &run_of(closed(1), StopRule::Requests(1)), &[retried]).so_far(ms(900), 0, None);
    assert_eq!((so_far.ended, so_far.failed, so_far.attainment.value), (1, 0, Some(0.0)));
    assert_eq!((so_far.ttft_ms.p50, so_far.output_tokens_per_s.value), (Some(700.0), Some(2.5)));
}

/// Two users send requests of 4 s each. The last of 20 ends at 40 s, and the last that is due in 10 s at 12 s.
#[test]
fn the_time_left_follows_the_pace_and_includes_the_last_requests() {
    let tasks: Vec<_> =
        (0..20).map(|at| at / 2 * 4000).map(|due| completed(due, &[due + 1, due + 4000])).collect();
    let counted = run_of(closed(2), StopRule::Requests(20));
    assert_eq!(left_at(1000, &counted, &tasks), TimeLeft::Unknown);
    for now in [5000, 15_000, 27_000, 39_000] {
        assert_about(left_at(now, &counted, &tasks), 40.0 - now as f64 / 1e3, 0.1);
    }
    let timed = run_of(closed(2), TEN_SECONDS);
    assert_about(left_at(5000, &timed, &tasks[..6]), 7.0, 2.0);
    assert_about(left_at(11_000, &timed, &tasks[..6]), 1.0, 0.1);
}

/// Ten requests a second for 10 s meet a server that ends two a second, so the last ends at 50 s.
#[test]
fn the_time_left_includes_a_backlog() {
    let tasks: Vec<_> = (0..100).map(|at| completed(at * 100, &[at * 500 + 499, at * 500 + 500])).collect();
    let open =
        run_of(Pattern::Open { rate: 10.0, arrival: Arrival::Constant, max_in_flight: None }, TEN_SECONDS);
    for now in [6000, 20_000, 45_000] {
        assert_about(left_at(now, &open, &tasks), 50.0 - now as f64 / 1e3, 1.0);
    }
}

#[test]
fn a_request_that_hangs_has_only_its_timeout() {
    let (run, tasks) = (run_of(closed(2), TEN_SECONDS), [completed(0, &[10, 500]), completed(0, &[900_000])]);
    let standing = meter_at(100_000, &run, &tasks).standing(ms(100_000), &Outlook::new(&run, None, 2.0));
    assert_eq!((standing.phase, standing.left), (RunPhase::CoolingDown, TimeLeft::AtMost(500.0)));
}

#[test]
fn gauges_are_of_all_replicas_and_unknown_once_one_is_silent() {
    let scrape = |at, waiting, kv_used| {
        let values = [(Series::Waiting, waiting), (Series::KvUsed, kv_used)].into();
        Scrape { at_ns: ms(at), reading: Reading { values, ..Reading::default() }, ..Scrape::default() }
    };
    let at = |scrapes: &[Scrape]| ServerGauges::at(ms(60_000), scrapes, ms(1000));
    let both = at(&[scrape(59_000, 3.0, 0.25), scrape(59_500, 4.0, 0.75), Scrape::default()]);
    assert_eq!((both.waiting, both.kv_used), (Some(7.0), Some(0.5)));
    assert_eq!(at(&[scrape(59_000, 3.0, 0.25), scrape(30_000, 4.0, 0.75)]), ServerGauges::default());
    assert_eq!(at(&[Scrape::default()]), ServerGauges::default());
}
