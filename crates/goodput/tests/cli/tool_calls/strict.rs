//! A server of the chat, Responses and Anthropic APIs that refuses any tool or history that is not in its own form.

use std::io;

use serde_json::{Value, json};

use crate::mock::{Mock, Request, Wire};

/// A reply's text, and the id, name and arguments of each of its calls.
pub type Said = (&'static str, &'static [[&'static str; 3]]);

pub fn strict_server(replies: Vec<Said>) -> Mock {
    Mock::new(move |request, wire| {
        if let Err(problem) = read(request) {
            return wire.refuse("400 Bad Request", &problem);
        }
        let said = replies.get(request.number).copied().unwrap_or(("Done.", &[]));
        match api(request) {
            _ if said.0 == "fail" => return wire.refuse("500 Oops", "it broke"),
            "messages" => say_as_anthropic(said, wire)?,
            "responses" => say_as_responses(said, wire)?,
            _ => say_as_chat(said, wire)?,
        }
        wire.end()
    })
}

fn api(request: &Request) -> &str {
    request.line.split(' ').nth(1).unwrap().rsplit('/').next().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |all| all)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().map(|part| text(&part["text"])).collect(), str::to_owned)
}

fn require(holds: bool, what: &Value) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("not valid: {what}")) }
}

fn has_only(value: &Value, keys: &str) -> Result<(), String> {
    require(
        value.as_object().is_some_and(|it| it.keys().all(|key| keys.split(' ').any(|known| known == key))),
        value,
    )
}

/// A history in words that are the same for every API.
#[derive(Default)]
struct History {
    lines: Vec<String>,
    /// The id and the name of each call that awaits its result.
    open: Vec<(String, String)>,
}

impl History {
    fn say(&mut self, role: &Value, content: &Value) -> Result<(), String> {
        require(self.open.is_empty() && ["system", "user", "assistant"].contains(&&*text(role)), role)?;
        require(
            list(content).iter().all(|part| part["text"].is_string()) && !text(content).is_empty(),
            content,
        )?;
        self.lines.push(format!("{}: {}", text(role), text(content)));
        Ok(())
    }

    fn call(&mut self, id: &Value, name: &Value, arguments: &Value) -> Result<(), String> {
        require(!text(id).is_empty() && self.open.iter().all(|(open, _)| *open != text(id)), id)?;
        require(arguments.is_object(), arguments)?;
        let call = format!("{}{arguments}", text(name));
        self.lines.push(format!("call {call}"));
        self.open.push((text(id), call));
        Ok(())
    }

    fn result(&mut self, id: &Value, content: &Value) -> Result<(), String> {
        let at = self
            .open
            .iter()
            .position(|(open, _)| *open == text(id))
            .ok_or(format!("{id} answers no call"))?;
        self.lines.push(format!("{} = {}", self.open.remove(at).1, text(content)));
        Ok(())
    }
}

fn parsed(arguments: &Value) -> Value {
    arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// A request's history, or why it is refused.
pub fn read(request: &Request) -> Result<Vec<String>, String> {
    let (body, mut history) = (&request.body, History::default());
    match api(request) {
        "messages" => read_anthropic(body, &mut history)?,
        "responses" => read_responses(body, &mut history)?,
        _ => read_chat(body, &mut history)?,
    }
    require(history.open.is_empty(), &"a call has no result".into())?;
    Ok(history.lines)
}

fn read_chat(body: &Value, history: &mut History) -> Result<(), String> {
    for tool in list(&body["tools"]) {
        has_only(tool, "type function")?;
        has_only(&tool["function"], "name description parameters strict")?;
    }
    for message in list(&body["messages"]) {
        has_only(message, "role content name tool_calls tool_call_id")?;
        let calls = list(&message["tool_calls"]);
        if message["role"] == "tool" {
            history.result(&message["tool_call_id"], &message["content"])?;
        } else if calls.is_empty() || !message["content"].is_null() {
            history.say(&message["role"], &message["content"])?;
        }
        require(calls.is_empty() || history.open.is_empty(), message)?;
        for call in calls {
            require(call["type"] == "function", call)?;
            history.call(&call["id"], &call["function"]["name"], &parsed(&call["function"]["arguments"]))?;
        }
    }
    Ok(())
}

fn read_responses(body: &Value, history: &mut History) -> Result<(), String> {
    for tool in list(&body["tools"]) {
        has_only(tool, "type name description parameters strict")?;
        require(tool["strict"].is_boolean() && tool["parameters"].is_object(), tool)?;
    }
    for item in list(&body["input"]) {
        match item["type"].as_str() {
            Some("function_call") => {
                history.call(&item["call_id"], &item["name"], &parsed(&item["arguments"]))?
            }
            Some("function_call_output") => history.result(&item["call_id"], &item["output"])?,
            kind => {
                has_only(item, "type role content")?;
                require(item["role"] != "assistant" || kind == Some("message"), item)?;
                history.say(&item["role"], &item["content"])?
            }
        }
    }
    Ok(())
}

fn read_anthropic(body: &Value, history: &mut History) -> Result<(), String> {
    has_only(body, "model messages system max_tokens stream temperature tools tool_choice")?;
    for tool in list(&body["tools"]) {
        has_only(tool, "name description input_schema cache_control")?;
        require(tool["input_schema"]["type"] == "object", tool)?;
    }
    let mut ids = Vec::new();
    for message in list(&body["messages"]) {
        has_only(message, "role content")?;
        if message["content"].is_string() {
            history.say(&message["role"], &message["content"])?;
        }
        for block in list(&message["content"]) {
            match &*text(&block["type"]) {
                "tool_use" => {
                    let id = text(&block["id"]);
                    require(
                        !ids.contains(&id) && id.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)),
                        block,
                    )?;
                    ids.push(id);
                    history.call(&block["id"], &block["name"], &block["input"])?
                }
                "tool_result" => history.result(&block["tool_use_id"], &block["content"])?,
                "thinking" => {}
                _ => history.say(&message["role"], &block["text"])?,
            }
        }
        require(message["role"] == "assistant" || history.open.is_empty(), message)?;
    }
    Ok(())
}

fn fragments(arguments: &str) -> Vec<String> {
    arguments.chars().collect::<Vec<_>>().chunks(3).map(String::from_iter).collect()
}

fn say_as_chat((text, calls): Said, wire: &mut Wire) -> io::Result<()> {
    wire.open()?;
    wire.delta(json!({"content": text}))?;
    for (index, [id, name, arguments]) in calls.iter().enumerate() {
        wire.delta(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]}))?;
        for fragment in fragments(arguments) {
            wire.delta(json!({"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}))?;
        }
    }
    let reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    wire.event(json!({"choices": [{"delta": {}, "finish_reason": reason}]}))?;
    wire.event("[DONE]")
}

fn say_as_responses((text, calls): Said, wire: &mut Wire) -> io::Result<()> {
    wire.open()?;
    wire.event(json!({"type": "response.output_text.delta", "output_index": 0, "delta": text}))?;
    for (index, [id, name, arguments]) in (1..).zip(calls) {
        let item =
            |arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
        wire.event(json!({"type": "response.output_item.added", "output_index": index, "item": item("")}))?;
        for fragment in fragments(arguments) {
            wire.event(json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": fragment}))?;
        }
        wire.event(
            json!({"type": "response.output_item.done", "output_index": index, "item": item(arguments)}),
        )?;
    }
    wire.event(json!({"type": "response.completed", "response": {"status": "completed"}}))
}

fn say_as_anthropic((text, calls): Said, wire: &mut Wire) -> io::Result<()> {
    let delta = |index: u32, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    wire.open()?;
    wire.event(delta(0, json!({"type": "text_delta", "text": text})))?;
    for (index, [id, name, arguments]) in (1..).zip(calls) {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        wire.event(json!({"type": "content_block_start", "index": index, "content_block": block}))?;
        for fragment in fragments(arguments) {
            wire.event(delta(index, json!({"type": "input_json_delta", "partial_json": fragment})))?;
        }
    }
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    wire.event(json!({"type": "message_delta", "delta": {"stop_reason": reason}}))?;
    wire.event(json!({"type": "message_stop"}))
}
