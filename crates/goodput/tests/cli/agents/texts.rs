//! The text of sessions that have real messages, or that carry the server's replies.

use serde_json::{Value, json};

use super::by_session;
use crate::mock::Mock;
use crate::{Place, figure};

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

#[test]
fn sessions_of_one_pass_share_their_recorded_system_prompt_and_two_passes_share_nothing() {
    // Each word is estimated as two tokens and counted by the server as one.
    let (system, question) = (["abcdefg"; 300].join(" "), ["hijklmn"; 100].join(" "));
    let conversation = |id: &str| {
        [
            json!({"conversation_id": id, "role": "user", "content": question, "system": system}),
            json!({"conversation_id": id, "role": "assistant", "content": "a"}),
            json!({"conversation_id": id, "role": "user", "content": question}),
        ]
    };
    let request = |at: u32| {
        let own = format!("{at}{}", &question[1..]);
        json!({"timestamp": at, "messages": [{"role": "system", "content": system}, {"role": "user", "content": own}]})
    };
    for (rows, each, ideal) in [
        (["a", "b", "c"].map(conversation).concat(), 2, (2.0 * 300.0 + 3.0 * 400.0) / (3.0 * 901.0)),
        ([0, 1, 2].map(request).into(), 1, 2.0 * 300.0 / (3.0 * 400.0)),
    ] {
        let mock = Mock::new(|request, wire| {
            let texts = request.body["messages"].as_array().unwrap().iter().map(|it| it["content"].as_str());
            wire.open()?;
            wire.tokens(1)?;
            wire.finish(Some((texts.flatten().flat_map(str::split_whitespace).count() as u64, 1)))
        });
        let place = with_lines(&rows);
        let flags = format!("--trace t.jsonl --concurrency 1 --requests {}", 6 * each);
        let report = place.run(&mock.url, &flags);
        let firsts: Vec<_> = mock.seen().into_iter().step_by(each).collect();
        assert!(firsts.iter().all(|first| first.prompt().ends_with(&system)));
        let systems: Vec<_> = firsts.iter().map(|first| first.prompt() == firsts[0].prompt()).collect();
        assert_eq!(systems, [true, true, true, false, false, false]);
        assert_ne!(firsts[0].body["messages"][1], firsts[1].body["messages"][1]);

        let forecast = place.json(&format!("run --dry-run {flags}"));
        for share in
            [figure(&report, "ideal_cache_hit_share"), forecast["ideal_cache_hit_share"].as_f64().unwrap()]
        {
            assert!((share - ideal).abs() < 0.005, "{share} for {ideal}");
        }
        assert_eq!(report["figures"]["ideal_cache_hit_share"]["evidence"], "estimated");
    }
}
