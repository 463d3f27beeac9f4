//! Where reasoning ends and the answer begins, however the server sends the two.

use goodput_wire::{RawText, ReplyDecoder};
use ledger::{Api, Quirk};
use serde_json::{Value, json};

use crate::{chat, delta, response, text};

/// Feeds one event a read. Gives the number of token events, and which event began the answer.
fn answer_begins(events: impl IntoIterator<Item = String>) -> (u32, Option<usize>) {
    let mut decoder = ReplyDecoder::new(Api::Chat, Some(RawText::default()));
    decoder.feed(&response(&[]));
    let mut first = None;
    for (index, event) in events.into_iter().enumerate() {
        let read = decoder.feed(format!("data: {event}\n\n").as_bytes());
        first = first.filter(|_| !read.ends_false_answer).or(read.answered.then_some(index));
    }
    (decoder.into_reply().token_events, first)
}

fn of_deltas(deltas: &[Value]) -> (u32, Option<usize>) {
    answer_begins(deltas.iter().map(|fields| delta(fields.clone()).to_string()))
}

#[test]
fn text_between_think_tags_is_reasoning_however_it_is_split() {
    for (texts, expected) in [
        (&["<think>", "hm", "</think>", "\n\n", "Hi"][..], Some(4)),
        (&["\n", "<th", "ink>", "a < b", "</", "think", ">Hi", "!"], Some(6)),
        (&["<think>hm</think>Hi"], Some(0)),
        (&["The template opened it", "</think>", "Hi"], Some(2)),
        (&["[THINK]", "hm", "[/THINK]", "Hi"], Some(3)),
        (&["<thought>", "hm", "</thought>", "Hi", "</thought>"], Some(3)),
        (&["◁", "think▷", "hm", "◁", "/think", "▷", "Hi"], Some(6)),
        (
            &["<|channel|>", "analysis", "<|message|>hm<|end|>", "<|channel|>", "final", "<|message|>", "Hi"],
            Some(6),
        ),
        (&["<think>", "cut off by the limit"], None),
        (&["<", "html>", "a <think> tag"], Some(0)),
        (&["[", "1, 2]"], Some(0)),
        (&["吞吐", "<", "量"], Some(0)),
    ] {
        let events = || texts.iter().map(|text| delta(json!({"content": text})).to_string());
        assert_eq!(answer_begins(events()), (texts.len() as u32, expected), "{texts:?}");
        // Servers written in Go escape the brackets.
        let escaped = events()
            .map(|event| event.replace('<', "\\u003c").replace('>', "\\u003e").replace('◁', "\\u25c1"));
        assert_eq!(answer_begins(escaped).1, expected, "{texts:?}");
    }
}

#[test]
fn a_tag_is_only_text_where_the_server_separates_reasoning_itself() {
    let deltas = [json!({"reasoning": "hm"}), json!({"content": "Write "}), json!({"content": "</think>"})];
    assert_eq!(of_deltas(&deltas), (3, Some(1)));
}

#[test]
fn reasoning_is_read_from_lists_of_parts_and_under_its_other_names() {
    for reasoning in [
        json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]}),
        json!({"content": [{"type": "thinking", "thinking": "hm"}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "text": "hm"}]}),
        json!({"reasoning": "hm", "reasoning_details": [{"type": "reasoning.text", "text": "hm"}]}),
        json!({"thinking": "hm"}),
        json!({"reasoning_text": "hm"}),
    ] {
        let answer = json!({"content": [{"type": "text", "text": "H"}, {"type": "text", "text": "i"}]});
        let deltas = [reasoning.clone(), reasoning, answer.clone(), answer];
        assert_eq!(of_deltas(&deltas), (4, Some(2)), "{deltas:?}");
        assert_eq!(text(&chat(&deltas.map(delta))), "hmhmHiHi");
    }
}

#[test]
fn an_event_that_holds_only_what_is_not_understood_is_named() {
    let quirks = |fields: Value| chat(&[delta(fields.clone()), delta(fields)]).quirks;
    let named = |name: &str| [Quirk::UnknownField(name.into())];
    assert_eq!(quirks(json!({"content": null, "audio": {"transcript": "Hi"}})), named("delta.audio"));
    assert_eq!(quirks(json!({"content": [{"type": "picture"}]})), named("content[type=picture]"));
    assert_eq!(quirks(json!({"role": "assistant", "content": "", "refusal": null, "token_id": 5})), []);
    let plain = chat(&[delta(json!({"role": "assistant", "type": "text", "id": "a", "function_call": ""}))]);
    assert_eq!((plain.quirks, plain.fault), (vec![], None));
}
