//! Recorded tool calls and results, from any API's form into the chat API's.

use ledger::ToolCall;
use serde_json::{Value, json};
use wire::FOR_ANTHROPIC;
use workload::{MAX_CALLS, pair_calls};

use super::record::{Result, unpacked};
use crate::json;
use crate::table::Object;

/// The keys of a call's arguments: OpenAI's, Llama's, Anthropic's and Gemini's.
const ARGUMENT_KEYS: &[&str] = &["arguments", "parameters", "input", "args"];
const RESULT_ID_KEYS: &[&str] = &["tool_call_id", "tool_use_id", "toolUseId", "call_id"];

/// The first of these keys that has a value.
pub(super) fn first_of<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|&key| &object[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// A whole recorded prompt as a history of the chat API's. What is not about tools stays as it was written.
pub(crate) fn history(messages: &[Value]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (place, message) in (1..).zip(messages) {
        let fields = message.as_object().cloned().unwrap_or_default();
        let split = in_chat_form(fields).map_err(|problem| format!("its message {place} {problem}"))?;
        all.extend(split.into_iter().map(|fields| (Value::from(fields), ())));
    }
    Ok(pair_calls(all).into_iter().map(|(message, ())| message).collect())
}

/// One recorded message or item as messages whose calls are in `tool_calls`, with one message for each result.
pub(super) fn in_chat_form(mut fields: Object) -> Result<Vec<Object>> {
    match fields.get("type").and_then(Value::as_str) {
        Some("function_call") if fields.contains_key("name") => {
            fields = object(json!({"role": "assistant", "content": null, "tool_calls": [fields]}));
        }
        Some("function_call_output") => return Ok(vec![result(&fields.into())]),
        // Only the server that wrote it could take it back.
        Some("reasoning") if !fields.contains_key("role") && fields.contains_key("summary") => {
            return Ok(Vec::new());
        }
        _ => {}
    }
    if !fields.contains_key("content")
        && let Some(parts) = fields.remove("parts")
    {
        fields.insert("content".into(), parts);
    }
    let Blocks { calls: mut found, mut results, thinking } = Blocks::take(&mut fields);
    for key in ["tool_calls", "function_call"] {
        found.extend(fields.remove(key).map(listed).unwrap_or_default());
    }
    if !found.is_empty() {
        fields.insert("tool_calls".into(), calls(found.into())?.into());
    }
    if !thinking.is_empty() {
        fields.insert(FOR_ANTHROPIC.into(), json!({"thinking": thinking}));
    }
    if fields.get("role").is_some_and(|role| role == "function") {
        fields.insert("role".into(), "tool".into());
    }
    // Ollama's results have no id, and name their tool.
    if let Some(name) = fields.remove("tool_name") {
        fields.insert("name".into(), name);
    }
    // What else the message says, such as its delay, stays with its last part.
    if fields.get("content").is_none_or(Value::is_null)
        && let Some(last) = results.pop()
    {
        fields.retain(|key, _| key != "from" && key != "speaker");
        fields.extend(last);
    }
    results.push(fields);
    Ok(results)
}

/// What a content holds besides text and media, as in Anthropic's, Gemini's, Bedrock's and LLaMA-Factory's messages.
#[derive(Default)]
struct Blocks {
    calls: Vec<Value>,
    results: Vec<Object>,
    thinking: Vec<Value>,
}

impl Blocks {
    fn take(fields: &mut Object) -> Self {
        let mut taken = Self::default();
        let Some(Value::Array(blocks)) = fields.get_mut("content") else { return taken };
        let count = blocks.len();
        blocks.retain(|block| !taken.add(block));
        if blocks.is_empty() && count > 0 {
            fields.insert("content".into(), Value::Null);
        }
        taken
    }

    /// False for a block of any other kind.
    fn add(&mut self, block: &Value) -> bool {
        let call = first_of(block, &["functionCall", "function_call", "toolUse"]);
        let answer = first_of(block, &["functionResponse", "function_response", "toolResult"]);
        match block["type"].as_str().unwrap_or_default() {
            "tool_use" => self.calls.push(block.clone()),
            "tool_call" if !block["value"].is_null() => self.calls.extend(listed(block["value"].clone())),
            "tool_result" => self.results.push(result(block)),
            "redacted_thinking" => self.thinking.push(block.clone()),
            "thinking" if block["thinking"].is_string() => self.thinking.push(block.clone()),
            _ if call.is_object() => {
                let mut call = call.clone();
                if let Value::String(signature) = first_of(block, &["thoughtSignature", "thought_signature"])
                {
                    call["extra_content"] = json!({"google": {"thought_signature": signature}});
                }
                self.calls.push(call);
            }
            _ if answer.is_object() => self.results.push(result(answer)),
            _ => return false,
        }
        true
    }
}

/// A tool's result as a message.
fn result(block: &Value) -> Object {
    let content = match first_of(block, &["content", "output", "response", "value"]) {
        parts if parts[0]["type"].is_string() => parts.clone(),
        // Bedrock's parts have no type.
        Value::Array(parts) if block["toolUseId"].is_string() => parts
            .iter()
            .filter_map(|part| json::text(first_of(part, &["text", "json"])))
            .collect::<String>()
            .into(),
        other => json::text(other).unwrap_or_default().into(),
    };
    let mut own = object(json!({"is_error": block["is_error"], "cache_control": block["cache_control"]}));
    own.retain(|_, value| !value.is_null());
    let own = (!own.is_empty()).then_some(own);
    let id = json::text(first_of(block, RESULT_ID_KEYS)).or_else(|| json::text(&block["id"]));
    let mut message = object(
        json!({"role": "tool", "content": content, "tool_call_id": id, "name": block["name"], FOR_ANTHROPIC: own}),
    );
    message.retain(|_, value| !value.is_null());
    message
}

/// The name of the function that a call in any form is of, and its arguments. `None` if it is no call.
pub(super) fn function_of(call: &Value) -> Option<(&str, &Value)> {
    let function = call.get("function").filter(|it| it.is_object()).unwrap_or(call);
    Some((function["name"].as_str().filter(|name| !name.is_empty())?, first_of(function, ARGUMENT_KEYS)))
}

/// A call or a list of them, as `tool_calls`. One that has no id gets it when it is paired with its result.
pub(super) fn calls(written: Value) -> Result<Vec<Value>> {
    let all = listed(written);
    if all.len() > MAX_CALLS {
        return Err(format!("has more than {MAX_CALLS} tool calls. Split it"));
    }
    let in_form = |call: Value| match function_of(&call) {
        Some((name, arguments)) => Ok(ToolCall {
            id: json::text(first_of(&call, &["call_id", "id", "toolUseId"])).unwrap_or_default(),
            name: name.into(),
            arguments: json::text(arguments).unwrap_or_default(),
            extra: call.get("extra_content").filter(|it| it.is_object()).cloned(),
        }
        .to_chat()),
        None if call["type"].as_str().is_some_and(|kind| call[kind].is_object() && kind != "function") => {
            Ok(call)
        }
        None => {
            Err(r#"calls a tool in an unknown form. Write it as in {"name": "f", "arguments": {}}"#.into())
        }
    };
    all.into_iter().map(in_form).collect()
}

/// The entries of a list, or a single one. Either may be JSON in a string.
pub(super) fn listed(value: Value) -> Vec<Value> {
    match unpacked(value) {
        Value::Array(all) => all.into_iter().map(unpacked).collect(),
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        one => vec![one],
    }
}

pub(super) fn object(value: Value) -> Object {
    if let Value::Object(fields) = value { fields } else { Object::new() }
}
