//! What a log's error message says about a failed attempt.

use ledger::{Ending, Fault, FaultKind, Outcome};

/// Marks an attempt as not completed, with the log's message.
pub(crate) fn fault(ending: &mut Ending, outcome: Outcome, message: &str) {
    ending.outcome = outcome;
    ending.http_status = ending.http_status.or_else(|| http_status_in(message));
    let kind = match outcome {
        Outcome::Unfinished => return,
        Outcome::TimedOut => FaultKind::Timeout,
        Outcome::Cancelled => FaultKind::Stopped,
        _ if ending.http_status.is_some_and(|status| status >= 300) => FaultKind::Http,
        _ => FaultKind::Other,
    };
    // The last line of a traceback names the error.
    let is_traceback = message.starts_with("Traceback");
    let line = if is_traceback { message.trim_end().lines().last() } else { message.lines().next() };
    let line = line.and_then(|line| line.split("\\n").next()).unwrap_or_default();
    ending.error = Some(Fault::new(kind, format!("{:.200}", line.trim())));
}

/// The HTTP error status that a message names, as in `HTTP 429`, `Client error '429 X'` or `503 Service Unavailable`.
pub(crate) fn http_status_in(message: &str) -> Option<u16> {
    let words =
        || message.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(12);
    ["http"].into_iter().chain(words()).zip(words()).find_map(|(before, word)| {
        let is_announced =
            ["http", "error", "status", "code"].iter().any(|name| before.eq_ignore_ascii_case(name));
        word.parse().ok().filter(|status| is_announced && (400..600).contains(status))
    })
}
