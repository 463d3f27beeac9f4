//! One row of a dataset in any format, as values that are each taken once.

use std::collections::BTreeMap;

use serde_json::Value;

use super::dialogue::names_role;
use crate::columns::is_among;
use crate::json;
use crate::table::{Field, Object, simplified};

pub(super) const ADVICE: &str =
    "Each row needs a prompt, messages or conversations. Name another column with --map prompt=COLUMN";
/// Where two fields have a name, the first takes its column if it has no better one.
pub(super) const FIELDS: &[Field] = &[
    Field::text("messages", "messages 消息"),
    Field::text("conversations", "conversations conversation turns dialogue dialog 对话"),
    Field::text(
        "prompt",
        "prompt prompts question instruction query problem text textinput input inputs content texts prompttext \
         userprompt questionstem ctx sentence goal message human user 提示词 问题 指令 输入 题目",
    ),
    Field::text("context", "input context"),
    Field::text("instruction", "instruction instructions"),
    Field::text(
        "passage",
        "passage context passages contexts article document documents paragraph story support premise body florespassage 文章 上下文",
    ),
    // Columns of media are known by the words in their names. This is for `--map`.
    Field::text("image", ""),
    Field::text("history", "history chathistory conversationhistory 历史"),
    Field::text("system", "system systemprompt systemmessage 系统提示词"),
    Field::text("choices", "choices options endings answerchoices mc1targets targetscores 选项"),
    Field::count(
        "max_tokens",
        "maxtokens maxcompletiontokens maxnewtokens maxoutputtokens maxoutputlength maxoutputlen maxgenlen maxgentoks \
         outputtokens outputlength outputlen expectedoutputlen outputtokenscount tokoutputlength osl 输出词元数 输出长度",
    ),
    Field::text(
        "expected",
        "expected expectedanswer expectedoutput answer answers target reference groundtruth gold ideal answerkey \
         correctanswer bestanswer finalanswer goldanswer referenceanswer answernumber answeridx answerindex cop correct \
         correctoption correctchoice correctanswernum correctindex goldindex \
         label 期望答案 标准答案 正确答案 答案",
    ),
    Field::text("response", "response output completion assistant 回答 输出"),
    Field::text("solution", "solution"),
    Field::text("grader", "grader check gradertype gradingmethod 评分方式"),
    Field::text("tolerance", "tolerance 容差"),
    Field::text("exact", "exact"),
    Field::text("contains", "contains"),
    Field::text("regex", "regex pattern"),
    Field::text("schema", "schema jsonschema"),
    Field::text("role", "role from speaker 角色"),
    Field::text(
        "session_id",
        "sessionid conversationid dialogueid dialogid threadid chatid convid session 会话id",
    ),
    Field::text("message_id", "messageid"),
    Field::text("parent_id", "parentid parentmessageid"),
];
/// Fields of a batch file's request that the run decides, or that are read as the row's own.
const NOT_PASSED_ON: [&str; 8] = [
    "model",
    "stream",
    "stream_options",
    "system",
    "messages",
    "prompt",
    "max_tokens",
    "max_completion_tokens",
];

pub(super) type Result<T> = std::result::Result<T, String>;
/// A column's name as the file writes it, and its value.
pub(super) type Entry = (String, Value);

/// Whether a field in `--map`, `simplified`, is a dataset's and no trace's or log's.
pub(crate) fn is_dataset_field(name: &str) -> bool {
    let own = "messages conversations prompt context instruction passage history system choices expected response \
               solution grader tolerance role messageid parentid image audio documents negatives query";
    is_among(name, own)
}

/// One row of a dataset.
#[derive(Clone, Default)]
pub(super) struct Record {
    pub row: u64,
    /// By the names of its schema's fields.
    pub fields: BTreeMap<&'static str, Entry>,
    /// The columns that hold no field.
    pub others: Vec<Entry>,
    /// Further fields of its request.
    pub body: Object,
    /// It comes from a table, in which numbers and lists are text too.
    pub is_text: bool,
}

impl Record {
    /// Finds each field's column: first those that `map` names, and then the rest by their names.
    pub fn new(row: u64, mut object: Object, fields: &[Field], map: &[(String, String)]) -> Result<Self> {
        let mut record = Self { row, ..Self::default() };
        if fields.iter().any(|field| field.name == "max_tokens") {
            record.body = take_body(&mut object)?;
        } else if let Some(Value::Object(body)) = object.get("body").cloned()
            && (body.contains_key("input") || body.contains_key("query"))
        {
            // The run decides every field of such a request but its inputs.
            object = body;
        }
        // The first releases of ARC and CommonsenseQA keep the options inside the question.
        if let Some(Value::Object(question)) = object.get_mut("question")
            && let Some(stem) = question.remove("stem")
        {
            let inner = std::mem::take(question);
            object.extend(inner.into_iter().chain([("question".into(), stem)]));
        }
        // Gemini's name for the messages, which in other files is that of a passage.
        if object.get("contents").is_some_and(|contents| contents[0]["parts"].is_array()) {
            let contents = object.remove("contents").unwrap_or_default();
            object.entry("messages").or_insert(contents);
        }
        let filled = object.into_iter().filter(|(_, value)| !value.is_null());
        let mut free: Vec<_> = filled.map(|entry| (simplified(&entry.0), entry)).collect();
        let mut take = |name: &str| Some(free.remove(free.iter().position(|(key, _)| key == name)?).1);
        for (name, column) in map {
            let field = fields.iter().find(|field| simplified(field.name) == simplified(name));
            let field =
                field.or_else(|| fields.iter().find(|field| is_among(&simplified(name), field.names)));
            record.fields.extend(field.and_then(|field| Some((field.name, take(&simplified(column))?))));
        }
        for field in fields {
            if !record.fields.contains_key(field.name)
                && let Some(entry) = field.names.split_ascii_whitespace().find_map(&mut take)
            {
                record.fields.insert(field.name, entry);
            }
        }
        record.others = free.into_iter().map(|(_, entry)| entry).collect();
        let is_linked =
            record.get("session_id").or(record.get("message_id")).or(record.get("parent_id")).is_some();
        if is_linked
            && record.get("role").is_none()
            && let Some(at) = record.others.iter().position(|(column, value)| names_role(column, value))
        {
            record.fields.insert("role", record.others.remove(at));
        }
        Ok(record)
    }

    pub fn get(&self, field: &str) -> Option<&Value> {
        self.fields.get(field).map(|(_, value)| value)
    }

    /// The `simplified` name of a field's column.
    pub fn column(&self, field: &str) -> String {
        self.fields.get(field).map(|(column, _)| simplified(column)).unwrap_or_default()
    }

    pub fn has_prompt(&self) -> bool {
        ["messages", "conversations", "prompt", "audio"].iter().any(|field| self.fields.contains_key(field))
    }

    pub fn take(&mut self, field: &str) -> Option<Value> {
        self.fields.remove(field).map(|(_, value)| value)
    }

    pub fn take_text(&mut self, field: &str) -> Option<String> {
        json::text(&self.take(field)?)
    }

    /// Takes the first of these fields that the row has.
    pub fn take_first(&mut self, fields: &[&str]) -> Option<(&'static str, Value)> {
        fields
            .iter()
            .find_map(|&field| self.fields.remove_entry(field))
            .map(|(field, (_, value))| (field, value))
    }

    /// Takes the columns with no field whose name is wanted.
    pub fn take_others(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<Entry> {
        self.others.extract_if(.., |(name, _)| is_wanted(name)).collect()
    }

    /// All that has not been taken.
    pub fn rest(self) -> impl Iterator<Item = Entry> {
        self.fields.into_values().chain(self.others)
    }
}

/// The fields of a whole request, as OpenAI's batch files have under `body` and Anthropic's under `params`.
/// Its prompt and limit join the row's.
fn take_body(object: &mut Object) -> Result<Object> {
    let has_prompt = |body: &Value| body.get("messages").or(body.get("prompt")).is_some();
    let is_request =
        |key: &&str| object.get(*key).is_some_and(|it| it.is_object() && (*key == "body" || has_prompt(it)));
    let body = ["body", "payload", "request", "params"]
        .into_iter()
        .find(is_request)
        .and_then(|key| object.remove(key));
    let Some(Value::Object(mut body)) = body else { return Ok(Object::new()) };
    if body.get("n").is_some_and(|answers| *answers != 1 && !answers.is_null()) {
        return Err("it asks for several answers, but goodput measures one per request. Remove `n`".into());
    }
    if !body.contains_key("messages") && !body.contains_key("prompt") {
        return Err(
            "its request is not for chat or completions. Remove the row, or name its API with --api".into()
        );
    }
    object.extend(NOT_PASSED_ON.into_iter().filter_map(|key| body.remove_entry(key)));
    Ok(body)
}

/// A list or an object that is written as text, as in a table's cell. Anything else is returned as it is.
pub(super) fn unpacked(value: Value) -> Value {
    let Some(text) = value.as_str().map(str::trim).filter(|text| text.starts_with(['[', '{'])) else {
        return value;
    };
    let parsed =
        serde_json::from_str(text).ok().or_else(|| serde_json::from_str(&python_as_json(text)?).ok());
    parsed.unwrap_or(value)
}

/// Rewrites Python's spelling of lists, texts and constants, which pandas puts in a CSV file.
fn python_as_json(text: &str) -> Option<String> {
    let (mut json, mut rest) = (String::new(), text);
    let constants =
        |code: &str| code.replace("None", "null").replace("True", "true").replace("False", "false");
    while let Some(start) = rest.find(['\'', '"']) {
        json += &constants(&rest[..start]);
        let mut chars = rest[start..].chars();
        let quote = chars.next()?;
        let mut inside = String::new();
        loop {
            match chars.next()? {
                end if end == quote => break,
                '\\' => match chars.next()? {
                    'n' => inside.push('\n'),
                    't' => inside.push('\t'),
                    literal @ ('\\' | '\'' | '"') => inside.push(literal),
                    other => inside.extend(['\\', other]),
                },
                other => inside.push(other),
            }
        }
        json += &Value::from(inside).to_string();
        rest = chars.as_str();
        // NumPy leaves out the commas.
        if rest.trim_start().starts_with(['\'', '"']) {
            json.push(',');
        }
    }
    Some(json + &constants(rest))
}

/// A limit on output tokens.
pub(crate) fn limit(value: &Value) -> Result<u32> {
    let tokens = json::count(value).or_else(|| value.as_str()?.trim().parse().ok());
    tokens.filter(|tokens| (1..=1_000_000).contains(tokens)).ok_or_else(|| {
        format!("its output limit is {:.60}. Give a whole number from 1 to 1000000", value.to_string())
    })
}

/// Whether this is a name of the field.
pub(super) fn is_name_of(field: &str, column: &str) -> bool {
    FIELDS.iter().any(|it| it.name == field && is_among(&simplified(column), it.names))
}
