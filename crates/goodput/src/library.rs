//! All that the crate exports.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use app::{Context, Options};

/// Flags' names, without their dashes, and their values.
type Flags = Vec<(String, String)>;

/// An audit of a stored run, or of any log that `goodput report` reads.
#[derive(Clone, Debug)]
pub struct Audit {
    path: PathBuf,
    flags: Flags,
}

impl Audit {
    /// Audits this run or log with its own SLO and window, or else the defaults.
    pub fn of(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), flags: Flags::new() }
    }

    /// The SLO that a good request meets, as in `ttft=1s,e2e=12s`.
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
        self.flags.push((name.into(), value.into()));
        self
    }

    /// Reads the records, and computes every figure.
    pub fn run(&self) -> Result<Worksheet, Error> {
        let spec = options(&self.flags).into_spec().map_err(Error)?;
        Ok(Worksheet::new(&app::audit(&self.path, &spec, audit::Keep::Nothing).map_err(Error)?))
    }
}

/// A load to send to a server. It prints nothing and handles no signal.
#[derive(Clone)]
pub struct Load {
    flags: Flags,
    cancel: Arc<AtomicBool>,
}

impl Load {
    /// A load on the server at this URL, with the defaults of `goodput run`.
    pub fn against(url: &str) -> Self {
        Self { flags: vec![("url".into(), url.into())], cancel: Arc::default() }
    }

    /// The SLO that a good request meets, as in `ttft=1s,e2e=12s`.
    #[must_use]
    pub fn slo(self, limits: &str) -> Self {
        self.flag("slo", limits)
    }

    /// Any other flag of `goodput run`, without its dashes: `flag("rate", "4")`. A switch takes `"true"`.
    #[must_use]
    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.flags.push((name.into(), value.into()));
        self
    }

    /// Stops the load when another thread sets `cancel`. What was sent until then is stored and reported.
    #[must_use]
    pub fn cancel_on(self, cancel: Arc<AtomicBool>) -> Self {
        Self { cancel, ..self }
    }

    /// Sends the load, stores the run in the new folder `out`, and returns its report. A missed SLO is no error.
    pub fn run(&self, out: impl AsRef<Path>) -> Result<Worksheet, Error> {
        let mut options = options(&self.flags);
        options.add_text("out", out.as_ref());
        if let Some(name) = ["dry-run", "curl"].into_iter().find(|name| options.has(name)) {
            return Err(Error(app::Error::invalid(format!("a Load cannot be a dry run. Leave out {name}"))));
        }
        let mut context = Context { cancel: self.cancel.clone(), ..Context::quiet() };
        context.read(&mut options).map_err(Error)?;
        let outcome = options.into_spec().and_then(|spec| app::run(&spec, &context)).map_err(Error)?;
        Ok(Worksheet::new(&outcome.report))
    }
}

fn options(flags: &Flags) -> Options {
    flags.iter().map(|(name, value)| (name, value.as_str().into())).collect()
}

/// The report of an [`Audit`] or a [`Load`]. Whatever is unknown is `None`, never zero.
#[derive(Clone, Debug)]
pub struct Worksheet(serde_json::Value);

impl Worksheet {
    fn new(report: &impl serde::Serialize) -> Self {
        Self(serde_json::to_value(report).expect("a report has only string keys"))
    }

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

    /// The code and the message of each finding, gravest first.
    pub fn findings(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.0["findings"].as_array().into_iter().flatten();
        all.filter_map(|finding| finding["code"].as_str().zip(finding["message"].as_str()))
    }

    /// The load was cancelled, so the report covers only what was sent until then.
    pub fn is_interrupted(&self) -> bool {
        self.0["run"]["stop"] == "interrupted"
    }

    /// All that `goodput report --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.0)
    }
}

/// Why there is no report. Its message names the place and the fix.
#[derive(Clone, Debug)]
pub struct Error(app::Error);

impl Error {
    /// The server could not be measured, so the same load may work later. Otherwise an option or a file is at fault,
    /// or the load was cancelled before it began.
    pub fn is_unmeasured(&self) -> bool {
        matches!(self.0, app::Error::Unmeasured(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}
