//! The commands that load a server.

use app::choices::{APIS, JOB_FORMATS, TIMESTAMPS};
use clap::{Arg, Command};

use super::build::{choice, command, format, option, path, repeated, switch};
use super::workload;

pub fn demo() -> Command {
    let own = flags! {
        /// The folder for the ledger and the reports [default: a new one in goodput-runs]
        option("out", "DIR");
    };
    command("demo", [own, format()])
        .about("Sweep the built-in simulated server, to see throughput rise while goodput peaks and falls")
        .after_help(
            "Example:
  goodput demo --out runs/demo",
        )
}

pub fn run() -> Command {
    let own = flags! {
        "Many machines":
        /// Send this part of the run, as in 0/4 to 3/4. The other flags describe the whole, and `goodput
        /// merge` joins the parts
        option("shard", "I/N");
        /// When the load begins, in Unix seconds or as in YYYY-MM-DDT09:00:00Z [default: at once]
        option("start-at", "TIME");
    };
    command("run", [common(), own])
        .about("Load a server, write a ledger of every request, and report its goodput")
        .after_help(
            "Examples:
  goodput run --url http://localhost:8000
  goodput run --url http://localhost:8000 --rate 4 --duration 2m --slo ttft=1s,e2e=12s --out runs/first
  goodput run --url http://localhost:8000 --trace traffic.csv --speed 2 --slice 10m..20m
  goodput run --url http://localhost:8000 --quality tasks.jsonl --grader contains",
        )
}

pub fn sweep() -> Command {
    let own = flags! {
        /// Limits on the percentiles of a whole run, such as ttft:p95=1s,e2e:p99=12s [default: the SLO at
        /// p95]
        option("screen", "KEY:STAT=TIME,...");
        /// Runs at each load [default: 1]
        option("repeats", "N").alias("repeat");
        /// Run every stage to its end, even a hopeless overload
        switch("keep-going");
    };
    command("sweep", [own, common()])
        .about("Run at several loads, and find where goodput peaks")
        .after_help("Give a list to one of --concurrency, --rate and --input-tokens. The same command and --out resume it.

Examples:
  goodput sweep --url http://localhost:8000 --concurrency 1,8,32 --slo ttft=1s,e2e=12s --screen ttft:p95=1s
  goodput sweep --url http://localhost:8000 --rate 2,4,8 --repeats 3 --preset chat --out runs/rates")
}

pub fn search() -> Command {
    let own = flags! {
        /// The time that the search may spend. Inconclusive trials are lengthened while it lasts [default:
        /// 1h]
        option("budget", "TIME");
        /// Try no load above this [default: 10000]
        option("up-to", "LOAD");
    };
    command("search", [own, common()])
        .about("Find the highest rate or concurrency that keeps the promise")
        .after_help("It starts from --rate, or from 1 task a second; with --concurrency it searches that. --duration or --requests fixes each trial's length. The same command and --out resume it.

Example:
  goodput search --url http://localhost:8000 --preset chat --slo ttft=1s,tpot=50ms --require 99% --rate 4")
}

pub fn job() -> Command {
    let own = flags! {
        /// How many machines share the load [required]
        option("shards", "N");
        /// What to write [default: kubernetes]
        choice("format", JOB_FORMATS);
        /// When the load begins. Every shard must be running by then [default: by --start-in]
        option("start-at", "TIME");
        /// The same, from now [default: 3m]
        option("start-in", "TIME");
        /// Cores for each shard [default: 2]
        option("cores", "N");
        /// Memory for each shard [default: 2Gi]
        option("memory", "SIZE");
        /// Where every shard sees the shared storage [default: /runs in a pod, goodput-runs for Slurm]
        option("runs", "DIR");
        /// The flags of `goodput run`, for the whole load
        run_flags();
    };
    command("job", [own, pods()])
        .about("Write a Kubernetes Indexed Job or a Slurm script that sends one run from many machines")
        .after_help("Examples:
  goodput job --shards 8 --image IMAGE --secret llm-key -- --url http://llm:8000 --rate 400 --duration 10m | kubectl apply -f -
  goodput job --shards 8 --format slurm -- --url http://llm:8000 --rate 400 --duration 10m | sbatch")
}

pub fn merge() -> Command {
    let own = flags! {
        /// The shards' folders, or folders that hold them
        path("folders").num_args(1..);
        /// The folder for the merged ledger and its reports [required]
        option("out", "DIR");
        /// Limits that a good task meets, for this report [default: the run's own]
        option("slo", "KEY=TIME,...");
        /// The attainment to be shown with 95% confidence, by every shard on time. Exits 1 unless it is
        option("require", "SHARE");
        /// The share of sessions that must meet the SLO, such as 95%. Exits 1 unless that is confirmed at 95%
        /// confidence
        option("require-sessions", "SHARE");
    };
    command("merge", [own, format()])
        .about("Join the ledgers of a run's shards into one run, and report it")
        .after_help(
            "Examples:
  goodput merge runs/shard-0 runs/shard-1 --out runs/whole
  goodput merge /runs/friday --out /runs/friday/merged --require 99%",
        )
}

/// The flags of a run, which a sweep and a search have too.
fn common() -> Vec<Arg> {
    let format = format().into_iter().map(|flag| flag.help_heading("Report")).collect();
    [server(), workload::all(), record(), format, metrics(), client()].concat()
}

fn run_flags() -> Arg {
    let flags = Arg::new("run").value_name("RUN FLAGS").required(true).num_args(1..);
    flags.allow_hyphen_values(true).trailing_var_arg(true)
}

fn server() -> Vec<Arg> {
    flags! {
        "Server":
        /// The server, with or without /v1 or the whole route. Repeat it to spread the load over replicas
        /// [required]
        repeated("url", "URL");
        /// The model to ask for [default: the first that the server lists]
        option("model", "NAME");
        /// Ask for a model even though the server does not list it
        switch("unlisted-model");
        /// The API to speak [default: the one that the URL names or the server has, else chat]
        choice("api", APIS);
        /// Ask for each reply as one body. Its TTFT and TPOT are then unknown
        switch("no-stream");
        /// Send everything through this HTTP proxy. None is ever taken from the environment
        option("proxy", "URL");
        /// The environment variable that holds the API key [default: GOODPUT_API_KEY, else the provider's own:
        /// OPENAI_API_KEY, ANTHROPIC_API_KEY, AZURE_OPENAI_API_KEY or GEMINI_API_KEY]
        option("api-key-env", "NAME");
        /// An extra header; may be repeated. Its value is never stored
        repeated("header", "NAME: VALUE").short('H');
        /// The sampling temperature
        option("temperature", "T");
        /// The header that tells a router each request's session, or none [default: X-Session-ID, for sessions and
        /// conversations]
        option("session-header", "NAME");
        /// Extra fields for each request, as a JSON object; may be repeated. A null removes one of ours
        repeated("extra-body", "JSON");
        /// Whether answers that end with this finish reason are whole; may be repeated. `none=good` accepts a
        /// server that never sends one
        repeated("finish-reason", "REASON=good|bad");
    }
}

fn record() -> Vec<Arg> {
    flags! {
        "Report":
        /// Limits that a good task meets, all at once: ttft, answer, tpot, stall, e2e [default:
        /// ttft=2s,tpot=100ms]
        option("slo", "KEY=TIME,...");
        /// The attainment to be shown with 95% confidence. Exits 1 unless it is
        option("require", "SHARE");
        /// The share of sessions that must meet the SLO, such as 95%. Exits 1 unless that is confirmed at 95%
        /// confidence
        option("require-sessions", "SHARE");
        /// The percentiles to report
        option("percentiles", "P,...");
        /// The folder for the ledger and the reports [default: a new one in goodput-runs]
        option("out", "DIR");
        /// Declare checkpoint, precision, hardware, devices, topology or any server setting; may be repeated
        repeated("set", "KEY=VALUE");
        /// Store the prompts and the answers in the ledger
        switch("save-text");
    }
}

fn metrics() -> Vec<Arg> {
    flags! {
        "The server's metrics":
        /// A Prometheus endpoint to scrape, such as JetStream's or DCGM's; may be repeated. `auto` looks on
        /// any server, and `off` scrapes nothing [default: a recognised server's own]
        repeated("metrics", "URL|auto|off").num_args(0..=1).default_missing_value("auto");
        /// The time between scrapes [default: 1s]
        option("scrape-interval", "TIME").alias("metrics-interval");
        /// Where one of our series comes from, as in waiting=my_queue_depth or kv_used=kv_percent/100; may be
        /// repeated
        repeated("metric-map", "SERIES=METRIC");
        /// Serve our own live figures to Prometheus, on a port of 127.0.0.1 or at an address [default port:
        /// 9464]
        option("export-metrics", "[HOST:]PORT").num_args(0..=1).default_missing_value("9464");
    }
}

fn client() -> Vec<Arg> {
    flags! {
        "Load generator":
        /// Timed threads [default: as many as the load needs, up to one a core]
        option("workers", "N");
        /// Where arrival times come from; auto takes the kernel's if they work [default: auto]
        choice("timestamps", TIMESTAMPS);
    }
}

fn pods() -> Vec<Arg> {
    flags! {
        "Kubernetes":
        /// An image that has goodput on its path, as the Containerfile builds
        option("image", "IMAGE");
        /// The Job's namespace [default: kubectl's]
        option("namespace", "NAME");
        /// A ReadWriteMany claim for the ledgers [default: one named goodput-runs is written too]
        option("volume", "CLAIM");
        /// The Secret that holds the API key [default key: api-key]
        option("secret", "NAME[/KEY]");
        /// A header whose value is in a Secret; may be repeated
        repeated("secret-header", "HEADER=NAME[/KEY]");
    }
}
