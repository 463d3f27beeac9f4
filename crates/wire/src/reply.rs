//! One reply to a generation request: what each read brought, and how it ended.

use std::borrow::Cow;

use ledger::{Api, Fault, FaultKind, OutputTokens};

use crate::dialect::{self, Chunk};
use crate::event_shape::EventShape;
use crate::sse::Event;
use crate::{Head, RawText, Usage, error_message};

/// What one read from the socket brought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Read {
    /// Events with text, reasoning or a tool call.
    pub token_events: u32,
    /// At least one of them was not reasoning.
    pub answered: bool,
    /// Something came after the last of them, so the read's time may not be that event's.
    pub trailed: bool,
}

/// How far a reply has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    #[default]
    Open,
    /// A finish reason has come. The usage may still follow.
    Finished,
    /// `[DONE]` or an error has come. Only the end of the body is left.
    Closing,
    /// Nothing more will be read.
    Ended,
}

/// Everything that a reply has shown so far, apart from its times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub api: Api,
    /// The server signalled a proper finish: a finish reason, or from JetStream a clean end.
    pub is_finished: bool,
    pub head: Option<Head>,
    pub finish_reason: Option<String>,
    pub usage: Usage,
    /// No token came after the usage, so its output count is final.
    pub usage_is_last: bool,
    /// An error that the reply itself showed.
    pub fault: Option<Fault>,
    pub text: Option<RawText>,
    /// Every `data:` event, `[DONE]` too.
    pub events: u32,
    pub token_events: u32,
    pub saw_done: bool,
    /// `[DONE]` has come, or another API's last event.
    pub is_closing: bool,
    /// The reply came as one JSON body with some text in it, so no token has a time.
    pub unstreamed_text: bool,
    /// The connection is fit for another request.
    pub reusable: bool,
}

impl Reply {
    /// Why this reply does not count as completed, if nothing more of it comes. `None` if it is complete.
    pub fn verdict(&self) -> Option<Fault> {
        let (kind, message) = match self.head {
            _ if self.fault.is_some() => return self.fault.clone(),
            None => (FaultKind::NoReply, "the connection closed before any reply"),
            Some(_) if self.is_finished => return None,
            Some(_) if self.api.is_jetstream() => (FaultKind::Truncated, "the stream broke off"),
            Some(_) => (FaultKind::Truncated, "the stream ended with no finish reason"),
        };
        Some(Fault::new(kind, message))
    }

    pub(crate) fn fail(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.fault.get_or_insert_with(|| Fault::new(kind, message));
    }

    fn take_token(&mut self, reasoning: &str, answer: &[&str], read: &mut Read) {
        self.token_events = self.token_events.saturating_add(1);
        self.usage_is_last = false;
        let answered = read.answered || answer.iter().any(|text| !text.is_empty());
        *read = Read { token_events: read.token_events + 1, answered, trailed: false };
        if let Some(text) = &mut self.text {
            text.push(reasoning, answer);
        }
    }

    /// Takes one event. `may_be_cut` is set for the last bytes of a body, where half an event is a truncation
    /// and not a protocol error.
    pub(crate) fn take_event(
        &mut self,
        event: Event,
        may_be_cut: bool,
        shape: &mut EventShape,
        read: &mut Read,
    ) {
        self.events = self.events.saturating_add(1);
        read.trailed = true;
        if event.data == b"[DONE]" {
            self.saw_done = true;
            self.is_closing = true;
            return;
        }
        if event.is_error {
            return self.fail(FaultKind::StreamError, error_message(event.data));
        }
        if let Some(text) = shape.text_of(event.data) {
            let (reasoning, answer) = if shape.is_answer { ("", text) } else { (text, "") };
            return self.take_token(reasoning, &[answer], read);
        }
        // The strict check is several times faster than the lossy one.
        let json =
            str::from_utf8(event.data).map_or_else(|_| String::from_utf8_lossy(event.data), Cow::Borrowed);
        let chunk = match dialect::parse(self.api, &json) {
            Ok(chunk) => chunk,
            Err(_) if may_be_cut => return,
            Err(_) => {
                let api = self.api.key();
                return self.fail(FaultKind::Malformed, format!("not a reply of the {api} API: {json}"));
            }
        };
        if chunk.is_error {
            return self.fail(FaultKind::StreamError, error_message(event.data));
        }
        let texts = [chunk.reasoning, chunk.answer, chunk.tool_name, chunk.tool_arguments];
        let mut present = texts.into_iter().filter(|text| !text.is_empty());
        let is_bare = chunk.usage.is_none() && chunk.token_ids.is_none() && chunk.finish_reason.is_empty();
        if is_bare && let (Some(text), None) = (present.next(), present.next()) {
            shape.learn(&json, text, chunk.has_answer());
        }
        self.take_chunk(&chunk, read);
    }

    pub(crate) fn take_chunk(&mut self, chunk: &Chunk, read: &mut Read) {
        if chunk.has_answer() || !chunk.reasoning.is_empty() {
            self.take_token(chunk.reasoning, &[chunk.answer, chunk.tool_name, chunk.tool_arguments], read);
            if let Some(text) = &mut self.text {
                text.push("", &chunk.later_answers);
            }
        }
        let counted = chunk.token_ids.map(|ids| Usage {
            output: Some(OutputTokens(self.usage.output.map_or(0, |tokens| tokens.0).saturating_add(ids))),
            ..Usage::default()
        });
        if let Some(usage) = chunk.usage.or(counted) {
            self.usage = usage.or(self.usage);
            self.usage_is_last = usage.output.is_some();
        }
        let reason = chunk.finish_reason;
        if !reason.is_empty() {
            self.finish_reason = Some(reason.to_owned());
            self.is_finished = true;
        }
        self.is_closing |= chunk.is_last;
        if matches!(reason, "abort" | "error" | "cancelled") {
            self.fail(FaultKind::StreamError, format!("the server gave up: finish reason {reason}"));
        }
    }
}
