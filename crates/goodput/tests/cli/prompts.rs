//! What is sent: lengths, salts, fields and tokenizers.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::mock::{Mock, list_one_model};
use crate::{Place, assert_mentions, bridge, findings};

/// One token for each letter.
fn letter_tokenizer() -> Value {
    let vocab: serde_json::Map<_, _> =
        ('a'..='z').zip(0..).map(|(letter, id)| (letter.into(), json!(id))).collect();
    json!({"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {"type": "BPE", "vocab": vocab, "merges": []}})
}

#[test]
fn warm_up_calibrates_the_prompts_and_enters_the_ledger_but_no_figure() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        wire.tokens(request.limit())?;
        wire.finish(Some((request.words() * 3 / 2 + 30, request.limit())))
    });
    let place = Place::new();
    let report = place.run(&mock.url, "--warmup 5 --requests 4 --input-tokens 330");
    assert_eq!(
        (bridge(&report)[0], &report["tokens"]),
        (4, &json!({"input": 4 * 330, "generated": 80, "good": 80}))
    );
    assert!(!findings(&report).contains(&"uncalibrated_lengths"));

    let sent: HashSet<_> = mock.seen().iter().map(|request| json!(request.headers["x-request-id"])).collect();
    assert_eq!(
        place.records("begin").iter().map(|begin| begin["request_id"].clone()).collect::<HashSet<_>>(),
        sent
    );
    assert_eq!(
        (sent.len(), place.records("due").iter().filter(|due| due["phase"] == "warmup").count()),
        (9, 5)
    );
}

#[test]
fn two_runs_share_no_prefix_unless_one_replays_the_other() {
    let prompts = |flags: &str| {
        let mock = Mock::healthy();
        let report =
            Place::new().run(&mock.url, &format!("--concurrency 1 --requests 20 --warmup 4 {flags}"));
        let prompts: Vec<_> = mock.seen().iter().map(|request| request.prompt().to_owned()).collect();
        (prompts, report["manifest"]["workload"]["salt"].as_str().unwrap().to_owned())
    };
    let ((first, salt), (second, _)) = (prompts(""), prompts(""));
    let openings = first.iter().chain(&second).map(|prompt| prompt.split(' ').take(4).collect::<Vec<_>>());
    assert_eq!(openings.collect::<HashSet<_>>().len(), 48);
    assert_eq!(prompts(&format!("--run-id {salt}")).0, first);
}

#[test]
fn a_request_has_the_users_key_headers_and_fields() {
    let mock = Mock::healthy();
    let flags =
        r#"--requests 1 --input-tokens 7 -H X-Team:search --extra-body {"temperature":0,"ignore_eos":null}"#;
    Place::new().with("OPENAI_API_KEY", "sk-one").run(&format!("{}/v1/completions", mock.url), flags);
    let request = &mock.seen()[0];
    assert_eq!((&*request.line, request.words()), ("POST /v1/completions HTTP/1.1", 7));
    assert_eq!([&request.headers["authorization"], &request.headers["x-team"]], ["Bearer sk-one", "search"]);
    let expected = json!({"model": "mock", "prompt": request.prompt(), "max_tokens": 20, "temperature": 0,
                          "stream": true, "stream_options": {"include_usage": true}});
    assert_eq!(request.body, expected);
}

#[test]
fn a_server_that_rejects_our_fields_is_given_way_to() {
    let mock =
        Mock::new(|request, wire| match (request.body.get("ignore_eos"), request.body.get("max_tokens")) {
            (Some(_), _) => wire.refuse("400 Bad Request", "Unrecognized request argument: ignore_eos"),
            (_, Some(_)) => {
                wire.refuse("400 Bad Request", "'max_tokens' is not supported. Use 'max_completion_tokens'")
            }
            _ => wire.answer(request),
        });
    let report = Place::new().run(&mock.url, "--warmup 3 --requests 4");
    assert_eq!(bridge(&report)[1], 4);
    assert_eq!(
        report["manifest"]["target"]["body"],
        json!({"stream": true, "stream_options": {"include_usage": true}})
    );
    assert_eq!(report["manifest"]["target"]["limit_field"], "max_completion_tokens");
    assert_eq!(bridge(&Place::new().run(&mock.url, "--warmup 0 --requests 9")), [9, 9, 0, 0, 0, 0, 9]);
    assert_mentions(
        &Place::new().error(&Place::run_flags(&mock.url, "--requests 50 --force-length always"), 3),
        &["--force-length never"],
    );
}

#[test]
fn a_tokenizer_makes_prompts_exact_and_counts_whole_answers_however_they_are_chunked() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        let pieces: &[&str] = if request.number == 0 { &["abcdef"] } else { &["ab", "cd", "ef"] };
        pieces.iter().try_for_each(|piece| wire.delta(json!({"content": piece})))?;
        wire.finish(None)
    });
    let place = Place::new();
    place.write("letters.json", letter_tokenizer().to_string());
    let report = place.run(&mock.url, "--requests 2 --input-tokens 50 --tokenizer letters.json --save-text");
    assert!(mock.seen().iter().all(|request| request.prompt().replace(' ', "").len() == 50));
    assert_eq!(report["tokens"], json!({"input": 100, "generated": 12, "good": 12}));
    assert!(
        place
            .records("end")
            .iter()
            .all(|end| end["output"]["source"] == "tokenizer" && end["text"] == "abcdef")
    );

    let place = Place::new();
    let report = place.run(&mock.url, "--requests 2");
    assert_eq!(report["tokens"], json!({"input": null, "generated": 6, "good": 6}));
    assert_eq!(report["figures"]["goodput_tokens_per_s"]["evidence"], "estimated");
    assert!(place.records("end").iter().all(|end| end.get("text").or(end.get("prompt")).is_none()));
}

#[test]
fn a_tokenizer_comes_from_the_hub_once() {
    let files =
        Arc::new(|request: &crate::mock::Request, wire: &mut crate::mock::Wire| match &*request.line {
            "GET /team/letters/resolve/main/tokenizer.json HTTP/1.1"
                if request.headers["authorization"] == "Bearer hf_x" =>
            {
                wire.status("200 OK", &letter_tokenizer())
            }
            _ => list_one_model(request, wire),
        });
    let mock = Mock::start(None, files, Arc::new(|request, wire| wire.answer(request)));
    let place = Place::new().with("HF_ENDPOINT", &mock.url).with("HF_TOKEN", "hf_x");
    assert_mentions(
        &place.error(&Place::run_flags(&mock.url, "--tokenizer team/other"), 2),
        &["team/other", "leave the flag out"],
    );
    place.run(&mock.url, "--requests 1 --tokenizer team/letters");
    let offline = place.with("HF_HUB_OFFLINE", "1");
    offline.run(&mock.url, "--requests 1 --tokenizer team/letters --out again");
    assert_mentions(
        &offline.error(&Place::run_flags(&mock.url, "--tokenizer team/other --out no"), 2),
        &["HF_HUB_OFFLINE"],
    );
}
