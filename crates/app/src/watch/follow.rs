//! Follows a file as it grows, is renamed away, or is copied and truncated.
//!
//! A place in a file is known by the bytes around it, and not by the file's name or number. So it is found again in
//! a rotated copy, and a file that was truncated and has grown back is not taken for the old one.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use ledger::Nanos;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::lines::{Chunk, Lines};

const READ_BYTES: usize = 256 << 10;
/// How much of a file's start, and of what lies before a place, identifies that place.
const MARK_BYTES: u64 = 2048;
/// A renamed file is read until it has been quiet for this long, since its writer may not have moved on yet.
const LINGER: Nanos = Nanos::from_secs(60);
const COMPRESSED: [&str; 4] = [".gz", ".zst", ".xz", ".bz2"];

/// How far a file has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    offset: u64,
    digest: u64,
    /// An empty start is in every file. So it has a time too, after which any rotated file is unread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Nanos>,
}

/// The file at a path, and any earlier ones that are still being read.
pub struct Follower {
    path: PathBuf,
    longest: usize,
    /// From the oldest.
    rotated: VecDeque<Tail>,
    current: Option<Tail>,
    /// When a file was last opened or closed. What was written before it is read, or is in an open file.
    changed_at: Nanos,
    is_new: bool,
    /// A file went away before it was known to be read to its end.
    pub has_lost_its_place: bool,
}

/// One open file.
struct Tail {
    file: File,
    /// Where the next read begins, and where the last whole line ends.
    read: Mark,
    done: Mark,
    lines: Lines,
    grew_at: Nanos,
}

impl Follower {
    /// Takes up at `marks`, in the file or in its rotated copies. With none, it begins at the file's start.
    pub fn new(path: &Path, longest: usize, marks: &[Mark], now: Nanos) -> Self {
        let mut follower = Self {
            path: path.into(),
            longest,
            rotated: VecDeque::new(),
            current: None,
            changed_at: now,
            is_new: true,
            has_lost_its_place: false,
        };
        let mut read_until = None;
        for (index, mark) in marks.iter().enumerate() {
            read_until = match File::open(path).ok().filter(|file| mark.is_in(file)) {
                _ if mark.offset == 0 => mark.since.or(read_until),
                Some(file) => {
                    follower.current = Some(Tail::new(file, mark.clone(), longest, now));
                    None
                }
                None => follower.find_copy(mark, index + 1 == marks.len(), now),
            };
        }
        if let Some(time) = read_until {
            follower.add_later_copies(time, now);
            follower.has_lost_its_place |= !follower.later_copies(time, &COMPRESSED).is_empty();
        }
        follower
    }

    /// Where to take up after a restart, once every chunk so far has been saved.
    pub fn marks(&self) -> Vec<Mark> {
        let current = self.current.as_ref().map(|tail| tail.done.clone()).filter(|mark| mark.offset > 0);
        let current = current.unwrap_or(Mark { since: Some(self.changed_at), ..Mark::START });
        self.rotated.iter().map(|tail| tail.done.clone()).chain([current]).collect()
    }

    /// The next lines, or `None` if nothing has been added.
    pub fn poll(&mut self, now: Nanos) -> io::Result<Option<Chunk>> {
        // The place is saved with each chunk, and is worth saving before any line has come.
        if std::mem::take(&mut self.is_new) {
            return Ok(Some(Chunk::default()));
        }
        for tail in &mut self.rotated {
            if let Some(chunk) = tail.next(now)? {
                return Ok(Some(chunk));
            }
        }
        if let Some(mut quiet) = self.rotated.pop_front_if(|tail| now - tail.grew_at > LINGER) {
            self.changed_at = now;
            return Ok(Some(quiet.lines.finish()));
        }
        let named = match fs::metadata(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let Some(tail) = &mut self.current else {
            if named.is_none() {
                return Ok(None);
            }
            self.current = Some(Tail::new(File::open(&self.path)?, Mark::START, self.longest, now));
            self.changed_at = now;
            return Ok(Some(Chunk::default()));
        };
        let own = tail.file.metadata()?;
        if named.is_some_and(|named| !is_same(&named, &own)) {
            tail.grew_at = now;
            self.rotated.extend(self.current.take());
            self.add_later_copies(modified(&own), now);
        } else if tail.read.is_in(&tail.file) {
            return tail.next(now);
        } else {
            let done = tail.done.clone();
            self.current = None;
            if let Some(time) = self.find_copy(&done, true, now) {
                self.add_later_copies(time, now);
            }
        }
        Ok(Some(Chunk::default()))
    }

    /// Goes on from `mark` in the file beside ours that has it, and returns when that was last written. `is_latest` if
    /// no later file has been read.
    fn find_copy(&mut self, mark: &Mark, is_latest: bool, now: Nanos) -> Option<Nanos> {
        let stem = self.path.file_stem().unwrap_or_default().as_encoded_bytes();
        let copies = self.siblings(|name| name.starts_with(stem)).into_iter();
        let Some((file, found)) = copies.rev().find(|(file, _)| mark.offset > 0 && mark.is_in(file)) else {
            self.has_lost_its_place |= is_latest && mark.offset > 0;
            return None;
        };
        self.rotated.push_back(Tail::new(file, mark.clone(), self.longest, now));
        Some(modified(&found))
    }

    fn add_later_copies(&mut self, after: Nanos, now: Nanos) {
        for file in self.later_copies(after, &[""]) {
            self.rotated.push_back(Tail::new(file, Mark::START, self.longest, now));
        }
    }

    /// The unread files that were written after a time and then rotated, such as `a.log.1`, `a.log-20260301` and the
    /// collector's `a-2026-03-01T14-00-00.000.log`, with one of these endings.
    fn later_copies(&self, after: Nanos, endings: &[&str]) -> Vec<File> {
        let own = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let (stem, extension) = own.split_at(self.path.file_stem().unwrap_or_default().len());
        let is_rotated = |name: &[u8]| {
            let is_number =
                |rest: &[u8]| rest.iter().all(|byte| byte.is_ascii_digit() || b".-_T".contains(byte));
            // With fewer digits than a date, it is more likely the log of another process.
            let is_date =
                |part: &[u8]| is_number(part) && part.iter().filter(|it| it.is_ascii_digit()).count() >= 8;
            name.strip_prefix(own).is_some_and(is_number)
                || name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(extension)).is_some_and(is_date)
        };
        let is_named =
            |name: &[u8]| endings.iter().filter_map(|it| name.strip_suffix(it.as_bytes())).any(is_rotated);
        let is_open = |found: &Metadata| {
            self.rotated.iter().any(|tail| tail.file.metadata().is_ok_and(|open| is_same(&open, found)))
        };
        let later = self
            .siblings(is_named)
            .into_iter()
            .filter(|(_, found)| modified(found) > after && !is_open(found));
        later.map(|(file, _)| file).collect()
    }

    /// The other ordinary files in the folder that have such a name, from the oldest.
    fn siblings(&self, is_named: impl Fn(&[u8]) -> bool) -> Vec<(File, Metadata)> {
        let folder = self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let own = fs::metadata(&self.path).ok();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let open = |entry: fs::DirEntry| {
            let found = fs::metadata(entry.path()).ok().filter(Metadata::is_file)?;
            own.as_ref().is_none_or(|own| !is_same(own, &found)).then_some(())?;
            Some((File::open(entry.path()).ok()?, found))
        };
        let mut files: Vec<_> =
            entries.filter(|entry| is_named(entry.file_name().as_encoded_bytes())).filter_map(open).collect();
        files.sort_by_key(|(_, found)| found.modified().ok());
        files
    }
}

impl Tail {
    fn new(file: File, mark: Mark, longest: usize, now: Nanos) -> Self {
        Self { file, read: mark.clone(), done: mark, lines: Lines::new(longest), grew_at: now }
    }

    fn next(&mut self, now: Nanos) -> io::Result<Option<Chunk>> {
        let (from, mut bytes) = (self.read.offset, vec![0; READ_BYTES]);
        let count = self.file.read_at(&mut bytes, from)?;
        // The file may be truncated at any moment. These marks are of the old text only if the last one still holds.
        let ends = memchr::memrchr2(b'\n', b'\r', &bytes[..count]).map(|last| from + last as u64 + 1);
        let (read, done) =
            (Mark::at(&self.file, from + count as u64), ends.map(|end| Mark::at(&self.file, end)));
        let (Some(read), true) = (read, count > 0 && self.read.is_in(&self.file)) else { return Ok(None) };
        let mut chunk = self.lines.push(&bytes[..count]);
        (self.read, self.grew_at) = (read, now);
        if count < READ_BYTES && self.lines.holds_a_record() {
            chunk.text.extend(self.lines.finish().text);
            self.done = self.read.clone();
        } else if let Some(done) = done.flatten() {
            self.done = done;
        }
        Ok(Some(chunk))
    }
}

impl Mark {
    const START: Self = Self { offset: 0, digest: 0, since: None };

    /// `None` if the file is shorter.
    fn at(file: &File, offset: u64) -> Option<Self> {
        let length = offset.min(MARK_BYTES);
        let (mut bytes, mut hash) = (vec![0; length as usize], Sha256::new());
        for from in [0, offset - length] {
            file.read_exact_at(&mut bytes, from).ok()?;
            hash.update(&bytes);
        }
        Some(Self { offset, digest: u64::from_le_bytes(*hash.finalize().first_chunk()?), since: None })
    }

    fn is_in(&self, file: &File) -> bool {
        self.offset == 0 || Self::at(file, self.offset).as_ref() == Some(self)
    }
}

fn modified(file: &Metadata) -> Nanos {
    Nanos(file.mtime().saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec()))
}

fn is_same(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::{Duration, SystemTime};

    use super::*;

    struct Log(tempfile::TempDir);

    impl Log {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn at(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn append(&self, name: &str, text: &str) -> File {
            let mut file = File::options().create(true).append(true).open(self.at(name)).unwrap();
            file.write_all(text.as_bytes()).unwrap();
            file
        }

        fn follow(&self, marks: &[Mark]) -> Follower {
            Follower::new(&self.at("a.log"), 100, marks, Nanos::ZERO)
        }
    }

    fn drain(follower: &mut Follower, seconds: i64) -> String {
        let chunks: Vec<_> =
            std::iter::from_fn(|| follower.poll(Nanos::from_secs(seconds)).unwrap()).collect();
        Vec::from_iter(chunks.iter().flat_map(Chunk::lines).map(String::from_utf8_lossy)).join(" ")
    }

    #[test]
    fn a_line_waits_for_its_end_unless_it_is_a_whole_record() {
        let log = Log::new();
        let mut follower = log.follow(&[]);
        assert_eq!(drain(&mut follower, 0), "", "the file does not exist yet");
        log.append("a.log", "1\n{\"a\":{}");
        assert_eq!(drain(&mut follower, 0), "1");
        assert_eq!(drain(&mut log.follow(&follower.marks()), 0), "");
        log.append("a.log", "}");
        assert_eq!(drain(&mut log.follow(&follower.marks()), 0), "{\"a\":{}}");
        assert_eq!(drain(&mut follower, 0), "{\"a\":{}}");
        log.append("a.log", "\n3\n");
        assert_eq!(drain(&mut follower, 0), "3");
    }

    #[test]
    fn a_renamed_file_is_read_for_as_long_as_its_writer_keeps_it() {
        let log = Log::new();
        log.append("a.log", "1\n");
        let mut follower = log.follow(&[]);
        assert_eq!(drain(&mut follower, 0), "1");
        log.append("a.log", "2\n");
        fs::rename(log.at("a.log"), log.at("a.log.1")).unwrap();
        log.append("a.log", "3\n");
        assert_eq!(drain(&mut follower, 100), "2 3");
        log.append("a.log.1", "4\n5");
        assert_eq!(drain(&mut log.follow(&follower.marks()), 0), "4");
        assert_eq!(drain(&mut follower, 130), "4");
        assert_eq!((drain(&mut follower, 200), follower.marks().len()), ("5".into(), 1));
    }

    #[test]
    fn a_truncated_file_is_finished_from_its_copy_even_if_it_has_grown_back() {
        let log = Log::new();
        log.append("a.log", "1\n2");
        let mut follower = log.follow(&[]);
        assert_eq!(drain(&mut follower, 0), "1");
        log.append("a.log", "2\n3\n");
        fs::copy(log.at("a.log"), log.at("a.log.1")).unwrap();
        fs::write(log.at("a.log"), "4\n5\n6\n7\n").unwrap();
        assert_eq!((drain(&mut follower, 0), follower.has_lost_its_place), ("22 3 4 5 6 7".into(), false));
        fs::write(log.at("a.log"), "8\n").unwrap();
        assert_eq!((drain(&mut follower, 0), follower.has_lost_its_place), ("8".into(), true));
    }

    #[test]
    fn a_restart_reads_what_was_rotated_meanwhile_and_nothing_older() {
        let log = Log::new();
        log.append("a.log", "1\n");
        let mut follower = log.follow(&[]);
        drain(&mut follower, 0);
        fs::rename(log.at("a.log"), log.at("a.log.2")).unwrap();
        let files = [
            ("a.log.3", "0\n"),
            ("a.log.2", "2\n"),
            ("a.log.1", "3\n"),
            ("a.log.old", "x\n"),
            ("a-2.log", "x\n"),
            ("a-2026-03-01T14-00-00.000.log", "4\n"),
            ("a.log", "5\n"),
        ];
        for (second, (name, text)) in (0..).zip(files) {
            log.append(name, text)
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second))
                .unwrap();
        }
        assert_eq!(drain(&mut log.follow(&follower.marks()), 0), "2 3 4 5");
    }

    #[test]
    fn a_restart_reads_what_was_rotated_after_an_empty_file_and_misses_what_was_compressed() {
        let (log, at) = (Log::new(), |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second));
        log.append("a.log.3", "0\n").set_modified(at(5)).unwrap();
        log.append("a.log", "");
        let mut follower = log.follow(&[]);
        assert_eq!(drain(&mut follower, 10), "");
        log.append("a.log", "1\n").set_modified(at(15)).unwrap();
        fs::rename(log.at("a.log"), log.at("a.log.2")).unwrap();
        log.append("a.log", "2\n");
        let mut restarted = log.follow(&follower.marks());
        assert_eq!((drain(&mut restarted, 20), restarted.has_lost_its_place), ("1 2".into(), false));
        log.append("a.log.1.gz", "x").set_modified(at(16)).unwrap();
        assert!(log.follow(&follower.marks()).has_lost_its_place);
    }
}
