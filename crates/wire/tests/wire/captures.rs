//! Each `.http` file is a real server's response, and the `.json` beside it holds that server's own figures.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{decode_however_split, text};

fn check_all(server: &str, how_many: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures").join(server);
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let responses: Vec<_> = files.filter(|path| path.extension().unwrap() == "http").collect();
    assert_eq!(responses.len(), how_many);
    for path in responses {
        let expected: Value =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let reply = decode_however_split(&fs::read(&path).unwrap());
        let decoded = json!({
            "status": reply.head.as_ref().unwrap().status,
            "text": text(&reply),
            "output_tokens": reply.usage.output,
            "input_tokens": reply.usage.input,
            "cached_tokens": reply.usage.cached,
            "finish_reason": reply.finish_reason,
            "error": reply.verdict().map(|fault| fault.message),
            "data_events": reply.events,
            "text_events": reply.token_events,
            "done_sentinel": reply.saw_done,
        });
        for (key, value) in expected.as_object().unwrap() {
            let value = if key == "error" { &value["message"] } else { value };
            assert_eq!(decoded.get(key), Some(value), "{key} of {}", path.display());
        }
    }
}

#[test]
fn llama_cpp() {
    check_all("llama.cpp-b9222", 23);
}

#[test]
fn vllm() {
    check_all("vllm-0.33.0", 27);
}
