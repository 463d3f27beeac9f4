//! One reply to a generation request: what each read brought, and how it ended.

use std::borrow::Cow;

use ledger::{Fault, FaultKind};

use crate::openai::Chunk;
use crate::shape::Shape;
use crate::sse::{Event, Framer, LONGEST_EVENT};
use crate::{Head, Part, ResponseParser, Usage, error_message};

const LONGEST_ERROR_BODY: usize = 64 * 1024;

/// What one read brought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Read {
    /// Events with text, reasoning or a tool call.
    pub token_events: u32,
    /// One of them was not reasoning.
    pub answered: bool,
    /// Something came after the last of them, so the read's time may not be that event's.
    pub trailed: bool,
}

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

/// Generated text as it came, still JSON-escaped, so that keeping it costs only a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawText {
    text: String,
    /// The length of the reasoning that it opens with.
    reasoning: usize,
}

impl RawText {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), reasoning: 0 }
    }

    pub fn unescape(&self) -> String {
        unescaped(&self.text)
    }

    /// Without the reasoning, even where the server leaves that in the answer, between tags.
    pub fn answer(&self) -> String {
        let answer = unescaped(&self.text[self.reasoning..]);
        match answer.split_once("</think>") {
            Some((_, after)) => after.trim_start().into(),
            None if answer.trim_start().starts_with("<think>") => String::new(),
            None => answer,
        }
    }

    fn push(&mut self, reasoning: &str, answer: &[&str]) {
        if self.reasoning == self.text.len() {
            self.reasoning += reasoning.len();
        }
        self.text.push_str(reasoning);
        self.text.extend(answer.iter().copied());
    }
}

/// A stream that broke inside a surrogate pair stays escaped.
fn unescaped(text: &str) -> String {
    serde_json::from_str(&format!("\"{text}\"")).unwrap_or_else(|_| text.into())
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub head: Option<Head>,
    pub finish_reason: Option<String>,
    pub usage: Usage,
    /// No token came after it.
    pub usage_is_last: bool,
    /// An error that the reply itself showed.
    pub fault: Option<Fault>,
    pub text: Option<RawText>,
    /// Every `data:` event, `[DONE]` too.
    pub events: u32,
    pub token_events: u32,
    pub saw_done: bool,
    /// It came as one JSON body with some text in it, so no token has a time.
    pub unstreamed_text: bool,
    /// The connection is fit for another request.
    pub reusable: bool,
}

impl Reply {
    /// Why this reply is no completion, given that nothing more will come of it.
    pub fn verdict(&self) -> Option<Fault> {
        match (&self.fault, &self.head, &self.finish_reason) {
            (Some(fault), ..) => Some(fault.clone()),
            (None, None, _) => Some(Fault::new(FaultKind::NoReply, "the connection closed before any reply")),
            (None, Some(_), None) => {
                Some(Fault::new(FaultKind::Truncated, "the stream ended with no finish reason"))
            }
            (None, Some(_), Some(_)) => None,
        }
    }

    fn fail(&mut self, kind: FaultKind, message: impl Into<String>) {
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

    /// `may_be_cut` is for the last bytes of a body, where half an event is a truncation and no protocol error.
    fn take_event(&mut self, event: Event, may_be_cut: bool, shape: &mut Shape, read: &mut Read) {
        self.events = self.events.saturating_add(1);
        read.trailed = true;
        if event.data == b"[DONE]" {
            self.saw_done = true;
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
        let chunk = match Chunk::parse(&json) {
            Ok(chunk) if chunk.is_error => {
                return self.fail(FaultKind::StreamError, error_message(event.data));
            }
            Ok(chunk) => chunk,
            Err(_) if may_be_cut => return,
            Err(_) => {
                return self.fail(FaultKind::Malformed, format!("not an OpenAI-style JSON reply: {json}"));
            }
        };
        let texts = [chunk.reasoning, chunk.answer, chunk.tool_name, chunk.tool_arguments];
        let mut present = texts.into_iter().filter(|text| !text.is_empty());
        if let Some(text) = present.next() {
            self.take_token(chunk.reasoning, &texts[1..], read);
            if present.next().is_none() && chunk.usage.is_none() && chunk.finish_reason.is_empty() {
                shape.learn(&json, text, chunk.has_answer());
            }
        }
        if let Some(usage) = chunk.usage {
            (self.usage, self.usage_is_last) = (usage, true);
        }
        if !chunk.finish_reason.is_empty() {
            self.finish_reason = Some(chunk.finish_reason.to_owned());
        }
        if matches!(chunk.finish_reason, "abort" | "error" | "cancelled") {
            self.fail(
                FaultKind::StreamError,
                format!("the server gave up: finish reason {}", chunk.finish_reason),
            );
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Body {
    /// Content types lie, so the first byte that is not white space decides.
    #[default]
    Undecided,
    Events,
    Whole,
    Error,
}

#[derive(Default)]
pub struct ReplyDecoder {
    http: ResponseParser,
    framer: Framer,
    shape: Shape,
    body: Body,
    held: Vec<u8>,
    ended: bool,
    reply: Reply,
}

impl ReplyDecoder {
    /// The text is kept only if there is somewhere to put it.
    pub fn new(text: Option<RawText>) -> Self {
        Self { reply: Reply { text, ..Reply::default() }, ..Self::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Read {
        let mut read = Read::default();
        while !self.ended {
            let step = match self.http.next(&mut bytes) {
                Ok(None) => break,
                Ok(Some(Part::Head(head))) => {
                    self.body = if head.is_success() { Body::Undecided } else { Body::Error };
                    self.reply.head = Some(head);
                    Ok(())
                }
                Ok(Some(Part::Body(body))) => self.take_body(body, &mut read),
                Ok(Some(Part::End)) => {
                    self.reply.reusable = bytes.is_empty() && self.head().is_some_and(|head| head.keep_alive);
                    self.end_body(true, &mut read);
                    Ok(())
                }
                Err(problem) => Err(problem),
            };
            if let Err(problem) = step {
                self.reply.fail(FaultKind::Malformed, problem);
                self.ended = true;
            }
        }
        read.trailed |= self.framer.is_mid_event();
        read
    }

    /// No more bytes will be fed: the connection closed, or the client stopped waiting.
    pub fn close(&mut self) -> Read {
        let mut read = Read::default();
        if !self.ended {
            self.end_body(false, &mut read);
        }
        read
    }

    pub fn progress(&self) -> Progress {
        if self.ended {
            Progress::Ended
        } else if self.reply.saw_done || self.reply.fault.is_some() {
            Progress::Closing
        } else if self.reply.finish_reason.is_some() {
            Progress::Finished
        } else {
            Progress::Open
        }
    }

    pub fn head(&self) -> Option<&Head> {
        self.reply.head.as_ref()
    }

    pub fn into_reply(self) -> Reply {
        self.reply
    }

    fn take_body(&mut self, mut bytes: &[u8], read: &mut Read) -> Result<(), String> {
        if self.body == Body::Undecided {
            bytes = bytes.trim_ascii_start();
            self.body = match bytes.first() {
                None => Body::Undecided,
                Some(b'{' | b'[' | b'<') => Body::Whole,
                Some(_) => Body::Events,
            };
        }
        match self.body {
            Body::Undecided => {}
            Body::Events => self
                .framer
                .feed(bytes, &mut |event| self.reply.take_event(event, false, &mut self.shape, read))?,
            Body::Whole if self.held.len() > LONGEST_EVENT => {
                return Err(format!("the reply is longer than {LONGEST_EVENT} bytes"));
            }
            Body::Error if self.held.len() > LONGEST_ERROR_BODY => self.end_body(false, read),
            Body::Whole | Body::Error => self.held.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn end_body(&mut self, is_whole: bool, read: &mut Read) {
        self.ended = true;
        let reply = &mut self.reply;
        match self.body {
            Body::Undecided => {}
            Body::Events => {
                self.framer.finish(&mut |event| reply.take_event(event, true, &mut self.shape, read))
            }
            Body::Whole => {
                let may_be_cut = !is_whole && !self.http.ends_at_close();
                reply.take_event(
                    Event { data: &self.held, is_error: false },
                    may_be_cut,
                    &mut self.shape,
                    &mut Read::default(),
                );
                reply.unstreamed_text = reply.token_events > 0;
                (reply.events, reply.token_events) = (0, 0);
            }
            Body::Error => reply.fail(FaultKind::Http, error_message(&self.held)),
        }
    }
}
