//! Reads a stored run back one request at a time, so that memory follows the requests in flight.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{
    Attempt, Ending, Error, FORMAT, Join, LEDGER_FILE, MANIFEST_FILE, Manifest, Nanos, Phase, Record, Result,
    SessionLink, Shard, Stop, Task, TaskKind, Unreachable,
};

/// More than the record of the longest reply that a run accepts, with its text.
const MAX_LINE_BYTES: u64 = 256 << 20;
/// Of a manifest or a study's plan. That of a month's simulation, or of 10,000 shards, is a fraction of this.
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// What is known about a run only once its whole ledger has been read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LedgerSummary {
    /// Absent if the run was killed, or is still going.
    pub stop: Option<Stop>,
    /// The number of a last line that was only partly written.
    pub torn_line: Option<usize>,
    /// Each jump of the wall clock: when, and by how much.
    pub clock_steps: Vec<[Nanos; 2]>,
    pub join: Option<Join>,
    /// The replicas that were found gone when the load had ended.
    pub unreachable: Vec<Unreachable>,
    /// If the ledger could not be written to its end, how many requests were sent that it shows no attempt of.
    pub unrecorded: Option<u64>,
}

/// A run's folder, open for reading. The reader refuses any sequence of records that no run writes.
pub struct StoredRun {
    pub manifest: Manifest,
    /// The end of warm-up, if the run got that far.
    pub start: Option<Nanos>,
    /// Complete once [`Self::next_task`] has returned `None`.
    pub closing: LedgerSummary,
    lines: Lines,
    open: HashMap<String, OpenTask>,
    seen: HashSet<Box<str>>,
    /// Requests that have ended and are not yet returned.
    ended: VecDeque<Task>,
    attempts: u64,
    /// The requests that have had an attempt.
    sent: u64,
}

struct OpenTask {
    task: Task,
    attempt_running: bool,
    awaits_grade: bool,
}

impl StoredRun {
    /// Takes the run's folder, or its ledger or manifest.
    pub fn open(path: &Path) -> Result<Self> {
        let is_file = fs::metadata(path).map_err(Error::reading(path))?.is_file();
        let folder = if is_file { path.parent().unwrap_or(path) } else { path };
        let ledger =
            if is_file && !path.ends_with(MANIFEST_FILE) { path.into() } else { folder.join(LEDGER_FILE) };
        let mut run = Self {
            manifest: read_versioned(&folder.join(MANIFEST_FILE), "a run's manifest")?,
            start: None,
            closing: LedgerSummary::default(),
            lines: Lines::open(ledger)?,
            open: HashMap::new(),
            seen: HashSet::new(),
            ended: VecDeque::new(),
            attempts: 0,
            sent: 0,
        };
        let Manifest { shard, merged, .. } = &run.manifest;
        let shard = shard.or(merged.as_ref().map(|merged| Shard { index: 0, count: merged.shards }));
        if shard.is_some_and(|shard| !shard.is_valid()) {
            let problem = "its shard number is out of range".into();
            return Err(Error::Damaged { path: folder.join(MANIFEST_FILE), line: 1, problem });
        }
        run.check_header()?;
        while run.start.is_none() && run.advance()? {}
        Ok(run)
    }

    /// Whether the path looks like something that [`Self::open`] takes.
    pub fn is_run(path: &Path) -> bool {
        path.join(MANIFEST_FILE).exists()
            || path.ends_with(MANIFEST_FILE)
            || Self::is_ledger(path)
            || Self::is_ledger(&path.join(LEDGER_FILE))
    }

    /// Whether the file begins as a ledger does, whatever its name.
    fn is_ledger(path: &Path) -> bool {
        let first = || Lines::open(path.into()).ok()?.next_record().ok()?;
        path.is_file() && matches!(first(), Some(Record::Header { .. }))
    }

    /// The manifest and the ledger.
    pub fn files(&self) -> [PathBuf; 2] {
        [self.lines.path.with_file_name(MANIFEST_FILE), self.lines.path.clone()]
    }

    /// The next request in the order that they ended. Any that never ended come last.
    pub fn next_task(&mut self) -> Result<Option<Task>> {
        while self.ended.is_empty() && self.advance()? {}
        if self.ended.is_empty() {
            let mut unfinished: Vec<_> = self.open.drain().map(|(_, open)| open.task).collect();
            unfinished.sort_by(|a, b| (a.due, &a.id).cmp(&(b.due, &b.id)));
            self.ended = unfinished.into();
        }
        Ok(self.ended.pop_front())
    }

    fn check_header(&mut self) -> Result<()> {
        let expected = &self.manifest.run_id;
        match self.lines.next_record()? {
            Some(Record::Header { format, .. }) if format > FORMAT => {
                Err(Error::Newer { path: self.lines.path.clone(), found: format })
            }
            Some(Record::Header { run, .. }) if run != *expected => Err(self.lines.damaged(format!(
                "this is the ledger of run {run:?}, and the manifest beside it is of run {expected:?}"
            ))),
            Some(Record::Header { .. }) | None => Ok(()),
            Some(_) => Err(self.lines.damaged("a ledger begins with its header record".into())),
        }
    }

    /// Takes in one more record. False at the end of the file.
    fn advance(&mut self) -> Result<bool> {
        let Some(record) = self.lines.next_record()? else {
            self.closing.torn_line = self.lines.torn;
            return Ok(false);
        };
        self.apply(record).map(|()| true).map_err(|problem| self.lines.damaged(problem))
    }

    fn apply(&mut self, record: Record) -> Result<(), String> {
        if self.closing.stop.is_some() || self.closing.unrecorded.is_some() {
            return Err("a record follows the one that stops the run".into());
        }
        match record {
            Record::Header { .. } => return Err("a second header; one ledger holds one run".into()),
            Record::Start { at_ns } => {
                if self.start.replace(at_ns).is_some() {
                    return Err("a second start record".into());
                }
            }
            Record::Due {
                task: id,
                kind,
                phase,
                due_ns,
                target_input_tokens,
                target_output_tokens,
                mut origin,
            } => {
                if !self.seen.insert(id.as_str().into()) {
                    return Err(format!("request {id:?} is scheduled twice"));
                }
                if !self.manifest.workload.classes.iter().any(|class| class.name == origin.class) {
                    return Err(format!("request {id:?} has a class that is not in the manifest"));
                }
                if phase != Phase::Warmup && self.start.is_none() {
                    return Err(format!(
                        "request {id:?} is marked as measured, but comes before the start record"
                    ));
                }
                if let (Some(turn), None) = (origin.turn, &origin.session) {
                    origin.session = Some(Box::new(SessionLink::from_task_id(&id, turn)));
                }
                let task = Task {
                    id: id.clone(),
                    kind: kind.unwrap_or_else(|| kind_from_id(&id, phase)),
                    phase,
                    due: due_ns,
                    target_input: target_input_tokens,
                    target_output: target_output_tokens,
                    origin,
                    ..Task::default()
                };
                self.open.insert(id, OpenTask { task, attempt_running: false, awaits_grade: false });
            }
            Record::Begin { task, attempt, ready_ns, begun_ns, .. } => {
                self.open_task(&task)?.begin(attempt, ready_ns, begun_ns)?;
                self.attempts += 1;
                self.sent += u64::from(attempt == 1);
            }
            Record::End { task, attempt, retry, grading, ending } => {
                let open = self.open_task(&task)?;
                open.end(attempt, *ending)?;
                open.awaits_grade = grading;
                if !retry && !grading {
                    self.close(&task);
                }
            }
            Record::Grade { task, verdict, fault, output_check, word_errors } => {
                let open = self.open_task(&task)?;
                if !open.awaits_grade {
                    return Err(format!("request {task:?} is graded before it ends"));
                }
                open.task.grade = verdict;
                open.task.grader_fault = fault;
                open.task.output_check = output_check.map(Box::new);
                open.task.word_errors = word_errors;
                self.close(&task);
            }
            Record::Cancel { task, at_ns } => {
                self.open_task(&task)?.task.cancelled_at = Some(at_ns);
                self.close(&task);
            }
            Record::ClockStep { at_ns, by_ns } => self.closing.clock_steps.push([at_ns, by_ns]),
            Record::Join(join) => self.closing.join = Some(join),
            Record::Unreachable(check) => self.closing.unreachable.push(check),
            Record::WriteFailed { sent } => {
                let lacking =
                    sent.checked_sub(self.sent).ok_or("the file has more requests than the run sent")?;
                self.closing.unrecorded = Some(lacking);
            }
            Record::Stop(stop) => {
                let (tasks, attempts) = (self.seen.len() as u64, self.attempts);
                if (stop.tasks, stop.attempts) != (tasks, attempts) {
                    return Err(format!(
                        "the run wrote {} requests and {} attempts, but the file has {tasks} and {attempts}",
                        stop.tasks, stop.attempts
                    ));
                }
                if let Some(id) = self.open.keys().min() {
                    return Err(format!("the end or the grade of request {id:?} is missing"));
                }
                self.closing.stop = Some(stop);
            }
        }
        Ok(())
    }

    fn open_task(&mut self, id: &str) -> Result<&mut OpenTask, String> {
        self.open
            .get_mut(id)
            .ok_or_else(|| format!("request {id:?} was never scheduled, or has already ended"))
    }

    fn close(&mut self, id: &str) {
        self.ended.extend(self.open.remove(id).map(|open| open.task));
    }
}

/// The kind of a request whose ledger records none. There, only the id's first letter shows it.
fn kind_from_id(id: &str, phase: Phase) -> TaskKind {
    match (phase, id.chars().next()) {
        (Phase::Warmup, Some('c')) => TaskKind::Probe,
        (Phase::Warmup, Some('w')) => TaskKind::Warmup,
        _ => TaskKind::Load,
    }
}

impl OpenTask {
    fn begin(&mut self, number: u32, ready: Nanos, begun: Nanos) -> Result<(), String> {
        let task = &mut self.task;
        if self.attempt_running || number as usize != task.attempts.len() + 1 {
            return Err(format!("attempt {number} of request {:?} is out of order", task.id));
        }
        if begun < task.due {
            return Err(format!("request {:?} begins before its scheduled send time", task.id));
        }
        task.attempts.push(Attempt { ready, begun, ..Attempt::default() });
        self.attempt_running = true;
        Ok(())
    }

    fn end(&mut self, number: u32, ending: Ending) -> Result<(), String> {
        let Task { id, attempts, .. } = &mut self.task;
        let is_running = self.attempt_running && number as usize == attempts.len();
        let (true, Some(attempt)) = (is_running, attempts.last_mut()) else {
            return Err(format!("attempt {number} of request {id:?} ends without having begun"));
        };
        if let Some(problem) = ending.contradiction(attempt.begun) {
            return Err(format!("attempt {number} of request {id:?}: {problem}"));
        }
        attempt.ending = ending;
        self.attempt_running = false;
        Ok(())
    }
}

/// Parses a ledger line by line.
struct Lines {
    path: PathBuf,
    file: BufReader<File>,
    buffer: Vec<u8>,
    number: usize,
    torn: Option<usize>,
}

impl Lines {
    fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).map_err(Error::reading(&path))?;
        let file = BufReader::with_capacity(1 << 16, file);
        Ok(Self { path, file, buffer: Vec::new(), number: 0, torn: None })
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        // A ledger that is still being written may grow past its torn line; what follows is half a record.
        while self.torn.is_none() {
            self.buffer.clear();
            let read = (&mut self.file).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.buffer);
            if read.map_err(Error::reading(&self.path))? == 0 {
                break;
            }
            self.number += 1;
            if self.buffer.len() as u64 == MAX_LINE_BYTES {
                return Err(self.damaged("it is longer than 256 MiB, so it cannot be a ledger record".into()));
            }
            let line = self.buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.buffer).trim_ascii();
            if line.is_empty() {
                continue;
            }
            match serde_json::from_slice(line) {
                Ok(record) => return Ok(Some(record)),
                Err(error) if self.is_torn(&error) => self.torn = Some(self.number),
                Err(error) => {
                    return Err(self.damaged(format!("not a ledger record ({})", without_place(&error))));
                }
            }
        }
        Ok(None)
    }

    /// Whether this is a last line that breaks off, even if an editor has since added the newline.
    fn is_torn(&mut self, error: &serde_json::Error) -> bool {
        let is_last = !self.buffer.ends_with(b"\n") || self.file.fill_buf().is_ok_and(|rest| rest.is_empty());
        is_last && self.number > 1 && (error.is_eof() || !self.buffer.ends_with(b"\n"))
    }

    fn damaged(&self, problem: String) -> Error {
        Error::Damaged { path: self.path.clone(), line: self.number, problem }
    }
}

/// Reads a JSON file that has a `format` key, and refuses a format that is newer than ours.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(Error::reading(path))? as u64 > MAX_DOCUMENT_BYTES {
        let advice = "Restore the file as the run wrote it";
        return Err(Error::TooLarge { path: path.into(), limit: "is larger than 64 MiB", advice });
    }
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    let damaged = |error: serde_json::Error| Error::Damaged {
        path: path.into(),
        line: error.line(),
        problem: format!("not {what} ({})", without_place(&error)),
    };
    let Versioned { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format > FORMAT {
        return Err(Error::Newer { path: path.into(), found: format });
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

/// serde's message without its line number, which counts within one record and would contradict ours.
pub(crate) fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message).to_owned()
}
