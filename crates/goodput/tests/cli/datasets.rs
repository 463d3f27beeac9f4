//! The user's own prompts and lengths, as the server receives them.

mod agents;
mod answers;
mod columns;
mod layouts;
mod traces;

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire};
use crate::{Place, assert_mentions, bridge, findings};

const PROMPTS: [&str; 3] = ["Total", "# Say \"hi\", twice", "吞吐 是什么？"];

fn sent(place: &Place, flags: &str) -> (Value, Vec<Request>) {
    let mock = Mock::healthy();
    let _ = std::fs::remove_dir_all(place.path("out"));
    (place.json(&format!("run --url {} --warmup 0 --concurrency 1 --out out {flags}", mock.url)), mock.seen())
}

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

fn with_context(tokens: u32) -> Mock {
    let list = move |_: &Request, wire: &mut Wire| {
        wire.status("200 OK", &json!({"data": [{"id": "mock", "max_model_len": tokens}]}))
    };
    Mock::start(None, Arc::new(list), Arc::new(|request, wire| wire.answer(request)))
}

#[test]
fn every_format_sends_the_same_prompts_once_and_unchanged() {
    let place = Place::new();
    let each = |row: fn(&str) -> Value| lines(PROMPTS.map(row));
    let quoted = PROMPTS.map(|prompt| format!("\"{}\"", prompt.replace('"', "\"\"")));
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_column(2, 1, ["Prompt"].into_iter().chain(PROMPTS)).unwrap();
    for (name, contents) in [
        ("a.jsonl", each(|text| json!({"prompt": text})).into_bytes()),
        ("b.jsonl", each(|text| json!({"messages": [{"role": "user", "content": text}]})).into_bytes()),
        ("c.jsonl", each(|text| json!({"custom_id": "x", "body": {"model": "other", "messages": [{"role": "user", "content": text}]}})).into_bytes()),
        ("d.json", format!("{:#}", json!(PROMPTS.map(|text| json!({"conversations": [{"from": "human", "value": text}]})))).into_bytes()),
        ("e.json", json!(PROMPTS).to_string().into_bytes()),
        ("f.txt", format!("\u{feff}{}\r\n\r\n", PROMPTS.join("\r\n")).into_bytes()),
        ("g.csv", format!("prompt\n{}\n", quoted.join("\n")).into_bytes()),
        ("h.csv", encoding_rs::GBK.encode(&format!("我的数据\n问题;备注\n{};\n", quoted.join(";\n"))).0.into_owned()),
        ("i.xlsx", book.save_to_buffer().unwrap()),
    ] {
        place.write(name, contents);
        let (report, seen) = sent(&place, &format!("--dataset {name} --in-order --output-tokens 4"));
        assert_eq!(seen.iter().map(Request::prompt).collect::<Vec<_>>(), PROMPTS, "{name}");
        assert!(seen.iter().all(|request| request.body["model"] == "mock" && request.body.get("ignore_eos").is_none()));
        assert!(!findings(&report).contains(&"repeated_prompts"));
    }
}

#[test]
fn a_row_brings_its_own_history_limit_and_fields() {
    let place = Place::new();
    let history = json!([{"role": "system", "content": "Be brief"}, {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}, {"role": "user", "content": "c"}]);
    let batch = json!({"body": {"messages": history, "max_tokens": 7, "temperature": 0.5, "stream": false}});
    let answered =
        json!({"instruction": "Shorten", "input": "this text", "output": "one two three four five"});
    place.write("d.jsonl", lines([batch, answered]));
    let (_, seen) = sent(&place, "--dataset d.jsonl --in-order --tokenizer cl100k_base");
    assert_eq!((&seen[0].body["messages"], seen[0].limit()), (&history, 7));
    assert_eq!((&seen[0].body["temperature"], &seen[0].body["stream"]), (&json!(0.5), &json!(true)));
    assert_eq!((seen[1].prompt(), seen[1].limit()), ("Shorten\n\nthis text", 5));
}

#[test]
fn a_dataset_that_must_repeat_says_so_unless_each_prompt_is_made_its_own() {
    let place = Place::new();
    place.write("d.txt", PROMPTS.join("\n"));
    let (report, _) = sent(&place, "--dataset d.txt --requests 8 --output-tokens 2");
    let finding =
        report["findings"].as_array().unwrap().iter().find(|it| it["code"] == "repeated_prompts").unwrap();
    assert_mentions(finding["message"].as_str().unwrap(), &["5 requests"]);

    let (report, seen) = sent(&place, "--dataset d.txt --requests 8 --output-tokens 2 --cache-bust");
    assert_eq!(
        seen.iter().map(|request| request.prompt().split(' ').next()).collect::<HashSet<_>>().len(),
        8
    );
    assert!(seen.iter().all(|request| PROMPTS.iter().any(|prompt| request.prompt().ends_with(prompt))));
    assert!(!findings(&report).contains(&"repeated_prompts"));
}

#[test]
fn a_malformed_file_names_its_row_and_the_fix_before_any_load() {
    let (place, mock) = (Place::new(), Mock::healthy());
    for (flag, name, contents, phrases) in [
        ("--dataset", "a.jsonl", "{\"prompt\": \"a\"}\n{\"title\": \"b\"}\n", ["row 2", "--map prompt"]),
        (
            "--dataset",
            "b.jsonl",
            "{\"prompt\": \"a\"}\n{\"prompt\": \"b\"}\n{\"prompt\n",
            ["line 3", "not valid JSON"],
        ),
        (
            "--dataset",
            "c.jsonl",
            "{\"messages\": [{\"role\": \"boss\", \"content\": \"a\"}]}",
            ["row 1", "Use system, user"],
        ),
        ("--dataset", "d.csv", "prompt,max_tokens\na,5\nb,0\n", ["row 3", "from 1"]),
        ("--dataset", "e.csv", "prompt,max_tokens\n\"a,5\nb,6\n", ["row 2", "quote"]),
        (
            "--quality",
            "f.jsonl",
            "{\"prompt\": \"a\", \"expected\": \"b\"}\n{\"prompt\": \"c\"}",
            ["row 2", "no expected answer"],
        ),
        ("--quality", "g.csv", "prompt,regex\na,(\n", ["row 2", "regular expression"]),
        ("--trace", "h.csv", "time_s,input_tokens,output_tokens\n0,5,5\n1,-5,5\n", ["row 3", "input_tokens"]),
        ("--trace", "i.csv", "timestamp,input_tokens,output_tokens\n0,5,5\n100,5,5\n", ["no unit", "--map"]),
        ("--lengths", "j.csv", "input_tokens\n5\n", ["both lengths", "output_tokens"]),
    ] {
        place.write(name, contents);
        let error = place.error(&format!("run --url {} --out out {flag} {name}", mock.url), 2);
        assert_mentions(&error, &[name, phrases[0], phrases[1]]);
    }
    assert!(mock.seen().is_empty() && !place.path("out").exists());
}

#[test]
fn a_prompt_beyond_the_context_is_refused_left_out_or_sent_whole() {
    let (place, mock) = (Place::new(), with_context(100));
    let long = "word ".repeat(400);
    place.write("d.txt", format!("short\n{long}\nbrief\n"));
    let flags = |more: &str| format!("--dataset d.txt --in-order --concurrency 1 {more}");
    assert_mentions(
        &place.error(&Place::run_flags(&mock.url, &flags("")), 2),
        &["d.txt, row 2", "100 tokens", "--overlong skip"],
    );
    assert_mentions(
        &place.error(&Place::run_flags(&mock.url, "--input-tokens 50..500 --requests 9"), 2),
        &["--overlong skip"],
    );
    assert!(mock.seen().is_empty());

    let report = place.run(&mock.url, &flags("--overlong skip"));
    assert!(bridge(&report)[0] == 2 && findings(&report).contains(&"overlong_skipped"));
    place.run(&mock.url, &flags("--overlong send --out whole"));
    assert_eq!(
        mock.seen().iter().map(Request::prompt).collect::<Vec<_>>(),
        ["short", "brief", "short", &long, "brief"]
    );
}

#[test]
fn lengths_from_a_file_stay_paired_and_follow_the_seed_alone() {
    let place = Place::new();
    place.write("pairs.csv", "num_prefill_tokens,num_decode_tokens\n10,1\n20,2\n30,3\n");
    let lengths = |seed| -> Vec<_> {
        let (_, seen) = sent(&place, &format!("--lengths pairs.csv --requests 30 --seed {seed}"));
        seen.iter().map(|request| (request.words(), request.limit())).collect()
    };
    assert_eq!(lengths(1).into_iter().collect::<HashSet<_>>(), [(10, 1), (20, 2), (30, 3)].into());
    assert_eq!(lengths(1), lengths(1));
    assert_ne!(lengths(1), lengths(2));
}

#[test]
fn a_dry_run_foretells_the_tokens_that_the_server_then_counts_and_sends_none() {
    let mock = Mock::new(|request, wire| {
        wire.open()?;
        wire.tokens(request.limit())?;
        wire.finish(Some((request.words() + 30, request.limit())))
    });
    let place = Place::new();
    let flags = "--input-tokens lognormal:300:200:40..2000 --output-tokens 1..9 --rate 40 --duration 1s --warmup 100ms";
    let forecast = place.json(&format!("run --dry-run {flags}"));
    assert_eq!(place.json(&format!("run --dry-run {flags} --url {}", mock.url)), forecast);
    assert!(mock.seen().is_empty());

    let report = place.run(&mock.url, flags);
    assert_eq!(forecast["tasks"], report["tasks"]["entered"]);
    for side in ["input", "output"] {
        let total = report["lengths"][side]["mean"].as_f64().unwrap() * bridge(&report)[0] as f64;
        assert_eq!(forecast["tokens"][side], total.round() as u64, "{side}");
    }
    assert_eq!(
        place.json("run --dry-run --concurrency 2 --duration 1m")["tokens"],
        json!({"input": null, "output": null})
    );
}
