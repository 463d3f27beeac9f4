//! The APIs that a server is called through, and what each asks of a model.

use serde::{Deserialize, Serialize};

/// The API that a server is called through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Api {
    #[default]
    Chat,
    Completions,
    Responses,
    Anthropic,
    /// Over gRPC.
    Jetstream,
    JetstreamHttp,
    Embeddings,
    Rerank,
    Transcriptions,
}

impl Api {
    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn is_jetstream(self) -> bool {
        matches!(self, Self::Jetstream | Self::JetstreamHttp)
    }

    /// Whether it answers a prompt with text, so that its work is counted in output tokens.
    pub fn is_generation(self) -> bool {
        !self.is_pooling() && self != Self::Transcriptions
    }

    /// Whether it gives a vector or a score for each input, all at once. It then has no tokens to time.
    pub fn is_pooling(self) -> bool {
        matches!(self, Self::Embeddings | Self::Rerank)
    }
}
