//! What an event of any API comes to. Each API's JSON is read without copying, in a module of its own.

mod anthropic;
pub(crate) mod jetstream;
mod openai;
mod responses;

use ledger::{Api, InputTokens, OutputTokens};
use serde_json::Value;
use serde_json::value::RawValue;

/// The server's own counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<InputTokens>,
    pub output: Option<OutputTokens>,
    pub cached: Option<InputTokens>,
    pub reasoning: Option<OutputTokens>,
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
    /// How many it holds, where those are the only count.
    pub token_ids: Option<u32>,
    /// A whole reply may have several parts.
    pub later_answers: Vec<&'a str>,
}

impl<'a> Chunk<'a> {
    pub fn parse(api: Api, json: &'a str) -> serde_json::Result<Self> {
        match api {
            Api::Chat | Api::Completions => openai::parse(json),
            Api::Responses => responses::parse(json),
            Api::Anthropic => anthropic::parse(json),
            Api::Jetstream | Api::JetstreamHttp => jetstream::parse(json),
        }
    }

    pub fn has_answer(&self) -> bool {
        !(self.answer.is_empty() && self.tool_name.is_empty() && self.tool_arguments.is_empty())
    }

    fn add_answer(&mut self, text: &'a str) {
        if self.answer.is_empty() { self.answer = text } else { self.later_answers.push(text) }
    }
}

impl Usage {
    /// Some APIs count the input as a stream opens, and the output as it ends.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            input: self.input.or(earlier.input),
            output: self.output.or(earlier.output),
            cached: self.cached.or(earlier.cached),
            reasoning: self.reasoning.or(earlier.reasoning),
        }
    }
}

/// What a JSON string holds between its quotes. Anything else has no text.
fn text(value: Option<&RawValue>) -> &str {
    value.and_then(|value| value.get().strip_prefix('"')?.strip_suffix('"')).unwrap_or_default()
}

/// The human part of an error body, in any of the shapes that servers use.
pub fn error_message(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let found =
        ["/error/message", "/error", "/response/error/message", "/message", "/detail", "/0/error/message"]
            .into_iter()
            .find_map(|pointer| json.pointer(pointer).filter(|value| !value.is_null()));
    match found {
        Some(Value::String(message)) => message.clone(),
        Some(other) => other.to_string(),
        None => String::from_utf8_lossy(body).split_whitespace().collect::<Vec<_>>().join(" "),
    }
}
