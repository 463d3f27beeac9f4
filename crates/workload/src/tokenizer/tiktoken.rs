//! tiktoken's encodings, which are built in, and files of ranks such as Llama 3's `tokenizer.model`.

use std::collections::{HashMap, HashSet};

use base64::prelude::*;
use tiktoken_rs::{CoreBPE, Rank};

/// A file of ranks does not say how text is split. This is the rule of cl100k and Llama 3.
const SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// An encoding's name, or `tiktoken:` and the name of an encoding or a model.
pub(super) fn named(source: &str) -> Option<CoreBPE> {
    let after_prefix = source.strip_prefix("tiktoken:");
    match after_prefix.unwrap_or(source) {
        "o200k_base" => tiktoken_rs::o200k_base().ok(),
        "o200k_harmony" => tiktoken_rs::o200k_harmony().ok(),
        "cl100k_base" => tiktoken_rs::cl100k_base().ok(),
        "p50k_base" => tiktoken_rs::p50k_base().ok(),
        "r50k_base" => tiktoken_rs::r50k_base().ok(),
        _ => tiktoken_rs::bpe_for_model(after_prefix?).ok().cloned(),
    }
}

pub(super) fn from_ranks(file: &[u8]) -> Result<CoreBPE, String> {
    let mut ranks: HashMap<Vec<u8>, Rank> = HashMap::new();
    let text = String::from_utf8_lossy(file);
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let (piece, rank) = line.split_once(' ').unwrap_or_default();
        let entry = BASE64_STANDARD.decode(piece).ok().zip(rank.trim().parse().ok());
        ranks.extend([entry.ok_or_else(|| format!("line {number} is not a base64 token and its rank"))?]);
    }
    // The library panics on either.
    let lacks_a_byte = (0..=255).any(|byte| !ranks.contains_key(&vec![byte]));
    if lacks_a_byte || ranks.values().collect::<HashSet<_>>().len() < ranks.len() {
        return Err("it lacks a byte, or repeats a rank".into());
    }
    CoreBPE::new(ranks.into_iter().collect(), HashMap::default(), SPLIT).map_err(|error| error.to_string())
}

pub(super) fn encode(encoding: &CoreBPE, text: &str) -> Option<Vec<Rank>> {
    Some(encoding.encode(text, &HashSet::new()).ok()?.0)
}

pub(super) fn ends(encoding: &CoreBPE, text: &str) -> Option<Vec<usize>> {
    let mut end = 0;
    let tokens = encode(encoding, text)?.into_iter().map(|token| {
        end += encoding.decode_bytes(&[token]).ok()?.len();
        Some(end)
    });
    tokens.collect()
}
