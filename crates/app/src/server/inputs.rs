//! The fields of a request to embed, rerank or transcribe, in the dialect of the server's route.

use ledger::Api;
use serde_json::{Value, json};
use wire::Fields;

use super::software::Software;
use crate::spec::ServerSpec;

/// What every such request of a run has, besides its inputs.
#[derive(Clone)]
pub struct InputsBody {
    api: Api,
    dimensions: Option<u32>,
    /// Vectors are asked for as OpenAI's client asks for them. As text they are four times as large.
    base64: bool,
    /// Cohere needs an `input_type`, and vLLM refuses one that the model does not have.
    has_input_type: bool,
    /// TEI calls the documents `texts`.
    has_texts: bool,
    stream: bool,
    /// vLLM counts the tokens of a streamed transcript only if it is asked to.
    stream_usage: bool,
}

impl InputsBody {
    pub fn new(server: &ServerSpec, software: Software, api: Api) -> Self {
        Self {
            api,
            dimensions: server.dimensions,
            base64: true,
            has_input_type: true,
            has_texts: software.name == Software::TEI.name,
            stream: server.streams && api == Api::Transcriptions,
            stream_usage: software.name == Some("vLLM"),
        }
    }

    pub fn fields(&self, path: &str) -> Fields {
        let (path, dimensions) = (path.trim_end_matches('/'), json!(self.dimensions));
        let (inputs, ours): (_, Vec<(&str, Value)>) = match self.api {
            Api::Transcriptions => {
                let usage = (self.stream && self.stream_usage).then_some(true);
                (
                    "",
                    vec![
                        ("stream", json!(self.stream.then_some(true))),
                        ("stream_include_usage", json!(usage)),
                    ],
                )
            }
            Api::Rerank => (if self.has_texts { "texts" } else { "documents" }, Vec::new()),
            // Cohere's.
            _ if path.ends_with("/v2/embed") || path.ends_with("/v1/embed") => (
                "texts",
                vec![
                    ("input_type", json!(self.has_input_type.then_some("search_document"))),
                    ("embedding_types", json!(["float"])),
                    ("output_dimension", dimensions),
                ],
            ),
            // Ollama's, and then TEI's.
            _ if path.ends_with("/api/embed") => ("input", vec![("dimensions", dimensions)]),
            _ if path.ends_with("/embed") => ("inputs", vec![("dimensions", dimensions)]),
            _ => (
                "input",
                vec![("encoding_format", json!(self.base64.then_some("base64"))), ("dimensions", dimensions)],
            ),
        };
        Fields {
            ours: ours.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            inputs,
            ..Fields::default()
        }
    }

    /// Asks for whole transcripts, of a server that has no stream or one that cannot be read.
    pub fn stop_streaming(&mut self) -> Option<&'static str> {
        std::mem::take(&mut self.stream)
            .then_some("The server does not stream transcripts as OpenAI or vLLM does, so each comes whole.")
    }

    /// Changes a field that the server's error `names`, and says what it did. TEI calls a body without `texts`
    /// unprocessable.
    pub fn adapt_to(&mut self, is_unprocessable: bool, names: impl Fn(&str) -> bool) -> Option<&'static str> {
        match self.api {
            Api::Embeddings if self.base64 && (names("encoding_format") || names("base64")) => {
                self.base64 = false;
                Some("The server rejects base64, so vectors come as text.")
            }
            Api::Embeddings if self.has_input_type && names("input_type") => {
                self.has_input_type = false;
                Some("The server rejects input_type, so none is sent.")
            }
            Api::Rerank
                if !self.has_texts
                    && (names("texts") || is_unprocessable && !names("documents") && !names("token")) =>
            {
                self.has_texts = true;
                Some("The server wants `texts` in place of `documents`.")
            }
            Api::Transcriptions if names("stream") => self.stop_streaming(),
            _ => None,
        }
    }
}
