//! Which of a dataset's unused columns may matter.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use workload::{Item, text_of};

use super::dialogue::{names_role, role_named};
use super::record::{Entry, is_name_of};
use crate::columns::{Name, Unread, is_long};
use crate::{Options, json};

/// Words of columns that hold an answer or a way to check one, which matter only where answers are graded.
const ANSWERS: &str = "answer answers aliases expected gold truth target targets reference references ideal correct \
    incorrect entry grader check tolerance exact contains regex 答案";
/// Words of columns that hold what some model or person once replied, which is never sent.
const REPLIES: &str =
    "response responses output outputs completion chosen rejected reasoning test tests 回答 输出";
/// Words that may stand beside those, where another, as in `output_schema`, would make the column something else.
const BESIDE: &str =
    "a b j k model human gpt best final raw original list cases point start content alternative plausible";
/// The words in the name of a measure of the prompt, whose text is given anyway.
const MEASURES: &str = "len length tokens token tok toks words word chars char count isl";
const OF_PROMPT: &str = "input prompt context question text total word words char chars isl";

/// The unused columns of a file's rows so far.
#[derive(Default)]
pub(super) struct Leftovers {
    unread: Unread,
    /// The first text of several words in each column whose name is harmless, and the columns that had another since.
    remarks: HashMap<String, String>,
    varying: BTreeSet<String>,
}

impl Leftovers {
    /// The columns that may matter. If every row has the same prompt, any text that varies may be what it asks about.
    pub fn unread(mut self, has_one_prompt: bool) -> Unread {
        if has_one_prompt {
            self.varying.iter().for_each(|column| self.unread.add(column));
        }
        self.unread
    }

    fn remark(&mut self, column: String, text: String) {
        if text.split_whitespace().nth(2).is_some()
            && *self.remarks.entry(column.clone()).or_insert(text.clone()) != text
        {
            self.varying.insert(column);
        }
    }

    /// Keeps the columns that are not known to be harmless. `item` is what their row sends.
    pub fn account(
        &mut self,
        columns: impl IntoIterator<Item = Entry>,
        item: &Item,
        is_graded: bool,
        options: &Options,
    ) {
        let sent = LazyCell::new(|| text_of(&item.messages));
        // Some files also hold pieces of the prompt, or the whole dialogue in a template.
        let is_copy = |text: &str| {
            let holds = |message| text.contains(text_of(std::slice::from_ref(message)).trim());
            text.contains(char::is_alphabetic) && sent.contains(text.trim())
                || item
                    .messages
                    .last()
                    .is_some_and(|last| last["role"] == "assistant" && last["content"].is_string())
                    && item.messages.iter().all(holds)
        };
        let mut pending: Vec<_> = columns.into_iter().collect();
        while let Some((column, value)) = pending.pop() {
            if is_empty(&value) || options.ignores(&column) {
                continue;
            }
            let (name, text) = (Name::new(&column), json::text(&value).unwrap_or_default());
            if name.is_harmless(&text)
                && !(names_role(&column, &value) && role_named(&value) == Some("assistant"))
            {
                let Value::Object(inner) = value else {
                    self.remark(column, text);
                    continue;
                };
                // A setting or a passage may hide among the metadata.
                for (key, value) in inner {
                    let (inner_name, path) = (Name::new(&key), format!("{column}.{key}"));
                    let is_passage =
                        |text: &str| is_long(text) && !inner_name.is_harmless(text) && !is_copy(text);
                    if inner_name.is_of_request() {
                        pending.push((path, value));
                    } else if name.has("metadata meta")
                        && value.as_str().is_some_and(is_passage)
                        && !options.ignores(&path)
                    {
                        self.unread.add(&path);
                    }
                }
                continue;
            }
            let is_just =
                |words: &str| name.has(words) && name.has_only(&format!("{ANSWERS} {REPLIES} {BESIDE}"));
            let is_answer = is_just(ANSWERS)
                || is_name_of("expected", &column)
                || value["type"].is_string() && is_name_of("schema", &column);
            let is_harmless = is_just(REPLIES)
                || is_answer && !is_graded
                || value.as_object().is_some_and(|inner| inner.iter().all(is_label))
                || is_measure(&name, &column)
                || name.has("timestamp time")
                    && text.contains([':', '-'])
                    && text.starts_with(['1', '2'])
                    && text.len() < 40
                || value.is_string() && is_copy(&text);
            if !is_harmless {
                self.unread.add(&column);
            }
        }
    }
}

fn is_label((key, value): (&String, &Value)) -> bool {
    is_empty(value) || Name::new(key).is_harmless(&json::text(value).unwrap_or_default())
}

fn is_measure(name: &Name, column: &str) -> bool {
    let words = format!("{MEASURES} {OF_PROMPT} num n of metadata meta");
    column == "length" || name.has(MEASURES) && name.has(OF_PROMPT) && name.has_only(&words)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => matches!(text.trim(), "" | "[]" | "{}"),
        Value::Array(all) => all.iter().all(is_empty),
        Value::Object(all) => all.values().all(is_empty),
        _ => false,
    }
}
