//! `goodput demo`: `serve` and `sweep`, with flags that anyone could type.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Command, FromArgMatches};

use crate::exit::Failure;
use crate::output::Format;
use crate::{output, serve, sweep};

const SERVE: &str = "--port 0 --slots 64 --prefill-per-token 20us --faults truncate=1%";
/// Each user's tokens come more slowly as the batch grows, and past the limit on TPOT the server's gain is no one's.
const SWEEP: &str = "--concurrency 4,8,16,32,64 --duration 5s --warmup 1s --input-tokens 100..400 --output-tokens 24..72 --slo ttft=500ms,tpot=33ms";

/// Sweep the built-in simulated server, to see throughput rise while goodput peaks and falls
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
    let flags = format!("--url http://{} {SWEEP}", server.address);
    output::note("Measuring a simulated server for about 40 s, as these commands would:");
    output::note(&format!("  goodput serve {SERVE}"));
    output::note(&format!("  goodput sweep {flags}"));
    output::note("");
    let mut command: sweep::Command = parse(&flags);
    (command.args.record.out, command.args.record.format) = (out, format);
    sweep::execute(&command)
}

fn parse<A: clap::Args + FromArgMatches>(flags: &str) -> A {
    let matches = A::augment_args(Command::new("").no_binary_name(true)).get_matches_from(flags.split(' '));
    A::from_arg_matches(&matches).expect("the demo's own flags are valid")
}
