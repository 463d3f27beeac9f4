//! A model's call of a tool, in one form for every API.

use serde_json::{Value, json};

/// One call of a function that the client is to run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolCall {
    /// Empty if the server gave none.
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be valid JSON.
    pub arguments: String,
    /// The `extra_content` beside it. Gemini puts a signature there, and refuses a history that lacks it.
    pub extra: Option<Value>,
}

impl ToolCall {
    /// Reads an entry of a chat message's `tool_calls`.
    pub fn from_chat(call: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            id: text(&call["id"]),
            name: text(&call["function"]["name"]),
            arguments: text(&call["function"]["arguments"]),
            extra: call.get("extra_content").cloned(),
        }
    }

    /// The arguments, if they are a JSON object. Servers stream nothing for a call that has none.
    pub fn parsed(&self) -> Option<Value> {
        if self.arguments.trim().is_empty() {
            return Some(json!({}));
        }
        serde_json::from_str(&self.arguments).ok().filter(Value::is_object)
    }

    /// The call as an entry of `tool_calls` in a history. Servers parse the arguments there for their chat template,
    /// so broken ones become a string in an object, which keeps their length.
    pub fn to_chat(&self) -> Value {
        let arguments = match self.parsed() {
            Some(_) if self.arguments.trim().is_empty() => "{}".into(),
            Some(_) => self.arguments.clone(),
            None => json!({"invalid_json": self.arguments}).to_string(),
        };
        let function = json!({"name": self.name, "arguments": arguments});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if let Some(extra) = &self.extra {
            call["extra_content"] = extra.clone();
        }
        call
    }
}
