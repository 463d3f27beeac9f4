//! The performance model of one replica.

use ledger::{InputTokens, Nanos, OutputTokens};
use serde::{Deserialize, Serialize};

/// The KV cache is allocated in blocks of 16 tokens, so each sequence wastes about half a block.
pub(crate) const WASTED_TOKENS: u64 = 8;

/// One replica: how it schedules, its limits, and what each step costs. A limit of `None` is no known limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default)]
    pub scheduler: Scheduler,
    /// The batch size: the most requests that are decoded together.
    pub slots: Option<u32>,
    /// The most requests that may wait for a slot.
    pub max_queue: Option<u32>,
    /// The most tokens in one step of chunked prefill, as the server is configured.
    pub token_budget: Option<u32>,
    /// A smaller budget that the fit observed.
    pub chunk_tokens: Option<u32>,
    /// The capacity of the KV cache.
    pub kv_tokens: Option<u32>,
    pub costs_ms: Costs,
    pub memory: Option<Memory>,
}

/// How a server shares its steps between prefill and decode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheduler {
    /// Each prefill takes a step of its own, and decoding waits.
    #[default]
    Interrupting,
    /// Chunked prefill shares each step with decoding, within a budget of tokens, as in vLLM and llama.cpp.
    Chunked,
    /// A few requests are prefilled before they have a slot, and their first token is sent at once.
    Jetstream,
    /// The same, but the first token waits for the slot.
    #[serde(rename = "jetstream_0.2")]
    JetstreamOld,
}

/// The terms of a step's duration, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Costs {
    /// The fixed cost of every step.
    pub step: f64,
    /// Added to a step that does any prefill.
    pub prefill_step: f64,
    pub prefill_per_token: f64,
    /// Attention: for each prefilled token, and each thousand tokens of context before it.
    pub prefill_per_token_per_1k: f64,
    pub decode_per_sequence: f64,
    /// For each thousand tokens of context in the decode batch.
    pub decode_per_1k: f64,
    /// The network and the front end. It delays each request, and takes no time from the others.
    pub overhead: f64,
}

/// Accelerator memory in use, as a share of all of it: a line over the tokens in the KV cache.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub idle: f64,
    pub per_1k_tokens: f64,
}

impl Scheduler {
    pub(crate) fn is_jetstream(self) -> bool {
        matches!(self, Self::Jetstream | Self::JetstreamOld)
    }
}

impl Profile {
    pub fn overhead(&self) -> Nanos {
        Nanos::from_secs_f64(self.costs_ms.overhead / 1e3)
    }

    /// The share of memory in use while the KV cache holds so many tokens.
    pub fn memory_at(&self, tokens: u64) -> Option<f64> {
        self.memory.map(|memory| memory.idle + memory.per_1k_tokens * tokens as f64 / 1e3)
    }

    /// Whether a request fits in the KV cache. A larger one can never be served.
    pub fn can_hold(&self, input: InputTokens, output: OutputTokens) -> bool {
        let needed = u64::from(input.0) + u64::from(output.0) + WASTED_TOKENS;
        self.kv_tokens.is_none_or(|cache| needed <= cache.into())
    }

    /// Why no server could have this profile, and the fix, if that is so.
    pub fn contradiction(&self) -> Option<&'static str> {
        let memory = self.memory.into_iter().flat_map(|it| [it.idle, it.per_1k_tokens]);
        if [self.slots, self.token_budget, self.chunk_tokens, self.kv_tokens].contains(&Some(0)) {
            Some("a limit is 0. Give 1 or more, or null for none")
        } else if self.costs_ms.all().into_iter().chain(memory).any(|value| !(0.0..=1e6).contains(&value)) {
            Some("a cost is negative or too large. Give milliseconds")
        } else if self.costs_ms.step + self.costs_ms.decode_per_sequence + self.costs_ms.decode_per_1k <= 0.0
        {
            Some("a decode step takes no time. Give it a cost above 0")
        } else {
            None
        }
    }
}

impl Costs {
    /// The costs in the order of their fields.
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
}
