//! Production records in a file, a folder or standard input, as the requests of one log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ledger::{Log, Nanos, Task};
use words::{Code, Finding, finding, list};

use super::batch::Batch;
use super::forms::{Form, form, form_with};
use super::frames::Framing;
use super::record::Call;
use super::{Counts, Decoder, Request};
use crate::folder::{files_in, first_files};
use crate::input::Input;
use crate::reader::file_name;
use crate::stream::Hasher;
use crate::{Error, Reader, Result, recognise};

/// A folder in which none of so many files holds records is taken to hold none.
const FILES_TRIED: usize = 50;
const FETCHED_AT_ONCE: usize = 64;
/// The size past which a file may be hashed the quicker way.
const LARGE: u64 = 256 << 20;
/// How files begin that are compressed in ways that cannot be read: bzip2, xz, lz4, zip and 7z.
const OTHER_PACKINGS: [&[u8]; 5] = [b"BZh", b"\xfd7zXZ", b"\x04\x22\x4d\x18", b"PK\x03\x04", b"7z\xbc\xaf"];

/// The requests of a log.
pub(crate) struct Records {
    requests: Vec<Request>,
    /// Each one's start, a tie-breaker that does not depend on the order of reading, and its place, sorted.
    order: Vec<(Nanos, u32, u32)>,
    has_sessions: bool,
    has_replicas: bool,
}

/// Whether a log's requests belong to sessions, and went to several servers.
#[derive(Default)]
struct Origins {
    sessions: Vec<u64>,
    is_session_sure: bool,
    /// The first server that was named. Zero is none.
    replica: u32,
    has_replicas: bool,
}

impl Origins {
    fn add(&mut self, call: &Call) {
        if call.session != 0 && !self.is_session_sure {
            self.is_session_sure = call.is_session_sure;
            self.sessions.push(call.session);
        }
        if self.replica == 0 {
            self.replica = call.replica;
        }
        self.has_replicas |= call.replica != 0 && call.replica != self.replica;
    }

    /// LiteLLM gives each request a random session id unless the caller names one, so only an id that recurs shows any.
    fn has_sessions(mut self) -> bool {
        self.sessions.sort_unstable();
        self.is_session_sure || self.sessions.windows(2).any(|pair| pair[0] == pair[1])
    }
}

impl Reader {
    /// Whether a file, a folder or `-` holds production records. A pipe is not looked into, as that would use it up.
    pub fn holds_records(&self, path: &Path) -> bool {
        let holds = |path: &Path| self.form_of(path).is_some();
        if !path.is_dir() {
            return (path.is_file() || Input::is_standard(path)) && holds(path);
        }
        let is_result = |file: &PathBuf| {
            file.parent() == Some(path)
                && Input::open(file, None).is_ok_and(|it| matches!(recognise::tool(&it), Ok(Some(_))))
        };
        let files = first_files(path, FILES_TRIED);
        files.iter().any(|file| holds(file)) && !files.iter().filter(|file| !holds(file)).any(is_result)
    }

    fn form_of(&self, path: &Path) -> Option<Form> {
        form(&Input::peek(path, self.options.encoding).ok()?, &self.options)
    }

    /// Reads a path that [`Self::holds_records`].
    pub(crate) fn records(&mut self, path: &Path) -> Result<(Log, Records)> {
        let (files, encoding) = (files_in(path)?, self.options.encoding);
        self.records_of(path, files.iter().map(|file| Input::peek(file, encoding)))
    }

    /// The records of a pipe whose start is held. `None` if it holds something else.
    pub(crate) fn records_of_pipe(&mut self, input: &Input) -> Option<Result<(Log, Records)>> {
        form(input, &self.options).map(|_| self.records_of(&input.path, [Ok(input.clone())].into_iter()))
    }

    fn records_of(
        &mut self,
        path: &Path,
        inputs: impl Iterator<Item = Result<Input>>,
    ) -> Result<(Log, Records)> {
        let (mut batch, earlier) = (Batch::new(&self.options), self.digests.len());
        let (mut skipped, mut packed, mut decoders) =
            (Vec::new(), Vec::new(), vec![Decoder::new(&self.options)]);
        for input in inputs {
            let input = input?;
            let (form, seen) = (form_with(&input, &mut decoders[0]), batch.counts.seen);
            if form.is_none() && is_unreadably_packed(&input) {
                packed.push(file_name(&input.path));
                continue;
            }
            // A program's log may have its first record long after its start.
            let digest =
                match form.or_else(|| is_named_as_log(&input).then_some(Form::Stream(Framing::Lines))) {
                    Some(Form::Stream(framing)) => {
                        let hasher = match &mut self.quickly_hashed {
                            Some(files) if input.size() > LARGE => {
                                files.push(input.path.clone());
                                Hasher::Xxh128(Box::default())
                            }
                            _ => Hasher::Sha256(Default::default()),
                        };
                        batch.stream(&input, framing, hasher, &mut decoders, &self.options)?
                    }
                    Some(Form::Table { source, title_rows }) => {
                        batch.table(&input.complete()?, source, title_rows, &mut decoders[0])?
                    }
                    None => {
                        skipped.extend((input.size() > 0).then(|| file_name(&input.path)));
                        continue;
                    }
                };
            if form.is_none() && batch.counts.seen == seen {
                skipped.push(file_name(&input.path));
            }
            self.digests.push((input.path, digest));
        }
        if batch.sources.len() > 1 {
            let sources = list(batch.sources.iter().map(|(source, file)| format!("{source} in {file}")));
            let fix = "They may record the same requests twice. Give a file or a folder of only one";
            return Err(Error::new(path.display(), format!("it holds several sources: {sources}. {fix}")));
        }
        let (mut log, records) = batch.finish(path)?;
        if !skipped.is_empty() {
            log.findings.push(finding::skipped_files(skipped.len(), list(skipped.iter().take(3))));
        }
        if !packed.is_empty() {
            log.misstates_load = true;
            log.findings.push(finding::unread_archives(packed.len(), list(packed.iter().take(3))));
        }
        log.run_id = format!("{:.12}", self.digest_since(earlier));
        Ok((log, records))
    }
}

impl Batch {
    fn finish(mut self, path: &Path) -> Result<(Log, Records)> {
        let calls = self.joiner.pending().iter().filter(|it| it.is_call()).count();
        let (mut requests, mut order) = (Vec::with_capacity(calls), Vec::with_capacity(calls));
        let mut origins = Origins::default();
        // All in one pass, since a large log does not fit in the processor's cache.
        self.joiner.settle(|request| {
            origins.add(request.call());
            order.push((request.start, request.identity() as u32, requests.len() as u32));
            requests.push(request);
        });
        let (survey, Counts { seen, .. }) = (self.joiner.survey(), self.counts);
        if requests.is_empty() {
            let problem = if survey.filtered > 0 {
                format!(
                    "--where leaves none of its {}. --by FIELD lists the values",
                    words::requests(survey.filtered)
                )
            } else if let (0, Some(place)) = (seen, &self.first_malformed) {
                format!("its JSON is broken or cut off. {place} Export it again")
            } else if seen == 0 {
                "it has a header and no records. Export them again".into()
            } else if let Some(place) = self.first_malformed {
                format!(
                    "no model call in it has a usable start, end and status. {place} For dates such as 01/02/2026, give --dates"
                )
            } else {
                format!("none of its {} is a model call. Export those too", words::records(seen))
            };
            return Err(Error::new(path.display(), problem));
        }
        let has_replicas = origins.has_replicas;
        let has_sessions = std::thread::scope(|scope| {
            // They are nearly in order already, which this sort makes use of.
            scope.spawn(|| order.sort());
            origins.has_sessions()
        });
        let mut log = Log { epoch: Some(order[0].0), ..survey.log(self.counts) };
        log.findings.extend(stray_dates(order.len(), |rank| order[rank].0));
        if let Some(finding) = log.findings.iter_mut().find(|it| it.code == Code::MalformedRecords) {
            finding.message = words::sentences([Some(finding.message.clone()), self.first_malformed]);
        }
        Ok((log, Records { has_sessions, has_replicas, requests, order }))
    }
}

impl Records {
    /// Visits the requests in order. The servers are numbered as they first appear, if there are several.
    pub fn each_task(self, mut visit: impl FnMut(&mut Task)) {
        let (origin, mut replicas, mut task) = (self.order[0].0, HashMap::new(), Task::default());
        for places in self.order.chunks(FETCHED_AT_ONCE) {
            let requests = places.iter().map(|&(.., at)| &self.requests[at as usize]);
            requests.clone().for_each(Request::fetch);
            for request in requests {
                request.fill(&mut task, origin, self.has_sessions);
                let (replica, next) = (request.call().replica, replicas.len() as u32);
                task.origin.replica =
                    (self.has_replicas && replica != 0).then(|| *replicas.entry(replica).or_insert(next));
                visit(&mut task);
            }
        }
        // Freeing a million requests takes a tenth of a second, which the audit need not wait for.
        std::thread::spawn(move || drop(self));
    }
}

/// A warning if the first or last thousandth of the requests make up most of the time, and over an hour of it.
fn stray_dates(count: usize, start: impl Fn(usize) -> Nanos) -> Option<Finding> {
    let few = (count >= 50).then(|| count.div_ceil(1000))?;
    let (first, last) = (start(few), start(count - 1 - few));
    let allowed = (last - first).max(Nanos::from_secs(3600));
    let ranks = || (0..=few).chain(count - 1 - few..count).map(&start);
    let kept = || ranks().filter(|&time| first - allowed <= time && time <= last + allowed);
    if kept().count() == ranks().count() {
        return None;
    }
    let date = |time: Nanos, more| jiff::Timestamp::from_second(time.secs() as i64 + more).ok();
    Some(finding::stray_dates(format!("{}..{}", date(kept().min()?, 0)?, date(kept().max()?, 1)?)))
}

fn is_named_as_log(input: &Input) -> bool {
    let name = file_name(&input.path).to_lowercase();
    input.size() > 0 && [".log", ".jsonl", ".ndjson"].iter().any(|part| name.contains(part))
}

fn is_unreadably_packed(input: &Input) -> bool {
    let (head, is_document) = (input.head(8, false), ["xlsx", "ods", "docx"].contains(&&*input.extension()));
    !is_document && OTHER_PACKINGS.iter().any(|start| head.starts_with(start))
}
