//! Each `.http` or `.h2` file is a real server's response, and the `.json` beside it holds that server's own figures.

use std::fs;
use std::path::Path;

use ledger::Api;
use serde_json::{Value, json};

use crate::{decode_as, decode_however_split_as, text};

fn check_all(server: &str, how_many: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures").join(server);
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let responses: Vec<_> =
        files.filter(|path| matches!(path.extension().unwrap().to_str(), Some("http" | "h2"))).collect();
    assert_eq!(responses.len(), how_many);
    for path in responses {
        let expected: Value =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let api = match path.file_name().unwrap().to_str().unwrap() {
            name if name.ends_with(".h2") => Api::Jetstream,
            name if name.starts_with("http-generate") => Api::JetstreamHttp,
            name if name.starts_with("anthropic") => Api::Anthropic,
            _ => Api::Chat,
        };
        let reply = decode_however_split_as(api, &fs::read(&path).unwrap());
        let fault = reply.verdict().map(|fault| fault.message);
        let grpc = fault.as_ref().and_then(|fault| fault.strip_prefix("gRPC status ")?.split_once(": "));
        let [status, message] = grpc.map_or([if fault.is_none() { "OK" } else { "none" }, ""], Into::into);
        let decoded = json!({
            "status": reply.head.as_ref().unwrap().status,
            "text": text(&reply),
            "output_tokens": reply.usage.output.map(|tokens| tokens.0).or(grpc.map(|_| 0)),
            "grpc_status": status,
            "grpc_message": message,
            "messages": reply.events,
            "input_tokens": reply.usage.input,
            "cached_tokens": reply.usage.cached,
            "finish_reason": reply.finish_reason,
            "error": fault,
            "data_events": reply.events,
            "text_events": reply.token_events,
            "done_sentinel": reply.saw_done,
        });
        for (key, value) in expected
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| !["max_tokens", "token_ids"].contains(&key.as_str()))
        {
            let value = if key == "error" { &value["message"] } else { value };
            assert_eq!(decoded.get(key), Some(value), "{key} of {}", path.display());
        }
    }
}

#[test]
fn llama_cpp() {
    check_all("llama.cpp-b9222", 24);
}

#[test]
fn vllm() {
    check_all("vllm-0.33.0", 28);
}

#[test]
fn jetstream() {
    check_all("jetstream-0.2.2", 6);
    check_all("jetstream-0.3.0-acd4f5a", 8);
}

#[test]
fn a_jetstream_reply_that_is_cut_anywhere_is_no_completion() {
    let grpc = include_bytes!("../captures/jetstream-0.2.2/decode-one-token.h2");
    let http = include_bytes!("../captures/jetstream-0.3.0-acd4f5a/http-generate.http");
    let trailers_end = grpc.windows(12).position(|bytes| bytes == b"grpc-message").unwrap() + 13;
    for (api, whole) in [(Api::Jetstream, &grpc[..trailers_end]), (Api::JetstreamHttp, &http[..])] {
        assert_eq!(decode_as(api, [whole]).verdict(), None);
        (0..whole.len())
            .for_each(|cut| assert!(decode_as(api, [&whole[..cut]]).verdict().is_some(), "{cut}"));
    }
}
