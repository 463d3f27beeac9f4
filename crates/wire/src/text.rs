//! A reply's text, kept cheaply while it streams.

use ledger::ToolCall;

use crate::calls::RawCalls;
use crate::think_tags::TAGS;

/// Generated text as it came, still JSON-escaped, so that keeping it costs only a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawText {
    text: String,
    /// The length in bytes of the reasoning at its start.
    reasoning: usize,
    pub(crate) calls: RawCalls,
}

impl RawText {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ..Self::default() }
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len() + self.calls.len()
    }

    pub fn is_longer_than(&self, bytes: usize) -> bool {
        self.len() > bytes
    }

    /// The whole text, with any reasoning, and then the name and the arguments of each tool call.
    pub fn unescape(&self) -> String {
        self.calls
            .assemble()
            .fold(unescaped(&self.text), |text, (call, _)| text + &call.name + &call.arguments)
    }

    /// Its calls of functions. Those of tools that the server runs itself are left out.
    pub fn calls(&self) -> Vec<ToolCall> {
        self.calls.assemble().filter_map(|(call, is_function)| is_function.then_some(call)).collect()
    }

    /// The text without its tool calls or its reasoning, even where the server leaves that in the answer between
    /// `<think>` tags.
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
