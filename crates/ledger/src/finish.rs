//! What a finish reason says of an answer: that it is whole, that it is not, or nothing that is known.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Ending, Fault, FaultKind, Outcome, Quirk};

/// The model ended the answer itself, or reached the limit on output or on its context.
const WHOLE: &[&str] = &[
    "length",
    "stop",
    "tool_calls",
    "end_turn",
    "max_tokens",
    "max_output_tokens",
    "completed",
    "complete",
    "stop_sequence",
    "eos",
    "eos_token",
    "end_of_text",
    "normal",
    "tool_call",
    "tool_use",
    "function_call",
    "token_limit",
    "model_length",
    "model_context_window_exceeded",
];
/// The server gave up, so another attempt might succeed.
const GAVE_UP: &[&str] = &[
    "abort",
    "aborted",
    "error",
    "cancelled",
    "canceled",
    "timeout",
    "time_limit",
    "network_error",
    "insufficient_system_resource",
];
/// The answer was refused, filtered or broken, as it would be another time.
const REJECTED: &[&str] = &[
    "content_filter",
    "content_filtered",
    "refusal",
    "sensitive",
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
    "guardrail_intervened",
    "error_toxic",
    "repetition",
    "function_call_filter",
    "malformed_function_call",
    "malformed_model_output",
    "malformed_tool_use",
];

/// Whether an answer that ends with some finish reason is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Good,
    Bad,
}

/// What the user has said of finish reasons. Those that it leaves out have their usual meaning, or none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishRules(pub BTreeMap<String, Finish>);

impl Finish {
    /// Stands for the finish reason of a reply that ended in order and gave none.
    pub const NONE: &str = "none";

    /// The usual meaning of a finish reason. `None` if it is unknown.
    pub fn of(reason: &str) -> Option<Self> {
        if is_among(reason, WHOLE) {
            Some(Self::Good)
        } else {
            [GAVE_UP, REJECTED, &[Self::NONE]].iter().any(|list| is_among(reason, list)).then_some(Self::Bad)
        }
    }

    /// The reply stopped at the limit on output or on its context, wherever the model had got to.
    pub fn is_cut_at_limit(reason: &str) -> bool {
        let limits = [
            "length",
            "max_tokens",
            "max_output_tokens",
            "token_limit",
            "model_length",
            "model_context_window_exceeded",
        ];
        is_among(reason, &limits)
    }

    /// The reply asks for a tool to be run, so it is not yet the final answer.
    pub fn is_tool_call(reason: &str) -> bool {
        is_among(reason, &["tool_calls", "tool_call", "tool_use", "function_call"])
    }

    /// Whether the model itself ended the answer, with no tool call and before any limit.
    pub fn is_natural_end(reason: &str) -> bool {
        is_among(reason, &["stop", "end_turn", "eos", "eos_token", "end_of_text"])
    }

    /// The fault of an attempt whose finish reason is bad.
    pub fn fault(reason: &str) -> Fault {
        if reason == Self::NONE {
            Fault::new(FaultKind::Truncated, "the stream ended with no finish reason")
        } else if is_among(reason, GAVE_UP) {
            Fault::new(FaultKind::StreamError, format!("the server gave up: finish reason {reason}"))
        } else {
            Fault::new(FaultKind::StreamError, format!("the answer is not usable: finish reason {reason}"))
        }
    }
}

impl FinishRules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These rules, with `later` in place of any for the same reason.
    pub fn overridden_by(&self, later: &Self) -> Self {
        let kept = self.0.iter().filter(|(reason, _)| later.given(reason).is_none());
        Self(kept.chain(&later.0).map(|(reason, &finish)| (reason.clone(), finish)).collect())
    }

    fn given(&self, reason: &str) -> Option<Finish> {
        self.0.iter().find(|(name, _)| is_same(name, reason)).map(|(_, &finish)| finish)
    }

    /// `None` if the reason is unknown.
    pub fn of(&self, reason: &str) -> Option<Finish> {
        self.given(reason).or_else(|| Finish::of(reason))
    }

    /// Whether these rules give the attempt another outcome than it has.
    pub fn would_change(&self, ending: &Ending) -> bool {
        ending.finish_name().is_some_and(|reason| match (ending.outcome, self.of(reason)) {
            (Outcome::Completed, Some(Finish::Bad)) => true,
            (Outcome::Failed, Some(Finish::Good)) => ending.error == Some(Finish::fault(reason)),
            _ => false,
        })
    }

    /// Fails a completed attempt whose finish reason is bad, and completes one that failed only for a good one.
    pub fn apply(&self, ending: &mut Ending) {
        if self.would_change(ending) {
            (ending.outcome, ending.error) = match ending.outcome {
                Outcome::Completed => (Outcome::Failed, ending.finish_name().map(Finish::fault)),
                _ => (Outcome::Completed, None),
            };
        }
    }
}

impl Ending {
    /// Its finish reason, or [`Finish::NONE`] if it ended in order without one.
    #[inline]
    pub fn finish_name(&self) -> Option<&str> {
        let lacks_one = || self.quirks.contains(&Quirk::NoFinishReason).then_some(Finish::NONE);
        self.finish_reason.as_deref().or_else(lacks_one)
    }

    /// The server refused, filtered or garbled the answer, so trying again would not help.
    pub fn was_rejected(&self) -> bool {
        self.finish_reason.as_deref().is_some_and(|reason| is_among(reason, REJECTED))
    }
}

/// Some servers follow the reason with a detail, as in `content_filter: RECITATION`.
fn is_among(reason: &str, names: &[&str]) -> bool {
    names.contains(&reason) || {
        let reason = reason.split_once(':').map_or(reason, |(name, _)| name);
        names.iter().any(|name| is_same(name, reason))
    }
}

/// Case and separators differ between servers, as in `MAX_TOKENS` and `content-filter`.
fn is_same(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    a == b || letters(a).eq(letters(b))
}
