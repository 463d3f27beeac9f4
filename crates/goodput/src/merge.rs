//! `goodput merge`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ledger::{Slo, StoredRun};

use crate::exit::{self, Failure};
use crate::output::{self, Format};
use crate::{sheet, values};

/// Join the ledgers of a run's shards into one run, and report it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  goodput merge runs/shard-0 runs/shard-1 --out runs/whole
  goodput merge /runs/friday --out /runs/friday/merged --require 99%")]
pub struct Args {
    /// The shards' folders, or folders that hold them
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// The folder for the merged ledger and its reports
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Limits that a good task meets, for this report [default: the run's own]
    #[arg(long, value_name = "KEY=TIME,...")]
    slo: Option<Slo>,
    /// The attainment to be shown with 95% confidence, by every shard on time. Exits 1 unless it is
    #[arg(long, value_name = "SHARE", value_parser = values::required_share)]
    require: Option<f64>,
    #[command(flatten)]
    format: Format,
}

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    let mut shards = Vec::new();
    for folder in &args.folders {
        shards.extend(if folder.is_dir() && !StoredRun::is_run(folder) {
            runs_in(folder)?
        } else {
            vec![folder.clone()]
        });
    }
    ledger::merge(&shards, &args.out)?;
    let mut flags = sheet::requiring(args.require);
    flags.extend(args.slo.as_ref().map(|slo| ("slo".into(), vec![slo.to_string()])));
    let sheet = sheet::save(&args.out, &flags, args.format)?;
    args.format.print(&sheet, render::worksheet)?;
    output::saved(&args.out);
    Ok(exit::required(&sheet))
}

/// An earlier merge beside the shards is not one of them.
fn runs_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let refuse = |problem: String| Failure::usage(format!("{}: {problem}", folder.display()));
    let entries = folder.read_dir().map_err(|cause| refuse(format!("{cause}. Check the path")))?;
    let is_merge = |path: &Path| StoredRun::open(path).is_ok_and(|run| run.manifest.merged.is_some());
    let mut runs: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    runs.retain(|path| path.is_dir() && StoredRun::is_run(path) && !is_merge(path));
    runs.sort();
    Some(runs)
        .filter(|runs| !runs.is_empty())
        .ok_or_else(|| refuse("it holds no shard. Give the folders that `goodput run --shard` wrote".into()))
}
