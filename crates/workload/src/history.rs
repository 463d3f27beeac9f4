//! Replies and tool results in a conversation's history. A strict server wants each call to be followed by a result
//! with its id, and each result to follow its call.

use ledger::ToolCall;
use serde_json::{Value, json};

use crate::transcript::message;

/// The most calls in one recorded message.
pub const MAX_CALLS: usize = 1000;
/// It stands for a reply that has no text, since servers refuse an empty message.
const NO_TEXT: &str = "…";
/// It stands for the result of a call that nothing ran.
const NO_RESULT: &str = "ok";

/// What the server said to a request, without its reasoning.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<ToolCall>,
}

/// The calls in a message of the chat API's.
pub fn calls_in(message: &Value) -> &[Value] {
    message["tool_calls"].as_array().map_or(&[], |calls| calls)
}

fn is_result(message: &Value) -> bool {
    message["role"] == "tool"
}

/// Adds a reply to the messages that asked for it, and then the `next` ones. `answer` is `None` if the request failed.
///
/// Recorded results answer the server's own calls if those are of the recorded tools, and otherwise the recorded ones.
pub(crate) fn add_turn(
    messages: &mut Vec<Value>,
    answer: Option<Answer>,
    recorded: Option<&Value>,
    next: &[Value],
) {
    let place = messages.len();
    match (answer.map(|answer| reply(answer, place)), recorded) {
        (live, Some(recorded)) if next.first().is_some_and(is_result) => {
            let ids = live.as_ref().and_then(|live| same_calls(calls_in(recorded), calls_in(live)));
            messages.push(live.filter(|_| ids.is_some()).unwrap_or_else(|| recorded.clone()));
            for mut message in next.iter().cloned() {
                if let Some((_, id)) = ids.iter().flatten().find(|(id, _)| *id == message["tool_call_id"]) {
                    message["tool_call_id"] = id.clone();
                }
                messages.push(message);
            }
            return;
        }
        (Some(live), _) => {
            let results: Vec<_> = calls_in(&live).iter().map(missing_result).collect();
            messages.push(live);
            messages.extend(results);
        }
        (None, _) if messages.last().is_some_and(is_result) => {}
        // A question that got no answer is dropped, so that a failure cancels no later turn.
        (None, _) => drop(messages.pop()),
    }
    // Mistral's templates refuse a question that comes straight after a result.
    if messages.last().is_some_and(is_result) {
        messages.push(message("assistant", NO_TEXT.into()));
    }
    messages.extend_from_slice(next);
}

/// The server's answer as the message at this place in a history.
fn reply(Answer { text, calls }: Answer, place: usize) -> Value {
    let named = calls.iter().filter(|call| !call.name.is_empty());
    let mut calls: Vec<_> = named.take(MAX_CALLS).map(ToolCall::to_chat).collect();
    if calls.is_empty() {
        return message("assistant", if text.trim().is_empty() { NO_TEXT.into() } else { text });
    }
    give_ids(&mut calls, place);
    json!({"role": "assistant", "content": (!text.trim().is_empty()).then_some(text), "tool_calls": calls})
}

/// The id of each recorded call with that of a live one, if both call the same tools equally often.
fn same_calls(recorded: &[Value], live: &[Value]) -> Option<Vec<(Value, Value)>> {
    let same_name: Rule = |a, b| a["function"]["name"] == b["function"]["name"];
    let same_call: Rule = |a, b| {
        let [a, b] = [a, b].map(ToolCall::from_chat);
        a.name == b.name && a.parsed() == b.parsed()
    };
    if recorded.len() != live.len() {
        return None;
    }
    let partners = match_up(recorded.iter(), live, &[same_call, same_name]);
    recorded
        .iter()
        .zip(partners)
        .map(|(call, at)| Some((call["id"].clone(), live[at?]["id"].clone())))
        .collect()
}

/// Whether something goes with a call.
type Rule = fn(&Value, &Value) -> bool;

/// The place of each item's call, by the first of the rules that finds it a free one.
fn match_up<'a>(
    items: impl Iterator<Item = &'a Value>,
    calls: &[Value],
    rules: &[Rule],
) -> Vec<Option<usize>> {
    let mut partners: Vec<_> = items.map(|item| (item, None)).collect();
    let mut free: Vec<_> = (0..calls.len()).collect();
    for rule in rules {
        for (item, partner) in partners.iter_mut().filter(|(_, partner)| partner.is_none()) {
            *partner = free.iter().position(|&at| rule(item, &calls[at])).map(|at| free.remove(at));
        }
    }
    partners.into_iter().map(|(_, partner)| partner).collect()
}

/// Gives an id to each of a message's calls that has none, or that of another.
fn give_ids(calls: &mut [Value], place: usize) {
    for at in 0..calls.len() {
        let id = &calls[at]["id"];
        if id.as_str().is_none_or(str::is_empty) || calls[..at].iter().any(|other| other["id"] == *id) {
            // Mistral's templates take nine letters and digits, and nothing else.
            calls[at]["id"] = format!("c{place:05}{at:03}").into();
        }
    }
}

fn missing_result(call: &Value) -> Value {
    json!({"role": "tool", "tool_call_id": call["id"], "content": NO_RESULT})
}

/// Makes recorded messages into a history that a strict server takes. Each keeps its tag, and one that is added has
/// that of the message before it.
///
/// A call with no result gets one, unless it ends the recording. A result of no call becomes the user's message.
pub fn pair_calls<T: Clone>(messages: Vec<(Value, T)>) -> Vec<(Value, T)> {
    let (mut paired, mut rest) = (Vec::new(), messages.into_iter().peekable());
    while let Some((mut message, tag)) = rest.next() {
        if is_result(&message) {
            paired.push((as_users(message), tag));
            continue;
        }
        while let Some((more, _)) = rest.next_if(|(next, _)| is_one_reply(&message, next)) {
            join(&mut message, more);
        }
        let mut calls = calls_in(&message).to_vec();
        if calls.is_empty() {
            paired.push((message, tag));
            continue;
        }
        let is_last = rest.peek().is_none();
        let results: Vec<_> = std::iter::from_fn(|| rest.next_if(|(next, _)| is_result(next))).collect();
        let rules: [Rule; 3] = [
            |result, call| result["tool_call_id"].is_string() && result["tool_call_id"] == call["id"],
            |result, call| result["name"].is_string() && result["name"] == call["function"]["name"],
            |_, _| true,
        ];
        let partners = match_up(results.iter().map(|(result, _)| result), &calls, &rules);
        give_ids(&mut calls, paired.len());
        message["tool_calls"] = calls.clone().into();
        let last_tag = results.last().map_or(&tag, |(_, tag)| tag).clone();
        paired.push((message, tag));

        let mut strays = Vec::new();
        for ((mut result, tag), partner) in results.into_iter().zip(&partners) {
            if let Some(at) = *partner {
                result["tool_call_id"] = calls[at]["id"].clone();
                paired.push((result, tag));
            } else {
                strays.push((as_users(result), tag));
            }
        }
        let unanswered = (0..calls.len()).filter(|&at| !is_last && !partners.contains(&Some(at)));
        paired.extend(unanswered.map(|at| (missing_result(&calls[at]), last_tag.clone())));
        paired.extend(strays);
    }
    paired
}

fn as_users(mut result: Value) -> Value {
    json!({"role": "user", "content": result["content"].take()})
}

/// Some layouts write each of a reply's calls, and its text, as a message of its own.
fn is_one_reply(first: &Value, second: &Value) -> bool {
    let calls = calls_in(first).len() + calls_in(second).len();
    first["role"] == "assistant" && second["role"] == "assistant" && (1..=MAX_CALLS).contains(&calls)
}

fn join(reply: &mut Value, more: Value) {
    let both = [reply.clone(), more];
    reply["tool_calls"] = both.iter().flat_map(calls_in).cloned().collect();
    let text = crate::text_of(&both);
    if !both[1]["content"].is_null() && !text.trim().is_empty() {
        reply["content"] = text.trim().into();
    }
}
