//! A reply's text, kept cheaply while it streams.

use crate::think_tags::TAGS;

/// Generated text as it came, still JSON-escaped, so that keeping it costs only a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawText {
    text: String,
    /// The length in bytes of the reasoning at its start.
    reasoning: usize,
}

impl RawText {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), reasoning: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    pub fn is_longer_than(&self, bytes: usize) -> bool {
        self.len() > bytes
    }

    /// The whole text, with any reasoning.
    pub fn unescape(&self) -> String {
        unescaped(&self.text)
    }

    /// The text without its reasoning, even where the server leaves that in the answer between `<think>`
    /// tags.
    pub fn answer(&self) -> String {
        let answer = unescaped(&self.text[self.reasoning..]);
        let opened = TAGS.iter().find(|(opening, _)| answer.trim_start().starts_with(opening));
        match answer.split_once(opened.unwrap_or(&TAGS[0]).1) {
            Some((_, after)) => after.trim_start().into(),
            None if opened.is_some() => String::new(),
            None => answer,
        }
    }

    pub(crate) fn push(&mut self, reasoning: &str, answer: &[&str]) {
        if self.reasoning == self.text.len() {
            self.reasoning += reasoning.len();
        }
        self.text.push_str(reasoning);
        self.text.extend(answer.iter().copied());
    }
}

/// A stream that broke inside a surrogate pair stays escaped.
pub(crate) fn unescaped(text: &str) -> String {
    serde_json::from_str(&format!("\"{text}\"")).unwrap_or_else(|_| text.into())
}
