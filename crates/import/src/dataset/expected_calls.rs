//! The tool calls that a row expects, as a check.

use serde_json::Value;
use workload::{CallCheck, Expected, ExpectedCall, Item, MAX_CALLS, ToolCache, calls_in};

use super::record::{Result, unpacked};
use super::tool_use::{function_of, listed};
use crate::columns::is_among;
use crate::table::simplified;

const FORM: &str = r#"Write it as in {"name": "f", "arguments": {"x": 1}}, or as a list of such calls"#;

/// Whether a column of this name holds the expected calls.
pub(super) fn is_column(name: &str) -> bool {
    let names = "toolcall toolcalls functioncalls expectedcall expectedcalls expectedtool expectedtools \
                 expectedtoolcall expectedtoolcalls expectedfunctioncall expectedfunctioncalls";
    is_among(&simplified(name), names)
}

/// Whether an expected answer is written as calls. An object with just a `name` could be any answer, and so could
/// JSON in a string, unless the row has tools.
pub(super) fn are_calls(expected: &Value, has_tools: bool) -> bool {
    match alternatives(expected).iter().flatten().next() {
        Some(_) if expected.is_string() && !has_tools => false,
        Some(first) => function_of(first).is_some_and(|(_, arguments)| !arguments.is_null()),
        None => has_tools,
    }
}

/// The check of a row. With no `expected` calls it expects those of its recorded answer, or else any valid ones.
pub(super) fn check(
    item: &Item,
    expected: &Value,
    tolerance: Option<&str>,
    cache: &ToolCache,
) -> Result<CallCheck> {
    let new = |expected| CallCheck::new(&item.fields, expected, tolerance, cache);
    if !expected.is_null() {
        return new(parse(expected)?);
    }
    let is_reply = |message: &&Value| message["role"] == "assistant";
    let recorded = if item.is_dialogue {
        item.messages.iter().find(is_reply)
    } else {
        item.messages.last().filter(is_reply)
    };
    let recorded = recorded.filter(|reply| !reply["content"].is_null() || !calls_in(reply).is_empty());
    // A recorded call that breaks its own schema shows only that a call is due.
    match recorded.map(|reply| parse(&calls_in(reply).into()).and_then(new)) {
        Some(Ok(check)) => Ok(check),
        _ if item.fields.contains_key("tools") => new(Expected::Required),
        _ => Err("it has no tools and no expected call, so the tool-call grader has nothing to check. Add `tools` or \
                  `expected`"
            .into()),
    }
}

/// A list is of calls that are all made, and a list of lists is of alternatives.
fn alternatives(expected: &Value) -> Vec<Vec<Value>> {
    let entries = |value: Value| match unpacked(value) {
        message if message.get("tool_calls").is_some() => listed(message["tool_calls"].clone()),
        other => listed(other),
    };
    match entries(expected.clone()) {
        lists if !lists.is_empty() && lists.iter().all(Value::is_array) => {
            lists.into_iter().map(entries).collect()
        }
        calls => vec![calls],
    }
}

fn parse(expected: &Value) -> Result<Expected> {
    let lists = alternatives(expected);
    if lists.iter().any(|calls| calls.len() > MAX_CALLS) {
        return Err(format!("it expects more than {MAX_CALLS} calls. Split it"));
    }
    let lists = lists.iter().map(|calls| calls.iter().map(call).collect());
    lists.collect::<Result<_>>().map(Expected::OneOf)
}

fn call(written: &Value) -> Result<ExpectedCall> {
    let is_name = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || "_-.:/".contains(c));
    let bare = written.as_str().map(str::trim).filter(is_name).map(|name| (name, &Value::Null));
    let Some((name, arguments)) = bare.or_else(|| function_of(written)) else {
        return Err(format!("its expected answer {:.60} is not a tool call. {FORM}", written.to_string()));
    };
    let arguments = match unpacked(arguments.clone()) {
        object @ Value::Object(_) => Some(object),
        // Arguments under a key that is not known would go unchecked.
        Value::Null
            if written
                .as_object()
                .into_iter()
                .flatten()
                .all(|(key, it)| key == "function" || !it.is_object()) =>
        {
            None
        }
        _ => {
            return Err(format!(
                "its expected call of `{name:.60}` has no JSON object as its `arguments`. {FORM}"
            ));
        }
    };
    Ok(ExpectedCall { name: name.into(), arguments })
}
