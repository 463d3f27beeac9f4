//! Synthetic prompts as a tree, in which each is the start of an earlier prompt and then text of its own.
//!
//! A prompt takes 12 bytes however long it is, and no two share more than the trace recorded.

/// A prompt's place in [`Prefixes`]. It also names the text that the prompt adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PromptId(pub u32);

/// The first `tokens` tokens of the endless text that `text` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: PromptId,
    pub tokens: u32,
}

/// What each synthetic prompt shares with those before it.
#[derive(Clone, Default)]
pub struct Prefixes(Vec<Branch>);

/// Where a prompt leaves an earlier one.
#[derive(Clone, Copy)]
struct Branch {
    /// The prompt whose own text holds the last shared token.
    base: Option<PromptId>,
    shared: u32,
}

impl Prefixes {
    /// Adds a prompt that begins with the first `shared` tokens of `base`. With no base it shares nothing.
    pub fn add(&mut self, mut base: Option<PromptId>, shared: u32) -> PromptId {
        while let Some(branch) = base.map(|id| self.branch(id))
            && branch.shared >= shared
        {
            base = branch.base;
        }
        self.0.push(Branch { base, shared: if base.is_some() { shared } else { 0 } });
        PromptId(self.0.len() as u32 - 1)
    }

    /// The pieces of a prompt of so many tokens, in order. None is empty.
    pub fn pieces(&self, prompt: PromptId, tokens: u32) -> Vec<Piece> {
        let (mut pieces, mut next, mut end) = (Vec::new(), Some(prompt), tokens);
        while let Some(text) = next {
            let Branch { base, shared } = self.branch(text);
            if end > shared {
                pieces.push(Piece { text, tokens: end - shared });
                end = shared;
            }
            next = base;
        }
        pieces.reverse();
        pieces
    }

    fn branch(&self, prompt: PromptId) -> Branch {
        self.0[prompt.0 as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_the_shared_starts_of_earlier_ones_and_then_its_own_text() {
        let mut tree = Prefixes::default();
        let first = tree.add(None, 0);
        let second = tree.add(Some(first), 100);
        let third = tree.add(Some(second), 250);
        let reset = tree.add(Some(third), 40);
        let piece = |text, tokens| Piece { text, tokens };
        assert_eq!(tree.pieces(third, 300), [piece(first, 100), piece(second, 150), piece(third, 50)]);
        assert_eq!(tree.pieces(third, 250), [piece(first, 100), piece(second, 150)]);
        assert_eq!(tree.pieces(reset, 90), [piece(first, 40), piece(reset, 50)]);
    }
}
