//! The tokens, requests and audio that a vendor is taken to bill for.

use ledger::{FaultKind, Outcome, Task};
use serde::Serialize;
use words::Unit;

use super::Price;
use crate::sessions::cached_tokens;
use crate::token_sum::TokenSum;
use crate::work;

/// The tokens of the attempts that are taken to be billed. A sum is unknown if any of them lacks its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct BilledTokens {
    pub input: Option<u64>,
    /// The part of `input` that replies reported as cached. Unknown if none reported any count.
    pub cached: Option<u64>,
    pub output: Option<u64>,
    /// The requests that they were spent on, billed or not.
    #[serde(skip)]
    pub requests: Option<u64>,
    /// The attempts that are billed as a whole, and the audio that is billed by its length.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priced_requests: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio_minutes: Option<f64>,
    /// Embeddings and rerank, which only a price can put under `input` or `priced_requests`.
    #[serde(skip)]
    pub(super) pooling: [Pooled; 2],
    /// The inputs and the nanoseconds of audio that were asked for, billed or not.
    #[serde(skip)]
    pub(super) asked: [u64; 2],
}

/// The billed attempts of one API that gives vectors or scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pooled {
    attempts: u64,
    tokens: u64,
    lacks_tokens: bool,
}

impl BilledTokens {
    pub fn of(input: u64, cached: u64, output: u64) -> Self {
        Self { input: Some(input), cached: Some(cached), output: Some(output), ..Self::default() }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let both = |of: fn(&Self) -> Option<u64>| Some(of(&self)? + of(&other)?);
        let pooled = |at: usize| {
            let (a, b) = (self.pooling[at], other.pooling[at]);
            Pooled {
                attempts: a.attempts + b.attempts,
                tokens: a.tokens + b.tokens,
                lacks_tokens: a.lacks_tokens || b.lacks_tokens,
            }
        };
        Self {
            input: both(|it| it.input),
            cached: self.cached.into_iter().chain(other.cached).reduce(|a, b| a + b),
            output: both(|it| it.output),
            requests: both(|it| it.requests),
            priced_requests: None,
            audio_minutes: self.audio_minutes.into_iter().chain(other.audio_minutes).reduce(|a, b| a + b),
            pooling: [0, 1].map(pooled),
            asked: [0, 1].map(|at| self.asked[at] + other.asked[at]),
        }
    }

    /// With embeddings and rerank counted in the way that this price bills them. With none, that is by their tokens.
    pub fn under(mut self, price: Option<&Price>) -> Self {
        let by_request = price.filter(|price| price.requests.is_some());
        let is_by_request = [by_request.is_some_and(|price| price.input.is_none()), by_request.is_some()];
        for (pooled, is_by_request) in std::mem::take(&mut self.pooling).into_iter().zip(is_by_request) {
            if is_by_request {
                *self.priced_requests.get_or_insert(0) += pooled.attempts;
            } else {
                self.input = self.input.filter(|_| !pooled.lacks_tokens).map(|tokens| tokens + pooled.tokens);
            }
        }
        self
    }

    /// The work of the requests, in a unit. Its good share is what the bill bought.
    pub fn work_in(&self, unit: Unit) -> Option<f64> {
        let sum = match unit {
            Unit::Tokens => self.output?,
            Unit::Inputs => self.asked[0],
            Unit::AudioSeconds => self.asked[1],
            Unit::Requests => self.requests?,
        };
        Some(sum as f64 * work::scale(unit))
    }
}

#[derive(Default)]
pub(crate) struct BilledTally {
    input: TokenSum,
    cached: Option<u64>,
    output: TokenSum,
    requests: u64,
    audio_ns: Option<u64>,
    pooling: [Pooled; 2],
    asked: [u64; 2],
}

impl BilledTally {
    /// An attempt is billed if it completed or gave any output, whether or not its request was good.
    pub fn add(&mut self, task: &Task, is_rerank: bool) {
        self.requests += 1;
        if !task.unit().is_tokens() {
            return self.add_other(task, is_rerank);
        }
        for ending in task.attempts.iter().map(|attempt| &attempt.ending) {
            // Without a count, only a refusal shows that there was no output.
            let was_refused = ending.http_status.is_some_and(|status| status >= 400);
            let gave_output = ending.output.map_or(!was_refused, |count| count.tokens.0 > 0);
            if ending.outcome != Outcome::Completed && !gave_output {
                continue;
            }
            // A stream that was cut off has no usage, but its prompt had the length that was asked for.
            let input = ending.input.map(|count| count.tokens).or(task.target_input).map(|tokens| tokens.0);
            let output = ending.output.map(|count| count.tokens.0);
            for (sum, tokens) in [(&mut self.input, input), (&mut self.output, output)] {
                match tokens {
                    Some(tokens) => sum.add(tokens.into(), ledger::CountSource::Usage),
                    None => sum.add_unknown(None),
                }
            }
            if let Some(cached) = input.and_then(|input| cached_tokens(ending, input)) {
                *self.cached.get_or_insert(0) += u64::from(cached);
            }
        }
    }

    /// With no output to show it, the server is taken to have done the work of an attempt that it did not refuse.
    fn add_other(&mut self, task: &Task, is_rerank: bool) {
        let is_audio = task.unit() == Unit::AudioSeconds;
        self.asked[usize::from(is_audio)] += work::asked(task);
        for ending in task.attempts.iter().map(|attempt| &attempt.ending) {
            let is_invalid =
                ending.error.as_ref().is_some_and(|fault| fault.kind == FaultKind::InvalidResult);
            let was_worked_on = is_invalid
                || ending.first_token_ns.is_some()
                || matches!(ending.outcome, Outcome::Completed | Outcome::TimedOut);
            if is_audio {
                *self.audio_ns.get_or_insert(0) += if was_worked_on { work::asked(task) } else { 0 };
            } else if was_worked_on {
                let pooled = &mut self.pooling[usize::from(is_rerank)];
                let tokens = ending.input.map(|count| count.tokens).or(task.target_input);
                pooled.attempts += 1;
                pooled.tokens += tokens.map_or(0, |tokens| u64::from(tokens.0));
                pooled.lacks_tokens |= tokens.is_none();
            }
        }
    }

    pub fn report(&self) -> BilledTokens {
        let (input, output) = (self.input.most(), self.output.most());
        BilledTokens {
            input,
            cached: self.cached,
            output,
            requests: Some(self.requests),
            priced_requests: None,
            audio_minutes: self.audio_ns.map(|nanos| nanos as f64 / 60e9),
            pooling: self.pooling,
            asked: self.asked,
        }
    }
}
