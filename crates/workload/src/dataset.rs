//! The user's own prompts.

use std::borrow::Cow;

use ledger::SourceFile;
use serde_json::{Map, Value};

use crate::Check;

/// A file of the user's prompts, parsed.
pub struct Dataset {
    pub file: SourceFile,
    pub items: Vec<Item>,
}

/// One row of a dataset.
#[derive(Default)]
pub struct Item {
    pub row: u64,
    /// In the chat API's format. At least one is the user's, and the assistant's are recorded answers.
    pub messages: Vec<Value>,
    /// The file's format is one for dialogues, so each of the user's turns is a request.
    pub is_dialogue: bool,
    /// The row's own limit on output tokens.
    pub limit: Option<u32>,
    /// Further fields of its request.
    pub fields: Map<String, Value>,
    pub check: Option<Check>,
    /// The row's expected answer as it was written, for the user's own grader.
    pub expected: Value,
}

/// The messages that one request adds to a conversation, and the recorded answer.
pub(crate) struct Exchange<'a> {
    pub asked: &'a [Value],
    pub answer: Option<&'a Value>,
}

impl Item {
    /// The row's requests. Unless `is_split`, there is one, which includes any earlier answers as they are
    /// written.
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
        parts.map(exchange).filter(|it| it.asked.iter().any(|message| message["role"] == "user")).collect()
    }
}

/// All the text of some messages, as a completions API takes it.
pub fn text_of(messages: &[Value]) -> Cow<'_, str> {
    let contents = messages.iter().flat_map(|message| match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| &part["text"]).collect(),
        content => vec![content],
    });
    let texts: Vec<_> = contents.filter_map(Value::as_str).collect();
    if let [only] = texts[..] { only.into() } else { texts.join("\n\n").into() }
}

/// Estimates a text's tokens: about four bytes of English make one, as does about one character of Chinese.
pub(crate) fn estimate(text: &str) -> u32 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    let others = text.chars().count() - ascii;
    (ascii.div_ceil(4) + others).max(text.split_whitespace().count()) as u32
}
