//! `goodput demo`: `serve` and `run`, with flags that anyone could type.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, FromArgMatches};

use crate::exit::Failure;
use crate::output::Format;
use crate::{output, run, serve};

const SERVE: &str = "--port 0 --faults truncate=3%";
/// Near the server's limit, where bursts of arrivals queue and some tasks miss.
const RUN: &str =
    "--rate 8 --duration 20s --warmup 3s --input-tokens 256 --output-tokens 64 --slo ttft=300ms,tpot=25ms";

/// Measure the built-in simulated server, to see what a report says
#[derive(clap::Args)]
#[command(after_help = "Example:\n  goodput demo --out runs/demo")]
pub struct Args {
    /// The folder for the ledger and the reports [default: a new one in goodput-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn execute(Args { out, format }: Args) -> Result<ExitCode, Failure> {
    let server = serve::start(parse(SERVE))?;
    let flags = format!("--url http://{} {RUN}", server.address);
    output::note("Measuring a simulated server for about 30 s, as these commands would:");
    output::note(&format!("  goodput serve {SERVE}"));
    output::note(&format!("  goodput run {flags}"));
    output::note("");
    let mut args: run::Args = parse(&flags);
    (args.record.out, args.record.format) = (out, format);
    run::execute(&args)
}

fn parse<A: clap::Args + FromArgMatches>(flags: &str) -> A {
    let matches = A::augment_args(Command::new("").no_binary_name(true)).get_matches_from(flags.split(' '));
    A::from_arg_matches(&matches).expect("the demo's own flags are valid")
}
