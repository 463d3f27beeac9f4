//! Runs a whole search against a case's server, with each trial made as `goodput search` makes it.

use goodput_audit::{
    Audit, AuditOptions, Observation, OverloadDetector, RunReport, Search, SearchReport, Subject,
};
use ledger::{
    Arrival, Attempt, Axis, Count, CountSource, Counted, Ending, InputTokens, LedgerSummary, Manifest, Nanos,
    Origin, Outcome, OutputTokens, Overload, Pattern, Phase, Purpose, Record, SearchTerms, SessionLink, Stop,
    StopReason, StopRule, StudyRun, Task,
};

use super::cases::Case;
use super::server::{Request, Watcher, play};

/// Follows a trial through its warm-up, window and cool-down, and stops it if it is hopeless.
struct Trial {
    window: std::ops::Range<Nanos>,
    /// The requests that the cool-down waits for.
    followed: i64,
    detector: OverloadDetector,
    looked_at: Nanos,
    overload: Option<Overload>,
}

impl Trial {
    fn phase(&self, due: Nanos) -> Phase {
        match due {
            _ if due < self.window.start => Phase::Warmup,
            _ if due < self.window.end => Phase::Measured,
            _ => Phase::Cooldown,
        }
    }
}

impl Watcher for Trial {
    fn sent(&mut self, number: usize, request: &Request) {
        self.followed += i64::from(request.due < self.window.end);
        self.detector.see(&Record::Due {
            task: number.to_string(),
            kind: None,
            phase: self.phase(request.due),
            due_ns: request.due,
            target_input_tokens: None,
            target_output_tokens: Some(OutputTokens(request.output)),
            origin: Origin::default(),
        });
    }

    fn ended(&mut self, number: usize, request: &Request) {
        self.followed -= i64::from(request.due < self.window.end);
        let (task, ending) = (number.to_string(), Box::new(ending(request, Nanos::ZERO)));
        self.detector.see(&Record::End { task, attempt: 1, retry: false, grading: false, ending });
    }

    fn is_done(&mut self, now: Nanos) -> bool {
        if now >= self.window.end && self.followed == 0 {
            return true;
        }
        if now - self.looked_at >= Nanos::from_millis(250) {
            (self.looked_at, self.overload) = (now, self.detector.overload(now));
        }
        self.overload.is_some()
    }
}

/// One that has not ended is cancelled at `stop`.
fn ending(request: &Request, stop: Nanos) -> Ending {
    let (first_token_ns, ended_ns) = (request.first_token, request.end.or(Some(stop)));
    let outcome = match (request.first_token, request.end) {
        (Some(_), Some(_)) => Outcome::Completed,
        (None, Some(_)) => Outcome::Failed,
        (_, None) => Outcome::Cancelled,
    };
    let (source, is_whole) = (CountSource::Usage, outcome == Outcome::Completed);
    let input = is_whole.then_some(Count { tokens: InputTokens(request.input), source });
    let output = is_whole.then_some(Count { tokens: OutputTokens(request.output), source });
    Ending { outcome, first_token_ns, ended_ns, input, output, ..Ending::default() }
}

fn run(case: &Case, load: (Axis, f64), length: Nanos, epoch: f64, seed: u64) -> (RunReport, Vec<Request>) {
    let mut manifest: Manifest =
        serde_json::from_str(include_str!("../../../ledger/tests/format-1/manifest.json")).unwrap();
    manifest.load.pattern = match load {
        (Axis::Rate, rate) => Pattern::Open { rate, arrival: Arrival::Poisson, max_in_flight: None },
        (_, users) => Pattern::Closed { concurrency: users as u32 },
    };
    (manifest.load.stop, manifest.slo) = (StopRule::Duration(length), case.slo.parse().ok());
    let start = length.scaled(0.2).min(Nanos::from_secs(30));
    let mut detector = OverloadDetector::new(&manifest);
    detector.see(&Record::Start { at_ns: start });
    let mut trial =
        Trial { window: start..start + length, followed: 0, detector, looked_at: start, overload: None };
    let (requests, stop) = play(case, load, epoch, seed, &mut trial);

    let [require, require_sessions] = terms(case).required();
    let options = AuditOptions { require, require_sessions, ..AuditOptions::default() };
    let mut audit = Audit::new(Subject::Run { manifest: Box::new(manifest), start: Some(start) }, options);
    for (number, request @ &Request { due, session, turn, .. }) in requests.iter().enumerate() {
        let link = || SessionLink { id: session.to_string(), step: Some(turn), ..SessionLink::default() };
        audit.add(&Task {
            id: number.to_string(),
            phase: trial.phase(due),
            due,
            origin: Origin { session: (case.turns > 1).then(|| Box::new(link())), ..Origin::default() },
            attempts: vec![Attempt {
                ready: due,
                begun: due,
                ending: ending(request, stop),
                ..Attempt::default()
            }],
            ..Task::default()
        });
    }
    let reason = trial.overload.map_or(StopReason::Complete, StopReason::Overloaded);
    let stop = Some(Stop { at_ns: stop, reason, tasks: 0, attempts: 0 });
    (audit.finish(&LedgerSummary { stop, ..LedgerSummary::default() }), requests)
}

/// The terms that `goodput search` has by default.
pub fn terms(case: &Case) -> SearchTerms {
    SearchTerms {
        require: case.require,
        counted: if case.turns > 1 { Counted::Sessions { requests: None } } else { Counted::Requests },
        start: 1.0,
        ceiling: 1e4,
        budget_ns: Nanos::from_secs(3600),
        is_fixed: false,
        duration_ns: None,
        is_aimed: true,
    }
}

/// `see` is shown the load and the requests of each trial.
pub fn search(
    case: &Case,
    terms: SearchTerms,
    seed: u64,
    mut see: impl FnMut(f64, Vec<Request>),
) -> SearchReport {
    let (mut search, mut runs) = (Search::new(case.axis, terms), Vec::new());
    // Each search meets the drift at another point of its swing.
    let mut epoch = seed as f64 * 137.0;
    while let Some(trial) = search.next() {
        let axis = if trial.purpose == Purpose::Alone { Axis::Concurrency } else { case.axis };
        let (report, requests) =
            run(case, (axis, trial.load), trial.length, epoch, seed * 1000 + runs.len() as u64);
        see(trial.load, requests);
        let seen = Observation::of(&report);
        epoch += seen.spent_seconds;
        search.record(trial.load, trial.purpose, seen);
        runs.push((StudyRun { folder: String::new(), load: trial.load, purpose: trial.purpose }, report));
    }
    SearchReport::new(case.axis, terms, &runs)
}
