//! Which of a dataset's unused columns may matter.

use std::cell::LazyCell;

use serde_json::Value;
use workload::{Item, text_of};

use super::record::{Entry, is_name_of};
use crate::columns::{Name, Unread};
use crate::{Options, json};

/// Words of columns that hold an answer or a way to check one, which matter only where answers are graded.
const ANSWERS: &str = "answer answers aliases expected gold truth target targets reference references ideal correct \
    incorrect entry grader check tolerance exact contains regex 答案";
/// Words of columns that hold what some model or person once replied, which is never sent.
const REPLIES: &str =
    "response responses output outputs completion chosen rejected reasoning test tests 回答 输出";
/// Words that may stand beside those, where another, as in `output_schema`, would make the column something else.
const BESIDE: &str =
    "a b j k model human gpt best final raw original list cases point start content alternative";
/// The words in the name of a measure of the prompt, whose text is given anyway.
const MEASURES: &str = "len length tokens token tok toks words word chars char count isl";
const OF_PROMPT: &str = "input prompt context question text total word words char chars isl";

/// Adds to `unread` the columns that are not known to be harmless. `item` is what their row sends.
pub(super) fn account(
    columns: impl IntoIterator<Item = Entry>,
    item: &Item,
    is_graded: bool,
    options: &Options,
    unread: &mut Unread,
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
        if name.is_harmless(&text) {
            // A setting may hide among the metadata.
            let Value::Object(inner) = value else { continue };
            let hidden = inner.into_iter().filter(|(key, _)| Name::new(key).is_of_request());
            pending.extend(hidden.map(|(key, value)| (format!("{column}.{key}"), value)));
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
            unread.add(&column);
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
