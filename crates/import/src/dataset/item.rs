//! One row of a dataset, in any of the shapes that are published, as messages and a check.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use workload::{Check, GraderKind, Item};

use super::{ADVICE, Grading};
use crate::json::{count, setting};
use crate::table::{Field, Object, simplified};

pub(super) const FIELDS: &[Field] = &[
    Field::text("messages", "messages 消息"),
    Field::text("conversations", "conversations conversation turns dialogue dialog 对话"),
    Field::text(
        "prompt",
        "prompt prompts question instruction query problem text textinput input inputs content user 提示词 问题 指令 输入",
    ),
    Field::text("context", "input context"),
    Field::text("system", "system systemprompt 系统提示词"),
    Field::text("choices", "choices options 选项"),
    Field::count(
        "max_tokens",
        "maxtokens maxcompletiontokens maxnewtokens outputtokens outputlength outputlen expectedoutputlen 输出词元数 输出长度",
    ),
    Field::text(
        "expected",
        "expected expectedanswer expectedoutput answer answers target reference groundtruth gold ideal label 期望答案 标准答案 答案",
    ),
    Field::text("response", "response output completion 回答 输出"),
    Field::text("grader", "grader check gradertype gradingmethod 评分方式"),
    Field::text("tolerance", "tolerance 容差"),
    Field::text("exact", "exact"),
    Field::text("contains", "contains"),
    Field::text("regex", "regex pattern"),
    Field::text("schema", "schema jsonschema"),
];
/// Fields of a batch file's request that the run decides, or that the row has already given.
const NOT_PASSED_ON: [&str; 7] =
    ["model", "stream", "stream_options", "messages", "prompt", "max_tokens", "max_completion_tokens"];

type Result<T> = std::result::Result<T, String>;

#[derive(Default)]
pub(super) struct Record {
    pub fields: BTreeMap<&'static str, Value>,
    /// Further fields of its request.
    pub body: Object,
}

impl Record {
    /// It has a prompt or messages of its own, so a list in it is no list of rows.
    pub fn is_one(object: &Object) -> bool {
        Self::of_object(object.clone(), &[]).is_ok_and(|record| {
            let is_message =
                |first: &Value| ["role", "from", "speaker"].iter().any(|key| first.get(key).is_some());
            record
                .fields
                .iter()
                .any(|(&field, value)| field == "prompt" && value.is_string() || is_message(&value[0]))
        })
    }

    /// An OpenAI batch file has its request under `body`.
    pub fn of_object(mut object: Object, map: &[(String, String)]) -> Result<Self> {
        let mut record = Self::default();
        if let Some(Value::Object(mut body)) = object.remove("body") {
            if body.get("n").is_some_and(|answers| *answers != 1 && !answers.is_null()) {
                return Err("it asks for several answers, and one task has one. Remove `n`".into());
            }
            if !body.contains_key("messages") && !body.contains_key("prompt") {
                return Err("its request is not for chat or completions. Remove the row".into());
            }
            object.extend(NOT_PASSED_ON.into_iter().filter_map(|key| body.remove_entry(key)));
            record.body = body;
        }
        record.body.extend(
            ["tools", "tool_choice", "response_format", "stop", "temperature", "top_p", "top_k"]
                .into_iter()
                .filter_map(|key| object.remove_entry(key)),
        );
        let mut keys: BTreeMap<_, _> = object
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (simplified(&key), value))
            .collect();
        for (name, key) in map {
            let field = FIELDS.iter().find(|field| simplified(field.name) == simplified(name));
            record.fields.extend(field.and_then(|field| Some((field.name, keys.remove(&simplified(key))?))));
        }
        for field in FIELDS {
            if !record.fields.contains_key(field.name) {
                record.fields.extend(
                    field.names.split_whitespace().find_map(|name| Some((field.name, keys.remove(name)?))),
                );
            }
        }
        Ok(record)
    }

    /// `None` for a dialogue in which the user never speaks, as some of ShareGPT's are.
    pub fn into_item(mut self, row: u64, grading: Option<Grading>) -> Result<Option<Item>> {
        let limit = self.fields.remove("max_tokens").filter(|limit| !limit.is_null()).map(|limit| {
            let tokens = count(&limit).or_else(|| limit.as_str()?.trim().parse().ok());
            tokens.filter(|tokens| (1..=1_000_000).contains(tokens)).ok_or_else(|| {
                format!("its limit on output is {limit:.60}. Give a whole number from 1 to 1000000")
            })
        });
        let choices = self.fields.remove("choices").map(choices).transpose()?.unwrap_or_default();
        let is_dialogue = self.fields.contains_key("conversations") && !self.fields.contains_key("messages");
        let mut messages = self.messages(&choices)?;
        if !messages.iter().any(|message| message["role"] == "user") {
            return if is_dialogue { Ok(None) } else { Err("no message is the user's. Add one".into()) };
        }
        // Some chat templates refuse a dialogue that the assistant opens.
        let opening =
            messages.iter().take_while(|message| is_dialogue && message["role"] == "assistant").count();
        messages.drain(..opening);
        let system = self.fields.remove("system").and_then(|text| setting(&text));
        messages.splice(..0, system.map(|text| json!({"role": "system", "content": text})));

        let mut item = Item { row, messages, is_dialogue, limit: limit.transpose()?, ..Item::default() };
        match grading {
            Some(grading) => (item.check, item.expected) = self.check(grading, &choices)?,
            None => {
                let on_record = self
                    .fields
                    .remove("response")
                    .filter(|_| item.messages.last().is_some_and(|last| last["role"] == "user"));
                item.messages.extend(
                    on_record
                        .and_then(|text| setting(&text))
                        .map(|text| json!({"role": "assistant", "content": text})),
                );
            }
        }
        Ok(Some(Item { fields: self.body, ..item }))
    }

    fn messages(&mut self, choices: &[String]) -> Result<Vec<Value>> {
        let given = ["messages", "conversations", "prompt"]
            .into_iter()
            .find_map(|field| self.fields.remove_entry(field));
        match given.ok_or_else(|| format!("it has no prompt. {ADVICE}"))? {
            ("conversations", Value::Array(turns)) if turns.iter().all(Value::is_string) => {
                let answer = json!({"role": "assistant"});
                Ok(turns
                    .into_iter()
                    .flat_map(|text| [json!({"role": "user", "content": text}), answer.clone()])
                    .collect())
            }
            (_, Value::Array(messages)) => (1..)
                .zip(messages)
                .map(|(place, it)| message(it).map_err(|problem| format!("message {place} {problem}")))
                .collect(),
            ("prompt", prompt @ (Value::String(_) | Value::Number(_))) => {
                let prompt = setting(&prompt)
                    .filter(|text| !text.trim().is_empty())
                    .ok_or("its prompt is empty. Fill it in, or remove the row")?;
                let context = self
                    .fields
                    .remove("context")
                    .and_then(|text| setting(&text))
                    .map(|text| format!("\n\n{text}"));
                let listed: String =
                    ('A'..).zip(choices).map(|(letter, choice)| format!("\n{letter}. {choice}")).collect();
                let ask = if choices.is_empty() { "" } else { "\nAnswer with the letter." };
                Ok(vec![
                    json!({"role": "user", "content": prompt + &context.unwrap_or_default() + &listed + ask}),
                ])
            }
            ("prompt", _) => Err("its prompt is not text. Write a string".into()),
            (field, _) => Err(format!(
                r#"its {field} are not a JSON list. Write them as in [{{"role": "user", "content": "Hello"}}]"#
            )),
        }
    }

    /// A column that is named for a grader chooses it, and holds what is expected.
    fn check(&mut self, grading: Grading, choices: &[String]) -> Result<(Option<Check>, Value)> {
        let named = self.fields.remove("grader").and_then(|name| setting(&name));
        let named = named
            .map(|name| name.parse().map_err(|advice| format!("there is no grader `{name:.60}`; {advice}")))
            .transpose()?;
        let column = ["exact", "contains", "regex", "schema"]
            .into_iter()
            .find_map(|field| self.fields.remove_entry(field));
        let implied = column
            .as_ref()
            .and_then(|(field, _)| field.parse().ok())
            .or((!choices.is_empty()).then_some(GraderKind::Choice));
        let kind = named.or(implied).unwrap_or(grading.usual);
        let expected = column
            .map(|(_, value)| value)
            .or_else(|| self.fields.remove("expected"))
            .or_else(|| self.fields.remove("response"));
        let expected = match (expected, kind) {
            (_, GraderKind::Command) if !grading.has_command => {
                return Err("it is to be graded by a command. Give --grader-command".into());
            }
            (expected, GraderKind::Command) => expected.unwrap_or_default(),
            (None, _) => return Err(
                "it has no expected answer. Add `expected`, or name its column with --map expected=COLUMN"
                    .into(),
            ),
            (Some(expected), GraderKind::Choice) => {
                let is_letter = expected.as_str().is_some_and(|text| {
                    text.trim().len() == 1 && text.trim().chars().all(|c| c.is_ascii_alphabetic())
                });
                let by_text =
                    ('A'..).zip(choices).find(|(_, choice)| !is_letter && expected.as_str() == Some(choice));
                by_text.map_or(expected.clone(), |(letter, _)| letter.to_string().into())
            }
            (Some(expected), _) => expected,
        };
        let tolerance = self.fields.remove("tolerance").and_then(|tolerance| setting(&tolerance));
        let check = Check::new(kind, &expected, tolerance.as_deref());
        Ok((
            check.map_err(|problem| {
                format!("the {} grader cannot use {:.60}: {problem}", kind.name(), expected.to_string())
            })?,
            expected,
        ))
    }
}

fn choices(list: Value) -> Result<Vec<String>> {
    let texts = list
        .as_array()
        .filter(|items| (2..=10).contains(&items.len()))
        .and_then(|items| items.iter().map(setting).collect());
    texts.ok_or_else(|| {
        r#"its choices are not a list of 2 to 10 texts. Write them as in ["red", "blue"]"#.into()
    })
}

/// In OpenAI's shape or ShareGPT's. Whatever else it holds, such as a tool call, is kept.
fn message(value: Value) -> Result<Value> {
    let Value::Object(mut fields) = value else {
        return Err(r#"is not an object. Write one like {"role": "user", "content": "Hello"}"#.into());
    };
    let role = ["role", "from", "speaker"].into_iter().find_map(|key| fields.remove(key)).unwrap_or_default();
    let role = match &*role.as_str().unwrap_or_default().trim().to_lowercase() {
        "user" | "human" | "prompter" => "user",
        "assistant" | "gpt" | "chatgpt" | "bing" | "bard" | "bot" | "model" | "ai" => "assistant",
        "system" => "system",
        "developer" => "developer",
        "tool" => "tool",
        _ => return Err(format!("has the role {role:.60}. Use system, user, assistant or tool")),
    };
    let content =
        ["content", "value", "text"].into_iter().find_map(|key| fields.remove(key)).unwrap_or_default();
    if !(content.is_string() || content.is_array() || role == "assistant") {
        return Err("has no content. Give it text".into());
    }
    fields.retain(|key, value| !value.is_null() && ["name", "tool_calls", "tool_call_id"].contains(&&**key));
    fields.extend([("role".into(), role.into()), ("content".into(), content)]);
    Ok(fields.into())
}
