//! Telling, while a run goes on, that more of it would show nothing new.

use std::collections::HashMap;

use ledger::{Attempt, Manifest, Metric, Nanos, Outcome, Overload, Record, Slo, Task};

use crate::latency::Criteria;

/// The latest half of the run is looked at, once that is this long and has settled this many tasks.
const SHORTEST_LOOK: Nanos = Nanos::from_secs(4);
const FEWEST_TASKS: u32 = 30;

pub struct Watch {
    /// Of each class. Grades come too late to count.
    rules: Vec<(Option<String>, Criteria)>,
    start: Option<Nanos>,
    open: HashMap<String, Open>,
    counts: Counts,
    history: Vec<(Nanos, Counts)>,
}

struct Open {
    due: Nanos,
    class: usize,
    /// When it has missed, however it ends. `None` once that has been counted.
    too_late: Option<Nanos>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    due: u32,
    ended: u32,
    lost: u32,
    settled: u32,
    missed: u32,
}

impl Watch {
    pub fn new(manifest: &Manifest) -> Self {
        Self {
            rules: Criteria::of_classes(manifest),
            start: None,
            open: HashMap::new(),
            counts: Counts::default(),
            history: Vec::new(),
        }
    }

    pub fn see(&mut self, record: &Record) {
        match record {
            Record::Start { at_ns } => self.start = Some(*at_ns),
            Record::Due { task, due_ns, target_output_tokens, origin, .. } => {
                let class = self.rules.iter().position(|(name, _)| *name == origin.class).unwrap_or(0);
                let longest =
                    longest_good(&self.rules[class].1.slo, target_output_tokens.map(|tokens| tokens.0));
                self.open
                    .insert(task.clone(), Open { due: *due_ns, class, too_late: Some(*due_ns + longest) });
                self.counts.due += 1;
            }
            Record::End { task, retry: false, ending, .. } => {
                let Some(Open { due, class, too_late }) = self.open.remove(task) else { return };
                self.counts.ended += 1;
                self.counts.lost += u32::from(ending.outcome != Outcome::Completed);
                if too_late.is_some() {
                    let attempts = vec![Attempt {
                        ready: due,
                        begun: due,
                        ending: (**ending).clone(),
                        ..Attempt::default()
                    }];
                    let verdict = self.rules[class].1.judge(&Task { due, attempts, ..Task::default() });
                    self.counts.settled += 1;
                    self.counts.missed += u32::from(verdict.is_good() == Some(false));
                }
            }
            _ => {}
        }
    }

    /// Nine in ten tasks miss while the backlog grows, or nearly all fail. A slow server that keeps up is neither.
    pub fn overload(&mut self, now: Nanos) -> Option<Overload> {
        let late =
            self.open.values_mut().filter_map(|open| open.too_late.take_if(|at| *at < now)).count() as u32;
        (self.counts.settled, self.counts.missed) = (self.counts.settled + late, self.counts.missed + late);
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

/// The longest that a task can take and still be good.
fn longest_good(slo: &Slo, tokens: Option<u32>) -> Nanos {
    let by_parts = || {
        Some(
            slo.limit(Metric::Ttft).or(slo.limit(Metric::Answer))?
                + slo.limit(Metric::Tpot)?.scaled(tokens?.into()),
        )
    };
    // The stream's last events may follow its last token.
    slo.limit(Metric::E2e).into_iter().chain(by_parts()).min().unwrap_or(Nanos::MAX) + Nanos::from_millis(250)
}
