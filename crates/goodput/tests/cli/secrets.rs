//! No key or password is stored or shown, wherever it was given and however a server repeats it.

use std::path::Path;

use serde_json::json;

use crate::mock::Mock;
use crate::{Place, assert_mentions};

/// What a command printed, and every file in its folder.
fn everything(place: &Place, arguments: &str) -> String {
    fn read(path: &Path) -> String {
        match std::fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
            Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
        }
    }
    let output = place.output(arguments);
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
        + &read(place.folder.path())
}

#[test]
fn an_escaped_key_or_a_bare_cookie_in_an_error_is_masked() {
    let mock = Mock::new(|request, wire| {
        if request.number == 1 {
            wire.open()?;
            wire.delta(json!({"HUSH2": "a field that is named"}))?;
            wire.event(json!({"choices": [{"delta": {"content": "a"}, "finish_reason": "HUSH2"}]}))?;
            return wire.end();
        }
        let key = request.headers["authorization"].replace('/', "\\/");
        let cookie = request.headers["cookie"].rsplit('=').next().unwrap();
        let body = format!(r#"{{"why": "{} {key} session {cookie}"}}"#, request.line);
        wire.raw(&format!("HTTP/1.1 500 Oops\r\ncontent-length: {}\r\n\r\n{body}", body.len()))
    });
    let place = Place::new().with("GOODPUT_API_KEY", "HUSH/HUSH");
    let flags =
        "--requests 2 --verbose -H Cookie:theme=dark;sid=HUSH2 --set gateway=https://me:HUSH-3@gateway";
    let all =
        everything(&place, &Place::run_flags(&format!("{}/v1?api-key=HUSH%2B1%3D%3D", mock.url), flags));
    assert_mentions(
        &all,
        &["?api-key=[redacted] HTTP/1.1 Bearer [redacted] session [redacted]", "me:[redacted]@gateway"],
    );
    assert!(!all.contains("HUSH"), "{all}");
}

#[test]
fn a_url_in_the_wrong_place_is_quoted_without_its_secrets() {
    let url = "http://me:HUSH@127.0.0.1:1/v1?key=HUSH";
    for command in ["run URL", "report URL", "run --dry-run --rate URL", "job --shards 2 -- URL"] {
        let all = everything(&Place::new(), &command.replace("URL", url));
        assert!(all.contains("me:[redacted]@127.0.0.1") && !all.contains("HUSH"), "{all}");
    }
}

#[test]
fn a_job_takes_no_url_with_a_key_but_takes_one_with_a_version_or_a_model() {
    let job = |flags: &str| format!("job --shards 2 --format slurm -- --url http://llm/v1{flags}");
    let place = Place::new();
    for flags in ["?code=HUSH/ab==", "?x=HUSH0123456789abcdef/ab", " --set note=redis://:HUSH@cache"] {
        let error = place.error(&job(flags), 2);
        assert!(error.contains("hold a secret") && !error.contains("HUSH"), "{error}");
    }
    let plain = "?api-version=2024-12-01-preview&model=meta-llama/Llama-3.1-8B-Instruct --set image=vllm:v1@sha256:ab";
    assert!(place.output(&job(plain)).status.success());
}

#[test]
fn keda_reads_the_password_of_prometheus_from_a_secret() {
    let place = Place::new();
    place.write("p.json", r#"{"format": 1, "replica": {"slots": 1, "costs_ms": {"step": 100}}}"#);
    let traffic = "--profile p.json --daily 0.2..3 --duration 5m --output-tokens 5 --startup 1s --model-load 1s \
        --slo ttft=2s --require 80% --keep-slots --policies 2";
    let all =
        everything(&place, &format!("hpa tune {traffic} --keda-prometheus http://me:HUSH@prom:9090 --out t"));
    assert!(!all.contains("HUSH"), "{all}");
    let keda = std::fs::read_to_string(place.path("t/keda.yaml")).unwrap();
    assert_mentions(
        &keda,
        &["http://prom:9090", "authModes: basic", "kind: TriggerAuthentication", "llm-prometheus"],
    );
}
