//! One row of a dataset as a request: its messages, its limit and its further fields.

use serde_json::{Value, json};
use workload::{Cue, Item, pair_calls, text_of};

use super::answers::{Answer, Grading};
use super::choices::Choices;
use super::dialogue::{Dialogue, role_named};
use super::leftovers::Leftovers;
use super::record::{ADVICE, Record, Result, limit, unpacked};
use super::{parts, tool_fields};
use crate::table::{is_blank, simplified};
use crate::{Options, json};

/// Columns that go into the row's request under these names.
const PASSED_ON: [&str; 17] = [
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stop",
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "logit_bias",
    "min_tokens",
    "ignore_eos",
    "reasoning_effort",
    "chat_template_kwargs",
];

/// An item whose check is still to be made, since that depends on the other rows.
pub(super) struct Draft {
    pub item: Item,
    pub answer: Option<Answer>,
}

/// The field of a request that a column goes into, if any.
pub(crate) fn passed_on_as(column: &str) -> Option<&'static str> {
    let name = simplified(column);
    let name = if name == "functions" { "tools" } else { &name };
    PASSED_ON.into_iter().find(|field| field.bytes().filter(|&byte| byte != b'_').eq(name.bytes()))
}

pub(super) fn is_passed_on(column: &str) -> bool {
    passed_on_as(column).is_some()
}

/// `None` for a dialogue in which the user never speaks, as some of ShareGPT's are. Adds to `leftovers` what it leaves.
pub(super) fn draft(
    mut record: Record,
    grading: Option<Grading>,
    options: &Options,
    leftovers: &mut Leftovers,
) -> Result<Option<Draft>> {
    let is_dialogue = record.get("conversations").is_some() && record.get("messages").is_none();
    let is_whole = is_dialogue || record.get("messages").is_some();
    let is_problem = record.column("prompt") == "problem" || record.others.iter().any(|it| it.0 == "problem");
    let Dialogue { mut messages, leftovers: mut unused, .. } = dialogue(&mut record, options)?;
    let is_user = |(message, _): &(Value, Cue)| message["role"] == "user";
    // What goes with the question goes with a dialogue's first, and with the last where the rest is history.
    let question =
        if is_dialogue { messages.iter().position(is_user) } else { messages.iter().rposition(is_user) };
    let Some(question) = question else {
        return if is_dialogue { Ok(None) } else { Err("it has no user message. Add one".into()) };
    };
    let choices = Choices::take(&mut record)?;
    complete(&mut messages[question].0, &mut record, choices.as_ref(), is_whole)?;
    // Some chat templates refuse a dialogue that the assistant opens.
    let opening = messages.iter().take_while(|(it, _)| is_dialogue && it["role"] == "assistant").count();
    messages.drain(..opening);
    messages.splice(..0, preceding(&mut record, options, &mut unused)?);
    if grading.is_none()
        && messages.last().is_some_and(is_user)
        && let Some(response) = record.take_text("response")
    {
        messages.push((json!({"role": "assistant", "content": response}), Cue::default()));
    }

    let (messages, mut cues): (Vec<_>, Vec<_>) = pair_calls(messages).into_iter().unzip();
    if cues.iter().all(|cue| *cue == Cue::default()) {
        cues = Vec::new();
    }
    let given = record.take("max_tokens").filter(|it| !it.as_str().is_some_and(is_blank));
    let limit = given.as_ref().map(limit).transpose()?;
    pass_on(&mut record)?;
    let fields = std::mem::take(&mut record.body);
    let item = Item { row: record.row, messages, cues, is_dialogue, limit, fields, ..Item::default() };
    let answer =
        grading.map(|grading| Answer::take(&mut record, &item, choices, is_problem, grading)).transpose()?;
    if record.get("role").and_then(role_named) == Some("user") {
        record.take("role");
    }
    leftovers.account(record.rest().chain(unused), &item, grading.is_some(), options);
    Ok(Some(Draft { item, answer }))
}

/// The row's own messages, of which a bare prompt is one.
fn dialogue<'a>(record: &mut Record, options: &'a Options) -> Result<Dialogue<'a>> {
    let mut dialogue = Dialogue::new(options);
    let is_split = record.column("prompt") == "texts";
    let given = record.take_first(&["messages", "conversations", "prompt"]);
    let (field, value) = given.ok_or_else(|| format!("it has no prompt. {ADVICE}"))?;
    // A prompt that looks like a list is still text, unless it is a table's cell that lists messages.
    let is_meant =
        |list: &Value| field != "prompt" || record.is_text && (is_split || list[0]["role"].is_string());
    let written = value.as_str().map(|text| unpacked(text.into())).filter(is_meant);
    match (field, written.unwrap_or(value)) {
        ("prompt", texts @ Value::Array(_)) if is_split => dialogue.say("user", parts::content(texts)?),
        (_, Value::Array(messages)) => dialogue.extend(messages, field == "conversations")?,
        ("prompt", prompt @ (Value::String(_) | Value::Number(_))) => {
            let own = json::text(&prompt).filter(|text| !text.trim().is_empty());
            // LongBench's summaries have a context and no question.
            let prompt = own.or_else(|| record.take_text("context"));
            dialogue.say("user", prompt.ok_or("its prompt is empty. Fill it in, or remove the row")?.into());
        }
        ("prompt", _) => return Err("its prompt is not text. Write a string".into()),
        _ => {
            return Err(format!(
                r#"its {field} are not a JSON list. Write them as in [{{"role": "user", "content": "Hello"}}]"#
            ));
        }
    }
    Ok(dialogue)
}

/// Adds to the question what other columns hold: an instruction, a passage, a context, options and images. What
/// it holds already is not repeated, but for the input to a bare instruction. `is_whole` says that it is no bare one.
fn complete(
    question: &mut Value,
    record: &mut Record,
    choices: Option<&Choices>,
    is_whole: bool,
) -> Result<()> {
    let own = text_of(std::slice::from_ref(question)).into_owned();
    let mut take = |field: &str| {
        let text = match record.take(field)? {
            Value::Array(all) if all.iter().all(Value::is_string) => {
                all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n")
            }
            other => json::text(&other)?,
        };
        let is_copy = (is_whole || field != "context") && own.contains(&text);
        (!text.is_empty() && !is_copy).then_some(text)
    };
    let before: String =
        ["instruction", "passage"].into_iter().filter_map(&mut take).map(|it| it + "\n\n").collect();
    let mut after = take("context").map(|text| format!("\n\n{text}")).unwrap_or_default();
    after.extend(choices.map(Choices::listing));
    parts::surround(question, &before, &after);
    let mut media = Vec::from_iter(record.take("image").map(|image| ("image".to_owned(), image)));
    media.extend(record.take_others(|column| parts::medium(column).is_some()));
    parts::attach(question, media).map_err(|problem| format!("it {problem}"))
}

/// The system prompt and the earlier turns.
fn preceding(
    record: &mut Record,
    options: &Options,
    unused: &mut Vec<(String, Value)>,
) -> Result<Vec<(Value, Cue)>> {
    let mut earlier = Dialogue::new(options);
    match record.take("system") {
        // Anthropic's may be a list of blocks.
        Some(blocks) if blocks[0]["type"] == "text" => earlier.say("system", blocks),
        other => other
            .as_ref()
            .and_then(json::text)
            .into_iter()
            .for_each(|text| earlier.say("system", text.into())),
    }
    if let Some(Value::Array(mut turns)) = record.get("history").cloned().map(unpacked) {
        record.take("history");
        if turns.iter().all(Value::is_string) {
            let roles = ["user", "assistant"].into_iter().cycle();
            turns = roles.zip(turns).map(|(role, text)| json!({"role": role, "content": text})).collect();
        }
        earlier.extend(turns, true).map_err(|problem| format!("in its history, {problem}"))?;
    }
    unused.extend(earlier.leftovers);
    earlier.messages.retain(|(message, _)| message.get("content").is_some());
    Ok(earlier.messages)
}

/// Moves the sampling settings and the tools into the request.
fn pass_on(record: &mut Record) -> Result<()> {
    for (column, value) in record.take_others(is_passed_on) {
        let Some(field) = passed_on_as(&column) else { continue };
        let value = match (field, value.as_str()) {
            ("tools" | "stop" | "tool_choice" | "reasoning_effort", _) => Some(unpacked(value)),
            (_, Some(text)) if is_blank(text.trim()) => None,
            (_, Some(text)) => {
                let scalar = serde_json::from_str(&text.trim().to_lowercase().replace(',', ".")).ok();
                let typed = scalar.filter(|it: &Value| it.is_number() || it.is_boolean());
                let typed = typed.or_else(|| Some(unpacked(text.into())).filter(Value::is_object));
                Some(typed.ok_or_else(|| format!("its {column} is `{text:.60}`. Write a number or JSON, or give --map 'ignore={column}'"))?)
            }
            _ => Some(value),
        };
        record.body.extend(value.map(|value| (field.into(), value)));
    }
    tool_fields::in_chat_form(&mut record.body)
}
