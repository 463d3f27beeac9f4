//! A request's whole prompt and its reply as named parts, for a simulated prefix cache. No text is made.

use crate::filler::mix;
use crate::recorded::digest;
use crate::{Plan, Prompt, Traffic, Turn, tokens_in};

impl Traffic {
    /// Whether any prompt begins as another does, by design.
    pub fn shares_prefixes(&self) -> bool {
        self.has_turns()
            || self.system.is_some()
            || self.classes.iter().any(|class| class.prefix.is_some())
            || self.trace.as_ref().is_some_and(|trace| !trace.blocks.is_empty())
    }

    /// A turn of session number `index`, and then its reply. Each part is a text's name, and how many of its first tokens.
    pub fn parts(&self, index: u64, plan: &Plan, turn: u32) -> Vec<(u64, u32)> {
        let parent = |turn: &&Turn| turn.needs_reply().then(|| &plan.turns[turn.after[0] as usize]);
        let chain: Vec<_> = std::iter::successors(Some(&plan.turns[turn as usize]), parent).collect();
        let mut parts: Vec<_> = self.system.iter().map(|system| (0, system.tokens)).collect();
        let mut length = 0u32;
        for turn in chain.into_iter().rev() {
            if !turn.needs_reply() {
                for (name, tokens) in self.known_parts(index, plan, turn) {
                    let tokens = tokens.min(turn.input - length);
                    parts.push((name, tokens));
                    length += tokens;
                }
            }
            let own = self.turn_text(index, turn);
            parts.extend([(own, turn.input.saturating_sub(length)), (mix(own, 0), turn.output.max(1))]);
            length = turn.context();
        }
        parts
    }

    /// The parts that other sessions may have too, of a turn that carries no live reply.
    fn known_parts(&self, index: u64, plan: &Plan, turn: &Turn) -> Vec<(u64, u32)> {
        let class = &self.classes[plan.class];
        match (self.item(plan), self.recorded(plan, turn)) {
            (Some(_), _) if class.rows().is_some_and(|rows| rows.cache_bust) => Vec::new(),
            (Some(item), _) => {
                let asked = class.exchanges(item)[0].asked;
                // The last message takes whatever is left of the prompt's length.
                let tokens =
                    |at: usize| if at + 1 < asked.len() { tokens_in(&asked[at], None) } else { u32::MAX };
                (0..asked.len()).map(|at| (digest(&asked[at]), tokens(at))).collect()
            }
            (_, Some(&Prompt::Synthetic(prompt))) => self.pieces(plan, prompt, turn.input).collect(),
            (_, Some(Prompt::Recorded { messages, fields })) => self.recorded_parts(plan, messages, fields),
            (_, Some(Prompt::Appended { messages, .. })) if !messages.is_empty() => Vec::new(),
            _ if class.prefix.is_some() => self.shared_parts(index, plan),
            // A trace that is scaled up has several copies of each row, which must not hit each other's blocks.
            _ => {
                let copy = self.trace.as_ref().map_or(0, |trace| index / trace.rows.len() as u64);
                self.shared_parts(index, plan)
                    .into_iter()
                    .map(|(name, tokens)| (mix(name, copy), tokens))
                    .collect()
            }
        }
    }
}
