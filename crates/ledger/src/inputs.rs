//! Measurements that users supply besides a request log.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{InputTokens, Nanos, OutputTokens};

/// Each device's power samples, in watts and in order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Power {
    /// Times count from the Unix epoch. Otherwise they count from the end of warm-up, or a log's first submit.
    pub is_wall_clock: bool,
    pub devices: BTreeMap<String, Vec<(Nanos, f64)>>,
}

/// One static batch, as an offline benchmark reports it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Batch {
    /// The model and hardware, where a table names them.
    pub label: String,
    pub batch: u32,
    pub input_tokens: InputTokens,
    pub output_tokens: OutputTokens,
    pub total_ns: Nanos,
    /// The time to the first token.
    pub first_ns: Option<Nanos>,
    /// The time for each token after the first.
    pub per_token_ns: Option<Nanos>,
    /// The first token is not counted, so every output token took a decode step.
    pub decodes_every_token: bool,
    /// One prefill served the whole batch.
    pub shares_prompt: bool,
}

impl Batch {
    /// Names any value that no real batch could give.
    pub fn contradiction(&self) -> Option<&'static str> {
        if self.batch == 0 || self.output_tokens.0 == 0 {
            Some("the batch size and the output tokens must be at least 1")
        } else if self.total_ns <= Nanos::ZERO {
            Some("the total time must be above zero")
        } else if self.first_ns.is_some_and(|first| first > self.total_ns) {
            Some("the first token comes after the total time. Check the units of both")
        } else if self.output_tokens.0 > 1 && self.per_token_ns.is_some_and(|each| each > self.total_ns) {
            Some("one token takes longer than the total time. Check the units of both")
        } else {
            None
        }
    }
}
