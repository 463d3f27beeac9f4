//! A task with all its attempts: what the audit reads, wherever it came from.

use serde::{Deserialize, Serialize};

use crate::{Ending, InputTokens, Nanos, Origin, Outcome, OutputTokens, Phase};

/// One thing a customer asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub kind: TaskKind,
    pub phase: Phase,
    pub due: Nanos,
    pub target_input: Option<InputTokens>,
    pub target_output: Option<OutputTokens>,
    pub origin: Origin,
    pub attempts: Vec<Attempt>,
    /// When the run stopped, if the task was waiting for a slot or a retry then.
    pub cancelled_at: Option<Nanos>,
    /// The quality check's verdict on the attempt that completed.
    pub grade: Option<Grade>,
    /// Why the grader gave none.
    pub grader_fault: Option<String>,
}

/// The part of a run that sent a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    /// A calibration probe, sent alone to learn how the server counts tokens.
    Probe,
    /// Warm-up that ends before the load begins, so that it shares the server with nothing that is measured.
    Warmup,
    /// The load itself, with its cool-down and any warm-up that flows into it.
    #[default]
    Load,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Pass,
    Fail,
}

/// One request for a task. With no end on record, `ending` is the default: unfinished, and all unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    pub ready: Nanos,
    pub begun: Nanos,
    pub ending: Ending,
    /// A table that we wrote has these three in place of each token's time.
    pub tokens_in_window: Option<u32>,
    pub stall: Option<Nanos>,
    /// How much earlier than its recorded time the first token may have come.
    pub first_token_doubt: Option<Nanos>,
}

impl Attempt {
    /// How late the client wrote the request, leaving out the wait for a connection.
    pub fn send_lag(&self) -> Option<Nanos> {
        self.ending.sent_ns.map(|sent| (sent - self.ready - self.ending.connect_ns).max(Nanos::ZERO))
    }
}

impl Task {
    #[inline]
    pub fn completing_attempt(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.ending.outcome == Outcome::Completed)
    }

    #[inline]
    pub fn outcome(&self) -> Outcome {
        match self.completing_attempt().or(self.attempts.last()) {
            Some(attempt) => attempt.ending.outcome,
            None if self.cancelled_at.is_some() => Outcome::Cancelled,
            None => Outcome::Unfinished,
        }
    }

    /// The latest instant on record for this task.
    #[inline]
    pub fn last_seen(&self) -> Nanos {
        let instants = self.attempts.iter().flat_map(|attempt| {
            let ending = &attempt.ending;
            [Some(attempt.begun), ending.first_token_ns, ending.last_token_ns, ending.ended_ns]
        });
        instants.chain([self.cancelled_at]).flatten().fold(self.due, Nanos::max)
    }
}
