//! `failures.jsonl`: a bounded sample of failed attempts, each with its request and the server's raw reply.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Ending, Error, FaultKind, Result};

pub const FAILURES_FILE: &str = "failures.jsonl";

/// The most attempts that are kept of one kind of failure and HTTP status, and in all.
const OF_EACH_KIND: u32 = 5;
const IN_ALL: u32 = 50;
/// More than those attempts can take.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// One failed attempt as it was on the wire, with secrets masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub task: String,
    pub attempt: u32,
    /// Null for gRPC. A form is shown as JSON, without its file.
    pub request: Option<HttpRequest>,
    /// The reply's status line, headers and body. The middle of a long one is left out.
    pub response: String,
}

/// A POST request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpRequest {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// Decides which failed attempts are kept: the first few of each kind.
#[derive(Default)]
pub struct FailureSample {
    kept: HashMap<(FaultKind, Option<u16>), u32>,
}

impl FailureSample {
    /// Counts the attempt as kept, if there is room for it. One that the run itself stopped is no failure.
    pub fn admits(&mut self, ending: &Ending) -> bool {
        let Some(kind) = ending.error.as_ref().map(|fault| fault.kind) else { return false };
        if kind == FaultKind::Stopped || self.kept.values().sum::<u32>() >= IN_ALL {
            return false;
        }
        let kept = self.kept.entry((kind, ending.http_status)).or_default();
        let has_room = *kept < OF_EACH_KIND;
        *kept += u32::from(has_room);
        has_room
    }
}

impl Exchange {
    /// Adds it to the file in a run's folder.
    pub(crate) fn append_to(&self, folder: &Path) -> io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        File::options().create(true).append(true).open(folder.join(FAILURES_FILE))?.write_all(line.as_bytes())
    }

    /// Those of a run. No metric depends on them, so a line that a kill or a full disk cut short is passed over.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let (path, mut bytes) = (folder.join(FAILURES_FILE), Vec::new());
        if path.is_file() {
            let read = File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
            read.map_err(Error::reading(&path))?;
        }
        Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fault;

    #[test]
    fn five_of_each_status_are_kept_and_fifty_in_all() {
        let failed = |status| Ending {
            error: Some(Fault::new(FaultKind::Http, "")),
            http_status: Some(status),
            ..Ending::default()
        };
        let mut sample = FailureSample::default();
        assert!(!sample.admits(&Ending::default()));
        assert_eq!((0..9).filter(|_| sample.admits(&failed(429))).count(), 5);
        assert_eq!((500..600).filter(|&status| sample.admits(&failed(status))).count(), 45);
    }
}
