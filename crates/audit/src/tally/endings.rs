//! The finish reasons and reply fields that a report must name.

use std::collections::BTreeSet;

use ledger::{Finish, FinishRules, Outcome, Quirk, Task};
use words::{Finding, Text, list};

/// A server may put anything in these places, so only so many different names are kept.
const MAX_NAMES: usize = 5;

/// How the last attempt of each request in the window ended.
#[derive(Default)]
pub(crate) struct EndingTally {
    pub has_any_reason: bool,
    /// Requests that failed only because they had no finish reason.
    pub failed_for_none: u64,
    pub unknown_reasons: Named,
    /// The reasons that are good only because the user says so.
    pub accepted_reasons: Named,
    pub unknown_fields: Named,
    pub impossible_counts: Named,
}

/// A number of requests, and the names of what was found in them.
#[derive(Default)]
pub(crate) struct Named {
    pub count: u64,
    pub names: BTreeSet<String>,
}

impl EndingTally {
    pub fn add(&mut self, task: &Task, rules: &FinishRules) {
        let Some(attempt) = task.completing_attempt().or(task.attempts.last()) else { return };
        let ending = &attempt.ending;
        self.has_any_reason |= ending.finish_reason.is_some();
        match (ending.finish_name(), ending.outcome) {
            (Some(Finish::NONE), Outcome::Failed) => self.failed_for_none += 1,
            (Some(reason), Outcome::Completed) if rules.of(reason).is_none() => {
                self.unknown_reasons.add([reason])
            }
            (Some(reason), Outcome::Completed) if Finish::of(reason) != Some(Finish::Good) => {
                self.accepted_reasons.add([reason])
            }
            _ => {}
        }
        if ending.outcome == Outcome::Completed {
            self.unknown_fields.add(ending.quirks.iter().filter_map(|quirk| match quirk {
                Quirk::UnknownField(name) => Some(name.as_str()),
                _ => None,
            }));
            self.impossible_counts.add(ending.quirks.iter().filter_map(|quirk| match quirk {
                Quirk::ImpossibleCount(name) => Some(name.as_str()),
                _ => None,
            }));
        }
    }
}

impl Named {
    /// Counts one request, if it has any name.
    fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let mut names = names.into_iter().peekable();
        self.count += u64::from(names.peek().is_some());
        for name in names {
            if self.names.len() < MAX_NAMES && !self.names.contains(name) {
                self.names.insert(name.into());
            }
        }
    }

    pub fn finding(&self, raise: fn(Text, Text) -> Finding) -> Option<Finding> {
        (self.count > 0).then(|| raise(words::responses(self.count), list(&self.names)))
    }
}
