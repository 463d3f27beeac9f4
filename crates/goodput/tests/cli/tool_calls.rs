//! Tool calls in history and in grading, against a server that is as strict as the hosted APIs are.

mod grading;
mod history;
mod strict;

use serde_json::{Value, json};

use self::strict::{Said, strict_server};
use crate::mock::Request;
use crate::{Place, bridge};

const APIS: [&str; 3] = ["chat", "responses", "anthropic"];

fn schema() -> Value {
    let properties = json!({"path": {"type": "string"}, "lines": {"type": "integer", "default": 10}, "zoom": {"type": "number"}});
    json!({"type": "object", "properties": properties, "required": ["path"]})
}

fn tools() -> Value {
    json!([
        {"type": "function", "function": {"name": "read_file", "description": "Reads.", "parameters": schema()}},
        {"type": "function", "function": {"name": "now"}},
    ])
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn with_rows(rows: impl IntoIterator<Item = Value>) -> Place {
    let place = Place::new();
    place.write("rows.jsonl", rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    place
}

/// Runs against a server that gives these replies in turn, and then text. It must accept every request.
fn run(place: &Place, flags: &str, replies: &[Said]) -> (Value, Vec<Request>) {
    let mock = strict_server(replies.to_vec());
    let _ = std::fs::remove_dir_all(place.path("out"));
    let report = place.run(&mock.url, &format!("{flags} --concurrency 1 --slo e2e=1m"));
    assert_eq!(bridge(&report)[0], bridge(&report)[1], "{flags}: {:?}", place.records("end"));
    (report, mock.seen())
}
