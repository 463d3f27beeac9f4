//! What can go wrong with a stored run.

use std::io;
use std::path::{Path, PathBuf};

use crate::FORMAT;

/// The result of reading, writing or merging a stored run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a stored run could not be read, written or merged. The message names the file and the fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} already holds a run, and a run is never overwritten. Choose another --out", .0.display())]
    Exists(PathBuf),
    #[error("another goodput is writing to {}. Wait for it to end, or choose another --out", .0.display())]
    InUse(PathBuf),
    #[error("{} {limit}. {advice}", path.display())]
    TooLarge { path: PathBuf, limit: &'static str, advice: &'static str },
    #[error("cannot write {}: {cause}. Choose an --out that is writable and has free space", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}. Give the folder that `goodput run --out` wrote", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{}, line {line}: {problem}. Restore the file as the run wrote it", path.display())]
    Damaged { path: PathBuf, line: usize, problem: String },
    #[error("{} has format {found}, and this goodput reads up to format {FORMAT}. Upgrade goodput", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("{}: {problem}", path.display())]
    Unmergeable { path: PathBuf, problem: String },
}

impl Error {
    /// A write failed for want of space, and not for anything in its path.
    pub fn is_out_of_space(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self, Self::Write { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge))
    }

    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { path: path.into(), cause }
    }
}
