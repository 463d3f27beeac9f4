//! The header by which a router keeps a session's requests on one replica.

use std::str::FromStr;

use wire::Headers;

const USUAL: &str = "x-session-id";

/// The name of the header that carries each session's id.
#[derive(Clone, Debug, PartialEq)]
pub enum SessionHeader {
    /// `X-Session-ID`, where sessions have several requests.
    Usual,
    /// This one, in lower case, whatever the workload.
    Named(String),
    None,
}

impl SessionHeader {
    /// The name to send. A header that every request has already, as by `--header`, keeps its value.
    pub fn name(&self, has_turns: bool, headers: &Headers) -> Option<String> {
        let name = match self {
            Self::Usual if has_turns => USUAL,
            Self::Named(name) => name,
            _ => return None,
        };
        (!headers.has(name)).then(|| name.into())
    }
}

impl FromStr for SessionHeader {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase() {
            name if name == "none" => Ok(Self::None),
            name if Headers::is_free(&name) => Ok(Self::Named(name)),
            _ => Err("give the name of a header that requests do not need otherwise, such as X-Session-ID, or none".into()),
        }
    }
}
