//! A body gives the same reply wherever its bytes are split, in each API that speaks over HTTP/1.1.
#![no_main]

use ledger::Api;
use wire::{Asked, Pooled, RawText, ReplyDecoder};

const APIS: [Api; 6] =
    [Api::Chat, Api::Completions, Api::Responses, Api::Anthropic, Api::JetstreamHttp, Api::Transcriptions];

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for api in APIS {
        let [whole, split] = [body.len().max(1), body.len() % 7 + 1].map(|size| {
            let mut decoder = ReplyDecoder::new(api, Some(RawText::default()));
            decoder.feed(format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes());
            body.chunks(size).for_each(|piece| _ = decoder.feed(piece));
            decoder.close();
            let reply = decoder.into_reply();
            (
                reply.verdict().map(|fault| fault.kind),
                reply.token_events,
                reply.text.map(|text| text.answer()),
            )
        });
        assert_eq!(whole, split);
    }
    for api in [Api::Embeddings, Api::Rerank] {
        if let Ok(pooled) = Pooled::parse(body, Asked { api, inputs: 2, results: 2, dimensions: None }) {
            assert!(
                pooled.values.iter().all(|each| !each.is_empty() && each.iter().all(|it| it.is_finite()))
            );
        }
    }
});
