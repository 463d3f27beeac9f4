//! `--grader tool-call`, and what other graders make of a call.

use serde_json::{Value, json};

use super::strict::{Said, strict_server};
use super::{APIS, call, run, schema, tools, with_rows};
use crate::{Place, assert_mentions, bridge};

const A: &str = r#"{"path":"a.py"}"#;
const READS_A: Said = ("", &[["a", "read_file", A]]);
const TEXT: Said = (r#"{"name": "read_file", "arguments": {"path": "a.py"}}"#, &[]);

/// Whether each request passed, in the order that they were sent.
fn passes(place: &Place) -> Vec<bool> {
    let grades = place.records("grade");
    let verdict =
        |end: &Value| grades.iter().find(|grade| grade["task"] == end["task"]).unwrap()["verdict"].clone();
    place.records("end").iter().map(|end| verdict(end).as_str().unwrap() == "pass").collect()
}

/// Sends a row once for each reply, in every API.
fn assert_grades(mut row: Value, flags: &str, right: &[Said], wrong: &[Said]) {
    (row["prompt"], row["tools"]) = ("Go.".into(), tools());
    let replies = [right, wrong].concat();
    let place = with_rows(vec![row.clone(); replies.len()]);
    for api in APIS {
        let (report, _) = run(&place, &format!("{flags} --api {api}"), &replies);
        assert_eq!(
            passes(&place),
            [vec![true; right.len()], vec![false; wrong.len()]].concat(),
            "{api} {row}"
        );
        assert_eq!(bridge(&report)[6], right.len() as u64);
    }
}

fn read_file(arguments: Value) -> Value {
    json!({"name": "read_file", "arguments": arguments})
}

#[test]
fn with_no_expected_call_any_valid_ones_pass() {
    let right: &[Said] = &[
        READS_A,
        ("Looking.", &[["a", "read_file", r#"{"lines": 2.0, "path": "吞吐"}"#]]),
        ("", &[["a", "now", ""], ["b", "read_file", A]]),
    ];
    let wrong: &[Said] = &[
        TEXT,
        ("", &[["a", "write_file", A]]),
        ("", &[["a", "read_file", r#"{"path":"a.py""#]]),
        ("", &[["a", "read_file", r#"{"path":"a.py"}}"#]]),
        ("", &[["a", "read_file", r#"{"lines":2}"#]]),
        ("", &[["a", "read_file", r#"{"path":"a.py","lines":"2"}"#]]),
        ("", &[["a", "now", "[]"]]),
        ("", &[["a", "read_file", A], ["b", "read_file", "{}"]]),
    ];
    for flags in [
        "--quality rows.jsonl --grader tool-call",
        "--dataset rows.jsonl --grader tool-call",
        "--quality rows.jsonl",
    ] {
        assert_grades(json!({}), flags, right, wrong);
    }
}

#[test]
fn an_expected_call_is_matched_by_value_in_any_of_its_forms() {
    let right: &[Said] = &[
        ("", &[["a", "read_file", r#"{"path":"a.py","zoom":100}"#]]),
        ("", &[["a", "read_file", r#" { "zoom": 1e2, "path": "\u0061.py", "lines": 10 } "#]]),
    ];
    let wrong: &[Said] = &[
        TEXT,
        READS_A,
        ("", &[["a", "read_file", r#"{"path":"A.py","zoom":100}"#]]),
        ("", &[["a", "read_file", r#"{"path":"a.py","zoom":100.5}"#]]),
        ("", &[["a", "read_file", r#"{"path":"a.py","zoom":100,"lines":11}"#]]),
        ("", &[["a", "read_file", r#"{"path":"a.py","zoom":100}"#], ["b", "now", ""]]),
    ];
    let arguments = json!({"path": "a.py", "zoom": 100.0});
    let chat = call("x", "read_file", &arguments.to_string());
    for row in [
        json!({"expected": read_file(arguments.clone())}),
        json!({"answers": json!([read_file(arguments.clone())]).to_string()}),
        json!({"expected": {"type": "tool_use", "name": "read_file", "input": arguments}}),
        json!({"expected_tool_calls": [chat]}),
        json!({"messages": [{"role": "user", "content": "Go."}, {"role": "assistant", "tool_calls": [chat]}]}),
    ] {
        assert_grades(row, "--quality rows.jsonl", right, wrong);
    }
}

#[test]
fn parallel_calls_may_come_in_any_order_and_each_counts_once() {
    const B: &str = r#"{"path":"b.py"}"#;
    let expected = json!(["read_file", read_file(json!({"path": "a.py"}))]);
    let right: &[Said] = &[
        ("", &[["a", "read_file", A], ["b", "read_file", B]]),
        ("", &[["b", "read_file", B], ["a", "read_file", A]]),
    ];
    let wrong: &[Said] = &[
        READS_A,
        ("", &[["a", "read_file", B], ["b", "read_file", B]]),
        ("", &[["a", "read_file", A], ["b", "read_file", "{}"]]),
    ];
    assert_grades(json!({"expected": expected}), "--quality rows.jsonl --grader tool-call", right, wrong);
}

#[test]
fn a_row_may_expect_alternatives_no_call_a_near_number_or_its_chosen_tool() {
    let (flags, now): (_, Said) = ("--quality rows.jsonl --grader tool-call", ("", &[["a", "now", "{}"]]));
    let both: Said = ("", &[["a", "now", "{}"], ["b", "read_file", A]]);
    assert_grades(json!({"expected": [["now"], ["read_file"]]}), flags, &[now, READS_A], &[both, TEXT]);
    assert_grades(json!({"expected": []}), flags, &[TEXT], &[now]);
    assert_grades(
        json!({"tool_choice": {"type": "function", "function": {"name": "now"}}}),
        flags,
        &[now],
        &[READS_A],
    );
    assert_grades(json!({"parallel_tool_calls": false}), flags, &[now], &[both]);
    assert_grades(
        json!({"expected": read_file(json!({"path": "a", "zoom": 200})), "tolerance": "1%"}),
        flags,
        &[("", &[["a", "read_file", r#"{"path":"a","zoom":201.5}"#]])],
        &[("", &[["a", "read_file", r#"{"path":"a","zoom":203}"#]])],
    );
}

#[test]
fn json_schema_takes_a_calls_arguments_or_the_whole_call() {
    let wrong: &[Said] = &[("", &[["a", "read_file", "{}"]]), ("", &[["a", "read_file", "{"]])];
    let right: &[Said] = &[READS_A, ("Looking.", &[["a", "read_file", A]])];
    assert_grades(json!({"expected": schema()}), "--quality rows.jsonl --grader json-schema", right, wrong);
    let whole =
        json!({"type": "object", "properties": {"name": {"const": "read_file"}, "arguments": schema()}});
    assert_grades(
        json!({"schema": whole}),
        "--quality rows.jsonl",
        right,
        &[wrong, &[("", &[["a", "now", A]])]].concat(),
    );
}

#[test]
fn a_command_gets_the_calls_apart_from_the_text() {
    let place = with_rows([json!({"prompt": "Go.", "tools": tools()})]);
    place.write("config.toml", "grader-command = '/bin/cat > case; echo pass'");
    run(&place, "--dataset rows.jsonl --config config.toml", &[("Looking.", &[["a", "read_file", A]])]);
    let case: Value = serde_json::from_slice(&std::fs::read(place.path("case")).unwrap()).unwrap();
    let calls = json!([{"id": "a", "name": "read_file", "arguments": A}]);
    assert_eq!(
        [&case["answer"], &case["tool_calls"], &case["tools"]],
        [&"Looking.".into(), &calls, &tools()]
    );
}

#[test]
fn every_step_of_a_session_is_graded_by_its_tools() {
    let step = |id| {
        let calling = json!({"role": "assistant", "tool_calls": [call(id, "now", "{}")]});
        [calling, json!({"role": "tool", "tool_call_id": id, "content": "noon"})]
    };
    let [question, answer] = [("user", "Go."), ("assistant", "Noon.")]
        .map(|(role, text)| [json!({"role": role, "content": text})]);
    let messages = [&question[..], &step("x"), &step("y"), &step("z"), &answer].concat();
    let trace = messages.iter().cloned().map(|mut row| {
        (row["conversation_id"], row["tools"]) = ("c".into(), tools());
        row
    });
    let dataset = with_rows([json!({"conversations": messages, "tools": tools()})]);
    for (place, flag) in [(with_rows(trace), "--trace"), (dataset, "--dataset")] {
        let mock = strict_server(vec![READS_A, TEXT, ("", &[["a", "read_file", "{}"]]), TEXT]);
        let flags = format!(
            "run --url {} {flag} rows.jsonl --grader tool-call --warmup 0 --slo e2e=1m --out out",
            mock.url
        );
        let report = place.json(&flags);
        assert_eq!(passes(&place), [true, false, false, true], "{flag}");
        assert_eq!([&report["misses"]["quality"], &report["sessions"]["good"]], [2, 0]);
        assert!(
            mock.seen().iter().all(|request| request.limit() == 1024),
            "a recorded length would cut the call"
        );
    }
}

#[test]
fn what_could_not_be_graded_is_refused_before_any_load_with_its_place() {
    let with_schema =
        |schema: Value| json!({"prompt": "Go.", "tools": [{"name": "f", "parameters": schema}]});
    let expecting = |expected: Value| json!({"prompt": "Go.", "tools": tools(), "expected": expected});
    let mock = strict_server(Vec::new());
    let refusal = |rows: Vec<Value>, flags: &str| {
        with_rows(rows).error(&Place::run_flags(&mock.url, &format!("{flags} --grader tool-call")), 2)
    };
    for (row, phrase) in [
        (
            with_schema(json!({"properties": {"n": {"type": "whole"}}})),
            "`f` are not a valid JSON Schema: at /properties/n/type",
        ),
        (with_schema(json!({"$ref": "other.json"})), "`f` are not a valid JSON Schema"),
        (with_schema(json!({"type": "array"})), "must be `object`"),
        (json!({"prompt": "Go.", "tools": [{"name": "f"}, {"name": "f"}]}), "two of its tools are named `f`"),
        (json!({"prompt": "Go.", "tools": [{"description": "?"}]}), "tool number 1 has no name"),
        (json!({"prompt": "Go."}), "no tools and no expected call"),
        (expecting(json!({"name": "write_file"})), "none of its tools (now, read_file)"),
        (expecting(read_file(json!({"path": 3}))), "at /path"),
        (expecting(json!({"name": "read_file", "arguments": "{"})), "no JSON object"),
        (expecting(json!({"name": "read_file", "kwargs": {"path": "a"}})), "no JSON object"),
        (expecting("It is noon.".into()), "is not a tool call"),
        (json!({"turns": ["One.", "Two."], "tools": tools(), "expected": "now"}), "Add --turns 1"),
    ] {
        let error = refusal(vec![expecting("now".into()), row], "--quality rows.jsonl");
        assert_mentions(&error, &["rows.jsonl", "row 2", phrase]);
    }
    assert_mentions(
        &refusal(vec![expecting("now".into())], "--quality rows.jsonl --api completions"),
        &["has no tool calls"],
    );
    let bare = json!({"conversation_id": "c", "role": "user", "content": "Go."});
    assert_mentions(&refusal(vec![bare], "--trace rows.jsonl"), &["no request of this trace has `tools`"]);
    assert!(mock.seen().is_empty());
}
