//! Which check each request of a workload gets.

use std::sync::Arc;

use ledger::{Grade, WordErrors};
use serde_json::{Map, Value, json};

use super::{CallCheck, Check, Expected, Verdict, word_errors};
use crate::{Answer, Class, Item, Plan, Prompt, Traffic, Turn, calls_in, text_of};

impl Traffic {
    /// Grades an answer by its word error rate. `None` if its row has another check.
    pub fn grade_words(&self, index: u64, answer: &Answer) -> Option<(Grade, WordErrors)> {
        let plan = self.plan(index);
        let Some(Check::Wer(references)) = &self.item(&plan)?.check else { return None };
        Some(word_errors::grade(references, &answer.text, self.classes[plan.class].gate.as_ref()?.max_wer))
    }

    /// Grades the answer to the turn at this place in a session. `is_cancelled` is polled while a command runs.
    pub fn grade(
        &self,
        index: u64,
        place: u32,
        task: &str,
        answer: &Answer,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Verdict {
        let plan = self.plan(index);
        let (class, item, turn) = (&self.classes[plan.class], self.item(&plan), &plan.turns[place as usize]);
        let gate = class.gate.as_ref().ok_or("it has no gate")?;
        if let Some(tools) = &gate.tools
            && item.is_none_or(|item| class.plays_as_session(item))
        {
            // Many calls may be right at a step of a session, so the recorded one shows only that a call is due.
            let is_due = self.recorded_reply(&plan, turn).is_some_and(|reply| !calls_in(reply).is_empty());
            let expected = if is_due { Expected::Required } else { Expected::Optional };
            let check =
                CallCheck::new(self.fields(&plan, turn).unwrap_or(&Map::new()), expected, None, tools)?;
            return Ok(Check::ToolCall(check.into()).grade(answer));
        }
        if let Some(check) = item.and_then(|item| item.check.as_ref()) {
            return Ok(check.grade(answer));
        }
        let transcript = self.transcript(index, &plan, turn);
        let messages = transcript.plain();
        let call =
            |call: &ledger::ToolCall| json!({"id": call.id, "name": call.name, "arguments": call.arguments});
        let case = json!({
            "task_id": task, "row": plan.row, "prompt": text_of(&messages), "messages": messages,
            "tools": self.fields(&plan, turn).and_then(|fields| fields.get("tools")),
            "expected": item.map(|item| &item.expected), "answer": answer.text,
            "tool_calls": answer.calls.iter().map(call).collect::<Value>(),
        });
        gate.command.as_ref().ok_or("it has no grader")?.grade(&case, gate.threshold, is_cancelled)
    }

    /// The message that follows a turn's prompt in its recording.
    fn recorded_reply(&self, plan: &Plan, turn: &Turn) -> Option<&Value> {
        match (self.item(plan), self.recorded(plan, turn)) {
            (Some(item), _) => self.classes[plan.class].exchanges(item).get(turn.step as usize)?.answer,
            (_, Some(Prompt::Recorded { messages, .. })) => {
                self.script(plan)?.messages.get(messages.end as usize)
            }
            _ => None,
        }
    }
}

impl Class {
    fn plays_as_session(&self, item: &Item) -> bool {
        self.turns.as_ref().is_none_or(|turns| turns.max() > 1) && self.exchanges(item).len() > 1
    }

    /// Refuses a class with requests that its gate could not grade.
    pub fn check_gate(&self) -> Result<(), String> {
        const SINGLE: &str = "only single requests can be graded, and these are conversations. Add --turns 1";
        let Some(gate) = &self.gate else { return Ok(()) };
        let Some(cache) = &gate.tools else {
            return if self.has_turns() { Err(SINGLE.into()) } else { Ok(()) };
        };
        if let Some(rows) = self.rows() {
            let has_own_check =
                |item: &&Item| !item.expected.is_null() || !matches!(item.check, Some(Check::ToolCall(_)));
            let mut sessions = rows.dataset.items.iter().filter(|item| self.plays_as_session(item));
            return match sessions.find(has_own_check) {
                Some(item) => Err(format!(
                    "{}, row {}: it has an expected answer, but {SINGLE}",
                    rows.dataset.file.path, item.row
                )),
                None => Ok(()),
            };
        }
        let (mut has_tools, mut checked) = (false, None);
        for script in self.scripts().into_iter().flat_map(|scripts| &scripts.sessions) {
            for step in &script.steps {
                if let Prompt::Recorded { fields, .. } = &step.prompt
                    && let Some(tools) = fields.get("tools")
                    && checked.replace(Arc::as_ptr(fields)) != Some(Arc::as_ptr(fields))
                {
                    let tools =
                        cache.get(tools).map_err(|it| format!("{}, row {}: {it}", script.file, step.row))?;
                    has_tools |= !tools.is_empty();
                }
            }
        }
        if !has_tools {
            return Err("--grader tool-call has nothing to grade, since no request of this trace has `tools`. Give a \
                        trace of real messages with their tools, or leave it out"
                .into());
        }
        Ok(())
    }
}
