//! `goodput serve`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use fleet::{Costs, Profile};
use ledger::Nanos;
use simserver::{Config, Faults, Names, Server};

use crate::exit::{Failure, interrupt_flag};
use crate::model::{self, Limits};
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
    /// A profile that `goodput fit` wrote [default: 16 slots, and the costs below]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// The most tokens in one request, input and output
    #[arg(long, value_name = "N", default_value = "131072", value_parser = whole::<2, 100_000_000>)]
    context_tokens: u32,
    /// What every step costs [default: 10ms]
    #[arg(long, value_name = "TIME")]
    step: Option<Nanos>,
    /// What a prefill step costs for each token of the prompt [default: 100us]
    #[arg(long, value_name = "TIME")]
    prefill_per_token: Option<Nanos>,
    /// What a decode step costs for each running request [default: 400us]
    #[arg(long, value_name = "TIME")]
    decode_per_sequence: Option<Nanos>,
    /// Whose names and units /metrics has
    #[arg(long, value_name = "NAMES", default_value = "vllm", aliases = ["metric-names", "metrics-style"])]
    metrics: MetricNames,
    /// Shares of requests that fail: reject, error, truncate, stream-error, disconnect, hang
    #[arg(long, value_name = "FAULT=SHARE,...")]
    faults: Option<Faults>,
    /// Seeds which requests fail
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    #[command(flatten)]
    limits: Limits,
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
        profile,
        context_tokens,
        step,
        prefill_per_token,
        decode_per_sequence,
        metrics,
        faults,
        seed,
        limits,
    } = args;
    engine::reserve_descriptors();
    let costs_ms = Costs { step: 10.0, prefill_per_token: 0.1, decode_per_sequence: 0.4, ..Costs::default() };
    let usual = Profile { slots: Some(16), costs_ms, ..Profile::default() };
    let mut profile = limits
        .over(profile.as_deref().map(model::profile).transpose()?.map_or(usual, |fitted| fitted.replica));
    let costs = &mut profile.costs_ms;
    for (cost, given) in [
        (&mut costs.step, step),
        (&mut costs.prefill_per_token, prefill_per_token),
        (&mut costs.decode_per_sequence, decode_per_sequence),
    ] {
        *cost = given.map_or(*cost, Nanos::millis);
    }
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
