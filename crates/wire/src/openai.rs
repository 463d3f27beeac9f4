//! The JSON of OpenAI-style chat and completions replies, read without copying.

use std::fmt;
use std::marker::PhantomData;

use ledger::{InputTokens, OutputTokens};
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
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
}

impl<'a> Chunk<'a> {
    pub fn parse(json: &'a str) -> Result<Self, serde_json::Error> {
        let body: Body = serde_json::from_str(json)?;
        let choice = body.choices.and_then(|first| first.0).unwrap_or_default();
        let delta = choice.delta.or(choice.message).unwrap_or_default();
        let call =
            delta.tool_calls.and_then(|first| first.0).and_then(|call| call.function).unwrap_or_default();
        let either = |a, b| if text(a).is_empty() { text(b) } else { text(a) };
        Ok(Self {
            answer: if text(choice.text).is_empty() {
                either(delta.content, delta.refusal)
            } else {
                text(choice.text)
            },
            // Some servers send the same text under both names.
            reasoning: either(delta.reasoning_content, delta.reasoning),
            tool_name: text(call.name),
            tool_arguments: text(call.arguments),
            finish_reason: text(choice.finish_reason),
            usage: body.usage.map(Usage::from),
            is_error: body.error.is_some() || text(body.object) == "error",
        })
    }

    pub fn has_answer(&self) -> bool {
        !(self.answer.is_empty() && self.tool_name.is_empty() && self.tool_arguments.is_empty())
    }
}

/// What a JSON string holds between its quotes. Anything else has no text.
fn text(value: Option<&RawValue>) -> &str {
    value.and_then(|value| value.get().strip_prefix('"')?.strip_suffix('"')).unwrap_or_default()
}

/// The human part of an error body, in any of the shapes that servers use.
pub fn error_message(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let found = ["/error/message", "/error", "/message", "/detail", "/0/error/message"]
        .into_iter()
        .find_map(|pointer| json.pointer(pointer).filter(|value| !value.is_null()));
    match found {
        Some(Value::String(message)) => message.clone(),
        Some(other) => other.to_string(),
        None => String::from_utf8_lossy(body).split_whitespace().collect::<Vec<_>>().join(" "),
    }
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

#[derive(Deserialize)]
struct Details {
    cached_tokens: Option<InputTokens>,
    reasoning_tokens: Option<OutputTokens>,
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
