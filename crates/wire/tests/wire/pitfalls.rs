use goodput_wire::{RawText, Read, ReplyDecoder};
use ledger::{Api, FaultKind, OutputTokens};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{decode, decode_however_split, text};

const HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const ROLE: &str = r#"{"choices":[{"delta":{"role":"assistant","content":""}}]}"#;
const FINISH: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;

fn delta(field: &str, text: &str) -> String {
    format!(r#"{{"choices":[{{"delta":{{"{field}":"{text}"}},"finish_reason":null}}]}}"#)
}

fn event(data: &str) -> String {
    format!("data: {data}\n\n")
}

fn stream(events: &[&str]) -> Vec<u8> {
    (HEAD.to_owned() + &events.iter().map(|data| event(data)).collect::<String>()).into_bytes()
}

fn started() -> ReplyDecoder {
    let mut decoder = ReplyDecoder::new(Api::Chat, Some(RawText::with_capacity(1 << 16)));
    decoder.feed(HEAD.as_bytes());
    decoder
}

#[test]
fn done_without_a_finish_reason_is_a_truncation_that_keeps_its_tokens() {
    let token = delta("content", "a");
    for events in [&[&*token, &token][..], &[&token, &token, "[DONE]"]] {
        let reply = decode_however_split(&stream(events));
        assert_eq!((reply.verdict().unwrap().kind, reply.token_events), (FaultKind::Truncated, 2));
    }
}

#[test]
fn a_stream_cut_at_any_byte_before_its_finish_reason_is_no_completion() {
    let whole = stream(&[ROLE, &delta("content", "吞吐"), FINISH]);
    for length in 0..whole.len() - "\n\n".len() {
        let kind = decode([&whole[..length]]).verdict().unwrap().kind;
        assert_eq!(
            kind,
            if length < HEAD.len() { FaultKind::NoReply } else { FaultKind::Truncated },
            "{length}"
        );
    }
    assert_eq!(decode([&whole[..]]).verdict(), None);
}

#[test]
fn an_error_event_fails_the_reply_in_every_shape_even_after_a_finish_reason() {
    for error in [
        "data: {\"error\":{\"message\":\"out of memory\"}}\n\n",
        "data: {\"error\":\"out of memory\"}\n\n",
        "data: {\"object\":\"error\",\"message\":\"out of memory\"}\n\n",
        "event: error\ndata: out of memory\n\n",
        "error: {\"code\":500,\"message\":\"out of memory\"}\n\n",
    ] {
        let response =
            [stream(&[&delta("content", "a"), FINISH]), error.into(), event("[DONE]").into()].concat();
        let fault = decode_however_split(&response).verdict().unwrap();
        assert_eq!((fault.kind, &*fault.message), (FaultKind::StreamError, "out of memory"), "{error}");
    }
}

#[test]
fn an_aborted_generation_and_a_garbled_event_are_failures() {
    let abort = r#"{"choices":[{"delta":{},"finish_reason":"abort"}]}"#;
    assert_eq!(decode([&stream(&[abort])[..]]).verdict().unwrap().kind, FaultKind::StreamError);
    assert_eq!(decode([&stream(&["{oops", FINISH])[..]]).verdict().unwrap().kind, FaultKind::Malformed);
}

#[test]
fn line_endings_comments_and_a_missing_space_change_nothing() {
    let events =
        [ROLE, &delta("content", " two  spaces "), &delta("content", r"\ud83d\ude42\n"), FINISH, "[DONE]"];
    let clean = decode_however_split(&stream(&events));
    assert_eq!((text(&clean), clean.token_events, clean.verdict()), (" two  spaces 🙂\n".into(), 2, None));
    for end in ["\r\n", "\r", "\n"] {
        let body: String = events
            .iter()
            .map(|data| format!(": ping{end}{end}id: 7{end}data:{data}{end}:{end}{end}"))
            .collect();
        assert_eq!(decode_however_split(format!("{HEAD}\u{feff}{body}").as_bytes()), clean, "{end:?}");
    }
}

#[test]
fn an_event_may_span_several_data_lines() {
    let response =
        format!("{HEAD}data: {{\"choices\":\ndata: [{{\"text\":\"a\",\"finish_reason\":\"stop\"}}]}}\n\n");
    let reply = decode_however_split(response.as_bytes());
    assert_eq!((text(&reply), reply.verdict()), ("a".into(), None));
}

#[test]
fn a_role_chunk_is_no_token_and_reasoning_is_no_answer() {
    let mut decoder = started();
    let mut feed = |data: &str| {
        let Read { token_events, answered, .. } = decoder.feed(event(data).as_bytes());
        (token_events, answered)
    };
    assert_eq!(feed(ROLE), (0, false));
    assert_eq!(feed(&delta("reasoning", "hm")), (1, false));
    assert_eq!(feed(&delta("reasoning_content", "hm")), (1, false));
    assert_eq!(feed(r#"{"choices":[{"delta":{"tool_calls":[]}}],"error":null}"#), (0, false));
    assert_eq!(feed(r#"{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f"}}]}}]}"#), (1, true));
    assert_eq!(feed(&delta("content", "yes")), (1, true));
}

#[test]
fn reasoning_tokens_count_as_generated_and_are_listed_apart() {
    let usage = r#"{"choices":[],"usage":{"completion_tokens":512,"completion_tokens_details":{"reasoning_tokens":474}}}"#;
    let usage = decode([&stream(&[FINISH, usage])[..]]).usage;
    assert_eq!((usage.output, usage.reasoning), (Some(OutputTokens(512)), Some(OutputTokens(474))));
}

#[test]
fn a_read_says_whether_its_last_bytes_were_its_last_token() {
    let token = event(&delta("content", "a"));
    for (bytes, token_events, trailed) in [
        (event(ROLE) + &token, 1, false),
        (token.repeat(3), 3, false),
        (token.clone() + &event(FINISH), 1, true),
        (token.clone() + "data: {", 1, true),
    ] {
        assert_eq!(
            started().feed(bytes.as_bytes()),
            Read { token_events, answered: true, trailed, ..Read::default() }
        );
    }
}

#[test]
fn a_token_costs_no_allocation() {
    let usage = r#"{"id":"x","choices":[{"text":"\n\"","logprobs":null,"token_ids":[5]}],"usage":{"completion_tokens":1}}"#;
    let tokens = event(&delta("content", " the")) + &event(usage);
    let mut decoder = started();
    let mut feed =
        || tokens.as_bytes().chunks(150).map(|bytes| decoder.feed(bytes).token_events).sum::<u32>();
    feed();
    let counted = allocation_counter::measure(|| assert_eq!((0..1000).map(|_| feed()).sum::<u32>(), 2000));
    assert_eq!(counted.count_total, 0);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_bytes_decode_alike_at_any_read_size(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
        step in 1..90usize,
    ) {
        let mut response = stream(&[ROLE, &delta("content", "a"), FINISH, "[DONE]"]);
        for (place, byte) in damage {
            *place.get_mut(&mut response) = byte;
        }
        prop_assert_eq!(decode(response.chunks(step)), decode([&response[..]]));
    }
}
