//! Transcripts, whole and streamed.

use goodput_wire::Reply;
use ledger::{Api, FaultKind, InputTokens, OutputTokens};
use serde_json::json;

use crate::{DONE, captured, decode_however_split_as, delta, response, text};

fn decode(bytes: &[u8]) -> Reply {
    decode_however_split_as(Api::Transcriptions, bytes)
}

fn fault(bytes: &[u8]) -> Option<FaultKind> {
    decode(bytes).verdict().map(|fault| fault.kind)
}

#[test]
fn real_servers_transcripts_are_read() {
    for (name, events, output) in [
        ("vllm-transcription", 0, None),
        ("whisper.cpp-transcription", 0, None),
        ("vllm-transcription-stream", 7, Some(8)),
    ] {
        let reply = decode(&captured(name));
        assert_eq!(
            (reply.verdict(), text(&reply).trim()),
            (None, "The weather is very nice today."),
            "{name}"
        );
        assert_eq!(
            (reply.token_events, reply.output().map(|count| count.tokens.0)),
            (events, output),
            "{name}"
        );
        assert_eq!(reply.quirks, [], "{name}");
    }
    assert_eq!(
        decode(&captured("whisper.cpp-not-audio")).verdict().unwrap().message,
        "failed to read audio data"
    );
}

#[test]
fn openais_last_event_repeats_the_text_and_is_no_token() {
    let part = |text| json!({"type": "transcript.text.delta", "delta": text});
    let usage = json!({"type": "tokens", "input_tokens": 14, "output_tokens": 4, "total_tokens": 18});
    let done = json!({"type": "transcript.text.done", "text": "Good morning", "usage": usage});
    let reply = decode(&response(&[part("Good"), part(" morning"), done]));
    assert_eq!((reply.verdict(), text(&reply), reply.token_events), (None, "Good morning".into(), 2));
    assert_eq!((reply.usage.input, reply.usage.output), (Some(InputTokens(14)), Some(OutputTokens(4))));
    assert_eq!(fault(&response(&[part("Good"), part(" morning")])), Some(FaultKind::Truncated));
}

#[test]
fn a_stream_that_breaks_after_one_piece_of_long_audio_is_not_whole() {
    let piece = json!({"choices": [{"delta": {"content": "one"}, "finish_reason": "stop"}]});
    let event = format!("data: {piece}\n\n");
    let cut =
        format!("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{event}\r\n", event.len());
    assert_eq!(fault(cut.as_bytes()), Some(FaultKind::Truncated));
    assert_eq!(fault(&response(std::slice::from_ref(&piece))), Some(FaultKind::Truncated));
    assert_eq!(fault(&response(&[piece.clone(), piece, DONE])), None);
    assert_eq!(fault(&response(&[delta(json!({"content": "one"})), DONE])), None);
}

#[test]
fn a_reply_with_no_text_proves_nothing() {
    let whole = |body: &str| format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    assert_eq!(fault(whole(r#"{"status": "ok"}"#).as_bytes()), Some(FaultKind::Malformed));
    assert_eq!(decode(whole(r#"{"text": " "}"#).as_bytes()).output().unwrap().tokens, OutputTokens(0));
    assert_eq!(decode(&response(&[delta(json!({"content": " \n"})), DONE])).token_events, 0);
}
