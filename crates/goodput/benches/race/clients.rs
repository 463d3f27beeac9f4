//! How each client is started, and where it leaves its figures.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use crate::race::{Options, file_name, percentile};
use crate::witness::TOKENS;

pub enum Client {
    Floor,
    Goodput(PathBuf),
    VllmBench(PathBuf),
}

impl Client {
    pub fn name(&self) -> &str {
        match self {
            Self::Floor => "floor",
            Self::Goodput(program) => file_name(program),
            Self::VllmBench(_) => "vllm-bench",
        }
    }

    /// The program and its arguments. It runs in `folder`, which is empty.
    pub fn command(
        &self,
        server: SocketAddr,
        options: &Options,
        folder: &Path,
    ) -> io::Result<(PathBuf, Vec<String>)> {
        let (rate, requests, input) = (options.rate, options.requests(), options.input_tokens);
        let (kind, backend) = match options.dimensions {
            Some(_) => ("--api embeddings".into(), "openai-embeddings"),
            None => (format!("--output-tokens {TOKENS}"), "openai-chat"),
        };
        let mut load = format!("--rate {rate} --arrival constant --input-tokens {input} {kind}");
        if let (Some(rows), Self::Goodput(_)) = (options.trace_rows, self) {
            let rows =
                (0..rows).map(|row| format!("{:.9},{input},{TOKENS}\n", f64::from(row) / f64::from(rate)));
            fs::write(
                folder.join("trace.csv"),
                format!("time_s,input_tokens,output_tokens\n{}", rows.collect::<String>()),
            )?;
            load = "--trace trace.csv".into();
        }
        let url = options.url(server);
        let metrics = if options.scrape {
            format!("--metrics {url}/metrics --scrape-interval 100ms")
        } else {
            String::new()
        };
        let insecure = if options.tls { "--insecure" } else { "" };
        let (program, arguments) = match self {
            Self::Floor => (
                std::env::current_exe()?,
                format!("--rate {rate} --input-tokens {input} --seconds {} floor {server}", options.seconds),
            ),
            Self::Goodput(program) => (
                program.canonicalize()?,
                format!(
                    "run --url {url} --model witness {load} {metrics} --requests {requests} --warmup 0 --out ."
                ),
            ),
            Self::VllmBench(program) => (
                program.canonicalize()?,
                format!(
                    "--backend {backend} --base-url {url} {insecure} --model witness --request-rate {rate} \
                     --burstiness 1000000 --num-prompts {requests} --random-input-len {input} --random-output-len {TOKENS} \
                     --disable-tqdm --save-result --save-detailed --result-dir . --result-filename report.json"
                ),
            ),
        };
        let tokenizer = options.tokenizer.iter().filter(|_| !matches!(self, Self::Floor));
        let tokenizer = tokenizer.flat_map(|name| ["--tokenizer".into(), name.clone()]);
        Ok((program, arguments.split_whitespace().map(str::to_owned).chain(tokenizer).collect()))
    }

    /// The TTFT p99 that it reports in milliseconds, and the share of its reads that held several tokens.
    pub fn figures(&self, folder: &Path) -> io::Result<(f64, Option<f64>)> {
        let report: Value = serde_json::from_slice(&fs::read(folder.join("report.json"))?)?;
        let ttft = match self {
            Self::Goodput(_) => report["latency_ms"]["ttft_from_send"]["completed"]["p99"].as_f64(),
            _ => report["ttfts"]
                .as_array()
                .map(|all| percentile(all.iter().filter_map(Value::as_f64), 0.99) * 1e3),
        };
        Ok((
            ttft.ok_or_else(|| io::Error::other("the report has no TTFT"))?,
            report["client"]["coalesced_share"].as_f64(),
        ))
    }
}
