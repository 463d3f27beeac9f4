//! A Hugging Face tokenizer, from a file or the hub, or a tiktoken one.

mod tiktoken;

use std::io::Read;
use std::path::Path;

use tokenizers::models::bpe::BPE;
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, TokenizerImpl,
};

use crate::hub;

/// The largest in use, with a quarter of a million tokens, are an eighth of this.
const MAX_FILE_BYTES: u64 = 256 << 20;

type BpeTokenizer =
    TokenizerImpl<BPE, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

/// Counts tokens on the client, to size prompts and to stand in for usage that a server does not report.
pub enum Tokenizer {
    HuggingFace(Box<tokenizers::Tokenizer>),
    Tiktoken(Box<tiktoken_rs::CoreBPE>),
}

impl Tokenizer {
    /// Takes a `tokenizer.json`, a folder that holds one, a name on the hub, or a tiktoken encoding or file.
    pub fn load(source: &str) -> Result<Self, String> {
        let local = Path::new(source);
        let path = if local.is_dir() {
            local.join(hub::FILE)
        } else if local.exists() {
            local.to_owned()
        } else if let Some(encoding) = tiktoken::named(source) {
            return Ok(Self::Tiktoken(Box::new(encoding)));
        } else if hub::is_name(source) {
            let advice = "Give the path of a tokenizer.json, or leave the flag out: a run needs none";
            hub::fetch(source).map_err(|cause| format!("--tokenizer {source}: {cause}. {advice}"))?
        } else {
            return Err(format!(
                "--tokenizer {source}: no such file, and not a hub name like openai-community/gpt2 or an \
                 encoding like o200k_base. Give a tokenizer.json"
            ));
        };
        log::debug!("reading the tokenizer in {}", path.display());
        let read = || {
            let mut bytes = Vec::new();
            match std::fs::File::open(&path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 {
                ..=MAX_FILE_BYTES => Self::from_bytes(&bytes),
                _ => Err("it is larger than 256 MiB".into()),
            }
        };
        read().map_err(|cause| {
            let problem = "is not a tokenizer.json or a tiktoken file";
            format!("--tokenizer: {} {problem} ({cause}). Give the model's tokenizer.json", path.display())
        })
    }

    fn from_bytes(bytes: &[u8]) -> tokenizers::Result<Self> {
        let json = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        if !json.trim_ascii_start().starts_with(b"{") {
            return Ok(Self::Tiktoken(Box::new(tiktoken::from_ranks(json)?)));
        }
        // Nearly every language model's is BPE, which loads in a third of the time when it is named.
        let mut inner: tokenizers::Tokenizer = match BpeTokenizer::from_bytes(json) {
            Ok(bpe) => bpe.into(),
            // Not `from_bytes`, which is generic and would compile every model's parser a second time.
            Err(_) => str::from_utf8(json)?.parse()?,
        };
        // Some files ask for these, and either would falsify a count.
        inner.with_padding(None).with_truncation(None)?;
        Ok(Self::HuggingFace(Box::new(inner)))
    }

    /// Counts a text's tokens, with no start or end token. `None` if the tokenizer cannot take the text.
    pub fn count(&self, text: &str) -> Option<u32> {
        let tokens = match self {
            Self::HuggingFace(inner) => inner.encode_fast(text, false).ok()?.len(),
            Self::Tiktoken(inner) => tiktoken::encode(inner, text)?.len(),
        };
        u32::try_from(tokens).ok()
    }

    /// Where in the text each token ends.
    fn ends(&self, text: &str) -> Option<Vec<usize>> {
        match self {
            Self::HuggingFace(inner) => {
                Some(inner.encode(text, false).ok()?.get_offsets().iter().map(|offsets| offsets.1).collect())
            }
            Self::Tiktoken(inner) => tiktoken::ends(inner, text),
        }
    }

    /// Shortens ASCII text to `tokens`, or as near below as the tokenizer allows, and counts what is left.
    pub(crate) fn cut(&self, mut text: String, tokens: u32) -> (String, Option<u32>) {
        // A cut can change how the last word splits, so it is checked again.
        loop {
            let Some(ends) = self.ends(&text) else { return (text, None) };
            if ends.len() <= tokens as usize || text.len() <= 1 {
                return (text, Some(ends.len() as u32));
            }
            let end = ends[..tokens as usize].last().copied().unwrap_or(1);
            text.truncate(end.clamp(1, text.len() - 1));
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Map, json};

    use super::*;

    /// Takes the given words whole and any other letter by letter. The file asks for padding and truncation.
    pub fn whole_words(words: &[&str]) -> Tokenizer {
        let letters = ('a'..='z').flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
        let pieces = letters.chain(words.iter().map(|word| word.to_string())).chain(["?".into()]);
        let vocab: Map<_, _> = pieces.zip(0..).map(|(piece, id)| (piece, json!(id))).collect();
        let file = json!({
            "truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0},
            "padding": {"strategy": {"Fixed": 4}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "a"},
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "model": {"type": "WordPiece", "vocab": vocab, "unk_token": "?",
                      "continuing_subword_prefix": "##", "max_input_chars_per_word": 99},
        });
        Tokenizer::from_bytes(file.to_string().as_bytes()).unwrap()
    }

    pub fn letters() -> Tokenizer {
        whole_words(&[])
    }

    #[test]
    fn a_count_is_neither_padded_nor_truncated() {
        assert_eq!((letters().count("a"), letters().count("abc defg")), (Some(1), Some(7)));
    }

    /// The counts are those that OpenAI's guide to tiktoken gives.
    #[test]
    fn tiktoken_encodings_count_as_published() {
        for (name, tokens) in [("r50k_base", 14), ("cl100k_base", 9), ("tiktoken:gpt-4o", 8)] {
            assert_eq!(Tokenizer::load(name).unwrap().count("お誕生日おめでとう"), Some(tokens), "{name}");
        }
    }

    /// Every byte is a token, and so is `ab`.
    #[test]
    fn a_tiktoken_file_is_read() {
        use base64::prelude::*;
        let pieces = (0..=255).map(|byte| vec![byte]).chain([b"ab".to_vec()]);
        let file: String = pieces
            .zip(0..)
            .map(|(piece, rank)| format!("{} {rank}\n", BASE64_STANDARD.encode(piece)))
            .collect();
        let tokenizer = Tokenizer::from_bytes(file.as_bytes()).unwrap();
        assert_eq!(tokenizer.count("abcab"), Some(3));
        assert_eq!(tokenizer.cut("abcab".into(), 2), ("abc".into(), Some(2)));
    }

    #[test]
    fn a_missing_or_wrong_file_is_named() {
        let error = |source| Tokenizer::load(source).err().unwrap();
        assert!(error("./nowhere/tokenizer.json").contains("no such file"));
        assert!(
            error(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"))
                .contains("Cargo.toml is not a tokenizer")
        );
    }
}
