//! `goodput report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use audit::{Audit, Interval, Question, Worksheet};
use ledger::{Slo, StoredRun};

use crate::exit::Failure;
use crate::output;

/// Recompute a run's figures from its ledger, for any promise or window
#[derive(clap::Args)]
#[command(after_help = "Example:\n  goodput report runs/first --slo ttft=1s,e2e=12s --window 10s..70s")]
pub struct Args {
    /// A run's folder
    path: PathBuf,
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: the run's own]
    #[arg(long, value_name = "KEY=TIME,...")]
    slo: Option<Slo>,
    /// The stretch to report on, counted from the end of warm-up [default: the run's own]
    #[arg(long, value_name = "START..END", allow_hyphen_values = true)]
    window: Option<Interval>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(Args { path, slo, window, json }: Args) -> Result<ExitCode, Failure> {
    let worksheet = audit_run(&path, Question { slo, window })?;
    output::result(&if json { to_json(&worksheet) } else { render::terminal(&worksheet) })?;
    Ok(ExitCode::SUCCESS)
}

pub fn audit_run(path: &Path, question: Question) -> Result<Worksheet, ledger::Error> {
    let mut run = StoredRun::open(path)?;
    let mut audit = Audit::new(run.manifest.clone(), run.start, question);
    while let Some(task) = run.next_task()? {
        audit.add(&task);
    }
    Ok(audit.finish(&run.closing))
}

pub fn to_json(worksheet: &Worksheet) -> String {
    serde_json::to_string_pretty(worksheet).expect("a worksheet has only string keys") + "\n"
}
