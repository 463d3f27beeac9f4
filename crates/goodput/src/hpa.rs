//! `goodput hpa`.

mod objects;
mod tune;

use std::path::PathBuf;
use std::process::ExitCode;

use fleet::Severity;
use import::Reader;

use crate::exit::{self, Failure};
use crate::model;
use crate::output::Format;

#[derive(clap::Subcommand)]
pub enum Command {
    Tune(Box<tune::Args>),
    /// Find what would keep your autoscaler from working. Exits 1 on a fault
    #[command(
        after_help = "Examples:\n  goodput hpa check hpa.yaml adapter-values.yaml deployment.yaml\n  helm template . | goodput hpa check -"
    )]
    Check {
        /// YAML or JSON files, or folders of them: HPAs, ScaledObjects, adapter rules, PodMonitorings and Deployments
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Decide a recorded HPA's syncs again from their inputs, and explain each
    #[command(after_help = "Example:\n  goodput hpa replay trace.json")]
    Replay {
        /// A recording in the format hpa-trace/1
        trace: PathBuf,
        #[command(flatten)]
        format: Format,
    },
}

pub fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Tune(args) => tune::execute(&args),
        Command::Check { files, format } => {
            let checked = fleet::check(&model::documents(&files)?).ok_or_else(|| {
                Failure::usage(format!("{}: there is no HorizontalPodAutoscaler, ScaledObject, PodMonitoring or adapter rule. Give the files that have them", files[0].display()))
            })?;
            format.print(&checked, render::checked)?;
            Ok(exit::shown(checked.findings.iter().all(|problem| problem.severity != Severity::Fault)))
        }
        Command::Replay { trace, format } => {
            let replay = fleet::hpa::replay(&Reader::default().json(&trace)?);
            format.print(
                &replay.map_err(|problem| Failure::usage(format!("{}: {problem}", trace.display())))?,
                render::replay,
            )?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
