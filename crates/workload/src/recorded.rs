//! Requests of recorded sessions whose messages are real text.
//!
//! Two salts keep each replay out of the others' caches. The pass's comes first, so the sessions of one pass share a
//! system prompt as they did. The session's comes after the system prompt.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;
use std::sync::{Arc, PoisonError};

use serde_json::{Map, Value};

use crate::filler::mix;
use crate::prompts::UNIQUE_WORDS;
use crate::transcript::opening;
use crate::{Plan, Replay, Script, Traffic, Transcript};

impl Script {
    /// Adds a real message of so many tokens.
    pub fn add_message(&mut self, message: Value, tokens: u32) {
        self.message_parts.push((digest(&message), tokens));
        self.messages.push(message);
    }

    /// Which of a request's messages has the session's salt. A lone request has none: in a file of those, one often
    /// carries the history of another.
    fn salted_place(&self, messages: &Range<u32>) -> Option<usize> {
        let is_system = |message: &Value| message["role"] == "system" || message["role"] == "developer";
        let own = &self.messages[messages.start as usize..messages.end as usize];
        own.iter().position(|message| !is_system(message)).filter(|_| self.steps.len() > 1)
    }
}

impl Traffic {
    /// These of a session's messages, salted.
    pub(crate) fn recorded_transcript(
        &self,
        plan: &Plan,
        replay: Replay,
        messages: &Range<u32>,
    ) -> Transcript {
        let script = self.script(plan).expect("a replay has a script");
        let mut transcript = self.escaped_messages(plan.class, replay, script).part(messages);
        let place = script.salted_place(messages);
        if let Some(place) = place {
            transcript.prepend_to(place, &opening(&self.session_salt(plan, replay)));
        }
        // A session's salt differs from pass to pass too.
        if place != Some(0) {
            transcript.prepend(&opening(&self.salt(&format!("pass {} {}", plan.class, replay.pass))));
        }
        transcript
    }

    /// The same request as a cache sees it: a name for each salt and message, and its tokens.
    pub(crate) fn recorded_parts(
        &self,
        plan: &Plan,
        messages: &Range<u32>,
        fields: &Map<String, Value>,
    ) -> Vec<(u64, u32)> {
        let Some((script, replay)) = self.script(plan).zip(plan.replay) else { return Vec::new() };
        let mut parts = script.message_parts[messages.start as usize..messages.end as usize].to_vec();
        if let Some(place) = script.salted_place(messages) {
            parts.insert(place, (replay.script as u64, 0));
        }
        // A chat template puts the tools beside the system prompt.
        parts.insert(0, (mix(mix(digest(&fields.get("tools")), plan.class as u64), replay.pass), 0));
        parts
    }

    pub(crate) fn session_salt(&self, plan: &Plan, Replay { script, pass }: Replay) -> String {
        self.salt(&format!("session {} {pass} {script}", plan.class))
    }

    fn salt(&self, name: &str) -> String {
        self.prompts.named(name, 2 * UNIQUE_WORDS).0
    }

    /// All of a session's messages, with their long texts escaped once for every request of every replay.
    fn escaped_messages(&self, class: usize, replay: Replay, script: &Script) -> Arc<Transcript> {
        let escape = || {
            let mut transcript = Transcript { messages: script.messages.clone(), ..Transcript::default() };
            transcript.hold_long_texts();
            Arc::new(transcript)
        };
        let mut escaped = self.escaped.lock().unwrap_or_else(PoisonError::into_inner);
        escaped.entry((class, replay.script)).or_insert_with(escape).clone()
    }
}

pub(crate) fn digest(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
