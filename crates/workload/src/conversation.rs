//! The text of each request of a session: made up, recorded, or carrying the answers that the server really gave.

use std::ops::Range;

use ledger::{InputTokens, TaskKind};
use serde_json::{Map, Value};

use crate::calibrate::length_for;
use crate::filler::mix;
use crate::history::add_turn;
use crate::prompts::UNIQUE_WORDS;
use crate::transcript::{message, opening};
use crate::{Answer, Item, Plan, Prompt, PromptId, Traffic, Transcript, Turn, text_of};

/// A shorter turn of a made-up conversation has words of its own, as a single request does.
const LONG_TURN: u32 = 1024;

impl Traffic {
    /// The dataset's row that a plan uses, if any.
    pub fn item(&self, plan: &Plan) -> Option<&Item> {
        Some(&self.classes[plan.class].rows()?.dataset.items[plan.item?])
    }

    /// The further fields of a request, such as its `tools`.
    pub fn fields(&self, plan: &Plan, turn: &Turn) -> Option<&Map<String, Value>> {
        match self.recorded(plan, turn) {
            Some(Prompt::Recorded { fields, .. }) => Some(fields),
            _ => self.item(plan).map(|item| &item.fields),
        }
    }

    /// The messages of a turn that needs no earlier reply, in session number `index`.
    pub fn transcript(&self, index: u64, plan: &Plan, turn: &Turn) -> Transcript {
        let class = &self.classes[plan.class];
        if !class.is_generation() {
            return self.inputs(index, plan);
        }
        let mut transcript = Transcript::default();
        match (self.item(plan), self.recorded(plan, turn), plan.replay) {
            (Some(item), ..) => {
                let is_busted = class.rows().is_some_and(|rows| rows.cache_bust);
                let salt = is_busted.then(|| self.own_words(index, 2 * UNIQUE_WORDS).0);
                transcript = self.written(class.exchanges(item)[0].asked, salt);
            }
            (_, Some(&Prompt::Synthetic(prompt)), _) => {
                self.fill(&mut transcript, self.pieces(plan, prompt, turn.input))
            }
            (_, Some(Prompt::Recorded { messages, .. }), Some(replay)) => {
                transcript = self.recorded_transcript(plan, replay, messages);
                transcript.input_tokens = self.tokenizer.as_ref().map(|_| InputTokens(turn.input));
            }
            (_, Some(Prompt::Appended { messages, .. }), Some(replay)) if !messages.is_empty() => {
                transcript =
                    self.written(self.messages(plan, messages), Some(self.session_salt(plan, replay)));
            }
            _ if self.is_sliced(plan, turn) && class.prefix.is_none() && self.blocks(index).0.is_empty() => {
                self.fill(&mut transcript, [(self.turn_text(index, turn), turn.input)].into_iter())
            }
            _ => {
                let (text, tokens) = self.synthetic(index, plan, turn.input);
                (transcript.messages, transcript.input_tokens) = (vec![message("user", text)], tokens);
            }
        }
        self.add_images(index, plan, &mut transcript);
        self.add_system(&mut transcript);
        transcript
    }

    /// Adds the answer to its parent's messages, and then a turn's question.
    pub fn advance(
        &self,
        index: u64,
        plan: &Plan,
        turn: &Turn,
        mut transcript: Transcript,
        answer: Option<Answer>,
    ) -> Transcript {
        let step = turn.step as usize;
        let exchanges =
            self.item(plan).map(|item| self.classes[plan.class].exchanges(item)).unwrap_or_default();
        let next = match (exchanges.get(step), self.recorded(plan, turn)) {
            (Some(exchange), _) => exchange.asked,
            (_, Some(Prompt::Appended { messages: asked, .. })) if !asked.is_empty() => {
                self.messages(plan, asked)
            }
            _ if self.is_sliced(plan, turn) => {
                let words = self.prompts.words_in(self.part_length(turn.appended.unwrap_or(0))).max(1);
                let mut pieces = Vec::new();
                self.prompts.filler().extend(&mut pieces, self.turn_text(index, turn), words);
                &[message("user", transcript.hold(pieces))]
            }
            _ => {
                let length = self.part_length(turn.appended.unwrap_or(0)).max(1);
                &[message("user", self.prompts.named(&format!("turn {index} {step}"), length).0)]
            }
        };
        let recorded = exchanges.get(step - 1).and_then(|exchange| exchange.answer);
        add_turn(&mut transcript.messages, answer, recorded, next);
        transcript.hold_long_texts();
        Transcript { input_tokens: None, ..transcript }
    }

    /// The parts of a recorded session's synthetic prompt: the name of each text in this pass, and its tokens.
    pub(crate) fn pieces(
        &self,
        plan: &Plan,
        prompt: PromptId,
        tokens: u32,
    ) -> impl Iterator<Item = (u64, u32)> {
        let salt = mix(mix(0, plan.class as u64), plan.replay.map_or(0, |replay| replay.pass));
        let scripts = self.classes[plan.class].scripts();
        let pieces = scripts.map(|scripts| scripts.prefixes.pieces(prompt, tokens)).unwrap_or_default();
        pieces.into_iter().map(move |piece| (mix(salt, piece.text.0.into()), piece.tokens))
    }

    /// The parts that a drawn prompt has in common with others: a name for each text, and its tokens.
    pub(crate) fn shared_parts(&self, index: u64, plan: &Plan) -> Vec<(u64, u32)> {
        let mut left = plan.turns[0].input;
        if let Some(prefix) = self.classes[plan.class].prefix {
            let name = mix(plan.class as u64, plan.prefix_group.into());
            return vec![(name, (f64::from(left) * prefix.ratio).round() as u32)];
        }
        let (blocks, block_tokens) = self.blocks(index);
        let parts = blocks.iter().map(|&block| {
            let tokens = block_tokens.min(left);
            left -= tokens;
            (mix(u64::MAX, block), tokens)
        });
        parts.collect()
    }

    /// The length of a part of a prompt that is to have this many tokens. The chat template adds nothing to a part.
    pub(crate) fn part_length(&self, tokens: u32) -> u32 {
        (f64::from(tokens) / self.calibration.map_or(1.0, |calibration| calibration.slope)).round() as u32
    }

    pub(crate) fn recorded(&self, plan: &Plan, turn: &Turn) -> Option<&Prompt> {
        Some(&self.script(plan)?.steps[turn.step as usize].prompt)
    }

    fn messages(&self, plan: &Plan, range: &Range<u32>) -> &[Value] {
        self.script(plan).map_or(&[], |script| &script.messages[range.start as usize..range.end as usize])
    }

    /// Whether the text that a turn adds is a slice of the filler, which its conversation then need not keep.
    fn is_sliced(&self, plan: &Plan, turn: &Turn) -> bool {
        let is_long = plan.steps > 1 && turn.appended >= Some(LONG_TURN) && !self.prompts.cuts_by_tokenizer();
        plan.replay.is_some() || is_long
    }

    /// The name, among the filler's texts, of what a turn adds to session number `index`.
    pub(crate) fn turn_text(&self, index: u64, turn: &Turn) -> u64 {
        mix(mix(u64::MAX - 1, self.first + index), turn.step.into())
    }

    /// Real messages, after a few words that keep them out of any cache.
    fn written(&self, messages: &[Value], salt: Option<String>) -> Transcript {
        let mut transcript = Transcript { messages: messages.into(), ..Transcript::default() };
        if let Some(salt) = salt {
            transcript.prepend(&opening(&salt));
        }
        if let (Some(tokenizer), None) = (&self.tokenizer, self.calibration) {
            transcript.input_tokens = tokenizer.count(&text_of(&transcript.messages)).map(InputTokens);
        }
        transcript
    }

    /// A prompt of the filler's texts, as one message so that no template comes between its parts.
    ///
    /// Each part ends where a whole prompt of that many tokens would. Rounding then never adds up, and prompts that
    /// share tokens share the same words.
    fn fill(&self, transcript: &mut Transcript, parts: impl Iterator<Item = (u64, u32)>) {
        let (filler, mut pieces) = (self.prompts.filler(), Vec::new());
        let (mut end, mut words) = (0, 0);
        for (name, tokens) in parts {
            end += tokens;
            let until = self.prompts.words_in(length_for(self.calibration, end)).max(words).max(1);
            // The filler has too few places to tell a run's sessions apart, so each opens with words from two.
            if words == 0 {
                words = until.min(UNIQUE_WORDS);
                filler.extend(&mut pieces, !name, words);
            }
            filler.extend(&mut pieces, name, until - words);
            words = until;
        }
        let text = transcript.hold(pieces);
        transcript.messages = vec![message("user", text)];
        transcript.input_tokens = self.prompts.tokens_in(words);
    }

    /// A drawn prompt: its shared blocks or prefix, and then words that no other prompt has.
    fn synthetic(&self, index: u64, plan: &Plan, tokens: u32) -> (String, Option<InputTokens>) {
        let length = length_for(self.calibration, tokens);
        let shared: Vec<_> = match self.classes[plan.class].prefix {
            Some(prefix) => {
                let name = format!("prefix {} {}", plan.class, plan.prefix_group);
                vec![(name, (f64::from(length) * prefix.ratio).round() as u32)]
            }
            None => {
                let (blocks, block_tokens) = self.blocks(index);
                let words = self.part_length(block_tokens).max(1);
                blocks.iter().map(|block| (format!("block {block}"), words)).collect()
            }
        };
        let (mut parts, mut left) = (Vec::new(), length);
        for (name, words) in shared {
            let words = words.min(left);
            parts.extend((words > 0).then(|| self.prompts.named(&name, words)));
            left -= words;
        }
        parts.extend((left > 0).then(|| self.own_words(index, left)));
        let joined = parts.into_iter().reduce(|(text, tokens), (more, more_tokens)| {
            (text + " " + &more, tokens.zip(more_tokens).map(|(a, b)| InputTokens(a.0 + b.0)))
        });
        joined.unwrap_or_default()
    }

    /// The ids of the prefix blocks that the trace gives a request, and the tokens in each.
    fn blocks(&self, index: u64) -> (&[u64], u32) {
        match &self.trace {
            Some(trace) if self.kind == TaskKind::Load => {
                (trace.blocks_of(index as usize % trace.rows.len()), trace.block_tokens)
            }
            _ => (&[], 0),
        }
    }

    fn own_words(&self, index: u64, length: u32) -> (String, Option<InputTokens>) {
        self.prompts.make(self.lane(), self.first + index, length)
    }
}
