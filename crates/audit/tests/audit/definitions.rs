use goodput_audit::{Audit, AuditOptions, Evidence, Figure, State};
use ledger::{
    Attempt, LedgerSummary, Metric, Nanos, Outcome, OutputTokens, Phase, StopRule, Task, UpperBound,
};

use crate::{attempt, audit, audit_of, changed, completed, manifest, ms, subject, task, usage};

/// 930 × 200 / 500 = 372, and 1000 × 200 / 500 = 400.
#[test]
fn goodput_is_the_good_tasks_tokens_over_the_window() {
    let tasks: Vec<_> = (0..1000)
        .map(|index| {
            let due = index * 480;
            let (first, last) = match index {
                0..30 => (1001, 5000),
                30..50 => (500, 12_001),
                50..70 => (2000, 13_000),
                _ => (1000, 12_000),
            };
            changed(completed(due, &[due + first, due + last]), |ending| ending.output = usage(200))
        })
        .collect();
    let report = audit_of(manifest(), &tasks, "ttft=1s,e2e=12s", "0s..500s");
    let figures = report.figures;
    assert_eq!(
        figures.goodput_tokens_per_s,
        Figure { value: Some(372.0), at_most: None, evidence: Evidence::Measured }
    );
    assert_eq!(
        [figures.output_tokens_per_s, figures.attainment, figures.good_tasks_per_s].map(|f| f.value),
        [400.0, 0.93, 1.86].map(Some)
    );
    assert_eq!(
        (
            report.counts.misses.any,
            report.counts.misses.by_limit[&Metric::Ttft],
            report.counts.misses.by_limit[&Metric::E2e]
        ),
        (Some(70), Some(50), Some(40))
    );
}

#[test]
fn attainment_and_the_good_share_of_output_differ_when_lengths_do() {
    let report = audit(&[completed(0, &[10]), completed(0, &[2000, 2100, 4000])], "ttft=1s");
    assert_eq!(
        [report.figures.attainment.value, report.figures.good_output_share.value],
        [Some(0.5), Some(0.25)]
    );
    assert_eq!((report.window.seconds, report.figures.goodput_tokens_per_s.value), (Some(4.0), Some(0.25)));
}

#[test]
fn tpot_divides_by_the_tokens_that_came_less_one_however_they_were_chunked() {
    let tpot = |task: Task| audit(&[task], "e2e=1m").latency_ms.tpot.completed.p50;
    let ten: Vec<_> = (0..10).map(|token| 100 + token * 20).collect();
    assert_eq!(tpot(Task { target_output: Some(OutputTokens(100)), ..completed(0, &ten) }), Some(20.0));
    assert_eq!(tpot(changed(completed(0, &[100, 190, 280]), |ending| ending.output = usage(10))), Some(20.0));
    assert_eq!(tpot(completed(-1000, &ten)), Some(20.0), "a later first token leaves it alone");
    assert_eq!(audit(&[completed(0, &ten)], "e2e=1m").figures.user_tokens_per_s.value, Some(50.0));
}

#[test]
fn one_token_has_no_tpot_and_passes() {
    let report = audit(&[completed(0, &[100])], "tpot=1us,stall=1us");
    assert_eq!((report.counts.tasks.good, report.latency_ms.tpot.entered.count), (Some(1), 0));
}

#[test]
fn a_stall_is_the_longest_gap_and_itl_pools_them_all() {
    let report = audit(&[completed(0, &[10, 20, 30, 330]), completed(0, &[10, 30])], "stall=299ms");
    let (itl, stall) = (report.latency_ms.itl.completed, report.latency_ms.stall.completed);
    assert_eq!(
        (report.counts.tasks.good, itl.count, itl.mean, stall.max),
        (Some(1), 4, Some(85.0), Some(300.0))
    );
}

#[test]
fn reasoning_that_never_reaches_an_answer_misses_an_answer_limit() {
    let tasks = [changed(completed(0, &[10, 20]), |ending| ending.first_answer_ns = None)];
    assert_eq!(
        [audit(&tasks, "ttft=1s").counts.tasks.good, audit(&tasks, "answer=1m").counts.tasks.good],
        [Some(1), Some(0)]
    );
}

#[test]
fn a_task_that_completes_with_no_output_is_not_good() {
    let invisible = changed(completed(0, &[]), |ending| ending.output = usage(5));
    let report = audit(&[completed(0, &[]), invisible], "e2e=1m");
    assert_eq!(
        (report.counts.tasks.completed, report.counts.tasks.good, report.counts.misses.incomplete),
        (Some(2), Some(0), Some(2))
    );
}

#[test]
fn latencies_run_from_the_due_time_through_earlier_attempts() {
    let retried = task(
        0,
        vec![attempt(100, Outcome::Failed, &[150, 160]), attempt(700, Outcome::Completed, &[750, 760, 770])],
    );
    let report = audit(&[retried], "ttft=1s");
    assert_eq!(
        [report.latency_ms.ttft.completed.p50, report.latency_ms.ttft_from_send.completed.p50],
        [Some(750.0), Some(50.0)]
    );
    assert_eq!(
        (report.counts.attempts, report.tokens.generated, report.tokens.good),
        (Some(2), Some(5), Some(3))
    );
}

#[test]
fn tokens_that_cross_an_edge_are_split_by_their_times() {
    let warmup = |task| Task { phase: Phase::Warmup, ..task };
    let tasks = [
        warmup(completed(-900, &[-800, -700])),
        warmup(completed(-300, &[-100, 0, 100])),
        warmup(completed(-5000, &[200])),
        completed(500, &[900, 999, 1000, 1100]),
        Task { phase: Phase::Cooldown, ..completed(1000, &[1100]) },
    ];
    let mut timed = manifest();
    timed.load.stop = StopRule::Duration(ms(1000));
    let report = audit_of(timed, &tasks, "ttft=1s", "");
    assert_eq!(
        (report.counts.tasks.entered, report.tokens.generated, report.tokens.good),
        (Some(1), Some(5), Some(4))
    );
    let (carried_in, out) = (report.window.carried_in, report.window.carried_out);
    assert_eq!([carried_in.tasks, carried_in.tokens, out.tasks, out.tokens], [2, 3, 1, 2]);
    assert_eq!(report.latency_ms.ttft.entered.max, Some(400.0), "warm-up enters no latency");
}

/// Eleven tokens from 1 s to 2 s are 100 ms apart.
#[test]
fn tokens_with_no_times_of_their_own_are_spread_evenly() {
    let tasks = [changed(completed(0, &[1000, 2000]), |ending| {
        (ending.token_times_ns, ending.output) = (None, usage(11))
    })];
    let inside = |window| audit_of(manifest(), &tasks, "e2e=1m", window).tokens.generated.unwrap();
    assert_eq!(["0s..1s", "0s..1001ms", "0s..1500ms", "1500ms..2s", "2s..3s"].map(inside), [0, 1, 5, 5, 1]);
}

#[test]
fn a_task_that_cannot_be_judged_widens_the_figure_into_bounds() {
    let untimed = changed(completed(0, &[500, 1000]), |ending| {
        (ending.first_token_ns, ending.token_times_ns) = (None, None)
    });
    let report = audit(
        &[completed(0, &[10]), untimed.clone(), completed(0, &[900]), completed(0, &[900])],
        "ttft=100ms",
    );
    let bounds = |figure: Figure| (figure.value, figure.at_most);
    assert_eq!(bounds(report.figures.attainment), (Some(0.25), Some(0.5)));
    assert_eq!(bounds(report.figures.goodput_tokens_per_s), (Some(1.0), Some(3.0)));

    let alone = audit(std::slice::from_ref(&untimed), "ttft=100ms");
    assert_eq!(
        (alone.counts.tasks.good, alone.tokens.good, alone.figures.goodput_tokens_per_s),
        (None, None, Figure::UNKNOWN)
    );
    assert_eq!(
        audit(&[untimed], "ttft=100ms,e2e=1ms").figures.attainment.value,
        Some(0.0),
        "one known miss settles it"
    );
}

#[test]
fn a_killed_timed_run_has_a_shorter_window_and_unknown_tokens_count_against_it() {
    let mut timed = manifest();
    timed.load.stop = StopRule::Duration(Nanos::from_secs(60));
    let mut audit = Audit::new(subject(timed), AuditOptions::default());
    audit.add(&completed(0, &[100, 200]));
    let open = Attempt { ready: ms(2000), begun: ms(2000), ..Attempt::default() };
    audit.add(&Task { target_output: Some(OutputTokens(6)), ..task(2000, vec![open]) });
    let report = audit.finish(&LedgerSummary::default());
    assert_eq!(
        (report.run.state, report.window.seconds, report.counts.tasks.unfinished),
        (State::Interrupted, Some(2.0), Some(1))
    );
    let (output, share) = (report.figures.output_tokens_per_s, report.figures.good_output_share);
    assert_eq!([output.value, output.at_most, share.value, share.at_most], [1.0, 4.0, 0.25, 1.0].map(Some));
}

/// The first two of three tokens came at some time from 100 to 300 ms.
#[test]
fn an_upper_bound_never_flatters_and_a_miss_that_rests_on_one_is_the_clients() {
    let bound = UpperBound { from: 0, count: 2, earliest_ns: ms(100) };
    let tasks = [changed(completed(0, &[300, 300, 300]), |ending| ending.upper_bounds = vec![bound])];
    let latency = audit(&tasks, "e2e=1s").latency_ms;
    assert_eq!(
        [latency.ttft, latency.tpot, latency.itl].map(|views| (views.completed.p50, views.upper_bounds)),
        [(Some(300.0), 1), (Some(100.0), 1), (Some(200.0), 2)]
    );
    for (slo, good, limited) in [
        ("ttft=300ms", 1, false),
        ("ttft=200ms", 0, true),
        ("ttft=99ms", 0, false),
        ("tpot=50ms", 0, true),
        ("stall=50ms,e2e=299ms", 0, false),
    ] {
        let report = audit(&tasks, slo);
        assert_eq!(
            (report.counts.tasks.good, report.client.unwrap().limited),
            (Some(good), limited),
            "{slo}"
        );
    }
}

#[test]
fn a_miss_within_the_send_lag_is_the_clients_and_one_within_the_connect_time_is_not() {
    let late = changed(completed(0, &[1200]), |ending| ending.sent_ns = Some(ms(300)));
    let slow_connect = changed(late.clone(), |ending| ending.connect_ns = ms(300));
    assert_eq!(
        [late, slow_connect].map(|task| audit(&[task], "ttft=1s").client.unwrap().limited),
        [true, false]
    );
}

#[test]
fn a_row_changes_with_the_configuration_and_not_with_the_repeat() {
    let row = |change: fn(&mut ledger::Manifest)| {
        let mut manifest = manifest();
        change(&mut manifest);
        audit_of(manifest, &[], "ttft=1s", "").run.row
    };
    let base = row(|_| {});
    assert_eq!(row(|manifest| (manifest.run_id, manifest.workload.seed) = ("again".into(), 9)), base);
    assert_ne!(row(|manifest| drop(manifest.declared.insert("precision".into(), Some("bf16".into())))), base);
    assert_ne!(row(|manifest| manifest.workload.classes[0].output_tokens = Some("9".into())), base);
}
