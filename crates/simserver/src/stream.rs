//! An answer as OpenAI-style JSON, streamed or whole.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame};
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::scheduler::Seat;
use crate::text::Writer;

/// The body of one reply, which grows as the replica generates its tokens.
pub(crate) struct Answer {
    pub seat: Seat,
    pub model: String,
    pub is_chat: bool,
    pub with_usage: bool,
    pub input: u32,
    pub output: u32,
    pub fault: Option<Fault>,
    pub writer: Writer,
    pub sent: u32,
    pub ended: bool,
}

impl Answer {
    /// The reply to a request that asked for no stream.
    pub async fn whole(mut self) -> Value {
        while self.seat.tokens.recv().await.is_some() {}
        let choice = self.choice("message", self.output);
        let mut reply = self.chunk(json!([choice]));
        reply["usage"] = self.usage();
        if self.is_chat {
            reply["object"] = json!("chat.completion");
        }
        reply
    }

    fn next_token(&mut self) -> String {
        let choice = self.choice("delta", 1);
        let mut events = event(&self.chunk(json!([choice])));
        if self.ended && self.with_usage {
            let mut last = self.chunk(json!([]));
            last["usage"] = self.usage();
            events += &event(&last);
        }
        events + if self.ended { DONE } else { "" }
    }

    /// Writes so many more tokens.
    fn choice(&mut self, field: &str, tokens: u32) -> Value {
        let (mut text, mut arguments) = (String::new(), String::new());
        for _ in 0..tokens {
            let part = if self.writer.tool().is_some() { &mut arguments } else { &mut text };
            *part += &self.writer.next_token();
        }
        self.sent += tokens;
        self.ended = self.sent == self.output;
        let finish_reason = self.ended.then_some(if arguments.is_empty() { "length" } else { "tool_calls" });
        if !self.is_chat {
            return json!({"index": 0, "text": text, "finish_reason": finish_reason});
        }
        let mut message = json!({"role": "assistant", "content": text});
        if arguments.starts_with('{') {
            let function = json!({"name": self.writer.tool(), "arguments": arguments});
            message["tool_calls"] =
                json!([{"index": 0, "id": "call_0", "type": "function", "function": function}]);
        } else if !arguments.is_empty() {
            message["tool_calls"] = json!([{"index": 0, "function": {"arguments": arguments}}]);
        }
        json!({"index": 0, field: message, "finish_reason": finish_reason})
    }

    fn chunk(&self, choices: Value) -> Value {
        let object = if self.is_chat { "chat.completion.chunk" } else { "text_completion" };
        let id = format!("sim-{}", self.seat.request);
        json!({"id": id, "object": object, "created": 0, "model": self.model, "choices": choices})
    }

    fn usage(&self) -> Value {
        let Self { input, output, .. } = self;
        json!({
            "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
            "prompt_tokens_details": {"cached_tokens": self.seat.cached.get()},
        })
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
