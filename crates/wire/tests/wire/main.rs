//! The reply decoder against real servers' bytes, and against streams that trip other clients.

mod captures;
mod dialects;
mod endings;
mod metrics;
mod pitfalls;
mod pooled;
mod reasoning;
mod tool_calls;
mod transcriptions;
mod usage;

use goodput_wire::{Http2, RawText, Reply, ReplyDecoder};
use ledger::Api;
use serde_json::{Value, json};

/// Decodes a response that arrives in the given reads, and then closes.
fn decode_as<'a>(api: Api, reads: impl IntoIterator<Item = &'a [u8]>) -> Reply {
    let (mut decoder, mut connection) = (ReplyDecoder::new(api, Some(RawText::default())), Http2::new(false));
    connection.begin(b"POST / HTTP/1.1\r\n\r\n\0\0\0\0\0");
    let feed = |bytes| {
        if api == Api::Jetstream { decoder.feed_http2(&mut connection, bytes) } else { decoder.feed(bytes) }
    };
    let mut token_events: u32 = reads.into_iter().map(feed).map(|read| read.token_events).sum();
    token_events += decoder.close().token_events;
    let reply = decoder.into_reply();
    assert_eq!(token_events, reply.token_events, "every token event belongs to one read");
    reply
}

fn decode<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Reply {
    decode_as(Api::Chat, reads)
}

/// Decodes a response whole, after checking that no way of splitting it changes anything.
fn decode_however_split_as(api: Api, response: &[u8]) -> Reply {
    let whole = decode_as(api, [response]);
    assert_eq!(decode_as(api, response.chunks(1)), whole, "a byte at a time");
    for at in 1..response.len() {
        let (first, second) = response.split_at(at);
        assert_eq!(decode_as(api, [first, second]), whole, "split at byte {at}");
    }
    whole
}

fn decode_however_split(response: &[u8]) -> Reply {
    decode_however_split_as(Api::Chat, response)
}

fn text(reply: &Reply) -> String {
    reply.text.clone().unwrap().unescape()
}

/// Stands for `[DONE]` among events.
const DONE: Value = Value::Null;

/// The bytes of a stream of these events, which ends when its connection closes.
fn response(events: &[Value]) -> Vec<u8> {
    let event =
        |event: &Value| if *event == DONE { "data: [DONE]\n\n".into() } else { format!("data: {event}\n\n") };
    format!("HTTP/1.1 200 OK\r\n\r\n{}", events.iter().map(event).collect::<String>()).into_bytes()
}

fn chat(events: &[Value]) -> Reply {
    decode_however_split(&response(events))
}

fn delta(fields: Value) -> Value {
    json!({"choices": [{"delta": fields}]})
}

/// A real server's response to a request that is not for chat.
fn captured(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/captures/other-apis/{name}.http", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
