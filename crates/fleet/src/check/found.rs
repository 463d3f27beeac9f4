//! The warnings about one object of a manifest.

use words::{Finding, Severity};

#[derive(Default)]
pub(super) struct Found(pub Vec<(Severity, Finding)>);

impl Found {
    /// Adds a warning, at the severity that its code declares.
    pub fn add(&mut self, finding: Finding) {
        self.0.push((finding.code.severity(), finding));
    }

    pub fn add_if(&mut self, condition: bool, finding: impl FnOnce() -> Finding) {
        if condition {
            self.add(finding());
        }
    }
}
