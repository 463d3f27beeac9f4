//! Puts a running load's records together into whole requests.

use std::collections::HashMap;

use ledger::{Attempt, Record, Task};

/// The requests that have not ended, or that wait for a grade.
#[derive(Default)]
pub(super) struct OpenTasks(HashMap<String, Task>);

impl OpenTasks {
    pub fn get(&self, id: &str) -> Option<&Task> {
        self.0.get(id)
    }

    /// Returns the request that this record is the last of, if it is.
    pub fn see(&mut self, record: &Record) -> Option<Task> {
        let settled = match record {
            Record::Due { task, kind, phase, due_ns, target_output_tokens, origin, .. } => {
                let new = Task {
                    kind: kind.unwrap_or_default(),
                    phase: *phase,
                    due: *due_ns,
                    target_output: *target_output_tokens,
                    origin: origin.clone(),
                    ..Task::default()
                };
                self.0.insert(task.clone(), new);
                return None;
            }
            Record::Begin { task, ready_ns, begun_ns, .. } => {
                let attempt = Attempt { ready: *ready_ns, begun: *begun_ns, ..Attempt::default() };
                self.0.get_mut(task)?.attempts.push(attempt);
                return None;
            }
            Record::End { task, retry, grading, ending, .. } => {
                self.0.get_mut(task)?.attempts.last_mut()?.ending = (**ending).clone();
                if *retry || *grading {
                    return None;
                }
                task
            }
            Record::Grade { task, verdict, output_check, word_errors, .. } => {
                let open = self.0.get_mut(task)?;
                (open.grade, open.output_check) = (*verdict, output_check.clone().map(Box::new));
                open.word_errors = *word_errors;
                task
            }
            Record::Cancel { task, at_ns } => {
                self.0.get_mut(task)?.cancelled_at = Some(*at_ns);
                task
            }
            _ => return None,
        };
        self.0.remove(settled)
    }

    /// Those that the server has not finished with.
    pub fn in_flight(&self) -> impl Iterator<Item = &Task> {
        self.0.values().filter(|task| task.completing_attempt().is_none())
    }
}
