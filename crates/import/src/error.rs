//! The error of every reader.

use std::fmt::Display;

/// Why a file could not be read. The message names the file, the place in it, and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(place: impl Display, problem: impl Display) -> Self {
        Self(format!("{place}: {problem}"))
    }
}
