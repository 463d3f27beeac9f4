//! Why a job gave no report.

/// A job's failure. Each message names the cause and the fix.
///
/// A missed SLO is not an error. It is a report with [`Status::Failed`](crate::Status::Failed).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An option or a file cannot be used. The same job would fail again.
    #[error("{0}")]
    Invalid(String),
    /// The server could not be measured: it is unreachable or refuses the requests, or this machine gave out.
    #[error("{0}")]
    Unmeasured(String),
    /// The job was cancelled before it had anything to report.
    #[error("the job was cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// A message may quote a URL that was given in the wrong place, so its password and keys are masked.
    pub fn invalid(message: impl ToString) -> Self {
        Self::Invalid(wire::mask_urls(&message.to_string()))
    }

    pub(crate) fn unmeasured(message: impl ToString) -> Self {
        Self::Unmeasured(wire::mask_urls(&message.to_string()))
    }

    /// A problem with a file, after its path.
    pub fn in_file(path: &std::path::Path, problem: impl std::fmt::Display) -> Self {
        invalid!("{}: {problem}", path.display())
    }
}

impl From<ledger::Error> for Error {
    fn from(error: ledger::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<import::Error> for Error {
    fn from(error: import::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<fleet::Error> for Error {
    fn from(error: fleet::Error) -> Self {
        if matches!(error, fleet::Error::Cancelled) { Self::Cancelled } else { Self::invalid(error) }
    }
}
