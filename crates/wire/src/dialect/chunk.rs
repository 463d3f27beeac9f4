//! One form for the events of every API.

use ledger::{InputTokens, OutputTokens};
use serde_json::value::RawValue;

/// The token counts that the server reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<InputTokens>,
    pub output: Option<OutputTokens>,
    pub cached: Option<InputTokens>,
    pub reasoning: Option<OutputTokens>,
}

/// The breakdown of a token count, in both of OpenAI's APIs.
#[derive(serde::Deserialize)]
pub(super) struct Details {
    pub cached_tokens: Option<InputTokens>,
    pub reasoning_tokens: Option<OutputTokens>,
}

/// One event of a stream, or a whole reply. Text is still JSON-escaped, and empty when absent.
#[derive(Default)]
pub(crate) struct Chunk<'a> {
    pub answer: &'a str,
    pub reasoning: &'a str,
    pub tool_name: &'a str,
    pub tool_arguments: &'a str,
    pub finish_reason: &'a str,
    pub usage: Option<Usage>,
    pub is_error: bool,
    /// Nothing follows it but the end of the body.
    pub is_last: bool,
    /// How many token ids it holds, for an API that reports no usage.
    pub token_ids: Option<u32>,
    /// The answer's parts after the first, in a reply that was not streamed.
    pub later_answers: Vec<&'a str>,
}

impl<'a> Chunk<'a> {
    pub fn has_answer(&self) -> bool {
        !(self.answer.is_empty() && self.tool_name.is_empty() && self.tool_arguments.is_empty())
    }

    pub fn add_answer(&mut self, text: &'a str) {
        if self.answer.is_empty() { self.answer = text } else { self.later_answers.push(text) }
    }
}

impl Usage {
    /// Fills the gaps from an earlier report. Some APIs count the input as a stream opens, and the output as
    /// it ends.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            input: self.input.or(earlier.input),
            output: self.output.or(earlier.output),
            cached: self.cached.or(earlier.cached),
            reasoning: self.reasoning.or(earlier.reasoning),
        }
    }
}

/// The contents of a JSON string, still escaped. Any other value gives an empty text.
pub(super) fn text(value: Option<&RawValue>) -> &str {
    value.and_then(|value| value.get().strip_prefix('"')?.strip_suffix('"')).unwrap_or_default()
}
