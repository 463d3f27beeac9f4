//! The JSON of OpenAI-style chat and completions replies.

use std::fmt;
use std::marker::PhantomData;

use ledger::{InputTokens, OutputTokens};
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::chunk::{Chunk, Details, Usage, text};

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let body: Body = serde_json::from_str(json)?;
    let choice = body.choices.and_then(|first| first.0).unwrap_or_default();
    let delta = choice.delta.or(choice.message).unwrap_or_default();
    let call = delta.tool_calls.and_then(|first| first.0).and_then(|call| call.function).unwrap_or_default();
    Ok(Chunk {
        answer: first_text([choice.text, delta.content, delta.refusal]),
        // Some servers send the same text under both names.
        reasoning: first_text([delta.reasoning_content, delta.reasoning]),
        tool_name: text(call.name),
        tool_arguments: text(call.arguments),
        finish_reason: text(choice.finish_reason),
        usage: body.usage.map(Usage::from),
        is_error: body.error.is_some() || text(body.object) == "error",
        ..Chunk::default()
    })
}

fn first_text<const N: usize>(values: [Option<&RawValue>; N]) -> &str {
    values.into_iter().map(text).find(|text| !text.is_empty()).unwrap_or_default()
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    choices: Option<First<Choice<'a>>>,
    usage: Option<WireUsage>,
    error: Option<&'a RawValue>,
    object: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    text: Option<&'a RawValue>,
    finish_reason: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
    reasoning: Option<&'a RawValue>,
    reasoning_content: Option<&'a RawValue>,
    tool_calls: Option<First<ToolCall<'a>>>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    function: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<InputTokens>,
    completion_tokens: Option<OutputTokens>,
    reasoning_tokens: Option<OutputTokens>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
}

impl From<WireUsage> for Usage {
    fn from(usage: WireUsage) -> Self {
        let reasoning = usage.completion_tokens_details.and_then(|details| details.reasoning_tokens);
        Self {
            input: usage.prompt_tokens,
            output: usage.completion_tokens,
            cached: usage.prompt_tokens_details.and_then(|details| details.cached_tokens),
            reasoning: reasoning.or(usage.reasoning_tokens),
        }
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
