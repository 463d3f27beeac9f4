//! The reply decoder against real servers' bytes, and against streams that trip other clients.

mod captures;
mod pitfalls;

use goodput_wire::{RawText, Reply, ReplyDecoder};

/// Decodes a response that arrives in the given reads, and then closes.
fn decode<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Reply {
    let mut decoder = ReplyDecoder::new(Some(RawText::default()));
    let mut token_events: u32 = reads.into_iter().map(|bytes| decoder.feed(bytes).token_events).sum();
    token_events += decoder.close().token_events;
    let reply = decoder.into_reply();
    assert_eq!(token_events, reply.token_events, "every token event belongs to one read");
    reply
}

/// Decodes a response whole, after checking that no way of splitting it changes anything.
fn decode_however_split(response: &[u8]) -> Reply {
    let whole = decode([response]);
    assert_eq!(decode(response.chunks(1)), whole, "a byte at a time");
    for at in 1..response.len() {
        let (first, second) = response.split_at(at);
        assert_eq!(decode([first, second]), whole, "split at byte {at}");
    }
    whole
}

fn text(reply: &Reply) -> String {
    reply.text.clone().unwrap().unescape()
}
