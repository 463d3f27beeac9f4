//! What one session will send, before any text is made: its requests' lengths, and what each waits for.
//!
//! A single request is a session of one turn, and a conversation is one in which each turn waits for the last.

use ledger::Nanos;

use crate::Wait;

/// The lengths, order and sources of one session's requests.
#[derive(Default)]
pub struct Plan {
    /// The index of its class.
    pub class: usize,
    /// Its index in the dataset.
    pub(crate) item: Option<usize>,
    /// The indices of all its items, if it embeds or reranks a dataset.
    pub(crate) items: Vec<usize>,
    /// The tokens of each text that it embeds, or of each document with the query.
    pub inputs: Vec<u32>,
    /// Its row in the dataset, or else in the trace.
    pub row: Option<u64>,
    /// The recorded session that it plays.
    pub replay: Option<Replay>,
    pub repeated: bool,
    /// It is in the sample for grading.
    pub is_sampled: bool,
    pub(crate) prefix_group: u32,
    /// At least one. Each comes after all that it waits for.
    pub turns: Vec<Turn>,
    /// How many requests the whole session has, sent or not.
    pub(crate) steps: u32,
    /// In a closed loop, the think time between its end and the same user's next session.
    pub rest: Nanos,
}

/// One playing of a recorded session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replay {
    /// Its index in [`crate::Scripts::sessions`].
    pub script: usize,
    /// Sessions of one pass share the text that they were recorded to share. Two passes share none.
    pub(crate) pass: u64,
}

/// One request of a session.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// Its place in the whole session, from 0.
    pub step: u32,
    /// The tokens of its prompt, if every reply in it has its full length. Those of real text are estimated unless
    /// they were counted.
    pub input: u32,
    /// The tokens that it adds, if its prompt is its parent's with the server's own reply.
    pub(crate) appended: Option<u32>,
    pub output: u32,
    /// The turns of the plan that must end first, its parent before any others. With none, `wait` counts from the
    /// start of the session.
    pub(crate) after: Vec<u32>,
    pub wait: Wait,
}

impl Plan {
    /// The time from its first request to its last, if every reply came at once.
    pub fn least_length(&self) -> Nanos {
        let times = due_times(self.turns.iter().cloned(), |_| Nanos::ZERO);
        times.iter().max().map_or(Nanos::ZERO, |&last| last - times[0])
    }
}

impl Turn {
    /// Whether its prompt cannot be made until its parent has been answered.
    pub(crate) fn needs_reply(&self) -> bool {
        self.appended.is_some() && !self.after.is_empty()
    }

    /// The tokens that it takes of the server's context.
    pub(crate) fn context(&self) -> u32 {
        self.input.saturating_add(self.output)
    }

    /// When it is due, given when each earlier turn was due and when it ended.
    pub(crate) fn due(&self, start: Nanos, times: impl Fn(u32) -> [Nanos; 2]) -> Nanos {
        let ended = self.after.iter().map(|&turn| times(turn)[1]).max().unwrap_or(start);
        match (self.wait, self.after.first()) {
            (Wait::AfterSend(length), Some(&parent)) => ended.max(times(parent)[0] + length),
            (wait, _) => ended + wait.length(),
        }
    }

    pub(crate) fn change_wait(&mut self, change: impl FnOnce(Nanos) -> Nanos) {
        let (Wait::AfterReply(length) | Wait::AfterSend(length)) = &mut self.wait;
        *length = change(*length);
    }
}

/// When each turn would be due, if each reply took this long.
pub(crate) fn due_times(turns: impl Iterator<Item = Turn>, reply: impl Fn(&Turn) -> Nanos) -> Vec<Nanos> {
    let mut times: Vec<[Nanos; 2]> = Vec::new();
    for turn in turns {
        let due = turn.due(Nanos::ZERO, |earlier| times[earlier as usize]);
        times.push([due, due + reply(&turn)]);
    }
    times.into_iter().map(|[due, _]| due).collect()
}

/// Adds a turn that follows the last one, and carries its prompt and its reply.
pub(crate) fn append(turns: &mut Vec<Turn>, tokens: u32, output: u32, delay: Nanos) {
    let step = turns.len() as u32;
    turns.push(Turn {
        step,
        input: turns.last().map_or(0, Turn::context).saturating_add(tokens),
        appended: Some(tokens),
        output,
        after: step.checked_sub(1).into_iter().collect(),
        wait: Wait::AfterReply(delay),
    });
}

/// The turns at these places, in this order. One that waited for a turn that is left out waits for whatever that did.
pub(crate) fn select(turns: &[Turn], places: &[usize]) -> Vec<Turn> {
    let mut new_places = vec![None; turns.len()];
    (0..).zip(places).for_each(|(new, &old)| new_places[old] = Some(new));
    let mut waits: Vec<Vec<u32>> = Vec::with_capacity(turns.len());
    for turn in turns {
        let mut after = Vec::new();
        for &earlier in &turn.after {
            let kept = new_places[earlier as usize].as_slice();
            for place in if kept.is_empty() { &waits[earlier as usize][..] } else { kept } {
                if !after.contains(place) {
                    after.push(*place);
                }
            }
        }
        waits.push(after);
    }
    places.iter().map(|&old| Turn { after: std::mem::take(&mut waits[old]), ..turns[old].clone() }).collect()
}
