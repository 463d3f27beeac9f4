//! A system prompt that every request of a run begins with.

use std::sync::Arc;

use bytes::Bytes;
use ledger::InputTokens;

use crate::dataset::estimate;
use crate::transcript::{escape, message};
use crate::{Tokenizer, Traffic, Transcript};

/// The name of a made-up system prompt among the texts of the filler.
const NAME: u64 = 0;

/// A shared system prompt. Its tokens come on top of each prompt's own.
#[derive(Clone)]
pub struct SystemPrompt {
    pub tokens: u32,
    /// False if `tokens` is only an estimate.
    pub(crate) is_counted: bool,
    /// The user's text, escaped for JSON, and its digest. Without one, the text is made up.
    written: Option<(Bytes, Arc<str>)>,
}

impl SystemPrompt {
    pub fn synthetic(tokens: u32) -> Self {
        Self { tokens, is_counted: true, written: None }
    }

    pub fn written(text: &str, sha256: &str, tokenizer: Option<&Tokenizer>) -> Self {
        let counted = tokenizer.and_then(|tokenizer| tokenizer.count(text));
        Self {
            tokens: counted.unwrap_or_else(|| estimate(text)),
            is_counted: counted.is_some(),
            written: Some((escape(text), sha256.into())),
        }
    }

    pub(crate) fn record(&self) -> ledger::SystemPrompt {
        let sha256 = self.written.as_ref().map(|(_, sha256)| sha256.to_string());
        ledger::SystemPrompt { tokens: InputTokens(self.tokens), sha256 }
    }
}

impl Traffic {
    pub fn system_tokens(&self) -> u32 {
        self.system.as_ref().map_or(0, |system| system.tokens)
    }

    /// The tokens that the system prompt adds to a request. One that generates no text has none.
    pub fn system_tokens_of(&self, plan: &crate::Plan) -> u32 {
        if self.classes[plan.class].is_generation() { self.system_tokens() } else { 0 }
    }

    /// Puts the system prompt first. It joins a prompt's own, since many chat templates take only one.
    pub(crate) fn add_system(&self, transcript: &mut Transcript) {
        let Some(system) = &self.system else { return };
        let mut pieces = Vec::new();
        match &system.written {
            Some((text, _)) => pieces.push(text.clone()),
            None => {
                let words = self.prompts.words_in(self.part_length(system.tokens)).max(1);
                self.prompts.filler().extend(&mut pieces, NAME, words)
            }
        }
        let text = transcript.hold(pieces);
        if transcript.messages[0]["role"] == "system" {
            transcript.prepend(&(text + "\n\n"));
        } else {
            transcript.messages.insert(0, message("system", text));
        }
        if let Some(InputTokens(tokens)) = &mut transcript.input_tokens {
            *tokens = tokens.saturating_add(system.tokens);
        }
    }
}
