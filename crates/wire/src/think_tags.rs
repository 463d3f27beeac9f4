//! Finds the reasoning in a stream from a server with no reasoning parser, which leaves it in the answer between tags.

use crate::text::unescaped;

/// The tags that models put around their reasoning. A chat template may hold the first's opening tag, so
/// that only its closing tag is generated.
pub(crate) const TAGS: [(&str, &str); 10] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    /// What has come so far may yet be an opening tag.
    #[default]
    Opening,
    /// There was no opening tag, so the text is the answer unless `</think>` comes.
    Untagged,
    /// Reasoning, until this closing tag.
    Inside(&'static str),
    /// The closing tag has come, and nothing but white space since.
    Closed,
    Answer,
}

/// Follows the text of one reply, however its tags are split between events.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ThinkTags {
    state: State,
    /// The latest text, while it may be the start of a tag.
    held: String,
}

/// What one event's text turned out to be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sorted {
    pub has_answer: bool,
    /// All the text before it was reasoning, though it may have been taken for the answer.
    pub ends_false_answer: bool,
}

impl ThinkTags {
    /// The server sends reasoning in a field of its own, so a tag in the answer is only text.
    pub fn ignore(&mut self) {
        if self.state == State::Opening && self.held.is_empty() {
            self.state = State::Answer;
        }
    }

    /// Takes the next text, still JSON-escaped.
    #[inline]
    pub fn take(&mut self, text: &str) -> Sorted {
        let may_hold_tag =
            |first| !self.held.is_empty() || text.bytes().any(|it| it == first) || text.contains("\\u");
        let is_plain = match self.state {
            State::Answer => true,
            State::Untagged => !may_hold_tag(b'<'),
            State::Inside(tag) => !may_hold_tag(tag.as_bytes()[0]),
            State::Opening | State::Closed => false,
        };
        if is_plain {
            Sorted { has_answer: !matches!(self.state, State::Inside(_)), ends_false_answer: false }
        } else {
            self.scan(text)
        }
    }

    #[cold]
    fn scan(&mut self, text: &str) -> Sorted {
        // Escapes of characters beyond ASCII are common, and only those of the triangles are part of a tag.
        if text.contains("\\u00") || text.contains("\\u25") || text.contains('\\') && !text.contains("\\u") {
            self.held.push_str(&unescaped(text));
        } else {
            self.held.push_str(text);
        }
        let was_answer = matches!(self.state, State::Opening | State::Untagged);
        let mut rest = self.held.as_str();
        if self.state == State::Opening {
            rest = rest.trim_start();
            if let Some((_, closing)) = TAGS.iter().find(|(opening, _)| rest.starts_with(opening)) {
                self.state = State::Inside(closing);
            } else if !TAGS.iter().any(|(opening, _)| opening.starts_with(rest)) {
                self.state = State::Untagged;
            }
        }
        let closing = match self.state {
            State::Untagged => Some(TAGS[0].1),
            State::Inside(tag) => Some(tag),
            _ => None,
        };
        let mut is_reasoning = matches!(self.state, State::Inside(_));
        if let Some(tag) = closing {
            if let Some((_, after)) = rest.split_once(tag) {
                (self.state, rest, is_reasoning) = (State::Closed, after, true);
            } else {
                let begun = tag.char_indices().map(|(at, _)| at).rfind(|&at| rest.ends_with(&tag[..at]));
                rest = &rest[rest.len() - begun.unwrap_or(0)..];
            }
        }
        if self.state == State::Closed {
            self.state = if rest.trim().is_empty() { State::Closed } else { State::Answer };
            rest = "";
        }
        let passed = self.held.len() - rest.len();
        self.held.drain(..passed);
        let has_answer = matches!(self.state, State::Opening | State::Untagged | State::Answer);
        Sorted { has_answer, ends_false_answer: was_answer && is_reasoning }
    }
}
