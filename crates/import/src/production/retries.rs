//! What is a retry, and how one joins a failure that was counted before the retry had ended.

use std::collections::{HashMap, VecDeque};

use ledger::{Nanos, Outcome};

use super::formats::Shape;
use super::record::mix;
use super::{Record, Request, Settled};

/// A longer pause after a failure is no back-off, and more tries are no retries: the id was used again.
const LONGEST_BACK_OFF: Nanos = Nanos::from_secs(120);
pub(super) const MOST_TRIES: usize = 16;
/// An access log rounds its times.
const ROUNDING: Nanos = Nanos::from_millis(5);
/// How long a failure stays open: a back-off, and then the ten minutes that clients allow a request by default.
const OPEN_FOR: Nanos = Nanos::from_secs(720);
/// The most that are open. Beyond it, the oldest are closed early.
const MOST_OPEN: usize = 20_000;

/// Whether one call with the same id as another is its next try.
pub(super) fn is_retry(tried: &Record, next: &Record) -> bool {
    let (Some(first), Some(second)) = (&tried.call, &next.call) else { return false };
    let back_off = second.start - tried.end;
    // LiteLLM's record of a retry begins with the first try. Envoy's id may be that of several calls at once.
    let follows = second.format().shape != Shape::Routes || !runs_beside(tried, next);
    first.outcome != Outcome::Completed && tried.end <= next.end && back_off <= LONGEST_BACK_OFF && follows
}

/// Whether the second call began before the first had ended.
pub(super) fn runs_beside(first: &Record, second: &Record) -> bool {
    second.start().is_some_and(|start| start + ROUNDING < first.end)
}

/// The requests whose last attempt failed, and whose id a retry may share.
#[derive(Default)]
pub(super) struct OpenFailures {
    requests: HashMap<u64, Request>,
    /// When each is closed, with its key and its identity.
    queue: VecDeque<(Nanos, u64, u64)>,
}

impl OpenFailures {
    /// Joins requests to the failures of earlier batches. Within a batch, the whole trace has already shown which calls
    /// are retries.
    pub fn join(&mut self, requests: Vec<Request>, now: Nanos) -> Vec<Settled> {
        let settled = Vec::from_iter(requests.into_iter().map(|request| self.with_failure(request)));
        for Settled { request, .. } in settled.iter().filter(|it| it.is_open) {
            self.queue.push_back((
                now.min(Nanos::MAX - OPEN_FOR) + OPEN_FOR,
                key(request),
                request.identity(),
            ));
            self.requests.insert(key(request), request.clone());
        }
        settled
    }

    fn with_failure(&mut self, mut request: Request) -> Settled {
        if request.call().request == 0 {
            return Settled { request, retried: None, is_open: false };
        }
        let key = key(&request);
        let is_retried = |failure: &Request| {
            failure.calls().count() + request.calls().count() <= MOST_TRIES
                && is_retry(&failure.last, request.earlier.first().unwrap_or(&request.last))
        };
        let failure =
            if self.requests.get(&key).is_some_and(is_retried) { self.requests.remove(&key) } else { None };
        let retried = failure.as_ref().map(Request::identity);
        if let Some(failure) = failure {
            request.start = request.start.min(failure.start);
            request.earlier.splice(0..0, failure.earlier.into_iter().chain([failure.last]));
        }
        let is_open = request.call().outcome != Outcome::Completed;
        Settled { request, retried, is_open }
    }

    /// The identity of a failure that is now final.
    pub fn close_next(&mut self, now: Nanos) -> Option<u64> {
        let is_full = self.queue.len() > MOST_OPEN;
        let (_, key, identity) = self.queue.pop_front_if(|&mut (until, ..)| is_full || until <= now)?;
        if self.requests.get(&key).is_some_and(|request| request.identity() == identity) {
            self.requests.remove(&key);
        }
        Some(identity)
    }
}

fn key(request: &Request) -> u64 {
    mix(request.last.group, request.call().request)
}
