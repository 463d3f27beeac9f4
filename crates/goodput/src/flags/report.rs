//! The commands that read runs and logs.

use clap::{Arg, Command};

use super::build::{command, format, markdown_format, option, page_format, path, repeated, switch};
use super::help::Help;
use super::shared::{
    OWN_SLO, finish_reason, grouping, metric_map, percentiles, price, rent, require, require_sessions, slo,
};
use super::workload::reading;

pub fn report() -> Command {
    let own = flags! {
        /// A run, a sweep, a search, production records, a request log or another tool's result, or - for standard input. A log may be CSV, TSV, JSON Lines, xlsx
        /// or Parquet. A table with a row for each load, or a folder with a log for each, is a sweep
        path("path");
        /// For a sweep, the percentile check for each load level, as in ttft:p95=1s [default: the sweep's own]
        option("screen", "KEY:STAT=TIME,...");
        percentiles();
        /// Say whether the traffic has left the lengths and batch sizes that this profile, from `fit`, was measured on
        option("profile", "FILE");
        /// Also write an Excel workbook. Its formulas recompute the results when you change a threshold
        option("xlsx", "FILE");
        /// Also write a CSV file, with a row for each attempt, or for each load of a sweep or a search
        option("csv", "FILE");
    };
    command(
        "report",
        [
            own,
            page_format(),
            pages(),
            judging(),
            grouping("1000"),
            periods(),
            verdicts(),
            planning(),
            reading(),
            prometheus(),
        ],
    )
    .described(
        "Judge a saved run, or anyone's request log, by any SLO",
        "It also checks a vendor's claims, estimates replicas and cost, and writes a page or a workbook. It \
             reads the results of vllm bench serve, aiperf, guidellm and other tools.",
    )
    .common_flags("slo percentiles window by every html xlsx csv full json lang require claim demand rent")
    .examples(&[
        ("Judge a run by another SLO", "goodput report runs/first --slo ttft=1s,e2e=12s --require 99%"),
        (
            "Write a page and a workbook, in Chinese",
            "goodput report runs/first --html first.html --xlsx first.xlsx --lang zh",
        ),
        (
            "Check a vendor's claim against their log",
            "goodput report vendor.csv --claim output_tokens_per_s=900",
        ),
        (
            "How many replicas serve 40 requests a second, and at what cost?",
            "goodput report runs/first --demand 40requests/s --derate 0.7 --rent 2.50/h",
        ),
    ])
}

pub fn inspect() -> Command {
    let own = flags! {
        /// The folder of a run, or a log with a record of each request
        path("path");
        /// List the requests that were furthest over a latency threshold
        switch("slowest");
        /// Rank the slowest by one latency: ttft, answer, tpot, stall or e2e
        option("by", "KEY");
        /// List the requests that failed, with the server's errors
        switch("failed");
        /// List the requests that failed the quality check, or whose output is corrupted
        switch("wrong");
        /// The most requests in a list [default: 20, or 5 of each if there are several lists]
        option("limit", "N");
        /// Show one request whole: its attempts, any stored text, and the raw reply if it failed
        option("request", "ID");
        /// A table of task_id and quality (pass or fail), from an outside evaluator
        option("quality", "FILE");
    };
    command("inspect", [own, judging(), format(), reading()])
        .described(
            "List a run's slowest, failed and wrong requests, or show one whole",
            "With no flag, it shows the first few requests of each list. Prompts and answers are shown only if the \
             run stored them with --save-text.",
        )
        .common_flags("slowest by failed wrong limit request slo json lang")
        .examples(&[
            ("The first few of each list", "goodput inspect runs/first"),
            ("The 50 requests with the longest TTFT", "goodput inspect runs/first --slowest --by ttft --limit 50"),
            ("One request, by the ID that a list gives it", "goodput inspect runs/first --request t3"),
        ])
}

pub fn compare() -> Command {
    let own = flags! {
        /// A run, a log, a sweep, a search or a JSON report. Of two runs, this is the baseline
        path("a");
        /// The one to compare with it
        path("b");
        /// More sides to rank
        path("others").required(false).num_args(1..);
        /// A name for each side, in their order [default: those of their files or folders]
        repeated("names", "NAME,...");
        /// What is meant to differ, such as hardware or server. It may be any recorded setting, such as precision or
        /// concurrency. In a ranking, only a difference in the workload needs it. It may be repeated
        repeated("vary", "FIELD");
        /// Exit 1 if B is worse by more than this, or if the runs cannot rule that out. A share alone, such as 5%, applies
        /// to goodput and attainment. Name other metrics, as in tpot=10%,ttft:p99=10%
        option("max-regression", "SHARES");
        percentiles();
        /// Record a fact about A alone, as --set does for both
        repeated("set-a", "KEY=VALUE");
        /// Record a fact about B alone, as --set does for both
        repeated("set-b", "KEY=VALUE");
    };
    let ranking = flags! {
        "Ranking":
        require();
        require_sessions();
        /// A side's prices for a million tokens, as in vendor:input=1,output=3,cached=0.1. With no name, they are for
        /// every side that has no price of its own. It may be repeated
        repeated("price", "[NAME:]PRICES");
        /// What one of a side's replicas costs, as in ours:2.50/h, or each of its GPUs, as in ours:2.50/gpu/h. It may be
        /// repeated
        repeated("rent", "[NAME:]PRICE/PERIOD");
        /// Rank by a month's bill for this much good output, as in 40requests/s or 300000tokens/min
        option("demand", "RATE");
        /// The share of a rented replica's measured goodput to plan on, such as 0.7 [default: 1]
        option("derate", "SHARE");
        /// Also write an Excel workbook, with a row for each side and costs that follow its prices
        option("xlsx", "FILE");
        /// Also write a CSV file, with a row for each side and load
        option("csv", "FILE");
    };
    command("compare", [own, judging(), ranking, page_format(), pages(), reading()])
        .described("Say which configuration or vendor is the best, or the cheapest", "Two runs or logs are compared metric by metric, and are refused if they differ in something that --vary \
             does not name.\n\nWith more sides, a sweep, a search, --require or a price, they are ranked, each at its best \
             load that meets the requirement. Unlike workloads are still refused. --set NAME:KEY=VALUE records a \
             fact about one side, such as its number of GPUs.")
        .common_flags("vary max-regression require price rent slo html full json lang")
        .examples(&[
            ("Which of three sweeps holds the most load?", "goodput compare runs/slots2 runs/slots4 runs/slots8 --require 99%"),
            ("Which vendor is the cheapest within the SLO?", "goodput compare a.csv b.csv --slo ttft=1s --price a:input=1,output=3 --price b:input=0.8,output=4"),
            ("Fail a CI job if a new server version loses more than 5%", "goodput compare runs/main runs/candidate --vary server --max-regression 5%"),
        ])
}

pub fn verify() -> Command {
    let own = flags! {
        /// A JSON report, or the folder of a run, a sweep or a search
        path("path");
        /// The folder that holds the report's files now. Without it, they are looked for where the report says, and
        /// then beside it
        option("files", "DIR");
    };
    command("verify", [own, markdown_format()])
        .described(
            "Recompute a JSON report from its files, and name any difference",
            "It exits 1 if a number differs, or if a file has changed since the report was made.",
        )
        .common_flags("files json")
        .examples(&[
            ("Save a report, and check it later", "goodput report vendor.csv --json > audit.json"),
            ("Check that report", "goodput verify audit.json"),
            ("Check a whole sweep", "goodput verify runs/sweep"),
        ])
}

pub fn calc() -> Command {
    let own = flags! {
        /// A table of batches. It may come from MindIE's ModelTest, llama-batched-bench or Splitwise, or have these
        /// flags as its columns
        path("file").required(false);
        /// Prompts in the batch (B) [default: 1]
        option("batch", "N");
        /// Tokens in each prompt (In)
        option("input-tokens", "N");
        /// Tokens generated for each prompt (Out)
        option("output-tokens", "N");
        /// The time for the whole batch (T)
        option("total", "TIME");
        /// The time to the first token (F)
        option("first", "TIME");
        /// The stated time for each later token (D)
        option("per-token", "TIME");
    };
    command("calc", [own, markdown_format(), reading()])
        .described("Work out the token rates of a static batch, or a table of them", "Vendors quote several different rates as \"tokens a second\". This gives each of them from the same \
             timings.")
        .common_flags("batch input-tokens output-tokens total first per-token json lang")
        .examples(&[
            ("One batch", "goodput calc --batch 8 --input-tokens 128 --output-tokens 64 --total 1s --first 120ms"),
            ("A table of batches", "goodput calc performance.csv"),
        ])
}

fn pages() -> Vec<Arg> {
    flags! {
        /// Also write a web page that works offline
        option("html", "FILE");
        /// Also write Markdown, as for a pull request
        option("md", "FILE");
    }
}

fn judging() -> Vec<Arg> {
    flags! {
        slo(OWN_SLO);
        /// Report on this stretch of time, as in 10s..70s. It counts from the end of warm-up, or from a log's first
        /// request. A log with dates also takes two, as in 2026-03-01T14:00Z..2026-03-01T15:00Z [default: the run's own]
        option("window", "[START..]END").allow_hyphen_values(true);
        /// Record a fact about the deployment, as in hardware=H100. The usual keys are model, checkpoint, precision,
        /// hardware, devices, server, tokenizer and quality_gate. It may be repeated
        repeated("set", "KEY=VALUE");
        finish_reason();
    }
}

fn periods() -> Vec<Arg> {
    flags! {
        "Groups and periods":
        /// Report on each period of this length, such as 1h. The worst are named, and periods follow the clock if the
        /// log has dates
        option("every", "TIME");
        /// The time zone of that clock, such as Asia/Shanghai or +08:00 [default: that of --utc-offset, or UTC]
        option("timezone", "ZONE").allow_hyphen_values(true);
    }
}

fn verdicts() -> Vec<Arg> {
    flags! {
        "Verdicts":
        require();
        require_sessions();
        /// Add an outside evaluator's grades, from a table of task_id and quality (pass or fail)
        option("quality", "FILE");
        /// Add the server's metrics, from a metrics.jsonl or a file that --prometheus saved
        option("server-metrics", "FILE");
        /// Check a vendor's claims against the requests. Give a file, or pairs such as
        /// output_tokens_per_s=900,ttft_p95=800ms
        option("claim", "FILE|PAIRS");
        /// Another run that a claimed number may have come from. It may be repeated
        repeated("other-run", "PATH");
    }
}

fn planning() -> Vec<Arg> {
    flags! {
        "Scenario, cost and energy":
        /// Estimate the goodput of this many replicas
        option("replicas", "N");
        /// Plan on only this share of the measured goodput, such as 0.7 [default: 1]
        option("derate", "SHARE");
        /// Find the replicas for a demand, such as 40requests/s or 300000tokens/min. A bare number is good output tokens a second.
        /// Other work is written as in 2000inputs/s or 600audio-hours/day
        option("demand", "RATE");
        rent();
        price();
        /// A run of the same configuration on several replicas, which shows how well it really scales
        option("fleet", "PATH");
        /// An outside evaluator's grades for that run, as in --quality
        option("fleet-quality", "FILE");
        /// The energy used in the window, such as 1.2kWh or 350kJ
        option("energy", "ENERGY").aliases(["power", "watts", "tdp"]);
        /// A table of time and watts that covers the window
        option("power-log", "FILE");
        /// What the meter covers, such as 'whole server, at the wall'
        option("energy-boundary", "TEXT");
    }
}

fn prometheus() -> Vec<Arg> {
    flags! {
        "The server's metrics":
        /// Fetch the server's metrics for the window from this Prometheus. A bearer token is read from
        /// PROMETHEUS_TOKEN
        option("prometheus", "URL");
        /// The labels that pick this deployment's series, as in 'namespace="llm",pod=~"vllm-.*"'. If it is repeated,
        /// any may match
        repeated("prometheus-labels", "MATCHERS");
        metric_map();
    }
}
