//! Decodes whole files into one joiner, a stream on every core and a table row by row.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use words::production as say;

use super::forms::HEAD;
use super::frames::{Frames, Framing, Piece};
use super::{Counts, Decoder, Joiner, Record};
use crate::limits::{MAX_ROWS, TOO_MANY_ROWS};
use crate::reader::file_name;
use crate::stream::Hasher;
use crate::table::{Row, plain_sources};
use crate::{Input, Options, Result};

const MOST_THREADS: usize = 8;

/// What has been read so far.
pub(super) struct Batch {
    pub joiner: Joiner,
    pub counts: Counts,
    /// A file of each source.
    pub sources: BTreeMap<&'static str, String>,
    pub first_malformed: Option<words::Text>,
}

/// What a thread found in one piece of a stream.
#[derive(Clone)]
struct Decoded {
    number: u64,
    lines: u64,
    first_malformed: Option<u64>,
}

impl Batch {
    pub fn new(options: &Options) -> Self {
        Self {
            joiner: Joiner::new(options),
            counts: Counts::default(),
            sources: BTreeMap::new(),
            first_malformed: None,
        }
    }

    /// Returns the digest of the file, which is taken in the same pass.
    pub fn stream(
        &mut self,
        input: &Input,
        framing: Framing,
        hasher: Hasher,
        decoders: &mut Vec<Decoder>,
        options: &Options,
    ) -> Result<String> {
        let is_text = matches!(framing, Framing::Lines | Framing::Values);
        let (source, digest) = input.stream(is_text, hasher)?;
        let frames = Mutex::new((Frames::new(source, framing), 0));
        let joiner = Mutex::new(&mut self.joiner);
        let decode = |decoder: &mut Decoder| -> io::Result<Vec<Decoded>> {
            let (mut piece, mut records, mut decoded) = (Piece::default(), Vec::new(), Vec::new());
            loop {
                let mut frames = frames.lock().expect("no thread panics");
                if !frames.0.next(&mut piece)? {
                    return Ok(decoded);
                }
                frames.1 += 1;
                let number = frames.1;
                drop(frames);
                let (lines, first_malformed) = piece.decode(framing, decoder, &mut records);
                decoded.push(Decoded { number, lines, first_malformed });
                add(&mut joiner.lock().expect("no thread panics"), &mut records)?;
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let threads = if input.size() < HEAD { 1 } else { cores };
        decoders.resize_with(threads.max(decoders.len()), || Decoder::new(options));
        let decoded: io::Result<Vec<_>> = match &mut decoders[..threads] {
            [only] => decode(only).map(|decoded| vec![decoded]),
            // This thread only waits. If the records came from its heap, freeing them would stall the audit.
            several => std::thread::scope(|scope| {
                let threads =
                    Vec::from_iter(several.iter_mut().map(|decoder| scope.spawn(|| decode(decoder))));
                threads.into_iter().map(|it| it.join().expect("decoding does not panic")).collect()
            }),
        };
        let mut decoded = decoded.map_err(|cause| input.unreadable(cause))?.concat();
        decoded.sort_unstable_by_key(|piece| piece.number);
        let before: u64 =
            decoded.iter().take_while(|it| it.first_malformed.is_none()).map(|it| it.lines).sum();
        let first_malformed = decoded.iter().find_map(|it| it.first_malformed).map(|number| before + number);
        self.account(input, decoders, first_malformed, framing == Framing::Lines);
        digest.finish().map_err(|cause| input.unreadable(cause))
    }

    pub fn table(
        &mut self,
        input: &Input,
        source: usize,
        title_rows: usize,
        decoder: &mut Decoder,
    ) -> Result<String> {
        let (mut next, mut row) = (plain_sources(input)?.swap_remove(source), Row::default());
        (0..=title_rows).try_for_each(|_| next(&mut row).map(drop))?;
        let (columns, width) = (decoder.columns(row.cells.iter()), row.cells.len());
        let (names, mut records, mut first_malformed) = (row.cells.clone(), Vec::new(), None);
        let first_line = input.head(4096, true).into_iter().take_while(|&byte| byte != b'\n');
        let has_semicolons = first_line.filter(|&byte| byte == b';').count() + 1 == width;
        while next(&mut row)? {
            if row.cells == names || row.cells.iter().all(|cell| cell.trim_matches([' ', '`']).is_empty()) {
                continue;
            } else if row.cells.len() == width {
                if has_semicolons {
                    row.cells = row.cells.iter().map(without_grouping_points).collect();
                }
                decoder.cells(&columns, row.cells.iter().enumerate(), &mut records);
            } else {
                decoder.counts.malformed += 1;
            }
            first_malformed = first_malformed.or((decoder.counts.malformed > 0).then_some(row.number));
            add(&mut self.joiner, &mut records).map_err(|cause| input.unreadable(cause))?;
        }
        self.account(input, std::slice::from_mut(decoder), first_malformed, true);
        input.digest()
    }

    fn account(
        &mut self,
        input: &Input,
        decoders: &mut [Decoder],
        first_malformed: Option<u64>,
        has_lines: bool,
    ) {
        let file = file_name(&input.path);
        for decoder in decoders {
            self.counts += std::mem::take(&mut decoder.counts);
            if let Some(source) = decoder.source.take() {
                self.sources.entry(source).or_insert_with(|| file.clone());
            }
        }
        if let (None, Some(number)) = (&self.first_malformed, first_malformed) {
            let place = if has_lines { say::first_at_line } else { say::first_at_record };
            self.first_malformed = Some(place(number.to_string(), file));
        }
    }
}

/// A spreadsheet that puts semicolons between cells writes 6423 as `6.423`.
fn without_grouping_points(cell: &str) -> Cow<'_, str> {
    let is_group = |(at, group): (usize, &str)| {
        (group.len() == 3 || at == 0 && group.len() < 3) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_grouped = !cell.starts_with(['0', '.']) && cell.split('.').enumerate().all(is_group);
    if is_grouped { cell.replace('.', "").into() } else { cell.into() }
}

fn add(joiner: &mut Joiner, records: &mut Vec<Record>) -> io::Result<()> {
    joiner.add(records);
    if joiner.pending().len() as u64 > MAX_ROWS {
        Err(crate::limits::exceeded(TOO_MANY_ROWS))
    } else {
        Ok(())
    }
}
