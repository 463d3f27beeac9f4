//! One form for the events of every API.

use serde_json::Value;
use serde_json::value::RawValue;

use super::usage::Usage;

/// What servers put in the place of a finish reason while the answer goes on.
const NOT_YET: [&str; 5] = ["null", "none", "nil", "false", "not_finished"];

/// One event of a stream, or a whole reply. Text is still JSON-escaped, and empty when absent.
#[derive(Default)]
pub(crate) struct Chunk<'a> {
    pub answer: &'a str,
    pub reasoning: &'a str,
    pub call: CallPart<'a>,
    pub finish_reason: &'a str,
    /// The counts, and the JSON that gave them.
    pub usage: Option<(Usage, &'a str)>,
    pub is_error: bool,
    /// The answer is a refusal, whatever its finish reason says.
    pub is_refusal: bool,
    /// It shows that the model reasoned, and gives only a signature or a cipher for the text.
    pub withholds_reasoning: bool,
    /// Nothing follows it but the end of the body.
    pub is_last: bool,
    /// A finished transcript, which repeats any text that was streamed.
    pub transcript: Option<&'a str>,
    /// How many token ids it holds, for an API that reports no usage.
    pub token_ids: Option<u32>,
    /// The answer's parts after the first.
    pub later_answers: Vec<&'a str>,
    /// The parts of tool calls after the first.
    pub later_calls: Vec<CallPart<'a>>,
    /// A field or a kind of part that is not understood, and that may hold output.
    pub unknown: Option<String>,
}

/// What one event says of one tool call. Text is still JSON-escaped, and empty when absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallPart<'a> {
    /// Which of the reply's calls, blocks or items it is.
    pub index: Option<u32>,
    pub id: &'a str,
    pub name: &'a str,
    /// The next fragment of the arguments.
    pub arguments: &'a str,
    /// The JSON of all the arguments, as an object or a string. It counts only for a call that has no fragments.
    pub whole: &'a str,
    /// The JSON of its `extra_content`.
    pub extra: &'a str,
    /// The server runs the tool itself, or the tool takes free text.
    pub is_other_kind: bool,
    /// It repeats what earlier events have said, so it is no token.
    pub is_recap: bool,
}

impl CallPart<'_> {
    pub fn is_empty(&self) -> bool {
        self.id.is_empty() && self.arguments.is_empty() && self.has_only_arguments()
    }

    /// It adds nothing to its call but a fragment, and perhaps says which call that is.
    pub fn has_only_arguments(&self) -> bool {
        self.name.is_empty() && self.whole.is_empty() && self.extra.is_empty()
    }
}

impl<'a> Chunk<'a> {
    pub fn texts(&self) -> [&'a str; 4] {
        let call = if self.call.is_recap { &CallPart::default() } else { &self.call };
        [self.reasoning, self.answer, call.name, call.arguments]
    }

    pub fn add_call(&mut self, call: CallPart<'a>) {
        if self.call.is_empty() {
            self.call = call;
        } else if !call.is_empty() {
            self.later_calls.push(call);
        }
    }

    pub fn has_token(&self) -> bool {
        self.texts().iter().any(|text| !text.is_empty())
    }

    pub fn add_answer(&mut self, text: &'a str) {
        if self.answer.is_empty() { self.answer = text } else { self.later_answers.push(text) }
    }

    pub fn add_refusal(&mut self, text: &'a str) {
        if !text.is_empty() {
            self.is_refusal = true;
            self.add_answer(text);
        }
    }
}

/// The contents of a JSON string, still escaped. Any other value gives an empty text.
pub(super) fn text(value: Option<&RawValue>) -> &str {
    value.and_then(|value| value.get().strip_prefix('"')?.strip_suffix('"')).unwrap_or_default()
}

/// A value's JSON, or an empty text if there is none.
pub(super) fn raw(value: Option<&RawValue>) -> &str {
    value.map_or("", RawValue::get)
}

/// An index, which some servers write as a string.
pub(super) fn index(value: Option<&RawValue>) -> Option<u32> {
    value?.get().trim_matches('"').parse().ok()
}

/// A finish reason, or an empty text if there is none yet. An object gives its `type`, and a number its digits.
pub(super) fn finish_reason(value: Option<&RawValue>) -> &str {
    #[derive(serde::Deserialize)]
    struct Typed<'a> {
        #[serde(borrow, rename = "type")]
        kind: Option<&'a RawValue>,
    }
    let reason = match raw(value) {
        json if json.starts_with('{') => serde_json::from_str(json).map_or("", |it: Typed| text(it.kind)),
        json => json.trim_matches('"').trim(),
    };
    if NOT_YET.iter().any(|word| word.eq_ignore_ascii_case(reason)) { "" } else { reason }
}

/// The first of an object's keys, other than `known`, that has some text in it.
pub(super) fn key_with_text<'a>(object: &'a Value, known: &[&str]) -> Option<&'a str> {
    fn has_text(value: &Value) -> bool {
        match value {
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => items.iter().any(has_text),
            Value::Object(fields) => fields.values().any(has_text),
            _ => false,
        }
    }
    let mut fields = object.as_object()?.iter();
    fields.find(|(key, value)| !known.contains(&key.as_str()) && has_text(value)).map(|(key, _)| key.as_str())
}
