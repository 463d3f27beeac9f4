//! A row's messages, from any of the published shapes, as the chat API takes them.

use ledger::Nanos;
use serde_json::{Value, json};
use wire::FOR_ANTHROPIC;
use workload::{Cue, calls_in};

use super::record::{Entry, Result, is_name_of, limit, unpacked};
use super::{parts, tool_use};
use crate::columns::is_among;
use crate::table::{Object, look_up, simplified};
use crate::{Options, json};

/// A message in this role is the assistant's, and its content is a call of a tool.
const CALL: &str = "call";
const ROLES: [(&str, &str); 6] = [
    ("user", "user human prompter 用户"),
    ("assistant", "assistant gpt chatgpt bing bard bot model ai 助手"),
    ("system", "system 系统"),
    ("developer", "developer"),
    ("tool", "tool observation function functionresponse toolresponse toolresult ipython"),
    (CALL, "functioncall toolcall"),
];
const CONTENT_KEYS: &[&str] = &["content", "value", "text", "texts"];
/// The keys of a turn that has no role, for the question and for its recorded answer.
const QUESTION_KEYS: &[&str] = &["text_input", "prompt", "question", "query", "human", "user", "input"];
const ANSWER_KEYS: &[&str] = &["assistant", "response", "answer", "output", "gpt", "bot"];
/// The names of a delay, by the seconds in its unit. A bare one is in milliseconds, as in GenAI-Perf and AIPerf.
const DELAYS: [(f64, &str); 2] =
    [(0.001, "delay delayms thinktimems"), (1.0, "delays delaysec delayseconds thinktimes thinktimeseconds")];

pub(super) fn role_named(name: &Value) -> Option<&'static str> {
    look_up(&ROLES, name.as_str()?)
}

/// Whether a column that may hold many things holds a role.
pub(super) fn names_role(column: &str, value: &Value) -> bool {
    is_among(&simplified(column), "sender author type messagetype actor") && role_named(value).is_some()
}

/// The messages of one row, as they are read.
pub(crate) struct Dialogue<'a> {
    pub messages: Vec<(Value, Cue)>,
    /// The keys of its messages that were not used.
    pub leftovers: Vec<Entry>,
    options: &'a Options,
}

impl<'a> Dialogue<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { messages: Vec::new(), leftovers: Vec::new(), options }
    }

    pub fn say(&mut self, role: &str, content: Value) {
        self.messages.push((json!({"role": role, "content": content}), Cue::default()));
    }

    /// Adds a list of messages. With `has_turns`, an entry may also be a bare question, or one with its answer.
    pub fn extend(&mut self, list: Vec<Value>, has_turns: bool) -> Result<()> {
        let are_all_questions =
            has_turns && list.iter().all(|turn| role_named(&turn["role"]) == Some("user"));
        let first = self.messages.len();
        for (place, entry) in (1..).zip(list) {
            let added = match entry {
                Value::Object(fields) => self.add(fields, has_turns, are_all_questions),
                Value::String(_) if has_turns => {
                    self.add(Object::from_iter([("text".into(), entry)]), true, true)
                }
                Value::Array(pair) if has_turns && pair.len() == 2 => {
                    self.add(["text".into(), "assistant".into()].into_iter().zip(pair).collect(), true, true)
                }
                _ => Err(r#"is not an object. Write one like {"role": "user", "content": "Hello"}"#.into()),
            };
            added.map_err(|problem| format!("message {place} {problem}"))?;
        }
        self.move_trailing_delays(first);
        Ok(())
    }

    /// Adds one message. With `is_turn` it is a question, and an answer follows it.
    pub fn add(&mut self, mut fields: Object, has_turns: bool, is_turn: bool) -> Result<()> {
        fields.retain(|key, _| !self.options.ignores(key));
        tool_use::in_chat_form(fields)?
            .into_iter()
            .try_for_each(|fields| self.add_one(fields, has_turns, is_turn))
    }

    fn add_one(&mut self, mut fields: Object, has_turns: bool, is_turn: bool) -> Result<()> {
        fields.retain(|_, value| !value.is_null());
        let named = take(&mut fields, &["role", "from", "speaker"]).or_else(|| {
            let key = fields.iter().find(|(key, value)| names_role(key, value))?.0.clone();
            fields.remove(&key)
        });
        let is_turn = is_turn || has_turns && named.is_none();
        let named = named.unwrap_or_default();
        let Some(role) = role_named(&named).or(is_turn.then_some("user")) else {
            return Err(format!(
                "has the role {:.60}. Use system, user, assistant or tool",
                named.to_string()
            ));
        };
        let mut content = take(&mut fields, CONTENT_KEYS);
        if is_turn {
            content = content.or_else(|| take(&mut fields, QUESTION_KEYS));
        }
        let cue = take_cue(&mut fields)?;
        let mut message = json!({"role": role, "content": null});
        for (key, value) in ["name", FOR_ANTHROPIC].iter().filter_map(|&key| fields.remove_entry(key)) {
            message[key] = value;
        }
        // It says how much the message counts in fine-tuning.
        fields.remove("weight");
        let calls = match role {
            CALL | "assistant" if fields.contains_key("tool_calls") => fields.remove("tool_calls"),
            CALL => Some(tool_use::calls(content.take().unwrap_or_default())?.into()),
            _ => None,
        };
        if role == "tool" {
            self.add_results(message, content, &mut fields, cue)?;
        } else {
            message["content"] = parts::content(content.unwrap_or_default())?;
            if role == CALL || role == "assistant" {
                message["role"] = "assistant".into();
                if let Some(calls) = calls.filter(|calls| !calls[0].is_null()) {
                    message["tool_calls"] = calls;
                }
            } else if !message["content"].is_string() && !message["content"].is_array() {
                return Err("has no content. Give it text".into());
            }
            let media: Vec<_> = fields.keys().filter(|key| parts::medium(key).is_some()).cloned().collect();
            parts::attach(&mut message, media.iter().filter_map(|key| fields.remove_entry(key)).collect())?;
            self.messages.push((message, cue));
        }
        if is_turn {
            match take(&mut fields, ANSWER_KEYS) {
                Some(answer) => self.say("assistant", parts::content(answer)?),
                None => self.messages.push((json!({"role": "assistant"}), Cue::default())),
            }
        }
        self.leftovers.extend(fields);
        Ok(())
    }

    /// Adds a message for each result. ShareGPT lists those of parallel calls in one text.
    fn add_results(
        &mut self,
        message: Value,
        content: Option<Value>,
        fields: &mut Object,
        cue: Cue,
    ) -> Result<()> {
        let replies = self.messages.iter().rev().take_while(|(message, _)| message["role"] == "assistant");
        let calls: usize = replies.map(|(reply, _)| calls_in(reply).len()).sum();
        let results = match (fields.remove("tool_results").map(unpacked), content) {
            (Some(Value::Array(results)), _) => results,
            (_, Some(content)) => match (unpacked(content.clone()), fields.remove("tool_call_id")) {
                (Value::Array(each), None)
                    if content.is_string() && each.len() > 1 && each.len() == calls =>
                {
                    each.iter().map(|result| json!({"content": json::text(result)})).collect()
                }
                (_, id) => vec![json!({"content": content, "tool_call_id": id})],
            },
            _ => return Err("has no content. Give it text".into()),
        };
        for result in results {
            let mut message = message.clone();
            message["content"] = match &result["content"] {
                list if list[0]["type"].is_string() => parts::content(list.clone())?,
                other => json::text(other).unwrap_or_default().into(),
            };
            if let Some(id) = json::text(&result["tool_call_id"]) {
                message["tool_call_id"] = id.into();
            }
            self.messages.push((message, cue));
        }
        Ok(())
    }

    /// GenAI-Perf writes a delay on the turn that it follows, so its last turn has none. Others write it on the next.
    fn move_trailing_delays(&mut self, first: usize) {
        let asked =
            self.messages[first..].iter_mut().filter(|(it, _)| it["role"] == "user" || it["role"] == "tool");
        let mut cues: Vec<_> = asked.map(|(_, cue)| cue).collect();
        let waits = |cue: Option<&&mut Cue>| cue.is_some_and(|cue| cue.delay > Some(Nanos::ZERO));
        if cues.len() > 1 && waits(cues.first()) && !waits(cues.last()) {
            let mut carried = None;
            cues.iter_mut().for_each(|cue| std::mem::swap(&mut cue.delay, &mut carried));
        }
    }
}

fn take(fields: &mut Object, keys: &[&str]) -> Option<Value> {
    keys.iter().find_map(|&key| fields.remove(key))
}

/// Takes a message's own limit on output and its delay.
fn take_cue(fields: &mut Object) -> Result<Cue> {
    let mut cue = Cue::default();
    if let Some(key) = fields.keys().find(|key| is_name_of("max_tokens", key)).cloned() {
        cue.limit =
            fields.remove(&key).as_ref().map(limit).transpose().map_err(|it| format!("is wrong: {it}"))?;
    }
    if let Some((key, unit)) = fields.keys().find_map(|key| Some((key.clone(), look_up(&DELAYS, key)?))) {
        let text = fields.remove(&key).as_ref().and_then(json::text).unwrap_or_default();
        let seconds = text.trim().parse().map(|amount: f64| amount * unit).ok();
        let seconds = seconds.filter(|seconds| (0.0..=31.0 * 86_400.0).contains(seconds));
        let problem = || format!("has the {key} `{text:.60}`. Give a number, for a delay from 0 to 31 days");
        cue.delay = Some(Nanos::from_secs_f64(seconds.ok_or_else(problem)?));
    }
    Ok(cue)
}
