//! What `--check-output` found in one answer.

use serde::{Deserialize, Serialize};

/// The result of checking one answer for corruption. It holds none of the answer's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutputCheck {
    /// Null if the answer broke no rule.
    pub corruption: Option<Corruption>,
    /// The name of the first rule that it broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// For a leak, the request whose text it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// For vectors or scores, how like the idle server's the least alike of them is. It is 1 if they are the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similarity: Option<f64>,
}

/// The ways in which an answer can be corrupted, the gravest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Corruption {
    /// It has text of another request's prompt.
    Leak,
    Loop,
    Gibberish,
    BrokenToolCall,
    /// A vector or a score differs from the one that the idle server gives for the same input.
    Mismatch,
}

impl Corruption {
    pub fn key(self) -> &'static str {
        self.into()
    }
}
