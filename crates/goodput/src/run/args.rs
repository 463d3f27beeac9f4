//! The flags of `goodput run`, which `sweep` and `search` have too.

use std::path::PathBuf;

use audit::Interval;
use clap::ValueEnum;
use ledger::{Axis, Bursts, Nanos, Slo, Step, Warmup};

use super::classes::PromptArgs;
use super::exporters::MetricsArgs;
use crate::output::Format;
use crate::sheet::ReadingArgs;
use crate::values::{self, List, whole};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub record: RecordArgs,
    #[command(flatten)]
    pub metrics: MetricsArgs,
    #[command(flatten)]
    pub client: ClientArgs,
}

/// What is sent and when. A simulation has these too.
#[derive(clap::Args)]
pub struct WorkArgs {
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub prompts: PromptArgs,
    #[command(flatten)]
    pub workload: WorkloadArgs,
    #[command(flatten)]
    pub quality: QualityArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

impl WorkArgs {
    pub fn values(&self, axis: Axis) -> Vec<f64> {
        match axis {
            Axis::Concurrency => {
                self.load.concurrency.iter().flat_map(|list| &list.0).map(|&count| count.into()).collect()
            }
            Axis::Rate => self.load.rate.clone().map(|list| list.0).unwrap_or_default(),
            Axis::InputTokens => {
                self.prompts.input_tokens.iter().flat_map(|list| &list.0).map(|it| it.most().into()).collect()
            }
        }
    }

    /// The flags that were given several values.
    pub fn listed(&self) -> Vec<Axis> {
        [Axis::Concurrency, Axis::Rate, Axis::InputTokens]
            .into_iter()
            .filter(|&axis| self.values(axis).len() > 1)
            .collect()
    }
}

/// What may hold a key is taken as plain text and checked later, since clap repeats a value that it refuses.
#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The server, with or without /v1 or the whole route. Repeat it to spread the load over replicas
    #[arg(long, required_unless_present = "dry_run")]
    pub url: Vec<String>,
    /// The model to ask for [default: the first that the server lists]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Ask for a model even though the server does not list it
    #[arg(long)]
    pub unlisted_model: bool,
    /// The API to speak [default: the one that the URL names or the server has, else chat]
    #[arg(long)]
    pub api: Option<Api>,
    /// Ask for each reply as one body. Its TTFT and TPOT are then unknown
    #[arg(long)]
    pub no_stream: bool,
    /// Send everything through this HTTP proxy. None is ever taken from the environment
    #[arg(long, value_name = "URL")]
    pub proxy: Option<String>,
    /// The environment variable that holds the API key [default: GOODPUT_API_KEY, else OPENAI_API_KEY or ANTHROPIC_API_KEY]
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
    #[arg(long, value_name = "N", value_parser = |text: &str| List::of(text, whole::<1, 1_000_000>))]
    pub concurrency: Option<List<u32>>,
    /// Open loop: tasks or conversations a second, however the server keeps up
    #[arg(long, value_name = "R", value_parser = |text: &str| List::of(text, values::rate))]
    pub rate: Option<List<f64>>,
    /// How an open loop spaces its tasks [default: poisson]
    #[arg(long)]
    pub arrival: Option<Arrival>,
    /// The shape of gamma arrivals: 1 is Poisson, and less is burstier [default: 0.5]
    #[arg(long, value_name = "SHAPE", value_parser = values::shape)]
    pub burstiness: Option<f64>,
    /// A rate that goes evenly from one value to another over --duration, as in 2..20
    #[arg(long, value_name = "FROM..TO", value_parser = values::ramp)]
    pub ramp: Option<[f64; 2]>,
    /// Rates one after another, each with its length, as in 2:30s,2..10:1m,10:30s
    #[arg(long, value_name = "RATE:TIME,...", value_parser = values::steps)]
    pub steps: Option<List<Step>>,
    /// A rate that rises and falls once over --duration, as a day's does [default duration: 24h]
    #[arg(long, value_name = "LOW..HIGH", value_parser = values::ramp, alias = "diurnal")]
    pub daily: Option<[f64; 2]>,
    /// Random spells of a higher rate, which leave the mean as it is: 5x:2s:20s is five times the rate for about 2s in every 20s
    #[arg(long, value_name = "FACTOR:TIME:EVERY", value_parser = values::bursts)]
    pub bursts: Option<Bursts>,
    /// Replay recorded arrivals and lengths: Azure's, Mooncake's or BurstGPT's format, or any ledger or log
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Replay this many times as fast; --rate sets the speed that gives a mean rate [default: 1]
    #[arg(long, value_name = "FACTOR", value_parser = values::positive)]
    pub speed: Option<f64>,
    /// Replay only this stretch, counted from the trace's first row, as in 10m..20m
    #[arg(long, value_name = "START..END")]
    pub slice: Option<Interval>,
    /// Cap an open loop. The wait for a slot counts in the latencies
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000>)]
    pub max_in_flight: Option<u32>,
    /// Measure this many tasks
    #[arg(long, value_name = "N", value_parser = whole::<1, 1_000_000_000>)]
    pub requests: Option<u32>,
    /// Measure the tasks that fall due in this time, each to its end [default: 30s, or all of a trace or a small dataset]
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
    /// One class of a mix, as in 'name=chat weight=3 preset=chat slo=ttft=1s model=lora-a', with any flag of the prompts; may be repeated
    #[arg(long, value_name = "KEY=VALUE ...")]
    pub class: Vec<String>,
    /// What to do with prompts that exceed the server's context. None is ever trimmed
    #[arg(long, value_name = "WHAT", default_value = "refuse")]
    pub overlong: Overlong,
    /// Show the lengths and the tokens that would be spent, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Send ignore_eos, so that every answer has its full length; auto sends it with synthetic prompts, unless the server lacks it
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub force_length: ForceLength,
    /// A tokenizer.json, a Hugging Face name or a tiktoken encoding, for exact prompts and for answers that the server does not count
    #[arg(long, value_name = "NAME|PATH")]
    pub tokenizer: Option<String>,
    /// Seeds the arrivals, the lengths and, with the run id, the prompts
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
    /// Names the run and salts its prompts. Repeat one to replay a run [default: random]
    #[arg(long, value_name = "ID", value_parser = values::run_id)]
    pub run_id: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grading")]
pub struct QualityArgs {
    /// Your own grader. It reads one case as JSON, and prints pass, fail or a score
    #[arg(long, value_name = "COMMAND")]
    pub grader_command: Option<String>,
    /// The least score of that command's that passes
    #[arg(long, value_name = "SCORE", default_value = "1", value_parser = values::score)]
    pub threshold: f64,
    /// The longest that it may take over one answer
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = values::some_time)]
    pub grader_timeout: Nanos,
    /// How many of it run at once
    #[arg(long, value_name = "N", default_value = "2", value_parser = whole::<1, 256>)]
    pub grader_jobs: u32,
    /// Grade only this share of the tasks, drawn beforehand. The figures are then estimates
    #[arg(long, value_name = "SHARE", default_value = "100%", value_parser = values::derating)]
    pub quality_sample: f64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct RecordArgs {
    /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default: ttft=2s,tpot=100ms]
    #[arg(long, value_name = "KEY=TIME,...")]
    pub slo: Option<Slo>,
    /// The attainment to be shown with 95% confidence. Exits 1 unless it is
    #[arg(long, value_name = "SHARE", value_parser = values::required_share)]
    pub require: Option<f64>,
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
    Responses,
    #[value(alias = "messages")]
    Anthropic,
    /// Over gRPC, or its HTTP route if the port has that
    Jetstream,
    #[value(alias = "jetstream_http")]
    JetstreamHttp,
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
pub enum Overlong {
    Refuse,
    Skip,
    Send,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Timestamps {
    Auto,
    Read,
}
