//! Mistakes in setting a run up. Each gets one message with the cause and the fix.

use std::sync::Arc;

use serde_json::json;

use crate::mock::{Mock, Request, Wire};
use crate::{Place, assert_mentions};

#[test]
fn nonsensical_flags_are_refused_before_anything_is_sent() {
    let (mock, place) = (Mock::healthy(), Place::new());
    for (flags, advice) in [
        ("--rate 0", "from 0.0001"),
        ("--rate -3", "from 0.0001"),
        ("--rate NaN", "from 0.0001"),
        ("--concurrency 0", "from 1"),
        ("--requests 1.5", "whole number"),
        ("--duration 60", "60s"),
        ("--timeout 0s", "above zero"),
        ("--warmup soon", "8 or 10s"),
        ("--slo ttf=1s", "ttft, answer"),
        ("--rate 1 --concurrency 2", "--max-in-flight"),
        ("--requests 1 --duration 1s", "Give one"),
        ("--requests 1 --cooldown 1s", "goes with --duration"),
        ("--max-in-flight 2", "Add --rate"),
        ("--rate 1 --arrival constant --burstiness 2", "--arrival gamma"),
        ("--set fp8", "precision=fp8"),
        ("--set devices=many", "devices=8"),
        ("--extra-body [1]", "JSON object"),
        (r#"--extra-body {"n":4}"#, "one answer"),
        ("--header nothing", "X-Team"),
        ("--api-key-env UNSET", "not set"),
        ("--run-id a/b", "letters"),
        ("--tokenizer ./missing.json", "no such file"),
    ] {
        assert_mentions(&place.error(&Place::run_flags(&mock.url, flags), 2), &[advice]);
    }
    assert_mentions(&place.error("run --url ftp://127.0.0.1", 2), &["http://"]);
    assert!(mock.seen().is_empty() && !place.path("out").exists());
}

#[test]
fn an_unreachable_server_leaves_no_run_behind() {
    // The socket keeps its port from other tests, and refuses connections because it never listens.
    let holder = std::net::TcpStream::connect(("127.0.0.1", Mock::healthy().port)).unwrap();
    let (url, place) = (format!("http://{}", holder.local_addr().unwrap()), Place::new());
    assert_mentions(&place.error(&Place::run_flags(&url, ""), 3), &[&url, "Start the server"]);
    assert!(!place.path("out").exists());
}

#[test]
fn a_wrong_model_is_answered_with_the_right_ones() {
    let (mock, place) = (Mock::healthy(), Place::new());
    assert_mentions(&place.error(&Place::run_flags(&mock.url, "--model gpt"), 3), &["`gpt`", "offers mock"]);
    assert!(mock.seen().is_empty());
    place.run(&mock.url, "--model gpt --unlisted-model --requests 1");
    assert_eq!(mock.seen()[0].body["model"], "gpt");
}

#[test]
fn a_key_appears_in_no_file_or_message_even_when_the_server_repeats_it() {
    let echo = |request: &Request, wire: &mut Wire| {
        wire.refuse(
            "401 Unauthorized",
            &format!(
                "bad key: {:?} {} {}",
                request.headers.get("authorization"),
                request.line,
                request.headers["x-api-key"]
            ),
        )
    };
    let guarded_list = Mock::start(None, Arc::new(echo), Arc::new(echo));
    let open_list = Mock::new(echo);
    for (mock, warmup) in [(&guarded_list, 0), (&open_list, 0), (&open_list, 3)] {
        let place = Place::new().with("GOODPUT_API_KEY", "SECRET-1");
        let flags = format!(
            r#"--warmup {warmup} --duration 10m -H x-api-key:SECRET-2 --extra-body {{"api_key":"SECRET-3"}} --set hf_token=SECRET-4"#
        );
        let arguments = Place::run_flags(&format!("{}/v1?key=SECRET-5", mock.url), &flags);
        let output = place.output(&arguments);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_mentions(&stderr, &["HTTP 401", "GOODPUT_API_KEY", "[redacted]"]);
        let files = std::fs::read_dir(place.path("out")).into_iter().flatten();
        let mut texts =
            files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).chain([stderr]);
        assert_eq!(texts.find(|text| text.contains("SECRET")), None);
    }
}

#[test]
fn an_existing_run_is_never_overwritten() {
    let (mock, place) = (Mock::healthy(), Place::new());
    let report = place.run(&mock.url, "--requests 2");
    assert_mentions(
        &place.error(&Place::run_flags(&mock.url, "--requests 5"), 2),
        &["already holds a run", "--out"],
    );
    assert_eq!((place.json("report out"), mock.seen().len()), (report, 2));
}

#[test]
fn the_manifest_has_what_the_server_and_the_user_say_and_the_defaults_fit_the_context() {
    let about = Arc::new(|request: &Request, wire: &mut Wire| match &*request.line {
        "GET /props HTTP/1.1" => {
            wire.status("200 OK", &json!({"build_info": "b1", "total_slots": 4, "api_key": "x"}))
        }
        _ => wire.status(
            "200 OK",
            &json!({"data": [{"id": "smol", "owned_by": "llamacpp", "meta": {"n_ctx": 512}}]}),
        ),
    });
    let (mock, place) =
        (Mock::start(None, about, Arc::new(|request, wire| wire.answer(request))), Place::new());
    let output = place.output(&format!(
        "run --url {}/v1/ --requests 2 --out out --set precision=q8 --set flash=on",
        mock.url
    ));
    assert_mentions(
        &String::from_utf8_lossy(&output.stderr),
        &["--model smol", "--concurrency 4", "--input-tokens 256"],
    );
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["TTFT ≤ 2s and TPOT ≤ 100ms (the default"]);

    let manifest = &place.json("report out")["manifest"];
    let server = json!({"software": "llama.cpp", "version": "b1", "simulated": false, "context_tokens": 512, "slots": 4,
                        "details": {"n_ctx": 512, "owned_by": "llamacpp"}});
    let declared = json!({"checkpoint": null, "precision": "q8", "hardware": null, "devices": null, "topology": null, "flash": "on"});
    assert_eq!((&manifest["server"], &manifest["declared"]), (&server, &declared));
    assert_mentions(
        &place.error(&format!("run --url {} --input-tokens 600", mock.url), 2),
        &["context of 512"],
    );
}

#[test]
fn a_report_on_what_is_no_run_names_the_path() {
    let place = Place::new();
    assert_mentions(&place.error("report nowhere", 2), &["nowhere", "Check the path"]);
    assert_mentions(&place.error("report . --window 5s..2s", 2), &["end after it starts"]);
}
