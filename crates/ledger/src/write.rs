//! Creating a run's folder, and appending to its ledger.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::save::save_json;
use crate::{
    Attempt, Error, FORMAT, FolderLock, LEDGER_FILE, MANIFEST_FILE, Manifest, Nanos, Record, Result, Stop,
    StopReason, Task, TaskKind,
};

/// A folder that this process has claimed for a new run.
#[derive(Debug)]
pub struct RunFolder {
    path: PathBuf,
    _lock: FolderLock,
}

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
        let lock = FolderLock::take(path)?;
        // A sweep may have come and gone since the first look.
        Self::check_free(path)?;
        let ledger_path = path.join(LEDGER_FILE);
        let file = File::options().read(true).write(true).create_new(true).open(&ledger_path);
        let file = file.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path.into()),
            _ => Error::Write { path: ledger_path.clone(), cause },
        })?;
        let folder = Self { path: path.into(), _lock: lock };
        folder.save_manifest(manifest)?;
        let file = BufWriter::with_capacity(1 << 16, file);
        let mut ledger =
            LedgerWriter { path: ledger_path, file, tasks: 0, attempts: 0, sent: 0, failure: None };
        ledger.append(&Record::Header { format: FORMAT, run: manifest.run_id.clone() })?;
        ledger.flush()?;
        Ok((folder, ledger))
    }

    /// Removes the files of a run that measured nothing, so that the folder can take it again.
    pub fn discard(self) -> Result<()> {
        let files = [crate::METRICS_FILE, crate::FAILURES_FILE, LEDGER_FILE, MANIFEST_FILE]
            .map(|name| self.path.join(name));
        let mut written = files.iter().filter(|file| file.exists());
        written.try_for_each(|file| std::fs::remove_file(file).map_err(Error::writing(file)))
    }

    pub fn save_manifest(&self, manifest: &Manifest) -> Result<()> {
        save_json(&self.path.join(MANIFEST_FILE), manifest)
    }
}

/// Appends records to a run's ledger, and counts them for its `stop` record.
#[derive(Debug)]
pub struct LedgerWriter {
    path: PathBuf,
    file: BufWriter<File>,
    tasks: u64,
    attempts: u64,
    /// The requests that have had an attempt.
    sent: u64,
    /// Why a write failed. From then on, records are only counted.
    failure: Option<io::Error>,
}

impl LedgerWriter {
    /// Keeps a failed attempt beside the ledger. No metric depends on it, so the run goes on if that fails.
    pub fn keep_failure(&self, exchange: &crate::Exchange) {
        let _ = exchange.append_to(&self.path.with_file_name(""));
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.tasks += u64::from(matches!(record, Record::Due { .. }));
        self.attempts += u64::from(matches!(record, Record::Begin { .. }));
        self.sent += u64::from(matches!(record, Record::Begin { attempt: 1, .. }));
        self.write(|file| {
            serde_json::to_writer(&mut *file, record)?;
            file.write_all(b"\n")
        })
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = write(&mut self.file).err();
        }
        let Some(cause) = &self.failure else { return Ok(()) };
        Err(Error::writing(&self.path)(io::Error::new(cause.kind(), cause.to_string())))
    }

    /// Appends all the records of a request that is over. `request_ids` has one for each attempt.
    pub fn append_task(&mut self, task: Task, request_ids: impl IntoIterator<Item = String>) -> Result<()> {
        let Task { id, kind, due, grade, grader_fault, output_check, word_errors, attempts, .. } = task;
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
        let is_graded = grade.is_some() || grader_fault.is_some() || output_check.is_some();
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
                let output_check = output_check.map(|check| *check);
                self.append(&Record::Grade {
                    task: id,
                    verdict: grade,
                    fault: grader_fault,
                    output_check,
                    word_errors,
                })
            }
            None => Ok(()),
        }
    }

    /// After this, the records survive the death of the process.
    pub fn flush(&mut self) -> Result<()> {
        self.write(BufWriter::flush)
    }

    /// Writes the `stop` record, and syncs the file to disk. If that or any earlier write fails, the ledger ends with
    /// a `write_failed` record instead.
    pub fn close(mut self, at_ns: Nanos, reason: StopReason) -> Result<()> {
        let stop = Record::Stop(Stop { at_ns, reason, tasks: self.tasks, attempts: self.attempts });
        let written = self.append(&stop).and_then(|()| self.flush());
        let (file, _unwritten) = self.file.into_parts();
        if written.is_err() {
            // If even this fails, the ledger reads as that of a run that was killed.
            let _ = end_in_place(&file, &Record::WriteFailed { sent: self.sent });
        }
        written.and(file.sync_data().map_err(Error::writing(&self.path)))
    }
}

/// Writes a last record over the last lines of a ledger that cannot grow.
fn end_in_place(file: &File, record: &Record) -> io::Result<()> {
    let line = serde_json::to_string(record)? + "\n";
    let mut end = file.metadata()?.len().saturating_sub(line.len() as u64);
    let mut block = vec![0; 1 << 16];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        if let Some(line_end) = block.iter().rposition(|&byte| byte == b'\n') {
            let at = start + line_end as u64 + 1;
            // The space is kept, since another process might take any that was freed.
            file.set_len(at + line.len() as u64)?;
            return file.write_all_at(line.as_bytes(), at);
        }
        end = start;
    }
    Ok(())
}
