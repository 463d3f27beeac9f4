//! The race of agents: each client replays the same Weka traces, whose prompts are long and mostly cached.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};

use crate::race::{Options, file_name, percentile};
use crate::witness::{self, TOKENS};
use crate::witnessed::{Witnessed, witnessed};

const SESSIONS: u32 = 20;
/// The requests of a session. Its prompt grows evenly from 0.7 to 1.3 times the mean.
const STEPS: u32 = 60;
const BLOCK: u32 = 64;
/// The cap on each wait of a recorded session, in seconds.
const MAX_THINK: u32 = 5;

pub const COLUMNS: [&str; 8] = [
    "CPU under load, ms/request",
    "CPU in all, ms/request",
    "Peak MB",
    "TTFT p50 error, ms",
    "TTFT p99 error, ms",
    "Send lag p99, ms",
    "Requests/s",
    "Witness busy, %",
];

pub enum Client {
    Goodput(PathBuf),
    Aiperf(PathBuf),
}

impl Client {
    pub fn name(&self) -> &str {
        if let Self::Goodput(program) = self { file_name(program) } else { "aiperf" }
    }

    fn command(&self, server: SocketAddr, agents: u32, options: &Options) -> io::Result<(PathBuf, String)> {
        let (url, seconds) = (options.url(server), options.seconds);
        let both = format!("--url {url} --model witness --concurrency {agents}");
        let cap = |flag: &str| if options.traces.is_some() { flag.into() } else { String::new() };
        Ok(match self {
            Self::Goodput(program) => (
                program.canonicalize()?,
                format!(
                    "run {both} --trace traces --duration {seconds}s --warmup 0 --out run {}",
                    cap(&format!("--max-think {MAX_THINK}s"))
                ),
            ),
            // By default it also asks the server for metrics, and two ports of this machine for a GPU's. Its
            // agents would all start at one instant, which goodput's do not.
            Self::Aiperf(program) => (
                std::path::absolute(program)?,
                format!(
                    "profile {both} --endpoint-type chat --streaming --input-file traces --custom-dataset-type weka_trace \
                     --no-fixed-schedule --allow-dataset-wrap --use-think-time-only --benchmark-duration {seconds} \
                     --use-server-token-count --tokenizer {} --no-gpu-telemetry --no-server-metrics --ui none \
                     --workers-max 1 --record-processors 1 --concurrency-ramp-duration {} --artifact-dir run {}",
                    options.tokenizer.as_deref().unwrap_or_default(),
                    f64::from(seconds) / 4.0,
                    cap(&format!("--inter-turn-delay-cap-seconds {MAX_THINK}"))
                ),
            ),
        })
    }

    /// The TTFT p50 and p99 that it reports, and the p99 of its send lag if it reports that, in milliseconds.
    fn figures(&self, folder: &Path) -> io::Result<([f64; 2], Option<f64>)> {
        let (file, ttft) = match self {
            Self::Goodput(_) => ("report.json", "/latency_ms/ttft_from_send/completed"),
            Self::Aiperf(_) => ("profile_export_aiperf.json", "/time_to_first_token"),
        };
        let report: Value = serde_json::from_slice(&fs::read(folder.join("run").join(file))?)?;
        let figure = |pointer: &str| report.pointer(pointer).and_then(Value::as_f64);
        let ttft = |rank| {
            figure(&format!("{ttft}/{rank}")).ok_or_else(|| io::Error::other("the report has no TTFT"))
        };
        Ok(([ttft("p50")?, ttft("p99")?], figure("/client/send_lag_ms/p99")))
    }
}

pub fn race(client: &Client, agents: u32, options: &Options) -> io::Result<Vec<Option<f64>>> {
    let folder = tempfile::tempdir()?;
    match &options.traces {
        Some(recorded) => std::os::unix::fs::symlink(recorded.canonicalize()?, folder.path().join("traces"))?,
        None => write_traces(&folder.path().join("traces"), agents, options)?,
    }
    let command = |server| {
        let (program, arguments) = client.command(server, agents, options)?;
        Ok((program, arguments.split_whitespace().map(str::to_owned).collect()))
    };
    let Witnessed { mut truths, client_micros, peak_kb, mut samples, witness_micros } =
        witnessed(client.name(), folder.path(), options, 2, command)?;
    let ([p50, p99], send_lag) = client.figures(folder.path())?;
    let cpu = client_micros / 1e3 / truths.len() as f64;

    // goodput keeps up the load until the window's requests have ended, and reports only those.
    truths.sort_by_key(|truth| truth.arrived);
    let (first, last) = (truths[0].arrived, truths[truths.len() - 1].first_token);
    let window = first..first + Duration::from_secs(options.seconds.into());
    truths.retain(|truth| window.contains(&truth.arrived));
    // By the second half, every agent has started.
    samples.retain(|(at, _)| ((window.start + window.end) / 2..window.end).contains(at));
    let under_load = samples.first().zip(samples.last()).map(|(&(from, before), &(to, after))| {
        let requests = truths.iter().filter(|truth| (from..to).contains(&truth.arrived)).count();
        (after - before) / 1e3 / requests as f64
    });
    let error = |reported: f64, share| {
        Some((reported - percentile(truths.iter().map(witness::Truth::ttft_ms), share)).abs())
    };
    Ok(vec![
        under_load,
        Some(cpu),
        Some(peak_kb / 1024.0),
        error(p50, 0.5),
        error(p99, 0.99),
        send_lag,
        Some(truths.len() as f64 / f64::from(options.seconds)),
        Some(witness_micros / 1e4 / (last - first).as_secs_f64()),
    ])
}

/// Writes sessions whose think times make so many agents send at the rate that was asked for.
fn write_traces(folder: &Path, agents: u32, options: &Options) -> io::Result<()> {
    let reply = witness::REPLY.as_secs_f64();
    let mean_think = f64::from(agents) / f64::from(options.rate) - reply;
    if mean_think < 0.0 {
        let problem =
            format!("a reply takes {reply} s, so {agents} agents cannot reach that --rate. Lower it");
        return Err(io::Error::other(problem));
    }
    fs::create_dir(folder)?;
    for session in 0..SESSIONS {
        let mut at = 0.0;
        let requests = (0..STEPS).map(|step| {
            // Multiples of the golden ratio spread evenly, so that no agents keep in step.
            let think = 2.0 * mean_think * (f64::from(session * STEPS + step) * 0.618_033_988_7).fract();
            at += if step > 0 { reply + think } else { 0.0 };
            let growth = 0.7 + 0.6 * f64::from(step) / f64::from(STEPS - 1);
            let input = (f64::from(options.input_tokens) * growth) as u32;
            json!({
                "t": at, "type": "s", "model": "witness", "in": input, "out": TOKENS, "api_time": reply,
                "think_time": if step > 0 { think } else { 0.0 }, "stop": "tool_use",
                "hash_ids": (1..=input / BLOCK).collect::<Vec<_>>(),
            })
        });
        let trace = json!({
            "id": format!("session-{session}"), "models": ["witness"], "block_size": BLOCK, "hash_id_scope": "local",
            "requests": requests.collect::<Vec<_>>(),
        });
        fs::write(folder.join(format!("{session:02}.json")), trace.to_string())?;
    }
    Ok(())
}
