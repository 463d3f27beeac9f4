//! Embeddings: what is sent, and what a reply must prove.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{embed, embed_with, texts, vector, words};
use crate::mock::Mock;
use crate::{Place, assert_mentions, bridge, figure, findings};

#[test]
fn a_url_that_ends_in_the_route_is_enough() {
    let (place, server) = (Place::new(), Mock::new(embed));
    let url = format!("{}/v1/embeddings", server.url);
    let report = place.measure(&url, "--batch 4 --input-tokens 30 --requests 10 --warmup 3");
    assert_eq!(bridge(&report), [10, 10, 0, 0, 0, 0, 10]);
    let seen = server.seen();
    assert!(seen.iter().all(|request| request.line.starts_with("POST /v1/embeddings ")));
    let measured = &seen[seen.len() - 10..];
    let fields: Vec<_> = measured[0].body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["encoding_format", "input", "model"]);
    // The server adds two tokens to each, which the probes found.
    let inputs: HashSet<_> = measured.iter().flat_map(|request| texts(request, "input")).collect();
    assert!(inputs.len() == 40 && inputs.iter().all(|text| words(text) == 28), "{inputs:?}");
    assert_eq!(report["tokens"]["input"], 10 * 4 * 30);
    let seconds = report["window"]["seconds"].as_f64().unwrap();
    assert!((figure(&report, "good_inputs_per_s") * seconds - 40.0).abs() < 1e-6);
}

#[test]
fn a_missing_short_or_infinite_vector_is_not_good() {
    let server = Mock::new(|request, wire| {
        embed_with(request, wire, |reply| match request.number {
            6 => drop(reply["data"].as_array_mut().unwrap().pop()),
            7 => reply["data"][1]["embedding"][3] = Value::Null,
            8 => (0..2).for_each(|at| reply["data"][at]["embedding"] = json!([1, 2])),
            _ => {}
        })
    });
    let place = Place::new();
    let report = place.measure(&server.url, "--api embeddings --batch 2 --requests 10 --concurrency 1");
    assert_eq!(bridge(&report), [10, 7, 3, 0, 0, 0, 7]);
    let errors = place.records("end").into_iter().map(|end| end["error"].clone()).filter(Value::is_object);
    let messages: Vec<_> = errors.map(|error| format!("{} {}", error["kind"], error["message"])).collect();
    assert_mentions(&messages[0], &["invalid_result", "1 vector, and 2 were asked for"]);
    assert_mentions(&messages[1], &["not a finite number"]);
    assert_mentions(&messages[2], &["2 dimensions, where 8 were expected"]);
    assert_eq!(std::fs::read_to_string(place.path("out/failures.jsonl")).unwrap().lines().count(), 3);
}

#[test]
fn a_server_that_ignores_the_dimensions_asked_for_has_no_good_request() {
    let server = Mock::new(embed);
    let report = Place::new().measure(&server.url, "--api embeddings --dimensions 4 --requests 5");
    assert_eq!((bridge(&report), &server.seen()[0].body["dimensions"]), ([5, 0, 5, 0, 0, 0, 0], &json!(4)));
}

#[test]
fn an_input_that_the_server_cuts_short_is_a_finding_and_misleads_no_probe() {
    let server = Mock::new(|request, wire| {
        let tokens: usize = texts(request, "input").iter().map(|text| (words(text) + 2).min(64)).sum();
        embed_with(request, wire, |reply| reply["usage"]["prompt_tokens"] = tokens.into())
    });
    let run = |tokens| {
        Place::new().measure(
            &server.url,
            &format!("--api embeddings --input-tokens {tokens} --requests 4 --warmup 3"),
        )
    };
    assert!(!findings(&run(64)).contains(&"truncated_input"));
    assert!(findings(&run(100)).contains(&"truncated_input"));
    assert_eq!(words(texts(server.seen().last().unwrap(), "input")[0]), 98);
}

#[test]
fn a_server_that_counts_nothing_shows_its_cut_by_its_vectors() {
    let server = Mock::new(|request, wire| {
        let read = |text: &str| vector(&Vec::from_iter(text.split(' ').take(64)).join(" "));
        wire.status("200 OK", &json!(Vec::from_iter(texts(request, "input").into_iter().map(read))))
    });
    for (tokens, is_cut) in [(60, false), (100, true)] {
        let flags = format!("--api embeddings --input-tokens {tokens} --requests 4 --warmup 3");
        assert_eq!(findings(&Place::new().measure(&server.url, &flags)).contains(&"truncated_input"), is_cut);
    }
}

#[test]
fn teis_own_route_is_found_and_its_header_counts_the_input() {
    let server = Mock::start(
        None,
        Arc::new(|request, wire| match request.line.starts_with("GET /info") {
            true => wire.status(
                "200 OK",
                &json!({"model_id": "bge", "max_input_length": 50, "max_client_batch_size": 32}),
            ),
            false => wire.refuse("404 Not Found", ""),
        }),
        Arc::new(|request, wire| {
            if !request.line.starts_with("POST /embed ") {
                return wire.refuse("404 Not Found", "");
            }
            let body = json!(Vec::from_iter(texts(request, "inputs").into_iter().map(vector))).to_string();
            wire.raw(&format!(
                "HTTP/1.1 200 OK\r\nx-compute-tokens: 77\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            ))
        }),
    );
    let report = Place::new().measure(&server.url, "--api embeddings --batch 2 --requests 3 --warmup 1");
    assert_eq!((bridge(&report)[6], &report["tokens"]["input"]), (3, &json!(3 * 77)));
    let manifest = &report["manifest"];
    assert_eq!([&manifest["server"]["software"], &manifest["target"]["model"]], ["TEI", "bge"]);
    // The default length is half of what the model takes.
    assert_eq!(manifest["workload"]["classes"][0]["input_tokens"], "25");
}

#[test]
fn base64_is_dropped_for_a_server_that_rejects_it() {
    let server = Mock::new(|request, wire| match request.body.get("encoding_format") {
        Some(_) => wire.refuse("400 Bad Request", "unknown encoding_format"),
        None => embed(request, wire),
    });
    assert_eq!(bridge(&Place::new().measure(&server.url, "--api embeddings --requests 5"))[6], 5);
}

#[test]
fn a_datasets_rows_are_batched_whatever_its_format() {
    let server = Mock::new(embed);
    for (name, contents) in [
        ("a.txt", "one\r\ntwo\r\n\r\nthree\r\nfour"),
        ("a.csv", "id,text\n1,one\n2,two\n3,three\n4,four\n"),
        ("a.jsonl", "{\"input\": [\"one\", \"two\", \"three\"]}\n{\"input\": \"four\"}"),
        (
            "b.jsonl",
            r#"{"custom_id": "a", "body": {"model": "m", "input": ["one", "two", "three", "four"]}}"#,
        ),
        ("a.json", r#"["one", "two", "three", "four"]"#),
    ] {
        let (place, earlier) = (Place::new(), server.seen().len());
        place.write(name, contents);
        let report = place.measure(
            &server.url,
            &format!("--api embeddings --dataset {name} --batch 2 --in-order --concurrency 1"),
        );
        let seen = server.seen();
        let batches: Vec<_> = seen[earlier..].iter().map(|request| texts(request, "input")).collect();
        assert_eq!(batches, [["one", "two"], ["three", "four"]], "{name}");
        assert!(!findings(&report).contains(&"unread_columns"), "{name}");
    }
}

#[test]
fn a_row_that_cannot_be_embedded_is_named() {
    let place = Place::new();
    for (row, problem) in
        [(r#"{"input": [1, 2]}"#, "token ids"), (r#"{"input": " "}"#, "empty"), (r#"{"a": 1}"#, "no text")]
    {
        place.write("a.jsonl", format!("{{\"input\": \"fine\"}}\n{row}\n"));
        assert_mentions(&place.refusal("--api embeddings --dataset a.jsonl"), &["a.jsonl", "row 2", problem]);
    }
}

#[test]
fn vectors_that_differ_only_under_load_are_found() {
    let server = Mock::new(|request, wire| {
        // The load is the first 40 requests, and a quarter of them get another input's vector.
        let is_swapped = request.number < 40 && request.number % 4 == 0;
        embed_with(request, wire, |reply| {
            if is_swapped {
                reply["data"][1]["embedding"] =
                    json!(Vec::from_iter(vector(texts(request, "input")[1]).iter().map(|it| -it)));
            }
        })
    });
    let report = Place::new().measure(&server.url, "--api embeddings --batch 2 --requests 40 --check-output");
    assert_eq!(bridge(&report), [40, 40, 0, 0, 0, 0, 30]);
    let check = &report["output_check"];
    assert_eq!(check["load"], json!({"checked": 40, "corrupted": 10, "by_kind": {"mismatch": 10}}));
    assert_eq!((&check["idle"]["checked"], &check["idle"]["corrupted"]), (&json!(30), &json!(0)));
    assert_eq!(check["worse_under_load"], true);
}

#[test]
fn requests_beyond_the_idle_sample_are_still_good() {
    let server = Mock::new(embed);
    let report =
        Place::new().measure(&server.url, "--api embeddings --input-tokens 5 --requests 400 --check-output");
    assert_eq!((bridge(&report)[6], &report["output_check"]["load"]["checked"]), (400, &json!(300)));
}

#[test]
fn a_sweep_of_batches_names_the_one_with_the_most_goodput() {
    // The largest batch loses a vector, so none of its requests is good.
    let server = Mock::new(|request, wire| {
        embed_with(request, wire, |reply| reply["data"].as_array_mut().unwrap().truncate(20))
    });
    let (place, url) = (Place::new(), &server.url);
    let flags =
        "--api embeddings --batch 32,1,20 --rate 40,80 --requests 8 --warmup 0 --slo e2e=30s --out out";
    let grid = place.json(&format!("sweep --url {url} {flags}"));
    let sweeps = grid["sweeps"].as_array().unwrap();
    assert_eq!(sweeps.iter().map(|sweep| sweep["batch"].clone()).collect::<Value>(), json!([1, 20, 32]));
    for (sweep, share) in sweeps.iter().zip([1.0, 1.0, 0.0]) {
        assert_eq!(figure(&sweep["stages"][0], "attainment"), share);
    }
    let sizes: HashSet<_> = server.seen().iter().map(|request| texts(request, "input").len()).collect();
    assert!(sizes.is_superset(&[1, 20, 32].into()), "{sizes:?}");
    let printed = String::from_utf8(place.output("report out").stdout).unwrap();
    let first = printed.split_once("The highest").unwrap().0;
    assert_mentions(first, &["most goodput", "inputs/s", "(batch 20)"]);
}
