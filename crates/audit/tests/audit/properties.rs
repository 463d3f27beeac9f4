use goodput_audit::{Audit, AuditOptions, Keep, RequestStatus, Subject};
use ledger::{Attempt, ClockSteps, LedgerSummary, Log, LogContents, Outcome, Phase, Task, UpperBound};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{attempt, audit_of, changed, completed, manifest, ms, task, usage};

/// An attempt's outcome, its gaps, its tokens for each event, and how much of it is unknown.
type Sketch = (Outcome, Vec<i64>, u32, u8);

fn sketched_attempt(sent: i64, (outcome, gaps, tokens_an_event, doubt): Sketch) -> Attempt {
    let times: Vec<_> = gaps
        .iter()
        .scan(sent, |time, gap| {
            *time += gap;
            Some(*time)
        })
        .collect();
    let mut made = attempt(sent, outcome, &times);
    let ending = &mut made.ending;
    ending.output = usage(times.len() as u32 * tokens_an_event);
    match doubt {
        _ if outcome == Outcome::Unfinished => *ending = Default::default(),
        0 => (ending.first_token_ns, ending.token_times_ns) = (None, None),
        1 => ending.output = None,
        2 if !times.is_empty() => {
            ending.upper_bounds = vec![UpperBound { from: 0, count: 1, earliest_ns: ms(sent) }]
        }
        _ => {}
    }
    made
}

fn any_task() -> impl Strategy<Value = Task> {
    let outcomes = [Outcome::Failed, Outcome::TimedOut, Outcome::Cancelled, Outcome::Unfinished];
    let outcome = prop_oneof![2 => Just(Outcome::Completed), 1 => prop::sample::select(outcomes.to_vec())];
    let sketch = (outcome, prop::collection::vec(0..400i64, 0..6), 1..4u32, 0..12u8);
    (-1000..4000i64, prop::collection::vec(sketch, 0..3), any::<bool>()).prop_map(
        |(due, sketches, is_cancelled)| {
            let mut task = task(due, Vec::new());
            for sketch in sketches {
                task.attempts.push(sketched_attempt(task.last_seen().0 / 1_000_000, sketch));
            }
            task.cancelled_at = is_cancelled.then(|| task.last_seen());
            Task { phase: if due < 0 { Phase::Warmup } else { Phase::Measured }, ..task }
        },
    )
}

fn any_ledger() -> impl Strategy<Value = Vec<Task>> {
    prop::collection::vec(any_task(), 0..30)
}

fn any_window() -> impl Strategy<Value = String> {
    let fixed = (0..3000, 1..3000).prop_map(|(start, length)| format!("{start}ms..{}ms", start + length));
    prop_oneof![Just(String::new()), fixed]
}

fn slo(limits: [i64; 5]) -> String {
    let [ttft, answer, tpot, stall, e2e] = limits;
    format!("ttft={ttft}ms,answer={answer}ms,tpot={tpot}ms,stall={stall}ms,e2e={e2e}ms")
}

/// The status of each request of a log, which is given as its send time, first token and end in milliseconds.
fn statuses(requests: &[[i64; 3]], slo: &str) -> Vec<RequestStatus> {
    let events = |column: usize| requests.iter().map(move |times| (ms(times[0]), ms(times[column])));
    let clock_steps = ClockSteps::detect(events(1), events(2), false);
    let log = Log { holds: LogContents::LEDGER, clock_steps, ..Log::default() };
    let options =
        AuditOptions { slo: Some(slo.parse().unwrap()), keep: Keep::Tasks, ..AuditOptions::default() };
    let mut audit = Audit::new(Subject::Log(Box::new(log)), options);
    for &[sent, first, end] in requests {
        let row = |ending: &mut ledger::Ending| (ending.token_times_ns, ending.output) = (None, usage(11));
        audit.add(&changed(completed(sent, &[first, end]), row));
    }
    audit.finish(&LedgerSummary::default()).rows().iter().map(|row| row.status).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_bridge_loses_no_task(tasks in any_ledger(), limits in any::<[u8; 5]>()) {
        let report = audit_of(manifest(), &tasks, &slo(limits.map(|limit| i64::from(limit) * 8 + 1)), "");
        let it = report.counts.tasks;
        let [entered, completed, failed, timed_out, cancelled, unfinished, unjudged] =
            [it.entered, it.completed, it.failed, it.timed_out, it.cancelled, it.unfinished, it.unjudged].map(Option::unwrap);
        prop_assert_eq!(entered, tasks.iter().filter(|task| task.due >= ms(0)).count() as u64);
        prop_assert_eq!(entered, completed + failed + timed_out + cancelled + unfinished);
        prop_assert_eq!(entered, it.good.unwrap_or(0) + unjudged + report.counts.misses.any.unwrap_or(0));
        prop_assert_eq!(entered - completed, report.counts.reasons.iter().map(|reason| reason.tasks).sum::<u64>());
        prop_assert_eq!(entered, report.latency_ms.ttft.entered.count);
    }

    #[test]
    fn goodput_is_at_most_throughput(tasks in any_ledger(), limits in [1..2000i64, 1..2000, 1..400, 1..500, 1..3000], window in any_window()) {
        let figures = audit_of(manifest(), &tasks, &slo(limits), &window).figures;
        if let Some((good, all)) = figures.goodput_tokens_per_s.value.zip(figures.output_tokens_per_s.value) {
            prop_assert!(good <= all);
        }
        for share in [figures.attainment, figures.good_output_share] {
            prop_assert!(share.at_most.or(share.value) <= Some(1.0));
        }
    }

    #[test]
    fn a_tighter_promise_never_raises_goodput(
        tasks in any_ledger(),
        tight in [1..1000i64, 1..1000, 1..300, 1..400, 1..2000],
        slack in any::<[u8; 5]>(),
        window in any_window(),
    ) {
        let loose = std::array::from_fn(|index| tight[index] + i64::from(slack[index]) * 3);
        let [tight, loose] = [tight, loose].map(|limits| audit_of(manifest(), &tasks, &slo(limits), &window).figures);
        prop_assert_eq!(tight.output_tokens_per_s, loose.output_tokens_per_s);
        for (tight, loose) in [(tight.goodput_tokens_per_s, loose.goodput_tokens_per_s), (tight.attainment, loose.attainment)] {
            // An unknown figure may be as low as zero.
            prop_assert!(tight.value.unwrap_or(0.0) <= loose.value.unwrap_or(0.0));
        }
    }

    #[test]
    fn two_windows_side_by_side_hold_what_one_across_both_does(tasks in any_ledger(), edge in 1..5000i64) {
        let counts = |window: String| {
            let report = audit_of(manifest(), &tasks, "e2e=1s", &window);
            (report.counts.tasks.entered.unwrap(), report.tokens.generated.unwrap_or(0))
        };
        let (early, late) = (counts(format!("0s..{edge}ms")), counts(format!("{edge}ms..6s")));
        prop_assert_eq!((early.0 + late.0, early.1 + late.1), counts("0s..6s".into()));
    }

    #[test]
    fn coarser_times_never_turn_a_miss_into_a_good_request_nor_the_reverse(
        requests in prop::collection::vec([0..100_000i64, 1..3000, 1..5000], 20..40),
        [ttft, tpot, e2e] in [1..3000i64, 1..500, 1..8000],
        step in prop::sample::select(vec![100, 1000]),
        is_rounded in any::<bool>(),
        are_durations in any::<bool>(),
    ) {
        let coarse = |time: i64| (time + if is_rounded { step / 2 } else { 0 }) / step * step;
        let exact: Vec<_> = requests.iter().map(|&[sent, wait, rest]| [sent, sent + wait, sent + wait + rest]).collect();
        let written = |times: &[i64; 3]| {
            if are_durations { times.map(|time| times[0] + coarse(time - times[0])) } else { times.map(coarse) }
        };
        let slo = format!("ttft={ttft}ms,tpot={tpot}ms,e2e={e2e}ms");
        let blurred = statuses(&exact.iter().map(written).collect::<Vec<_>>(), &slo);
        for (truth, blurred) in statuses(&exact, &slo).into_iter().zip(blurred) {
            prop_assert!(blurred == truth || blurred == RequestStatus::Unjudged, "{truth:?} became {blurred:?}");
        }
    }
}
