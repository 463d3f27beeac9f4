//! `goodput report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{Keep, Screen};
use ledger::Study;
use render::Context;

use crate::exit::{self, Failure};
use crate::files::{self, Readable, Tables};
use crate::output::{self, Format};
use crate::prometheus::PrometheusArgs;
use crate::sheet::{self, Given, Parameters};
use crate::study::Report;

/// Audit a run, or anyone's log, for any promise or window
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput report runs/first --slo ttft=1s,e2e=12s --window 10s..70s
  goodput report runs/first --html first.html --xlsx first.xlsx --md first.md --lang zh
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
    files: Readable,
    #[command(flatten)]
    tables: Tables,
    #[command(flatten)]
    parameters: Given<Parameters>,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

pub fn execute(
    Args { path, screen, format, files, tables, mut parameters, prometheus }: Args,
) -> Result<ExitCode, Failure> {
    let (keep, study) = (files.keep().max(tables.keep()), Study::open(&path)?);
    files::check_distinct(&files, Some(&tables))?;
    let saved = prometheus.fetch(&path, || match &study {
        Some(study) => Ok(Report::recompute(&path, study, &parameters, None, Keep::Nothing)?
            .1
            .into_iter()
            .map(|(_, sheet)| sheet)
            .collect()),
        None => Ok(vec![sheet::compute(&path, &parameters, &Path::to_path_buf, Keep::Nothing)?]),
    })?;
    if let Some(saved) = saved {
        parameters.raw.insert("server-metrics".into(), vec![saved.display().to_string()]);
        parameters = Given::parse(&parameters.raw)?;
    }
    if let Some(study) = study {
        if tables.keep() > Keep::Nothing {
            return Err(Failure::usage(format!(
                "--xlsx and --csv are for one run. Name one of the folders in {}",
                path.display()
            )));
        }
        let mut flags = sheet::without_secrets(parameters.raw.clone());
        flags.insert("screen".into(), screen.iter().map(Screen::to_string).collect());
        let (report, runs) = Report::recompute(&path, &study, &parameters, screen, keep)?;
        let command = files::command("report", &[&path], &flags);
        let context = Context { language: format.language(), command: &command };
        let sheets: Vec<_> = runs.iter().map(|(_, sheet)| sheet).collect();
        files.write(context, &sheets, || report.page(&runs, context), || report.lay_out())?;
        format.print(&report, Report::lay_out)?;
        return Ok(report.exit_code());
    }
    if screen.is_some() {
        output::note(
            "note: --screen sorts the stages of a sweep. To hold one run to a percentile, give --claim ttft_p95=1s",
        );
    }
    let sheet = sheet::compute(&path, &parameters, &Path::to_path_buf, keep)?;
    let command = files::command_of(&sheet);
    let context = Context { language: format.language(), command: &command };
    files.write(
        context,
        &[&sheet],
        || render::worksheet_page(&sheet, context),
        || render::worksheet(&sheet),
    )?;
    tables.write(context, &sheet)?;
    format.print(&sheet, render::worksheet)?;
    Ok(exit::required(&sheet))
}
