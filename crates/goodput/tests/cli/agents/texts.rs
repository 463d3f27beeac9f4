//! The text of sessions that have real messages, or that carry the server's replies.

use serde_json::{Value, json};

use super::by_session;
use crate::Place;
use crate::mock::Mock;

fn with_lines(rows: &[Value]) -> Place {
    let place = Place::new();
    place.write("t.jsonl", rows.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
    place
}

#[test]
fn long_recorded_messages_arrive_unchanged_after_a_salt_that_is_new_in_each_replay() {
    let long = |word: &str| format!("\"{word}\" 吞吐\\\n").repeat(100);
    let (question, answer, thought) = (long("why"), long("because"), long("hm"));
    let place = with_lines(&[
        json!({"conversation_id": "a", "turn": 1, "role": "user", "content": question}),
        json!({"conversation_id": "a", "turn": 2, "role": "assistant", "content": answer, "reasoning_content": thought}),
        json!({"conversation_id": "a", "turn": 3, "role": "user", "content": "And then?"}),
        json!({"conversation_id": "a", "turn": 4, "role": "assistant", "content": "No more."}),
    ]);
    let mock = Mock::healthy();
    place.run(&mock.url, "--trace t.jsonl --concurrency 1 --requests 4 --save-text");
    let mut salts = Vec::new();
    for sent in by_session(mock.seen()).into_values() {
        let messages = &sent[1].body["messages"];
        assert_eq!(sent[0].body["messages"], json!([messages[0]]));
        assert_eq!(
            messages[1],
            json!({"role": "assistant", "content": answer, "reasoning_content": thought})
        );
        assert_eq!(messages[2]["content"], "And then?");
        salts.push(sent[0].prompt().strip_suffix(&question).unwrap().to_owned());
    }
    assert!(salts.len() == 2 && salts[0] != salts[1], "{salts:?}");
    assert_eq!(place.records("end")[0]["prompt"], format!("{}{question}", salts[0]));
}

#[test]
fn a_turn_that_adds_to_a_conversation_carries_the_same_history_and_the_live_reply() {
    let row =
        |tokens: u32| json!({"session_id": "a", "delay": 1, "input_length": tokens, "output_length": 2});
    for (flags, lengths) in [
        ("--trace t.jsonl", [900, 2, 700, 2, 500]),
        ("--turns 3 --input-tokens 5000", [5000, 2, 5000, 2, 5000]),
    ] {
        let (place, mock) = (with_lines(&[row(900), row(700), row(500)]), Mock::healthy());
        place.run(&mock.url, &format!("{flags} --concurrency 1 --requests 6 --output-tokens 2"));
        let sessions: Vec<_> = by_session(mock.seen()).into_values().collect();
        for sent in &sessions {
            let last = sent[2].body["messages"].as_array().unwrap();
            let texts: Vec<_> = last.iter().map(|it| it["content"].as_str().unwrap()).collect();
            assert_eq!(texts.iter().map(|text| text.split_whitespace().count()).collect::<Vec<_>>(), lengths);
            assert_eq!((&sent[1].body["messages"], texts[1]), (&json!(last[..3]), " a a"));
            assert!(!texts[0].starts_with(texts[2]) && !texts[2].starts_with(texts[4]));
        }
        assert!(sessions[0][0].shares_with(&sessions[1][0]) < 3);
    }
}
