//! The entry point for every kind of file. Each kind adds its method to `Reader` in its own module.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ledger::{Caveat, Nanos, SourceFile};
use serde_json::Value;
use sha2::{Digest, Sha256};
use workload::Tokenizer;

use crate::columns::Unread;
use crate::input::hex;
use crate::production::{Assumption, Sampling};
use crate::stream::{Hashed, Hasher};
use crate::{DateOrder, DecimalMark, Filter, Input, Result, json};

/// What the user says about a file that the file does not say itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Pairs of a field and the column that holds it, or of `status.VALUE` or `quality.VALUE` and its meaning.
    pub map: Vec<(String, String)>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// The offset of date-times that name no zone.
    pub utc_offset: Nanos,
    /// The fields or columns whose values become each task's `labels`, in this order.
    pub by: Vec<String>,
    /// Only the requests that pass all of these are read.
    pub filters: Vec<Filter>,
    /// Which requests have a production record, and what else the user knows of their source.
    pub sampling: Option<Sampling>,
    pub assumptions: Vec<Assumption>,
}

/// Reads files, and remembers the digest of each.
#[derive(Default)]
pub struct Reader {
    pub(crate) options: Options,
    pub(crate) digests: Vec<(PathBuf, String)>,
    /// If present, a large production log is hashed by XXH128 in place of SHA-256, and listed here.
    pub quickly_hashed: Option<Vec<PathBuf>>,
    /// What the user should know about the prompts and traces that were read.
    pub notes: Vec<String>,
    /// It counts the real messages of a trace, whose lengths are otherwise estimated.
    pub tokenizer: Option<Arc<Tokenizer>>,
    /// The largest image or audio file that a dataset may hold, if it is not the usual.
    pub max_file_bytes: Option<u64>,
    pub caveats: Vec<Caveat>,
    unread: BTreeMap<PathBuf, Unread>,
}

impl Reader {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Each file that was read, and its SHA-256.
    pub fn into_digests(self) -> Vec<(PathBuf, String)> {
        self.digests
    }

    /// Records the digest of a file that something else reads.
    pub fn digest(&mut self, path: &Path) -> Result<()> {
        self.read(path, |_, _| Ok(()))
    }

    /// The hash of a file that was [`Self::quickly_hashed`].
    pub fn xxh128(path: &Path) -> Result<String> {
        let input = Input::open(path, None)?;
        let hashed = Hashed::new(input.stored()?, Hasher::Xxh128(Box::default()));
        hashed.finish().map_err(|cause| input.unreadable(cause))
    }

    /// How the prompts and traces that were read may differ from what their files meant.
    pub fn caveats(&self) -> Vec<Caveat> {
        let unread = self.unread.iter().filter_map(|(path, unread)| unread.caveat(file_name(path)));
        unread.chain(self.caveats.iter().cloned()).collect()
    }

    /// Records the columns that one reading of a file left unread.
    pub(crate) fn account(&mut self, path: &Path, unread: Unread) {
        self.unread.entry(path.into()).and_modify(|earlier| earlier.narrow_to(&unread)).or_insert(unread);
    }

    pub(crate) fn note(&mut self, path: &Path, note: impl std::fmt::Display) {
        self.notes.push(format!("{}: {note}", path.display()));
    }

    /// One digest for the files from this index on.
    pub(crate) fn digest_since(&self, index: usize) -> String {
        match &self.digests[index..] {
            [(_, only)] => only.clone(),
            all => hex(all.iter().fold(Sha256::new(), |sum, (_, digest)| sum.chain_update(digest))),
        }
    }

    /// Describes the file that has this index among the digests.
    pub(crate) fn source(&self, index: usize, rows: usize) -> SourceFile {
        let (path, sha256) = self.digests[index].clone();
        SourceFile { path: path.display().to_string(), sha256, tasks_sha256: None, rows: rows as u64 }
    }

    pub(crate) fn read<T>(
        &mut self,
        path: &Path,
        parse: impl FnOnce(&mut Self, &Input) -> Result<T>,
    ) -> Result<T> {
        self.read_input(Input::open(path, self.options.encoding)?, parse)
    }

    /// Parses a file while another thread hashes it, unless it is small. Its digest goes before those of any files that `parse` reads.
    pub(crate) fn read_input<T>(
        &mut self,
        input: Input,
        parse: impl FnOnce(&mut Self, &Input) -> Result<T>,
    ) -> Result<T> {
        let index = self.digests.len();
        let (parsed, digest) = std::thread::scope(|scope| {
            if input.is_small() {
                return (parse(self, &input), input.digest());
            }
            let digest = scope.spawn(|| input.digest());
            (parse(self, &input), digest.join().expect("hashing does not panic"))
        });
        self.digests.insert(index, (input.path, digest?));
        parsed
    }

    /// The JSON file beside `input` whose name ends in `other_end` where its own ends in `own_end`, or else null.
    pub(crate) fn sibling(&mut self, input: &Input, own_end: &str, other_end: &str) -> Result<Value> {
        let name = input.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let Some(stem) = name.trim_end_matches(".gz").strip_suffix(own_end) else { return Ok(Value::Null) };
        let paths = ["", ".gz"].map(|end| input.path.with_file_name(format!("{stem}{other_end}{end}")));
        let Some(path) = paths.into_iter().find(|path| path.is_file()) else { return Ok(Value::Null) };
        self.read(&path, |_, sibling| json::last(sibling))
    }
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
