//! Keeps two commands from writing to one folder at once.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::{Error, Result};

/// This process's hold on a folder. The system lets go of it when the process ends, however it ends.
#[derive(Debug)]
pub struct FolderLock {
    _folder: File,
}

impl FolderLock {
    /// Makes the folder if need be. On a file system that has no locks, it holds nothing.
    pub fn take(path: &Path) -> Result<Self> {
        let folder =
            fs::create_dir_all(path).and_then(|()| File::open(path)).map_err(Error::writing(path))?;
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::InUse(path.into())),
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self { _folder: folder }),
        }
    }
}
