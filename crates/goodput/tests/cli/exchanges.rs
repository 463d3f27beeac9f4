//! What went over the wire: `run --curl`, and the sample of failed exchanges that a run keeps.

use serde_json::{Value, json};

use crate::mock::{Mock, hang_up};
use crate::{Place, assert_mentions};

const KEY: &str = "sk-HUSH-0123456789";
const PROMPT: &str = "it's a \"PRIVATE\" $(question) 你好 \u{9b}\u{202e}";

fn place() -> Place {
    let place = Place::new().with("GOODPUT_API_KEY", KEY);
    place.write("prompts.jsonl", format!("{}\n", json!({"prompt": PROMPT})));
    place
}

fn failures(place: &Place) -> Vec<Value> {
    let lines = std::fs::read_to_string(place.path("out/failures.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs a command in a shell whose `curl` prints its arguments, one a line, and then any input.
fn as_curl_sees(place: &Place, command: &str) -> Vec<String> {
    let curl = r#"curl() { printf '%s\n' "$@"; while read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done; }"#;
    place.write("command.sh", format!("{curl}\n{command}"));
    let output = place.prepare("/bin/sh").arg("command.sh").output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_curl_line_is_the_request_that_the_run_sends_with_the_key_as_a_variable() {
    for workload in ["--dataset prompts.jsonl", "--input-tokens 40000"] {
        let (place, mock) = (place(), Mock::healthy());
        let flags = format!("{workload} --requests 1 --run-id same --temperature 0.5 -H x-team:blue");
        let output = place.output(&Place::run_flags(&mock.url, &format!("{flags} --curl")));
        let line = String::from_utf8(output.stdout).unwrap();
        assert!(line.lines().count() == 1 && !line.contains("HUSH"), "{line}");
        assert!(!line.contains(['\u{9b}', '\u{202e}']), "{line}");
        assert!(mock.seen().is_empty() && !place.path("out").exists());

        place.run(&mock.url, &flags);
        let (sent, words) = (&mock.seen()[0], as_curl_sees(&place, &line));
        assert_eq!(words[1], format!("{}/v1/chat/completions", mock.url));
        assert_eq!(serde_json::from_str::<Value>(words.last().unwrap()).unwrap(), sent.body);
        assert_eq!(words.contains(&"@-".into()), workload.contains("40000"));
        for (name, value) in
            sent.headers.iter().filter(|(name, _)| !["host", "content-length"].contains(&&***name))
        {
            assert!(words.contains(&format!("{name}: {value}")), "{name}: {value}");
        }
    }
}

#[test]
fn a_secret_in_a_header_or_the_url_is_masked_in_the_curl_line() {
    let mock = Mock::healthy();
    let url = format!("{}/v1?api-key=HUSH-2", mock.url);
    let shown = place().json(&format!("run --url {url} --curl -H x-secret-token:HUSH-3")).to_string();
    assert!(shown.contains("x-secret-token: [redacted]") && !shown.contains("HUSH"), "{shown}");
    let other = place().json(&format!("run --url {url} --curl -H authorization:HUSH-4"))["curl"].to_string();
    assert!(other.contains("'authorization: [redacted]'") && !other.contains("GOODPUT_API_KEY"), "{other}");
    let word = Place::new().with("GOODPUT_API_KEY", "token").json(&format!("run --url {url} --curl"));
    assert_mentions(word["curl"].as_str().unwrap(), &["\"max_tokens\"", "Bearer $GOODPUT_API_KEY"]);
    assert_mentions(&place().error(&format!("run --url {url} --curl --dry-run"), 2), &["Give one"]);
}

#[test]
fn a_few_failures_of_each_kind_are_kept_raw_and_their_text_only_on_request() {
    let mock = Mock::new(|request, wire| match request.number % 3 {
        0 => wire.answer(request),
        1 => wire.status("429 Slow Down", &json!({"error": {"message": "busy", "input": request.prompt()}})),
        _ => {
            wire.open()?;
            wire.delta(json!({"content": "PRIVATE answer"}))?;
            hang_up()
        }
    });
    let flags = "--dataset prompts.jsonl --requests 21 --concurrency 1 -H x-team:PRIVATE";
    let place = place();
    assert_eq!(place.run(&mock.url, flags)["tasks"]["failed"], 14);
    let kept = failures(&place);
    let starting = |line| kept.iter().filter(|it| it["response"].as_str().unwrap().starts_with(line)).count();
    assert_eq!([starting("HTTP/1.1 429 Slow Down"), starting("HTTP/1.1 200 OK"), kept.len()], [5, 5, 10]);
    let stored = json!(kept).to_string();
    assert!(!stored.contains("PRIVATE") && !stored.contains("HUSH"), "{stored}");
    let body: Value = serde_json::from_str(kept[0]["request"]["body"].as_str().unwrap()).unwrap();
    assert_eq!((&body["model"], &body["max_tokens"]), (&json!("mock"), &json!(20)));
    assert_mentions(
        &place.text("inspect out --request t1"),
        &["curl -sSN", "HTTP/1.1 429 Slow Down", "--save-text"],
    );

    let place = self::place();
    place.run(&mock.url, &format!("{flags} --save-text"));
    let stored = json!(failures(&place)).to_string();
    assert_mentions(&stored, &["$(question) 你好", "PRIVATE answer"]);
    assert!(!stored.contains("HUSH"), "{stored}");
}

#[test]
fn a_run_with_no_failure_keeps_no_file_of_them() {
    let place = place();
    place.run(&Mock::healthy().url, "--requests 3");
    assert!(place.path("out/ledger.jsonl").exists() && !place.path("out/failures.jsonl").exists());
}
