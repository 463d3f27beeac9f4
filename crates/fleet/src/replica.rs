//! One server, step by step: its queues, slots and KV cache.

use std::collections::VecDeque;

use ledger::{InputTokens, Nanos, OutputTokens};

use crate::profile::{Profile, Scheduler, WASTED_TOKENS};

/// Requests that JetStream prefills beyond its slots: its transfer and generate queues hold one each, and the
/// threads that feed them one more.
const PREFILL_AHEAD: usize = 4;

/// Receives a replica's events as it is stepped.
pub trait Listener {
    /// If false, only each request's first and last token are reported, and steps that only decode are
    /// fast-forwarded.
    const HEARS_EVERY_TOKEN: bool;

    /// A request left the queue. One that was preempted does so again.
    fn admitted(&mut self, _request: u64) {}

    fn token(&mut self, token: Token);
}

impl<F: FnMut(Token)> Listener for F {
    const HEARS_EVERY_TOKEN: bool = true;

    fn token(&mut self, token: Token) {
        self(token);
    }
}

/// One output token of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub request: u64,
    pub at: Nanos,
    pub is_first: bool,
    pub is_last: bool,
    /// The request's longest gap between tokens so far.
    pub stall: Nanos,
}

/// What a scrape of the replica's metrics would show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gauges {
    pub waiting: u32,
    pub running: u32,
    /// Each share is 0 where the profile has no such limit.
    pub slots_used: f64,
    pub kv_used: f64,
    /// The tokens in the KV cache.
    pub tokens: u64,
    pub preemptions: u64,
}

/// Why a replica did not accept a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    QueueFull,
    LargerThanCache,
}

/// The largest decode batch that a replica had, and the most tokens in its KV cache.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peaks {
    pub batch: u32,
    pub tokens: u64,
}

impl Peaks {
    pub(crate) fn max(self, other: Self) -> Self {
        Self { batch: self.batch.max(other.batch), tokens: self.tokens.max(other.tokens) }
    }
}

/// A request inside the replica.
#[derive(Clone, Copy, Default)]
struct Sequence {
    request: u64,
    /// Its context: the prompt and the output so far.
    tokens: u32,
    /// How many of those are yet to be prefilled.
    to_prefill: u32,
    /// The output tokens that it has yet to generate.
    left: u32,
    last_token: Option<Nanos>,
    stall: Nanos,
}

/// One simulated server, which is advanced a step at a time.
#[derive(Default)]
pub struct Replica {
    profile: Profile,
    waiting: VecDeque<Sequence>,
    /// In the order that they were admitted, as is `decoding`.
    prefilling: VecDeque<Sequence>,
    /// JetStream only: prefilled, and waiting for a slot.
    prefilled: VecDeque<Sequence>,
    decoding: Vec<Sequence>,
    /// The tokens in the KV cache: the context of `prefilling`, `prefilled` and `decoding`.
    held: u64,
    /// The context of `decoding` alone.
    decoding_tokens: u64,
    /// When its last step ended.
    pub(crate) now: Nanos,
    /// When the step in progress ends, and whether it decodes.
    step: Option<(Nanos, bool)>,
    /// How much of the last preempted request's KV cache has not been overwritten, and needs no second prefill.
    still_cached: u64,
    preemptions: u64,
    pub peaks: Peaks,
}

impl Replica {
    pub fn new(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }

    /// Queues a request. The replica must have been run until `at`.
    pub fn submit(
        &mut self,
        request: u64,
        input: InputTokens,
        output: OutputTokens,
        at: Nanos,
    ) -> Result<(), Refusal> {
        if !self.profile.can_hold(input, output) {
            return Err(Refusal::LargerThanCache);
        }
        let most = self.slots().saturating_add(self.profile.max_queue.map_or(usize::MAX, |it| it as usize));
        if self.outstanding() >= most {
            return Err(Refusal::QueueFull);
        }
        if self.outstanding() == 0 {
            self.now = self.now.max(at);
        }
        let tokens = input.0.max(1);
        let fresh =
            Sequence { request, tokens, to_prefill: tokens, left: output.0.max(1), ..Sequence::default() };
        self.waiting.push_back(fresh);
        Ok(())
    }

    /// Drops a request, and frees its slot and its part of the KV cache.
    pub fn cancel(&mut self, request: u64) {
        let is_other = |sequence: &Sequence| sequence.request != request;
        self.waiting.retain(is_other);
        self.prefilling.retain(is_other);
        self.prefilled.retain(is_other);
        self.decoding.retain(is_other);
        self.decoding_tokens = self.decoding.iter().map(|it| u64::from(it.tokens)).sum();
        self.held = self.decoding_tokens
            + self.prefilling.iter().chain(&self.prefilled).map(|it| u64::from(it.tokens)).sum::<u64>();
    }

    /// How many requests are waiting or running.
    pub fn outstanding(&self) -> usize {
        self.waiting.len() + self.resident()
    }

    /// Each outstanding request, with the tokens that it has yet to generate.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = (u64, u32)> {
        let queued = self.waiting.iter().chain(&self.prefilling).chain(&self.prefilled);
        queued.chain(&self.decoding).map(|it| (it.request, it.left))
    }

    pub fn gauges(&self) -> Gauges {
        let prefilling = if self.profile.scheduler.is_jetstream() { 0 } else { self.prefilling.len() };
        let running = self.decoding.len() + prefilling;
        Gauges {
            waiting: self.waiting.len() as u32,
            running: running as u32,
            slots_used: self.profile.slots.map_or(0.0, |slots| running as f64 / f64::from(slots)),
            kv_used: self.profile.kv_tokens.map_or(0.0, |cache| 1.0 - self.free() as f64 / f64::from(cache)),
            tokens: self.held,
            preemptions: self.preemptions,
        }
    }

    /// Takes every step that ends by then.
    pub fn run_until(&mut self, until: Nanos, listener: &mut impl Listener) {
        while self.take_step(until, listener) {}
    }

    /// Takes the next step, after any that can be fast-forwarded. False if none ends by `until`.
    pub fn take_step<L: Listener>(&mut self, until: Nanos, listener: &mut L) -> bool {
        if self.step.is_none() && self.now < until {
            if !L::HEARS_EVERY_TOKEN {
                self.fast_forward(until);
            }
            self.begin_step(listener);
        }
        let ends = self.step.is_some_and(|(end, _)| end <= until);
        if ends {
            self.end_step(listener);
        }
        ends
    }

    /// Schedules a step, and returns when it ends. `None` if there is nothing to do.
    pub fn begin_step(&mut self, listener: &mut impl Listener) -> Option<Nanos> {
        while self.decoding.len() < self.slots()
            && let Some(sequence) = self.prefilled.pop_front()
        {
            self.start_decoding(sequence);
        }
        let has_preempted = self.preempt_to_fit();
        let is_chunked = self.profile.scheduler == Scheduler::Chunked;
        let costs = self.profile.costs_ms;
        let mut budget = if is_chunked { self.prefill_budget() } else { u32::MAX };
        let mut prefill_ms = None;
        let mut at = 0;
        while budget > 0 && (at < self.prefilling.len() || !has_preempted && self.admit(listener)) {
            let sequence = &mut self.prefilling[at];
            let chunk = sequence.to_prefill.min(budget);
            let context = f64::from(sequence.tokens - sequence.to_prefill) + f64::from(chunk) / 2.0;
            *prefill_ms.get_or_insert(costs.prefill_step) +=
                f64::from(chunk) * (costs.prefill_per_token + costs.prefill_per_token_per_1k * context / 1e3);
            sequence.to_prefill -= chunk;
            budget = if is_chunked { budget - chunk } else { 0 };
            at += 1;
        }
        let decodes = !self.decoding.is_empty() && (is_chunked || prefill_ms.is_none());
        let length = if decodes {
            self.decode_time(self.decoding_tokens, prefill_ms.unwrap_or(0.0))
        } else {
            nanos(costs.step + prefill_ms?)
        };
        self.step = Some((self.now + length, decodes));
        Some(self.now + length)
    }

    /// Emits the tokens of the step in progress.
    pub fn end_step<L: Listener>(&mut self, listener: &mut L) {
        let Some((now, decodes)) = self.step.take() else { return };
        self.now = now;
        if decodes {
            let grown = self.decoding.len() as u64;
            let mut freed = 0;
            self.peaks = self.peaks.max(Peaks { batch: grown as u32, tokens: self.held + grown });
            self.still_cached = self.still_cached.min(self.free().saturating_sub(grown));
            self.decoding.retain_mut(|sequence| {
                sequence.emit_token(now, listener);
                freed += if sequence.left == 0 { u64::from(sequence.tokens) } else { 0 };
                sequence.left > 0
            });
            self.held = self.held + grown - freed;
            self.decoding_tokens = self.decoding_tokens + grown - freed;
        }
        while let Some(mut sequence) = self.prefilling.pop_front_if(|sequence| sequence.to_prefill == 0) {
            if self.profile.scheduler != Scheduler::JetstreamOld {
                sequence.emit_token(now, listener);
                self.held += 1;
            }
            match sequence.left {
                0 => self.held -= u64::from(sequence.tokens),
                _ if self.profile.scheduler.is_jetstream() => self.prefilled.push_back(sequence),
                _ => self.start_decoding(sequence),
            }
        }
    }

    /// Takes at once all the decode steps before the next in which a request could end, be admitted or be
    /// preempted.
    fn fast_forward(&mut self, until: Nanos) {
        let is_settled = self.prefilling.is_empty()
            && !self.can_admit()
            && (self.prefilled.is_empty() || self.decoding.len() >= self.slots());
        if !is_settled {
            return;
        }
        let steps_left = |it: &Sequence| if it.last_token == Some(self.now) { it.left } else { 1 };
        let Some(fewest) = self.decoding.iter().map(steps_left).min() else { return };
        let batch = self.decoding.len() as u64;
        let most = u64::from(fewest - 1).min(self.free() / batch);
        let (mut steps, mut gap) = (0, Nanos::ZERO);
        while steps < most {
            let length = self.decode_time(self.decoding_tokens + steps * batch, 0.0);
            if self.now + length >= until {
                break;
            }
            self.now += length;
            gap = length;
            steps += 1;
        }
        if steps > 0 {
            for sequence in &mut self.decoding {
                sequence.tokens += steps as u32;
                sequence.left -= steps as u32;
                sequence.last_token = Some(self.now);
                sequence.stall = sequence.stall.max(gap);
            }
            self.held += steps * batch;
            self.decoding_tokens += steps * batch;
        }
    }

    /// Sends the newest requests back to the queue until every sequence can grow by a token. True if any went.
    fn preempt_to_fit(&mut self) -> bool {
        let before = self.preemptions;
        while self.resident() > 1 && self.used() + self.decoding.len() as u64 > self.capacity() {
            let newest = self.prefilling.pop_back().or_else(|| self.prefilled.pop_back());
            let victim = newest
                .or_else(|| self.decoding.pop().inspect(|it| self.decoding_tokens -= u64::from(it.tokens)));
            let victim = victim.expect("some request is resident");
            self.held -= u64::from(victim.tokens);
            self.preemptions += 1;
            self.still_cached = u64::from(victim.tokens - victim.to_prefill);
            self.waiting.push_front(Sequence { to_prefill: victim.tokens, ..victim });
        }
        self.preemptions > before
    }

    fn can_admit(&self) -> bool {
        let ahead = if self.profile.scheduler.is_jetstream() { PREFILL_AHEAD } else { 0 };
        let fits = |next: &Sequence| {
            u64::from(next.tokens) + WASTED_TOKENS + (self.resident() as u64) < self.free()
                || self.resident() == 0
        };
        self.resident() < self.slots().saturating_add(ahead) && self.waiting.front().is_some_and(fits)
    }

    fn admit(&mut self, listener: &mut impl Listener) -> bool {
        if !self.can_admit() {
            return false;
        }
        let mut sequence = self.waiting.pop_front().expect("one can be admitted");
        sequence.to_prefill -= (std::mem::take(&mut self.still_cached) as u32).min(sequence.to_prefill - 1);
        listener.admitted(sequence.request);
        self.held += u64::from(sequence.tokens);
        self.prefilling.push_back(sequence);
        true
    }

    fn start_decoding(&mut self, sequence: Sequence) {
        self.decoding_tokens += u64::from(sequence.tokens);
        self.decoding.push(sequence);
    }

    fn decode_time(&self, tokens: u64, prefill_ms: f64) -> Nanos {
        let costs = &self.profile.costs_ms;
        let batch_ms = costs.step + costs.decode_per_sequence * self.decoding.len() as f64;
        nanos(batch_ms + prefill_ms + costs.decode_per_1k * 1e-3 * tokens as i64 as f64)
    }

    /// What is left of a step's token budget once each decoding sequence has had its token.
    fn prefill_budget(&self) -> u32 {
        let budgets = self.profile.token_budget.into_iter().chain(self.profile.chunk_tokens);
        budgets.min().unwrap_or(u32::MAX).saturating_sub(self.decoding.len() as u32)
    }

    /// How many requests hold part of the KV cache.
    fn resident(&self) -> usize {
        self.prefilling.len() + self.prefilled.len() + self.decoding.len()
    }

    fn slots(&self) -> usize {
        self.profile.slots.map_or(usize::MAX, |slots| slots as usize)
    }

    fn capacity(&self) -> u64 {
        self.profile.kv_tokens.map_or(u64::MAX, u64::from)
    }

    fn used(&self) -> u64 {
        self.held + WASTED_TOKENS * self.resident() as u64
    }

    fn free(&self) -> u64 {
        self.capacity().saturating_sub(self.used())
    }
}

impl Sequence {
    fn emit_token<L: Listener>(&mut self, at: Nanos, listener: &mut L) {
        let before = self.last_token.replace(at);
        self.tokens += 1;
        self.left -= 1;
        self.stall = self.stall.max(at - before.unwrap_or(at));
        let (is_first, is_last) = (before.is_none(), self.left == 0);
        if L::HEARS_EVERY_TOKEN || is_first || is_last {
            listener.token(Token { request: self.request, at, is_first, is_last, stall: self.stall });
        }
    }
}

/// A step's duration. It is never zero, so that time always advances.
fn nanos(millis: f64) -> Nanos {
    Nanos(((millis * 1e6 + 0.5) as i64).max(1))
}
