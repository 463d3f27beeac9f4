//! A request with all its attempts: what the audit reads, whether it was measured, imported or simulated.

use crate::{
    Corruption, Ending, Grade, InputTokens, Nanos, Origin, Outcome, OutputCheck, OutputTokens, Phase,
    TaskKind, WordErrors,
};

/// One request, with all its attempts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub kind: TaskKind,
    pub phase: Phase,
    /// The scheduled send time. Every latency is counted from it.
    pub due: Nanos,
    /// The prompt length that the workload asked for, and below it the output length.
    pub target_input: Option<InputTokens>,
    pub target_output: Option<OutputTokens>,
    pub origin: Origin,
    pub attempts: Vec<Attempt>,
    /// When the run stopped, if the request was waiting for a slot or a retry then.
    pub cancelled_at: Option<Nanos>,
    /// The quality check's verdict on the attempt that completed.
    pub grade: Option<Grade>,
    /// Why the grader gave no verdict.
    pub grader_fault: Option<String>,
    /// What `--check-output` found in that attempt's answer. Boxed, since most requests have none.
    pub output_check: Option<Box<OutputCheck>>,
    /// How far that attempt's transcript is from its reference.
    pub word_errors: Option<WordErrors>,
    /// Its value of each field that a report groups by, in the order of those fields. They are never stored.
    pub labels: Vec<Option<String>>,
}

/// One try at a request. If no end was recorded, `ending` is the default: unfinished, with everything
/// unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    /// When it could first have been sent: it was due, had a slot, and was past its back-off.
    pub ready: Nanos,
    /// When the client began it.
    pub begun: Nanos,
    pub ending: Ending,
    /// The output tokens inside the window. A table that we exported has this and the next two fields in
    /// place of each token's time.
    pub tokens_in_window: Option<u32>,
    /// The longest gap between two tokens.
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

    pub fn corruption(&self) -> Option<Corruption> {
        self.output_check.as_ref()?.corruption
    }

    /// The tokens that an ideal cache would serve, by the server's count of the prompt where that is known.
    pub fn ideal_cached(&self) -> Option<InputTokens> {
        let ideal = self.origin.ideal_cached_tokens?;
        let Some(input) = self.completing_attempt().and_then(|attempt| attempt.ending.input) else {
            return Some(ideal.min(self.target_input.unwrap_or(ideal)));
        };
        let planned = self
            .target_input
            .or(self.origin.estimated_input_tokens)
            .unwrap_or(input.tokens)
            .max(InputTokens(1));
        let share = f64::from(ideal.min(planned).0) / f64::from(planned.0);
        Some(InputTokens((share * f64::from(input.tokens.0)).round() as u32))
    }

    /// The latest time that is recorded for this request.
    #[inline]
    pub fn last_seen(&self) -> Nanos {
        let instants = self.attempts.iter().flat_map(|attempt| {
            let ending = &attempt.ending;
            [Some(attempt.begun), ending.first_token_ns, ending.last_token_ns, ending.ended_ns]
        });
        instants.chain([self.cancelled_at]).flatten().fold(self.due, Nanos::max)
    }
}
