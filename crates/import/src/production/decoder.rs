//! Bytes in, records out, whatever the format.

use super::calls::Reading;
use super::containers;
use super::formats::Shape;
use super::keys::{Key, Keys, Values};
use super::layout::Layout;
use super::precedent::Precedents;
use super::record::{Record, hash, mix};
use super::saved;
use super::scan::Scanner;
use super::spans::Spans;
use crate::Options;
use crate::dates::DateReader;
use crate::limits::LARGEST_BATCH;

/// How deep records are looked for inside the objects that APIs and log shippers wrap them in.
const DEEPEST: usize = 4;

/// What a key at the top of an object may be.
#[derive(Clone, Copy)]
enum Top {
    Wanted(Key),
    OtlpSpans,
    /// What an API or a log shipper wraps records in.
    Wrapper,
    JaegerTrace,
    JaegerSpans,
    JaegerProcesses,
}

impl Top {
    fn of(name: &[u8], keys: &Keys) -> Option<Self> {
        keys.child_in_json(Keys::ROOT, name).map(Self::Wanted).or(match name {
            b"resourceSpans" | b"resource_spans" | b"batches" => Some(Self::OtlpSpans),
            b"data" | b"items" | b"observations" | b"trace" | b"result" | b"logs" | b"log" | b"rows" => {
                Some(Self::Wrapper)
            }
            // Loki's and Elasticsearch's.
            b"line" | b"hits" | b"_source" => Some(Self::Wrapper),
            b"traceID" => Some(Self::JaegerTrace),
            b"spans" => Some(Self::JaegerSpans),
            b"processes" => Some(Self::JaegerProcesses),
            _ => None,
        })
    }
}

/// What a decoder has met so far. A span counts as one record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The records of a known format.
    pub seen: u64,
    /// Those of them that are no model calls, such as a tool's span or a top-up.
    pub other: u64,
    /// Lines, bodies and records that are broken, or whose times cannot be used. Each may have been a request.
    pub malformed: u64,
    /// Lines of text, and JSON of no known format, such as a gateway's own messages.
    pub unknown: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.seen += more.seen;
        self.other += more.other;
        self.malformed += more.malformed;
        self.unknown += more.unknown;
    }
}

/// Turns lines and OTLP bodies into records. No record bears on how another is read.
pub struct Decoder {
    keys: Keys,
    values: Values,
    precedents: Precedents,
    layouts: Vec<Layout>,
    spans: Spans,
    dates: DateReader,
    buffer: Vec<u8>,
    /// The pieces so far of a line that a container's runtime cut.
    pieces: Vec<u8>,
    options: Options,
    pub(super) counts: Counts,
    /// The name of the last format that it met, with one name for all spans.
    pub(super) source: Option<&'static str>,
}

impl Decoder {
    pub fn new(options: &Options) -> Self {
        let mut keys = Keys::new();
        let layouts = Layout::all(false, options, &mut keys);
        Self {
            values: Values::new(&keys),
            keys,
            precedents: Default::default(),
            layouts,
            spans: Spans::new(options),
            dates: DateReader::new(options.dates, options.utc_offset),
            buffer: Vec::new(),
            pieces: Vec::new(),
            options: options.clone(),
            counts: Counts::default(),
            source: None,
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The counts since they were last taken.
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    /// Adds the records of one line of a log. Any text around its JSON, such as a container's timestamp, is skipped.
    pub fn line(&mut self, line: &[u8], records: &mut Vec<Record>) {
        match containers::piece(line) {
            Some((text, goes_on)) if goes_on || !self.pieces.is_empty() => {
                self.pieces.extend_from_slice(&text);
                if !goes_on || self.pieces.len() > LARGEST_BATCH {
                    self.end_lines(records);
                }
            }
            _ => self.whole_line(line, records),
        }
    }

    /// Reads any pieces that it holds as a whole line.
    pub fn end_lines(&mut self, records: &mut Vec<Record>) {
        let pieces = std::mem::take(&mut self.pieces);
        self.whole_line(&pieces, records);
    }

    fn whole_line(&mut self, line: &[u8], records: &mut Vec<Record>) {
        let line = line.trim_ascii();
        if line.starts_with(saved::OPENING) {
            self.source = Some("the records of `watch`");
            return saved::decode(line, &self.options, records, &mut self.counts);
        }
        let has = |part: &[u8]| memchr::memmem::find(line, part).is_some();
        match line {
            [] => {}
            [b'{', .., b'}'] | [b'[', b'{' | b']', ..] => drop(self.json(line, records)),
            mut rest if has(b"{\"") => {
                while let Some(at) = memchr::memmem::find(rest, b"{\"") {
                    let text = without_suffix(&rest[at..]);
                    self.json(text, records);
                    rest = &rest[at + text.len()..];
                }
            }
            // It is the start or the end of a record that was cut, or else prose.
            [b'{', ..] => drop(self.json(line, records)),
            [.., b'}'] if has(b"\":") => drop(self.json(line, records)),
            _ => self.counts.unknown += 1,
        }
    }

    /// Adds the records of a JSON text: an OTLP request, a record, or a list of either. If it is broken, it adds
    /// none, counts as one that is malformed, and returns false.
    pub fn json(&mut self, text: &[u8], records: &mut Vec<Record>) -> bool {
        self.all_or_none(records, |decoder, records| {
            let mut json = Scanner::new(text);
            loop {
                decoder.value(&mut json, 0, records)?;
                if json.peek().is_none() {
                    return Some(());
                }
            }
        })
    }

    /// As [`Self::json`], for an OTLP request in protobuf.
    pub fn protobuf(&mut self, body: &[u8], records: &mut Vec<Record>) -> bool {
        self.source = Some(SPANS);
        self.all_or_none(records, |decoder, records| {
            decoder.spans.protobuf(body, records, &mut decoder.counts)
        })
    }

    /// The wanted keys that each column of a table is.
    pub(super) fn columns<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<Vec<Key>> {
        names.map(|name| self.keys.of_heading(name.trim())).collect()
    }

    /// Whether a table with these columns is of a known format.
    pub(super) fn knows_columns<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> bool {
        self.values.clear();
        self.columns(names.take(500))
            .into_iter()
            .flatten()
            .for_each(|key| self.values.set(&self.keys, key, b""));
        self.fitting().is_some()
    }

    /// Whether a JSON document that is cut off has a record before the cut, or the keys that mark one.
    pub(super) fn begins_records(&mut self, text: &[u8]) -> bool {
        let wrappers = ["\"data\"", "\"items\"", "\"observations\"", "\"logs\"", "\"rows\"", "\"hits\""];
        // Elasticsearch has its key twice, one inside the other.
        let ends = |key: &'static str| memchr::memmem::find_iter(text, key).take(2).map(|at| at + key.len());
        let lists = wrappers
            .into_iter()
            .flat_map(ends)
            .filter_map(|end| Some(text[end..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start()));
        [text].into_iter().chain(lists).any(|start| {
            self.counts = Counts::default();
            self.values.clear();
            let is_cut = self.value(&mut Scanner::new(start), 1, &mut Vec::new()).is_none();
            is_cut && (self.counts.seen > 0 || self.fitting().is_some())
        })
    }

    /// Adds the record of a table's row, from its cells and their columns.
    pub(super) fn cells<'a>(
        &mut self,
        columns: &[Vec<Key>],
        cells: impl Iterator<Item = (usize, &'a str)> + Clone,
        records: &mut Vec<Record>,
    ) {
        self.values.clear();
        for (at, cell) in cells.clone() {
            for &key in columns.get(at).into_iter().flatten() {
                // Langfuse's download quotes each text a second time.
                let inner = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
                self.values.set(&self.keys, key, inner.unwrap_or(cell).trim().as_bytes());
            }
        }
        let whole = || cells.fold(0, |sum, (_, cell)| mix(sum, hash(cell.as_bytes())));
        match self.fitting() {
            Some(at) => self.row(at, whole, records),
            None => self.counts.malformed += 1,
        }
    }

    fn all_or_none(
        &mut self,
        records: &mut Vec<Record>,
        read: impl FnOnce(&mut Self, &mut Vec<Record>) -> Option<()>,
    ) -> bool {
        let (length, counts) = (records.len(), self.counts);
        let is_whole = read(self, records).is_some();
        if !is_whole {
            records.truncate(length);
            self.counts = Counts { malformed: counts.malformed + 1, ..counts };
        }
        is_whole
    }

    fn value(&mut self, json: &mut Scanner, depth: usize, records: &mut Vec<Record>) -> Option<()> {
        match json.peek()? {
            _ if depth > DEEPEST => json.skip(),
            b'[' => json.array(|json| self.value(json, depth + 1, records)),
            b'{' => self.object(json, depth, records),
            b'"' if depth > 0 => {
                // Docker keeps each line of a container's output in a string.
                let text = json.text()?;
                let is_json = text.starts_with(b"{");
                if is_json { self.value(&mut Scanner::new(&text), depth + 1, records) } else { Some(()) }
            }
            _ if depth > 0 => json.skip(),
            _ => None,
        }
    }

    fn object(&mut self, json: &mut Scanner, depth: usize, records: &mut Vec<Record>) -> Option<()> {
        let (start, before) = (json.at, self.counts);
        let is_row = |layout: &Layout| layout.format.shape != Shape::Root;
        if self.precedents.read(json, &self.keys, &mut self.values)
            && let Some(at) = self.fitting().filter(|&at| is_row(&self.layouts[at]))
        {
            self.row(at, || hash(json.since(start)), records);
            return Some(());
        }
        let (mut wrapped, mut has_spans) = (Vec::new(), false);
        // Jaeger's.
        let (mut is_trace, mut spans, mut processes) = (false, None, &[][..]);
        json.at = start;
        self.values.clear();
        json.object(|json, name| match Top::of(name, &self.keys) {
            Some(Top::Wanted(key)) => self.values.read(&self.keys, key, json),
            Some(Top::OtlpSpans) if holds_objects(json) => {
                has_spans = true;
                self.spans.json(json, records, &mut self.counts)
            }
            Some(Top::OtlpSpans) | None => json.skip(),
            Some(Top::Wrapper) => json.raw().map(|inner| wrapped.push(inner)),
            Some(Top::JaegerTrace) => json.skip().map(|()| is_trace = true),
            Some(Top::JaegerSpans) => json.raw().map(|raw| spans = Some(raw)),
            Some(Top::JaegerProcesses) => json.raw().map(|raw| processes = raw),
        })?;
        if let (true, Some(spans)) = (is_trace, spans) {
            has_spans = true;
            self.spans.jaeger(spans, processes, records, &mut self.counts)?;
        }
        if has_spans {
            self.source = Some(SPANS);
        } else if let Some(at) = self.fitting() {
            self.row(at, || hash(json.since(start)), records);
            if is_row(&self.layouts[at]) {
                self.precedents.learn(json.since(start), &self.keys);
                return Some(());
            }
        }
        let is_damaged = !has_spans && self.layouts.iter().any(|layout| self.reading(layout).is_damaged());
        wrapped.into_iter().try_for_each(|inner| self.value(&mut Scanner::new(inner), depth + 1, records))?;
        if self.counts == before && !has_spans {
            *if is_damaged { &mut self.counts.malformed } else { &mut self.counts.unknown } += 1;
        }
        Some(())
    }

    fn reading<'a>(&'a self, layout: &'a Layout) -> Reading<'a> {
        Reading { layout, values: &self.values, resource: None, dates: &self.dates }
    }

    /// The place of the format that the values so far are of.
    fn fitting(&self) -> Option<usize> {
        self.layouts.iter().position(|layout| layout.fits(&self.values))
    }

    /// Adds the record of those values.
    fn row(&mut self, format: usize, whole: impl FnOnce() -> u64, records: &mut Vec<Record>) {
        let layout = &self.layouts[format];
        let reading = Reading { layout, values: &self.values, resource: None, dates: &self.dates };
        self.counts.seen += 1;
        self.source = Some(layout.format.name);
        match reading.row(whole, &mut self.buffer) {
            Ok(record) => {
                self.counts.other += u64::from(!record.as_ref().is_some_and(Record::is_call));
                records.extend(record);
            }
            Err(()) => self.counts.malformed += 1,
        }
    }
}

/// The JSON that a text begins with, without any prose or end of a colour after it. If that never closes, or more JSON
/// follows at once, it is all of the text.
fn without_suffix(text: &[u8]) -> &[u8] {
    let goes_on = |rest: &[u8]| matches!(rest.trim_ascii(), [b'{' | b'}' | b']', ..] | [b',', .., b'}']);
    Scanner::new(text).raw().filter(|json| !goes_on(&text[json.len()..])).unwrap_or(text)
}

const SPANS: &str = "OpenTelemetry spans";

/// Whether the next value is a list of objects, or of nothing.
fn holds_objects(json: &mut Scanner) -> bool {
    let mut ahead = json.clone();
    ahead.peek() == Some(b'[') && {
        ahead.at += 1;
        matches!(ahead.peek(), Some(b'{' | b']'))
    }
}
