//! One request on the merged run's clock, with the attempts of every execution that sent it.

use crate::{Attempt, LedgerWriter, Nanos, Outcome, Record, Result, Task};

pub(super) struct Joined {
    /// Without its attempts.
    task: Task,
    /// Each with its request id.
    attempts: Vec<(String, Attempt)>,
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
            let tokens = ending.token_times_ns.iter_mut().flatten();
            let all = instants.into_iter().flatten().chain([ready, begun]).chain(bounds).chain(tokens);
            all.for_each(|time| *time += shift);
        }
        let request_ids = (1..).map(|number: u32| format!("{run}-{}-{number}", task.id));
        let attempts = request_ids.zip(std::mem::take(&mut task.attempts)).collect();
        task.due = task.due + shift - behind;
        task.cancelled_at = task.cancelled_at.map(|at| at + shift);
        Self { task, attempts }
    }

    pub fn id(&self) -> &str {
        &self.task.id
    }

    /// Makes it a request of its own, apart from the earlier one whose id and prompt it shares.
    pub fn into_separate(mut self, execution: usize) -> Self {
        self.task.id += &format!("~{execution}");
        self.task.origin.repeated = true;
        self
    }

    /// Adds the attempts that a later execution made at the same request, which keeps its earliest due time.
    pub fn followed_by(mut self, later: Self) -> Self {
        if later.attempts.is_empty() {
            return self;
        }
        if !self.attempts.iter().any(|(_, attempt)| attempt.ending.outcome == Outcome::Completed) {
            let Task { grade, grader_fault, cancelled_at, .. } = later.task;
            self.task = Task { grade, grader_fault, cancelled_at, ..self.task };
        }
        self.task.due = self.task.due.min(later.task.due);
        self.attempts.extend(later.attempts);
        self
    }

    pub fn write(self, ledger: &mut LedgerWriter) -> Result<()> {
        let Task { id, due, cancelled_at, grade, grader_fault, .. } = self.task;
        ledger.append(&Record::Due {
            task: id.clone(),
            kind: Some(self.task.kind),
            phase: self.task.phase,
            due_ns: due,
            target_input_tokens: self.task.target_input,
            target_output_tokens: self.task.target_output,
            origin: self.task.origin,
        })?;
        let count = self.attempts.len() as u32;
        let is_graded = grade.is_some() || grader_fault.is_some();
        // A request that was waiting when its shard was killed needs an end, since the merged ledger has a
        // `stop`.
        let cancelled_at = if is_graded { None } else { cancelled_at.or((count == 0).then_some(due)) };
        for (attempt, (request_id, Attempt { ready: ready_ns, begun: begun_ns, ending, .. })) in
            (1..).zip(self.attempts)
        {
            ledger.append(&Record::Begin { task: id.clone(), attempt, request_id, ready_ns, begun_ns })?;
            ledger.append(&Record::End {
                task: id.clone(),
                attempt,
                retry: attempt < count || cancelled_at.is_some(),
                grading: attempt == count && is_graded,
                ending: Box::new(ending),
            })?;
        }
        match cancelled_at {
            Some(at_ns) => ledger.append(&Record::Cancel { task: id, at_ns }),
            None if is_graded => {
                ledger.append(&Record::Grade { task: id, verdict: grade, fault: grader_fault })
            }
            None => Ok(()),
        }
    }
}
