//! What the simulated model writes: made-up words, or from halfway on, corrupted output.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

const OPENING: [&str; 8] = ["this", "text", "is", "made", "up", "by", "a", "simulator"];
/// The rest is drawn from these, since a text that repeats itself is a loop.
const WORDS: [&str; 32] = [
    "and", "answer", "batch", "cache", "can", "decode", "each", "every", "for", "from", "has", "in", "it",
    "load", "model", "next", "no", "of", "one", "prompt", "queue", "reply", "request", "server", "slot",
    "step", "the", "then", "to", "token", "waits", "with",
];
/// The first letter of each alphabet that gibberish is drawn from: Latin, Cyrillic, Arabic, Thai, Han and Hangul.
const ALPHABETS: [char; 6] = ['a', 'а', 'ا', 'ก', '一', '가'];
/// A leak is of this many words at the end of a prompt, where it differs from others that share its prefix.
const LEAKED_WORDS: usize = 32;

/// What takes the place of an answer's second half.
pub(crate) enum Damage {
    /// One phrase, over and over.
    Loop,
    Gibberish,
    /// A call of this tool, whose arguments never close.
    BrokenCall(String),
    /// These words of another request's prompt.
    Leak(Vec<String>),
}

/// The text of one answer, a token at a time.
pub(crate) struct Writer {
    damage: Option<Damage>,
    /// The place of the first damaged token.
    half: usize,
    written: usize,
    random: ChaCha8Rng,
}

impl Writer {
    pub fn new(request: u64, tokens: u32, damage: Option<Damage>) -> Self {
        Self { damage, half: tokens as usize / 2, written: 0, random: ChaCha8Rng::seed_from_u64(request) }
    }

    /// The tool, if the next token is part of a call's arguments.
    pub fn tool(&self) -> Option<&str> {
        match &self.damage {
            Some(Damage::BrokenCall(tool)) if self.written >= self.half => Some(tool),
            _ => None,
        }
    }

    pub fn next_token(&mut self) -> String {
        let (place, random) = (self.written, &mut self.random);
        self.written += 1;
        match (&self.damage, place.checked_sub(self.half)) {
            (Some(Damage::Loop), Some(past)) => [" and", " again"][past % 2].into(),
            (Some(Damage::Gibberish), Some(_)) => {
                let first = u32::from(ALPHABETS[random.random_range(0..ALPHABETS.len())]);
                (0..3).filter_map(|_| char::from_u32(first + random.random_range(0..19))).collect()
            }
            (Some(Damage::BrokenCall(_)), Some(0)) => "{\"query\": \"".into(),
            (Some(Damage::Leak(words)), Some(past)) if past < words.len() => format!(" {}", words[past]),
            _ => format!(" {}", OPENING.get(place).unwrap_or(&WORDS[random.random_range(0..WORDS.len())])),
        }
    }
}

/// The words of a request that a later one may leak.
pub(crate) fn last_words(body: &Value) -> Vec<String> {
    let last_message = body["messages"].as_array().and_then(|messages| messages.last());
    let text = last_message.map_or(&body["prompt"], |message| &message["content"]);
    let words = text.as_str().unwrap_or_default().split_whitespace();
    let mut words: Vec<_> = words.rev().take(LEAKED_WORDS).map(str::to_owned).collect();
    words.reverse();
    words
}
