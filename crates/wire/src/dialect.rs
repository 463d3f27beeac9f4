//! The replies of each API. Each one's JSON is parsed without copying, in a module of its own.

mod anthropic;
mod chunk;
pub(crate) mod jetstream;
mod openai;
pub(crate) mod pooled;
mod responses;
mod transcription;
mod usage;

use ledger::Api;
use serde_json::Value;

pub(crate) use self::chunk::{CallPart, Chunk};
pub use self::usage::Usage;

/// Parses one event, or a whole reply, of an API.
pub(crate) fn parse(api: Api, json: &str) -> serde_json::Result<Chunk<'_>> {
    match api {
        Api::Chat | Api::Completions => openai::parse(json),
        Api::Responses => responses::parse(json),
        Api::Anthropic => anthropic::parse(json),
        Api::Jetstream | Api::JetstreamHttp => jetstream::parse(json),
        Api::Transcriptions => transcription::parse(json),
        Api::Embeddings | Api::Rerank => Err(serde::de::Error::custom("this API has no events")),
    }
}

/// The message in an error body, in any of the shapes that servers use.
pub fn error_message(body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let found =
        ["/error/message", "/error", "/response/error/message", "/message", "/detail", "/0/error/message"]
            .into_iter()
            .find_map(|pointer| json.pointer(pointer).filter(|value| !value.is_null()));
    match found {
        Some(Value::String(message)) => message.clone(),
        Some(other) => other.to_string(),
        None => String::from_utf8_lossy(body).split_whitespace().collect::<Vec<_>>().join(" "),
    }
}
