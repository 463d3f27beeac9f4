//! What no capture has: Responses, and Anthropic's thinking, tools, errors and whole messages.

use goodput_wire::Reply;
use ledger::{Api, FaultKind};
use serde_json::{Value, json};

use crate::{decode_however_split_as, text};

fn stream(api: Api, events: &[Value]) -> Reply {
    let events: String = events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect();
    decode_however_split_as(api, format!("HTTP/1.1 200 OK\r\n\r\n{events}").as_bytes())
}

fn whole(api: Api, body: &Value) -> Reply {
    decode_however_split_as(api, format!("HTTP/1.1 200 OK\r\n\r\n{body}").as_bytes())
}

/// Input, cached, output and reasoning.
fn counts(reply: &Reply) -> Value {
    json!([reply.usage.input, reply.usage.cached, reply.usage.output, reply.usage.reasoning])
}

fn fault(reply: &Reply) -> Option<(FaultKind, String)> {
    reply.verdict().map(|fault| (fault.kind, fault.message))
}

#[test]
fn the_responses_api_counts_each_delta_once_and_needs_its_last_event() {
    let usage = json!({"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 2}});
    let output = json!([{"type": "reasoning", "summary": [{"text": "hm"}]}, {"type": "message", "content": [{"text": "Hi"}, {"text": "!"}]}]);
    let response = json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "error": null, "output": output, "usage": usage});
    let mut events = vec![
        json!({"type": "response.created", "response": {"status": "in_progress", "error": null}}),
        json!({"type": "response.reasoning_summary_text.delta", "delta": "hm"}),
        json!({"type": "response.output_text.delta", "delta": "Hi"}),
        json!({"type": "response.output_text.done", "text": "Hi"}),
        json!({"type": "response.output_item.added", "item": {"type": "function_call", "name": "f"}}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{}"}),
    ];
    assert_eq!(fault(&stream(Api::Responses, &events)).unwrap().0, FaultKind::Truncated);
    events.push(json!({"type": "response.incomplete", "response": response}));
    let reply = stream(Api::Responses, &events);
    assert_eq!(
        (fault(&reply), reply.token_events, &*text(&reply), counts(&reply)),
        (None, 4, "hmHif{}", json!([9, 4, 7, 2]))
    );
    events[6] =
        json!({"type": "response.failed", "response": {"status": "failed", "error": {"message": "broke"}}});
    assert_eq!(fault(&stream(Api::Responses, &events)), Some((FaultKind::StreamError, "broke".into())));

    let reply = whole(Api::Responses, &response);
    assert_eq!((fault(&reply), reply.unstreamed_text, &*reply.text.unwrap().answer()), (None, true, "Hi!"));
}

#[test]
fn anthropic_thinking_and_tools_are_tokens_and_the_opening_output_count_is_ignored() {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 100, "output_tokens": 1});
    let delta = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        json!({"type": "ping"}),
        delta(json!({"type": "thinking_delta", "thinking": "hm"})),
        delta(json!({"type": "signature_delta", "signature": "abc"})),
        json!({"type": "content_block_start", "content_block": {"type": "tool_use", "name": "f", "input": {}}}),
        delta(json!({"type": "input_json_delta", "partial_json": "{}"})),
        json!({"type": "message_stop"}),
    ];
    let cut = stream(Api::Anthropic, &events);
    assert_eq!(
        (fault(&cut).unwrap().0, cut.token_events, counts(&cut)),
        (FaultKind::Truncated, 3, json!([123, 20, null, null]))
    );
    events[6] = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 30}});
    let reply = stream(Api::Anthropic, &events);
    assert_eq!((fault(&reply), counts(&reply), &*text(&reply)), (None, json!([123, 20, 30, null]), "hmf{}"));
    events[6] = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    assert_eq!(fault(&stream(Api::Anthropic, &events)), Some((FaultKind::StreamError, "Overloaded".into())));

    let message = json!({"type": "message", "content": [{"text": "a"}, {"text": "b"}], "stop_reason": "end_turn", "usage": usage});
    let reply = whole(Api::Anthropic, &message);
    assert_eq!((fault(&reply), &*text(&reply), counts(&reply)), (None, "ab", json!([123, 20, 1, null])));
}
