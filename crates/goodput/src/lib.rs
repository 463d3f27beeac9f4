//! How much of an LLM server's output arrives within a latency and quality promise.
//!
//! Most of `goodput` is its command line. This library audits a stored run or a log, as `goodput report` does:
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/logs/worked-example.csv");
//! let sheet = goodput::Audit::of(path).slo("ttft=1s,e2e=12s").window("0s..500s").run()?;
//! assert_eq!(sheet.tasks("good"), Some(930));
//! assert_eq!(sheet.figure("goodput_tokens_per_s"), Some(372.0));
//! assert_eq!(sheet.evidence("goodput_tokens_per_s"), "measured");
//! # Ok::<(), goodput::Error>(())
//! ```

// One module a command. They join the other crates together, and compute no figure.
mod calc;
mod compare;
mod config;
mod declared;
mod demo;
mod exit;
mod files;
mod fit;
mod hpa;
mod job;
mod library;
mod merge;
mod model;
mod output;
mod prometheus;
mod report;
mod run;
mod search;
mod serve;
mod sheet;
mod simulate;
mod study;
mod sweep;
mod values;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::exit::Failure;
pub use crate::library::{Audit, Error, Worksheet};

/// How much of an LLM server's output arrives within a latency and quality promise
#[derive(Parser)]
#[command(name = "goodput", version, max_term_width = 110)]
#[command(after_help = "Start with:\n  goodput demo\n  goodput run --url http://localhost:8000")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A TOML file of flags, such as `rate = 4`. Flags given here win
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Run(Box<run::Command>),
    Sweep(Box<sweep::Command>),
    Search(Box<search::Command>),
    Report(Box<report::Args>),
    Compare(Box<compare::Args>),
    Verify(verify::Args),
    Calc(calc::Args),
    Serve(Box<serve::Args>),
    Fit(Box<fit::Args>),
    Simulate(Box<simulate::Args>),
    /// Tune, check or replay a Kubernetes autoscaler
    #[command(
        subcommand,
        after_help = "Example:\n  goodput hpa tune --profile profile.json --trace traffic.csv --slo ttft=1s --require 99%"
    )]
    Hpa(hpa::Command),
    Job(Box<job::Args>),
    Merge(merge::Args),
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  goodput completions bash > ~/.local/share/bash-completion/completions/goodput"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of what `report --json` prints for a run or a log
    #[command(after_help = "Example:\n  goodput schema > report.schema.json")]
    Schema,
}

/// The binary's, and no part of the library.
#[doc(hidden)]
pub fn main() -> ExitCode {
    match execute() {
        Ok(code) => code,
        Err(failure) => {
            output::note(&format!("error: {}", failure.message));
            failure.code
        }
    }
}

fn execute() -> Result<ExitCode, Failure> {
    let arguments = config::expand(&Cli::command(), std::env::args_os().collect())?;
    match Cli::parse_from(arguments).command {
        Command::Demo(args) => demo::execute(args),
        Command::Run(args) => run::execute(&args),
        Command::Sweep(args) => sweep::execute(&args),
        Command::Search(args) => search::execute(*args),
        Command::Report(args) => report::execute(*args),
        Command::Compare(args) => compare::execute(*args),
        Command::Verify(args) => verify::execute(args),
        Command::Calc(args) => calc::execute(args),
        Command::Serve(args) => serve::execute(*args),
        Command::Fit(args) => fit::execute(&args),
        Command::Simulate(args) => simulate::execute(&args),
        Command::Hpa(command) => hpa::execute(command),
        Command::Job(args) => job::execute(&args),
        Command::Merge(args) => merge::execute(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "goodput", &mut script);
            output::result(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
        Command::Schema => output::result(include_str!("../report.schema.json")).map(|()| ExitCode::SUCCESS),
    }
}
