//! A recorded request's tool definitions and its choice among them, from any API's form into the chat API's.

use serde_json::{Value, json};
use wire::FOR_ANTHROPIC;

use super::record::{Result, unpacked};
use super::tool_use::{first_of, listed, object};
use crate::table::Object;

/// Rewrites the fields of a request that are about tools.
pub(crate) fn in_chat_form(fields: &mut Object) -> Result<()> {
    if let Some(given) = fields.remove("tools").or_else(|| fields.remove("functions")) {
        fields.extend(tools(given)?.map(|tools| ("tools".into(), tools)));
    }
    let Some(choice) = fields.remove("tool_choice").or_else(|| fields.remove("function_call")) else {
        return Ok(());
    };
    if choice["disable_parallel_tool_use"] == true {
        fields.insert("parallel_tool_calls".into(), false.into());
    }
    let choice = match (choice["type"].as_str(), &choice["name"]) {
        (None | Some("function" | "tool"), Value::String(name)) => {
            json!({"type": "function", "function": {"name": name}})
        }
        (Some("any"), _) => "required".into(),
        (Some(mode @ ("auto" | "none")), _) => mode.into(),
        // A table's cell is blank in a row that makes no choice.
        _ if choice == "" => return Ok(()),
        _ => choice,
    };
    fields.insert("tool_choice".into(), choice);
    Ok(())
}

/// A row's tools, which may be JSON in a string, and may be bare functions. `None` if there are none.
pub(crate) fn tools(value: Value) -> Result<Option<Value>> {
    let mut all = Vec::new();
    for given in listed(value) {
        if !given.is_object() {
            return Err(
                "its tools are not a JSON list of functions. Correct them, or give --map ignore=tools".into(),
            );
        }
        match first_of(&given, &["functionDeclarations", "function_declarations"]) {
            Value::Array(functions) => all.extend(functions.iter().cloned().map(lower_types).map(tool)),
            _ => all.push(tool(given)),
        }
    }
    Ok((!all.is_empty()).then(|| all.into()))
}

fn tool(given: Value) -> Value {
    let has_input_schema = !given["input_schema"].is_null();
    let is_flat = given["name"].is_string()
        && (has_input_schema || given["type"].as_str().is_none_or(|it| it == "function"));
    if !is_flat && !given["function"].is_object() {
        return given;
    }
    let mut wrapper = object(given);
    // Parquet gives every tool the keys of all of them.
    wrapper.retain(|key, value| key != "type" && !value.is_null());
    let mut function = wrapper.remove("function").map_or_else(|| std::mem::take(&mut wrapper), object);
    let schema_keys = ["parameters", "input_schema", "inputSchema", "parametersJsonSchema"];
    if let Some(schema) = schema_keys.iter().find_map(|&key| function.remove(key)) {
        function.insert("parameters".into(), unpacked(schema));
    }
    if has_input_schema {
        let is_common =
            |key: &String| ["name", "description", "parameters", "strict"].contains(&key.as_str());
        let (common, own): (Object, Object) = function.into_iter().partition(|(key, _)| is_common(key));
        function = common;
        wrapper.extend((!own.is_empty()).then(|| (FOR_ANTHROPIC.into(), own.into())));
    }
    wrapper.extend([("type".into(), "function".into()), ("function".into(), function.into())]);
    wrapper.into()
}

/// Gemini writes a schema's types in capitals.
fn lower_types(value: Value) -> Value {
    let entry = |(key, value): (String, Value)| match value {
        Value::String(kind) if key == "type" => (key, kind.to_lowercase().into()),
        other => (key, lower_types(other)),
    };
    match value {
        Value::Object(fields) => fields.into_iter().map(entry).collect::<Object>().into(),
        Value::Array(all) => all.into_iter().map(lower_types).collect(),
        other => other,
    }
}
