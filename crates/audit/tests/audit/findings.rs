use goodput_audit::Figure;
use ledger::{Count, CountSource, InputTokens, Pattern, Task};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use words::Code;

use crate::{audit, audit_of, changed, completed, manifest, ms, usage};

fn steady() -> Task {
    completed(0, &[100, 120, 140, 160])
}

#[test]
fn a_sound_run_has_no_findings() {
    assert_eq!(audit(&vec![steady(); 100], "ttft=1s").findings, []);
}

#[test]
fn each_doubt_about_a_reply_is_named() {
    let input = Some(Count { tokens: InputTokens(10), source: CountSource::Usage });
    for (task, code) in [
        (completed(0, &[900; 20]), Code::BurstReplies),
        (
            changed(steady(), |ending| (ending.output, ending.ended_ns) = (usage(90), Some(ms(2000)))),
            Code::HiddenTokens,
        ),
        (
            changed(steady(), |ending| (ending.input, ending.cached_tokens) = (input, Some(InputTokens(9)))),
            Code::CacheHits,
        ),
        (changed(steady(), |ending| (ending.reads, ending.coalesced_reads) = (2, 1)), Code::CoalescedReads),
        (changed(steady(), |ending| ending.gaps_given_up = true), Code::GapsGivenUp),
        (changed(steady(), |ending| ending.sent_ns = Some(ms(50))), Code::SendLag),
        (completed(0, &[]), Code::EmptyOutput),
    ] {
        let codes: Vec<_> =
            audit(&vec![task; 100], "ttft=1s").findings.iter().map(|finding| finding.code).collect();
        assert_eq!(codes, [code]);
    }
}

#[test]
fn a_closed_loop_that_is_mostly_its_opening_wave_is_not_steady() {
    let is_flagged = |waves: i64| {
        let mut closed = manifest();
        closed.load.pattern = Pattern::Closed { concurrency: 8 };
        let tasks: Vec<_> =
            (0..8 * waves).map(|index| completed(index / 8 * 100, &[index / 8 * 100 + 100])).collect();
        audit_of(closed, &tasks, "ttft=1s", "").has_finding(Code::OpeningWave)
    };
    assert_eq!([1, 2, 3].map(is_flagged), [true, true, false]);
}

#[test]
fn a_window_is_steady_when_as_much_is_carried_in_as_out() {
    let tasks: Vec<_> =
        (0..10).map(|second| second * 1000).map(|due| completed(due, &[due + 500, due + 1500])).collect();
    let is_flagged =
        |window| audit_of(manifest(), &tasks, "ttft=1s", window).has_finding(Code::UnsteadyWindow);
    assert_eq!(["0s..3s", "2s..5s"].map(is_flagged), [true, false]);
}

#[test]
fn a_window_with_nothing_in_it_has_no_attainment() {
    let report = audit_of(manifest(), &[steady()], "ttft=1s", "2000s..3000s");
    assert_eq!(report.figures.attainment, Figure::UNKNOWN);
    assert!(report.has_finding(Code::NoTasks) && report.has_finding(Code::WindowBeyondRun));
}

/// Poisson arrivals at one server that takes 10 ms a request, in order.
fn queue(utilisation: f64, seed: u64) -> Vec<Task> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed as u8; 32]);
    let (mut due, mut free) = (0.0, 0);
    let tasks = (0..2000).map(|_| {
        due -= (1.0 - random.random::<f64>()).ln() * 10.0 / utilisation;
        free = free.max(due as i64) + 10;
        completed(due as i64, &[free])
    });
    tasks.collect()
}

#[test]
fn a_backlog_grows_only_past_the_server_s_capacity() {
    let flagged = |utilisation| {
        (0..20)
            .filter(|&seed| audit(&queue(utilisation, seed), "ttft=1s").has_finding(Code::GrowingBacklog))
            .count()
    };
    assert_eq!([0.5, 0.85, 1.15].map(flagged), [0, 0, 20]);
}

#[test]
fn a_closed_loop_that_held_half_its_concurrency_breaks_littles_law() {
    let tasks: Vec<_> = (0..400).map(|index| completed(index / 4 * 100, &[index / 4 * 100 + 100])).collect();
    let is_flagged = |concurrency| {
        let mut closed = manifest();
        closed.load.pattern = Pattern::Closed { concurrency };
        audit_of(closed, &tasks, "ttft=1s", "").has_finding(Code::LittlesLaw)
    };
    assert_eq!([4, 8].map(is_flagged), [false, true]);
}
