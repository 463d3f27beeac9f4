//! The server's own calls and recorded ones, as later requests carry them.

use serde_json::{Value, json};

use super::strict::{Said, read, strict_server};
use super::{APIS, call, run, schema, tools, with_rows};
use crate::{Place, bridge, findings};

const A: &str = r#"{"path":"a.py"}"#;
const B: &str = r#"{"path":"b.py"}"#;

/// The history of the last of so many requests, which must be the same in every API.
fn last_history(place: &Place, flags: &str, replies: &[Said], requests: usize) -> Vec<String> {
    let [chat, others @ ..] = APIS.map(|api| {
        let (report, seen) = run(place, &format!("--api {api} {flags}"), replies);
        assert_eq!(seen.len(), requests, "{api}");
        assert!(seen.iter().all(|request| request.body["tools"][0].is_object()), "{api}");
        assert!(!findings(&report).contains(&"unread_columns"), "{}", report["findings"]);
        read(&seen[requests - 1]).unwrap()
    });
    assert_eq!(others, [chat.clone(), chat.clone()]);
    chat
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn result(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

fn calling(calls: &[Value]) -> Value {
    json!({"role": "assistant", "content": null, "tool_calls": calls})
}

/// Two files are read side by side, and their results come in the other order.
fn recorded() -> Vec<Value> {
    let calls = [call("x", "read_file", A), call("y", "read_file", B)];
    vec![user("Compare."), calling(&calls), result("y", "two"), result("x", "one")]
}

fn both_read() -> Vec<String> {
    let lines = [
        format!("call read_file{A}"),
        format!("call read_file{B}"),
        format!("read_file{B} = two"),
        format!("read_file{A} = one"),
    ];
    ["user: Compare.".into()].into_iter().chain(lines).collect()
}

#[test]
fn recorded_results_answer_the_servers_own_calls_of_the_same_tools() {
    let place = with_rows([json!({"messages": recorded(), "tools": tools()})]);
    let said: Said = (
        "Looking.",
        &[["functions.read_file:0", "read_file", r#"{"path":"c.py"}"#], ["live2", "read_file", A]],
    );
    let expected = [
        "user: Compare.",
        "assistant: Looking.",
        r#"call read_file{"path":"c.py"}"#,
        r#"call read_file{"path":"a.py"}"#,
        r#"read_file{"path":"c.py"} = two"#,
        r#"read_file{"path":"a.py"} = one"#,
    ];
    assert_eq!(last_history(&place, "--dataset rows.jsonl --turns 10", &[said], 2), expected);
    let (_, seen) = run(&place, "--dataset rows.jsonl --turns 10", &[said]);
    assert_eq!(seen[1].body["messages"][1]["tool_calls"][1], call("live2", "read_file", A));
}

#[test]
fn recorded_results_answer_the_recorded_calls_when_the_server_does_otherwise() {
    let place = with_rows([json!({"messages": recorded(), "tools": tools()})]);
    let others: [Said; 3] =
        [("No.", &[]), ("", &[["a", "read_file", A]]), ("", &[["a", "read_file", A], ["b", "now", ""]])];
    for said in others {
        assert_eq!(last_history(&place, "--dataset rows.jsonl --turns 10", &[said], 2), both_read());
    }
}

#[test]
fn a_call_that_nothing_recorded_gets_a_result_even_if_it_is_broken_or_has_no_id_of_its_own() {
    let place = with_rows([json!({"turns": ["One.", "Two.", "Three."], "tools": tools()})]);
    let replies: [Said; 2] =
        [("", &[["same", "now", ""]]), ("", &[["same", "read_file", "{\"pa"], ["", "now", "{}"]])];
    let broken = r#"read_file{"invalid_json":"{\"pa"}"#;
    let expected = format!(
        "user: One.|call now{{}}|now{{}} = ok|assistant: …|user: Two.|call {broken}|call now{{}}|{broken} = ok|now{{}} = ok|\
         assistant: …|user: Three."
    );
    assert_eq!(last_history(&place, "--dataset rows.jsonl", &replies, 3).join("|"), expected);
}

#[test]
fn a_failed_request_leaves_no_call_unanswered() {
    let more = [json!({"role": "assistant", "content": "Same."}), user("Sure?")];
    let place = with_rows([json!({"conversations": ([recorded(), more.into()].concat()), "tools": tools()})]);
    let mock = strict_server(vec![("fail", &[]); 2]);
    assert_eq!(bridge(&place.run(&mock.url, "--dataset rows.jsonl"))[..3], [3, 1, 2]);
    assert_eq!(
        read(&mock.seen()[2]).unwrap(),
        [both_read(), vec!["assistant: …".into(), "user: Sure?".into()]].concat()
    );
}

fn anthropic_row() -> Value {
    let using =
        |id, path| json!({"type": "tool_use", "id": id, "name": "read_file", "input": {"path": path}});
    let thinking = json!({"type": "thinking", "thinking": "Both.", "signature": "c2ln"});
    let results = json!([
        {"type": "tool_result", "tool_use_id": "y", "content": [{"type": "text", "text": "two"}], "is_error": true},
        {"type": "tool_result", "tool_use_id": "x", "content": "one", "cache_control": {"type": "ephemeral"}},
    ]);
    json!({
        "messages": [
            user("Compare."),
            {"role": "assistant", "content": [thinking, using("x", "a.py"), using("y", "b.py")]},
            {"role": "user", "content": results},
        ],
        "tools": [{"name": "read_file", "input_schema": schema(), "cache_control": {"type": "ephemeral"}}],
        "tool_choice": {"type": "tool", "name": "read_file", "disable_parallel_tool_use": true},
    })
}

#[test]
fn calls_recorded_in_any_apis_form_reach_every_api_in_its_own() {
    let item = |id, arguments| json!({"type": "function_call", "call_id": id, "id": "fc", "name": "read_file", "arguments": arguments});
    let output = |id, text| json!({"type": "function_call_output", "call_id": id, "output": text});
    let gemini_call =
        |id, path| json!({"functionCall": {"id": id, "name": "read_file", "args": {"path": path}}});
    let gemini_result =
        |id, text| json!({"functionResponse": {"id": id, "name": "read_file", "response": text}});
    let rows = [
        json!({"messages": recorded(), "tools": tools()}),
        anthropic_row(),
        json!({"input": [user("Compare."), item("x", A), item("y", B), output("y", "two"), output("x", "one")],
               "tools": [{"type": "function", "name": "read_file", "parameters": schema()}]}),
        json!({"contents": [
                  {"role": "user", "parts": [{"text": "Compare."}]},
                  {"role": "model", "parts": [gemini_call("x", "a.py"), gemini_call("y", "b.py")]},
                  {"role": "user", "parts": [gemini_result("y", "two"), gemini_result("x", "one")]}],
               "tools": [{"functionDeclarations": [{"name": "read_file", "parameters": {"type": "OBJECT"}}]}]}),
    ];
    for row in rows {
        let place = with_rows([row.clone()]);
        assert_eq!(last_history(&place, "--dataset rows.jsonl", &[], 1), both_read(), "{row}");
        assert_eq!(last_history(&place, "--dataset rows.jsonl --turns 9", &[], 2), both_read(), "{row}");
    }
}

#[test]
fn results_with_no_ids_go_by_their_tools_name_or_else_in_order() {
    let bare = |name, arguments: Value| json!({"function": {"name": name, "arguments": arguments}});
    let named = |name, text| json!({"role": "tool", "tool_name": name, "content": text});
    let calls = calling(&[bare("read_file", json!({"path": "a.py"})), bare("now", json!({}))]);
    let ollama = json!({"messages": [user("Go."), calls, named("now", "noon"), named("read_file", "one")], "tools": tools()});
    let history = last_history(&with_rows([ollama]), "--dataset rows.jsonl", &[], 1);
    assert_eq!(history[3..], ["now{} = noon".into(), format!("read_file{A} = one")]);

    let said = [
        ("human", "Go."),
        ("function_call", r#"{"name": "read_file", "arguments": {"path": "a.py"}}"#),
        ("function_call", r#"{"name": "now"}"#),
        ("observation", r#"["one", "noon"]"#),
    ];
    let sharegpt = json!({"conversations": said.map(|(from, value)| json!({"from": from, "value": value})), "tools": tools().to_string()});
    let history = last_history(&with_rows([sharegpt]), "--dataset rows.jsonl", &[], 2);
    assert_eq!(history[3..], [format!("read_file{A} = one"), "now{} = noon".into()]);
}

#[test]
fn a_recording_that_lacks_a_result_or_a_call_is_made_valid() {
    let messages = [user("Go."), calling(&[call("x", "now", "")]), user("Stop."), result("gone", "late")];
    let place = with_rows([json!({"messages": messages, "tools": tools()})]);
    let expected = ["user: Go.", "call now{}", "now{} = ok", "user: Stop.", "user: late"];
    assert_eq!(last_history(&place, "--dataset rows.jsonl", &[], 1), expected);
}

#[test]
fn anthropics_own_fields_reach_only_its_api_and_each_api_gets_its_own_tool_choice() {
    let (row, place) = (anthropic_row(), with_rows([anthropic_row()]));
    let [chat, responses, anthropic] =
        APIS.map(|api| run(&place, &format!("--dataset rows.jsonl --api {api}"), &[]).1.remove(0).body);
    for key in ["messages", "tools", "tool_choice"] {
        assert_eq!(anthropic[key], row[key]);
    }
    assert_eq!(chat["tool_choice"], json!({"type": "function", "function": {"name": "read_file"}}));
    assert_eq!(
        chat["tools"],
        json!([{"type": "function", "function": {"name": "read_file", "parameters": schema()}}])
    );
    assert_eq!(responses["tool_choice"], json!({"type": "function", "name": "read_file"}));
    assert_eq!([&chat["parallel_tool_calls"], &responses["parallel_tool_calls"]], [false, false]);
}

#[test]
fn the_system_prompt_of_a_recorded_anthropic_request_is_a_system_prompt_in_every_api() {
    let mut request = anthropic_row();
    request["system"] = json!([{"type": "text", "text": "Be brief."}]);
    for (flag, row) in [
        ("--dataset", request.clone()),
        ("--dataset", json!({"custom_id": "a", "params": request})),
        ("--trace", json!({"session_id": "s", "payload": request})),
    ] {
        let (place, flags) = (with_rows([row]), format!("{flag} rows.jsonl --requests 1"));
        let chat = run(&place, &flags, &[]).1.remove(0);
        let history = read(&chat).unwrap();
        assert!(history[0].starts_with("system: ") && history[0].ends_with("Be brief."), "{history:?}");
        assert_eq!((&history[1..], chat.body.get("system")), (&both_read()[..], None));
        let anthropic = run(&place, &format!("{flags} --api anthropic"), &[]).1.remove(0).body;
        assert_eq!(anthropic["system"].as_array().unwrap().last(), Some(&request["system"][0]));
    }
}

#[test]
fn a_traces_results_of_parallel_calls_are_one_request_in_every_api() {
    let mlperf = recorded().into_iter().map(|mut row| {
        (row["conversation_id"], row["tools"]) = ("c".into(), tools());
        row
    });
    let asked = |messages: &[Value]| json!({"session_id": "s", "messages": messages, "tools": anthropic_row()["tools"]});
    let blocks = anthropic_row()["messages"].as_array().unwrap().clone();
    for place in [with_rows(mlperf), with_rows([asked(&blocks[..1]), asked(&blocks)])] {
        for api in APIS {
            let mock = strict_server(Vec::new());
            let _ = std::fs::remove_dir_all(place.path("out"));
            assert_eq!(
                bridge(&place.run(&mock.url, &format!("--trace rows.jsonl --api {api}")))[..2],
                [2, 2],
                "{api}"
            );
            // The first message opens with the replay's salt.
            assert_eq!(read(&mock.seen()[1]).unwrap()[1..], both_read()[1..], "{api}");
        }
    }
}
