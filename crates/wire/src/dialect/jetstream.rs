//! JetStream's `Decode`, as protocol buffers and as the JSON of its HTTP route. These fields are the same in
//! 0.2 and 0.3.

use ledger::OutputTokens;
use prost::Message;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::chunk::{Chunk, text};

/// A `Decode` request, with gRPC's length prefix.
pub(crate) fn request(text: &str, limit: OutputTokens) -> Vec<u8> {
    let message =
        DecodeRequest { max_tokens: limit.0, text_content: Some(TextContent { text: text.into() }) };
    [&[0][..], &(message.encoded_len() as u32).to_be_bytes(), &message.encode_to_vec()].concat()
}

/// The text, JSON-escaped as other APIs' is, and how many token ids came with it.
pub(crate) fn decode(message: &[u8]) -> Result<(String, u32), prost::DecodeError> {
    let content = DecodeResponse::decode(message)?.stream_content;
    let sample = content.and_then(|content| content.samples.into_iter().next()).unwrap_or_default();
    let quoted = serde_json::Value::from(String::from_utf8_lossy(&sample.text)).to_string();
    Ok((quoted[1..quoted.len() - 1].into(), sample.token_ids.len() as u32))
}

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let response: JsonResponse = serde_json::from_str(json)?;
    let sample = response.stream_content.as_ref().and_then(|content| content.samples.first());
    Ok(Chunk {
        answer: text(sample.and_then(|sample| sample.text)),
        token_ids: Some(sample.map_or(0, |sample| sample.token_ids.len() as u32)),
        is_error: response.error.is_some(),
        ..Chunk::default()
    })
}

#[derive(Message)]
struct DecodeRequest {
    #[prost(uint32, tag = "4")]
    max_tokens: u32,
    #[prost(message, tag = "5")]
    text_content: Option<TextContent>,
}

#[derive(Message)]
struct TextContent {
    #[prost(string, tag = "1")]
    text: String,
}

#[derive(Message)]
struct DecodeResponse {
    #[prost(message, tag = "3")]
    stream_content: Option<StreamContent>,
}

#[derive(Message)]
struct StreamContent {
    #[prost(message, repeated, tag = "1")]
    samples: Vec<Sample>,
}

#[derive(Message)]
struct Sample {
    #[prost(bytes = "vec", tag = "1")]
    text: Vec<u8>,
    #[prost(int32, repeated, tag = "2")]
    token_ids: Vec<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonResponse<'a> {
    #[serde(borrow)]
    stream_content: Option<JsonContent<'a>>,
    #[serde(alias = "detail")]
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonContent<'a> {
    #[serde(borrow, default)]
    samples: Vec<JsonSample<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonSample<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(default)]
    token_ids: Vec<IgnoredAny>,
}
