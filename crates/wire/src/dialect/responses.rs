//! OpenAI's Responses: an event of a stream, or a whole response.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::chunk::{CallPart, Chunk, index, raw, text};
use super::usage::Usage;

pub(super) fn parse(json: &str) -> serde_json::Result<Chunk<'_>> {
    let event: Event = serde_json::from_str(json)?;
    let delta = text(event.delta);
    let (mut chunk, index) = (Chunk::default(), index(event.output_index));
    let is_function = text(event.kind).starts_with("response.function_call");
    match text(event.kind).trim_start_matches("response.") {
        "output_text.delta" => chunk.answer = delta,
        "refusal.delta" => chunk.add_refusal(delta),
        "reasoning_text.delta" | "reasoning_summary_text.delta" | "reasoning.delta" => {
            chunk.reasoning = delta
        }
        "function_call_arguments.delta"
        | "custom_tool_call_input.delta"
        | "mcp_call_arguments.delta"
        | "code_interpreter_call_code.delta" => {
            chunk.call =
                CallPart { index, arguments: delta, is_other_kind: !is_function, ..CallPart::default() }
        }
        "function_call_arguments.done" => {
            chunk.call =
                CallPart { index, whole: raw(event.arguments), is_recap: true, ..CallPart::default() }
        }
        kind @ ("output_item.added" | "output_item.done") => {
            let call = event.item.map(|item| call_part(&item, index)).unwrap_or_default();
            chunk.call = CallPart { is_recap: kind == "output_item.done", ..call };
        }
        // These repeat the text, which has already been counted.
        kind @ ("completed" | "incomplete" | "cancelled") => {
            chunk = ending(&serde_json::from_str(event.response.map_or("{}", RawValue::get))?, kind)?
        }
        "failed" | "error" => chunk.is_error = true,
        "" => {
            let whole: Response = serde_json::from_str(json)?;
            chunk = ending(&whole, "")?;
            for (index, item) in (0..).zip(whole.output.into_iter().flatten()) {
                chunk.add_call(call_part(&item, Some(index)));
                for part in item.content.into_iter().chain(item.summary).flatten() {
                    chunk.add_refusal(text(part.refusal));
                    match text(item.kind) {
                        "reasoning" => chunk.reasoning = text(part.text),
                        _ => chunk.add_answer(text(part.text)),
                    }
                }
            }
        }
        kind if !delta.is_empty() => chunk.unknown = Some(format!("response.{kind:.60}")),
        _ => {}
    }
    Ok(chunk)
}

/// The call that an item is. It is empty for any other item.
fn call_part<'a>(item: &Item<'a>, index: Option<u32>) -> CallPart<'a> {
    if item.name.is_none() {
        return CallPart::default();
    }
    CallPart {
        index,
        id: text(item.call_id),
        name: text(item.name),
        whole: raw(item.arguments),
        is_other_kind: text(item.kind) != "function_call",
        ..CallPart::default()
    }
}

/// The chunk that ends a reply. `default_status` is the status to assume if the response gives none.
fn ending<'a>(response: &Response<'a>, default_status: &'a str) -> serde_json::Result<Chunk<'a>> {
    let status = response.status.map_or(default_status, |status| text(Some(status)));
    let reason = response.incomplete_details.as_ref().and_then(|details| details.reason);
    let usage = response.usage.map(|json| Usage::of_openai(json, false)).transpose()?;
    Ok(Chunk {
        finish_reason: match status {
            "incomplete" | "completed" if !text(reason).is_empty() => text(reason),
            "in_progress" | "queued" | "failed" => "",
            _ => status,
        },
        usage: usage.zip(response.usage.map(RawValue::get)),
        is_error: response.error.is_some() || status == "failed",
        is_last: true,
        ..Chunk::default()
    })
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    output_index: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    item: Option<Item<'a>>,
    response: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    status: Option<&'a RawValue>,
    incomplete_details: Option<Incomplete<'a>>,
    output: Option<Vec<Item<'a>>>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Incomplete<'a> {
    #[serde(borrow)]
    reason: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    call_id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    content: Option<Vec<Part<'a>>>,
    summary: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
}
