//! Finds text in an answer that only another request's prompt has, so that the model cannot have had it from its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Texts are compared in phrases of this many words. Each Chinese character is a word.
const PHRASE: usize = 6;
/// So many words in a row prove a copy of real text. Two Chinese characters count as one.
const PROOF: usize = 16;
/// A longer message is remembered by this many bytes at each end.
const EDGE_BYTES: usize = 4096;
/// The phrases in each of the two tables, which then take 18 MB each.
const TABLE: usize = 900_000;
const SHARED: u32 = u32::MAX;

/// Whose text a prompt is.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// Requests that are meant to have the same text have the same number: those of a session, or of a dataset's row.
    pub number: u64,
    pub task: Arc<str>,
    /// It is random words, of which any one phrase is proof.
    pub is_random: bool,
}

/// The phrases of the latest prompts that were sent.
#[derive(Default)]
pub struct SentPrompts {
    /// When the newer is full, it replaces the older.
    newer: Table,
    older: Table,
}

#[derive(Default)]
struct Table {
    /// The place of each phrase's owner, or [`SHARED`] if it has several.
    phrases: HashMap<u64, u32>,
    owners: Vec<Owner>,
}

/// Some words in a row, or one identifier.
struct Phrase {
    hash: u64,
    /// What its last word adds to a proof, in half words.
    weight: usize,
    is_identifier: bool,
}

enum Found<'a> {
    Nowhere,
    InSeveral,
    In(&'a Owner),
}

impl SentPrompts {
    /// Remembers the texts of one prompt.
    pub fn add<'a>(&mut self, owner: Owner, texts: impl IntoIterator<Item = &'a str>) {
        for text in texts.into_iter().flat_map(edges) {
            if self.newer.phrases.len().max(self.newer.owners.len() * 8) >= TABLE {
                self.older = std::mem::take(&mut self.newer);
            }
            if self.newer.owners.last() != Some(&owner) {
                self.newer.owners.push(owner.clone());
            }
            for Phrase { hash, .. } in phrases(text) {
                let is_shared = !owner.is_random
                    && match self.find(hash) {
                        Found::Nowhere => false,
                        Found::InSeveral => true,
                        Found::In(other) => other.number != owner.number,
                    };
                let place = if is_shared { SHARED } else { self.newer.owners.len() as u32 - 1 };
                self.newer.phrases.insert(hash, place);
            }
        }
    }

    /// The request whose text is in this answer. `prompt` gives all that the answer's own request held, and is called
    /// only if there is a suspect.
    pub fn source_of(&self, answer: &str, owner: u64, prompt: impl FnOnce() -> String) -> Option<Arc<str>> {
        let foreign = |phrase: &Phrase| match self.find(phrase.hash) {
            Found::In(other) if other.number != owner => Some(other),
            _ => None,
        };
        let mut suspects: HashSet<_> =
            phrases(answer).filter(|it| foreign(it).is_some()).map(|it| it.hash).collect();
        if suspects.is_empty() {
            return None;
        }
        phrases(&prompt()).for_each(|phrase| _ = suspects.remove(&phrase.hash));

        // The source of the latest phrases, and how many half words they have beyond the first phrase's.
        let mut copied: Option<(&Owner, usize)> = None;
        for phrase in phrases(answer) {
            let source = foreign(&phrase).filter(|_| suspects.contains(&phrase.hash));
            if let Some(source) = source.filter(|it| it.is_random || phrase.is_identifier) {
                return Some(source.task.clone());
            }
            copied = match (copied, source) {
                _ if phrase.is_identifier => copied,
                (Some((same, length)), Some(source)) if same.number == source.number => {
                    Some((source, length + phrase.weight))
                }
                (_, source) => source.map(|source| (source, 0)),
            };
            if let Some((source, _)) = copied.filter(|&(_, length)| length >= 2 * (PROOF - PHRASE)) {
                return Some(source.task.clone());
            }
        }
        None
    }

    fn find(&self, hash: u64) -> Found<'_> {
        let found = [&self.newer, &self.older].into_iter().find_map(|it| Some((it, *it.phrases.get(&hash)?)));
        match found {
            None => Found::Nowhere,
            Some((_, SHARED)) => Found::InSeveral,
            Some((table, place)) => Found::In(&table.owners[place as usize]),
        }
    }
}

fn edges(text: &str) -> Vec<&str> {
    if text.len() <= 2 * EDGE_BYTES {
        return vec![text];
    }
    let [head, tail] = [EDGE_BYTES, text.len() - EDGE_BYTES].map(|at| text.floor_char_boundary(at));
    vec![&text[..head], &text[tail..]]
}

/// Every phrase and every identifier of a text, in order. Case, spacing and punctuation are ignored.
fn phrases(text: &str) -> impl Iterator<Item = Phrase> {
    let (mut latest, mut count) = ([0; PHRASE], 0);
    words(text).flat_map(move |word| {
        latest.rotate_left(1);
        latest[PHRASE - 1] = hash(word.bytes().map(|byte| byte.to_ascii_lowercase().into()));
        count += 1;
        let weight = if word.starts_with(is_unspaced) { 1 } else { 2 };
        let phrase = (count >= PHRASE).then(|| Phrase { hash: hash(latest), weight, is_identifier: false });
        let whole = (word.len() >= 8 && is_identifier(word)).then(|| Phrase {
            hash: latest[PHRASE - 1],
            weight,
            is_identifier: true,
        });
        phrase.into_iter().chain(whole)
    })
}

/// The keys of JSON objects are left out, since any two results of one tool have them in common.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let all = std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let first = rest.chars().next()?;
        let is_end = |c: char| is_unspaced(c) || !c.is_alphanumeric() && c != '-' && c != '_';
        let length =
            if is_unspaced(first) { first.len_utf8() } else { rest.find(is_end).unwrap_or(rest.len()) };
        let word;
        (word, rest) = rest.split_at(length);
        Some((word.trim_end_matches(['-', '_']), rest.starts_with("\":")))
    });
    all.filter(|&(_, is_key)| !is_key).map(|(word, _)| word)
}

/// Whether it is of Chinese or Japanese, which put no spaces between words.
fn is_unspaced(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// A key, an order number or the like, which no model arrives at by itself. `mid-1990s` and `ISO-8859-1` are not.
fn is_identifier(word: &str) -> bool {
    let is_digit: Vec<_> =
        word.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.is_ascii_digit()).collect();
    let digits = is_digit.iter().filter(|&&is_digit| is_digit).count();
    let has_long_number = || word.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() >= 5);
    let is_mixed = || is_digit.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3;
    digits >= 4 && is_digit.len() - digits >= 2 && (has_long_number() || is_mixed())
}

fn hash(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(1, |hash, part| (hash.rotate_left(26) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
