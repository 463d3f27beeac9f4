//! The JSON of a transcription: whole, in OpenAI's events, or in chunks like those of chat, as vLLM streams it.

use serde::Deserialize;
use serde::de::{Error, IgnoredAny};
use serde_json::value::RawValue;

use super::chunk::{Chunk, text};
use super::{Usage, openai};

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    choices: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let body: Body = serde_json::from_str(json)?;
    if body.choices.is_some() || body.error.is_some() {
        return openai::parse(json);
    }
    // A usage in seconds has no counts. vLLM rounds it up, so the audio's length is taken from the file.
    let usage = body.usage.map(|json| Usage::of_openai(json, false)).transpose()?;
    let usage = usage.filter(|usage| *usage != Usage::default()).zip(body.usage.map(RawValue::get));
    let mut chunk = Chunk { usage, ..Chunk::default() };
    match (text(body.kind), body.text) {
        ("transcript.text.delta", _) => chunk.answer = text(body.delta),
        ("transcript.text.segment", segment) => chunk.answer = text(segment),
        ("error", _) => chunk.is_error = true,
        (kind, Some(whole)) if whole.get().starts_with('"') => {
            (chunk.transcript, chunk.is_last) = (Some(text(body.text)), kind == "transcript.text.done");
        }
        ("", _) => return Err(Error::custom("it has no text")),
        (kind, _) => chunk.unknown = Some(format!("type={kind:.60}")),
    }
    Ok(chunk)
}
