//! Sessions as plain data: which requests each has, what every request waits for, and what its prompt shares.

use std::ops::Range;
use std::sync::Arc;

use ledger::Nanos;
use serde_json::{Map, Value};

use crate::dataset::estimate;
use crate::{Prefixes, PromptId, Tokenizer, calls_in, text_of};

/// The sessions of a trace or a preset.
#[derive(Default)]
pub struct Scripts {
    /// In order of their start, where that is recorded.
    pub sessions: Vec<Script>,
    /// The synthetic prompts of all the sessions. Two sessions share text only where the trace says that they did.
    pub prefixes: Prefixes,
    /// They are only a column of ids in a table that gives each request its own time, as BurstGPT's does.
    pub is_table_of_arrivals: bool,
}

/// One session: a conversation, or an agent's job with those of its subagents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// Its id in the trace.
    pub name: String,
    /// The file that it was read from, for messages.
    pub file: Arc<str>,
    /// When its first request came, counted from the first session's.
    pub start: Option<Nanos>,
    /// The first is the main agent.
    pub agents: Vec<Agent>,
    /// At least one. Each comes after all that it waits for.
    pub steps: Vec<Step>,
    /// The real messages that its prompts are made of, in the chat API's format.
    pub messages: Vec<Value>,
    /// A hash of each of those, and its tokens.
    pub message_parts: Vec<(u64, u32)>,
}

/// The main agent of a session, or a subagent. Its requests go one after another, unless the trace
/// has some side by side.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agent {
    /// The agent that started it, by its index in [`Script::agents`].
    pub parent: Option<u32>,
}

/// One request of a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Its row or entry in the file, from 1.
    pub row: u64,
    /// Its index in [`Script::agents`].
    pub agent: u32,
    /// The earlier steps whose replies it waits for. The first is its parent: the same agent's previous request, or the
    /// request that started a subagent. Any others are the last requests of the subagents that it joins. With none,
    /// `wait` counts from the start of the session.
    pub after: Vec<u32>,
    pub wait: Wait,
    /// A person's message begins it, so `wait` is a person's time and a turnaround starts here. Otherwise it follows
    /// a tool's result.
    pub is_from_person: bool,
    pub prompt: Prompt,
    /// The tokens of the whole prompt. Those of real messages are estimated.
    pub input: u32,
    /// The recorded length of the reply, of which 0 is sent as 1. `None` leaves it to the flags.
    pub output: Option<u32>,
    /// It keeps under half of the same agent's previous prompt.
    pub is_reset: bool,
}

/// The think time or tool time before a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// From the end of the last reply that it waits for.
    AfterReply(Nanos),
    /// From when its parent was sent, since the trace does not say how long that took. It still waits for the replies.
    AfterSend(Nanos),
}

/// What a request's prompt is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Prompt {
    /// Made-up text of [`Step::input`] tokens, whose pieces [`Scripts::prefixes`] gives.
    Synthetic(PromptId),
    /// A part of [`Script::messages`] as it was recorded, with further fields of the request, such as `tools`.
    Recorded { messages: Range<u32>, fields: Arc<Map<String, Value>> },
    /// The parent's prompt and the reply that the server gives to it, if there is a parent, and then a user's turn of
    /// `tokens` tokens: the part of [`Script::messages`], or made-up text where that is empty. With 0 tokens, the flags
    /// give its length.
    Appended { tokens: u32, messages: Range<u32> },
}

impl Wait {
    pub fn length(self) -> Nanos {
        let (Self::AfterReply(length) | Self::AfterSend(length)) = self;
        length
    }
}

impl Scripts {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sessions.iter().flat_map(|session| &session.steps)
    }
}

/// The tokens of a message's text, reasoning and tool arguments. They are estimated where there is no tokenizer.
pub fn tokens_in(message: &Value, tokenizer: Option<&Tokenizer>) -> u32 {
    let content = text_of(std::slice::from_ref(message));
    let calls = calls_in(message).iter();
    let others = calls.map(|call| &call["function"]["arguments"]).chain([&message["reasoning_content"]]);
    let count = |text: &str| tokenizer.and_then(|it| it.count(text)).unwrap_or_else(|| estimate(text));
    others.filter_map(Value::as_str).map(count).fold(count(&content), u32::saturating_add)
}
