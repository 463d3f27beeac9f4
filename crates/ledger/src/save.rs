//! Writes a whole file, so that a killed process or a full disk leaves the old one as it was.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// As many symbolic links in a row as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) fn save_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    save(path, serde_json::to_string_pretty(value).expect("it has only string keys") + "\n")
}

/// As [`replace_file`], for a file under `--out`.
pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_file(path, contents.as_ref()).map_err(Error::writing(path))
}

/// Writes a draft beside the file, and renames it. A link keeps pointing at the file, which keeps its permissions.
/// What cannot be replaced, such as a pipe or `/dev/stdout`, is written in place.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let Some(file) = replaceable(path) else { return fs::write(path, contents) };
    // Opening it refuses a file that is read-only, which a rename would not.
    let permissions = match File::options().write(true).open(&file) {
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    match write_beside(&file, contents, permissions) {
        // The file is writable and its folder is not, or it is mounted by itself, as in a container.
        Err(cause)
            if matches!(
                cause.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
            ) =>
        {
            fs::write(&file, contents)
        }
        done => done,
    }
}

fn write_beside(file: &Path, contents: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let mut draft = tempfile::Builder::new()
        .suffix(".partial")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(file.parent().unwrap_or(file))?;
    if let Some(permissions) = permissions {
        // Some file systems have none.
        let _ = draft.as_file().set_permissions(permissions);
    }
    draft.as_file_mut().write_all(contents)?;
    // Some file systems report a lack of space only now.
    draft.as_file().sync_data()?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}

/// The ordinary file that the path leads to, whether or not it exists yet.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        // These name an open descriptor, whose holder would not see a new file.
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return None;
        }
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return path.metadata().ok().is_none_or(|it| it.is_file()).then_some(path),
        }
    }
    None
}
