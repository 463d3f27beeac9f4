//! `goodput report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{RequireVerdict, Screen};
use ledger::Study;

use crate::exit::{self, Failure};
use crate::output::{self, Format};
use crate::sheet::{self, Given, Parameters};
use crate::study::Report;

/// Audit a run, or anyone's log, for any promise or window
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput report runs/first --slo ttft=1s,e2e=12s --window 10s..70s
  goodput report vendor.csv --slo ttft=1s,e2e=12s --require 99% --claim output_tokens_per_s=900
  goodput report result.json --replicas 8 --derate 0.7 --rent 2.50/h --json > worksheet.json")]
pub struct Args {
    /// The folder of a run, a sweep or a search, a table of requests (CSV, TSV, JSON Lines, xlsx, Parquet), or another tool's result
    path: PathBuf,
    /// For a sweep: limits on the percentiles of a whole run, such as ttft:p95=1s [default: its own]
    #[arg(long, value_name = "KEY:STAT=TIME,...")]
    screen: Option<Screen>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    parameters: Given<Parameters>,
}

pub fn execute(Args { path, screen, format, parameters }: Args) -> Result<ExitCode, Failure> {
    if let Some(study) = Study::open(&path)? {
        let report = Report::recompute(&path, &study, &parameters, screen)?;
        format.print(&report, Report::lay_out)?;
        return Ok(report.exit_code());
    }
    if screen.is_some() {
        output::note(
            "note: --screen sorts the stages of a sweep. To hold one run to a percentile, give --claim ttft_p95=1s",
        );
    }
    let sheet = sheet::compute(&path, &parameters, &Path::to_path_buf)?;
    format.print(&sheet, render::worksheet)?;
    Ok(exit::shown(sheet.require.is_none_or(|require| require.verdict == RequireVerdict::Pass)))
}
