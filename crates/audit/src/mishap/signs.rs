//! What one attempt shows of whether its server was there.

use ledger::{Ending, FaultKind, Nanos, Outcome};

/// What gateways and servers that are starting up say with a 5xx status, when there is no model behind them.
const NOTHING_BEHIND: [&str; 9] = [
    "no healthy upstream",
    "upstream connect error",
    "no available server",
    "no server is available",
    "no endpoints available",
    "connection refused",
    "connection error",
    "cannot connect to host",
    "loading model",
];

/// The system's words for a connection that found no listener or no machine.
const NO_LISTENER: [&str; 4] = ["connection refused", "unreachable", "no route to host", "host is down"];

/// A way of failing, by what it says of the server's presence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    /// Nothing listened. Load does not cause that.
    Refused,
    /// The connection was closed unanswered, or a gateway found no server. A server may also shed load so.
    Dropped,
    /// A reply broke off.
    Broke,
    /// The client gave up on a reply that had begun.
    Cut,
    /// No connection had opened by the timeout.
    Unconnected,
    /// Any other server error, which may be the server's own.
    Error,
    /// After the load, the server did not answer a request that needs no model.
    Silent,
}

impl Sign {
    /// Whether the request was refused or dropped, and so got no reply from the server itself.
    pub fn is_turned_away(self) -> bool {
        matches!(self, Self::Refused | Self::Dropped)
    }
}

/// Whether a reply comes from something in front of a server that is not there.
pub fn is_gateway_error(status: u16, message: &str) -> bool {
    // 521 and 523 are Cloudflare's for an origin that is down or unreachable.
    matches!(status, 502 | 521 | 523) || status >= 500 && says(message, &NOTHING_BEHIND)
}

pub(super) fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// The last time at which the attempt shows the server at work. It was there from the send until then.
pub(super) fn answered_until(ending: &Ending) -> Option<Nanos> {
    let is_answer =
        ending.outcome == Outcome::Completed || ending.http_status.is_some_and(|it| (300..500).contains(&it));
    if is_answer { ending.ended_ns } else { ending.last_token_ns }
}

/// Whether something kept the request's connection open to the attempt's end, without turning it away.
pub(super) fn was_held(ending: &Ending) -> bool {
    use FaultKind::{Stopped, Timeout, Truncated};
    ending.error.as_ref().is_some_and(|fault| matches!(fault.kind, Timeout | Stopped | Truncated))
}

pub(super) fn sign(ending: &Ending) -> Option<Sign> {
    let fault = ending.error.as_ref()?;
    Some(match (fault.kind, ending.http_status) {
        (FaultKind::Connect, _) if says(&fault.message, &NO_LISTENER) => Sign::Refused,
        (FaultKind::Connect, _) if says(&fault.message, &["timed out"]) => Sign::Unconnected,
        (FaultKind::Connect | FaultKind::NoReply, _) => Sign::Dropped,
        (FaultKind::Http, Some(status)) if is_gateway_error(status, &fault.message) => Sign::Dropped,
        (FaultKind::Http, Some(500..)) => Sign::Error,
        (FaultKind::StreamError, _) if says(&fault.message, &NOTHING_BEHIND) => Sign::Dropped,
        (FaultKind::Truncated | FaultKind::StreamError, _) => Sign::Broke,
        (FaultKind::Timeout | FaultKind::Stopped, _) if ending.last_token_ns.is_some() => Sign::Cut,
        (FaultKind::Timeout, _) if ending.sent_ns.is_none() => Sign::Unconnected,
        _ => return None,
    })
}
