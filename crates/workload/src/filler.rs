//! One long text of common words, of which the prompts of recorded sessions and long conversations are slices.
//!
//! A prompt of 100,000 tokens then costs a list of slices, and no text is made, kept or escaped for it. A prefix cache
//! matches only from a prompt's first token, so it gains nothing from the same words standing elsewhere in another.

use bytes::Bytes;

/// About 3 MB of text.
const WORDS: u32 = 1 << 19;

/// A ring of words, each after a space. They need no escaping in JSON.
pub(crate) struct Filler {
    text: Bytes,
    /// Where each word's space is, and last the length of the text.
    starts: Vec<u32>,
    /// Differs from run to run.
    key: u64,
}

impl Filler {
    pub fn new(vocabulary: &[&str], key: u64) -> Self {
        let (mut text, mut starts) = (String::new(), vec![0]);
        for place in 0..WORDS {
            text.push(' ');
            text.push_str(vocabulary[(mix(key, place.into()) % vocabulary.len() as u64) as usize]);
            starts.push(text.len() as u32);
        }
        Self { text: text.into(), starts, key }
    }

    /// Adds the first `words` words of the endless text that `name` stands for.
    pub fn extend(&self, pieces: &mut Vec<Bytes>, name: u64, mut words: u32) {
        let mut from = (mix(!self.key, name) % u64::from(WORDS)) as u32;
        while words > 0 {
            let to = from.saturating_add(words).min(WORDS);
            // A prompt does not begin with a space.
            let start = self.starts[from as usize] as usize + usize::from(pieces.is_empty());
            pieces.push(self.text.slice(start..self.starts[to as usize] as usize));
            (words, from) = (words - (to - from), 0);
        }
    }
}

/// Hashes two numbers, by SplitMix64. Unlike the standard library's hashes, it is the same in every release.
pub fn mix(key: u64, number: u64) -> u64 {
    let mut bits = key.wrapping_add(number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_as_many_words_as_were_asked_for_and_a_longer_one_begins_with_it() {
        let filler = Filler::new(&["a", "bc", "def"], 7);
        let text = |words| {
            let mut pieces = Vec::new();
            filler.extend(&mut pieces, 1, words);
            String::from_utf8(pieces.concat()).unwrap()
        };
        let (short, long) = (text(10), text(1_200_000));
        assert_eq!((short.split(' ').count(), long.split(' ').count()), (10, 1_200_000));
        assert!(long.starts_with(&short));
    }
}
