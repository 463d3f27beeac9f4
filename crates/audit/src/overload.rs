//! Detects, while a run goes on, that the server is so overloaded that more of the run would show nothing new.

use std::collections::HashMap;

use ledger::{Attempt, Manifest, Metric, Nanos, Outcome, Overload, Record, Slo, Task};

use crate::criteria::ClassCriteria;

/// The latest half of the run is looked at, once that is this long and has settled this many requests.
const SHORTEST_LOOK: Nanos = Nanos::from_secs(4);
const FEWEST_TASKS: u32 = 30;

/// Follows a run's records, and says when to stop it as a hopeless overload.
pub struct OverloadDetector {
    /// Only their latency limits count, since grades come too late.
    criteria: ClassCriteria,
    start: Option<Nanos>,
    open: HashMap<String, Open>,
    counts: Progress,
    history: Vec<(Nanos, Progress)>,
}

/// A request in flight.
struct Open {
    task: Task,
    /// When it has missed, however it ends. `None` once that has been counted.
    too_late: Option<Nanos>,
}

/// Running counts of requests. One is settled when it ends, or as soon as it is too late to be good.
#[derive(Clone, Copy, Default)]
struct Progress {
    due: u32,
    ended: u32,
    lost: u32,
    settled: u32,
    missed: u32,
}

impl OverloadDetector {
    pub fn new(manifest: &Manifest) -> Self {
        Self {
            criteria: ClassCriteria::of_run(manifest),
            start: None,
            open: HashMap::new(),
            counts: Progress::default(),
            history: Vec::new(),
        }
    }

    pub fn see(&mut self, record: &Record) {
        match record {
            Record::Start { at_ns } => self.start = Some(*at_ns),
            Record::Due { task: id, due_ns, target_output_tokens, origin, .. } => {
                let task = Task { due: *due_ns, origin: origin.clone(), ..Task::default() };
                let longest =
                    longest_good(&self.criteria.of(&task).slo, target_output_tokens.map(|tokens| tokens.0));
                self.open.insert(id.clone(), Open { task, too_late: Some(*due_ns + longest) });
                self.counts.due += 1;
            }
            Record::End { task: id, retry: false, ending, .. } => {
                let Some(Open { mut task, too_late }) = self.open.remove(id) else { return };
                self.counts.ended += 1;
                self.counts.lost += u32::from(ending.outcome != Outcome::Completed);
                if too_late.is_some() {
                    task.attempts.push(Attempt { ending: (**ending).clone(), ..Attempt::default() });
                    let verdict = self.criteria.of(&task).judge(&task);
                    self.counts.settled += 1;
                    self.counts.missed += u32::from(verdict.is_good() == Some(false));
                }
            }
            _ => {}
        }
    }

    /// Nine in ten requests miss while the backlog grows, or nearly all fail. A slow server that keeps up is neither.
    pub fn overload(&mut self, now: Nanos) -> Option<Overload> {
        let late =
            self.open.values_mut().filter_map(|open| open.too_late.take_if(|at| *at < now)).count() as u32;
        self.counts.settled += late;
        self.counts.missed += late;
        let since = Some(now - self.start?).filter(|&since| since >= SHORTEST_LOOK)?;
        self.history.push((now, self.counts));
        let from = now - since.scaled(0.5).max(SHORTEST_LOOK);
        let &(_, before) = self.history[..self.history.partition_point(|&(at, _)| at <= from)].last()?;
        let after = self.counts;
        let (missed, of) = (after.missed - before.missed, after.settled - before.settled);
        let in_flight = [before, after].map(|counts| counts.due - counts.ended);
        let growth = f64::from(in_flight[1]) - f64::from(in_flight[0]);
        let by_chance = (3.0 * f64::from(in_flight[0]).sqrt()).max(10.0);
        let is_falling_behind = growth > by_chance.max(0.1 * f64::from(after.due - before.due));
        let is_failing = (after.lost - before.lost) * 20 >= of * 19;
        (of >= FEWEST_TASKS && missed * 10 >= of * 9 && (is_falling_behind || is_failing))
            .then_some(Overload { missed, of, in_flight })
    }
}

/// The longest that a request can take and still be good.
fn longest_good(slo: &Slo, tokens: Option<u32>) -> Nanos {
    let first_token = slo.limit(Metric::Ttft).or(slo.limit(Metric::Answer));
    let by_parts = || Some(first_token? + slo.limit(Metric::Tpot)?.scaled(tokens?.into()));
    // The stream's last events may follow its last token.
    slo.limit(Metric::E2e).into_iter().chain(by_parts()).min().unwrap_or(Nanos::MAX) + Nanos::from_millis(250)
}
