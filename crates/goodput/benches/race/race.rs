//! The clients take turns against the witness. Error is the client's figure less the witness's.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use clap::{Parser, Subcommand};

use crate::clients::Client;
use crate::witness::{Script, TOKENS, Truth};
use crate::witnessed::{Witnessed, meter, settle_on, witnessed};
use crate::{agents, embeddings};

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
    pub per_write: u32,
    /// Speak HTTPS. The floor does not, and is left out
    #[arg(long)]
    pub tls: bool,
    /// Have goodput scrape the witness ten times a second
    #[arg(long)]
    pub scrape: bool,
    /// Rounds to take the median of
    #[arg(long, default_value = "5", value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// The goodput binary to race. Give two to compare them
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_goodput"))]
    goodput: Vec<PathBuf>,
    /// A vllm-bench binary to race as well
    #[arg(long, value_name = "PATH", requires = "tokenizer")]
    vllm_bench: Option<PathBuf>,
    /// Replay Weka traces with this many agents, whose think times give --rate and whose mean prompt is --input-tokens
    #[arg(long, value_name = "N", conflicts_with_all = ["trace_rows", "scrape", "vllm_bench"])]
    agents: Option<u32>,
    /// Give the agents this folder of Weka traces instead, with each wait capped at 5 s
    #[arg(long, value_name = "FOLDER", requires = "agents")]
    pub traces: Option<PathBuf>,
    /// An aiperf program to race on the same traces
    #[arg(long, value_name = "PATH", requires_all = ["agents", "tokenizer"], conflicts_with = "tls")]
    aiperf: Option<PathBuf>,
    /// Ask for embeddings of this many dimensions instead
    #[arg(long, value_name = "N", conflicts_with_all = ["agents", "trace_rows", "scrape"])]
    pub dimensions: Option<u32>,
    /// Send those vectors as text, and not as base64
    #[arg(long, requires = "dimensions")]
    pub floats: bool,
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

    pub fn script(&self) -> Script {
        self.dimensions
            .map_or_else(|| Script::chat(self.per_write), |dimensions| embeddings::script(dimensions, self))
    }

    pub fn url(&self, server: SocketAddr) -> String {
        format!("{}://{server}", if self.tls { "https" } else { "http" })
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
pub type Row = Vec<Option<f64>>;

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
    let builds = options.goodput.iter().cloned();
    if let Some(count) = options.agents {
        let peer = options.aiperf.clone().map(agents::Client::Aiperf);
        let clients: Vec<_> = builds.map(agents::Client::Goodput).chain(peer).collect();
        let names: Vec<_> = clients.iter().map(agents::Client::name).collect();
        return tabulate(&names, &agents::COLUMNS, options, |at| agents::race(&clients[at], count, options));
    }
    let clients: Vec<_> = builds
        .map(Client::Goodput)
        .chain((!options.tls && options.dimensions.is_none()).then_some(Client::Floor))
        .chain(options.vllm_bench.clone().map(Client::VllmBench))
        .collect();
    let names: Vec<_> = clients.iter().map(Client::name).collect();
    if options.dimensions.is_some() {
        return tabulate(&names, &embeddings::COLUMNS, options, |at| embeddings::race(&clients[at], options));
    }
    tabulate(&names, &COLUMNS, options, |at| race(&clients[at], options))
}

/// Prints each client's medians, and the first's over each other's. `race` takes a client's place among the names.
fn tabulate(
    names: &[&str],
    columns: &[&str],
    options: &Options,
    race: impl Fn(usize) -> io::Result<Row>,
) -> io::Result<()> {
    let mut rounds = vec![Vec::new(); names.len()];
    // Taking turns spreads the machine's noise over all the clients.
    for round in 1..=options.rounds {
        for (at, rows) in rounds.iter_mut().enumerate() {
            let row = race(at)?;
            eprintln!("{}", line(&format!("round {round}, {}", names[at]), &row));
            rows.push(row);
        }
    }
    let median = |rows: &Vec<Row>| -> Row {
        let of = |column: usize| percentile(rows.iter().filter_map(|row| row[column]), 0.5);
        (0..columns.len()).map(|column| rows[0][column].map(|_| of(column))).collect()
    };
    let medians: Vec<_> = rounds.iter().map(median).collect();
    let load =
        options.agents.map_or(format!("{} requests/s", options.rate), |count| format!("{count} agents"));
    println!("| {load} | {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len() + 1));
    names.iter().zip(&medians).for_each(|(name, row)| println!("{}", line(name, row)));
    // The columns after the last error describe the race, and have no ratio.
    let compared = columns.iter().rposition(|name| name.ends_with("error, ms")).map_or(0, |last| last + 1);
    for (name, theirs) in names.iter().zip(&medians).skip(1) {
        let ratio = |column: usize| Some(medians[0][column]? / theirs[column]?).filter(|_| column < compared);
        println!(
            "{}",
            line(&format!("{} / {name}", names[0]), &(0..columns.len()).map(ratio).collect::<Row>())
        );
    }
    Ok(())
}

fn race(client: &Client, options: &Options) -> io::Result<Row> {
    let folder = tempfile::tempdir()?;
    let command = |server| client.command(server, options, folder.path());
    let Witnessed { mut truths, client_micros, peak_kb, witness_micros, .. } =
        witnessed(client.name(), folder.path(), options, options.requests() as usize, command)?;
    let (reported_ttft, coalesced) = client.figures(folder.path())?;

    // A peer may try one request before its run.
    truths.sort_by_key(|truth| truth.arrived);
    let truths = &truths[truths.len() - options.requests() as usize..];
    let gaps = || truths.windows(2).map(|pair| (pair[1].arrived - pair[0].arrived).as_secs_f64() * 1e3);
    let ideal_gap = 1e3 / f64::from(options.rate);
    Ok(vec![
        Some(client_micros / (f64::from(options.requests()) * f64::from(TOKENS))),
        Some(peak_kb / 1024.0),
        Some((reported_ttft - percentile(truths.iter().map(Truth::ttft_ms), 0.99)).abs()),
        Some(percentile(gaps().map(|gap| (gap - ideal_gap).abs()), 0.99)),
        Some((ideal_gap * gaps().count() as f64 / gaps().sum::<f64>() - 1.0).abs() * 100.0),
        coalesced.map(|share| share * 100.0),
        Some(witness_micros / 1e4 / f64::from(options.seconds)),
    ])
}

pub fn file_name(program: &Path) -> &str {
    program.file_name().and_then(|name| name.to_str()).unwrap_or("goodput")
}

pub fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_by(f64::total_cmp);
    let position = (sorted.len() - 1) as f64 * share;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    low + (high - low) * position.fract()
}

fn line(name: &str, row: &[Option<f64>]) -> String {
    let cells: Vec<_> =
        row.iter().map(|cell| cell.map_or(String::new(), |value| format!("{value:.3}"))).collect();
    format!("| {name} | {} |", cells.join(" | "))
}
