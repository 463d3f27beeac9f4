//! Decodes the bytes of a connection into a reply: it finds the body, and the events in the body.

use ledger::{Api, FaultKind};

use crate::dialect::{Chunk, jetstream};
use crate::event_shape::EventShape;
use crate::framing::Messages;
use crate::http2::Signal;
use crate::sse::{Event, Framer, MAX_EVENT_BYTES};
use crate::{Head, Http2, Part, Progress, RawText, Read, Reply, ResponseParser, refusal};

const MAX_ERROR_BYTES: usize = 64 * 1024;
/// More than any model's output. A stream that never ends would otherwise fill the memory before its timeout.
const MAX_TOKEN_EVENTS: u32 = 2_000_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
/// It holds 2,048 vectors of 4,096 numbers as text.
const MAX_POOLED_BYTES: usize = 256 << 20;
const GRPC_STATUSES: &str = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND \
    ALREADY_EXISTS PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE \
    UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED";

/// How a response's body is framed.
#[derive(Clone, Copy, Default, PartialEq)]
enum Body {
    /// Content types are often wrong, so the first byte that is not white space decides.
    #[default]
    Undecided,
    /// Server-sent events.
    Events,
    /// One JSON document.
    Whole,
    /// Vectors or scores, which are kept unparsed for a thread that is not timed.
    Pooled,
    /// gRPC messages.
    Prefixed,
    /// JSON objects, end to end.
    Objects,
    Error,
}

/// Builds a [`Reply`] from the bytes of one response, however they are split between reads.
#[derive(Default)]
pub struct ReplyDecoder {
    http: ResponseParser,
    framer: Framer,
    messages: Messages,
    shape: EventShape,
    body: Body,
    held: Vec<u8>,
    ended: bool,
    reply: Reply,
}

impl ReplyDecoder {
    /// The generated text is kept only if `text` gives a buffer for it.
    pub fn new(api: Api, text: Option<RawText>) -> Self {
        // vLLM gives a finish reason after each 30 seconds of audio.
        let finished_early = api == Api::Transcriptions;
        Self { reply: Reply { api, text, finished_early, ..Reply::default() }, ..Self::default() }
    }

    /// Takes the bytes of one read from an HTTP/1.1 connection.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Read {
        let mut read = Read::default();
        while !self.ended {
            match self.http.next(&mut bytes) {
                Ok(None) => break,
                Ok(Some(Part::Head(head))) => self.take_head(head),
                Ok(Some(Part::Body(body))) => self.take_body(body, &mut read),
                Ok(Some(Part::End)) => {
                    self.reply.reusable = bytes.is_empty() && self.head().is_some_and(|head| head.keep_alive);
                    self.end_body(true, &mut read);
                }
                Err(problem) => self.give_up(FaultKind::Malformed, problem),
            }
        }
        read.trailed |= self.framer.is_mid_event() || self.messages.is_mid_message();
        read
    }

    /// Takes the bytes of one read from an HTTP/2 connection.
    pub fn feed_http2(&mut self, connection: &mut Http2, bytes: &[u8]) -> Read {
        let mut read = Read::default();
        let fed = connection.feed(bytes, &mut |signal| {
            read.trailed = true;
            match signal {
                _ if self.ended => {}
                Signal::Other => {}
                Signal::Head(head) => self.take_head(head),
                Signal::Data(body) => self.take_body(body, &mut read),
                Signal::End(status) => self.end_call(status, &mut read),
                Signal::Dropped(cause) if self.head().is_some() => self.give_up(FaultKind::Truncated, cause),
                Signal::Dropped(cause) => self.give_up(FaultKind::NoReply, cause),
            }
        });
        self.reply.reusable =
            self.ended && fed.is_ok() && connection.takes_another() && self.reply.is_finished;
        if !self.ended
            && let Err(problem) = fed
        {
            self.give_up(FaultKind::Malformed, problem);
        }
        read.trailed |= self.messages.is_mid_message();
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
        } else if self.reply.is_closing || self.reply.fault.is_some() {
            Progress::Closing
        } else if self.reply.is_finished && !self.reply.finished_early {
            Progress::Finished
        } else {
            Progress::Open
        }
    }

    pub fn head(&self) -> Option<&Head> {
        self.reply.head.as_ref()
    }

    pub fn into_reply(mut self) -> Reply {
        self.reply.conclude();
        self.reply
    }

    fn give_up(&mut self, kind: FaultKind, problem: String) {
        self.reply.fail(kind, problem);
        self.ended = true;
    }

    fn take_head(&mut self, head: Head) {
        self.body = match self.reply.api {
            _ if !head.is_success() => Body::Error,
            Api::Jetstream => Body::Prefixed,
            Api::JetstreamHttp => Body::Objects,
            Api::Embeddings | Api::Rerank => Body::Pooled,
            _ => Body::Undecided,
        };
        self.reply.head = Some(head);
    }

    fn take_body(&mut self, mut bytes: &[u8], read: &mut Read) {
        if self.body == Body::Undecided {
            bytes = bytes.trim_ascii_start();
            self.body = match bytes.first() {
                None => Body::Undecided,
                Some(b'{' | b'[' | b'<') => Body::Whole,
                Some(_) => Body::Events,
            };
        }
        let Self { reply, shape, .. } = self;
        let framed = match self.body {
            Body::Undecided => Ok(()),
            Body::Events => self.framer.feed(bytes, &mut |event| reply.take_event(event, false, shape, read)),
            Body::Objects => self.messages.feed_objects(bytes, &mut |data| {
                reply.take_event(Event { data, is_error: false }, false, shape, read)
            }),
            Body::Prefixed => self.messages.feed_prefixed(bytes, &mut |message| {
                reply.events = reply.events.saturating_add(1);
                read.trailed = true;
                match jetstream::decode(message) {
                    Ok((answer, ids)) => {
                        let chunk = Chunk { answer: &answer, token_ids: Some(ids), ..Chunk::default() };
                        reply.take_chunk(&chunk, read);
                    }
                    Err(error) => reply.fail(FaultKind::Malformed, error.to_string()),
                }
            }),
            Body::Whole if self.held.len() > MAX_EVENT_BYTES => {
                Err(format!("the reply is longer than {MAX_EVENT_BYTES} bytes"))
            }
            Body::Pooled if self.held.len() > MAX_POOLED_BYTES => {
                Err("the reply is longer than 256 MiB".into())
            }
            Body::Error if self.held.len() > MAX_ERROR_BYTES => return self.end_body(false, read),
            Body::Whole | Body::Pooled | Body::Error => return self.held.extend_from_slice(bytes),
        };
        let text_bytes = self.reply.text.as_ref().map_or(0, RawText::len);
        if let Err(problem) = framed {
            self.give_up(FaultKind::Malformed, problem);
        } else if self.reply.token_events > MAX_TOKEN_EVENTS || text_bytes > MAX_TEXT_BYTES {
            let problem = "the reply went on past 2,000,000 token events or 64 MiB of text";
            self.give_up(FaultKind::Malformed, problem.into());
        }
    }

    fn end_call(&mut self, status: Option<(String, String)>, read: &mut Read) {
        self.end_body(false, read);
        match status {
            Some((code, _)) if code == "0" => self.reply.is_finished = !self.messages.is_mid_message(),
            Some((code, message)) => {
                let name = code.parse().ok().and_then(|code| GRPC_STATUSES.split(' ').nth(code));
                let name = name.unwrap_or(&code);
                self.reply.fail(FaultKind::StreamError, format!("gRPC status {name}: {message}"));
            }
            None => {}
        }
    }

    fn end_body(&mut self, is_whole: bool, read: &mut Read) {
        self.ended = true;
        let reply = &mut self.reply;
        reply.notes.is_whole = is_whole || !reply.api.is_generation() && self.http.ends_at_close();
        match self.body {
            Body::Undecided | Body::Prefixed => {}
            Body::Objects => reply.is_finished = is_whole && !self.messages.is_mid_message(),
            Body::Events => {
                self.framer.finish(&mut |event| reply.take_event(event, true, &mut self.shape, read))
            }
            Body::Whole => {
                let may_be_cut = !is_whole && !self.http.ends_at_close();
                let event = Event { data: &self.held, is_error: false };
                reply.take_event(event, may_be_cut, &mut self.shape, &mut Read::default());
                reply.unstreamed_text = reply.token_events > 0;
                (reply.events, reply.token_events) = (0, 0);
            }
            Body::Pooled => {
                reply.is_finished = reply.notes.is_whole;
                reply.pooled = std::mem::take(&mut self.held);
            }
            Body::Error => {
                let message = refusal::message(reply.head.as_ref(), &self.held);
                reply.fail(FaultKind::Http, message);
            }
        }
    }
}
