//! The commands that load a server.

use app::choices::{APIS, JOB_FORMATS, TIMESTAMPS};
use clap::{Arg, Command};

use super::build::{choice, command, option, page_format, path, repeated, switch};
use super::help::Help;
use super::shared::{
    OWN_SLO, USUAL_SLO, finish_reason, metric_map, out, percentiles, require, require_sessions, slo,
};
use super::workload;

pub fn demo() -> Command {
    let own = flags! {
        out();
    };
    command("demo", [own, page_format()])
        .described("See goodput at work on a simulated server, with no GPU", "It sweeps the load on a built-in server, and shows throughput rising while goodput peaks and falls.")
        .common_flags("out full lang")
        .examples(&[
            ("Run the demo, and keep its reports", "goodput demo --out runs/demo"),
        ])
}

pub fn run() -> Command {
    let own = flags! {
        /// Print the first request as a curl command, with the API key masked, and send no load
        switch("curl");
    };
    let shards = flags! {
        "Many machines":
        /// Send only this part of the load, as in 0/4 to 3/4. The other flags describe the whole load, and `goodput
        /// merge` joins the parts
        option("shard", "I/N");
        /// Start the load at this time, in Unix seconds or as in YYYY-MM-DDT09:00:00Z [default: at once]
        option("start-at", "TIME");
    };
    command("run", [common(), own, shards])
        .described("Load a server, and report how much of its output meets the SLO", "Goodput is the output tokens a second of the requests that met the SLO, and attainment is their \
             share of all requests. Every request is stored in a ledger, so `goodput report` can judge the run \
             again by another SLO.\n\nIf no flag sets the load, the prompts or --require, the run is sized to the server \
             and ends in about a minute.")
        .common_flags("url model wait api-key-env concurrency rate requests duration input-tokens output-tokens dataset dry-run \
             slo require out full json")
        .examples(&[
            ("A first look, in about a minute", "goodput run --url http://localhost:8000"),
            ("Do 99% of requests meet the SLO at 4 requests a second?", "goodput run --url http://localhost:8000 --rate 4 --duration 2m --slo ttft=1s --require 99%"),
            ("Your own prompts, against an SLO on percentiles", "goodput run --url http://localhost:8000 --dataset chats.jsonl --slo ttft:p99=1s,speed:p50=30"),
        ])
}

pub fn sweep() -> Command {
    let own = flags! {
        /// The percentile check for each load level, as in ttft:p95=1s,e2e:p99=12s [default: the SLO's percentiles,
        /// and its other thresholds at p95]
        option("screen", "KEY:STAT=TIME,...");
        /// How many runs to make at each load [default: 1]
        option("repeats", "N").alias("repeat");
        /// Run every load level to its end, even when the server is hopelessly overloaded
        switch("keep-going");
        /// Also write a CSV file, with a row for each load
        option("csv", "FILE");
        /// Also write an Excel workbook, with a row for each load and costs that follow its prices
        option("xlsx", "FILE");
    };
    command("sweep", [own, common()])
        .mut_arg("concurrency", |flag| flag.value_name("N,...").help("The numbers of requests in flight to try, as in 1,8,32"))
        .mut_arg("rate", |flag| flag.value_name("R,...").help("The requests a second to try, as in 2,4,8"))
        .described("Run at several loads, and find where goodput peaks", "Give a list to --concurrency or --rate. A list of --input-tokens, --output-tokens or --batch \
             repeats those loads at each size. To resume a sweep, repeat its command with the same --out.")
        .common_flags("repeats url model concurrency rate requests duration input-tokens output-tokens dataset slo require \
             out full json")
        .examples(&[
            ("Three levels of concurrency: give a list to the flag to sweep", "goodput sweep --url http://localhost:8000 --concurrency 1,8,32 --slo ttft=1s,e2e=12s"),
            ("Three rates, three times each; the same command resumes it", "goodput sweep --url http://localhost:8000 --rate 2,4,8 --repeats 3 --out runs/rates"),
        ])
}

pub fn search() -> Command {
    let own = flags! {
        /// The most time to spend. It stops sooner once the estimate is within 5% and a load is confirmed [default: 1h]
        option("budget", "TIME");
        /// Try no load above this [default: 10000]
        option("up-to", "LOAD");
    };
    command("search", [own, common()])
        .mut_arg("concurrency", |flag| flag.help("Search the concurrency instead, and start from this one"))
        .mut_arg("rate", |flag| flag.help("The requests a second to start from [default: 1]"))
        .described("Find the highest rate or concurrency that meets the SLO", "It starts from --rate, or from 1 request a second. With --concurrency it searches that instead. It \
             requires 99% attainment, unless you give --require or an SLO of only percentiles. --duration or \
             --requests fixes each trial's length. To resume a search, repeat its command with the same --out.")
        .common_flags("budget up-to url model concurrency rate input-tokens output-tokens dataset slo require out full json")
        .examples(&[
            ("The highest rate at which 99% of requests meet the SLO, starting from 4", "goodput search --url http://localhost:8000 --slo ttft=1s,tpot=50ms --require 99% --rate 4"),
            ("The highest concurrency that keeps TTFT p95 within 1s, in 15 minutes", "goodput search --url http://localhost:8000 --concurrency 8 --slo ttft:p95=1s --budget 15m"),
        ])
}

pub fn tune() -> Command {
    let own = flags! {
        /// The command that starts your server, with a name in braces where each value goes. No shell reads it [required]
        option("launch", "COMMAND");
        /// A name from the command, and the values to try, as in slots=1,2,4. It may be repeated [required]
        repeated("try", "NAME=VALUE,...");
        /// The time for all the searches together, without the server's starts [default: 5m for each]
        option("budget", "TIME");
        /// Try no load above this [default: 10000]
        option("up-to", "LOAD");
        /// Rank by cost, at this price for the server, as in 2.50/h, or for each of its GPUs, as in 2.50/gpu/h
        option("rent", "PRICE/PERIOD");
        /// Also write the page to this file
        option("html", "FILE");
        /// Also write Markdown, as for a pull request
        option("md", "FILE");
        /// Also write an Excel workbook, with a row for each setting that was measured
        option("xlsx", "FILE");
        /// Also write a CSV file, with a row for each setting and load
        option("csv", "FILE");
    };
    command("tune", [own, common()])
        .mut_arg("concurrency", |flag| flag.help("Search the concurrency instead, and start from this one"))
        .mut_arg("rate", |flag| flag.help("The requests a second to start from [default: 1]"))
        .mut_arg("wait", |flag| flag.help("How long the server may take to start [default: 15m]"))
        .described("Start your server with each setting, and find the best", "For each setting it starts the server, waits until it is ready, searches its capacity and stops it. Of \
             more than six settings, it measures only those that a model of the server says may win. The best is \
             measured again on fresh traffic. To resume, repeat the command with the same --out.")
        .common_flags("launch try url budget wait input-tokens output-tokens dataset quality slo require out full json")
        .examples(&[
            ("The best number of slots for llama.cpp", "goodput tune --launch 'llama-server -m model.gguf -np {slots} --port 8080' --try slots=1,2,4 --url http://localhost:8080 --slo ttft=2s"),
            ("Two settings of vLLM, in an hour", "goodput tune --launch 'vllm serve MODEL --max-num-seqs {seqs} --max-num-batched-tokens {tokens}' --try seqs=32,64,128,256 --try tokens=1024,2048,8192 --url http://localhost:8000 --budget 1h"),
        ])
}

pub fn job() -> Command {
    let own = flags! {
        /// How many machines share the load [required]
        option("shards", "N");
        /// The scheduler to write for [default: kubernetes]
        choice("format", JOB_FORMATS);
        /// Start the load at this time. Every shard must be running by then [default: by --start-in]
        option("start-at", "TIME");
        /// Start the load this long from now [default: 3m]
        option("start-in", "TIME");
        /// CPU cores for each shard [default: 2]
        option("cores", "N");
        /// Memory for each shard [default: 2Gi]
        option("memory", "SIZE");
        /// The path at which every shard sees the shared storage [default: /runs in a pod, goodput-runs for Slurm]
        option("runs", "DIR");
        /// The flags of `goodput run`, for the whole load
        run_flags();
    };
    command("job", [own, pods()])
        .described("Write a Kubernetes Job or a Slurm script for a many-machine run", "Each machine sends one shard of the load, and `goodput merge` joins their ledgers. The flags after \
             -- are those of `goodput run`, and describe the whole load.")
        .common_flags("shards format start-in image namespace secret")
        .examples(&[
            ("Eight pods that send 400 requests a second between them", "goodput job --shards 8 --image IMAGE --secret llm-key -- \
                 --url http://llm:8000 --rate 400 --duration 10m | kubectl apply -f -"),
            ("The same on Slurm", "goodput job --shards 8 --format slurm -- --url http://llm:8000 --rate 400 | sbatch"),
        ])
}

pub fn merge() -> Command {
    let own = flags! {
        /// The shards' folders, or folders that hold them
        path("folders").num_args(1..);
        /// The folder for the merged ledger and its reports [required]
        option("out", "DIR");
        slo(OWN_SLO);
        require();
        require_sessions();
        percentiles();
    };
    command("merge", [own, page_format()])
        .described(
            "Join the shards of a many-machine run, and report on it",
            "The result is an ordinary run, which every other command reads. It cannot pass if a shard was missing \
             or late.",
        )
        .common_flags("out slo require full json")
        .examples(&[
            ("Join two shards", "goodput merge runs/shard-0 runs/shard-1 --out runs/whole"),
            (
                "Join every shard in a folder, and require 99% attainment",
                "goodput merge /runs/friday --out /runs/friday/merged --require 99%",
            ),
        ])
}

/// The flags of a run, which a sweep and a search have too.
fn common() -> Vec<Arg> {
    let format = page_format().into_iter().map(|flag| flag.help_heading("Report")).collect();
    [server(), workload::all(), workload::modalities(), corruption(), record(), format, metrics(), client()]
        .concat()
}

fn run_flags() -> Arg {
    let flags = Arg::new("run").value_name("RUN FLAGS").required(true).num_args(1..);
    flags.allow_hyphen_values(true).trailing_var_arg(true)
}

fn server() -> Vec<Arg> {
    flags! {
        "Server":
        /// The server's URL. It may end in /v1 or in the whole route. Repeat it to spread the load over replicas
        /// [required]
        repeated("url", "URL");
        /// The model to ask for [default: the server's first]
        option("model", "NAME");
        /// Ask for the model even though the server does not list it
        switch("unlisted-model");
        /// Wait up to this long for the server to be ready. Give a time such as 10m while it loads its model
        option("wait", "TIME");
        /// The API to use [default: the one that the URL names or the server has, else chat]
        choice("api", APIS);
        /// Ask for each reply in one piece. TTFT and TPOT are then unknown
        switch("no-stream");
        /// Send everything through this HTTP proxy. Proxies in the environment are ignored
        option("proxy", "URL");
        /// The variable that holds the API key. Without it, the key is read from GOODPUT_API_KEY, or else from the
        /// provider's own OPENAI_API_KEY, ANTHROPIC_API_KEY, AZURE_OPENAI_API_KEY or GEMINI_API_KEY
        option("api-key-env", "NAME");
        /// Add a header to each request. Its value is never stored. The flag may be repeated
        repeated("header", "NAME: VALUE").short('H');
        /// The sampling temperature of each request [default: the server's own, or 0 for graded requests]
        option("temperature", "T");
        /// The header that tells a router each request's session, or none [default: X-Session-ID, for sessions and
        /// conversations]
        option("session-header", "NAME");
        /// Send a W3C traceparent with each attempt, so that `inspect` can name a slow request's trace on the server
        switch("traceparent");
        /// Add fields to each request, as a JSON object. A null removes one of ours. It may be repeated
        repeated("extra-body", "JSON");
        finish_reason();
    }
}

fn corruption() -> Vec<Arg> {
    flags! {
        "Corrupted output":
        /// Count loops, gibberish, broken tool calls and another request's text as misses, with no answer key. After
        /// the load, a sample of the same prompts goes to the idle server, to show whether load made it worse.
        /// Vectors and scores must match its own. Answers end by themselves, unless you give --force-length always
        switch("check-output");
        /// The most time to spend on that sample, or 0s to send none [default: 1m]
        option("idle-time", "TIME");
    }
}

fn record() -> Vec<Arg> {
    flags! {
        "Report":
        slo(USUAL_SLO);
        require();
        require_sessions();
        percentiles();
        out();
        /// Record a fact about the deployment, as in hardware=H100. The usual keys are checkpoint, precision,
        /// hardware, devices and topology, and any server setting will do. It may be repeated
        repeated("set", "KEY=VALUE");
        /// Store the prompts and the answers in the ledger
        switch("save-text");
    }
}

fn metrics() -> Vec<Arg> {
    flags! {
        "The server's metrics":
        /// Scrape this Prometheus endpoint, such as JetStream's or DCGM's. `auto` looks for one on any server, and
        /// `off` scrapes nothing. It may be repeated [default: a recognised server's own]
        repeated("metrics", "URL|auto|off").num_args(0..=1).default_missing_value("auto");
        /// The time between scrapes [default: 1s]
        option("scrape-interval", "TIME").alias("metrics-interval");
        metric_map();
        /// Serve the run's live metrics to Prometheus, on this port of 127.0.0.1 or at this address [default port:
        /// 9464]
        option("export-metrics", "[HOST:]PORT").num_args(0..=1).default_missing_value("9464");
    }
}

fn client() -> Vec<Arg> {
    flags! {
        "Load generator":
        /// How many threads send and time requests [default: as many as the load needs, up to one a core]
        option("workers", "N");
        /// How to time the arrival of tokens. `auto` uses the kernel's timestamps where they work, and `read` takes
        /// the time at which each is read [default: auto]
        choice("timestamps", TIMESTAMPS).value_name("SOURCE");
    }
}

fn pods() -> Vec<Arg> {
    flags! {
        "Kubernetes":
        /// A container image with goodput on its path. The Containerfile builds one
        option("image", "IMAGE");
        /// The Job's namespace [default: kubectl's]
        option("namespace", "NAME");
        /// A ReadWriteMany claim for the ledgers [default: a new one named goodput-runs]
        option("volume", "CLAIM");
        /// The Secret that holds the API key [default key: api-key]
        option("secret", "NAME[/KEY]");
        /// Add a header whose value is in a Secret. It may be repeated
        repeated("secret-header", "HEADER=NAME[/KEY]");
    }
}
