//! One request on the merged run's clock, with the attempts of every execution that sent it.

use crate::{Attempt, Nanos, Task};

pub(super) struct Joined {
    pub task: Task,
    /// One for each attempt. Each execution numbered its own from 1.
    pub request_ids: Vec<String>,
}

impl Joined {
    /// Moves a request onto the merged clock by `shift`. Its execution started the schedule `behind` the
    /// first one.
    pub fn new(mut task: Task, run: &str, shift: Nanos, behind: Nanos) -> Self {
        for Attempt { ready, begun, ending, .. } in &mut task.attempts {
            let instants = [
                &mut ending.sent_ns,
                &mut ending.first_token_ns,
                &mut ending.first_answer_ns,
                &mut ending.last_token_ns,
                &mut ending.ended_ns,
            ];
            let bounds = ending.upper_bounds.iter_mut().map(|bound| &mut bound.earliest_ns);
            let date = ending.server_date.as_mut().map(|date| &mut date.heard_ns);
            let upload = ending.upload.as_mut().map(|upload| &mut upload.ended_ns);
            let tokens = ending.token_times_ns.iter_mut().flatten();
            let all = instants.into_iter().flatten().chain([ready, begun]).chain(bounds).chain(tokens);
            all.chain(date).chain(upload).for_each(|time| *time += shift);
        }
        let request_ids =
            (1..=task.attempts.len()).map(|number| format!("{run}-{}-{number}", task.id)).collect();
        task.due = task.due + shift - behind;
        task.cancelled_at = task.cancelled_at.map(|at| at + shift);
        Self { task, request_ids }
    }

    /// Makes it a request of its own, apart from the earlier one whose id and prompt it shares.
    pub fn into_separate(mut self, execution: usize) -> Self {
        self.task.id += &format!("~{execution}");
        self.task.origin.repeated = true;
        self
    }

    /// Adds the attempts that a later execution made at the same request, which keeps its earliest scheduled time.
    pub fn followed_by(mut self, later: Self) -> Self {
        if later.task.attempts.is_empty() {
            return self;
        }
        if self.task.completing_attempt().is_none() {
            let Task { grade, grader_fault, output_check, cancelled_at, .. } = later.task;
            self.task = Task { grade, grader_fault, output_check, cancelled_at, ..self.task };
        }
        self.task.due = self.task.due.min(later.task.due);
        self.task.attempts.extend(later.task.attempts);
        self.request_ids.extend(later.request_ids);
        self
    }
}
