//! Requests that are not plain chat: embeddings, rerank, images, audio, and mixes of them.

mod audio;
mod embeddings;
mod images;
mod rerank;
mod services;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;

use serde_json::{Value, json};

use crate::Place;
use crate::mock::{Request, Wire};

/// A small real file in one of the formats that users have.
fn media(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/media/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn texts<'a>(request: &'a Request, field: &str) -> Vec<&'a str> {
    request.body[field].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

fn words(text: &str) -> usize {
    text.split(' ').count()
}

/// A vector that follows from its text alone.
fn vector(text: &str) -> Vec<f64> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
    hash.to_le_bytes().map(|byte| f64::from(byte) - 127.5).into()
}

/// OpenAI's reply, with two special tokens for each input, after `change` has had its way with it.
fn embed_with(request: &Request, wire: &mut Wire, change: impl FnOnce(&mut Value)) -> io::Result<()> {
    let inputs = texts(request, "input");
    let entry = |(index, text): (usize, &&str)| json!({"index": index, "embedding": vector(text)});
    let data: Value = inputs.iter().enumerate().map(entry).collect();
    let tokens: usize = inputs.iter().map(|text| words(text) + 2).sum();
    let mut reply = json!({"data": data, "usage": {"prompt_tokens": tokens}});
    change(&mut reply);
    wire.status("200 OK", &reply)
}

fn embed(request: &Request, wire: &mut Wire) -> io::Result<()> {
    embed_with(request, wire, |_| {})
}

/// Scores the documents in this field by their length, as far as any `top_n`.
fn scores(request: &Request, field: &str, name: &str) -> Value {
    let top = request.body["top_n"].as_u64().map_or(usize::MAX, |top| top as usize);
    let entry = |(index, text): (usize, &str)| json!({"index": index, name: text.len()});
    texts(request, field).into_iter().enumerate().map(entry).rev().take(top).collect()
}

fn rerank(request: &Request, wire: &mut Wire) -> io::Result<()> {
    wire.status("200 OK", &json!({"results": scores(request, "documents", "relevance_score")}))
}

impl Place {
    /// A run into `out` under an SLO that any reply meets. It has no warm-up unless the flags give one.
    fn measure(&self, url: &str, flags: &str) -> Value {
        let warmup = if flags.contains("--warmup") { "" } else { "--warmup 0" };
        self.json(&format!("run --url {url} {flags} {warmup} --slo e2e=1m --out out"))
    }

    /// Why a run was refused before anything was sent.
    fn refusal(&self, flags: &str) -> String {
        self.error(&format!("run --dry-run {flags}"), 2)
    }
}

#[test]
fn an_option_for_another_kind_of_request_is_refused() {
    let place = Place::new();
    for (flags, message) in [
        ("--batch 4", "--batch is for embeddings and rerank, and the API is chat"),
        ("--api embeddings --output-tokens 5", "--output-tokens is for requests that generate text"),
        ("--api embeddings --images 1", "--images is for chat"),
        ("--api embeddings --quality builtin", "--quality is for"),
        ("--api rerank --dimensions 8", "--dimensions is for embeddings"),
        ("--api embeddings --batch 2049", "2048"),
        ("--api embeddings --slo ttft=1s", "e2e=200ms"),
        ("--api embeddings --check-output --idle-time 0s", "cannot be 0"),
        ("--api transcriptions", "needs real speech"),
        ("--images 1 --image-size 10x0", "1024x768"),
        ("--images 9 --image-size 4000x4000", "100 million pixels"),
    ] {
        crate::assert_mentions(&place.refusal(flags), &[message]);
    }
    crate::assert_mentions(&place.error("simulate --class api=embeddings", 2), &["not simulated"]);
}
