use goodput_audit::Figure;
use ledger::{Count, CountSource, InputTokens, Pattern, Task};

use crate::{audit, audit_of, changed, completed, has_finding, manifest, ms, usage};

fn steady() -> Task {
    completed(0, &[100, 120, 140, 160])
}

#[test]
fn a_sound_run_has_no_findings() {
    assert_eq!(audit(&[steady(), steady()], "ttft=1s").findings, []);
}

#[test]
fn each_doubt_about_a_reply_is_named() {
    let input = Some(Count { tokens: InputTokens(10), source: CountSource::Usage });
    for (task, code) in [
        (completed(0, &[900; 20]), "burst_replies"),
        (
            changed(steady(), |ending| (ending.output, ending.ended_ns) = (usage(90), Some(ms(2000)))),
            "hidden_tokens",
        ),
        (
            changed(steady(), |ending| (ending.input, ending.cached_tokens) = (input, Some(InputTokens(9)))),
            "cache_hits",
        ),
        (changed(steady(), |ending| (ending.reads, ending.coalesced_reads) = (2, 1)), "coalesced_reads"),
        (changed(steady(), |ending| ending.gaps_given_up = true), "gaps_given_up"),
        (changed(steady(), |ending| ending.sent_ns = Some(ms(50))), "send_lag"),
        (completed(0, &[]), "empty_output"),
    ] {
        let codes: Vec<_> = audit(&[task], "ttft=1s").findings.iter().map(|finding| finding.code).collect();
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
        has_finding(&audit_of(closed, &tasks, "ttft=1s", ""), "opening_wave")
    };
    assert_eq!([1, 2, 3].map(is_flagged), [true, true, false]);
}

#[test]
fn a_window_is_steady_when_as_much_is_carried_in_as_out() {
    let tasks: Vec<_> =
        (0..10).map(|second| second * 1000).map(|due| completed(due, &[due + 500, due + 1500])).collect();
    let is_flagged =
        |window| has_finding(&audit_of(manifest(), &tasks, "ttft=1s", window), "unsteady_window");
    assert_eq!(["0s..3s", "2s..5s"].map(is_flagged), [true, false]);
}

#[test]
fn a_window_with_nothing_in_it_has_no_attainment() {
    let sheet = audit_of(manifest(), &[steady()], "ttft=1s", "2000s..3000s");
    assert_eq!(sheet.figures.attainment, Figure::UNKNOWN);
    assert!(has_finding(&sheet, "no_tasks") && has_finding(&sheet, "window_beyond_run"));
}
