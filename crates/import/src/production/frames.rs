//! Cuts a stream into pieces that hold whole records, so that each can be decoded by itself, on any thread.

use std::io::{self, Read};
use std::ops::Range;

use super::otlp_proto::varint;
use super::scan::Scanner;
use super::{Decoder, Record, containers};
use crate::input::ZSTD;
use crate::limits::{LARGEST_BATCH, TOO_LARGE_BATCH, exceeded};

/// A piece of about this size stays in the processor's cache from the read to the decoding.
const PIECE: usize = 256 << 10;

/// How one record, or batch of them, is told from the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    Lines,
    /// JSON values over any number of lines, or the items of arrays.
    Values,
    /// Four bytes of length before each batch, as the collector writes protobuf and anything compressed.
    Lengths,
    /// One OTLP request in protobuf, whose top fields can each be decoded alone.
    Protobuf,
}

/// Some bytes of a stream, and where each frame lies among them. Lines are left to be found by the decoder's thread.
#[derive(Default)]
pub(super) struct Piece {
    bytes: Vec<u8>,
    frames: Vec<Range<usize>>,
}

pub(super) struct Frames<R> {
    source: R,
    framing: Framing,
    /// What was read after the last whole frame.
    rest: Vec<u8>,
    has_ended: bool,
}

impl<R: Read> Frames<R> {
    pub fn new(source: R, framing: Framing) -> Self {
        Self { source, framing, rest: Vec::new(), has_ended: false }
    }

    /// Fills the next piece, and returns false at the end. What is cut off there is a last frame, and malformed.
    pub fn next(&mut self, piece: &mut Piece) -> io::Result<bool> {
        let Piece { bytes, frames } = piece;
        frames.clear();
        // The vector keeps its length, so that it is not zeroed before each read.
        let mut filled = self.rest.len();
        bytes.resize(bytes.len().max(filled), 0);
        bytes[..filled].copy_from_slice(&self.rest);
        self.rest.clear();
        while frames.is_empty() && !self.has_ended {
            if filled >= LARGEST_BATCH {
                return Err(exceeded(TOO_LARGE_BATCH));
            }
            let wanted = (filled + filled.max(PIECE)).min(LARGEST_BATCH);
            bytes.resize(bytes.len().max(wanted), 0);
            while filled < wanted && !self.has_ended {
                let length = self.source.read(&mut bytes[filled..wanted])?;
                (filled, self.has_ended) = (filled + length, length == 0);
            }
            let used = self.framing.split(&bytes[..filled], frames);
            if self.has_ended && used < filled {
                frames.push(used..filled);
            } else if !frames.is_empty() {
                self.rest.extend_from_slice(&bytes[used..filled]);
            }
        }
        Ok(!frames.is_empty())
    }
}

impl Framing {
    /// Finds the whole frames, and returns where the rest begins.
    fn split(self, bytes: &[u8], frames: &mut Vec<Range<usize>>) -> usize {
        let mut used = 0;
        loop {
            let mut rest = &bytes[used..];
            let frame = match self {
                Self::Lines => containers::end_of_whole_lines(rest).map(|end| used..used + end),
                Self::Values => {
                    // Nothing is needed of the brackets around the items, so they are passed over like commas.
                    used += rest.iter().take_while(|&&byte| byte <= b' ' || b"[],".contains(&byte)).count();
                    let mut json = Scanner::new(&bytes[used..]);
                    match json.peek() {
                        Some(b'{') => json.raw().map(|value| used..used + value.len()),
                        _ => memchr::memchr(b'\n', &bytes[used..]).map(|end| used..used + end),
                    }
                }
                Self::Lengths => {
                    rest.first_chunk().map(|&it| used..used + 4 + u32::from_be_bytes(it) as usize)
                }
                Self::Protobuf => varint(&mut rest)
                    .and_then(|_| varint(&mut rest))
                    .map(|length| used..(bytes.len() - rest.len()).saturating_add(length as usize)),
            };
            let Some(frame) = frame.filter(|frame| frame.end <= bytes.len()) else { return used };
            used = frame.end;
            frames.push(frame);
        }
    }
}

impl Piece {
    /// Adds its records. Returns how many lines or batches it has, and which was the first to be malformed, from 1.
    pub fn decode(
        &self,
        framing: Framing,
        decoder: &mut Decoder,
        records: &mut Vec<Record>,
    ) -> (u64, Option<u64>) {
        let (mut count, mut first_malformed, malformed) = (0, None, decoder.counts.malformed);
        for frame in &self.frames {
            let mut rest = &self.bytes[frame.clone()];
            while !rest.is_empty() {
                let line_end = if framing == Framing::Lines { memchr::memchr(b'\n', rest) } else { None };
                let (part, after) = rest.split_at(line_end.map_or(rest.len(), |end| end + 1));
                rest = after;
                match framing {
                    Framing::Lines | Framing::Values => decoder.line(part, records),
                    Framing::Lengths => batch(part, decoder, records),
                    Framing::Protobuf => drop(decoder.protobuf(part, records)),
                }
                if rest.is_empty() {
                    decoder.end_lines(records);
                }
                count += 1;
                first_malformed = first_malformed.or((decoder.counts.malformed > malformed).then_some(count));
            }
        }
        (count, first_malformed)
    }
}

fn batch(frame: &[u8], decoder: &mut Decoder, records: &mut Vec<Record>) {
    let whole = frame
        .split_first_chunk()
        .filter(|(length, body)| u32::from_be_bytes(**length) as usize == body.len());
    let Some((_, mut body)) = whole else { return decoder.counts.malformed += 1 };
    let mut unpacked = Vec::new();
    if body.starts_with(ZSTD) {
        let read = zstd::Decoder::with_buffer(body)
            .and_then(|it| it.take(LARGEST_BATCH as u64).read_to_end(&mut unpacked));
        if read.is_err() {
            return decoder.counts.malformed += 1;
        }
        body = &unpacked;
    }
    if body.starts_with(b"{") {
        decoder.json(body, records);
    } else {
        decoder.protobuf(body, records);
    }
}
