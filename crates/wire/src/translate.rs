//! A request's messages and tools in each API's own form. Everywhere else they are in the chat API's.

pub(crate) mod anthropic;
pub(crate) mod responses;

use std::borrow::Cow;

use serde_json::{Map, Value};

/// In a message or a tool, the key of what only Anthropic's API has a place for, such as `is_error`.
pub const FOR_ANTHROPIC: &str = "for_anthropic";

type Object = Map<String, Value>;

/// The messages as the chat API takes them.
pub(crate) fn for_chat(messages: &[Value]) -> Cow<'_, [Value]> {
    let mut messages = Cow::from(messages);
    if messages.iter().any(|message| message.get(FOR_ANTHROPIC).is_some()) {
        remove_anthropics(messages.to_mut());
    }
    messages
}

/// Takes out of messages or tools what is only for Anthropic's API.
pub(crate) fn remove_anthropics(all: &mut [Value]) {
    for fields in all.iter_mut().filter_map(Value::as_object_mut) {
        fields.remove(FOR_ANTHROPIC);
    }
}

/// A request's tool definitions.
pub(crate) fn tools_in(fields: &mut Object) -> &mut [Value] {
    fields.get_mut("tools").and_then(Value::as_array_mut).map_or(&mut [], |tools| tools)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |all| all)
}

/// The URL of a part that is an image in the chat API's form.
fn image_url(part: &Value) -> Option<&str> {
    if part["type"] == "image_url" { part["image_url"]["url"].as_str() } else { None }
}
