//! The folder of `watch --out`: numbered files that records are only ever appended to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use import::production::{Record, Saved};
use ledger::{FolderLock, Nanos};
use serde_json::Value;

use crate::{Error, Result};

const PREFIX: &str = "records-";
const SUFFIX: &str = ".jsonl";
/// Only whole files are removed, so each holds at most this much, and at most a tenth of what is kept.
const FILE_TIME: Nanos = Nanos::from_secs(3600);
const FILE_BYTES: u64 = 64 << 20;
const RECORDS_A_LINE: usize = 1000;

/// Where records are kept, and how many.
#[derive(Clone)]
pub struct Retention {
    pub folder: PathBuf,
    pub time: Nanos,
    pub bytes: u64,
}

/// An open folder.
pub struct Store {
    retention: Retention,
    fields: Vec<String>,
    /// From the oldest. The last is the one that `open` writes.
    parts: Vec<Part>,
    open: Option<(File, Nanos)>,
    /// How far the followed file has been read. Each file begins with it, so that no removal loses it.
    place: Option<Value>,
    is_synced: bool,
    _lock: FolderLock,
}

struct Part {
    number: u64,
    bytes: u64,
    /// When its last records came. `None` if it has none.
    latest: Option<Nanos>,
}

impl Store {
    /// Opens the folder, and gives `replay` what it holds and is still to be kept, in the order in which that came.
    pub fn open(
        retention: Retention,
        options: &import::Options,
        now: Nanos,
        mut replay: impl FnMut(Nanos, u64, Vec<Record>),
    ) -> Result<Self> {
        let folder = retention.folder.clone();
        let (_lock, numbers) = (FolderLock::take(&folder)?, numbers_in(&folder));
        let is_shown = |entry: &fs::DirEntry| {
            entry.path().is_file() && !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        if numbers.is_empty()
            && fs::read_dir(&folder).into_iter().flatten().flatten().any(|entry| is_shown(&entry))
        {
            refuse!("{} holds other files. Give --out a new or an empty folder", folder.display());
        }
        let fields = Saved::fields_of(options);
        let mut store =
            Self { retention, fields, parts: Vec::new(), open: None, place: None, is_synced: true, _lock };
        for number in numbers {
            let path = path_of(&folder, number);
            let part = store
                .read(number, options, now, &mut replay)
                .map_err(|cause| Error::in_file(&path, cause))?;
            store.parts.push(part);
        }
        store.begin(now).and_then(|()| store.tidy(now)).map_err(|cause| Error::in_file(&folder, cause))?;
        Ok(store)
    }

    pub fn place(&self) -> Option<&Value> {
        self.place.as_ref()
    }

    /// Once it returns, the records outlive the process. If it fails, none of them is kept.
    pub fn append(
        &mut self,
        now: Nanos,
        records: &[Record],
        malformed: u64,
        place: Option<Value>,
    ) -> io::Result<()> {
        let is_full = |part: &Part| part.bytes >= FILE_BYTES.min(self.retention.bytes / 10);
        if self.open.is_none() || self.parts.last().is_none_or(is_full) {
            self.begin(now)?;
            self.remove_old(now)?;
        }
        let (mut text, (most, last)) =
            (Vec::new(), records.split_at(records.len().saturating_sub(1) / RECORDS_A_LINE * RECORDS_A_LINE));
        most.chunks(RECORDS_A_LINE).for_each(|some| Saved::new(now, &self.fields, some).write(&mut text));
        // The place comes last. If a kill leaves it out, the lines are read again, and are known as repeats.
        let mut saved = Saved::new(now, &self.fields, last);
        (saved.malformed, saved.place) = (malformed, place.clone());
        saved.write(&mut text);
        self.write(&text, Some(now))?;
        self.place = place.or(self.place.take());
        Ok(())
    }

    /// Removes old files, and puts the latest on the disk, where it also outlives a loss of power.
    pub fn tidy(&mut self, now: Nanos) -> io::Result<()> {
        let longest = FILE_TIME.min(self.retention.time.scaled(0.1));
        let has_records = self.parts.last().is_some_and(|part| part.latest.is_some());
        if self.open.as_ref().is_none_or(|&(_, began)| has_records && now - began >= longest) {
            // Space that is freed first may be what a full disk needs.
            self.remove_old(now)?;
            self.begin(now)?;
        }
        self.sync()?;
        self.remove_old(now)
    }

    fn sync(&mut self) -> io::Result<()> {
        if let Some((file, _)) = self.open.as_ref().filter(|_| !self.is_synced) {
            file.sync_data()?;
            self.is_synced = true;
        }
        Ok(())
    }

    fn remove_old(&mut self, now: Nanos) -> io::Result<()> {
        let mut bytes: u64 = self.parts.iter().map(|part| part.bytes).sum();
        let mut at = 0;
        while at + 1 < self.parts.len() {
            let part = &self.parts[at];
            if bytes <= self.retention.bytes
                && part.latest.is_some_and(|latest| now - latest <= self.retention.time)
            {
                at += 1;
                continue;
            }
            match fs::remove_file(path_of(&self.retention.folder, part.number)) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => bytes -= self.parts.remove(at).bytes,
            }
        }
        Ok(())
    }

    /// Begins the next file.
    fn begin(&mut self, now: Nanos) -> io::Result<()> {
        self.sync()?;
        let (mut first, mut text) = (Saved::new(now, &self.fields, &[]), Vec::new());
        first.place = self.place.clone();
        first.write(&mut text);
        let number = self.parts.last().map_or(1, |part| part.number + 1);
        let path = path_of(&self.retention.folder, number);
        let mut file = File::options().append(true).create_new(true).open(&path)?;
        file.write_all(&text)
            .and_then(|()| file.sync_data())
            .inspect_err(|_| drop(fs::remove_file(&path)))?;
        // Some file systems cannot sync a folder.
        let _ = File::open(&self.retention.folder).and_then(|folder| folder.sync_all());
        self.parts.push(Part { number, bytes: text.len() as u64, latest: None });
        self.open = Some((file, now));
        Ok(())
    }

    fn write(&mut self, text: &[u8], latest: Option<Nanos>) -> io::Result<()> {
        let (Some((file, _)), Some(part)) = (&mut self.open, self.parts.last_mut()) else {
            unreachable!("a file has been begun")
        };
        if let Err(cause) = file.write_all(text) {
            if file.set_len(part.bytes).is_err() {
                self.open = None;
            }
            return Err(cause);
        }
        (part.bytes, part.latest, self.is_synced) = (part.bytes + text.len() as u64, latest, false);
        Ok(())
    }

    /// Replays one file, and cuts off a last line that a kill left unfinished.
    fn read(
        &mut self,
        number: u64,
        options: &import::Options,
        now: Nanos,
        replay: &mut impl FnMut(Nanos, u64, Vec<Record>),
    ) -> io::Result<Part> {
        let file = File::options().read(true).write(true).open(path_of(&self.retention.folder, number))?;
        let (mut lines, mut line) = (BufReader::new(&file), Vec::new());
        let (mut part, mut kept) = (Part { number, bytes: 0, latest: None }, Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            match Saved::read(&line) {
                Some(mut saved) => {
                    self.place = saved.place.take().or(self.place.take());
                    part.latest = (part.bytes > 0).then_some(saved.at);
                    kept.push((saved.at, saved.malformed, saved.into_records(options)));
                }
                None if part.bytes == 0 => {
                    return Err(io::Error::other(
                        "it is damaged, or a newer goodput wrote it. Move it away, or upgrade",
                    ));
                }
                None => kept.extend(kept.last().map(|&(at, ..)| (at, 1, Vec::new()))),
            }
            part.bytes += line.len() as u64;
            line.clear();
        }
        file.set_len(part.bytes)?;
        if part.latest.is_some_and(|latest| now - latest <= self.retention.time) {
            kept.into_iter().for_each(|(at, malformed, records)| replay(at, malformed, records));
        }
        Ok(part)
    }
}

/// Refuses a field that a folder of `watch` does not hold. It says nothing of any other path.
pub fn check_fields(folder: &Path, options: &import::Options) -> Result<()> {
    let first_line =
        |number| BufReader::new(File::open(path_of(folder, number)).ok()?).split(b'\n').next()?.ok();
    let heads: Vec<_> =
        numbers_in(folder).into_iter().filter_map(|number| Saved::read(&first_line(number)?)).collect();
    let missing: Option<Vec<_>> = heads.iter().map(|head| head.missing_field(options)).collect();
    match missing.unwrap_or_default().first() {
        Some(field) => refuse!(
            "{} does not hold {field}. `watch` saves only the model, the fields of its --by and what its --where chose. \
             Use the same flags, or another folder",
            folder.display()
        ),
        None => Ok(()),
    }
}

fn path_of(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{number:08}{SUFFIX}"))
}

fn numbers_in(folder: &Path) -> Vec<u64> {
    let number = |entry: fs::DirEntry| {
        let number = entry.file_name().to_str()?.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?.parse().ok()?;
        (path_of(folder, number) == entry.path()).then_some(number)
    };
    let mut numbers: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3600;

    /// The store, and the hours at which the records that it replays came.
    fn open(folder: &Path, bytes: u64, hour: i64) -> (Store, Vec<i64>) {
        let (retention, mut hours) =
            (Retention { folder: folder.into(), time: Nanos::from_secs(24 * HOUR), bytes }, Vec::new());
        let replay = |at: Nanos, _, records: Vec<Record>| {
            hours.extend(records.iter().map(|_| at.secs() as i64 / HOUR))
        };
        (Store::open(retention, &Default::default(), Nanos::from_secs(hour * HOUR), replay).unwrap(), hours)
    }

    fn fill(store: &mut Store, hours: std::ops::Range<i64>) {
        for hour in hours {
            store.tidy(Nanos::from_secs(hour * HOUR)).unwrap();
            store.append(Nanos::from_secs(hour * HOUR), &[Record::default()], 0, Some(hour.into())).unwrap();
        }
    }

    #[test]
    fn records_are_kept_for_their_time_and_the_place_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        fill(&mut open(folder.path(), u64::MAX, 0).0, 0..30);
        assert_eq!(numbers_in(folder.path()).len(), 25);
        assert_eq!(open(folder.path(), u64::MAX, 40).1, Vec::from_iter(16..30));
        for _ in 0..2 {
            let (store, hours) = open(folder.path(), u64::MAX, 1000);
            assert_eq!(
                (hours, store.place(), numbers_in(folder.path()).len()),
                (vec![], Some(&29.into()), 1)
            );
        }
    }

    #[test]
    fn the_oldest_go_when_the_folder_is_too_large() {
        let folder = tempfile::tempdir().unwrap();
        fill(&mut open(folder.path(), 2000, 0).0, 0..20);
        let (store, hours) = open(folder.path(), 2000, 20);
        assert!(store.parts.iter().map(|part| part.bytes).sum::<u64>() <= 2000);
        assert!((3..10).contains(&hours.len()) && hours.ends_with(&[18, 19]), "{hours:?}");
    }

    #[test]
    fn a_write_that_is_cut_off_anywhere_loses_only_itself() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = open(folder.path(), u64::MAX, 0).0;
        fill(&mut store, 0..1);
        let before = store.parts[0].bytes as usize;
        store.append(Nanos::ZERO, &[Record::default()], 0, Some(7.into())).unwrap();
        let whole = fs::read(path_of(folder.path(), 1)).unwrap();
        for cut in (before..whole.len()).step_by(13) {
            let copy = tempfile::tempdir().unwrap();
            fs::write(path_of(copy.path(), 1), &whole[..cut]).unwrap();
            let (store, hours) = open(copy.path(), u64::MAX, 0);
            assert_eq!((hours, store.place()), (vec![0], Some(&0.into())));
            assert_eq!(fs::read(path_of(copy.path(), 1)).unwrap(), whole[..before]);
        }
    }
}
