//! The requests that a replica decodes together. A step costs the same however many there are, unless one ends in it.

use ledger::Nanos;

use super::{Listener, Sequence, Token};

/// The decode batch, in the order that its requests joined.
#[derive(Default)]
pub(super) struct Batch {
    members: Vec<Member>,
    /// The context of them all.
    pub tokens: u64,
    /// How many decode steps have been taken, and when the last one ended.
    steps: u64,
    last_step: Nanos,
    /// The step in which the next request ends.
    next_end: u64,
    /// Each step whose gap from the one before is longer than any later gap, with that gap.
    gaps: Vec<(u64, Nanos)>,
}

/// A request as it was when it joined. Each step since has given it a token.
struct Member {
    sequence: Sequence,
    joined: u64,
}

impl Member {
    fn end(&self) -> u64 {
        self.joined + u64::from(self.sequence.left)
    }
}

impl Batch {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn requests(&self) -> impl Iterator<Item = u64> {
        self.members.iter().map(|member| member.sequence.request)
    }

    /// The steps until a request ends, that one included.
    pub fn steps_left(&self) -> u64 {
        self.next_end - self.steps
    }

    /// Whether every member had a token in a step that ended at `now`, so that all their next gaps are alike.
    pub fn is_in_step(&self, now: Nanos) -> bool {
        self.last_step == now && self.members.last().is_some_and(|newest| newest.joined < self.steps)
    }

    pub fn push(&mut self, sequence: Sequence) {
        self.tokens += u64::from(sequence.tokens);
        let member = Member { sequence, joined: self.steps };
        self.next_end = if self.is_empty() { member.end() } else { self.next_end.min(member.end()) };
        self.members.push(member);
    }

    /// Takes out the request at this place.
    pub fn remove(&mut self, place: usize) -> Sequence {
        let Member { mut sequence, joined } = self.members.remove(place);
        let steps = (self.steps - joined) as u32;
        (sequence.tokens, sequence.left) = (sequence.tokens + steps, sequence.left - steps);
        if steps > 0 {
            sequence.last_token = Some(self.last_step);
            sequence.stall = sequence.stall.max(longest_after(&self.gaps, joined + 1));
        }
        self.tokens -= u64::from(sequence.tokens);
        self.next_end = self.members.iter().map(Member::end).min().unwrap_or(self.steps);
        sequence
    }

    /// Takes steps that only decode and in which no request ends. The last is the longest: it takes `gap`.
    pub fn skip(&mut self, steps: u64, now: Nanos, gap: Nanos) {
        self.steps += steps;
        self.tokens += steps * self.len() as u64;
        self.last_step = now;
        while self.gaps.pop_if(|&mut (_, earlier)| earlier <= gap).is_some() {}
        self.gaps.push((self.steps, gap));
    }

    /// Gives each request a token, and moves those that end to `ended`.
    pub fn step<L: Listener>(&mut self, now: Nanos, listener: &mut L, ended: &mut Vec<Sequence>) {
        self.skip(1, now, now - self.last_step);
        let (steps, has_end) = (self.steps, self.steps == self.next_end);
        let is_new = |member: &Member| member.joined + 1 == steps;
        let newcomers = self.members.iter().rev().take_while(|member| is_new(member)).count();
        let from = if L::HEARS_EVERY_TOKEN || has_end { 0 } else { self.len() - newcomers };
        let mut next_end = u64::MAX;
        for member in &mut self.members[from..] {
            let (is_new, is_last) = (is_new(member), member.end() == steps);
            next_end = if is_last { next_end } else { next_end.min(member.end()) };
            if !(L::HEARS_EVERY_TOKEN || is_new || is_last) {
                continue;
            }
            let Member { sequence, joined } = member;
            let is_first = is_new && sequence.last_token.is_none();
            if is_new {
                sequence.stall = sequence.stall.max(now - sequence.last_token.unwrap_or(now));
            }
            if L::HEARS_EVERY_TOKEN || is_first || is_last {
                let stall = is_last.then(|| sequence.stall.max(longest_after(&self.gaps, *joined + 1)));
                listener.token(Token { request: sequence.request, at: now, is_first, stall });
            }
        }
        if has_end {
            self.next_end = next_end;
            for Member { sequence, .. } in self.members.extract_if(.., |member| member.end() == steps) {
                let tokens = sequence.tokens + sequence.left;
                self.tokens -= u64::from(tokens);
                ended.push(Sequence { tokens, left: 0, ..sequence });
            }
        }
    }
}

/// The longest gap of the steps after this one.
fn longest_after(gaps: &[(u64, Nanos)], step: u64) -> Nanos {
    gaps.get(gaps.partition_point(|&(at, _)| at <= step)).map_or(Nanos::ZERO, |&(_, gap)| gap)
}
