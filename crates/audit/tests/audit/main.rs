//! The audit on ledgers built by hand, with the right figures worked out beside them.

mod definitions;
mod findings;
mod live;
mod properties;
mod sweeps;

use goodput_audit::{Audit, AuditOptions, RunReport, Subject};
use ledger::{
    Attempt, Count, CountSource, Ending, LedgerSummary, Manifest, Nanos, Outcome, OutputTokens, Stop,
    StopReason, Task,
};

const fn ms(millis: i64) -> Nanos {
    Nanos::from_millis(millis)
}

fn manifest() -> Manifest {
    serde_json::from_str(include_str!("../../../ledger/tests/format-1/manifest.json")).unwrap()
}

/// An attempt sent at once, with one token at each of the given times, all in milliseconds.
fn attempt(sent: i64, outcome: Outcome, times: &[i64]) -> Attempt {
    let times: Vec<_> = times.iter().copied().map(ms).collect();
    let ending = Ending {
        outcome,
        sent_ns: Some(ms(sent)),
        first_token_ns: times.first().copied(),
        first_answer_ns: times.first().copied(),
        last_token_ns: times.last().copied(),
        ended_ns: times.last().copied().or(Some(ms(sent))),
        output: usage(times.len() as u32),
        token_times_ns: Some(times),
        ..Ending::default()
    };
    Attempt { ready: ms(sent), begun: ms(sent), ending, ..Attempt::default() }
}

fn usage(tokens: u32) -> Option<Count<OutputTokens>> {
    Some(Count { tokens: OutputTokens(tokens), source: CountSource::Usage })
}

fn task(due: i64, attempts: Vec<Attempt>) -> Task {
    Task { due: ms(due), attempts, ..Task::default() }
}

fn completed(due: i64, times: &[i64]) -> Task {
    task(due, vec![attempt(due, Outcome::Completed, times)])
}

fn changed(mut task: Task, change: impl FnOnce(&mut Ending)) -> Task {
    change(&mut task.attempts[0].ending);
    task
}

fn subject(manifest: Manifest) -> Subject {
    Subject::Run { manifest: Box::new(manifest), start: Some(Nanos::ZERO) }
}

/// An empty `window` is the run's own.
fn audit_of(manifest: Manifest, tasks: &[Task], slo: &str, window: &str) -> RunReport {
    let window = (!window.is_empty()).then(|| window.parse().unwrap());
    let mut audit = Audit::new(
        subject(manifest),
        AuditOptions { slo: Some(slo.parse().unwrap()), window, ..AuditOptions::default() },
    );
    tasks.iter().for_each(|task| audit.add(task));
    let stop = Stop { at_ns: Nanos::from_secs(1000), reason: StopReason::Complete, tasks: 0, attempts: 0 };
    audit.finish(&LedgerSummary { stop: Some(stop), ..LedgerSummary::default() })
}

fn audit(tasks: &[Task], slo: &str) -> RunReport {
    audit_of(manifest(), tasks, slo, "")
}
