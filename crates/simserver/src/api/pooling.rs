//! Embeddings and rerank. A batch takes the prefill of all its words, and each result follows from its text alone.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Request;
use hyper::body::Incoming;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{Api, Refusal, Response, bad, refuse_for, reply};
use crate::faults::Fault;

const DIMENSIONS: u64 = 384;
const MOST_DIMENSIONS: u64 = 8192;
const MOST_INPUTS: usize = 2048;
/// As a real encoder adds its start and its end.
const SPECIAL_TOKENS: usize = 2;

impl Api {
    pub(super) async fn pool(&self, request: Request<Incoming>, reranks: bool) -> Result<Response, Refusal> {
        let (body, model) = self.read(request).await?;
        let field = if reranks { "documents" } else { "input" };
        let texts = texts_in(&body[field])
            .ok_or_else(|| bad(format!("`{field}` must be 1 to {MOST_INPUTS} texts")))?;
        let query = body["query"].as_str().filter(|_| reranks).unwrap_or_default();
        let words = |text: &str| text.split_whitespace().count();
        let tokens: Vec<_> = texts.iter().map(|text| words(query) + words(text) + SPECIAL_TOKENS).collect();
        let context = self.config.context_tokens;
        if tokens.iter().any(|&tokens| tokens > context as usize) {
            return Err(bad(format!("an input does not fit the context of {context} tokens")));
        }
        let dimensions = body["dimensions"].as_u64().unwrap_or(DIMENSIONS).clamp(1, MOST_DIMENSIONS);
        let (fault, total) = (self.draw_fault(), tokens.iter().sum::<usize>() as u32);
        let is_corrupted = matches!(fault, Some(Fault::Loop | Fault::Gibberish | Fault::Leak));
        refuse_for(fault.filter(|&fault| !is_corrupted && fault != Fault::Truncate))?;
        let mut seat = self.submit(total, 1, |_| None).await?;
        while seat.tokens.recv().await.is_some() {}

        let answered = &texts[..texts.len() - usize::from(fault == Some(Fault::Truncate))];
        let entries = answered.iter().enumerate().map(|(index, text)| {
            let seed = (query, text, is_corrupted.then_some(seat.request));
            let mut random =
                ChaCha8Rng::seed_from_u64(BuildHasherDefault::<DefaultHasher>::new().hash_one(seed));
            if reranks {
                return json!({"index": index, "relevance_score": random.random::<f32>()});
            }
            let values = (0..dimensions).map(|_| random.random_range(-1.0..1.0f32));
            let vector = if body["encoding_format"] == "base64" {
                BASE64_STANDARD.encode(values.flat_map(f32::to_le_bytes).collect::<Vec<_>>()).into()
            } else {
                values.collect::<Value>()
            };
            json!({"object": "embedding", "index": index, "embedding": vector})
        });
        let (list, usage) = (
            if reranks { "results" } else { "data" },
            json!({"prompt_tokens": total, "total_tokens": total}),
        );
        Ok(reply(
            &json!({"object": "list", "model": model, list: entries.collect::<Value>(), "usage": usage}),
        ))
    }
}

fn texts_in(value: &Value) -> Option<Vec<&str>> {
    let texts = value.as_array().map_or(std::slice::from_ref(value), |all| all);
    (1..=MOST_INPUTS).contains(&texts.len()).then(|| texts.iter().map(Value::as_str).collect())?
}
