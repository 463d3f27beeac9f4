//! The JSON of OpenAI-style chat and completions replies.

use std::fmt;
use std::marker::PhantomData;

use ledger::Finish;
use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::chunk::{CallPart, Chunk, finish_reason, index, key_with_text, raw, text};
use super::usage::Usage;

/// The fields of a delta that are read, or that hold no output.
const UNDERSTOOD: [&str; 16] = [
    "role",
    "type",
    "id",
    "status",
    "content",
    "reasoning_details",
    "tool_calls",
    "function_call",
    "annotations",
    "citations",
    "context",
    "extra_content",
    "provider_specific_fields",
    "thinking_blocks",
    "name",
    "channel",
];

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let body: Body = serde_json::from_str(json)?;
    let choice = body.choices.and_then(|first| first.0).unwrap_or_default();
    let has_delta = choice.delta.is_some();
    let delta = choice.delta.or(choice.message).unwrap_or_default();
    let usage = body.usage.or(choice.usage).or(body.x_groq.and_then(|groq| groq.usage));
    let read_usage = |json| Usage::of_openai(json, text(body.model).contains("gemini"));
    // OpenRouter passes on the provider's own reason beside the one that it has mapped it to.
    let native = Some(finish_reason(choice.native_finish_reason));
    let native = native.filter(|reason| !reason.is_empty() && Finish::of(reason) == Some(Finish::Bad));
    let mut chunk = Chunk {
        answer: first_text([choice.text, delta.content]),
        // Some servers send the same text under two names.
        reasoning: first_text([
            delta.reasoning_content,
            delta.reasoning,
            delta.reasoning_text,
            delta.thinking,
        ]),
        finish_reason: native.unwrap_or(finish_reason(choice.finish_reason)),
        usage: usage.map(read_usage).transpose()?.zip(usage.map(RawValue::get)),
        is_error: body.error.or(choice.error).is_some() || text(body.object) == "error",
        ..Chunk::default()
    };
    chunk.add_refusal(text(delta.refusal));
    if let Some(ToolCalls { first, rest }) = delta.tool_calls {
        first.into_iter().chain(rest).for_each(|call| chunk.add_call(call_part(call)));
    }
    if chunk.call.is_empty()
        && let Some(function) = delta.function_call.and_then(|json| serde_json::from_str(json.get()).ok())
    {
        // The older field has room for one call.
        chunk
            .add_call(CallPart { index: Some(0), ..call_part(ToolCall { function, ..ToolCall::default() }) });
    }
    for part in parts(delta.content).into_iter().chain(parts(delta.reasoning_details)) {
        add_part(&mut chunk, &part);
    }
    // An event that seems to say nothing may say it in a field of its own.
    if has_delta && !chunk.has_token() && chunk.finish_reason.is_empty() && chunk.unknown.is_none() {
        chunk.unknown = unknown_in_delta(json);
    }
    Ok(chunk)
}

fn call_part(call: ToolCall<'_>) -> CallPart<'_> {
    let Function { name, arguments } = call.function.unwrap_or_default();
    CallPart {
        index: index(call.index),
        id: text(call.id),
        name: text(name),
        arguments: text(arguments),
        whole: raw(arguments.filter(|json| !json.get().starts_with('"'))),
        extra: raw(call.extra_content),
        ..CallPart::default()
    }
}

fn unknown_in_delta(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Event {
        choices: First<AnyChoice>,
    }
    #[derive(Deserialize)]
    struct AnyChoice {
        delta: Value,
    }
    let delta = serde_json::from_str::<Event>(json).ok()?.choices.0?.delta;
    key_with_text(&delta, &UNDERSTOOD).map(|key| format!("delta.{key:.60}"))
}

fn first_text<const N: usize>(values: [Option<&RawValue>; N]) -> &str {
    values.into_iter().map(text).find(|text| !text.is_empty()).unwrap_or_default()
}

/// The parts of a field that is a list of them, or a single one. Plain text has none.
fn parts(field: Option<&RawValue>) -> Vec<Part<'_>> {
    match raw(field) {
        json if json.starts_with('[') => serde_json::from_str(json).unwrap_or_else(|_| vec![Part::default()]),
        json if json.starts_with('{') => vec![serde_json::from_str(json).unwrap_or_default()],
        _ => Vec::new(),
    }
}

fn add_part<'a>(chunk: &mut Chunk<'a>, part: &Part<'a>) {
    match text(part.kind) {
        "text" | "output_text" => chunk.add_answer(text(part.text)),
        "refusal" => chunk.add_refusal(text(part.refusal)),
        "reasoning.encrypted" | "redacted_thinking" => chunk.withholds_reasoning = true,
        kind if kind == "thinking" || kind.starts_with("reasoning") => {
            let inner = parts(part.thinking).into_iter().chain(parts(part.summary)).map(|inner| inner.text);
            let all = [part.thinking, part.text, part.summary].into_iter().chain(inner).map(text);
            chunk.reasoning =
                all.fold(chunk.reasoning, |found, text| if found.is_empty() { text } else { found });
        }
        // A citation.
        "reference" => {}
        kind => chunk.unknown = Some(format!("content[type={kind:.60}]")),
    }
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    choices: Option<First<Choice<'a>>>,
    usage: Option<&'a RawValue>,
    x_groq: Option<Groq<'a>>,
    error: Option<&'a RawValue>,
    object: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Groq<'a> {
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    text: Option<&'a RawValue>,
    finish_reason: Option<&'a RawValue>,
    native_finish_reason: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
    reasoning: Option<&'a RawValue>,
    reasoning_content: Option<&'a RawValue>,
    reasoning_text: Option<&'a RawValue>,
    reasoning_details: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    tool_calls: Option<ToolCalls<'a>>,
    function_call: Option<&'a RawValue>,
}

/// One part of a `content` or a `reasoning_details` that is a list.
#[derive(Default, Deserialize)]
struct Part<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    summary: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    index: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    extra_content: Option<&'a RawValue>,
    function: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
}

/// A delta's calls. Nearly every one has just the first, which costs no allocation.
struct ToolCalls<'a> {
    first: Option<ToolCall<'a>>,
    rest: Vec<ToolCall<'a>>,
}

impl<'de: 'a, 'a> Deserialize<'de> for ToolCalls<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Calls;

        impl<'de> Visitor<'de> for Calls {
            type Value = ToolCalls<'de>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("tool calls")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
                let mut calls = ToolCalls { first: items.next_element()?, rest: Vec::new() };
                while calls.first.is_some()
                    && let Some(call) = items.next_element()?
                {
                    calls.rest.push(call);
                }
                Ok(calls)
            }

            /// TGI has sent a single call in place of a list.
            fn visit_map<A: MapAccess<'de>>(self, call: A) -> Result<Self::Value, A::Error> {
                let first = ToolCall::deserialize(MapAccessDeserializer::new(call))?;
                Ok(ToolCalls { first: Some(first), rest: Vec::new() })
            }
        }

        deserializer.deserialize_any(Calls)
    }
}

/// The first item of an array. A `Vec` would cost an allocation for every token.
struct First<T>(Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for First<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = First<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<First<T>, A::Error> {
                let first = items.next_element()?;
                while first.is_some() && items.next_element::<IgnoredAny>()?.is_some() {}
                Ok(First(first))
            }
        }

        deserializer.deserialize_seq(Items(PhantomData))
    }
}
