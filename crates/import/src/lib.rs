//! The files that users bring. Internal to `goodput`: no API here is stable.
//!
//! A reader gives the same result for a file however it was saved, or stops with the place and the fix.
//! It guesses only where it says so, and drops no row silently. It computes no figure.

mod batches;
mod claim;
mod dataset;
mod dates;
mod input;
mod json;
mod limits;
mod manifests;
mod number;
mod power;
mod recognise;
mod requests;
mod table;
mod tools;
mod trace;
mod verdicts;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ledger::{Log, Nanos, SourceFile, Task};

pub use dataset::{Grading, STARTER_TASKS};
pub use dates::DateOrder;
pub use input::encoding_named;
pub use number::DecimalMark;
pub use verdicts::Verdicts;

use crate::input::Input;

/// It names the file, the place in it, and the fix.
#[derive(Debug)]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(place: impl Display, problem: impl Display) -> Self {
        Self(format!("{place}: {problem}"))
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// What the user says of a file that does not say it itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Fields and the columns that hold them, and `status.VALUE` or `quality.VALUE` and what it means.
    pub map: Vec<(String, String)>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// Of date-times that name no zone.
    pub utc_offset: Nanos,
}

/// Reads files, and remembers the digest of each.
#[derive(Default)]
pub struct Reader {
    options: Options,
    digests: Vec<(PathBuf, String)>,
    /// What the user should know of the prompts and traces that were read.
    pub notes: Vec<String>,
}

/// A log whose times count from its first measured task.
pub struct Imported {
    pub log: Log,
    tasks: Tasks,
}

enum Tasks {
    Whole(Vec<Task>),
    /// A table may have millions of rows, so they are kept small.
    Rows(Box<requests::Rows>),
}

impl Imported {
    pub fn each_task(self, visit: impl FnMut(&mut Task)) {
        match self.tasks {
            Tasks::Whole(mut tasks) => tasks.iter_mut().for_each(visit),
            Tasks::Rows(rows) => rows.each_task(visit),
        }
    }
}

impl Reader {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Each file that was read, and its SHA-256.
    pub fn into_digests(self) -> Vec<(PathBuf, String)> {
        self.digests
    }

    /// Records a file that something else reads.
    pub fn digest(&mut self, path: &Path) -> Result<()> {
        self.read(path, |_, _| Ok(()))
    }

    /// A file of so many rows, which was the first to be read since there were `earlier` digests.
    fn source(&self, earlier: usize, rows: usize) -> SourceFile {
        let (path, sha256) = self.digests[earlier].clone();
        SourceFile { path: path.display().to_string(), sha256, tasks_sha256: None, rows: rows as u64 }
    }

    fn read<T>(&mut self, path: &Path, parse: impl FnOnce(&mut Self, &Input) -> Result<T>) -> Result<T> {
        self.read_input(Input::open(path, self.options.encoding)?, parse)
    }

    fn read_input<T>(
        &mut self,
        input: Input,
        parse: impl FnOnce(&mut Self, &Input) -> Result<T>,
    ) -> Result<T> {
        let place = self.digests.len();
        let (parsed, digest) = std::thread::scope(|scope| {
            let digest = scope.spawn(|| input.digest());
            (parse(self, &input), digest.join().expect("hashing does not panic"))
        });
        self.digests.insert(place, (input.path, digest?));
        parsed
    }
}
