//! The messages of one request, with their long texts held apart so that none is copied or escaped twice.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use ledger::InputTokens;
use serde_json::{Value, json};

/// A shorter text costs less to serialise again than to write as a piece of its own.
const LONG_TEXT: usize = 256;

/// The fields of a message whose texts may be held apart.
const TEXT_FIELDS: [&str; 2] = ["content", "reasoning_content"];

/// A request's messages, in the chat API's format.
#[derive(Clone, Default)]
pub struct Transcript {
    /// In their content, a number between two of [`Self::MARK`] stands for that one of `texts`.
    pub messages: Vec<Value>,
    /// Each in pieces, which are escaped for JSON already and may be shared with other requests.
    pub texts: Vec<Vec<Bytes>>,
    /// Counted by our own tokenizer, where that was cheap or the server reports no usage.
    pub input_tokens: Option<InputTokens>,
}

impl Transcript {
    /// It is made of Unicode's noncharacters, which are set aside for a program's internal use.
    pub const MARK: &str = "\u{fdd0}\u{fdef}\u{fdd7}";

    /// The messages with every text in its place.
    pub fn plain(&self) -> Cow<'_, [Value]> {
        if self.texts.is_empty() {
            return Cow::Borrowed(&self.messages);
        }
        let mut messages = self.messages.clone();
        for content in texts_of(&mut messages) {
            match content {
                Value::Array(parts) => {
                    for part in parts {
                        let place = if part["type"] == "image_url" { "/image_url/url" } else { "/text" };
                        part.pointer_mut(place).into_iter().for_each(|text| self.fill(text));
                    }
                }
                content => self.fill(content),
            }
        }
        messages.into()
    }

    /// Some of its messages, which share its texts.
    pub(crate) fn part(&self, range: &Range<u32>) -> Self {
        let messages = self.messages[range.start as usize..range.end as usize].into();
        Self { messages, texts: self.texts.clone(), input_tokens: None }
    }

    /// Holds a text apart, and returns what stands for it.
    pub(crate) fn hold(&mut self, pieces: Vec<Bytes>) -> String {
        self.texts.push(pieces);
        format!("{0}{1}{0}", Self::MARK, self.texts.len() - 1)
    }

    /// Holds apart every long text, for the later turns that will send it again.
    pub(crate) fn hold_long_texts(&mut self) {
        let mut messages = std::mem::take(&mut self.messages);
        for content in texts_of(&mut messages) {
            if let Value::String(text) = content
                && text.len() > LONG_TEXT
                && !text.contains(Self::MARK)
            {
                *text = self.hold(vec![escape(text)]);
            }
        }
        self.messages = messages;
    }

    /// Puts text before the first message's.
    pub(crate) fn prepend(&mut self, opening: &str) {
        self.prepend_to(0, opening)
    }

    pub(crate) fn prepend_to(&mut self, message: usize, opening: &str) {
        match &mut self.messages[message]["content"] {
            Value::String(text) => text.insert_str(0, opening),
            Value::Array(parts) => parts.insert(0, json!({"type": "text", "text": opening})),
            other => *other = opening.into(),
        }
    }

    fn fill(&self, content: &mut Value) {
        let Value::String(text) = content else { return };
        let parts = text.split(Self::MARK).enumerate().map(|(at, part)| {
            let pieces =
                if at % 2 == 1 { part.parse().ok().and_then(|at: usize| self.texts.get(at)) } else { None };
            pieces.map_or(Cow::Borrowed(part), |pieces| unescape(pieces).into())
        });
        *text = parts.collect();
    }
}

fn texts_of(messages: &mut [Value]) -> impl Iterator<Item = &mut Value> {
    let fields = messages.iter_mut().filter_map(Value::as_object_mut).flatten();
    fields.filter(|(name, _)| TEXT_FIELDS.contains(&name.as_str())).map(|(_, text)| text)
}

/// A salt as it stands before real text.
pub(crate) fn opening(salt: &str) -> String {
    format!("({salt})\n")
}

pub(crate) fn message(role: &str, text: String) -> Value {
    Value::Object([("role".into(), role.into()), ("content".into(), text.into())].into_iter().collect())
}

/// A text as it stands between the quotes of a JSON string.
pub(crate) fn escape(text: &str) -> Bytes {
    let mut quoted = serde_json::to_vec(text).expect("a string can be written");
    quoted.shrink_to_fit();
    let end = quoted.len() - 1;
    Bytes::from(quoted).slice(1..end)
}

fn unescape(pieces: &[Bytes]) -> String {
    serde_json::from_slice(&[b"\"", &pieces.concat()[..], b"\""].concat()).expect("it was escaped for JSON")
}
