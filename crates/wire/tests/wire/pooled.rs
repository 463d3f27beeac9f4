//! Replies of vectors and scores.

use goodput_wire::{Asked, Pooled};
use ledger::{Api, Fault, FaultKind, InputTokens};

use crate::{captured, decode_as, decode_however_split_as};

fn asked(api: Api, inputs: u32) -> Asked {
    Asked { api, inputs, results: inputs, dimensions: None }
}

fn parse(name: &str, asked: Asked) -> Pooled {
    let reply = decode_as(asked.api, captured(name).chunks(1000));
    assert_eq!(reply.verdict(), None, "{name}");
    Pooled::parse(&reply.pooled, asked).unwrap()
}

fn fault(json: &str, asked: Asked) -> Fault {
    Pooled::parse(json.as_bytes(), asked).expect_err(json)
}

/// Both servers ran the same model on the same three sentences.
#[test]
fn text_and_base64_give_the_same_vectors_in_every_dialect() {
    let text = parse("llama.cpp-embeddings-float", asked(Api::Embeddings, 3));
    assert_eq!(text.values[0][..2], [-0.004_761_116, 0.027_484_668]);
    for name in ["llama.cpp-embeddings-base64", "vllm-embeddings-base64", "vllm-cohere-base64"] {
        let Pooled { values, input } = parse(name, asked(Api::Embeddings, 3));
        assert_eq!((input, values.concat().len()), (Some(InputTokens(24)), 3 * 384), "{name}");
        assert!(
            values.concat().iter().zip(text.values.concat()).all(|(a, b)| (a - b).abs() < 1e-3),
            "{name}"
        );
    }
}

#[test]
fn scores_are_put_back_in_the_order_of_the_documents() {
    let scores = [vec![-0.082_129_42], vec![-0.025_568_768], vec![-0.065_142_6]];
    let whole = Pooled { values: scores.to_vec(), input: Some(InputTokens(48)) };
    assert_eq!(parse("llama.cpp-rerank", asked(Api::Rerank, 3)), whole);
    assert_eq!(parse("llama.cpp-rerank-texts", asked(Api::Rerank, 3)), Pooled { input: None, ..whole });
    let best = parse("llama.cpp-rerank-top-1", Asked { results: 1, ..asked(Api::Rerank, 3) });
    assert_eq!(best.values, [vec![], scores[1].clone(), vec![]]);
}

#[test]
fn the_other_servers_forms_are_read() {
    for (json, input) in [
        ("[[1, 2], [3, 4.0]]", None),
        (r#"[{"index": 1, "embedding": [[3, 4]]}, {"index": 0, "embedding": [[1, 2]]}]"#, None),
        (r#"{"embeddings": [[1, 2], [3, 4]], "prompt_eval_count": 7}"#, Some(7)),
        (
            r#"{"embeddings": {"float": [[1, 2], [3, 4]]}, "meta": {"billed_units": {"input_tokens": 7.0}}}"#,
            Some(7),
        ),
        (
            r#"{"data": [{"embedding": [1, 2]}, {"embedding": [3, 4]}], "usage": {"prompt_tokens": 0, "total_tokens": 7}}"#,
            Some(7),
        ),
    ] {
        let expected = Pooled { values: vec![vec![1.0, 2.0], vec![3.0, 4.0]], input: input.map(InputTokens) };
        assert_eq!(Pooled::parse(json.as_bytes(), asked(Api::Embeddings, 2)), Ok(expected), "{json}");
    }
}

#[test]
fn a_vector_that_is_missing_short_or_not_finite_fails_the_reply() {
    for (json, problem) in [
        ("[[1, 2]]", "has 1 vector, and 2 were asked for"),
        ("[[1, 2], [1, 2], [1, 2]]", "has 3 vectors"),
        (r#"{"data": []}"#, "has 0 vectors"),
        ("[[1, 2], []]", "missing or empty"),
        (r#"[{"embedding": [1, 2]}, {"embedding": null}]"#, "missing or empty"),
        ("[[1, 2], [1]]", "1 dimensions, where 2 were expected"),
        (r#"[{"index": 0, "embedding": [1]}, {"index": 0, "embedding": [1]}]"#, "repeated or out of range"),
        (r#"[{"index": 1, "embedding": [1]}, {"index": 2, "embedding": [1]}]"#, "repeated or out of range"),
        ("[[1, 2], [1, NaN]]", "not a finite number"),
        ("[[1, 2], [-Infinity, 1]]", "not a finite number"),
        ("[[1, 2], [1, null]]", "not a finite number"),
        (r#"[[1, 2], [1, "nan"]]"#, "not a finite number"),
        ("[[1, 2], [1, 1e999]]", "not a finite number"),
        // 1.0 and NaN.
        (r#"["AACAPw==", "AADAfw=="]"#, "not a finite number"),
        (r#"["AACAPw==", "AACA"]"#, "not base64 of 32-bit floats"),
        ("[[[1], [2]], [[1], [2]]]", "no pooling"),
    ] {
        let Fault { kind, message } = fault(json, asked(Api::Embeddings, 2));
        assert!(kind == FaultKind::InvalidResult && message.contains(problem), "{json}: {message}");
    }
    let shorter = Asked { dimensions: Some(1), ..asked(Api::Embeddings, 1) };
    assert!(fault("[[1, 2]]", shorter).message.contains("2 dimensions, where 1"));
    assert!(
        fault(r#"[{"index": 0, "score": null}]"#, asked(Api::Rerank, 1)).message.contains("score is missing")
    );
}

#[test]
fn a_score_needs_its_index_and_is_one_number() {
    for json in [r#"[{"score": 1}]"#, r#"[{"index": 0, "score": [1, 2]}]"#, r#"[{"index": 0, "score": "1"}]"#]
    {
        assert_eq!(fault(json, asked(Api::Rerank, 1)).kind, FaultKind::InvalidResult, "{json}");
    }
    assert!(!fault(r#"{"document": "private"}"#, asked(Api::Rerank, 1)).message.contains("private"));
}

#[test]
fn an_error_or_another_apis_reply_is_no_invalid_vector() {
    let kind = |json| fault(json, asked(Api::Embeddings, 1)).kind;
    assert_eq!(kind(r#"{"error": {"message": "out of memory"}}"#), FaultKind::StreamError);
    assert_eq!([kind("<html>"), kind(r#"{"choices": []}"#), kind("")], [FaultKind::Malformed; 3]);
}

#[test]
fn a_body_that_breaks_off_is_truncated() {
    let reply =
        decode_however_split_as(Api::Embeddings, b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n[[1]]");
    assert_eq!(reply.verdict().unwrap().kind, FaultKind::Truncated);
    assert_eq!(decode_however_split_as(Api::Embeddings, b"HTTP/1.0 200 OK\r\n\r\n[[1]]").verdict(), None);
}
