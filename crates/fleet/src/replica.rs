//! Continuous batching: a queue, a fixed number of slots, and prefill that interrupts decode.

use std::collections::VecDeque;

use ledger::{InputTokens, Nanos, OutputTokens};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    pub slots: u32,
    /// The most requests that may wait for a slot.
    pub max_queue: Option<u32>,
    /// What every step costs, prefill or decode.
    pub step: Nanos,
    pub prefill_per_token: Nanos,
    pub decode_per_sequence: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub request: u64,
    pub is_last: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gauges {
    pub waiting: u32,
    pub running: u32,
    pub slots_used: f64,
    pub kv_used: f64,
    pub preemptions: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct QueueFull;

struct Sequence {
    request: u64,
    input: InputTokens,
    tokens_left: u32,
}

pub struct Replica {
    profile: Profile,
    waiting: VecDeque<Sequence>,
    running: Vec<Sequence>,
    /// The request whose prompt the present step reads. Otherwise the step decodes.
    prefilling: Option<u64>,
}

impl Replica {
    pub fn new(profile: Profile) -> Self {
        Self { profile, waiting: VecDeque::new(), running: Vec::new(), prefilling: None }
    }

    pub fn submit(
        &mut self,
        request: u64,
        input: InputTokens,
        output: OutputTokens,
    ) -> Result<(), QueueFull> {
        let held = self.waiting.len() + self.running.len();
        if self.profile.max_queue.is_some_and(|queue| held >= self.profile.slots as usize + queue as usize) {
            return Err(QueueFull);
        }
        self.waiting.push_back(Sequence { request, input, tokens_left: output.0.max(1) });
        Ok(())
    }

    pub fn gauges(&self) -> Gauges {
        let (waiting, running) = (self.waiting.len() as u32, self.running.len() as u32);
        let slots_used = f64::from(running) / f64::from(self.profile.slots);
        Gauges { waiting, running, slots_used, kv_used: slots_used, preemptions: 0 }
    }

    /// The requests that left the queue as the present step began.
    pub fn admitted(&self) -> &[u64] {
        self.prefilling.as_slice()
    }

    pub fn cancel(&mut self, request: u64) {
        self.waiting.retain(|sequence| sequence.request != request);
        self.running.retain(|sequence| sequence.request != request);
    }

    /// How long the next step takes, unless there is nothing to do. A waiting prompt goes before any decoding.
    pub fn begin_step(&mut self) -> Option<Nanos> {
        let Profile { slots, step, prefill_per_token, decode_per_sequence, .. } = self.profile;
        if let Some(sequence) = self.waiting.pop_front_if(|_| self.running.len() < slots as usize) {
            let prefill = prefill_per_token.scaled(sequence.input.0.into());
            self.prefilling = Some(sequence.request);
            self.running.push(sequence);
            return Some(step + prefill);
        }
        (!self.running.is_empty()).then(|| step + decode_per_sequence.scaled(self.running.len() as f64))
    }

    /// A prefill yields that request's first token, and a decode one token for every running request.
    pub fn end_step(&mut self, mut emit: impl FnMut(Token)) {
        let prefilled = self.prefilling.take();
        self.running.retain_mut(|sequence| {
            if prefilled.is_none_or(|request| request == sequence.request) {
                sequence.tokens_left -= 1;
                emit(Token { request: sequence.request, is_last: sequence.tokens_left == 0 });
            }
            sequence.tokens_left > 0
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROFILE: Profile = Profile {
        slots: 2,
        max_queue: Some(1),
        step: Nanos::from_millis(10),
        prefill_per_token: Nanos::from_millis(1),
        decode_per_sequence: Nanos::from_millis(2),
    };

    /// Each token's request and time in milliseconds.
    fn play(replica: &mut Replica) -> Vec<(u64, f64)> {
        let (mut now, mut tokens) = (Nanos::ZERO, Vec::new());
        while let Some(step) = replica.begin_step() {
            now += step;
            replica.end_step(|token| tokens.push((token.request, now.millis())));
        }
        tokens
    }

    fn loaded() -> Replica {
        let mut replica = Replica::new(PROFILE);
        for (request, output) in [(0, 2), (1, 3), (2, 1)] {
            replica.submit(request, InputTokens(40), OutputTokens(output)).unwrap();
        }
        replica
    }

    /// A prefill takes 50 ms, a decode of two 14 ms, and a decode of one 12 ms.
    #[test]
    fn a_request_waits_for_a_slot_and_its_prefill_stalls_the_others() {
        assert_eq!(
            play(&mut loaded()),
            [(0, 50.0), (1, 100.0), (0, 114.0), (1, 114.0), (2, 164.0), (1, 176.0)]
        );
    }

    #[test]
    fn a_full_queue_refuses_until_a_request_leaves() {
        let mut replica = loaded();
        assert_eq!(replica.submit(3, InputTokens(1), OutputTokens(1)), Err(QueueFull));
        replica.cancel(1);
        assert_eq!(replica.submit(3, InputTokens(1), OutputTokens(1)), Ok(()));
        assert!(play(&mut replica).iter().all(|&(request, _)| request != 1));
    }
}
