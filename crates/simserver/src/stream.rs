//! An answer as OpenAI-style JSON, streamed or whole.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame};
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::scheduler::Seat;

const WORDS: [&str; 8] = [" this", " text", " is", " made", " up", " by", " a", " simulator"];

/// The body of one reply, which grows as the replica generates its tokens.
pub(crate) struct Answer {
    pub seat: Seat,
    pub model: String,
    pub is_chat: bool,
    pub with_usage: bool,
    pub input: u32,
    pub output: u32,
    pub fault: Option<Fault>,
    pub sent: u32,
    pub ended: bool,
}

impl Answer {
    /// The reply to a request that asked for no stream.
    pub async fn whole(mut self) -> Value {
        while self.seat.tokens.recv().await.is_some() {}
        let text: String = WORDS.into_iter().cycle().take(self.output as usize).collect();
        let mut reply = self.chunk(json!([self.choice("message", &text, true)]));
        reply["usage"] = self.usage();
        if self.is_chat {
            reply["object"] = json!("chat.completion");
        }
        reply
    }

    fn next_token(&mut self) -> String {
        let word = WORDS[self.sent as usize % WORDS.len()];
        self.sent += 1;
        self.ended = self.sent == self.output;
        let mut events = event(&self.chunk(json!([self.choice("delta", word, self.ended)])));
        if self.ended && self.with_usage {
            let mut last = self.chunk(json!([]));
            last["usage"] = self.usage();
            events += &event(&last);
        }
        events + if self.ended { DONE } else { "" }
    }

    fn choice(&self, field: &str, text: &str, is_last: bool) -> Value {
        let finish_reason = is_last.then_some("length");
        if self.is_chat {
            json!({"index": 0, field: {"role": "assistant", "content": text}, "finish_reason": finish_reason})
        } else {
            json!({"index": 0, "text": text, "finish_reason": finish_reason})
        }
    }

    fn chunk(&self, choices: Value) -> Value {
        let object = if self.is_chat { "chat.completion.chunk" } else { "text_completion" };
        let id = format!("sim-{}", self.seat.request);
        json!({"id": id, "object": object, "created": 0, "model": self.model, "choices": choices})
    }

    fn usage(&self) -> Value {
        let Self { input, output, .. } = self;
        json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
    }
}

const DONE: &str = "data: [DONE]\n\n";

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

impl Body for Answer {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let fault = if self.sent == self.output / 2 { self.fault } else { None };
        if fault == Some(Fault::Hang) {
            return Poll::Pending;
        }
        if self.ended || ready!(self.seat.tokens.poll_recv(context)).is_none() {
            return Poll::Ready(None);
        }
        let events = match fault {
            Some(Fault::Truncate) => return Poll::Ready(None),
            Some(Fault::Disconnect) => {
                return Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())));
            }
            Some(_) => {
                self.ended = true;
                event(&json!({"error": {"message": "a simulated fault", "code": 500}})) + DONE
            }
            None => self.next_token(),
        };
        Poll::Ready(Some(Ok(Frame::data(events.into()))))
    }
}
