//! The rule that every column is used, known to be harmless, or named.

use import::Reader;
use ledger::Caveat;
use serde_json::{Value, json};

use super::{lines, sent};
use crate::{Place, assert_mentions, findings};

/// What the rows send and which columns are named, when they are read as a dataset or as a trace.
fn read(place: &Place, rows: &[Value], is_trace: bool) -> (String, Vec<String>) {
    place.write("rows.jsonl", lines(rows.to_vec()));
    let (mut reader, path) = (Reader::default(), place.path("rows.jsonl"));
    let workload = if is_trace {
        format!("{:?}", reader.trace(&path).unwrap().rows)
    } else {
        reader.dataset(&path, None).unwrap().file.tasks_sha256.unwrap()
    };
    let named = reader.caveats().into_iter().flat_map(|caveat| match caveat {
        Caveat::UnreadColumns { columns, .. } => columns,
        other => panic!("{other:?}"),
    });
    (workload, named.collect())
}

/// Three rows of each layout, and whether it is a trace's.
fn layouts() -> Vec<([Value; 3], bool)> {
    let said = |n| json!([{"role": "user", "content": format!("Ask {n}")}]);
    vec![
        ([0, 1, 2].map(|n| json!({"prompt": format!("Ask {n}")})), false),
        ([0, 1, 2].map(|n| json!({"messages": said(n)})), false),
        ([0, 1, 2].map(|n| json!({"body": {"messages": said(n)}})), false),
        ([0, 1, 2].map(|n| json!({"turns": [format!("Ask {n}"), "And?"]})), false),
        (
            ["user", "assistant", "user"]
                .map(|role| json!({"conversation_id": 1, "role": role, "text": "Ask"})),
            false,
        ),
        ([0, 1, 2].map(|n| json!({"time_s": n, "input_tokens": 50 + n, "output_tokens": 5})), true),
        (
            [0, 1, 2]
                .map(|n| json!({"session_id": n / 2, "delay": 300, "input_length": 50, "output_length": 5})),
            true,
        ),
    ]
}

#[test]
fn an_unknown_column_is_named_and_changes_nothing() {
    let (place, layouts) = (Place::new(), layouts());
    let mut state = 12u64;
    let mut draw = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for _ in 0..300 {
        let (rows, is_trace) = &layouts[draw(layouts.len())];
        let (plain, named) = read(&place, rows, *is_trace);
        assert_eq!(named, [""; 0]);
        let stem: String = (0..4 + draw(5)).map(|_| char::from(b"bdgjkqvwxz"[draw(10)])).collect();
        let column = format!(
            "{}{stem}{}",
            ["", "max_", "id_", "input_"][draw(4)],
            ["", "_len", "_ms", "_text"][draw(4)]
        );
        let values =
            [json!(64), json!(0.25), json!(true), json!("some further words"), json!([3, 4]), json!(["x y"])];
        let mut rows = rows.clone();
        rows[draw(3)][&column] = values[draw(values.len())].clone();
        assert_eq!(read(&place, &rows, *is_trace), (plain, vec![column]), "{rows:?}");
    }
}

#[test]
fn ids_licences_and_the_like_raise_no_doubt_and_a_setting_among_them_does() {
    let place = Place::new();
    let harmless = json!({
        "id": 7, "Record ID": "r7", "uuid": "0f3a", "license": "MIT", "source": "forum", "category": "travel", "lang": "nl",
        "model": "m", "user_id": 3, "url": "https://example.org/7", "Log Type": "API log", "notes": "checked twice",
        "metadata": {"batch_of": "spring"}, "createdAt": "2025-03-01T08:00:00Z", "备注": "无误",
    });
    for (rows, is_trace) in layouts() {
        let with = |extra: &Value| {
            let mut rows = rows.clone();
            rows.iter_mut()
                .for_each(|row| row.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone()));
            read(&place, &rows, is_trace).1
        };
        // In a trace with no other time, that is the time.
        let mut harmless = harmless.clone();
        harmless.as_object_mut().unwrap().retain(|key, _| !is_trace || key != "createdAt");
        assert_eq!(with(&harmless), [""; 0], "{rows:?}");
        assert_eq!(with(&json!({"metadata": {"max_len": 9}})), ["metadata.max_len"]);
        assert_eq!(with(&json!({"task": "Put it in French"})), ["task"]);
        assert_eq!(with(&json!({"prefix_id": 2, "lora_name": "a"})), ["lora_name", "prefix_id"]);
        assert_eq!(
            with(&json!({"source": "Le chat dort.", "output_schema": "xml"})),
            ["output_schema", "source"]
        );
    }
}

#[test]
fn what_lies_beside_the_rows_or_inside_a_message_is_accounted_for_too() {
    let wrapped = json!({"version": 1, "preface": "Be brief.", "data": [{"messages": [{"role": "user", "content": "Hi", "mood": "ill"}]}]});
    assert_eq!(read(&Place::new(), &[wrapped], false).1, ["mood", "preface"]);
}

#[test]
fn the_stored_run_and_the_simulator_name_the_column_too() {
    let place = Place::new();
    let rows =
        (0..60).map(|n| json!({"time_ms": n, "prompt": format!("Ask {n}"), "max_tokens": 2, "fanout": 3}));
    place.write("both.jsonl", lines(rows));
    sent(&place, "--dataset both.jsonl --requests 2");
    assert_mentions(&place.json("report out")["findings"].to_string(), &["`fanout`, `time_ms`"]);

    place
        .write("p.json", json!({"format": 1, "replica": {"slots": 4, "costs_ms": {"step": 10}}}).to_string());
    let flags = "--profile p.json --trace both.jsonl --dataset both.jsonl --in-order --speed 0.001";
    for command in ["simulate --out simulated", "hpa tune --policies 1 --out tuned"] {
        let output = place.output(&format!("{command} {flags} --json"));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert!(findings(&report).contains(&"unread_columns"), "{command}");
        assert_mentions(&report["findings"].to_string(), &["used: `fanout`."]);
    }
}

#[test]
fn a_harmless_name_does_not_hide_a_passage_or_a_role() {
    let named = |rows: &[Value]| read(&Place::new(), rows, false).1;
    let reviews = ["it broke at once", "it works very well"];
    assert_eq!(
        named(&reviews.map(|it| json!({"prompt": "Rate it.", "comment": it, "id": it.len()}))),
        ["comment"]
    );
    assert_eq!(named(&reviews.map(|it| json!({"prompt": it.len().to_string(), "comment": it}))), [""; 0]);
    let long = "the tide turns ".repeat(11);
    let row = json!({"prompt": "When?", "metadata": {"evidence": long, "license": long, "by": "a b c"}});
    assert_eq!(named(&[row]), ["metadata.evidence"]);
    assert_eq!(named(&["human", "ai"].map(|it| json!({"type": it, "content": "Hi"}))), ["type"]);
}
