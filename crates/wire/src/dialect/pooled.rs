//! The JSON of embeddings and rerank replies, in the forms of OpenAI, vLLM, llama.cpp, Cohere, TEI and Ollama.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use ledger::{Api, Fault, FaultKind, InputTokens};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::chunk::index;
use super::error_message;

/// Where a reply may count its input.
const COUNTS: [&str; 4] =
    ["/prompt_tokens", "/total_tokens", "/billed_units/input_tokens", "/tokens/input_tokens"];
const NOT_FINITE: &str = "a value that is not a finite number";

/// What a reply must hold.
#[derive(Clone, Copy, Debug)]
pub struct Asked {
    pub api: Api,
    pub inputs: u32,
    /// One for each input, unless the request has `top_n`.
    pub results: u32,
    /// Set if the request names the length of its vectors.
    pub dimensions: Option<u32>,
}

/// A reply that has been found to hold all that was asked for.
#[derive(Debug, PartialEq)]
pub struct Pooled {
    /// Each input's vector, or its score alone. It is empty for a document that `top_n` left out.
    pub values: Vec<Vec<f32>>,
    pub input: Option<InputTokens>,
}

#[derive(Default, Deserialize)]
struct Body<'a> {
    #[serde(borrow, alias = "results", alias = "rankings")]
    data: Option<Vec<Entry<'a>>>,
    embeddings: Option<&'a RawValue>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    meta: Value,
    #[serde(default)]
    prompt_eval_count: Value,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    index: Option<&'a RawValue>,
    embedding: Option<&'a RawValue>,
    relevance_score: Option<&'a RawValue>,
    #[serde(alias = "logit")]
    score: Option<&'a RawValue>,
}

impl Pooled {
    pub fn parse(bytes: &[u8], asked: Asked) -> Result<Self, Fault> {
        let invalid = |problem: String| Fault::new(FaultKind::InvalidResult, problem);
        let json = str::from_utf8(bytes).unwrap_or_default().trim_ascii_start();
        let (entries, input) = match split(json) {
            Ok((Some(entries), input)) => (entries, input),
            // Python writes these words, which are not JSON.
            Err(error) if error.is_syntax() && ["NaN", "Infinity"].iter().any(|it| json.contains(it)) => {
                return Err(invalid(format!("the reply has {NOT_FINITE}")));
            }
            _ if serde_json::from_str(json).is_ok_and(|body: Body| body.error.is_some()) => {
                return Err(Fault::new(FaultKind::StreamError, error_message(bytes)));
            }
            _ => {
                // Its text is left out, since it may repeat the documents.
                let problem = format!("not a reply of the {} API ({} bytes)", asked.api.key(), bytes.len());
                return Err(Fault::new(FaultKind::Malformed, problem));
            }
        };
        Ok(Self { values: check(&entries, asked).map_err(invalid)?, input })
    }
}

/// A reply's entries, if it has a list of them, and its count of the input.
fn split(json: &str) -> serde_json::Result<(Option<Vec<Entry<'_>>>, Option<InputTokens>)> {
    if json.starts_with('[') {
        return Ok((Some(entries(json)?), None));
    }
    let Body { data, embeddings, usage, meta, prompt_eval_count, .. } = serde_json::from_str(json)?;
    let counts = COUNTS.into_iter().flat_map(|place| [usage.pointer(place), meta.pointer(place)]).flatten();
    let input = counts.chain([&prompt_eval_count]).filter_map(Value::as_f64).find(|&count| count >= 1.0);
    let data = match embeddings {
        Some(embeddings) if data.is_none() => Some(entries(embeddings.get())?),
        _ => data,
    };
    Ok((data, input.map(|count| InputTokens(count as u32))))
}

/// A list of entries or of bare vectors. Cohere files it under the type of its numbers.
fn entries(json: &str) -> serde_json::Result<Vec<Entry<'_>>> {
    #[derive(Deserialize)]
    struct ByType<'a> {
        #[serde(borrow)]
        float: Option<Vec<&'a RawValue>>,
        base64: Option<Vec<&'a RawValue>>,
        #[serde(alias = "uint8")]
        int8: Option<Vec<&'a RawValue>>,
    }
    let list = if json.starts_with('{') {
        let ByType { float, base64, int8 } = serde_json::from_str(json)?;
        float.or(base64).or(int8).unwrap_or_default()
    } else {
        serde_json::from_str(json)?
    };
    let entry = |item: &'_ RawValue| item.get().starts_with('{');
    let bare = |vector| Entry { index: None, embedding: Some(vector), relevance_score: None, score: None };
    list.into_iter().map(|it| if entry(it) { serde_json::from_str(it.get()) } else { Ok(bare(it)) }).collect()
}

/// The values in the order of the inputs, or what is wrong with them.
fn check(
    entries: &[Entry],
    Asked { api, inputs, results, dimensions }: Asked,
) -> Result<Vec<Vec<f32>>, String> {
    let noun = if api == Api::Rerank { "score" } else { "vector" };
    if !(results as usize..=inputs as usize).contains(&entries.len()) {
        let plural = if entries.len() == 1 { "" } else { "s" };
        return Err(format!("the reply has {} {noun}{plural}, and {results} were asked for", entries.len()));
    }
    let mut all = vec![Vec::new(); inputs as usize];
    let mut length = dimensions.filter(|_| api == Api::Embeddings).map(|it| it as usize);
    for (place, entry) in entries.iter().enumerate() {
        // Scores come sorted, so only vectors may go by their place.
        let by_place = entry.index.is_none() && api == Api::Embeddings;
        let at = if by_place { Some(place) } else { index(entry.index).map(|at| at as usize) };
        let Some(slot) = at.and_then(|at| all.get_mut(at)).filter(|slot| slot.is_empty()) else {
            return Err(format!(
                "a {noun}'s index is missing, repeated or out of range, so an input has no {noun}"
            ));
        };
        let given = if api == Api::Rerank { entry.relevance_score.or(entry.score) } else { entry.embedding };
        let values = given.map_or(Ok(Vec::new()), |json| numbers(json.get(), api));
        *slot = values.map_err(|problem| format!("a {noun} has {problem}"))?;
        if slot.is_empty() {
            return Err(format!("a {noun} is missing or empty"));
        }
        let expected = *length.get_or_insert(slot.len());
        if slot.len() != expected {
            return Err(wrong_dimensions(slot.len(), expected));
        }
    }
    Ok(all)
}

pub fn wrong_dimensions(found: usize, expected: usize) -> String {
    format!("a vector has {found} dimensions, where {expected} were expected")
}

/// A number, a list of them, or little-endian floats in base64.
fn numbers(json: &str, api: Api) -> Result<Vec<f32>, &'static str> {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);
    let values: Vec<f32> = if json.starts_with('"') && api == Api::Embeddings {
        let bytes =
            serde_json::from_str(json).ok().and_then(|Text(text)| BASE64_STANDARD.decode(&*text).ok());
        let Some((floats, [])) = bytes.as_deref().map(<[u8]>::as_chunks) else {
            return Err("text that is not base64 of 32-bit floats");
        };
        floats.iter().copied().map(f32::from_le_bytes).collect()
    } else if api == Api::Rerank {
        vec![json.parse().unwrap_or(f32::NAN)]
    } else {
        // llama.cpp's own route puts a vector in a list of one.
        let list = json.trim_matches(|c: char| c == '[' || c == ']' || c.is_ascii_whitespace());
        if list.contains('[') {
            return Err("a list for each token, so the server does no pooling");
        }
        list.split_terminator(',').map(|number| number.trim_ascii().parse().unwrap_or(f32::NAN)).collect()
    };
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(NOT_FINITE) }
}
