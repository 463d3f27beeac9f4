//! Rerank, in each server's dialect.

use serde_json::json;

use super::{rerank, scores, texts, words};
use crate::mock::Mock;
use crate::{Place, assert_mentions, bridge, figure};

#[test]
fn each_document_is_one_input_even_if_top_n_shortens_the_reply() {
    let server = Mock::new(rerank);
    let flags =
        r#"--api rerank --batch 5 --input-tokens 20 --query-tokens 4 --requests 6 --extra-body {"top_n":2}"#;
    let report = Place::new().measure(&server.url, flags);
    let request = &server.seen()[0];
    assert!(request.line.starts_with("POST /v1/rerank "));
    assert_eq!(words(request.body["query"].as_str().unwrap()), 4);
    assert_eq!(Vec::from_iter(texts(request, "documents").into_iter().map(words)), [20; 5]);
    let seconds = report["window"]["seconds"].as_f64().unwrap();
    assert!((figure(&report, "good_inputs_per_s") * seconds - 30.0).abs() < 1e-6);
}

#[test]
fn a_missing_score_is_not_good() {
    let server = Mock::new(|request, wire| {
        let mut all = scores(request, "documents", "relevance_score");
        all.as_array_mut().unwrap().truncate(if request.number == 2 { 9 } else { 10 });
        wire.status("200 OK", &json!({"results": all}))
    });
    assert_eq!(
        bridge(&Place::new().measure(&server.url, "--api rerank --requests 4")),
        [4, 3, 1, 0, 0, 0, 3]
    );
}

#[test]
fn a_server_with_teis_route_and_field_is_adapted_to() {
    let server = Mock::new(|request, wire| match request.body.get("texts") {
        _ if !request.line.starts_with("POST /rerank ") => wire.refuse("404 Not Found", ""),
        None => wire.refuse("422 Unprocessable Entity", "missing field `texts`"),
        Some(_) => wire.status("200 OK", &scores(request, "texts", "score")),
    });
    for warmup in [0, 3] {
        let report =
            Place::new().measure(&server.url, &format!("--api rerank --requests 4 --warmup {warmup}"));
        assert_eq!(bridge(&report)[6], 4);
    }
}

#[test]
fn a_dataset_gives_each_query_its_documents() {
    let server = Mock::new(rerank);
    for (name, contents, flags) in [
        ("a.jsonl", r#"{"query": "why", "documents": ["so", {"text": "thus"}]}"#, ""),
        ("b.jsonl", r#"{"query": "why", "positive": ["so"], "negative": ["thus", "no"]}"#, "--batch 2"),
        ("a.csv", "question,passages\nwhy,\"['so', 'thus']\"\n", ""),
        ("a.txt", "why\nso\nthus\n", "--batch 2"),
    ] {
        let place = Place::new();
        place.write(name, contents);
        let report = place.measure(&server.url, &format!("--api rerank --dataset {name} --in-order {flags}"));
        let request = server.seen().pop().unwrap();
        assert_eq!((bridge(&report)[0], &request.body["query"]), (1, &json!("why")), "{name}");
        assert_eq!(texts(&request, "documents"), ["so", "thus"], "{name}");
    }
    let place = Place::new();
    place.write("a.jsonl", "{\"query\": \"a\", \"documents\": [\"b\"]}\n{\"query\": \"c\"}");
    assert_mentions(&place.refusal("--api rerank --dataset a.jsonl"), &["row 2", "some have none"]);
}

#[test]
fn a_cell_may_hold_its_documents_in_an_object_as_ms_marcos_does() {
    let place = Place::new();
    place.write("d.csv", "query,passages\nwhy,\"{'is_selected': [0, 1], 'passage_text': ['one', 'two']}\"\n");
    assert_eq!(place.json("run --dry-run --api rerank --dataset d.csv")["inputs"], 2);
}
