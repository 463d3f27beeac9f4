//! The message that is recorded for a response whose status is not a success.

use serde_json::Value;

use crate::{Head, error_message};

const REDIRECTED: &str = "redirected to ";

/// The server's own words, with the field that it blames. For a redirect it is the address, without its query.
pub(crate) fn message(head: Option<&Head>, body: &[u8]) -> String {
    if let Some(location) = head.and_then(|head| head.location.as_deref()) {
        return format!("{REDIRECTED}{}", location.split(['?', '#']).next().unwrap_or_default());
    }
    let (message, json) = (error_message(body), serde_json::from_slice::<Value>(body).unwrap_or_default());
    match json["error"]["param"].as_str().or(json["param"].as_str()) {
        Some(field) if !message.contains(field) => format!("{message} (parameter: {field})"),
        _ => message,
    }
}

/// The address that a failed attempt's message redirects to, if it is a redirect's.
pub fn redirect_target(message: &str) -> Option<&str> {
    message.strip_prefix(REDIRECTED)
}
