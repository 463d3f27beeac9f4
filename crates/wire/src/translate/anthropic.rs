//! A request in the form of Anthropic's Messages API.

use std::collections::{HashMap, HashSet};

use ledger::ToolCall;
use serde_json::{Value, json};

use super::{FOR_ANTHROPIC, Object, image_url, list, tools_in};

/// Adds the messages to a request's fields, and rewrites its tools. System messages go in a field beside the others.
pub(crate) fn translate(messages: &[Value], fields: &mut Object) {
    let (mut system, mut turns, mut ids) = (Vec::new(), Vec::<Value>::new(), Ids::default());
    let mut follows_result = false;
    for message in messages {
        let role = message["role"].as_str().unwrap_or_default();
        let content = match role {
            "system" | "developer" => {
                system.extend(blocks(&message["content"]));
                continue;
            }
            "tool" => vec![result(message, &ids)].into(),
            "assistant" => reply(message, &mut ids),
            _ => with_images(message["content"].clone()),
        };
        // All the results of one reply's calls, and any text after them, are one message of the user's.
        let open = turns.last_mut().filter(|_| follows_result && role != "assistant");
        match open.and_then(|turn| turn["content"].as_array_mut()) {
            Some(earlier) => earlier.extend(blocks(&content)),
            None => {
                let mut turn = json!({"role": if role == "tool" { "user" } else { role }});
                turn["content"] = content;
                turns.push(turn);
            }
        }
        follows_result = role == "tool";
    }
    fields.insert("messages".into(), turns.into());
    if !system.is_empty() {
        fields.insert("system".into(), system.into());
    }
    tools_in(fields).iter_mut().filter(|tool| tool["function"].is_object()).for_each(|it| *it = tool(it));
    translate_choice(fields);
}

/// A content with its images as this API's blocks.
fn with_images(mut content: Value) -> Value {
    for part in content.as_array_mut().into_iter().flatten() {
        let Some(url) = image_url(part) else { continue };
        let source = match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            Some((media_type, data)) => json!({"type": "base64", "media_type": media_type, "data": data}),
            None => json!({"type": "url", "url": url}),
        };
        *part = json!({"type": "image", "source": source});
    }
    content
}

/// A content as a list of blocks. The API refuses a text block that is blank.
fn blocks(content: &Value) -> Vec<Value> {
    let mut blocks = match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        other => list(other).to_vec(),
    };
    blocks.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
    blocks
}

fn reply(message: &Value, ids: &mut Ids) -> Value {
    let (thinking, calls) = (list(&message[FOR_ANTHROPIC]["thinking"]), list(&message["tool_calls"]));
    if thinking.is_empty() && calls.is_empty() {
        return message["content"].clone();
    }
    let calls = calls.iter().map(ToolCall::from_chat).map(|call| {
        let input = call.parsed().unwrap_or_else(|| json!({}));
        json!({"type": "tool_use", "id": ids.of_call(&call.id), "name": call.name, "input": input})
    });
    thinking.iter().cloned().chain(blocks(&message["content"])).chain(calls).collect()
}

fn result(message: &Value, ids: &Ids) -> Value {
    let id = message["tool_call_id"].as_str().unwrap_or_default();
    let id = ids.latest.get(id).map_or(id, String::as_str);
    with_own_fields(json!({"type": "tool_result", "tool_use_id": id, "content": message["content"]}), message)
}

fn tool(tool: &Value) -> Value {
    let function = &tool["function"];
    let mut schema = function["parameters"].as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    let mut translated = json!({"name": function["name"], "input_schema": schema});
    if function["description"].is_string() {
        translated["description"] = function["description"].clone();
    }
    if function["strict"] == true {
        translated["strict"] = true.into();
    }
    with_own_fields(translated, tool)
}

fn with_own_fields(mut translated: Value, original: &Value) -> Value {
    for (key, value) in original[FOR_ANTHROPIC].as_object().into_iter().flatten() {
        translated[key] = value.clone();
    }
    translated
}

/// One field says both which tool to call and whether several may be.
fn translate_choice(fields: &mut Object) {
    let is_serial = fields.remove("parallel_tool_calls").is_some_and(|it| it == false);
    let mut choice = match fields.remove("tool_choice") {
        None if is_serial && fields.contains_key("tools") => json!({"type": "auto"}),
        None => return,
        Some(Value::String(mode)) => json!({"type": if mode == "required" { "any" } else { &mode }}),
        Some(choice) if choice["type"] == "function" => {
            json!({"type": "tool", "name": choice["function"]["name"]})
        }
        Some(other) => other,
    };
    if is_serial && choice["type"].as_str().is_some_and(|kind| kind != "none") {
        choice["disable_parallel_tool_use"] = true.into();
    }
    fields.insert("tool_choice".into(), choice);
}

/// The ids of a history's calls. The API takes only letters, digits, `_` and `-`, and no id twice.
#[derive(Default)]
struct Ids {
    used: HashSet<String>,
    /// What each id was last sent as.
    latest: HashMap<String, String>,
}

impl Ids {
    fn of_call(&mut self, id: &str) -> String {
        let mut sent = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        while sent.is_empty() || !self.used.insert(sent.clone()) {
            sent = format!("{sent}_{}", self.used.len());
        }
        self.latest.insert(id.into(), sent.clone());
        sent
    }
}
