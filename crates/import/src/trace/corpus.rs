//! The sessions of a file or a folder, as they are read. A file's contents say which reader it is for.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ledger::{Caveat, Nanos, TraceFlaw};
use sha2::{Digest, Sha256};
use workload::{Agent, BlockIndex, Script, Scripts, Step, TraceRow};

use super::{Contents, messages, table, tracelab, weka};
use crate::columns::{Name, Unread, is_among};
use crate::input::{Kind, hex};
use crate::reader::file_name;
use crate::table::{Object, numbered_objects};
use crate::{Error, Input, Reader, Result, json, recognise};

const MAX_FILES: usize = 100_000;
const MAX_REQUESTS: usize = 20_000_000;
/// How much of a file its format is judged from, where a record may be too long to parse twice.
pub(super) const HEAD: u64 = 256 << 10;

/// The reader of one format.
pub(super) type Read = fn(&Reader, &Input, &mut Corpus) -> Result<()>;

/// The sessions so far, and what the user is to be told of them.
#[derive(Default)]
pub(super) struct Corpus {
    pub scripts: Scripts,
    /// The blocks of Weka traces whose ids hold across files, by their size.
    pub global_blocks: HashMap<u32, BlockIndex>,
    /// The arrivals of a file of real prompts, if each has a time.
    pub arrivals: Vec<TraceRow>,
    /// The input tokens that the recorded server had in its cache, and all of them, where the trace says.
    pub recorded_hits: Option<[u64; 2]>,
    requests: usize,
    unread: Unread,
    /// How many rows have each flaw, and the file and row of the first.
    flaws: BTreeMap<TraceFlaw, (u64, String, u64)>,
    /// Each is said once, of the first file that it holds for.
    notes: BTreeMap<&'static str, PathBuf>,
}

impl Corpus {
    /// Adds a session of a file, unless it has no request.
    pub fn add(&mut self, input: &Input, mut script: Script) -> Result<()> {
        self.requests += script.steps.len();
        if self.requests > MAX_REQUESTS {
            return Err(input.error("with it the sessions have more than 20,000,000 requests. Give fewer"));
        } else if script.steps.is_empty() {
            self.note(input, "a session with no request is left out");
            return Ok(());
        }
        let file = input.path.to_string_lossy();
        let same = self.scripts.sessions.last().filter(|last| *last.file == *file);
        script.file = same.map_or_else(|| file.into(), |last| last.file.clone());
        if script.agents.is_empty() {
            script.agents.push(Agent::default());
        }
        self.scripts.sessions.push(script);
        Ok(())
    }

    pub fn flaw(&mut self, flaw: TraceFlaw, input: &Input, row: u64) {
        self.flaws.entry(flaw).or_insert_with(|| (0, file_name(&input.path), row)).0 += 1;
    }

    pub fn note(&mut self, input: &Input, note: &'static str) {
        self.notes.entry(note).or_insert_with(|| input.path.clone());
    }

    /// A request's recorded lengths as a step holds them.
    pub fn lengths(&mut self, file: &Input, input: u32, output: u32) -> (u32, Option<u32>) {
        if input == 0 {
            self.note(file, "a prompt of 0 tokens is sent as 1 token");
        } else if output == 0 {
            self.note(
                file,
                "a reply of 0 tokens is asked for as 1 token, which a dry run's total leaves out",
            );
        }
        (input.max(1), Some(output))
    }

    /// Names the keys that are not among the words of `known` and may matter.
    pub fn account<'a>(
        &mut self,
        reader: &Reader,
        entries: impl IntoIterator<Item = (&'a String, &'a serde_json::Value)>,
        known: &str,
    ) {
        for (key, value) in entries {
            if !is_among(key, known)
                && !reader.options.ignores(key)
                && json::text(value).is_some_and(|text| !Name::new(key).is_harmless(&text))
            {
                self.unread.add(key);
            }
        }
    }

    /// The sessions in order of their start, or `None` if there are none. The reader is given the doubts.
    pub fn finish(self, reader: &mut Reader) -> Option<Arc<Scripts>> {
        for (flaw, (rows, file, first)) in self.flaws {
            reader.caveats.push(Caveat::FlawedTrace { flaw, file, rows, first });
        }
        self.notes.iter().for_each(|(note, path)| reader.note(path, note));
        let mut scripts = self.scripts;
        let first = scripts.sessions.iter().map(|session| session.start).min()?;
        for session in &mut scripts.sessions {
            session.start = session.start.zip(first).map(|(start, first)| start - first);
        }
        scripts.sessions.sort_by_key(|session| session.start);
        Some(Arc::new(scripts))
    }

    /// A trace whose arrivals are the sessions' first requests, or without `is_replayed` all their requests.
    fn into_contents(mut self, reader: &mut Reader, path: &Path, is_replayed: bool) -> Contents {
        reader.account(path, std::mem::take(&mut self.unread));
        if let Some([cached, input]) = self.recorded_hits.filter(|&[_, input]| is_replayed && input > 0) {
            let note = format!(
                "when it was recorded, {} of its {} input tokens ({}) were cached. A replay starts with an empty \
                 cache and repeats no reply, so its ideal hit share is lower",
                words::whole(cached),
                words::whole(input),
                words::percent(cached as f64 / input as f64)
            );
            reader.note(path, note);
        }
        let (arrivals, requests) = (std::mem::take(&mut self.arrivals), self.requests);
        let Some(scripts) = self.finish(reader) else { return Vec::new().into() };
        let rows = scripts.sessions.iter().flat_map(|session| {
            let row = |step: &Step| TraceRow {
                number: step.row as u32,
                at: session.start.unwrap_or(Nanos::ZERO),
                input: Some(step.input),
                output: step.output.map(|tokens| if is_replayed { tokens.max(1) } else { tokens }),
                ..TraceRow::default()
            };
            session.steps.iter().take(if is_replayed { 1 } else { usize::MAX }).map(row)
        });
        let rows = if is_replayed && arrivals.len() == requests { arrivals } else { rows.collect() };
        let is_timed = scripts.sessions[0].start.is_some();
        Contents { is_timed, scripts: is_replayed.then_some(scripts), ..rows.into() }
    }
}

impl Reader {
    /// A file in one of the formats that only hold sessions. `None` for any other.
    pub(super) fn sessions_of_file(&mut self, input: &Input, is_replayed: bool) -> Result<Option<Contents>> {
        let Some(read) = self.format_of(input)? else { return Ok(None) };
        let mut corpus = Corpus::default();
        read(self, input, &mut corpus)?;
        Ok(Some(corpus.into_contents(self, &input.path, is_replayed)))
    }

    /// The sessions of a folder's files, in the order of their names. `None` if it holds none.
    pub(super) fn sessions_of_folder(
        &mut self,
        folder: &Path,
        is_replayed: bool,
    ) -> Result<Option<Contents>> {
        let paths = entries(folder)?;
        let open = |reader: &Self, path: &Path| Input::open(path, reader.options.encoding);
        let any = |holds: &dyn Fn(&Input) -> bool| {
            paths.iter().any(|path| path.is_file() && open(self, path).is_ok_and(|input| holds(&input)))
        };
        let has_sessions = any(&|input| self.format_of(input).is_ok_and(|read| read.is_some()))
            || is_replayed
                && !any(&|input| recognise::tool(input).is_ok_and(|tool| tool.is_some()))
                && any(&|input| table::has_sessions(input, self));
        if !has_sessions {
            return Ok(None);
        }
        let (earlier, mut corpus, mut left_out) = (self.digests.len(), Corpus::default(), Vec::new());
        for path in &paths {
            let input = if path.is_dir() { None } else { Some(open(self, path)?) };
            let Some(input) =
                input.filter(|input| !["md", "txt", ""].contains(&&*input.extension()) || is_json(input))
            else {
                left_out.push(file_name(path));
                continue;
            };
            if let Some(read) = self.format_of(&input)? {
                self.read_input(input, |reader, input| read(reader, input, &mut corpus))?;
            } else if table::has_sessions(&input, self) {
                self.read_input(input, |reader, input| reader.add_table(input, &mut corpus))?;
            } else {
                // A trace that was cut short must not pass for some other file.
                if is_json(&input) {
                    json::each(&input, &mut |_, _| Ok(()))?;
                }
                left_out.push(file_name(path));
            }
        }
        if !left_out.is_empty() {
            let more = if left_out.len() > 5 { ", …" } else { "" };
            left_out.truncate(5);
            self.note(
                folder,
                format!("what is not a file of sessions is left out ({}{more})", left_out.join(", ")),
            );
        }
        let digest =
            self.digests[earlier..].iter().fold(Sha256::new(), |all, file| all.chain_update(&file.1));
        self.digests.insert(earlier, (folder.into(), hex(digest)));
        Ok(Some(corpus.into_contents(self, folder, is_replayed)))
    }

    fn format_of(&self, input: &Input) -> Result<Option<Read>> {
        if !is_json(input) {
            return Ok(None);
        } else if weka::begins(&input.first_text(HEAD)?) {
            return Ok(Some(weka::read));
        }
        // Broken JSON is left to the reader of tables, which reports its place.
        let Some(Ok((_, first))) = records(input).ok().and_then(|mut all| all.next()) else {
            return Ok(None);
        };
        Ok(if tracelab::is_round(&first) { Some(tracelab::read) } else { messages::reader_for(&first, self) })
    }
}

/// A file's objects with their numbers, but for one that describes the file.
pub(super) fn records(input: &Input) -> Result<impl Iterator<Item = Result<(u64, Object)>> + '_> {
    let describes_file = |object: &Object| object.get("_type").is_some_and(|it| it == "dataset_metadata");
    let objects = numbered_objects(input, |_| true)?;
    Ok(objects.filter(move |record| !record.as_ref().is_ok_and(|(_, object)| describes_file(object))))
}

pub(super) fn is_json(input: &Input) -> bool {
    input.kind().is_ok_and(|kind| kind == Kind::Json)
}

/// The files and folders in a folder that are not hidden, in the order of their names.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let refuse = |cause| Error::new(folder.display(), format!("{cause}. Check the path"));
    let paths = folder.read_dir().map_err(refuse)?.take(MAX_FILES + 1).map(|entry| Ok(entry?.path()));
    let mut paths: Vec<_> = paths.collect::<std::io::Result<_>>().map_err(refuse)?;
    if paths.len() > MAX_FILES {
        return Err(Error::new(folder.display(), "it holds more than 100,000 files. Split it"));
    }
    paths.retain(|path| !file_name(path).starts_with('.') && (path.is_file() || path.is_dir()));
    paths.sort();
    Ok(paths)
}
