//! Token counts under each server's convention, and fields that are not understood.

use goodput_wire::Reply;
use ledger::{Api, CountSource, OutputTokens, Quirk};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{DONE, chat, decode, decode_as, delta, response};

/// Twenty token events, a finish reason, and this usage.
fn events(model: &str, usage: &Value) -> Vec<Value> {
    let mut events = vec![delta(json!({"content": " a"})); 20];
    events.push(json!({"model": model, "choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}));
    events.push(DONE);
    events
}

fn with_usage(usage: &Value) -> Reply {
    decode([&response(&events("m", usage))[..]])
}

/// Input, cached, output and reasoning.
fn counts(reply: &Reply) -> Value {
    json!([reply.usage.input, reply.usage.cached, reply.usage.output, reply.usage.reasoning])
}

#[test]
fn reasoning_and_cached_tokens_count_once_wherever_the_server_puts_them() {
    let reasoning = json!({"reasoning_tokens": 60});
    let cached = json!({"cached_tokens": 90});
    for (usage, expected) in [
        (
            json!({"prompt_tokens": 10, "completion_tokens": 80, "total_tokens": 90, "completion_tokens_details": reasoning}),
            json!([10, null, 80, 60]),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 80, "total_tokens": 150, "completion_tokens_details": reasoning}),
            json!([10, null, 140, 60]),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 20, "reasoning_tokens": 60}),
            json!([10, null, 80, 60]),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 120, "prompt_tokens_details": cached}),
            json!([100, 90, 20, null]),
        ),
        (
            json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_cache_hit_tokens": 64, "prompt_cache_miss_tokens": 36}),
            json!([100, 64, 20, null]),
        ),
        (
            json!({"input_tokens": 10.0, "output_tokens": "20", "total_time": 0.4}),
            json!([10, null, 20, null]),
        ),
    ] {
        let reply = with_usage(&usage);
        assert_eq!((counts(&reply), reply.quirks), (expected, vec![]), "{usage}");
    }
}

#[test]
fn a_total_beyond_its_parts_is_thinking_from_gemini_and_is_named_from_any_other() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 90});
    assert_eq!(counts(&chat(&events("gemini-2.5-flash", &usage))), json!([10, null, 80, 60]));
    let other = with_usage(&usage);
    assert_eq!(counts(&other), json!([10, null, 20, null]));
    assert_eq!(other.quirks, [Quirk::UnknownField("usage.total_tokens".into())]);

    let usage = json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 90, "draft_tokens": 60});
    assert_eq!(with_usage(&usage).quirks, [Quirk::UnknownField("usage.draft_tokens".into())]);
    let part = json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30, "draft_tokens": 6});
    assert_eq!(with_usage(&part).quirks, []);
}

#[test]
fn a_count_that_cannot_be_true_is_unknown() {
    for (usage, expected) in [
        (
            json!({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}),
            json!([null, null, null, null]),
        ),
        (json!({"prompt_tokens": -1, "completion_tokens": 2.5}), json!([null, null, null, null])),
        (json!({"prompt_tokens": 10, "completion_tokens": 1}), json!([10, null, null, null])),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 20, "cached_tokens": 50}),
            json!([null, null, 20, null]),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30, "reasoning_tokens": 60}),
            json!([10, null, 20, null]),
        ),
    ] {
        let reply = with_usage(&usage);
        assert_eq!((reply.verdict(), counts(&reply)), (None, expected), "{usage}");
        assert_eq!(reply.output().unwrap().tokens.0, 20, "{usage}");
    }
    let placeholder = with_usage(&json!({"prompt_tokens": 10, "completion_tokens": 1}));
    assert_eq!(placeholder.output().unwrap().source, CountSource::Events);
    assert_eq!(placeholder.quirks, [Quirk::ImpossibleCount("output".into())]);
}

#[test]
fn a_count_far_beyond_both_the_limit_and_the_text_is_unknown() {
    // The text has 40 bytes.
    for (stated, reasoning, limit, expected) in
        [(210, 0, 20, 20), (210, 190, 20, 210), (210, 0, 210, 210), (40, 0, 1, 40)]
    {
        let mut reply = with_usage(&json!({"completion_tokens": stated, "reasoning_tokens": reasoning}));
        reply.drop_inflated_count(OutputTokens(limit));
        assert_eq!(
            (reply.output().unwrap().tokens.0, reply.quirks.is_empty()),
            (expected, expected == stated)
        );
    }
}

#[test]
fn zeros_after_the_servers_counts_do_not_replace_them() {
    let mut events = events("m", &json!({"prompt_tokens": 10, "completion_tokens": 35}));
    events.insert(21, json!({"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}));
    let reply = decode([&response(&events)[..]]);
    assert_eq!((counts(&reply), reply.quirks), (json!([10, null, 35, null]), vec![]));
}

#[test]
fn streamed_reasoning_is_output_even_where_the_total_leaves_it_out() {
    for (thoughts, stated, reasoning, expected) in [
        (60, 20, Some(60), (80, CountSource::Usage)),
        (10, 20, Some(10), (30, CountSource::Usage)),
        (10, 30, Some(10), (30, CountSource::Usage)),
        (60, 20, None, (80, CountSource::Events)),
        // A gateway has split each token in two.
        (60, 40, None, (40, CountSource::Usage)),
    ] {
        let usage = json!({"prompt_tokens": 5, "completion_tokens": stated, "total_tokens": 5 + stated, "reasoning_tokens": reasoning});
        let events = [vec![delta(json!({"reasoning": "hm"})); thoughts], events("m", &usage)].concat();
        let output = decode([&response(&events)[..]]).output().unwrap();
        assert_eq!((output.tokens.0, output.source), expected, "{usage}");
    }
}

#[test]
fn anthropic_thinking_is_counted_or_else_noted() {
    let reply = |usage: Value| {
        let events = [
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 50}}}),
            json!({"type": "content_block_delta", "delta": {"type": "signature_delta", "signature": "c2ln"}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Hi"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        ];
        decode_as(Api::Anthropic, [&response(&events)[..]])
    };
    let counted = reply(json!({"output_tokens": 100, "output_tokens_details": {"thinking_tokens": 80}}));
    assert_eq!((counts(&counted), counted.quirks), (json!([55, 50, 100, 80]), vec![]));
    let uncounted = reply(json!({"input_tokens": 5, "output_tokens": 100}));
    assert_eq!(
        (counts(&uncounted), uncounted.quirks),
        (json!([55, 50, 100, null]), vec![Quirk::WithheldReasoning])
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_unknown_field_never_adds_a_token_or_completes_a_reply(
        name in "x_[a-z]{1,6}(_tokens)?",
        value in prop_oneof![any::<u16>().prop_map(Value::from), "[a-z ]{0,8}".prop_map(Value::from), Just(json!({"text": "stop"}))],
        place in prop::sample::select(vec!["", "/choices/0", "/choices/0/delta", "/usage"]),
        length in 1..=22usize,
    ) {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 20});
        let plain = &events("m", &usage)[..length];
        let mut changed = plain.to_vec();
        for object in changed.iter_mut().filter_map(|event| event.pointer_mut(place)?.as_object_mut()) {
            object.insert(name.clone(), value.clone());
        }
        let [plain, changed] = [plain, &changed].map(|events| decode([&response(events)[..]]));
        let outcome = |reply: &Reply| (reply.verdict(), reply.output(), reply.token_events, counts(reply));
        prop_assert_eq!(outcome(&changed), outcome(&plain));
    }
}
