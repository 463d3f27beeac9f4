//! One OTLP span, in either encoding, and the record that it makes.

use ledger::Nanos;

use super::calls::{Reading, SpanFacts};
use super::formats::{Clock, Field, Meaning};
use super::keys::{Key, Keys, Values};
use super::layout::Layout;
use super::record::{Record, Role, Texts, hash, mix};
use super::times::count;
use super::wrappers::WITH_THE_CALL;
use super::{Counts, jaeger, times};
use crate::Options;
use crate::dates::DateReader;

/// The events with which instrumentations mark the start of a stream.
pub(super) const FIRST_CHUNK_EVENTS: [&[u8]; 3] =
    [b"First Token Stream Event", b"ai.stream.firstChunk", b"llm.content.completion.chunk"];
pub(super) const SERVER: u64 = 2;
pub(super) const CLIENT: u64 = 3;

/// A span's own fields.
#[derive(Default)]
pub(super) struct Span {
    pub trace: u128,
    pub id: u64,
    pub parent: u64,
    pub kind: u64,
    pub start: u64,
    pub end: u64,
    pub first_chunk: Option<u64>,
    pub has_failed: bool,
    pub sampled: Option<f32>,
}

/// Makes records of spans. Each encoding fills in the attributes, and then calls [`Self::finish`].
pub(super) struct Spans {
    pub keys: Keys,
    pub attributes: Values,
    /// The attributes of the spans' resource, which give labels and an engine's instance.
    pub resource: Values,
    pub jaeger_tags: [Key; 4],
    /// A span's trace id is offered as this attribute, so that it can be a label.
    trace_key: Key,
    has_labels: bool,
    layouts: Vec<Layout>,
    dates: DateReader,
    buffer: Vec<u8>,
}

impl Spans {
    pub fn new(options: &Options) -> Self {
        let mut keys = Keys::new();
        let layouts = Layout::all(true, options, &mut keys);
        let jaeger_tags = jaeger::TAGS.map(|tag| keys.add(tag));
        let trace_key = keys.add("trace_id");
        let (attributes, resource) = (Values::new(&keys), Values::new(&keys));
        let has_labels = options.label_fields().next().is_some();
        Self {
            keys,
            attributes,
            resource,
            jaeger_tags,
            trace_key,
            has_labels,
            layouts,
            dates: DateReader::default(),
            buffer: Vec::new(),
        }
    }

    pub fn finish(&mut self, span: &Span, records: &mut Vec<Record>, counts: &mut Counts) {
        if self.has_labels && span.trace != 0 {
            self.attributes.set(&self.keys, self.trace_key, &hex::<32>(span.trace));
        }
        let layout = self.layouts.iter().find(|layout| layout.fits(&self.attributes));
        let layout = layout.expect("the last format has no marks");
        let reading =
            Reading { layout, values: &self.attributes, resource: Some(&self.resource), dates: &self.dates };
        let has = |field| reading.get(field).is_some();
        let time = |nanos: u64| {
            i64::try_from(nanos).ok().filter(|nanos| times::PLAUSIBLE.contains(nanos)).map(Nanos)
        };
        let meaning = reading.meaning();
        // LiteLLM names the model on its spans of routing and caching too. An older client's failed call has no more.
        let is_call = meaning != Some(Meaning::NoCall)
            && (has(Field::Input)
                || has(Field::Output)
                || layout.format.clock == Clock::Engine
                || has(Field::Operation) && (has(Field::Model) || has(Field::Request) || span.has_failed)
                || has(Field::Model)
                    && (has(Field::Provider) || has(Field::ErrorName) && span.parent == 0)
                    && span.has_failed
                || has(Field::Model) && span.kind == CLIENT && !has(Field::Route));
        // A span with no ids, as a hand-made one may be, stands alone.
        let id = if span.id == 0 { mix(span.start, span.end) } else { span.id };
        let group = if span.trace == 0 { id } else { hash(&span.trace.to_be_bytes()) };
        let mut record = Record { group, id, parent: span.parent, ..Record::default() };
        counts.seen += 1;
        if is_call {
            let given = SpanFacts {
                start: time(span.start),
                first_chunk: span.first_chunk.and_then(time),
                end: time(span.end),
                has_failed: span.has_failed,
            };
            let Some((mut call, end)) = reading.call(meaning, given) else { return counts.malformed += 1 };
            call.sampled = span.sampled;
            let (own, trace) = (hex::<16>(id.into()), hex::<32>(span.trace));
            let name = reading.get(Field::Request).unwrap_or(&own);
            record.texts =
                reading.call_texts(Some(name), (span.trace != 0).then_some(&trace), &mut self.buffer);
            (record.call, record.end) = (Some(call), end);
        } else if span.id == 0 && span.end == 0 {
            // Nothing can refer to it.
            return counts.other += 1;
        } else {
            let is_refused = || reading.get(Field::HttpStatus).and_then(count) >= Some(400);
            let is_route = matches!(span.kind, SERVER | CLIENT) && reading.is_model_route();
            let lasted =
                time(span.start).zip(time(span.end)).map(|(start, end)| (end - start).millis() as u32);
            record.role = match lasted {
                _ if meaning == Some(Meaning::NoCall) => Role::Tool,
                _ if is_route && (span.has_failed || is_refused()) => {
                    if span.kind == CLIENT && span.parent != 0 {
                        Role::FailedFetch
                    } else {
                        Role::FailedRoute
                    }
                }
                Some(millis) if is_route => Role::Route { millis },
                _ if has(Field::Model) && has(Field::ErrorName) => Role::FailedFetch,
                _ if span.has_failed => Role::Failed,
                Some(millis) if Nanos::from_millis(millis.into()) <= WITH_THE_CALL => Role::Brief,
                _ => Role::Plain,
            };
            record.texts = if has(Field::Session) || self.has_labels {
                reading.link_texts(&mut self.buffer)
            } else {
                Texts::default()
            };
            record.end = time(span.end.max(span.start)).unwrap_or_default();
            counts.other += 1;
        }
        records.push(record);
    }
}

fn hex<const DIGITS: usize>(number: u128) -> [u8; DIGITS] {
    std::array::from_fn(|at| b"0123456789abcdef"[(number >> (4 * (DIGITS - 1 - at))) as usize & 15])
}

/// The share of traces that a sampler kept, from a `tracestate` such as `ot=th:c` or the older `ot=p:2`.
pub(super) fn sampled_share(state: &[u8]) -> Option<f32> {
    let own = state.split(|&byte| byte == b',').find_map(|entry| entry.trim_ascii().strip_prefix(b"ot="))?;
    own.split(|&byte| byte == b';').find_map(|part| match part {
        // The threshold is a fraction in hexadecimal, below which traces are dropped.
        [b't', b'h', b':', digits @ ..] if digits.len() <= 14 => {
            let dropped = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            Some((1.0 - dropped as f64 / 16f64.powi(digits.len() as i32)) as f32)
        }
        [b'p', b':', power @ ..] => {
            times::whole(power).filter(|&it| it < 63).map(|it| 0.5f32.powi(it as i32))
        }
        _ => None,
    })
}

/// The thresholds are examples in OpenTelemetry's specification of probability sampling.
#[test]
fn a_tracestate_gives_the_share_that_was_kept() {
    for (state, share) in
        [("ot=th:0", 1.0), ("a=b, ot=rv:9b8233f7e3a151;th:c", 0.25), ("ot=th:e666", 0.1), ("ot=p:3", 0.125)]
    {
        assert!((sampled_share(state.as_bytes()).unwrap() - share).abs() < 1e-4, "{state}");
    }
    assert_eq!(sampled_share(b"vendor=th:c"), None);
}
