//! What a report says of sessions, and of the prefix cache that they depend on.

use serde::Serialize;

use crate::{Distribution, Figure, LatencyViews};

/// The sessions that have a request in the window.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sessions {
    #[serde(flatten)]
    pub counts: SessionCounts,
    /// This and `upper` are one-sided 95% bounds on the true session attainment.
    pub lower: Option<f64>,
    pub upper: f64,
    /// The mean number of a session's requests that were due in the window.
    pub requests_in_window: f64,
    /// The mean number that a whole session has, where the records say.
    pub requests_in_all: Option<f64>,
    pub turnarounds: Turnarounds,
    /// The worst sessions, from the worst.
    pub worst: Vec<SessionTimeline>,
    /// The mean time from a session's first request in the window to the end of its last.
    #[serde(skip)]
    pub(crate) mean_seconds: f64,
}

/// Sessions by their verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SessionCounts {
    pub entered: u64,
    /// Unknown if the number of good requests is.
    pub good: Option<u64>,
    pub missed: u64,
    pub unjudged: u64,
    /// Of the missed, those with a request that was not good.
    pub missed_on_request: u64,
    /// Of the missed, those with a turnaround over its threshold. A session may be in both counts.
    pub missed_on_turnaround: u64,
    /// Those that have requests outside the window, or that the run never sent. They are among the entered.
    pub cut: u64,
}

/// The waits from a person's message to the agent's final answer that have a request in the window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Turnarounds {
    pub marked_by: TurnaroundMarks,
    /// Of those that were recorded from beginning to end. One that may be several is an upper bound.
    pub latency_ms: LatencyViews,
    /// How many others there are. Each misses its threshold if its recorded part does.
    pub partial: u64,
    /// How many are over their threshold. Null if the SLO has none.
    pub over_limit: Option<u64>,
    /// The sessions that cannot be judged only because some request is not known to follow a person or a tool.
    #[serde(skip)]
    pub(crate) unmarked_sessions: u64,
}

/// What shows where a person's message begins a turnaround.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnaroundMarks {
    /// Each request says so.
    Trigger,
    /// Several requests share a turn's number, so each new number is a person's message.
    Turn,
    /// A reply that ends by itself and calls no tool is the final answer.
    FinishReason,
    /// Nothing does. Each session is taken as one turnaround, which is the longest that any of its own can be.
    Nothing,
}

/// One session, request by request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SessionTimeline {
    pub id: String,
    pub good: Option<bool>,
    /// This and `missed` count its requests in the window.
    pub requests: u64,
    pub missed: u64,
    pub longest_turnaround_ms: Option<f64>,
    /// This and `end_s` are in seconds from the end of warm-up.
    pub start_s: f64,
    pub end_s: f64,
    /// Its requests in the window, by scheduled send time.
    #[serde(skip)]
    pub spans: Vec<RequestSpan>,
}

/// When one request of a session was in flight, in seconds from the end of warm-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequestSpan {
    pub start_s: f64,
    pub end_s: f64,
    pub is_subagent: bool,
    pub good: Option<bool>,
    pub is_in_slow_turnaround: bool,
    pub ttft_ms: Option<f64>,
    pub input_tokens: Option<u32>,
    pub cached_tokens: Option<u32>,
}

/// How the prefix cache served the completed requests of sessions and traces, beside an ideal one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CacheReport {
    /// The tokens that an ideal cache would have served, less those that the server's did.
    pub lost_tokens: Figure,
    /// The time that their prefill took, at the pace at which TTFT grew with uncached tokens.
    pub lost_prefill_seconds: Figure,
    /// The lost tokens' share of all the tokens that the server prefilled.
    pub lost_prefill_share: Figure,
    /// Some request recorded no ideal hits, so its prompt is taken to extend its agent's previous one.
    pub ideal_is_estimated: bool,
    pub ttft_ms: TtftByHit,
    pub by_context: Vec<ContextGroup>,
}

/// A request is a hit if at least half of its prompt was cached. One with no count of cached tokens is only in `all`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TtftByHit {
    pub all: Distribution,
    pub hit: Distribution,
    pub miss: Distribution,
}

/// The requests whose input is at least `from_tokens`, and less than `to_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ContextGroup {
    pub from_tokens: u64,
    pub to_tokens: u64,
    pub ttft_ms: TtftByHit,
}
