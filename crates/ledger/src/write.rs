//! Creating a run's folder, and appending to its ledger.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Error, FORMAT, LEDGER_FILE, MANIFEST_FILE, Manifest, Nanos, Record, Result, Stop, StopReason};

/// A folder that this process has claimed for a new run.
#[derive(Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// Fails if the path cannot take a new run, so that a command can refuse before doing any work. Only
    /// [`Self::create`] claims the folder.
    pub fn check_free(path: &Path) -> Result<()> {
        if path.is_file() {
            return Err(Error::writing(path)(io::Error::other("it is a file, not a folder")));
        }
        let names = [MANIFEST_FILE, LEDGER_FILE, crate::STUDY_FILE];
        if names.iter().any(|name| path.join(name).symlink_metadata().is_ok()) {
            return Err(Error::Exists(path.into()));
        }
        Ok(())
    }

    /// Claims the folder, and writes the manifest and the ledger's header.
    pub fn create(path: &Path, manifest: &Manifest) -> Result<(Self, LedgerWriter)> {
        Self::check_free(path)?;
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let ledger_path = path.join(LEDGER_FILE);
        let file = File::create_new(&ledger_path).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path.into()),
            _ => Error::Write { path: ledger_path.clone(), cause },
        })?;
        let folder = Self(path.into());
        folder.save_manifest(manifest)?;
        let file = BufWriter::with_capacity(1 << 16, file);
        let mut ledger = LedgerWriter { path: ledger_path, file, tasks: 0, attempts: 0 };
        ledger.append(&Record::Header { format: FORMAT, run: manifest.run_id.clone() })?;
        ledger.flush()?;
        Ok((folder, ledger))
    }

    pub fn save_manifest(&self, manifest: &Manifest) -> Result<()> {
        save_json(&self.0.join(MANIFEST_FILE), manifest)
    }
}

pub(crate) fn save_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    save(path, serde_json::to_string_pretty(value).expect("it has only string keys") + "\n")
}

/// Writes a file atomically, so that a killed process leaves all of it or none.
pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_file_name(format!(".{}.partial", path.file_name().unwrap_or_default().display()));
    fs::write(&draft, contents).and_then(|()| fs::rename(&draft, path)).map_err(Error::writing(path))
}

/// Appends records to a run's ledger, and counts them for its `stop` record.
#[derive(Debug)]
pub struct LedgerWriter {
    path: PathBuf,
    file: BufWriter<File>,
    tasks: u64,
    attempts: u64,
}

impl LedgerWriter {
    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.tasks += u64::from(matches!(record, Record::Due { .. }));
        self.attempts += u64::from(matches!(record, Record::Begin { .. }));
        let written = serde_json::to_writer(&mut self.file, record).map_err(io::Error::from);
        written.and_then(|()| self.file.write_all(b"\n")).map_err(Error::writing(&self.path))
    }

    /// After this, the records survive the death of the process.
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(Error::writing(&self.path))
    }

    /// Writes the `stop` record, and syncs the file to disk.
    pub fn close(mut self, at_ns: Nanos, reason: StopReason) -> Result<()> {
        self.append(&Record::Stop(Stop { at_ns, reason, tasks: self.tasks, attempts: self.attempts }))?;
        self.flush()?;
        self.file.get_ref().sync_data().map_err(Error::writing(&self.path))
    }
}
