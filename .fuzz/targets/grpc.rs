//! A server's HTTP/2 frames complete a call, or do not, wherever they are split.
#![no_main]

use ledger::Api;
use wire::{Http2, RawText, ReplyDecoder};

libfuzzer_sys::fuzz_target!(|frames: &[u8]| {
    let [whole, split] = [frames.len().max(1), frames.len() % 7 + 1].map(|size| {
        let mut connection = Http2::new(false);
        let mut decoder = ReplyDecoder::new(Api::Jetstream, Some(RawText::default()));
        connection.begin(b"POST /Decode HTTP/1.1\r\nhost: a\r\n\r\n\0\0\0\0\0");
        frames.chunks(size).for_each(|piece| _ = decoder.feed_http2(&mut connection, piece));
        decoder.close();
        let reply = decoder.into_reply();
        reply.verdict().is_none().then(|| (reply.token_events, reply.text.map(|text| text.unescape())))
    });
    assert_eq!(whole, split);
    Http2::new(false).idle(frames);
});
