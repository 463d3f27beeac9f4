//! Anthropic's Messages: an event of a stream, or a whole message.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::chunk::{CallPart, Chunk, finish_reason, index, raw, text};
use super::usage::Usage;

/// The kinds of delta that are read, or that hold no output.
const DELTAS: [&str; 6] =
    ["", "text_delta", "thinking_delta", "input_json_delta", "signature_delta", "citations_delta"];

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let event: Event = serde_json::from_str(json)?;
    let usage = match (event.usage, event.message.and_then(|message| message.usage)) {
        (Some(json), _) => Some((Usage::of_anthropic(json)?, json.get())),
        // The count of output that a stream opens with is a placeholder.
        (None, Some(json)) => {
            Some((Usage { output: None, reasoning: None, ..Usage::of_anthropic(json)? }, ""))
        }
        (None, None) => None,
    };
    let delta_kind = text(event.delta.as_ref().and_then(|delta| delta.kind));
    let is_unknown = text(event.kind) == "content_block_delta" && !DELTAS.contains(&delta_kind);
    let stop_reason = event.delta.as_ref().and_then(|delta| delta.stop_reason).or(event.stop_reason);
    let mut chunk = Chunk {
        finish_reason: finish_reason(stop_reason),
        usage,
        is_error: event.error.is_some(),
        is_last: text(event.kind) == "message_stop",
        unknown: is_unknown.then(|| format!("delta[type={delta_kind:.60}]")),
        ..Chunk::default()
    };
    let streamed = event.delta.iter().chain(&event.content_block).map(|block| (index(event.index), block));
    for (index, block) in streamed.chain((0..).map(Some).zip(&event.content)) {
        chunk.add_answer(text(block.text));
        chunk.reasoning = chunk.reasoning.max(text(block.thinking));
        if block.name.is_some() || block.partial_json.is_some() {
            chunk.add_call(CallPart {
                index,
                id: text(block.id),
                name: text(block.name),
                arguments: text(block.partial_json),
                whole: raw(block.input),
                is_other_kind: text(block.kind).ends_with("_tool_use"),
                ..CallPart::default()
            });
        }
        chunk.withholds_reasoning |= matches!(text(block.kind), "signature_delta" | "redacted_thinking");
    }
    Ok(chunk)
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    index: Option<&'a RawValue>,
    delta: Option<Block<'a>>,
    content_block: Option<Block<'a>>,
    #[serde(default)]
    content: Vec<Block<'a>>,
    message: Option<Opening<'a>>,
    stop_reason: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Opening<'a> {
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    partial_json: Option<&'a RawValue>,
    stop_reason: Option<&'a RawValue>,
}
