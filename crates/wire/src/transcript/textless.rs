//! A reply without its prompt and answer. Servers put text in fields of any name, so only known fields are kept.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{LEFT_OUT, NOT_STORED};
use crate::Secrets;

/// The fields whose strings describe a reply, or say why it failed.
const KEPT: &str = "id object type model role status code param finish_reason stop_reason request_id \
                    error message msg detail";

static CHUNK_SIZE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\A|\r\n)[0-9a-fA-F]{1,8}\r\n").expect("the pattern is valid"));

/// Keeps the reply's head, the shape of its body, and as much of an error message as the ledger has.
pub(super) fn without_text(reply: &str) -> String {
    let Some((head, body)) = reply.split_once("\r\n\r\n") else {
        // The head was cut short, and what follows the cut is of the body.
        return reply.split_once(LEFT_OUT).map_or(reply.into(), |(head, _)| format!("{head}{LEFT_OUT}"));
    };
    let body = CHUNK_SIZE.replace_all(body, "");
    let is_success = head.split(' ').nth(1).is_some_and(|status| status.starts_with('2'));
    let is_json = body.trim_start().starts_with(['{', '[']);
    let body = match json(&body) {
        Some(whole) => whole,
        None if !is_success && !is_json => shortened(&body),
        None => Vec::from_iter(body.lines().map(line)).join("\n"),
    };
    format!("{head}\r\n\r\n{body}")
}

/// One line of a stream.
fn line(line: &str) -> String {
    let (field, value) = line.strip_prefix("data:").map_or(("", line), |value| ("data: ", value.trim()));
    if line.is_empty() || line.starts_with("event:") || line.ends_with(LEFT_OUT) || value == "[DONE]" {
        return line.into();
    }
    format!("{field}{}", json(value).unwrap_or_else(|| format!("[{} bytes not stored]", value.len())))
}

fn json(text: &str) -> Option<String> {
    let mut value: Value = serde_json::from_str(text).ok().filter(Value::is_object)?;
    strip("", &mut value);
    Some(value.to_string())
}

fn strip(name: &str, value: &mut Value) {
    match value {
        Value::String(text) if KEPT.split_whitespace().any(|kept| kept == name) => *text = shortened(text),
        Value::String(text) if text.is_empty() => {}
        Value::Array(items) if !items.iter().any(Value::is_number) => {
            items.iter_mut().for_each(|item| strip("", item));
        }
        Value::Object(fields) if !name.ends_with("logprobs") => {
            fields.iter_mut().for_each(|(name, field)| strip(name, field));
        }
        // A list of numbers may be token ids, and log probabilities are of tokens.
        Value::String(_) | Value::Array(_) | Value::Object(_) => *value = NOT_STORED.into(),
        _ => {}
    }
}

fn shortened(message: &str) -> String {
    Secrets::default().redact_message(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(status: u16, body: &str) -> String {
        let stored = without_text(&format!("HTTP/1.1 {status} X\r\n\r\n{body}"));
        stored.split_once("\r\n\r\n").unwrap().1.into()
    }

    #[test]
    fn text_is_left_out_whatever_its_field_is_called() {
        let echo = "{\n \"detail\": [{\"msg\": \"too long\", \"input\": [\"PRIVATE\"], \"ids\": [7, 8]}]\n}";
        assert_eq!(
            body(422, echo),
            r#"{"detail":[{"ids":"[not stored]","input":["[not stored]"],"msg":"too long"}]}"#
        );
        let stream = "1f\r\ndata: {\"logprobs\":{\"PRIVATE\":-1},\r\n9\r\n\"token\":\"PRIVATE\"}\n\n\r\n9\r\ndata: {\"PRIV";
        assert_eq!(
            body(200, stream),
            "data: {\"logprobs\":\"[not stored]\",\"token\":\"[not stored]\"}\n\ndata: [6 bytes not stored]"
        );
        assert_eq!(body(200, "PRIVATE"), "[7 bytes not stored]");
        assert_eq!(body(400, "{\"input\": \"PRIVATE"), "[18 bytes not stored]");
    }

    #[test]
    fn an_error_message_is_kept_no_further_than_the_ledger_keeps_it() {
        let long = format!("{} PRIVATE", "x".repeat(600));
        for error in [long.clone(), format!(r#"{{"error": {{"message": "{long}"}}}}"#)] {
            let stored = body(400, &error);
            assert!(stored.contains("xxx…") && !stored.contains("PRIVATE"), "{stored}");
        }
        assert_eq!(body(502, "<h1>Bad Gateway</h1>"), "<h1>Bad Gateway</h1>");
    }
}
