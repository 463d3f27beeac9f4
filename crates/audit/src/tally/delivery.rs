//! Which tokens were delivered inside the window, and which of those are good.

use ledger::Task;

use crate::tokens::{Output, TokenSum};
use crate::window::{Carried, Place, Window};

#[derive(Default)]
pub(super) struct Delivery {
    pub carried_in: Carried,
    pub carried_out: Carried,
    pub input: TokenSum,
    pub good_input: TokenSum,
    /// Inside the window, of any task.
    pub inside: Output,
    /// Of the tasks that entered, at any time.
    pub of_entered: Output,
}

impl Delivery {
    pub fn add(&mut self, task: &Task, is_good: Option<bool>, place: Place, window: Window) {
        match place {
            Place::CarriedIn => self.carried_in.tasks += 1,
            _ => self.carried_out.tasks += u64::from(window.is_over_by(task.last_seen())),
        }
        let completing = task.completing_attempt();
        for attempt in &task.attempts {
            let ending = &attempt.ending;
            let completes = completing.is_some_and(|completing| std::ptr::eq(completing, attempt));
            let is_good = if completes { is_good } else { Some(false) };
            // A prompt has been read by the time that its first token comes, and not if it was turned away.
            let was_read = completes || ending.output.is_some_and(|count| count.tokens.0 > 0);
            if was_read && window.holds(ending.first_token_ns.or(ending.ended_ns).unwrap_or(attempt.begun)) {
                let good_input = (is_good == Some(true)).then_some(&mut self.good_input);
                for sum in [Some(&mut self.input), good_input].into_iter().flatten() {
                    match ending.input {
                        Some(count) => sum.add(count.tokens.0.into(), count.source),
                        None if completes => sum.add_unknown(None),
                        None => {}
                    }
                }
            }
            let of_entered = self.of_entered.sums(is_good).filter(|_| place == Place::Entered);
            let Some(count) = ending.output else {
                let limit = task.target_output.map(|target| target.0.into());
                let inside = self.inside.sums(is_good).filter(|_| !window.is_over_by(attempt.begun));
                inside.chain(of_entered).for_each(|sum| sum.add_unknown(limit));
                continue;
            };
            let (inside, after) = window.split(attempt, count.tokens.0.into());
            of_entered.for_each(|sum| sum.add(count.tokens.0.into(), count.source));
            self.inside.sums(is_good).for_each(|sum| sum.add(inside, count.source));
            match place {
                Place::CarriedIn => self.carried_in.tokens += inside,
                _ => self.carried_out.tokens += after,
            }
        }
    }
}
