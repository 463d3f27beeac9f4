//! The files in a folder and in those under it, but for hidden ones and goodput's own runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ledger::StoredRun;

use crate::limits::{MAX_FILES, TOO_MANY_FILES};
use crate::{Error, Result};

/// All of them, in the order of their names. A path that is no folder is the only file.
pub(crate) fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    walk(path, MAX_FILES, &mut files, &mut HashSet::new()).map(|()| files)
}

/// The first few that can be listed.
pub(crate) fn first_files(folder: &Path, most: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    walk(folder, most, &mut files, &mut HashSet::new()).ok();
    files
}

/// `walked` has the real paths of the folders so far, since links may lead to one twice.
fn walk(folder: &Path, most: usize, files: &mut Vec<PathBuf>, walked: &mut HashSet<PathBuf>) -> Result<()> {
    let unreadable = |cause| Error::new(folder.display(), format!("{cause}. Check the path"));
    if !walked.insert(folder.canonicalize().map_err(unreadable)?) {
        return Ok(());
    }
    let entries = folder.read_dir().map_err(unreadable)?;
    let shown = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| (path.is_dir(), path.clone()));
    for path in paths {
        if files.len() == most {
            return Err(Error::new(folder.display(), TOO_MANY_FILES));
        } else if path.is_file() || !path.exists() {
            // A broken link is listed, so that its reader names it.
            files.push(path);
        } else if path.is_dir() && !StoredRun::is_run(&path) {
            walk(&path, most, files, walked)?;
        }
    }
    Ok(())
}
