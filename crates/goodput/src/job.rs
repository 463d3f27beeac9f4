//! `goodput job`: one run as an Indexed Job or a Slurm array. The scheduler is the only coordinator.

mod kubernetes;
mod slurm;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use jiff::Timestamp;
use ledger::{Nanos, Shard};

use crate::exit::Failure;
use crate::run::{self, Variation};
use crate::values::{self, object_name, whole};
use crate::{Cli, config, output};

/// The flags of `run` that the job sets or cannot use, and what to do instead.
const NOT_PASSED: [(&str, &str); 6] = [
    ("shard", "give --shards N before it"),
    ("out", "each shard has its own folder under --runs"),
    ("start-at", "give it before the --"),
    ("require", "give it to `goodput merge`, since one shard cannot show it"),
    ("api-key-env", "give --secret before the --, or for Slurm export GOODPUT_API_KEY"),
    ("dry-run", "try that with `goodput run`"),
];

/// Write a Kubernetes Indexed Job or a Slurm script that sends one run from many machines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  goodput job --shards 8 --image IMAGE --secret llm-key -- --url http://llm:8000 --rate 400 --duration 10m | kubectl apply -f -
  goodput job --shards 8 --format slurm -- --url http://llm:8000 --rate 400 --duration 10m | sbatch")]
pub struct Args {
    /// How many machines share the load
    #[arg(long, value_name = "N", value_parser = whole::<1, { Shard::MOST }>)]
    shards: u32,
    /// What to write
    #[arg(long, default_value = "kubernetes")]
    format: Scheduler,
    /// When the load begins. Every shard must be running by then [default: by --start-in]
    #[arg(long, value_name = "TIME", value_parser = values::instant)]
    start_at: Option<Timestamp>,
    /// The same, from now
    #[arg(long, value_name = "TIME", default_value = "3m", conflicts_with = "start_at")]
    start_in: Nanos,
    /// Cores for each shard
    #[arg(long, value_name = "N", default_value = "2", value_parser = whole::<1, 256>)]
    cores: u32,
    /// Memory for each shard
    #[arg(long, value_name = "SIZE", default_value = "2Gi", value_parser = values::bytes)]
    memory: f64,
    /// Where every shard sees the shared storage [default: /runs in a pod, goodput-runs for Slurm]
    #[arg(long, value_name = "DIR")]
    runs: Option<String>,
    #[command(flatten)]
    pods: PodArgs,
    /// The flags of `goodput run`, for the whole load
    #[arg(value_name = "RUN FLAGS", required = true, allow_hyphen_values = true, trailing_var_arg = true)]
    flags: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Kubernetes")]
struct PodArgs {
    /// An image that has goodput on its path, as the Containerfile builds
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    /// The Job's namespace [default: kubectl's]
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    namespace: Option<String>,
    /// A ReadWriteMany claim for the ledgers [default: one named goodput-runs is written too]
    #[arg(long, value_name = "CLAIM", value_parser = object_name)]
    volume: Option<String>,
    /// The Secret that holds the API key [default key: api-key]
    #[arg(long, value_name = "NAME[/KEY]")]
    secret: Option<String>,
    /// A header whose value is in a Secret; may be repeated
    #[arg(long, value_name = "HEADER=NAME[/KEY]", value_parser = values::pair)]
    secret_header: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scheduler {
    #[value(alias = "k8s")]
    Kubernetes,
    Slurm,
}

/// What each shard runs, but for its number and its folder.
struct Job<'a> {
    args: &'a Args,
    run_id: String,
    start_at: Timestamp,
    flags: Vec<String>,
}

pub fn execute(args: &Args) -> Result<ExitCode, Failure> {
    let mut flags = with_config(args.flags.strip_prefix(&["run".to_owned()]).unwrap_or(&args.flags))?;
    let is_given = |name: &str| flags.iter().any(|flag| flag.split('=').next() == Some(&format!("--{name}")));
    if let Some((name, advice)) = NOT_PASSED.into_iter().find(|(name, _)| is_given(name)) {
        return Err(Failure::usage(format!(
            "--{name} is among the flags of the run. Leave it out: {advice}"
        )));
    }
    let words = ["goodput", "run"].into_iter().chain(flags.iter().map(String::as_str));
    let crate::Command::Run(command) =
        Cli::try_parse_from(words).unwrap_or_else(|error| error.exit()).command
    else {
        unreachable!("the command is `run`")
    };
    let run_id = Variation::of(&command.args.work).run_id;
    run::check_for_job(&command.args, args.shards).map_err(Failure::usage)?;

    let now = Timestamp::now().as_second();
    let soon = || values::instant(&(now + args.start_in.secs().ceil() as i64).to_string());
    let start_at =
        args.start_at.map_or_else(soon, Ok).map_err(|fix| Failure::usage(format!("--start-in: {fix}")))?;
    if start_at.as_second() < now {
        return Err(Failure::usage(
            "--start-at is past, so nothing would align the shards. Give a later time",
        ));
    }
    if !is_given("run-id") {
        flags.push(format!("--run-id={run_id}"));
    }
    flags.push(format!("--start-at={start_at}"));
    let job = Job { args, run_id, start_at, flags };
    let text = if args.format == Scheduler::Slurm { slurm::script(&job) } else { kubernetes::manifest(&job) };
    output::result(&text.map_err(Failure::usage)?)?;
    output::note(&format!("Run {} begins at {start_at}. Submit it well before then.", job.run_id));
    Ok(ExitCode::SUCCESS)
}

/// A config file is on this machine alone, so its settings go into the job as flags.
fn with_config(flags: &[String]) -> Result<Vec<String>, Failure> {
    let outer = config::USED.get().filter(|_| !flags.iter().any(|flag| flag.starts_with("--config")));
    let outer = outer.map(|path| format!("--config={}", path.display()));
    let words =
        ["goodput", "run"].into_iter().chain(outer.as_deref()).chain(flags.iter().map(String::as_str));
    let expanded = config::expand(&Cli::command(), words.map(OsString::from).collect())?;
    let (mut rest, mut kept) =
        (expanded.iter().skip(2).map(|word| word.to_string_lossy().into_owned()), Vec::new());
    while let Some(word) = rest.next() {
        if word == "--config" {
            rest.next();
        } else if !word.starts_with("--config=") {
            kept.push(word);
        }
    }
    Ok(kept)
}

impl Job<'_> {
    fn mebibytes(&self) -> u64 {
        (self.args.memory / f64::from(1 << 20)).ceil() as u64
    }

    /// It holds a folder for each execution of a shard.
    fn folder(&self, usual: &str) -> String {
        format!("{}/{}", self.args.runs.as_deref().unwrap_or(usual).trim_end_matches('/'), self.run_id)
    }

    /// For a comment, which ends with its line.
    fn advice(&self, usual: &str) -> String {
        let folder = render::printable(&shell_words::quote(&self.folder(usual)));
        format!(
            "# Written by goodput job. The load begins at {}.\n# Afterwards: goodput merge {folder} --out {folder}/merged\n",
            self.start_at
        )
    }
}
