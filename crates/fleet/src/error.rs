//! The error of the jobs that take long enough to be cancelled.

use std::sync::atomic::{AtomicBool, Ordering};

/// Why a fit, a tuning or the sizing of a fleet gave no result.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cancelled")]
    Cancelled,
    /// The inputs allow no answer. The message says what to change.
    #[error("{0}")]
    Infeasible(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn check_cancelled(cancel: &AtomicBool) -> Result<()> {
    if cancel.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
}
