//! Joining the shards of a run.

use std::path::{Path, PathBuf};

use ledger::StoredRun;

use crate::compute::save_run;
use crate::options::required;
use crate::{AuditSpec, Context, Error, Options, Outcome, Result, Spec};

/// The shards, where the whole run goes, and how to judge it.
pub struct MergeSpec {
    /// The shards' folders, or folders that hold them.
    folders: Vec<PathBuf>,
    out: PathBuf,
    audit: AuditSpec,
}

impl Spec for MergeSpec {
    fn read(options: &mut Options) -> Result<Self> {
        let audit = options.split_off(&["slo", "percentiles", "require", "require-sessions"]).into_spec()?;
        Ok(Self {
            folders: options.some_paths("folders")?,
            out: required("--out", options.path("out")?)?,
            audit,
        })
    }
}

/// Joins the ledgers of a run's shards into one run, and reports it.
pub fn merge(spec: &MergeSpec, context: &Context) -> Result<Outcome> {
    let mut shards = Vec::new();
    for folder in &spec.folders {
        if folder.is_dir() && !StoredRun::is_run(folder) {
            shards.extend(runs_in(folder)?);
        } else {
            shards.push(folder.clone());
        }
    }
    context.check_cancelled()?;
    ledger::merge(&shards, &spec.out)?;
    save_run(&spec.out, &spec.audit, context)
}

/// The shards in a folder. An earlier merge beside them is left out.
fn runs_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().map_err(|cause| Error::in_file(folder, format!("{cause}. Check the path")))?;
    let is_merge = |path: &Path| StoredRun::open(path).is_ok_and(|run| run.manifest.merged.is_some());
    let mut runs: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    runs.retain(|path| path.is_dir() && StoredRun::is_run(path) && !is_merge(path));
    if runs.is_empty() {
        return Err(Error::in_file(
            folder,
            "it holds no shard. Give the folders that `goodput run --shard` wrote",
        ));
    }
    runs.sort();
    Ok(runs)
}
