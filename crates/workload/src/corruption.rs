//! Finds corrupted answers with no answer key, by the rules in `docs/check-output.md`.

mod gibberish;
mod leaks;
mod loops;
mod mismatch;
#[cfg(test)]
mod tests;

use std::slice;

use ledger::{Corruption, Finish, OutputCheck, ToolCall};
use serde_json::Value;

use self::leaks::{Owner, SentPrompts};
pub use self::mismatch::compare_results;
use crate::filler::mix;
use crate::{CallFault, Plan, Prompt, ToolCache, Tools, Traffic, Transcript, text_of};

/// The rules read this much of an answer, which is about 250,000 tokens.
const MAX_BYTES: usize = 1 << 20;

/// What models write before a call, for the server to parse and remove.
const CALL_MARKS: [&str; 6] =
    ["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "<function=", "<｜tool▁call", "<|tool_call"];

/// The prompt of one request, kept to check its answer and to send it again to the idle server.
pub struct SentPrompt {
    /// Its session's number in the whole run, and its place in that session's plan.
    pub index: u64,
    pub place: u32,
    pub transcript: Transcript,
    /// These two are as in [`Owner`].
    owner: u64,
    is_random: bool,
}

/// A reply that completed.
pub struct Output<'a> {
    /// All that was generated, with the reasoning and the calls.
    pub text: &'a str,
    /// Without those.
    pub answer: &'a str,
    pub calls: &'a [ToolCall],
    pub finish_reason: Option<&'a str>,
}

/// Checks the answers of one run. It must be shown each prompt as it is sent.
#[derive(Default)]
pub struct OutputChecker {
    sent: SentPrompts,
    tools: ToolCache,
}

impl Traffic {
    pub fn sent_prompt(&self, index: u64, plan: &Plan, place: u32, transcript: Transcript) -> SentPrompt {
        let is_written = |prompt: &Prompt| match prompt {
            Prompt::Synthetic(_) => false,
            Prompt::Appended { messages, .. } => !messages.is_empty(),
            Prompt::Recorded { .. } => true,
        };
        let script = plan.replay.filter(|_| {
            self.script(plan).is_some_and(|script| script.steps.iter().any(|step| is_written(&step.prompt)))
        });
        let source = plan.item.or(script.map(|replay| replay.script));
        // Warm-up sends the very session that an agent goes on with.
        let lane = if plan.replay.is_some() { 0 } else { self.lane() };
        let owner = match source {
            Some(source) => mix(plan.class as u64, source as u64),
            None => mix(mix(u64::MAX, lane), self.first + index),
        };
        SentPrompt { index, place, transcript, owner, is_random: source.is_none() }
    }
}

impl OutputChecker {
    pub fn remember(&mut self, task: &str, prompt: &SentPrompt) {
        // A model's earlier answers are full of phrases that it would write anywhere.
        let is_private = |message: &&Value| {
            message["role"] != "assistant" && !(prompt.is_random && message["role"] == "system")
        };
        let messages = prompt.transcript.plain();
        let texts: Vec<_> =
            messages.iter().filter(is_private).map(|it| text_of(slice::from_ref(it))).collect();
        let owner = Owner { number: prompt.owner, task: task.into(), is_random: prompt.is_random };
        self.sent.add(owner, texts.iter().map(|text| &**text));
    }

    /// The first rule that an answer breaks, with the gravest kinds tried first.
    pub fn check(&self, traffic: &Traffic, prompt: &SentPrompt, output: &Output) -> OutputCheck {
        let found = |corruption, rule: &str| OutputCheck {
            corruption: Some(corruption),
            rule: Some(rule.into()),
            ..OutputCheck::default()
        };
        let tools = || {
            let plan = traffic.plan(prompt.index);
            traffic.fields(&plan, &plan.turns[prompt.place as usize])?.get("tools").cloned()
        };
        let own_text = || {
            let mut text = String::new();
            prompt.transcript.plain().iter().chain(&tools()).for_each(|part| add_strings(part, &mut text));
            text
        };
        let text = &output.text[..output.text.floor_char_boundary(MAX_BYTES)];
        if let Some(source) = self.sent.source_of(text, prompt.owner, own_text) {
            return OutputCheck {
                source: Some(source.to_string()),
                ..found(Corruption::Leak, "other_prompt")
            };
        }
        let characters: Vec<_> = text.chars().collect();
        if loops::has_loop(&characters) {
            found(Corruption::Loop, "repetition")
        } else if let Some(rule) = gibberish::broken_rule(&characters) {
            found(Corruption::Gibberish, rule)
        } else if output.tries_to_call()
            && let Some(rule) =
                broken_call(output, tools().and_then(|it| self.tools.get(&it).ok()).as_deref())
        {
            found(Corruption::BrokenToolCall, rule)
        } else {
            OutputCheck::default()
        }
    }
}

impl Output<'_> {
    fn tries_to_call(&self) -> bool {
        !self.calls.is_empty() || self.announces_call() || self.has_call_mark()
    }

    /// Other APIs' reasons may stand for a tool that the server runs itself.
    fn announces_call(&self) -> bool {
        self.finish_reason == Some("tool_calls")
    }

    fn has_call_mark(&self) -> bool {
        CALL_MARKS.iter().any(|mark| self.answer.contains(mark))
    }
}

/// Why the client could not run an answer's calls. One that the output limit cut off is not corrupted.
fn broken_call(output: &Output, tools: Option<&Tools>) -> Option<&'static str> {
    let tools = tools.filter(|tools| !tools.is_empty());
    let is_cut = output.finish_reason.is_some_and(Finish::is_cut_at_limit);
    if output.calls.is_empty() {
        let is_unparsed = tools.is_some() && output.has_call_mark() && !is_cut;
        return if is_unparsed {
            Some("unparsed_call")
        } else {
            output.announces_call().then_some("missing_call")
        };
    }
    let whole = &output.calls[..output.calls.len() - usize::from(is_cut)];
    let fault = whole.iter().find_map(|call| match tools {
        Some(tools) => tools.fault(call),
        None if call.name.is_empty() => Some(CallFault::UnknownTool),
        None => call.parsed().is_none().then_some(CallFault::BrokenJson),
    });
    fault.map(|fault| match fault {
        CallFault::UnknownTool => "unknown_tool",
        CallFault::BrokenJson => "invalid_json",
        CallFault::BreaksSchema => "breaks_schema",
    })
}

/// Adds every key and text of a message or of a list of tools, since the model may quote any of them.
fn add_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(part) => text.extend([part, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, text)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            text.extend([key, "\n"]);
            add_strings(value, text);
        }),
        _ => {}
    }
}
