//! A file or a pipe that is read once, from start to end, and never held.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use bytes::Bytes;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_128;

use crate::input::{guess_encoding, hex};
use crate::limits::{Capped, LARGEST_WHOLE, TOO_LARGE};
use crate::{Input, Result};

/// How much of a stream shows its encoding, and how much of a pipe is held before its format is known.
const START: u64 = 1 << 20;

/// Standard input belongs to the process, and several readers may look at its start.
static STANDARD: LazyLock<Pipe> = LazyLock::new(|| Pipe::new(io::stdin()));

/// A source that can be read only once, and what has been taken from it.
#[derive(Clone)]
pub(crate) struct Pipe(Arc<Mutex<(Taken, Box<dyn Read + Send>)>>);

enum Taken {
    Nothing,
    Start(Bytes),
    All(Bytes),
    Streamed,
}

impl Pipe {
    fn new(source: impl Read + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new((Taken::Nothing, Box::new(source)))))
    }
}

/// How a file's bytes are hashed.
pub(crate) enum Hasher {
    Sha256(Sha256),
    /// SHA-256 would take longer than all the rest of a report on a large log, and cannot be shared among cores.
    Xxh128(Box<XxHash3_128>),
}

/// Bytes as they are stored, hashed as they are read.
#[derive(Clone)]
pub(crate) struct Hashed(Arc<Mutex<(Box<dyn Read + Send>, Hasher)>>);

impl Read for Hashed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (source, hasher) = &mut *self.0.lock().expect("no thread panics");
        source.read(buffer).inspect(|&length| match hasher {
            Hasher::Sha256(hash) => hash.update(&buffer[..length]),
            Hasher::Xxh128(hash) => hash.write(&buffer[..length]),
        })
    }
}

impl Hashed {
    pub fn new(source: Box<dyn Read + Send>, hasher: Hasher) -> Self {
        Self(Arc::new(Mutex::new((source, hasher))))
    }

    /// The hash of all the bytes, as `sha256sum` or `xxh128sum` prints it.
    pub fn finish(mut self) -> io::Result<String> {
        io::copy(&mut io::BufReader::with_capacity(1 << 16, &mut self), &mut io::sink())?;
        Ok(match &self.0.lock().expect("no thread panics").1 {
            Hasher::Sha256(hash) => hex(hash.clone()),
            Hasher::Xxh128(hash) => format!("{:032x}", hash.finish_128()),
        })
    }
}

impl Input {
    pub fn is_standard(path: &Path) -> bool {
        path.as_os_str() == "-"
    }

    /// Holds the start of standard input, or of the pipe at its path.
    pub(crate) fn open_pipe(&mut self) -> Result<()> {
        self.pipe = Some(if !Self::is_standard(&self.path) {
            Pipe::new(File::open(&self.path).map_err(|cause| self.error(format!("{cause}. Check the path")))?)
        } else if io::stdin().is_terminal() {
            return Err(self.error("standard input is a terminal. Pipe the records in, or name a file"));
        } else {
            STANDARD.clone()
        });
        self.hold_pipe(false)
    }

    /// Holds the start of its pipe, or all of it.
    pub(crate) fn hold_pipe(&mut self, needs_all: bool) -> Result<()> {
        let Some(pipe) = self.pipe.take() else { return Ok(()) };
        let (taken, source) = &mut *pipe.0.lock().expect("no thread panics");
        let mut more = |start: &[u8], most| {
            let mut bytes = start.to_vec();
            let source = Capped { source: &mut *source, left: LARGEST_WHOLE, message: TOO_LARGE };
            source.take(most).read_to_end(&mut bytes).map_err(|cause| self.unreadable(cause))?;
            Ok(if (bytes.len() as u64) < most {
                Taken::All(bytes.into())
            } else {
                Taken::Start(bytes.into())
            })
        };
        match &*taken {
            Taken::Nothing => *taken = more(&[], if needs_all { u64::MAX } else { START })?,
            Taken::Start(start) if needs_all => *taken = more(start, u64::MAX)?,
            _ => {}
        }
        let (Taken::Start(held) | Taken::All(held)) = &*taken else {
            return Err(self.error("standard input can be read only once. Save it to a file, and name that"));
        };
        (self.held, self.pipe) =
            (Some(held.clone()), matches!(*taken, Taken::Start(_)).then(|| pipe.clone()));
        Ok(())
    }

    /// As many of the first `most` bytes as can be read, decompressed, and in UTF-8 if `is_text`.
    pub fn head(&self, most: u64, is_text: bool) -> Vec<u8> {
        let mut head = Vec::new();
        if let Some(source) = self.stored().ok().and_then(|stored| self.decoded(stored, is_text).ok()) {
            // A stream that is cut short shows its format all the same.
            source.take(most).read_to_end(&mut head).ok();
        }
        head
    }

    /// All the bytes as [`Self::head`] gives them, and what will give their digest. There is no limit, since
    /// unpacking costs only time.
    pub fn stream(&self, is_text: bool, hasher: Hasher) -> Result<(Box<dyn Read + Send>, Hashed)> {
        let mut stored = self.stored()?;
        if let Some(pipe) = &self.pipe {
            let used = (Taken::Streamed, Box::new(io::empty()) as _);
            let (_, rest) = std::mem::replace(&mut *pipe.0.lock().expect("no thread panics"), used);
            stored = Box::new(stored.chain(rest));
        }
        let hashed = Hashed::new(stored, hasher);
        Ok((self.decoded(Box::new(hashed.clone()), is_text).map_err(|cause| self.unreadable(cause))?, hashed))
    }

    fn decoded(&self, stored: Box<dyn Read + Send>, is_text: bool) -> io::Result<Box<dyn Read + Send>> {
        let unpacked = self.packing.unpack(stored)?;
        if !is_text {
            return Ok(unpacked);
        }
        let start = self.head(START, false);
        let encoding = match self.given {
            None => guess_encoding(&start[..start.len().min(4096)], Cursor::new(&start))?,
            given => given,
        };
        if encoding.is_none() && Encoding::for_bom(&start).is_none() {
            return Ok(unpacked);
        }
        let mut builder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(
            builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(unpacked),
        ))
    }
}
