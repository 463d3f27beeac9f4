//! The warnings about one object of a manifest.

use words::{Finding, Severity, Text, trap};

#[derive(Clone, Default)]
pub(super) struct Found(pub Vec<(Severity, Finding)>);

impl Found {
    /// Adds a warning, at the severity that its code declares.
    pub fn add(&mut self, finding: Finding) {
        self.add_as(finding.code.severity(), finding);
    }

    /// Adds a warning whose gravity depends on the case. One that is already there is not repeated.
    pub fn add_as(&mut self, severity: Severity, finding: Finding) {
        if self.0.iter().all(|(_, earlier)| *earlier != finding) {
            self.0.push((severity, finding));
        }
    }

    pub fn add_if(&mut self, condition: bool, finding: impl FnOnce() -> Finding) {
        if condition {
            self.add(finding());
        }
    }

    /// Names a part that was not understood, or was not given.
    pub fn not_checked(&mut self, what: Text) {
        self.add(trap::not_checked(what));
    }
}
