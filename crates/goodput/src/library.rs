//! All that the crate exports.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::sheet::{self, Flags};

/// A question to put to a stored run, or to any log that `goodput report` reads.
#[derive(Clone, Debug)]
pub struct Audit {
    path: PathBuf,
    flags: Flags,
}

impl Audit {
    /// With the run's own SLO and window, else the defaults.
    pub fn of(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), flags: Flags::new() }
    }

    /// The limits that a good task meets, as in `ttft=1s,e2e=12s`.
    #[must_use]
    pub fn slo(self, limits: &str) -> Self {
        self.flag("slo", limits)
    }

    /// The stretch to report on, as in `10s..70s`.
    #[must_use]
    pub fn window(self, stretch: &str) -> Self {
        self.flag("window", stretch)
    }

    /// Any other flag of `goodput report` that bears on the figures, without its dashes: `flag("require", "99%")`.
    #[must_use]
    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.flags.entry(name.into()).or_default().push(value.into());
        self
    }

    /// Reads the records, and computes every figure.
    pub fn run(&self) -> Result<Worksheet, Error> {
        let sheet =
            sheet::of(&self.path, &self.flags, audit::Keep::Nothing).map_err(|it| Error(it.message))?;
        Ok(Worksheet(serde_json::to_value(&sheet).expect("a worksheet has only string keys")))
    }
}

/// The result of an [`Audit`]. Whatever is unknown is `None`, never zero.
#[derive(Clone, Debug)]
pub struct Worksheet(serde_json::Value);

impl Worksheet {
    /// One of the report's `figures`, such as `attainment` or `goodput_tokens_per_s`.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.0["figures"][name]["value"].as_f64()
    }

    /// What that figure rests on: `measured`, `estimated`, `reported`, `simulated`, `assumed` or `unknown`.
    pub fn evidence(&self, name: &str) -> &str {
        self.0["figures"][name]["evidence"].as_str().unwrap_or("unknown")
    }

    /// One of the report's counts of `tasks`, such as `entered`, `failed` or `good`.
    pub fn tasks(&self, name: &str) -> Option<u64> {
        self.0["tasks"][name].as_u64()
    }

    /// The code and the message of each doubt, gravest first.
    pub fn findings(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.0["findings"].as_array().into_iter().flatten();
        all.filter_map(|finding| finding["code"].as_str().zip(finding["message"].as_str()))
    }

    /// All that `goodput report --json` prints.
    pub fn to_json(&self) -> String {
        crate::output::json(&self.0)
    }
}

/// Its message names the place and the fix.
#[derive(Clone, Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
