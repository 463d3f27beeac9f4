//! A reply's tool calls. While it streams, their pieces are only copied; another thread puts them together.

use std::ops::Range;

use ledger::ToolCall;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::dialect::CallPart;
use crate::text::unescaped;

/// A piece belongs to one of the latest calls, so no more than this many are searched.
const MAX_INTERLEAVED: usize = 256;

/// The pieces of a reply's tool calls, in the order that they came.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RawCalls {
    text: String,
    pieces: Vec<Piece>,
}

/// A [`CallPart`], as places in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Piece {
    index: Option<u32>,
    is_function: bool,
    is_recap: bool,
    id: Range<usize>,
    name: Range<usize>,
    whole: Range<usize>,
    extra: Range<usize>,
    arguments: Range<usize>,
}

/// A call whose pieces are being joined. Its texts are still JSON-escaped.
#[derive(Default)]
struct Joined<'a> {
    index: Option<u32>,
    is_function: bool,
    id: &'a str,
    name: String,
    arguments: String,
    whole: &'a str,
    extra: &'a str,
}

impl RawCalls {
    /// The bytes that it holds.
    pub fn len(&self) -> usize {
        self.text.len() + size_of_val(&self.pieces[..])
    }

    pub fn push(&mut self, part: &CallPart) {
        if let Some(last) = self.pieces.last_mut()
            && last.index == part.index
            && part.has_only_arguments()
            && (part.id.is_empty() || part.id == &self.text[last.id.clone()])
        {
            self.text.push_str(part.arguments);
            last.arguments.end = self.text.len();
            return;
        }
        let [id, name, whole, extra, arguments] =
            [part.id, part.name, part.whole, part.extra, part.arguments].map(|text| {
                self.text.push_str(text);
                self.text.len() - text.len()..self.text.len()
            });
        let (index, is_function) = (part.index, !part.is_other_kind);
        self.pieces.push(Piece {
            index,
            is_function,
            is_recap: part.is_recap,
            id,
            name,
            whole,
            extra,
            arguments,
        });
    }

    /// Every call, and whether it is of a function that the client runs.
    pub fn assemble(&self) -> impl Iterator<Item = (ToolCall, bool)> {
        let mut calls: Vec<Joined> = Vec::new();
        for piece @ &Piece { index, is_function, is_recap, .. } in &self.pieces {
            let [id, name, whole, extra, arguments] =
                [&piece.id, &piece.name, &piece.whole, &piece.extra, &piece.arguments]
                    .map(|range| &self.text[range.clone()]);
            let part = CallPart { index, is_recap, id, name, whole, extra, arguments, ..CallPart::default() };
            let at = continued(&calls, &part).unwrap_or_else(|| {
                calls.push(Joined { index, is_function, ..Joined::default() });
                calls.len() - 1
            });
            calls[at].add(&part);
        }
        calls.into_iter().map(|call| (call.finish(), call.is_function))
    }
}

/// The earlier call that a part goes on with, if any. An index alone does not tell: Gemini gives none, Ollama has
/// given 0 for every call, and some servers repeat the name or the id with each fragment.
fn continued(calls: &[Joined], part: &CallPart) -> Option<usize> {
    let in_slot =
        |&at: &usize| part.index.is_none() || calls[at].index.is_none_or(|it| Some(it) == part.index);
    let mut candidates = (0..calls.len()).rev().take(MAX_INTERLEAVED).filter(in_slot);
    let by_id = candidates.clone().find(|&at| !part.id.is_empty() && calls[at].id == part.id);
    let at = by_id.or_else(|| candidates.next())?;
    let call = &calls[at];
    let goes_on = if part.name.is_empty() || call.name.is_empty() || part.is_recap && part.index.is_some() {
        true
    } else if by_id.is_some() {
        part.arguments.is_empty() || !call.is_complete()
    } else if !part.id.is_empty() && !call.id.is_empty() {
        false
    } else if part.name == call.name {
        !call.is_complete() || part.index.is_some() && part.arguments.is_empty()
    } else {
        part.index.is_some() && call.arguments.is_empty() && call.whole.is_empty()
    };
    goes_on.then_some(at)
}

impl<'a> Joined<'a> {
    fn add(&mut self, part: &CallPart<'a>) {
        if self.name != part.name {
            self.name += part.name;
        }
        self.arguments += part.arguments;
        if self.id.is_empty() {
            self.id = part.id;
        }
        for (own, given) in [(&mut self.whole, part.whole), (&mut self.extra, part.extra)] {
            if !given.is_empty() {
                *own = given;
            }
        }
    }

    fn is_complete(&self) -> bool {
        let is_json = || serde_json::from_str::<IgnoredAny>(&unescaped(&self.arguments)).is_ok();
        self.whole.len() > 2 || self.arguments.trim_end().ends_with('}') && is_json()
    }

    fn finish(&self) -> ToolCall {
        let arguments = if self.arguments.is_empty() {
            serde_json::from_str(self.whole).unwrap_or_else(|_| self.whole.to_owned())
        } else {
            unescaped(&self.arguments)
        };
        let extra = serde_json::from_str(self.extra).ok().filter(Value::is_object);
        ToolCall { id: unescaped(self.id), name: unescaped(&self.name), arguments, extra }
    }
}
