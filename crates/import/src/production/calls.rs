//! From the values of one span or row to its record, by the rules of its format.

use std::borrow::Cow;

use ledger::{Nanos, Outcome};

use super::formats::{Clock, Field, Meaning, Shape, Test};
use super::keys::{Key, Values};
use super::layout::Layout;
use super::masks::position;
use super::record::{Call, Record, Role, Texts, hash, mix};
use super::scan::Scanner;
use super::times::{count, instant, lacks_fraction, length};
use super::usage::summed_usage;
use crate::dates::DateReader;
use crate::faults::http_status_in;

/// The ends of the paths at which models are served, in the APIs of OpenAI, Anthropic, Google, Bedrock and the engines.
const MODEL_ROUTES: &str = "/completions /messages /responses /embeddings /embed /rerank /score /classify /moderations \
    /audio/transcriptions /audio/translations /audio/speech /images/generations /images/edits /generate /generate_stream \
    /api/chat generateContent embedContent EmbedContents predict /converse /converse-stream /invoke \
    /invoke-with-response-stream";
/// Parts of the names of operations, paths and models that give no output tokens.
const TOKENLESS: [&str; 6] = ["embed", "rerank", "moderation", "image_", "/images/", "speech"];

/// One record's values, read by its format.
pub(super) struct Reading<'a> {
    pub layout: &'a Layout,
    pub values: &'a Values,
    /// A span's resource, where a label may be too.
    pub resource: Option<&'a Values>,
    pub dates: &'a DateReader,
}

/// What a span says outside its attributes.
#[derive(Default)]
pub(super) struct SpanFacts {
    pub start: Option<Nanos>,
    pub first_chunk: Option<Nanos>,
    pub end: Option<Nanos>,
    pub has_failed: bool,
}

impl<'a> Reading<'a> {
    #[inline]
    pub fn get(&self, field: Field) -> Option<&'a [u8]> {
        self.values.first(&self.layout.fields[field as usize])
    }

    #[inline]
    fn time(&self, field: Field) -> Option<Nanos> {
        instant(self.get(field)?, self.dates)
    }

    #[inline]
    pub fn meaning(&self) -> Option<Meaning> {
        let applies = |&&(key, test, _): &&(Key, Test, Meaning)| match (self.values.get(key), test) {
            (Some(value), Test::Is(words)) => is_among(value, words),
            (Some(value), Test::IsNot(words)) => !is_among(value, words),
            (None, Test::IsEmpty) => true,
            _ => false,
        };
        self.layout.rules.iter().find(applies).map(|&(.., meaning)| meaning)
    }

    /// Its paths without their queries. A span may have both a pattern and the path that matched it.
    fn paths(&self) -> impl Iterator<Item = &'a [u8]> {
        let routes = self.layout.fields[Field::Route as usize].iter().filter_map(|&key| self.values.get(key));
        let paths = routes.filter_map(|route| route.split(|&byte| byte == b'?').next());
        paths.map(|path| path.strip_suffix(b"/").unwrap_or(path))
    }

    /// Whether its path is one at which a model is served.
    pub fn is_model_route(&self) -> bool {
        let ends_with = |path: &[u8], end: &str| {
            path[path.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
        };
        self.paths().any(|path| MODEL_ROUTES.split(' ').any(|end| ends_with(path, end))) && self.may_be_post()
    }

    fn hashed_path(&self) -> Option<u32> {
        self.paths().next().map(|path| hash(path) as u32)
    }

    /// Whether it is of a call, and lacks just one of its format's marks, as when an export leaves out nulls.
    pub fn is_damaged(&self) -> bool {
        let has_failed = || self.meaning() == Some(Meaning::Ended(Outcome::Failed));
        let is_request = || self.get(Field::Input).or(self.get(Field::Request)).is_some() || has_failed();
        let is_for_model = || self.get(Field::Model).is_some() && is_request() || self.is_model_route();
        self.layout.nearly_fits(self.values) && self.layout.format.shape != Shape::Root && is_for_model()
    }

    /// A browser's preflight, or a probe, is no request for a model.
    fn may_be_post(&self) -> bool {
        self.get(Field::Method).is_none_or(|method| is_among(method, "POST"))
    }

    /// The record of a row, if it is a call or may link some. An error if it is a call whose times cannot be used.
    /// `whole` hashes all of the row, for one that has no id.
    pub fn row(&self, whole: impl FnOnce() -> u64, buffer: &mut Vec<u8>) -> Result<Option<Record>, ()> {
        let (shape, meaning) = (self.layout.format.shape, self.meaning());
        if meaning == Some(Meaning::Unknown) {
            return Err(());
        }
        let is_for_model =
            || self.get(Field::Model).or(self.get(Field::Input)).is_some() || self.is_model_route();
        let is_call = meaning != Some(Meaning::NoCall)
            && shape != Shape::Root
            && (shape != Shape::Routes || is_for_model());
        let hashed = |field| self.get(field).map_or(0, hash);
        let name = self.get(Field::Request).or(self.get(Field::Id));
        let mut record = if is_call {
            let (call, end) = self.call(meaning, SpanFacts::default()).ok_or(())?;
            let texts = self.call_texts(name, self.get(Field::Trace), buffer);
            Record { end, texts, call: Some(call), ..Record::default() }
        } else if matches!(shape, Shape::Tree | Shape::Root) {
            let end = self.time(Field::End).or(self.time(Field::Start)).unwrap_or_default();
            let role = if shape == Shape::Tree { Role::Tool } else { Role::Plain };
            Record { end, role, texts: self.link_texts(buffer), ..Record::default() }
        } else if shape == Shape::Routes
            && self.may_be_post()
            && self.outcome(meaning, false).0 != Outcome::Completed
        {
            // With no path, nothing shows whether this failure was of a request for a model.
            let (id, role) = (whole(), self.hashed_path().map_or(Role::FailedRoute, Role::FailedPath));
            return Ok(Some(Record { group: id, id, role, ..Record::default() }));
        } else {
            return Ok(None);
        };
        if let (Some(call), Shape::Rows | Shape::Routes) = (&record.call, shape) {
            // Some sources number each page of an export anew, and a retry may have the id of its first try.
            let parts = [call.start.0 as u64, record.end.0 as u64, call.outcome as u64, call.request];
            let own = self.get(Field::Id).map_or_else(whole, hash);
            record.id = parts.into_iter().chain(call.input.map(u64::from)).fold(own, mix);
            record.group = if call.request == 0 { record.id } else { call.request };
        } else {
            record.id = if shape == Shape::Root { 0 } else { self.get(Field::Id).map_or_else(whole, hash) };
            record.parent = hashed(Field::Parent);
            record.group = self.get(Field::Trace).map_or(record.id, hash);
        }
        Ok(Some(record))
    }

    /// The call and its end. `None` if its times are missing or out of order, or its outcome is unknown.
    pub fn call(&self, meaning: Option<Meaning>, given: SpanFacts) -> Option<(Box<Call>, Nanos)> {
        let (start, first_chunk, end) = self.times(&given)?;
        let (mut outcome, http_status) = self.outcome(meaning, given.has_failed);
        if outcome == Outcome::Completed {
            let (shape, places) = (self.layout.format.shape, |field| &self.layout.fields[field as usize]);
            if shape == Shape::Routes && http_status.is_none() {
                // In an access log, only the status tells a success from a failure.
                return None;
            } else if end.is_none() && (shape != Shape::Rows || !places(Field::Start).is_empty()) {
                // A billing row is written at the end, so one with no duration has ended all the same.
                outcome = Outcome::Unfinished;
            }
        }
        let is_cut = |field| self.get(field).is_some_and(lacks_fraction);
        let replica = &self.layout.fields[Field::Replica as usize];
        let mut call = Box::new(Call {
            format: self.layout.place,
            outcome,
            http_status,
            start,
            first_chunk,
            has_end: end.is_some(),
            request: self.get(Field::Request).map_or(0, hash),
            session: self.get(Field::Session).or(self.get(Field::MaybeSession)).map_or(0, hash),
            response: self.get(Field::Response).map_or(0, hash),
            replica: self
                .get(Field::Replica)
                .or_else(|| self.resource?.first(replica))
                .map_or(0, |it| hash(it) as u32),
            path: Some(self)
                .filter(|it| it.layout.format.shape == Shape::Routes)
                .and_then(Self::hashed_path)
                .unwrap_or(0),
            is_unstreamed: self.get(Field::Streamed).is_some_and(|streamed| !is_true(streamed)),
            is_cache_hit: self.get(Field::CacheHit).is_some_and(is_true),
            is_session_sure: self.get(Field::MaybeSession).is_none() || self.get(Field::Session).is_some(),
            has_whole_seconds: is_cut(Field::Start) && is_cut(Field::End),
            ..Call::default()
        });
        self.count_tokens(&mut call);
        Some((call, end.unwrap_or(start)))
    }

    fn times(&self, given: &SpanFacts) -> Option<(Nanos, Option<Nanos>, Option<Nanos>)> {
        let in_unit = |field, unit| length(self.get(field)?, unit);
        let took = in_unit(Field::Seconds, 1.0).or_else(|| in_unit(Field::Millis, 1e-3));
        let ttft = in_unit(Field::TtftSeconds, 1.0).or_else(|| in_unit(Field::TtftMillis, 1e-3));
        let stated_end = given.end.or_else(|| self.time(Field::End));
        if stated_end.is_none() && self.get(Field::End).is_some() {
            return None;
        }
        let is_coarse = self.layout.format.clock == Clock::WholeSeconds;
        let (start, mut end) = match (given.start.or_else(|| self.time(Field::Start)), took) {
            (Some(start), Some(took)) => (start, Some(start + took)),
            (Some(start), None) => (start, stated_end),
            (None, _) if !self.layout.fields[Field::Start as usize].is_empty() || given.end.is_some() => {
                return None;
            }
            // A row of an older version has no duration, or 0 in its place.
            (None, Some(took)) if took > Nanos::ZERO || is_coarse => (stated_end? - took, stated_end),
            (None, _) => (stated_end?, None),
        };
        let first =
            ttft.map(|ttft| start + ttft).or(given.first_chunk).or_else(|| self.time(Field::FirstChunk));
        let streamed = &self.layout.fields[Field::Streamed as usize];
        let may_stream = !streamed.iter().any(|&key| self.values.has(key))
            || self.get(Field::Streamed).is_some_and(is_true);
        let mut first = first.filter(|&first| may_stream && first > start);
        if is_coarse {
            end = end.max(first);
        } else if ttft.is_none() {
            // Where nothing was streamed, the first chunk's time is a copy of the end.
            first = first.filter(|&first| end.is_none_or(|end| first < end));
        } else if first > end && end.is_some() {
            // Two clocks may disagree by their rounding.
            first = end.filter(|&end| first < Some(end + Nanos::from_millis(5)));
        }
        end.is_none_or(|end| end >= start).then_some((start, first, end))
    }

    fn outcome(&self, meaning: Option<Meaning>, has_failed: bool) -> (Outcome, Option<u16>) {
        let mut outcome = match meaning {
            Some(Meaning::Ended(outcome)) => outcome,
            _ if has_failed => Outcome::Failed,
            _ => self.get(Field::Flags).map_or(Outcome::Completed, outcome_of_flags),
        };
        let mut status =
            self.get(Field::HttpStatus).and_then(count).and_then(|code| u16::try_from(code).ok());
        if outcome == Outcome::Failed {
            for text in [Field::ErrorName, Field::ErrorText].into_iter().filter_map(|field| self.get(field)) {
                let text = String::from_utf8_lossy(text).to_lowercase();
                status = status.or_else(|| http_status_in(&text));
                if text.contains("timeout") || text.contains("timed out") {
                    outcome = Outcome::TimedOut;
                }
            }
        }
        match status {
            // 499 is how proxies record that the client left.
            Some(499) => (Outcome::Cancelled, None),
            Some(..200 | 300..) if outcome == Outcome::Completed => {
                (Outcome::Failed, status.filter(|&it| it > 0))
            }
            _ => (outcome, status.filter(|status| (100..600).contains(status))),
        }
    }

    fn count_tokens(&self, call: &mut Call) {
        let counted = |field| self.get(field).and_then(count);
        let [input, output, cached, reasoning] =
            self.get(Field::Usage).and_then(summed_usage).unwrap_or_default();
        // Beside an object of counts, Langfuse's other fields have 0 for what it lacks.
        let (input, output) = if input.or(output).is_some() {
            (input, output)
        } else {
            (counted(Field::Input), counted(Field::Output))
        };
        // A zero stands for usage that never came: no prompt is empty.
        call.input = input.filter(|&tokens| tokens > 0);
        call.output =
            output.filter(|&tokens| tokens > 0 || call.input.is_some() || call.outcome != Outcome::Completed);
        call.reasoning =
            reasoning.or(counted(Field::Reasoning)).filter(|&tokens| Some(tokens) <= call.output);
        call.cached = cached.or(counted(Field::Cached)).filter(|_| call.input.is_some());
        // Anthropic's count of the input leaves out what was cached.
        if call.cached > call.input
            || call.cached.is_some() && self.get(Field::CacheApart).is_some_and(is_true)
        {
            let apart = call.cached.unwrap_or(0).saturating_add(counted(Field::CacheWritten).unwrap_or(0));
            call.input = call.input.map(|input| input.saturating_add(apart));
        }
        if call.output.is_none_or(|tokens| tokens == 0) {
            let names =
                [Field::Operation, Field::Route, Field::Model].into_iter().filter_map(|it| self.get(it));
            let mut names = names.map(|name| String::from_utf8_lossy(name).to_lowercase());
            call.is_tokenless = names.any(|name| TOKENLESS.iter().any(|part| name.contains(part)));
            let was_refused = call.http_status >= Some(300) && call.first_chunk.is_none();
            if call.is_tokenless || was_refused {
                call.output = Some(0);
            }
        }
    }

    pub fn call_texts(&self, id: Option<&[u8]>, trace: Option<&[u8]>, buffer: &mut Vec<u8>) -> Texts {
        // A list of reasons has one for each choice, and the first choice is the answer.
        let finish = self.get(Field::Finish).and_then(|reason| match reason {
            [b'[', rest @ ..] => Scanner::new(rest).string(),
            _ => Some(reason),
        });
        // A reason in prose is not copied, and is still one that is not understood.
        let finish =
            finish.filter(|it| !it.is_empty()).map(|reason| only_name(reason).unwrap_or(b"unreadable"));
        let error = self.get(Field::ErrorName).or(self.get(Field::Flags)).and_then(only_name);
        let session = self.get(Field::Session).or(self.get(Field::MaybeSession));
        let [id, trace, session] = [id, trace, session].map(|id| id.map(without_address));
        let mut models =
            self.layout.fields[Field::Model as usize].iter().filter_map(|&key| self.values.get(key));
        let model = models.next();
        let other_model = models.find(|&other| Some(other) != model);
        let own = [id.as_deref(), trace.as_deref(), finish, error, model, other_model, session.as_deref()];
        Texts::new(own.into_iter().chain(self.labels()), buffer)
    }

    /// What a span that is no call can pass on to the calls inside it.
    pub fn link_texts(&self, buffer: &mut Vec<u8>) -> Texts {
        let session = self.get(Field::Session).map(without_address);
        if session.is_none() && self.layout.labels.is_empty() {
            return Texts::default();
        }
        let own = [None; Texts::SESSION].into_iter().chain([session.as_deref()]);
        Texts::new(own.chain(self.labels()), buffer)
    }

    fn labels(&self) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.layout.labels.iter().map(|(keys, filter)| {
            let value = self.values.first(keys).or_else(|| self.resource?.first(keys))?;
            let Some(filter) = filter else { return Some(value) };
            // A model has the name that was asked for, and its provider's. A filter may give either.
            let mut names =
                keys.iter().filter(|_| filter.field == "model").filter_map(|&key| self.values.get(key));
            Some(filter.mark(names.find(|name| filter.names(name)).unwrap_or(value)))
        })
    }
}

fn is_among(value: &[u8], words: &str) -> bool {
    // pandas writes a column of flags or codes as floats, if it has a gap.
    let value = value.strip_suffix(b".0").unwrap_or(value).trim_ascii();
    words.as_bytes().split(|&byte| byte == b' ').any(|word| word.eq_ignore_ascii_case(value))
}

fn is_true(value: &[u8]) -> bool {
    value == b"true" || value != b"false" && is_among(value, "true t 1")
}

/// An id, or its hash if it may hold an email address.
fn without_address(id: &[u8]) -> Cow<'_, [u8]> {
    if position(id, b'@').is_some() { format!("{:016x}", hash(id)).into_bytes().into() } else { id.into() }
}

/// A text that is only a name, such as `RateLimitError`. Anything else may quote a prompt or an address.
fn only_name(text: &[u8]) -> Option<&[u8]> {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.,-".contains(byte);
    Some(text).filter(|text| {
        text.len() <= 60 && text.first().is_some_and(u8::is_ascii_alphabetic) && text.iter().all(is_allowed)
    })
}

/// A stream that broke keeps its status of 200, so only Envoy's flags show it. One that is not known is a failure.
fn outcome_of_flags(flags: &[u8]) -> Outcome {
    let any_among = |words| flags.split(|&byte| byte == b',').any(|flag| is_among(flag, words));
    if any_among("UT SI DT UMSDR") {
        Outcome::TimedOut
    } else if any_among("DC DR") {
        Outcome::Cancelled
    } else if flags.split(|&byte| byte == b',').all(|flag| is_among(flag, "DI RFCF")) {
        Outcome::Completed
    } else {
        Outcome::Failed
    }
}
