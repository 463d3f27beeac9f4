//! Synthetic prompts: common English words, which nearly every tokenizer takes as one token each.

use std::sync::{Arc, OnceLock};

use ledger::InputTokens;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::filler::Filler;
use crate::{Tokenizer, seeded};

const WORDS: &str = include_str!("words.txt");

/// The opening words that spell a prompt's number, so that no two prompts of a run begin alike.
pub(crate) const UNIQUE_WORDS: u32 = 3;

/// With fewer one-token words than this, prompts are cut to length by tokenizing each.
const MIN_VOCABULARY: usize = 200;

/// The load, warm-up and probes each number their prompts in a lane of their own, so that the measured
/// prompts do not depend on how many were used before.
const LANES: u64 = 3;

/// Makes a run's synthetic prompts, each from its number alone.
#[derive(Clone)]
pub struct Prompts {
    salt: String,
    seed: u64,
    /// The vocabulary, shuffled for this run.
    words: Arc<[&'static str]>,
    lengths: Lengths,
    /// Made when it is first needed.
    filler: Arc<OnceLock<Filler>>,
}

/// How a prompt is brought to its length.
#[derive(Clone)]
enum Lengths {
    Words,
    /// Each word was checked to be one token.
    WordsThatAreTokens,
    /// With the mean tokens in a word.
    Tokenized(Arc<Tokenizer>, f64),
}

impl Prompts {
    pub fn new(salt: &str, seed: u64, tokenizer: Option<&Arc<Tokenizer>>) -> Self {
        let mut words: Vec<_> = WORDS.split_ascii_whitespace().collect();
        words.shuffle(&mut seeded(seed, &format!("words {salt}")));
        let mut lengths = Lengths::Words;
        if let Some(tokenizer) = tokenizer {
            match one_token_words(tokenizer, &words) {
                Some(checked) => (words, lengths) = (checked, Lengths::WordsThatAreTokens),
                None => {
                    let tokens = tokenizer.count(&words.join(" ")).filter(|&tokens| tokens > 0);
                    let mean = tokens.map_or(1.0, |tokens| f64::from(tokens) / words.len() as f64);
                    lengths = Lengths::Tokenized(tokenizer.clone(), mean)
                }
            }
        }
        // Otherwise one lane would open with only a share of the words.
        if (words.len() as u64).is_multiple_of(LANES) {
            words.pop();
        }
        Self { salt: salt.into(), seed, words: words.into(), lengths, filler: Arc::default() }
    }

    /// Prompt number `index` of a lane, which is below 3, and its tokens if there is a tokenizer.
    pub fn make(&self, lane: u64, index: u64, length: u32) -> (String, Option<InputTokens>) {
        let number = index * LANES + lane;
        self.text(&format!("prompt {number}"), Some(number), length)
    }

    /// The start of an endless text that is the same for the same name throughout a run, for shared prefixes.
    pub(crate) fn named(&self, name: &str, length: u32) -> (String, Option<InputTokens>) {
        self.text(name, None, length)
    }

    pub(crate) fn filler(&self) -> &Filler {
        let key = || seeded(self.seed, &format!("filler {}", self.salt)).random();
        self.filler.get_or_init(|| Filler::new(&self.words, key()))
    }

    /// The words of the filler that make a text of this length. It is too long to be cut by a tokenizer.
    pub(crate) fn words_in(&self, length: u32) -> u32 {
        match self.lengths {
            Lengths::Tokenized(_, tokens_a_word) => (f64::from(length) / tokens_a_word).round() as u32,
            _ => length,
        }
    }

    /// Whether a text has its exact length only once a tokenizer has cut it.
    pub(crate) fn cuts_by_tokenizer(&self) -> bool {
        matches!(self.lengths, Lengths::Tokenized(..))
    }

    /// The tokens in so many words, if a tokenizer has shown that.
    pub(crate) fn tokens_in(&self, words: u32) -> Option<InputTokens> {
        matches!(self.lengths, Lengths::WordsThatAreTokens).then_some(InputTokens(words))
    }

    fn text(&self, name: &str, number: Option<u64>, length: u32) -> (String, Option<InputTokens>) {
        let base = self.words.len() as u64;
        let mut random = seeded(self.seed, &format!("{name} {}", self.salt));
        let mut text = String::with_capacity(length as usize * 6);
        let (mut digits, mut word) = (number.unwrap_or(0), 0);
        for position in 0..length {
            word = if number.is_some() && position < UNIQUE_WORDS {
                // Each digit is shifted by the word before it, so that leading zeros do not show as one word.
                let digit = digits % base;
                digits /= base;
                (digit + word * 7 + u64::from(position)) % base
            } else {
                random.random_range(0..base)
            };
            text.push_str(if position == 0 { "" } else { " " });
            text.push_str(self.words[word as usize]);
        }
        match &self.lengths {
            Lengths::Words => (text, None),
            Lengths::WordsThatAreTokens => (text, Some(InputTokens(length))),
            Lengths::Tokenized(tokenizer, _) => {
                let (text, tokens) = tokenizer.cut(text, length);
                (text, tokens.map(InputTokens))
            }
        }
    }
}

/// The words that are one token wherever they stand, if there are enough and they stay so in a row.
fn one_token_words(tokenizer: &Tokenizer, words: &[&'static str]) -> Option<Vec<&'static str>> {
    let is_one_token = |word: &&str| tokenizer.count(&format!("{word} {word}")) == Some(2);
    let kept: Vec<_> = words.iter().copied().filter(is_one_token).collect();
    (kept.len() >= MIN_VOCABULARY && tokenizer.count(&kept.join(" ")) == Some(kept.len() as u32))
        .then_some(kept)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::tokenizer::tests::{letters, whole_words};

    fn opening(prompts: &Prompts, lane: u64, index: u64, words: usize) -> String {
        prompts.make(lane, index, 8).0.split(' ').take(words).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn no_word_is_listed_twice() {
        let words: Vec<_> = WORDS.split_ascii_whitespace().collect();
        assert!(words.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn prompts_of_one_run_differ_within_two_words() {
        let prompts = Prompts::new("run", 0, None);
        let every = (0..LANES).flat_map(|lane| (0..5000).map(move |index| (lane, index)));
        assert_eq!(
            every.map(|(lane, index)| opening(&prompts, lane, index, 2)).collect::<HashSet<_>>().len(),
            15_000
        );
        assert_eq!((0..500).map(|index| opening(&prompts, 0, index, 1)).collect::<HashSet<_>>().len(), 500);
    }

    #[test]
    fn two_runs_share_no_opening() {
        let openings = |salt| {
            let prompts = Prompts::new(salt, 0, None);
            (0..1000).map(|index| opening(&prompts, 0, index, 3)).collect::<HashSet<_>>()
        };
        assert!(openings("a").is_disjoint(&openings("b")));
    }

    /// A change here would stop stored runs from being replayed.
    #[test]
    fn the_salt_and_the_seed_pin_the_prompts() {
        assert_eq!(Prompts::new("a", 0, None).make(0, 5, 6).0, "flat book network detail always history");
        assert_ne!(Prompts::new("a", 1, None).make(0, 5, 6).0, Prompts::new("a", 0, None).make(0, 5, 6).0);
    }

    #[test]
    fn a_tokenizer_makes_lengths_exact() {
        let short_words: Vec<_> = WORDS.split_ascii_whitespace().filter(|word| word.len() < 5).collect();
        let by_word = Prompts::new("a", 0, Some(&Arc::new(whole_words(&short_words))));
        let by_letter = Prompts::new("a", 0, Some(&Arc::new(letters())));
        for length in [1, 7, 300] {
            let (text, tokens) = by_word.make(0, 1, length);
            assert!(text.split(' ').all(|word| short_words.contains(&word)), "{text}");
            assert_eq!((text.split(' ').count() as u32, tokens), (length, Some(InputTokens(length))));
            let (text, tokens) = by_letter.make(0, 1, length);
            assert_eq!((text.replace(' ', "").len() as u32, tokens), (length, Some(InputTokens(length))));
        }
    }
}
