//! The command line: one file a command. It joins the other crates together, and computes no figure.

mod calc;
mod compare;
mod config;
mod declared;
mod demo;
mod exit;
mod files;
mod fit;
mod hpa;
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
    #[command(subcommand)]
    Hpa(hpa::Command),
}

fn main() -> ExitCode {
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
    }
}
