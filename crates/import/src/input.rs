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
use crate::stream::Pipe;
use crate::{Error, Result, json};

pub(crate) const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const CHUNK: usize = 1 << 16;
/// A file smaller than this is read sooner than a thread or a large buffer is made ready for it.
const SMALL: u64 = 64 << 10;

/// The encoding with this label, or with Python's name for it.
pub fn encoding_named(name: &str) -> Result<&'static Encoding, String> {
    let label = match &*name.to_ascii_lowercase() {
        "cp936" => "gbk".into(),
        "latin-1" => "latin1".into(),
        other => other.to_owned(),
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| "name an encoding, such as utf-8, utf-16le, gbk, big5 or windows-1252".into())
}

/// An opened file. It can be read from the start any number of times.
#[derive(Clone, Default)]
pub(crate) struct Input {
    pub path: PathBuf,
    /// What follows a `#` in the name: which run or sheet of several.
    pub part: Option<String>,
    /// The contents of a small file, or of a pipe, which can be read only once.
    pub held: Option<Bytes>,
    /// Present if it is a pipe of which only the start is held.
    pub pipe: Option<Pipe>,
    pub packing: Packing,
    /// The first bytes, after any decompression.
    head: Vec<u8>,
    /// The fields of each record that label its request, for a reader of another tool's JSON.
    pub label_fields: Vec<String>,
    /// The encoding that the user named.
    pub given: Option<&'static Encoding>,
    /// What `guess_encoding` said, once the text has been asked for.
    guessed: OnceLock<Option<&'static Encoding>>,
}

/// How a file is compressed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Packing {
    #[default]
    None,
    Gzip,
    Zstd,
}

impl Packing {
    pub fn unpack(self, stored: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::None => stored,
            Self::Gzip => Box::new(MultiGzDecoder::new(stored)),
            Self::Zstd => Box::new(zstd::Decoder::new(stored)?),
        })
    }
}

/// A file's format, as its first bytes show it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Workbook,
    Parquet,
    Json,
    Text,
}

impl Input {
    pub fn open(named: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        Self::peek(named, encoding)?.complete()
    }

    /// As [`Self::open`], but of a pipe it reads only the start, so that the rest can be streamed.
    pub fn peek(named: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let mut input = Self { path: named.into(), given: encoding, ..Self::default() };
        if Self::is_standard(named) {
            input.open_pipe()?;
            return input.with_head();
        }
        if !named.exists()
            && let Some((path, part)) = named.to_str().and_then(|name| name.rsplit_once('#'))
        {
            (input.path, input.part) = (path.into(), Some(part.into()));
        }
        let metadata =
            input.path.metadata().map_err(|cause| input.error(format!("{cause}. Check the path")))?;
        if metadata.is_dir() {
            return Err(input.error("it is a folder. Name the file"));
        } else if !metadata.is_file() {
            input.open_pipe()?;
        } else if metadata.len() < SMALL {
            input.held = Some(input.bytes()?);
        }
        input.with_head()
    }

    fn with_head(mut self) -> Result<Self> {
        self.packing = match &*self.first(4, self.stored()?)? {
            [0x1f, 0x8b, ..] => Packing::Gzip,
            ZSTD => Packing::Zstd,
            _ => Packing::None,
        };
        self.head = self.first(4096, self.unpacked()?)?;
        Ok(self)
    }

    /// The same file, with all of a pipe held.
    pub fn complete(&self) -> Result<Self> {
        let mut input = self.clone();
        input.hold_pipe(true)?;
        Ok(input)
    }

    /// What to look for a table's header in: the file itself, or only `text` if that is how it begins.
    pub fn as_table(&self, text: &[u8]) -> Option<Self> {
        match self.head.get(..4) {
            Some(b"\xd0\xcf\x11\xe0") => None,
            Some(b"PK\x03\x04" | b"PAR1") => self.complete().ok(),
            _ => {
                let held = Some(Bytes::copy_from_slice(&text[..text.len().min(SMALL as usize - 1)]));
                Some(Self { held, given: Some(UTF_8), ..Self::default() })
            }
        }
    }

    /// A file that is part of the program.
    pub fn built_in(name: &str, text: &'static str) -> Self {
        let held = Some(Bytes::from_static(text.as_bytes()));
        Self { path: name.into(), held, given: Some(UTF_8), ..Self::default() }
    }

    /// The same file, for a reader that itself picks the run after the `#`.
    pub fn without_part(&self) -> Self {
        Self { part: None, ..self.clone() }
    }

    /// The name's extension in lower case, without any `.gz` or `.zst`.
    pub fn extension(&self) -> String {
        let name = self.path.to_string_lossy().to_lowercase();
        Path::new(name.trim_end_matches(".gz").trim_end_matches(".zst"))
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::new(self.path.display(), problem)
    }

    pub fn row_error(&self, number: u64, problem: impl Display) -> Error {
        Error::new(format!("{}, row {number}", self.path.display()), problem)
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::FileTooLarge => self.error(cause),
            io::ErrorKind::OutOfMemory => self.error("it does not fit in memory. Split it"),
            _ => self.error(format!("cannot be read ({cause}). Check that it is whole, or copy it again")),
        }
    }

    pub fn kind(&self) -> Result<Kind> {
        match self.head.get(..4) {
            Some(b"PK\x03\x04" | b"\xd0\xcf\x11\xe0") => return Ok(Kind::Workbook),
            Some(b"PAR1") => return Ok(Kind::Parquet),
            _ => {}
        }
        let head = self.first_text(4096)?;
        let body = Some(json::without_comments(head.clone())).filter(|body| !body.trim().is_empty());
        let body = body.as_ref().unwrap_or(&head);
        let inside = body.trim_start().strip_prefix('[').unwrap_or(body).trim_start();
        let not_text = "it is not text, a workbook or Parquet. Save it as CSV, or compress it with gzip";
        match inside.chars().next() {
            None if head.len() < 4096 => Err(self.error("it is empty. Check that it was written in full")),
            Some('{' | ']') => Ok(Kind::Json),
            _ if head.contains('\0') => Err(self.error(not_text)),
            _ => Ok(Kind::Text),
        }
    }

    /// The SHA-256 of the file as it is stored.
    pub fn digest(&self) -> Result<String> {
        let (mut file, mut hash, mut chunk) = (self.stored()?, Sha256::new(), vec![0; self.chunk()]);
        loop {
            match file.read(&mut chunk).map_err(|cause| self.unreadable(cause))? {
                0 => return Ok(hex(hash)),
                length => hash.update(&chunk[..length]),
            }
        }
    }

    /// The whole file, decompressed.
    pub fn bytes(&self) -> Result<Bytes> {
        self.whole(self.unpacked()?).map(Bytes::from)
    }

    /// The text as a stream of UTF-8, with no byte-order mark.
    pub fn text(&self) -> Result<Box<dyn Read + Send>> {
        let encoding = if self.given.is_some() { self.given } else { self.guessed_encoding()? };
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        let decoded = builder.build_with_buffer(self.unpacked()?, vec![0; self.chunk()]);
        Ok(Box::new(decoded.map_err(|cause| self.unreadable(cause))?))
    }

    /// About so many bytes from the start of the text.
    pub fn first_text(&self, most: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.first(most, self.text()?)?).into_owned())
    }

    pub fn whole_text(&self) -> Result<String> {
        let bytes = self.whole(self.text()?)?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// A warning, if the encoding had to be guessed.
    pub fn encoding_doubt(&self) -> Option<Finding> {
        self.guessed.get().copied().flatten().map(|encoding| finding::guessed_encoding(encoding.name()))
    }

    fn guessed_encoding(&self) -> Result<Option<&'static Encoding>> {
        if let Some(&known) = self.guessed.get() {
            return Ok(known);
        }
        let guess = guess_encoding(&self.head, self.unpacked()?).map_err(|cause| self.unreadable(cause))?;
        let name = guess.map_or("UTF-8, or as its byte-order mark says", Encoding::name);
        log::debug!("{}: the text is {name}", self.path.display());
        Ok(*self.guessed.get_or_init(|| guess))
    }

    /// The bytes as they are on disk.
    pub fn stored(&self) -> Result<Box<dyn Read + Send>> {
        if let Some(bytes) = &self.held {
            return Ok(Box::new(Cursor::new(bytes.clone())));
        }
        Ok(Box::new(File::open(&self.path).map_err(|cause| self.error(format!("{cause}. Check the path")))?))
    }

    fn unpacked(&self) -> Result<Box<dyn Read + Send>> {
        if self.packing == Packing::None {
            return self.stored();
        }
        let source = self.packing.unpack(self.stored()?).map_err(|cause| self.unreadable(cause))?;
        let left = most_unpacked(self.size()).max(ALWAYS_STREAMED);
        Ok(Box::new(Capped { source, left, message: TOO_PACKED }))
    }

    pub fn is_small(&self) -> bool {
        self.size() < SMALL
    }

    /// How many bytes to read at a time.
    pub fn chunk(&self) -> usize {
        if self.is_small() { 2048 } else { CHUNK }
    }

    /// The size as it is stored, in bytes.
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
            most if self.packing != Packing::None && most < LARGEST_WHOLE => (most, TOO_PACKED),
            _ => (LARGEST_WHOLE, TOO_LARGE),
        };
        self.first(u64::MAX, Capped { source, left, message })
    }
}

pub(crate) fn hex(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The encoding of a text that begins with `head`. `None` for UTF-8, and where a byte-order mark names it.
///
/// chardetng makes the guess. It does not know UTF-16, and is too slow to be given all of a large file, whose first
/// character that is not ASCII may be in the last row. So it is given only what surrounds the first invalid UTF-8.
pub(crate) fn guess_encoding(head: &[u8], mut source: impl Read) -> io::Result<Option<&'static Encoding>> {
    // In UTF-16, every other byte of ASCII text is zero.
    let has_zeros =
        |offset| head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count() * 4 > head.len();
    if Encoding::for_bom(head).is_some() {
        return Ok(None);
    } else if has_zeros(0) != has_zeros(1) {
        return Ok(Some(if has_zeros(0) { UTF_16BE } else { UTF_16LE }));
    }
    let mut pending = Vec::new();
    while source.by_ref().take(CHUNK as u64).read_to_end(&mut pending)? > 0 {
        match str::from_utf8(&pending) {
            Ok(_) => pending.clear(),
            Err(error) if error.error_len().is_none() => drop(pending.drain(..error.valid_up_to())),
            Err(_) => {
                source.take(1 << 20).read_to_end(&mut pending)?;
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                detector.feed(&pending, false);
                // A few short words fit many encodings. Of those, the tables know Chinese headings.
                let guess = detector.guess(Some(b"cn"), Utf8Detection::Deny);
                return Ok((guess != UTF_8).then_some(guess));
            }
        }
    }
    Ok(None)
}
