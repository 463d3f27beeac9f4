//! The command line, as a user runs it, against scripted servers on loopback.
//!
//! Nothing here asserts that something is fast. Where time matters, the server waits far longer than any noise.

mod addresses;
mod agents;
mod audits;
mod bad_days;
mod config;
mod connections;
mod corruption;
mod datasets;
mod endings;
mod exchanges;
mod faults;
mod findings;
mod fleets;
mod grpc;
mod help;
mod incidents;
mod jobs;
mod limits;
mod live;
mod manifests;
mod metrics;
mod mock;
mod modalities;
mod paced_logs;
mod percentiles;
mod production;
mod prompts;
mod protocols;
mod quality;
mod schema;
mod scraping;
mod secrets;
mod sessions;
mod setup;
mod shards;
mod simulations;
mod simulator;
mod stopping;
mod stored;
mod studies;
mod surface;
mod tls;
mod tool_calls;
mod traffic;
mod traps;
mod tuning;
mod waiting;
mod watching;
mod wording;

use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to work in, with none of the machine's keys, proxies or caches.
struct Place {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Place {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn prepare(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .env("HF_HOME", self.path("hf"))
            .envs(self.variables.clone());
        command
    }

    /// Arguments are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.prepare(env!("CARGO_BIN_EXE_goodput"));
        command.args(arguments.split_whitespace());
        command
    }

    fn output(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        let output = self.output(&format!("{arguments} --json"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        schema::described(&output)
    }

    /// A run into `out`, with no warm-up and an SLO that any reply meets, unless the flags say otherwise.
    fn run_flags(url: &str, flags: &str) -> String {
        let usual = [("--warmup", "0"), ("--slo", "ttft=1m"), ("--output-tokens", "20"), ("--out", "out")];
        let usual = usual.into_iter().filter(|(flag, _)| !flags.contains(flag));
        usual.fold(format!("run --url {url} {flags}"), |all, (flag, value)| format!("{all} {flag} {value}"))
    }

    fn run(&self, url: &str, flags: &str) -> Value {
        self.json(&Self::run_flags(url, flags))
    }

    /// The error of a command that must exit with this code.
    fn error(&self, arguments: &str, code: i32) -> String {
        let output = self.output(arguments);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), stderr.matches("error:").count()),
            (Some(code), 1),
            "{arguments}: {stderr}"
        );
        assert!(output.stdout.is_empty(), "{arguments}");
        stderr[stderr.find("error:").unwrap()..].to_owned()
    }

    /// The ledger's records of one type.
    fn records(&self, kind: &str) -> Vec<Value> {
        let ledger = std::fs::read_to_string(self.path("out/ledger.jsonl")).unwrap_or_default();
        ledger
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|record| record["type"] == kind)
            .collect()
    }
}

fn findings(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

/// Entered, completed, failed, timed out, cancelled, unfinished and good.
fn bridge(report: &Value) -> [u64; 7] {
    ["entered", "completed", "failed", "timed_out", "cancelled", "unfinished", "good"]
        .map(|key| report["tasks"][key].as_u64().unwrap())
}

fn figure(report: &Value, name: &str) -> f64 {
    report["figures"][name]["value"].as_f64().unwrap()
}

fn assert_mentions(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in: {text}"));
}

fn wait_until(is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
