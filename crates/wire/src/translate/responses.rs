//! A request in the form of OpenAI's Responses API, in which a call and its result are items beside the messages.

use serde_json::{Value, json};

use super::{Object, image_url, list, tools_in};

/// Adds the messages to a request's fields, and rewrites its tools.
pub(crate) fn translate(messages: &[Value], fields: &mut Object) {
    let mut items = Vec::new();
    for message in messages {
        let content = &message["content"];
        match message["role"].as_str() {
            Some("assistant") => {
                items.extend(reply(content));
                items.extend(list(&message["tool_calls"]).iter().map(call));
            }
            Some("tool") => {
                let id = &message["tool_call_id"];
                items.push(json!({"type": "function_call_output", "call_id": id, "output": input(content)}));
            }
            role => {
                let mut item = json!({"role": role});
                item["content"] = input(content);
                items.push(item);
            }
        }
    }
    fields.insert("input".into(), items.into());
    for tool in tools_in(fields) {
        flatten(tool);
        if let Some(function) =
            tool.as_object_mut().filter(|it| it.get("type").is_some_and(|it| it == "function"))
        {
            // A function is strict by default here, and not in the chat API.
            function.entry("strict").or_insert(false.into());
            function.entry("parameters").or_insert_with(|| json!({"type": "object", "properties": {}}));
        }
    }
    fields.get_mut("tool_choice").into_iter().for_each(flatten);
}

fn input(content: &Value) -> Value {
    let mut content = content.clone();
    let parts = content.as_array_mut().into_iter().flatten();
    for part in parts {
        if part["type"] == "text" {
            part["type"] = "input_text".into();
        } else if let Some(url) = image_url(part) {
            let detail = part["image_url"]["detail"].as_str().unwrap_or("auto");
            *part = json!({"type": "input_image", "image_url": url, "detail": detail});
        }
    }
    content
}

/// An earlier answer. llama.cpp needs its `type`, and vLLM takes a list of parts only with the id of a response.
fn reply(content: &Value) -> Option<Value> {
    let parts = list(content).iter().map(|part| &part["text"]);
    let text = parts.chain([content]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n");
    (!text.is_empty()).then(|| json!({"type": "message", "role": "assistant", "content": text}))
}

fn call(call: &Value) -> Value {
    let function = &call["function"];
    json!({"type": "function_call", "call_id": call["id"], "name": function["name"], "arguments": function["arguments"]})
}

/// Moves what the chat API nests under a tool's or a choice's type up beside it.
fn flatten(value: &mut Value) {
    let kind = value["type"].as_str().unwrap_or_default().to_owned();
    if let Some(fields) = value.as_object_mut()
        && let Some(Value::Object(inner)) = fields.remove(&kind)
    {
        fields.extend(inner);
    }
    // A choice may list the tools that are allowed.
    if kind == "allowed_tools" {
        value["tools"].as_array_mut().into_iter().flatten().for_each(flatten);
    }
}
