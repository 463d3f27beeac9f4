//! One row of a dataset, in any of the shapes that are published, as messages and a check.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use workload::{Check, GraderKind, Item};

use crate::json;
use crate::table::{Field, Object, simplified};

pub(super) const ADVICE: &str =
    "Each row needs a prompt, messages or conversations. Name another column with --map prompt=COLUMN";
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
/// Fields of a row that go into its request as they are.
const PASSED_ON: [&str; 7] =
    ["tools", "tool_choice", "response_format", "stop", "temperature", "top_p", "top_k"];
/// Fields of a batch file's request that the run decides, or that the row has already given.
const NOT_PASSED_ON: [&str; 7] =
    ["model", "stream", "stream_options", "messages", "prompt", "max_tokens", "max_completion_tokens"];

type Result<T> = std::result::Result<T, String>;

/// How to grade the rows of a dataset.
#[derive(Clone, Copy)]
pub struct Grading {
    /// The grader of a row that names none.
    pub usual: GraderKind,
    /// Whether the user gave a command for rows that are graded by one.
    pub has_command: bool,
}

/// One row of a dataset, with its values under the names of `FIELDS`.
#[derive(Default)]
pub(super) struct Record {
    pub fields: BTreeMap<&'static str, Value>,
    /// Further fields of its request.
    pub body: Object,
}

impl Record {
    /// Whether an object is a row: it has a prompt or messages of its own, so a list in it is no list of rows.
    pub fn is_one(object: &Object) -> bool {
        Self::of_object(object.clone(), &[]).is_ok_and(|record| {
            let is_message =
                |first: &Value| ["role", "from", "speaker"].iter().any(|key| first.get(key).is_some());
            let mut fields = record.fields.iter();
            fields.any(|(&field, value)| field == "prompt" && value.is_string() || is_message(&value[0]))
        })
    }

    /// Reads a JSON row. An OpenAI batch file has its request under `body`.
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
        record.body.extend(PASSED_ON.into_iter().filter_map(|key| object.remove_entry(key)));
        object.retain(|_, value| !value.is_null());
        let mut keys: BTreeMap<_, _> =
            object.into_iter().map(|(key, value)| (simplified(&key), value)).collect();
        for (name, key) in map {
            let field = FIELDS.iter().find(|field| simplified(field.name) == simplified(name));
            record.fields.extend(field.and_then(|field| Some((field.name, keys.remove(&simplified(key))?))));
        }
        for field in FIELDS {
            if !record.fields.contains_key(field.name)
                && let Some(value) = field.names.split_whitespace().find_map(|name| keys.remove(name))
            {
                record.fields.insert(field.name, value);
            }
        }
        Ok(record)
    }

    /// `None` for a dialogue in which the user never speaks, as some of ShareGPT's are.
    pub fn into_item(mut self, row: u64, grading: Option<Grading>) -> Result<Option<Item>> {
        let limit = self.fields.remove("max_tokens").filter(|limit| !limit.is_null()).map(|limit| {
            let tokens = json::count(&limit).or_else(|| limit.as_str()?.trim().parse().ok());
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
        let system = self.take_text("system");
        messages.splice(..0, system.map(|text| json!({"role": "system", "content": text})));

        let mut item = Item { row, messages, is_dialogue, limit: limit.transpose()?, ..Item::default() };
        if let Some(grading) = grading {
            (item.check, item.expected) = self.check(grading, &choices)?;
        } else if item.messages.last().is_some_and(|last| last["role"] == "user")
            && let Some(response) = self.take_text("response")
        {
            item.messages.push(json!({"role": "assistant", "content": response}));
        }
        Ok(Some(Item { fields: self.body, ..item }))
    }

    fn take_text(&mut self, field: &str) -> Option<String> {
        json::text(&self.fields.remove(field)?)
    }

    /// Takes the first of these fields that the row has.
    fn take_first(&mut self, fields: &[&str]) -> Option<(&'static str, Value)> {
        fields.iter().find_map(|&field| self.fields.remove_entry(field))
    }

    fn messages(&mut self, choices: &[String]) -> Result<Vec<Value>> {
        let given = self.take_first(&["messages", "conversations", "prompt"]);
        let numbered = |(place, it)| message(it).map_err(|problem| format!("message {place} {problem}"));
        match given.ok_or_else(|| format!("it has no prompt. {ADVICE}"))? {
            ("conversations", Value::Array(turns)) if turns.iter().all(Value::is_string) => {
                let turn = |text| [json!({"role": "user", "content": text}), json!({"role": "assistant"})];
                Ok(turns.into_iter().flat_map(turn).collect())
            }
            (_, Value::Array(messages)) => (1..).zip(messages).map(numbered).collect(),
            ("prompt", prompt @ (Value::String(_) | Value::Number(_))) => {
                let mut prompt = json::text(&prompt).unwrap_or_default();
                if prompt.trim().is_empty() {
                    return Err("its prompt is empty. Fill it in, or remove the row".into());
                }
                prompt.extend(self.take_text("context").map(|text| format!("\n\n{text}")));
                prompt.extend(('A'..).zip(choices).map(|(letter, choice)| format!("\n{letter}. {choice}")));
                if !choices.is_empty() {
                    prompt += "\nAnswer with the letter.";
                }
                Ok(vec![json!({"role": "user", "content": prompt})])
            }
            ("prompt", _) => Err("its prompt is not text. Write a string".into()),
            (field, _) => Err(format!(
                r#"its {field} are not a JSON list. Write them as in [{{"role": "user", "content": "Hello"}}]"#
            )),
        }
    }

    /// The row's check and its expected answer. A column that is named for a grader chooses that grader, and holds
    /// the answer.
    fn check(&mut self, grading: Grading, choices: &[String]) -> Result<(Option<Check>, Value)> {
        let column = self.take_first(&["exact", "contains", "regex", "schema"]);
        let implied = column.as_ref().and_then(|(field, _)| field.parse().ok());
        let kind = match self.take_text("grader") {
            Some(name) => {
                name.parse().map_err(|advice| format!("there is no grader `{name:.60}`; {advice}"))?
            }
            None => implied.unwrap_or(if choices.is_empty() { grading.usual } else { GraderKind::Choice }),
        };
        let expected = column.or_else(|| self.take_first(&["expected", "response"])).map(|(_, value)| value);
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
                let letter = expected.as_str().unwrap_or_default().trim();
                let is_letter = letter.len() == 1 && letter.starts_with(|c: char| c.is_ascii_alphabetic());
                let by_text =
                    ('A'..).zip(choices).find(|(_, choice)| !is_letter && expected.as_str() == Some(choice));
                by_text.map_or(expected.clone(), |(letter, _)| letter.to_string().into())
            }
            (Some(expected), _) => expected,
        };
        match Check::new(kind, &expected, self.take_text("tolerance").as_deref()) {
            Ok(check) => Ok((check, expected)),
            Err(problem) => {
                Err(format!("the {} grader cannot use {:.60}: {problem}", kind.name(), expected.to_string()))
            }
        }
    }
}

fn choices(list: Value) -> Result<Vec<String>> {
    let items = list.as_array().filter(|items| (2..=10).contains(&items.len()));
    let texts = items.and_then(|items| items.iter().map(json::text).collect());
    let problem = r#"its choices are not a list of 2 to 10 texts. Write them as in ["red", "blue"]"#;
    texts.ok_or_else(|| problem.into())
}

/// One message, from OpenAI's shape or ShareGPT's. Its name and its tool calls are kept.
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
