//! Tool calls, in each of the ways that servers stream them.

use goodput_wire::{RawText, Reply, ReplyDecoder};
use ledger::Api;
use serde_json::{Value, json};

use crate::{chat, decode_however_split_as, delta, response};

/// Each call as its id, name and arguments.
fn calls(reply: &Reply) -> Vec<String> {
    let calls = reply.text.as_ref().unwrap().calls();
    calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
}

fn part(index: Option<u32>, id: &str, name: &str, arguments: &str) -> Value {
    delta(
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
    )
}

fn whole(api: Api, body: &Value) -> Reply {
    decode_however_split_as(api, format!("HTTP/1.1 200 OK\r\n\r\n{body}").as_bytes())
}

#[test]
fn interleaved_fragments_go_to_their_own_calls_and_the_text_stays_apart() {
    let more = |index, text| part(Some(index), "", "", text);
    let reply = chat(&[
        delta(json!({"content": "Let me look."})),
        part(Some(0), "a", "read", ""),
        more(0, "{\"n\":"),
        more(0, "1"),
        part(Some(1), "b", "list", "{\"dir\":\"吞"),
        more(0, "2"),
        more(1, "吐"),
        more(1, "\\n\"}"),
        more(0, "}"),
    ]);
    assert_eq!(calls(&reply), [r#"a read {"n":12}"#, r#"b list {"dir":"吞吐\n"}"#]);
    assert_eq!((reply.token_events, &*reply.text.unwrap().answer()), (9, "Let me look."));
}

#[test]
fn calls_are_told_apart_where_the_index_does_not_tell() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    for (index, ids) in [(None, ["a", "b"]), (Some(0), ["a", "b"]), (None, ["", ""]), (Some(0), ["a", "a"])] {
        let reply = chat(&[part(index, ids[0], "f", one), part(index, ids[1], "f", two)]);
        assert_eq!(
            calls(&reply),
            [format!("{} f {one}", ids[0]), format!("{} f {two}", ids[1])],
            "{index:?}"
        );
    }
}

#[test]
fn a_name_or_an_id_that_comes_again_starts_no_new_call() {
    for (id, name) in [("a", "f"), ("a", ""), ("", "f"), ("other", "")] {
        let reply = chat(&[part(Some(0), "a", "f", r#"{"n":{}"#), part(Some(0), id, name, "}")]);
        assert_eq!(calls(&reply), [r#"a f {"n":{}}"#], "{id} {name}");
    }
    let reply =
        chat(&[part(Some(0), "a", "read", ""), part(Some(0), "", "_file", ""), part(Some(0), "", "", "{}")]);
    assert_eq!(calls(&reply), ["a read_file {}"]);
    let single = json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}});
    assert_eq!(calls(&chat(&[delta(json!({"tool_calls": single}))])), ["a f {}"]);
    let older = |function| delta(json!({"function_call": function}));
    assert_eq!(calls(&chat(&[older(json!({"name": "f"})), older(json!({"arguments": "{}"}))])), [" f {}"]);
}

#[test]
fn one_event_may_hold_several_calls_with_objects_and_a_signature() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let both = json!([
        {"id": "a", "function": {"name": "f", "arguments": "{}"}, "extra_content": signature},
        {"id": "b", "function": {"name": "g", "arguments": {"n": 1}}},
    ]);
    let body = json!({"choices": [{"message": {"content": null, "tool_calls": both}, "finish_reason": "tool_calls"}]});
    for reply in [chat(&[delta(json!({"tool_calls": both}))]), whole(Api::Chat, &body)] {
        assert_eq!(calls(&reply), ["a f {}", r#"b g {"n":1}"#]);
        assert_eq!(reply.text.unwrap().calls()[0].extra.as_ref(), Some(&signature));
    }
}

#[test]
fn anthropics_calls_are_its_tool_use_blocks_and_not_the_servers_own() {
    let block = |kind, id, input: Value| json!({"type": kind, "id": id, "name": "f", "input": input});
    let start =
        |index: u32, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index: u32, text| json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": text}});
    let events = [
        start(0, block("server_tool_use", "s", json!({}))),
        more(0, "{}"),
        start(1, block("tool_use", "a", json!({}))),
        more(1, "{\"n\":"),
        more(1, "1"),
        more(1, "}"),
        start(2, block("tool_use", "b", json!({}))),
        more(2, ""),
    ];
    let content = [
        json!({"type": "text", "text": "Hi"}),
        block("tool_use", "a", json!({"n": 1})),
        block("tool_use", "b", json!({})),
    ];
    let message = json!({"type": "message", "content": content, "stop_reason": "tool_use"});
    for reply in
        [decode_however_split_as(Api::Anthropic, &response(&events)), whole(Api::Anthropic, &message)]
    {
        assert_eq!(calls(&reply), [r#"a f {"n":1}"#, "b f {}"]);
    }
}

#[test]
fn a_responses_item_that_repeats_its_call_is_neither_a_token_nor_another_call() {
    let item = |id, arguments| json!({"type": "function_call", "id": "fc", "call_id": id, "name": "f", "arguments": arguments});
    for indexes in [[Some(1), Some(2)], [None, None]] {
        let event = |kind, at: usize, item| json!({"type": format!("response.output_item.{kind}"), "output_index": indexes[at], "item": item});
        let more = |text| json!({"type": "response.function_call_arguments.delta", "output_index": indexes[0], "delta": text});
        let events = [
            event("added", 0, item("a", "")),
            more("{\"n\":"),
            more("1}"),
            event("added", 1, item("b", "")),
            event("done", 0, item("a", r#"{"n":1}"#)),
            event("done", 1, item("b", r#"{"n":2}"#)),
        ];
        let reply = decode_however_split_as(Api::Responses, &response(&events));
        assert_eq!(calls(&reply), [r#"a f {"n":1}"#, r#"b f {"n":2}"#]);
        assert_eq!(reply.token_events, 4);
    }
    let body = json!({"status": "completed", "output": [item("a", "{}"), item("b", "{}")]});
    assert_eq!(calls(&whole(Api::Responses, &body)), ["a f {}", "b f {}"]);
}

#[test]
fn a_fragment_of_arguments_costs_no_allocation_of_its_own() {
    let mut decoder = ReplyDecoder::new(Api::Chat, Some(RawText::default()));
    decoder.feed(&response(&[part(Some(0), "a", "f", "{")]));
    let events: String = [("", "x"), ("", "\""), ("a", "y")]
        .map(|(id, text)| format!("data: {}\n\n", part(Some(0), id, "", text)))
        .concat();
    let counted = allocation_counter::measure(|| {
        assert_eq!((0..1000).map(|_| decoder.feed(events.as_bytes()).token_events).sum::<u32>(), 3000)
    });
    // The buffer doubles as it fills.
    assert!(counted.count_total < 20, "{}", counted.count_total);
}
