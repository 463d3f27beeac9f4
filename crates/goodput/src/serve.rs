//! `goodput serve`.

use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use fleet::Profile;
use ledger::Nanos;
use simserver::{Config, Faults, Names, Server};

use crate::exit::{Failure, interrupt_flag};
use crate::output;
use crate::values::whole;

/// Serve a simulated model: a queue, slots, and prefill that interrupts decode
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:\n  goodput serve --port 8000 --slots 8 --faults truncate=2%,reject=5%")]
pub struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// 0 takes any free port. The URL is printed
    #[arg(long, default_value = "8000")]
    port: u16,
    /// The model's name, and those of any adapters
    #[arg(long, value_name = "NAME,...", default_value = "simulated", value_delimiter = ',')]
    model: Vec<String>,
    /// Requests that are decoded together
    #[arg(long, value_name = "N", default_value = "16", value_parser = whole::<1, 1_000_000>)]
    slots: u32,
    /// Answer 429 when this many are waiting for a slot [default: no limit]
    #[arg(long, value_name = "N", value_parser = whole::<0, 1_000_000>)]
    max_queue: Option<u32>,
    /// The most tokens in one request, input and output
    #[arg(long, value_name = "N", default_value = "131072", value_parser = whole::<2, 100_000_000>)]
    context_tokens: u32,
    /// What every step costs
    #[arg(long, value_name = "TIME", default_value = "10ms")]
    step: Nanos,
    /// What a prefill step costs for each token of the prompt
    #[arg(long, value_name = "TIME", default_value = "100us")]
    prefill_per_token: Nanos,
    /// What a decode step costs for each running request
    #[arg(long, value_name = "TIME", default_value = "400us")]
    decode_per_sequence: Nanos,
    /// Whose names and units /metrics has
    #[arg(long, value_name = "NAMES", default_value = "vllm", aliases = ["metric-names", "metrics-style"])]
    metrics: MetricNames,
    /// Shares of requests that fail: reject, error, truncate, stream-error, disconnect, hang
    #[arg(long, value_name = "FAULT=SHARE,...")]
    faults: Option<Faults>,
    /// Seeds which requests fail
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MetricNames {
    Vllm,
    Jetstream,
    Off,
}

pub fn execute(args: Args) -> Result<ExitCode, Failure> {
    let interrupt = interrupt_flag();
    let server = start(args)?;
    output::result(&format!("http://{}\n", server.address))?;
    output::note("Serving a simulated model. Ctrl-C stops it.");
    while !interrupt.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn start(args: Args) -> Result<Server, Failure> {
    let Args {
        host,
        port,
        model,
        slots,
        max_queue,
        context_tokens,
        step,
        prefill_per_token,
        decode_per_sequence,
        metrics,
        faults,
        seed,
    } = args;
    engine::reserve_descriptors();
    let profile = Profile { slots, max_queue, step, prefill_per_token, decode_per_sequence };
    let metrics = match metrics {
        MetricNames::Vllm => Some(Names::Vllm),
        MetricNames::Jetstream => Some(Names::Jetstream),
        MetricNames::Off => None,
    };
    let address = SocketAddr::new(host, port);
    Server::start(
        address,
        Config { models: model, profile, context_tokens, metrics, faults: faults.unwrap_or_default(), seed },
    )
    .map_err(|error| {
        Failure::usage(format!("cannot listen on {address} ({error}). Choose another --port or --host"))
    })
}
