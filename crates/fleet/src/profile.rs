//! What one replica is: how it schedules, its limits, and what each step costs.

use ledger::{InputTokens, Nanos, OutputTokens};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default)]
    pub scheduler: Scheduler,
    /// Requests that are decoded together. Null is no known limit, here and below.
    pub slots: Option<u32>,
    /// The most requests that may wait for a slot.
    pub max_queue: Option<u32>,
    /// The most tokens in one step of a chunked scheduler: as it is configured, and as it was seen to be.
    pub token_budget: Option<u32>,
    pub chunk_tokens: Option<u32>,
    pub kv_tokens: Option<u32>,
    pub costs_ms: Costs,
    pub memory: Option<Memory>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheduler {
    /// A whole prompt is read in a step of its own, and decoding waits.
    #[default]
    Interrupting,
    /// Prompts share each step with decoding, within a budget of tokens, as in vLLM and llama.cpp.
    Chunked,
    /// A few prompts are read before they have a slot, and their first token is sent at once.
    Jetstream,
    /// The same, but the first token waits for the slot.
    #[serde(rename = "jetstream_0.2")]
    JetstreamOld,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Costs {
    /// Of every step.
    pub step: f64,
    /// Of one that reads any prompt.
    pub prefill_step: f64,
    pub prefill_per_token: f64,
    /// Attention: for each token that is read, and each thousand before it.
    pub prefill_per_token_per_1k: f64,
    pub decode_per_sequence: f64,
    /// For each thousand tokens that the decoding sequences hold.
    pub decode_per_1k: f64,
    /// The network and the front end. It delays a request, and no other.
    pub overhead: f64,
}

/// Shares of the accelerator's memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub idle: f64,
    pub per_1k_tokens: f64,
}

impl Profile {
    pub fn overhead(&self) -> Nanos {
        Nanos::from_secs_f64(self.costs_ms.overhead / 1e3)
    }

    pub fn memory_at(&self, tokens: u64) -> Option<f64> {
        self.memory.map(|memory| memory.idle + memory.per_1k_tokens * tokens as f64 / 1e3)
    }

    /// A request that is larger than the whole KV cache can never be served.
    pub fn can_hold(&self, input: InputTokens, output: OutputTokens) -> bool {
        self.kv_tokens.is_none_or(|cache| {
            u64::from(input.0) + u64::from(output.0) + crate::replica::WASTED_TOKENS <= cache.into()
        })
    }

    /// What no server could be.
    pub fn contradiction(&self) -> Option<&'static str> {
        let memory = self.memory.into_iter().flat_map(|it| [it.idle, it.per_1k_tokens]);
        if [self.slots, self.token_budget, self.chunk_tokens, self.kv_tokens].contains(&Some(0)) {
            Some("a limit is 0. Give 1 or more, or null for none")
        } else if self.costs_ms.all().into_iter().chain(memory).any(|value| !(0.0..=1e6).contains(&value)) {
            Some("a cost is negative or too large. Give milliseconds")
        } else {
            (self.costs_ms.step + self.costs_ms.decode_per_sequence + self.costs_ms.decode_per_1k <= 0.0)
                .then_some("decoding takes no time. Give a step a cost")
        }
    }
}

impl Costs {
    pub fn all(self) -> [f64; 7] {
        [
            self.step,
            self.prefill_step,
            self.prefill_per_token,
            self.prefill_per_token_per_1k,
            self.decode_per_sequence,
            self.decode_per_1k,
            self.overhead,
        ]
    }

    pub(crate) fn from_all(
        [
            step,
            prefill_step,
            prefill_per_token,
            prefill_per_token_per_1k,
            decode_per_sequence,
            decode_per_1k,
            overhead,
        ]: [f64; 7],
    ) -> Self {
        Self {
            step,
            prefill_step,
            prefill_per_token,
            prefill_per_token_per_1k,
            decode_per_sequence,
            decode_per_1k,
            overhead,
        }
    }
}
