//! Prompts in the layouts that are published, as the server receives them.

use serde_json::{Value, json};

use super::{lines, sent};
use crate::mock::Mock;
use crate::{Place, assert_mentions, findings};

/// The bodies that a file's rows are sent as. No column of it may be left unread.
fn bodies(name: &str, contents: &str) -> Vec<Value> {
    let place = Place::new();
    place.write(name, contents);
    let (report, seen) = sent(&place, &format!("--dataset {name} --in-order"));
    assert!(!findings(&report).contains(&"unread_columns"), "{}", report["findings"]);
    seen.into_iter().map(|request| request.body).collect()
}

/// Each request as `role: text` for each message. `…` stands for a reply of the server's.
fn scripts(rows: impl IntoIterator<Item = Value>) -> Vec<String> {
    let line = |message: &Value| {
        let text = message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or("call");
        format!(
            "{}: {}",
            &message["role"].as_str().unwrap()[..1],
            if text.starts_with(" a") { "…" } else { text }
        )
    };
    let script =
        |body: &Value| body["messages"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(" | ");
    bodies("d.jsonl", &lines(rows)).iter().map(script).collect()
}

#[test]
fn what_other_columns_add_to_a_prompt_is_sent() {
    let rows = [
        json!({"question": "Who left?", "passage": "Ana left.", "title": "Exits", "answer": "Ana"}),
        json!({"question": "Who?", "instruction": "Be kind.", "documents": ["One.", "Two."]}),
        json!({"instruction": "Again.", "history": [["Count.", "1 2"]], "system": "Obey."}),
        json!({"query": "More?", "history": ["Some?", "Here."]}),
        json!({"input": "", "context": "A long report.", "length": 3, "_id": "x"}),
        json!({"messages": [{"role": "user", "content": [{"type": "text", "value": "Hi."}], "loss_weight": 0}]}),
        json!({"ctx": "She sits. He", "ctx_a": "She sits.", "endings": ["waves.", "melts."], "label": "0"}),
    ];
    let expected = [
        "u: Ana left.\n\nWho left?",
        "u: Be kind.\n\nOne.\n\nTwo.\n\nWho?",
        "s: Obey. | u: Count. | a: 1 2 | u: Again.",
        "u: Some? | a: Here. | u: More?",
        "u: A long report.",
        "u: Hi.",
        "u: She sits. He\nA. waves.\nB. melts.\nAnswer with the letter.",
    ];
    assert_eq!(scripts(rows), expected);
}

#[test]
fn turns_carry_the_earlier_ones_whether_they_are_listed_or_are_rows() {
    let expected = ["u: One?", "u: One? | a: … | u: Two?"];
    assert_eq!(scripts([json!({"turns": [{"text": "One?"}, {"text": "Two?", "delay": 1}]})]), expected);
    assert_eq!(
        scripts([json!({"conversation": [{"human": "One?", "assistant": "1"}, {"human": "Two?"}]})]),
        expected
    );
    assert_eq!(scripts(["One?", "Two?"].map(|text| json!({"session_id": 7, "text": text}))), expected);
    let said = [("user", "One?"), ("assistant", "1"), ("user", "Two?")];
    assert_eq!(
        scripts(said.map(|(role, text)| json!({"conversation_id": "c", "role": role, "content": text}))),
        expected
    );

    for key in ["sender", "author", "type"] {
        assert_eq!(
            scripts(said.map(|(role, text)| json!({"chat_id": 1, key: role, "text": text}))),
            expected
        );
        let messages = said.map(|(role, text)| json!({key: role, "content": text}));
        assert_eq!(scripts([json!({"messages": messages})]), ["u: One? | a: 1 | u: Two?"]);
    }

    let tree = [
        (1, None, "prompter", "Root?"),
        (2, Some(1), "assistant", "Left"),
        (3, Some(1), "assistant", "Right"),
        (4, Some(3), "prompter", "Leaf?"),
    ];
    let rows = tree.map(
        |(id, parent, role, text)| json!({"message_id": id, "parent_id": parent, "role": role, "text": text}),
    );
    assert_eq!(scripts(rows), ["u: Root?", "u: Root? | a: Right | u: Leaf?"]);
}

#[test]
fn a_turn_has_its_own_limit_and_waits_its_delay() {
    let place = Place::new();
    let before = json!([{"text": "a", "output_length": 3}, {"text": "b", "output_length": 5, "delay": 150}]);
    let after =
        json!([{"text": "a", "output_length": 3, "delay_seconds": 0.15}, {"text": "b", "output_length": 5}]);
    for turns in [before, after] {
        place.write("d.jsonl", json!({"turns": turns}).to_string());
        let (_, seen) = sent(&place, "--dataset d.jsonl");
        assert_eq!((seen[0].limit(), seen[1].limit()), (3, 5));
        assert!((seen[1].at - seen[0].at).as_millis() >= 150);
    }
}

#[test]
fn every_tool_result_answers_the_recorded_call_before_it() {
    let said = [
        ("human", "Rain?"),
        ("function_call", r#"{"name": "sky", "arguments": {"day": 1}}"#),
        ("observation", "dry"),
        ("gpt", "No."),
        ("human", "Sure?"),
    ];
    let row = json!({"conversations": said.map(|(from, value)| json!({"from": from, "value": value})), "tools": r#"[{"name": "sky"}]"#});
    assert_eq!(
        scripts([row.clone()]),
        ["u: Rain?", "u: Rain? | a: call | t: dry", "u: Rain? | a: call | t: dry | a: … | u: Sure?"]
    );
    let part = |kind, value| json!([{"type": kind, "value": value}]);
    let said = [
        ("user", "text", "Rain?"),
        ("assistant", "tool_call", r#"{"name": "sky"}"#),
        ("tool", "text", "dry"),
    ];
    let messages = said.map(|(role, kind, value)| json!({"role": role, "content": part(kind, value)}));
    assert_eq!(scripts([json!({"messages": messages})]), ["u: Rain? | a: call | t: dry"]);

    let last = bodies("d.jsonl", &row.to_string()).pop().unwrap();
    let call = &last["messages"][1]["tool_calls"][0];
    assert_eq!(call["function"], json!({"name": "sky", "arguments": r#"{"day":1}"#}));
    assert!(call["id"].is_string() && call["id"] == last["messages"][2]["tool_call_id"]);
    assert_eq!(last["tools"], json!([{"type": "function", "function": {"name": "sky"}}]));
}

#[test]
fn a_table_gives_its_settings_and_lists_as_json_would() {
    let table = ",prompt,Max output tokens,temperature,history\n0,Go on.,7,0.5,\"[['It\\'s late', \"\"Isn't it\"\"]]\"\n";
    let body = &bodies("d.csv", table)[0];
    assert_eq!((&body["max_tokens"], &body["temperature"]), (&json!(7), &json!(0.5)));
    assert_eq!([0, 1].map(|at| &body["messages"][at]["content"]), ["It's late", "Isn't it"]);
}

#[test]
fn a_first_record_that_describes_the_file_is_no_prompt() {
    assert_eq!(
        scripts([json!({"name": "set", "version": 2}), json!({"id": 1, "prompt": "Hi."})]),
        ["u: Hi."]
    );
}

#[test]
fn an_image_is_sent_or_refused_by_name() {
    let url = "data:image/png;base64,AAAA";
    let parts = json!([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What?"}]);
    let row = json!({"prompt": "What?", "image": url, "image_id": 4}).to_string();
    assert_eq!(bodies("d.jsonl", &row)[0]["messages"][0]["content"], parts);

    let (place, mock) = (Place::new(), Mock::healthy());
    let message = |content: Value| json!({"messages": [{"role": "user", "content": content}]});
    for (row, flags, phrase) in [
        (json!({"prompt": "What?", "image": "cat.png"}), "", "cat.png"),
        (json!({"prompt": "What?", "audio": {"bytes": "AAAA"}}), "", "ignore=audio"),
        (json!({"turns": [{"text": "What?", "videos": ["a.mp4"]}]}), "", "ignore=videos"),
        (message(json!([{"type": "image"}])), "", "`image`"),
        (message(parts), "--api completions", "`image_url`"),
    ] {
        place.write("d.jsonl", row.to_string());
        let error = place.error(&Place::run_flags(&mock.url, &format!("--dataset d.jsonl {flags}")), 2);
        assert_mentions(&error, &["row 1", phrase]);
    }
    assert!(mock.seen().is_empty());
}

#[test]
fn rows_that_cannot_be_joined_are_refused() {
    let place = Place::new();
    for (table, phrase) in [
        ("role,text\nuser,Hi\nassistant,Hello\n", "which conversation"),
        ("id,parent_id,role,text\n1,2,user,Hi\n2,1,assistant,Hello\n", "forms a loop"),
        ("id,prompt\n1,\n2,Hi\n", "no prompt"),
    ] {
        place.write("d.csv", table);
        assert_mentions(&place.error("run --dry-run --dataset d.csv", 2), &[phrase]);
    }
}

#[test]
fn a_note_says_that_an_id_has_joined_prompts() {
    let place = Place::new();
    place.write("d.csv", "Session,prompt\n1,One?\n1,Two?\n");
    let notes = |flags: &str| {
        String::from_utf8(place.output(&format!("run --dry-run --dataset d.csv {flags}")).stderr).unwrap()
    };
    assert_mentions(&notes(""), &["ignore=Session"]);
    assert!(!notes("--map ignore=Session").contains("one conversation"));
}
