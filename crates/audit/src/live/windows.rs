//! Sums over the latest stretch of time, in memory that does not depend on the load.

use ledger::{Nanos, Task};

use crate::Figures;
use crate::tally::{Basis, Tally, TokenTally};
use crate::token_sum::OutputSums;
use crate::window::{Window, WindowPlace};

/// A window moves in steps of this part of its length.
const STEPS: i64 = 60;

/// The counts that attainment and goodput follow from.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub entered: u64,
    pub good: u64,
    pub unjudged: u64,
    pub output: OutputSums,
}

/// The requests that ended in the latest `length`, and in the step before that.
pub(super) struct SlidingWindow {
    length: Nanos,
    step: i64,
    /// Each step's number and its sums, at that number's remainder.
    steps: Vec<(i64, Sums)>,
}

impl Sums {
    pub fn of(task: &Task, is_good: Option<bool>) -> Self {
        let mut tokens = TokenTally::default();
        tokens.add(task, is_good, WindowPlace::Entered, Window::Span);
        let (good, unjudged) = ((is_good == Some(true)).into(), is_good.is_none().into());
        Self { entered: 1, good, unjudged, output: tokens.inside }
    }

    pub fn join(&mut self, other: &Self) {
        self.entered += other.entered;
        self.good += other.good;
        self.unjudged += other.unjudged;
        self.output.join(&other.output);
    }

    pub fn remove(&mut self, other: &Self) {
        self.entered -= other.entered;
        self.good -= other.good;
        self.unjudged -= other.unjudged;
        self.output.remove(&other.output);
    }

    /// The figures of output and of requests, by the audit's own rules. With no requests, all are unknown.
    pub fn figures(&self, basis: Basis) -> Figures {
        if self.entered == 0 {
            return Figures::unknown();
        }
        let mut tally = Tally::default();
        (tally.counts.entered, tally.counts.good, tally.counts.unjudged) =
            (self.entered, self.good, self.unjudged);
        (tally.tokens.inside, tally.tokens.of_entered) = (self.output, self.output);
        tally.tokens.input.add_unknown(None);
        tally.figures_so_far(basis)
    }
}

impl SlidingWindow {
    pub fn new(length: Nanos) -> Self {
        let steps = vec![(i64::MIN, Sums::default()); STEPS as usize + 1];
        Self { length, step: (length.0 / STEPS).max(1), steps }
    }

    pub fn length(&self) -> Nanos {
        self.length
    }

    pub fn add(&mut self, ended: Nanos, sums: &Sums) {
        let number = ended.0.div_euclid(self.step);
        let step = &mut self.steps[number.rem_euclid(STEPS + 1) as usize];
        if step.0 < number {
            *step = (number, *sums);
        } else if step.0 == number {
            step.1.join(sums);
        }
    }

    /// Takes back what was added, unless the window has moved past it.
    pub fn remove(&mut self, ended: Nanos, sums: &Sums) {
        let number = ended.0.div_euclid(self.step);
        let step = &mut self.steps[number.rem_euclid(STEPS + 1) as usize];
        if step.0 == number {
            step.1.remove(sums);
        }
    }

    /// When the window that ends at `now` begins, and its sums.
    pub fn at(&self, now: Nanos) -> (Nanos, Sums) {
        let (first, mut total) = (now.0.div_euclid(self.step) - STEPS, Sums::default());
        self.steps.iter().filter(|(number, _)| *number >= first).for_each(|(_, sums)| total.join(sums));
        (Nanos(first.saturating_mul(self.step)), total)
    }
}
