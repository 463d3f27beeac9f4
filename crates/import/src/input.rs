//! A file's bytes and its text, whether or not it is compressed, and in any encoding.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};
use words::{Finding, finding};

use crate::limits::{ALWAYS_STREAMED, Capped, LARGEST_WHOLE, TOO_LARGE, TOO_PACKED, most_unpacked};
use crate::{Error, Result};

const CHUNK: usize = 1 << 16;

pub fn encoding_named(name: &str) -> std::result::Result<&'static Encoding, String> {
    let label = match &*name.to_ascii_lowercase() {
        "cp936" => "gbk".into(),
        "latin-1" => "latin1".into(),
        other => other.to_owned(),
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| "name an encoding, such as utf-8, utf-16le, gbk, big5 or windows-1252".into())
}

pub(crate) struct Input {
    pub path: PathBuf,
    /// What follows a `#` in the name: which run or sheet of several.
    pub part: Option<String>,
    /// The contents of a pipe, which can be read only once.
    held: Option<Bytes>,
    is_gzip: bool,
    head: Vec<u8>,
    given: Option<&'static Encoding>,
    guessed: OnceLock<Option<&'static Encoding>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Workbook,
    Parquet,
    Json,
    Text,
}

impl Input {
    pub fn open(named: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let split = named.to_str().and_then(|name| name.rsplit_once('#')).filter(|_| !named.exists());
        let (path, part) =
            split.map_or((named.into(), None), |(path, part)| (PathBuf::from(path), Some(part.to_owned())));
        let mut input = Self {
            path,
            part,
            held: None,
            is_gzip: false,
            head: Vec::new(),
            given: encoding,
            guessed: OnceLock::new(),
        };
        let metadata =
            input.path.metadata().map_err(|cause| input.error(format!("{cause}. Check the path")))?;
        if metadata.is_dir() {
            return Err(input.error("it is a folder. Name the file"));
        } else if !metadata.is_file() {
            input.held = Some(input.bytes()?);
        }
        input.is_gzip = input.first(2, input.stored()?)? == [0x1f, 0x8b];
        input.head = input.first(4096, input.unpacked()?)?;
        Ok(input)
    }

    /// A file that is part of the program.
    pub fn built_in(name: &str, text: &'static str) -> Self {
        let (held, head) = (Some(Bytes::from_static(text.as_bytes())), Vec::new());
        Self {
            path: name.into(),
            part: None,
            held,
            is_gzip: false,
            head,
            given: Some(UTF_8),
            guessed: OnceLock::new(),
        }
    }

    /// In lower case, and without any `.gz`.
    pub fn extension(&self) -> String {
        let name = self.path.to_string_lossy().to_lowercase();
        Path::new(name.trim_end_matches(".gz")).extension().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::new(self.path.display(), problem)
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::FileTooLarge => return self.error(cause),
            io::ErrorKind::OutOfMemory => return self.error("it does not fit in memory. Split it"),
            _ => {}
        }
        self.error(format!("cannot be read ({cause}). Check that it is whole, or copy it again"))
    }

    pub fn kind(&self) -> Result<Kind> {
        Ok(match self.head.get(..4) {
            Some(b"PK\x03\x04" | b"\xd0\xcf\x11\xe0") => Kind::Workbook,
            Some(b"PAR1") => Kind::Parquet,
            _ => {
                let head = String::from_utf8_lossy(&self.first(4096, self.text()?)?).into_owned();
                let inside = head.trim_start().strip_prefix('[').unwrap_or(&head).trim_start();
                match inside.chars().next() {
                    None if head.len() < 4096 => {
                        return Err(self.error("it is empty. Check that it was written in full"));
                    }
                    Some('{' | ']') => Kind::Json,
                    _ if head.contains('\0') => {
                        return Err(self.error(
                            "it is not text, a workbook or Parquet. Save it as CSV, or compress it with gzip",
                        ));
                    }
                    _ => Kind::Text,
                }
            }
        })
    }

    pub fn digest(&self) -> Result<String> {
        let (mut file, mut hash, mut chunk) = (self.stored()?, Sha256::new(), vec![0; CHUNK]);
        loop {
            match file.read(&mut chunk).map_err(|cause| self.unreadable(cause))? {
                0 => return Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
                length => hash.update(&chunk[..length]),
            }
        }
    }

    pub fn bytes(&self) -> Result<Bytes> {
        self.whole(self.unpacked()?).map(Bytes::from)
    }

    /// As UTF-8, with no byte-order mark.
    pub fn text(&self) -> Result<Box<dyn Read + Send>> {
        let encoding = match self.given {
            Some(given) => Some(given),
            None => self.guess()?,
        };
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        let decoded = builder.build_with_buffer(self.unpacked()?, vec![0; CHUNK]);
        Ok(Box::new(decoded.map_err(|cause| self.unreadable(cause))?))
    }

    pub fn whole_text(&self) -> Result<String> {
        let bytes = self.whole(self.text()?)?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    pub fn encoding_doubt(&self) -> Option<Finding> {
        self.guessed.get().copied().flatten().map(|encoding| finding::guessed_encoding(encoding.name()))
    }

    /// `None` for UTF-8, and for a file with a byte-order mark.
    fn guess(&self) -> Result<Option<&'static Encoding>> {
        if let Some(&known) = self.guessed.get() {
            return Ok(known);
        }
        let zeros =
            |offset: usize| self.head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count() * 4;
        let guess = match (zeros(0) > self.head.len(), zeros(1) > self.head.len()) {
            _ if Encoding::for_bom(&self.head).is_some() => None,
            (false, true) => Some(UTF_16LE),
            (true, false) => Some(UTF_16BE),
            _ => guess_unless_utf8(self.unpacked()?).map_err(|cause| self.unreadable(cause))?,
        };
        Ok(*self.guessed.get_or_init(|| guess))
    }

    fn stored(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match &self.held {
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None => Box::new(
                File::open(&self.path).map_err(|cause| self.error(format!("{cause}. Check the path")))?,
            ),
        })
    }

    fn unpacked(&self) -> Result<Box<dyn Read + Send>> {
        if !self.is_gzip {
            return self.stored();
        }
        let source = MultiGzDecoder::new(self.stored()?);
        Ok(Box::new(Capped {
            source,
            left: most_unpacked(self.size()).max(ALWAYS_STREAMED),
            message: TOO_PACKED,
        }))
    }

    /// As it is stored.
    pub fn size(&self) -> u64 {
        let on_disk = || self.path.metadata().map_or(0, |file| file.len());
        self.held.as_ref().map_or_else(on_disk, |held| held.len() as u64)
    }

    fn first(&self, most: u64, source: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(most).read_to_end(&mut bytes).map_err(|cause| self.unreadable(cause))?;
        Ok(bytes)
    }

    fn whole(&self, source: impl Read) -> Result<Vec<u8>> {
        if self.size() > LARGEST_WHOLE {
            return Err(self.error(TOO_LARGE));
        }
        let (left, message) = match most_unpacked(self.size()) {
            most if self.is_gzip && most < LARGEST_WHOLE => (most, TOO_PACKED),
            _ => (LARGEST_WHOLE, TOO_LARGE),
        };
        self.first(u64::MAX, Capped { source, left, message })
    }
}

/// The first text that is not ASCII may be in the last row, so all of it is looked at.
fn guess_unless_utf8(mut source: impl Read) -> io::Result<Option<&'static Encoding>> {
    let mut pending = Vec::with_capacity(2 * CHUNK);
    while source.by_ref().take(CHUNK as u64).read_to_end(&mut pending)? > 0 {
        match str::from_utf8(&pending) {
            Ok(_) => pending.clear(),
            Err(error) if error.error_len().is_none() => drop(pending.drain(..error.valid_up_to())),
            Err(_) => {
                source.take(1 << 20).read_to_end(&mut pending)?;
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                detector.feed(&pending, false);
                // A few short words fit many encodings. Of those, our readers know the Chinese ones.
                return Ok(
                    Some(detector.guess(Some(b"cn"), Utf8Detection::Deny)).filter(|&guess| guess != UTF_8)
                );
            }
        }
    }
    Ok(None)
}
