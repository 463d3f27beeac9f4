//! The commands that fit, serve and simulate replicas, and those of the autoscaler.

use app::choices::{METRIC_NAMES, ROUTERS, SCHEDULERS, SERVERS, SIGNALS};
use clap::ArgAction::Append;
use clap::{Arg, Command};

use super::build::{choice, command, format, option, path, repeated, switch};
use super::workload;

/// The flags that need a real server, besides those for grading. A simulation's help leaves them out.
const LIVE: &str = "max-in-flight cooldown retries backoff quality grader cache-bust prefix-ratio prefix-groups \
                    turns think-time overlong dry-run force-length";

pub fn serve() -> Command {
    let own = flags! {
        /// The address to listen on [default: 127.0.0.1]
        option("host", "HOST");
        /// 0 takes any free port. The URL is printed [default: 8000]
        option("port", "PORT");
        /// The model's name, and those of any adapters [default: simulated]
        repeated("model", "NAME,...");
        /// A profile that `goodput fit` wrote [default: 16 slots, and the costs below]
        option("profile", "FILE");
        /// The most tokens in one request, input and output [default: 131072]
        option("context-tokens", "N");
        /// What every step costs [default: 10ms]
        option("step", "TIME");
        /// What a prefill step costs for each token of the prompt [default: 100us]
        option("prefill-per-token", "TIME");
        /// What a decode step costs for each running request [default: 400us]
        option("decode-per-sequence", "TIME");
        /// Whose names and units /metrics has [default: vllm]
        choice("metrics", METRIC_NAMES).value_name("NAMES").aliases(["metric-names", "metrics-style"]);
        /// Shares of requests that fail: reject, error, truncate, stream-error, disconnect, hang
        option("faults", "FAULT=SHARE,...");
        /// Seeds which requests fail [default: 0]
        option("seed", "N");
    };
    command("serve", [own, replica()])
        .about("Serve a simulated model: a queue, slots, and prefill that interrupts decode")
        .after_help(
            "Example:
  goodput serve --port 8000 --slots 8 --faults truncate=2%,reject=5%",
        )
}

pub fn fit() -> Command {
    let own = flags! {
        /// Runs, sweeps or logs of one configuration, at several loads
        path("runs").num_args(1..);
        /// Where to write the profile [required]
        option("out", "FILE");
        /// A run to predict with the finished profile, and not to fit on; may be repeated
        repeated("test", "RUN");
        /// Declare what the runs do not say, such as server=vllm; may be repeated
        repeated("set", "KEY=VALUE");
        /// Write the profile even if it predicts poorly
        switch("force");
    };
    command("fit", [own, format(), replica(), workload::reading()])
        .about("Learn one replica's costs and limits from runs, for `simulate`, `hpa tune` and `serve`")
        .after_help(
            "Examples:
  goodput fit runs/sweep --out profile.json
  goodput fit c1.json c8.json c32.json --slots 256 --kv-tokens 400000 --out profile.json",
        )
}

pub fn simulate() -> Command {
    let own = flags! {
        /// The size of a fixed fleet, or the one that an autoscaler starts from [default: 1, or its minimum]
        option("replicas", "N");
        /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default:
        /// ttft=2s,tpot=100ms]
        option("slo", "KEY=TIME,...");
        /// The attainment to be shown with 95% confidence, and that --demand is sized for [default for that:
        /// 99%]
        option("require", "SHARE");
        /// The share of sessions that must meet the SLO, such as 95%. Exits 1 unless that is confirmed at 95%
        /// confidence
        option("require-sessions", "SHARE");
        /// Find the fixed fleet for this traffic at another rate: output tokens a second, or tasks as in
        /// 40tasks/s
        option("demand", "RATE");
        /// The percentiles to report
        option("percentiles", "P,...");
        /// The derating of the plain scenario that stands beside it [default: 1]
        option("derate", "SHARE");
        /// The rent of one replica, such as 2.50/h
        option("rent", "PRICE/PERIOD");
        /// The folder for the ledger and the reports [default: a new one in goodput-runs]
        option("out", "DIR");
        /// Declare checkpoint, precision, hardware or any setting; may be repeated
        repeated("set", "KEY=VALUE");
    };
    command("simulate", [own, format(), fleet(), replica(), cluster(), simulated_workload()])
        .about("Play traffic through a fleet of fitted replicas on virtual time, and write its ledger")
        .after_help(
            "Examples:
  goodput simulate --profile profile.json --trace traffic.csv --replicas 4 --slo ttft=1s,tpot=50ms
  goodput simulate --profile profile.json --daily 2..20 --preset chat --hpa hpa.yaml --model-load 2m
  goodput simulate --profile profile.json --rate 4 --preset chat --demand 100tasks/s --derate 0.7",
        )
}

pub fn hpa() -> Command {
    Command::new("hpa")
        .subcommands([tune(), check(), replay()])
        .subcommand_required(true)
        .arg_required_else_help(true)
        .about("Tune, check or replay a Kubernetes autoscaler")
        .after_help(
            "Example:
  goodput hpa tune --profile profile.json --trace traffic.csv --slo ttft=1s --require 99%",
        )
}

fn tune() -> Command {
    let own = flags! {
        /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default:
        /// ttft=2s,tpot=100ms]
        option("slo", "KEY=TIME,...");
        /// The share of tasks that must be good [default: 99%]
        option("require", "SHARE");
        /// No policy's minimum is lower [default: 1]
        option("min-replicas", "N");
        /// Every policy's maximum [default: twice the smallest fixed fleet]
        option("max-replicas", "N");
        /// The metrics that may be used [default: all that the server and the profile have]
        choice("metric", SIGNALS).value_name("NAME,...").value_delimiter(',').action(Append);
        /// The share of memory at which a replica runs out [default: 100%]
        option("memory-ceiling", "SHARE");
        /// The share of that to keep free [default: 10%]
        option("headroom", "SHARE");
        /// Try no batch size but the profile's
        switch("keep-slots");
        /// How many policies to try [default: 1200, or fewer for millions of tasks]
        option("policies", "N");
        /// The result is the same on any number [default: one a core]
        option("threads", "N");
        /// The folder for the manifests and the reports [default: a new one in goodput-runs]
        option("out", "DIR");
    };
    command("tune", [own, format(), fleet(), replica(), cluster(), manifests(), simulated_workload()])
        .about("Find the cheapest autoscaling policy that keeps the promise, and write its manifests")
        .after_help("Examples:
  goodput hpa tune --profile profile.json --trace traffic.csv --slo ttft=1s,tpot=50ms --out tuned
  goodput hpa tune --profile profile.json --daily 2..20 --duration 4h --preset chat --hpa present.yaml --model-load 2m")
}

fn check() -> Command {
    let own = flags! {
        /// YAML or JSON files, or folders of them: HPAs, ScaledObjects, adapter rules, PodMonitorings and
        /// Deployments
        path("files").num_args(1..);
    };
    command("check", [own, format()])
        .about("Find what would keep your autoscaler from working. Exits 1 on a fault")
        .after_help(
            "Examples:
  goodput hpa check hpa.yaml adapter-values.yaml deployment.yaml
  helm template . | goodput hpa check -",
        )
}

fn replay() -> Command {
    let own = flags! {
        /// A recording in the format hpa-trace/1
        path("path").value_name("TRACE");
    };
    command("replay", [own, format()])
        .about("Decide a recorded HPA's syncs again from their inputs, and explain each")
        .after_help(
            "Example:
  goodput hpa replay trace.json",
        )
}

fn simulated_workload() -> Vec<Arg> {
    let adapt = |flag: Arg| match flag.get_id().as_str() {
        name if flag.get_help_heading() == Some("Grading") || LIVE.split(' ').any(|live| live == name) => {
            flag.hide(true)
        }
        "duration" => flag.help(
            "Judge the tasks that fall due in this time [default: 1h, or all of a trace or of --steps]",
        ),
        "warmup" => {
            flag.value_name("TIME").help("Load before that [default: a fifth of --duration, up to 30s]")
        }
        _ => flag,
    };
    workload::all().into_iter().map(adapt).collect()
}

fn fleet() -> Vec<Arg> {
    flags! {
        /// The profile of one replica, as `goodput fit` wrote it [required]
        option("profile", "FILE");
        /// Your HPA or ScaledObject, with any adapter rules; may be repeated
        repeated("hpa", "FILE");
        /// The memory of one replica's accelerators, for a metric in bytes
        option("memory-bytes", "SIZE");
    }
}

fn replica() -> Vec<Arg> {
    flags! {
        "The replica's settings":
        /// Requests that are decoded together: its batch size
        option("slots", "N").aliases(["max-num-seqs", "batch-size"]);
        /// The most tokens in one step of chunked prefill
        option("token-budget", "N").alias("max-num-batched-tokens");
        /// The tokens that its KV cache holds
        option("kv-tokens", "N");
        /// Refuse a request when this many are waiting for a slot
        option("max-queue", "N");
        /// How it shares its steps between prompts and decoding
        choice("scheduler", SCHEDULERS);
        /// The share of memory in use when idle, and for each 1,000 tokens held, as in 55%:0.4%
        option("memory", "IDLE:EACH");
    }
}

fn cluster() -> Vec<Arg> {
    flags! {
        "The cluster":
        /// How requests are spread over the ready replicas. A Kubernetes Service is random [default: random]
        choice("router", ROUTERS);
        /// From a pod's creation until its container runs [default: 30s]
        option("startup", "TIME");
        /// From then until it is ready [default: 60s]
        option("model-load", "TIME");
        /// The longest that a pod which is removed may go on with its requests [default: 5m]
        option("drain", "TIME");
        /// How often a pod's metrics are scraped [default: 15s]
        option("scrape-interval", "TIME");
        /// From a scrape until the HPA can see it [default: 5s]
        option("metric-delay", "TIME");
        /// How often its memory is sampled [default: 60s]
        option("memory-interval", "TIME");
        /// The standard deviation of such a sample, as a share of all memory [default: 0.02]
        option("memory-noise", "SHARE");
        /// How often the HPA decides [default: 15s]
        option("sync-period", "TIME");
    }
}

fn manifests() -> Vec<Arg> {
    flags! {
        "Manifests":
        /// Whose metrics to scale on [default: the profile's server, else vllm]
        choice("server", SERVERS);
        /// The Deployment to scale [default: llm]
        option("deployment", "NAME");
        /// Its namespace [default: default]
        option("namespace", "NAME");
        /// The label that picks its pods [default: app=DEPLOYMENT]
        option("selector", "KEY=VALUE");
        /// The port of its metrics [default: the server's usual one]
        option("metrics-port", "PORT");
        /// The Prometheus that KEDA asks [default: http://prometheus-operated.monitoring.svc:9090]
        option("keda-prometheus", "URL");
    }
}
