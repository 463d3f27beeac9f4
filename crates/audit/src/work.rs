//! Work that is not counted in tokens: vectors, scores and audio. All of a request's is delivered when its reply ends.

use ledger::{Attempt, CountSource, Outcome, Task, WordErrors};
use words::Unit;

use crate::WindowPlace;
use crate::token_sum::OutputSums;
use crate::window::Window;

/// Work is summed in whole steps. This many make one of the unit.
pub fn steps_in(unit: Unit) -> f64 {
    if unit == Unit::AudioSeconds { 1e3 } else { 1.0 }
}

/// The inputs that a request asks for, or the nanoseconds of its audio.
pub(crate) fn asked(task: &Task) -> u64 {
    task.origin
        .inputs
        .map(u64::from)
        .or(task.origin.audio_ns.map(|length| length.0.max(0) as u64))
        .unwrap_or(0)
}

/// What [`asked`] is multiplied by to give the unit.
pub(crate) fn scale(unit: Unit) -> f64 {
    if unit == Unit::AudioSeconds { 1e-9 } else { 1.0 }
}

/// What an attempt delivered, in steps of the unit. `None` if its tokens were not counted.
#[inline]
pub(crate) fn delivered(unit: Unit, task: &Task, attempt: &Attempt) -> Option<u32> {
    Some(match unit {
        Unit::Tokens => attempt.ending.output?.tokens.0,
        _ if attempt.ending.outcome != Outcome::Completed => 0,
        Unit::Requests => 1,
        _ => (asked(task) as f64 * scale(unit) * steps_in(unit)).round() as u32,
    })
}

impl Window {
    /// Whether an attempt's reply ended inside it.
    pub(crate) fn holds_end(self, attempt: &Attempt) -> bool {
        self.contains(attempt.ending.ended_ns.or(attempt.ending.last_token_ns).unwrap_or(attempt.begun))
    }
}

/// Running sums of the requests of one unit.
#[derive(Default)]
pub(crate) struct WorkSums {
    /// What was delivered inside the window, whenever its request was scheduled.
    pub inside: OutputSums,
    /// What the requests scheduled in the window asked for, delivered or not.
    pub of_entered: OutputSums,
}

#[derive(Default)]
pub(crate) struct WorkTally {
    pub inputs: WorkSums,
    pub audio: WorkSums,
    /// The errors in the graded transcripts, and the words of their references.
    pub word_errors: [u64; 2],
}

impl WorkTally {
    pub fn add(&mut self, task: &Task, is_good: Option<bool>, place: WindowPlace, window: Window) {
        let sums = if task.unit() == Unit::Inputs { &mut self.inputs } else { &mut self.audio };
        let add = |sums: &mut OutputSums| {
            sums.sums(is_good).for_each(|sum| sum.add(asked(task), CountSource::Usage))
        };
        if task.completing_attempt().is_some_and(|attempt| window.holds_end(attempt)) {
            add(&mut sums.inside);
        }
        if place == WindowPlace::Entered {
            add(&mut sums.of_entered);
            let WordErrors { errors, words } = task.word_errors.unwrap_or_default();
            self.word_errors[0] += u64::from(errors);
            self.word_errors[1] += u64::from(words);
        }
    }
}
