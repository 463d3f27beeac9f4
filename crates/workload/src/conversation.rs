//! The text of a conversation, turn by turn. Later turns carry the answers that the server really gave.

use ledger::{InputTokens, Origin, OutputTokens, TaskKind};
use serde_json::{Value, json};

use crate::calibrate::length_for;
use crate::prompts::UNIQUE_WORDS;
use crate::{Item, Plan, Traffic, Turn, Verdict, text_of};

/// A conversation in progress: its plan, and its messages up to the current turn's question.
pub struct Conversation {
    pub index: u64,
    pub plan: Plan,
    /// From 0.
    pub turn: usize,
    pub messages: Vec<Value>,
    /// Counted by our own tokenizer, where that was cheap or the server reports no usage.
    pub input_tokens: Option<InputTokens>,
    /// The index of the current turn's question in `messages`.
    asked_at: usize,
}

impl Conversation {
    pub fn current_turn(&self) -> Turn {
        self.plan.turns[self.turn]
    }

    pub fn has_next_turn(&self) -> bool {
        self.turn + 1 < self.plan.turns.len()
    }
}

impl Traffic {
    /// A request's target lengths and origin, for the ledger. Only the first turn of a synthetic prompt has a
    /// target for its input.
    pub fn describe(
        &self,
        index: u64,
        turn: usize,
        has_turns: bool,
    ) -> (Option<InputTokens>, OutputTokens, Origin) {
        let plan = self.plan(index);
        let Turn { input, output, .. } = plan.turns[turn];
        let origin = Origin {
            class: self.classes[plan.class].name.clone(),
            turn: has_turns.then_some(turn as u32 + 1),
            replica: None,
            row: plan.row,
            repeated: plan.repeated,
            unsampled: self.kind == TaskKind::Load && !plan.is_sampled,
            ..Origin::default()
        };
        ((turn == 0 && plan.item.is_none()).then_some(InputTokens(input)), OutputTokens(output), origin)
    }

    /// The dataset's row that a plan uses, if any.
    pub fn item(&self, plan: &Plan) -> Option<&Item> {
        Some(&self.classes[plan.class].rows()?.dataset.items[plan.item?])
    }

    /// Starts conversation number `index`, with the text of its first turn.
    pub fn open(&self, index: u64) -> Conversation {
        let plan = self.plan(index);
        let class = &self.classes[plan.class];
        let (messages, input_tokens) = match self.item(&plan) {
            Some(item) => {
                let mut messages = class.exchanges(item)[0].asked.to_vec();
                if class.rows().is_some_and(|rows| rows.cache_bust) {
                    prepend(&mut messages[0], &format!("({})\n", self.own_words(index, 2 * UNIQUE_WORDS).0));
                }
                let tokens = match &self.tokenizer {
                    Some(tokenizer) if self.calibration.is_none() => tokenizer.count(&text_of(&messages)),
                    _ => None,
                };
                (messages, tokens.map(InputTokens))
            }
            None => {
                let (text, tokens) = self.synthetic(index, &plan);
                (vec![message("user", text)], tokens)
            }
        };
        Conversation { index, plan, turn: 0, asked_at: messages.len() - 1, messages, input_tokens }
    }

    /// Adds the answer and the next question. A question that got no answer is dropped, so that a failure
    /// cancels no later turn.
    pub fn advance(&self, conversation: &mut Conversation, answer: Option<String>) {
        let Conversation { index, turn, ref plan, .. } = *conversation;
        let exchanges =
            self.item(plan).map(|item| self.classes[plan.class].exchanges(item)).unwrap_or_default();
        // A recorded tool result answers the recorded call, whatever the server said, and must stay behind it.
        let is_tool = |message: &Value| message["role"] == "tool";
        let awaits_result =
            exchanges.get(turn + 1).is_some_and(|next| next.asked.first().is_some_and(is_tool));
        let recorded = exchanges.get(turn).and_then(|exchange| exchange.answer);
        match answer {
            _ if awaits_result => conversation.messages.extend(recorded.cloned()),
            None if conversation.messages.last().is_some_and(is_tool) => {
                conversation.messages.push(message("assistant", "…".into()));
            }
            // Servers refuse an empty message, and a reply may be all reasoning.
            Some(answer) if answer.is_empty() => conversation.messages.push(message("assistant", "…".into())),
            Some(answer) => conversation.messages.push(message("assistant", answer)),
            None => conversation.messages.truncate(conversation.asked_at),
        }
        conversation.turn += 1;
        let Conversation { turn, ref plan, .. } = *conversation;
        let asked = match exchanges.get(turn) {
            Some(exchange) => exchange.asked.to_vec(),
            None => {
                let length = self.words(plan.turns[turn].input).max(1);
                vec![message("user", self.prompts.named(&format!("turn {index} {turn}"), length).0)]
            }
        };
        conversation.messages.extend(asked);
        conversation.asked_at = conversation.messages.len() - 1;
        conversation.input_tokens = None;
    }

    /// Grades the answer to a conversation of one turn. `is_cancelled` is polled while a command runs.
    pub fn grade(&self, index: u64, task: &str, answer: &str, is_cancelled: &dyn Fn() -> bool) -> Verdict {
        let plan = self.plan(index);
        let item = self.item(&plan);
        let gate = self.classes[plan.class].gate.as_ref().ok_or("it has no gate")?;
        if let Some(check) = item.and_then(|item| item.check.as_ref()) {
            return Ok(check.grade(answer));
        }
        let messages = self.open(index).messages;
        let case = json!({
            "task_id": task, "row": plan.row, "prompt": text_of(&messages), "messages": messages,
            "expected": item.map(|item| &item.expected), "answer": answer,
        });
        gate.command.as_ref().ok_or("it has no grader")?.grade(&case, gate.threshold, is_cancelled)
    }

    /// A synthetic prompt: its shared blocks or prefix, and then words that no other prompt has.
    fn synthetic(&self, index: u64, plan: &Plan) -> (String, Option<InputTokens>) {
        let tokens = plan.turns[0].input;
        let length = length_for(self.calibration, tokens);
        let (blocks, block_tokens) = match &self.trace {
            Some(trace) if self.kind == TaskKind::Load => {
                (trace.blocks_of(index as usize % trace.rows.len()), trace.block_tokens)
            }
            _ => (&[][..], 0),
        };
        let shared: Vec<_> = match self.classes[plan.class].prefix {
            Some(prefix) => {
                let name = format!("prefix {} {}", plan.class, plan.prefix_group);
                vec![(name, (f64::from(length) * prefix.ratio).round() as u32)]
            }
            None => {
                let words = self.words(block_tokens).max(1);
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

    fn own_words(&self, index: u64, length: u32) -> (String, Option<InputTokens>) {
        self.prompts.make(self.lane(), self.first + index, length)
    }

    /// The length in words of a part of a prompt that is to have this many tokens. The chat template adds
    /// nothing to a part.
    fn words(&self, tokens: u32) -> u32 {
        (f64::from(tokens) / self.calibration.map_or(1.0, |calibration| calibration.slope)).round() as u32
    }
}

fn message(role: &str, text: String) -> Value {
    Value::Object([("role".into(), role.into()), ("content".into(), text.into())].into_iter().collect())
}

fn prepend(message: &mut Value, opening: &str) {
    match &mut message["content"] {
        Value::String(text) => text.insert_str(0, opening),
        Value::Array(parts) => parts.insert(0, json!({"type": "text", "text": opening})),
        other => *other = opening.into(),
    }
}
