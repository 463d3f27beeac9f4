//! Anthropic's Messages: an event of a stream, or a whole message.

use ledger::{InputTokens, OutputTokens};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::chunk::{Chunk, Usage, text};

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let event: Event = serde_json::from_str(json)?;
    // The count of output that a stream opens with is a placeholder.
    let opening =
        event.message.and_then(|message| message.usage).map(|usage| Usage { output: None, ..usage.into() });
    let mut chunk = Chunk {
        finish_reason: text(event.delta.as_ref().and_then(|delta| delta.stop_reason).or(event.stop_reason)),
        usage: event.usage.map(Usage::from).or(opening),
        is_error: event.error.is_some(),
        is_last: text(event.kind) == "message_stop",
        ..Chunk::default()
    };
    for block in event.delta.iter().chain(&event.content_block).chain(&event.content) {
        chunk.add_answer(text(block.text));
        chunk.reasoning = chunk.reasoning.max(text(block.thinking));
        chunk.tool_name = chunk.tool_name.max(text(block.name));
        chunk.tool_arguments = text(block.partial_json);
    }
    Ok(chunk)
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    delta: Option<Block<'a>>,
    content_block: Option<Block<'a>>,
    #[serde(default)]
    content: Vec<Block<'a>>,
    message: Option<Opening>,
    stop_reason: Option<&'a RawValue>,
    usage: Option<WireUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Opening {
    usage: Option<WireUsage>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    partial_json: Option<&'a RawValue>,
    stop_reason: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct WireUsage {
    input_tokens: Option<u32>,
    output_tokens: Option<OutputTokens>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

/// Anthropic's `input_tokens` leaves out the tokens that were read from the cache or written to it.
impl From<WireUsage> for Usage {
    fn from(usage: WireUsage) -> Self {
        let cached = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens].into_iter().flatten();
        Self {
            input: usage.input_tokens.map(|fresh| InputTokens(cached.fold(fresh, u32::saturating_add))),
            output: usage.output_tokens,
            cached: usage.cache_read_input_tokens.map(InputTokens),
            reasoning: None,
        }
    }
}
