//! From a trace's block ids to the text that its prompts share.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Prefixes, PromptId};

/// The lists of block ids seen so far, as a tree that keeps each id once.
///
/// Whole prefixes are matched, so ids need not be chained: an equal id after a different one is another block.
pub struct BlockIndex {
    block_tokens: u32,
    ids: Vec<u64>,
    runs: Vec<Run>,
    /// The run that goes on with an id, from another run after so many blocks.
    branches: HashMap<(Option<usize>, usize, u64), usize>,
}

/// The blocks that one prompt was the first to have.
struct Run {
    prompt: PromptId,
    ids: Range<usize>,
}

impl BlockIndex {
    pub fn new(block_tokens: u32) -> Self {
        Self { block_tokens, ids: Vec::new(), runs: Vec::new(), branches: HashMap::new() }
    }

    /// Adds a prompt of so many tokens to `prefixes`.
    pub fn add(&mut self, prefixes: &mut Prefixes, ids: &[u64], tokens: u32) -> PromptId {
        let ids = &ids[..ids.len().min(tokens.div_ceil(self.block_tokens) as usize)];
        let (mut last, mut depth) = (None, 0);
        while let Some(&next) = ids.get(depth).and_then(|&id| self.branches.get(&(last, depth, id))) {
            let known = &self.ids[self.runs[next].ids.clone()];
            depth += known.iter().zip(&ids[depth..]).take_while(|(a, b)| a == b).count();
            last = Some(next);
        }
        let shared = (depth as u32).saturating_mul(self.block_tokens).min(tokens);
        let prompt = prefixes.add(last.map(|run| self.runs[run].prompt), shared);
        if let Some(&first) = ids.get(depth) {
            self.branches.insert((last, depth, first), self.runs.len());
            let start = self.ids.len();
            self.ids.extend(&ids[depth..]);
            self.runs.push(Run { prompt, ids: start..self.ids.len() });
        }
        prompt
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn any_two_prompts_share_just_the_blocks_that_their_ids_begin_with() {
        let (mut random, mut prefixes, mut index) =
            (crate::seeded(1, "ids"), Prefixes::default(), BlockIndex::new(4));
        let mut earlier: Vec<(Vec<u64>, Vec<_>)> = Vec::new();
        for _ in 0..300 {
            let ids: Vec<u64> = (0..random.random_range(0..9)).map(|_| random.random_range(0..2)).collect();
            let tokens = ids.len() as u32 * 4 + random.random_range(1..4);
            let prompt = index.add(&mut prefixes, &ids, tokens);
            let pieces = prefixes.pieces(prompt, tokens).into_iter();
            let text: Vec<_> =
                pieces.flat_map(|piece| (0..piece.tokens).map(move |at| (piece.text, at))).collect();
            for (other_ids, other_text) in &earlier {
                let blocks = ids.iter().zip(other_ids).take_while(|(a, b)| a == b).count();
                assert_eq!(text.iter().zip(other_text).take_while(|(a, b)| a == b).count(), blocks * 4);
            }
            assert_eq!(text.len() as u32, tokens);
            earlier.push((ids, text));
        }
    }
}
