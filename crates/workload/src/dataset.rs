//! The user's own prompts.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use ledger::{Nanos, SourceFile};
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
    /// In the chat API's format. At least one is the user's, and the assistant's are recorded answers. To embed, each is
    /// an input. To rerank, the first is the query and the rest are documents.
    pub messages: Vec<Value>,
    /// One for each message, or none if no message has any.
    pub cues: Vec<Cue>,
    /// The file's format is one for dialogues, so each of the user's turns is a request.
    pub is_dialogue: bool,
    /// The row's own limit on output tokens.
    pub limit: Option<u32>,
    /// Further fields of its request.
    pub fields: Map<String, Value>,
    pub check: Option<Check>,
    /// The row's expected answer as it was written, for the user's own grader.
    pub expected: Value,
    /// The answer is the result of some working, for which the model needs room.
    pub is_worked: bool,
    /// The file to transcribe. Its one message is then the file's digest.
    pub audio: Option<Arc<Audio>>,
}

/// An audio file, as it is uploaded.
pub struct Audio {
    /// Where it was read from, unless it is inside a dataset.
    pub path: Option<String>,
    /// The name to upload it under, whose ending says what format it is in.
    pub name: String,
    pub media_type: &'static str,
    pub bytes: Bytes,
    pub length: Nanos,
}

/// What a file says of the request that one message is sent in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cue {
    pub limit: Option<u32>,
    /// The wait after the answer before it.
    pub delay: Option<Nanos>,
}

/// The messages that one request adds to a conversation, and the recorded answer.
pub(crate) struct Exchange<'a> {
    pub asked: &'a [Value],
    pub answer: Option<&'a Value>,
    pub cue: Cue,
}

impl Item {
    /// The row's requests. Unless `is_split`, there is one, which includes any earlier answers as they are
    /// written. Otherwise the user's messages and the tools' results each lead to one.
    pub(crate) fn exchanges(&self, is_split: bool) -> Vec<Exchange<'_>> {
        if !is_split {
            return vec![self.exchange(0..self.messages.len())];
        }
        let (mut exchanges, mut start, mut has_question) = (Vec::new(), 0, false);
        for (at, message) in self.messages.iter().enumerate() {
            has_question |= message["role"] == "user" || message["role"] == "tool";
            if has_question && (message["role"] == "assistant" || at + 1 == self.messages.len()) {
                exchanges.push(self.exchange(start..at + 1));
                (start, has_question) = (at + 1, false);
            }
        }
        exchanges
    }

    fn exchange(&self, range: Range<usize>) -> Exchange<'_> {
        let cues = || self.cues.get(range.clone()).unwrap_or_default().iter().rev();
        let cue = Cue { limit: cues().find_map(|cue| cue.limit), delay: cues().find_map(|cue| cue.delay) };
        match &self.messages[range] {
            [asked @ .., answer] if answer["role"] == "assistant" => {
                Exchange { asked, answer: Some(answer), cue }
            }
            asked => Exchange { asked, answer: None, cue },
        }
    }

    /// The parts of its messages that are no text, such as images.
    pub fn media(&self) -> impl Iterator<Item = &Value> {
        let parts = self.messages.iter().filter_map(|message| message["content"].as_array()).flatten();
        parts.filter(|part| !part["text"].is_string())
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
