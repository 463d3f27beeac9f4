//! OTLP's spans in JSON, as the specification, the collector, Tempo and protobuf's own mapping write them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::keys::{Key, Keys, Values};
use super::record::hash;
use super::scan::{Scanner, unescaped};
use super::spans::{CLIENT, FIRST_CHUNK_EVENTS, SERVER, Span, Spans, sampled_share};
use super::times::{number, whole};
use super::{Counts, Record};

impl Spans {
    /// Reads the array under `resourceSpans`.
    pub fn json(&mut self, json: &mut Scanner, records: &mut Vec<Record>, counts: &mut Counts) -> Option<()> {
        json.array(|json| {
            self.resource.clear();
            // Spans that come before their resource wait for it.
            let (mut needs_resource, mut waiting) = (true, None);
            json.object(|json, key| match key {
                b"resource" if json.peek()? == b'{' => {
                    needs_resource = false;
                    json.object(|json, key| match key {
                        b"attributes" => attributes(json, &self.keys, &mut self.resource),
                        _ => json.skip(),
                    })
                }
                b"scopeSpans" | b"scope_spans" | b"instrumentationLibrarySpans" => match needs_resource {
                    true => json.raw().map(|scopes| waiting = Some(scopes)),
                    false => self.json_scopes(json, records, counts),
                },
                _ => json.skip(),
            })?;
            waiting.map_or(Some(()), |scopes| self.json_scopes(&mut Scanner::new(scopes), records, counts))
        })
    }

    fn json_scopes(
        &mut self,
        json: &mut Scanner,
        records: &mut Vec<Record>,
        counts: &mut Counts,
    ) -> Option<()> {
        json.array(|json| {
            json.object(|json, key| match key {
                b"spans" => {
                    json.array(|json| self.json_span(json).map(|span| self.finish(&span, records, counts)))
                }
                _ => json.skip(),
            })
        })
    }

    fn json_span(&mut self, json: &mut Scanner) -> Option<Span> {
        let mut span = Span::default();
        self.attributes.clear();
        json.object(|json, key| {
            match key {
                b"traceId" | b"trace_id" => span.trace = id(bare(json)?),
                b"spanId" | b"span_id" => span.id = id(bare(json)?) as u64,
                b"parentSpanId" | b"parent_span_id" => span.parent = id(bare(json)?) as u64,
                b"traceState" | b"trace_state" => span.sampled = sampled_share(bare(json)?),
                b"startTimeUnixNano" | b"start_time_unix_nano" => span.start = nanos(bare(json)?),
                b"endTimeUnixNano" | b"end_time_unix_nano" => span.end = nanos(bare(json)?),
                b"kind" => {
                    span.kind = match bare(json)? {
                        b"SPAN_KIND_SERVER" => SERVER,
                        b"SPAN_KIND_CLIENT" => CLIENT,
                        other => whole(other).unwrap_or(0),
                    }
                }
                b"attributes" => attributes(json, &self.keys, &mut self.attributes)?,
                b"events" => json.array(|json| event(json, &mut span))?,
                b"status" if json.peek()? == b'{' => json.object(|json, key| {
                    let value = bare(json)?;
                    span.has_failed |= key == b"code" && !is_normal(value);
                    Some(())
                })?,
                _ => json.skip()?,
            }
            Some(())
        })?;
        Some(span)
    }
}

/// A value without its quotes, since 64-bit numbers are written either way.
#[inline(always)]
pub(super) fn bare<'a>(json: &mut Scanner<'a>) -> Option<&'a [u8]> {
    if json.peek()? == b'"' { json.string() } else { json.raw() }
}

/// Whether a span's status is unset or OK. One that is not understood is an error.
fn is_normal(code: &[u8]) -> bool {
    let name = code.strip_prefix(b"STATUS_CODE_").unwrap_or(code);
    let is_named = ["", "null", "unset", "ok"].iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
    is_named || number(code).is_some_and(|code| code == 0.0 || code == 1.0)
}

/// jq and pandas turn large integers into floats.
fn nanos(text: &[u8]) -> u64 {
    whole(text).or_else(|| Some(number(text)? as u64)).unwrap_or(0)
}

/// An id in hexadecimal, or in base64 as protobuf's mapping has it. Zero is none.
pub(super) fn id(text: &[u8]) -> u128 {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let of_hex = || text.iter().try_fold(0u128, |id, &byte| Some(id << 4 | u128::from(digit(byte)?)));
    let of_base64 = || {
        let bytes = BASE64_STANDARD.decode(unescaped(text)).ok()?;
        Some(bytes.iter().fold(0, |id, &byte| id << 8 | u128::from(byte)))
    };
    if text == b"null" { 0 } else { of_hex().or_else(of_base64).unwrap_or_else(|| hash(text).into()) }
}

fn event(json: &mut Scanner, span: &mut Span) -> Option<()> {
    let (mut is_first_chunk, mut time) = (false, 0);
    json.object(|json, key| match key {
        b"name" => bare(json).map(|name| is_first_chunk = FIRST_CHUNK_EVENTS.contains(&name)),
        b"timeUnixNano" | b"time_unix_nano" => bare(json).map(|text| time = nanos(text)),
        _ => json.skip(),
    })?;
    span.first_chunk = span.first_chunk.or(is_first_chunk.then_some(time));
    Some(())
}

pub(super) fn attributes(json: &mut Scanner, keys: &Keys, values: &mut Values) -> Option<()> {
    json.array(|json| pair(json, keys, Keys::ROOT, values))
}

/// Reads `{"key": …, "value": …}`, in either order.
fn pair(json: &mut Scanner, keys: &Keys, parent: Key, values: &mut Values) -> Option<()> {
    let (mut key, mut early) = (None, None);
    json.object(|json, name| match (name, key) {
        (b"key", _) => json.string().map(|name| key = Some(keys.child_in_json(parent, name))),
        (b"value", Some(Some(key))) => any_value(json, keys, key, values),
        (b"value", None) => json.raw().map(|value| early = Some(value)),
        _ => json.skip(),
    })?;
    match (key.flatten(), early) {
        (Some(key), Some(value)) => any_value(&mut Scanner::new(value), keys, key, values),
        _ => Some(()),
    }
}

/// Of an array, the first item is taken.
fn any_value(json: &mut Scanner, keys: &Keys, key: Key, values: &mut Values) -> Option<()> {
    if json.peek()? != b'{' {
        return values.read(keys, key, json);
    }
    json.object(|json, kind| match kind {
        b"arrayValue" | b"array_value" => {
            items(json, |json| json.object(|json, _| json.text().map(|text| values.set(keys, key, &text))))
        }
        b"kvlistValue" | b"kvlist_value" => items(json, |json| pair(json, keys, key, values)),
        _ => json.text().map(|text| values.set(keys, key, &text)),
    })
}

fn items<'a>(json: &mut Scanner<'a>, mut visit: impl FnMut(&mut Scanner<'a>) -> Option<()>) -> Option<()> {
    json.object(|json, name| if name == b"values" { json.array(&mut visit) } else { json.skip() })
}
