//! Creating a run's folder, and appending to its ledger.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{
    Attempt, Error, FORMAT, LEDGER_FILE, MANIFEST_FILE, Manifest, Nanos, Record, Result, Stop, StopReason,
    Task, TaskKind,
};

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

    /// Appends all the records of a request that is over. `request_ids` has one for each attempt.
    pub fn append_task(&mut self, task: Task, request_ids: impl IntoIterator<Item = String>) -> Result<()> {
        let Task { id, kind, due, grade, grader_fault, attempts, .. } = task;
        self.append(&Record::Due {
            task: id.clone(),
            kind: (kind != TaskKind::Load).then_some(kind),
            phase: task.phase,
            due_ns: due,
            target_input_tokens: task.target_input,
            target_output_tokens: task.target_output,
            origin: task.origin,
        })?;
        let count = attempts.len() as u32;
        let is_graded = grade.is_some() || grader_fault.is_some();
        // A request that was waiting when its shard was killed needs an end, since this ledger will have a `stop`.
        let cancelled_at = if is_graded { None } else { task.cancelled_at.or((count == 0).then_some(due)) };
        for ((attempt, request_id), recorded) in (1..).zip(request_ids).zip(attempts) {
            let Attempt { ready: ready_ns, begun: begun_ns, ending, .. } = recorded;
            self.append(&Record::Begin { task: id.clone(), attempt, request_id, ready_ns, begun_ns })?;
            let retry = attempt < count || cancelled_at.is_some();
            let grading = attempt == count && is_graded;
            self.append(&Record::End {
                task: id.clone(),
                attempt,
                retry,
                grading,
                ending: Box::new(ending),
            })?;
        }
        match cancelled_at {
            Some(at_ns) => self.append(&Record::Cancel { task: id, at_ns }),
            None if is_graded => {
                self.append(&Record::Grade { task: id, verdict: grade, fault: grader_fault })
            }
            None => Ok(()),
        }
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
