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
    pub tool_name: &'a str,
    pub tool_arguments: &'a str,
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
    /// How many token ids it holds, for an API that reports no usage.
    pub token_ids: Option<u32>,
    /// The answer's parts after the first.
    pub later_answers: Vec<&'a str>,
    /// A field or a kind of part that is not understood, and that may hold output.
    pub unknown: Option<String>,
}

impl<'a> Chunk<'a> {
    pub fn texts(&self) -> [&'a str; 4] {
        [self.reasoning, self.answer, self.tool_name, self.tool_arguments]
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

/// A finish reason, or an empty text if there is none yet. An object gives its `type`, and a number its digits.
pub(super) fn finish_reason(value: Option<&RawValue>) -> &str {
    #[derive(serde::Deserialize)]
    struct Typed<'a> {
        #[serde(borrow, rename = "type")]
        kind: Option<&'a RawValue>,
    }
    let reason = match value.map_or("", RawValue::get) {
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
