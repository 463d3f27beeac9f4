//! One server, step by step: its queues, slots and KV cache.

use std::collections::VecDeque;

use ledger::{InputTokens, Nanos, OutputTokens};

use crate::{Profile, Scheduler};

/// JetStream's transfer and generate queues hold one each, and the threads that feed them one more.
const READ_AHEAD: usize = 4;
/// The cache is given out in blocks of 16 tokens, so each sequence wastes about half of one.
pub(crate) const WASTED_TOKENS: u64 = 8;

pub trait Listener {
    /// Otherwise it hears only a request's first token and its last, and steps that end nothing are passed over quickly.
    const HEARS_EVERY_TOKEN: bool;

    /// It left the queue. A request that was preempted does so again.
    fn admitted(&mut self, _request: u64) {}

    fn token(&mut self, token: Token);
}

impl<F: FnMut(Token)> Listener for F {
    const HEARS_EVERY_TOKEN: bool = true;

    fn token(&mut self, token: Token) {
        self(token);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub request: u64,
    pub at: Nanos,
    pub is_first: bool,
    pub is_last: bool,
    /// The request's longest gap so far.
    pub stall: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gauges {
    pub waiting: u32,
    pub running: u32,
    /// Each share is 0 where the profile has no such limit.
    pub slots_used: f64,
    pub kv_used: f64,
    pub tokens: u64,
    pub preemptions: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    QueueFull,
    LargerThanCache,
}

/// The most that it has had at once.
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

#[derive(Clone, Copy)]
struct Sequence {
    request: u64,
    /// Its prompt and its output so far.
    tokens: u32,
    /// Of those, how many are yet to be read.
    unread: u32,
    left: u32,
    last_token: Option<Nanos>,
    stall: Nanos,
}

pub struct Replica {
    profile: Profile,
    waiting: VecDeque<Sequence>,
    /// In the order that they were admitted, as is `decoding`.
    reading: VecDeque<Sequence>,
    /// JetStream's: read, and without a slot.
    parked: VecDeque<Sequence>,
    decoding: Vec<Sequence>,
    /// The tokens of those three, and of the last alone.
    held: u64,
    decoding_tokens: u64,
    now: Nanos,
    /// When the step in progress ends, and whether it decodes.
    step: Option<(Nanos, bool)>,
    /// The least free cache since the last preemption. So much of what that dropped is still there.
    spared: u64,
    preemptions: u64,
    pub peaks: Peaks,
}

impl Replica {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            waiting: VecDeque::new(),
            reading: VecDeque::new(),
            parked: VecDeque::new(),
            decoding: Vec::new(),
            held: 0,
            decoding_tokens: 0,
            now: Nanos::ZERO,
            step: None,
            spared: 0,
            preemptions: 0,
            peaks: Peaks::default(),
        }
    }

    /// The replica has been run until `at`.
    pub fn submit(
        &mut self,
        request: u64,
        input: InputTokens,
        output: OutputTokens,
        at: Nanos,
    ) -> Result<(), Refusal> {
        let (tokens, left) = (input.0.max(1), output.0.max(1));
        if !self.profile.can_hold(input, output) {
            return Err(Refusal::LargerThanCache);
        }
        if self
            .profile
            .max_queue
            .is_some_and(|queue| self.outstanding() >= self.slots().saturating_add(queue as usize))
        {
            return Err(Refusal::QueueFull);
        }
        if self.outstanding() == 0 {
            self.now = self.now.max(at);
        }
        self.waiting.push_back(Sequence {
            request,
            tokens,
            unread: tokens,
            left,
            last_token: None,
            stall: Nanos::ZERO,
        });
        Ok(())
    }

    pub fn cancel(&mut self, request: u64) {
        let is_other = |sequence: &Sequence| sequence.request != request;
        [&mut self.waiting, &mut self.reading, &mut self.parked]
            .into_iter()
            .for_each(|queue| queue.retain(is_other));
        self.decoding.retain(is_other);
        self.decoding_tokens = self.decoding.iter().map(|it| u64::from(it.tokens)).sum();
        self.held = self.decoding_tokens
            + self.reading.iter().chain(&self.parked).map(|it| u64::from(it.tokens)).sum::<u64>();
    }

    pub fn outstanding(&self) -> usize {
        self.waiting.len() + self.resident()
    }

    /// Each request that it holds, with the tokens that it has yet to make.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = (u64, u32)> {
        self.waiting
            .iter()
            .chain(&self.reading)
            .chain(&self.parked)
            .chain(&self.decoding)
            .map(|it| (it.request, it.left))
    }

    /// When its last step ended.
    pub(crate) fn now(&self) -> Nanos {
        self.now
    }

    pub fn gauges(&self) -> Gauges {
        let running = self.decoding.len() + if self.reads_ahead() { 0 } else { self.reading.len() };
        Gauges {
            waiting: self.waiting.len() as u32,
            running: running as u32,
            slots_used: self.profile.slots.map_or(0.0, |slots| running as f64 / f64::from(slots)),
            kv_used: self
                .profile
                .kv_tokens
                .map_or(0.0, |_| 1.0 - self.free() as f64 / self.capacity() as f64),
            tokens: self.held,
            preemptions: self.preemptions,
        }
    }

    /// Takes every step that ends by then.
    pub fn run_until(&mut self, until: Nanos, listener: &mut impl Listener) {
        while self.take_step(until, listener) {}
    }

    /// False if none ends by then. Steps in which nothing happens but decoding may go with it.
    pub fn take_step<L: Listener>(&mut self, until: Nanos, listener: &mut L) -> bool {
        if self.step.is_none() && self.now < until {
            if !L::HEARS_EVERY_TOKEN {
                self.coast(until);
            }
            self.begin_step(listener);
        }
        let ends = self.step.is_some_and(|(end, _)| end <= until);
        if ends {
            self.end_step(listener);
        }
        ends
    }

    /// When the step ends, unless there is nothing to do.
    pub fn begin_step(&mut self, listener: &mut impl Listener) -> Option<Nanos> {
        while self.decoding.len() < self.slots()
            && let Some(sequence) = self.parked.pop_front()
        {
            self.start_decoding(sequence);
        }
        let has_preempted = self.make_room();
        let (is_chunked, costs) = (self.profile.scheduler == Scheduler::Chunked, self.profile.costs_ms);
        let mut budget = if is_chunked { self.budget() } else { u32::MAX };
        let (mut prefill, mut at) = (None, 0);
        while budget > 0 && (at < self.reading.len() || !has_preempted && self.admit(listener)) {
            let sequence = &mut self.reading[at];
            let chunk = sequence.unread.min(budget);
            let before = f64::from(sequence.tokens - sequence.unread) + f64::from(chunk) / 2.0;
            *prefill.get_or_insert(costs.prefill_step) +=
                f64::from(chunk) * (costs.prefill_per_token + costs.prefill_per_token_per_1k * before / 1e3);
            (sequence.unread, budget, at) =
                (sequence.unread - chunk, if is_chunked { budget - chunk } else { 0 }, at + 1);
        }
        let decodes = !self.decoding.is_empty() && (is_chunked || prefill.is_none());
        let length = match decodes {
            true => self.decode_time(self.decoding_tokens, prefill.unwrap_or(0.0)),
            false => nanos(costs.step + prefill?),
        };
        self.step = Some((self.now + length, decodes));
        Some(self.now + length)
    }

    pub fn end_step<L: Listener>(&mut self, listener: &mut L) {
        let Some((now, decodes)) = self.step.take() else { return };
        self.now = now;
        if decodes {
            let (grown, mut freed) = (self.decoding.len() as u64, 0);
            self.note_peaks(grown);
            self.decoding.retain_mut(|sequence| {
                sequence.speak(now, listener);
                freed += if sequence.left == 0 { u64::from(sequence.tokens) } else { 0 };
                sequence.left > 0
            });
            (self.held, self.decoding_tokens) =
                (self.held + grown - freed, self.decoding_tokens + grown - freed);
        }
        while let Some(mut sequence) = self.reading.pop_front_if(|sequence| sequence.unread == 0) {
            if self.profile.scheduler != Scheduler::JetstreamOld {
                sequence.speak(now, listener);
                self.held += 1;
            }
            match sequence.left {
                0 => self.held -= u64::from(sequence.tokens),
                _ if self.reads_ahead() => self.parked.push_back(sequence),
                _ => self.start_decoding(sequence),
            }
        }
    }

    /// Takes the decoding steps before the next in which a request could end, be admitted or be preempted.
    fn coast(&mut self, until: Nanos) {
        let is_settled = self.reading.is_empty()
            && !self.can_admit()
            && (self.parked.is_empty() || self.decoding.len() >= self.slots());
        let least_left =
            |sequence: &Sequence| if sequence.last_token == Some(self.now) { sequence.left } else { 1 };
        let Some(least) = self.decoding.iter().filter(|_| is_settled).map(least_left).min() else { return };
        let batch = self.decoding.len() as u64;
        let (most, mut steps, mut gap) = (u64::from(least - 1).min(self.free() / batch), 0, Nanos::ZERO);
        while steps < most {
            let length = self.decode_time(self.decoding_tokens + steps * batch, 0.0);
            if self.now + length >= until {
                break;
            }
            (self.now, gap, steps) = (self.now + length, length, steps + 1);
        }
        if steps > 0 {
            for sequence in &mut self.decoding {
                (sequence.tokens, sequence.left) =
                    (sequence.tokens + steps as u32, sequence.left - steps as u32);
                (sequence.last_token, sequence.stall) = (Some(self.now), sequence.stall.max(gap));
            }
            (self.held, self.decoding_tokens) =
                (self.held + steps * batch, self.decoding_tokens + steps * batch);
        }
    }

    /// The newest requests go back to the queue until every sequence can grow by a token. True if any did.
    fn make_room(&mut self) -> bool {
        let before = self.preemptions;
        while self.resident() > 1 && self.used() + self.decoding.len() as u64 > self.capacity() {
            let newest = self.reading.pop_back().or_else(|| self.parked.pop_back());
            let victim = newest
                .or_else(|| self.decoding.pop().inspect(|it| self.decoding_tokens -= u64::from(it.tokens)));
            let victim = victim.expect("some request is resident");
            (self.held, self.preemptions) = (self.held - u64::from(victim.tokens), self.preemptions + 1);
            self.spared = u64::from(victim.tokens - victim.unread);
            self.waiting.push_front(Sequence { unread: victim.tokens, ..victim });
        }
        self.preemptions > before
    }

    fn can_admit(&self) -> bool {
        let places = self.slots().saturating_add(if self.reads_ahead() { READ_AHEAD } else { 0 });
        let fits = |next: &Sequence| {
            u64::from(next.tokens) + WASTED_TOKENS + (self.resident() as u64) < self.free()
                || self.resident() == 0
        };
        self.resident() < places && self.waiting.front().is_some_and(fits)
    }

    fn admit(&mut self, listener: &mut impl Listener) -> bool {
        let Some(mut sequence) = self.can_admit().then(|| self.waiting.pop_front()).flatten() else {
            return false;
        };
        sequence.unread -= (std::mem::take(&mut self.spared) as u32).min(sequence.unread - 1);
        listener.admitted(sequence.request);
        self.held += u64::from(sequence.tokens);
        self.reading.push_back(sequence);
        true
    }

    fn start_decoding(&mut self, sequence: Sequence) {
        self.decoding_tokens += u64::from(sequence.tokens);
        self.decoding.push(sequence);
    }

    fn note_peaks(&mut self, batch: u64) {
        self.peaks = self.peaks.max(Peaks { batch: batch as u32, tokens: self.held + batch });
        self.spared = self.spared.min(self.free().saturating_sub(batch));
    }

    fn decode_time(&self, tokens: u64, prefill_ms: f64) -> Nanos {
        let costs = &self.profile.costs_ms;
        nanos(
            costs.step
                + costs.decode_per_sequence * self.decoding.len() as f64
                + prefill_ms
                + costs.decode_per_1k * 1e-3 * tokens as i64 as f64,
        )
    }

    /// For prompts, once each decoding sequence has had its token.
    fn budget(&self) -> u32 {
        let whole =
            self.profile.token_budget.into_iter().chain(self.profile.chunk_tokens).min().unwrap_or(u32::MAX);
        whole.saturating_sub(self.decoding.len() as u32)
    }

    fn reads_ahead(&self) -> bool {
        matches!(self.profile.scheduler, Scheduler::Jetstream | Scheduler::JetstreamOld)
    }

    fn resident(&self) -> usize {
        self.reading.len() + self.parked.len() + self.decoding.len()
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
    fn speak<L: Listener>(&mut self, at: Nanos, listener: &mut L) {
        let before = self.last_token.replace(at);
        (self.tokens, self.left, self.stall) =
            (self.tokens + 1, self.left - 1, self.stall.max(at - before.unwrap_or(at)));
        let (is_first, is_last) = (before.is_none(), self.left == 0);
        if L::HEARS_EVERY_TOKEN || is_first || is_last {
            listener.token(Token { request: self.request, at, is_first, is_last, stall: self.stall });
        }
    }
}

/// Time always moves on.
fn nanos(millis: f64) -> Nanos {
    Nanos(((millis * 1e6 + 0.5) as i64).max(1))
}
