//! Failures that were left out, and that belong among the requests if any of those has the same path or model.

use std::collections::BTreeMap;

/// The most names of failures that are kept, since a scanner may try any number of paths.
const MOST_NAMES: usize = 1000;

/// By the hash of each name: whether a request has it, and how many failures do.
#[derive(Clone, Debug, Default)]
pub(super) struct Suspects(BTreeMap<u64, (bool, u64)>);

impl Suspects {
    pub fn add_request(&mut self, name: u64) {
        if self.0.len() < 2 * MOST_NAMES || self.0.contains_key(&name) {
            self.0.entry(name).or_default().0 = true;
        }
    }

    pub fn add_failure(&mut self, name: u64) {
        if self.0.len() < MOST_NAMES || self.0.contains_key(&name) {
            self.0.entry(name).or_default().1 += 1;
        }
    }

    pub fn failures(&self) -> u64 {
        self.0.values().filter(|(is_used, _)| *is_used).map(|(_, failures)| failures).sum()
    }
}
