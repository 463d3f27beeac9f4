//! What is kept of one span or one row.

use ledger::{Finish, Nanos, Outcome};
use serde::{Deserialize, Serialize};

use super::formats::{FORMATS, Format, Shape};
use super::masks::position;
use crate::labels::LONGEST_LABEL;

/// One attempt at a model call, or a span that is no call and may lie between two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// A hash of its trace's id, or of the id that its retries share. Only records of one group are ever joined.
    pub(super) group: u64,
    /// A hash of its own id, and of its parent's. Zero is the trace as a whole.
    pub(super) id: u64,
    pub(super) parent: u64,
    /// Its end, or its start if it has none.
    pub(super) end: Nanos,
    pub(super) role: Role,
    pub(super) texts: Texts,
    /// Boxed, since most spans are no calls.
    pub(super) call: Option<Box<Call>>,
}

/// What a record says of the calls around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    #[default]
    Plain,
    /// A span too short to explain a wait, such as one for sending a part of the response.
    Brief,
    Failed,
    /// A tool's or an agent's span. Any span around it has more to do than to call a model.
    Tool,
    /// The HTTP span of a request for a model, in its client or in a server, and how long it lasted.
    Route {
        millis: u32,
    },
    /// The same, if it failed.
    FailedRoute,
    /// The same, of a client that is inside some other span, or any failed span there that names only a model.
    /// It may have been retried, or be no call of a model at all.
    FailedFetch,
    /// A failure in an access log, on a path that only other lines can show to be a model's. This is its hash.
    FailedPath(u32),
    /// A call that has been settled. The spans around it are still no requests of their own.
    Counted,
}

/// What a record says of a model call. A field that a saved one lacks has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Call {
    /// Its place in [`FORMATS`].
    pub format: u8,
    pub outcome: Outcome,
    pub http_status: Option<u16>,
    pub start: Nanos,
    pub first_chunk: Option<Nanos>,
    pub has_end: bool,
    pub input: Option<u32>,
    pub output: Option<u32>,
    pub cached: Option<u32>,
    pub reasoning: Option<u32>,
    /// Hashes of the id that its attempts share, of its session's and of its response's. Zero is none.
    pub request: u64,
    pub session: u64,
    pub response: u64,
    /// A hash of the server that it went to. Zero is unknown.
    pub replica: u32,
    /// A hash of its path in an access log. Zero is none.
    pub path: u32,
    /// The share of traces that were kept, if the span says.
    pub sampled: Option<f32>,
    pub is_cache_hit: bool,
    /// The record says that its answer was not streamed.
    pub is_unstreamed: bool,
    /// It is for embeddings or the like, which have no output tokens.
    pub is_tokenless: bool,
    pub is_session_sure: bool,
    pub has_whole_seconds: bool,
}

impl Call {
    pub fn format(&self) -> &'static Format {
        &FORMATS[usize::from(self.format).min(FORMATS.len() - 1)]
    }
}

impl Record {
    /// The same for a record that is sent again, in any process and in either encoding of OTLP.
    pub fn identity(&self) -> u64 {
        mix(self.group, self.id)
    }

    /// When it ended, from the Unix epoch.
    pub fn end(&self) -> Nanos {
        self.end
    }

    /// Whether it may yet become a request.
    pub(super) fn is_waiting(&self) -> bool {
        self.is_call() && self.role != Role::Counted
    }

    /// When it began, if it is a call or the span of a route that succeeded.
    pub(super) fn start(&self) -> Option<Nanos> {
        match self.role {
            Role::Route { millis } => Some(self.end - Nanos::from_millis(millis.into())),
            _ => Some(self.call.as_ref()?.start),
        }
    }

    pub(super) fn input(&self) -> Option<u32> {
        self.call.as_ref()?.input
    }

    /// Whether it may stand for the same request as a call inside it.
    pub(super) fn can_wrap(&self) -> bool {
        self.is_call() || matches!(self.role, Role::Route { .. } | Role::FailedRoute | Role::FailedFetch)
    }

    /// How it failed, if it is a call or a route.
    pub(super) fn failure(&self) -> Option<Outcome> {
        match self.call.as_ref().map(|call| call.outcome) {
            None => matches!(self.role, Role::FailedRoute | Role::FailedFetch).then_some(Outcome::Failed),
            Some(Outcome::Completed) => {
                (Finish::of(self.texts.get(Texts::FINISH)?) == Some(Finish::Bad)).then_some(Outcome::Failed)
            }
            Some(Outcome::Unfinished) => None,
            failure => failure,
        }
    }

    /// Whether a copy of it may be another failure. An access log's lines with no id can be alike to the millisecond.
    pub(super) fn may_fail_twice(&self) -> bool {
        let is_idless = |call: &Call| call.request == 0 && call.format().shape == Shape::Routes;
        self.call.as_deref().is_some_and(is_idless) && self.failure().is_some()
    }

    /// Whether it is a model call, and not only a span around or beside one.
    pub fn is_call(&self) -> bool {
        self.call.is_some()
    }
}

/// A record's few short texts in one allocation, in the order of these constants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Texts(Box<str>);

impl Texts {
    pub const ID: usize = 0;
    pub const TRACE: usize = 1;
    pub const FINISH: usize = 2;
    pub const ERROR: usize = 3;
    pub const MODEL: usize = 4;
    /// A model has the name that was asked for, and its provider's. This is the one that `MODEL` is not.
    pub const OTHER_MODEL: usize = 5;
    pub const SESSION: usize = 6;
    /// The labels follow from here.
    pub const LABELS: usize = 7;
    const END: u8 = 0x1f;

    /// `buffer` is only room to work in.
    pub fn new<'a>(texts: impl IntoIterator<Item = Option<&'a [u8]>>, buffer: &mut Vec<u8>) -> Self {
        buffer.clear();
        for text in texts {
            let text = text.unwrap_or_default();
            buffer.extend(text[..text.len().min(LONGEST_LABEL)].iter().map(|&byte| byte.max(b' ')));
            buffer.push(Self::END);
        }
        let used = buffer.iter().rposition(|&byte| byte != Self::END).map_or(0, |last| last + 1);
        let text = str::from_utf8(&buffer[..used]);
        Self(text.map_or_else(|_| String::from_utf8_lossy(&buffer[..used]).into(), Box::from))
    }

    /// Every text, and then `None` for ever.
    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        let mut rest = &*self.0;
        std::iter::repeat_with(move || {
            if rest.is_empty() {
                return None;
            }
            let length = position(rest.as_bytes(), Self::END).unwrap_or(rest.len());
            let text = &rest[..length];
            rest = rest.get(length + 1..).unwrap_or_default();
            (length > 0).then_some(text)
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn models(&self) -> impl Iterator<Item = &str> {
        [Self::MODEL, Self::OTHER_MODEL].into_iter().filter_map(|place| self.get(place))
    }

    pub fn get(&self, place: usize) -> Option<&str> {
        self.iter().nth(place).flatten()
    }

    /// Takes from `other` the texts that it lacks, among those from this place on.
    pub fn inherit(&mut self, other: &Self, from: usize) {
        if other.0.is_empty() {
            return;
        }
        let count = |texts: &Self| texts.0.bytes().filter(|&byte| byte == Self::END).count() + 1;
        let pairs = || self.iter().zip(other.iter()).take(count(self).max(count(other))).enumerate();
        if pairs().skip(from).any(|(_, (own, other))| own.is_none() && other.is_some()) {
            let texts = pairs().map(|(at, (own, other))| own.or(other.filter(|_| at >= from)));
            *self = Self::new(texts.map(|text| text.map(str::as_bytes)), &mut Vec::new());
        }
    }
}

/// A hash that is never zero, and never changes between releases, since identities are stored.
pub(super) fn hash(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let last = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    mix(words.iter().fold(bytes.len() as u64, |sum, word| mix(sum, u64::from_le_bytes(*word))), last)
}

pub(super) fn mix(sum: u64, next: u64) -> u64 {
    let fold = |value: u64| {
        let product = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    fold(fold(sum ^ 0x2545_f491_4f6c_dd1d).wrapping_add(next)).max(1)
}
