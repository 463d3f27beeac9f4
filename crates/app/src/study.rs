//! A study is a sweep or a search: a folder of runs at different loads. This reads one and sums it up.

use std::path::Path;

use audit::{AuditedRun, FileDigest, Keep, Provenance, Screen, SearchReport, Sweep};
use ledger::{Design, MANIFEST_FILE, STUDY_FILE, Study};

use crate::compute::audit;
use crate::{AuditSpec, Error, Report, Result};

/// The report of a study.
pub enum Summary {
    Sweep(Box<Sweep>),
    Search(Box<SearchReport>),
}

impl Summary {
    /// `screen` replaces the study's own.
    pub fn new(folder: &Path, study: &Study, runs: &[AuditedRun], screen: Option<Screen>) -> Result<Self> {
        let refusal = |problem: String| Error::in_file(&folder.join(STUDY_FILE), problem);
        if runs.is_empty() {
            return Err(refusal("none of its runs began. Repeat the command to resume".into()));
        }
        let provenance = provenance(folder, runs, screen.as_ref())?;
        Ok(match &study.design {
            Design::Sweep { loads, screen: own, .. } => {
                let own = own.as_deref().map(str::parse).transpose().map_err(refusal)?;
                let mut sweep = Sweep::new(study.axis, loads, screen.or(own), runs);
                (sweep.common.provenance, sweep.common.plan) = (provenance, Some(study.clone()));
                Self::Sweep(sweep.into())
            }
            Design::Search(terms) => {
                let mut search = SearchReport::new(study.axis, *terms, runs);
                (search.common.provenance, search.common.plan) = (provenance, Some(study.clone()));
                Self::Search(search.into())
            }
        })
    }

    pub fn page(&self, runs: &[AuditedRun], context: render::Context) -> String {
        match self {
            Self::Sweep(sweep) => render::sweep_page(sweep, runs, context),
            Self::Search(search) => render::search_page(search, runs, context),
        }
    }

    pub fn markdown(&self, context: render::Context) -> String {
        match self {
            Self::Sweep(sweep) => render::sweep(sweep).markdown(context),
            Self::Search(search) => render::search(search).markdown(context),
        }
    }
}

impl From<Summary> for Report {
    fn from(summary: Summary) -> Self {
        match summary {
            Summary::Sweep(sweep) => Self::Sweep(sweep),
            Summary::Search(search) => Self::Search(search),
        }
    }
}

/// A study's plan and the files of all its runs, with the options that every run was judged by.
fn provenance(folder: &Path, runs: &[AuditedRun], screen: Option<&Screen>) -> Result<Option<Provenance>> {
    let of_runs = || runs.iter().filter_map(|(_, report)| report.source.provenance.as_ref());
    let Some(mut whole) = of_runs().next().cloned() else { return Ok(None) };
    let mut reader = import::Reader::default();
    reader.digest(&folder.join(STUDY_FILE))?;
    let plan = reader.into_digests().into_iter();
    whole.files =
        plan.map(|(path, sha256)| FileDigest { path: path.display().to_string(), sha256 }).collect();
    for file in of_runs().flat_map(|provenance| &provenance.files) {
        if !whole.files.contains(file) {
            whole.files.push(file.clone());
        }
    }
    whole.path = folder.display().to_string();
    whole.parameters.extend(screen.map(|screen| ("screen".into(), vec![screen.to_string()])));
    Ok(Some(whole))
}

/// Audits each run of a study. One that was killed before it had a folder is left out.
pub fn audit_runs(folder: &Path, study: &Study, spec: &AuditSpec, keep: Keep) -> Result<Vec<AuditedRun>> {
    let spec = spec.clone().or_require(match study.design {
        Design::Sweep { require, require_sessions, .. } => [require, require_sessions],
        Design::Search(terms) => terms.required(),
    });
    let begun = study.runs.iter().filter(|run| folder.join(&run.folder).join(MANIFEST_FILE).exists());
    begun.map(|run| Ok((run.clone(), audit(&folder.join(&run.folder), &spec, keep)?))).collect()
}
