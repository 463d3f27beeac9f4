//! The flags of `goodput run`.

use std::path::PathBuf;

use clap::ValueEnum;
use ledger::{Nanos, Slo, Warmup};

use crate::output::Format;
use crate::values::{self, whole};

/// Load a server, write a ledger of every request, and report its goodput
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Examples:
  goodput run --url http://localhost:8000
  goodput run --url http://localhost:8000 --rate 4 --duration 2m --slo ttft=1s,e2e=12s --out runs/first")]
pub struct Args {
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub workload: WorkloadArgs,
    #[command(flatten)]
    pub record: RecordArgs,
    #[command(flatten)]
    pub client: ClientArgs,
}

/// What may hold a key is taken as plain text and checked later, since clap repeats a value that it refuses.
#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The server, with or without /v1 or the whole route
    #[arg(long)]
    pub url: String,
    /// The model to ask for [default: the first that the server lists]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Send --model even though the server does not list it
    #[arg(long, requires = "model")]
    pub unlisted_model: bool,
    /// The API to speak [default: the one that the URL names, else chat]
    #[arg(long)]
    pub api: Option<Api>,
    /// The environment variable that holds the API key [default: GOODPUT_API_KEY, else OPENAI_API_KEY]
    #[arg(long, value_name = "NAME")]
    pub api_key_env: Option<String>,
    /// An extra header; may be repeated. Its value is never stored
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    pub header: Vec<String>,
    /// Extra fields for each request, as a JSON object; may be repeated. A null removes one of ours
    #[arg(long, value_name = "JSON")]
    pub extra_body: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load")]
pub struct LoadArgs {
    /// Closed loop: keep this many tasks in flight [default: 4]
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    pub concurrency: Option<u32>,
    /// Open loop: tasks a second, however the server keeps up
    #[arg(long, value_name = "R", value_parser = values::rate)]
    pub rate: Option<f64>,
    /// How an open loop spaces its tasks [default: poisson]
    #[arg(long)]
    pub arrival: Option<Arrival>,
    /// The shape of gamma arrivals: 1 is Poisson, and less is burstier [default: 0.5]
    #[arg(long, value_name = "SHAPE", value_parser = values::shape)]
    pub burstiness: Option<f64>,
    /// Cap an open loop. The wait for a slot counts in the latencies
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    pub max_in_flight: Option<u32>,
    /// Measure this many tasks
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000_000>)]
    pub requests: Option<u32>,
    /// Measure the tasks that fall due in this time, each to its end [default: 30s]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::some_time)]
    pub duration: Option<Nanos>,
    /// Tasks or time before measuring; it also calibrates the prompts. 0 sends nothing extra [default: by the load]
    #[arg(long, value_name = "N|TIME", allow_hyphen_values = true, value_parser = values::warmup)]
    pub warmup: Option<Warmup>,
    /// After --duration, cancel what has not ended within this time [default: follow every task to its end]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub cooldown: Option<Nanos>,
    /// The longest that one attempt may take
    #[arg(long, value_name = "TIME", default_value = "10m", allow_hyphen_values = true, value_parser = values::some_time)]
    pub timeout: Nanos,
    /// Further attempts for a task that fails. Its latencies still run from when it was due
    #[arg(long, value_name = "N", default_value = "0", value_parser = whole::<0, 100>)]
    pub retries: u32,
    /// The wait before the first retry. It doubles, and a longer Retry-After wins
    #[arg(long, value_name = "TIME", default_value = "500ms", allow_hyphen_values = true)]
    pub backoff: Nanos,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadArgs {
    /// Tokens in each prompt, as the server counts them [default: 512, or less to fit the context]
    #[arg(long, value_name = "N", value_parser = whole::<1, 10_000_000>)]
    pub input_tokens: Option<u32>,
    /// Tokens to ask for [default: 200, or less to fit the context]
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    pub output_tokens: Option<u32>,
    /// Send ignore_eos, so that every answer has its full length; auto sends it unless the server lacks it
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub force_length: ForceLength,
    /// A tokenizer.json or a Hugging Face name, for exact prompts and for answers that the server does not count
    #[arg(long, value_name = "NAME|PATH")]
    pub tokenizer: Option<String>,
    /// Seeds the arrivals and, with the run id, the prompts
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
    /// Names the run and salts its prompts. Repeat one to replay a run [default: random]
    #[arg(long, value_name = "ID", value_parser = values::run_id)]
    pub run_id: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct RecordArgs {
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: ttft=2s,tpot=100ms]
    #[arg(long, value_name = "KEY=TIME,...")]
    pub slo: Option<Slo>,
    /// The folder for the ledger and the reports [default: a new one in goodput-runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Declare checkpoint, precision, hardware, devices, topology or any server setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Store the prompts and the answers in the ledger
    #[arg(long)]
    pub save_text: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load generator")]
pub struct ClientArgs {
    /// Timed threads [default: as many as the load needs, up to one a core]
    #[arg(long, value_name = "N", value_parser = whole::<1, 256>)]
    pub workers: Option<u32>,
    /// Where arrival times come from; auto takes the kernel's if they work
    #[arg(long, value_name = "SOURCE", default_value = "auto")]
    pub timestamps: Timestamps,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Api {
    Chat,
    Completions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Arrival {
    Poisson,
    Constant,
    Gamma,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ForceLength {
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Timestamps {
    Auto,
    Read,
}
