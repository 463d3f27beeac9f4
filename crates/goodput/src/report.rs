//! `goodput report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::RequireVerdict;

use crate::exit::{self, Failure};
use crate::output::Format;
use crate::sheet::{self, Given, Parameters};

/// Audit a run, or anyone's log, for any promise or window
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput report runs/first --slo ttft=1s,e2e=12s --window 10s..70s
  goodput report vendor.csv --slo ttft=1s,e2e=12s --require 99% --claim output_tokens_per_s=900
  goodput report result.json --replicas 8 --derate 0.7 --rent 2.50/h --json > worksheet.json")]
pub struct Args {
    /// A run's folder, a table of requests (CSV, TSV, JSON Lines, xlsx, Parquet), or another tool's result
    path: PathBuf,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    parameters: Given<Parameters>,
}

pub fn execute(Args { path, format, parameters }: Args) -> Result<ExitCode, Failure> {
    let sheet = sheet::compute(&path, &parameters, &Path::to_path_buf)?;
    format.print(&sheet, render::worksheet)?;
    Ok(exit::shown(sheet.require.is_none_or(|require| require.verdict == RequireVerdict::Pass)))
}
