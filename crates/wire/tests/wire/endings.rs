//! How a stream ends: finish reasons that are good, bad, unknown, missing or early.

use goodput_wire::{Progress, Reply, ReplyDecoder};
use ledger::{Api, FaultKind, Quirk};
use serde_json::{Value, json};

use crate::{DONE, chat, delta, response};

fn token() -> Value {
    delta(json!({"content": " a"}))
}

fn finish(reason: impl Into<Value>) -> Value {
    json!({"choices": [{"delta": {"content": " a"}, "finish_reason": reason.into()}]})
}

fn fault(reply: &Reply) -> Option<FaultKind> {
    reply.verdict().map(|fault| fault.kind)
}

#[test]
fn an_answer_that_the_server_cut_short_or_refused_is_not_complete() {
    for reason in [
        "insufficient_system_resource",
        "aborted",
        "timeout",
        "network_error",
        "content_filter",
        "content-filter",
        "content_filter: RECITATION",
        "SAFETY",
        "sensitive",
        "repetition",
    ] {
        let reply = chat(&[token(), finish(reason), DONE]);
        let fault = reply.verdict().unwrap();
        assert!(fault.kind == FaultKind::StreamError && fault.message.ends_with(reason), "{reason}");
    }
    let hidden_by_a_gateway = [
        vec![finish("error"), finish("stop")],
        vec![finish(json!({"type": "abort", "message": "out of memory"}))],
        vec![json!({"choices": [{"delta": {}, "finish_reason": "stop", "native_finish_reason": "SAFETY"}]})],
        vec![
            delta(json!({"refusal": "I cannot"})),
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
        ],
    ];
    for events in hidden_by_a_gateway {
        assert_eq!(
            fault(&chat(&[&events[..], &[DONE]].concat())),
            Some(FaultKind::StreamError),
            "{events:?}"
        );
    }
}

#[test]
fn the_other_apis_have_bad_endings_too() {
    let ending = |response: Value| json!({"type": "response.incomplete", "response": response});
    let completed = json!({"type": "response.completed", "response": {"status": "completed"}});
    for (api, events) in [
        (Api::Anthropic, vec![json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}})]),
        (Api::Responses, vec![ending(json!({"incomplete_details": {"reason": "content_filter"}}))]),
        (Api::Responses, vec![json!({"type": "response.refusal.delta", "delta": "No"}), completed]),
        (Api::Responses, vec![json!({"type": "response.cancelled", "response": {}})]),
    ] {
        let reply = crate::decode_however_split_as(api, &response(&events));
        assert_eq!(fault(&reply), Some(FaultKind::StreamError), "{events:?}");
    }
}

#[test]
fn ordinary_and_unknown_reasons_complete_a_reply_and_are_kept() {
    for reason in ["stop", "length", "tool_calls", "eos_token", "stop_sequence", "MAX_TOKENS", "paused"] {
        let reply = chat(&[finish(reason), DONE]);
        assert_eq!((fault(&reply), reply.finish_reason.as_deref()), (None, Some(reason)));
        assert_eq!(reply.quirks, []);
    }
    assert_eq!(chat(&[finish(7)]).finish_reason.as_deref(), Some("7"));
    assert_eq!(chat(&[finish("x".repeat(500))]).finish_reason.unwrap().len(), 80);
}

#[test]
fn a_placeholder_is_no_finish_reason() {
    for placeholder in
        [json!("null"), json!("None"), json!(""), json!(" "), json!(false), json!("not_finished")]
    {
        let reply = chat(&[finish(placeholder.clone()), finish(placeholder.clone())]);
        assert_eq!((fault(&reply), reply.finish_reason), (Some(FaultKind::Truncated), None), "{placeholder}");
    }
}

#[test]
fn only_a_stream_that_ends_in_order_can_be_excused_its_finish_reason() {
    let closed = chat(&[token(), DONE]);
    assert_eq!((fault(&closed), closed.quirks), (Some(FaultKind::Truncated), vec![Quirk::NoFinishReason]));
    assert_eq!(chat(&[token()]).quirks, []);
    assert_eq!(chat(&[DONE]).quirks, []);
}

#[test]
fn a_finish_reason_that_tokens_follow_does_not_end_the_stream() {
    let mut decoder = ReplyDecoder::new(Api::Chat, None);
    decoder.feed(&response(&[finish("stop")]));
    assert_eq!(decoder.progress(), Progress::Finished);
    decoder.feed(format!("data: {}\n\n", finish("stop")).as_bytes());
    assert_eq!(decoder.progress(), Progress::Open);

    assert_eq!(fault(&chat(&[finish("stop"), token()])), Some(FaultKind::Truncated));
    assert_eq!(fault(&chat(&[finish("stop"), finish("stop")])), Some(FaultKind::Truncated));
    let whole = chat(&[finish("stop"), token(), token(), DONE]);
    assert_eq!((fault(&whole), whole.token_events), (None, 3));
}

#[test]
fn a_gateways_stop_hides_no_unknown_reason_but_replaces_a_placeholder() {
    let stop = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let reason = |events: &[Value]| chat(&[events, &[stop.clone(), DONE]].concat()).finish_reason.unwrap();
    assert_eq!(reason(&[token(), finish("evicted")]), "evicted");
    assert_eq!(reason(&[finish("running"), finish("running")]), "stop");
}
