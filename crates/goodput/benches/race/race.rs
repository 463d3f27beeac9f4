//! The witness has core 0 and each client in turn has core 1. Error is the client's figure less the witness's.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io, thread};

use clap::{Parser, Subcommand};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{Usage, UsageWho, getrusage};
use nix::sys::socket::{Backlog, listen};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;

use crate::clients::Client;
use crate::witness::{self, TOKENS, Truth};

#[derive(Parser)]
pub struct Options {
    /// Requests a second, of 256 tokens each
    #[arg(long, default_value = "100", value_parser = clap::value_parser!(u32).range(2..=10_000))]
    pub rate: u32,
    /// How long requests are sent for
    #[arg(long, default_value = "20", value_parser = clap::value_parser!(u32).range(1..=600))]
    pub seconds: u32,
    /// Tokens in each prompt
    #[arg(long, default_value = "128")]
    pub input_tokens: u32,
    /// Have goodput take its arrivals from the start of a trace of this many rows
    #[arg(long, value_name = "ROWS")]
    pub trace_rows: Option<u32>,
    /// Token events in each of the witness's writes. With one, its core is full near 100,000 a second
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u32).range(1..=64))]
    per_write: u32,
    /// Speak HTTPS. The floor does not, and is left out
    #[arg(long)]
    pub tls: bool,
    /// Have goodput scrape the witness ten times a second
    #[arg(long)]
    pub scrape: bool,
    /// Rounds to take the median of
    #[arg(long, default_value = "5", value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// A vllm-bench binary to race as well
    #[arg(long, value_name = "PATH", requires = "tokenizer")]
    vllm_bench: Option<PathBuf>,
    /// A tokenizer for both tools: a hub name, or the absolute path of a folder
    #[arg(long)]
    pub tokenizer: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(subcommand)]
    role: Option<Role>,
}

/// What this program runs itself as.
#[derive(Subcommand)]
enum Role {
    #[command(hide = true)]
    Floor { server: SocketAddr },
    /// Peak memory is kept for all of a process's children together, so each client gets a parent of its own.
    #[command(hide = true)]
    Meter { program: PathBuf, arguments: Vec<String> },
}

impl Options {
    pub fn requests(&self) -> u32 {
        self.rate * self.seconds
    }
}

const COLUMNS: [&str; 7] = [
    "CPU µs/token",
    "Peak MB",
    "TTFT p99 error, ms",
    "Send-gap p99 error, ms",
    "Rate error, %",
    "Coalesced reads, %",
    "Witness busy, %",
];
type Row = [Option<f64>; 7];

pub fn main() -> io::Result<()> {
    let options = Options::parse();
    engine::reserve_descriptors();
    match &options.role {
        Some(Role::Meter { program, arguments }) => meter(Command::new(program).args(arguments)),
        Some(Role::Floor { server }) => {
            settle_on(1)?;
            let ttfts = crate::floor::load(*server, options.rate, options.requests(), options.input_tokens)?;
            let seconds: Vec<_> = ttfts.iter().map(|ttft| ttft.as_secs_f64()).collect();
            fs::write("report.json", serde_json::json!({"ttfts": seconds}).to_string())
        }
        None => compare(&options),
    }
}

fn compare(options: &Options) -> io::Result<()> {
    let clients: Vec<_> = [Client::Goodput]
        .into_iter()
        .chain((!options.tls).then_some(Client::Floor))
        .chain(options.vllm_bench.clone().map(Client::VllmBench))
        .collect();
    let mut rounds = vec![Vec::new(); clients.len()];
    // Taking turns spreads the machine's noise over all the clients.
    for round in 1..=options.rounds {
        for (client, rows) in clients.iter().zip(&mut rounds) {
            let row = race(client, options)?;
            eprintln!("{}", line(&format!("round {round}, {}", client.name()), row));
            rows.push(row);
        }
    }
    let median = |rows: &Vec<Row>| -> Row {
        std::array::from_fn(|column| {
            rows[0][column].map(|_| percentile(rows.iter().filter_map(|row| row[column]), 0.5))
        })
    };
    let medians: Vec<_> = rounds.iter().map(median).collect();
    println!(
        "| {} requests/s | {} |\n|{}",
        options.rate,
        COLUMNS.join(" | "),
        "---|".repeat(COLUMNS.len() + 1)
    );
    clients.iter().zip(&medians).for_each(|(client, &row)| println!("{}", line(client.name(), row)));
    for (client, theirs) in clients.iter().zip(&medians).skip(1) {
        let ratios =
            std::array::from_fn(|column| Some(medians[0][column]? / theirs[column]?).filter(|_| column < 4));
        println!("{}", line(&format!("goodput / {}", client.name()), ratios));
    }
    Ok(())
}

fn race(client: &Client, options: &Options) -> io::Result<Row> {
    let door = mio::net::TcpListener::bind(([127, 0, 0, 1], 0).into())?;
    listen(&door, Backlog::MAXALLOWABLE)?;
    let (folder, stop) = (tempfile::tempdir()?, AtomicBool::new(false));
    let (program, arguments) = client.command(door.local_addr()?, options, folder.path())?;
    let mut metered = Command::new(std::env::current_exe()?);
    metered.args(["meter", "--"]).arg(program).args(arguments).current_dir(&folder);
    let (tls, certificate) = options.tls.then(witness::tls).transpose()?.unzip();
    if let Some(certificate) = certificate {
        fs::write(folder.path().join("trusted.pem"), certificate)?;
        metered.env("SSL_CERT_FILE", "trusted.pem");
    }
    let (output, served) = thread::scope(|scope| {
        let witness = scope.spawn(|| {
            let truths = settle_on(0).and_then(|()| witness::serve(door, tls, options.per_write, &stop))?;
            io::Result::Ok((truths, cpu_micros(getrusage(UsageWho::RUSAGE_THREAD)?)))
        });
        let output = metered.output();
        stop.store(true, Ordering::Relaxed);
        (output, witness.join().expect("the witness does not panic"))
    });
    let (output, (mut truths, witness_micros)) = (output?, served?);
    if !output.status.success() || truths.len() < options.requests() as usize {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!(
            "{} got {} whole answers: {said}",
            client.name(),
            truths.len()
        )));
    }
    let (client_micros, peak_kb): (f64, f64) = serde_json::from_slice(&output.stdout)?;
    let (reported_ttft, coalesced) = client.figures(folder.path())?;

    // A peer may try one request before its run.
    truths.sort_by_key(|truth| truth.arrived);
    let truths = &truths[truths.len() - options.requests() as usize..];
    let ttft = |truth: &Truth| (truth.first_token - truth.arrived).as_secs_f64() * 1e3;
    let gaps = || truths.windows(2).map(|pair| (pair[1].arrived - pair[0].arrived).as_secs_f64() * 1e3);
    let ideal_gap = 1e3 / f64::from(options.rate);
    Ok([
        Some(client_micros / (f64::from(options.requests()) * f64::from(TOKENS))),
        Some(peak_kb / 1024.0),
        Some((reported_ttft - percentile(truths.iter().map(ttft), 0.99)).abs()),
        Some(percentile(gaps().map(|gap| (gap - ideal_gap).abs()), 0.99)),
        Some((ideal_gap * gaps().count() as f64 / gaps().sum::<f64>() - 1.0).abs() * 100.0),
        coalesced.map(|share| share * 100.0),
        Some(witness_micros as f64 / 1e4 / f64::from(options.seconds)),
    ])
}

/// Prints the CPU microseconds and the peak kilobytes of the whole process, start-up and report included.
fn meter(client: &mut Command) -> io::Result<()> {
    pin_to(1)?;
    let status = client.stdout(Stdio::null()).status()?;
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    println!("[{}, {}]", cpu_micros(usage), usage.max_rss());
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}

fn cpu_micros(usage: Usage) -> i64 {
    (usage.user_time() + usage.system_time()).num_microseconds()
}

fn settle_on(core: usize) -> io::Result<()> {
    nix::sys::prctl::set_timerslack(1)?;
    pin_to(core)
}

fn pin_to(core: usize) -> io::Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core)?;
    Ok(sched_setaffinity(Pid::from_raw(0), &cores)?)
}

pub fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_by(f64::total_cmp);
    let position = (sorted.len() - 1) as f64 * share;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    low + (high - low) * position.fract()
}

fn line(name: &str, row: Row) -> String {
    let cells = row.map(|cell| cell.map_or(String::new(), |value| format!("{value:.3}")));
    format!("| {name} | {} |", cells.join(" | "))
}
