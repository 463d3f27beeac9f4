//! The user's own prompts.

use std::borrow::Cow;

use ledger::SourceFile;
use serde_json::{Map, Value};

use crate::Check;

pub struct Dataset {
    pub file: SourceFile,
    pub items: Vec<Item>,
}

#[derive(Default)]
pub struct Item {
    pub row: u64,
    /// As the chat API takes them. One is the user's, and the assistant's are the answers on record.
    pub messages: Vec<Value>,
    /// Its format is one for dialogues, so each of the user's turns is a task.
    pub is_dialogue: bool,
    pub limit: Option<u32>,
    /// Further fields of its request.
    pub fields: Map<String, Value>,
    pub check: Option<Check>,
    /// The row's expected answer as it was written, for the user's own grader.
    pub expected: Value,
}

/// The messages that one task adds, and the answer on record.
pub(crate) struct Exchange<'a> {
    pub asked: &'a [Value],
    pub answer: Option<&'a Value>,
}

impl Item {
    /// Unless it is split, the row is one request, with any earlier answers as they are written.
    pub(crate) fn exchanges(&self, is_split: bool) -> Vec<Exchange<'_>> {
        fn exchange(messages: &[Value]) -> Exchange<'_> {
            match messages {
                [asked @ .., answer] if answer["role"] == "assistant" => {
                    Exchange { asked, answer: Some(answer) }
                }
                asked => Exchange { asked, answer: None },
            }
        }
        if !is_split {
            return vec![exchange(&self.messages)];
        }
        let mut has_question = false;
        let parts = self.messages.split_inclusive(|message| {
            has_question |= message["role"] == "user";
            message["role"] == "assistant" && std::mem::take(&mut has_question)
        });
        let exchanges =
            parts.map(exchange).filter(|it| it.asked.iter().any(|message| message["role"] == "user"));
        exchanges.collect()
    }
}

/// All the text of some messages, as a completions API takes it.
pub fn text_of(messages: &[Value]) -> Cow<'_, str> {
    let texts: Vec<_> = messages
        .iter()
        .flat_map(|message| match &message["content"] {
            Value::Array(parts) => parts.iter().map(|part| &part["text"]).collect(),
            content => vec![content],
        })
        .filter_map(Value::as_str)
        .collect();
    if let [only] = texts[..] { only.into() } else { texts.join("\n\n").into() }
}

/// Tokenizers take about four bytes of English a token, and about one character of Chinese.
pub(crate) fn estimate(text: &str) -> u32 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    let others = text.chars().count() - ascii;
    (ascii.div_ceil(4) + others).max(text.split_whitespace().count()) as u32
}
