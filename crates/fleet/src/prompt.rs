//! A prompt as a prefix cache sees it: which of its tokens other prompts have too. It holds no text.

use workload::mix;

/// A request's prompt, and after it the reply.
#[derive(Clone, Debug, Default)]
pub struct Prompt(Vec<Run>);

/// A stretch of a prompt, in tokens or in blocks. Prompts with a run of the same key are equal until the shorter ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// A hash of its text's name, and of all that stands before it.
    pub key: u64,
    pub start: u32,
    pub end: u32,
}

impl Prompt {
    /// Each part is the first so many tokens of a named text.
    pub fn new(parts: impl IntoIterator<Item = (u64, u32)>) -> Self {
        let (mut before, mut end) = (0, 0u32);
        let run = |(name, tokens): (u64, u32)| {
            let (key, start) = (mix(before, name), end);
            (before, end) = (mix(key, tokens.into()), start.saturating_add(tokens));
            Run { key, start, end }
        };
        Self(parts.into_iter().map(run).collect())
    }

    /// The same in whole blocks. A block belongs to the run that has its last token, whose key covers the others.
    pub(crate) fn in_blocks(&self, block: u32) -> Vec<Run> {
        let runs =
            self.0.iter().map(|run| Run { key: run.key, start: run.start / block, end: run.end / block });
        runs.filter(|run| run.start < run.end).collect()
    }
}
