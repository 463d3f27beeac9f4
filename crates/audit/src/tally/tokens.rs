//! Which tokens were delivered inside the window, and which of those are good.

use ledger::Task;

use crate::WindowPlace;
use crate::token_sum::{OutputSums, TokenSum};
use crate::window::{Carried, Window};

/// Running sums of input and output tokens.
#[derive(Default)]
pub(crate) struct TokenTally {
    pub carried_in: Carried,
    pub carried_out: Carried,
    pub input: TokenSum,
    pub good_input: TokenSum,
    /// Output delivered inside the window, whenever its request was scheduled.
    pub inside: OutputSums,
    /// Output of the requests scheduled in the window, whenever it was delivered.
    pub of_entered: OutputSums,
}

impl TokenTally {
    /// Counts a request that crosses an edge of the window.
    pub fn carry(&mut self, task: &Task, place: WindowPlace, window: Window) {
        match place {
            WindowPlace::CarriedIn => self.carried_in.tasks += 1,
            _ => self.carried_out.tasks += u64::from(window.is_over_by(task.last_seen())),
        }
    }

    pub fn add(&mut self, task: &Task, is_good: Option<bool>, place: WindowPlace, window: Window) {
        let completing = task.completing_attempt();
        for attempt in &task.attempts {
            let ending = &attempt.ending;
            let completes = completing.is_some_and(|completing| std::ptr::eq(completing, attempt));
            let is_good = if completes { is_good } else { Some(false) };
            // Prefill is done by the first token. A request that was turned away had none.
            let was_prefilled = completes || ending.output.is_some_and(|count| count.tokens.0 > 0);
            if was_prefilled
                && window.contains(ending.first_token_ns.or(ending.ended_ns).unwrap_or(attempt.begun))
            {
                let add = |sum: &mut TokenSum| match ending.input {
                    Some(count) => sum.add(count.tokens.0.into(), count.source),
                    None if completes => sum.add_unknown(None),
                    None => {}
                };
                add(&mut self.input);
                if is_good == Some(true) {
                    add(&mut self.good_input);
                }
            }
            if !task.unit().is_tokens() {
                continue;
            }
            let is_entered = place == WindowPlace::Entered;
            let Some(count) = ending.output else {
                let limit = task.target_output.map(|target| target.0.into());
                if !window.is_over_by(attempt.begun) {
                    self.inside.sums(is_good).for_each(|sum| sum.add_unknown(limit));
                }
                if is_entered {
                    self.of_entered.sums(is_good).for_each(|sum| sum.add_unknown(limit));
                }
                continue;
            };
            let (inside, after) = window.split(attempt, count.tokens.0.into());
            if is_entered {
                self.of_entered.sums(is_good).for_each(|sum| sum.add(count.tokens.0.into(), count.source));
            }
            self.inside.sums(is_good).for_each(|sum| sum.add(inside, count.source));
            match place {
                WindowPlace::CarriedIn => self.carried_in.tokens += inside,
                _ => self.carried_out.tokens += after,
            }
        }
    }
}
